//! Passing on what happens: messages for the screen, and bells, notifications and copies for the terminal.

use super::Clients;
use super::client::Client;
use crate::protocol::command::View;
use crate::protocol::{AgentState, PaneId};
use crate::server::workspace::{Announcement, Workspace};
use crate::supervisor::PaneStatus;
use crate::terminal::Signal;

const MAX_UNSEEN: usize = 4;
const MAX_TASK_CHARS: usize = 60;

/// The clients, as those who are told things.
pub struct Notices<'a> {
    pub clients: &'a mut Clients,
    pub workspace: &'a mut Workspace,
}

/// What is worth a notification in a change of an agent's state.
fn news(before: &PaneStatus, now: &PaneStatus) -> Option<String> {
    if let Some(question) = &now.question {
        let is_new = before.question.as_ref().is_none_or(|earlier| earlier.id != question.id);
        return is_new.then(|| format!("asks: {}", question.headline()));
    }
    if before.state == now.state || !now.has_worked || now.is_carried_over {
        return None;
    }
    match now.state? {
        AgentState::Done => Some("has finished".into()),
        AgentState::Error => Some("has failed".into()),
        // An error that turns out to be the limit has been told already.
        AgentState::Limited if before.state == Some(AgentState::Working) => Some("has hit its usage limit".into()),
        AgentState::Limited
        | AgentState::Starting
        | AgentState::Idle
        | AgentState::Working
        | AgentState::Blocked
        | AgentState::Unknown => None,
    }
}

impl Notices<'_> {
    /// Takes the announcements and the panes' alerts that are waiting.
    pub fn pass_on(&mut self) {
        for complaint in std::mem::take(&mut self.workspace.ptys.news.complaints) {
            self.workspace.messages.announce(complaint, true);
        }
        for announcement in std::mem::take(&mut self.workspace.messages.to_show) {
            self.announce(announcement);
        }
        for (pane, signal) in std::mem::take(&mut self.workspace.ptys.news.alerts) {
            self.alert(pane, signal);
        }
    }

    fn announce(&mut self, Announcement { text, is_error }: Announcement) {
        for id in self.clients.ids() {
            self.clients.toast(id, &text, is_error);
        }
        if !self.clients.attached.values().any(Client::is_in_charge) && self.clients.unseen.len() < MAX_UNSEEN {
            self.clients.unseen.push(Announcement { text, is_error });
        }
    }

    /// Notifies everyone if an agent that nobody is watching wants the user now.
    pub fn on_changed(&mut self, id: PaneId, before: &PaneStatus, now: &PaneStatus) {
        let Some(news) = news(before, now) else { return };
        let watches_it = |client: &Client| {
            client.is_in_charge() && client.has_focus && client.picture.drawn.slots.iter().any(|slot| slot.pane == id)
        };
        if !self.workspace.config().notifications || self.clients.attached.values().any(watches_it) {
            return;
        }
        let Some(label) = self.workspace.table().label(id) else { return };
        let Some((session, window)) = self.workspace.mux.window_of(id) else { return };
        let place = format!("{label} in {}:{}", session.name, window.index);
        let text = match &now.task {
            Some(task) => format!("{} ({place}) {news}", task.chars().take(MAX_TASK_CHARS).collect::<String>()),
            None => format!("{place} {news}"),
        };
        for client_id in self.clients.ids() {
            let Some(client) = self.clients.attached.get_mut(&client_id) else { continue };
            if client.shows(View::Agents) && client.has_focus {
                continue;
            }
            client.notify(&text);
            // Many terminals show no notification.
            client.ring_bell();
            if now.question.is_some() && !client.shows_agents() && client.viewer.toast.is_none() {
                self.clients.toast(client_id, &text, false);
            }
        }
    }

    fn alert(&mut self, id: PaneId, signal: Signal) {
        let Some((session, window)) = self.workspace.mux.window_of(id) else { return };
        // An agent's own alerts would only repeat the one that its change of state brings.
        let is_repeat = self.workspace.fleet().agent(id).is_ok() && self.workspace.config().notifications;
        let is_seen = self.clients.latest_at(window.id).is_some();
        let in_session = self.clients.attached.values_mut().filter(|client| client.session == session.id);
        match signal {
            Signal::Bell if !is_repeat => {
                for client in in_session {
                    client.ring_bell();
                }
                if let Some(pty) = self.workspace.ptys.get_mut(id)
                    && !is_seen
                    && !pty.rang_bell
                {
                    pty.rang_bell = true;
                    self.workspace.is_changed = true;
                }
            }
            Signal::Notification(text) if !is_repeat => {
                for client in self.clients.attached.values_mut() {
                    client.notify(&text);
                }
            }
            Signal::Copy(bytes) => {
                for client in in_session.filter(|client| client.is_in_charge()) {
                    client.copy_to_clipboard(&bytes);
                }
                self.clients.buffers.add_copy(String::from_utf8_lossy(&bytes).into());
            }
            Signal::Bell | Signal::Notification(_) | Signal::Status(_) | Signal::Progress(_) | Signal::ScreenLost => {}
        }
    }
}
