//! What Gemini's screen and title tell: whether it is ready, holds a draft or asks, and how much it may do.

use super::Gemini;
use super::facts::COMMAND_LINE;
use crate::agents::boxed_dialog::{BoxedDialog, Wording};
use crate::agents::dialog::{self, Dialogs, OpenPart, ShownPart};
use crate::agents::session::{Sequel, SessionReader};
use crate::agents::{OnScreen, Shown};
use crate::terminal::Screen;

const WORDING: Wording =
    Wording { allow: "Allow once", always: "Allow for this session", edit: &["Apply this change?"] };
const PLACEHOLDER: &str = "Type your message";
/// The footer, or a list of completions, is below the composer.
const MAX_ROWS_BELOW: usize = 14;
/// The mode and the spinner are above it.
const STATUS_ROWS: usize = 5;
/// How the row above the composer names each mode, and what `--approval-mode` calls that.
const SHOWN_MODES: [(&str, &str); 4] =
    [("auto-accept edits", "auto_edit"), ("plan ", "plan"), ("YOLO", "yolo"), ("Shift+Tab to accept edits", "default")];

/// The composer's first row. Its borders are half blocks, or rules where there are no colours.
fn composer_on(rows: &[String]) -> Option<usize> {
    let is_border = |row: &String| ["▄▄▄▄", "────", "╭───"].iter().any(|start| row.starts_with(start));
    let has_sign = |row: &String| row.trim_start_matches([' ', '│']).starts_with(['>', '*', '!']);
    let first = rows.windows(2).rposition(|pair| is_border(&pair[0]) && has_sign(&pair[1]))? + 1;
    // An earlier prompt is drawn alike, but with no mode above it.
    let has_mode = || status_above(rows, first).iter().any(|row| mode_in(row).is_some() || row.contains("shell mode"));
    (rows.len() - first <= MAX_ROWS_BELOW && (rows[first].contains(PLACEHOLDER) || has_mode())).then_some(first)
}

fn status_above(rows: &[String], composer: usize) -> &[String] {
    &rows[composer.saturating_sub(STATUS_ROWS)..composer]
}

fn mode_in(row: &str) -> Option<&'static str> {
    SHOWN_MODES.iter().find(|(start, _)| row.trim_start().starts_with(start)).map(|(_, mode)| *mode)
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
        let status = composer_on(rows).map(|composer| status_above(rows, composer));
        let has_spinner = status.is_some_and(|status| status.iter().any(|row| row.contains("esc to cancel")));
        if has_spinner || title.starts_with(['✦', '⏲']) {
            return Some(Shown::Working);
        }
        status.map(|_| Shown::Ready)
    }
}

impl Dialogs for Gemini {
    fn top_of_any(&self, rows: &[String]) -> usize {
        BoxedDialog::on(rows).map_or_else(|| dialog::top_of_any(rows), |dialog| dialog.top)
    }

    fn find_request(&self, rows: &[String], open: &[OpenPart<'_>]) -> Option<ShownPart> {
        BoxedDialog::on(rows)?.find_request(open, &WORDING)
    }
}

impl SessionReader for Gemini {
    fn shown_permission_mode(&self, screen: Screen<'_>) -> Option<&'static str> {
        let rows = screen.text_rows();
        // Only the row next to the composer's border is surely not the conversation's.
        mode_in(rows.get(composer_on(&rows)?.checked_sub(2)?)?)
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
