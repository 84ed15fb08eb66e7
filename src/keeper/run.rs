//! One process that the keeper started, and its pty.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use portable_pty::{CommandBuilder, PtySize};
use rustix::process::{Pid, Signal};

use super::link::Exit;
use crate::host::inherited::Inherited;
use crate::host::{process, programs};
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
    pub was_hung_up: bool,
    ending: Option<Ending>,
    /// An agent's MCP servers have groups of their own, and must end with it. A shell's jobs may stay.
    may_leave_helpers: bool,
}

struct Ending {
    groups: Vec<Pid>,
    kill_at: Instant,
}

impl HeldRun {
    /// Starts a program on a new pty.
    pub fn start(label: String, program: &Program, size: Size, is_agent: bool) -> anyhow::Result<Self> {
        let size = PtySize { rows: size.rows, cols: size.cols, pixel_width: 0, pixel_height: 0 };
        let pair = portable_pty::native_pty_system().openpty(size)?;
        let raw = pair.master.as_raw_fd().context("the pty has no descriptor")?;
        // SAFETY: `pair.master` owns this descriptor, and outlives the borrow.
        let pty = unsafe { BorrowedFd::borrow_raw(raw) }.try_clone_to_owned()?;
        let mut settings = rustix::termios::tcgetattr(&pty)?;
        settings.input_modes |= rustix::termios::InputModes::IUTF8;
        rustix::termios::tcsetattr(&pty, rustix::termios::OptionalActions::Now, &settings)?;
        let name = pair.master.tty_name().context("the pty has no name")?;
        let terminal = File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(name)?;
        let pid = spawn_on(terminal, program)?;
        Ok(Self {
            label,
            pid,
            pty,
            exit: None,
            reported: false,
            was_hung_up: false,
            ending: None,
            may_leave_helpers: is_agent,
        })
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
        self.was_hung_up = true;
        let leaders = [Some(self.pid), process::foreground(&self.pty).filter(|&leader| leader != self.pid)];
        let groups: Vec<Pid> = leaders.into_iter().flatten().filter_map(process::pid).collect();
        signal(&groups, Signal::HUP);
        signal(&groups, Signal::CONT);
        self.ending = Some(Ending { groups, kill_at: Instant::now() + GRACE });
    }

    fn hang_up_on_helpers(&mut self) {
        let helpers = process::own_descendants_in_session(self.pid);
        let mut groups: Vec<Pid> = helpers.into_iter().filter_map(process::group_of).filter_map(process::pid).collect();
        let ending = self.ending.get_or_insert(Ending { groups: Vec::new(), kill_at: Instant::now() + GRACE });
        groups.retain(|group| !ending.groups.contains(group));
        signal(&groups, Signal::HUP);
        signal(&groups, Signal::TERM);
        ending.groups.extend(groups);
    }

    /// Whether it has been hung up on, and something of it may be left.
    pub fn is_ending(&self) -> bool {
        self.ending.is_some()
    }

    /// Kills what has outstayed its grace. Gives the exit once, when nothing of the run is left.
    pub fn take_exit(&mut self) -> Option<Exit> {
        if self.exit.is_some() && self.may_leave_helpers {
            self.may_leave_helpers = false;
            self.hang_up_on_helpers();
        }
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
        // It may have ended already.
        let _ = rustix::process::kill_process_group(group, signal);
    }
}

/// portable-pty's own way loses the reason why `exec` failed.
fn spawn_on(terminal: File, program: &Program) -> anyhow::Result<u32> {
    ensure!(program.cwd.is_dir(), "the folder {} does not exist", program.cwd.display());
    let mut command = programs::command(program)?;
    command.arg0(&program.argv[0]);
    if !program.env.contains_key("SHELL") {
        command.env("SHELL", CommandBuilder::new_default_prog().get_shell());
    }
    command.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal);
    Inherited::of(&program.env).give_to(&mut command);
    // SAFETY: between fork and exec this makes two system calls, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        });
    }
    let file = command.get_program().display().to_string();
    match command.spawn() {
        Ok(child) => Ok(child.id()),
        // The file itself has just been found.
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("{file}: {error}; check the interpreter that its first line names")
        }
        Err(error) => bail!("{file}: {error}"),
    }
}
