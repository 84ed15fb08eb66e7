//! From a format's parts, and the values of the moment, to text and styles.

use jiff::fmt::strtime::{BrokenDownTime, Config};

use super::{Format, Node, Span, Values, is_true};
use crate::tmux::shell_line;

/// Past this many bytes of work, the rest of a format is empty. Options can be formats of each other.
const BUDGET: usize = 256 << 10;
const COST_OF_A_NODE: usize = 64;
const MAX_NESTED_OPTIONS: usize = 8;

pub struct Expansion<'a> {
    values: &'a dyn Values,
    budget: usize,
    nested_options: usize,
}

impl<'a> Expansion<'a> {
    pub fn new(values: &'a dyn Values) -> Self {
        Self { values, budget: BUDGET, nested_options: 0 }
    }

    pub fn text(&mut self, format: &Format) -> String {
        self.spans(format).iter().map(Span::written).collect()
    }

    pub fn spans(&mut self, format: &Format) -> Vec<Span> {
        let mut spans = Vec::new();
        for node in &format.0 {
            if !self.spend(COST_OF_A_NODE) {
                break;
            }
            spans.extend(self.node(node));
        }
        spans
    }

    /// Returns whether there was that much left.
    fn spend(&mut self, bytes: usize) -> bool {
        self.budget = self.budget.saturating_sub(bytes);
        self.budget > 0
    }

    fn value(&mut self, text: String) -> Vec<Span> {
        if self.spend(text.len()) { vec![Span::Value(text)] } else { Vec::new() }
    }

    fn node(&mut self, node: &Node) -> Vec<Span> {
        match node {
            Node::Text(text) => {
                let text = self.with_time(text);
                self.spend(text.len());
                vec![Span::Text(text)]
            }
            Node::Variable(name) => self.value(self.values.value(name).unwrap_or_default()),
            Node::Style(style) => vec![Span::Style(self.spans(style).iter().map(as_part_of_style).collect())],
            Node::Shell(command) => match shell_line::of(&self.spans(command)) {
                Ok(line) => styled(&self.values.output(line)),
                Err(_) => Vec::new(),
            },
            Node::Choice(parts) => self.choose(parts),
            Node::Nested(name) => self.nested(name),
            Node::Filtered(filters, operands) if filters.is_empty() => {
                operands.iter().flat_map(|operand| self.spans(operand)).collect()
            }
            Node::Filtered(filters, operands) => {
                let mut texts: Vec<String> = operands.iter().map(|operand| self.text(operand)).collect();
                for filter in filters {
                    texts = vec![filter.apply(&texts)];
                    if !self.spend(COST_OF_A_NODE + texts[0].len()) {
                        return Vec::new();
                    }
                }
                self.value(texts.concat())
            }
        }
    }

    fn choose(&mut self, parts: &[Format]) -> Vec<Span> {
        for pair in parts.chunks(2) {
            match pair {
                [condition, _] if !is_true(&self.text(condition)) => {}
                [.., result] => return self.spans(result),
                [] => {}
            }
        }
        Vec::new()
    }

    fn nested(&mut self, option: &str) -> Vec<Span> {
        let text = self.values.value(option).unwrap_or_default();
        if self.nested_options == MAX_NESTED_OPTIONS || !self.spend(text.len()) {
            return Vec::new();
        }
        self.nested_options += 1;
        let spans = self.spans(&Format::parse(&text).unwrap_or_default());
        self.nested_options -= 1;
        spans
    }

    fn with_time(&self, text: &str) -> String {
        let time = if text.contains('%') { self.values.time(text) } else { None };
        let Some(time) = time else { return text.into() };
        let written = BrokenDownTime::from(&time).to_string_with_config(&Config::new().lenient(true), text);
        written.unwrap_or(text.into())
    }
}

/// A style is taken for the author's own text, so a value gives it only what a style is made of.
fn as_part_of_style(span: &Span) -> String {
    match span {
        Span::Value(value) => {
            value.replace(' ', ",").replace(|c: char| !c.is_ascii_alphanumeric() && !"#=,".contains(c), "")
        }
        Span::Text(_) | Span::Style(_) => span.written(),
    }
}

/// A command's output may choose its styles. Nothing else in it is read.
fn styled(mut output: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    while let Some((before, after)) = output.split_once("#[")
        && let Some((style, rest)) = after.split_once(']')
    {
        spans.extend([Span::Value(before.into()), Span::Style(as_part_of_style(&Span::Value(style.into())))]);
        output = rest;
    }
    spans.push(Span::Value(output.into()));
    spans
}
