//! One client's connection: bytes in both directions, and the messages in them.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use super::lent::Lent;
use super::outbox::Outbox;
use crate::host::process::ForegroundCheck;
use crate::protocol::message::{FromClient, FromServer, Hello, Report, Request};
use crate::protocol::question::Asking;
use crate::protocol::wire::{self, Frame, Inbox};
use crate::protocol::{Size, descriptor};
use crate::server::events::{ConnectionId, Event, Events, Watched};

/// How much is read from one connection before the others get their turn.
const SLICE: usize = 64 << 10;

/// Something that has arrived on a connection.
pub enum Incoming {
    Request(Request),
    /// From an attached client's terminal.
    Typed(Vec<u8>),
    Resized(Size),
    TerminalLost,
    /// The program that the client was given to run has ended.
    Ran {
        success: bool,
    },
    Report(Box<Report>),
    Asking(Box<Asking>),
    Spooled,
}

pub struct Connection {
    id: ConnectionId,
    socket: Watched<UnixStream>,
    inbox: Inbox,
    outbox: Outbox,
    /// It came with a message that has not been read yet.
    descriptor: Option<OwnedFd>,
    /// The client has offered its terminal. That can arrive with its request, before it is attached.
    has_offered: bool,
    lent: Option<Lent>,
    has_said_hello: bool,
    has_asked: bool,
    /// It is closed once everything is sent.
    is_done: bool,
    is_broken: bool,
}

impl Connection {
    pub fn new(id: ConnectionId, socket: Watched<UnixStream>) -> Self {
        Self {
            id,
            socket,
            inbox: Inbox::default(),
            outbox: Outbox::default(),
            descriptor: None,
            has_offered: false,
            lent: None,
            has_said_hello: false,
            has_asked: false,
            is_done: false,
            is_broken: false,
        }
    }

    pub fn is_over(&self) -> bool {
        self.is_broken || (self.is_done && self.backlog() == 0)
    }

    pub fn backlog(&self) -> usize {
        self.outbox.unsent().len()
    }

    pub fn is_sending_frame(&self) -> bool {
        let frames = self.lent.as_ref().map_or(&self.outbox, |lent| &lent.frame);
        !frames.unsent().is_empty()
    }

    pub fn send(&mut self, message: &FromServer) {
        if matches!(message, FromServer::Done { .. } | FromServer::Hop { .. }) {
            self.return_terminal();
        }
        if self.is_done {
            return;
        }
        wire::put_message(self.outbox.end(), message);
        self.is_done = matches!(message, FromServer::Done { .. } | FromServer::Ask { .. });
        if self.flush().is_err() || self.is_done {
            self.socket.come_back();
        }
    }

    pub fn send_bytes(&mut self, kind: u8, bytes: &[u8]) {
        if self.is_done {
            return;
        }
        wire::put_bytes(self.outbox.end(), kind, bytes);
        if self.flush().is_err() {
            self.socket.come_back();
        }
    }

    pub fn prepare_for_frames(&mut self) {
        self.lent = Some(Lent::default());
        if self.has_offered {
            self.socket.come_back();
        }
        // What the kernel buffers for an attached client is a backlog too, so it is given little room if it lets us.
        let _ = rustix::net::sockopt::set_socket_send_buffer_size(self.socket.get(), 16 << 10);
    }

    pub fn send_frame(&mut self, frame: &[u8]) {
        let Some(lent) = &mut self.lent else {
            self.send_bytes(wire::TERMINAL, frame);
            return;
        };
        lent.frame.end().extend_from_slice(frame);
        if lent.is_taken_back() || lent.flush().is_err() {
            self.socket.come_back();
        }
    }

    pub fn return_terminal(&mut self) {
        if let Some(Lent { replies, .. }) = self.lent.take() {
            self.send(&FromServer::Returned { replies });
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.outbox.flush(|rest| self.socket.write(|mut socket| socket.write(rest)))
    }

    pub fn serve(&mut self, events: &Events) -> Vec<Incoming> {
        let mut bytes = [0; 8 << 10];
        let mut incoming = Vec::new();
        if self.flush().is_err() {
            self.is_broken = true;
        }
        self.fill(&mut bytes);
        self.read_frames(&mut incoming);
        if self.has_offered {
            self.borrow_terminal(events);
        }
        if !self.is_broken {
            self.serve_terminal(&mut bytes, &mut incoming);
        }
        incoming
    }

    fn fill(&mut self, bytes: &mut [u8]) {
        for _ in 0..SLICE / bytes.len() {
            match self.socket.read(|socket| descriptor::receive(socket, bytes, |received| self.descriptor = received)) {
                None => return,
                Some(Ok(0) | Err(_)) => {
                    self.is_broken = true;
                    return;
                }
                Some(Ok(length)) => self.inbox.push(&bytes[..length]),
            }
        }
        self.socket.come_back();
    }

    fn read_frames(&mut self, incoming: &mut Vec<Incoming>) {
        loop {
            match self.inbox.next() {
                Ok(None) => return,
                Ok(Some(Frame::Message(message))) => self.on_message(message, incoming),
                Ok(Some(Frame::Terminal(bytes))) => incoming.push(Incoming::Typed(bytes.into())),
                Ok(Some(Frame::Stdout(_) | Frame::Unknown)) => {}
                Err(error) => {
                    tracing::warn!("dropping a client: {error}");
                    self.send(&FromServer::Done { status: 1, message: Some(error.to_string()) });
                    self.is_broken = true;
                    return;
                }
            }
        }
    }

    fn on_message(&mut self, message: FromClient, incoming: &mut Vec<Incoming>) {
        match message {
            FromClient::Hello(_) if !self.has_said_hello => {
                self.has_said_hello = true;
                self.send(&FromServer::Hello(Hello::ours()));
            }
            // A client that has given up on the hello has said that nothing was done.
            FromClient::Request(request) if !self.has_asked && !self.is_broken => {
                self.has_asked = true;
                incoming.push(Incoming::Request(request));
            }
            FromClient::Resize(size) => incoming.push(Incoming::Resized(size)),
            FromClient::Ran { success } => incoming.push(Incoming::Ran { success }),
            FromClient::Report(report) => incoming.push(Incoming::Report(report)),
            FromClient::Asking(asking) => incoming.push(Incoming::Asking(asking)),
            FromClient::Spooled => incoming.push(Incoming::Spooled),
            FromClient::Lend => self.has_offered = true,
            FromClient::Hello(_) | FromClient::Request(_) | FromClient::Unknown => {}
        }
    }

    fn borrow_terminal(&mut self, events: &Events) {
        let Some(lent) = &mut self.lent else { return };
        self.has_offered = false;
        let event = Event::Connection(self.id);
        lent.terminal = self.descriptor.take().and_then(|terminal| events.watch(terminal, event).ok());
        lent.foreground = ForegroundCheck::of_peer(self.socket.get());
        if lent.terminal.is_none() {
            // The client carries the bytes itself from here on.
            let first_frame = std::mem::take(&mut lent.frame);
            self.return_terminal();
            self.send_frame(first_frame.unsent());
        }
    }

    fn serve_terminal(&mut self, bytes: &mut [u8], incoming: &mut Vec<Incoming>) {
        let Some(lent) = &mut self.lent else { return };
        if lent.is_taken_back() {
            // The client attaches again when it goes on.
            self.is_broken = true;
            return;
        }
        match lent.flush().and_then(|()| lent.read(bytes)) {
            Ok([]) => {}
            Ok(typed) => incoming.push(Incoming::Typed(typed.into())),
            Err(error) => {
                self.send(&FromServer::Done { status: 1, message: Some(format!("the terminal was lost: {error}")) });
                incoming.push(Incoming::TerminalLost);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn a_terminal_that_is_lent_before_the_client_is_attached_gets_its_frames() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        runtime.block_on(async {
            let (events, mut inbox) = Events::new();
            let (client, server) = UnixStream::pair().unwrap();
            let (mut screen, terminal) = UnixStream::pair().unwrap();
            let mut bytes = Vec::new();
            wire::put_message(&mut bytes, &FromClient::Request(Request::default()));
            wire::put_message(&mut bytes, &FromClient::Lend);
            descriptor::send(&client, &bytes, Some(terminal.as_fd())).unwrap();
            let id = ConnectionId(0);
            let mut connection = Connection::new(id, events.watch(server, Event::Connection(id)).unwrap());
            while connection.serve(&events).is_empty() {
                inbox.recv().await;
            }
            connection.prepare_for_frames();
            connection.serve(&events);
            // The test may itself run in the background of a terminal.
            connection.is_broken = false;
            connection.lent.as_mut().unwrap().foreground = None;
            connection.send_frame(b"frame");
            assert!(!connection.is_sending_frame());
            let mut shown = [0; 5];
            screen.read_exact(&mut shown).unwrap();
            assert_eq!(&shown, b"frame");
        });
    }
}
