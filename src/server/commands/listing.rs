//! Commands that list what the server holds.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Call, Outcome, Reply};
use crate::mux::{Names, Session, Window};
use crate::protocol::command::{HistoryArgs, On};
use crate::protocol::message::Hello;
use crate::protocol::{PaneId, VERSION};
use crate::server::Server;
use crate::server::reports::{self, Listing};
use crate::ui::Panes;

impl Server {
    pub(super) fn list_sessions(&self, call: &Call) -> Reply {
        let row = |session: &Session| {
            let panes: usize = session.windows.iter().map(|window| window.layout.panes().len()).sum();
            json!({"name": session.name, "windows": session.windows.len(), "panes": panes, "attached": self.clients_of(session.id).len(), "cwd": session.cwd})
        };
        let columns = &["name", "windows", "panes", "attached", "cwd"];
        Ok(Outcome::Print(Listing { rows: self.mux.sessions.iter().map(row).collect(), columns }.render(call.json)))
    }

    pub(super) fn list_panes(&mut self, call: &Call, on: &On) -> Reply {
        let ids = match &on.target {
            Some(text) => self.mux.panes_in(self.target_named(text)?),
            None => self.mux.panes().map(|(_, _, pane)| pane).collect(),
        };
        ids.iter().for_each(|&pane| self.inspect(pane));
        let wanted: std::collections::HashSet<PaneId> = ids.into_iter().collect();
        let rows = self
            .mux
            .panes()
            .filter(|(_, _, pane)| wanted.contains(pane))
            .filter_map(|(session, window, pane)| self.describe_pane(session, window, pane));
        let columns = &reports::PANE_COLUMNS[1..];
        Ok(Outcome::Print(Listing { rows: rows.collect(), columns }.render(call.json)))
    }

    fn describe_pane(&self, session: &Session, window: &Window, id: PaneId) -> Option<Value> {
        let (table, pane, record) = (self.pane_table(), self.panes.get(&id)?, self.ledger.record(id));
        let (view, accounts) = (table.view(id)?, &self.ledger.accounts);
        let agent = view.agent.map(|agent| {
            json!({
                "provider": agent.provider,
                "mode": if agent.is_chat { "chat" } else { "terminal" },
                "state": agent.state,
                "conversation": record.and_then(|record| record.conversation.as_ref()),
                "account": agent.account.and_then(|key| accounts.name(&key.id)),
                "keep": agent.keep,
                "kept_on": record.and_then(|record| self.ledger.keep_of(record).map(|keep| self.ledger.kept_on_name(keep)).or(record.asked_account.as_deref())),
                "uses_key": agent.uses_key,
                "branch": agent.branch,
                "cut_off": agent.was_cut_off,
                "note": view.note,
            })
        });
        Some(json!({
            "id": id.to_string(),
            "name": pane.saved.name,
            "session": session.name,
            "window": window.index,
            "window_name": table.window_label(window),
            "focused": window.focus == id,
            "zoomed": window.zoomed && window.focus == id,
            "cols": pane.terminal.size().cols,
            "rows": pane.terminal.size().rows,
            "cwd": view.cwd,
            "title": pane.terminal.title(),
            "pid": pane.pid(),
            "process": view.process,
            "refusal": pane.refusal(),
            "agent": agent,
        }))
    }

    pub(super) fn status(&self, call: &Call) -> Reply {
        let status = json!({
            "pid": std::process::id(),
            "keeper_pid": self.keeper.pid,
            "version": VERSION,
            "socket": self.paths.socket(),
            "capabilities": Hello::ours().capabilities,
            "config": self.config_file.path,
            "problems": self.saver.problems(),
        });
        Ok(Outcome::Print(reports::one(&status, call.json)))
    }

    pub(super) fn list_kept(&mut self, call: &Call) -> Reply {
        self.refresh_files();
        Ok(Outcome::Print(reports::kept(&self.ledger)?.render(call.json)))
    }

    pub(super) fn list_refused(&self, call: &Call) -> Reply {
        Ok(Outcome::Print(reports::refused(&self.refused, &self.ledger, Timestamp::now()).render(call.json)))
    }

    pub(super) fn list_history(&mut self, call: &Call, query: HistoryArgs) -> Reply {
        let (ledger, asker, call) = (self.ledger.clone(), Arc::clone(call), Arc::clone(call));
        let list = move || reports::history(&ledger, &query, &asker.env, &asker.cwd).render(asker.json);
        self.events.offload(list, move |server, text| server.answer(&call, Ok(Outcome::Print(text))));
        Ok(Outcome::Later)
    }
}
