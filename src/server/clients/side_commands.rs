//! The shell commands that clients cause: those in the bar's formats, and those that take a copy.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::server::events::{Events, Jobs};
use crate::server::workspace::{MessageLog, SideShell};
use crate::terminal::printable;

const PATIENCE: Duration = Duration::from_secs(30);
/// A command with a variable in it is another for each value.
const MAX_REMEMBERED: usize = 128;
const MAX_RUNNING: usize = 16;
/// Between two rounds of commands that have not run before. A title in one may change at every frame.
const REST: Duration = Duration::from_millis(500);

pub struct SideCommands {
    /// The last line that each of the bar's commands printed.
    pub outputs: HashMap<String, String>,
    /// When each was last begun, or `None` while it runs.
    begun: HashMap<String, Option<Instant>>,
    last_new: Option<Instant>,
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
        Self { outputs: HashMap::new(), begun: HashMap::new(), last_new: None, jobs: Jobs::new(events) }
    }

    /// Runs the bar's commands that are due. Returns how soon the next will be, if any that is not running will.
    pub fn keep_fresh(
        &mut self,
        lines: &[String],
        interval: Duration,
        shell: impl Fn() -> SideShell,
    ) -> Option<Duration> {
        let rest = self.last_new.map_or(Duration::ZERO, |at| REST.saturating_sub(at.elapsed()));
        let mut waits = Vec::new();
        for line in lines {
            match self.begun.get(line) {
                Some(None) => {}
                Some(Some(_)) if interval.is_zero() => {}
                Some(Some(at)) if at.elapsed() < interval => waits.push(interval.saturating_sub(at.elapsed())),
                Some(Some(_)) => self.begin(line, shell()),
                None if !rest.is_zero() => waits.push(rest),
                None => {
                    self.last_new = Some(Instant::now());
                    self.begin(line, shell());
                }
            }
        }
        waits.into_iter().min()
    }

    /// With too many running, it is left for the frame that follows the end of one.
    fn begin(&mut self, line: &str, shell: SideShell) {
        if self.begun.values().filter(|at| at.is_none()).count() >= MAX_RUNNING {
            return;
        }
        if self.begun.len() >= MAX_REMEMBERED
            && let Some((_, oldest)) = self.begun.iter().filter_map(|(line, at)| Some(((*at)?, line.clone()))).min()
        {
            self.begun.remove(&oldest);
            self.outputs.remove(&oldest);
        }
        self.begun.insert(line.into(), None);
        let line = line.to_owned();
        let begun_at = Instant::now();
        self.jobs.begin(move || {
            let printed = shell.run(&line, b"", PATIENCE).map(|finished| finished.text());
            let output = printable(printed.unwrap_or_default().lines().next_back().unwrap_or_default());
            SideResult::Printed { line, output, begun_at }
        });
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
