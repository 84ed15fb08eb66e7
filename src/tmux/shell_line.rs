//! Makes a line for `sh` of an expanded format. What a variable gave is passed as a value, and is never parsed.

use super::Span;

/// What a shell is in the middle of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nesting {
    Single,
    Double,
    /// `( )` or `$( )`, in which quoting begins anew.
    Parentheses,
    Backticks,
}

const HARMLESS_MARKS: &str = "_@%+=:,./-";
/// What may read its arguments or its input as code.
const INTERPRETERS: &str = "SHELL ash awk bash csh dash env eval fish ksh mosh node orca-tui osascript parallel perl \
    python python3 ruby sh ssh su sudo tcsh tmux watch xargs zsh";

/// Whether a value means the same to a shell wherever it stands.
fn is_inert(value: &str) -> bool {
    value.chars().all(|c| c.is_alphanumeric() || HARMLESS_MARKS.contains(c))
}

/// Whether a value would do more than fall into words, if it were read as code.
pub fn has_syntax(value: &str) -> bool {
    let is_session_id = value.strip_prefix('$').is_some_and(|number| number.parse::<u64>().is_ok());
    let is_window_flags = value.chars().all(|c| "#!*-MZ".contains(c));
    if is_session_id || is_window_flags {
        return false;
    }
    value.chars().any(|c| c.is_control() || (c.is_ascii_punctuation() && !HARMLESS_MARKS.contains(c)))
}

/// What is open at the end of a line, the innermost last.
fn nestings(line: &str) -> Vec<Nesting> {
    let mut open = Vec::new();
    let mut chars = line.char_indices();
    while let Some((at, c)) = chars.next() {
        match (open.last(), c) {
            (Some(Nesting::Single), '\'')
            | (Some(Nesting::Double), '"')
            | (Some(Nesting::Parentheses), ')')
            | (Some(Nesting::Backticks), '`') => {
                open.pop();
            }
            (Some(Nesting::Single), _) => {}
            (_, '\\') => {
                chars.next();
            }
            (_, '`') => open.push(Nesting::Backticks),
            (Some(Nesting::Double), '(') if line[..at].ends_with('$') => open.push(Nesting::Parentheses),
            (Some(Nesting::Double), _) => {}
            (_, '\'') => open.push(Nesting::Single),
            (_, '"') => open.push(Nesting::Double),
            (_, '(') => open.push(Nesting::Parentheses),
            _ => {}
        }
    }
    open
}

/// One that the author names anywhere in the line. A value can reach it by a pipe or a variable too.
fn interpreter_in(spans: &[Span]) -> Option<&'static str> {
    let written: Vec<String> = spans.iter().filter(|span| !matches!(span, Span::Value(_))).map(Span::written).collect();
    let written = written.join(" ");
    let paths = written.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c));
    let words: Vec<&str> = paths.filter_map(|path| path.rsplit('/').next()).collect();
    INTERPRETERS.split(' ').find(|name| words.contains(name))
}

pub fn of(spans: &[Span]) -> Result<String, String> {
    let interpreter = interpreter_in(spans);
    let mut assignments = String::new();
    let mut line = String::new();
    for (number, span) in spans.iter().enumerate() {
        let value = match span {
            Span::Value(value) if !is_inert(value) => value,
            _ => {
                line += &span.written();
                continue;
            }
        };
        if let Some(interpreter) = interpreter
            && has_syntax(value)
        {
            return Err(format!("{interpreter} could read {value:?} as code, so the command was not run"));
        }
        let name = format!("orca_value_{number}");
        assignments += &format!("{name}='{}'; ", value.replace('\0', "").replace('\'', "'\\''"));
        line += &match nestings(&line).last() {
            Some(Nesting::Single) => format!("'\"${name}\"'"),
            Some(Nesting::Double) => format!("${{{name}}}"),
            Some(Nesting::Parentheses | Nesting::Backticks) | None => format!("\"${name}\""),
        };
    }
    Ok(assignments + &line)
}
