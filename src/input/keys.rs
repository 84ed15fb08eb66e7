//! Which key a sequence stands for, in the legacy, modifyOtherKeys and kitty encodings.

use super::Spelling;
use crate::protocol::{Code, Key, Mods};

/// Keys sent as `CSI 1 ; mods LETTER`, or as `SS3 LETTER`.
pub const LETTER_KEYS: [(u8, Code); 10] = [
    (b'A', Code::Up),
    (b'B', Code::Down),
    (b'C', Code::Right),
    (b'D', Code::Left),
    (b'H', Code::Home),
    (b'F', Code::End),
    (b'P', Code::Function(1)),
    (b'Q', Code::Function(2)),
    (b'R', Code::Function(3)),
    (b'S', Code::Function(4)),
];
/// Keys sent as `CSI NUMBER ; mods ~`. A key's first number is the one that panes get.
pub const TILDE_KEYS: [(u32, Code); 20] = [
    (1, Code::Home),
    (2, Code::Insert),
    (3, Code::Delete),
    (4, Code::End),
    (5, Code::PageUp),
    (6, Code::PageDown),
    (7, Code::Home),
    (8, Code::End),
    (11, Code::Function(1)),
    (12, Code::Function(2)),
    (13, Code::Function(3)),
    (14, Code::Function(4)),
    (15, Code::Function(5)),
    (17, Code::Function(6)),
    (18, Code::Function(7)),
    (19, Code::Function(8)),
    (20, Code::Function(9)),
    (21, Code::Function(10)),
    (23, Code::Function(11)),
    (24, Code::Function(12)),
];
/// Keys that the extended encodings name by their control character.
pub const CONTROL_KEYS: [(u32, Code); 4] =
    [(13, Code::Enter), (9, Code::Tab), (127, Code::Backspace), (27, Code::Escape)];

/// The kitty protocol numbers keys that have no character from the private use area.
const KITTY_FUNCTIONAL: std::ops::RangeInclusive<u32> = 57344..=63743;
const KITTY_KEYPAD_ZERO: u32 = 57399;
const KITTY_KEYPAD_TEXT: &[u8] = b"0123456789./*-+\r=,";
const KITTY_KEYPAD_MOVES: [Code; 10] = [
    Code::Left,
    Code::Right,
    Code::Up,
    Code::Down,
    Code::PageUp,
    Code::PageDown,
    Code::Home,
    Code::End,
    Code::Insert,
    Code::Delete,
];
const KITTY_RELEASE: u32 = 3;

fn find<N: PartialEq>(table: &[(N, Code)], wanted: N) -> Option<Code> {
    table.iter().find(|(number, _)| *number == wanted).map(|&(_, code)| code)
}

/// The key that sends this control character.
pub fn control_key(byte: u8) -> Key {
    match (byte, find(&CONTROL_KEYS, byte.into())) {
        (_, Some(code)) => Key::plain(code),
        (0, _) => Key::ctrl(' '),
        _ => Key::ctrl(char::from(byte | 0x40).to_ascii_lowercase()),
    }
}

/// The key that sends `ESC O` and this byte.
pub fn ss3_key(last: u8) -> Option<Key> {
    if last == b'M' {
        return Some(Key::plain(Code::Enter));
    }
    if (b'a'..=b'd').contains(&last) {
        return find(&LETTER_KEYS, last.to_ascii_uppercase()).map(|arrow| Key::new(Mods::CTRL, arrow));
    }
    find(&LETTER_KEYS, last).map(Key::plain)
}

/// `body` is what lies between `CSI` and the last byte.
pub fn csi_key(body: &str, last: u8) -> Option<Key> {
    if !body.bytes().all(|byte| (b'0'..=b';').contains(&byte)) {
        return None;
    }
    let field = |index, part| body.split(';').nth(index)?.split(':').nth(part)?.parse::<u32>().ok();
    if field(1, 1) == Some(KITTY_RELEASE) {
        return None;
    }
    let mut mods = Mods::from_bits_truncate(field(1, 0).unwrap_or(1).saturating_sub(1) as u8);
    let code = match (last, field(0, 0)) {
        (b'u', Some(number)) => {
            let alternate = if mods.contains(Mods::CTRL) {
                // On a layout with no Latin letters, Ctrl goes with the key's place on a standard one.
                let is_sign = u8::try_from(number).is_ok_and(|byte| !byte.is_ascii_alphabetic());
                if number > 0x7f {
                    field(0, 2)
                } else if is_sign && mods.contains(Mods::SHIFT) {
                    field(0, 1)
                } else {
                    None
                }
            } else if mods.contains(Mods::SHIFT) {
                field(0, 1)
            } else {
                None
            };
            numbered_key(alternate.unwrap_or(number))?
        }
        (b'~', Some(27)) => numbered_key(field(2, 0)?)?,
        (b'~', Some(number)) => find(&TILDE_KEYS, number)?,
        // rxvt has a last byte for each modifier.
        (b'$' | b'^' | b'@', Some(number)) => {
            mods.set(Mods::SHIFT, last != b'^');
            mods.set(Mods::CTRL, last != b'$');
            find(&TILDE_KEYS, number)?
        }
        (b'a'..=b'd', None) => {
            mods |= Mods::SHIFT;
            find(&LETTER_KEYS, last.to_ascii_uppercase())?
        }
        (b'Z', _) => {
            mods |= Mods::SHIFT;
            Code::Tab
        }
        (_, None | Some(1)) => find(&LETTER_KEYS, last)?,
        _ => return None,
    };
    Some(Key::new(mods, code))
}

/// For a `CSI u` that names other characters of its key.
pub fn spelling(body: &str) -> Option<Spelling> {
    let field = |index, part| body.split(';').nth(index)?.split(':').nth(part)?.parse::<u32>().ok();
    let character = |part| field(0, part).and_then(char::from_u32).filter(|c| !c.is_control());
    let mods = Mods::from_bits_truncate(field(1, 0).unwrap_or(1).saturating_sub(1) as u8);
    let spelling = Spelling { unshifted: character(0)?, shifted: character(1), on_latin: character(2), mods };
    spelling.shifted.or(spelling.on_latin).and(Some(spelling))
}

fn numbered_key(number: u32) -> Option<Code> {
    if !KITTY_FUNCTIONAL.contains(&number) {
        let character = char::from_u32(number).filter(|c| !c.is_control()).map(Code::Char);
        return find(&CONTROL_KEYS, if number == 8 { 127 } else { number }).or(character);
    }
    let index = number.checked_sub(KITTY_KEYPAD_ZERO)? as usize;
    match KITTY_KEYPAD_TEXT.get(index) {
        Some(&byte) => numbered_key(byte.into()),
        None => KITTY_KEYPAD_MOVES.get(index - KITTY_KEYPAD_TEXT.len()).copied(),
    }
}
