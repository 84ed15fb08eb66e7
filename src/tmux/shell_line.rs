//! Makes a line for `sh` of an expanded format. What a variable gave is passed as a value, and is never parsed.

use super::Span;

/// What a shell is in the middle of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nesting {
    Single,
    Double,
    /// `( )` or `$( )`, in which quoting begins anew.
    Parentheses,
}

/// Whether a value means the same to a shell wherever it stands.
fn is_inert(value: &str) -> bool {
    value.chars().all(|c| c.is_alphanumeric() || "_@%+=:,./-".contains(c))
}

/// What is open at the end of a line, the innermost last, each with where it began.
fn nestings(line: &str) -> Vec<(Nesting, usize)> {
    let mut open: Vec<(Nesting, usize)> = Vec::new();
    let mut chars = line.char_indices();
    while let Some((at, c)) = chars.next() {
        match (open.last().map(|(nesting, _)| *nesting), c) {
            (Some(Nesting::Single), '\'') | (Some(Nesting::Double), '"') | (Some(Nesting::Parentheses), ')') => {
                open.pop();
            }
            (Some(Nesting::Single), _) => {}
            (_, '\\') => {
                chars.next();
            }
            (Some(Nesting::Double), '(') if line[..at].ends_with('$') => open.push((Nesting::Parentheses, at)),
            (Some(Nesting::Double), _) => {}
            (_, '\'') => open.push((Nesting::Single, at)),
            (_, '"') => open.push((Nesting::Double, at)),
            (_, '(') => open.push((Nesting::Parentheses, at)),
            _ => {}
        }
    }
    open
}

/// Whether the text that follows this goes to another shell.
fn hands_on(before_quote: &str) -> bool {
    let last = before_quote.split_whitespace().next_back().unwrap_or_default();
    last == "eval" || (before_quote.contains("sh ") && last.starts_with('-') && last.ends_with('c'))
}

pub fn of(spans: &[Span]) -> Result<String, String> {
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
        let open = nestings(&line);
        if open.iter().any(|&(_, at)| hands_on(&line[..at])) && !is_inert(&value.replace(' ', "")) {
            return Err(format!("{value:?} would be read by a second shell, so the command was not run"));
        }
        let name = format!("orca_value_{number}");
        assignments += &format!("{name}='{}'; ", value.replace('\0', "").replace('\'', "'\\''"));
        line += &match open.last() {
            Some((Nesting::Single, _)) => format!("'\"${name}\"'"),
            Some((Nesting::Double, _)) => format!("${{{name}}}"),
            Some((Nesting::Parentheses, _)) | None => format!("\"${name}\""),
        };
    }
    Ok(assignments + &line)
}
