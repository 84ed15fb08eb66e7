//! The transcript view: a conversation to read, search and answer, at this client's width.

use std::collections::{HashMap, HashSet};

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::Response;
use crate::agents::transcript::{Message, Role};
use crate::input::MouseAction;
use crate::protocol::{Key, PaneId};
use crate::ui::canvas::{Canvas, Piece, flow_height, key_hint, row_of};
use crate::ui::field::Field;
use crate::ui::look::Tone;
use crate::ui::status_line::state_of;
use crate::ui::{CursorOwner, Scene, args, message};

const FIRST_PAGE: usize = 100;
const WHEEL_ROWS: isize = 3;
/// The reply has one line, so these stand in it for what was pasted.
const SIGNS: [(&str, &str); 2] = [("\n", "␤"), ("\t", "␉")];

/// The latest messages of a conversation.
#[derive(Default)]
pub struct Page {
    /// Newest first.
    pub messages: Vec<Message>,
    pub has_more: bool,
    /// What to say above the first message.
    pub note: String,
}

#[derive(Default)]
pub struct Reader {
    /// The pane that a prompt goes to.
    pane: Option<PaneId>,
    state: Option<Piece>,
    page: Page,
    /// How many messages the next page should have.
    pub wanted: usize,
    /// The message at the bottom, which keys act on, and how many of its rows are below the view.
    current: usize,
    rows_below: isize,
    unfolded: HashSet<u64>,
    /// Messages as they were last drawn, and at what width.
    laid_out: (u16, HashMap<u64, Vec<Line<'static>>>),
    height: u16,
    prompt: Field,
    sent: String,
    search: Option<Field>,
    /// A search goes on when more has been read.
    awaits_more: bool,
    /// The next drawing scrolls to the row that matches.
    has_found: bool,
    feedback: String,
    blocks_copied: usize,
}

impl Reader {
    pub fn new(pane: Option<PaneId>) -> Self {
        Self { pane, wanted: FIRST_PAGE, ..Self::default() }
    }

    /// A reader who has scrolled back stays on their message.
    pub fn show(&mut self, page: Page) {
        let held = self.page.messages.get(self.current).filter(|_| (self.current, self.rows_below) != (0, 0));
        match held.and_then(|held| page.messages.iter().position(|message| message.id == held.id)) {
            Some(index) => self.current = index,
            None => (self.current, self.rows_below) = (0, 0),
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

    pub fn refresh(&mut self, scene: &Scene<'_>) {
        let state = self.pane.and_then(|pane| scene.panes.view(pane)).map(|view| state_of(&view));
        self.state = state.map(|(sign, word, tone)| (format!("{sign} {word}"), tone));
    }

    fn go_to(&mut self, index: usize) {
        (self.current, self.rows_below) = (index.min(self.page.messages.len().saturating_sub(1)), 0);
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
                self.unfolded.insert(id);
                self.laid_out.1.remove(&id);
            }
            None if self.page.has_more => {
                self.awaits_more = true;
                self.ask_for_more();
            }
            None => self.feedback = "no earlier match".into(),
        }
    }

    /// Returns whether there was a search to end.
    pub fn end_search(&mut self) -> bool {
        self.search.take().is_some()
    }

    fn copy_next_block(&mut self) -> Response {
        let blocks =
            self.page.messages.get(self.current).map(|current| message::code_blocks(&current.text)).unwrap_or_default();
        let Some(index) = self.blocks_copied.checked_rem(blocks.len()) else {
            self.feedback = "this message has no code block".into();
            return Response::Stay;
        };
        self.blocks_copied += 1;
        self.feedback = format!("copied block {} of {}", index + 1, blocks.len());
        Response::Copy(blocks[index].clone())
    }

    pub fn on_key(&mut self, key: Key) -> Response {
        let (current, page) = (self.page.messages.get(self.current), self.height.saturating_sub(1).max(1) as isize);
        self.feedback.clear();
        match (key.to_string().as_str(), self.search.is_some(), current) {
            ("Up", ..) => self.rows_below += 1,
            ("Down", ..) => self.rows_below -= 1,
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
                return Response::Copy(format!("{}\n{}", current.title, current.text).trim_matches('\n').into());
            }
            ("C-o", ..) => return self.copy_next_block(),
            ("C-r", false, _) => self.search = Some(Field::default()),
            ("C-r" | "Enter", true, _) => self.find_from(self.current + 1),
            // A prompt that was refused is not lost.
            ("C-z", false, _) => self.prompt.insert(&self.sent),
            ("Enter", false, _) => return self.send(),
            _ => {
                if self.search.as_mut().unwrap_or(&mut self.prompt).edit(key) {
                    self.find_from(self.current);
                }
            }
        }
        Response::Stay
    }

    fn send(&mut self) -> Response {
        self.go_to(0);
        let Some(pane) = self.pane.filter(|_| !self.prompt.text().trim().is_empty()) else { return Response::Stay };
        self.sent = std::mem::take(&mut self.prompt).text();
        self.feedback = "C-z brings the prompt back".into();
        let text = SIGNS.iter().fold(self.sent.clone(), |text, (real, sign)| text.replace(sign, real));
        Response::RunHere(args(["prompt", "-t", &pane.to_string(), "--", &text]))
    }

    pub fn on_paste(&mut self, text: &str) {
        let text = text.trim_end().replace("\r\n", "\n").replace('\r', "\n");
        let text = SIGNS.iter().fold(text, |text, (real, sign)| text.replace(real, sign));
        let field = self.search.as_mut().unwrap_or(&mut self.prompt);
        if field.text().len() + text.len() > crate::ui::field::MAX_BYTES {
            return self.feedback = "over 8 KiB; paste that in the pane".into();
        }
        field.insert(&text);
        self.find_from(self.current);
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
        let lay_out = || message::rows(message, self.unfolded.contains(&message.id), *columns, canvas.look);
        known.entry(message.id).or_insert_with(lay_out)
    }

    /// Carries scrolling over into the neighbouring messages, whose heights only drawing knows.
    fn settle(&mut self, canvas: &Canvas<'_>) {
        if let Some(query) = self.query().filter(|_| std::mem::take(&mut self.has_found)) {
            let mut upwards = self.rows(self.current, canvas).iter().rev();
            self.rows_below =
                upwards.position(|row| row.to_string().to_lowercase().contains(&query)).unwrap_or(0) as isize;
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
            (self.current, self.rows_below) = (self.current + 1, self.rows_below - height);
        }
    }

    fn draw_messages(&mut self, canvas: &mut Canvas<'_>, body: Rect) {
        let query = self.query();
        let (mut free, current, rows_below) = ((0..body.height).rev(), self.current, self.rows_below as usize);
        for index in current..self.page.messages.len() {
            for line in self.rows(index, canvas).iter().rev().skip(if index == current { rows_below } else { 0 }) {
                let Some(row) = free.next().map(|row| row_of(body, row, 0)) else { return };
                canvas.buffer.set_line(row.x, row.y, line, row.width);
                if query.as_ref().is_some_and(|query| line.to_string().to_lowercase().contains(query)) {
                    canvas.buffer.set_style(row, canvas.look.found());
                }
                if index == current && line.width() > 0 {
                    canvas.text(Rect { x: row.x.saturating_sub(1), width: 1, ..row }, "▏", Tone::Accent);
                }
            }
        }
        self.ask_for_more();
        let note = crate::ui::canvas::wrap(&self.page.note, body.width);
        for (text, row) in note.iter().rev().zip(free) {
            canvas.text(row_of(body, row, 0), text, Tone::Muted);
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>) {
        let (state, tone) = self.state.clone().unwrap_or((String::new(), Tone::Accent));
        let inside = canvas.panel(canvas.stage(), format!("Transcript {state}").trim_end(), tone);
        let keys = [
            ("C-p C-n", "message"),
            ("Tab", "fold"),
            ("C-r", "search"),
            ("C-y", "copy"),
            ("C-o", "code"),
            ("Esc", "close"),
        ];
        let keys = keys.map(|(key, label)| key_hint(key, label));
        let foot = flow_height(&keys, inside.width);
        let body = Rect { height: inside.height.saturating_sub(foot + 1), ..inside };
        if body.is_empty() {
            return;
        }
        if self.laid_out.0 != body.width {
            self.laid_out = (body.width, HashMap::new());
        }
        self.height = body.height;
        let before = self.current;
        self.settle(canvas);
        if self.current != before {
            self.blocks_copied = 0;
        }
        self.draw_messages(canvas, body);
        if self.feedback.is_empty() {
            canvas.write_flow(inside, body.height + 1, &keys);
        }
        canvas.text(row_of(inside, body.height + 1, 0), &self.feedback, Tone::Warning);
        let prompt = self.pane.map(|_| ("Reply:", &self.prompt));
        if let Some((label, field)) = self.search.as_ref().map(|field| ("Search:", field)).or(prompt) {
            let label = canvas.text(row_of(inside, body.height, 0), label, Tone::Accent);
            canvas.drawn.cursor = CursorOwner::At(field.draw(canvas, row_of(inside, body.height, label.width + 1)));
        }
    }
}
