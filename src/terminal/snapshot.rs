//! All of a terminal but its history, as data: for checkpoints, and for rebuilding it at another size.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::cluster::Cluster;
use super::emulator::{Emulator, EmulatorState};
use super::page::StoredRow;
use super::passthrough::Passthrough;
use super::reflow::RowsBelow;
use super::{History, LONG_TURN, Modes, Terminal, Turn};
use crate::protocol::Size;

/// A terminal at one moment, without its history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub(super) size: Size,
    pub(super) main: Vec<StoredRow>,
    #[serde(default, skip_serializing_if = "RowsBelow::is_empty")]
    pub(super) below: RowsBelow,
    /// Empty unless the alternate screen is showing.
    pub(super) alternate: Vec<StoredRow>,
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
    pub(super) fn snapshot(&self) -> Snapshot {
        let mut main = self.grid.stored_rows();
        let mut alternate = Vec::new();
        if self.state.modes.alternate_screen {
            alternate = std::mem::replace(&mut main, self.grid.stored_hidden_rows());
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
        self.grid.page_mut().load(&snapshot.main);
        if snapshot.state.modes.alternate_screen {
            self.switch_screen(true);
            self.grid.page_mut().load(&snapshot.alternate);
        }
        self.grid.set_cursor(snapshot.cursor.0, snapshot.cursor.1);
        self.state = snapshot.state.clone();
        self.state.region = self.state.region.filter(|&(top, bottom)| top < bottom && bottom < self.size.rows);
        self.grid.rows_below_mut().clone_from(&snapshot.below);
        self.last_cell = snapshot.last_cell;
        self.last_char = snapshot.last_char;
    }
}

impl Terminal {
    pub fn snapshot(&self) -> Snapshot {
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
        self.guarded(|Self { emulator, .. }| {
            let mut snapshot = emulator.snapshot();
            super::reflow::reflow(&mut snapshot, emulator.grid.history_mut(), size);
            emulator.rebuild(&snapshot);
        });
    }
}
