//! Cuts a program's output into text, controls and whole sequences, wherever the reads happened to end.

use super::lengths::{leading_ascii, parameters_length, text_length};
use super::sgr::Numbers;

/// Longer control sequences are ignored.
pub const MAX_CSI: usize = 256;
/// Longer OSC and DCS strings are ignored. A clipboard copy is the largest that programs send.
const MAX_STRING: usize = 2 << 20;

const ESC: u8 = 0x1b;
const BELL: u8 = 0x07;
const CANCEL: u8 = 0x18;
const SUBSTITUTE: u8 = 0x1a;
const DELETE: u8 = 0x7f;

/// A piece of output that can be obeyed on its own.
pub enum Token<'a> {
    Text(&'a str),
    /// Text that is known to have a column for each byte.
    Ascii(&'a str),
    Control(u8),
    Escape {
        intermediates: &'a [u8],
        last: u8,
    },
    Csi(Csi<'a>),
    Osc {
        body: &'a [u8],
        terminator: &'static str,
    },
    Dcs(&'a [u8]),
}

/// A control sequence, cut into its parts.
#[derive(Clone, Copy)]
pub struct Csi<'a> {
    /// One of `<=>?`, or zero.
    pub private: u8,
    pub parameters: &'a [u8],
    pub intermediates: &'a [u8],
    pub last: u8,
}

/// Takes [`Csi::private`] off the start of a sequence's body.
#[inline(always)]
fn split_private(body: &[u8]) -> (u8, &[u8]) {
    match body {
        [private @ b'<'..=b'?', rest @ ..] => (*private, rest),
        _ => (0, body),
    }
}

impl<'a> Csi<'a> {
    fn parse(body: &'a [u8], last: u8) -> Option<Self> {
        let (private, body) = split_private(body);
        let (parameters, intermediates) = body.split_at(parameters_length(body));
        intermediates.iter().all(|&byte| byte < b'0').then_some(Self { private, parameters, intermediates, last })
    }

    /// The parameters. An empty one is zero.
    #[inline(always)]
    pub fn numbers(&self) -> impl Iterator<Item = u16> + use<'a> {
        let mut numbers = Numbers::of(self.parameters);
        std::iter::from_fn(move || {
            let number = numbers.next()?;
            // Only SGR gives sub-parameters a meaning.
            while numbers.in_group {
                numbers.next();
            }
            Some(number)
        })
    }

    /// One parameter, or zero if it is absent.
    #[inline]
    pub fn number(&self, index: usize) -> u16 {
        self.numbers().nth(index).unwrap_or(0)
    }

    /// A parameter for which zero and absence mean one.
    pub fn count(&self, index: usize) -> u16 {
        self.number(index).max(1)
    }
}

/// The commonest tokens, where they lie whole and well formed at the start of `bytes`. Nothing has to be collected then.
#[inline]
fn whole_token(bytes: &[u8]) -> Option<(Token<'_>, &[u8])> {
    match bytes {
        [control @ (b'\r' | b'\n' | b'\t'), rest @ ..] => Some((Token::Control(*control), rest)),
        [ESC, b'[', body @ ..] => {
            let (private, body) = split_private(body);
            let length = parameters_length(&body[..body.len().min(MAX_CSI - 2)]);
            let (parameters, [last @ 0x40..DELETE, rest @ ..]) = body.split_at(length) else { return None };
            Some((Token::Csi(Csi { private, parameters, intermediates: &[], last: *last }), rest))
        }
        _ => {
            let ascii = leading_ascii(bytes);
            let rest = &bytes[ascii.len()..];
            if !ascii.is_empty() && rest.first().is_none_or(u8::is_ascii) {
                return Some((Token::Ascii(ascii), rest));
            }
            let (text, rest) = bytes.split_at(text_length(bytes));
            let text = simdutf8::basic::from_utf8(text).ok().filter(|text| !text.is_empty())?;
            Some((Token::Text(text), rest))
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum ScanState {
    #[default]
    Idle,
    Utf8,
    Escape,
    Csi,
    /// Inside a string that began with ESC and this byte.
    String(u8),
}

/// Holds the start of a sequence or a character until its end arrives.
#[derive(Default)]
pub struct Scanner {
    state: ScanState,
    collected: Vec<u8>,
    too_long: bool,
}

impl Scanner {
    /// The bytes that would bring a new scanner to this state.
    pub fn unfinished(&self) -> Vec<u8> {
        let opening = match self.state {
            ScanState::Idle => return Vec::new(),
            ScanState::Utf8 => vec![],
            ScanState::Escape => vec![ESC],
            ScanState::Csi => vec![ESC, b'['],
            ScanState::String(_) if self.too_long => return vec![ESC, b'_'],
            ScanState::String(kind) => vec![ESC, kind],
        };
        [&opening[..], &self.collected].concat()
    }

    /// Takes bytes up to the end of the next token. `None` means that they made none, or not yet.
    #[inline]
    pub fn next<'t, 'a: 't>(&'t mut self, bytes: &mut &'a [u8]) -> Option<Token<'t>> {
        if self.state == ScanState::Idle
            && let Some((token, rest)) = whole_token(bytes)
        {
            *bytes = rest;
            return Some(token);
        }
        self.next_in_steps(bytes)
    }

    fn next_in_steps<'t, 'a: 't>(&'t mut self, bytes: &mut &'a [u8]) -> Option<Token<'t>> {
        while let Some((&byte, rest)) = bytes.split_first() {
            match self.state {
                ScanState::Idle if byte >= b' ' && byte != DELETE => return self.text(bytes),
                ScanState::Utf8 => return self.rest_of_character(bytes),
                ScanState::String(kind) => return self.string(kind, bytes),
                _ => *bytes = rest,
            }
            match (self.state, byte) {
                (_, ESC) => self.enter(ScanState::Escape),
                (_, CANCEL | SUBSTITUTE) => self.state = ScanState::Idle,
                (_, 0..0x20) => return Some(Token::Control(byte)),
                (_, 0x7f..) | (ScanState::Idle, _) => {}
                (ScanState::Escape, b'[') if self.collected.is_empty() => self.enter(ScanState::Csi),
                // `ESC k` is screen's title, which programs send to a terminal of this family.
                (ScanState::Escape, b']' | b'P' | b'X' | b'^' | b'_' | b'k') if self.collected.is_empty() => {
                    self.enter(ScanState::String(byte));
                }
                (ScanState::Escape, 0x30..) => {
                    self.state = ScanState::Idle;
                    return Some(Token::Escape { intermediates: &self.collected, last: byte });
                }
                (ScanState::Csi, 0x40..) => {
                    self.state = ScanState::Idle;
                    if self.too_long {
                        return None;
                    }
                    return Csi::parse(&self.collected, byte).map(Token::Csi);
                }
                _ => self.collect(&[byte], MAX_CSI - 1),
            }
        }
        None
    }

    fn enter(&mut self, state: ScanState) {
        self.state = state;
        self.too_long = false;
        self.collected.clear();
        self.collected.shrink_to(4096);
    }

    fn collect(&mut self, bytes: &[u8], limit: usize) {
        self.too_long |= self.collected.len() + bytes.len() > limit;
        if !self.too_long {
            self.collected.extend_from_slice(bytes);
        }
    }

    fn text<'a>(&mut self, bytes: &mut &'a [u8]) -> Option<Token<'a>> {
        let chunk = bytes[..text_length(bytes)].utf8_chunks().next()?;
        if !chunk.valid().is_empty() {
            *bytes = &bytes[chunk.valid().len()..];
            return Some(Token::Text(chunk.valid()));
        }
        self.enter(ScanState::Utf8);
        self.collected.push(bytes[0]);
        *bytes = &bytes[1..];
        if matches!(self.collected[0], 0xc2..=0xf4) {
            return None;
        }
        self.state = ScanState::Idle;
        Some(Token::Text("\u{fffd}"))
    }

    fn rest_of_character(&mut self, bytes: &mut &[u8]) -> Option<Token<'_>> {
        self.collected.push(bytes[0]);
        match str::from_utf8(&self.collected) {
            Err(error) if error.error_len().is_some() => {
                self.state = ScanState::Idle;
                Some(Token::Text("\u{fffd}"))
            }
            character => {
                *bytes = &bytes[1..];
                self.state = if character.is_ok() { ScanState::Idle } else { ScanState::Utf8 };
                character.ok().map(Token::Text)
            }
        }
    }

    fn string(&mut self, kind: u8, bytes: &mut &[u8]) -> Option<Token<'_>> {
        let ends = |&byte: &u8| matches!(byte, ESC | CANCEL | SUBSTITUTE) || (byte == BELL && kind == b']');
        let length = bytes.iter().position(ends).unwrap_or(bytes.len());
        self.collect(&bytes[..length], MAX_STRING);
        *bytes = &bytes[length..];
        let &end = bytes.first()?;
        self.state = ScanState::Idle;
        // An ESC is left to begin a sequence of its own, which is usually the harmless `ESC \`.
        if end != ESC {
            *bytes = &bytes[1..];
        }
        match (kind, end) {
            _ if self.too_long => None,
            (b']', BELL) => Some(Token::Osc { body: &self.collected, terminator: "\x07" }),
            (b']', ESC) => Some(Token::Osc { body: &self.collected, terminator: "\x1b\\" }),
            (b'P', ESC) => Some(Token::Dcs(&self.collected)),
            _ => None,
        }
    }
}
