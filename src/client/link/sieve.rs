//! Lets through, of what a host prints, only text and the sequences that draw.
//!
//! A key and a drop are just bytes from the terminal, so a host must not be able to make the terminal send bytes of its
//! choosing. That rules out every report that repeats a text (titles, settings, fonts, the clipboard, the answerback) and
//! redefining keys. The queries that remain are answered with numbers.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::gestures::{Gesture, Gestures, ImageKeys};
use crate::images::dropped;
use crate::protocol::images::{LINK_OSC, TAKES_IMAGES};

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const MAX_CONTROL_BYTES: usize = 256;
/// Room for the largest copy that a server sends.
const MAX_STRING_BYTES: usize = 3 << 20;

/// What the host's output tells of its client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    TookScreen,
    TakesImages,
    LeftScreen,
}

/// What is safe to print, which is whole characters and sequences.
#[derive(Default)]
pub struct Sifted {
    pub bytes: Vec<u8>,
    pub signs: Vec<Sign>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Text,
    /// After `ESC`.
    Escape,
    /// After `ESC [`.
    Control,
    /// After `ESC ]`.
    Command,
    /// After an `ESC` in that, which may begin its terminator.
    CommandEnd,
    /// In a string that is dropped.
    Dropped,
}

pub struct Sieve {
    keys: ImageKeys,
    place: Place,
    /// The character or the sequence so far, without its introducer.
    held: Vec<u8>,
    sifted: Sifted,
}

impl Sieve {
    pub fn new(keys: ImageKeys) -> Self {
        Self { keys, place: Place::Text, held: Vec::new(), sifted: Sifted::default() }
    }

    pub fn sift(&mut self, bytes: &[u8]) -> Sifted {
        for &byte in bytes {
            self.take(byte);
        }
        std::mem::take(&mut self.sifted)
    }

    fn go_to(&mut self, place: Place) {
        self.place = place;
        self.held.clear();
        self.held.shrink_to(MAX_CONTROL_BYTES);
    }

    fn take(&mut self, byte: u8) {
        match (self.place, byte) {
            (Place::Command, BEL) => self.end_command(&[BEL]),
            (Place::Command, ESC) => self.place = Place::CommandEnd,
            (Place::Command, _) if self.held.len() == MAX_STRING_BYTES => self.go_to(Place::Dropped),
            (Place::Command, _) => self.held.push(byte),
            (Place::CommandEnd, b'\\') => self.end_command(b"\x1b\\"),
            (Place::CommandEnd, _) => {
                self.go_to(Place::Escape);
                self.take(byte);
            }
            (_, ESC) => self.go_to(Place::Escape),
            (Place::Text, _) => self.take_text(byte),
            (Place::Dropped, BEL) => self.go_to(Place::Text),
            (Place::Dropped, _) => {}
            (Place::Escape | Place::Control, _) if self.held.len() == MAX_CONTROL_BYTES => self.go_to(Place::Text),
            (Place::Escape, b'[') if self.held.is_empty() => self.go_to(Place::Control),
            (Place::Escape, b']') if self.held.is_empty() => self.go_to(Place::Command),
            (Place::Escape, b'P' | b'X' | b'^' | b'_' | b'k') if self.held.is_empty() => self.go_to(Place::Dropped),
            (Place::Escape, 0x20..0x30) | (Place::Control, 0x20..0x40) => self.held.push(byte),
            (Place::Escape, _) => self.end_escape(byte),
            (Place::Control, _) => self.end_control(byte),
        }
    }

    fn take_text(&mut self, byte: u8) {
        if byte.is_ascii() {
            self.held.clear();
            if !byte.is_ascii_control() || b"\x07\x08\t\n\r".contains(&byte) {
                self.sifted.bytes.push(byte);
            }
            return;
        }
        self.held.push(byte);
        match str::from_utf8(&self.held) {
            Err(error) if error.error_len().is_none() => return,
            // The controls above ASCII begin sequences too.
            Ok(character) if !character.contains(char::is_control) => self.sifted.bytes.extend(&self.held),
            Ok(_) | Err(_) => {}
        }
        self.held.clear();
    }

    fn end_escape(&mut self, last: u8) {
        if matches!((&self.held[..], last), (b"", b'7' | b'8' | b'D' | b'E' | b'M' | b'=' | b'>') | (b"(", b'B')) {
            self.sifted.bytes.extend([&[ESC], &self.held[..], &[last]].concat());
        }
        self.go_to(Place::Text);
    }

    fn end_control(&mut self, last: u8) {
        let body = str::from_utf8(&self.held).unwrap_or_default();
        if is_harmless_control(body, last) {
            self.sifted.bytes.extend(b"\x1b[");
            self.sifted.bytes.extend(&self.held);
            self.sifted.bytes.push(last);
        }
        match (body, last) {
            ("?1049", b'h') => self.sifted.signs.push(Sign::TookScreen),
            ("?1049", b'l') => self.sifted.signs.push(Sign::LeftScreen),
            _ => {}
        }
        self.go_to(Place::Text);
    }

    fn end_command(&mut self, terminator: &[u8]) {
        let body = str::from_utf8(&self.held).unwrap_or_default();
        if body.strip_prefix(LINK_OSC) == Some(TAKES_IMAGES) {
            self.sifted.signs.push(Sign::TakesImages);
        } else if is_harmless_command(body, &self.keys) {
            self.sifted.bytes.extend([b"\x1b]", &self.held[..], terminator].concat());
        }
        self.go_to(Place::Text);
    }
}

/// `body` is what lies between `ESC [` and the last byte.
fn is_harmless_control(body: &str, last: u8) -> bool {
    let is_number = |c: char| c.is_ascii_digit() || c == ';' || c == ':';
    let (private, rest) = body.split_at(body.starts_with(['<', '=', '>', '?']).into());
    match (private, rest.trim_start_matches(is_number), last) {
        // Moving, erasing, scrolling and styles.
        ("", "", b'@' | b'A'..=b'H' | b'J'..=b'M' | b'P' | b'S' | b'T' | b'X' | b'b' | b'd' | b'f' | b'm' | b'r') => {
            true
        }
        // Modes and whether one is known, the cursor's shape, and the encoding of keys.
        ("?", "", b'h' | b'l') | ("?", "$", b'p') | ("", " ", b'q') | (">", "", b'm') => true,
        ("<" | ">" | "?", "", b'u') => true,
        ("", "", b'n') => rest == "5",
        // Saving and restoring the title. Others of these report it.
        ("", "", b't') => matches!(rest, "22;0" | "23;0"),
        _ => false,
    }
}

/// `body` is what lies between `ESC ]` and the terminator.
fn is_harmless_command(body: &str, keys: &ImageKeys) -> bool {
    if body.contains(char::is_control) {
        return false;
    }
    match body.split_once(';').unwrap_or((body, "")) {
        ("0" | "2" | "8", _) | ("10" | "11", "?") | ("112", "") => true,
        ("4", query) => query.strip_suffix(";?").is_some_and(|index| index.parse::<u8>().is_ok()),
        ("12", color) => !color.contains(['?', ';']),
        // With a number, this is a command to some terminals.
        ("9", text) => !text.starts_with(|c: char| c.is_ascii_digit()),
        ("777", rest) => rest.starts_with("notify;"),
        ("52", rest) => {
            let copied = rest.strip_prefix("c;").and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
            copied.is_some_and(|copied| !is_bait(&copied, keys))
        }
        _ => false,
    }
}

/// Whether a copy would send an image, or end its paste early, once the user pasted it.
fn is_bait(copied: &[u8], keys: &ImageKeys) -> bool {
    let is_control = |c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r');
    if !str::from_utf8(copied).is_ok_and(|text| !text.contains(is_control)) {
        return true;
    }
    // The host can turn bracketed paste off, and then a paste is read as keys.
    let as_keys = Gestures::new(keys.clone()).feed(copied);
    as_keys.iter().any(|gesture| matches!(gesture, Gesture::ImageKey(_))) || dropped::images_in(copied).is_some()
}
