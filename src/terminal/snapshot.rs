//! All of a terminal but its history, as data: for checkpoints, and for rebuilding it at another size.

use std::ops::Range;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::cluster::{Cluster, SPACER};
use super::emulator::{Emulator, EmulatorState};
use super::grid::{Grid, Row};
use super::passthrough::Passthrough;
use super::reflow::RowsBelow;
use super::style::{Color, Pen};
use super::{History, LONG_TURN, Line, Modes, Terminal, Turn};
use crate::protocol::Size;

/// A terminal at one moment, without its history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub(super) size: Size,
    pub(super) main: Vec<Row>,
    #[serde(default, skip_serializing_if = "RowsBelow::is_empty")]
    pub(super) below: RowsBelow,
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
    /// As it was after `unfinished`, which has been through it.
    #[serde(default)]
    passthrough: Passthrough,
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
        let below = self.grid.rows_below().clone();
        let Self { last_cell, last_char, .. } = *self;
        Snapshot {
            size,
            main,
            below,
            alternate,
            cursor,
            state,
            last_cell,
            last_char,
            unfinished: Vec::new(),
            passthrough: Passthrough::default(),
        }
    }

    pub(super) fn rebuild(&mut self, snapshot: &Snapshot) {
        self.start_over(snapshot.size);
        let mut shown = &snapshot.main;
        if snapshot.state.modes.alternate_screen {
            self.paint_rows(&snapshot.main);
            self.switch_screen(true);
            shown = &snapshot.alternate;
        }
        self.mark_place(snapshot.cursor);
        self.paint_rows(shown);
        self.state = snapshot.state.clone();
        self.state.region = self.state.region.filter(|&(top, bottom)| top < bottom && bottom < self.size.rows);
        self.apply_region(self.region());
        self.grid.write(b"\x1b8");
        self.grid.set_pen(&self.state.pen);
        self.grid.rows_below_mut().clone_from(&snapshot.below);
        self.last_cell = snapshot.last_cell;
        self.last_char = snapshot.last_char;
    }

    /// Has vt100 save a place on a blank screen. Only writing can bring about a pending wrap, so that is erased again.
    fn mark_place(&mut self, (row, col): (u16, u16)) {
        self.move_to(row, col);
        self.grid.write(if col < self.size.cols { b"\x1b7" } else { b" \x1b7\x1b[2K" });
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
        for (index, row) in (0..self.size.rows).zip(rows) {
            for gap in &row.gaps {
                self.paint_gap(index, gap);
            }
        }
        self.grid.set_pen(&Pen::default());
    }

    fn paint_gap(&mut self, row: u16, gap: &Range<u16>) {
        let Some(style) = self.grid.cell(row, gap.start).map(|cell| cell.style) else { return };
        // On the main screen a coloured blank stays a space, so that it keeps its colour in history.
        if style.bg != Color::Default && !self.state.modes.alternate_screen {
            return;
        }
        self.grid.set_pen(&Pen { style, link: None });
        self.move_to(row, gap.start);
        write!(self.grid, "\x1b[{}X", gap.len());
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
            self.guarded(Self::pack_if_exact);
        }
    }

    /// A screen keeps its cells unless it is seen to come back from its text.
    fn pack_if_exact(&mut self) {
        let snapshot = self.emulator.snapshot();
        let mut trial = Emulator::new(self.size(), History::new(0));
        trial.rebuild(&snapshot);
        if trial.snapshot() != snapshot {
            return;
        }
        self.packed = Some(Box::new(snapshot));
        let history = std::mem::replace(self.emulator.grid.history_mut(), History::new(0));
        self.emulator.grid = Grid::new(Size { cols: 2, rows: 1 }, history);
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
            return Snapshot { passthrough: self.passthrough, ..Snapshot::clone(packed) };
        }
        self.draw_pending();
        let mut unfinished = match &self.held {
            Some(frame) => [b"\x1b[?2026h", &self.scanner.unfinished()[..], frame].concat(),
            None => self.scanner.unfinished(),
        };
        unfinished.extend_from_slice(&self.undrawn);
        Snapshot { unfinished, passthrough: self.passthrough, ..self.emulator.snapshot() }
    }

    /// The terminal that a snapshot was taken of.
    pub fn restore(snapshot: &Snapshot, history: History) -> Self {
        let mut terminal = Self::with_history(snapshot.size, history);
        terminal.guarded(|terminal| terminal.emulator.rebuild(snapshot));
        let turn = Turn::Until(Instant::now() + LONG_TURN);
        terminal.take_turn(turn, |terminal| terminal.feed_in_order(&snapshot.unfinished));
        terminal.passthrough = snapshot.passthrough;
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
