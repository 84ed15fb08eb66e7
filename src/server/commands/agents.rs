//! Commands about an agent's life. Each only finds its pane, and puts its request to the supervisor.

use std::sync::Arc;

use super::call::Call;
use super::outcome::{AfterAnswer, DONE, Handled};
use super::targets::Targets;
use crate::agents::registry;
use crate::host::process::{self, Identity};
use crate::images::ImageStore;
use crate::protocol::command::{
    AnswerArgs, ContinueArgs, ConvertArgs, KeepArgs, MoveArgs, On, PromptArgs, RestartArgs, RunArgs, Subject, WaitArgs,
};
use crate::protocol::{Failure, PaneId};
use crate::server::workspace::Workspace;
use crate::supervisor::{KeepSubject, Petition, TypedLaunch, TypedProcess};

/// Only a shell's client reads the files.
pub const IMAGE_NEEDS_SHELL: &str = "run \"prompt --image\" in a shell";

pub struct AgentCommands<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
}

impl AgentCommands<'_> {
    fn targets(&self) -> Targets<'_> {
        Targets { call: self.call, workspace: self.workspace }
    }

    fn ask(&mut self, petition: Petition) -> Handled {
        self.call.ask(self.workspace, petition, AfterAnswer::Tell)
    }

    /// The agent that is meant. It may have to start, so its session is given an environment if it has none.
    fn agent(&mut self, on: &On) -> Result<PaneId, Failure> {
        let id = self.targets().meant_agent(on)?;
        self.workspace.environment_for_agent(id, &self.call.env);
        Ok(id)
    }

    pub fn keep(&mut self, keep: KeepArgs) -> Handled {
        let subject = match keep.subject.conversation {
            Some(conversation) => KeepSubject::Conversation(conversation),
            None => KeepSubject::Pane(self.agent(&keep.subject.on)?),
        };
        let env = Arc::clone(&self.call.env);
        self.ask(Petition::Keep { subject, account: keep.account, cwd: self.call.cwd.clone(), env })
    }

    pub fn release(&mut self, subject: Subject) -> Handled {
        let subject = match subject.conversation {
            Some(conversation) => KeepSubject::Conversation(conversation),
            None => KeepSubject::Pane(self.targets().meant_pane(&subject.on)?),
        };
        self.ask(Petition::Release(subject))
    }

    pub fn restart(&mut self, restart: &RestartArgs) -> Handled {
        let id = self.targets().meant_pane(&restart.on)?;
        self.workspace.environment_for_agent(id, &self.call.env);
        if restart.always {
            return self.call.ask(self.workspace, Petition::RestartAllAsked(id), AfterAnswer::SaveAlwaysRestart);
        }
        self.ask(Petition::Restart(id, self.call.manner()))
    }

    pub fn sleep(&mut self, on: &On) -> Handled {
        let id = self.targets().meant_agent(on)?;
        self.ask(Petition::Sleep(id, self.call.manner()))
    }

    pub fn wake(&mut self, on: &On) -> Handled {
        let id = self.agent(on)?;
        self.ask(Petition::Wake(id))
    }

    /// For a request that may start any agent.
    fn equip_all(&mut self) {
        for id in self.workspace.fleet().ids_where(|pane| pane.agent.is_some()) {
            self.workspace.environment_for_agent(id, &self.call.env);
        }
    }

    pub fn move_to(&mut self, to: MoveArgs) -> Handled {
        if let (Some(from), Some(to)) = (to.from, to.account.clone()) {
            self.equip_all();
            return self.ask(Petition::MoveAll { from, to, manner: self.call.manner() });
        }
        let id = self.agent(&to.on)?;
        self.ask(Petition::Move(id, to.account, self.call.manner()))
    }

    pub fn convert(&mut self, convert: &ConvertArgs) -> Handled {
        let id = self.agent(&convert.on)?;
        self.ask(Petition::Convert(id, convert.mode.asked(), self.call.manner()))
    }

    pub fn prompt(&mut self, prompt: PromptArgs) -> Handled {
        let pane = self.agent(&prompt.on)?;
        let PromptArgs { wait: for_reply, timeout, .. } = prompt;
        if let Some(number) = prompt.sent_as {
            return self.ask(Petition::FollowTurn { pane, number, for_reply, timeout });
        }
        if prompt.images.len() != self.call.images.len() {
            return Err(Failure::usage(IMAGE_NEEDS_SHELL));
        }
        let store = ImageStore::in_state(&self.workspace.paths.state);
        let images = self.call.images.iter().map(|name| store.path_of(name)).collect();
        let text = if prompt.text == "-" { self.call.stdin.clone().unwrap_or_default() } else { prompt.text };
        self.ask(Petition::Prompt { pane, text, images, for_reply, timeout })
    }

    pub fn answer(&mut self, answer: AnswerArgs) -> Handled {
        let pane = self.targets().meant_agent(&answer.on)?;
        if !self.call.by_key() && self.comes_from(pane) {
            return Err(Failure::refused(format!(
                "{pane} is this command's own pane, and an agent cannot answer itself"
            )));
        }
        // The answer is checked against what the agent has said up to now.
        self.workspace.ptys.drain(pane);
        self.ask(Petition::Answer(pane, Box::new(answer)))
    }

    /// The variable that names a caller's pane can be unset, so its process is looked for too.
    fn comes_from(&self, pane: PaneId) -> bool {
        let root = self.workspace.ptys.get(pane).and_then(|pty| pty.pid());
        self.call.pane == Some(pane) || root.is_some_and(|root| process::descendants(root).contains(&self.call.pid))
    }

    pub fn go_on(&mut self, which: &ContinueArgs) -> Handled {
        if which.all {
            self.equip_all();
            return self.ask(Petition::Continue(None));
        }
        let id = self.agent(&which.on)?;
        self.ask(Petition::Continue(Some(id)))
    }

    pub fn wait(&mut self, wait: WaitArgs) -> Handled {
        let by_id = wait.on.target.as_ref().and_then(|text| text.parse().ok());
        let pane = match by_id {
            // A quick command's pane may have closed before anyone could wait for it.
            Some(id) if self.workspace.mux.has_had(id) => id,
            _ => self.targets().meant_pane(&wait.on)?,
        };
        self.ask(Petition::Wait { pane, until: wait.until, timeout: wait.timeout })
    }

    /// An agent that was typed in a shell. The client becomes the agent.
    pub fn run(&mut self, run: RunArgs) -> Handled {
        let call = self.call;
        if call.by_key() {
            return Err(Failure::usage("type this command in a shell; from here, use \"split --agent\""));
        }
        if let Some(status) = run.after {
            let Some(pane) = call.pane else { return DONE };
            // Its last words say why it has ended.
            self.workspace.ptys.drain(pane);
            return self.ask(Petition::RunAgain { pane, pid: call.pid, status });
        }
        registry::check_known(run.provider).map_err(Failure::usage)?;
        let launch = TypedLaunch {
            provider: run.provider,
            args: run.args,
            account: run.account,
            cwd: call.cwd.clone(),
            env: Arc::clone(&call.env),
            pane: call.pane,
            process: call.terminal.map(|_| TypedProcess { pid: call.pid, identity: Identity::of(call.pid) }),
            session_leader: process::session_of(call.pid),
            can_launch: call.can_launch,
            program: run.program,
        };
        self.ask(Petition::RunTyped(Box::new(launch)))
    }
}
