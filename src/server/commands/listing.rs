//! Commands that list what the server holds.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::call::Call;
use super::outcome::{Handled, Next, Outcome, repeatable_work, then};
use super::targets::Targets;
use crate::accounts::KeepStatus;
use crate::changes::Counts;
use crate::mux::{Names, Session, Window};
use crate::protocol::command::{HistoryArgs, On};
use crate::protocol::message::CAPABILITIES;
use crate::protocol::{AgentState, ConversationId, Name, PaneId, ProcessState, Provider, VERSION};
use crate::server::clients::Clients;
use crate::server::reports::{self, Listing};
use crate::server::storage::Storage;
use crate::server::workspace::{PaneTable, Workspace};
use crate::ui::{AgentView, Panes};

#[derive(Serialize)]
struct SessionRow<'a> {
    name: &'a Name,
    windows: usize,
    panes: usize,
    attached: usize,
    cwd: &'a Path,
}

#[derive(Serialize)]
struct PaneRow<'a> {
    id: String,
    name: Option<&'a Name>,
    session: &'a Name,
    window: u32,
    window_name: String,
    focused: bool,
    zoomed: bool,
    cols: u16,
    rows: u16,
    cwd: &'a Path,
    title: &'a str,
    pid: Option<u32>,
    process: ProcessState,
    refusal: Option<&'a str>,
    agent: Option<AgentRow<'a>>,
}

#[derive(Serialize)]
struct AgentRow<'a> {
    provider: Provider,
    mode: &'static str,
    state: AgentState,
    conversation: Option<&'a ConversationId>,
    account: Option<&'a str>,
    keep: KeepStatus,
    kept_on: Option<&'a str>,
    uses_key: bool,
    other_login: Option<&'a str>,
    branch: Option<&'a str>,
    cut_off: bool,
    note: Option<&'a str>,
    task: Option<&'a str>,
    since: Option<String>,
    waits: bool,
    doing: Option<&'a str>,
    question: Option<Value>,
    context_percent: Option<u8>,
    changes: Option<Counts>,
}

#[derive(Serialize)]
struct ServerStatus<'a> {
    pid: u32,
    keeper_pid: u32,
    version: &'static str,
    socket: PathBuf,
    capabilities: &'static [&'static str],
    config: &'a Path,
    problems: Vec<String>,
}

pub struct Listings<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
    pub clients: &'a Clients,
    pub storage: &'a mut Storage,
}

impl Listings<'_> {
    fn print(&self, listing: Listing) -> Handled {
        Ok(Outcome::Print(listing.render(self.call.json)))
    }

    pub fn sessions(&self) -> Handled {
        let rows = self.workspace.mux.sessions.iter().map(|session| SessionRow {
            name: &session.name,
            windows: session.windows.len(),
            panes: session.windows.iter().map(|window| window.layout.panes().len()).sum(),
            attached: self.clients.of_session(session.id).len(),
            cwd: &session.cwd,
        });
        self.print(Listing::of(rows, &["name", "windows", "panes", "attached", "cwd"]))
    }

    /// Has the shells' jobs and folders looked at, and then lists the panes.
    pub fn inspect_panes(&mut self, on: &On) -> Handled {
        let mux = &self.workspace.mux;
        let ids = match &on.target {
            Some(text) => mux.panes_in(Targets { call: self.call, workspace: self.workspace }.named(text)?),
            None => mux.panes().map(|(_, _, pane)| pane).collect(),
        };
        for &pane in &ids {
            self.workspace.inspect(pane);
        }
        then(Next::ListPanes(ids))
    }

    pub fn panes(&self, ids: &[PaneId]) -> Handled {
        let wanted: HashSet<&PaneId> = ids.iter().collect();
        let table = self.workspace.table();
        let places = self.workspace.mux.panes().filter(|(_, _, pane)| wanted.contains(pane));
        let rows = places.filter_map(|(session, window, pane)| self.pane_row(&table, session, window, pane));
        self.print(Listing::of(rows, &reports::PANE_COLUMNS[1..]))
    }

    fn pane_row<'r>(
        &'r self,
        table: &'r PaneTable<'_>,
        session: &'r Session,
        window: &Window,
        id: PaneId,
    ) -> Option<PaneRow<'r>> {
        let pane = self.workspace.fleet().panes.get(&id)?;
        let terminal = &self.workspace.ptys.get(id)?.terminal;
        let view = table.view(id)?;
        Some(PaneRow {
            id: id.to_string(),
            name: pane.name.as_ref(),
            session: &session.name,
            window: window.index,
            window_name: table.window_label(window),
            focused: window.focus == id,
            zoomed: window.zoomed && window.focus == id,
            cols: terminal.size().cols,
            rows: terminal.size().rows,
            cwd: view.cwd,
            title: self.workspace.table().title(id),
            pid: pane.life.process().map(|process| process.pid),
            process: view.process,
            refusal: pane.life.refusal(),
            agent: view.agent.map(|agent| self.agent_row(id, agent, view.note)),
        })
    }

    fn agent_row<'r>(&'r self, id: PaneId, agent: AgentView<'r>, note: Option<&'r str>) -> AgentRow<'r> {
        let ledger = self.workspace.ledger();
        let record = ledger.record(id);
        let kept_on = record.and_then(|record| match ledger.keep_of(record) {
            Some(keep) => Some(ledger.kept_on_name(keep)),
            None => record.asked_account.as_deref(),
        });
        AgentRow {
            provider: agent.provider,
            mode: if agent.is_chat { "chat" } else { "terminal" },
            state: agent.state,
            conversation: record.and_then(|record| record.conversation.as_ref()),
            account: agent.account.and_then(|key| ledger.accounts.name(&key.id)),
            keep: agent.keep,
            kept_on,
            uses_key: agent.uses_key,
            other_login: agent.stranger,
            branch: agent.branch,
            cut_off: agent.was_cut_off,
            note,
            task: agent.task,
            since: agent.since.map(|since| format!("{since:.3}")),
            waits: agent.waits,
            doing: agent.doing,
            question: agent.question.map(|question| question.as_json()),
            context_percent: agent.context_percent,
            changes: agent.counts,
        }
    }

    pub fn status(&self) -> Handled {
        let status = ServerStatus {
            pid: std::process::id(),
            keeper_pid: self.workspace.ptys.keeper.pid,
            version: VERSION,
            socket: self.workspace.paths.socket(),
            capabilities: &CAPABILITIES,
            config: &self.workspace.config_file.path,
            problems: self.storage.problems(),
        };
        Ok(Outcome::Print(reports::one(&status, self.call.json)))
    }

    pub fn kept(&mut self) -> Handled {
        self.storage.refresh(self.workspace);
        self.print(reports::kept(self.workspace.ledger())?)
    }

    pub fn refused(&self) -> Handled {
        self.print(reports::refused(&self.workspace.fleet().refused, self.workspace.ledger(), Timestamp::now()))
    }

    pub fn history(&self, query: HistoryArgs) -> Handled {
        let ledger = self.workspace.ledger().clone();
        let call = self.call.clone();
        repeatable_work(move || {
            Ok(Outcome::Print(reports::history(&ledger, &query, &call.env, &call.cwd).render(call.json)))
        })
    }
}
