//! A dialog in a rounded box with numbered options, as Copilot and Gemini draw them.

use super::dialog::{self, Buttons, OpenPart, ShownPart};
use crate::protocol::question::Question;
use crate::protocol::{Code, Key};

/// Notices and a footer may be drawn below it.
const MAX_ROWS_BELOW: usize = 3;
const EDIT: &str = "Edit ";

/// The rows of a dialog, from its top border to its bottom one.
pub struct BoxedDialog<'a> {
    /// The row of the screen at which it begins. That is the first, if its top has scrolled away.
    top: usize,
    rows: &'a [String],
}

/// A request to change a file, in the form that [`BoxedDialog::find_request`] knows.
pub fn edit_question(path: &str, diff: &str) -> Question {
    let hunks = diff.find("\n@@").map_or(diff, |at| &diff[at + 1..]);
    Question::permission(format!("{EDIT}{path}\n{}", hunks.trim_end()))
}

fn words_of(row: &str) -> &str {
    row.trim_matches([' ', '│', '❯', '●'])
}

/// A dialog wraps its text anywhere.
fn squeezed(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace()).collect()
}

impl<'a> BoxedDialog<'a> {
    /// The one at the foot of the screen. A box with no options is a tool's output.
    pub fn on(screen: &'a [String]) -> Option<Self> {
        // Those that Gemini opens with are indented by one column.
        let has_corner = |row: &String, corner: char| row.strip_prefix(' ').unwrap_or(row).starts_with(corner);
        let bottom = screen.iter().rposition(|row| has_corner(row, '╰'))?;
        if screen.len() - bottom > MAX_ROWS_BELOW + 1 {
            return None;
        }
        let top = screen[..bottom].iter().rposition(|row| has_corner(row, '╭')).unwrap_or(0);
        let dialog = Self { top, rows: &screen[top..=bottom] };
        let has_cursor = |row: &String| {
            let inside = row.trim_start_matches([' ', '│']);
            inside.starts_with(['❯', '●']) && words_of(inside).starts_with(|c: char| c.is_ascii_digit())
        };
        dialog.rows.iter().any(has_cursor).then_some(dialog)
    }

    /// The row at which a dialog begins, whether or not it is in a box.
    pub fn top_of_any(screen: &'a [String]) -> usize {
        Self::on(screen).map_or_else(|| dialog::top_of_any(screen), |dialog| dialog.top)
    }

    /// The rows below the box that a command or a diff is in, which could say anything.
    fn own_rows(&self) -> &[String] {
        let inner_bottom = self.rows.iter().rposition(|row| row.starts_with("│ ╰"));
        &self.rows[inner_bottom.map_or(0, |bottom| bottom + 1)..]
    }

    fn option(&self, number: usize) -> Option<&str> {
        let label = format!("{number}. ");
        self.own_rows().iter().rev().find_map(|row| words_of(row).strip_prefix(&label))
    }

    fn command(&self) -> Option<String> {
        let top = self.rows.iter().position(|row| row.starts_with("│ ╭"))?;
        let inside = self.rows[top + 1..].iter().take_while(|row| !row.starts_with("│ ╰"));
        Some(inside.map(|row| squeezed(row.trim_matches([' ', '│']))).collect())
    }

    /// Whether it asks just this. `edit_words` are in its question about a file.
    fn is_about(&self, question: &Question, edit_words: &[&str]) -> bool {
        let asks_of_edit =
            self.own_rows().iter().any(|row| edit_words.iter().any(|words| words_of(row).starts_with(words)));
        if !asks_of_edit {
            return self.command() == Some(squeezed(&question.text));
        }
        let Some(path) = question.text.lines().next().and_then(|line| line.strip_prefix(EDIT)) else { return false };
        let name = path.rsplit('/').next().unwrap_or(path);
        let text: String = self.rows.iter().map(|row| squeezed(words_of(row))).collect();
        text.contains(&squeezed(name))
    }

    /// `None` unless it surely shows one of these requests, and no other.
    pub fn find_request(&self, open: &[OpenPart<'_>], wording: &Wording) -> Option<ShownPart> {
        let mut fitting = open.iter().filter(|part| self.is_about(part.question, wording.edit));
        let part = fitting.next()?;
        let is_in_doubt = fitting.any(|other| other.question.text != part.question.text);
        let own_text: String = self.own_rows().iter().map(|row| squeezed(words_of(row))).collect();
        let asks_more = wording.beyond.iter().any(|words| own_text.contains(&squeezed(words)));
        if is_in_doubt || asks_more || self.option(1) != Some(wording.allow) {
            return None;
        }
        let always = self.option(2).filter(|option| option.starts_with(wording.always));
        let buttons = Buttons::Permission {
            allow: Key::char('1'),
            always: always.map(|_| Key::char('2')),
            deny: Key::plain(Code::Escape),
        };
        Some(ShownPart { request: part.request, part: part.part, always: always.map(String::from), buttons })
    }
}

/// The words of one CLI's requests for permission.
pub struct Wording {
    /// The first option, which allows it once.
    pub allow: &'static str,
    /// How the second begins, if it allows it from now on.
    pub always: &'static str,
    /// How its questions about a file begin.
    pub edit: &'static [&'static str],
    /// With any of these it asks for more than its hook has told, so it is left to the pane.
    pub beyond: &'static [&'static str],
}
