//! The near end of an attached `--remote`. It stands between the user's terminal and `ssh`, in both directions.
//!
//! Only this end can read the user's files and clipboard, and it does so only for what it sees the user do.

mod gestures;
mod sending;
mod sieve;
#[cfg(test)]
mod tests;
mod typing;

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::atomic::Ordering;
use std::sync::mpsc;

use crossterm::terminal;
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::Pid;
use rustix::pty::OpenptFlags;
use rustix::termios::{self, OptionalActions};
use signal_hook::consts::SIGWINCH;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::attached::{LEAVING_SIGNALS, Signals, default_signals_while_away};
use super::host_terminal;
use crate::host::ssh::LAST_WORDS_PATIENCE;
use crate::protocol::HostName;
pub use gestures::ImageKeys;
use sieve::{Sieve, Sign};
use typing::{Mailbox, Typing, Word};

/// One connection to a host.
pub struct Link<'a> {
    pub host: &'a HostName,
    pub keys: &'a ImageKeys,
    /// It follows one that dropped, so what was typed meanwhile is not for it.
    pub is_back: bool,
}

/// How a connection went.
#[derive(Default)]
pub struct LinkEnd {
    /// That of `ssh`, unless it was killed.
    pub status: Option<i32>,
    /// It came to attaching.
    pub has_drawn: bool,
    /// An image was still on its way.
    pub has_lost_image: bool,
}

impl Link<'_> {
    /// Runs `ssh` to its end. The terminal's settings are as they were found by then.
    pub fn run(&self, ssh: Command) -> io::Result<LinkEnd> {
        let is_away = default_signals_while_away()?;
        let (reader, writer) = UnixStream::pair()?;
        let mut signals =
            Signals::with_pipe(reader, writer, SignalOnly, LEAVING_SIGNALS.into_iter().chain([SIGWINCH]))?;
        is_away.store(false, Ordering::SeqCst);
        let end = self.run_on_pty(ssh, &mut signals);
        is_away.store(true, Ordering::SeqCst);
        end
    }

    fn run_on_pty(&self, mut ssh: Command, signals: &mut Signals) -> io::Result<LinkEnd> {
        // Their side stays open here too, so that ours has no error to report when `ssh` closes its input.
        let (pty, theirs) = pty_like_terminal()?;
        let mut child = ssh.stdin(theirs.try_clone()?).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let end = self.carry(&mut child, &pty, signals);
        // These fail only if the terminal, or `ssh`, has gone.
        let _ = terminal::disable_raw_mode();
        if end.is_err() {
            let _ = child.kill();
        }
        let status = child.wait()?.code();
        Ok(LinkEnd { status, ..end? })
    }

    fn carry(&self, child: &mut Child, pty: &OwnedFd, signals: &mut Signals) -> io::Result<LinkEnd> {
        let (Some(drawn), Some(complaints)) = (child.stdout.take(), child.stderr.take()) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let complaints_over = show_complaints(complaints, Sieve::new(self.keys.clone()))?;
        let typing = Typing::new(self.host, self.keys.clone(), Pid::from_child(child), pty)?;
        let mailbox = typing.mailbox.clone();
        std::thread::scope(|scope| {
            let typist = std::thread::Builder::new().spawn_scoped(scope, || typing.run(signals))?;
            let has_drawn = self.show(drawn, &mailbox);
            mailbox.post(Word::Over);
            let has_lost_image = typist.join().map_err(|_| io::Error::other("reading the keys failed"))?;
            // No message comes: the channel closes.
            let _ = complaints_over.recv_timeout(LAST_WORDS_PATIENCE);
            Ok(LinkEnd { status: None, has_drawn: has_drawn?, has_lost_image })
        })
    }

    /// Copies what the host draws to the terminal. Returns whether it came to attaching.
    fn show(&self, mut drawn: impl Read, mailbox: &Mailbox) -> io::Result<bool> {
        let mut sieve = Sieve::new(self.keys.clone());
        let mut bytes = [0; 32 << 10];
        let mut is_connected = false;
        let mut has_drawn = false;
        while let Ok(length @ 1..) = drawn.read(&mut bytes) {
            if !is_connected {
                is_connected = true;
                terminal::enable_raw_mode()?;
                if self.is_back {
                    host_terminal::drop_typeahead();
                }
                mailbox.post(Word::Connected);
            }
            let sifted = sieve.sift(&bytes[..length]);
            for sign in sifted.signs {
                has_drawn |= sign == Sign::TookScreen;
                mailbox.post(Word::Sign(sign));
            }
            let _turn = io::stdout().lock();
            if host_terminal::write(&sifted.bytes).is_err() {
                break;
            }
        }
        Ok(has_drawn)
    }
}

/// A host can write to the stderr of `ssh` too. The channel that is returned closes when all has been shown.
fn show_complaints(mut complaints: ChildStderr, mut sieve: Sieve) -> io::Result<mpsc::Receiver<()>> {
    let (while_open, over) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut bytes = [0; 4 << 10];
        while let Ok(length @ 1..) = complaints.read(&mut bytes) {
            let sifted = sieve.sift(&bytes[..length]);
            // Two harmless sequences that are mixed could make another.
            let _turn = io::stdout().lock();
            // With no stderr, the rest is still read.
            let _ = io::stderr().write_all(&sifted.bytes);
        }
        drop(while_open);
    })?;
    Ok(over)
}

/// Both sides of a pty with the terminal's settings and size, which `ssh` gives to the host's. Ours does not block.
fn pty_like_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let ours = rustix::pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
    rustix::pty::grantpt(&ours)?;
    rustix::pty::unlockpt(&ours)?;
    let name = rustix::pty::ptsname(&ours, Vec::new())?;
    let theirs = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    termios::tcsetattr(&theirs, OptionalActions::Now, &termios::tcgetattr(io::stdin())?)?;
    rustix::io::ioctl_fionbio(&ours, true)?;
    copy_size(&ours)?;
    Ok((ours, theirs))
}

fn copy_size(pty: &OwnedFd) -> io::Result<()> {
    Ok(termios::tcsetwinsize(pty, termios::tcgetwinsize(io::stdin())?)?)
}
