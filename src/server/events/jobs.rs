//! Work on other threads. Its result comes back as data, to the part that asked for it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use super::{Event, Events};
use crate::host::stall::Stall;

/// After this long, whoever waits for a job is told what it is stuck on.
pub const SLOW_AFTER: Duration = Duration::from_secs(1);

/// One part's jobs, each of which gives a `T`.
pub struct Jobs<T> {
    events: Events,
    sender: Sender<std::thread::Result<T>>,
    done: Receiver<std::thread::Result<T>>,
}

impl<T: Send + 'static> Jobs<T> {
    pub fn new(events: &Events) -> Self {
        let (sender, done) = channel();
        Self { events: events.clone(), sender, done }
    }

    /// `Event::JobDone` is sent when the result can be taken.
    pub fn begin(&self, work: impl FnOnce() -> T + Send + 'static) -> Stall {
        let events = self.events.clone();
        let sender = self.sender.clone();
        let stall = Stall::default();
        let watcher = stall.clone();
        tokio::task::spawn_blocking(move || {
            let result = watcher.watch(|| catch_unwind(AssertUnwindSafe(work)));
            // This fails only once the loop is over.
            let _ = sender.send(result);
            events.send(Event::JobDone);
        });
        stall
    }

    /// A job's panic must not leave the server waiting for ever. It is raised here, and a new server takes over.
    pub fn take_done(&self) -> Option<T> {
        let result = self.done.try_recv().ok()?;
        Some(result.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}
