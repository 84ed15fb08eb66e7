//! Commands about what panes print: `search`, `pipe` and `clear-history`.

use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use serde::Serialize;

use super::outcome::{Handled, Next, Outcome, QUIET, repeatable_work, then, work};
use super::pane_io::PaneIo;
use crate::host::programs;
use crate::protocol::command::{Command, CopyModeArgs, On, Order, PipeArgs};
use crate::protocol::{Failure, OrFail, PaneId};
use crate::server::reports::Listing;
use crate::server::workspace::SideShell;
use crate::terminal::{History, Line, LineReader, printable};
use crate::ui::{MenuEntry, Naming, Overlay};

/// The newest are kept.
const MAX_MATCHES_IN_A_PANE: usize = 1000;

#[derive(Serialize)]
pub struct Match {
    pane: String,
    /// As in `api:1`.
    window: String,
    line: u64,
    text: String,
}

/// Oldest first. Case counts only if the query has a capital.
fn matching_lines(history: History, query: &str) -> Vec<(u64, String)> {
    let ignores_case = !query.contains(char::is_uppercase);
    let mut reader = LineReader::new(history);
    let mut found = Vec::new();
    let mut text = String::new();
    for number in reader.lines().rev() {
        text.clear();
        Line::strip_styles(reader.stored(number), &mut text);
        if text.contains(query) || (ignores_case && text.to_lowercase().contains(query)) {
            found.push((number, text.trim_end().to_owned()));
        }
        if found.len() == MAX_MATCHES_IN_A_PANE {
            break;
        }
    }
    found.reverse();
    found
}

impl PaneIo<'_> {
    pub fn search(&mut self, query: Option<String>) -> Handled {
        let Some(query) = query.filter(|query| !query.is_empty()) else {
            if !self.call.by_key() {
                return Err(Failure::usage("give the text to find: orca-tui search TEXT"));
            }
            self.clients.open_overlay(self.call.connection, Overlay::prompt("Find in all panes", "", Naming::Query));
            return QUIET;
        };
        let panes = self.workspace.mux.panes();
        let places: Vec<_> =
            panes.map(|(session, window, pane)| (pane, format!("{}:{}", session.name, window.index))).collect();
        let mut histories = Vec::new();
        for (pane, window) in places {
            self.workspace.ptys.drain(pane);
            histories.push((pane, window, self.workspace.ptys.freeze(pane)));
        }
        repeatable_work(move || {
            let mut matches = Vec::new();
            for (pane, window, history) in histories {
                for (line, text) in matching_lines(history, &query) {
                    matches.push(Match { pane: pane.to_string(), window: window.clone(), line, text });
                }
            }
            then(Next::ShowMatches(query, matches))
        })
    }

    pub fn show_matches(&mut self, query: &str, matches: Vec<Match>) -> Handled {
        if !self.call.by_key() {
            return Ok(Outcome::Print(
                Listing::of(matches, &["pane", "window", "line", "text"]).render(self.call.json),
            ));
        }
        let entry = |found: Match| {
            let on = On::id(&found.pane);
            let at_line = Command::CopyMode(CopyModeArgs { on: on.clone(), page_up: false, line: Some(found.line) });
            let order = Order::Each(vec![Command::focus(on).into(), at_line.into()]);
            MenuEntry {
                key: None,
                heading: format!("{} {}", found.window, found.pane),
                text: printable(&found.text),
                order,
            }
        };
        let entries = matches.into_iter().rev().map(entry).collect();
        self.clients.open_overlay(self.call.connection, Overlay::menu(&printable(query), entries, "No pane has that."));
        QUIET
    }

    pub fn clear_history(&mut self, on: &On) -> Handled {
        let pane = self.targets().pane(on)?;
        self.workspace.ptys.clear_history(pane);
        QUIET
    }

    pub fn pipe(&mut self, pipe: PipeArgs) -> Handled {
        let pane = self.targets().pane(&pipe.on)?;
        self.workspace.ptys.drain(pane);
        let had_one = self.workspace.ptys.end_pipe(pane);
        self.workspace.is_changed = true;
        if pipe.words.is_empty() || (had_one && pipe.toggle) {
            return QUIET;
        }
        let shell = self.targets().callers_shell(pane);
        work(move || then(Next::Pipe(pane, start_reader(&shell, pipe.words).or_fail("cannot start the pipe")?)))
    }

    pub fn connect_pipe(&mut self, pane: PaneId, descriptor: OwnedFd) -> Handled {
        self.workspace.ptys.begin_pipe(pane, descriptor).or_fail("cannot start the pipe")?;
        self.workspace.is_changed = true;
        QUIET
    }
}

/// It has no deadline, and is in a group of its own, so that it goes on under the next server. Returns its input.
fn start_reader(shell: &SideShell, words: Vec<String>) -> anyhow::Result<OwnedFd> {
    let argv = match &words[..] {
        [line] if line.contains(char::is_whitespace) => ["/bin/sh", "-c", line].map(String::from).into(),
        _ => words,
    };
    let (reader, writer) = std::io::pipe()?;
    let mut command = programs::command(&shell.program(argv)?)?;
    let mut child = command.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
    std::thread::Builder::new().spawn(move || child.wait())?;
    Ok(writer.into())
}
