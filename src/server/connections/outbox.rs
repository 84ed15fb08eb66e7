//! Bytes that wait until a descriptor takes them.

use std::io;

#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    sent: usize,
}

impl Outbox {
    pub fn unsent(&self) -> &[u8] {
        &self.bytes[self.sent..]
    }

    /// To add to.
    pub fn end(&mut self) -> &mut Vec<u8> {
        // A reader that is always a little behind never empties it.
        if self.sent > self.bytes.len() / 2 {
            self.bytes.drain(..std::mem::take(&mut self.sent));
        }
        &mut self.bytes
    }

    /// `write` gives `None` if it would block.
    pub fn flush(&mut self, mut write: impl FnMut(&[u8]) -> Option<io::Result<usize>>) -> io::Result<()> {
        while !self.unsent().is_empty() {
            let Some(written) = write(self.unsent()) else { return Ok(()) };
            self.sent += written?;
        }
        *self = Self::default();
        Ok(())
    }
}
