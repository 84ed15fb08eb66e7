//! What Copilot's screen tells: whether it is ready, holds a draft or asks, and how much it may do.

use super::Copilot;
use super::facts::COMMAND_LINE;
use crate::agents::boxed_dialog::{BoxedDialog, Wording};
use crate::agents::dialog::{self, Dialogs, OpenPart, ShownPart};
use crate::agents::session::{Sequel, SessionReader};
use crate::agents::{OnScreen, Shown, images};
use crate::terminal::Screen;

const WORDING: Wording = Wording {
    allow: "Yes",
    always: "Yes, and ",
    edit: &["Do you want to create ", "Do you want to edit ", "Do you want to update "],
};
/// The footer can wrap, and the user can add a status line.
const MAX_FOOTER_ROWS: usize = 6;
const SPINNER: [char; 6] = ['●', '◉', '◎', '○', '∙', '∘'];
const MANUAL: &str = "manual";
const ALLOW_ALL_FLAGS: &str = "--allow-all --yolo";
/// A conversation brings these back as it left them, unless a flag says otherwise.
const REMEMBERED: &str = "--model --reasoning-effort --effort --context --mode --plan --autopilot --agent";

/// The row of the composer's lower border, and the footer's text. The border is a rule, or a row of half blocks.
fn foot_of(rows: &[String]) -> Option<(usize, String)> {
    let is_border = |row: &String| row.starts_with("────") || row.starts_with("╹▀▀▀");
    let border = rows.iter().rposition(is_border).filter(|border| rows.len() - border <= MAX_FOOTER_ROWS + 1)?;
    Some((border, rows[border + 1..].join(" ")))
}

impl OnScreen for Copilot {
    fn has_draft(&self, screen: Screen<'_>) -> bool {
        let rows = screen.text_rows();
        let Some((border, _)) = foot_of(&rows) else { return true };
        let cursor = screen.cursor();
        let is_at_start = cursor.visible && usize::from(cursor.row) + 1 == border && cursor.col == 2;
        let is_empty = match &rows[..border] {
            [.., above, line] => above.starts_with(['─', '╻']) && matches!(line.trim(), "❯" | "┃"),
            _ => false,
        };
        !(is_at_start && is_empty) || self.shown_state(&rows, "") != Some(Shown::Ready)
    }

    fn attached_images(&self, rows: &[String]) -> usize {
        let border = foot_of(rows).map_or(0, |(border, _)| border);
        let top = rows[..border].iter().rposition(|row| row.starts_with(['─', '╻'])).unwrap_or(border);
        images::count_labels(&rows[top..border], "[📷")
    }

    fn shown_state(&self, rows: &[String], _: &str) -> Option<Shown> {
        let Some((_, footer)) = foot_of(rows) else { return BoxedDialog::on(rows).map(|_| Shown::Asking) };
        if footer.contains("Loading") || footer.contains("Resuming") {
            None
        } else if footer.trim_start().starts_with(SPINNER) || footer.contains("esc interrupt") {
            Some(Shown::Working)
        } else {
            Some(Shown::Ready)
        }
    }
}

impl Dialogs for Copilot {
    fn top_of_any(&self, rows: &[String]) -> usize {
        BoxedDialog::on(rows).map_or_else(|| dialog::top_of_any(rows), |dialog| dialog.top)
    }

    fn find_request(&self, rows: &[String], open: &[OpenPart<'_>]) -> Option<ShownPart> {
        BoxedDialog::on(rows)?.find_request(open, &WORDING)
    }
}

impl SessionReader for Copilot {
    fn shown_permission_mode(&self, screen: Screen<'_>) -> Option<&'static str> {
        let (_, footer) = foot_of(&screen.text_rows())?;
        if footer.contains("Allow All") {
            Some("allow-all")
        } else if footer.contains("Manual Approval") || footer.contains("Assisted") {
            Some(MANUAL)
        } else {
            None
        }
    }

    fn flags_for(&self, sequel: &Sequel<'_>) -> anyhow::Result<Vec<String>> {
        let grammar = &COMMAND_LINE.grammar;
        let mut flags = sequel.flags.to_vec();
        if sequel.transcript.is_some() {
            flags = grammar.without_flags(&flags, REMEMBERED);
        }
        if sequel.last_had.permission_mode.as_deref() == Some(MANUAL) {
            flags = grammar.without_flags(&flags, ALLOW_ALL_FLAGS);
        }
        Ok(flags)
    }
}
