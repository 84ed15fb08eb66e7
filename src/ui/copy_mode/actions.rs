//! Copy mode's actions, by the names that tmux's bindings give them.

use super::keys::Op;
use super::text::TextPlace;
use super::{CopyMode, CopyOutcome, MAX_LONG_REPEAT, Shape};

pub(super) fn op_named(action: &str) -> Option<Op> {
    Some(match action {
        "cursor-left" | "cursor-right" => Op::Cell { forward: action == "cursor-right" },
        "cursor-up" => Op::Rows(-1),
        "cursor-down" => Op::Rows(1),
        "page-up" => Op::HalfPages(-2),
        "page-down" => Op::HalfPages(2),
        "halfpage-up" => Op::HalfPages(-1),
        "halfpage-down" => Op::HalfPages(1),
        "scroll-up" => Op::Scroll(-1),
        "scroll-down" => Op::Scroll(1),
        "top-line" => Op::ScreenRow(0),
        "middle-line" => Op::ScreenRow(1),
        "bottom-line" => Op::ScreenRow(2),
        "start-of-line" => Op::LineStart,
        "back-to-indentation" => Op::Indent,
        "end-of-line" => Op::LineEnd,
        "next-word" | "next-space" => Op::NextWord { big: action == "next-space" },
        "next-word-end" | "next-space-end" => Op::WordEdge { forward: true, big: action == "next-space-end" },
        "previous-word" | "previous-space" => Op::WordEdge { forward: false, big: action == "previous-space" },
        "next-paragraph" | "previous-paragraph" => Op::Paragraph { forward: action == "next-paragraph" },
        "next-prompt" | "previous-prompt" => Op::Prompt { forward: action == "next-prompt" },
        "next-matching-bracket" | "previous-matching-bracket" => Op::OtherBracket,
        "set-mark" => Op::SetMark,
        "jump-to-mark" => Op::JumpToMark,
        "history-top" => Op::Top,
        "history-bottom" => Op::Bottom,
        "begin-selection" => Op::Select(Shape::Cells),
        "select-line" => Op::Select(Shape::Lines),
        "select-word" => Op::SelectWord,
        "rectangle-toggle" => Op::ToggleBlock,
        "other-end" => Op::OtherEnd,
        "clear-selection" => Op::Deselect,
        "search-again" | "search-reverse" => Op::SearchAgain { reverse: action == "search-reverse" },
        "jump-again" | "jump-reverse" => Op::JumpAgain { reverse: action == "jump-reverse" },
        "cancel" => Op::Leave,
        _ if action.starts_with("search-") => Op::Search { forward: action.contains("forward") },
        _ if action.starts_with("copy-end-of-line") => Op::CopyToLineEnd,
        _ if action.starts_with("copy-") || action.starts_with("append-") => Op::Copy,
        _ => return None,
    })
}

impl CopyMode {
    /// Whether the next key is part of a search or a jump, and so no binding.
    pub fn awaits_text(&self) -> bool {
        self.typing.is_some() || self.awaited_jump.is_some()
    }

    /// Returns what it has copied. Whether copy mode then ends is for the caller to say.
    pub fn act(&mut self, action: &str, query: &str, times: u32) -> Option<String> {
        let times = times * std::mem::take(&mut self.repeat).max(1);
        self.finish_search();
        match op_named(action)? {
            Op::Copy => {
                if action.starts_with("copy-line") {
                    self.apply(Op::Select(Shape::Lines));
                }
                let CopyOutcome::Copy(text) = self.copy() else { return None };
                if !action.ends_with("no-clear") {
                    self.anchor = None;
                }
                return Some(text);
            }
            Op::CopyToLineEnd => return Some(self.rest_of_line()),
            Op::Search { forward } if !query.is_empty() => {
                self.query = query.into();
                self.search_forward = forward;
                self.search_from(self.cursor, forward);
            }
            Op::Leave => {}
            op @ (Op::SearchAgain { .. } | Op::Paragraph { .. }) => self.apply_times(op, times.min(MAX_LONG_REPEAT)),
            op => self.apply_times(op, times.min(super::MAX_REPEAT)),
        }
        None
    }

    /// Goes to the start of a line, or as near as there is one.
    pub fn go_to_line(&mut self, line: u64) {
        self.go_to(TextPlace { line: line.clamp(self.text.first_line(), self.text.last_line()), cell: 0 });
    }
}
