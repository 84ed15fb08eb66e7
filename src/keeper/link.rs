//! The socket between the keeper and its server. A message can carry one file descriptor.
//!
//! A keeper serves every later server of its panes' lives, so these messages only ever gain fields and variants.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::protocol::descriptor::{self, send};
use crate::protocol::wire::{self, Frame, Inbox};
use crate::protocol::{Program, RunId, Size};

/// What a server tells its keeper to do.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToKeeper {
    /// The server has loaded everything, and changed nothing yet.
    Ready,
    /// `label` is the server's note to its successors of what this process is.
    Spawn {
        run: RunId,
        label: String,
        program: Program,
        size: Size,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_agent: bool,
    },
    /// Hang up on the process, and kill it if it stays.
    End {
        run: RunId,
    },
    /// The server has seen the exit, and read the last output.
    Forget {
        run: RunId,
    },
    /// Hold the descriptor that comes with this, in place of any of that name. With none, let go.
    Hold {
        name: String,
    },
    HandOver {
        binary: PathBuf,
    },
    Quit,
    #[serde(other)]
    Unknown,
}

/// What a keeper tells its server.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromKeeper {
    /// Comes with the lock, which so stays held if the keeper dies first. `Running` and `Held` follow, then `Listed`.
    Welcome {
        pid: u32,
        capabilities: Vec<String>,
        /// The binary of an upgrade that kept crashing, if this server is started in its place.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        in_place_of: Option<PathBuf>,
    },
    /// Comes with the pty.
    Running {
        run: RunId,
        label: String,
        pid: u32,
        exit: Option<Exit>,
        /// A server has asked for its end.
        #[serde(default)]
        was_hung_up: bool,
    },
    Held {
        name: String,
    },
    Listed,
    /// No other server runs any more.
    Go,
    /// Comes with the pty.
    Spawned {
        run: RunId,
        pid: u32,
    },
    SpawnFailed {
        run: RunId,
        reason: String,
    },
    Exited {
        run: RunId,
        exit: Exit,
    },
    HandOverFailed {
        reason: String,
    },
    #[serde(other)]
    Unknown,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

#[derive(Serialize, Deserialize)]
struct Envelope<M> {
    message: M,
    has_descriptor: bool,
}

/// Works on a blocking socket and on one that is not.
pub struct KeeperSocket {
    socket: UnixStream,
    inbox: Inbox,
    /// `None` stands for one that arrived when this process had no room for it.
    received: VecDeque<Option<OwnedFd>>,
    unsent: VecDeque<(Vec<u8>, Option<OwnedFd>)>,
}

impl KeeperSocket {
    pub fn new(socket: UnixStream) -> Self {
        Self { socket, inbox: Inbox::default(), received: VecDeque::new(), unsent: VecDeque::new() }
    }

    pub fn socket(&self) -> &UnixStream {
        &self.socket
    }

    /// Adds a message for [`Self::flush`] to send.
    pub fn queue(&mut self, message: &impl Serialize, descriptor: Option<OwnedFd>) {
        let mut bytes = Vec::new();
        wire::put_message(&mut bytes, &Envelope { message, has_descriptor: descriptor.is_some() });
        self.unsent.push_back((bytes, descriptor));
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Sends what is queued, until the socket takes no more.
    pub fn flush(&mut self) -> io::Result<()> {
        while let Some((bytes, descriptor)) = self.unsent.front_mut() {
            let sent = send(&self.socket, bytes, descriptor.as_ref().map(AsFd::as_fd))?;
            *descriptor = None;
            bytes.drain(..sent);
            if bytes.is_empty() {
                self.unsent.pop_front();
            }
        }
        Ok(())
    }

    /// Sends at once, lending the descriptor. For a blocking socket.
    pub fn send(&mut self, message: &impl Serialize, descriptor: Option<BorrowedFd<'_>>) -> io::Result<()> {
        let mut bytes = Vec::new();
        wire::put_message(&mut bytes, &Envelope { message, has_descriptor: descriptor.is_some() });
        let sent = send(&self.socket, &bytes, descriptor)?;
        io::Write::write_all(&mut self.socket, &bytes[sent..])
    }

    /// Reads once. The other end's close is an error.
    pub fn fill(&mut self) -> io::Result<()> {
        let mut bytes = [0; 16 << 10];
        let length = descriptor::receive(&self.socket, &mut bytes, |received| self.received.push_back(received))?;
        self.inbox.push(&bytes[..length]);
        if length == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    /// The next message that has been read whole.
    pub fn next<M: DeserializeOwned>(&mut self) -> io::Result<Option<(M, Option<OwnedFd>)>> {
        while let Some(frame) = self.inbox.next().map_err(io::Error::other)? {
            if let Frame::Message(Envelope { message, has_descriptor }) = frame {
                let descriptor = if has_descriptor { self.received.pop_front().flatten() } else { None };
                return Ok(Some((message, descriptor)));
            }
        }
        Ok(None)
    }

    /// Waits for the next message. For a blocking socket.
    pub fn receive<M: DeserializeOwned>(&mut self) -> io::Result<(M, Option<OwnedFd>)> {
        loop {
            match self.next()? {
                Some(received) => return Ok(received),
                None => self.fill()?,
            }
        }
    }
}
