//! The user's remarks on lines, and the one prompt that they become.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::patch::{Line, LineKind, Patch};

/// The first line of the prompt.
pub const PROMPT_OPENING: &str = "Address these review comments. Paths are from the root of the checkout.";

/// One line of a file, or several in a row. It is written `12` or `12-15`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    pub first: u32,
    pub last: u32,
}

impl FromStr for Lines {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.parse(), last.parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self { first, last }),
            _ => Err("write a line as 12, or a range as 12-15"),
        }
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.first)?;
        if self.last != self.first {
            write!(formatter, "-{}", self.last)?;
        }
        Ok(())
    }
}

/// A remark on a file or on some of its lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    /// From the root of the checkout.
    pub file: String,
    /// `None` for the whole file.
    pub lines: Option<Lines>,
    /// The lines were removed, and have their numbers in the old file.
    pub is_on_removed: bool,
    /// The lines as they were then, since the agent may move them before it reads this.
    pub quote: String,
    pub text: String,
}

impl Comment {
    pub fn is_at_place_of(&self, other: &Self) -> bool {
        self.file == other.file && self.lines == other.lines && self.is_on_removed == other.is_on_removed
    }

    /// Where its code is in a patch: the match that is nearest to where it was. `None` if it is not there.
    pub fn lines_in(&self, patch: &Patch) -> Option<Lines> {
        let was = self.lines?;
        let count = (was.last - was.first) as usize + 1;
        let mut quoted: Vec<&str> = self.quote.lines().collect();
        // A quote of both sides has signs, and the numbers are those of the new side.
        if quoted.len() > count {
            quoted = quoted.iter().filter_map(|line| line.strip_prefix(['+', ' '])).collect();
        }
        // With no code, or a part of it, there is nothing sure to go by.
        if quoted.len() != count || quoted.iter().any(|line| line.ends_with('…')) {
            return Some(was);
        }
        let file = patch.files.iter().find(|file| file.path.to_string_lossy() == self.file)?;
        let is_on_side =
            |line: &&Line| line.kind.sign().is_some() && (line.kind == LineKind::Removed) == self.is_on_removed;
        let side: Vec<&Line> = file.lines.iter().filter(is_on_side).collect();
        let is_same =
            |(line, quoted): (&&Line, &&str)| String::from_utf8_lossy(patch.text_of(line)).replace('\r', "") == *quoted;
        let matches = side.windows(count).filter(|lines| lines.iter().zip(&quoted).all(is_same));
        let places = matches.map(|lines| Lines { first: lines[0].number, last: lines[count - 1].number });
        places.min_by_key(|lines| lines.first.abs_diff(was.first))
    }

    /// Such as `src/main.rs:12-15`.
    pub fn place(&self) -> String {
        match self.lines {
            Some(lines) if self.is_on_removed => format!("{}:{lines} (removed; old line numbers)", self.file),
            Some(lines) => format!("{}:{lines}", self.file),
            None => self.file.clone(),
        }
    }
}

/// A comment that no turn has taken yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenComment {
    pub id: u32,
    pub comment: Comment,
    pub stage: Stage,
}

/// How far a comment has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Collected,
    /// The user has sent it, and it waits for the agent to be free.
    Due,
    Typed,
}

impl OpenComment {
    /// The user has sent it.
    pub fn is_on_its_way(&self) -> bool {
        self.stage != Stage::Collected
    }
}

/// What the agent is sent.
pub fn as_prompt(comments: &[Comment]) -> String {
    let mut prompt = String::from(PROMPT_OPENING);
    for comment in comments {
        prompt += &format!("\n\n{}\n", comment.place());
        for line in comment.quote.lines() {
            prompt += &format!("> {line}\n");
        }
        prompt += &comment.text;
    }
    prompt
}
