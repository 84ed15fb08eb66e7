//! A client's terminal, which the server reads and writes itself. A key and its echo then pass one process fewer each.

use std::io;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use super::outbox::Outbox;
use crate::host::process::ForegroundCheck;
use crate::protocol::replies::Replies;
use crate::server::events::Watched;

/// A check of who has the terminal holds for this long, so a key's echo needs none of its own. A shell takes longer than
/// this to take the terminal back and show a prompt to type at.
const CHECK_LASTS: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Lent {
    /// `None` while the client is still taking over its terminal. The first frame is drawn meanwhile.
    pub terminal: Option<Watched<OwnedFd>>,
    /// At most one frame.
    pub frame: Outbox,
    pub replies: Replies,
    /// Of the client. A shell that has taken the terminal back must have it to itself.
    pub foreground: Option<ForegroundCheck>,
    /// When the client was last seen to have its terminal.
    had_it_at: Option<Instant>,
}

impl Lent {
    pub fn is_taken_back(&mut self) -> bool {
        let now = Instant::now();
        if self.had_it_at.is_some_and(|at| now - at < CHECK_LASTS) {
            return false;
        }
        let Some(check) = &self.foreground else { return false };
        if !check.holds() {
            return true;
        }
        self.had_it_at = Some(now);
        false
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
