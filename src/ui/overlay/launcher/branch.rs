//! The launcher's worktree: none, a branch that is proposed from the task, or one that the user names.

use crate::protocol::{Code, Key};
use crate::ui::editor::LineEditor;

const MAX_WORDS: usize = 4;
const MAX_WORD_CHARS: usize = 16;
const FILLERS: [&str; 14] =
    ["a", "an", "the", "to", "of", "in", "on", "for", "and", "is", "it", "that", "please", "with"];

pub enum BranchField {
    Off,
    /// It follows the task's words.
    Proposed,
    Named(LineEditor),
}

/// A name that git takes for a branch, whatever the text.
pub fn propose(text: &str) -> String {
    let text = text[..text.floor_char_boundary(1024)].to_lowercase().replace(['\'', '’'], "");
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty() && !FILLERS.contains(word));
    let words: Vec<String> = words.take(MAX_WORDS).map(|word| word.chars().take(MAX_WORD_CHARS).collect()).collect();
    if words.is_empty() { "task".into() } else { words.join("-") }
}

impl BranchField {
    pub fn named(branch: Option<&str>) -> Self {
        branch.map_or(Self::Off, |branch| Self::Named(LineEditor::holding(branch)))
    }

    /// What the user has written.
    pub fn written(&self) -> Option<&str> {
        match self {
            Self::Named(editor) => Some(editor.text().trim()).filter(|name| !name.is_empty()),
            Self::Off | Self::Proposed => None,
        }
    }

    pub fn is_on(&self) -> bool {
        matches!(self, Self::Proposed) || self.written().is_some()
    }

    pub fn toggle(&mut self) {
        *self = if self.is_on() { Self::Off } else { Self::Proposed };
    }

    /// A proposal that is edited becomes the user's own.
    pub fn editor(&mut self, task: &str) -> &mut LineEditor {
        match self {
            Self::Named(editor) => return editor,
            Self::Off => *self = Self::named(Some("")),
            Self::Proposed => *self = Self::named(Some(&propose(task))),
        }
        self.editor(task)
    }

    /// No branch has a space in its name, so that key is free to switch.
    pub fn on_key(&mut self, key: Key, task: &str) {
        let is_arrow = matches!(key.code, Code::Left | Code::Right);
        if self.written().is_none() && (is_arrow || key.text() == Some(' ')) {
            self.toggle();
        } else {
            self.editor(task).edit(key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_is_proposed_from_the_telling_words_of_any_task() {
        assert_eq!(propose("Please fix the login bug in the API's router"), "fix-login-bug-apis");
        assert_eq!(propose("--force ../x.lock @{1}"), "force-x-lock-1");
        assert_eq!(propose("修复 登录"), "修复-登录");
        assert_eq!(propose("?!"), "task");
    }
}
