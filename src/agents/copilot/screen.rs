//! What Copilot's screen tells: whether it is ready, holds a draft or asks, and how much it may do.

use std::path::Path;

use super::facts::COMMAND_LINE;
use super::{Copilot, events};
use crate::agents::boxed_dialog::{BoxedDialog, Wording};
use crate::agents::dialog::{Dialogs, OpenPart, ShownPart};
use crate::agents::session::{Sequel, SessionReader};
use crate::agents::{OnScreen, Shown, images};
use crate::terminal::Screen;

const WORDING: Wording = Wording {
    allow: "Yes",
    always: "Yes, and ",
    edit: &[
        "Do you want to create ",
        "Do you want to edit ",
        "Do you want to modify ",
        "Do you want to update ",
        "Do you want to write ",
    ],
    beyond: &["outside the sandbox"],
};
/// The footer can wrap, and the user can add a status line.
const MAX_FOOTER_ROWS: usize = 6;
const SPINNER: [char; 6] = ['●', '◉', '◎', '○', '∙', '∘'];
/// How the footer names each mode, and what goes on record while it asks and while it allows all.
/// The first word of that is what `--mode` calls it.
const SHOWN_MODES: [(&str, &str, &str); 4] = [
    ("Interactive", "interactive manual", "interactive allow-all"),
    ("Plan", "plan manual", "plan allow-all"),
    ("Autopilot", "autopilot manual", "autopilot allow-all"),
    ("Autopilot (limited)", "autopilot manual", "autopilot allow-all"),
];
const MODE_FLAGS: &str = "--mode --plan --autopilot";
const ALLOW_ALL_FLAGS: &str = "--allow-all --yolo";
/// Under these the footer says "Manual Approval" from the start.
const ALLOW_SOME_FLAGS: &str = "--allow-all-tools --allow-all-paths --allow-all-urls";
const ALLOW_NAMED_FLAGS: &str = "--allow-tool --allow-url";
/// The only trace of `/reset-allowed-tools`, and the word that is added to the mode on record for it.
const RESET_SHOWN: &str =
    "Session tool and exact-path approvals, allow-all/auto mode, and autopilot permission state have been reset.";
const RESET: &str = "reset";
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
        // It hides the cursor while its pane is out of focus.
        let is_at_start = usize::from(cursor.row) + 1 == border && cursor.col == 2;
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
        BoxedDialog::top_of_any(rows)
    }

    fn find_request(&self, rows: &[String], open: &[OpenPart<'_>]) -> Option<ShownPart> {
        BoxedDialog::on(rows)?.find_request(open, &WORDING)
    }
}

/// The notice wraps anywhere, and has a scroll bar beside it.
fn shows_reset(rows: &[String]) -> bool {
    let unwrapped = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
    unwrapped(&rows.concat()).contains(&unwrapped(RESET_SHOWN))
}

fn is_manual(shown: &str) -> bool {
    shown.split(' ').any(|word| word == "manual")
}

fn is_reset(shown: &str) -> bool {
    shown.split(' ').any(|word| word == RESET)
}

/// Whether the user has taken back what `--allow-all-tools` and its like gave. This may read the transcript.
pub fn has_withdrawn_leave(shown: &str, transcript: Option<&Path>) -> bool {
    is_reset(shown) || (is_manual(shown) && transcript.is_some_and(events::has_changed_policy))
}

impl SessionReader for Copilot {
    fn shown_permission_mode(&self, screen: Screen<'_>, before: Option<&str>) -> Option<String> {
        let rows = screen.text_rows();
        let (_, footer) = foot_of(&rows)?;
        let items: Vec<&str> = footer.split('·').map(str::trim).collect();
        // A narrow pane cuts the second short.
        let mode = items.windows(2).find_map(|pair| {
            let (_, asking, allowing) = SHOWN_MODES.iter().find(|(name, ..)| pair[0].ends_with(name))?;
            match pair[1].split(' ').next()? {
                "Manual" | "Assisted" => Some(*asking),
                "Allow" => Some(*allowing),
                _ => None,
            }
        })?;
        let was_reset = before.is_some_and(is_reset) || shows_reset(&rows);
        Some(if was_reset { format!("{mode} {RESET}") } else { mode.into() })
    }

    fn flags_for(&self, sequel: &Sequel<'_>) -> anyhow::Result<Vec<String>> {
        let grammar = &COMMAND_LINE.grammar;
        let mut flags = sequel.flags.to_vec();
        if sequel.transcript.is_some() {
            flags = grammar.without_flags(&flags, REMEMBERED);
        }
        let Some(shown) = sequel.last_had.permission_mode.as_deref() else { return Ok(flags) };
        if is_manual(shown) {
            flags = grammar.without_flags(&flags, ALLOW_ALL_FLAGS);
        }
        if grammar.has_flag(&flags, ALLOW_SOME_FLAGS) && has_withdrawn_leave(shown, sequel.transcript) {
            flags = grammar.without_flags(&flags, ALLOW_SOME_FLAGS);
        }
        if is_reset(shown) {
            flags = grammar.without_flags(&flags, ALLOW_NAMED_FLAGS);
        }
        if sequel.transcript.is_none() {
            flags = grammar.without_flags(&flags, MODE_FLAGS);
            let mode = shown.split(' ').next().unwrap_or_default();
            flags.insert(0, format!("--mode={mode}"));
        }
        Ok(flags)
    }
}
