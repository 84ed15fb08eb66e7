//! Draws the rows of a review that are in view. Nothing here grows with the size of the change.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::reading::Reading;
use super::sheet::{Row, RowKind, Sheet};
use super::text;
use crate::agents::transcript::harmless;
use crate::changes::{Content, FileChange, LineKind};
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, row_of, width, wrap};
use crate::ui::words;

/// This many rows stay in view below the cursor.
const MARGIN: usize = 2;

/// One row as text, which may take several rows of the screen.
struct Passage {
    /// What stands before its first row. The later ones are indented as far.
    gutter: String,
    text: String,
    parts: Vec<Range<usize>>,
    tone: Tone,
}

fn why_folded(file: &FileChange) -> String {
    match file.content {
        Content::Text => format!("{} folded; z shows them", words::count(file.lines.len(), "line")),
        Content::Binary => "a binary file".into(),
        Content::TooLarge => "too large to show; p opens git's pager".into(),
    }
}

fn heading_of(file: &FileChange) -> String {
    [vec![text::name_of(file), file.counts.to_string()], text::remarks_on(file)].concat().join("  ")
}

impl Passage {
    fn of(sheet: &Sheet, row: &Row, columns: u16) -> Self {
        let file = sheet.files().get(row.place.file);
        let (gutter, text, tone) = match (row.kind, sheet.line(row.place)) {
            (RowKind::Comment(index), _) => return Self::of_comment(sheet, row, index, columns),
            (RowKind::File, _) => ("■ ".into(), file.map(heading_of).unwrap_or_default(), Tone::Accent),
            (RowKind::Folded, _) | (_, None) => ("  ".into(), file.map(why_folded).unwrap_or_default(), Tone::Muted),
            (RowKind::Line, Some(line)) => {
                let text = text::shown(sheet.changes.patch.text_of(line));
                let tone = match line.kind {
                    LineKind::Added => Tone::Good,
                    LineKind::Removed => Tone::Loss,
                    LineKind::Unchanged => Tone::Plain,
                    LineKind::HunkHeader => Tone::Busy,
                    LineKind::Remark => Tone::Muted,
                };
                let gutter = line.kind.sign().map_or("  ".into(), |sign| format!("{:>4} {sign}", line.number));
                (gutter, text, tone)
            }
        };
        let parts = text::rows_of(&text, columns.saturating_sub(width(&gutter)));
        Self { gutter, text, parts, tone }
    }

    fn of_comment(sheet: &Sheet, row: &Row, index: usize, columns: u16) -> Self {
        let open = &sheet.comments[index];
        let about = match (row.place.line, open.comment.lines) {
            (Some(_), Some(lines)) if lines.first == lines.last => String::new(),
            (Some(_), Some(lines)) => format!("{lines}: "),
            _ => format!("{}: ", open.comment.place()),
        };
        let state = if open.is_on_its_way() { " (waits for the agent)" } else { "" };
        let whole = harmless(&format!("{about}{}{state}", open.comment.text), &[]).replace('\t', "    ");
        let gutter = String::from("   ┃ ");
        let mut text = String::new();
        let mut parts = Vec::new();
        for part in wrap(&whole[..whole.floor_char_boundary(8 << 10)], columns.saturating_sub(width(&gutter))) {
            parts.push(text.len()..text.len() + part.len());
            text += &part;
        }
        Self { gutter, text, parts, tone: Tone::Warning }
    }

    /// Gives some of its bytes a style.
    fn mark(&self, canvas: &mut Canvas<'_>, area: Rect, bytes: &Range<usize>, style: Style) {
        for (row, part) in (0..area.height).zip(&self.parts) {
            let start = bytes.start.max(part.start);
            let end = bytes.end.min(part.end);
            if start < end {
                let rest = row_of(area, row, width(&self.gutter) + width(&self.text[part.start..start]));
                canvas.buffer.set_style(Rect { width: width(&self.text[start..end]).min(rest.width), ..rest }, style);
            }
        }
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, kind: RowKind) {
        let gutter_tone = if self.tone == Tone::Plain { Tone::Muted } else { self.tone };
        for (row, part) in (0..area.height).zip(&self.parts) {
            if row == 0 || matches!(kind, RowKind::Comment(_)) {
                canvas.write(row_of(area, row, 0), &[(self.gutter.clone(), gutter_tone)]);
            }
            canvas.write(row_of(area, row, width(&self.gutter)), &[(self.text[part.clone()].into(), self.tone)]);
        }
        if self.parts.len() > usize::from(area.height) {
            canvas.text(row_of(area, area.height.saturating_sub(1), area.width.saturating_sub(1)), "…", Tone::Warning);
        }
    }
}

/// The highest first row from which the cursor's is seen whole.
fn highest_top(reading: &Reading, area: Rect) -> usize {
    let sheet = &reading.sheet;
    let last = (reading.cursor + MARGIN).min(sheet.rows.len() - 1);
    let mut used = 0;
    for index in (0..=last).rev() {
        used += Passage::of(sheet, &sheet.rows[index], area.width).parts.len();
        if used > usize::from(area.height) {
            return (index + 1).min(reading.cursor);
        }
    }
    0
}

/// Returns where each row went.
pub fn draw(canvas: &mut Canvas<'_>, area: Rect, reading: &mut Reading, query: &str) -> Vec<(Rect, usize)> {
    if reading.sheet.rows.is_empty() || area.is_empty() {
        return Vec::new();
    }
    let inside = Rect { x: area.x + 1, width: area.width - 1, ..area };
    reading.top = reading.top.clamp(highest_top(reading, inside), reading.cursor);
    let query = query.to_ascii_lowercase();
    let mut drawn = Vec::new();
    let mut top = area.y;
    for index in reading.top..reading.sheet.rows.len() {
        let row = reading.sheet.rows[index];
        let passage = Passage::of(&reading.sheet, &row, inside.width);
        let own = Rect { y: top, height: passage.parts.len().min((area.bottom() - top).into()) as u16, ..inside };
        passage.draw(canvas, own, row.kind);
        if row.kind == RowKind::Line {
            for bytes in reading.changed_words(row.place) {
                passage.mark(canvas, own, bytes, canvas.appearance.changed_words());
            }
        }
        if !query.is_empty() {
            for (start, found) in passage.text.to_ascii_lowercase().match_indices(&query) {
                passage.mark(canvas, own, &(start..start + found.len()), canvas.appearance.found());
            }
        }
        if reading.selected().contains(&index) {
            let gutter = Rect { x: area.x, width: width(&passage.gutter), ..own }.intersection(area);
            canvas.text(gutter, if index == reading.cursor { "›" } else { "┃" }, Tone::Accent);
            canvas.buffer.set_style(gutter, canvas.appearance.selection());
        }
        drawn.push((own, index));
        top += own.height;
        if top == area.bottom() {
            break;
        }
    }
    reading.page = if top == area.bottom() { drawn.len() } else { area.height.into() };
    drawn
}
