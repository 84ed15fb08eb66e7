//! Clusters that are too long for a cell of vt100. The cell holds the first character, and a number for the rest.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use compact_str::CompactString;

use super::cluster::{EMOJI_STYLE, FIRST_DIGIT, read_byte, spell_byte};

/// Past this the oldest are forgotten, and a cell that still has one shows its first character.
const MAX_LONG_CLUSTERS: usize = 4096;
const DIGITS: usize = 3;
const NUMBERS: u32 = 1 << (8 * DIGITS);

/// The ends of the long clusters on one screen, by number.
#[derive(Default)]
pub struct LongClusters {
    ends: VecDeque<CompactString>,
    first: u32,
    numbers: HashMap<CompactString, u32>,
}

/// Whether some of the text is kept elsewhere.
pub fn is_shortened(stored: &str) -> bool {
    stored.chars().any(|c| read_byte(FIRST_DIGIT, c).is_some())
}

impl LongClusters {
    /// What a cell holds for this cluster. It has the same width.
    pub fn shorten(&mut self, cluster: &str) -> String {
        let mut chars = cluster.chars();
        let mut short: String = chars.next().into_iter().collect();
        if chars.as_str().starts_with(EMOJI_STYLE) {
            short.extend(chars.next());
        }
        let [_, digits @ ..] = self.number(chars.as_str()).to_be_bytes();
        short.extend(digits.map(|digit| spell_byte(FIRST_DIGIT, digit)));
        short
    }

    fn number(&mut self, end: &str) -> u32 {
        if let Some(&number) = self.numbers.get(end) {
            return number;
        }
        if self.ends.len() >= MAX_LONG_CLUSTERS
            && let Some(oldest) = self.ends.pop_front()
        {
            self.numbers.remove(&oldest);
            self.first = (self.first + 1) % NUMBERS;
        }
        let number = (self.first + self.ends.len() as u32) % NUMBERS;
        self.ends.push_back(end.into());
        self.numbers.insert(end.into(), number);
        number
    }

    /// The text of a cell or a row, with each number replaced by what it stands for.
    pub fn expand<'a>(&self, stored: &'a str) -> Cow<'a, str> {
        if self.ends.is_empty() || !is_shortened(stored) {
            return Cow::Borrowed(stored);
        }
        let mut text = String::with_capacity(2 * stored.len());
        let mut number = 0;
        let mut digits = 0;
        for c in stored.chars() {
            let Some(digit) = read_byte(FIRST_DIGIT, c) else {
                text.push(c);
                continue;
            };
            number = (number << 8 | u32::from(digit)) % NUMBERS;
            digits += 1;
            if digits % DIGITS == 0
                && let Some(end) = self.ends.get((number.wrapping_sub(self.first) % NUMBERS) as usize)
            {
                text.push_str(end);
            }
        }
        Cow::Owned(text)
    }
}
