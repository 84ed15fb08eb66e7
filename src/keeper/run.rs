//! One process that the keeper started, and its pty.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use portable_pty::{CommandBuilder, PtySize};
use rustix::process::{Pid, Signal};

use super::link::Exit;
use crate::host::process;
use crate::protocol::{Program, Size};

/// How long a process has to end after the hang-up. Codex can take four seconds to let go of a conversation.
const GRACE: Duration = Duration::from_secs(5);

/// A pane's process, from its start until the server has seen it exit.
pub struct HeldRun {
    pub label: String,
    pub pid: u32,
    pty: OwnedFd,
    /// How the process ended. Others of its group may still be ending.
    pub exit: Option<Exit>,
    pub reported: bool,
    ending: Option<Ending>,
}

struct Ending {
    groups: Vec<Pid>,
    kill_at: Instant,
}

impl HeldRun {
    /// Starts a program on a new pty.
    pub fn start(label: String, program: &Program, size: Size) -> anyhow::Result<Self> {
        // portable-pty would quietly start in the home folder instead.
        ensure!(program.cwd.is_dir(), "the folder {} does not exist", program.cwd.display());
        ensure!(!program.argv.is_empty(), "the command is empty");
        let size = PtySize { rows: size.rows, cols: size.cols, pixel_width: 0, pixel_height: 0 };
        let pair = portable_pty::native_pty_system().openpty(size)?;
        let raw = pair.master.as_raw_fd().context("the pty has no descriptor")?;
        // SAFETY: `pair.master` owns this descriptor, and outlives the borrow.
        let pty = unsafe { BorrowedFd::borrow_raw(raw) }.try_clone_to_owned()?;
        let mut settings = rustix::termios::tcgetattr(&pty)?;
        settings.input_modes |= rustix::termios::InputModes::IUTF8;
        rustix::termios::tcsetattr(&pty, rustix::termios::OptionalActions::Now, &settings)?;

        let mut command = CommandBuilder::from_argv(program.argv.iter().map(Into::into).collect());
        command.env_clear();
        for (name, value) in &program.env {
            command.env(name, value);
        }
        command.cwd(&program.cwd);
        let pid = pair.slave.spawn_command(command)?.process_id().context("the process has no id")?;
        Ok(Self { label, pid, pty, exit: None, reported: false, ending: None })
    }

    /// The keeper's end of the pty.
    pub fn pty(&self) -> BorrowedFd<'_> {
        self.pty.as_fd()
    }

    /// Asks the process and the job in its foreground to end, and starts their grace.
    pub fn hang_up(&mut self) {
        if self.exit.is_some() || self.ending.is_some() {
            return;
        }
        let leaders = [Some(self.pid), process::foreground(&self.pty).filter(|&leader| leader != self.pid)];
        let groups: Vec<Pid> = leaders.into_iter().flatten().filter_map(process::pid).collect();
        signal(&groups, Signal::HUP);
        signal(&groups, Signal::CONT);
        self.ending = Some(Ending { groups, kill_at: Instant::now() + GRACE });
    }

    /// Whether it has been hung up on, and something of it may be left.
    pub fn is_ending(&self) -> bool {
        self.ending.is_some()
    }

    /// Kills what has outstayed its grace. Gives the exit once, when nothing of the run is left.
    pub fn take_exit(&mut self) -> Option<Exit> {
        if let Some(Ending { groups, kill_at }) = &mut self.ending {
            groups.retain(|&group| rustix::process::test_kill_process_group(group).is_ok());
            if Instant::now() >= *kill_at {
                signal(&std::mem::take(groups), Signal::KILL);
            }
            if !groups.is_empty() {
                return None;
            }
            self.ending = None;
        }
        if self.reported {
            return None;
        }
        let exit = self.exit?;
        self.reported = true;
        Some(exit)
    }
}

fn signal(groups: &[Pid], signal: Signal) {
    for &group in groups {
        let _ = rustix::process::kill_process_group(group, signal);
    }
}
