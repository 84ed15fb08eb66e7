//! Lays the review out: its heading, the files beside or in place of the diff, and the keys or a line to write in.

use ratatui::layout::Rect;

use super::orders::WAYS_TO_LAND;
use super::sheet::RowKind;
use super::{CommentDraft, Load, Mode, ReviewView, draw_rows, text};
use crate::changes::Status;
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, Piece, count_pieces, flow_height, key_hint, row_of, width, width_of, wrap};
use crate::ui::paths::fit_by_end;
use crate::ui::{CursorOwner, words};

/// From this width on, the files are listed beside the diff.
const SIDE_BY_SIDE_COLUMNS: u16 = 100;
const MAX_LIST_COLUMNS: u16 = 44;
const MAX_COMMENT_ROWS: u16 = 6;
const ALL_KEYS: [(&str, &str); 19] = [
    ("j k ↑↓", "line"),
    ("Space b", "page"),
    ("g G", "first and last line"),
    ("] [", "hunk"),
    ("Tab S-Tab", "file"),
    ("f", "list the files"),
    ("z", "fold the file"),
    ("/ n N", "search"),
    ("c Enter", "comment, or edit one"),
    ("v", "begin a range"),
    (") (", "go to a comment"),
    ("d", "delete the comment"),
    ("S", "send the comments"),
    ("t", "last turn, or all"),
    ("r", "read the changes again"),
    ("e", "open in $EDITOR"),
    ("p", "open in git's pager"),
    ("L", "land"),
    ("q Esc", "close"),
];

/// Takes rows off the top of an area.
fn take_rows(area: &mut Rect, rows: u16) -> Rect {
    let taken = Rect { height: rows.min(area.height), ..*area };
    area.y += taken.height;
    area.height -= taken.height;
    taken
}

fn draw_wrapped(canvas: &mut Canvas<'_>, area: &mut Rect, text: &str, tone: Tone) {
    for row in wrap(text, area.width) {
        canvas.text(take_rows(area, 1), row.trim_end(), tone);
    }
}

impl ReviewView {
    pub fn draw(&mut self, canvas: &mut Canvas<'_>) {
        let mut area = canvas.stage();
        canvas.cover(area);
        canvas.drawn.questions.clear();
        self.drawn_rows.clear();
        self.drawn_files.clear();
        self.draw_heading(canvas, &mut area);
        let foot = self.foot_height(area.width).min(area.height);
        let body_rows = area.height - foot;
        let mut body = take_rows(&mut area, body_rows);
        self.draw_foot(canvas, area);

        if matches!(self.mode, Mode::Files) && body.width < SIDE_BY_SIDE_COLUMNS {
            return self.draw_files(canvas, body);
        }
        if body.width >= SIDE_BY_SIDE_COLUMNS && !self.reading.sheet.files().is_empty() {
            let columns = (body.width / 4).min(MAX_LIST_COLUMNS);
            self.draw_files(canvas, Rect { width: columns, ..body });
            for row in 0..body.height {
                canvas.text(row_of(body, row, columns), "│", Tone::Muted);
            }
            body = Rect { x: body.x + columns + 1, width: body.width - columns - 1, ..body };
        }
        self.draw_body(canvas, body);
        if matches!(self.mode, Mode::Keys) {
            draw_all_keys(canvas);
        }
    }

    fn draw_heading(&self, canvas: &mut Canvas<'_>, area: &mut Rect) {
        let changes = &self.reading.sheet.changes;
        let mut facts = vec![vec![(format!("Changes {}", changes.span).trim_end().into(), Tone::Accent)]];
        match self.load {
            Load::Awaited => facts.push(vec![("reading…".into(), Tone::Busy)]),
            Load::Done => {
                let files = (words::count(changes.patch.files.len(), "file") + " ", Tone::Plain);
                facts.push([vec![files], count_pieces(changes.patch.counts())].concat());
            }
            Load::Failed(_) => {}
        }
        let heading = take_rows(area, flow_height(&facts, area.width));
        let written = canvas.write_flow(heading, 0, &facts);
        if let Some(last) = written.last() {
            canvas.text(row_of(heading, last.y.saturating_sub(heading.y), last.right() + 2), &self.title, Tone::Muted);
        }
        if let Some(caveat) = &changes.caveat {
            draw_wrapped(canvas, area, caveat, Tone::Warning);
        }
        if self.is_outdated() {
            draw_wrapped(canvas, area, "The agent has gone on; r reads again.", Tone::Warning);
        }
    }

    fn draw_body(&mut self, canvas: &mut Canvas<'_>, mut area: Rect) {
        let sheet = &self.reading.sheet;
        let rule = take_rows(&mut area, 1);
        canvas.write(rule, &[("─".repeat(rule.width.into()), Tone::Muted)]);
        let index = self.reading.place().file;
        match (&self.load, sheet.files().get(index)) {
            (_, Some(file)) => {
                let count = format!(" {}/{} ", index + 1, sheet.files().len());
                let name = fit_by_end(&text::name_of(file), rule.width.saturating_sub(width(&count) + 3));
                canvas.write(row_of(rule, 0, 1), &[(count, Tone::Muted), (name + " ", Tone::Plain)]);
            }
            (Load::Failed(why), None) => draw_wrapped(canvas, &mut area, why, Tone::Danger),
            (Load::Done, None) => draw_wrapped(canvas, &mut area, "Nothing has changed.", Tone::Muted),
            (Load::Awaited, None) => return,
        }
        self.drawn_rows = draw_rows::draw(canvas, area, &mut self.reading, &self.query);
    }

    fn draw_files(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let files = self.reading.sheet.files();
        let chosen = self.reading.place().file;
        let room = usize::from(area.height);
        let first = chosen.saturating_sub(room / 2).min(files.len().saturating_sub(room));
        for (row, (index, file)) in (0..area.height).zip(files.iter().enumerate().skip(first)) {
            let row = row_of(area, row, 0);
            let (letter, tone) = match file.status {
                Status::Added => ("A ", Tone::Good),
                Status::Modified => ("M ", Tone::Muted),
                Status::Deleted => ("D ", Tone::Loss),
                Status::Renamed => ("R ", Tone::Busy),
            };
            let counts = count_pieces(file.counts);
            let name = fit_by_end(&text::name_of(file), row.width.saturating_sub(width_of(&counts) + 3));
            canvas.write(row, &[(letter.into(), tone), (name, Tone::Plain)]);
            canvas.write(row_of(row, 0, row.width.saturating_sub(width_of(&counts))), &counts);
            if index == chosen {
                canvas.buffer.set_style(row, canvas.appearance.selection());
            }
            self.drawn_files.push((row, index));
        }
    }

    /// The most useful first, since those that do not fit are left out.
    fn keys(&self) -> Vec<Vec<Piece>> {
        let comments = self.reading.sheet.comments.len();
        let send = format!("send {comments}");
        let mut keys = match &self.mode {
            Mode::Files => vec![("↑↓", "file"), ("Enter", "read it")],
            Mode::Writing(_) => vec![("Enter", "add"), ("C-j", "new line"), ("Esc", "cancel")],
            Mode::Landing => [&WAYS_TO_LAND[..], &[("Esc", "cancel")]].concat(),
            Mode::Reading if self.reading.anchor.is_some() => {
                vec![("↑↓", "extend"), ("c", "comment"), ("Esc", "cancel")]
            }
            Mode::Reading | Mode::Keys | Mode::Searching(_) => vec![
                ("?", "keys"),
                ("c", "comment"),
                ("t", if self.subject.is_of_turn { "all" } else { "turn" }),
                ("f", "files"),
                ("q", "close"),
                ("L", "land"),
                ("/", "search"),
                ("]", "hunk"),
                ("Tab", "file"),
                ("v", "range"),
                ("e", "edit"),
                ("p", "pager"),
            ],
        };
        if matches!(self.mode, Mode::Reading) && self.reading.anchor.is_none() && comments > 0 {
            keys.insert(2, ("S", &send));
            if self.reading.row().is_some_and(|row| matches!(row.kind, RowKind::Comment(_))) {
                keys.insert(2, ("d", "delete"));
            }
        }
        keys.into_iter().map(|(key, label)| key_hint(key, label)).collect()
    }

    fn foot_height(&self, columns: u16) -> u16 {
        match &self.mode {
            Mode::Writing(draft) => draft.composer.height(columns, MAX_COMMENT_ROWS).max(1) + 2,
            Mode::Landing => flow_height(&self.keys(), columns) + 1,
            Mode::Reading | Mode::Files | Mode::Searching(_) | Mode::Keys => 1,
        }
    }

    fn draw_foot(&mut self, canvas: &mut Canvas<'_>, mut area: Rect) {
        let keys = self.keys();
        canvas.drawn.questions.push(area);
        match &mut self.mode {
            Mode::Searching(editor) => {
                canvas.text(area, "/", Tone::Accent);
                canvas.drawn.cursor = CursorOwner::At(editor.draw(canvas, row_of(area, 0, 1)));
                return;
            }
            Mode::Writing(draft) => {
                let CommentDraft { comment, composer, .. } = &mut **draft;
                let place = fit_by_end(&text::shown(comment.place().as_bytes()), area.width.saturating_sub(11));
                canvas.text(take_rows(&mut area, 1), &format!("Comment on {place}"), Tone::Warning);
                let rows = area.height.saturating_sub(1);
                canvas.drawn.cursor = CursorOwner::At(composer.draw(canvas, take_rows(&mut area, rows)));
            }
            Mode::Landing => {
                canvas.text(take_rows(&mut area, 1), "Land how? It asks before it acts.", Tone::Warning);
            }
            Mode::Reading | Mode::Files | Mode::Keys => {}
        }
        if self.feedback.is_empty() {
            canvas.write_flow(area, 0, &keys);
        }
        canvas.text(area, &self.feedback, Tone::Warning);
    }
}

fn draw_all_keys(canvas: &mut Canvas<'_>) {
    const COLUMNS: u16 = 35;
    let columns = if canvas.dialog_width(2 * COLUMNS) == 2 * COLUMNS { 2 } else { 1 };
    let rows = (ALL_KEYS.len() as u16).div_ceil(columns);
    let inside = canvas.dialog("Keys of the review", columns * COLUMNS, rows);
    for (index, (keys, label)) in (0..).zip(ALL_KEYS) {
        let pieces = [(format!("{keys:<11}"), Tone::Accent), (label.into(), Tone::Plain)];
        canvas.write(row_of(inside, index % rows, index / rows * COLUMNS), &pieces);
    }
}
