//! Reads the patch that git's plumbing prints. Names and text are bytes, since neither need be UTF-8.

use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use serde::Serialize;

use super::Counts;

/// Past this many, a patch's files are only listed and counted.
const MAX_LINES: usize = 1_000_000;

/// A patch, file by file.
#[derive(Default)]
pub struct Patch {
    bytes: Vec<u8>,
    pub files: Vec<FileChange>,
}

/// What has happened to one file.
#[derive(Debug, Default)]
pub struct FileChange {
    pub path: PathBuf,
    /// What it was called before it was renamed.
    pub old_path: Option<PathBuf>,
    pub status: Status,
    /// As git writes them, such as `100755`. `None` on a side where the file is not, or where git does not say.
    pub old_mode: Option<String>,
    pub new_mode: Option<String>,
    pub content: Content,
    pub counts: Counts,
    pub lines: Vec<Line>,
}

/// What a change has done to a file as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Added,
    #[default]
    Modified,
    Deleted,
    Renamed,
}

/// Whether a file's change can be shown as lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Content {
    #[default]
    Text,
    Binary,
    TooLarge,
}

/// One line of a file's diff.
#[derive(Clone, Debug)]
pub struct Line {
    pub kind: LineKind,
    /// Its number in the new file, or in the old one if it was removed.
    pub number: u32,
    text: Range<usize>,
}

impl Line {
    /// Whether it is in the new file, at this line or after it.
    pub fn is_now_from(&self, number: u32) -> bool {
        matches!(self.kind, LineKind::Added | LineKind::Unchanged) && self.number >= number
    }
}

/// What a line of a diff is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    HunkHeader,
    Unchanged,
    Added,
    Removed,
    /// git's remark that the line before it has no newline.
    Remark,
}

impl LineKind {
    /// What a patch puts before such a line. `None` if it is no line of the file.
    pub fn sign(self) -> Option<char> {
        match self {
            Self::Unchanged => Some(' '),
            Self::Added => Some('+'),
            Self::Removed => Some('-'),
            Self::HunkHeader | Self::Remark => None,
        }
    }
}

impl Patch {
    /// It must have been made with the usual `a/` and `b/`.
    pub fn parse(bytes: Vec<u8>) -> Self {
        let mut reader = PatchReader::default();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &bytes) {
            reader.take(&bytes[start..end], start);
            start = end + 1;
        }
        Self { files: reader.files, bytes }
    }

    /// Without its sign and its newline.
    pub fn text_of(&self, line: &Line) -> &[u8] {
        &self.bytes[line.text.clone()]
    }

    pub fn counts(&self) -> Counts {
        self.files.iter().map(|file| file.counts).sum()
    }
}

#[derive(Default)]
struct PatchReader {
    files: Vec<FileChange>,
    /// The next line's number in the old file and in the new. `None` in a file's header.
    numbers: Option<(u32, u32)>,
    lines_kept: usize,
}

impl PatchReader {
    fn take(&mut self, line: &[u8], start: usize) {
        if let Some(names) = line.strip_prefix(b"diff --git ") {
            return self.begin_file(names);
        }
        if line.starts_with(b"@@ ") {
            self.numbers = Some(first_numbers(line));
        }
        let Some(file) = self.files.last_mut() else { return };
        let Some((old, new)) = &mut self.numbers else { return take_header(file, line) };
        let kind = match line.first() {
            Some(b'@') => LineKind::HunkHeader,
            Some(b'+') => LineKind::Added,
            Some(b'-') => LineKind::Removed,
            Some(b'\\') => LineKind::Remark,
            Some(_) | None => LineKind::Unchanged,
        };
        let number = if kind == LineKind::Removed { *old } else { *new };
        if matches!(kind, LineKind::Removed | LineKind::Unchanged) {
            *old = old.saturating_add(1);
        }
        if matches!(kind, LineKind::Added | LineKind::Unchanged) {
            *new = new.saturating_add(1);
        }
        file.counts.added += u64::from(kind == LineKind::Added);
        file.counts.removed += u64::from(kind == LineKind::Removed);

        if self.lines_kept == MAX_LINES {
            file.content = Content::TooLarge;
            file.lines.clear();
            return;
        }
        let sign = usize::from(kind.sign().is_some()).min(line.len());
        file.lines.push(Line { kind, number, text: start + sign..start + line.len() });
        self.lines_kept += 1;
    }

    /// Unless the file was renamed, which later lines tell, the two names are one. So each is half of the line.
    fn begin_file(&mut self, names: &[u8]) {
        self.numbers = None;
        let second = unquoted(names.get(names.len() / 2 + 1..).unwrap_or_default());
        let path = path_of(second.strip_prefix(b"b/").unwrap_or_default().into());
        // A file that has become a link, or the reverse, is told of as deleted and then added.
        if self.files.last().is_none_or(|last| last.path != path || last.status != Status::Deleted) {
            self.files.push(FileChange { path, ..FileChange::default() });
        }
    }
}

fn take_header(file: &mut FileChange, line: &[u8]) {
    let mode = |digits: &[u8]| Some(String::from_utf8_lossy(digits).into_owned());
    if let Some(digits) = line.strip_prefix(b"new file mode ") {
        file.status = if file.status == Status::Deleted { Status::Modified } else { Status::Added };
        file.new_mode = mode(digits);
    } else if let Some(digits) = line.strip_prefix(b"deleted file mode ") {
        file.status = Status::Deleted;
        file.old_mode = mode(digits);
    } else if let Some(digits) = line.strip_prefix(b"old mode ") {
        file.old_mode = mode(digits);
    } else if let Some(digits) = line.strip_prefix(b"new mode ") {
        file.new_mode = mode(digits);
    } else if let Some(name) = line.strip_prefix(b"rename from ") {
        file.status = Status::Renamed;
        file.old_path = Some(path_of(unquoted(name)));
    } else if let Some(name) = line.strip_prefix(b"rename to ") {
        file.path = path_of(unquoted(name));
    } else if line.starts_with(b"Binary files ") {
        file.content = Content::Binary;
    } else if line.starts_with(b"index ")
        && let Some(digits) = line.split(|&byte| byte == b' ').nth(2)
    {
        file.old_mode = mode(digits);
        file.new_mode = mode(digits);
    }
}

fn path_of(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

/// From `@@ -OLD,COUNT +NEW,COUNT @@`.
fn first_numbers(header: &[u8]) -> (u32, u32) {
    let header = String::from_utf8_lossy(header);
    let number = |place: usize| header.split(' ').nth(place)?.get(1..)?.split(',').next()?.parse().ok();
    (number(1).unwrap_or(0), number(2).unwrap_or(0))
}

/// git writes an unusual name as a string of C.
fn unquoted(name: &[u8]) -> Vec<u8> {
    let Some(mut rest) = name.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\"")) else { return name.into() };
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => return bytes,
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', after @ ..] => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), after)
            }
            [b'\\', letter, after @ ..] => {
                let control = b"abtnvfr".iter().zip(0x07..).find(|(known, _)| *known == letter);
                (control.map_or(*letter, |(_, byte)| byte), after)
            }
            [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}
