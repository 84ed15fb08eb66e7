//! What can stand before the colon in a `#{ }`.

use regex_lite::{Regex, RegexBuilder};
use unicode_width::UnicodeWidthStr;

use super::is_true;

const MAX_PADDING: usize = 1000;
const MAX_PATTERN_BYTES: usize = 64 << 10;
/// Of a text that a pattern is matched with.
const MAX_SUBJECT_BYTES: usize = 4 << 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    /// One of `== != < > <= >= || && !`.
    Logic(String),
    /// With its operator.
    Arithmetic(String),
    Matches {
        is_regex: bool,
        ignores_case: bool,
    },
    Replace {
        pattern: String,
        with: String,
        ignores_case: bool,
    },
    /// From the end if it is negative, and with the mark for a text that was cut.
    Cut(isize, String),
    /// On the left if it is negative.
    Pad(isize),
    BaseName,
    DirName,
    Length,
    /// A shell is given every value whole, so this has nothing to do.
    Quote,
}

fn regex(pattern: &str, ignores_case: bool) -> Option<Regex> {
    RegexBuilder::new(pattern).case_insensitive(ignores_case).size_limit(MAX_PATTERN_BYTES).build().ok()
}

fn glob_as_regex(glob: &str) -> String {
    let part = |c: char| match c {
        '*' => ".*".into(),
        '?' => ".".into(),
        '[' | ']' | '-' => c.to_string(),
        _ => regex_lite::escape(&c.to_string()),
    };
    format!("^{}$", glob.chars().map(part).collect::<String>())
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::known(text).ok_or(format!("#{{{text}:}} in a format has no meaning here"))
    }

    fn known(text: &str) -> Option<Self> {
        if matches!(text, "==" | "!=" | "<" | ">" | "<=" | ">=" | "||" | "&&" | "!") {
            return Some(Self::Logic(text.into()));
        }
        let (letter, rest) = text.split_at_checked(1)?;
        let fields: Vec<&str> = match rest.chars().next() {
            Some(separator) if separator.is_ascii_punctuation() && separator != '-' => {
                rest.split(separator).skip(1).collect()
            }
            Some(_) => vec![rest],
            None => Vec::new(),
        };
        Some(match (letter, &fields[..]) {
            ("b", []) => Self::BaseName,
            ("d", []) => Self::DirName,
            ("n" | "w", []) => Self::Length,
            ("q", []) => Self::Quote,
            ("=", [columns, mark @ ..]) => Self::Cut(columns.parse().ok()?, mark.concat()),
            ("p", [columns]) => Self::Pad(columns.parse().ok()?),
            ("m", _) => Self::Matches { is_regex: rest.contains('r'), ignores_case: rest.contains('i') },
            (
                "e",
                [operator @ ("+" | "-" | "*" | "/" | "m" | "==" | "!=" | "<" | ">" | "<=" | ">=")] | [operator, ""],
            ) => Self::Arithmetic((*operator).into()),
            ("s", [pattern, with, flags @ ..]) if !rest.contains("#{") => {
                regex(pattern, false)?;
                let with = (0..10)
                    .fold(with.replace('$', "$$"), |with, n| with.replace(&format!("\\{n}"), &format!("${{{n}}}")));
                Self::Replace { pattern: (*pattern).into(), with, ignores_case: flags.concat().contains('i') }
            }
            _ => return None,
        })
    }

    /// Whether its operands are formats with commas between them, and not one variable's name.
    pub fn takes_list(&self) -> bool {
        matches!(self, Self::Logic(_) | Self::Arithmetic(_) | Self::Matches { .. })
    }

    pub fn apply(&self, operands: &[String]) -> String {
        let first = operands.first().map_or("", String::as_str);
        let second = operands.get(1).map_or("", String::as_str);
        let subject = |text: &str| text[..text.floor_char_boundary(MAX_SUBJECT_BYTES)].to_owned();
        match self {
            Self::Logic(operator) => flag(match operator.as_str() {
                "||" => operands.iter().any(|operand| is_true(operand)),
                "&&" => operands.iter().all(|operand| is_true(operand)),
                "!" => !is_true(first),
                _ => compare(operator, first, second),
            }),
            Self::Arithmetic(operator) => calculate(operator, first, second).unwrap_or_default(),
            Self::Matches { is_regex, ignores_case } => {
                let pattern = if *is_regex { first.into() } else { glob_as_regex(first) };
                flag(regex(&pattern, *ignores_case).is_some_and(|regex| regex.is_match(&subject(second))))
            }
            Self::Replace { pattern, with, ignores_case } => match regex(pattern, *ignores_case) {
                Some(regex) => regex.replace_all(&subject(first), subject(with)).into(),
                None => first.into(),
            },
            Self::Cut(columns, mark) => cut(first, *columns, mark),
            Self::Pad(columns) => {
                let padding = " ".repeat(columns.unsigned_abs().min(MAX_PADDING).saturating_sub(first.width()));
                if *columns < 0 { padding + first } else { format!("{first}{padding}") }
            }
            Self::BaseName | Self::DirName if first == "/" => first.into(),
            Self::BaseName => first.trim_end_matches('/').rsplit('/').next().unwrap_or_default().into(),
            Self::DirName => match first.trim_end_matches('/').rsplit_once('/') {
                Some(("", _)) => "/".into(),
                Some((folder, _)) => folder.into(),
                None => ".".into(),
            },
            Self::Length => first.width().to_string(),
            Self::Quote => first.into(),
        }
    }
}

fn flag(holds: bool) -> String {
    u8::from(holds).to_string()
}

fn compare<T: Ord>(operator: &str, left: T, right: T) -> bool {
    match operator {
        "==" => left == right,
        "!=" => left != right,
        "<" => left < right,
        ">" => left > right,
        "<=" => left <= right,
        _ => left >= right,
    }
}

fn calculate(operator: &str, left: &str, right: &str) -> Option<String> {
    let left: i64 = left.parse().ok()?;
    let right: i64 = right.parse().ok()?;
    let result = match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        "m" => left.checked_rem(right),
        _ => Some(compare(operator, left, right).into()),
    };
    Some(result?.to_string())
}

fn cut(text: &str, columns: isize, mark: &str) -> String {
    let mut left = columns.unsigned_abs();
    if text.width() <= left {
        return text.into();
    }
    let overflows = |c: char| {
        let width = unicode_width::UnicodeWidthChar::width(c).unwrap_or(0);
        let is_over = width > left;
        left = left.saturating_sub(width);
        is_over
    };
    if columns < 0 {
        format!("{mark}{}", text.rsplit(overflows).next().unwrap_or_default())
    } else {
        format!("{}{mark}", text.split(overflows).next().unwrap_or_default())
    }
}
