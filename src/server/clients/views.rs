//! Opening overlays and copy mode for a client, and acting on what comes of them.

use std::sync::Arc;

use crate::agents::history::{self, Past};
use crate::config::CopyKeys;
use crate::mux::PHONE_COLS;
use crate::protocol::command::{CopyModeArgs, ShowArgs, View};
use crate::protocol::{Failure, PaneId};
use crate::server::commands::{Call, Outcome, Reply};
use crate::server::events::Timer;
use crate::server::{ConnectionId, Server};
use crate::ui::{CopyMode, CopyOutcome, Overlay, Panes, Response};

const MAX_PALETTE_LINES: usize = 100;
/// The first batch of history is one screenful, and each later one is larger.
const FIRST_BATCH: usize = 40;
const NUMBERS_SHOWN_FOR: std::time::Duration = std::time::Duration::from_secs(2);

impl Server {
    fn client_to_show(&self, call: &Call, pane: PaneId) -> Result<ConnectionId, Failure> {
        self.client_for(call, pane).ok_or(Failure::failed("no terminal is attached to show this in; attach first"))
    }

    pub(in crate::server) fn show(&mut self, call: &Call, show: &ShowArgs) -> Reply {
        let pane = self.target_pane(call, &show.on)?;
        let id = self.client_to_show(call, pane)?;
        match show.view {
            View::Accounts | View::Move => self.probe_all_usage(self.environment_of(pane), |_| {}),
            View::History => self.scan_history(pane),
            View::Numbers => self.timers.set(Timer::Numbers(id), NUMBERS_SHOWN_FOR),
            _ => self.inspect(pane),
        }
        let narrow = self.clients.attached.get(&id).is_some_and(|client| client.viewer.size.cols < PHONE_COLS);
        let overlay =
            self.with_scene(narrow, |scene| Overlay::open(show.view, scene, pane, &self.clients.palette_lines));
        self.close_overlay(id);
        self.open_overlay(id, overlay);
        if show.view == View::Agents {
            self.ask_hosts();
        }
        Ok(Outcome::Print(String::new()))
    }

    fn scan_history(&mut self, pane: PaneId) {
        let homes = history::homes(&self.ledger.accounts, &self.environment_of(pane));
        self.clients.history.clear();
        self.clients.history_scan += 1;
        let lazily = std::iter::once(homes).flat_map(|homes| history::list(&homes));
        self.read_history(self.clients.history_scan, Box::new(lazily), FIRST_BATCH);
    }

    fn read_history(&mut self, scan: u64, mut rest: Box<dyn Iterator<Item = Past> + Send>, batch: usize) {
        let read = move || (rest.by_ref().take(batch).collect::<Vec<_>>(), rest);
        self.events.offload(read, move |server, (found, rest)| {
            if server.clients.history_scan == scan && !found.is_empty() {
                server.clients.history.extend(found);
                server.changed = true;
                server.read_history(scan, rest, (batch * 4).min(2000));
            }
        });
    }

    pub(super) fn drop_unwatched_history(&mut self) {
        let is_open =
            |client: &super::Client| client.viewer.overlay.as_ref().is_some_and(|overlay| overlay.shows(View::History));
        if !self.clients.attached.values().any(is_open) {
            (self.clients.history, self.clients.history_scan) = (Vec::new(), self.clients.history_scan + 1);
        }
    }

    pub(in crate::server) fn open_overlay(&mut self, id: ConnectionId, overlay: Overlay) {
        if let Some(client) = self.clients.attached.get_mut(&id) {
            client.viewer.overlay = Some(overlay.over(client.viewer.overlay.take()));
            client.needs_full_frame = true;
        }
    }

    pub(in crate::server) fn close_overlay(&mut self, id: ConnectionId) {
        self.clients.attached.get_mut(&id).into_iter().for_each(|client| client.viewer.overlay = None);
    }

    /// The answer is for the pane that was meant, even if the focus has moved by then.
    pub(in crate::server) fn open_question(&mut self, call: &Call, question: String) {
        if let Some(order) = call.order.clone() {
            self.open_overlay(call.connection, Overlay::confirm(question, order, call.pane));
        }
    }

    pub(super) fn on_overlay_response(&mut self, id: ConnectionId, response: Response) {
        let Some(client) = self.clients.attached.get_mut(&id) else { return };
        client.viewer.overlay.take_if(|overlay| overlay.is_closed());
        client.needs_full_frame = true;
        match response {
            Response::Stay => {}
            Response::Copy(text) => self.take_copy(id, text),
            Response::Close => self.drop_unwatched_history(),
            Response::Run(command) | Response::RunHere(command) => self.run_for_client(id, command, false),
            Response::Confirmed(command, pane) if pane == self.focus_of(id) => self.run_for_client(id, command, true),
            Response::Confirmed(..) => {
                self.toast(id, "The focus moved while the question was open, so nothing was done.", true)
            }
            Response::Typed(line, command) => {
                let lines = &mut self.clients.palette_lines;
                lines.retain(|earlier| *earlier != line);
                lines.push(line);
                lines.drain(..lines.len().saturating_sub(MAX_PALETTE_LINES));
                match command {
                    Ok(order) => self.run_for_client(id, order, false),
                    Err(mistake) => self.show_mistake(id, &mistake),
                }
            }
            Response::Mistake(mistake) => self.show_mistake(id, &mistake),
        }
    }

    fn show_mistake(&mut self, id: ConnectionId, mistake: &Failure) {
        self.log_message(&mistake.message);
        self.toast(id, &mistake.message, true);
    }

    pub(in crate::server) fn copy_mode(&mut self, call: &Call, command: &CopyModeArgs) -> Reply {
        let pane = self.target_pane(call, &command.on)?;
        self.with_copy_mode(self.client_to_show(call, pane)?, pane, false, |copy_mode| {
            if command.page_up {
                copy_mode.page(-2);
            }
            CopyOutcome::Stay
        });
        Ok(Outcome::Print(String::new()))
    }

    /// Enters copy mode first if need be.
    pub(super) fn with_copy_mode(
        &mut self,
        id: ConnectionId,
        pane: PaneId,
        casual: bool,
        act: impl FnOnce(&mut CopyMode) -> CopyOutcome,
    ) {
        let Some((size, env)) =
            self.clients.attached.get(&id).map(|client| (client.viewer.size, Arc::clone(&client.env)))
        else {
            return;
        };
        let slots = self
            .mux
            .window_of(pane)
            .map(|(_, window)| window.slots(size, &|pane| self.pane_table().needs_status(pane)));
        let area = slots
            .into_iter()
            .flatten()
            .find(|slot| slot.pane == pane)
            .map_or(crate::mux::pane_area(size), |slot| slot.content);
        let vi = match self.config.copy_keys {
            CopyKeys::Auto => env
                .get("VISUAL")
                .or(env.get("EDITOR"))
                .and_then(|editor| editor.rsplit('/').next())
                .is_some_and(|name| name.contains("vi")),
            keys => keys == CopyKeys::Vi,
        };
        let (Some(client), Some(terminal)) =
            (self.clients.attached.get_mut(&id), self.panes.get_mut(&pane).map(|pane| &mut pane.terminal))
        else {
            return;
        };
        let outcome =
            act(client.viewer.copy_modes.entry(pane).or_insert_with(|| CopyMode::new(terminal, area, vi, casual)));
        self.on_copy_outcome(id, pane, outcome);
    }

    pub(super) fn on_copy_outcome(&mut self, id: ConnectionId, pane: PaneId, outcome: CopyOutcome) {
        let Some(client) = self.clients.attached.get_mut(&id) else { return };
        client.needs_full_frame = true;
        if client.viewer.copy_modes.values().any(CopyMode::is_searching) {
            self.timers.set(Timer::Search(id), std::time::Duration::ZERO);
        }
        if outcome != CopyOutcome::Stay {
            client.viewer.copy_modes.remove(&pane);
        }
        if let CopyOutcome::Copy(text) = outcome {
            self.take_copy(id, text);
        }
    }

    pub(in crate::server) fn go_on_searching(&mut self, id: ConnectionId) {
        let Some(client) = self.clients.attached.get_mut(&id) else { return };
        client.viewer.copy_modes.values_mut().for_each(CopyMode::go_on_searching);
        match client.viewer.copy_modes.values().any(CopyMode::is_searching) {
            true => self.timers.set(Timer::Search(id), std::time::Duration::ZERO),
            false => client.needs_full_frame = true,
        }
    }

    fn take_copy(&mut self, id: ConnectionId, text: String) {
        if let Some(client) = self.clients.attached.get_mut(&id) {
            client.copy_to_clipboard(text.as_bytes());
            if !client.viewer.read_only {
                self.clients.paste_buffer = text;
            }
        }
    }
}
