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
const AUTO_SHOWN: &str = " auto";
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
    /// The agent that is chosen, with capitals, and then `auto` if requests are granted unasked.
    fn shown_permission_mode(&self, screen: Screen<'_>, _: Option<&str>) -> Option<String> {
        let line = Composer::on(&screen.text_rows())?.row(1)?;
        let (agent, _) = line.split_once('·')?;
        Some(agent.trim().into())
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
        if shown.is_some_and(|mode| !mode.ends_with(AUTO_SHOWN)) {
            flags = grammar.without_flags(&flags, AUTO_FLAGS);
        }
        let last_agent = sequel.transcript.and_then(database::last_agent);
        let agent = match shown {
            Some(shown) => agent_to_start(shown, &sequel.last_had.mode_names, last_agent.as_deref()),
            None => last_agent.as_deref(),
        };
        if let Some(agent) = agent {
            flags = grammar.without_flags(&flags, "--agent");
            flags.insert(0, format!("--agent={agent}"));
        }
        Ok(flags)
    }
}

/// The screen changes the case of an agent's name, so the flag's spelling is taken from the plugin's list, `names`.
fn agent_to_start<'a>(shown: &str, names: &'a [String], of_last_turn: Option<&'a str>) -> Option<&'a str> {
    let shown = shown.strip_suffix(AUTO_SHOWN).unwrap_or(shown).to_lowercase();
    let mut known = of_last_turn.into_iter().chain(names.iter().map(String::as_str)).chain(["plan"]);
    let named = known.find(|name| name.to_lowercase() == shown);
    // With no list, or a name that the screen has cut short, `plan` stands in for an agent that may do less than `build`.
    if named.is_none() && of_last_turn == Some("build") {
        return Some("plan");
    }
    named.or(of_last_turn)
}
