//! Transcripts that a CLI has compressed with zstd.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// A compressed file can be read only from its start, so it is held in memory while its messages are read.
const MAX_UNPACKED_BYTES: usize = 256 << 20;
const BLOCK_BYTES: usize = 128 << 10;
/// An empty last block, and a checksum. The decoder holds back megabytes of what it has until its frame ends.
const END_OF_FRAME: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];

/// Why unpacking stopped.
#[derive(PartialEq, Eq)]
enum Stop {
    End,
    Enough,
    Damage,
}

pub fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|kind| kind == "zst")
}

/// All of a file. If it is damaged, that is what comes before the damage, and then a line that is no record.
pub fn unpack(path: &Path) -> io::Result<Vec<u8>> {
    let (mut bytes, stop) = unpack_at_least(path, MAX_UNPACKED_BYTES + 1)?;
    if bytes.len() > MAX_UNPACKED_BYTES {
        let limit = MAX_UNPACKED_BYTES >> 20;
        return Err(io::Error::other(format!(
            "it is compressed, and holds over {limit} MiB; resume it once with the CLI itself, outside orca-tui, which unpacks it"
        )));
    }
    if stop == Stop::Damage {
        bytes.extend(b"?\n");
    }
    Ok(bytes)
}

fn unpack_at_least(path: &Path, wanted: usize) -> io::Result<(Vec<u8>, Stop)> {
    let mut source = BufReader::new(File::open(path)?);
    let mut decoder = FrameDecoder::new();
    let mut bytes = Vec::new();
    // At least this much, counting what the decoder holds back.
    let mut decoded = 0;
    while !source.fill_buf()?.is_empty() {
        if decoder.reset(&mut source).is_err() {
            return Ok((bytes, Stop::Damage));
        }
        while !decoder.is_finished() {
            let stop = if decoded >= wanted {
                Some(Stop::Enough)
            } else if decoder.decode_blocks(&mut source, BlockDecodingStrategy::UptoBytes(BLOCK_BYTES)).is_err() {
                Some(Stop::Damage)
            } else {
                None
            };
            if stop.is_some() {
                decoder.decode_blocks(&END_OF_FRAME[..], BlockDecodingStrategy::All).map_err(io::Error::other)?;
            }
            decoder.collect_to_writer(&mut bytes)?;
            if let Some(stop) = stop {
                return Ok((bytes, stop));
            }
            decoded = bytes.len().max(decoded + BLOCK_BYTES);
        }
        decoded = bytes.len();
    }
    Ok((bytes, Stop::End))
}

/// Reads a compressed file from its start, and unpacks little more than is read.
pub struct Unpacking {
    path: PathBuf,
    unpacked: io::Cursor<Vec<u8>>,
    has_more: bool,
}

impl Unpacking {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), unpacked: io::Cursor::default(), has_more: true }
    }
}

impl Read for Unpacking {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_more && self.unpacked.fill_buf()?.is_empty() {
            let wanted = BLOCK_BYTES.max(self.unpacked.get_ref().len() * 4);
            let (bytes, stop) = unpack_at_least(&self.path, wanted)?;
            *self.unpacked.get_mut() = bytes;
            self.has_more = stop == Stop::Enough;
        }
        self.unpacked.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    #[test]
    fn every_frame_is_read_and_damage_costs_only_what_follows_it() {
        let text: String = (0..100_000).map(|number| format!("line {number}\n")).collect();
        let frame = compress_to_vec(text.as_bytes(), CompressionLevel::Fastest);
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, frame.repeat(2)).unwrap();
        assert!(unpack(file.path()).unwrap() == text.repeat(2).as_bytes());
        assert!(io::read_to_string(Unpacking::new(file.path())).unwrap() == text.repeat(2));
        assert_eq!(unpack_at_least(file.path(), 1).unwrap().0.len(), BLOCK_BYTES);

        std::fs::write(&file, &frame[..frame.len() / 2]).unwrap();
        let unpacked = unpack(file.path()).unwrap();
        let saved = unpacked.strip_suffix(b"?\n").unwrap();
        assert!(saved.len() > text.len() / 4 && text.as_bytes().starts_with(saved));
    }
}
