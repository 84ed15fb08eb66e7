//! Lays the launcher out: its fields, what is suggested for the one in hand, an error, and the keys.

use ratatui::layout::{Position, Rect};

use super::branch::{BranchField, propose};
use super::settings::Runner;
use super::{Field, LaunchForm};
use crate::ui::CursorOwner;
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, Piece, flow_height, key_hint, row_of, wrap};
use crate::ui::editor::LineEditor;
use crate::ui::paths::Folders;

const COLUMNS: u16 = 66;
const VALUE_COLUMN: u16 = 14;
const MAX_TASK_ROWS: u16 = 8;
const SUGGESTIONS: usize = 4;

impl Field {
    fn label(self) -> &'static str {
        match self {
            Self::Task => "Task",
            Self::Preset => "Preset",
            Self::Provider => "Provider",
            Self::Account => "Account",
            Self::AlsoOn => "Also on",
            Self::Keep => "Keep",
            Self::Model => "Model",
            Self::Permissions => "Permissions",
            Self::Folder => "Folder",
            Self::Name => "Name",
            Self::Open => "Open",
            Self::As => "As",
            Self::Worktree => "Worktree",
            Self::Base => "Base",
        }
    }

    fn keys(self) -> Vec<Vec<Piece>> {
        let own: &[_] = match self {
            Self::Task => &[("C-j", "new line"), ("C-t", "worktree")],
            Self::Folder => &[("Tab", "complete"), ("C-r", "next below")],
            Self::AlsoOn => &[("←→", "choose"), ("Space", "add or drop")],
            Self::Worktree => &[("C-t", "on or off")],
            Self::Model | Self::Name | Self::Base => &[],
            _ => &[("←→", "change")],
        };
        let all = [("Enter", "start"), ("↑↓", "field")].iter().chain(own).chain(&[("Esc", "cancel")]);
        all.map(|(key, label)| key_hint(key, label)).collect()
    }
}

/// Returns where its cursor is.
fn draw_editor(canvas: &mut Canvas<'_>, area: Rect, editor: &LineEditor, when_empty: &str) -> Position {
    let cursor = editor.draw(canvas, area);
    if editor.text().is_empty() {
        canvas.text(area, when_empty, Tone::Muted);
    }
    cursor
}

impl LaunchForm {
    fn height_of(&self, field: Field, columns: u16) -> u16 {
        match field {
            Field::Task => self.settings.task.height(columns.saturating_sub(VALUE_COLUMN), MAX_TASK_ROWS).max(1),
            Field::Folder if self.field == field => {
                1 + self.settings.folder.suggestions().len().min(SUGGESTIONS) as u16
            }
            _ => 1,
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>) {
        let columns = canvas.dialog_width(COLUMNS);
        let keys = self.field.keys();
        let error = self.error.as_deref().map(|error| wrap(error, columns)).unwrap_or_default();
        let foot = 1 + error.len().min(8) as u16 + flow_height(&keys, columns);
        let mut fields: Vec<_> =
            self.fields().into_iter().map(|field| (field, self.height_of(field, columns))).collect();
        let inside = canvas.dialog("New agent", columns, fields.iter().map(|(_, height)| height).sum::<u16>() + foot);
        let body = Rect { height: inside.height.saturating_sub(foot).max(1).min(inside.height), ..inside };

        // On a low screen, the fields scroll to the one in hand.
        let mut in_hand = fields.iter().position(|(field, _)| *field == self.field).unwrap_or(0);
        while in_hand > 0 && fields[..=in_hand].iter().map(|(_, height)| height).sum::<u16>() > body.height {
            fields.remove(0);
            in_hand -= 1;
        }
        let mut top = body.y;
        for (field, height) in fields {
            self.draw_field(canvas, Rect { y: top, height, ..body }.intersection(body), field);
            top += height;
        }
        let keys_row = inside.height.saturating_sub(flow_height(&keys, columns)).max(body.height);
        for (row, text) in (body.height + 1..keys_row).zip(&error) {
            canvas.text(row_of(inside, row, 0), text.trim_end(), Tone::Danger);
        }
        canvas.write_flow(inside, keys_row, &keys);
    }

    fn draw_field(&mut self, canvas: &mut Canvas<'_>, area: Rect, field: Field) {
        let is_in_hand = field == self.field;
        let (sign, tone) = if is_in_hand { ('›', Tone::Accent) } else { (' ', Tone::Muted) };
        canvas.text(row_of(area, 0, 0), &format!("{sign} {}", field.label()), tone);
        let value = Rect { height: area.height, ..row_of(area, 0, VALUE_COLUMN) };
        if let Some(label) = self.choice_in(field) {
            let shown = canvas.text(value, &label, Tone::Plain);
            if is_in_hand {
                canvas.buffer.set_style(shown, canvas.appearance.selection());
            }
            return;
        }
        let cursor = self.draw_text_field(canvas, value, field);
        if is_in_hand {
            canvas.drawn.cursor = CursorOwner::At(cursor);
        }
    }

    /// `None` for a field that is written in.
    fn choice_in(&self, field: Field) -> Option<String> {
        let settings = &self.settings;
        let label = match field {
            Field::Preset => settings.preset.label(),
            Field::Provider => settings.provider.label(),
            Field::Account => settings.account().label(),
            Field::AlsoOn => return Some(self.others_in_words()),
            Field::Keep if settings.account().value().is_some() => "yes: a chosen account is kept",
            Field::Keep => settings.keep.label(),
            Field::Permissions => settings.leeway.label(),
            Field::Open => settings.place.label(),
            Field::As => settings.open_as.label(),
            Field::Task | Field::Model | Field::Folder | Field::Name | Field::Worktree | Field::Base => return None,
        };
        Some(label.into())
    }

    fn others_in_words(&self) -> String {
        let settings = &self.settings;
        let mut labels: Vec<String> = settings.others.iter().map(Runner::label).collect();
        if self.field == Field::AlsoOn {
            let candidate = settings.candidate.value();
            let mark = if settings.others.contains(candidate) { 'x' } else { ' ' };
            labels.retain(|label| *label != candidate.label());
            labels.insert(0, format!("[{mark}] {}", candidate.label()));
        }
        if labels.is_empty() { "no other".into() } else { labels.join(" + ") }
    }

    /// Returns where its cursor is.
    fn draw_text_field(&mut self, canvas: &mut Canvas<'_>, area: Rect, field: Field) -> Position {
        let settings = &mut self.settings;
        match field {
            Field::Model => draw_editor(canvas, area, &settings.model, "its usual one"),
            Field::Name => draw_editor(canvas, area, &settings.name, "none"),
            Field::Base => {
                let head = settings.folder.facts().map(|facts| facts.head.as_deref());
                draw_editor(canvas, area, &settings.base, head.map_or("…", |head| head.unwrap_or("no commit here")))
            }
            Field::Folder => {
                for (row, folder) in (1..area.height).zip(settings.folder.suggestions()) {
                    canvas.text(row_of(area, row, 0), &Folders::default().fit(&folder, area.width), Tone::Muted);
                }
                settings.folder.editor.draw(canvas, row_of(area, 0, 0))
            }
            Field::Worktree => self.draw_branch(canvas, area),
            _ => {
                let cursor = settings.task.draw(canvas, area);
                if settings.task.is_empty() {
                    canvas.text(area, "what it is to do, or nothing", Tone::Muted);
                }
                cursor
            }
        }
    }

    fn draw_branch(&self, canvas: &mut Canvas<'_>, area: Rect) -> Position {
        let settings = &self.settings;
        if let BranchField::Named(editor) = &settings.branch
            && !editor.text().is_empty()
        {
            return editor.draw(canvas, area);
        }
        let Some(branch) = settings.worktree() else {
            canvas.text(area, &format!("none; C-t for {}", propose(&settings.task.text())), Tone::Muted);
            return area.as_position();
        };
        let each = if settings.is_for_several() { "-…, one each" } else { "" };
        let written = canvas.write(area, &[(branch, Tone::Plain), (each.into(), Tone::Muted)]);
        Position::new(written.right().min(area.right().saturating_sub(1)), area.y)
    }
}
