//! All of a terminal but its history, as data: for checkpoints, and for rebuilding it at another size.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::cluster::{Cluster, SPACER};
use super::emulator::{Emulator, EmulatorState};
use super::grid::{Grid, Row};
use super::{History, LONG_TURN, Line, Modes, Terminal};
use crate::protocol::Size;

/// A terminal at one moment, without its history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub(super) size: Size,
    pub(super) main: Vec<Row>,
    /// Empty unless the alternate screen is showing.
    pub(super) alternate: Vec<Row>,
    pub(super) cursor: (u16, u16),
    pub(super) state: EmulatorState,
    /// What the next character may join, and what REP repeats.
    #[serde(default)]
    pub(super) last_cell: Cluster,
    #[serde(default)]
    last_char: Option<char>,
    /// Output that was read but not drawn: half a sequence, half a frame, or what there was no time for.
    #[serde(default)]
    unfinished: Vec<u8>,
}

impl Snapshot {
    /// Takes modes that changed after the snapshot was made.
    pub fn set_modes(&mut self, modes: Modes) {
        self.state.modes = modes;
    }
}

impl Emulator {
    /// All that [`Self::restore`] needs, apart from the history.
    pub(super) fn snapshot(&mut self) -> Snapshot {
        let mut main = self.grid.rows();
        let mut alternate = Vec::new();
        if self.state.modes.alternate_screen {
            self.grid.write(b"\x1b[?47l");
            alternate = std::mem::replace(&mut main, self.grid.rows());
            self.grid.write(b"\x1b[?47h");
        }
        let size = self.size;
        let cursor = self.grid.cursor();
        let state = self.state.clone();
        let Self { last_cell, last_char, .. } = *self;
        Snapshot { size, main, alternate, cursor, state, last_cell, last_char, unfinished: Vec::new() }
    }

    pub(super) fn rebuild(&mut self, snapshot: &Snapshot) {
        self.start_over(snapshot.size);
        self.paint_rows(&snapshot.main);
        if snapshot.state.modes.alternate_screen {
            self.switch_screen(true);
            self.paint_rows(&snapshot.alternate);
        }
        self.state = snapshot.state.clone();
        self.state.region = self.state.region.filter(|&(top, bottom)| top < bottom && bottom < self.size.rows);
        self.apply_region(self.region());
        self.grid.set_pen(&self.state.pen);
        self.return_to((snapshot.cursor.0.min(self.size.rows - 1), snapshot.cursor.1));
        self.last_cell = snapshot.last_cell;
        self.last_char = snapshot.last_char;
    }

    fn paint_rows(&mut self, rows: &[Row]) {
        let mut continues = false;
        for (index, row) in (0..self.size.rows).zip(rows) {
            let line = Line::decode(&row.text);
            let fitting = &line.cells[..Line::index_at(&line.cells, self.size.cols.into())];
            // Only text that runs over the edge marks a row as wrapped.
            let first_width = fitting.first().map_or(0, |cell| u16::from(cell.width));
            if !continues {
                self.move_to(index, 0);
            } else if first_width == 0 || self.grid.cursor().1 + first_width <= self.size.cols {
                self.wrap_without_text();
            }
            self.print_cells(fitting);
            continues = row.wrapped;
        }
    }

    /// Marks the cursor's row as wrapped, and goes to the start of the next.
    fn wrap_without_text(&mut self) {
        if self.grid.cursor().1 < self.size.cols {
            write!(self.grid, "\x1b[{}G{SPACER}", self.size.cols);
        }
        self.grid.write(b" \r\x1b[X");
    }
}

impl Terminal {
    /// Trades the cells of a screen that nobody looks at for its text, until it is next fed or read.
    pub fn pack(&mut self) {
        if self.packed.is_some() {
            return;
        }
        self.draw_pending();
        if self.held.is_none() && self.undrawn.is_empty() && self.scanner.is_idle() {
            let snapshot = self.emulator.snapshot();
            let mut trial = Self::new(self.size(), 0);
            // A few screens cannot be drawn again from their text, such as one with an empty row that wraps.
            trial.guarded(|trial| trial.emulator.rebuild(&snapshot));
            if trial.emulator.snapshot() != snapshot {
                return;
            }
            self.packed = Some(Box::new(snapshot));
            let history = std::mem::replace(self.emulator.grid.history_mut(), History::new(0));
            self.emulator.grid = Grid::new(Size { cols: 2, rows: 1 }, history);
        }
    }

    /// Whether the screen is held as text just now.
    pub fn is_packed(&self) -> bool {
        self.packed.is_some()
    }

    pub(super) fn unpack(&mut self) {
        if let Some(snapshot) = self.packed.take() {
            self.guarded(|terminal| terminal.emulator.rebuild(&snapshot));
        }
    }

    pub fn snapshot(&mut self) -> Snapshot {
        if let Some(packed) = &self.packed {
            return Snapshot::clone(packed);
        }
        self.draw_pending();
        let mut unfinished = match &self.held {
            Some(frame) => [b"\x1b[?2026h", &self.scanner.unfinished()[..], frame].concat(),
            None => self.scanner.unfinished(),
        };
        unfinished.extend_from_slice(&self.undrawn);
        Snapshot { unfinished, ..self.emulator.snapshot() }
    }

    /// The terminal that a snapshot was taken of.
    pub fn restore(snapshot: &Snapshot, history: History) -> Self {
        let mut terminal = Self::with_history(snapshot.size, history);
        terminal.guarded(|terminal| terminal.emulator.rebuild(snapshot));
        terminal.feed_until(&snapshot.unfinished, Instant::now() + LONG_TURN);
        terminal
    }

    /// Changes the size, and wraps the main screen's lines again.
    pub fn resize(&mut self, size: Size) {
        let size = size.for_screen();
        if size == self.size() {
            return;
        }
        // A frame that is being held was drawn for the old size.
        self.release_frame();
        self.draw_pending();
        self.guarded(|Self { emulator, .. }| {
            let mut snapshot = emulator.snapshot();
            super::reflow::reflow(&mut snapshot, emulator.grid.history_mut(), size);
            emulator.rebuild(&snapshot);
        });
    }
}
