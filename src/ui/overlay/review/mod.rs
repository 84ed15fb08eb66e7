//! The review: an agent's changes to read, search and comment on, and the way to land them.

mod draw;
mod draw_rows;
mod orders;
mod reading;
mod sheet;
mod text;

use std::path::PathBuf;

use jiff::Timestamp;
use ratatui::layout::{Position, Rect};

use super::Response;
use crate::changes::{Changes, Comment, OpenComment, Stage, Status};
use crate::input::MouseAction;
use crate::protocol::Chord::Plain;
use crate::protocol::Code::{Char, Down, Enter, PageDown, PageUp, Up};
use crate::protocol::command::{ChangesArgs, Command, CommentsCommand, On, Order};
use crate::protocol::{AgentState, Key, PaneId};
use crate::ui::Scene;
use crate::ui::composer::Composer;
use crate::ui::editor::LineEditor;
use reading::Reading;
use sheet::{Folds, Place, RowKind, Sheet};

const WHEEL_ROWS: isize = 3;

/// Whose changes a review shows, and from where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReviewSubject {
    pub pane: PaneId,
    pub is_of_turn: bool,
    pub base: Option<String>,
}

impl ReviewSubject {
    pub fn args(&self) -> ChangesArgs {
        ChangesArgs { on: On::id(self.pane), turn: self.is_of_turn, base: self.base.clone(), ..ChangesArgs::default() }
    }

    pub fn order(&self) -> Order {
        Command::Changes(self.args()).into()
    }
}

/// A place in a review and its folds, which are found again after the files have changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bookmark {
    pub subject: ReviewSubject,
    path: PathBuf,
    /// `None` at the file's name.
    number: Option<u32>,
    folds: Folds,
}

/// Where the keys go.
enum Mode {
    Reading,
    Files,
    Searching(LineEditor),
    Writing(Box<CommentDraft>),
    Landing,
    Keys,
}

struct CommentDraft {
    /// Its text is in the composer.
    comment: Comment,
    composer: Composer,
    /// The id of the one that is being edited.
    replaces: Option<u32>,
}

/// Whether the rows are the changes that were asked for.
enum Load {
    Awaited,
    Done,
    Failed(String),
}

pub struct ReviewView {
    subject: ReviewSubject,
    load: Load,
    reading: Reading,
    /// Where to go on once the changes have come.
    bookmark: Option<Bookmark>,
    mode: Mode,
    query: String,
    feedback: String,
    /// Its pane's name or task.
    title: String,
    /// When its agent last began or ended a turn, as of the changes and as of now.
    turn_when_read: Option<Timestamp>,
    turn_now: Option<Timestamp>,
    /// Where each row and each file's name was drawn.
    drawn_rows: Vec<(Rect, usize)>,
    drawn_files: Vec<(Rect, usize)>,
}

impl ReviewView {
    pub fn new(subject: ReviewSubject, bookmark: Option<Bookmark>) -> Self {
        Self {
            subject,
            load: Load::Awaited,
            reading: Reading::default(),
            bookmark,
            mode: Mode::Reading,
            query: String::new(),
            feedback: String::new(),
            title: String::new(),
            turn_when_read: None,
            turn_now: None,
            drawn_rows: Vec::new(),
            drawn_files: Vec::new(),
        }
    }

    pub fn subject(&self) -> &ReviewSubject {
        &self.subject
    }

    /// The rows stay until the new ones come.
    pub fn await_changes(&mut self, subject: ReviewSubject, bookmark: Option<Bookmark>) {
        self.bookmark = bookmark;
        self.subject = subject;
        self.load = Load::Awaited;
        self.turn_when_read = self.turn_now;
    }

    pub fn fill(&mut self, changes: Result<Changes, String>) {
        let (changes, load) = match changes {
            Ok(changes) => (changes, Load::Done),
            Err(why) => (Changes::default(), Load::Failed(why)),
        };
        let page = self.reading.page;
        let comments = std::mem::take(&mut self.reading.sheet.comments);
        let folds = self.bookmark.as_ref().map(|bookmark| bookmark.folds.clone()).unwrap_or_default();
        self.reading = Reading::new(Sheet::new(changes, comments, folds));
        self.reading.page = page;
        self.load = load;
        self.turn_when_read = self.turn_now;
        if let Some(place) = self.bookmark.take().and_then(|bookmark| self.find(&bookmark)) {
            self.reading.go_to(place);
        }
    }

    /// The orders that give comments the lines that their code has now.
    pub fn follow_code(&self, comments: &[OpenComment]) -> Vec<Order> {
        let mut orders = Vec::new();
        for open in comments.iter().filter(|open| open.stage != Stage::Typed && !self.subject.is_of_turn) {
            let lines = open.comment.lines_in(&self.reading.sheet.changes.patch);
            if lines.is_some() && lines != open.comment.lines {
                let moved = Comment { lines, ..open.comment.clone() };
                orders.push(orders::add_comment(self.subject.pane, moved, Some(open.id)));
            }
        }
        orders
    }

    /// `None` until the changes have come.
    pub fn bookmark(&self) -> Option<Bookmark> {
        if !matches!(self.load, Load::Done) {
            return None;
        }
        let place = self.reading.place();
        let sheet = &self.reading.sheet;
        let path = sheet.files().get(place.file).map(|file| file.path.clone()).unwrap_or_default();
        let number = place.line.map(|_| sheet.number_near(place));
        Some(Bookmark { subject: self.subject.clone(), path, number, folds: sheet.folds.clone() })
    }

    fn find(&self, bookmark: &Bookmark) -> Option<Place> {
        let files = self.reading.sheet.files();
        let file = files.iter().position(|file| file.path == bookmark.path)?;
        let line =
            bookmark.number.and_then(|number| files[file].lines.iter().position(|line| line.is_now_from(number)));
        Some(Place { file, line })
    }

    pub fn refresh(&mut self, scene: &Scene<'_>) {
        let pane = self.subject.pane;
        self.reading.show_comments(scene.panes.comments(pane));
        let Some(view) = scene.panes.view(pane) else {
            self.title = format!("{pane} has closed");
            return;
        };
        let task = view.agent.as_ref().and_then(|agent| agent.task);
        self.title = format!("{pane} {}", scene.panes.pane_name(pane).or(task).unwrap_or(view.label));
        if let Some(agent) = view.agent.filter(|agent| agent.state == AgentState::Working) {
            self.turn_now = agent.since;
        }
    }

    fn is_outdated(&self) -> bool {
        self.turn_now != self.turn_when_read && matches!(self.load, Load::Done)
    }

    pub fn on_key(&mut self, key: Key) -> Response {
        self.feedback.clear();
        match std::mem::replace(&mut self.mode, Mode::Reading) {
            Mode::Reading => return self.on_key_in_diff(key),
            Mode::Keys => {}
            _ if key.cancels() => {}
            Mode::Landing => return orders::land(self.subject.pane, key).map_or(Response::Stay, Response::RunHere),
            Mode::Files => self.on_key_in_files(key),
            Mode::Searching(editor) if key.chord() == Plain(Enter) => {
                self.query = editor.text().into();
                self.search(true);
            }
            Mode::Searching(mut editor) => {
                editor.edit(key);
                self.mode = Mode::Searching(editor);
            }
            Mode::Writing(draft) if key.chord() == Plain(Enter) => return self.add_comment(*draft),
            Mode::Writing(mut draft) => {
                draft.composer.on_key(key, &[]);
                self.mode = Mode::Writing(draft);
            }
        }
        Response::Stay
    }

    fn on_key_in_files(&mut self, key: Key) {
        let page = self.drawn_files.len().max(1) as isize;
        match key.chord() {
            Plain(Enter | Char('f' | 'q')) => return,
            Plain(Down | Char('j')) => self.reading.step_files(1),
            Plain(Up | Char('k')) => self.reading.step_files(-1),
            Plain(PageDown | Char(' ')) => self.reading.step_files(page),
            Plain(PageUp | Char('b')) => self.reading.step_files(-page),
            _ => self.reading.on_key(key),
        }
        self.mode = Mode::Files;
    }

    fn on_key_in_diff(&mut self, key: Key) -> Response {
        let on = On::id(self.subject.pane);
        let reading = &mut self.reading;
        let kind = reading.row().map(|row| row.kind);
        if key.cancels() {
            return if reading.anchor.take().is_some() { Response::Stay } else { Response::Close };
        }
        let on_enter = if kind == Some(RowKind::Folded) { 'z' } else { 'c' };
        match if key.chord() == Plain(Enter) { Some(on_enter) } else { key.text() } {
            Some('q') => return Response::Close,
            Some('?') => self.mode = Mode::Keys,
            Some('f') => self.mode = Mode::Files,
            Some('/') => self.mode = Mode::Searching(LineEditor::default()),
            Some(letter @ ('n' | 'N')) => self.search(letter == 'n'),
            Some('z') => reading.toggle_fold(),
            Some('v' | 'V') => reading.anchor = if reading.anchor.is_some() { None } else { Some(reading.cursor) },
            Some('c') => self.begin_comment(),
            Some('d') => return self.remove_comment(),
            Some('S') if reading.sheet.comments.is_empty() => self.feedback = "There is no comment; c adds one.".into(),
            Some('S') => return Response::RunHere(Command::Comments(CommentsCommand::Send(on)).into()),
            Some('r') => return Response::RunHere(self.subject.order()),
            Some('t') => {
                let other = ReviewSubject { pane: self.subject.pane, is_of_turn: !self.subject.is_of_turn, base: None };
                return Response::RunHere(other.order());
            }
            Some('e') => return self.edit(),
            Some('p') => {
                let paged = Command::Changes(ChangesArgs { pager: true, ..self.subject.args() });
                return Response::Visit(paged.into(), self.subject.clone());
            }
            Some('L') => self.mode = Mode::Landing,
            _ => reading.on_key(key),
        }
        Response::Stay
    }

    fn search(&mut self, forward: bool) {
        if self.query.is_empty() {
            return;
        }
        match self.reading.sheet.search(&self.query, self.reading.place(), forward) {
            Some(place) => self.reading.go_to(place),
            None => self.feedback = format!("Not found: {}", self.query),
        }
    }

    fn begin_comment(&mut self) {
        let Reading { sheet, anchor, cursor, .. } = &self.reading;
        let Some(row) = sheet.rows.get(anchor.unwrap_or(*cursor)) else { return };
        let (comment, earlier) = match row.kind {
            RowKind::Comment(index) if anchor.is_none() => {
                (sheet.comments[index].comment.clone(), sheet.comments.get(index))
            }
            _ => {
                let Some(blank) = sheet.comment_on(row.place.file, self.reading.selected()) else { return };
                let earlier = sheet.comments.iter().find(|open| open.comment.is_at_place_of(&blank));
                (blank, earlier)
            }
        };
        let composer = Composer::holding(earlier.map_or("", |open| &open.comment.text));
        self.mode = Mode::Writing(Box::new(CommentDraft { comment, composer, replaces: earlier.map(|open| open.id) }));
    }

    fn add_comment(&mut self, CommentDraft { comment, composer, replaces }: CommentDraft) -> Response {
        self.reading.anchor = None;
        let text = composer.text();
        if text.trim().is_empty() {
            return Response::Stay;
        }
        Response::RunHere(orders::add_comment(self.subject.pane, Comment { text, ..comment }, replaces))
    }

    /// The one at the cursor, or just below it.
    fn remove_comment(&mut self) -> Response {
        let Reading { sheet, cursor, .. } = &self.reading;
        let comment = sheet.rows.iter().skip(*cursor).take(2).find_map(|row| match row.kind {
            RowKind::Comment(index) => sheet.comments.get(index),
            RowKind::File | RowKind::Folded | RowKind::Line => None,
        });
        let Some(comment) = comment else {
            self.feedback = "There is no comment here.".into();
            return Response::Stay;
        };
        let remove = CommentsCommand::Remove { on: On::id(self.subject.pane), id: comment.id };
        Response::RunHere(Command::Comments(remove).into())
    }

    fn edit(&mut self) -> Response {
        let sheet = &self.reading.sheet;
        let place = self.reading.place();
        let Some(file) = sheet.files().get(place.file) else { return Response::Stay };
        if file.status == Status::Deleted {
            self.feedback = "That file has been deleted.".into();
            return Response::Stay;
        }
        let order = orders::edit(self.subject.pane, &sheet.changes.root, &file.path, sheet.number_near(place));
        Response::Visit(order, self.subject.clone())
    }

    pub fn on_paste(&mut self, text: &str) {
        match &mut self.mode {
            Mode::Searching(editor) => editor.insert(text),
            Mode::Writing(draft) => {
                draft.composer.insert(text);
            }
            Mode::Reading | Mode::Files | Mode::Landing | Mode::Keys => {}
        }
    }

    pub fn on_press(&mut self, button: u8, at: Position) -> Response {
        let under = |drawn: &[(Rect, usize)]| drawn.iter().find(|(area, _)| area.contains(at)).map(|(_, index)| *index);
        match (button, under(&self.drawn_files), under(&self.drawn_rows)) {
            (MouseAction::WHEEL_UP, Some(_), _) => self.reading.step_files(-1),
            (MouseAction::WHEEL_DOWN, Some(_), _) => self.reading.step_files(1),
            (MouseAction::WHEEL_UP, ..) => self.reading.scroll(-WHEEL_ROWS),
            (MouseAction::WHEEL_DOWN, ..) => self.reading.scroll(WHEEL_ROWS),
            (MouseAction::LEFT, Some(file), _) => {
                self.reading.go_to(Place { file, line: None });
                if matches!(self.mode, Mode::Files) {
                    self.mode = Mode::Reading;
                }
            }
            // The rows may have changed since they were drawn.
            (MouseAction::LEFT, None, Some(row)) if row < self.reading.sheet.rows.len() => self.reading.cursor = row,
            _ => {}
        }
        Response::Stay
    }
}
