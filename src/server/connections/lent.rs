//! A client's terminal, which the server reads and writes itself. A key and its echo then pass one process fewer each.

use std::io;
use std::os::fd::OwnedFd;

use super::outbox::Outbox;
use crate::host::process::ForegroundCheck;
use crate::protocol::replies::Replies;
use crate::server::events::Watched;

#[derive(Default)]
pub struct Lent {
    /// `None` while the client is still taking over its terminal. The first frame is drawn meanwhile.
    pub terminal: Option<Watched<OwnedFd>>,
    /// At most one frame.
    pub frame: Outbox,
    pub replies: Replies,
    /// Of the client. A shell that has taken the terminal back must have it to itself.
    pub foreground: Option<ForegroundCheck>,
}

impl Lent {
    pub fn is_taken_back(&self) -> bool {
        self.foreground.as_ref().is_some_and(|check| !check.holds())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let Some(terminal) = &self.terminal else { return Ok(()) };
        self.frame.flush(|rest| {
            let written = terminal.write(|terminal| Ok(rustix::io::write(terminal, rest)?))?;
            Some(written.inspect(|&length| self.replies.note_output(if length == rest.len() { rest } else { &[] })))
        })
    }

    /// Reads once, and comes back for any more.
    pub fn read<'a>(&mut self, bytes: &'a mut [u8]) -> io::Result<&'a [u8]> {
        let Some(terminal) = &self.terminal else { return Ok(&[]) };
        let typed = match terminal.read_bytes(bytes).transpose()? {
            None => return Ok(&[]),
            Some(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Some(length) => &bytes[..length],
        };
        if terminal.may_have_more() {
            terminal.come_back();
        }
        self.replies.note_input(typed);
        Ok(typed)
    }
}
