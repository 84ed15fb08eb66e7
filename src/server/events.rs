//! What wakes the server: descriptors that became ready, timers, and work that another thread has finished.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use tokio::io::unix::{AsyncFd, AsyncFdReadyGuard};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{ConnectionId, Server};
use crate::protocol::PaneId;

/// Less than any terminal gives at once when it has more.
const SHORT_READ: usize = 512;

pub enum Event {
    Listener,
    Connection(ConnectionId),
    Pty(PaneId),
    TypedAgent(PaneId),
    Keeper,
    Signal,
    Done(Box<dyn FnOnce(&mut Server) + Send>),
}

pub struct Events {
    sender: UnboundedSender<Event>,
    work_under_way: usize,
}

impl Events {
    pub fn new() -> (Self, UnboundedReceiver<Event>) {
        let (sender, inbox) = unbounded_channel();
        (Self { sender, work_under_way: 0 }, inbox)
    }

    /// Does `work` on another thread, and then `then` on the server's.
    pub fn offload<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut Server, T) + Send + 'static,
    ) {
        self.work_under_way += 1;
        self.offload_aside(work, |server, result| {
            server.events.work_under_way -= 1;
            then(server, result);
        });
    }

    /// For work that an upgrade need not wait for.
    pub fn offload_aside<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut Server, T) + Send + 'static,
    ) {
        let sender = self.sender.clone();
        tokio::task::spawn_blocking(move || {
            // A panic must not leave the server waiting for ever: it is raised there, and a new server takes over.
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            let finish = move |server: &mut Server| {
                then(server, result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            };
            let _ = sender.send(Event::Done(Box::new(finish)));
        });
    }

    pub fn has_work_under_way(&self) -> bool {
        self.work_under_way > 0
    }

    /// The event is sent once now, and then whenever an operation that would have blocked can go on.
    pub fn watch<F: AsFd + AsRawFd + Into<OwnedFd>>(
        &self,
        descriptor: F,
        event: impl Fn() -> Event + Send + Sync + 'static,
    ) -> io::Result<Watched<F>> {
        // A pidfd takes no such ioctl, and needs none.
        let _ = rustix::io::ioctl_fionbio(&descriptor, true);
        let waker = Waker::from(Arc::new(Messenger { sender: self.sender.clone(), event }));
        // SAFETY: `F` owns its descriptor, and `Watched` lends it out only by shared reference, so it stays open.
        let watched = Watched { descriptor: unsafe { AsyncFd::register(descriptor) }?, waker };
        watched.come_back();
        Ok(watched)
    }
}

struct Messenger<E> {
    sender: UnboundedSender<Event>,
    event: E,
}

impl<E: Fn() -> Event> Wake for Messenger<E> {
    fn wake(self: Arc<Self>) {
        let _ = self.sender.send((self.event)());
    }
}

/// A descriptor that the server's task reads and writes itself, so no bytes are ever on their way in a channel.
pub struct Watched<F: AsRawFd> {
    descriptor: AsyncFd<F>,
    waker: Waker,
}

type Readiness<'a, F> = Poll<io::Result<AsyncFdReadyGuard<'a, F>>>;

impl<F: AsRawFd> Watched<F> {
    pub fn get(&self) -> &F {
        self.descriptor.get_ref()
    }

    /// Sends the event again, for work that was left for the sake of others.
    pub fn come_back(&self) {
        self.waker.wake_by_ref();
    }

    /// `None` if it would block.
    pub fn read<T>(&self, operation: impl FnMut(&F) -> io::Result<T>) -> Option<io::Result<T>> {
        self.attempt(AsyncFd::poll_read_ready, operation)
    }

    /// For a terminal, where a short read has emptied it. That saves the read that would only say so.
    pub fn read_bytes(&self, bytes: &mut [u8]) -> Option<io::Result<usize>>
    where
        F: AsFd,
    {
        let before = self.descriptor.poll_read_ready(&mut Context::from_waker(&self.waker));
        let read = self.read(|descriptor| Ok(rustix::io::read(descriptor, &mut *bytes)?));
        if let (Poll::Ready(Ok(mut guard)), Some(Ok(1..SHORT_READ))) = (before, &read) {
            guard.clear_ready();
        }
        read
    }

    /// If not, the event is sent when there is.
    pub fn may_have_more(&self) -> bool {
        self.descriptor.poll_read_ready(&mut Context::from_waker(&self.waker)).is_ready()
    }

    /// `None` if it would block.
    pub fn write<T>(&self, mut operation: impl FnMut(&F) -> io::Result<T>) -> Option<io::Result<T>> {
        // A write nearly always succeeds, and trying first saves a turn of the loop on a new descriptor.
        match operation(self.get()) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                self.attempt(AsyncFd::poll_write_ready, operation)
            }
            result => Some(result),
        }
    }

    fn attempt<'a, T>(
        &'a self,
        poll: impl Fn(&'a AsyncFd<F>, &mut Context<'_>) -> Readiness<'a, F>,
        mut operation: impl FnMut(&F) -> io::Result<T>,
    ) -> Option<io::Result<T>> {
        loop {
            let mut guard = match poll(&self.descriptor, &mut Context::from_waker(&self.waker)) {
                Poll::Pending => return None,
                Poll::Ready(Err(error)) => return Some(Err(error)),
                Poll::Ready(Ok(guard)) => guard,
            };
            // Once the other end has closed, readiness is never cleared, and trying again would spin.
            let is_closed = guard.ready().is_read_closed() || guard.ready().is_write_closed();
            match guard.try_io(|descriptor| operation(descriptor.get_ref())) {
                Ok(result) => return Some(result),
                Err(_) if is_closed => return Some(Err(io::ErrorKind::BrokenPipe.into())),
                Err(_) => {}
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Timer {
    Frame,
    Escape(ConnectionId),
    Hints(ConnectionId),
    Numbers(ConnectionId),
    Toast(ConnectionId),
    Transcript(ConnectionId),
    Checkpoint(PaneId),
    Inspect(PaneId),
    HeldFrame(PaneId),
    Redraw(PaneId),
    Pack(PaneId),
    Search(ConnectionId),
    Trim,
    Echo,
    SaveIndex,
    Hosts,
    Feed,
    Refit,
    Review,
    Restore,
    Waiters,
    Linger,
    SaveAgain,
    Listen,
    Phase,
}

/// Each timer is set only while there is something to wait for, so an idle server has none.
#[derive(Default)]
pub struct Timers {
    queue: BTreeSet<(Instant, Timer)>,
    times: HashMap<Timer, Instant>,
}

impl Timers {
    pub fn set(&mut self, timer: Timer, after: Duration) {
        self.cancel(timer);
        if let Some(at) = Instant::now().checked_add(after) {
            self.times.insert(timer, at);
            self.queue.insert((at, timer));
        }
    }

    /// Leaves the timer as it is if it is due sooner anyway.
    pub fn set_within(&mut self, timer: Timer, after: Duration) {
        if self.times.get(&timer).is_none_or(|at| at.saturating_duration_since(Instant::now()) > after) {
            self.set(timer, after);
        }
    }

    pub fn cancel(&mut self, timer: Timer) {
        if let Some(at) = self.times.remove(&timer) {
            self.queue.remove(&(at, timer));
        }
    }

    pub fn is_set(&self, timer: Timer) -> bool {
        self.times.contains_key(&timer)
    }

    pub fn next(&self) -> Option<Instant> {
        self.queue.first().map(|&(at, _)| at)
    }

    pub fn take_due(&mut self, now: Instant) -> Option<Timer> {
        let &(_, timer) = self.queue.first().filter(|&&(at, _)| at <= now)?;
        self.cancel(timer);
        Some(timer)
    }
}
