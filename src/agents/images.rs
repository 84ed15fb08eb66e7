//! How a terminal agent is given an image.

use std::path::Path;

use crate::protocol::Provider;

/// What the first row of a composer begins with.
const COMPOSER_MARKS: [char; 2] = ['❯', '›'];

/// What attaches one image to the prompt that is being written.
pub struct Attachment {
    /// The text of a bracketed paste of its own.
    pub paste: String,
    /// What the composer shows for each image that the CLI has taken. With `None`, Enter can follow at once.
    label: Option<&'static str>,
}

/// How this CLI takes the image in this file.
pub fn attachment(_provider: Provider, image: &Path) -> Attachment {
    // Claude Code reads the file in the background, and an Enter that comes sooner sends the prompt without it.
    Attachment { paste: as_dropped(image), label: Some("[Image") }
}

impl Attachment {
    /// Whether a screen shows that the CLI has taken this many images.
    pub fn is_taken(&self, count: usize, rows: &[String]) -> bool {
        let Some(label) = self.label else { return true };
        // The rows above the composer have the labels of earlier prompts.
        let composer = rows.iter().rposition(|row| row.starts_with(COMPOSER_MARKS)).unwrap_or_default();
        rows[composer..].iter().map(|row| row.matches(label).count()).sum::<usize>() >= count
    }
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
