//! The hooks and chats that wait for the user's verdict on a request, each on a connection of its own.

use std::collections::BTreeMap;

use super::connections::Connections;
use super::events::ConnectionId;
use super::workspace::Workspace;
use crate::protocol::RunId;
use crate::protocol::message::FromServer;
use crate::protocol::question::{Asking, AskingId};
use crate::supervisor::{Holding, Input, RequestNews};

/// Which request each connection waits on. A holder tells the next server again by itself.
#[derive(Default)]
pub struct Holders(BTreeMap<ConnectionId, (RunId, AskingId)>);

impl Holders {
    pub fn add(&mut self, holder: ConnectionId, asking: Asking, workspace: &mut Workspace) {
        // What its agent drew before it asked comes first.
        if let Some(pane) = workspace.fleet().pane_of_agent(asking.run) {
            workspace.ptys.drain(pane);
        }
        self.0.insert(holder, (asking.run, asking.id));
        workspace.post(Input::Request(asking.run, RequestNews::Made(Box::new(asking))));
        workspace.is_changed = true;
    }

    /// For a connection that has closed.
    pub fn forget(&mut self, holder: ConnectionId, workspace: &mut Workspace) {
        if let Some((run, id)) = self.0.remove(&holder) {
            workspace.post(Input::Request(run, RequestNews::Abandoned(id)));
        }
    }

    /// Answers those whose requests are decided or over. The memo must have been written first.
    pub fn settle(&mut self, workspace: &mut Workspace, connections: &mut Connections) {
        self.0.retain(|&holder, &mut (run, id)| {
            match workspace.supervisor().holding(run, id) {
                Holding::Waits => return true,
                Holding::Decided(verdict) => {
                    connections.send(holder, &FromServer::Verdict { verdict });
                    workspace.post(Input::Request(run, RequestNews::Delivered(id)));
                    workspace.is_changed = true;
                }
                Holding::Over => {}
            }
            connections.send(holder, &FromServer::Done { status: 0, message: None });
            false
        });
    }
}
