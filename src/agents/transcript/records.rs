//! A transcript's file as records, one line of JSON each.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::compressed::{self, Unpacking, is_compressed};

const CHUNK: usize = 256 << 10;
/// A longer record is not read.
const MAX_RECORD_BYTES: usize = 32 << 20;
/// How the CLIs begin the records that matter.
const OPENINGS: [&str; 2] = ["{\"parentUuid\":", "{\"timestamp\":"];

/// One line of a transcript.
pub struct RecordLine {
    /// Where it begins in its file.
    pub at: u64,
    /// Empty if it is too long to read.
    pub bytes: Vec<u8>,
}

impl RecordLine {
    pub fn holds(&self, mark: &str) -> bool {
        memmem::find(&self.bytes, mark.as_bytes()).is_some()
    }

    /// Whether it has both ends of a record, which is all that is asked of one that would not be shown.
    pub fn looks_whole(&self) -> bool {
        let bytes = self.bytes.trim_ascii();
        bytes.starts_with(b"{") && bytes.ends_with(b"}")
    }

    /// After a crash in mid-write, the next record goes on the same line. This is that record.
    pub fn record_after_damage(&self) -> Option<Value> {
        let start = OPENINGS.iter().filter_map(|opening| memmem::rfind(&self.bytes, opening.as_bytes())).max()?;
        parse(&self.bytes[start..])
    }
}

/// Text that is not valid Unicode gets replacement characters. JavaScript writes it when it cuts an emoji in two.
pub fn parse(line: &[u8]) -> Option<Value> {
    if let Ok(record) = serde_json::from_slice(line) {
        return Some(record);
    }
    serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(line))).ok()
}

/// JSON with the replacement character for each half of a pair that stands alone.
pub fn without_lone_surrogates(mut json: &str) -> String {
    let escaped_unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    while let Some(at) = json.find('\\') {
        let (before, escape) = json.split_at(at);
        mended.push_str(before);
        let (kept, length) = match escaped_unit(escape) {
            Some(0xd800..=0xdbff) if matches!(escaped_unit(&escape[6..]), Some(0xdc00..=0xdfff)) => (&escape[..12], 12),
            Some(0xd800..=0xdfff) => ("\u{fffd}", 6),
            _ if escape.starts_with("\\\\") => ("\\\\", 2),
            _ => ("\\", 1),
        };
        mended.push_str(kept);
        json = &escape[length..];
    }
    mended + json
}

/// The records near the start of a file that hold one of `marks`. Others are not parsed, and broken ones are skipped.
pub fn first_with(path: &Path, marks: &'static [&str]) -> impl Iterator<Item = Value> + use<> {
    let source: Box<dyn Read> = if is_compressed(path) {
        Box::new(Unpacking::new(path))
    } else if let Ok(file) = File::open(path) {
        Box::new(file)
    } else {
        Box::new(io::empty())
    };
    let lines = BufReader::new(source.take(MAX_RECORD_BYTES as u64)).split(b'\n').map_while(Result::ok);
    let marked = lines.filter(|line| marks.iter().any(|mark| memmem::find(line, mark.as_bytes()).is_some()));
    marked.filter_map(|line| parse(&line))
}

enum Contents {
    File(File),
    Unpacked(Vec<u8>),
}

/// The lines of a file, last first. Blank ones are left out, and so is a last one that is still being written.
pub struct LinesBackwards {
    contents: Contents,
    /// Where `unread` begins.
    start: u64,
    unread: Vec<u8>,
    ends_in: LineKind,
}

/// The kind of line that the unread part of a file ends in.
#[derive(Clone, Copy)]
enum LineKind {
    Last,
    Whole,
    Overlong,
}

impl LinesBackwards {
    /// Reads what comes before `end`.
    pub fn new(path: &Path, end: u64) -> io::Result<Self> {
        let (length, contents) = if is_compressed(path) {
            let bytes = compressed::unpack(path)?;
            (bytes.len() as u64, Contents::Unpacked(bytes))
        } else {
            let file = File::open(path)?;
            (file.metadata()?.len(), Contents::File(file))
        };
        Ok(Self { contents, start: length.min(end), unread: Vec::new(), ends_in: LineKind::Last })
    }

    fn read_earlier(&mut self) -> io::Result<()> {
        // Doubling keeps the copying in proportion to the line.
        let wanted = CHUNK.max(self.unread.len()).min(MAX_RECORD_BYTES - self.unread.len());
        let length = self.start.min(wanted as u64) as usize;
        self.start -= length as u64;
        let mut earlier = vec![0; length];
        match &self.contents {
            Contents::File(file) => file.read_exact_at(&mut earlier, self.start)?,
            Contents::Unpacked(bytes) => earlier.copy_from_slice(&bytes[self.start as usize..][..length]),
        }
        earlier.append(&mut self.unread);
        self.unread = earlier;
        Ok(())
    }

    /// Takes the line that begins at this place in `unread`, unless it is one to leave out.
    fn take_line(&mut self, from: usize) -> Option<RecordLine> {
        let line = RecordLine { at: self.start + from as u64, bytes: self.unread.split_off(from) };
        self.unread.pop();
        match std::mem::replace(&mut self.ends_in, LineKind::Whole) {
            LineKind::Overlong => Some(RecordLine { bytes: Vec::new(), ..line }),
            LineKind::Whole if !line.bytes.trim_ascii().is_empty() => Some(line),
            LineKind::Last if serde_json::from_slice::<IgnoredAny>(&line.bytes).is_ok() => Some(line),
            LineKind::Whole | LineKind::Last => None,
        }
    }
}

impl Iterator for LinesBackwards {
    type Item = RecordLine;

    fn next(&mut self) -> Option<RecordLine> {
        loop {
            if let Some(at) = memchr::memrchr(b'\n', &self.unread) {
                if let Some(line) = self.take_line(at + 1) {
                    return Some(line);
                }
            } else if self.start == 0 {
                return self.take_line(0);
            } else if self.unread.len() >= MAX_RECORD_BYTES {
                self.unread = Vec::new();
                self.ends_in = LineKind::Overlong;
            } else if self.read_earlier().is_err() {
                // All that is left counts as one damaged line.
                self.start = 0;
                self.ends_in = LineKind::Whole;
                self.unread = b"?".into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_any_length_come_back_in_reverse_without_an_unfinished_last_one() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..30 {
            let mut line = || vec![random.u8(b'a'..=b'z'); [0, 1, 50, CHUNK - 1, CHUNK, 3 * CHUNK][random.usize(..6)]];
            let text = [line(), line(), line(), line()].join(&b'\n');
            std::fs::write(&file, &text).unwrap();
            let found: Vec<_> = LinesBackwards::new(file.path(), u64::MAX).unwrap().collect();
            let whole = text.rsplit(|&byte| byte == b'\n').skip(1).filter(|line| !line.is_empty());
            assert!(found.iter().map(|line| &line.bytes[..]).eq(whole));
            assert!(found.iter().all(|line| text[line.at as usize..].starts_with(&line.bytes)));
        }
    }

    #[test]
    fn only_what_is_not_unicode_is_replaced() {
        let line = [br#""\ud83d \ud83d\ud83d\ude00 \ude00 \\ud83d \u00e9"#, &b"\xff\""[..]].concat();
        assert_eq!(parse(&line).unwrap(), "\u{fffd} \u{fffd}😀 \u{fffd} \\ud83d é\u{fffd}");
        for broken in ["\"\\", "\"\\ud8", "\"\\ud83d\\u", "\"\\ud83é", "\"\\é"] {
            assert_eq!(parse(broken.as_bytes()), None);
        }
    }
}
