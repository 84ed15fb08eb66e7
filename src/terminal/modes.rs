//! The modes that a program has set, which decide how it is drawn and what its input looks like.

use serde::{Deserialize, Serialize};

const MAX_KITTY_STACK: usize = 16;
/// Every flag but "report event types": hosts are asked for key presses only.
const SUPPORTED_KITTY_FLAGS: u16 = 0b11101;

/// Which mouse events a program wants. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mouse {
    #[default]
    Off,
    Presses,
    Clicks,
    Drags,
    Motion,
}

/// How a program wants mouse events spelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MouseEncoding {
    #[default]
    Bytes,
    Utf8,
    Sgr,
}

/// Every mode that a program can set. The default is a terminal that has just been reset.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Modes {
    pub alternate_screen: bool,
    pub application_cursor: bool,
    pub application_keypad: bool,
    pub bracketed_paste: bool,
    pub focus_events: bool,
    pub theme_events: bool,
    pub no_alternate_scroll: bool,
    pub hidden_cursor: bool,
    /// Terminfo's `cvvis`.
    pub very_visible_cursor: bool,
    /// The parameter of DECSCUSR.
    pub cursor_shape: u8,
    pub mouse: Mouse,
    pub mouse_encoding: MouseEncoding,
    pub modify_other_keys: u8,
    pub insert: bool,
    pub no_wrap: bool,
    /// Moving left goes on into the row above, if that wrapped into this one.
    pub reverse_wrap: bool,
    /// Moving left goes on into any row above, and from the top to the bottom.
    pub reverse_wrap_anywhere: bool,
    /// DECSCL has asked for a VT100 or a VT200, which do not report their modes.
    pub below_vt300: bool,
    pub origin: bool,
    pub line_feed_returns: bool,
    /// One stack for the main screen and one for the alternate.
    pub kitty_stacks: [Vec<u8>; 2],
}

impl Modes {
    /// The flags of the kitty keyboard protocol that are in force.
    pub fn kitty_flags(&self) -> u8 {
        self.kitty_stacks[usize::from(self.alternate_screen)].last().copied().unwrap_or(0)
    }

    fn kitty_stack(&mut self) -> &mut Vec<u8> {
        &mut self.kitty_stacks[usize::from(self.alternate_screen)]
    }

    pub(super) fn push_kitty_flags(&mut self, flags: u16) {
        let stack = self.kitty_stack();
        if stack.len() == MAX_KITTY_STACK {
            stack.remove(0);
        }
        stack.push((flags & SUPPORTED_KITTY_FLAGS) as u8);
    }

    pub(super) fn pop_kitty_flags(&mut self, count: u16) {
        let stack = self.kitty_stack();
        stack.truncate(stack.len().saturating_sub(count.into()));
    }

    pub(super) fn change_kitty_flags(&mut self, flags: u16, how: u16) {
        let old = u16::from(self.kitty_stack().pop().unwrap_or(0));
        self.push_kitty_flags(match how {
            2 => old | flags,
            3 => old & !flags,
            _ => flags,
        });
    }

    /// The field of a private mode that is only a switch, and the value that means "set".
    fn switch(&mut self, mode: u16) -> Option<(&mut bool, bool)> {
        Some(match mode {
            1 => (&mut self.application_cursor, true),
            6 => (&mut self.origin, true),
            7 => (&mut self.no_wrap, false),
            25 => (&mut self.hidden_cursor, false),
            45 => (&mut self.reverse_wrap, true),
            66 => (&mut self.application_keypad, true),
            1004 => (&mut self.focus_events, true),
            1007 => (&mut self.no_alternate_scroll, false),
            1045 => (&mut self.reverse_wrap_anywhere, true),
            2004 => (&mut self.bracketed_paste, true),
            2031 => (&mut self.theme_events, true),
            _ => return None,
        })
    }

    pub(super) fn set_private(&mut self, mode: u16, on: bool) {
        if let Some((field, when_set)) = self.switch(mode) {
            *field = on == when_set;
        } else if let Some(mouse) = mouse_mode(mode) {
            self.mouse = if on { mouse } else { Mouse::Off };
        } else if let Some(encoding) = mouse_encoding(mode) {
            if on {
                self.mouse_encoding = encoding;
            } else if self.mouse_encoding == encoding {
                self.mouse_encoding = MouseEncoding::Bytes;
            }
        }
    }

    /// Whether a private mode is set. `None` for one that is not known.
    pub(super) fn private(&mut self, mode: u16) -> Option<bool> {
        if let Some((field, when_set)) = self.switch(mode) {
            Some(*field == when_set)
        } else if let Some(mouse) = mouse_mode(mode) {
            Some(mouse == self.mouse)
        } else if let Some(encoding) = mouse_encoding(mode) {
            Some(encoding == self.mouse_encoding)
        } else if matches!(mode, 47 | 1047 | 1049) {
            Some(self.alternate_screen)
        } else {
            None
        }
    }
}

fn mouse_mode(mode: u16) -> Option<Mouse> {
    match mode {
        9 => Some(Mouse::Presses),
        1000 => Some(Mouse::Clicks),
        1002 => Some(Mouse::Drags),
        1003 => Some(Mouse::Motion),
        _ => None,
    }
}

fn mouse_encoding(mode: u16) -> Option<MouseEncoding> {
    match mode {
        1005 => Some(MouseEncoding::Utf8),
        1006 => Some(MouseEncoding::Sgr),
        _ => None,
    }
}
