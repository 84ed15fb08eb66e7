//! Tells the server of an agent's request, and waits for the user's verdict, through crashes and upgrades.

use std::io::{self, PipeReader, Read};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use super::connect::try_connect;
use crate::keeper::lock::{self, LockHolder};
use crate::protocol::message::{FromClient, FromServer};
use crate::protocol::question::{Asking, Route, Verdict};
use crate::protocol::wire::{Frame, Inbox};
use crate::store::Paths;

/// How long a dialog may be kept from the screen for want of a server.
const DIALOG_PATIENCE: Duration = Duration::from_secs(3);
/// Longer than a keeper waits between two servers.
const SERVER_PATIENCE: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_millis(50);

enum Wait {
    Over(Option<Verdict>),
    Broken,
}

/// `None` leaves the request to the agent's own dialog. So does the closing of the other end of `stop`.
pub fn hold(state: &Path, asking: &Asking, stop: Option<&PipeReader>) -> Option<Verdict> {
    let patience = if asking.route == Route::Held { SERVER_PATIENCE } else { DIALOG_PATIENCE };
    let mut lost_at = Instant::now();
    while lost_at.elapsed() < patience {
        if let Ok(Some(socket)) = try_connect(&Paths::socket_of(state)) {
            if let Wait::Over(verdict) = ask(&socket, asking, stop) {
                return verdict;
            }
            if asking.route != Route::Keys {
                lost_at = Instant::now();
            }
        } else if !matches!(lock::holder_in(state), LockHolder::Keeper(_)) {
            return None;
        }
        std::thread::sleep(RETRY);
    }
    None
}

fn ask(mut socket: &UnixStream, asking: &Asking, stop: Option<&PipeReader>) -> Wait {
    // This fails only if the server has hung up.
    let _ = socket.set_write_timeout(Some(DIALOG_PATIENCE));
    if !super::send(socket, &FromClient::Asking(Box::new(asking.clone()))) {
        return Wait::Broken;
    }
    let mut inbox = Inbox::default();
    let mut bytes = [0; 16 << 10];
    loop {
        match inbox.next() {
            Ok(Some(Frame::Message(FromServer::Verdict { verdict }))) => return Wait::Over(Some(verdict)),
            Ok(Some(Frame::Message(FromServer::Done { .. }))) | Err(_) => return Wait::Over(None),
            Ok(Some(_)) => continue,
            Ok(None) => {}
        }
        if !await_word(socket, asking.route, stop) {
            return Wait::Over(None);
        }
        match socket.read(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return Wait::Broken,
            Ok(length) => inbox.push(&bytes[..length]),
        }
    }
}

/// Returns whether there is something to read, and still a reason to.
fn await_word(socket: &UnixStream, route: Route, stop: Option<&PipeReader>) -> bool {
    let mut watched = vec![PollFd::new(socket, PollFlags::IN)];
    if let Some(stop) = stop {
        watched.push(PollFd::new(stop, PollFlags::IN));
    }
    // For a request that is answered by keys, only the server's receipt is waited for.
    let patience = if route == Route::Keys { DIALOG_PATIENCE.try_into().ok() } else { None };
    let ready = rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched, patience.as_ref()));
    ready == Ok(1) && !watched[0].revents().is_empty()
}
