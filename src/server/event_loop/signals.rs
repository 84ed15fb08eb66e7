//! The signals that the server catches.

use std::io;
use std::os::unix::net::UnixStream;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGXFSZ};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use crate::server::events::{Event, Events, Watched};

pub struct Signals {
    delivery: SignalDelivery<UnixStream, SignalOnly>,
    ready: Watched<UnixStream>,
}

/// What a signal asks for.
pub enum SignalAsk {
    Stop,
    /// The socket has been deleted.
    ListenAnew,
}

impl Signals {
    /// A hang-up, and a file that has grown too large, are caught only so that they do not end the server.
    pub fn catch(events: &Events) -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        let ready = events.watch(reader.try_clone()?, Event::Signal)?;
        let caught = [SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGXFSZ];
        Ok(Self { delivery: SignalDelivery::with_pipe(reader, writer, SignalOnly, caught)?, ready })
    }

    pub fn take(&mut self) -> Vec<SignalAsk> {
        // The pipe is read here until it would block, since only that clears its readiness.
        while let Some(Ok(1..)) = self.ready.read(|pipe| Ok(rustix::io::read(pipe, &mut [0; 64])?)) {}
        let meaning = |signal| match signal {
            SIGTERM | SIGINT => Some(SignalAsk::Stop),
            SIGUSR1 => Some(SignalAsk::ListenAnew),
            _ => None,
        };
        self.delivery.pending().filter_map(meaning).collect()
    }
}
