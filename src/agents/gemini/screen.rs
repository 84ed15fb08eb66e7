//! What Gemini's screen and title tell: whether it is ready, holds a draft or asks, and how much it may do.

use super::Gemini;
use super::facts::COMMAND_LINE;
use crate::agents::boxed_dialog::{BoxedDialog, Wording};
use crate::agents::dialog::{Dialogs, OpenPart, ShownPart};
use crate::agents::session::{Sequel, SessionReader};
use crate::agents::{OnScreen, Shown};
use crate::terminal::Screen;

const WORDING: Wording =
    Wording { allow: "Allow once", always: "Allow for this session", edit: &["Apply this change?"], beyond: &[] };
const PLACEHOLDER: &str = "Type your message";
/// The footer, or a list of completions, is below the composer.
const MAX_ROWS_BELOW: usize = 14;
/// The spinner is above it.
const STATUS_ROWS: usize = 5;
/// So is the mode, and in a narrow pane a summary of the context comes between them.
const MODE_ROWS: usize = 7;
/// Above all those it says that it is loading a conversation.
const RESUMING_ROWS: usize = 12;
/// How each mode is named there, and what `--approval-mode` calls that. Those with a dot are the minimal interface's.
const SHOWN_MODES: [(&str, &str); 7] = [
    ("Shift+Tab to accept edits", "default"),
    ("auto-accept edits", "auto_edit"),
    ("● auto edit", "auto_edit"),
    ("plan ", "plan"),
    ("● plan", "plan"),
    ("YOLO", "yolo"),
    ("● YOLO", "yolo"),
];
/// At rest in the default mode, the minimal interface has nothing else above its composer.
const MINIMAL_HINT: &str = "press tab twice for more";

/// The composer's first row. Its borders are half blocks, or rules where there are no colours.
fn composer_on(rows: &[String]) -> Option<usize> {
    let is_border = |row: &String| ["▄▄▄▄", "────", "╭───"].iter().any(|start| row.starts_with(start));
    let has_sign = |row: &String| row.trim_start_matches([' ', '│']).starts_with(['>', '*', '!']);
    let first = rows.windows(2).rposition(|pair| is_border(&pair[0]) && has_sign(&pair[1]))? + 1;
    // An earlier prompt is drawn alike, but with no mode above it.
    let has_mode =
        || mode_above(rows, first).is_some() || status_above(rows, first).iter().any(|row| row.contains("shell mode"));
    (rows.len() - first <= MAX_ROWS_BELOW && (rows[first].contains(PLACEHOLDER) || has_mode())).then_some(first)
}

fn status_above(rows: &[String], composer: usize) -> &[String] {
    &rows[composer.saturating_sub(STATUS_ROWS)..composer]
}

/// The mode is indented by one column, and the conversation's text by more.
fn mode_above(rows: &[String], composer: usize) -> Option<&'static str> {
    let mode_in = |row: &String| {
        let text = row.strip_prefix(' ')?;
        SHOWN_MODES.iter().find(|(start, _)| text.starts_with(start)).map(|(_, mode)| *mode)
    };
    rows[composer.saturating_sub(MODE_ROWS)..composer].iter().rev().find_map(mode_in)
}

/// A prompt that it took now would go out without the earlier turns.
fn is_resuming(above_composer: &[String]) -> bool {
    let has_spinner = |row: &str| row.trim_start().starts_with(|c| ('⠀'..='⣿').contains(&c));
    above_composer.iter().rev().take(RESUMING_ROWS).any(|row| has_spinner(row) && row.contains("Resuming session"))
}

impl OnScreen for Gemini {
    fn has_draft(&self, screen: Screen<'_>) -> bool {
        let rows = screen.text_rows();
        let Some(composer) = composer_on(&rows) else { return true };
        let text = rows[composer].trim_start_matches([' ', '│', '>', '*']);
        !text.starts_with(PLACEHOLDER) || self.shown_state(&rows, "") != Some(Shown::Ready)
    }

    /// The title says "Ready" in its first dialogs too, and the user's settings can turn it off.
    fn shown_state(&self, rows: &[String], title: &str) -> Option<Shown> {
        if title.starts_with('✋') || BoxedDialog::on(rows).is_some() {
            return Some(Shown::Asking);
        }
        let composer = composer_on(rows);
        if composer.is_some_and(|composer| is_resuming(&rows[..composer])) {
            return None;
        }
        let status = composer.map(|composer| status_above(rows, composer));
        let has_spinner = status.is_some_and(|status| status.iter().any(|row| row.contains("esc to cancel")));
        if has_spinner || title.starts_with(['✦', '⏲']) {
            return Some(Shown::Working);
        }
        status.map(|_| Shown::Ready)
    }
}

impl Dialogs for Gemini {
    fn top_of_any(&self, rows: &[String]) -> usize {
        BoxedDialog::top_of_any(rows)
    }

    fn find_request(&self, rows: &[String], open: &[OpenPart<'_>]) -> Option<ShownPart> {
        BoxedDialog::on(rows)?.find_request(open, &WORDING)
    }
}

impl SessionReader for Gemini {
    fn shown_permission_mode(&self, screen: Screen<'_>, _: Option<&str>) -> Option<String> {
        let rows = screen.text_rows();
        let composer = composer_on(&rows)?;
        if let Some(mode) = mode_above(&rows, composer) {
            return Some(mode.into());
        }
        // A spinner or a list of completions hides the mode, and then it is not known.
        let above = rows[composer.checked_sub(2)?].trim();
        let is_at_rest = rows[composer].contains(PLACEHOLDER) && (above.is_empty() || above == MINIMAL_HINT);
        is_at_rest.then(|| "default".into())
    }

    fn reports_at_start(&self) -> bool {
        true
    }

    fn flags_for(&self, sequel: &Sequel<'_>) -> anyhow::Result<Vec<String>> {
        let Some(mode) = &sequel.last_had.permission_mode else { return Ok(sequel.flags.into()) };
        let mut flags = COMMAND_LINE.grammar.without_flags(sequel.flags, "--approval-mode -y --yolo");
        flags.insert(0, format!("--approval-mode={mode}"));
        Ok(flags)
    }
}
