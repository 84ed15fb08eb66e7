//! Turns the bytes of the user's terminal into inputs. Once a sequence is known to be one, it waits for the rest, however late.

use std::time::Duration;

use memchr::memmem;

use super::clipboard::{CLIPBOARD_OSC, ClipboardPacket};
use super::encode::PASTE_END;
use super::keys::{control_key, csi_key, spelling, ss3_key};
use super::{ClientInput, MouseAction, MouseEvent, TerminalReply};
use crate::protocol::images::{LINK_OSC, Transfer};
use crate::protocol::{Code, Key, Mods};
use crate::terminal::Rgb;

const ESC: u8 = 0x1b;
/// No terminal sends a longer key or reply.
const MAX_SEQUENCE: usize = 1024;
/// After `ESC ]`, anything else is Alt with `]`.
const STRING_STARTS: [&[u8]; 5] = [b"4;", b"10;", b"11;", CLIPBOARD_OSC.as_bytes(), LINK_OSC.as_bytes()];
/// A clipboard's packet should have under 6 KiB.
const MAX_PACKET: usize = 64 << 10;

/// How long a lone ESC waits for the rest of a sequence.
pub const ESCAPE_WAIT: Duration = Duration::from_millis(25);
/// These keys are rare, and a slow link cuts sequences here too, so the wait is longer than for Esc.
pub const ALT_KEY_WAIT: Duration = Duration::from_millis(400);
/// A paste whose end never comes must not lock the keyboard, but a poor link can stall one for a long time.
pub const PASTE_PATIENCE: Duration = Duration::from_secs(20);

/// Reads one client's terminal, and holds the start of a sequence until its end arrives.
#[derive(Default)]
pub struct Decoder {
    unread: Vec<u8>,
    in_paste: bool,
    /// Its terminal's Backspace key sends `^H`.
    pub erases_with_ctrl_h: bool,
}

enum Parsed {
    /// This many bytes made this input, or nothing that matters.
    Took(usize, Option<ClientInput>),
    Unfinished,
}

use Parsed::{Took, Unfinished};

fn key(length: usize, key: Key) -> Parsed {
    Took(length, Some(ClientInput::Key(key)))
}

impl Decoder {
    /// Takes what was read, and returns every input that is now whole.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<ClientInput> {
        self.unread.extend_from_slice(bytes);
        let mut inputs = Vec::new();
        let mut at = 0;
        while at < self.unread.len() {
            let rest = &self.unread[at..];
            let parsed = if self.in_paste { pasted(rest) } else { parse(rest) };
            let (length, input) = match parsed {
                Took(length, input) => (length, input),
                Unfinished if is_packet(rest) && rest.len() > MAX_PACKET => {
                    // Its start stays, so that the rest of it is not taken for keys.
                    let end = self.unread.len() - 1;
                    self.unread.drain(at + "\x1b]".len() + CLIPBOARD_OSC.len()..end);
                    inputs.push(ClientInput::Overlong);
                    break;
                }
                Unfinished if rest.len() > MAX_SEQUENCE && !is_packet(rest) => (rest.len(), None),
                Unfinished => break,
            };
            let input = match input {
                Some(ClientInput::Key(key)) if self.erases_with_ctrl_h && rest[length - 1] == 0x08 => {
                    Some(ClientInput::Key(Key::new(key.mods - Mods::CTRL, Code::Backspace)))
                }
                other => other,
            };
            self.in_paste = matches!(input, Some(ClientInput::PasteStart | ClientInput::Pasted(_)));
            inputs.extend(input);
            at += length;
        }
        self.unread.drain(..at);
        self.unread.shrink_to(MAX_SEQUENCE);
        inputs
    }

    /// An Esc that may be the key, or the start of a sequence.
    pub fn holds_lone_escape(&self) -> bool {
        !self.in_paste && matches!(self.unread[..], [ESC] | [ESC, ESC])
    }

    /// What may be Alt with `[`, `]` or `O`, or the start of a sequence.
    pub fn holds_alt_key(&self) -> bool {
        let is_start_of_reply =
            |rest: &[u8]| STRING_STARTS.iter().any(|start| start[..start.len() - 1].starts_with(rest));
        match &self.unread[..] {
            _ if self.in_paste => false,
            [ESC, b'[' | b'O'] => true,
            [ESC, b']', rest @ ..] => is_start_of_reply(rest),
            _ => false,
        }
    }

    /// Whether every byte so far has become an input, and no paste is open.
    pub fn is_between_inputs(&self) -> bool {
        self.unread.is_empty() && !self.in_paste
    }

    /// Whether a paste has begun and not ended.
    pub fn is_in_paste(&self) -> bool {
        self.in_paste
    }

    /// Gives up waiting: for the rest of a sequence after a lone Esc, or for the end of a paste.
    pub fn time_out(&mut self) -> Vec<ClientInput> {
        if std::mem::take(&mut self.in_paste) {
            return vec![ClientInput::Pasted(std::mem::take(&mut self.unread)), ClientInput::PasteEnd];
        }
        if self.holds_alt_key() {
            let held = std::mem::take(&mut self.unread);
            let with_alt = ClientInput::Key(Key::new(Mods::ALT, Code::Char(held[1].into())));
            return [vec![with_alt], self.feed(&held[2..])].concat();
        }
        let count = if self.holds_lone_escape() { std::mem::take(&mut self.unread).len() } else { 0 };
        vec![ClientInput::Key(Key::plain(Code::Escape)); count]
    }
}

fn is_packet(bytes: &[u8]) -> bool {
    bytes.strip_prefix(b"\x1b]").is_some_and(|rest| rest.starts_with(CLIPBOARD_OSC.as_bytes()))
}

fn pasted(bytes: &[u8]) -> Parsed {
    let could_begin_end = |&length: &usize| bytes.ends_with(&PASTE_END[..length]);
    let length = memmem::find(bytes, PASTE_END)
        .unwrap_or_else(|| bytes.len() - (1..PASTE_END.len()).rfind(could_begin_end).unwrap_or(0));
    match length {
        0 if bytes.starts_with(PASTE_END) => Took(PASTE_END.len(), Some(ClientInput::PasteEnd)),
        0 => Unfinished,
        _ => Took(length, Some(ClientInput::Pasted(bytes[..length].to_vec()))),
    }
}

fn parse(bytes: &[u8]) -> Parsed {
    match bytes {
        [ESC] | [ESC, ESC] | [ESC, b'O' | b']'] => Unfinished,
        [ESC, b'[', rest @ ..] => control_sequence(rest),
        [ESC, b'O', last, ..] if ss3_key(*last).is_some() => Took(3, ss3_key(*last).map(ClientInput::Key)),
        [ESC, b']', rest @ ..]
            if STRING_STARTS.iter().any(|start| start.iter().zip(rest).all(|(one, other)| one == other)) =>
        {
            string(bytes)
        }
        // Some terminals send Alt with an arrow as ESC before the arrow's own sequence.
        [ESC, ESC, b'[' | b'O', ..] => match parse(&bytes[1..]) {
            Took(length, Some(ClientInput::Key(plain))) if plain.mods.is_empty() && plain.code != Code::Escape => {
                key(length + 1, Key::new(Mods::ALT, plain.code))
            }
            Took(..) => key(1, Key::plain(Code::Escape)),
            Unfinished => Unfinished,
        },
        [ESC, ESC, ..] => key(1, Key::plain(Code::Escape)),
        [ESC, rest @ ..] => match character(rest) {
            Took(length, Some(ClientInput::Key(plain))) => {
                key(length + 1, Key { mods: plain.mods | Mods::ALT, ..plain })
            }
            Took(length, _) => Took(length + 1, None),
            Unfinished => Unfinished,
        },
        _ => character(bytes),
    }
}

fn character(bytes: &[u8]) -> Parsed {
    let start = &bytes[..bytes.len().min(4)];
    match start.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next()) {
        Some(c) if c.is_ascii_control() => key(1, control_key(c as u8)),
        Some(c) if c.is_control() => Took(c.len_utf8(), None),
        Some(c) => key(c.len_utf8(), Key::plain(Code::Char(c))),
        None if str::from_utf8(start).is_err_and(|error| error.error_len().is_none()) => Unfinished,
        None => Took(1, None),
    }
}

/// `rest` is what follows `ESC [`.
fn control_sequence(rest: &[u8]) -> Parsed {
    match *rest {
        [b'M', button, col, row, ..] => {
            let [button, col, row] = [button, col, row].map(|byte| u32::from(byte.saturating_sub(32)));
            let released = button & 0b1110_0011 == 3;
            return Took(6, Some(mouse(if released { button & !3 } else { button }, col, row, released)));
        }
        // The Linux console's first five function keys.
        [b'[', letter @ b'A'..=b'E', ..] => return key(4, Key::plain(Code::Function(letter - b'A' + 1))),
        [b'M', ..] | [b'['] => return Unfinished,
        _ => {}
    }
    // To all but rxvt, a `$` is not the last byte. It ends no reply that has only one number.
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_rxvts = digits > 0 && rest.get(digits) == Some(&b'$');
    let end = if is_rxvts { Some(digits) } else { rest.iter().position(|byte| !(0x20..0x40).contains(byte)) };
    let Some(end) = end else { return Unfinished };
    if !is_rxvts && !(0x40..0x7f).contains(&rest[end]) {
        // No sequence goes on like this, so `ESC [` was the key.
        return if end == 0 { key(2, Key::new(Mods::ALT, Code::Char('['))) } else { Took(end + 2, None) };
    }
    let body = str::from_utf8(&rest[..end]).unwrap_or_default();
    let input = match (body, rest[end]) {
        ("200", b'~') => Some(ClientInput::PasteStart),
        ("", last @ (b'I' | b'O')) => Some(ClientInput::Focus(last == b'I')),
        ("0", b'n') => Some(ClientInput::Reply(TerminalReply::CaughtUp)),
        ("?997;1" | "?997;2", b'n') => Some(ClientInput::Reply(TerminalReply::ThemeChanged)),
        (_, b'u') if body.starts_with('?') => Some(ClientInput::Reply(TerminalReply::KittyKeyboard)),
        (_, b'y') => body
            .strip_prefix("?2026;")
            .map(|state| ClientInput::Reply(TerminalReply::SynchronizedOutput(matches!(state, "1$" | "2$")))),
        (_, last @ (b'M' | b'm')) => sgr_mouse(body, last == b'm'),
        (_, b'u') if let Some(spelling) = spelling(body) => {
            csi_key(body, b'u').map(|key| ClientInput::Spelled(key, spelling))
        }
        (_, last) => csi_key(body, last).map(ClientInput::Key),
    };
    if end == 0 && input.is_none() { key(2, Key::new(Mods::ALT, Code::Char('['))) } else { Took(end + 3, input) }
}

fn sgr_mouse(body: &str, released: bool) -> Option<ClientInput> {
    let mut numbers = body.strip_prefix('<')?.split(';').map(|number| number.parse().ok());
    Some(mouse(numbers.next()??, numbers.next()??, numbers.next()??, released))
}

fn mouse(code: u32, col: u32, row: u32, released: bool) -> ClientInput {
    let button = (code & 0b1100_0011) as u8;
    let is_motion = code & 32 != 0;
    let action = if is_motion && button == 3 {
        MouseAction::Move
    } else if is_motion {
        MouseAction::Drag(button)
    } else if released {
        MouseAction::Release(button)
    } else {
        MouseAction::Press(button)
    };
    let from_zero = |place: u32| u16::try_from(place.saturating_sub(1)).unwrap_or(u16::MAX);
    let mods = Mods::from_bits_truncate((code >> 2 & 7) as u8);
    ClientInput::Mouse(MouseEvent { action, mods, col: from_zero(col), row: from_zero(row) })
}

fn string(bytes: &[u8]) -> Parsed {
    let Some(end) = bytes.iter().skip(2).position(|&byte| byte < b' ').map(|at| at + 2) else { return Unfinished };
    let length = match bytes[end..] {
        [ESC] => return Unfinished,
        [ESC, b'\\', ..] => end + 2,
        [0x07, ..] => end + 1,
        _ => return Took(end, None),
    };
    let body = String::from_utf8_lossy(&bytes[2..end]);
    if let Some(packet) = body.strip_prefix(CLIPBOARD_OSC) {
        return Took(length, ClipboardPacket::parse(packet).map(ClientInput::Clipboard));
    }
    if let Some(news) = body.strip_prefix(LINK_OSC) {
        return Took(length, Transfer::parse(news).map(ClientInput::Transfer));
    }
    let reply = match body.split(';').collect::<Vec<_>>()[..] {
        ["10", color] => Rgb::parse(color).map(TerminalReply::Foreground),
        ["11", color] => Rgb::parse(color).map(TerminalReply::Background),
        ["4", index, color] => {
            index.parse().ok().zip(Rgb::parse(color)).map(|(index, color)| TerminalReply::Indexed(index, color))
        }
        _ => None,
    };
    Took(length, reply.map(ClientInput::Reply))
}
