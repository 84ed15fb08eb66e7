//! An agent's rows in the list, with as much as the width has room for. The account and the keep are always there.

use jiff::Timestamp;
use ratatui::layout::Rect;

use super::Entry;
use crate::changes::Counts;
use crate::mux::PHONE_COLS;
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, Piece, count_pieces, row_of, shorten, width, width_of};
use crate::ui::paths::Folders;
use crate::ui::words;

/// From this width on, one row holds everything.
const ALL_IN_ONE_COLUMNS: u16 = 170;
const MAX_ACCOUNT_COLUMNS: u16 = 24;
const MAX_PLACE_COLUMNS: u16 = 20;
const MAX_FOLDER_COLUMNS: u16 = 40;
const MIN_BUSINESS_COLUMNS: u16 = 8;
const AGE_COLUMNS: usize = 3;
const GAP: u16 = 2;

/// The columns that all rows share.
pub struct RowLayout {
    /// How many rows each agent has.
    pub height: u16,
    state: usize,
    account: u16,
    place: u16,
    folder: u16,
    folders: Folders,
    now: Timestamp,
}

/// Takes columns off the right end of a row.
fn split_off(row: &mut Rect, columns: u16) -> Rect {
    let taken = columns.min(row.width);
    let right = Rect { x: row.right() - taken, width: taken, ..*row };
    row.width = (row.width - taken).saturating_sub(GAP);
    right
}

/// The account is cut before the keep is.
pub fn account_pieces(entry: &Entry, columns: u16) -> Vec<Piece> {
    if entry.account.is_empty() {
        return Vec::new();
    }
    let room = columns.saturating_sub(width(&entry.keep.0) + 3).max(columns / 3);
    vec![(shorten(&entry.account, room), Tone::Plain), (" · ".into(), Tone::Muted), entry.keep.clone()]
}

impl RowLayout {
    /// For a list that may fill `room`.
    pub fn new(entries: &[Entry], room: Rect, now: Timestamp) -> Self {
        let fits = |height: &u16| entries.len() * usize::from(*height) <= usize::from(room.height);
        let height = match room.width {
            ..PHONE_COLS => Some(3).filter(fits).unwrap_or(2),
            PHONE_COLS..ALL_IN_ONE_COLUMNS => Some(2).filter(fits).unwrap_or(1),
            ALL_IN_ONE_COLUMNS.. => 1,
        };
        let widest = |columns: fn(&Entry) -> u16| entries.iter().map(columns).max().unwrap_or(0);
        let branch = |entry: &Entry| entry.branch.as_deref().map_or(0, |branch| width(branch) + 5);
        let folder = entries.iter().map(|entry| width(&entry.folder).saturating_add(branch(entry))).max();
        Self {
            height,
            state: widest(|entry| width(&entry.state)).into(),
            account: widest(|entry| width_of(&account_pieces(entry, MAX_ACCOUNT_COLUMNS))).min(room.width / 3 + 6),
            place: widest(|entry| width(&entry.place)).min(MAX_PLACE_COLUMNS),
            folder: folder.unwrap_or(0).min(MAX_FOLDER_COLUMNS).min(room.width / 4),
            folders: Folders::among(entries.iter().map(|entry| entry.folder.as_str())),
            now,
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, entry: &Entry) {
        let first = self.draw_state(canvas, row_of(area, 0, 0), entry);
        match (self.height, area.width) {
            (1, ALL_IN_ONE_COLUMNS..) => self.draw_all_in_one(canvas, first, entry),
            (1, _) => self.draw_in_one(canvas, first, entry),
            (_, PHONE_COLS..) => self.draw_in_two(canvas, first, row_of(area, 1, first.x - area.x), entry),
            _ => self.draw_for_phone(canvas, first, area, entry),
        }
    }

    /// Returns the rest of the row.
    fn draw_state(&self, canvas: &mut Canvas<'_>, row: Rect, entry: &Entry) -> Rect {
        let age = entry.since.map(|since| words::lasted(since, self.now)).unwrap_or_default();
        let state = format!("{} {:<columns$}", entry.sign, entry.state, columns = self.state);
        let written = canvas.write(row, &[(state, entry.tone), (format!(" {age:>AGE_COLUMNS$} "), Tone::Muted)]);
        let used = written.width.min(row.width);
        Rect { x: row.x + used, width: row.width - used, ..row }
    }

    /// With what it has changed, if anything.
    fn draw_title(canvas: &mut Canvas<'_>, mut area: Rect, entry: &Entry) {
        if let Some(counts) = entry.counts.filter(|counts| *counts != Counts::default()) {
            let pieces = count_pieces(counts);
            canvas.write(split_off(&mut area, width_of(&pieces)), &pieces);
        }
        let written = canvas.text(area, &entry.heading(), Tone::Plain);
        if entry.waits {
            canvas.buffer.set_style(written, ratatui::style::Style::new().bold());
        }
    }

    /// What it asks or does, and with nothing of that, where it is.
    fn draw_business(&self, canvas: &mut Canvas<'_>, area: Rect, entry: &Entry) {
        match &entry.busy_with {
            Some((text, tone)) => {
                canvas.text(area, text, *tone);
            }
            None => self.draw_folder(canvas, area, entry),
        }
    }

    fn draw_folder(&self, canvas: &mut Canvas<'_>, area: Rect, entry: &Entry) {
        let branch = entry.branch.as_ref().map(|branch| shorten(&format!(" git:{branch}"), area.width / 2));
        let branch = branch.unwrap_or_default();
        let folder = self.folders.fit(&entry.folder, area.width.saturating_sub(width(&branch)));
        canvas.write(area, &[(folder, Tone::Muted), (branch, Tone::Plain)]);
    }

    fn draw_all_in_one(&self, canvas: &mut Canvas<'_>, mut row: Rect, entry: &Entry) {
        let context = entry.context_percent.map(|percent| format!("ctx {percent}%")).unwrap_or_default();
        canvas.text(split_off(&mut row, 8), &context, Tone::Muted);
        self.draw_folder(canvas, split_off(&mut row, self.folder), entry);
        canvas.write(split_off(&mut row, self.account), &account_pieces(entry, self.account));
        canvas.text(split_off(&mut row, 6), &entry.provider, Tone::Muted);
        canvas.text(split_off(&mut row, self.place), &entry.place, Tone::Muted);
        let half = row.width / 2;
        let business = split_off(&mut row, half);
        if let Some((text, tone)) = &entry.busy_with {
            canvas.text(business, text, *tone);
        }
        Self::draw_title(canvas, row, entry);
    }

    fn draw_in_one(&self, canvas: &mut Canvas<'_>, mut row: Rect, entry: &Entry) {
        canvas.write(split_off(&mut row, self.account), &account_pieces(entry, self.account));
        if row.width > 3 * self.place + 40 {
            canvas.text(split_off(&mut row, self.place), &entry.place, Tone::Muted);
        }
        // The task has its room before a folder gets any.
        let counts = entry.counts.map_or(0, |counts| width_of(&count_pieces(counts)) + GAP);
        let spare = row.width.saturating_sub(width(&entry.heading()) + counts + GAP);
        let columns = if entry.busy_with.is_some() { spare.max(row.width / 2) } else { spare };
        if columns >= MIN_BUSINESS_COLUMNS {
            let columns = columns.min(row.width * 3 / 5);
            self.draw_business(canvas, split_off(&mut row, columns), entry);
        }
        Self::draw_title(canvas, row, entry);
    }

    fn draw_in_two(&self, canvas: &mut Canvas<'_>, mut first: Rect, mut second: Rect, entry: &Entry) {
        let right = self.account.max(self.place + 7);
        canvas.write(split_off(&mut first, right), &account_pieces(entry, right));
        Self::draw_title(canvas, first, entry);
        canvas.text(split_off(&mut second, right), &format!("{} {}", entry.place, entry.provider), Tone::Muted);
        self.draw_business(canvas, second, entry);
    }

    fn draw_for_phone(&self, canvas: &mut Canvas<'_>, first: Rect, area: Rect, entry: &Entry) {
        Self::draw_title(canvas, first, entry);
        let mut second = row_of(area, 1, GAP);
        let account = account_pieces(entry, self.account);
        canvas.write(split_off(&mut second, width_of(&account)), &account);
        if self.height == 2 {
            return self.draw_business(canvas, second, entry);
        }
        self.draw_folder(canvas, second, entry);
        if let Some((text, tone)) = &entry.busy_with {
            canvas.text(row_of(area, 2, GAP), text, *tone);
        }
    }
}
