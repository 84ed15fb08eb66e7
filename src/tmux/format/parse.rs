//! From a format's text to its parts.

use super::modifier::Filter;
use super::{Format, Node};

const MAX_DEPTH: usize = 16;
const ALIASES: [(char, &str); 9] = [
    ('D', "pane_id"),
    ('F', "window_flags"),
    ('H', "host"),
    ('h', "host_short"),
    ('I', "window_index"),
    ('P', "pane_index"),
    ('S', "session_name"),
    ('T', "pane_title"),
    ('W', "window_name"),
];

pub fn format(mut rest: &str, depth: usize) -> Result<Format, String> {
    if depth > MAX_DEPTH {
        return Err("a format is nested over 16 deep".into());
    }
    let mut nodes = Vec::new();
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('#') {
        text += before;
        let Some(mark) = after.chars().next() else {
            rest = "#";
            break;
        };
        rest = &after[mark.len_utf8()..];
        let node = match mark {
            '{' => braced(take_until(&mut rest, '}')?, depth + 1)?,
            '[' => Node::Style(format(take_until(&mut rest, ']')?, depth + 1)?),
            '(' => Node::Shell(format(take_command(&mut rest)?, depth + 1)?),
            // In a colour such as `#F0F0F0`, the letter is a digit.
            _ if let Some((_, name)) = ALIASES.iter().find(|(alias, _)| *alias == mark)
                && !is_color(after) =>
            {
                Node::Variable((*name).into())
            }
            _ => {
                if !"#,}".contains(mark) {
                    text.push('#');
                }
                text.push(mark);
                continue;
            }
        };
        nodes.extend([Node::Text(std::mem::take(&mut text)), node]);
    }
    nodes.push(Node::Text(text + rest));
    nodes.retain(|node| !matches!(node, Node::Text(text) if text.is_empty()));
    Ok(Format(nodes))
}

fn is_color(text: &str) -> bool {
    text.get(..6).is_some_and(|digits| digits.chars().all(|c| c.is_ascii_hexdigit()))
}

/// Where a character first stands outside any `#{ }`, and with no `#` to escape it.
fn find_outside(text: &str, wanted: char) -> Option<usize> {
    let mut depth = 0usize;
    let mut chars = text.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        match c {
            '#' => {
                if let Some((_, '{')) = chars.next_if(|(_, next)| ",#{}:".contains(*next)) {
                    depth += 1;
                }
            }
            _ if c == wanted && depth == 0 => return Some(at),
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

fn take_until<'a>(rest: &mut &'a str, end: char) -> Result<&'a str, String> {
    let (inside, after) = rest.split_at(find_outside(rest, end).ok_or(format!("a format lacks a {end}"))?);
    *rest = &after[1..];
    Ok(inside)
}

fn take_command<'a>(rest: &mut &'a str) -> Result<&'a str, String> {
    let mut depth = 1;
    let closes = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    };
    let (inside, after) = rest.split_once(closes).ok_or("a format lacks a )")?;
    *rest = after;
    Ok(inside)
}

fn split_outside(mut text: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Ok(part) = take_until(&mut text, separator) {
        parts.push(part);
    }
    parts.push(text);
    parts
}

/// A variable's name, or a format in its place.
fn operand(text: &str, depth: usize) -> Result<Format, String> {
    if text.contains('#') { format(text, depth) } else { Ok(Format(vec![Node::Variable(text.into())])) }
}

/// What is inside a `#{ }`.
fn braced(inside: &str, depth: usize) -> Result<Node, String> {
    if let Some(choice) = inside.strip_prefix('?') {
        let parts = split_outside(choice, ',');
        let is_condition = |index: usize| index.is_multiple_of(2) && index + 1 < parts.len();
        let read = |(index, part): (usize, &&str)| {
            if is_condition(index) { operand(part, depth) } else { format(part, depth) }
        };
        return parts.iter().enumerate().map(read).collect::<Result<_, _>>().map(Node::Choice);
    }
    let mut rest = inside;
    let Ok(modifiers) = take_until(&mut rest, ':') else {
        return Ok(Node::Filtered(Vec::new(), vec![operand(inside, depth)?]));
    };
    let mut modifiers = split_outside(modifiers, ';');
    if modifiers == ["l"] {
        return Ok(Node::Text(rest.into()));
    }
    let is_nested = modifiers.iter().any(|modifier| matches!(*modifier, "E" | "T"));
    modifiers.retain(|modifier| !matches!(*modifier, "E" | "T"));
    let filters = modifiers.into_iter().map(Filter::parse).collect::<Result<Vec<_>, _>>()?;
    let is_option = rest.starts_with('@') || (rest.contains('-') && !rest.contains('#'));
    let operands = if filters.first().is_some_and(Filter::takes_list) {
        split_outside(rest, ',').into_iter().map(|part| format(part, depth)).collect::<Result<_, _>>()?
    } else if is_nested && is_option {
        vec![Format(vec![Node::Nested(rest.into())])]
    } else {
        vec![operand(rest, depth)?]
    };
    Ok(Node::Filtered(filters, operands))
}
