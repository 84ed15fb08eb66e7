//! Reading and writing a pane's pty, and keeping its size.

use std::time::{Duration, Instant};

use rustix::termios::Winsize;

use super::{AfterEnd, Running};
use crate::host::process;
use crate::protocol::{Failure, PaneId, Size};
use crate::server::Server;
use crate::server::events::Timer;
use crate::server::storage::QUIET;
use crate::terminal::{Signal, printable};
use crate::ui::Panes;

/// How much of one pane's output is taken before the others get their turn.
const SLICE: usize = 16 << 10;
const FLOOD_BYTES: usize = 1 << 10;
/// More than a pty holds, so that a program that floods cannot keep a drain going.
const DRAIN_LIMIT: usize = 256 << 10;
/// Input that a program has not read. Past this, more is refused.
const MAX_UNSENT: usize = 32 << 20;
/// A program that asks and never reads gets no more answers than this.
const MAX_UNSENT_FOR_REPLIES: usize = 64 << 10;
const CHECKPOINT_DELAY: Duration = Duration::from_millis(900);
const INSPECT_DELAY: Duration = Duration::from_millis(80);
/// A frame that is not finished by then is drawn as it is.
const FRAME_PATIENCE: Duration = Duration::from_millis(750);
/// Agents draw their whole history at each resize, so a run of resizes reaches them as its first and its last.
const RESIZE_QUIET: Duration = Duration::from_millis(150);

/// For this long after a key, a flood in another pane rests after each slice, so that the next key finds a free processor.
const TYPING: Duration = Duration::from_millis(250);
const FLOOD_REST: Duration = Duration::from_micros(500);
const ECHO_PATIENCE: Duration = Duration::from_millis(2);
/// Output this soon after a screen was packed shows that packing it was wasted.
const SOON_AFTER_PACKING: Duration = Duration::from_secs(10);

/// Between a key and its echo, floods are neither read nor drawn, which leaves the processors to the program that echoes.
#[derive(Default)]
pub struct Echo {
    pub awaited: Option<PaneId>,
    held_back: Vec<PaneId>,
    last_key: Option<(PaneId, Instant)>,
}

impl Running {
    fn flush(&mut self) {
        while !self.unsent.is_empty() {
            match self.pty.write(|pty| Ok(rustix::io::write(pty, self.unsent.as_slices().0)?)) {
                None => return,
                Some(Ok(written)) => drop(self.unsent.drain(..written)),
                Some(Err(_)) => self.unsent.clear(),
            }
        }
        self.unsent.shrink_to(1024);
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
        self.flush();
    }

    fn set_size(&self, size: Size) {
        let _ = rustix::termios::tcsetwinsize(
            self.pty.get(),
            Winsize { ws_row: size.rows, ws_col: size.cols, ws_xpixel: 0, ws_ypixel: 0 },
        );
    }
}

impl Server {
    pub(in crate::server) fn serve_pty(&mut self, id: PaneId) {
        self.panes.get_mut(&id).and_then(|pane| pane.running_mut()).into_iter().for_each(Running::flush);
        let is_typing_elsewhere = self.echo.last_key.is_some_and(|(pane, at)| pane != id && at.elapsed() < TYPING);
        if is_typing_elsewhere && self.panes.get(&id).is_some_and(|pane| pane.is_flooding) {
            if self.timers.is_set(Timer::Echo) {
                return self.echo.held_back.push(id);
            }
            self.timers.set(Timer::Echo, FLOOD_REST);
        }
        self.read_pty(id, SLICE, |running, bytes| running.pty.read_bytes(bytes)?.ok());
    }

    pub(in crate::server) fn await_echo(&mut self, id: PaneId) {
        self.echo.last_key = Some((id, Instant::now()));
        // Keys that keep coming must not hold a flood up for good.
        if self.echo.awaited.is_none() && self.panes.values().any(|pane| pane.is_flooding) {
            self.echo.awaited = Some(id);
            self.timers.set(Timer::Echo, ECHO_PATIENCE);
        }
    }

    pub(in crate::server) fn stop_awaiting_echo(&mut self) {
        self.timers.cancel(Timer::Echo);
        self.echo.awaited = None;
        for id in std::mem::take(&mut self.echo.held_back) {
            self.panes.get(&id).and_then(|pane| pane.running()).into_iter().for_each(|running| running.pty.come_back());
        }
    }

    /// Takes all that the program has written so far, whether or not its readiness has been noticed.
    pub(in crate::server) fn drain_pty(&mut self, id: PaneId) {
        self.read_pty(id, DRAIN_LIMIT, |running, bytes| rustix::io::read(running.pty.get(), bytes).ok());
    }

    fn read_pty(&mut self, id: PaneId, limit: usize, read: impl Fn(&Running, &mut [u8]) -> Option<usize>) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let super::Process::Running(running) = &pane.process else { return };
        let (mut bytes, mut total, frames_before) = ([0; 8 << 10], 0, pane.terminal.frames_begun());
        let was_packed = pane.terminal.is_packed();
        while let Some(length) = read(running, &mut bytes).filter(|&length| length > 0) {
            // An agent that goes to sleep keeps the screen that it had, not the one that it leaves.
            if running.then != Some(AfterEnd::Sleep) {
                pane.terminal.feed(&bytes[..length]);
            }
            total += length;
            if total >= limit {
                if limit == SLICE {
                    running.pty.come_back();
                }
                break;
            }
        }
        if total == 0 {
            return;
        }
        let is_soon =
            pane.last_output.replace(Instant::now()).is_some_and(|before| before.elapsed() < SOON_AFTER_PACKING);
        pane.is_flooding = total >= FLOOD_BYTES;
        pane.packs_undone =
            if is_soon { pane.packs_undone.saturating_add(u8::from(was_packed && !pane.is_flooding)) } else { 0 };
        if !self.timers.is_set(Timer::Pack(id)) {
            self.timers.set(Timer::Pack(id), QUIET);
        }
        if !pane.terminal.holds_frame() {
            self.timers.cancel(Timer::HeldFrame(id));
        } else if pane.terminal.frames_begun() != frames_before || !self.timers.is_set(Timer::HeldFrame(id)) {
            self.timers.set(Timer::HeldFrame(id), FRAME_PATIENCE);
        }
        if self.echo.awaited == Some(id) {
            self.stop_awaiting_echo();
        }
        self.on_output(id);
    }

    pub(in crate::server) fn release_frame(&mut self, id: PaneId) {
        self.panes.get_mut(&id).into_iter().for_each(|pane| pane.terminal.release_frame());
        self.on_output(id);
    }

    pub(in crate::server) fn on_output(&mut self, id: PaneId) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let (replies, signals) = (pane.terminal.take_replies(), pane.terminal.take_signals());
        if let Some(running) =
            pane.running_mut().filter(|running| !replies.is_empty() && running.unsent.len() < MAX_UNSENT_FOR_REPLIES)
        {
            running.write(&replies);
        }
        if pane.journal.modes_differ(pane.terminal.modes()) {
            self.record_status(id);
        }
        if self.watches_screen_of(id) {
            self.timers.set_within(Timer::Review, INSPECT_DELAY * 3);
        }
        if !self.timers.is_set(Timer::Checkpoint(id)) {
            self.timers.set(Timer::Checkpoint(id), CHECKPOINT_DELAY);
        }
        for signal in signals {
            match signal {
                Signal::Status(body) => self.on_agent_status(id, &body),
                Signal::ScreenLost => self.ask_to_redraw(id),
                signal => self.pass_to_clients(id, signal),
            }
        }
    }

    /// Input from the user, or from a script.
    pub(in crate::server) fn type_into(&mut self, id: PaneId, bytes: &[u8]) -> Result<(), Failure> {
        let pane = self.pane_mut(id)?;
        let running = pane.running_mut().ok_or_else(|| Failure::failed(format!("{id} has no process to type to")))?;
        if running.unsent.len() + bytes.len() > MAX_UNSENT {
            return Err(Failure::refused(format!(
                "the program in {id} has not read the last 32 MiB of input, so no more is taken"
            )));
        }
        running.write(bytes);
        pane.last_input = Some(Instant::now());
        if pane.agent.is_some() {
            self.on_input_to_agent(id);
        } else if bytes.ends_with(b"\r") {
            self.timers.set(Timer::Inspect(id), INSPECT_DELAY);
        }
        Ok(())
    }

    /// Looks at which job has the terminal, and where it is. This is done after output, never on a clock.
    pub(in crate::server) fn inspect(&mut self, id: PaneId) {
        let Some(pane) = self.panes.get_mut(&id).filter(|pane| pane.agent.is_none()) else { return };
        let Some(running) = pane.running() else { return };
        let (leader, own) = (process::foreground(running.pty.get()), running.pid);
        let name = leader.and_then(process::name).or_else(|| process::name(own)).map(|name| printable(&name));
        let folder = leader.and_then(process::working_folder).or_else(|| process::working_folder(own));
        if let Some(folder) =
            folder.filter(|folder| folder != pane.cwd() && pane.cwd().canonicalize().ok().as_ref() != Some(folder))
        {
            match pane.saved.kind {
                super::Kind::Command { .. } => pane.wandered_to = Some(folder),
                _ => (pane.saved.cwd, pane.wandered_to) = (folder, None),
            }
            self.changed = true;
        }
        if name.is_some() && name != pane.foreground {
            (pane.foreground, self.changed) = (name, true);
        }
    }

    /// For a resize that is likely one of many.
    pub(in crate::server) fn pace_resizes(&mut self) {
        self.fit_panes();
        self.timers.set(Timer::Refit, RESIZE_QUIET);
        self.changed = true;
    }

    pub(in crate::server) fn resize_now(&mut self) {
        self.timers.cancel(Timer::Refit);
        self.fit_panes();
        self.changed = true;
    }

    pub(in crate::server) fn fit_panes(&mut self) {
        if self.timers.is_set(Timer::Refit) {
            return;
        }
        let table = self.pane_table();
        let sizes = self.mux.windows().flat_map(|(_, window)| window.pane_sizes(&|pane| table.needs_status(pane)));
        let wrong: Vec<(PaneId, Size)> =
            sizes.filter(|(id, size)| self.panes.get(id).is_some_and(|pane| pane.terminal.size() != *size)).collect();
        for (id, size) in wrong {
            // What is in the pty was drawn for the old size.
            self.drain_pty(id);
            self.panes.get_mut(&id).into_iter().for_each(|pane| pane.terminal.resize(size));
            self.apply_size(id);
            self.on_output(id);
        }
    }

    pub(in crate::server) fn apply_size(&self, id: PaneId) {
        if let Some(pane) = self.panes.get(&id) {
            pane.running().into_iter().for_each(|running| running.set_size(pane.terminal.size()));
        }
    }

    /// Many programs ignore a SIGWINCH that changes nothing, so the size is wrong for a moment.
    pub(in crate::server) fn ask_to_redraw(&mut self, id: PaneId) {
        if let Some((pane, running)) = self.panes.get(&id).and_then(|pane| Some((pane, pane.running()?))) {
            running.set_size(Size { cols: pane.terminal.size().cols - 1, ..pane.terminal.size() });
            self.timers.set(Timer::Redraw(id), INSPECT_DELAY);
        }
    }

    pub(in crate::server) fn finish_redraw(&mut self, id: PaneId) {
        self.apply_size(id);
    }
}
