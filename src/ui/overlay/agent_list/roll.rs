//! The agents that the list holds, in an order that does not change under the cursor.

use std::collections::HashMap;

use crate::ui::agents::{Address, Entry};

#[derive(Default)]
pub struct Roll {
    pub entries: Vec<Entry>,
    /// The indexes of those that the filter lets through.
    pub shown: Vec<usize>,
    /// Counted among those.
    pub cursor: usize,
    words: Vec<String>,
    pub marked: Vec<Address>,
}

impl Roll {
    pub fn chosen(&self) -> Option<&Entry> {
        self.entries.get(*self.shown.get(self.cursor)?)
    }

    /// Takes the agents as they are now, in the order that they would have in a new list.
    ///
    /// Each stays in its row. Only when there is a newcomer are those below the cursor put in order again.
    pub fn update(&mut self, mut fresh: Vec<Entry>) {
        let chosen = self.chosen().map(|entry| entry.address.clone());
        let rows: HashMap<&Address, usize> = self.entries.iter().map(|entry| &entry.address).zip(0..).collect();
        let has_newcomer = fresh.iter().any(|entry| !rows.contains_key(&entry.address));
        let last_fixed = if has_newcomer { self.shown.get(self.cursor).copied() } else { Some(usize::MAX) };
        fresh.sort_by_key(|entry| {
            let row = rows.get(&entry.address).copied();
            row.filter(|&row| Some(row) <= last_fixed).unwrap_or(usize::MAX)
        });
        self.entries = fresh;
        self.marked.retain(|marked| self.entries.iter().any(|entry| entry.address == *marked));
        self.sift(chosen.as_ref());
    }

    pub fn filter(&mut self, query: &str) {
        self.words = query.split_whitespace().map(str::to_lowercase).collect();
        self.cursor = 0;
        self.sift(None);
    }

    /// `chosen` keeps the cursor, even if it no longer matches.
    fn sift(&mut self, chosen: Option<&Address>) {
        let is_shown =
            |entry: &Entry| self.words.is_empty() || Some(&entry.address) == chosen || entry.matches(&self.words);
        self.shown = (0..self.entries.len()).filter(|&index| is_shown(&self.entries[index])).collect();
        self.step(0);
        if let Some(chosen) = chosen {
            self.choose(|entry| entry.address == *chosen);
        }
    }

    /// Puts the cursor on the first that suits. Returns whether one does.
    pub fn choose(&mut self, suits: impl Fn(&Entry) -> bool) -> bool {
        let found = self.shown.iter().position(|&index| suits(&self.entries[index]));
        self.cursor = found.unwrap_or(self.cursor);
        found.is_some()
    }

    pub fn step(&mut self, by: isize) {
        self.cursor = self.cursor.saturating_add_signed(by).min(self.shown.len().saturating_sub(1));
    }

    /// Marks the chosen one, or takes its mark away, and goes on to the next.
    pub fn toggle_mark(&mut self) {
        let Some(address) = self.chosen().map(|entry| entry.address.clone()) else { return };
        if self.marked.contains(&address) {
            self.marked.retain(|marked| *marked != address);
        } else if address.pane.is_some() {
            self.marked.push(address);
        }
        self.step(1);
    }
}
