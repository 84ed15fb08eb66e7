//! A conversation's messages, to scroll, fold, search and copy. The transcript view and chats both show one.

use std::collections::{HashMap, HashSet};

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::appearance::Tone;
use super::canvas::{Canvas, row_of, wrap};
use super::editor::LineEditor;
use super::message;
use crate::agents::transcript::{Message, Page, Role};
use crate::input::MouseAction;
use crate::protocol::Chord::{Ctrl, Plain};
use crate::protocol::Code::{Char, Down, Enter, PageDown, PageUp, Tab, Up};
use crate::protocol::Key;

const FIRST_PAGE: usize = 100;
const WHEEL_ROWS: isize = 3;

/// What came of a key.
pub enum Took {
    No,
    Yes,
    Copy(String),
}

/// Which row of the current message the next drawing scrolls to.
#[derive(Clone, Copy)]
enum Seek {
    /// The one that the search matches.
    Match,
    Top,
}

/// The messages that have been read, newest first, and how the user is looking at them.
#[derive(Default)]
pub struct Messages {
    page: Page,
    /// How many messages the next page should have.
    wanted: usize,
    /// The message at the bottom, which keys act on, and how many of its rows are below the view.
    current: usize,
    rows_below: isize,
    unfolded: HashSet<u64>,
    /// Messages as they were last drawn, by id.
    laid_out: HashMap<u64, Vec<Line<'static>>>,
    width: u16,
    height: u16,
    pub search: Option<LineEditor>,
    /// A search goes on when more has been read.
    awaits_more: bool,
    seek: Option<Seek>,
    /// Otherwise the mark shows only once the user has scrolled.
    pub marks_newest: bool,
    pub feedback: String,
    blocks_copied: usize,
}

impl Messages {
    /// How many messages should be read for the next page.
    pub fn wanted(&self) -> usize {
        self.wanted.max(FIRST_PAGE)
    }

    pub fn page(&self) -> &Page {
        &self.page
    }

    /// A reader who has scrolled back stays on their message.
    pub fn show(&mut self, page: Page) {
        let held = if self.is_at_end() { None } else { self.page.messages.get(self.current) };
        if let Some(held) = held
            && let Some(index) = page.messages.iter().position(|message| message.id == held.id)
        {
            self.current = index;
        } else {
            self.current = 0;
            self.rows_below = 0;
        }
        let latest: HashMap<u64, &Message> = page.messages.iter().map(|message| (message.id, message)).collect();
        for changed in self.page.messages.iter().filter(|old| latest.get(&old.id) != Some(old)) {
            self.laid_out.remove(&changed.id);
        }
        let searched = std::mem::replace(&mut self.page, page).messages.len();
        if std::mem::take(&mut self.awaits_more) {
            self.find_from(searched);
        }
    }

    /// Replaces the message with the same id, or else adds it as the newest.
    pub fn put(&mut self, message: Message) {
        self.laid_out.remove(&message.id);
        if let Some(known) = self.page.messages.iter_mut().find(|known| known.id == message.id) {
            *known = message;
            return;
        }
        self.page.messages.insert(0, message);
        if !self.is_at_end() {
            self.current += 1;
        }
    }

    /// Lets go of all but the newest messages.
    pub fn keep_newest(&mut self, count: usize, note: &str) {
        for gone in self.page.messages.drain(count.min(self.page.messages.len())..) {
            self.laid_out.remove(&gone.id);
            self.unfolded.remove(&gone.id);
            self.page.has_more = false;
            self.page.note = note.into();
        }
        self.current = self.current.min(count.saturating_sub(1));
    }

    fn unfold(&mut self, id: u64) {
        self.unfolded.insert(id);
        self.laid_out.remove(&id);
    }

    /// Unfolds a message, and scrolls to its first row.
    pub fn present(&mut self, id: u64) {
        self.unfold(id);
        self.go_to(self.page.messages.iter().position(|message| message.id == id).unwrap_or(0));
        self.seek = Some(Seek::Top);
    }

    /// Whether something newer is out of view below.
    pub fn is_scrolled(&self) -> bool {
        self.current > 0 || self.rows_below > 1
    }

    fn is_at_end(&self) -> bool {
        self.current == 0 && self.rows_below == 0
    }

    /// Scrolls to a message, counted from the newest.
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
                self.seek = Some(Seek::Match);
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

    /// Scrolls, folds, searches or copies, if the key is for that.
    pub fn on_key(&mut self, key: Key) -> Took {
        let current = self.page.messages.get(self.current);
        let page = self.height.saturating_sub(1).max(1) as isize;
        self.feedback.clear();
        match (key.chord(), &mut self.search, current) {
            (Plain(PageUp), ..) => self.rows_below += page,
            (Plain(PageDown), ..) => self.rows_below -= page,
            (Ctrl(Char('p')), ..) => self.go_to(self.current + 1),
            (Ctrl(Char('n')), ..) => self.go_to(self.current.saturating_sub(1)),
            (Plain(Tab), _, Some(&Message { id, role: Role::Tool, .. })) => {
                if !self.unfolded.remove(&id) {
                    self.unfolded.insert(id);
                }
                self.laid_out.remove(&id);
            }
            (Ctrl(Char('y')), _, Some(current)) => {
                self.feedback = "copied the message".into();
                return Took::Copy(format!("{}\n{}", current.title, current.text).trim_matches('\n').into());
            }
            (Ctrl(Char('o')), ..) => return self.copy_next_block(),
            (Ctrl(Char('r')), None, _) => self.search = Some(LineEditor::default()),
            (Ctrl(Char('r')) | Plain(Enter), Some(_), _) => self.find_from(self.current + 1),
            (_, Some(_), _) if key.cancels() => self.search = None,
            (Plain(Up), Some(_), _) => self.scroll(1),
            (Plain(Down), Some(_), _) => self.scroll(-1),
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
        let Some(search) = &mut self.search else { return false };
        search.insert(text);
        self.find_from(self.current);
        true
    }

    pub fn scroll(&mut self, rows_up: isize) {
        self.rows_below += rows_up;
    }

    /// Scrolls, if the button is the wheel.
    pub fn on_press(&mut self, button: u8) {
        match button {
            MouseAction::WHEEL_UP => self.rows_below += WHEEL_ROWS,
            MouseAction::WHEEL_DOWN => self.rows_below -= WHEEL_ROWS,
            _ => {}
        }
    }

    fn rows(&mut self, index: usize, canvas: &Canvas<'_>) -> &[Line<'static>] {
        let Some(message) = self.page.messages.get(index) else { return &[] };
        let lay_out = || message::rows(message, self.unfolded.contains(&message.id), self.width, canvas.appearance);
        self.laid_out.entry(message.id).or_insert_with(lay_out)
    }

    /// Carries scrolling over into the neighbouring messages, whose heights only drawing knows.
    fn place_view(&mut self, canvas: &Canvas<'_>) {
        match (self.seek.take(), self.query()) {
            (Some(Seek::Match), Some(query)) => {
                let mut upwards = self.rows(self.current, canvas).iter().rev();
                self.rows_below =
                    upwards.position(|row| row.to_string().to_lowercase().contains(&query)).unwrap_or(0) as isize;
            }
            (Some(Seek::Top), _) => {
                self.rows_below = self.rows(self.current, canvas).len().saturating_sub(self.height.into()) as isize;
            }
            _ => {}
        }
        while self.rows_below < 0 && self.current > 0 {
            self.current -= 1;
            self.rows_below += self.rows(self.current, canvas).len() as isize;
        }
        loop {
            let height = self.rows(self.current, canvas).len() as isize;
            if self.rows_below < height || self.current + 1 >= self.page.messages.len() {
                self.rows_below = self.rows_below.min(height - 1).max(0);
                return;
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
        if self.width != body.width {
            self.width = body.width;
            self.laid_out = HashMap::new();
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
