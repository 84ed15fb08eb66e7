//! The user's own terminal: taking it over, and giving it back as it was found.

use std::io::{self, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, DisableMouseCapture, EnableBracketedPaste, EnableFocusChange,
    KeyboardEnhancementFlags, PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::style::{Print, ResetColor};
use crossterm::terminal::{DisableLineWrap, EnableLineWrap, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, queue, terminal};
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{LocalModes, OptionalActions, QueueSelector};

use crate::protocol::Size;
use crate::protocol::replies::{Replies, STATUS_QUERY};

/// Saves the title, and asks for modifyOtherKeys and for word of theme changes.
const MORE_MODES_ON: &str = "\x1b[22;0t\x1b[>4;2m\x1b[?2031h";
/// Ends any frame, link and scroll region, and undoes the rest.
const MORE_MODES_OFF: &str = "\x1b[?2026l\x1b]8;;\x1b\\\x1b[r\x1b[?2031l\x1b[>4m\x1b]112\x07\x1b[23;0t";
/// How long to wait for replies that are still due, from a terminal that has answered before.
const REPLY_PATIENCE: Duration = Duration::from_secs(3);
/// The same, for one that may never answer.
const FIRST_REPLY_PATIENCE: Duration = Duration::from_millis(500);
const CTRL_C: u8 = 3;
/// Linux drops the rest of a longer line, and keeps its newline.
const MAX_LINE_BYTES: usize = 4096;

/// `None` unless both stdin and stdout are a terminal.
pub fn terminal_size() -> Option<Size> {
    if io::stdin().is_terminal() { output_size() } else { None }
}

/// `None` unless stdout is a terminal.
pub fn output_size() -> Option<Size> {
    if !io::stdout().is_terminal() {
        return None;
    }
    match rustix::termios::tcgetwinsize(io::stdout()) {
        Ok(size) if size.ws_col > 0 && size.ws_row > 0 => Some(Size { cols: size.ws_col, rows: size.ws_row }),
        // A pty that nobody has sized says zero.
        _ => Some(Size::default()),
    }
}

/// Reads a line from the terminal without showing it.
pub fn read_secret(prompt: &str) -> io::Result<String> {
    let before = rustix::termios::tcgetattr(io::stdin())?;
    let mut quiet = before.clone();
    // With no signals, Ctrl-C cannot leave the terminal silent. It ends the line instead.
    quiet.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG);
    quiet.special_codes[rustix::termios::SpecialCodeIndex::VEOL] = CTRL_C;
    rustix::termios::tcsetattr(io::stdin(), OptionalActions::Now, &quiet)?;
    // With no stderr there is no prompt, and the line is still read.
    let _ = write!(io::stderr(), "{prompt}");
    let mut bytes = [0; MAX_LINE_BYTES];
    let read = rustix::io::read(io::stdin(), &mut bytes);
    rustix::termios::tcsetattr(io::stdin(), OptionalActions::Now, &before)?;
    let _ = writeln!(io::stderr());
    let line = &bytes[..read?];
    if line.ends_with(&[CTRL_C]) {
        return Err(io::ErrorKind::Interrupted.into());
    }
    if line.len() == MAX_LINE_BYTES {
        return Err(io::Error::other("it is longer than a terminal's line; pipe it in"));
    }
    String::from_utf8(line.into()).map_err(|_| io::Error::other("it is not UTF-8"))
}

/// Shared by the threads that write and read the terminal.
#[derive(Default)]
pub struct SharedReplies(Mutex<Replies>);

impl SharedReplies {
    pub fn get(&self) -> MutexGuard<'_, Replies> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The terminal opened anew, so that the server can make it non-blocking without the user's shell noticing.
/// That fails after `su`, for one.
pub fn to_lend() -> Option<OwnedFd> {
    let name = rustix::termios::ttyname(io::stdin(), Vec::new()).ok()?;
    let terminal =
        rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
            .ok()?;
    let device =
        |descriptor: BorrowedFd<'_>| rustix::fs::fstat(descriptor).ok().map(|file| (file.st_dev, file.st_rdev));
    (device(terminal.as_fd()) == device(io::stdout().as_fd())).then_some(terminal)
}

/// Writes all the bytes to the terminal, unbuffered.
pub fn write(mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(io::stdout(), bytes) {
            Ok(length) => bytes = &bytes[length..],
            // Another program may have left the terminal non-blocking.
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => {
                // An error is found again by the next write.
                let _ = rustix::event::poll(&mut [PollFd::new(&io::stdout(), PollFlags::OUT)], None);
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// While this lives, the terminal is in raw mode and on its alternate screen.
pub struct Taken {
    pub replies: Arc<SharedReplies>,
}

impl Taken {
    pub fn take() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let taken = Self { replies: Arc::default() };
        let mut bytes = Vec::new();
        let keys =
            KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES | KeyboardEnhancementFlags::REPORT_ALTERNATE_KEYS;
        queue!(
            bytes,
            EnterAlternateScreen,
            DisableLineWrap,
            EnableBracketedPaste,
            EnableFocusChange,
            PushKeyboardEnhancementFlags(keys),
            Print(MORE_MODES_ON)
        )?;
        write(&bytes)?;
        Ok(taken)
    }

    fn give_back(&self) -> io::Result<()> {
        let mut bytes = undoing_modes()?;
        let mut replies = *self.replies.get();
        let patience = if replies.ever { REPLY_PATIENCE } else { FIRST_REPLY_PATIENCE };
        if replies.ever {
            // One more query also collects the mouse and focus events that are on their way.
            bytes.extend(STATUS_QUERY.bytes());
        }
        replies.note_output(&bytes);
        write(&bytes)?;

        let stdin = io::stdin();
        let deadline = Instant::now() + patience;
        while replies.due > 0 {
            let left = deadline.saturating_duration_since(Instant::now()).try_into().ok();
            // One byte at a time, so that what the user types next is left for their shell.
            let mut byte = [0];
            let is_readable = match rustix::event::poll(&mut [PollFd::new(&stdin, PollFlags::IN)], left.as_ref()) {
                Err(rustix::io::Errno::INTR) => continue,
                ready => ready? > 0,
            };
            if !is_readable || rustix::io::read(&stdin, &mut byte)? == 0 {
                rustix::termios::tcflush(&stdin, QueueSelector::IFlush)?;
                break;
            }
            replies.note_input(&byte);
        }
        Ok(())
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        // These fail only if the terminal has gone.
        let _ = self.give_back();
        let _ = terminal::disable_raw_mode();
    }
}

/// Throws away what was typed and has not been read. A terminal that has gone holds nothing.
pub fn drop_typeahead() {
    let _ = rustix::termios::tcflush(io::stdin(), QueueSelector::IFlush);
}

fn undoing_modes() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    queue!(
        bytes,
        Print(MORE_MODES_OFF),
        ResetColor,
        DisableMouseCapture,
        DisableFocusChange,
        DisableBracketedPaste,
        PopKeyboardEnhancementFlags
    )?;
    queue!(bytes, cursor::SetCursorStyle::DefaultUserShape, cursor::Show, EnableLineWrap, LeaveAlternateScreen)?;
    Ok(bytes)
}

/// Turns off the modes that a client on another host turned on, and can no longer turn off itself.
pub fn undo_modes() -> io::Result<()> {
    write(&undoing_modes()?)
}
