//! Claude Code's permission mode and open conversation, where no hook tells them.

use serde::Deserialize;

use super::Claude;
use super::arguments::GRAMMAR;
use crate::accounts::SessionSettings;
use crate::agents::arguments::Word;
use crate::agents::session::{Sequel, SessionReader, Whereabouts};
use crate::host::process;
use crate::protocol::ConversationId;
use crate::terminal::Screen;

/// How the line below the composer begins in each mode, and what `--permission-mode` calls that.
const SHOWN_MODES: [(&str, &str); 6] = [
    ("⏸ plan", "plan"),
    ("⏸ manual", "default"),
    ("⏵⏵ accept", "acceptEdits"),
    ("⏵⏵ auto", "auto"),
    ("⏵⏵ don't", "dontAsk"),
    ("⏵⏵ bypass", BYPASS),
];
const BYPASS: &str = "bypassPermissions";
/// Wrappers may stand between a pane's process and the CLI.
const MAX_GENERATIONS: usize = 6;

/// `sessions/PID.json`, which each process keeps up to date.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProcessFile {
    session_id: ConversationId,
}

impl SessionReader for Claude {
    fn shown_permission_mode(&self, screen: Screen<'_>, _: Option<&str>) -> Option<String> {
        let mut shown = None;
        for row in (0..screen.size().rows).rev() {
            let text = screen.row(row).text();
            // What lies above the composer's lower rule is the conversation, which may quote anything.
            if text.starts_with("────") {
                return shown.map(String::from);
            }
            let mode = SHOWN_MODES.iter().find(|(start, _)| text.trim_start().starts_with(start));
            shown = shown.or(mode.map(|(_, mode)| *mode));
        }
        None
    }

    fn reports_at_start(&self) -> bool {
        true
    }

    /// The nearest process that has a file is the pane's own agent. Any below it is nested.
    fn open_conversation(&self, whereabouts: &Whereabouts<'_>) -> Option<ConversationId> {
        let mut generation = vec![whereabouts.pid];
        for _ in 0..MAX_GENERATIONS {
            for pid in &generation {
                if let Ok(bytes) = std::fs::read(whereabouts.home.join(format!("sessions/{pid}.json"))) {
                    return serde_json::from_slice::<ProcessFile>(&bytes).ok().map(|file| file.session_id);
                }
            }
            generation = generation.into_iter().flat_map(process::children).collect();
        }
        None
    }

    /// A flag that still says what is so stays as it was written.
    fn flags_for(&self, sequel: &Sequel<'_>) -> anyhow::Result<Vec<String>> {
        let SessionSettings { permission_mode, choice, .. } = sequel.last_had;
        let mut flags = sequel.flags.to_vec();
        let skips_permissions = permission_mode.as_ref().is_none_or(|mode| mode == BYPASS);
        // It would outrank any mode. The other leaves it on offer, as it was.
        for flag in &mut flags {
            if !skips_permissions && flag == "--dangerously-skip-permissions" {
                *flag = "--allow-dangerously-skip-permissions".into();
            }
        }
        for (name, value) in
            [("--permission-mode", permission_mode), ("--model", &choice.model), ("--effort", &choice.effort)]
        {
            if let Some(value) = value {
                flags = with_flag(flags, name, value);
            }
        }
        Ok(flags)
    }
}

fn with_flag(flags: Vec<String>, name: &str, wanted: &str) -> Vec<String> {
    let mut places = Vec::new();
    let mut given = None;
    for (place, word) in GRAMMAR.split(&flags).into_iter().enumerate() {
        if let Word::Flag(own, value, _) = word
            && own == name
        {
            places.push(place);
            given = value;
        }
    }
    // The flag has two words for one mode.
    if given == Some(wanted) || (given, wanted) == (Some("manual"), "default") {
        return flags;
    }
    let mut flags = GRAMMAR.without(&flags, &places);
    flags.insert(0, format!("{name}={wanted}"));
    flags
}
