//! Scrollback, as logical lines packed in blocks. Lines are numbered from the pane's start, and keep their number.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use super::block::{Block, Codec, Packed};

const BLOCK_BYTES: usize = 48 << 10;
/// A smaller block packs less well, but a longer tail would be written again at every checkpoint.
const MIN_BLOCK_BYTES: usize = 12 << 10;
/// Of the blocks that wait to be compressed. A checkpoint compresses them all at once.
const MAX_LATER_BLOCKS: usize = 128;
/// A longer logical line is broken, so that output with no line ends is bounded too.
const MAX_LINE_BYTES: usize = 64 << 10;
/// History holds fewer lines than its limit if they average more than this.
const MAX_AVERAGE_LINE_BYTES: usize = 2 << 10;

/// The lines that have scrolled off a screen. A clone shares the blocks.
#[derive(Clone, Debug)]
pub struct History {
    limit: usize,
    blocks: VecDeque<Block>,
    block_bytes: usize,
    /// Lines that are not packed yet, each ended by `\n`, and then the start of a line that goes on in the screen.
    tail: String,
    tail_lines: Range<u64>,
    open_line_at: usize,
    /// Lines before this one are gone.
    first: u64,
    /// Lines before this one were cleared off the screen, and do not come back when it grows.
    cleared_at: u64,
}

impl History {
    /// An empty history that keeps up to `limit` lines.
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            blocks: VecDeque::new(),
            block_bytes: 0,
            tail: String::new(),
            tail_lines: 0..0,
            open_line_at: 0,
            first: 0,
            cleared_at: 0,
        }
    }

    /// Rebuilds a history from what [`Self::blocks`] and [`Self::tail`] gave.
    pub fn from_parts(limit: usize, blocks: Vec<Block>, first: u64, tail_start: u64, tail: &str) -> Self {
        let mut history = Self { first, tail_lines: tail_start..tail_start, ..Self::new(limit) };
        let wanted = |block: &Block| block.lines.end > first && block.lines.end <= tail_start;
        history.blocks = blocks.into_iter().filter(wanted).collect();
        history.block_bytes = history.blocks.iter().map(|block| block.unpacked_len).sum();
        history.append(tail);
        history
    }

    /// Oldest first.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter()
    }

    pub(super) fn shelve(&mut self, mut shelve: impl FnMut(&Block) -> io::Result<Option<Packed>>) -> io::Result<()> {
        if self.open_line_at >= MIN_BLOCK_BYTES {
            self.pack();
        }
        self.tail.shrink_to_fit();
        for block in &mut self.blocks {
            if let Some(shelved) = shelve(block)? {
                block.packed = shelved;
            }
        }
        Ok(())
    }

    /// Takes `denser` in place of `block`, unless that has changed or moved since it was copied. Returns whether it did.
    pub(super) fn replace(&mut self, block: &Block, denser: Block) -> bool {
        let place = self.blocks.partition_point(|own| own.lines.start < block.lines.start);
        let Some(own) = self.blocks.get_mut(place).filter(|own| own.is_shelved_as(block)) else { return false };
        *own = denser;
        true
    }

    /// The number of the first line that is in no block, and the text from there on.
    pub fn tail(&self) -> (u64, &str) {
        (self.tail_lines.start, &self.tail)
    }

    /// The numbers of the complete lines.
    pub fn lines(&self) -> Range<u64> {
        self.first..self.tail_lines.end
    }

    /// Keeps up to this many lines from now on.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
        self.trim();
    }

    /// Adds a row that has left the screen. A wrapped one leaves its line open, and an empty one is a line of its own.
    pub(super) fn push_row(&mut self, row: &str, wrapped: bool) {
        if row.is_empty() && !wrapped {
            self.end_line();
        }
        self.tail.push_str(row);
        if !wrapped || self.tail.len() - self.open_line_at > MAX_LINE_BYTES {
            self.push_line_end();
        }
    }

    #[inline]
    fn push_line_end(&mut self) {
        self.tail.push('\n');
        self.on_lines_ended(1, self.tail.len());
    }

    #[inline]
    fn on_lines_ended(&mut self, count: usize, open_line_at: usize) {
        self.tail_lines.end += count as u64;
        self.open_line_at = open_line_at;
        if self.open_line_at >= BLOCK_BYTES {
            self.pack();
        }
        self.trim();
    }

    /// Adds stored text, in which each `\n` ends a line.
    fn append(&mut self, text: &str) {
        let start = self.tail.len();
        self.tail.push_str(text);
        if let Some(last) = memchr::memrchr(b'\n', text.as_bytes()) {
            self.on_lines_ended(memchr::memchr_iter(b'\n', text.as_bytes()).count(), start + last + 1);
        }
    }

    /// Whether the newest line goes on in the screen.
    pub(super) fn has_open_line(&self) -> bool {
        self.open_line_at < self.tail.len()
    }

    /// Ends the line that went on in the screen, if there is one.
    pub(super) fn end_line(&mut self) {
        if self.has_open_line() {
            self.push_line_end();
        }
    }

    /// Marks where the screen was cleared, so that a resize brings nothing older back.
    pub(super) fn note_clear(&mut self) {
        self.end_line();
        self.cleared_at = self.tail_lines.end;
    }

    fn pack(&mut self) {
        if let Some(oldest) = self.blocks.iter_mut().rev().nth(MAX_LATER_BLOCKS - 1)
            && let Packed::Later(text) = &oldest.packed
        {
            oldest.packed = Packed::Held(lz4_flex::compress(text.as_bytes()).into());
        }
        let packed = Packed::Later(self.tail[..self.open_line_at].into());
        self.blocks.push_back(Block {
            lines: self.tail_lines.clone(),
            unpacked_len: self.open_line_at,
            codec: Codec::Lz4,
            packed,
        });
        self.block_bytes += self.open_line_at;
        self.tail.drain(..self.open_line_at);
        self.tail_lines.start = self.tail_lines.end;
        self.open_line_at = 0;
    }

    #[inline]
    fn trim(&mut self) {
        self.first = self.first.max(self.tail_lines.end.saturating_sub(self.limit as u64));
        let budget = self.limit.saturating_mul(MAX_AVERAGE_LINE_BYTES).max(4 * BLOCK_BYTES);
        while let Some(block) = self.blocks.front()
            && (block.lines.end <= self.first || self.block_bytes > budget)
        {
            self.first = self.first.max(block.lines.end);
            self.block_bytes -= block.unpacked_len;
            self.blocks.pop_front();
        }
    }

    /// Forgets every line. The numbers go on.
    pub(super) fn clear(&mut self) {
        let end = self.tail_lines.end;
        *self = Self { first: end, tail_lines: end..end, ..Self::new(self.limit) };
    }

    /// Takes back the start of the line that goes on in the screen.
    pub(super) fn take_open_line(&mut self) -> String {
        self.tail.split_off(self.open_line_at)
    }

    /// Takes back the newest complete line. There must be no open one.
    pub(super) fn pop_line(&mut self) -> Option<String> {
        if self.tail_lines.end <= self.first.max(self.cleared_at) {
            return None;
        }
        if self.tail_lines.is_empty() {
            let block = self.blocks.pop_back()?;
            self.block_bytes -= block.unpacked_len;
            self.tail = block.unpack().unwrap_or_default();
            self.tail_lines = block.lines;
        }
        self.tail.pop();
        self.open_line_at = self.tail.rfind('\n').map_or(0, |end| end + 1);
        self.tail_lines.end -= 1;
        Some(self.take_open_line())
    }
}

/// Reads lines by number, unpacking one block at a time.
#[derive(Clone, Debug)]
pub struct LineReader {
    history: History,
    unpacked: String,
    unpacked_lines: Range<u64>,
    ends: Vec<usize>,
}

impl LineReader {
    pub fn new(history: History) -> Self {
        Self { history, unpacked: String::new(), unpacked_lines: 0..0, ends: Vec::new() }
    }

    /// The numbers that can be read.
    pub fn lines(&self) -> Range<u64> {
        self.history.lines()
    }

    /// The stored form of a line; empty if there is no such line.
    pub fn stored(&mut self, number: u64) -> &str {
        if !self.unpacked_lines.contains(&number) {
            let History { blocks, tail, tail_lines, .. } = &self.history;
            if let Some(block) = blocks.get(blocks.partition_point(|block| block.lines.end <= number)) {
                self.unpacked = block.unpack().unwrap_or_default();
                self.unpacked_lines = block.lines.clone();
            } else {
                self.unpacked = tail.clone();
                self.unpacked_lines = tail_lines.clone();
            }
            self.ends = memchr::memchr_iter(b'\n', self.unpacked.as_bytes()).collect();
        }
        let Some(index) = number.checked_sub(self.unpacked_lines.start).map(|index| index as usize) else { return "" };
        let Some(&end) = self.ends.get(index) else { return "" };
        &self.unpacked[index.checked_sub(1).map_or(0, |before| self.ends[before] + 1)..end]
    }

    /// The cells of a line; none if there is no such line.
    pub fn line(&mut self, number: u64) -> super::Line {
        super::Line::decode(self.stored(number))
    }
}
