//! A client's copy mode, and where its copies go.

use std::time::Duration;

use super::{ClientTimer, Seat};
use crate::config::CopyKeys;
use crate::mux::pane_area;
use crate::protocol::{Env, Failure, Key, PaneId};
use crate::ui::{CopyMode, CopyOutcome, Panes};

impl Seat<'_> {
    /// Enters copy mode first if need be. A `casual` one was entered by the mouse, and ends more readily.
    pub fn with_copy_mode(&mut self, pane: PaneId, casual: bool, act: impl FnOnce(&mut CopyMode) -> CopyOutcome) {
        let Some(client) = self.clients.attached.get_mut(&self.id) else { return };
        let Some((_, window)) = self.workspace.mux.window_of(pane) else { return };
        let size = client.viewer.room();
        let mut slots = window.slots(size, &|pane| self.workspace.table().needs_status(pane));
        slots.extend(window.popup.iter().map(|popup| popup.slot(size)));
        let area = slots.iter().find(|slot| slot.pane == pane).map_or(pane_area(size), |slot| slot.content);
        let vi = match self.workspace.config().copy_keys {
            CopyKeys::Auto => prefers_vi(&client.env),
            keys => keys == CopyKeys::Vi,
        };
        let Some(pty) = self.workspace.ptys.get_mut(pane) else { return };
        let copy_mode =
            client.viewer.copy_modes.entry(pane).or_insert_with(|| CopyMode::new(&mut pty.terminal, area, vi, casual));
        let outcome = act(copy_mode);
        self.on_copy_outcome(pane, outcome);
    }

    pub fn is_in_copy_mode(&mut self, pane: PaneId) -> bool {
        self.client().is_some_and(|client| client.viewer.copy_modes.contains_key(&pane))
    }

    /// Those after one that ends copy mode are dropped.
    pub fn press_in_copy_mode(&mut self, pane: PaneId, keys: &[Key]) {
        for &key in keys {
            let Some(copy_mode) = self.client().and_then(|client| client.viewer.copy_modes.get_mut(&pane)) else {
                return;
            };
            let outcome = copy_mode.on_key(key);
            self.on_copy_outcome(pane, outcome);
        }
    }

    /// One of tmux's actions for copy mode. Its argument is a text to search for, or a command that takes the copy.
    pub fn act_in_copy_mode(&mut self, pane: PaneId, action: &str, argument: &str, times: u32) -> Result<(), Failure> {
        let Some(copy_mode) = self.client().and_then(|client| client.viewer.copy_modes.get_mut(&pane)) else {
            return if action == "cancel" { Ok(()) } else { Err(Failure::failed("not in a mode")) };
        };
        let copied = copy_mode.act(action, argument, times);
        let leaves = action.ends_with("cancel");
        self.on_copy_outcome(pane, if leaves { CopyOutcome::Leave } else { CopyOutcome::Stay });
        let Some(mut text) = copied.filter(|text| !text.is_empty()) else { return Ok(()) };
        if action.starts_with("append") && self.is_in_charge() {
            text.insert_str(0, &self.clients.buffers.delete(None).unwrap_or_default());
        }
        let has_command = action.starts_with("copy-pipe") && !argument.is_empty();
        self.take_copy(text, has_command.then_some(argument));
        Ok(())
    }

    pub(super) fn on_copy_outcome(&mut self, pane: PaneId, outcome: CopyOutcome) {
        let Some(client) = self.clients.attached.get_mut(&self.id) else { return };
        client.redraw();
        if client.viewer.copy_modes.values().any(CopyMode::is_searching) {
            self.clients.timers.set(ClientTimer::Search(self.id), Duration::ZERO);
        }
        if outcome != CopyOutcome::Stay {
            client.viewer.copy_modes.remove(&pane);
        }
        if let CopyOutcome::Copy(text) = outcome {
            self.take_copy(text, None);
        }
    }

    /// It goes to the clipboard, to a buffer, and to this command or else the config's.
    pub(super) fn take_copy(&mut self, text: String, command: Option<&str>) {
        self.put_on_clipboard(&text);
        if !self.is_in_charge() {
            return;
        }
        let command = command.or(self.workspace.config().copy_command.as_deref()).filter(|line| !line.is_empty());
        if let (Some(line), Some(pane)) = (command, self.focus()) {
            self.clients.side_commands.pipe_copy(line.into(), text.clone(), self.workspace.shell_beside(pane));
        }
        self.clients.buffers.add_copy(text);
    }

    pub fn put_on_clipboard(&mut self, text: &str) {
        if let Some(client) = self.client() {
            client.copy_to_clipboard(text.as_bytes());
        }
    }
}

fn prefers_vi(env: &Env) -> bool {
    let editor = env.get("VISUAL").or(env.get("EDITOR"));
    editor.and_then(|editor| editor.rsplit('/').next()).is_some_and(|name| name.contains("vi"))
}
