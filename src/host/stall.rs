//! What a worker thread is waiting for, so that the user can be told when it takes long.

use std::cell::RefCell;
use std::fmt::Display;
use std::sync::{Arc, Mutex};

thread_local! {
    static WATCHED_BY: RefCell<Option<Stall>> = const { RefCell::new(None) };
}

/// Another thread's view of one piece of work.
#[derive(Clone, Default)]
pub struct Stall(Arc<Mutex<Option<String>>>);

impl Stall {
    /// Does `work` on this thread, and takes note of its calls to [`waiting_for`].
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        WATCHED_BY.set(Some(self.clone()));
        let result = work();
        WATCHED_BY.set(None);
        result
    }

    /// What the work last said that it waits for.
    pub fn subject(&self) -> Option<String> {
        self.0.lock().ok()?.clone()
    }
}

/// Names the file or the program that this thread is about to wait for. The words follow "waiting for".
pub fn waiting_for(subject: impl Display) {
    WATCHED_BY.with_borrow(|watcher| {
        if let Some(Stall(shared)) = watcher
            && let Ok(mut shared) = shared.lock()
        {
            *shared = Some(subject.to_string());
        }
    });
}
