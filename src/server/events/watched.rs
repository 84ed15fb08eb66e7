//! Reading and writing a descriptor without blocking.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::task::{Context, Poll, Waker};

use tokio::io::unix::{AsyncFd, AsyncFdReadyGuard};

/// Less than any terminal gives at once when it has more.
const SHORT_READ: usize = 512;

/// A descriptor that the server's task reads and writes itself, so no bytes are ever on their way in a channel.
pub struct Watched<F: AsRawFd> {
    descriptor: AsyncFd<F>,
    waker: Waker,
}

/// What there was to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pending {
    Nothing,
    Some,
    End,
}

type Readiness<'a, F> = Poll<io::Result<AsyncFdReadyGuard<'a, F>>>;

impl<F: AsFd + AsRawFd + Into<OwnedFd>> Watched<F> {
    pub(super) fn new(descriptor: F, waker: Waker) -> io::Result<Self> {
        // A pidfd takes no such ioctl, and needs none.
        let _ = rustix::io::ioctl_fionbio(&descriptor, true);
        // SAFETY: `F` owns its descriptor, and `Watched` lends it out only by shared reference, so it stays open.
        let descriptor = unsafe { AsyncFd::register(descriptor) }?;
        Ok(Self { descriptor, waker })
    }
}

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

    /// For a descriptor whose input only says that something has happened.
    pub fn discard_input(&self) -> Pending
    where
        F: AsFd,
    {
        match self.read(|descriptor| Ok(rustix::io::read(descriptor, &mut [0; 16 << 10])?)) {
            None => Pending::Nothing,
            Some(Ok(0) | Err(_)) => Pending::End,
            Some(Ok(_)) => {
                self.come_back();
                Pending::Some
            }
        }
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
