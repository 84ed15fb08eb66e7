//! tmux's formats, such as `#S #{?window_zoomed_flag,Z,} #[bold]#(uptime) %H:%M`.
//!
//! A format is parsed once, before any value is known. So no title or folder can add to it.

mod expand;
mod modifier;
mod parse;

use expand::Expansion;
use modifier::Filter;

const MAX_BYTES: usize = 16 << 10;

/// What a format is expanded with.
pub trait Values {
    /// That of a variable or an option. `None` counts as empty.
    fn value(&self, name: &str) -> Option<String>;

    /// What a shell command has printed, as far as that is known.
    fn output(&self, _line: String) -> String {
        String::new()
    }

    /// The time, if `%H` and its like are to stand for it. They are in this text.
    fn time(&self, _text: &str) -> Option<jiff::ZonedDateTime> {
        None
    }
}

/// A piece of an expanded format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Span {
    /// What the format's author wrote.
    Text(String),
    /// What a variable or a command gave.
    Value(String),
    /// What was inside a `#[ ]`.
    Style(String),
}

impl Span {
    pub fn without_styles(spans: &[Self]) -> String {
        spans.iter().filter(|span| !matches!(span, Self::Style(_))).map(Self::written).collect()
    }

    pub(super) fn written(&self) -> String {
        match self {
            Self::Text(text) | Self::Value(text) => text.clone(),
            Self::Style(style) => format!("#[{style}]"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Format(Vec<Node>);

#[derive(Clone, Debug, PartialEq)]
enum Node {
    Text(String),
    Variable(String),
    Style(Format),
    Shell(Format),
    /// Pairs of a condition and its result, and then perhaps the result for none.
    Choice(Vec<Format>),
    /// An option's value, as a format.
    Nested(String),
    /// With the operands of the first filter, whose result the next one takes.
    Filtered(Vec<Filter>, Vec<Format>),
}

/// As a condition reads it.
pub fn is_true(text: &str) -> bool {
    !matches!(text, "" | "0")
}

impl Format {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err("a format is over the limit of 16 KiB".into());
        }
        parse::format(text, 0)
    }

    pub fn spans(&self, values: &dyn Values) -> Vec<Span> {
        Expansion::new(values).spans(self)
    }

    pub fn text(&self, values: &dyn Values) -> String {
        Expansion::new(values).text(self)
    }

    /// As [`Self::text`], but no value can break a line, or speak to a terminal.
    pub fn text_for_terminal(&self, values: &dyn Values) -> String {
        let harmless = |span: &Span| match span {
            Span::Value(value) => value.replace(char::is_control, "_"),
            Span::Text(_) | Span::Style(_) => span.written(),
        };
        self.spans(values).iter().map(harmless).collect()
    }

    /// A line for `sh`, in which no value is syntax.
    pub fn shell_line(&self, values: &dyn Values) -> Result<String, String> {
        super::shell_line::of(&self.spans(values))
    }

    /// Those of every branch.
    pub fn variables(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for node in &self.0 {
            match node {
                Node::Text(_) => {}
                Node::Variable(name) | Node::Nested(name) => names.push(name.as_str()),
                Node::Style(inner) | Node::Shell(inner) => names.extend(inner.variables()),
                Node::Choice(parts) | Node::Filtered(_, parts) => names.extend(parts.iter().flat_map(Self::variables)),
            }
        }
        names
    }
}
