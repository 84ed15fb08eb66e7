//! Frames on a stream: a big-endian length of four bytes, a kind of one, and the payload.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub const MAX_PAYLOAD: usize = 16 << 20;
const HEADER: usize = 5;
const MESSAGE: u8 = 0;
/// Keys on the way in, drawing on the way out.
pub const TERMINAL: u8 = 1;
pub const STDOUT: u8 = 2;

/// One frame that has been read.
pub enum Frame<'a, M> {
    Message(M),
    Terminal(&'a [u8]),
    Stdout(&'a [u8]),
    /// From a later version.
    Unknown,
}

/// Why a stream cannot be read any further.
#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error("a message of {0} bytes is over the limit of 16 MiB")]
    TooLarge(usize),
    // The parser's own text could quote a prompt or a key.
    #[error("a message is not valid")]
    Garbled,
}

/// Appends bytes as frames of one kind, as many as they need.
pub fn put_bytes(out: &mut Vec<u8>, kind: u8, payload: &[u8]) {
    for chunk in payload.chunks(MAX_PAYLOAD) {
        put_frame(out, kind, chunk);
    }
}

/// Appends a message as a frame of JSON.
pub fn put_message(out: &mut Vec<u8>, message: &impl Serialize) {
    match serde_json::to_vec(message) {
        Ok(payload) => put_frame(out, MESSAGE, &payload),
        Err(error) => tracing::error!("cannot encode a message: {error}"),
    }
}

fn put_frame(out: &mut Vec<u8>, kind: u8, payload: &[u8]) {
    out.extend((payload.len() as u32).to_be_bytes());
    out.push(kind);
    out.extend_from_slice(payload);
}

/// Collects what was read, and gives whole frames.
#[derive(Default)]
pub struct Inbox {
    bytes: Vec<u8>,
    taken: usize,
}

impl Inbox {
    /// Takes what was read.
    pub fn push(&mut self, bytes: &[u8]) {
        if self.taken > 0 {
            self.bytes.drain(..self.taken);
            self.taken = 0;
            self.bytes.shrink_to(128 << 10);
        }
        self.bytes.extend_from_slice(bytes);
    }

    /// The next frame, if the whole of it has come.
    pub fn next<M: DeserializeOwned>(&mut self) -> Result<Option<Frame<'_, M>>, WireError> {
        let Some((&[a, b, c, d, kind], rest)) = self.bytes[self.taken..].split_first_chunk::<HEADER>() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes([a, b, c, d]) as usize;
        if length > MAX_PAYLOAD {
            return Err(WireError::TooLarge(length));
        }
        let Some(payload) = rest.get(..length) else { return Ok(None) };
        self.taken += HEADER + length;
        Ok(Some(match kind {
            MESSAGE => Frame::Message(serde_json::from_slice(payload).map_err(|_| WireError::Garbled)?),
            TERMINAL => Frame::Terminal(payload),
            STDOUT => Frame::Stdout(payload),
            _ => Frame::Unknown,
        }))
    }
}
