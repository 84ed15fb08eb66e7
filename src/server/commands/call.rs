//! One use of a command, and who it came from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::outcome::{AfterAnswer, AfterVetting, Handled, Outcome};
use crate::config::expand_home;
use crate::protocol::command::{Command, Invocation, Order};
use crate::protocol::images::ImageName;
use crate::protocol::message::Request;
use crate::protocol::{Env, PaneId, Size};
use crate::server::clients::KeyOrder;
use crate::server::events::ConnectionId;
use crate::server::workspace::{Workspace, new_ticket};
use crate::supervisor::{Input, Manner, Petition, Ticket, Vetting};

/// One use of a command.
#[derive(Clone)]
pub struct Caller {
    pub connection: ConnectionId,
    /// What a key, the palette or a click gave. `None` for a command from a shell.
    pub order: Option<Order>,
    /// What a shell gave.
    pub args: Vec<String>,
    pub ticket: Ticket,
    /// It has asked an earlier server, and `args` name its ticket.
    pub is_back: bool,
    pub json: bool,
    pub confirmed: bool,
    /// It has `--yes`, so nobody is there to be offered anything.
    pub is_unattended: bool,
    pub config: Option<PathBuf>,
    pub cwd: PathBuf,
    pub env: Arc<Env>,
    /// The pane that it was given in.
    pub pane: Option<PaneId>,
    pub pid: u32,
    pub binary: Option<PathBuf>,
    pub terminal: Option<Size>,
    pub stdin: Option<String>,
    pub can_launch: bool,
    pub images: Vec<ImageName>,
}

pub type Call = Arc<Caller>;

impl Caller {
    pub fn from_shell(connection: ConnectionId, request: Request) -> Self {
        Self {
            connection,
            order: None,
            args: request.args,
            ticket: new_ticket(),
            is_back: false,
            json: false,
            confirmed: request.confirmed,
            is_unattended: false,
            config: None,
            cwd: request.cwd,
            env: Arc::new(request.env),
            pane: request.pane,
            pid: request.pid,
            binary: request.binary,
            terminal: request.terminal,
            stdin: request.stdin,
            can_launch: request.can_launch,
            images: request.images,
        }
    }

    pub fn from_key(key: KeyOrder) -> Self {
        Self {
            connection: key.client,
            order: Some(key.order),
            args: Vec::new(),
            ticket: new_ticket(),
            is_back: false,
            json: false,
            confirmed: key.confirmed,
            is_unattended: false,
            config: None,
            cwd: key.cwd,
            env: key.env,
            pane: key.pane,
            pid: 0,
            binary: None,
            terminal: Some(key.size),
            stdin: None,
            can_launch: false,
            images: Vec::new(),
        }
    }

    /// For one command of a script. A yes that was given to a question of the script's is none to this command's.
    pub fn for_step(&self, order: &Order, pane: Option<PaneId>, home: &Path) -> Self {
        let mut step = Self { ticket: new_ticket(), pane, confirmed: self.is_unattended, json: false, ..self.clone() };
        if self.by_key() {
            step.order = Some(order.clone());
        }
        if let Order::Written { invocation, .. } = order {
            step.take_options(invocation, home);
        }
        step
    }

    /// Its next commands may depend on what a shell says, so a key that was typed after it must wait.
    pub fn runs_script(&self) -> bool {
        self.order
            .as_ref()
            .is_some_and(|order| matches!(order, Order::Each(_)) || matches!(order.command(), Some(Command::Tmux(_))))
    }

    pub fn take_options(&mut self, invocation: &Invocation, home: &Path) {
        self.json = invocation.json;
        self.confirmed |= invocation.yes;
        self.is_unattended = invocation.yes;
        self.config = invocation.config.as_ref().map(|path| self.locate(path, home));
    }

    /// It came from an attached client, and not from a shell.
    pub fn by_key(&self) -> bool {
        self.order.is_some()
    }

    /// A path that the caller wrote. One from a key has been through no shell, so `~` is expanded here.
    pub fn locate(&self, path: &Path, home: &Path) -> PathBuf {
        self.cwd.join(expand_home(path, home))
    }

    pub fn manner(&self) -> Manner {
        Manner { by_key: self.by_key(), has_terminal: self.terminal.is_some(), confirmed: self.confirmed }
    }

    /// One text as a command's whole output. With `--json` it is the field of an object.
    pub fn line(&self, field: &str, text: &str) -> Outcome {
        if self.json {
            Outcome::Print(format!("{}\n", serde_json::json!({field: text})))
        } else {
            Outcome::Print(format!("{text}\n"))
        }
    }

    /// Puts a request to the supervisor, and goes on with `after` when it has answered.
    pub fn ask(&self, workspace: &mut Workspace, petition: Petition, after: AfterAnswer) -> Handled {
        workspace.post(Input::Ask(self.ticket, petition));
        Ok(Outcome::Await(after))
    }

    /// Asks the supervisor whether new panes would start, and goes on with `after` when it knows.
    pub fn vet(&self, workspace: &mut Workspace, vetting: Vetting, after: AfterVetting) -> Handled {
        workspace.post(Input::Ask(self.ticket, Petition::Vet(vetting)));
        Ok(Outcome::AwaitVetting(after))
    }
}
