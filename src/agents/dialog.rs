//! The dialogs that a CLI draws, read from the text of its screen.

use super::adapter;
use crate::protocol::question::{AskingId, Pick, Question, Verdict};
use crate::protocol::{Code, Key, Provider};

/// A dialog with no line above it is taken to begin this far up.
const MAX_DIALOG_ROWS: usize = 14;

/// When a dialog can be open that the CLI reports no state for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Start,
    AfterTurn,
}

/// One part of a request that has been reported and is still open.
pub struct OpenPart<'a> {
    pub request: AskingId,
    pub part: usize,
    pub of_parts: usize,
    pub question: &'a Question,
}

/// The request that a dialog is about, and how it is worked.
#[derive(Clone, Debug, PartialEq)]
pub struct ShownPart {
    pub request: AskingId,
    pub part: usize,
    /// What the dialog offers to allow for good.
    pub always: Option<String>,
    pub buttons: Buttons,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Buttons {
    Permission {
        allow: Key,
        always: Option<Key>,
        deny: Key,
    },
    /// Numbered options, and after them one that takes a note. The cursor is counted from zero.
    Choice {
        cursor: usize,
        options: usize,
    },
}

/// Something to type into a dialog.
#[derive(Clone, Debug, PartialEq)]
pub enum Stroke {
    Key(Key),
    Paste(String),
}

impl Buttons {
    /// What to type for a verdict on this one part. `None` if the dialog cannot take it.
    pub fn strokes(&self, verdict: &Verdict) -> Option<Vec<Stroke>> {
        let press = |key: Key| Some(vec![Stroke::Key(key)]);
        match (self, verdict) {
            (Self::Permission { allow, .. }, Verdict::Allow) => press(*allow),
            (Self::Permission { always, .. }, Verdict::AllowAlways) => press((*always)?),
            (Self::Permission { deny, .. }, Verdict::Deny(_)) => press(*deny),
            (&Self::Choice { cursor, options }, Verdict::Picked(picks)) => match picks.first()? {
                Pick::Options(chosen) => press(Key::char(char::from_digit(*chosen.first()? as u32 + 1, 10)?)),
                Pick::Text(text) => {
                    let mut strokes = vec![Stroke::Key(Key::plain(Code::Down)); options.saturating_sub(cursor)];
                    strokes.push(Stroke::Key(Key::plain(Code::Tab)));
                    strokes.push(Stroke::Paste(text.clone()));
                    strokes.push(Stroke::Key(Key::plain(Code::Enter)));
                    Some(strokes)
                }
            },
            (Self::Permission { .. } | Self::Choice { .. }, _) => None,
        }
    }
}

/// What differs between the CLIs' dialogs. `rows` are a screen's, with no blank ones at the end.
pub trait Dialogs: Sync {
    /// Whether a dialog that it does not report can be open now.
    fn may_hide_one_at(&self, _moment: Moment) -> bool {
        false
    }

    /// The row at which such a dialog begins.
    fn find_unreported(&self, _rows: &[String], _moment: Moment) -> Option<usize> {
        None
    }

    /// The row at which a dialog of no known kind begins.
    fn top_of_any(&self, rows: &[String]) -> usize {
        top_of_any(rows)
    }

    /// `None` unless the screen surely shows one of these, and no other.
    fn find_request(&self, _rows: &[String], _open: &[OpenPart<'_>]) -> Option<ShownPart> {
        None
    }
}

/// A provider's dialogs.
pub fn of(provider: Provider) -> &'static dyn Dialogs {
    adapter(provider)
}

/// The row at which a dialog of no known kind begins.
pub fn top_of_any(rows: &[String]) -> usize {
    let below_rule = rows.iter().rposition(|row| row.starts_with("────")).map(|rule| rule + 1);
    below_rule.filter(|&top| top + 2 < rows.len()).unwrap_or(rows.len().saturating_sub(MAX_DIALOG_ROWS))
}

/// A dialog's words, without its blank rows and rules.
pub fn text_of(rows: &[String]) -> String {
    let with_words = rows
        .iter()
        .map(|row| row.trim_matches([' ', '│', '┃']).trim())
        .filter(|row| row.chars().any(char::is_alphanumeric));
    with_words.collect::<Vec<_>>().join("\n")
}

/// Whether the last rows tell which key confirms, as those of a dialog do.
pub fn ends_in_key_hint(rows: &[String]) -> bool {
    let foot = rows.iter().rev().take(2).map(|row| row.to_lowercase());
    let hints = ["enter to confirm", "enter to continue", "enter to select", "enter confirm", "enter select"];
    foot.into_iter().any(|row| hints.iter().any(|hint| row.contains(hint)))
}
