//! One message of a conversation, as rows of a given width.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::appearance::{Appearance, Tone};
use super::canvas::{shorten, wrap};
use super::words;
use crate::agents::transcript::{Message, Role};

/// More of one message is not drawn, though it is searched and copied.
const MAX_DRAWN_BYTES: usize = 64 << 10;
const MAX_NESTING: usize = 24;
const MAX_TABLE_CELLS: usize = 2 << 20;

/// Indenting and padding grow faster than the text does. Past these limits, Markdown is shown as it was written.
fn is_modest(markdown: &str) -> bool {
    let table_rows = || markdown.lines().filter(|line| line.contains('|'));
    let mut depths = Parser::new(markdown).scan(0, |depth: &mut usize, event| {
        match event {
            Event::Start(_) => *depth += 1,
            Event::End(_) => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    // A row of a table need not hold a bar, so every line counts as one.
    markdown.lines().count() * table_rows().map(str::len).sum::<usize>() <= MAX_TABLE_CELLS
        && depths.all(|depth| depth <= MAX_NESTING)
}

/// Lays a message out, with an empty row after it. A tool call is one row until it is unfolded.
pub fn rows(message: &Message, is_unfolded: bool, columns: u16, appearance: &Appearance) -> Vec<Line<'static>> {
    let cut = |text: &str| match text.split_at(text.floor_char_boundary(MAX_DRAWN_BYTES)) {
        (all, "") => all.replace('\t', "    "),
        (start, _) => format!("{}\n… more is not shown; C-y copies it all", start.replace('\t', "    ")),
    };
    let toned = |text: &str, tone| -> Vec<Line<'static>> {
        wrap(text, columns).into_iter().map(|row| Line::styled(row, appearance.tone(tone))).collect()
    };
    let text = cut(&message.text);
    let mut rows = match message.role {
        Role::User => toned(&format!("› {text}"), Tone::Accent),
        Role::Notice => toned(&format!("! {text}"), Tone::Warning),
        Role::Agent if !is_modest(&text) => toned(&text, Tone::Plain),
        Role::Agent => {
            tui_markdown::from_str(&text).lines.iter().flat_map(|line| wrap_styled(line, columns, appearance)).collect()
        }
        Role::Tool if is_unfolded => {
            let tone = |line: &str| match line.chars().next() {
                Some('+') => Tone::Good,
                Some('-') => Tone::Danger,
                _ => Tone::Muted,
            };
            let body = text.lines().flat_map(|line| toned(&format!("  {line}"), tone(line)));
            toned(&format!("▾ {}", cut(&message.title)), Tone::Busy).into_iter().chain(body).collect()
        }
        Role::Tool => {
            let title = cut(&message.title).replace('\n', " ");
            let size = words::count(message.text.lines().count(), "line");
            let title = shorten(&format!("▸ {title}"), columns.saturating_sub(size.len() as u16 + 2));
            vec![Line::from_iter([
                Span::styled(title, appearance.tone(Tone::Busy)),
                Span::styled(format!("  {size}"), appearance.tone(Tone::Muted)),
            ])]
        }
    };
    rows.push(Line::default());
    rows
}

/// The renderer's colours would ignore the theme, so all that it colours takes one of the theme's.
fn wrap_styled(line: &Line<'_>, columns: u16, appearance: &Appearance) -> Vec<Line<'static>> {
    let themed = |style: Style| {
        appearance
            .tone(if style.fg.or(style.bg).is_some() { Tone::Busy } else { Tone::Plain })
            .add_modifier(style.add_modifier)
    };
    let mut styled = line.spans.iter().flat_map(|span| span.content.chars().map(|c| (c, line.style.patch(span.style))));
    let restyle = |row: String| {
        let chars: Vec<(char, Style)> = styled.by_ref().filter(|(c, _)| *c != '\n').take(row.chars().count()).collect();
        let runs = chars.chunk_by(|left, right| left.1 == right.1);
        runs.map(|run| Span::styled(run.iter().map(|(c, _)| c).collect::<String>(), themed(run[0].1))).collect()
    };
    wrap(&format!("{line}\n"), columns).into_iter().map(restyle).collect()
}

/// The text of each code block, in order.
pub fn code_blocks(markdown: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut open = None;
    for event in Parser::new(markdown) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(_)), _) => open = Some(String::new()),
            (Event::Text(text), Some(block)) => block.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_fit_and_grow_no_faster_than_the_message() {
        let table = format!("|{}|b|\n|-|-|\n{}", "a".repeat(30_000), "|a|b|\n".repeat(3000));
        for text in ["- ".repeat(20_000) + "a", table, "\u{200b}".repeat(21_000), "**世界** and `more` ".repeat(3000)]
        {
            let rows = rows(&Message::new(0, Role::Agent, &text), false, 41, &Appearance::new(None));
            assert!(
                rows.len() < 5000
                    && rows.iter().all(|row| row.to_string().trim_end().chars().count() <= 41 || row.width() == 0)
            );
        }
    }
}
