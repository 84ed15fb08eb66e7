//! Reading and writing the numbers of an SGR sequence. A flood can have a million of them.

use super::lengths::parameters_length;
use super::scanner::MAX_CSI;
use super::style::Color;

/// The parameters of the complete SGR sequence at the start of `bytes`.
#[inline]
pub fn leading_sgr(bytes: &[u8]) -> Option<&[u8]> {
    let body = bytes.strip_prefix(b"\x1b[")?;
    let length = parameters_length(&body[..body.len().min(MAX_CSI - 1)]);
    (body.get(length) == Some(&b'm')).then(|| &body[..length])
}

/// Walks `1;38;5;2` or `4:3` one number at a time.
pub struct Numbers<'a> {
    rest: Option<&'a [u8]>,
    /// Whether the number just read was followed by a colon.
    pub in_group: bool,
}

impl Iterator for Numbers<'_> {
    type Item = u16;

    #[inline(always)]
    fn next(&mut self) -> Option<u16> {
        let text = self.rest?;
        let mut value = 0u32;
        for (at, &byte) in text.iter().enumerate() {
            if !byte.is_ascii_digit() {
                self.rest = Some(&text[at + 1..]);
                self.in_group = byte == b':';
                return Some(value as u16);
            }
            value = (value * 10 + u32::from(byte - b'0')).min(u32::from(u16::MAX));
        }
        self.rest = None;
        self.in_group = false;
        Some(value as u16)
    }
}

impl<'a> Numbers<'a> {
    pub fn of(parameters: &'a [u8]) -> Self {
        Self { rest: Some(parameters), in_group: false }
    }

    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        u8::try_from(self.next()?).ok()
    }

    #[inline(always)]
    pub fn color(&mut self) -> Option<Color> {
        if !self.in_group {
            return match self.next()? {
                5 => self.byte().map(Color::Indexed),
                2 => Some(Color::Rgb(self.byte()?, self.byte()?, self.byte()?)),
                _ => None,
            };
        }
        let byte = |value: u16| u8::try_from(value).ok();
        match self.rest_of_group()[..] {
            [5, index] => byte(index).map(Color::Indexed),
            [2, r, g, b] | [2, _, r, g, b, ..] => Some(Color::Rgb(byte(r)?, byte(g)?, byte(b)?)),
            _ => None,
        }
    }

    pub fn rest_of_group(&mut self) -> Vec<u16> {
        std::iter::from_fn(|| if self.in_group { self.next() } else { None }).collect()
    }
}

/// Each number up to 255 with a semicolon after it, and how many bytes that is.
static SPELLED: [([u8; 4], u8); 256] = {
    let mut spelled = [([0; 4], 0); 256];
    let mut number = 0;
    while number < 256 {
        let hundreds = b'0' + (number / 100) as u8;
        let tens = b'0' + (number / 10 % 10) as u8;
        let ones = b'0' + (number % 10) as u8;
        spelled[number] = match number {
            0..10 => ([ones, b';', 0, 0], 2),
            10..100 => ([tens, ones, b';', 0], 3),
            _ => ([hundreds, tens, ones, b';'], 4),
        };
        number += 1;
    }
    spelled
};

/// A sequence that is being put together, which takes a fraction of the time of `write!`.
pub struct Sgr {
    /// The longest change of style has 77.
    bytes: [u8; 96],
    length: usize,
}

impl Sgr {
    #[inline(always)]
    pub fn new() -> Self {
        let mut sgr = Self { bytes: [0; _], length: 0 };
        sgr.push_text("\x1b[");
        sgr
    }

    #[inline(always)]
    pub fn push_text(&mut self, text: &str) {
        self.bytes[self.length..][..text.len()].copy_from_slice(text.as_bytes());
        self.length += text.len();
    }

    /// Adds a semicolon too.
    #[inline(always)]
    pub fn push_number(&mut self, number: u8) {
        let (digits, length) = SPELLED[usize::from(number)];
        self.bytes[self.length..][..digits.len()].copy_from_slice(&digits);
        self.length += usize::from(length);
    }

    #[inline(always)]
    pub fn push_numbers<const COUNT: usize>(&mut self, numbers: [u8; COUNT]) {
        for number in numbers {
            self.push_number(number);
        }
    }

    /// Ends it in place of its last semicolon.
    #[inline(always)]
    pub fn write(&mut self, out: &mut String) {
        if let last @ b';' = &mut self.bytes[self.length - 1] {
            *last = b'm';
        }
        // SAFETY: these are ASCII digits and whole strings, in which at most a semicolon has become an `m`.
        out.push_str(unsafe { str::from_utf8_unchecked(&self.bytes[..self.length]) });
    }
}
