//! The target for what is typed in tmux's language.

use crate::tmux::{self, Format, Values};

/// Every variable and option holds the whole input, so that a format also meets itself as a value.
struct Mirror<'a>(&'a str);

impl Values for Mirror<'_> {
    fn value(&self, _name: &str) -> Option<String> {
        Some(self.0.into())
    }
}

/// The text is read as commands, and each of its lines as a format and as a style.
pub fn tmux_words(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    if let Ok(commands) = tmux::commands_of(&text, &|_| None) {
        let _ = tmux::translate_with_branches(&commands);
    }
    for line in text.lines() {
        let _ = tmux::restyle(Default::default(), line, Default::default());
        if let Ok(format) = Format::parse(line) {
            let _ = format.shell_line(&Mirror(line));
        }
    }
}
