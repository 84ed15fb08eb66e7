//! The socket, and each client's connection to it.

mod connection;
mod lent;
mod outbox;

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use super::events::{ConnectionId, Event, Events, Watched};
use crate::host::process;
use crate::protocol::message::FromServer;
use crate::protocol::wire;
use crate::store::{Paths, beacon};
use connection::Connection;
pub use connection::Incoming;

const MAX_CONNECTIONS: usize = 1024;
const RETRY: Duration = Duration::from_millis(500);

/// Everyone who is connected. What is sent to a connection that has closed is dropped.
pub struct Connections {
    paths: Paths,
    events: Events,
    listener: Option<Watched<UnixListener>>,
    /// Tells the listener's file from one that has been put in its place.
    bound_inode: Option<u64>,
    beacon: Option<Watched<UnixListener>>,
    /// When to try again, after listening or accepting has failed.
    retry_at: Option<Instant>,
    open: HashMap<ConnectionId, Connection>,
    accepted: u64,
}

impl Connections {
    pub fn new(paths: &Paths, events: &Events) -> Self {
        Self {
            paths: paths.clone(),
            events: events.clone(),
            listener: None,
            bound_inode: None,
            // Without it, the server is still found by its socket and its lock.
            beacon: beacon::light(paths).and_then(|beacon| events.watch(beacon, Event::Beacon).ok()),
            retry_at: None,
            open: HashMap::new(),
            accepted: 0,
        }
    }

    /// Binds the socket anew if it is not there, and tries again later if it cannot.
    pub fn listen(&mut self) {
        self.retry_at = None;
        if self.listener.is_some() && self.paths.socket().metadata().ok().map(|file| file.ino()) == self.bound_inode {
            self.accept();
        } else if let Err(error) = self.bind() {
            tracing::error!("cannot listen: {error:#}");
            self.retry_at = Some(Instant::now() + RETRY);
        }
    }

    fn bind(&mut self) -> anyhow::Result<()> {
        self.paths.secure_socket_dir()?;
        let socket = self.paths.socket();
        let fresh = socket.with_added_extension("new");
        // If one is left there, binding says so.
        let _ = fs::remove_file(&fresh);
        let listener = UnixListener::bind(&fresh)?;
        fs::set_permissions(&fresh, fs::Permissions::from_mode(0o600))?;
        self.bound_inode = Some(fresh.metadata()?.ino());
        fs::rename(&fresh, socket)?;
        self.listener = Some(self.events.watch(listener, Event::Listener)?);
        Ok(())
    }

    pub fn stop_listening(&mut self) {
        self.listener = None;
        self.retry_at = None;
    }

    /// Returns whether a client of this user has called the beacon.
    pub fn is_sought(&mut self) -> bool {
        let mut is_sought = false;
        while let Some(Ok((caller, _))) = self.beacon.as_ref().and_then(|beacon| beacon.read(UnixListener::accept)) {
            is_sought |= process::peer_is_us(caller);
        }
        is_sought
    }

    /// When [`Self::listen`] is to be called again.
    pub fn retry_at(&self) -> Option<Instant> {
        self.retry_at
    }

    pub fn accept(&mut self) {
        while let Some(accepted) = self.listener.as_ref().and_then(|listener| listener.read(UnixListener::accept)) {
            let socket = match accepted {
                Ok((socket, _)) => socket,
                Err(error) => {
                    // With no descriptor left, the client waits in the queue until there is one.
                    tracing::warn!("cannot accept a client: {error}");
                    self.retry_at = Some(Instant::now() + RETRY);
                    return;
                }
            };
            if self.open.len() >= MAX_CONNECTIONS || !process::peer_is_us(&socket) {
                continue;
            }
            let id = ConnectionId(self.accepted);
            self.accepted += 1;
            // A client that is hung up on before the hello tries again, and in the end says so.
            if let Ok(socket) = self.events.watch(socket, Event::Connection(id)) {
                self.open.insert(id, Connection::new(id, socket));
            }
        }
    }

    /// Sends what waits, and returns what has arrived. [`Self::close_if_over`] must follow, once that is dealt with.
    pub fn serve(&mut self, id: ConnectionId) -> Vec<Incoming> {
        match self.open.get_mut(&id) {
            Some(connection) => connection.serve(&self.events),
            None => Vec::new(),
        }
    }

    /// Returns whether it was closed now.
    pub fn close_if_over(&mut self, id: ConnectionId) -> bool {
        let Some(connection) = self.open.get_mut(&id).filter(|connection| connection.is_over()) else { return false };
        connection.return_terminal();
        self.open.remove(&id);
        true
    }

    pub fn is_open(&self, id: ConnectionId) -> bool {
        self.open.contains_key(&id)
    }

    /// Whether its last frame is still on its way out.
    pub fn is_sending_frame(&self, id: ConnectionId) -> bool {
        self.open.get(&id).is_none_or(Connection::is_sending_frame)
    }

    /// How many bytes its socket has not taken yet.
    pub fn backlog(&self, id: ConnectionId) -> usize {
        self.open.get(&id).map_or(0, Connection::backlog)
    }

    pub fn send(&mut self, id: ConnectionId, message: &FromServer) {
        if let Some(connection) = self.open.get_mut(&id) {
            connection.send(message);
        }
    }

    /// For the client's stdout.
    pub fn print(&mut self, id: ConnectionId, output: impl AsRef<[u8]>) {
        if let Some(connection) = self.open.get_mut(&id) {
            connection.send_bytes(wire::STDOUT, output.as_ref());
        }
    }

    /// If the server changes while the client waits, the client goes on with these arguments.
    pub fn resume_with(&mut self, id: ConnectionId, args: Vec<String>) {
        self.send(id, &FromServer::Resume { args });
    }

    pub fn prepare_for_frames(&mut self, id: ConnectionId) {
        if let Some(connection) = self.open.get_mut(&id) {
            connection.prepare_for_frames();
        }
    }

    pub fn send_frame(&mut self, id: ConnectionId, frame: &[u8]) {
        if let Some(connection) = self.open.get_mut(&id) {
            connection.send_frame(frame);
        }
    }
}
