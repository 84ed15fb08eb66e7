//! What OpenCode's screen tells: whether it is ready, holds a draft or asks, and which agent is chosen.

use super::facts::COMMAND_LINE;
use super::{OpenCode, database};
use crate::agents::dialog::Dialogs;
use crate::agents::session::{Sequel, SessionReader};
use crate::agents::{OnScreen, Shown, images};
use crate::terminal::Screen;

/// Down the left of the composer, and of a dialog in its place.
const EDGE: char = '┃';
/// How the composer's bottom border begins.
const CORNER: &str = "╹▀";
const AUTO_FLAGS: &str = "--auto --yolo --dangerously-skip-permissions";
/// The rows of a dialog that name its keys.
const HINT_ROWS: usize = 4;

/// The composer's place on the screen. A sidebar may stand to the right of it.
struct Composer<'a> {
    rows: &'a [String],
    bottom: usize,
    left: usize,
}

impl<'a> Composer<'a> {
    fn on(rows: &'a [String]) -> Option<Self> {
        let bottom = rows.iter().rposition(|row| row.trim_start().starts_with(CORNER))?;
        Some(Self { rows, bottom, left: rows[bottom].find(CORNER)? })
    }

    /// What a row of it says, counted up from its bottom border.
    fn row(&self, above: usize) -> Option<String> {
        let row = self.rows.get(self.bottom.checked_sub(above)?)?;
        let width = self.rows[self.bottom].chars().filter(|&c| c == '▀').count();
        let inside: String = row.trim_start().strip_prefix(EDGE)?.chars().take(width).collect();
        Some(inside.trim().into())
    }

    fn is_at_work(&self) -> bool {
        self.rows.get(self.bottom + 1).is_some_and(|row| row.contains("esc interrupt") || row.contains("esc again"))
    }
}

impl OnScreen for OpenCode {
    /// An empty composer has one row for text, with the cursor at its start. A menu takes the cursor away.
    fn has_draft(&self, screen: Screen<'_>) -> bool {
        let rows = screen.text_rows();
        let Some(composer) = Composer::on(&rows) else { return true };
        let cursor = screen.cursor();
        let is_at_start =
            usize::from(cursor.row) + 3 == composer.bottom && usize::from(cursor.col) == composer.left + 3;
        let is_blank = composer.row(3).is_some_and(|text| text.is_empty() || text.starts_with("Ask anything…"));
        let is_one_row = composer.row(4).is_some_and(|text| text.is_empty()) && composer.row(5).is_none();
        let is_for_shell = composer.row(1).is_some_and(|text| text.starts_with("Shell"));
        !(cursor.visible && is_at_start && is_blank && is_one_row) || is_for_shell
    }

    fn attached_images(&self, rows: &[String]) -> usize {
        let Some(composer) = Composer::on(rows) else { return 0 };
        let inside: Vec<String> = (1..).map_while(|above| composer.row(above)).collect();
        images::count_labels(&inside, "[Image")
    }

    fn shown_state(&self, rows: &[String], _: &str) -> Option<Shown> {
        if let Some(composer) = Composer::on(rows) {
            return Some(if composer.is_at_work() { Shown::Working } else { Shown::Ready });
        }
        let mut foot = rows.iter().rev().take(HINT_ROWS).filter(|row| row.trim_start().starts_with(EDGE));
        foot.any(|row| row.contains("enter confirm") || row.contains("esc dismiss")).then_some(Shown::Asking)
    }
}

impl Dialogs for OpenCode {
    fn top_of_any(&self, rows: &[String]) -> usize {
        rows.iter().rposition(|row| !row.trim_start().starts_with(EDGE)).map_or(0, |above| above + 1)
    }
}

impl SessionReader for OpenCode {
    /// Which of its own two agents is chosen, or that another is, and whether requests are granted unasked.
    fn shown_permission_mode(&self, screen: Screen<'_>) -> Option<&'static str> {
        let line = Composer::on(&screen.text_rows())?.row(1)?;
        let (agent, _) = line.split_once('·')?;
        Some(match agent.trim() {
            "Plan" => "plan",
            "Plan auto" => "plan auto",
            "Build" => "build",
            "Build auto" => "build auto",
            other if other.ends_with(" auto") => "other auto",
            _ => "other",
        })
    }

    fn reports_at_start(&self) -> bool {
        true
    }

    /// A conversation brings back the model of its last turn, unless a flag names another. It brings back the agent
    /// only if that turn had fewer than a hundred messages.
    fn flags_for(&self, sequel: &Sequel<'_>) -> anyhow::Result<Vec<String>> {
        let grammar = &COMMAND_LINE.grammar;
        let shown = sequel.last_had.permission_mode.as_deref();
        let mut flags = sequel.flags.to_vec();
        if sequel.transcript.is_some() {
            flags = grammar.without_flags(&flags, "-m --model");
        }
        if shown.is_some_and(|mode| !mode.ends_with("auto")) {
            flags = grammar.without_flags(&flags, AUTO_FLAGS);
        }
        let last_agent = sequel.transcript.and_then(database::last_agent);
        if let Some(agent) = agent_to_start(shown.unwrap_or_default(), last_agent.as_deref()) {
            flags = grammar.without_flags(&flags, "--agent");
            flags.insert(0, format!("--agent={agent}"));
        }
        Ok(flags)
    }
}

/// The screen does not spell another agent's name as the flag needs it. If the user has left `build` for one, which
/// may do less, `plan` stands in for it.
fn agent_to_start<'a>(shown: &str, of_last_turn: Option<&'a str>) -> Option<&'a str> {
    let has_left_build = shown.starts_with("other") && of_last_turn == Some("build");
    if shown.starts_with("plan") || has_left_build { Some("plan") } else { of_last_turn }
}
