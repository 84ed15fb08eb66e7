//! A pane's memory file, from which the next server gets its screen, its history and its modes.

use std::io;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::store::MemoryFile;
use crate::supervisor::Monotonic;
use crate::terminal::{Block, Codec, History, Modes, Packed, Shelf, Snapshot, Terminal};

/// A file that does not say is of version 1, which differs only in that it has no deflated blocks.
const VERSION: u8 = 2;

/// The kinds of record.
const LZ4_BLOCK: u8 = 1;
const SCREEN: u8 = 2;
const STATUS: u8 = 3;
const FORMAT: u8 = 4;
const DEFLATED_BLOCK: u8 = 5;

/// The file is written anew once it holds this much that is out of date.
const MAX_STALE_BYTES: u64 = 96 << 10;

impl Shelf for std::fs::File {
    fn read(&self, place: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.read_exact_at(&mut bytes, place.start)?;
        Ok(bytes)
    }
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    snapshot: Snapshot,
    first_line: u64,
    tail_start: u64,
    tail: String,
}

/// What is written at once, since it could not be drawn again after a crash.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct TerminalStatus {
    modes: Modes,
    #[serde(flatten)]
    input: RecentInput,
}

/// What has been typed into a pane of late. It is written only at an upgrade.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecentInput {
    /// What the program has not read.
    pub unsent: Vec<u8>,
    pub last_input: Option<Monotonic>,
}

/// The file that is being written.
#[derive(Default)]
pub struct Journal {
    file: Option<MemoryFile>,
    /// The end of the newest block that is in the file.
    last_line: u64,
    modes: Modes,
    /// The length of the file if it held nothing out of date.
    needed: u64,
}

fn append_packed(file: &mut MemoryFile, kind: u8, record: &impl Serialize) -> io::Result<u64> {
    file.append(kind, &[&lz4_flex::compress_prepend_size(&serde_json::to_vec(record)?)])
}

fn append_block(file: &mut MemoryFile, block: &Block) -> io::Result<Packed> {
    let start = block.lines.start.to_be_bytes();
    let end = block.lines.end.to_be_bytes();
    let unpacked_len = (block.unpacked_len as u64).to_be_bytes();
    let bytes = block.packed.bytes()?;
    let kind = match block.codec {
        Codec::Lz4 => LZ4_BLOCK,
        Codec::Deflate => DEFLATED_BLOCK,
    };
    file.append(kind, &[&start, &end, &unpacked_len, &bytes])?;
    Ok(Packed::Shelved(file.file().clone(), file.len() - bytes.len() as u64..file.len()))
}

impl Journal {
    fn has_room(&self, file: &MemoryFile, stale_bytes: u64) -> bool {
        file.len() <= self.needed + self.needed / 8 + stale_bytes
    }

    /// Returns whether the file holds these modes now. If not, a checkpoint is needed.
    pub fn note_modes(&mut self, modes: &Modes) -> bool {
        if self.modes == *modes {
            return true;
        }
        if self.file.as_ref().is_some_and(|file| !self.has_room(file, 2 * MAX_STALE_BYTES)) {
            return false;
        }
        let Some(file) = &mut self.file else { return false };
        let status = TerminalStatus { modes: modes.clone(), input: RecentInput::default() };
        if append_packed(file, STATUS, &status).is_err() {
            return false;
        }
        self.modes = status.modes;
        true
    }

    /// Returns the file if it is a new one, which the keeper must be given.
    pub fn checkpoint(&mut self, terminal: &mut Terminal, input: RecentInput) -> io::Result<Option<OwnedFd>> {
        let snapshot = terminal.snapshot();
        let status = TerminalStatus { modes: terminal.modes().clone(), input };
        let usable = self.take_usable_file(terminal.history());
        let is_new = usable.is_none();
        let mut file = usable.map_or_else(MemoryFile::create, Ok)?;
        terminal.shelve_history(|block| {
            if matches!(block.packed, Packed::Shelved(..)) && !is_new {
                return Ok(None);
            }
            append_block(&mut file, block).map(Some)
        })?;
        if is_new {
            file.append(FORMAT, &[&[VERSION]])?;
        }

        let history = terminal.history();
        let (tail_start, tail) = history.tail();
        let screen = Checkpoint { snapshot, first_line: history.lines().start, tail_start, tail: tail.into() };
        let latest = append_packed(&mut file, SCREEN, &screen)? + append_packed(&mut file, STATUS, &status)?;
        let shared = if is_new { Some(file.share()?) } else { None };
        *self = Self {
            file: Some(file),
            last_line: history.blocks().last().map_or(0, |block| block.lines.end),
            modes: status.modes,
            needed: latest + history.blocks().map(|block| block.packed.size()).sum::<u64>(),
        };
        Ok(shared)
    }

    /// Has the next checkpoint write a new file, for when blocks that are in this one have been replaced.
    pub fn begin_anew(&mut self) {
        self.file = None;
    }

    fn take_usable_file(&mut self, history: &History) -> Option<MemoryFile> {
        let file = self.file.take()?;
        // A resize can take lines back out of history, and the file must not hold two versions of one.
        let newest_shelved = history.blocks().filter(|block| matches!(block.packed, Packed::Shelved(..))).last();
        let is_continued = newest_shelved.map_or(0, |block| block.lines.end) == self.last_line;
        (is_continued && self.has_room(&file, MAX_STALE_BYTES)).then_some(file)
    }
}

/// A file that the last server left.
pub struct LeftJournal {
    records: Vec<(u8, Vec<u8>)>,
}

/// A pane's terminal as of its last checkpoint, with its latest modes.
pub struct LeftTerminal {
    pub terminal: Terminal,
    pub input: RecentInput,
}

impl LeftJournal {
    /// `None` if it cannot be read, or a newer version wrote it.
    pub fn read(descriptor: OwnedFd) -> Option<Self> {
        let records = MemoryFile::records(descriptor).ok()?;
        let is_newer = records.iter().any(|(kind, bytes)| *kind == FORMAT && !matches!(bytes[..], [1..=VERSION]));
        if is_newer { None } else { Some(Self { records }) }
    }

    /// The latest status. Version 0.1.0 kept the pane's agent in it too.
    pub fn status<T: DeserializeOwned>(&self) -> Option<T> {
        self.last(STATUS)
    }

    fn last<T: DeserializeOwned>(&self, wanted: u8) -> Option<T> {
        let (_, bytes) = self.records.iter().rfind(|(kind, _)| *kind == wanted)?;
        serde_json::from_slice(&lz4_flex::decompress_size_prepended(bytes).ok()?).ok()
    }

    /// `None` if any part of it does not decode.
    pub fn terminal(&self, scrollback: usize) -> Option<LeftTerminal> {
        let mut screen: Checkpoint = self.last(SCREEN)?;
        let status: TerminalStatus = self.status()?;
        let mut blocks = Vec::new();
        for (kind, bytes) in &self.records {
            match *kind {
                LZ4_BLOCK => blocks.push(read_block(Codec::Lz4, bytes)?),
                DEFLATED_BLOCK => blocks.push(read_block(Codec::Deflate, bytes)?),
                _ => {}
            }
        }
        let history = History::from_parts(scrollback, blocks, screen.first_line, screen.tail_start, &screen.tail);
        screen.snapshot.set_modes(status.modes);
        Some(LeftTerminal { terminal: Terminal::restore(&screen.snapshot, history), input: status.input })
    }
}

/// The block is unpacked once here, because later a damaged one would only read as empty lines.
fn read_block(codec: Codec, bytes: &[u8]) -> Option<Block> {
    let (header, packed) = bytes.split_first_chunk::<24>()?;
    let number = |index: usize| u64::from_be_bytes(header.as_chunks().0[index]);
    let packed = Packed::Held(packed.into());
    let block = Block { lines: number(0)..number(1), unpacked_len: number(2) as usize, codec, packed };
    block.unpack()?;
    Some(block)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_of_an_earlier_version_is_read_and_one_of_a_later_is_not() {
        for (version, is_read) in [(1, true), (VERSION, true), (VERSION + 1, false)] {
            let mut file = MemoryFile::create().unwrap();
            file.append(FORMAT, &[&[version]]).unwrap();
            assert_eq!(LeftJournal::read(file.share().unwrap()).is_some(), is_read, "version {version}");
        }
    }
}
