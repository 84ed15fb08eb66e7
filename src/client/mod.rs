//! The client's side of the socket. It is thin: a request out, and bytes in both directions.

mod attached;
pub mod connect;
pub mod hold;
pub mod hook;
mod host_terminal;
pub mod launcher;
pub mod link;
pub mod setup;
mod vigil;

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use crate::protocol::Failure;
use crate::protocol::message::{FromClient, FromServer, Hello, Request};
use crate::protocol::wire::{self, Frame, Inbox};
pub use attached::{Left, attach};
pub use host_terminal::{drop_typeahead, output_size, read_secret, terminal_size, undo_modes};
pub use vigil::Vigil;

/// One connection to the server, on which one request has been made.
pub struct Exchange {
    socket: UnixStream,
    inbox: Inbox,
    /// `None` until the server has taken the request.
    pub server: Option<Hello>,
    /// What to ask of the next server, if this one goes.
    pub resume: Option<Vec<String>>,
    vigil: Option<Vigil>,
    /// Why it was given up on, if the server fell silent or could not be understood.
    pub silence: Option<Failure>,
}

pub enum Heard {
    Message(FromServer),
    Terminal(Vec<u8>),
    Stdout(Vec<u8>),
}

impl Exchange {
    pub fn open(socket: UnixStream, request: &Request, vigil: Vigil) -> Self {
        // This fails only if the server has hung up already.
        let _ = socket.set_write_timeout(Some(vigil.patience(false)));
        let mut opening = Vec::new();
        wire::put_message(&mut opening, &FromClient::Hello(Hello::ours()));
        wire::put_message(&mut opening, &FromClient::Request(request.clone()));
        send_frames(&socket, &opening);
        Self { socket, inbox: Inbox::default(), server: None, resume: None, vigil: Some(vigil), silence: None }
    }

    /// For a client that is attached, or waits for as long as its user likes. Its server is not asked for signs of life.
    pub fn stop_watching(&mut self) {
        self.vigil = None;
    }

    /// Waits until the server has taken the request. Returns whether it has.
    fn await_hello(&mut self) -> bool {
        while self.server.is_none() {
            match self.inbox.next() {
                Ok(Some(Frame::Message(FromServer::Hello(hello)))) => self.server = Some(hello),
                Ok(None) => {
                    if self.fill().is_none() {
                        return false;
                    }
                }
                _ => return false,
            }
        }
        true
    }

    fn fill(&mut self) -> Option<()> {
        if let Some(vigil) = &self.vigil
            && let Err(silence) = vigil.await_word(&self.socket, self.server.is_some())
        {
            self.silence = Some(silence);
            return None;
        }
        let mut bytes = [0; 16 << 10];
        match self.socket.read(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Some(()),
            Ok(0) | Err(_) => None,
            Ok(length) => {
                self.inbox.push(&bytes[..length]);
                Some(())
            }
        }
    }

    pub fn send(&self, message: &FromClient) {
        send(&self.socket, message);
    }

    /// `None` if the connection has broken.
    pub fn hear(&mut self) -> Option<Heard> {
        loop {
            let frame = match self.inbox.next() {
                Ok(frame) => frame,
                // Asking again would only bring the same answer.
                Err(error) => {
                    self.silence = Some(Failure::failed(format!(
                        "cannot read the server's answer: {error}; check whether the command took effect"
                    )));
                    return None;
                }
            };
            match frame {
                Some(Frame::Message(FromServer::Hello(hello))) => self.server = Some(hello),
                Some(Frame::Message(FromServer::Resume { args })) => self.resume = Some(args),
                Some(Frame::Message(FromServer::Unknown) | Frame::Unknown) => {}
                Some(Frame::Message(message)) => return Some(Heard::Message(message)),
                Some(Frame::Terminal(bytes)) => return Some(Heard::Terminal(bytes.into())),
                Some(Frame::Stdout(bytes)) => return Some(Heard::Stdout(bytes.into())),
                None => self.fill()?,
            }
        }
    }
}

/// Returns whether all of it was sent. If not, the next read says so too.
fn send(socket: &UnixStream, message: &FromClient) -> bool {
    let mut bytes = Vec::new();
    wire::put_message(&mut bytes, message);
    send_frames(socket, &bytes)
}

fn send_frames(mut socket: &UnixStream, frames: &[u8]) -> bool {
    let is_sent = socket.write_all(frames).is_ok();
    if !is_sent {
        // After a time-out the server has half a frame, and would wait for the rest, or take the next frame for it.
        // This fails only if it has gone.
        let _ = socket.shutdown(Shutdown::Write);
    }
    is_sent
}

/// Whether the terminal on stdin is set up for a Backspace key that sends `^H`.
pub fn erases_with_ctrl_h() -> bool {
    let settings = rustix::termios::tcgetattr(std::io::stdin());
    settings.is_ok_and(|settings| settings.special_codes[rustix::termios::SpecialCodeIndex::VERASE] == 0x08)
}
