//! Takes tmux's passthrough wrappers, `ESC P tmux; ... ESC \`, out of a program's output before anything else reads it.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

const ESC: u8 = 0x1b;
const OPENING: &[u8] = b"\x1bPtmux;";
static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(OPENING));

/// Follows the wrappers from one read to the next. It holds no output but the start of an opening.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Passthrough {
    /// Whether what is in a wrapper is kept. A change counts from the next wrapper.
    pub unwraps: bool,
    place: Place,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Place {
    #[default]
    Outside,
    /// After this many bytes of what may be an opening.
    Opening(usize),
    Inside {
        keeps: bool,
    },
    InsideAfterEscape {
        keeps: bool,
    },
}

impl Passthrough {
    /// The output without its wrappers.
    pub fn filter<'a>(&mut self, mut bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut plain: &[u8] = &[];
        if self.place == Place::Outside {
            plain = self.take_plain(&mut bytes);
        }
        let mut output = Cow::Borrowed(plain);
        while !bytes.is_empty() {
            let kept = self.take(&mut bytes);
            if !kept.is_empty() {
                output.to_mut().extend_from_slice(kept);
            }
        }
        output
    }

    /// Forgets a wrapper that its program will never end.
    pub fn abandon(&mut self) {
        self.place = Place::Outside;
    }

    /// Takes the bytes up to the next change of place, and returns the output that they stand for.
    fn take<'a>(&mut self, bytes: &mut &'a [u8]) -> &'a [u8] {
        let Some((&byte, rest)) = bytes.split_first() else { return &[] };
        match self.place {
            Place::Outside => self.take_plain(bytes),
            Place::Opening(matched) if OPENING.get(matched) == Some(&byte) => {
                *bytes = rest;
                let is_whole = matched + 1 == OPENING.len();
                self.place = if is_whole { Place::Inside { keeps: self.unwraps } } else { Place::Opening(matched + 1) };
                &[]
            }
            Place::Opening(matched) => {
                self.place = Place::Outside;
                OPENING.get(..matched).unwrap_or_default()
            }
            Place::Inside { keeps } if byte == ESC => {
                *bytes = rest;
                self.place = Place::InsideAfterEscape { keeps };
                &[]
            }
            Place::Inside { keeps } => {
                let (inside, after) = bytes.split_at(memchr::memchr(ESC, bytes).unwrap_or(bytes.len()));
                *bytes = after;
                if keeps { inside } else { &[] }
            }
            Place::InsideAfterEscape { keeps } if byte == ESC => {
                *bytes = rest;
                self.place = Place::Inside { keeps };
                if keeps { &[ESC] } else { &[] }
            }
            Place::InsideAfterEscape { .. } if byte == b'\\' => {
                *bytes = rest;
                self.place = Place::Outside;
                &[]
            }
            // A lone ESC begins a sequence, as in any string. So a program that dies in a wrapper does not mute its pane.
            Place::InsideAfterEscape { .. } => {
                self.place = Place::Opening(1);
                &[]
            }
        }
    }

    /// Takes the bytes before the next opening, and its ESC. The opening may be cut short by the end of the read.
    fn take_plain<'a>(&mut self, bytes: &mut &'a [u8]) -> &'a [u8] {
        let all = *bytes;
        let cut_short =
            || (all.len().saturating_sub(OPENING.len())..all.len()).find(|&at| OPENING.starts_with(&all[at..]));
        let Some(start) = FINDER.find(all).or_else(cut_short) else { return std::mem::take(bytes) };
        *bytes = &all[start + 1..];
        self.place = Place::Opening(1);
        &all[..start]
    }
}
