//! The socket, and each client's connection to it.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use super::Server;
use super::events::{Event, Timer, Watched};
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
    outbox: Vec<u8>,
    sent: usize,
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
    pub fn can(&self, id: ConnectionId, capability: &str) -> bool {
        self.open.get(&id).and_then(|connection| connection.hello.as_ref()).is_some_and(|hello| hello.can(capability))
    }

    pub fn is_open(&self, id: ConnectionId) -> bool {
        self.open.contains_key(&id)
    }

    pub fn has_backlog(&self, id: ConnectionId) -> bool {
        self.open.get(&id).is_none_or(|connection| !connection.outbox.is_empty())
    }

    pub fn backlog(&self, id: ConnectionId) -> usize {
        self.open.get(&id).map_or(0, |connection| connection.outbox.len() - connection.sent)
    }

    pub fn send(&mut self, id: ConnectionId, message: &FromServer) {
        self.put(id, matches!(message, FromServer::Done { .. } | FromServer::Ask { .. }), |out| {
            wire::put_message(out, message)
        });
    }

    pub fn send_bytes(&mut self, id: ConnectionId, kind: u8, bytes: &[u8]) {
        self.put(id, false, |out| wire::put_bytes(out, kind, bytes));
    }

    fn put(&mut self, id: ConnectionId, is_last: bool, encode: impl FnOnce(&mut Vec<u8>)) {
        let Some(connection) = self.open.get_mut(&id).filter(|connection| !connection.is_done) else { return };
        // A reader that is always a little behind never empties it.
        if connection.sent > connection.outbox.len() / 2 {
            connection.outbox.drain(..std::mem::take(&mut connection.sent));
        }
        encode(&mut connection.outbox);
        connection.is_done = is_last;
        if connection.flush().is_err() || is_last {
            connection.socket.come_back();
        }
    }

    /// What the kernel buffers for an attached client is a backlog too, so it is given little room.
    pub fn shrink_buffer(&self, id: ConnectionId) {
        if let Some(connection) = self.open.get(&id) {
            let _ = rustix::net::sockopt::set_socket_send_buffer_size(connection.socket.get(), 16 << 10);
        }
    }

    pub fn stop_listening(&mut self) {
        self.listener = None;
    }
}

impl Connection {
    fn flush(&mut self) -> io::Result<()> {
        while self.sent < self.outbox.len() {
            let Some(written) = self.socket.write(|mut socket| socket.write(&self.outbox[self.sent..])) else {
                return Ok(());
            };
            self.sent += written?;
        }
        (self.outbox, self.sent) = Default::default();
        Ok(())
    }

    /// Returns whether the other end is still there.
    fn fill(&mut self) -> bool {
        let mut bytes = [0; 16 << 10];
        for _ in 0..SLICE / bytes.len() {
            match self.socket.read(|mut socket| socket.read(&mut bytes)) {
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
                let (inbox, outbox, sent, hello, has_asked, is_done) = Default::default();
                connections.open.insert(id, Connection { socket, inbox, outbox, sent, hello, has_asked, is_done });
            }
        }
    }

    pub(super) fn serve(&mut self, id: ConnectionId) {
        let Some(connection) = self.connections.open.get_mut(&id) else { return };
        let mut is_alive = connection.flush().is_ok() & connection.fill();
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
        match self.connections.open.get_mut(&id) {
            Some(connection) if is_alive && !(connection.is_done && connection.outbox.is_empty()) => {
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
            FromClient::Spooled => self.read_spool(),
            FromClient::Unknown => {}
        }
    }

    fn disconnect(&mut self, id: ConnectionId) {
        self.connections.open.remove(&id);
        self.forget_client(id);
        self.feed.forget(id);
        self.waiters.retain(|waiter| waiter.connection() != id);
        self.on_sign_in_ended(super::accounts::SignInPlace::Client(id), false);
    }
}
