//! Which words differ between the lines that a hunk removes and those that it puts in their place.

use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff_slices};

/// Comparing costs the square of this. Lines with more words get no marks.
const MAX_WORDS: usize = 1000;

/// For each line of one side, the bytes that the other side lacks.
pub type Marks = Vec<Vec<Range<usize>>>;

/// A run of letters and digits, or any one other character.
struct Word<'a> {
    line: usize,
    start: usize,
    text: &'a str,
}

/// Spaces are words too, so that a change of indentation shows.
fn words_of(lines: &[String]) -> Vec<Word<'_>> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let mut words = Vec::new();
    for (line, text) in lines.iter().enumerate() {
        let mut rest = text.as_str();
        while let Some(first) = rest.chars().next() {
            let length = rest.find(|c| !is_letter(c)).unwrap_or(rest.len()).max(first.len_utf8());
            words.push(Word { line, start: text.len() - rest.len(), text: &rest[..length] });
            rest = &rest[length..];
        }
    }
    words
}

fn mark(marks: &mut Marks, words: &[Word<'_>]) {
    for word in words {
        let end = word.start + word.text.len();
        match marks[word.line].last_mut() {
            Some(last) if last.end == word.start => last.end = end,
            _ => marks[word.line].push(word.start..end),
        }
    }
}

/// A line that keeps less than a third of itself is simply new, and marks would be noise.
fn unmark_new_lines(marks: &mut Marks, lines: &[String]) {
    let weight = |text: &str| text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
    for (marks, line) in marks.iter_mut().zip(lines) {
        let changed: usize = marks.iter().map(|range| weight(&line[range.clone()])).sum();
        if changed * 3 > weight(line) * 2 {
            marks.clear();
        }
    }
}

/// The marks of the old lines, and of the new.
pub fn changed(old_lines: &[String], new_lines: &[String]) -> (Marks, Marks) {
    let mut old_marks = vec![Vec::new(); old_lines.len()];
    let mut new_marks = vec![Vec::new(); new_lines.len()];
    let old = words_of(old_lines);
    let new = words_of(new_lines);
    if old.len().max(new.len()) > MAX_WORDS {
        return (old_marks, new_marks);
    }
    let old_texts: Vec<&str> = old.iter().map(|word| word.text).collect();
    let new_texts: Vec<&str> = new.iter().map(|word| word.text).collect();
    for operation in capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts) {
        if !matches!(operation, DiffOp::Equal { .. }) {
            mark(&mut old_marks, &old[operation.old_range()]);
            mark(&mut new_marks, &new[operation.new_range()]);
        }
    }
    unmark_new_lines(&mut old_marks, old_lines);
    unmark_new_lines(&mut new_marks, new_lines);
    (old_marks, new_marks)
}
