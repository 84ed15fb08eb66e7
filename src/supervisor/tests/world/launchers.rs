//! The fake launchers. While one has no agent, its shell is left out of the machine's processes.

use super::World;
use crate::keeper::link::Exit;
use crate::protocol::{PaneId, Program, RunId};
use crate::supervisor::tests::Fault;
use crate::supervisor::tests::machine::{FakeLauncher, FakeProcess};
use crate::supervisor::{Answer, Input, Petition, Reply, Ticket};

fn question(shell: &FakeProcess) -> Petition {
    Petition::RunAgain { pane: shell.pane, pid: 2, status: u8::from(!shell.is_hung_up) }
}

impl World {
    pub(super) fn become_launcher(&mut self, pane: PaneId, program: &Program) -> Result<(), Fault> {
        self.become_agent(pane, program)?;
        if let Some(shell) = self.machine.process_in_mut(pane)
            && let Some(agent) = &shell.agent
        {
            shell.launcher.get_or_insert(FakeLauncher { watched_as: agent.token, outlives_agent: false });
        }
        Ok(())
    }

    /// The end of a launcher that was told to a server which then crashed is found again by the next.
    pub(super) fn watch_typed(&mut self, run: RunId) {
        if self.ended_launchers.contains(&run) {
            self.inputs.push_back(Input::TypedEnded(run));
        }
    }

    pub(super) fn recall(&mut self, pane: PaneId) {
        let Some(shell) = self.machine.process_in_mut(pane) else { return };
        let Some(launcher) = &mut shell.launcher else { return };
        shell.is_hung_up = true;
        if shell.exit.is_none() {
            shell.exit = Some(Exit::Signal(1));
            launcher.outlives_agent = true;
        }
    }

    pub(super) fn ask_whats_next(&mut self, shell: FakeProcess) -> Input {
        let ticket = self.new_ticket();
        let input = Input::Ask(ticket, question(&shell));
        self.waiting_shells.insert(ticket, shell);
        input
    }

    pub(super) fn let_launchers_ask_again(&mut self) {
        for (&ticket, shell) in &self.waiting_shells {
            self.inputs.push_back(Input::Ask(ticket, question(shell)));
        }
    }

    pub(super) fn answer_launcher(&mut self, ticket: Ticket, reply: Reply) -> Result<(), Fault> {
        let shell = self.waiting_shells.remove(&ticket).unwrap();
        let watched_as = shell.launcher.unwrap().watched_as;
        let mut shell = FakeProcess { is_hung_up: false, exit: None, agent: None, launcher: None, ..shell };
        self.inputs.push_back(Input::Gone(ticket));
        if let Ok(Answer::Launch(program)) = reply {
            self.judge.count("a typed agent that started again in its shell");
            shell.agent = self.start_agent(shell.pane, &program)?;
            let outlives_agent = shell.agent.as_ref().unwrap().refuses_to_resume();
            shell.exit = outlives_agent.then_some(Exit::Code(1));
            shell.launcher = Some(FakeLauncher { watched_as, outlives_agent });
        } else {
            self.ended_launchers.push(watched_as);
            self.inputs.push_back(Input::TypedEnded(watched_as));
        }
        self.machine.processes.push(shell);
        Ok(())
    }

    pub(super) fn hang_up_on_launcher(&mut self, run: RunId) {
        for (ticket, shell) in self.waiting_shells.extract_if(.., |_, shell| shell.run == run) {
            self.inputs.push_back(Input::Gone(ticket));
            self.machine.processes.push(FakeProcess { agent: None, ..shell });
        }
        for shell in self.machine.processes.iter_mut().filter(|shell| shell.run == run) {
            shell.launcher = None;
        }
    }
}
