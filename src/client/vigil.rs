//! Tells a server that takes its time from one that has stopped, so that no command waits for ever.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use super::connect::dial;
use crate::host::process::{self, Identity};
use crate::keeper::lock::{self, LockHolder};
use crate::protocol::Failure;
use crate::protocol::message::{FromClient, Hello};
use crate::store::Paths;

/// Longer than a server can stand still for an upgrade.
const HELLO_PATIENCE: Duration = Duration::from_secs(20);
/// After this long with no word, the server is asked for a sign of life.
const QUIET: Duration = Duration::from_secs(10);
/// A server that runs tells of a time-out itself, and has this long for that.
const GRACE: Duration = Duration::from_secs(2);

/// How long one command waits for its server.
#[derive(Clone)]
pub struct Vigil {
    paths: Paths,
    /// When the command's own `--timeout` is over.
    deadline: Option<Instant>,
    /// It only listens, for as long as there is anything to hear.
    is_patient: bool,
}

impl Vigil {
    pub fn new(paths: &Paths, timeout: Option<Duration>) -> Self {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Self { paths: paths.clone(), deadline, is_patient: false }
    }

    /// One that ends with the server's hello, and so never wakes it.
    pub fn until_hello(paths: &Paths) -> Self {
        Self { is_patient: true, ..Self::new(paths, None) }
    }

    pub(super) fn patience(&self, has_hello: bool) -> Duration {
        let usual = if has_hello { QUIET } else { HELLO_PATIENCE };
        let left =
            self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).saturating_add(GRACE));
        left.map_or(usual, |left| left.min(usual))
    }

    /// Returns once there is something to read.
    pub(super) fn await_word(&self, socket: &UnixStream, has_hello: bool) -> Result<(), Failure> {
        if has_hello && self.is_patient {
            return Ok(());
        }
        while !is_readable(&[socket], self.patience(has_hello)) {
            if !has_hello {
                return Err(self.silence("nothing was done"));
            }
            if !self.shows_life(socket) {
                return Err(self.silence("check whether the command took effect"));
            }
            if let LockHolder::Keeper(Some(Identity { pid, .. })) = lock::holder(&self.paths)
                && process::is_stopped(pid)
            {
                return Err(Failure::timed_out(format!(
                    "the server's keeper is stopped, so no pane can start or end; \"kill -CONT {pid}\" lets it go on"
                )));
            }
        }
        Ok(())
    }

    /// Whether it answers a new connection, or says anything on this one.
    fn shows_life(&self, socket: &UnixStream) -> bool {
        let other = match dial(&self.paths.socket()) {
            Ok(other) => other,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                return is_readable(&[socket], self.patience(false));
            }
            // Its socket's file may have been deleted, which says nothing of the server.
            Err(_) => return true,
        };
        super::send(&other, &FromClient::Hello(Hello::ours()));
        is_readable(&[socket, &other], self.patience(false))
    }

    fn silence(&self, outcome: &str) -> Failure {
        Failure::timed_out(format!(
            "the server at {} does not answer, and may be stopped or hung; {outcome}. If you kill its process, another takes over the panes",
            self.paths.socket().display()
        ))
    }
}

fn is_readable(sockets: &[&UnixStream], patience: Duration) -> bool {
    let mut watched: Vec<PollFd<'_>> = sockets.iter().map(|socket| PollFd::new(*socket, PollFlags::IN)).collect();
    // Only a time of billions of years does not convert.
    let patience = patience.try_into().ok();
    // An error is found again by the read that follows.
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched, patience.as_ref())) != Ok(0)
}
