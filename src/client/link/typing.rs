//! The thread that carries the user's keys, the terminal's size and news of images to `ssh`.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use crossterm::terminal;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::process::{Pid, Signal};
use signal_hook::consts::{SIGTSTP, SIGWINCH};

use super::gestures::{Gesture, Gestures, ImageKeys};
use super::sending::{self, Source};
use super::sieve::Sign;
use crate::client::attached::Signals;
use crate::images::dropped;
use crate::protocol::HostName;
use crate::protocol::images::{Transfer, TransferStage};

const MAX_UNDER_WAY: usize = 4;

/// What the other threads tell this one.
pub enum Word {
    /// `ssh` is done with asking for a password, so the terminal may be read.
    Connected,
    Sign(Sign),
    Transfer(Transfer),
    Over,
}

#[derive(Clone)]
pub struct Mailbox {
    words: mpsc::Sender<Word>,
    bell: Arc<UnixStream>,
}

impl Mailbox {
    pub fn post(&self, word: Word) {
        // These fail only once the link is over.
        let _ = self.words.send(word);
        let _ = (&*self.bell).write_all(b".");
    }
}

pub struct Typing<'a> {
    host: &'a HostName,
    ssh: Pid,
    /// Our side of the terminal that `ssh` reads.
    pty: &'a OwnedFd,
    pub mailbox: Mailbox,
    words: mpsc::Receiver<Word>,
    bell: UnixStream,
    gestures: Gestures,
    last_input: Instant,
    /// What the pty has had no room for.
    outbox: Vec<u8>,
    /// It waits for the end of the sequence or the paste that the terminal is in.
    news: Vec<Transfer>,
    is_reading: bool,
    /// Otherwise the key and a drop are passed on like any input.
    host_takes_images: bool,
    last_id: u32,
    under_way: usize,
}

impl<'a> Typing<'a> {
    pub fn new(host: &'a HostName, keys: ImageKeys, ssh: Pid, pty: &'a OwnedFd) -> io::Result<Self> {
        let (sender, words) = mpsc::channel();
        let (bell, ringer) = UnixStream::pair()?;
        Ok(Self {
            host,
            ssh,
            pty,
            mailbox: Mailbox { words: sender, bell: Arc::new(ringer) },
            words,
            bell,
            gestures: Gestures::new(keys),
            last_input: Instant::now(),
            outbox: Vec::new(),
            news: Vec::new(),
            is_reading: false,
            host_takes_images: false,
            last_id: 0,
            under_way: 0,
        })
    }

    /// Goes on until the link is over. Returns whether an image was still on its way.
    pub fn run(mut self, signals: &mut Signals) -> bool {
        if self.serve(signals).is_err() {
            // With no keys, the user could not leave.
            self.signal_ssh(Signal::TERM);
        }
        self.under_way > 0
    }

    fn serve(&mut self, signals: &mut Signals) -> io::Result<()> {
        loop {
            let [has_word, has_signal, has_input] = self.wait(signals)?;
            if has_signal {
                for signal in signals.pending() {
                    self.on_signal(signal)?;
                }
            }
            if has_word && !self.take_words()? {
                return Ok(());
            }
            if has_input {
                self.read_terminal()?;
            } else if self.outbox.is_empty()
                && self.gestures.patience().is_some_and(|patience| self.last_input.elapsed() >= patience)
            {
                let gestures = self.gestures.time_out();
                self.act_on(gestures);
            }
            self.flush()?;
        }
    }

    /// Returns whether there is a word, a signal, and input.
    fn wait(&self, signals: &Signals) -> io::Result<[bool; 3]> {
        let stdin = io::stdin();
        // Input waits in the terminal while a stalled link has no room for it.
        let is_stalled = !self.outbox.is_empty();
        let mut watched = [
            PollFd::new(&self.bell, PollFlags::IN),
            PollFd::new(signals.get_read(), PollFlags::IN),
            if is_stalled { PollFd::new(self.pty, PollFlags::OUT) } else { PollFd::new(&stdin, PollFlags::IN) },
        ];
        let count = if self.is_reading { 3 } else { 2 };
        let patience = if is_stalled { None } else { self.gestures.patience() };
        let left = patience.and_then(|patience| patience.saturating_sub(self.last_input.elapsed()).try_into().ok());
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched[..count], left.as_ref()))?;
        let [has_word, has_signal, is_ready] = watched.map(|descriptor| !descriptor.revents().is_empty());
        Ok([has_word, has_signal, is_ready && !is_stalled])
    }

    fn signal_ssh(&self, signal: Signal) {
        // It is a child, and is not reaped before this thread has ended. This fails only if it has exited.
        let _ = rustix::process::kill_process(self.ssh, signal);
    }

    fn on_signal(&mut self, signal: i32) -> io::Result<()> {
        if signal != SIGWINCH {
            let was_raw = terminal::is_raw_mode_enabled()?;
            // This fails only if the terminal has gone.
            let _ = terminal::disable_raw_mode();
            if signal != SIGTSTP {
                self.signal_ssh(Signal::TERM);
            }
            signal_hook::low_level::emulate_default_handler(signal)?;
            if was_raw {
                terminal::enable_raw_mode()?;
            }
        }
        // `ssh` has had the terminal's own signal, perhaps before its pty had the new size.
        super::copy_size(self.pty)?;
        self.signal_ssh(Signal::WINCH);
        Ok(())
    }

    /// Returns whether the link goes on.
    fn take_words(&mut self) -> io::Result<bool> {
        let _rings = self.bell.read(&mut [0; 256])?;
        while let Ok(word) = self.words.try_recv() {
            match word {
                Word::Connected => self.is_reading = true,
                Word::Sign(Sign::TakesImages) => self.host_takes_images = true,
                Word::Sign(Sign::TookScreen | Sign::LeftScreen) => self.host_takes_images = false,
                Word::Transfer(transfer) => {
                    if matches!(transfer.stage, TransferStage::Stored(_) | TransferStage::Failed(_)) {
                        self.under_way -= 1;
                    }
                    self.news.push(transfer);
                }
                Word::Over => return Ok(false),
            }
        }
        Ok(true)
    }

    fn read_terminal(&mut self) -> io::Result<()> {
        let mut bytes = [0; 16 << 10];
        let length = match rustix::io::read(io::stdin(), &mut bytes) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Err(Errno::AGAIN | Errno::INTR) => return Ok(()),
            read => read?,
        };
        self.last_input = Instant::now();
        let gestures = self.gestures.feed(&bytes[..length]);
        self.act_on(gestures);
        Ok(())
    }

    fn act_on(&mut self, gestures: Vec<Gesture>) {
        for gesture in gestures {
            match gesture {
                Gesture::ImageKey(_) if self.host_takes_images => self.begin(Source::Clipboard),
                Gesture::Paste { text, .. }
                    if self.host_takes_images
                        && let Some(paths) = dropped::images_in(&text) =>
                {
                    self.begin(Source::Files(paths));
                }
                Gesture::Other(bytes) | Gesture::ImageKey(bytes) | Gesture::Paste { bytes, .. } => {
                    self.outbox.extend(bytes);
                }
            }
        }
    }

    /// The host is told in the place of the key or the drop, so it knows which pane had the focus.
    fn begin(&mut self, source: Source) {
        self.last_id = self.last_id.wrapping_add(1);
        let id = self.last_id;
        self.outbox.extend(Transfer { id, stage: TransferStage::Begun }.encode().bytes());
        if self.under_way == MAX_UNDER_WAY {
            let why = "too many images are on their way; send it again when they have come";
            return self.news.push(Transfer { id, stage: TransferStage::Failed(why.into()) });
        }
        let host = self.host.clone();
        let mailbox = self.mailbox.clone();
        let send = move || sending::send(&host, &source, |stage| mailbox.post(Word::Transfer(Transfer { id, stage })));
        match std::thread::Builder::new().spawn(send) {
            Ok(_) => self.under_way += 1,
            Err(error) => self.news.push(Transfer { id, stage: TransferStage::Failed(error.to_string()) }),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.host_takes_images {
            self.news.clear();
        } else if self.gestures.is_between_inputs() {
            self.outbox.extend(self.news.drain(..).flat_map(|transfer| transfer.encode().into_bytes()));
        }
        while !self.outbox.is_empty() {
            match rustix::io::write(self.pty, &self.outbox) {
                Ok(length) => {
                    self.outbox.drain(..length);
                }
                Err(Errno::AGAIN | Errno::INTR) => break,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}
