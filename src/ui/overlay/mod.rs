//! Overlays take a client's keys, and turn them into commands.

mod accounts;
mod agent_list;
mod launcher;
mod list;
mod lists;
mod palette;
mod question;
mod reader;
mod review;

use ratatui::layout::{Position, Rect};

use super::Scene;
use super::appearance::Tone;
use super::canvas::{Canvas, key_hint};
use crate::input::{MouseAction, MouseEvent};
use crate::protocol::command::{Command, On, Order, View};
use crate::protocol::{Failure, Key, PaneId};
use agent_list::AgentList;
pub use launcher::{FolderFacts, FolderQuery, LaunchForm};
use list::List;
pub use list::MenuEntry;
pub use lists::search_history;
use palette::CommandPalette;
pub use question::Naming;
use question::{Confirm, NamePrompt};
pub use reader::Reader;
pub use review::{Bookmark, ReviewSubject, ReviewView};

/// What an overlay asks of the server after a key or a click.
#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    Stay,
    Close,
    /// Close, and run this.
    Run(Order),
    /// Close, and say why what was typed will not do.
    Mistake(Failure),
    /// Close, remember this line from the palette, and run it unless it has a mistake.
    Typed(String, Result<Order, Failure>),
    /// Run this, and stay open.
    RunHere(Order),
    /// Run each of these, and stay open.
    RunEach(Vec<Order>),
    /// Step aside, and run each of these. If one fails, come back with its error.
    Launch(Vec<Order>),
    /// Close, and run this, which opens a window. When that has closed, go on with this review.
    Visit(Order, ReviewSubject),
    /// Put this on the clipboard, and stay open.
    Copy(String),
    /// Close, and run this with its question answered, if the user is still in this pane.
    Confirmed(Order, Option<PaneId>),
}

/// The dialogs that one client has open, each over the one before.
pub struct Overlay {
    /// The last is on top, and has the keys.
    layers: Vec<Layer>,
    /// Where the top one was drawn.
    area: Rect,
    /// A pane whose agent the user has read the last words of.
    seen: Option<PaneId>,
}

enum Layer {
    List(Box<List>),
    Agents(Box<AgentList>),
    Prompt(NamePrompt),
    Confirm(Confirm),
    Palette(CommandPalette),
    Launcher(Box<LaunchForm>),
    Review(Box<ReviewView>),
    Numbers(Vec<(u32, PaneId)>),
    Reader(Box<Reader>),
    /// It stands in for one that the last server had open, and keeps the keys that were meant for that from the pane.
    Lost,
}

impl Overlay {
    fn of(layer: Layer) -> Self {
        Self { layers: vec![layer], area: Rect::ZERO, seen: None }
    }

    /// `pane` is the one that the user is in, and `typed` what they have run from the palette before.
    pub fn open(view: View, scene: &Scene<'_>, pane: PaneId, typed: &[String]) -> Self {
        Self::of(match view {
            View::Palette => Layer::Palette(CommandPalette::new(scene, typed)),
            View::Launcher => Layer::Launcher(Box::new(LaunchForm::new(scene, pane))),
            View::Agents => Layer::Agents(Box::new(AgentList::new(scene))),
            View::Answer => Layer::Agents(Box::new(AgentList::at(scene, pane))),
            View::Numbers => {
                let panes = scene.mux.window_of(pane).map(|(_, window)| window.layout.panes()).unwrap_or_default();
                Layer::Numbers((scene.config.first_pane..).zip(panes).collect())
            }
            _ => Layer::List(Box::new(List::live(view, pane, scene))),
        })
    }

    /// Empty until it is given a page. A reply goes to `pane`.
    pub fn transcript(pane: Option<PaneId>) -> Self {
        Self::of(Layer::Reader(Box::new(Reader::new(pane))))
    }

    /// The transcript view, if one is open.
    pub fn reader(&mut self) -> Option<&mut Reader> {
        self.layers.iter_mut().rev().find_map(|layer| match layer {
            Layer::Reader(reader) => Some(&mut **reader),
            _ => None,
        })
    }

    /// Empty until it is given the changes.
    pub fn reviewing(subject: ReviewSubject, bookmark: Option<Bookmark>) -> Self {
        Self::of(Layer::Review(Box::new(ReviewView::new(subject, bookmark))))
    }

    /// The review, if one is open.
    pub fn review(&mut self) -> Option<&mut ReviewView> {
        self.layers.iter_mut().rev().find_map(|layer| match layer {
            Layer::Review(review) => Some(&mut **review),
            _ => None,
        })
    }

    pub fn close_review_of(&mut self, pane: PaneId) {
        self.layers.retain(|layer| !matches!(layer, Layer::Review(review) if review.subject().pane == pane));
    }

    /// The form for a new agent, if it is on top.
    pub fn launcher(&mut self) -> Option<&mut LaunchForm> {
        if let Some(Layer::Launcher(form)) = self.layers.last_mut() { Some(form) } else { None }
    }

    /// The pane whose screen it shows.
    pub fn previewed_pane(&self) -> Option<PaneId> {
        self.layers.iter().find_map(|layer| if let Layer::Agents(list) = layer { list.previewed_pane() } else { None })
    }

    /// What has been typed into the list of past conversations.
    pub fn history_query(&self) -> Option<&str> {
        self.layers.iter().find_map(|layer| match layer {
            Layer::List(list) if list.view() == Some(View::History) => Some(list.query()),
            _ => None,
        })
    }

    pub fn take_seen(&mut self) -> Option<PaneId> {
        self.seen.take()
    }

    /// What a command printed.
    pub fn output(title: &str, text: &str) -> Self {
        Self::of(Layer::List(Box::new(List::of_text(title, text))))
    }

    pub fn menu(title: &str, entries: Vec<MenuEntry>, when_empty: &'static str) -> Self {
        Self::of(Layer::List(Box::new(List::of_entries(title, entries, when_empty))))
    }

    /// Asks for a name.
    pub fn prompt(title: &str, initial: &str, naming: Naming) -> Self {
        Self::of(Layer::Prompt(NamePrompt::new(title, initial, naming)))
    }

    /// Asks whether to run `order`, which is meant for `pane`.
    pub fn confirm(question: String, order: Order, pane: Option<PaneId>) -> Self {
        Self::of(Layer::Confirm(Confirm { question, order, pane, is_unbidden: false }))
    }

    /// As [`Self::confirm`], at the end of work that may have taken long.
    pub fn unbidden(question: String, order: Order, pane: Option<PaneId>) -> Self {
        Self::of(Layer::Confirm(Confirm { question, order, pane, is_unbidden: true }))
    }

    /// For a client that had a dialog, or copy mode, open under the last server.
    pub fn in_place_of_lost_one() -> Self {
        Self::of(Layer::Lost)
    }

    /// Puts this over what is open, which comes back when it closes.
    pub fn over(mut self, below: Option<Self>) -> Self {
        self.layers.splice(0..0, below.into_iter().flat_map(|below| below.layers));
        self
    }

    /// Whether this view is open, on top or below.
    pub fn shows(&self, view: View) -> bool {
        self.layers.iter().any(|layer| match layer {
            Layer::List(list) => list.view() == Some(view),
            Layer::Agents(_) => view == View::Agents,
            Layer::Numbers(_) => view == View::Numbers,
            _ => false,
        })
    }

    /// Brings what is listed up to date, before a frame.
    pub fn refresh(&mut self, scene: &Scene<'_>) {
        for layer in &mut self.layers {
            match layer {
                Layer::List(list) => list.refresh(scene),
                Layer::Agents(list) => list.refresh(scene),
                Layer::Reader(reader) => reader.refresh(scene),
                Layer::Review(review) => review.refresh(scene),
                _ => {}
            }
        }
    }

    pub fn on_key(&mut self, key: Key) -> Response {
        let step = match self.layers.last_mut() {
            Some(Layer::Reader(reader)) => reader.on_key(key).into(),
            Some(Layer::Review(review)) => review.on_key(key).into(),
            Some(Layer::Agents(list)) => list.on_key(key),
            _ if key.cancels() => Response::Close.into(),
            Some(Layer::List(list)) => list.on_key(key),
            Some(Layer::Prompt(prompt)) => prompt.on_key(key).into(),
            Some(Layer::Confirm(confirm)) => confirm.on_key(key).into(),
            Some(Layer::Palette(palette)) => palette.on_key(key).into(),
            Some(Layer::Launcher(launcher)) => launcher.on_key(key).into(),
            Some(Layer::Numbers(panes)) => {
                let chosen = panes.iter().find(|(number, _)| Some(*number) == key.text().and_then(|c| c.to_digit(36)));
                chosen.map_or(Response::Close, |(_, pane)| Response::Run(Command::focus(On::id(pane)).into())).into()
            }
            Some(Layer::Lost) => Response::Stay.into(),
            None => Response::Close.into(),
        };
        self.take_step(step)
    }

    /// The next key or click came too soon to be an answer to the question that is shown.
    pub fn distrust_answer(&mut self) {
        let form = match self.layers.last_mut() {
            Some(Layer::Agents(list)) => list.open_form(),
            Some(Layer::Reader(reader)) => reader.open_form(),
            _ => None,
        };
        if let Some(form) = form {
            form.distrust();
        }
    }

    pub fn on_paste(&mut self, text: &str) {
        match self.layers.last_mut() {
            Some(Layer::List(list)) => list.on_paste(text),
            Some(Layer::Agents(list)) => list.on_paste(text),
            Some(Layer::Reader(reader)) => reader.on_paste(text),
            Some(Layer::Review(review)) => review.on_paste(text),
            Some(Layer::Prompt(prompt)) => prompt.field.insert(text),
            Some(Layer::Palette(palette)) => palette.on_paste(text),
            Some(Layer::Launcher(launcher)) => launcher.on_paste(text),
            _ => {}
        }
    }

    pub fn on_mouse(&mut self, event: MouseEvent) -> Response {
        let at = Position::new(event.col, event.row);
        let step = match (event.action, self.layers.last_mut()) {
            // A stray click must not cost the task that has been written.
            (_, Some(Layer::Launcher(form))) if form.has_task() => Response::Stay.into(),
            (MouseAction::Press(button), Some(Layer::Review(review))) => review.on_press(button, at).into(),
            (MouseAction::Press(MouseAction::LEFT | MouseAction::RIGHT), _) if !self.area.contains(at) => {
                Response::Close.into()
            }
            (MouseAction::Press(button), Some(Layer::List(list))) => list.on_press(button, at),
            (MouseAction::Press(button), Some(Layer::Agents(list))) => list.on_press(button, at).into(),
            (MouseAction::Press(button), Some(Layer::Reader(reader))) => reader.on_press(button, at).into(),
            _ => Response::Stay.into(),
        };
        self.take_step(step)
    }

    /// A layer that closes gives way to the one below it, if there is one.
    fn take_step(&mut self, step: LayerStep) -> Response {
        match self.layers.last_mut() {
            Some(Layer::Agents(list)) => self.seen = list.seen.take(),
            Some(Layer::Reader(reader)) => self.seen = reader.seen.take(),
            _ => {}
        }
        match step {
            LayerStep::Ask(prompt) => {
                self.layers.push(Layer::Prompt(prompt));
                Response::Stay
            }
            LayerStep::Respond(response) => {
                if !matches!(
                    response,
                    Response::Stay
                        | Response::RunHere(_)
                        | Response::RunEach(_)
                        | Response::Launch(_)
                        | Response::Copy(_)
                ) {
                    self.layers.pop();
                }
                response
            }
        }
    }

    /// Whether the last dialog has closed.
    pub fn is_closed(&self) -> bool {
        self.layers.is_empty()
    }

    pub(super) fn draw(&mut self, canvas: &mut Canvas<'_>, scene: &Scene<'_>) {
        for layer in &mut self.layers {
            canvas.drawn.cursor = super::CursorOwner::Nobody;
            match layer {
                Layer::List(list) => list.draw(canvas),
                Layer::Agents(list) => list.draw(canvas, scene),
                Layer::Reader(reader) => reader.draw(canvas),
                Layer::Review(review) => review.draw(canvas),
                Layer::Prompt(prompt) => prompt.draw(canvas),
                Layer::Confirm(confirm) => confirm.draw(canvas),
                Layer::Palette(palette) => palette.draw(canvas),
                Layer::Launcher(launcher) => launcher.draw(canvas),
                Layer::Numbers(panes) => draw_numbers(canvas, scene, panes),
                Layer::Lost => draw_lost(canvas),
            }
        }
        self.area = canvas.drawn.covered.last().copied().unwrap_or_default();
        if matches!(self.layers.last(), Some(Layer::Prompt(_) | Layer::Confirm(_) | Layer::Launcher(_) | Layer::Lost)) {
            canvas.drawn.questions.push(self.area);
        }
    }
}

enum LayerStep {
    Respond(Response),
    Ask(NamePrompt),
}

impl From<Response> for LayerStep {
    fn from(response: Response) -> Self {
        Self::Respond(response)
    }
}

fn draw_lost(canvas: &mut Canvas<'_>) {
    let text = "The server was replaced, and what you had open here has closed.";
    question::draw_words(canvas, "Closed", text, &[key_hint("Esc", "back to the pane")]);
}

fn draw_numbers(canvas: &mut Canvas<'_>, scene: &Scene<'_>, panes: &[(u32, PaneId)]) {
    for slot in canvas.drawn.slots.clone() {
        let number =
            panes.iter().find(|(_, pane)| *pane == slot.pane).and_then(|(number, _)| char::from_digit(*number, 36));
        let label = format!("{}  {}  {}x{}", number.unwrap_or(' '), slot.pane, slot.content.width, slot.content.height);
        let area = slot.area();
        let width = label.len() as u16 + 4;
        let middle = Rect::new(
            area.x + area.width.saturating_sub(width) / 2,
            area.y + area.height.saturating_sub(3) / 2,
            width,
            3,
        );
        let inside = canvas.panel(middle.intersection(area), "", Tone::Accent);
        canvas.write(inside, &[(label[..1].into(), Tone::Warning), (label[1..].into(), Tone::Muted)]);
        let is_focused = scene.mux.window_of(slot.pane).is_some_and(|(_, window)| window.focus == slot.pane);
        if let Some(style) = canvas.appearance.number(is_focused) {
            canvas.buffer.set_style(middle.intersection(area), style);
        }
    }
}
