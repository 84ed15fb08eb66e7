//! Giving a terminal a process, through the keeper, and taking it away again.

use std::io;
use std::os::fd::OwnedFd;

use rustix::process::Signal;

use super::Ptys;
use super::pty::Master;
use crate::host::process;
use crate::keeper::link::ToKeeper;
use crate::protocol::{PaneId, Program, RunId};
use crate::server::events::Event;
use crate::supervisor::TypedProcess;

/// The terminals, as what processes run on.
pub struct Processes<'a>(pub(super) &'a mut Ptys);

impl Processes<'_> {
    /// The pane for which the keeper has this run, or has been asked for it.
    pub fn pane_of(&self, run: RunId) -> Option<PaneId> {
        self.0.table.iter().find(|(_, pty)| pty.run == Some(run)).map(|(&id, _)| id)
    }

    /// An agent draws its conversation anew, so what the last process left in the history goes.
    pub fn spawn(&mut self, id: PaneId, run: RunId, program: Program, is_agent: bool) {
        let Some(pty) = self.0.table.get_mut(&id) else { return };
        pty.run = Some(run);
        pty.typed_agent = None;
        pty.terminal.begin_anew(is_agent);
        let size = pty.terminal.size();
        self.0.keeper.send(&ToKeeper::Spawn { run, label: id.to_string(), program, size, is_agent });
        self.0.checkpoint_or_log(id);
    }

    /// Takes the pty of a process that the keeper has started.
    pub fn adopt(&mut self, id: PaneId, run: RunId, pid: u32, descriptor: Option<OwnedFd>) -> io::Result<()> {
        let descriptor = self.0.events.watch(descriptor.ok_or(rustix::io::Errno::MFILE)?, Event::Pty(id))?;
        if let Some(pty) = self.0.table.get_mut(&id) {
            pty.run = Some(run);
            pty.master = Some(Master { pid, descriptor, is_muted: false });
            pty.tell_size(pty.terminal.size());
        }
        Ok(())
    }

    /// With `keeps_screen`, what the process prints from now on is dropped.
    pub fn hang_up(&mut self, id: PaneId, run: RunId, keeps_screen: bool) {
        self.set_muted(id, keeps_screen);
        self.0.keeper.send(&ToKeeper::End { run });
    }

    fn set_muted(&mut self, id: PaneId, is_muted: bool) {
        if let Some(master) = self.0.table.get_mut(&id).and_then(|pty| pty.master.as_mut()) {
            master.is_muted = is_muted;
        }
    }

    /// Has a launcher end its agent. One that is suspended is woken for that.
    pub fn recall(&mut self, id: PaneId, launcher: &TypedProcess, keeps_screen: bool) {
        self.set_muted(id, keeps_screen);
        let Some(pid) = process::pid(launcher.pid) else { return };
        if launcher.identity.as_ref().is_some_and(|identity| identity.is_alive()) {
            // If it has just ended, its watch tells of that.
            let _ = rustix::process::kill_process(pid, Signal::USR1);
            if let Some(job) = process::group_of(launcher.pid).and_then(process::pid) {
                let _ = rustix::process::kill_process_group(job, Signal::CONT);
            }
        }
    }

    /// The history is the shell's too, and stays.
    pub fn clear(&mut self, id: PaneId) {
        self.0.drain(id);
        self.set_muted(id, false);
        if let Some(pty) = self.0.table.get_mut(&id) {
            pty.terminal.begin_anew(false);
        }
    }

    pub fn end_modes(&mut self, id: PaneId) {
        self.set_muted(id, false);
        if let Some(pty) = self.0.table.get_mut(&id) {
            pty.terminal.end_modes();
        }
    }

    /// For a process that has ended, and whose last output has been read, or that never started.
    pub fn let_go(&mut self, id: PaneId) {
        let Some(pty) = self.0.table.get_mut(&id) else { return };
        pty.run = None;
        pty.master = None;
        pty.typed_agent = None;
        pty.foreground = None;
        pty.is_flooding = false;
        pty.unsent.clear();
        pty.terminal.release_frame();
    }

    /// Returns whether the agent still runs. If so, `Event::TypedAgent` is sent when it ends.
    pub fn watch_typed_agent(&mut self, id: PaneId, run: RunId, agent: &TypedProcess) -> bool {
        let Ok(exit) = process::watch(agent.pid) else { return false };
        // This comes second, so that the descriptor is known to be of the same process.
        if agent.identity.as_ref().is_some_and(|identity| !identity.is_alive()) {
            return false;
        }
        let (Ok(exit), Some(pty)) = (self.0.events.watch(exit, Event::TypedAgent(id)), self.0.table.get_mut(&id))
        else {
            return false;
        };
        pty.typed_agent = Some((run, exit));
        true
    }

    /// The run of the agent that was typed in a pane, if it has ended now.
    pub fn take_ended_agent(&mut self, id: PaneId) -> Option<RunId> {
        let pty = self.0.table.get_mut(&id)?;
        let (run, _) = pty.typed_agent.take_if(|(_, exit)| exit.read(|_| Ok(())).is_some())?;
        self.0.drain(id);
        Some(run)
    }
}
