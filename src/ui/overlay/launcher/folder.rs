//! The launcher's folder, with the recent ones and completion. The server looks at the disk for it.

use crate::protocol::{Key, PaneId};
use crate::ui::editor::LineEditor;

/// What the form wants to know of the disk.
pub struct FolderQuery {
    /// A relative path starts from its folder.
    pub pane: PaneId,
    pub typed: String,
    pub wants_recent: bool,
}

/// What the disk says of the text that was typed.
#[derive(Default)]
pub struct FolderFacts {
    pub typed: String,
    /// The folders that begin so, as they would be typed.
    pub completions: Vec<String>,
    /// Where a new branch would begin. `None` outside a repository with a commit.
    pub head: Option<String>,
    /// Newest first.
    pub recent: Vec<String>,
}

pub struct FolderField {
    pub editor: LineEditor,
    facts: Option<FolderFacts>,
    recent: Vec<String>,
    is_asking: bool,
    /// The user has typed in it, so Tab completes.
    is_edited: bool,
    /// While `C-r` goes through the suggestions, they stay as they were.
    cycled: Option<Vec<String>>,
}

impl FolderField {
    pub fn holding(text: &str) -> Self {
        let editor = LineEditor::holding(text);
        Self { editor, facts: None, recent: Vec::new(), is_asking: false, is_edited: false, cycled: None }
    }

    pub fn next_query(&mut self, pane: PaneId) -> Option<FolderQuery> {
        if self.is_asking || self.facts().is_some() {
            return None;
        }
        self.is_asking = true;
        Some(FolderQuery { pane, typed: self.editor.text().into(), wants_recent: self.facts.is_none() })
    }

    pub fn take_facts(&mut self, mut facts: FolderFacts) {
        self.is_asking = false;
        self.recent.append(&mut facts.recent);
        self.facts = Some(facts);
    }

    /// Those of the text as it is now.
    pub fn facts(&self) -> Option<&FolderFacts> {
        self.facts.as_ref().filter(|facts| facts.typed == self.editor.text())
    }

    pub fn suggestions(&self) -> Vec<String> {
        if let Some(cycled) = &self.cycled {
            return cycled.clone();
        }
        let typed = self.editor.text();
        let mut all = Vec::new();
        if self.is_edited {
            all.extend(self.facts().iter().flat_map(|facts| facts.completions.iter().cloned()));
        }
        for recent in &self.recent {
            let is_new = recent != typed && !all.contains(&format!("{recent}/"));
            if is_new && (!self.is_edited || recent.contains(typed)) {
                all.push(recent.clone());
            }
        }
        all
    }

    /// Types what all completions begin with. Returns whether Tab has been used for that.
    pub fn complete(&mut self) -> bool {
        if !std::mem::take(&mut self.is_edited) {
            return false;
        }
        let Some((first, others)) = self.facts().and_then(|facts| facts.completions.split_first()) else {
            return false;
        };
        let mut shared = first.clone();
        while !others.iter().all(|other| other.starts_with(&shared)) {
            shared.pop();
        }
        self.is_edited = shared.len() > self.editor.text().len();
        self.editor = LineEditor::holding(&shared);
        self.is_edited
    }

    pub fn insert(&mut self, text: &str) {
        self.editor.insert(text);
        self.note_edit();
    }

    fn note_edit(&mut self) {
        self.is_edited = true;
        self.cycled = None;
    }

    pub fn on_key(&mut self, key: Key) {
        if key != Key::ctrl('r') {
            self.editor.edit(key);
            return self.note_edit();
        }
        let mut suggestions = self.suggestions();
        if suggestions.is_empty() {
            return;
        }
        suggestions.push(self.editor.text().into());
        self.editor = LineEditor::holding(&suggestions.remove(0));
        self.is_edited = false;
        self.cycled = Some(suggestions);
    }
}
