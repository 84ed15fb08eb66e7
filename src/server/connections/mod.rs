//! The socket, and each client's connection to it.

mod lent;
mod outbox;

use lent::Lent;
use outbox::Outbox;
use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use super::Server;
use super::events::{Event, Timer, Watched};
use crate::protocol::descriptor;
use crate::protocol::message::{FromClient, FromServer, Hello};
use crate::protocol::wire::{self, Frame, Inbox};

const MAX_CONNECTIONS: usize = 1024;
/// How much is read from one connection before the others get their turn.
const SLICE: usize = 64 << 10;
const RETRY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConnectionId(u64);

struct Connection {
    socket: Watched<UnixStream>,
    inbox: Inbox,
    outbox: Outbox,
    /// It came with a message that has not been read yet.
    descriptor: Option<OwnedFd>,
    lent: Option<Lent>,
    hello: Option<Hello>,
    has_asked: bool,
    /// It is closed once everything is sent.
    is_done: bool,
}

#[derive(Default)]
pub struct Connections {
    listener: Option<Watched<UnixListener>>,
    open: HashMap<ConnectionId, Connection>,
    next: u64,
}

impl Connections {
    pub fn is_open(&self, id: ConnectionId) -> bool {
        self.open.contains_key(&id)
    }

    pub fn has_backlog(&self, id: ConnectionId) -> bool {
        self.open.get(&id).is_none_or(|connection| {
            !connection.lent.as_ref().map_or(&connection.outbox, |lent| &lent.frame).unsent().is_empty()
        })
    }

    pub fn backlog(&self, id: ConnectionId) -> usize {
        self.open.get(&id).map_or(0, |connection| connection.outbox.unsent().len())
    }

    pub fn send(&mut self, id: ConnectionId, message: &FromServer) {
        if matches!(message, FromServer::Done { .. } | FromServer::Hop { .. }) {
            self.return_terminal(id);
        }
        self.put(id, matches!(message, FromServer::Done { .. } | FromServer::Ask { .. }), |out| {
            wire::put_message(out, message)
        });
    }

    pub fn send_bytes(&mut self, id: ConnectionId, kind: u8, bytes: &[u8]) {
        self.put(id, false, |out| wire::put_bytes(out, kind, bytes));
    }

    pub fn send_frame(&mut self, id: ConnectionId, frame: &[u8]) {
        match self.open.get_mut(&id).and_then(|connection| Some((connection.lent.as_mut()?, &connection.socket))) {
            Some((lent, socket)) => {
                lent.frame.end().extend_from_slice(frame);
                lent.flush().unwrap_or_else(|_| socket.come_back());
            }
            None => self.send_bytes(id, wire::TERMINAL, frame),
        }
    }

    fn return_terminal(&mut self, id: ConnectionId) {
        if let Some(Lent { replies, .. }) = self.open.get_mut(&id).and_then(|connection| connection.lent.take()) {
            self.send(id, &FromServer::Returned { replies });
        }
    }

    fn put(&mut self, id: ConnectionId, is_last: bool, encode: impl FnOnce(&mut Vec<u8>)) {
        let Some(connection) = self.open.get_mut(&id).filter(|connection| !connection.is_done) else { return };
        encode(connection.outbox.end());
        connection.is_done = is_last;
        if connection.flush().is_err() || is_last {
            connection.socket.come_back();
        }
    }

    pub fn prepare_for_frames(&mut self, id: ConnectionId) {
        if let Some(connection) = self.open.get_mut(&id) {
            connection.lent = Some(Lent::default());
            // What the kernel buffers for an attached client is a backlog too, so it is given little room.
            let _ = rustix::net::sockopt::set_socket_send_buffer_size(connection.socket.get(), 16 << 10);
        }
    }

    pub fn stop_listening(&mut self) {
        self.listener = None;
    }
}

impl Connection {
    fn flush(&mut self) -> io::Result<()> {
        self.outbox.flush(|rest| self.socket.write(|mut socket| socket.write(rest)))
    }

    /// Returns whether the other end is still there.
    fn fill(&mut self, bytes: &mut [u8]) -> bool {
        for _ in 0..SLICE / bytes.len() {
            match self.socket.read(|socket| descriptor::receive(socket, bytes, |received| self.descriptor = received)) {
                None => return true,
                Some(Ok(0) | Err(_)) => return false,
                Some(Ok(length)) => self.inbox.push(&bytes[..length]),
            }
        }
        self.socket.come_back();
        true
    }
}

impl Server {
    /// Binds the socket anew if it is not there, and tries again later if it cannot.
    pub(super) fn listen(&mut self) {
        if self.connections.listener.is_some() && self.paths.socket().exists() {
            return self.accept();
        }
        if let Err(error) = self.bind() {
            tracing::error!("cannot listen: {error:#}");
            self.timers.set(Timer::Listen, RETRY);
        }
    }

    pub(super) fn bind(&mut self) -> anyhow::Result<()> {
        self.paths.secure_socket_dir()?;
        let (socket, fresh) = (self.paths.socket(), self.paths.socket().with_added_extension("new"));
        let _ = fs::remove_file(&fresh);
        let listener = UnixListener::bind(&fresh)?;
        fs::set_permissions(&fresh, fs::Permissions::from_mode(0o600))?;
        fs::rename(&fresh, socket)?;
        self.connections.listener = Some(self.events.watch(listener, || Event::Listener)?);
        self.point_ssh_agent();
        Ok(())
    }

    pub(super) fn accept(&mut self) {
        let connections = &mut self.connections;
        while let Some(accepted) =
            connections.listener.as_ref().and_then(|listener| listener.read(UnixListener::accept))
        {
            let id = ConnectionId(connections.next);
            connections.next += 1;
            let socket = match accepted {
                Ok((socket, _))
                    if connections.open.len() < MAX_CONNECTIONS && crate::host::process::peer_is_us(&socket) =>
                {
                    socket
                }
                Ok(_) => continue,
                Err(error) => {
                    // With no descriptor left, the client waits in the queue until there is one.
                    tracing::warn!("cannot accept a client: {error}");
                    return self.timers.set(Timer::Listen, RETRY);
                }
            };
            if let Ok(socket) = self.events.watch(socket, move || Event::Connection(id)) {
                let (inbox, outbox, descriptor, lent, hello, has_asked, is_done) = Default::default();
                connections
                    .open
                    .insert(id, Connection { socket, inbox, outbox, descriptor, lent, hello, has_asked, is_done });
            }
        }
    }

    pub(super) fn serve(&mut self, id: ConnectionId) {
        let Some(connection) = self.connections.open.get_mut(&id) else { return };
        let mut bytes = [0; 8 << 10];
        let mut is_alive = connection.flush().is_ok() & connection.fill(&mut bytes);
        let mut inbox = std::mem::take(&mut connection.inbox);
        loop {
            match inbox.next() {
                Ok(None) => break,
                Ok(Some(Frame::Message(message))) => self.on_message(id, message),
                Ok(Some(Frame::Terminal(bytes))) => self.on_terminal_input(id, bytes),
                Ok(Some(Frame::Stdout(_) | Frame::Unknown)) => {}
                Err(error) => {
                    tracing::warn!("dropping a client: {error}");
                    self.connections.send(id, &FromServer::Done { status: 1, message: Some(error.to_string()) });
                    is_alive = false;
                    break;
                }
            }
        }
        let lent =
            self.connections.open.get_mut(&id).and_then(|connection| connection.lent.as_mut()).filter(|_| is_alive);
        match lent.map(|lent| lent.flush().and_then(|()| lent.read(&mut bytes))) {
            None | Some(Ok([])) => {}
            Some(Ok(typed)) => self.on_terminal_input(id, typed),
            Some(Err(error)) => self.lose_terminal(id, &error),
        }
        match self.connections.open.get_mut(&id) {
            Some(connection) if is_alive && !(connection.is_done && connection.outbox.unsent().is_empty()) => {
                connection.inbox = inbox
            }
            _ => self.disconnect(id),
        }
    }

    fn on_message(&mut self, id: ConnectionId, message: FromClient) {
        let Some(connection) = self.connections.open.get_mut(&id) else { return };
        match message {
            FromClient::Hello(hello) => {
                if connection.hello.replace(hello).is_none() {
                    self.connections.send(id, &FromServer::Hello(Hello::ours()));
                }
            }
            FromClient::Request(request) => {
                if !std::mem::replace(&mut connection.has_asked, true) {
                    self.on_request(id, request);
                }
            }
            FromClient::Resize(size) => self.on_client_resized(id, size),
            FromClient::Ran { success } => self.on_sign_in_ended(super::accounts::SignInPlace::Client(id), success),
            FromClient::Report(report) => {
                self.on_report(&report);
                self.connections.send(id, &FromServer::Done { status: 0, message: None });
            }
            FromClient::Lend => {
                let Some(lent) = &mut connection.lent else { return };
                match connection
                    .descriptor
                    .take()
                    .map(|terminal| self.events.watch(terminal, move || Event::Connection(id)))
                {
                    Some(Ok(terminal)) => lent.terminal = Some(terminal),
                    // The client carries the bytes itself from here on.
                    _ => {
                        let first_frame = std::mem::take(&mut lent.frame);
                        self.connections.return_terminal(id);
                        self.connections.send_frame(id, first_frame.unsent());
                    }
                }
            }
            FromClient::Spooled => self.read_spool(),
            FromClient::Unknown => {}
        }
    }

    fn lose_terminal(&mut self, id: ConnectionId, error: &io::Error) {
        self.connections
            .send(id, &FromServer::Done { status: 1, message: Some(format!("the terminal was lost: {error}")) });
        self.forget_client(id);
    }

    fn disconnect(&mut self, id: ConnectionId) {
        self.connections.return_terminal(id);
        self.connections.open.remove(&id);
        self.forget_client(id);
        self.feed.forget(id);
        self.waiters.retain(|waiter| waiter.connection() != id);
        self.on_sign_in_ended(super::accounts::SignInPlace::Client(id), false);
    }
}
