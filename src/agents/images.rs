//! How a terminal agent is given an image: as its path, in a paste of its own.

use std::path::Path;

/// How many times a label stands in these rows of a composer.
pub(super) fn count_labels(rows: &[String], label: &str) -> usize {
    rows.iter().map(|row| row.matches(label).count()).sum()
}

/// The rows from the last prompt sign on. Those above have the labels of earlier prompts.
pub(super) fn from_last_sign(rows: &[String]) -> &[String] {
    &rows[rows.iter().rposition(|row| row.starts_with(['❯', '›'])).unwrap_or_default()..]
}

/// A path as a terminal pastes a file that is dropped on it, which a shell reads as one word too.
pub fn as_dropped(path: &Path) -> String {
    let mut word = String::new();
    for c in path.to_string_lossy().chars() {
        if c.is_ascii() && !c.is_ascii_alphanumeric() && !"/._-".contains(c) {
            word.push('\\');
        }
        word.push(c);
    }
    word
}
