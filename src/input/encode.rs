//! Spells keys, mouse events and pastes in the way that a pane's program asked for.

use super::keys::{CONTROL_KEYS, LETTER_KEYS, TILDE_KEYS};
use super::{MouseAction, MouseEvent, Spelling};
use crate::protocol::{Code, Key, Mods};
use crate::terminal::{Modes, Mouse, MouseEncoding};

pub const PASTE_START: &[u8] = b"\x1b[200~";
pub const PASTE_END: &[u8] = b"\x1b[201~";

const KITTY_DISAMBIGUATE: u8 = 1;
const KITTY_ALTERNATES: u8 = 4;
const KITTY_ALL_KEYS: u8 = 8;
const KITTY_TEXT: u8 = 16;

fn number_in<N: Copy>(table: &[(N, Code)], code: Code) -> Option<N> {
    table.iter().find(|(_, known)| *known == code).map(|&(number, _)| number)
}

/// What a terminal in these modes sends for a key.
pub fn encode_key(key: Key, modes: &Modes) -> String {
    let flags = modes.kitty_flags();
    let kitty = flags & (KITTY_DISAMBIGUATE | KITTY_ALL_KEYS) != 0;
    let number = match key.code {
        Code::Char(c) => u32::from(c),
        code => match number_in(&CONTROL_KEYS, code) {
            Some(number) => number,
            None => return navigation(key, modes, kitty),
        },
    };
    let unambiguous = key.text().is_some() || (key.mods.is_empty() && key.code != Code::Escape);
    if kitty && (flags & KITTY_ALL_KEYS != 0 || !unambiguous) {
        return kitty_key(key, number, flags);
    }
    let is_back_tab = key == Key::new(Mods::SHIFT, Code::Tab);
    let extended = match modes.modify_other_keys {
        _ if key.mods.is_empty() || is_back_tab || key.text().is_some() => false,
        0 => false,
        // At level 1, keys that have a well-known legacy form keep it.
        1 => legacy(key) == legacy(Key { mods: key.mods & Mods::ALT, ..key }) && key.mods != Mods::ALT,
        _ => true,
    };
    if extended { format!("\x1b[27;{};{number}~", key.mods.bits() + 1) } else { legacy(key) }
}

/// As [`encode_key`], but a program that speaks the kitty protocol too reads what the terminal sent.
pub fn encode_spelled(key: Key, spelling: Option<Spelling>, modes: &Modes) -> String {
    let flags = modes.kitty_flags();
    let is_kitty = flags & (KITTY_DISAMBIGUATE | KITTY_ALL_KEYS) != 0;
    let spelling = match spelling {
        Some(spelling) if is_kitty && key.text().is_none() => spelling,
        Some(_) | None => return encode_key(key, modes),
    };
    let number = |c: Option<char>| c.map(|c| u32::from(c).to_string()).unwrap_or_default();
    let mut numbers = number(Some(spelling.unshifted));
    if flags & KITTY_ALTERNATES != 0 {
        numbers += format!(":{}:{}", number(spelling.shifted), number(spelling.on_latin)).trim_end_matches(':');
    }
    format!("\x1b[{numbers};{}u", spelling.mods.bits() + 1)
}

fn kitty_key(key: Key, mut number: u32, flags: u8) -> String {
    let mut mods = key.mods;
    let mut shifted = String::new();
    if let Code::Char(c @ 'A'..='Z') = key.code {
        number = c.to_ascii_lowercase().into();
        mods |= Mods::SHIFT;
        if flags & KITTY_ALTERNATES != 0 {
            shifted = format!(":{}", u32::from(c));
        }
    }
    match key.text() {
        Some(text) if flags & KITTY_TEXT != 0 => {
            format!("\x1b[{number}{shifted};{};{}u", mods.bits() + 1, u32::from(text))
        }
        _ if mods.is_empty() => format!("\x1b[{number}u"),
        _ => format!("\x1b[{number}{shifted};{}u", mods.bits() + 1),
    }
}

fn legacy(key: Key) -> String {
    let ctrl = key.mods.contains(Mods::CTRL);
    let c = match key.code {
        _ if key.mods.contains(Mods::SUPER) => return String::new(),
        Code::Tab if key.mods.contains(Mods::SHIFT) => return "\x1b[Z".into(),
        Code::Backspace if ctrl => '\x08',
        Code::Char(c) if ctrl => match c {
            '@'..='_' | 'a'..='z' => char::from(c as u8 & 0x1f),
            ' ' | '2' => '\0',
            '3'..='7' => char::from(c as u8 - b'3' + 0x1b),
            '/' | '-' => '\x1f',
            '8' | '?' => '\x7f',
            _ => c,
        },
        Code::Char(c) => c,
        code => number_in(&CONTROL_KEYS, code).and_then(char::from_u32).unwrap_or_default(),
    };
    if key.mods.contains(Mods::ALT) { format!("\x1b{c}") } else { c.into() }
}

fn navigation(key: Key, modes: &Modes, kitty: bool) -> String {
    let mods = key.mods.bits() + 1;
    // With tmux's terminfo, plain Home and End are numbered. In kitty's protocol F3 is, since `CSI R` is a cursor report.
    let numbered = match key.code {
        Code::Home | Code::End => !kitty && key.mods.is_empty(),
        Code::Function(3) => kitty,
        _ => false,
    };
    let letter = if numbered { None } else { number_in(&LETTER_KEYS, key.code).map(char::from) };
    match (letter, number_in(&TILDE_KEYS, key.code).unwrap_or_default()) {
        (Some(letter), _) if mods > 1 => format!("\x1b[1;{mods}{letter}"),
        (Some(letter), _) if !kitty && (modes.application_cursor || letter >= 'P') => format!("\x1bO{letter}"),
        (Some(letter), _) => format!("\x1b[{letter}"),
        (None, number) if mods > 1 => format!("\x1b[{number};{mods}~"),
        (None, number) => format!("\x1b[{number}~"),
    }
}

/// `event` is in the pane's own coordinates. Empty if the program did not ask for such events.
pub fn encode_mouse(event: MouseEvent, modes: &Modes) -> Vec<u8> {
    let (needed, button) = match event.action {
        MouseAction::Press(button) => (Mouse::Presses, button),
        MouseAction::Release(button) => {
            (Mouse::Clicks, if modes.mouse_encoding == MouseEncoding::Sgr { button } else { 3 })
        }
        MouseAction::Drag(button) => (Mouse::Drags, button | 32),
        MouseAction::Move => (Mouse::Motion, 35),
    };
    if modes.mouse < needed {
        return Vec::new();
    }
    let code = u32::from(button | (event.mods.bits() & 7) << 2);
    let col = u32::from(event.col) + 1;
    let row = u32::from(event.row) + 1;
    let offset = [code, col, row].map(|number| number + 32);
    match modes.mouse_encoding {
        MouseEncoding::Sgr => {
            let last = if matches!(event.action, MouseAction::Release(_)) { 'm' } else { 'M' };
            format!("\x1b[<{code};{col};{row}{last}").into()
        }
        MouseEncoding::Utf8 => {
            "\x1b[M".chars().chain(offset.into_iter().filter_map(char::from_u32)).collect::<String>().into()
        }
        MouseEncoding::Bytes => [*b"\x1b[M", offset.map(|number| number.min(255) as u8)].concat(),
    }
}

/// Text as a terminal would paste it. Control characters are left out, so that it cannot end the paste or press a key.
pub fn encode_paste(text: &str, modes: &Modes) -> Vec<u8> {
    let text = text.replace("\r\n", "\n").replace(|c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t'), "");
    let text = text.replace('\n', "\r");
    if modes.bracketed_paste { [PASTE_START, text.as_bytes(), PASTE_END].concat() } else { text.into() }
}
