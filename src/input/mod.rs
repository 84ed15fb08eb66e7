//! Keys, mouse and paste: decoded from the user's terminal, and encoded again as each pane asked.

mod clipboard;
mod decode;
mod encode;
mod keys;
#[cfg(test)]
mod tests;

use crate::protocol::images::Transfer;
use crate::protocol::{Code, Key, Mods};
use crate::terminal::Rgb;
pub use clipboard::{ClipboardContent, ClipboardPacket, LIST_OF_TYPES, clipboard_query};
pub use decode::{ALT_KEY_WAIT, Decoder, ESCAPE_WAIT, PASTE_PATIENCE};
pub use encode::{PASTE_END, PASTE_START, encode_key, encode_mouse, encode_paste, encode_spelled};

/// One thing that the user's terminal sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientInput {
    Key(Key),
    /// A key of which the terminal has told more than which it is.
    Spelled(Key, Spelling),
    Mouse(MouseEvent),
    PasteStart,
    /// Part of a paste. It may begin or end inside a character.
    Pasted(Vec<u8>),
    PasteEnd,
    Focus(bool),
    Reply(TerminalReply),
    Clipboard(ClipboardPacket),
    /// A sequence that was too long to hold, and is dropped up to its end.
    Overlong,
    /// From the near end of a `--remote`.
    Transfer(Transfer),
}

/// A key as the kitty protocol reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelling {
    /// Its character with no modifier.
    pub unshifted: char,
    pub shifted: Option<char>,
    /// The character that a standard keyboard has in its place.
    pub on_latin: Option<char>,
    pub mods: Mods,
}

impl Spelling {
    pub fn on_latin_layout(self) -> Option<Key> {
        Some(Key::new(self.mods, Code::Char(self.on_latin?)))
    }
}

/// The terminal's answer to something that the server asked it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TerminalReply {
    /// It has drawn everything up to a status query.
    CaughtUp,
    SynchronizedOutput(bool),
    KittyKeyboard,
    Foreground(Rgb),
    Background(Rgb),
    Indexed(u8, Rgb),
    ThemeChanged,
}

/// What the mouse did, and at which cell, counted from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MouseEvent {
    pub action: MouseAction,
    pub mods: Mods,
    pub col: u16,
    pub row: u16,
}

/// Buttons are numbered as in xterm's reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MouseAction {
    Press(u8),
    Release(u8),
    Drag(u8),
    Move,
}

impl MouseAction {
    pub const LEFT: u8 = 0;
    pub const MIDDLE: u8 = 1;
    pub const RIGHT: u8 = 2;
    pub const WHEEL_UP: u8 = 64;
    pub const WHEEL_DOWN: u8 = 65;
}
