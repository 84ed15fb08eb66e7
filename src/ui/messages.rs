//! A conversation's messages, to scroll, fold, search and copy. The transcript view and chats both show one.

use std::collections::{HashMap, HashSet};

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::appearance::Tone;
use super::canvas::{Canvas, row_of, wrap};
use super::field::Field;
use super::message;
use crate::agents::transcript::{Message, Page, Role};
use crate::input::MouseAction;
use crate::protocol::Key;

const FIRST_PAGE: usize = 100;
const WHEEL_ROWS: isize = 3;

/// What came of a key.
pub enum Took {
    No,
    Yes,
    Copy(String),
}

#[derive(Default)]
pub struct Messages {
    page: Page,
    /// How many messages the next page should have.
    wanted: usize,
    /// The message at the bottom, which keys act on, and how many of its rows are below the view.
    current: usize,
    rows_below: isize,
    unfolded: HashSet<u64>,
    /// Messages as they were last drawn, and at what width.
    laid_out: (u16, HashMap<u64, Vec<Line<'static>>>),
    height: u16,
    pub search: Option<Field>,
    /// A search goes on when more has been read.
    awaits_more: bool,
    /// The next drawing scrolls to the row that matches.
    has_found: bool,
    /// The next drawing scrolls to the current message's first row.
    seeks_top: bool,
    /// Otherwise the mark shows only once the user has scrolled.
    pub marks_newest: bool,
    pub feedback: String,
    blocks_copied: usize,
}

impl Messages {
    pub fn wanted(&self) -> usize {
        self.wanted.max(FIRST_PAGE)
    }

    pub fn page(&self) -> &Page {
        &self.page
    }

    /// A reader who has scrolled back stays on their message.
    pub fn show(&mut self, page: Page) {
        let held = self.page.messages.get(self.current).filter(|_| !self.is_at_end());
        match held.and_then(|held| page.messages.iter().position(|message| message.id == held.id)) {
            Some(index) => self.current = index,
            None => {
                self.current = 0;
                self.rows_below = 0;
            }
        }
        let latest: HashMap<u64, &Message> = page.messages.iter().map(|message| (message.id, message)).collect();
        for changed in self.page.messages.iter().filter(|old| latest.get(&old.id) != Some(old)) {
            self.laid_out.1.remove(&changed.id);
        }
        let searched = std::mem::replace(&mut self.page, page).messages.len();
        if std::mem::take(&mut self.awaits_more) {
            self.find_from(searched);
        }
    }

    /// Replaces the message with the same id, or else adds it as the newest.
    pub fn put(&mut self, message: Message) {
        self.laid_out.1.remove(&message.id);
        match self.page.messages.iter_mut().find(|known| known.id == message.id) {
            Some(known) => *known = message,
            None => {
                self.page.messages.insert(0, message);
                self.current += usize::from(!self.is_at_end());
            }
        }
    }

    /// Lets go of all but the newest messages.
    pub fn keep_newest(&mut self, count: usize, note: &str) {
        for gone in self.page.messages.drain(count.min(self.page.messages.len())..) {
            self.laid_out.1.remove(&gone.id);
            self.unfolded.remove(&gone.id);
            self.page.has_more = false;
            self.page.note = note.into();
        }
        self.current = self.current.min(count.saturating_sub(1));
    }

    fn unfold(&mut self, id: u64) {
        self.unfolded.insert(id);
        self.laid_out.1.remove(&id);
    }

    /// Unfolds a message, and scrolls to its first row.
    pub fn present(&mut self, id: u64) {
        self.unfold(id);
        self.go_to(self.page.messages.iter().position(|message| message.id == id).unwrap_or(0));
        self.seeks_top = true;
    }

    pub fn is_scrolled(&self) -> bool {
        self.current > 0 || self.rows_below > 1
    }

    fn is_at_end(&self) -> bool {
        (self.current, self.rows_below) == (0, 0)
    }

    pub fn go_to(&mut self, index: usize) {
        self.current = index.min(self.page.messages.len().saturating_sub(1));
        self.rows_below = 0;
        self.blocks_copied = 0;
    }

    fn ask_for_more(&mut self) {
        if self.page.has_more {
            self.wanted = self.wanted.max(self.page.messages.len() * 4);
        }
    }

    fn query(&self) -> Option<String> {
        self.search.as_ref().map(|field| field.text().to_lowercase()).filter(|query| !query.is_empty())
    }

    fn find_from(&mut self, first: usize) {
        let Some(query) = self.query() else { return };
        let has_it =
            |message: &Message| [&message.title, &message.text].iter().any(|text| text.to_lowercase().contains(&query));
        match self.page.messages.iter().enumerate().skip(first).find(|(_, message)| has_it(message)) {
            Some((index, &Message { id, .. })) => {
                self.go_to(index);
                self.has_found = true;
                self.unfold(id);
            }
            None if self.page.has_more => {
                self.awaits_more = true;
                self.ask_for_more();
            }
            None => self.feedback = "no earlier match".into(),
        }
    }

    fn copy_next_block(&mut self) -> Took {
        let blocks =
            self.page.messages.get(self.current).map(|current| message::code_blocks(&current.text)).unwrap_or_default();
        let Some(index) = self.blocks_copied.checked_rem(blocks.len()) else {
            self.feedback = "this message has no code block".into();
            return Took::Yes;
        };
        self.blocks_copied += 1;
        self.feedback = format!("copied block {} of {}", index + 1, blocks.len());
        Took::Copy(blocks[index].clone())
    }

    pub fn on_key(&mut self, key: Key) -> Took {
        let current = self.page.messages.get(self.current);
        let page = self.height.saturating_sub(1).max(1) as isize;
        self.feedback.clear();
        match (key.to_string().as_str(), &mut self.search, current) {
            ("PageUp", ..) => self.rows_below += page,
            ("PageDown", ..) => self.rows_below -= page,
            ("C-p", ..) => self.go_to(self.current + 1),
            ("C-n", ..) => self.go_to(self.current.saturating_sub(1)),
            ("Tab", _, Some(&Message { id, role: Role::Tool, .. })) => {
                if !self.unfolded.remove(&id) {
                    self.unfolded.insert(id);
                }
                self.laid_out.1.remove(&id);
            }
            ("C-y", _, Some(current)) => {
                self.feedback = "copied the message".into();
                return Took::Copy(format!("{}\n{}", current.title, current.text).trim_matches('\n').into());
            }
            ("C-o", ..) => return self.copy_next_block(),
            ("C-r", None, _) => self.search = Some(Field::default()),
            ("C-r" | "Enter", Some(_), _) => self.find_from(self.current + 1),
            ("Escape" | "C-c" | "C-g", Some(_), _) => self.search = None,
            (name @ ("Up" | "Down"), Some(_), _) => self.scroll(if name == "Up" { 1 } else { -1 }),
            (_, Some(search), _) => {
                if search.edit(key) {
                    self.find_from(self.current);
                }
            }
            _ => return Took::No,
        }
        Took::Yes
    }

    /// Returns whether a search took the text.
    pub fn on_paste(&mut self, text: &str) -> bool {
        self.search.iter_mut().for_each(|search| search.insert(text));
        self.find_from(self.current);
        self.search.is_some()
    }

    pub fn scroll(&mut self, rows_up: isize) {
        self.rows_below += rows_up;
    }

    pub fn on_press(&mut self, button: u8) {
        match button {
            MouseAction::WHEEL_UP => self.rows_below += WHEEL_ROWS,
            MouseAction::WHEEL_DOWN => self.rows_below -= WHEEL_ROWS,
            _ => {}
        }
    }

    fn rows(&mut self, index: usize, canvas: &Canvas<'_>) -> &[Line<'static>] {
        let ((columns, known), Some(message)) = (&mut self.laid_out, self.page.messages.get(index)) else { return &[] };
        let lay_out = || message::rows(message, self.unfolded.contains(&message.id), *columns, canvas.appearance);
        known.entry(message.id).or_insert_with(lay_out)
    }

    /// Carries scrolling over into the neighbouring messages, whose heights only drawing knows.
    fn place_view(&mut self, canvas: &Canvas<'_>) {
        if let Some(query) = self.query().filter(|_| std::mem::take(&mut self.has_found)) {
            let mut upwards = self.rows(self.current, canvas).iter().rev();
            self.rows_below =
                upwards.position(|row| row.to_string().to_lowercase().contains(&query)).unwrap_or(0) as isize;
        }
        if std::mem::take(&mut self.seeks_top) {
            self.rows_below = self.rows(self.current, canvas).len().saturating_sub(self.height.into()) as isize;
        }
        while self.rows_below < 0 && self.current > 0 {
            self.current -= 1;
            self.rows_below += self.rows(self.current, canvas).len() as isize;
        }
        loop {
            let height = self.rows(self.current, canvas).len() as isize;
            if self.rows_below < height || self.current + 1 >= self.page.messages.len() {
                return self.rows_below = self.rows_below.min(height - 1).max(0);
            }
            self.current += 1;
            self.rows_below -= height;
        }
    }

    fn draw_messages(&mut self, canvas: &mut Canvas<'_>, body: Rect) {
        let query = self.query();
        let is_marked = self.marks_newest || !self.is_at_end();
        let mut free = (0..body.height).rev();
        let current = self.current;
        let rows_below = self.rows_below as usize;
        for index in current..self.page.messages.len() {
            for line in self.rows(index, canvas).iter().rev().skip(if index == current { rows_below } else { 0 }) {
                let Some(row) = free.next().map(|row| row_of(body, row, 0)) else { return };
                canvas.buffer.set_line(row.x, row.y, line, row.width);
                if query.as_ref().is_some_and(|query| line.to_string().to_lowercase().contains(query)) {
                    canvas.buffer.set_style(row, canvas.appearance.found());
                }
                if is_marked && index == current && line.width() > 0 {
                    canvas.text(Rect { x: row.x.saturating_sub(1), width: 1, ..row }, "▏", Tone::Accent);
                }
            }
        }
        self.ask_for_more();
        let note = wrap(&self.page.note, body.width);
        for (text, row) in note.iter().rev().zip(free) {
            canvas.text(row_of(body, row, 0), text, Tone::Muted);
        }
    }

    /// The column to the left of `body` marks the message that keys act on.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, body: Rect) {
        if body.is_empty() {
            return;
        }
        if self.laid_out.0 != body.width {
            self.laid_out = (body.width, HashMap::new());
        }
        self.height = body.height;
        let before = self.current;
        self.place_view(canvas);
        if self.current != before {
            self.blocks_copied = 0;
        }
        self.draw_messages(canvas, body);
    }
}
