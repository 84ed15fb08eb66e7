//! The vi and emacs keys of copy mode, as in tmux.

use super::Shape;
use crate::protocol::Chord::{Alt, Ctrl, Plain};
use crate::protocol::Code::{Backspace, Char, Down, End, Enter, Escape, Home, Left, PageDown, PageUp, Right, Up};
use crate::protocol::{Chord, Key};

/// What a key can do in copy mode.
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
    /// To one that a shell has marked.
    Prompt {
        forward: bool,
    },
    OtherBracket,
    SetMark,
    /// The mark is then where the cursor was.
    JumpToMark,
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

/// What a key does, with the keys of vi or those of emacs.
pub fn op_for(key: Key, vi: bool) -> Option<Op> {
    let own = if vi { in_vi(key.chord()) } else { in_emacs(key.chord()) };
    own.or_else(|| in_both(key.chord()))
}

fn in_both(chord: Chord) -> Option<Op> {
    Some(match chord {
        Plain(Left) => Op::Cell { forward: false },
        Plain(Right) => Op::Cell { forward: true },
        Plain(Up) => Op::Rows(-1),
        Plain(Down) => Op::Rows(1),
        Plain(PageUp) => Op::HalfPages(-2),
        Plain(PageDown) => Op::HalfPages(2),
        Ctrl(Up) => Op::Scroll(-1),
        Ctrl(Down) => Op::Scroll(1),
        Plain(Home) => Op::LineStart,
        Plain(End) => Op::LineEnd,
        Plain(Char('V')) => Op::Select(Shape::Lines),
        Alt(Char('@')) => Op::SelectWord,
        Plain(Char('/')) => Op::Search { forward: true },
        Plain(Char('?')) => Op::Search { forward: false },
        Plain(Char('n')) => Op::SearchAgain { reverse: false },
        Plain(Char('N')) => Op::SearchAgain { reverse: true },
        Plain(Char('f')) => Op::Jump(Jump { forward: true, stops_short: false }),
        Plain(Char('F')) => Op::Jump(Jump { forward: false, stops_short: false }),
        Plain(Char('t')) => Op::Jump(Jump { forward: true, stops_short: true }),
        Plain(Char('T')) => Op::Jump(Jump { forward: false, stops_short: true }),
        Plain(Char(';')) => Op::JumpAgain { reverse: false },
        Plain(Char(',')) => Op::JumpAgain { reverse: true },
        Plain(Char('[')) => Op::Prompt { forward: false },
        Plain(Char(']')) => Op::Prompt { forward: true },
        Plain(Char('X')) => Op::SetMark,
        Alt(Char('x')) => Op::JumpToMark,
        Plain(Enter) => Op::Copy,
        Plain(Char('q')) | Ctrl(Char('c')) => Op::Leave,
        _ => return None,
    })
}

fn in_vi(chord: Chord) -> Option<Op> {
    Some(match chord {
        Plain(Char('h')) | Plain(Backspace) => Op::Cell { forward: false },
        Plain(Char('l')) => Op::Cell { forward: true },
        Plain(Char('k')) => Op::Rows(-1),
        Plain(Char('j')) => Op::Rows(1),
        Ctrl(Char('b')) => Op::HalfPages(-2),
        Ctrl(Char('f')) => Op::HalfPages(2),
        Ctrl(Char('u')) => Op::HalfPages(-1),
        Ctrl(Char('d')) => Op::HalfPages(1),
        Ctrl(Char('y')) | Plain(Char('K')) => Op::Scroll(-1),
        Ctrl(Char('e')) | Plain(Char('J')) => Op::Scroll(1),
        Plain(Char('H')) => Op::ScreenRow(0),
        Plain(Char('M')) => Op::ScreenRow(1),
        Plain(Char('L')) => Op::ScreenRow(2),
        Plain(Char('0')) => Op::LineStart,
        Plain(Char('^')) => Op::Indent,
        Plain(Char('$')) => Op::LineEnd,
        Plain(Char('w')) => Op::NextWord { big: false },
        Plain(Char('W')) => Op::NextWord { big: true },
        Plain(Char('e')) => Op::WordEdge { forward: true, big: false },
        Plain(Char('E')) => Op::WordEdge { forward: true, big: true },
        Plain(Char('b')) => Op::WordEdge { forward: false, big: false },
        Plain(Char('B')) => Op::WordEdge { forward: false, big: true },
        Plain(Char('}')) => Op::Paragraph { forward: true },
        Plain(Char('{')) => Op::Paragraph { forward: false },
        Plain(Char('%')) => Op::OtherBracket,
        Plain(Char('g')) => Op::Top,
        Plain(Char('G')) => Op::Bottom,
        Plain(Char(' ')) | Plain(Char('v')) => Op::Select(Shape::Cells),
        Ctrl(Char('v')) => Op::ToggleBlock,
        Plain(Char('o')) => Op::OtherEnd,
        Plain(Char('*')) => Op::SearchWord { forward: true },
        Plain(Char('#')) => Op::SearchWord { forward: false },
        Plain(Char('y')) | Ctrl(Char('j')) => Op::Copy,
        Plain(Char('D')) => Op::CopyToLineEnd,
        Plain(Escape) => Op::Back,
        _ => return None,
    })
}

fn in_emacs(chord: Chord) -> Option<Op> {
    Some(match chord {
        Ctrl(Char('b')) => Op::Cell { forward: false },
        Ctrl(Char('f')) => Op::Cell { forward: true },
        Ctrl(Char('p')) => Op::Rows(-1),
        Ctrl(Char('n')) => Op::Rows(1),
        Alt(Char('v')) => Op::HalfPages(-2),
        Ctrl(Char('v')) | Plain(Char(' ')) => Op::HalfPages(2),
        Alt(Up) => Op::HalfPages(-1),
        Alt(Down) => Op::HalfPages(1),
        Alt(Char('R')) => Op::ScreenRow(0),
        Alt(Char('r')) => Op::ScreenRow(1),
        Ctrl(Char('a')) => Op::LineStart,
        Alt(Char('m')) => Op::Indent,
        Ctrl(Char('e')) => Op::LineEnd,
        Alt(Char('f')) => Op::WordEdge { forward: true, big: false },
        Alt(Char('b')) => Op::WordEdge { forward: false, big: false },
        Alt(Char('}')) => Op::Paragraph { forward: true },
        Alt(Char('{')) => Op::Paragraph { forward: false },
        Alt(Char('<')) => Op::Top,
        Alt(Char('>')) => Op::Bottom,
        Ctrl(Char(' ')) => Op::Select(Shape::Cells),
        Plain(Char('R')) => Op::ToggleBlock,
        Ctrl(Char('g')) => Op::Deselect,
        Ctrl(Char('s')) => Op::Search { forward: true },
        Ctrl(Char('r')) => Op::Search { forward: false },
        Alt(Char('w')) | Ctrl(Char('w')) => Op::Copy,
        Ctrl(Char('k')) => Op::CopyToLineEnd,
        Plain(Escape) => Op::Leave,
        _ => return None,
    })
}
