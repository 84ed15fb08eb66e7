//! The agent list: every agent, a preview of the chosen one, and a line to answer it or to reply to it in.

mod draw;
mod roll;

use std::sync::Arc;

use jiff::Timestamp;
use ratatui::layout::{Position, Rect};

use super::question::{NamePrompt, Naming};
use super::{LayerStep, Response};
use crate::input::MouseAction;
use crate::protocol::Chord::{Ctrl, Plain};
use crate::protocol::Code::{Char, Down, Enter, PageDown, PageUp, Tab, Up};
use crate::protocol::command::{AnswerArgs, Command, On, View, spelled};
use crate::protocol::question::QuestionKind;
use crate::protocol::{Key, PaneId};
use crate::ui::Scene;
use crate::ui::agents::{self, Address, Entry};
use crate::ui::answer_form::AnswerForm;
use crate::ui::appearance::Tone;
use crate::ui::editor::LineEditor;
use crate::ui::pager::Pager;
use crate::ui::reply::{self, ReplyLine};
use roll::Roll;

/// Where the keys go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Choosing,
    Answering,
    /// An answer has been sent. The next question, of any agent, is put before the user as soon as there is one.
    BetweenQuestions,
    /// The question closed while it was being answered. What is typed next was meant for it.
    QuestionGone,
    Replying,
}

/// What is shown of the chosen agent.
enum Preview {
    Question(Box<AnswerForm>),
    Reply(Pager),
    Screen(Pager),
}

pub struct AgentList {
    roll: Roll,
    query: LineEditor,
    mode: Mode,
    preview: Option<(Address, Preview)>,
    reply: ReplyLine,
    /// The ids of the questions that have been answered from here, and may not have closed yet.
    answered: Vec<String>,
    /// It was opened for one question, and closes with that.
    is_for_one: bool,
    /// An agent whose last words the user has opened, and read to their end.
    pub seen: Option<PaneId>,
    feedback: &'static str,
    now: Timestamp,
    /// The first that is drawn, and where each was.
    first: usize,
    rows: Vec<(Rect, usize)>,
    preview_area: Rect,
}

impl AgentList {
    pub fn new(scene: &Scene<'_>) -> Self {
        let mut list = Self {
            roll: Roll::default(),
            query: LineEditor::default(),
            mode: Mode::Choosing,
            preview: None,
            reply: ReplyLine::default(),
            answered: Vec::new(),
            is_for_one: false,
            seen: None,
            feedback: "",
            now: scene.now,
            first: 0,
            rows: Vec::new(),
            preview_area: Rect::ZERO,
        };
        list.refresh(scene);
        // Otherwise a "y" that was meant as an answer would be a prompt to an agent that has finished.
        list.roll.choose(|entry| entry.question.is_some());
        list
    }

    /// Open at what this pane's agent asks, or at its reply.
    pub fn at(scene: &Scene<'_>, pane: PaneId) -> Self {
        let mut list = Self::new(scene);
        if list.roll.choose(|entry| entry.address.local() == Some(pane)) {
            list.is_for_one = true;
            list.open_chosen();
        }
        list
    }

    /// The pane whose screen it would show.
    pub fn previewed_pane(&self) -> Option<PaneId> {
        let entry = self.roll.chosen()?;
        if entry.question.is_none() { entry.address.local() } else { None }
    }

    pub fn refresh(&mut self, scene: &Scene<'_>) {
        let before = self.roll.chosen().map(|entry| entry.address.clone());
        self.now = scene.now;
        self.roll.update(agents::entries(scene));
        let chosen = self.roll.chosen();
        let has_gone = chosen.map(|entry| &entry.address) != before.as_ref();
        match self.mode {
            Mode::Answering if has_gone || chosen.is_some_and(|entry| entry.question.is_none()) => {
                self.mode = Mode::QuestionGone;
            }
            Mode::Replying if has_gone && self.roll.marked.is_empty() => self.mode = Mode::QuestionGone,
            Mode::BetweenQuestions => self.go_to_next_question(before.as_ref()),
            Mode::Choosing | Mode::Answering | Mode::QuestionGone | Mode::Replying => {}
        }
    }

    /// The same agent's next part comes before another agent.
    fn go_to_next_question(&mut self, last: Option<&Address>) {
        let asks = |entry: &Entry| {
            let question = entry.question.as_ref();
            question
                .is_some_and(|question| question.kind != QuestionKind::Other && !self.answered.contains(&question.id))
        };
        let is_same = |entry: &Entry| Some(&entry.address) == last;
        if self.roll.choose(|entry| is_same(entry) && asks(entry)) || self.roll.choose(asks) {
            self.mode = Mode::Answering;
            self.preview = None;
        }
    }

    fn follow_chosen(&mut self, scene: &Scene<'_>) {
        let Some(entry) = self.roll.chosen() else {
            self.preview = None;
            return;
        };
        let before = self.preview.take().filter(|(address, _)| *address == entry.address).map(|(_, preview)| preview);
        let preview = match (&entry.question, before) {
            (Some(question), Some(Preview::Question(mut form)))
                if self.mode == Mode::Answering || form.question() == &**question =>
            {
                form.follow(question);
                Preview::Question(form)
            }
            (Some(question), _) => Preview::Question(Box::new(AnswerForm::new(Arc::clone(question)))),
            (None, before) => {
                let (text, is_reply) = agents::what_it_last_said(scene, entry);
                let lines: Vec<_> = text.lines().map(|line| (line.to_owned(), Tone::Plain)).collect();
                match before {
                    Some(Preview::Reply(pager)) if is_reply && pager.lines() == lines => Preview::Reply(pager),
                    Some(Preview::Screen(pager)) if !is_reply && pager.lines() == lines => Preview::Screen(pager),
                    _ if is_reply => Preview::Reply(Pager::new(lines)),
                    _ => {
                        let mut pager = Pager::new(lines);
                        pager.show_end();
                        Preview::Screen(pager)
                    }
                }
            }
        };
        self.preview = Some((entry.address.clone(), preview));
    }

    /// The preview, if the last frame drew it for the agent that is chosen now.
    fn drawn_preview(&mut self) -> Option<&mut Preview> {
        let (address, preview) = self.preview.as_mut()?;
        (self.roll.chosen()?.address == *address).then_some(preview)
    }

    pub(super) fn open_form(&mut self) -> Option<&mut AnswerForm> {
        match (self.mode, self.drawn_preview()) {
            (Mode::Answering, Some(Preview::Question(form))) => Some(form),
            _ => None,
        }
    }

    pub(super) fn on_key(&mut self, key: Key) -> LayerStep {
        self.feedback = "";
        // Only its own host knows the accounts of an agent there.
        if let Some(Address { host: Some(host), pane: Some(pane) }) = self.roll.chosen().map(|entry| &entry.address)
            && self.mode == Mode::Choosing
            && key == Key::ctrl('v')
        {
            let naming = Naming::FarAccount(host.clone(), *pane);
            return LayerStep::Ask(NamePrompt::new(&format!("Continue on which account of {host}?"), "", naming));
        }
        self.respond(key).into()
    }

    fn respond(&mut self, key: Key) -> Response {
        match self.mode {
            Mode::Choosing if key.cancels() => Response::Close,
            Mode::Choosing => self.on_key_in_list(key),
            Mode::BetweenQuestions if key.cancels() => Response::Close,
            _ if key.cancels() || key.chord() == Plain(Tab) => {
                self.leave_chosen();
                if self.is_for_one && key.cancels() { Response::Close } else { self.forget_purpose() }
            }
            Mode::QuestionGone if key.chord() == Plain(Enter) => {
                self.leave_chosen();
                self.forget_purpose()
            }
            Mode::BetweenQuestions | Mode::QuestionGone => Response::Stay,
            Mode::Answering => self.on_key_in_form(key),
            Mode::Replying => self.on_key_in_reply(key),
        }
    }

    fn forget_purpose(&mut self) -> Response {
        self.is_for_one = false;
        Response::Stay
    }

    fn on_key_in_list(&mut self, key: Key) -> Response {
        let page = self.rows.len().max(1) as isize;
        match key.chord() {
            Plain(Up) | Ctrl(Char('p')) => self.roll.step(-1),
            Plain(Down) | Ctrl(Char('n')) => self.roll.step(1),
            Plain(PageUp) => self.roll.step(-page),
            Plain(PageDown) => self.roll.step(page),
            Plain(Tab) => self.open_chosen(),
            Plain(Char(' ')) if self.query.text().is_empty() => self.roll.toggle_mark(),
            Ctrl(Char('l')) => self.roll.toggle_mark(),
            Plain(Enter) => return self.go_to_chosen(),
            Ctrl(Char(letter @ ('s' | 'x' | 'o' | 'k' | 'v' | 't' | 'r'))) => return self.act_on_chosen(letter),
            _ => {
                let before = self.query.text().to_owned();
                self.query.edit(key);
                if self.query.text() != before {
                    self.roll.filter(self.query.text());
                }
            }
        }
        Response::Stay
    }

    fn go_to_chosen(&self) -> Response {
        let Some(Entry { address, .. }) = self.roll.chosen() else { return Response::Close };
        match address.local() {
            Some(pane) => Response::Run(Command::focus(On::id(pane)).into()),
            None => address
                .order(address.pane.map(spelled::attach).unwrap_or_default())
                .map_or_else(Response::Mistake, Response::Run),
        }
    }

    fn act_on_chosen(&mut self, letter: char) -> Response {
        let Some(entry) = self.roll.chosen() else { return Response::Stay };
        let Some(pane) = entry.address.pane else { return Response::Stay };
        let args = match (letter, entry.address.local()) {
            ('s', _) => spelled::interrupt(pane),
            ('x', _) => spelled::close(pane),
            ('o', _) => spelled::on_pane("continue", pane),
            ('k', _) => spelled::on_pane(if entry.is_kept { "release" } else { "keep" }, pane),
            ('v', _) => return Response::RunHere(Command::show(On::id(pane), View::Move).into()),
            ('r', Some(_)) => spelled::on_pane("changes", pane),
            ('r', None) => [spelled::on_pane("changes", pane), vec!["--stat".into()]].concat(),
            (_, Some(_)) => return Response::RunHere(Command::Transcript(On::id(pane).into()).into()),
            (_, None) => spelled::on_pane("transcript", pane),
        };
        entry.address.order(args).map_or_else(Response::Mistake, Response::RunHere)
    }

    fn open_chosen(&mut self) {
        let Some(entry) = self.roll.chosen().filter(|entry| entry.address.pane.is_some()) else { return };
        self.mode =
            if entry.question.is_some() && self.roll.marked.is_empty() { Mode::Answering } else { Mode::Replying };
    }

    fn leave_chosen(&mut self) {
        if self.mode == Mode::Replying
            && let Some(Preview::Reply(pager) | Preview::Screen(pager)) = self.drawn_preview()
            && pager.is_read()
        {
            self.seen = self.roll.chosen().and_then(|entry| entry.address.local());
        }
        self.mode = Mode::Choosing;
        self.preview = None;
    }

    fn on_key_in_form(&mut self, key: Key) -> Response {
        let Some(Preview::Question(form)) = self.drawn_preview() else { return Response::Stay };
        if form.question().kind == QuestionKind::Other && key.chord() == Plain(Enter) {
            return self.go_to_chosen();
        }
        let answer = form.on_key(key);
        self.send_answer(answer)
    }

    fn send_answer(&mut self, answer: Option<AnswerArgs>) -> Response {
        let (Some(answer), Some(Entry { address, .. })) = (answer, self.roll.chosen()) else { return Response::Stay };
        let Some(pane) = address.pane else { return Response::Stay };
        let order = address.order(spelled::answer(pane, &answer));
        self.answered.extend(answer.question);
        self.mode = Mode::BetweenQuestions;
        let is_over = self.is_for_one && answer.choice.is_empty() && answer.text.is_none();
        order.map_or_else(Response::Mistake, if is_over { Response::Run } else { Response::RunHere })
    }

    fn on_key_in_reply(&mut self, key: Key) -> Response {
        if key.chord() == Plain(Enter) {
            return self.send_reply();
        }
        let has_scrolled = match self.drawn_preview() {
            Some(Preview::Reply(pager) | Preview::Screen(pager)) => pager.on_key(key),
            Some(Preview::Question(_)) | None => false,
        };
        if !has_scrolled {
            self.reply.on_key(key);
        }
        Response::Stay
    }

    fn send_reply(&mut self) -> Response {
        let Some(text) = self.reply.take() else { return Response::Stay };
        let mut addresses = std::mem::take(&mut self.roll.marked);
        if addresses.is_empty() {
            addresses.extend(self.roll.chosen().map(|entry| entry.address.clone()));
        }
        let order = |address: &Address| Some(address.order(spelled::prompt(address.pane?, &text)));
        let orders = addresses.iter().filter_map(order).collect::<Result<_, _>>();
        self.mode = Mode::Choosing;
        self.feedback = "Sent. Tab and C-z bring the prompt back";
        orders.map_or_else(Response::Mistake, Response::RunEach)
    }

    pub fn on_paste(&mut self, text: &str) {
        match (self.mode, self.drawn_preview()) {
            (Mode::Answering, Some(Preview::Question(form))) => form.on_paste(text),
            (Mode::Replying, _) => {
                if !self.reply.paste(text) {
                    self.feedback = reply::TOO_LONG;
                }
            }
            (Mode::Choosing, _) => {
                self.query.insert(text);
                self.roll.filter(self.query.text());
            }
            (Mode::Answering | Mode::BetweenQuestions | Mode::QuestionGone, _) => {}
        }
    }

    /// A click chooses a row, and one on the chosen row goes to it. One on the preview opens that.
    pub fn on_press(&mut self, button: u8, at: Position) -> Response {
        if self.preview_area.contains(at) {
            return self.on_press_in_preview(button, at);
        }
        let clicked = self.rows.iter().find(|(area, _)| area.contains(at)).map(|(_, index)| *index);
        match (button, clicked) {
            (MouseAction::LEFT, Some(index)) if index == self.roll.cursor => return self.go_to_chosen(),
            (MouseAction::LEFT, Some(index)) => {
                self.leave_chosen();
                self.roll.cursor = index;
            }
            (MouseAction::WHEEL_UP, _) if self.mode == Mode::Choosing => self.roll.step(-1),
            (MouseAction::WHEEL_DOWN, _) if self.mode == Mode::Choosing => self.roll.step(1),
            _ => {}
        }
        Response::Stay
    }

    fn on_press_in_preview(&mut self, button: u8, at: Position) -> Response {
        match (self.mode, self.drawn_preview()) {
            (Mode::Choosing, _) if button == MouseAction::LEFT => self.open_chosen(),
            (Mode::Answering, Some(Preview::Question(form))) => {
                let answer = form.on_press(button, at);
                return self.send_answer(answer);
            }
            (_, Some(Preview::Reply(pager) | Preview::Screen(pager))) => pager.on_wheel(button),
            (_, Some(Preview::Question(_)) | None) => {}
        }
        Response::Stay
    }
}
