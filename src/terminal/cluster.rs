//! Which characters share a cell.

use std::ops::RangeInclusive;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const JOINER: char = '\u{200d}';
const EMOJI_STYLE: char = '\u{fe0f}';
/// A cell of this many bytes takes nothing further. The longest emoji has 35.
pub const MAX_CELL_BYTES: usize = 64;
/// What can be a part of an emoji.
const JOINABLE: [RangeInclusive<u32>; 4] = [0x1f1e6..=0x1faff, 0x2600..=0x27bf, 0x2190..=0x21ff, 0x2b00..=0x2b5f];

fn is_regional(c: char) -> bool {
    ('\u{1f1e6}'..='\u{1f1ff}').contains(&c)
}

fn is_skin_tone(c: char) -> bool {
    ('\u{1f3fb}'..='\u{1f3ff}').contains(&c)
}

fn is_joinable(c: char) -> bool {
    JOINABLE.iter().any(|range| range.contains(&u32::from(c)))
}

fn takes_emoji_style(base: char) -> bool {
    CompactString::from_iter([base, EMOJI_STYLE]).width() > 1
}

/// Whether a cell that begins with this could be read as a part of the cell before it.
#[inline]
pub fn may_join_neighbour(first: char) -> bool {
    is_regional(first) || is_skin_tone(first)
}

#[inline(always)]
fn width_of(c: char) -> Option<usize> {
    // Rules, boxes and bars are most of what is not ASCII, and need no look-up.
    if matches!(c, ' '..='~' | '─'..='▟') { Some(1) } else { c.width() }
}

/// The width of a character that begins a cell wherever it stands, but after a joiner. vt100 would drop a U+FFFD.
#[inline(always)]
pub fn width_alone(c: char) -> Option<u8> {
    let width = width_of(c).filter(|&width| width > 0 && !may_join_neighbour(c) && c != char::REPLACEMENT_CHARACTER)?;
    Some(width.min(2) as u8)
}

/// Characters that each make a cell, so that they can be written in one piece.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub text: &'a str,
    pub width: u16,
    pub has_wide: bool,
}

impl<'a> Run<'a> {
    /// The one at the start of a text with no control characters of ASCII, as far as it fits in `room` columns.
    #[inline(always)]
    pub fn leading(text: &'a str, room: u16) -> Self {
        match text.get(..text.len().min(room.into())) {
            Some(text) if text.is_ascii() => Self { text, width: text.len() as u16, has_wide: false },
            _ => Self::measure(text, room),
        }
    }

    #[inline(always)]
    fn measure(text: &'a str, room: u16) -> Self {
        let mut width = 0;
        let mut length = 0;
        let mut has_wide = false;
        for c in text.chars() {
            let Some(own) = width_alone(c).map(u16::from).filter(|&own| own <= room - width) else { break };
            width += own;
            length += c.len_utf8();
            has_wide |= own > 1;
        }
        Self { text: &text[..length], width, has_wide }
    }

    /// Each character, with its width.
    #[inline(always)]
    pub fn cells(self) -> impl Iterator<Item = (char, u8)> {
        self.text.chars().map(move |c| (c, if self.has_wide { width_alone(c).unwrap_or(1) } else { 1 }))
    }
}

/// What one more character does to the text.
pub enum ClusterStep {
    Skip,
    /// It is a new cell, of this many columns.
    Start(u8),
    /// The cell before gets this text, and may go from narrow to wide.
    Join {
        piece: CompactString,
        widens: bool,
    },
}

/// The cell that was written last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cluster {
    base: Option<char>,
    has_marks: bool,
    has_joined: bool,
    after_joiner: bool,
    #[serde(default)]
    is_widened: bool,
    /// How many have been added to the base.
    #[serde(default)]
    bytes: u8,
}

impl Cluster {
    /// The cell that a character has just begun.
    #[inline]
    pub fn of(base: char) -> Self {
        Self { base: Some(base), ..Self::default() }
    }

    /// False once anything but a style has come after it.
    pub fn is_known(&self) -> bool {
        self.base.is_some()
    }

    /// Whether the next character may be a further part of an emoji.
    #[inline]
    pub fn awaits_part(&self) -> bool {
        self.after_joiner
    }

    /// Takes the next character, and says what it does to the cells.
    #[inline]
    pub fn advance(&mut self, c: char) -> ClusterStep {
        let Some(width) = width_of(c) else { return ClusterStep::Skip };
        let is_full = self.base.is_some_and(|base| base.len_utf8() + usize::from(self.bytes) >= MAX_CELL_BYTES);
        if c >= JOINER
            && !is_full
            && let Some(base) = self.base
            && let Some(step) = self.join(base, c)
        {
            return step;
        }
        if width > 0 {
            *self = Self::of(c);
            return ClusterStep::Start(width.min(2) as u8);
        }
        if is_full || (self.base.is_none() && matches!(c, EMOJI_STYLE | JOINER)) {
            return ClusterStep::Skip;
        }
        self.has_marks = true;
        self.after_joiner = false;
        self.add([c].into_iter().collect(), false)
    }

    /// A joiner is held back until its part comes, so that a cell never ends in one that would join the next.
    fn join(&mut self, base: char, c: char) -> Option<ClusterStep> {
        let after_joiner = std::mem::take(&mut self.after_joiner);
        let is_wide = self.is_widened || base.width() > Some(1);
        let mut piece = CompactString::default();
        if c == EMOJI_STYLE {
            if self.has_marks || !takes_emoji_style(base) || (is_wide && self.has_joined) {
                return Some(ClusterStep::Skip);
            }
            piece.push(c);
            return Some(self.add(piece, !is_wide));
        }
        if !is_joinable(base) {
            return None;
        }
        if c == JOINER && !is_regional(base) {
            self.after_joiner = true;
            return Some(ClusterStep::Skip);
        }
        let joins = if is_regional(base) {
            is_regional(c) && !is_wide
        } else {
            let is_part = is_skin_tone(c) || (after_joiner && is_joinable(c) && !is_regional(c));
            is_part && (is_wide || takes_emoji_style(base))
        };
        if !joins {
            return None;
        }
        if is_regional(c) || is_skin_tone(c) {
            piece.push(c);
        } else {
            piece = spelled_part(c, is_wide);
        }
        self.has_joined = true;
        Some(self.add(piece, !is_wide))
    }

    fn add(&mut self, piece: CompactString, widens: bool) -> ClusterStep {
        self.bytes = self.bytes.saturating_add(piece.len() as u8);
        self.is_widened |= widens;
        ClusterStep::Join { piece, widens }
    }
}

/// A further part of an emoji, with each narrow character marked as an emoji's.
fn spelled_part(part: char, base_is_wide: bool) -> CompactString {
    let mut piece = CompactString::default();
    if !base_is_wide {
        piece.push(EMOJI_STYLE);
    }
    piece.extend([JOINER, part]);
    if part.width() == Some(1) {
        piece.push(EMOJI_STYLE);
    }
    piece
}
