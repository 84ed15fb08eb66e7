//! A pane's screen and history: bytes in; cells, replies and signals out.

mod block;
mod cells;
mod cluster;
mod colors;
mod control;
mod drawn;
mod editing;
mod emulator;
mod extras;
mod grid;
mod history;
mod lengths;
mod line;
mod modes;
mod moves;
mod overwrites;
mod page;
mod passthrough;
mod print;
mod queries;
mod reflow;
mod row;
mod scanner;
mod screen;
mod sgr;
mod snapshot;
mod stored;
mod strings;
mod style;
mod tabs;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use memchr::memmem;

use crate::protocol::Size;
pub use block::{Block, Codec, Packed, Shelf};
pub use colors::{Palette, Rgb};
use emulator::Emulator;
pub use emulator::{Cue, Cursor, Progress, Signal};
pub use history::{History, LineReader};
pub use line::{Cell, Line};
pub use modes::{Modes, Mouse, MouseEncoding};
use passthrough::Passthrough;
use scanner::{Csi, Scanner, Token};
pub use screen::Screen;
pub use snapshot::Snapshot;
pub use strings::printable;
pub use style::{Attrs, Color, Style};

/// The most output held back while a program draws inside mode 2026.
const MAX_HELD_FRAME: usize = 4 << 20;
/// How long drawing may take where it cannot wait for the next turn.
pub const LONG_TURN: Duration = Duration::from_millis(250);
/// What a sequence may cost to draw, where a byte of text costs 1.
const SEQUENCE_COST: usize = 64;
/// Reading the clock takes as long as a few sequences do.
const COST_BETWEEN_CLOCKS: usize = 32 * SEQUENCE_COST;
const FRAME_END: &[u8] = b"\x1b[?2026l";
/// A program that asks one of these inside a frame waits for the answer before it ends the frame.
const QUERIES: [&[u8]; 4] = [b"\x1b[6n", b"\x1b[c", b"\x1b[5n", b"\x1b[?2026$p"];

/// The terminal that one pane's program writes to.
pub struct Terminal {
    passthrough: Passthrough,
    scanner: Scanner,
    emulator: Emulator,
    /// Nothing has been drawn since its rows were last turned into text.
    is_packed: bool,
    /// Output of a frame that is not complete. The screen shows the frame before it.
    held: Option<Vec<u8>>,
    /// Output that there was no time for. It comes after all the rest.
    undrawn: Vec<u8>,
    turn: Turn,
    /// The cost of what has been drawn since the time was last looked at.
    since_clock: usize,
}

/// How long drawing may go on. A few bytes can ask for a great deal of work.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Endless,
    Until(Instant),
    Over,
}

impl Terminal {
    /// A blank terminal that keeps up to `scrollback` lines of history.
    #[cfg(any(test, fuzzing))]
    pub fn new(size: Size, scrollback: usize) -> Self {
        Self::with_history(size, History::new(scrollback))
    }

    pub fn with_history(size: Size, history: History) -> Self {
        let emulator = Emulator::new(size, history);
        Self {
            passthrough: Passthrough::default(),
            scanner: Scanner::default(),
            emulator,
            is_packed: false,
            held: None,
            undrawn: Vec::new(),
            turn: Turn::Endless,
            since_clock: 0,
        }
    }

    /// Takes a program's output.
    pub fn feed(&mut self, bytes: &[u8]) {
        let bytes = self.passthrough.filter(bytes);
        self.take_turn(Turn::Endless, |terminal| terminal.feed_in_order(&bytes));
    }

    /// As [`Self::feed`], but what is not drawn by `deadline` waits for the next call.
    pub fn feed_until(&mut self, bytes: &[u8], deadline: Instant) {
        let bytes = self.passthrough.filter(bytes);
        self.take_turn(Turn::Until(deadline), |terminal| terminal.feed_in_order(&bytes));
    }

    /// Whether what a program wraps in tmux's passthrough is read as its own output. If not, it is dropped.
    pub fn set_unwraps_passthrough(&mut self, unwraps: bool) {
        self.passthrough.unwraps = unwraps;
    }

    /// How much output waits for a next turn.
    pub fn undrawn(&self) -> usize {
        self.undrawn.len()
    }

    fn take_turn(&mut self, turn: Turn, work: impl FnOnce(&mut Self)) {
        self.is_packed = false;
        self.turn = turn;
        self.guarded(work);
        self.turn = Turn::Endless;
    }

    fn feed_in_order(&mut self, bytes: &[u8]) {
        let earlier = std::mem::take(&mut self.undrawn);
        self.feed_frames(&earlier);
        self.feed_frames(bytes);
    }

    pub fn screen(&self) -> Screen<'_> {
        Screen::of(&self.emulator)
    }

    /// Trades the cells of a screen that nobody looks at for its text.
    pub fn pack(&mut self) {
        self.guarded(|terminal| terminal.emulator.grid.pack());
        self.is_packed = true;
    }

    pub fn is_packed(&self) -> bool {
        self.is_packed
    }

    /// Whether output is being held back until the program ends its frame.
    pub fn holds_frame(&self) -> bool {
        self.held.is_some()
    }

    /// Counts the frames begun, so that a caller can tell one long frame from many short ones.
    pub fn frames_begun(&self) -> u64 {
        self.emulator.frames_begun
    }

    /// Draws a frame that the program never finished.
    pub fn release_frame(&mut self) {
        if let Some(held) = self.held.take() {
            self.emulator.in_frame = false;
            self.take_turn(Turn::Until(Instant::now() + LONG_TURN), |terminal| terminal.draw_whole(&held));
        }
    }

    /// A bug in emulation costs this screen, and nothing else.
    fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        if catch_unwind(AssertUnwindSafe(|| work(self))).is_err() {
            tracing::error!("terminal emulation panicked; the screen was reset");
            self.scanner = Scanner::default();
            self.held = None;
            self.undrawn.clear();
            self.emulator.start_over(self.emulator.size);
            self.emulator.signals.push(Signal::ScreenLost);
        }
    }

    fn feed_frames(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if self.turn == Turn::Over {
                return self.undrawn.extend_from_slice(bytes);
            }
            let Some(held) = &mut self.held else {
                bytes = self.draw(bytes);
                if std::mem::take(&mut self.emulator.frame_just_begun) {
                    self.held = Some(Vec::new());
                }
                continue;
            };
            let unsearched = held.len().saturating_sub(FRAME_END.len() + 1);
            held.extend_from_slice(bytes);
            let fresh = &held[unsearched..];
            let end = match memmem::find_iter(fresh, FRAME_END).last() {
                Some(at) => unsearched + at + FRAME_END.len(),
                None if held.len() > MAX_HELD_FRAME => held.len(),
                None if QUERIES.iter().any(|query| memmem::find(fresh, query).is_some()) => held.len(),
                None => return,
            };
            let held = self.held.take().unwrap_or_default();
            bytes = &bytes[bytes.len().saturating_sub(held.len() - end)..];
            self.draw_whole(&held[..end]);
            if self.emulator.in_frame && self.undrawn.is_empty() {
                self.held = Some(Vec::new());
            }
        }
    }

    fn draw_whole(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && self.turn != Turn::Over {
            bytes = self.draw(bytes);
            self.emulator.frame_just_begun = false;
        }
        self.undrawn.splice(0..0, bytes.iter().copied());
    }

    /// Draws until the bytes run out, a frame begins or the turn is over, and returns the rest.
    fn draw<'a>(&mut self, mut bytes: &'a [u8]) -> &'a [u8] {
        while !bytes.is_empty() && !self.emulator.frame_just_begun {
            let Some(token) = self.scanner.next(&mut bytes) else { continue };
            self.since_clock += match token {
                // Each character may move the rest of its row.
                Token::Text(text) | Token::Ascii(text) if self.emulator.state.modes.insert => {
                    text.len() * SEQUENCE_COST
                }
                Token::Text(text) | Token::Ascii(text) => text.len(),
                Token::Csi(Csi { last: b'm', .. }) => 0,
                _ => SEQUENCE_COST,
            };
            self.emulator.apply(token);
            if self.since_clock >= COST_BETWEEN_CLOCKS {
                self.since_clock = 0;
                if matches!(self.turn, Turn::Until(deadline) if Instant::now() > deadline) {
                    self.turn = Turn::Over;
                    break;
                }
            }
        }
        bytes
    }

    pub fn size(&self) -> Size {
        self.emulator.size
    }

    pub fn modes(&self) -> &Modes {
        &self.emulator.state.modes
    }

    /// What the program last gave as its title.
    pub fn title(&self) -> &str {
        &self.emulator.state.title
    }

    pub fn history(&self) -> &History {
        self.emulator.grid.history()
    }

    /// Lets go of each block of history that `shelve` gives another place for.
    pub fn shelve_history(
        &mut self,
        shelve: impl FnMut(&Block) -> std::io::Result<Option<Packed>>,
    ) -> std::io::Result<()> {
        self.emulator.grid.history_mut().shelve(shelve)
    }

    /// Returns whether its history still had `block`, and now has `denser` in its place.
    pub fn replace_block(&mut self, block: &Block, denser: Block) -> bool {
        self.emulator.grid.history_mut().replace(block, denser)
    }

    /// The numbers of the lines on which a shell has marked a prompt, as in [`Self::freeze`].
    pub fn prompts(&self) -> &[u64] {
        &self.emulator.state.prompts
    }

    pub fn clear_history(&mut self) {
        self.emulator.grid.history_mut().clear();
    }

    /// Keeps up to this many lines of history from now on.
    pub fn set_scrollback(&mut self, lines: usize) {
        self.emulator.grid.history_mut().set_limit(lines);
    }

    /// The screen as logical lines, with all that has left it if asked for. Later output does not change it.
    pub fn freeze(&self, with_history: bool) -> History {
        let mut frozen = if with_history { self.history().clone() } else { History::new(0) };
        frozen.set_limit(usize::MAX);
        if self.modes().alternate_screen {
            frozen.end_line();
        }
        let mut rows = self.emulator.grid.stored_rows();
        if with_history && !self.modes().alternate_screen {
            self.emulator.grid.rows_below().clone().put_after(&mut rows);
        }
        for row in rows {
            // Spaces at the end of a line never make a row, and a copy of the screen alone must have every row.
            if !with_history && !row.wrapped && Line::decode(&row.text).trimmed_len() == 0 {
                frozen.end_line();
            }
            frozen.push_row(&row.text, row.wrapped);
        }
        frozen.end_line();
        frozen
    }

    /// A stamp that grows whenever the screen or the cursor may have changed.
    pub fn revision(&self) -> u64 {
        self.emulator.damage.revision
    }

    /// Bytes to write back to the program.
    pub fn take_replies(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.emulator.replies)
    }

    /// What the program has said to the user since the last call.
    pub fn take_signals(&mut self) -> Vec<Signal> {
        std::mem::take(&mut self.emulator.signals)
    }

    /// The user's colours, with which colour queries are answered.
    pub fn set_palette(&mut self, palette: &Palette) {
        self.emulator.set_palette(palette);
    }

    /// Makes the screen ready for a new program. What it showed goes to history, unless the program will draw it again.
    pub fn begin_anew(&mut self, forget_history: bool) {
        self.end_output();
        self.guarded(|terminal| terminal.emulator.full_reset());
        if forget_history {
            self.emulator.grid.history_mut().clear();
        }
    }

    /// For a program that was killed under a shell. The shell may have asked for bracketed pastes again already.
    pub fn end_modes(&mut self) {
        self.end_output();
        if self.modes().alternate_screen {
            self.feed(b"\x1b[?1049l");
        }
        self.feed(b"\x1b[m\x1b[?25h");
        let Modes { bracketed_paste, application_cursor, application_keypad, .. } = *self.modes();
        self.emulator.state.modes =
            Modes { bracketed_paste, application_cursor, application_keypad, ..Modes::default() };
    }

    /// Writes a line of our own below what a program that has ended left on the main screen.
    pub fn say(&mut self, line: &str) {
        self.end_output();
        self.feed(b"\x1b[?1049l\x1b[!p\x1b]8;;\x1b\\");
        let below = (0..self.size().rows)
            .rfind(|&row| !self.emulator.grid.is_blank(row))
            .map(|row| format!("\x1b[{}H\r\n", row + 1));
        self.feed(format!("{}\x1b[2m{line}\x1b[m\r\n", below.unwrap_or("\x1b[H".into())).as_bytes());
        self.emulator.state.modes = Modes::default();
    }

    fn end_output(&mut self) {
        self.feed_until(&[], Instant::now() + LONG_TURN);
        self.release_frame();
        // Only output that was made to be slow is left by now.
        self.undrawn.clear();
        self.passthrough.abandon();
        self.scanner = Scanner::default();
    }
}
