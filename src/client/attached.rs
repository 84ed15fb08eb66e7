//! An attached client. It lends its terminal to the server, and only passes on signals.
//!
//! Where it cannot, it carries keys on one thread and frames on another, so that a slow terminal never holds up a key.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::host_terminal::{self, SharedReplies, Taken, terminal_size};
use super::{Exchange, Heard, Vigil, connect};
use crate::protocol::message::{FromClient, FromServer, Request};
use crate::protocol::{Failure, HostName, OrFail, descriptor, wire};
use crate::store::Paths;

/// How long a frame that is being written may hold up the way out.
const LAST_FRAME_PATIENCE: Duration = Duration::from_secs(2);
/// How often in a row a server may hang up before its hello, and the pause after each time.
const MAX_UNHEARD: u32 = 400;
const UNHEARD_PAUSE: Duration = Duration::from_millis(50);
/// These end or stop a process that does not catch them.
pub(super) const LEAVING_SIGNALS: [i32; 5] = [SIGTSTP, SIGHUP, SIGINT, SIGQUIT, SIGTERM];

pub(super) type Signals = SignalDelivery<UnixStream, SignalOnly>;

/// How an attached client came to leave its server.
pub enum Left {
    /// And why.
    Detached(String),
    /// For another host. `back` attaches here again.
    Hopped { host: HostName, args: Vec<String>, back: Vec<String> },
}

enum RelayEnd {
    /// The server let the client go.
    Sent(Result<Left, Failure>),
    /// The server has gone. Its successor can be asked this.
    Broken(Option<Vec<String>>),
    /// The server hung up before it took the request, as one does that has all the clients it takes.
    Unheard,
    /// The client is to stop, or has been stopped, and has left the server for that. This attaches again.
    Interrupted { signal: i32, resume: Option<Vec<String>> },
}

/// Runs until the client is detached, and returns why it was. The terminal is as it was found by then.
pub fn attach(paths: &Paths, exchange: Exchange, request: Request) -> Result<Left, Failure> {
    let is_away = default_signals_while_away().or_fail("cannot watch for signals")?;
    is_away.store(false, Ordering::SeqCst);
    let left = stay(paths, exchange, request);
    is_away.store(true, Ordering::SeqCst);
    left
}

/// A signal that was once caught is ignored from then on, and this process may go on to another host. While the flag
/// is set, signals act as they do by default.
pub(super) fn default_signals_while_away() -> io::Result<&'static AtomicBool> {
    static IS_AWAY: OnceLock<Arc<AtomicBool>> = OnceLock::new();
    if let Some(is_away) = IS_AWAY.get() {
        return Ok(is_away);
    }
    let is_away = IS_AWAY.get_or_init(|| Arc::new(AtomicBool::new(true)));
    for signal in LEAVING_SIGNALS {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(is_away))?;
    }
    Ok(is_away)
}

fn stay(paths: &Paths, mut exchange: Exchange, mut request: Request) -> Result<Left, Failure> {
    let signals = UnixStream::pair().and_then(|(reader, writer)| {
        Signals::with_pipe(reader, writer, SignalOnly, LEAVING_SIGNALS.into_iter().chain([SIGWINCH, SIGCONT]))
    });
    let mut signals = signals.or_fail("cannot watch for signals")?;
    let mut terminal = take_terminal(&mut signals)?;
    if request.env.contains_key(crate::protocol::message::RECONNECTED) {
        host_terminal::drop_typeahead();
    }
    let mut unheard = 0;
    loop {
        if let Some(size) = terminal_size()
            && request.terminal != Some(size)
        {
            exchange.send(&FromClient::Resize(size));
        }
        let end = relay(exchange, &terminal.replies, &mut signals).or_fail("the terminal was lost")?;
        unheard = if matches!(end, RelayEnd::Unheard) { unheard + 1 } else { 0 };
        let resume = match end {
            RelayEnd::Sent(why) => return why,
            RelayEnd::Unheard if unheard == MAX_UNHEARD => {
                return Err(super::connect::keeps_hanging_up(paths));
            }
            RelayEnd::Unheard => {
                std::thread::sleep(UNHEARD_PAUSE);
                None
            }
            RelayEnd::Broken(resume) => {
                // The next server knows nothing of what this one drew or set.
                host_terminal::write(b"\x1b[m\x1b[?25h\x1b[0 q\x1b[?1003l\x1b[?1002l\x1b[?1000l")
                    .or_fail("the terminal was lost")?;
                resume
            }
            RelayEnd::Interrupted { signal, resume } => {
                drop(terminal);
                if signal == SIGTSTP {
                    signal_hook::low_level::raise(SIGSTOP).or_fail("cannot stop")?;
                }
                terminal = take_terminal(&mut signals)?;
                resume
            }
        };
        if let Some(args) = resume {
            request.args = args;
        }
        request.terminal = terminal_size();
        let lost = || Failure::failed("the server has gone; run orca-tui to restore the sessions");
        let socket = connect::existing(paths)?.ok_or_else(lost)?;
        exchange = Exchange::open(socket, &request, Vigil::until_hello(paths));
    }
}

/// In the background, this stops the process until it is in the foreground again.
fn take_terminal(signals: &mut Signals) -> Result<Taken, Failure> {
    let terminal = Taken::take().or_fail("cannot take over the terminal")?;
    match signals.pending().find(|signal| !matches!(*signal, SIGCONT | SIGTSTP | SIGWINCH)) {
        Some(signal) => Err(detached_by(signal)),
        None => Ok(terminal),
    }
}

fn detached_by(signal: i32) -> Failure {
    Failure::failed(format!("detached by signal {signal}"))
}

/// Returns whether the server now has the terminal.
fn lend(exchange: &mut Exchange) -> bool {
    if !exchange.await_hello() {
        return false;
    }
    let terminal = host_terminal::to_lend();
    let mut bytes = Vec::new();
    wire::put_message(&mut bytes, &FromClient::Lend);
    let sent = descriptor::send(&exchange.socket, &bytes, terminal.as_ref().map(AsFd::as_fd));
    sent.is_ok() && terminal.is_some()
}

fn relay(mut exchange: Exchange, replies: &Arc<SharedReplies>, signals: &mut Signals) -> io::Result<RelayEnd> {
    let is_lent = lend(&mut exchange);
    if let Some(silence) = exchange.silence.take() {
        return Ok(RelayEnd::Sent(Err(silence)));
    }
    if exchange.server.is_none() {
        return Ok(RelayEnd::Unheard);
    }
    exchange.stop_watching();
    let socket = exchange.socket.try_clone()?;
    let (drawing_over, while_drawing) = io::pipe()?;
    crate::host::memory::give_back_free_pages();
    let counted = Arc::clone(replies);
    let drawer = std::thread::Builder::new().spawn(move || draw(exchange, &counted, while_drawing))?;
    let stopped = forward_input(&socket, drawing_over, is_lent, replies, signals);
    if let Ok(None) = stopped {
        return drawer.join().map_err(|_| io::Error::other("drawing failed"))?;
    }
    // A server that has the terminal answers by giving it back. This fails only if it has gone.
    let _ = socket.shutdown(if is_lent { Shutdown::Write } else { Shutdown::Both });
    let began = Instant::now();
    while !drawer.is_finished() && began.elapsed() < LAST_FRAME_PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
    let signal = stopped?.unwrap_or_default();
    if !matches!(signal, SIGTSTP | SIGCONT) || !drawer.is_finished() {
        return Ok(RelayEnd::Sent(Err(detached_by(signal))));
    }
    match drawer.join().map_err(|_| io::Error::other("drawing failed"))?? {
        RelayEnd::Broken(resume) => Ok(RelayEnd::Interrupted { signal, resume }),
        other => Ok(other),
    }
}

/// `news` is closed when this ends. A byte on it says that the server sends frames after all.
fn draw(mut exchange: Exchange, replies: &SharedReplies, mut news: io::PipeWriter) -> io::Result<RelayEnd> {
    let mut has_drawn = false;
    loop {
        match exchange.hear() {
            Some(Heard::Message(FromServer::Returned { replies: left })) => *replies.get() = left,
            None if let Some(failure) = exchange.silence.take() => return Ok(RelayEnd::Sent(Err(failure))),
            None => return Ok(RelayEnd::Broken(exchange.resume)),
            Some(Heard::Terminal(frame)) => {
                if !has_drawn {
                    has_drawn = true;
                    news.write_all(b".")?;
                }
                replies.get().note_output(&frame);
                host_terminal::write(&frame)?;
            }
            Some(Heard::Message(FromServer::Done { status: 0, message })) => {
                return Ok(RelayEnd::Sent(Ok(Left::Detached(message.unwrap_or_default()))));
            }
            Some(Heard::Message(FromServer::Suspend)) => {
                // This fails only for a number that is no signal.
                let _ = signal_hook::low_level::raise(SIGTSTP);
            }
            Some(Heard::Message(FromServer::Hop { host, args })) => {
                return Ok(RelayEnd::Sent(Ok(Left::Hopped { host, args, back: exchange.resume.unwrap_or_default() })));
            }
            Some(Heard::Message(FromServer::Done { message, .. })) => {
                return Ok(RelayEnd::Sent(Err(Failure::failed(message.unwrap_or_default()))));
            }
            Some(_) => {}
        }
    }
}

/// Goes on until drawing is over, or until a signal, which it returns.
fn forward_input(
    socket: &UnixStream,
    mut drawing_over: io::PipeReader,
    mut is_lent: bool,
    replies: &SharedReplies,
    signals: &mut Signals,
) -> io::Result<Option<i32>> {
    let stdin = io::stdin();
    let mut bytes = [0; 16 << 10];
    let mut frame = Vec::new();
    loop {
        let mut watched = [
            PollFd::new(&drawing_over, PollFlags::IN),
            PollFd::new(signals.get_read(), PollFlags::IN),
            PollFd::new(&stdin, PollFlags::IN),
        ];
        // The server reads the keys of a terminal that it was lent.
        let count = if is_lent { 2 } else { 3 };
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched[..count], None))?;
        let [has_news, has_signal, has_input] = watched.map(|descriptor| !descriptor.revents().is_empty());
        if has_signal {
            for signal in signals.pending() {
                if signal != SIGWINCH {
                    return Ok(Some(signal));
                }
                if let Some(size) = terminal_size() {
                    super::send(socket, &FromClient::Resize(size));
                }
            }
        }
        if has_news {
            if io::Read::read(&mut drawing_over, &mut [0])? == 0 {
                return Ok(None);
            }
            is_lent = false;
        }
        if has_input {
            let length = match rustix::io::read(&stdin, &mut bytes) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => continue,
                read => read?,
            };
            replies.get().note_input(&bytes[..length]);
            frame.clear();
            wire::put_bytes(&mut frame, wire::TERMINAL, &bytes[..length]);
            // If the server has gone, the other thread finds out.
            super::send_frames(socket, &frame);
        }
    }
}
