//! The server's end of its link to the keeper.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use anyhow::{Context, bail};

use crate::keeper::link::{Exit, FromKeeper, KeeperSocket, ToKeeper};
use crate::protocol::{RunId, VERSION};
use crate::server::events::{Event, Events, Watched};

/// What the keeper holds when a server starts.
#[derive(Default)]
pub struct Inheritance {
    pub runs: BTreeMap<RunId, InheritedRun>,
    /// Memory files, by name.
    pub files: BTreeMap<String, OwnedFd>,
}

/// A process that an earlier server asked for.
pub struct InheritedRun {
    /// Its pane's id.
    pub label: String,
    pub pid: u32,
    pub exit: Option<Exit>,
    pub was_hung_up: bool,
    pub pty: Option<OwnedFd>,
}

/// The link until the server has said that it is ready. Until then, an older server can still go on in its place.
pub struct Greeting {
    link: KeeperSocket,
    pid: u32,
    lock: Option<OwnedFd>,
    in_place_of: Option<PathBuf>,
}

impl Greeting {
    /// The link is the server's stdin.
    pub fn receive() -> anyhow::Result<(Self, Inheritance)> {
        let mut link = KeeperSocket::new(io::stdin().as_fd().try_clone_to_owned()?.into());
        let (FromKeeper::Welcome { pid, in_place_of, .. }, lock) =
            link.receive().context("only a keeper starts a server")?
        else {
            bail!("the keeper gave no welcome");
        };
        let mut inheritance = Inheritance::default();
        loop {
            match link.receive()? {
                (FromKeeper::Running { run, label, pid, exit, was_hung_up }, pty) => {
                    inheritance.runs.insert(run, InheritedRun { label, pid, exit, was_hung_up, pty });
                }
                (FromKeeper::Held { name }, Some(file)) => {
                    inheritance.files.insert(name, file);
                }
                // Without the memo, every pane would be taken for a stray, and ended.
                (FromKeeper::Held { name }, None) => bail!("too many files are open to take over {name:?}"),
                (FromKeeper::Listed, _) => return Ok((Self { link, pid, lock, in_place_of }, inheritance)),
                _ => {}
            }
        }
    }

    /// The point of no return. It is over once no other server runs.
    pub fn take_over(mut self, events: &Events) -> io::Result<KeeperLink> {
        self.link.send(&ToKeeper::Ready, None)?;
        while !matches!(self.link.receive()?, (FromKeeper::Go, _)) {}
        let ready = events.watch(self.link.socket().try_clone()?, Event::Keeper)?;
        Ok(KeeperLink { link: self.link, ready, pid: self.pid, _lock: self.lock, in_place_of: self.in_place_of })
    }
}

/// A message, and the descriptor that came with it.
pub type Received = (FromKeeper, Option<OwnedFd>);

/// The link of a server that serves.
pub struct KeeperLink {
    link: KeeperSocket,
    ready: Watched<UnixStream>,
    pub pid: u32,
    /// While this is open, no second keeper can start.
    _lock: Option<OwnedFd>,
    in_place_of: Option<PathBuf>,
}

impl KeeperLink {
    /// What to tell the user, if this server was started because an upgrade's kept crashing.
    pub fn failed_upgrade(&self) -> Option<String> {
        let binary = self.in_place_of.as_ref()?.display();
        Some(format!("the upgrade failed: {binary} kept crashing, so orca-tui {VERSION} runs again, with every pane"))
    }

    /// It goes out at the next flush, which comes only after the memo for the next server has been written.
    pub fn send(&mut self, message: &ToKeeper) {
        self.link.queue(message, None);
    }

    /// Has the keeper hold a memory file for the next server, or with `None` let go of it.
    pub fn hold(&mut self, name: String, file: Option<OwnedFd>) {
        self.link.queue(&ToKeeper::Hold { name }, file);
    }

    pub fn flush(&mut self) {
        if self.link.has_unsent() {
            // A keeper that has gone is noticed by reading.
            self.ready.write(|_| self.link.flush());
        }
    }

    /// An error means that the keeper has gone.
    pub fn next(&mut self) -> io::Result<Option<Received>> {
        loop {
            if let Some(received) = self.link.next()? {
                return Ok(Some(received));
            }
            match self.ready.read(|_| self.link.fill()) {
                Some(filled) => filled?,
                None => return Ok(None),
            }
        }
    }

    /// For the last words of this server, which nothing else has to wait for.
    fn send_and_wait(&mut self, message: &ToKeeper) -> io::Result<()> {
        self.send(message);
        self.link.socket().set_nonblocking(false)?;
        self.link.flush()
    }

    /// Has the keeper end every pane, and itself.
    pub fn quit(&mut self) {
        // A keeper that has gone has done that already.
        let _ = self.send_and_wait(&ToKeeper::Quit);
    }

    /// If it works, the keeper ends this process, so this returns only why it did not.
    ///
    /// What the keeper says meanwhile is put in `missed`. A new server hears of it anyway, and this one must not act.
    pub fn hand_over(&mut self, binary: PathBuf, missed: &mut Vec<Received>) -> String {
        let reason = self.await_failure(binary, missed).unwrap_or_else(|error| error.to_string());
        // This fails only for a descriptor that is closed.
        let _ = self.link.socket().set_nonblocking(true);
        self.ready.come_back();
        reason
    }

    fn await_failure(&mut self, binary: PathBuf, missed: &mut Vec<Received>) -> io::Result<String> {
        self.send_and_wait(&ToKeeper::HandOver { binary })?;
        loop {
            match self.link.receive()? {
                (FromKeeper::HandOverFailed { reason }, _) => return Ok(reason),
                other => missed.push(other),
            }
        }
    }
}
