//! A key with its modifiers, and tmux's names for keys.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// The bits are those of xterm's modifier parameter, less one.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub struct Mods: u8 {
        const SHIFT = 1;
        const ALT = 2;
        const CTRL = 4;
        const SUPER = 8;
    }
}

/// A key, without its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Code {
    Char(char),
    Enter,
    Tab,
    Backspace,
    Escape,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    Insert,
    Delete,
    Function(u8),
}

/// A shifted character is that character, with no `SHIFT`: `A`, `%`. Only with `CTRL` does a letter keep the bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Key {
    pub mods: Mods,
    pub code: Code,
}

/// A key in the shape that a `match` reads best: `Ctrl(Char('p')) | Plain(Up)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chord {
    Plain(Code),
    Shift(Code),
    Ctrl(Code),
    Alt(Code),
    /// With Super, or with several modifiers.
    Other,
}

/// The first name of each key is the one shown.
const NAMES: [(&str, Code); 22] = [
    ("Enter", Code::Enter),
    ("Tab", Code::Tab),
    ("BSpace", Code::Backspace),
    ("Escape", Code::Escape),
    ("Space", Code::Char(' ')),
    ("Up", Code::Up),
    ("Down", Code::Down),
    ("Left", Code::Left),
    ("Right", Code::Right),
    ("Home", Code::Home),
    ("End", Code::End),
    ("PageUp", Code::PageUp),
    ("PageDown", Code::PageDown),
    ("Insert", Code::Insert),
    ("Delete", Code::Delete),
    ("PPage", Code::PageUp),
    ("PgUp", Code::PageUp),
    ("NPage", Code::PageDown),
    ("PgDn", Code::PageDown),
    ("IC", Code::Insert),
    ("DC", Code::Delete),
    ("Esc", Code::Escape),
];
/// Those that a standard keyboard has only with Shift.
const SHIFTED_SIGNS: &str = "~!@#$%^&*()_+{}|:\"<>?";
/// The letters of the Russian, Ukrainian and Greek layouts, and the keys of a standard one in the same places.
const OTHER_LAYOUTS: [(&str, &str); 2] = [
    (
        "йцукенгшщзхъфывапролджэячсмитьбюёіїєςερτυθιοπασδφγηξκλζχψωβνμ",
        "qwertyuiop[]asdfghjkl;'zxcvbnm,.`s]'wertyuiopasdfghjklzxcvbnm",
    ),
    (
        "ЙЦУКЕНГШЩЗХЪФЫВАПРОЛДЖЭЯЧСМИТЬБЮЁІЇЄΕΡΤΥΘΙΟΠΑΣΔΦΓΗΞΚΛΖΧΨΩΒΝΜ",
        "QWERTYUIOP{}ASDFGHJKL:\"ZXCVBNM<>~S}\"ERTYUIOPASDFGHJKLZXCVBNM",
    ),
];
const MOD_NAMES: [(&str, Mods); 3] = [("C-", Mods::CTRL), ("M-", Mods::ALT), ("S-", Mods::SHIFT)];

impl Key {
    /// Puts a key in the one form in which keys are compared.
    pub fn new(mut mods: Mods, mut code: Code) -> Self {
        if let Code::Char(c) = &mut code {
            if mods.contains(Mods::CTRL) {
                *c = if *c == '@' { ' ' } else { c.to_ascii_lowercase() };
                if SHIFTED_SIGNS.contains(*c) {
                    mods.remove(Mods::SHIFT);
                }
            } else if mods.contains(Mods::SHIFT) && *c != ' ' {
                mods.remove(Mods::SHIFT);
                *c = c.to_ascii_uppercase();
            }
        }
        Self { mods, code }
    }

    /// A key with no modifier.
    pub const fn plain(code: Code) -> Self {
        Self { mods: Mods::empty(), code }
    }

    /// The key that types this character.
    pub const fn char(c: char) -> Self {
        Self::plain(Code::Char(c))
    }

    /// A character with Ctrl.
    pub const fn ctrl(c: char) -> Self {
        Self { mods: Mods::CTRL, code: Code::Char(c) }
    }

    /// `C-[`, `C-m` and `C-i` as the keys that they have always been, on a terminal that tells them apart.
    pub fn as_of_old(self) -> Self {
        match self.chord() {
            Chord::Ctrl(Code::Char('[')) => Self::plain(Code::Escape),
            Chord::Ctrl(Code::Char('m')) => Self::plain(Code::Enter),
            Chord::Ctrl(Code::Char('i')) => Self::plain(Code::Tab),
            _ => self,
        }
    }

    /// What a terminal with no extended keys makes of it.
    pub fn in_legacy_form(self) -> Self {
        match self.chord() {
            Chord::Ctrl(Code::Char('/' | '-' | '7')) => Self::ctrl('_'),
            Chord::Ctrl(Code::Char('6')) => Self::ctrl('^'),
            Chord::Ctrl(Code::Char('2')) => Self::ctrl(' '),
            _ => self.as_of_old(),
        }
    }

    /// The key that a standard keyboard has in this one's place, as far as its letter tells.
    pub fn on_latin_layout(self) -> Self {
        // No letter of those layouts comes before the Greek ones.
        let Code::Char(typed @ 'Α'..) = self.code else { return self };
        let mut pairs = OTHER_LAYOUTS.iter().flat_map(|(other, latin)| other.chars().zip(latin.chars()));
        pairs.find(|(other, _)| *other == typed).map_or(self, |(_, latin)| Self::new(self.mods, Code::Char(latin)))
    }

    /// This key, to match on.
    pub fn chord(self) -> Chord {
        match self.mods {
            mods if mods.is_empty() => Chord::Plain(self.code),
            Mods::SHIFT => Chord::Shift(self.code),
            Mods::CTRL => Chord::Ctrl(self.code),
            Mods::ALT => Chord::Alt(self.code),
            _ => Chord::Other,
        }
    }

    /// Whether it is one of the keys that close a dialog or drop a search.
    pub fn cancels(self) -> bool {
        matches!(self.chord(), Chord::Plain(Code::Escape) | Chord::Ctrl(Code::Char('c' | 'g')))
    }

    /// The character that this key types.
    pub fn text(self) -> Option<char> {
        match self.code {
            Code::Char(c) if (self.mods - Mods::SHIFT).is_empty() => Some(c),
            _ => None,
        }
    }
}

fn code_named(name: &str) -> Option<Code> {
    let mut chars = name.chars();
    if let (Some(c), None) = (chars.next(), chars.next()) {
        return (!c.is_control()).then_some(Code::Char(c));
    }
    let function =
        name.strip_prefix(['F', 'f']).and_then(|number| number.parse().ok()).filter(|n| (1..=12).contains(n));
    let named = NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, code)| code);
    named.or(function.map(Code::Function))
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut mods = Mods::empty();
        let mut name = text;
        let begins =
            |name: &str, prefix: &str| name.len() > 2 && name.get(..2).is_some_and(|s| s.eq_ignore_ascii_case(prefix));
        while let Some((_, modifier)) = MOD_NAMES.iter().find(|(prefix, _)| begins(name, prefix)) {
            mods |= *modifier;
            name = &name[2..];
        }
        if name.eq_ignore_ascii_case("BTab") {
            return Ok(Self::new(mods | Mods::SHIFT, Code::Tab));
        }
        code_named(name).map(|code| Self::new(mods, code)).ok_or_else(|| {
            format!("{text:?} is not a key; write keys as in tmux, such as \"a\", \"C-a\", \"M-Left\", \"S-Enter\" or \"F5\"")
        })
    }
}

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.to_string()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (prefix, _) in MOD_NAMES.iter().filter(|(_, modifier)| self.mods.contains(*modifier)) {
            f.write_str(prefix)?;
        }
        match (self.code, NAMES.iter().find(|(_, code)| *code == self.code)) {
            (_, Some((name, _))) => f.write_str(name),
            (Code::Function(number), _) => write!(f, "F{number}"),
            (Code::Char(c), _) => write!(f, "{c}"),
            _ => Ok(()),
        }
    }
}
