//! A file's bytes as they are shown: only as cells, in rows of a width, with the changed words found.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::sheet::{Place, Sheet};
use crate::agents::transcript::revealed;
use crate::changes::{FileChange, Line, LineKind, Status, words};
use crate::ui::canvas::width;

/// The rest of a longer line is left to the editor.
const MAX_LINE_BYTES: usize = 8 << 10;
/// Lines that replace as many are compared in pairs, up to this many.
const MAX_PAIRED_LINES: usize = 500;
/// Others are compared as two blocks, up to this many lines in all.
const MAX_BLOCK_LINES: usize = 60;

pub fn shown(bytes: &[u8]) -> String {
    let kept = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_LINE_BYTES)]);
    let text = revealed(&kept, &[]).replace('\t', "    ").replace('\n', "␤");
    if bytes.len() > MAX_LINE_BYTES { text + "…" } else { text }
}

pub fn name_of(file: &FileChange) -> String {
    shown(file.path.as_os_str().as_encoded_bytes())
}

/// What has happened to a file besides its lines.
pub fn remarks_on(file: &FileChange) -> Vec<String> {
    let mut remarks = Vec::new();
    match (file.status, &file.old_path) {
        (Status::Renamed, Some(old)) => remarks.push(format!("was {}", shown(old.as_os_str().as_encoded_bytes()))),
        (Status::Added, _) => remarks.push("new".into()),
        (Status::Deleted, _) => remarks.push("deleted".into()),
        (Status::Modified | Status::Renamed, _) => {}
    }
    let kind = |mode| match mode {
        "100644" => "plain",
        "100755" => "executable",
        "120000" => "link",
        "160000" => "submodule",
        other => other,
    };
    match (file.old_mode.as_deref().map(kind), file.new_mode.as_deref().map(kind)) {
        (Some(old), Some(new)) if old != new => remarks.push(format!("{old} → {new}")),
        (Some("executable"), Some(_)) => {}
        (_, Some(kind)) | (Some(kind), None) if kind != "plain" => remarks.push(kind.into()),
        _ => {}
    }
    remarks
}

/// The bytes of each row that a text takes. There is always one. A row ends after a space, if its second half has one.
pub fn rows_of(text: &str, columns: u16) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;
    let mut used = 0u16;
    let mut after_space = None;
    for (at, part) in text.grapheme_indices(true) {
        if used > 0 && used.saturating_add(width(part)) > columns {
            let end = after_space.take().unwrap_or(at);
            rows.push(start..end);
            start = end;
            used = width(&text[end..at]);
        }
        used = used.saturating_add(width(part));
        if part == " " && used > columns / 2 {
            after_space = Some(at + 1);
        }
    }
    rows.push(start..text.len());
    rows
}

/// The removed lines around a line, and the added ones that follow them.
fn block_around(lines: &[Line], at: usize) -> Option<(Vec<usize>, Vec<usize>)> {
    let is_changed = |&index: &usize| !matches!(lines[index].kind, LineKind::Unchanged | LineKind::HunkHeader);
    let before = (0..at).rev().take(2 * MAX_PAIRED_LINES).take_while(is_changed).count();
    let after = (at..lines.len()).take(2 * MAX_PAIRED_LINES).take_while(is_changed).count();
    if before + after >= 2 * MAX_PAIRED_LINES {
        return None;
    }
    let of_kind = |kind| (at - before..at + after).filter(|&index| lines[index].kind == kind).collect();
    Some((of_kind(LineKind::Removed), of_kind(LineKind::Added)))
}

/// The changed words of a line, as bytes of what is [`shown`], and those of any lines that were compared with it.
pub fn changed_words(sheet: &Sheet, file: usize, line: usize) -> Vec<(Place, Vec<Range<usize>>)> {
    let lines = &sheet.files()[file].lines;
    let Some((mut old, mut new)) = block_around(lines, line) else { return Vec::new() };
    let Some(rank) = old.binary_search(&line).or(new.binary_search(&line)).ok() else { return Vec::new() };
    if old.len() == new.len() {
        old = vec![old[rank]];
        new = vec![new[rank]];
    }
    if old.is_empty() || new.is_empty() || old.len() + new.len() > MAX_BLOCK_LINES {
        return Vec::new();
    }
    let texts =
        |side: &[usize]| side.iter().map(|&at| shown(sheet.changes.patch.text_of(&lines[at]))).collect::<Vec<_>>();
    let (old_marks, new_marks) = words::changed(&texts(&old), &texts(&new));
    let places = old.into_iter().chain(new).map(|line| Place { file, line: Some(line) });
    places.zip(old_marks.into_iter().chain(new_marks)).collect()
}
