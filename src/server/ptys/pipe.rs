//! A copy of a pane's output, on its way to a command. The keeper holds the pipe too, so it outlasts this server.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;

use super::Ptys;
use crate::protocol::PaneId;
use crate::server::events::{Event, Watched};

/// No pane waits for its pipe. One that is this far behind is stopped.
const MAX_UNSENT: usize = 16 << 20;

pub struct OutputPipe {
    descriptor: Watched<OwnedFd>,
    pub(super) unsent: VecDeque<u8>,
}

/// The name under which the keeper holds a pane's pipe.
pub fn pipe_name(pane: PaneId) -> String {
    format!("pipe {pane}")
}

impl OutputPipe {
    fn flush(&mut self) -> io::Result<()> {
        while !self.unsent.is_empty() {
            let written = self.descriptor.write(|pipe| Ok(rustix::io::write(pipe, self.unsent.as_slices().0)?));
            let Some(written) = written else { return Ok(()) };
            self.unsent.drain(..written?);
        }
        self.unsent.shrink_to(16 << 10);
        Ok(())
    }
}

impl Ptys {
    /// It takes the place of any that the pane has.
    pub fn begin_pipe(&mut self, id: PaneId, descriptor: OwnedFd) -> io::Result<()> {
        let for_keeper = descriptor.try_clone()?;
        let descriptor = self.events.watch(descriptor, Event::Pty(id))?;
        if let Some(pty) = self.table.get_mut(&id) {
            pty.pipe = Some(OutputPipe { descriptor, unsent: VecDeque::new() });
            self.keeper.hold(pipe_name(id), Some(for_keeper));
        }
        Ok(())
    }

    /// Returns whether there was one.
    pub fn end_pipe(&mut self, id: PaneId) -> bool {
        let Some(mut pipe) = self.table.get_mut(&id).and_then(|pty| pty.pipe.take()) else { return false };
        self.keeper.hold(pipe_name(id), None);
        if pipe.flush().is_ok() && (1..=MAX_UNSENT).contains(&pipe.unsent.len()) {
            finish_aside(pipe);
        }
        true
    }

    pub(super) fn serve_pipe(&mut self, id: PaneId) {
        let Some(pipe) = self.table.get_mut(&id).and_then(|pty| pty.pipe.as_mut()) else { return };
        let why = match pipe.flush() {
            Ok(()) if pipe.unsent.len() <= MAX_UNSENT => return,
            Ok(()) => "its command is 16 MiB behind",
            Err(_) => "its command has ended",
        };
        self.end_pipe(id);
        self.news.complaints.push(format!("The pipe of {id} has stopped, since {why}."));
    }
}

/// Gives a slow command the rest, which it may take as long as it likes to read.
fn finish_aside(mut pipe: OutputPipe) {
    let Ok(descriptor) = pipe.descriptor.get().try_clone() else { return };
    let mut rest = std::mem::take(&mut pipe.unsent);
    tokio::task::spawn_blocking(move || {
        rustix::io::ioctl_fionbio(&descriptor, false)?;
        io::copy(&mut rest, &mut std::fs::File::from(descriptor))
    });
}
