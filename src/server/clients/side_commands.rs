//! The shell commands that clients cause: those in the bar's formats, and those that take a copy.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::server::events::{Events, Jobs};
use crate::server::workspace::{MessageLog, SideShell};
use crate::terminal::printable;

const PATIENCE: Duration = Duration::from_secs(30);
/// A command with a variable in it is another for each value.
const MAX_REMEMBERED: usize = 128;

pub struct SideCommands {
    /// The last line that each of the bar's commands printed.
    pub outputs: HashMap<String, String>,
    /// When each was last begun, or `None` while it runs.
    begun: HashMap<String, Option<Instant>>,
    jobs: Jobs<SideResult>,
}

enum SideResult {
    Printed {
        line: String,
        output: String,
        begun_at: Instant,
    },
    /// With what went wrong, if anything did.
    Copied(Option<String>),
}

impl SideCommands {
    pub fn new(events: &Events) -> Self {
        Self { outputs: HashMap::new(), begun: HashMap::new(), jobs: Jobs::new(events) }
    }

    /// Runs a command of the bar if it is due. Returns how soon it will be, unless it is running or is run only once.
    pub fn keep_fresh(
        &mut self,
        line: &str,
        interval: Duration,
        shell: impl FnOnce() -> SideShell,
    ) -> Option<Duration> {
        match self.begun.get(line) {
            Some(None) => return None,
            Some(Some(_)) if interval.is_zero() => return None,
            Some(Some(at)) if at.elapsed() < interval => return Some(interval.saturating_sub(at.elapsed())),
            Some(Some(_)) | None => {}
        }
        if self.begun.len() >= MAX_REMEMBERED {
            let oldest = self.begun.iter().filter_map(|(line, at)| Some(((*at)?, line.clone()))).min();
            let (_, oldest) = oldest?;
            self.begun.remove(&oldest);
            self.outputs.remove(&oldest);
        }
        self.begun.insert(line.into(), None);
        let line = line.to_owned();
        let shell = shell();
        let begun_at = Instant::now();
        self.jobs.begin(move || {
            let printed = shell.run(&line, b"", PATIENCE).map(|finished| finished.text());
            let output = printable(printed.unwrap_or_default().lines().next_back().unwrap_or_default());
            SideResult::Printed { line, output, begun_at }
        });
        None
    }

    pub fn pipe_copy(&self, line: String, text: String, shell: SideShell) {
        self.jobs.begin(move || {
            SideResult::Copied(match shell.run(&line, text.as_bytes(), PATIENCE) {
                Ok(finished) if finished.status.success() => None,
                Ok(finished) => Some(finished.complaint().map_or(finished.status.to_string(), String::from)),
                Err(error) => Some(format!("{error:#}")),
            })
        });
    }

    /// Returns whether a command of the bar has ended.
    pub fn take_done(&mut self, messages: &mut MessageLog) -> bool {
        let mut has_news = false;
        while let Some(result) = self.jobs.take_done() {
            match result {
                SideResult::Printed { line, output, begun_at } => {
                    self.begun.insert(line.clone(), Some(begun_at));
                    self.outputs.insert(line, output);
                    has_news = true;
                }
                SideResult::Copied(Some(why)) => {
                    messages.announce(format!("The command that takes the copy failed: {why}"), true);
                }
                SideResult::Copied(None) => {}
            }
        }
        has_news
    }
}
