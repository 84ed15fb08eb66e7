//! Compresses the histories of hidden, quiet panes again, more tightly, off the loop and one at a time.

use std::collections::BTreeSet;

use crate::protocol::PaneId;
use crate::server::events::{Events, Jobs};
use crate::terminal::{Block, Codec, History};

/// Less than this, or than an eighth of the history, is not worth writing a pane's journal anew.
const MIN_BYTES: u64 = 64 << 10;

/// Blocks of one pane as they were, each with what is to take its place.
pub struct Squeezed {
    pub pane: PaneId,
    pub blocks: Vec<(Block, Block)>,
}

pub struct Squeezer {
    waiting: BTreeSet<PaneId>,
    is_busy: bool,
    jobs: Jobs<Squeezed>,
}

impl Squeezer {
    pub fn new(events: &Events) -> Self {
        Self { waiting: BTreeSet::new(), is_busy: false, jobs: Jobs::new(events) }
    }

    pub fn add(&mut self, pane: PaneId) {
        self.waiting.insert(pane);
    }

    /// `history_of` gives `None` for a pane that is no longer quiet.
    pub fn begin_next<'a>(&mut self, history_of: impl Fn(PaneId) -> Option<&'a History>) {
        while !self.is_busy
            && let Some(pane) = self.waiting.pop_first()
        {
            let Some(history) = history_of(pane) else { continue };
            let loose: Vec<Block> = history.blocks().filter(|block| block.codec == Codec::Lz4).cloned().collect();
            if size_of_all(loose.iter()) >= MIN_BYTES.max(size_of_all(history.blocks()) / 8) {
                self.is_busy = true;
                self.jobs.begin(move || squeeze(pane, loose));
            }
        }
    }

    pub fn take_done(&mut self) -> Option<Squeezed> {
        let done = self.jobs.take_done()?;
        self.is_busy = false;
        Some(done)
    }
}

fn size_of_all<'a>(blocks: impl Iterator<Item = &'a Block>) -> u64 {
    blocks.map(|block| block.packed.size()).sum()
}

fn squeeze(pane: PaneId, loose: Vec<Block>) -> Squeezed {
    let mut blocks = Vec::new();
    for block in loose {
        if let Some(denser) = block.deflated() {
            blocks.push((block, denser));
        }
    }
    Squeezed { pane, blocks }
}
