//! One pane's terminal, and the pty of the process that draws on it.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::termios::Winsize;

use super::journal::Journal;
use super::pipe::OutputPipe;
use crate::host::process;
use crate::protocol::{RunId, Size};
use crate::server::events::Watched;
use crate::supervisor::{Monotonic, ShellJobs};
use crate::terminal::{LONG_TURN, LineReader, Terminal, printable};

/// How much of one pane's output is taken before the others get their turn.
const SLICE: usize = 16 << 10;
/// More than a pty holds, so that a program that floods cannot keep a drain going.
const DRAIN_LIMIT: usize = 256 << 10;
/// How long one pane may be drawn before the others get their turn.
const TURN: Duration = Duration::from_millis(10);
const MAX_UNDRAWN: usize = 8 << 20;
const FLOOD_BYTES: usize = 1 << 10;
/// A program that asks and never reads gets no more answers than this.
const MAX_UNSENT_FOR_REPLIES: usize = 64 << 10;
/// Output this soon after a screen was packed shows that packing it was wasted.
const SOON_AFTER_PACKING: Duration = Duration::from_secs(10);

/// A pane's terminal. It outlasts the pane's processes.
pub struct Pty {
    pub terminal: Terminal,
    /// The name of the job that has the terminal.
    pub foreground: Option<String>,
    pub last_input: Option<Monotonic>,
    /// It rang while no client showed it.
    pub rang_bell: bool,
    /// It has printed while no client showed it, and the user wants to know.
    pub has_activity: bool,
    /// As of its last output.
    pub(super) title: String,
    pub(super) pipe: Option<OutputPipe>,
    /// The run that the keeper has, or has been asked for.
    pub(super) run: Option<RunId>,
    pub(super) master: Option<Master>,
    /// Becomes readable when the agent that was typed here ends.
    pub(super) typed_agent: Option<(RunId, Watched<OwnedFd>)>,
    /// Input that the program has not read yet, or that was typed before it started.
    pub(super) unsent: VecDeque<u8>,
    pub(super) journal: Journal,
    pub last_output: Option<Instant>,
    /// How often in a row output has come soon after its screen was packed.
    pub(super) packs_undone: u8,
    /// Its last output was a lot at once.
    pub(super) is_flooding: bool,
    pub is_shown: bool,
    has_focus: bool,
}

/// The server's side of a running process's pty.
pub(super) struct Master {
    pub pid: u32,
    pub descriptor: Watched<OwnedFd>,
    /// What the process prints is read and dropped.
    pub is_muted: bool,
}

/// How much of a pane's output to take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Portion {
    /// Its share of one turn of the loop.
    Slice,
    /// The same, in one read.
    Sip,
    /// All that has been written so far, whether or not its readiness has been noticed.
    All,
}

impl Pty {
    pub(super) fn new(terminal: Terminal) -> Self {
        Self {
            terminal,
            foreground: None,
            last_input: None,
            rang_bell: false,
            has_activity: false,
            title: String::new(),
            pipe: None,
            run: None,
            master: None,
            typed_agent: None,
            unsent: VecDeque::new(),
            journal: Journal::default(),
            last_output: None,
            packs_undone: 0,
            is_flooding: false,
            is_shown: false,
            has_focus: false,
        }
    }

    pub fn pid(&self) -> Option<u32> {
        self.master.as_ref().map(|master| master.pid)
    }

    pub fn has_pipe(&self) -> bool {
        self.pipe.is_some()
    }

    /// Such as `/dev/pts/3`.
    pub fn device(&self) -> Option<String> {
        rustix::pty::ptsname(self.master.as_ref()?.descriptor.get(), Vec::new()).ok()?.into_string().ok()
    }

    /// The leader of the job that has the terminal.
    pub fn leader(&self) -> Option<u32> {
        process::foreground(self.master.as_ref()?.descriptor.get())
    }

    /// With no process, it is dropped, unless it follows what was typed ahead.
    pub fn write(&mut self, bytes: &[u8]) {
        if self.master.is_some() || !self.unsent.is_empty() {
            self.unsent.extend(bytes);
            self.flush();
        }
    }

    pub(super) fn flush(&mut self) {
        let Some(master) = &self.master else { return };
        while !self.unsent.is_empty() {
            match master.descriptor.write(|pty| Ok(rustix::io::write(pty, self.unsent.as_slices().0)?)) {
                None => return,
                Some(Ok(written)) => {
                    self.unsent.drain(..written);
                }
                Some(Err(_)) => self.unsent.clear(),
            }
        }
        self.unsent.shrink_to(1024);
    }

    /// Gives the program the answers to what it has asked its terminal.
    pub(super) fn send_replies(&mut self) {
        let replies = self.terminal.take_replies();
        if !replies.is_empty() && self.master.is_some() && self.unsent.len() < MAX_UNSENT_FOR_REPLIES {
            self.write(&replies);
        }
    }

    /// Returns whether there was any output.
    pub(super) fn read(&mut self, portion: Portion) -> bool {
        let deadline = Instant::now() + if portion == Portion::All { LONG_TURN } else { TURN };
        let was_behind = self.terminal.undrawn() > 0;
        if was_behind {
            self.terminal.feed_until(&[], deadline);
        }
        // A program that is ahead waits, unless what it has written must be taken now.
        let room = if portion == Portion::All { MAX_UNDRAWN } else { 0 };
        let Some(master) = &self.master else { return was_behind };
        if self.terminal.undrawn() > room {
            return true;
        }
        let was_packed = self.terminal.is_packed();
        let mut bytes = [0; 8 << 10];
        let mut total = 0;
        loop {
            let read = match portion {
                Portion::Slice | Portion::Sip => master.descriptor.read_bytes(&mut bytes).and_then(Result::ok),
                Portion::All => rustix::io::read(master.descriptor.get(), &mut bytes).ok(),
            };
            let Some(length @ 1..) = read else { break };
            if !master.is_muted {
                self.terminal.feed_until(&bytes[..length], deadline);
            }
            if let Some(pipe) = &mut self.pipe {
                pipe.unsent.extend(&bytes[..length]);
            }
            total += length;
            let is_enough = match portion {
                Portion::Slice => total >= SLICE || self.terminal.undrawn() > 0,
                Portion::Sip => true,
                Portion::All => false,
            };
            if is_enough {
                master.descriptor.come_back();
                break;
            }
            if total >= DRAIN_LIMIT {
                break;
            }
        }
        if total > 0 {
            self.note_output(total, was_packed);
        }
        was_behind || total > 0
    }

    fn note_output(&mut self, bytes: usize, was_packed: bool) {
        let now = Instant::now();
        let is_soon = self.last_output.is_some_and(|before| now - before < SOON_AFTER_PACKING);
        self.last_output = Some(now);
        self.is_flooding = bytes >= FLOOD_BYTES;
        if !is_soon {
            self.packs_undone = 0;
        } else if was_packed && !self.is_flooding {
            self.packs_undone = self.packs_undone.saturating_add(1);
        }
    }

    pub(super) fn tell_size(&self, size: Size) {
        if let Some(master) = &self.master {
            let size = Winsize { ws_row: size.rows, ws_col: size.cols, ws_xpixel: 0, ws_ypixel: 0 };
            // This fails only if the process has just ended.
            let _ = rustix::termios::tcsetwinsize(master.descriptor.get(), size);
        }
    }

    pub(super) fn set_focus(&mut self, has_focus: bool) {
        if self.has_focus != has_focus && self.terminal.modes().focus_events {
            self.write(if has_focus { b"\x1b[I" } else { b"\x1b[O" });
        }
        self.has_focus = has_focus;
    }

    /// The name of the job that has the terminal now.
    pub fn job_name(&self) -> Option<String> {
        let name = self.leader().and_then(process::name).or_else(|| process::name(self.pid()?))?;
        Some(printable(&name))
    }

    /// The folder of the job that has the terminal now.
    pub fn job_folder(&self) -> Option<PathBuf> {
        self.leader().and_then(process::working_folder).or_else(|| process::working_folder(self.pid()?))
    }

    /// What the shell is doing in which the agent with this process id was typed.
    pub fn shell_jobs(&self, agent: u32) -> ShellJobs {
        let Some(shell) = self.pid() else { return ShellJobs::default() };
        ShellJobs {
            agent_is_away: process::group_of(agent) != self.leader(),
            has_others: agent != shell && process::children(shell).iter().any(|&child| child != agent),
        }
    }

    /// The last line on the screen that is not empty.
    pub fn last_line(&self) -> String {
        let mut reader = LineReader::new(self.terminal.freeze(false));
        let mut lines = reader.lines().rev().map(|number| reader.line(number).text().trim().to_owned());
        lines.find(|line| !line.is_empty()).unwrap_or_default()
    }
}
