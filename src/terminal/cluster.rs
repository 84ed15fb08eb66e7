//! Which characters share a cell, and how a cell that vt100 cannot hold is spelled for it.
//!
//! vt100 adds only zero-width characters to a cell. So the later parts of an emoji are stored as stand-ins from an
//! unassigned zero-width range, and turned back whenever a cell is read.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const JOINER: char = '\u{200d}';
pub const EMOJI_STYLE: char = '\u{fe0f}';
/// Fills the last column when a wide character goes to the next row, so that the row counts as wrapped.
pub const SPACER: char = '\u{10fffd}';
/// vt100 drops U+FFFD.
const REPLACEMENT: char = '\u{10fffc}';
/// Any wide character will do: it makes room for a pair of regional indicators.
const FLAG_BASE: char = '\u{1f3f4}';
const STAND_INS: RangeInclusive<u32> = 0xe0200..=0xe0fff;
/// From here on, 256 stand-ins say how wide a tab is.
pub const FIRST_TAB_MARK: u32 = 0xe0e00;
/// From here on, 256 stand-ins spell the number of a long cluster.
pub const FIRST_DIGIT: u32 = 0xe0f00;
/// A cell of this many bytes takes no further marks. The longest emoji has 28.
pub const MAX_CELL_BYTES: usize = 64;
const JOINABLE: [RangeInclusive<u32>; 4] = [0x1f1e6..=0x1faff, 0x2600..=0x27bf, 0x2190..=0x21ff, 0x2b00..=0x2b5f];

fn is_regional(c: char) -> bool {
    ('\u{1f1e6}'..='\u{1f1ff}').contains(&c)
}

fn is_skin_tone(c: char) -> bool {
    ('\u{1f3fb}'..='\u{1f3ff}').contains(&c)
}

fn stand_in(c: char) -> Option<char> {
    let mut first = *STAND_INS.start();
    for range in JOINABLE {
        if range.contains(&u32::from(c)) {
            return char::from_u32(first + u32::from(c) - range.start());
        }
        first += range.end() - range.start() + 1;
    }
    None
}

fn stood_for(c: char) -> Option<char> {
    let mut offset = u32::from(c).checked_sub(*STAND_INS.start())?;
    for range in JOINABLE {
        let length = range.end() - range.start() + 1;
        if offset < length {
            return char::from_u32(range.start() + offset);
        }
        offset -= length;
    }
    None
}

/// What one more character does to the text.
pub enum ClusterStep {
    Skip,
    /// A new cell, of this many columns.
    Start(char, u8),
    Append(char),
    /// The narrow cell before becomes this wide one.
    Widen(CompactString),
}

/// The cell that was written last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cluster {
    base: Option<char>,
    wide: bool,
    has_marks: bool,
    has_joined: bool,
    after_joiner: bool,
}

impl Cluster {
    /// The cell that an ASCII character has just made.
    pub fn after_ascii(byte: u8) -> Self {
        Self { base: Some(char::from(byte)), ..Self::default() }
    }

    /// Takes the next character, and says what it does to the cells.
    pub fn advance(&mut self, c: char) -> ClusterStep {
        let Some(width) = c.width() else { return ClusterStep::Skip };
        if STAND_INS.contains(&u32::from(c)) {
            return ClusterStep::Skip;
        }
        if c >= JOINER
            && let Some(base) = self.base
            && let Some(step) = self.join(base, c)
        {
            return step;
        }
        match (width, c) {
            (0, EMOJI_STYLE | JOINER) if self.base.is_none() => ClusterStep::Skip,
            (0, _) => {
                self.has_marks = true;
                ClusterStep::Append(c)
            }
            _ => {
                *self = Self { base: Some(c), wide: width > 1, ..Self::default() };
                let shown = if matches!(c, '\u{fffd}' | SPACER) { REPLACEMENT } else { c };
                ClusterStep::Start(shown, width.min(2) as u8)
            }
        }
    }

    fn join(&mut self, base: char, c: char) -> Option<ClusterStep> {
        let after_joiner = std::mem::take(&mut self.after_joiner);
        if c == EMOJI_STYLE {
            if self.has_marks || !takes_emoji_style(base) || (self.wide && self.has_joined) {
                return Some(ClusterStep::Skip);
            }
            return Some(if self.wide { ClusterStep::Append(c) } else { self.widen([base, c]) });
        }
        let joined_base = stand_in(base)?;
        if is_regional(base) {
            if self.wide || !is_regional(c) {
                return None;
            }
            let second = stand_in(c)?;
            self.has_joined = true;
            return Some(self.widen([FLAG_BASE, joined_base, second]));
        }
        if c == JOINER {
            self.after_joiner = true;
            return Some(ClusterStep::Skip);
        }
        let joins = is_skin_tone(c) || (after_joiner && !is_regional(c));
        if !joins {
            return None;
        }
        let part = stand_in(c)?;
        if !self.wide && !takes_emoji_style(base) {
            return None;
        }
        self.has_joined = true;
        Some(if self.wide { ClusterStep::Append(part) } else { self.widen([base, EMOJI_STYLE, part]) })
    }

    fn widen(&mut self, cell: impl IntoIterator<Item = char>) -> ClusterStep {
        self.wide = true;
        ClusterStep::Widen(cell.into_iter().collect())
    }
}

/// Whether the text of two neighbouring cells would share one, if it were written in one go.
pub fn would_join(left: &str, right: &str) -> bool {
    let Some(next) = right.chars().next().filter(|&next| is_regional(next) || is_skin_tone(next)) else { return false };
    let mut cluster = Cluster::default();
    for c in left.chars() {
        cluster.advance(c);
    }
    !matches!(cluster.advance(next), ClusterStep::Start(..))
}

fn takes_emoji_style(base: char) -> bool {
    CompactString::from_iter([base, EMOJI_STYLE]).width() > 1
}

/// The stand-in for a byte, among the 256 that begin at `first`.
pub fn spell_byte(first: u32, byte: u8) -> char {
    char::from_u32(first + u32::from(byte)).unwrap_or_default()
}

/// The byte that [`spell_byte`] spelled as `c`.
pub fn read_byte(first: u32, c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(first)?).ok()
}

/// Whether there may be anything to turn back.
#[inline]
pub fn may_have_stand_ins(stored: &str) -> bool {
    stored.len() >= 4 && memchr::memchr2(0xf3, 0xf4, stored.as_bytes()).is_some()
}

/// Turns stand-ins back into the text that the program wrote.
#[inline]
pub fn restore(stored: &str) -> Cow<'_, str> {
    if !may_have_stand_ins(stored) {
        return Cow::Borrowed(stored);
    }
    let mut text = String::with_capacity(stored.len() + 8);
    for c in stored.chars() {
        match (c, stood_for(c)) {
            (SPACER, _) => text.push(' '),
            (REPLACEMENT, _) => text.push('\u{fffd}'),
            (_, Some(part)) if is_regional(part) || is_skin_tone(part) => {
                if text.ends_with(if is_regional(part) { FLAG_BASE } else { EMOJI_STYLE }) {
                    text.pop();
                }
                text.push(part);
            }
            (_, Some(part)) => {
                text.extend([JOINER, part]);
                if part.width() == Some(1) {
                    text.push(EMOJI_STYLE);
                }
            }
            _ if read_byte(FIRST_TAB_MARK, c).is_some() => {}
            _ => text.push(c),
        }
    }
    Cow::Owned(text)
}
