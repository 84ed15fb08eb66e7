//! What wakes the server: descriptors that became ready, timers, and work that another thread has finished.

mod jobs;
mod timers;
mod watched;

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::protocol::PaneId;
use crate::supervisor::{Monotonic, Now};
pub use jobs::{Jobs, SLOW_AFTER};
pub use timers::Timers;
pub use watched::{Pending, Watched};

/// Names one connection to the server's socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConnectionId(pub u64);

/// Says where there is something to do. It carries no data, so one too many does no harm.
#[derive(Clone, Copy)]
pub enum Event {
    Listener,
    /// A client has found no socket.
    Beacon,
    Connection(ConnectionId),
    Pty(PaneId),
    TypedAgent(PaneId),
    Keeper,
    Signal,
    JobDone,
    /// A transcript that a client has open, or another host that it lists, may have changed.
    Viewed,
}

/// The sending end of the loop's queue.
#[derive(Clone)]
pub struct Events(UnboundedSender<Event>);

impl Events {
    pub fn new() -> (Self, UnboundedReceiver<Event>) {
        let (sender, inbox) = unbounded_channel();
        (Self(sender), inbox)
    }

    pub fn send(&self, event: Event) {
        // This fails only once the loop is over.
        let _ = self.0.send(event);
    }

    /// The event is sent once now, and then whenever an operation that would have blocked can go on.
    pub fn watch<F: AsFd + AsRawFd + Into<OwnedFd>>(&self, descriptor: F, event: Event) -> io::Result<Watched<F>> {
        let waker = Waker::from(Arc::new(Messenger { events: self.clone(), event }));
        let watched = Watched::new(descriptor, waker)?;
        watched.come_back();
        Ok(watched)
    }
}

struct Messenger {
    events: Events,
    event: Event,
}

impl Wake for Messenger {
    fn wake(self: Arc<Self>) {
        self.events.send(self.event);
    }
}

/// The system's steady clock.
pub fn steady_now() -> Monotonic {
    Monotonic(Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default())
}

/// The time, as the supervisor wants it.
pub fn now() -> Now {
    Now { wall: jiff::Timestamp::now(), steady: steady_now() }
}
