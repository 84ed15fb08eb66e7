//! The vi and emacs keys of copy mode, as in tmux.

use super::Shape;
use crate::protocol::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Cell {
        forward: bool,
    },
    Rows(i32),
    HalfPages(i32),
    Scroll(i32),
    /// In halves of the screen's height.
    ScreenRow(u16),
    LineStart,
    Indent,
    LineEnd,
    NextWord {
        big: bool,
    },
    WordEdge {
        forward: bool,
        big: bool,
    },
    Paragraph {
        forward: bool,
    },
    Top,
    Bottom,
    Select(Shape),
    SelectWord,
    ToggleBlock,
    OtherEnd,
    Deselect,
    Search {
        forward: bool,
    },
    SearchAgain {
        reverse: bool,
    },
    SearchWord {
        forward: bool,
    },
    Jump(Jump),
    JumpAgain {
        reverse: bool,
    },
    Copy,
    CopyToLineEnd,
    /// Deselects, or with nothing selected, leaves.
    Back,
    Leave,
}

/// To a character of the cursor's line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jump {
    pub forward: bool,
    pub stops_short: bool,
}

pub fn op_for(key: Key, vi: bool) -> Option<Op> {
    use Op::*;
    Some(match (key.to_string().as_str(), vi) {
        ("Left", _) | ("h" | "BSpace", true) | ("C-b", false) => Cell { forward: false },
        ("Right", _) | ("l", true) | ("C-f", false) => Cell { forward: true },
        ("Up", _) | ("k", true) | ("C-p", false) => Rows(-1),
        ("Down", _) | ("j", true) | ("C-n", false) => Rows(1),
        ("PageUp", _) | ("C-b", true) | ("M-v", false) => HalfPages(-2),
        ("PageDown", _) | ("C-f", true) | ("C-v" | "Space", false) => HalfPages(2),
        ("C-u", true) | ("M-Up", false) => HalfPages(-1),
        ("C-d", true) | ("M-Down", false) => HalfPages(1),
        ("C-Up", _) | ("C-y" | "K", true) => Scroll(-1),
        ("C-Down", _) | ("C-e" | "J", true) => Scroll(1),
        ("H", true) | ("M-R", false) => ScreenRow(0),
        ("M", true) | ("M-r", false) => ScreenRow(1),
        ("L", true) => ScreenRow(2),
        ("Home", _) | ("0", true) | ("C-a", false) => LineStart,
        ("^", true) | ("M-m", false) => Indent,
        ("End", _) | ("$", true) | ("C-e", false) => LineEnd,
        (name @ ("w" | "W"), true) => NextWord { big: name == "W" },
        (name @ ("e" | "E"), true) | (name @ "M-f", false) => WordEdge { forward: true, big: name == "E" },
        (name @ ("b" | "B"), true) | (name @ "M-b", false) => WordEdge { forward: false, big: name == "B" },
        ("}", true) | ("M-}", false) => Paragraph { forward: true },
        ("{", true) | ("M-{", false) => Paragraph { forward: false },
        ("g", true) | ("M-<", false) => Top,
        ("G", true) | ("M->", false) => Bottom,
        ("Space" | "v", true) | ("C-Space", false) => Select(Shape::Cells),
        ("V", _) => Select(Shape::Lines),
        ("M-@", _) => SelectWord,
        ("C-v", true) | ("R", false) => ToggleBlock,
        ("o", true) => OtherEnd,
        ("C-g", false) => Deselect,
        ("/", _) | ("C-s", false) => Search { forward: true },
        ("?", _) | ("C-r", false) => Search { forward: false },
        (name @ ("n" | "N"), _) => SearchAgain { reverse: name == "N" },
        (name @ ("*" | "#"), true) => SearchWord { forward: name == "*" },
        (name @ ("f" | "F" | "t" | "T"), _) => {
            Jump(self::Jump { forward: matches!(name, "f" | "t"), stops_short: matches!(name, "t" | "T") })
        }
        (name @ (";" | ","), _) => JumpAgain { reverse: name == "," },
        ("Enter", _) | ("y" | "C-j", true) | ("M-w" | "C-w", false) => Copy,
        ("D", true) | ("C-k", false) => CopyToLineEnd,
        ("Escape", true) => Back,
        ("q" | "C-c", _) | ("Escape", false) => Leave,
        _ => return None,
    })
}
