//! A review's rows: each file, its lines unless it is folded, and the comments among them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use memchr::memmem::Finder;

use crate::changes::{Changes, Comment, Content, FileChange, Line, LineKind, Lines, OpenComment, Patch};

/// A file whose diff is longer, or larger, is folded at first.
const FOLD_LINES: usize = 2000;
const FOLD_BYTES: usize = 256 << 10;
const MAX_QUOTED_LINES: usize = 60;
const MAX_QUOTED_LINE_BYTES: usize = 400;

/// A file, and one of its lines. Places are in the order of reading.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: usize,
    pub line: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowKind {
    File,
    /// Why the file's lines are not shown.
    Folded,
    Line,
    /// With its index.
    Comment(usize),
}

#[derive(Clone, Copy)]
pub struct Row {
    pub place: Place,
    pub kind: RowKind,
}

/// The files that the user has folded or opened: whether each is folded, and the digest of its diff then.
pub type Folds = BTreeMap<PathBuf, (bool, u64)>;

#[derive(Default)]
pub struct Sheet {
    pub changes: Changes,
    pub comments: Vec<OpenComment>,
    pub rows: Vec<Row>,
    pub folds: Folds,
    folded: Vec<bool>,
}

fn digest(patch: &Patch, file: &FileChange) -> u64 {
    let mut hasher = DefaultHasher::new();
    for line in &file.lines {
        (line.kind.sign(), patch.text_of(line)).hash(&mut hasher);
    }
    hasher.finish()
}

fn is_about(comment: &Comment, line: &Line) -> bool {
    let is_on_side = line.kind.sign().is_some() && (line.kind == LineKind::Removed) == comment.is_on_removed;
    is_on_side && comment.lines.is_some_and(|lines| lines.last == line.number)
}

impl Sheet {
    /// A fold lasts while its file's diff is the same, so what was folded as read shows again when it changes.
    pub fn new(changes: Changes, comments: Vec<OpenComment>, folds: Folds) -> Self {
        let bytes = |file: &FileChange| file.lines.iter().map(|line| changes.patch.text_of(line).len()).sum::<usize>();
        let is_large = |file: &FileChange| file.lines.len() > FOLD_LINES || bytes(file) > FOLD_BYTES;
        let is_folded = |file: &FileChange| match folds.get(&file.path) {
            Some(&(is_folded, then)) if then == digest(&changes.patch, file) => is_folded,
            Some(_) | None => is_large(file),
        };
        let folded = changes.patch.files.iter().map(is_folded).collect();
        let mut sheet = Self { changes, comments, rows: Vec::new(), folds, folded };
        sheet.lay_out();
        sheet
    }

    pub fn files(&self) -> &[FileChange] {
        &self.changes.patch.files
    }

    pub fn line(&self, place: Place) -> Option<&Line> {
        self.files().get(place.file)?.lines.get(place.line?)
    }

    /// A comment whose code is not shown goes under its file's name, and one whose file is not, on top.
    fn place_of(&self, comment: &Comment) -> Option<Place> {
        let file = self.files().iter().position(|file| file.path.to_string_lossy() == comment.file)?;
        if self.folded[file] || comment.lines_in(&self.changes.patch) != comment.lines {
            return Some(Place { file, line: None });
        }
        Some(Place { file, line: self.files()[file].lines.iter().position(|line| is_about(comment, line)) })
    }

    pub fn lay_out(&mut self) {
        let mut comments: Vec<(Option<Place>, usize)> =
            self.comments.iter().enumerate().map(|(index, open)| (self.place_of(&open.comment), index)).collect();
        comments.sort();
        let mut comments = comments.into_iter().peekable();
        let mut rows = Vec::new();
        let mut add_comments = |rows: &mut Vec<Row>, place: Option<Place>| {
            while let Some((_, index)) = comments.next_if(|(at, _)| *at == place) {
                rows.push(Row { place: place.unwrap_or_default(), kind: RowKind::Comment(index) });
            }
        };
        add_comments(&mut rows, None);
        for (file, change) in self.files().iter().enumerate() {
            let place = Place { file, line: None };
            rows.push(Row { place, kind: RowKind::File });
            add_comments(&mut rows, Some(place));
            if self.folded[file] || change.content != Content::Text {
                rows.push(Row { place, kind: RowKind::Folded });
                continue;
            }
            for line in 0..change.lines.len() {
                let place = Place { file, line: Some(line) };
                rows.push(Row { place, kind: RowKind::Line });
                add_comments(&mut rows, Some(place));
            }
        }
        self.rows = rows;
    }

    /// The row of a file's name, or of a line. A folded line has that of its file.
    pub fn row_of(&self, mut place: Place) -> usize {
        if self.folded.get(place.file) == Some(&true) {
            place.line = None;
        }
        let first = self.rows.partition_point(|row| row.place < place);
        let own = (first..self.rows.len()).find(|&row| !matches!(self.rows[row].kind, RowKind::Comment(_)));
        own.unwrap_or(self.rows.len().saturating_sub(1))
    }

    /// With `None`, it goes the other way.
    pub fn fold(&mut self, file: usize, wanted: Option<bool>) {
        if let Some(is_folded) = self.folded.get_mut(file).filter(|is_folded| wanted != Some(**is_folded)) {
            *is_folded = !*is_folded;
            let patch = &self.changes.patch;
            self.folds.insert(patch.files[file].path.clone(), (*is_folded, digest(patch, &patch.files[file])));
            self.lay_out();
        }
    }

    pub fn is_hunk(&self, row: &Row) -> bool {
        row.kind == RowKind::Line && self.line(row.place).is_some_and(|line| line.kind == LineKind::HunkHeader)
    }

    /// The next name or line that holds the query, in folded files too, and around the end. ASCII's case does not count.
    pub fn search(&self, query: &str, from: Place, forward: bool) -> Option<Place> {
        let query = query.to_ascii_lowercase();
        let finder = Finder::new(&query);
        let mut lowered = Vec::new();
        let mut holds_query = |place: &Place| {
            let name = self.files()[place.file].path.as_os_str().as_encoded_bytes();
            let text = self.line(*place).map_or(name, |line| self.changes.patch.text_of(line));
            lowered.clear();
            lowered.extend(text.iter().map(u8::to_ascii_lowercase));
            finder.find(&lowered).is_some()
        };
        let places_in = |(file, change): (usize, &FileChange)| {
            [None].into_iter().chain((0..change.lines.len()).map(Some)).map(move |line| Place { file, line })
        };
        let all = || self.files().iter().enumerate().flat_map(places_in);
        if forward {
            all().filter(|place| *place > from).chain(all().filter(|place| *place <= from)).find(&mut holds_query)
        } else {
            all().filter(|place| *place >= from).chain(all().filter(|place| *place < from)).rfind(&mut holds_query)
        }
    }

    /// A comment with no text yet, on those of these rows that are lines of `file`. With none, it is on the whole file.
    pub fn comment_on(&self, file: usize, rows: RangeInclusive<usize>) -> Option<Comment> {
        let own = self.rows.get(rows)?.iter().filter(|row| row.kind == RowKind::Line && row.place.file == file);
        let lines: Vec<&Line> =
            own.filter_map(|row| self.line(row.place)).filter(|line| line.kind.sign().is_some()).collect();
        let is_removed = |line: &&Line| line.kind == LineKind::Removed;
        let is_on_removed = !lines.is_empty() && lines.iter().all(is_removed);
        let numbers: Vec<u32> =
            lines.iter().filter(|line| is_removed(line) == is_on_removed).map(|line| line.number).collect();
        Some(Comment {
            file: self.files().get(file)?.path.to_string_lossy().into(),
            lines: numbers.first().zip(numbers.last()).map(|(&first, &last)| Lines { first, last }),
            is_on_removed,
            quote: self.quote(&lines, numbers.len() < lines.len()),
            text: String::new(),
        })
    }

    fn quote(&self, lines: &[&Line], with_signs: bool) -> String {
        let mut quote = String::new();
        for line in lines.iter().take(MAX_QUOTED_LINES) {
            if with_signs {
                quote.extend(line.kind.sign());
            }
            let text = self.changes.patch.text_of(line);
            quote += &String::from_utf8_lossy(&text[..text.len().min(MAX_QUOTED_LINE_BYTES)]).replace('\r', "");
            quote += if text.len() > MAX_QUOTED_LINE_BYTES { "…\n" } else { "\n" };
        }
        if lines.len() > MAX_QUOTED_LINES {
            quote += "…\n";
        }
        quote
    }

    /// The line of the file as it is now that is nearest to a place.
    pub fn number_near(&self, place: Place) -> u32 {
        let lines = self.files().get(place.file).map_or(&[][..], |file| &file.lines);
        let (before, after) = lines.split_at(place.line.unwrap_or(0).min(lines.len()));
        let is_there = |line: &&Line| line.is_now_from(1);
        after.iter().find(is_there).or(before.iter().rfind(is_there)).map_or(1, |line| line.number)
    }
}
