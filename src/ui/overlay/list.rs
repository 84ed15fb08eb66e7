//! A list to choose from, which may be searched. Pickers, menus, help and the account switcher are all one.

use std::cmp::Reverse;
use std::collections::HashSet;

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::layout::{Position, Rect};

use super::question::NamePrompt;
use super::{LayerStep, Response, lists};
use crate::input::MouseAction;
use crate::protocol::Chord::{Ctrl, Plain, Shift};
use crate::protocol::Code::{Char, Down, End, Enter, Home, PageDown, PageUp, Tab, Up};
use crate::protocol::command::{Order, View};
use crate::protocol::{Code, Conversation, Key, PaneId};
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, Piece, flow_height, key_hint, row_of, shorten, width, wrap};
use crate::ui::editor::LineEditor;
use crate::ui::paths::Folders;
use crate::ui::{CursorOwner, Scene};

const MAX_COLUMNS: u16 = 130;
const MAX_ROWS: usize = 30;
const GAP: u16 = 2;
/// Column widths are taken from this many items, so that a long list costs no more to draw.
const MEASURED_ITEMS: usize = 200;
const MAX_OUTPUT_LINES: usize = 10_000;

/// What a key does on an item.
#[derive(Clone)]
pub enum Action {
    Run(Order),
    RunHere(Order),
    Ask(NamePrompt),
}

/// One entry of a list.
#[derive(Clone, Default)]
pub struct Item {
    /// What stays the same when the list is rebuilt.
    pub id: String,
    pub cells: Vec<Piece>,
    /// More rows below it.
    pub details: Vec<Piece>,
    /// Shown below the list while it is the chosen one.
    pub footnotes: Vec<Piece>,
    /// It also matches a query that was said in this.
    pub conversation: Option<Conversation>,

    pub actions: Vec<(Key, Action)>,
    /// Chooses it from anywhere in the list.
    pub shortcut: Option<Key>,
}

impl Item {
    pub fn new(id: impl ToString, cells: Vec<Piece>) -> Self {
        Self { id: id.to_string(), cells, ..Self::default() }
    }

    /// Gives a key an action on this item.
    pub fn on(mut self, key: Key, action: Action) -> Self {
        self.actions.push((key, action));
        self
    }

    /// Makes Enter close the list and run this.
    pub fn runs(self, order: impl Into<Order>) -> Self {
        self.on(Key::plain(Code::Enter), Action::Run(order.into()))
    }

    fn height(&self) -> usize {
        1 + self.details.len()
    }
}

/// One of the things that a command offers to choose from.
pub struct MenuEntry {
    pub key: Option<Key>,
    pub heading: String,
    pub text: String,
    pub order: Order,
}

/// What a list shows, apart from where the user is in it.
#[derive(Default)]
pub struct Content {
    pub title: String,
    pub items: Vec<Item>,
    pub searchable: bool,
    /// Its items are prose, which is wrapped instead of cut.
    pub wraps: bool,
    /// The other columns give way before the first does.
    pub first_column_leads: bool,
    pub when_empty: &'static str,
    pub keys: Vec<(&'static str, &'static str)>,
    /// The id of the item to begin on.
    pub initial: String,
}

/// A list that is open.
pub struct List {
    source: Option<(View, PaneId)>,
    content: Content,
    query: LineEditor,
    /// The items that match, best first.
    shown: Vec<usize>,
    selected: usize,
    first: usize,
    rows: Vec<(Rect, usize)>,
    /// Where the query was said, and whether more is being searched.
    said: HashSet<Conversation>,
    is_searching: bool,
}

/// The indexes of the texts that match, best first. Equally good ones keep their order.
pub fn fuzzy(query: &str, texts: impl Iterator<Item = String>) -> Vec<usize> {
    let pattern = Pattern::parse(query, CaseMatching::Smart, Normalization::Smart);
    let mut matcher = Matcher::new(Config::DEFAULT);
    let mut chars = Vec::new();
    let score = |(index, text): (usize, String)| {
        Some((Reverse(pattern.score(Utf32Str::new(&text, &mut chars), &mut matcher)?), index))
    };
    let mut scored: Vec<_> = texts.enumerate().filter_map(score).collect();
    scored.sort_unstable();
    scored.into_iter().map(|(_, index)| index).collect()
}

/// The indexes that were `found`, and after them the others up to `count` that suit.
pub fn with_others(mut found: Vec<usize>, count: usize, suits: impl Fn(usize) -> bool) -> Vec<usize> {
    let known: HashSet<usize> = found.iter().copied().collect();
    found.extend((0..count).filter(|index| !known.contains(index) && suits(*index)));
    found
}

fn is_path(text: &str) -> bool {
    text.starts_with(['/', '~'])
}

impl List {
    fn new(source: Option<(View, PaneId)>, content: Content) -> Self {
        let selected = content.items.iter().position(|item| item.id == content.initial).unwrap_or(0);
        Self {
            source,
            shown: (0..content.items.len()).collect(),
            content,
            query: LineEditor::default(),
            selected,
            first: 0,
            rows: Vec::new(),
            said: HashSet::new(),
            is_searching: false,
        }
    }

    /// A list that [`Self::refresh`] keeps up to date.
    pub fn live(view: View, pane: PaneId, scene: &Scene<'_>) -> Self {
        Self::new(Some((view, pane)), lists::content(view, pane, scene))
    }

    /// A list of a text's lines.
    pub fn of_text(title: &str, text: &str) -> Self {
        let items =
            text.lines().take(MAX_OUTPUT_LINES).map(|line| Item::new("", vec![(line.into(), Tone::Plain)])).collect();
        Self::new(None, Content { title: title.into(), items, wraps: true, ..Content::default() })
    }

    /// With no keys of their own, the entries can be searched.
    pub fn of_entries(title: &str, entries: Vec<MenuEntry>, when_empty: &'static str) -> Self {
        let searchable = entries.iter().all(|entry| entry.key.is_none());
        let item = |MenuEntry { key, heading, text, order }| Item {
            shortcut: key,
            ..Item::new("", vec![(heading, Tone::Accent), (text, Tone::Plain)]).runs(order)
        };
        let items = entries.into_iter().take(MAX_OUTPUT_LINES).map(item).collect();
        let keys = vec![("Enter", "choose")];
        Self::new(None, Content { title: title.into(), items, searchable, when_empty, keys, ..Content::default() })
    }

    pub fn view(&self) -> Option<View> {
        self.source.map(|(view, _)| view)
    }

    pub fn query(&self) -> &str {
        self.query.text()
    }

    /// Builds the items again, and stays on the one that was chosen.
    pub fn refresh(&mut self, scene: &Scene<'_>) {
        let Some((view, pane)) = self.source else { return };
        let chosen = self.chosen().map(|item| item.id.clone());
        if view != View::History || self.content.items.len() != scene.history.len() {
            self.content = lists::content(view, pane, scene);
        } else if scene.said.query != self.query.text() {
            return;
        }
        if view == View::History && scene.said.query == self.query.text() {
            self.said.clone_from(&scene.said.found);
            self.is_searching = scene.said.is_under_way;
        }
        self.filter();
        let same = self.shown.iter().position(|&index| Some(&self.content.items[index].id) == chosen.as_ref());
        self.selected = same.unwrap_or(self.selected).min(self.shown.len().saturating_sub(1));
    }

    fn filter(&mut self) {
        let query = self.query.text();
        let items = &self.content.items;
        let text = |item: &Item| item.cells.iter().chain(&item.details).flat_map(|(text, _)| [text, " "]).collect();
        let was_said = |index: usize| items[index].conversation.as_ref().is_some_and(|own| self.said.contains(own));
        self.shown = if query.is_empty() {
            (0..items.len()).collect()
        } else {
            with_others(fuzzy(query, items.iter().map(text)), items.len(), was_said)
        };
    }

    fn chosen(&self) -> Option<&Item> {
        self.content.items.get(*self.shown.get(self.selected)?)
    }

    fn step(&mut self, by: isize) -> LayerStep {
        self.selected = self.selected.saturating_add_signed(by).min(self.shown.len().saturating_sub(1));
        Response::Stay.into()
    }

    fn act(item: Option<&Item>, key: Key) -> Option<LayerStep> {
        Some(match item?.actions.iter().find(|(bound, _)| *bound == key)?.1.clone() {
            Action::Run(command) => Response::Run(command).into(),
            Action::RunHere(command) => Response::RunHere(command).into(),
            Action::Ask(prompt) => LayerStep::Ask(prompt),
        })
    }

    pub fn on_key(&mut self, key: Key) -> LayerStep {
        let by_shortcut = self.content.items.iter().find(|item| item.shortcut == Some(key));
        if let Some(step) = Self::act(by_shortcut, Key::plain(Code::Enter)).or_else(|| Self::act(self.chosen(), key)) {
            return step;
        }
        let page = self.rows.len().max(1) as isize;
        match (key.chord(), self.content.searchable) {
            (Plain(Up) | Ctrl(Char('p')) | Shift(Tab), _) | (Plain(Char('k')), false) => self.step(-1),
            (Plain(Down) | Ctrl(Char('n')) | Plain(Tab), _) | (Plain(Char('j')), false) => self.step(1),
            (Plain(PageUp), _) => self.step(-page),
            (Plain(PageDown), _) => self.step(page),
            (Plain(Home) | Plain(Char('g')), false) => self.step(isize::MIN),
            (Plain(End) | Plain(Char('G')), false) => self.step(isize::MAX),
            (Plain(Enter), _) | (Plain(Char('q')), false) => Response::Close.into(),
            (_, searchable) => {
                if searchable && self.query.edit(key) {
                    self.search_again();
                }
                Response::Stay.into()
            }
        }
    }

    pub fn on_paste(&mut self, text: &str) {
        if self.content.searchable {
            self.query.insert(text);
            self.search_again();
        }
    }

    fn search_again(&mut self) {
        self.said.clear();
        self.filter();
        self.selected = 0;
    }

    pub fn on_press(&mut self, button: u8, at: Position) -> LayerStep {
        match (button, self.rows.iter().find(|(area, _)| area.contains(at))) {
            (MouseAction::WHEEL_UP, _) => self.step(-1),
            (MouseAction::WHEEL_DOWN, _) => self.step(1),
            (MouseAction::LEFT, Some(&(_, index))) => {
                self.selected = index;
                Self::act(self.chosen(), Key::plain(Code::Enter)).unwrap_or(Response::Stay.into())
            }
            _ => Response::Stay.into(),
        }
    }

    /// The widest column gives way until all fit.
    fn column_widths(&self, room: u16) -> Vec<u16> {
        let mut widths = Vec::new();
        for item in self.content.items.iter().take(MEASURED_ITEMS) {
            widths.resize(widths.len().max(item.cells.len()), 0);
            for (widest, (text, _)) in widths.iter_mut().zip(&item.cells) {
                *widest = width(text).min(MAX_COLUMNS).max(*widest);
            }
        }
        let weight = |(index, width): &(usize, &mut u16)| {
            if *index == 0 && self.content.first_column_leads { **width / 3 + 1 } else { **width }
        };
        while span(&widths) > room
            && let Some((_, widest)) = widths.iter_mut().enumerate().filter(|(_, width)| **width > 0).max_by_key(weight)
        {
            *widest -= 1;
        }
        widths
    }

    /// The rows of an item: each a list of pieces with their columns.
    fn rows_of(&self, item: &Item, widths: &[u16], columns: u16, folders: &Folders) -> Vec<Vec<(u16, Piece)>> {
        let mut first = Vec::new();
        let mut more = Vec::new();
        let mut col = 0;
        for (index, ((text, tone), &width)) in
            item.cells.iter().zip(widths).enumerate().filter(|(_, (_, width))| **width > 0)
        {
            let is_last = index + 1 == item.cells.len();
            let room = if is_last { columns.saturating_sub(col) } else { width };
            let rows = if is_last && self.content.wraps {
                wrap(text, room)
            } else if index > 0 && is_path(text) {
                vec![folders.fit(text, room)]
            } else {
                vec![shorten(text, room)]
            };
            let mut rows = rows.into_iter();
            first.extend(rows.next().map(|row| (col, (row, *tone))));
            more.extend(rows.map(|row| vec![(col, (row, *tone))]));
            col += width + GAP;
        }
        let details = item.details.iter().flat_map(|(text, tone)| {
            wrap(text, columns.saturating_sub(GAP + 1)).into_iter().map(|row| vec![(GAP + 1, (row, *tone))])
        });
        [first].into_iter().chain(more).chain(details).collect()
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>) {
        let content = &self.content;
        let keys: Vec<_> =
            content.keys.iter().chain(&[("Esc", "close")]).map(|(key, label)| key_hint(key, label)).collect();
        let room = canvas.dialog_width(MAX_COLUMNS);
        let widths = self.column_widths(room);
        let measured = || content.items.iter().take(MEASURED_ITEMS);
        let cells = measured().flat_map(|item| item.cells.iter().skip(1));
        let folders = Folders::among(cells.map(|(text, _)| text.as_str()).filter(|text| is_path(text)));
        let details = measured()
            .flat_map(|item| item.details.iter().chain(&item.footnotes))
            .map(|(text, _)| width(text).saturating_add(GAP + 1));
        let least = if content.searchable || content.keys.len() > 2 { 64 } else { 28 };
        let columns = details.chain([span(&widths), least, width(content.when_empty)]).max().unwrap_or(0).min(room);
        let head = if content.searchable { 2 } else { 0 };
        let wrapped = |item: &Item| -> Vec<Piece> {
            let rows =
                |(text, tone): &Piece| wrap(text, columns).into_iter().map(|row| (row, *tone)).collect::<Vec<_>>();
            item.footnotes.iter().flat_map(rows).collect()
        };
        let footnote_rows = measured().map(|item| wrapped(item).len() as u16).max().unwrap_or(0);
        let for_keys = flow_height(&keys, columns);
        let foot = for_keys + 1 + footnote_rows + u16::from(footnote_rows > 0);
        let height = |item: &Item| {
            if content.wraps || item.height() > 1 { self.rows_of(item, &widths, columns, &folders).len() } else { 1 }
        };
        let wanted = content.items.iter().take(MAX_ROWS).map(height).sum::<usize>().clamp(1, MAX_ROWS) as u16;

        let inside = canvas.dialog(&content.title, columns, head + wanted + foot);
        let body = Rect { y: inside.y + head, height: inside.height.saturating_sub(head + foot), ..inside };
        canvas.write_flow(inside, inside.height.saturating_sub(for_keys), &keys);
        for (row, piece) in (head + body.height + 1..).zip(self.chosen().map(wrapped).unwrap_or_default()) {
            canvas.write(row_of(inside, row, 0), &[piece]);
        }
        canvas.drawn.goes_stale |= footnote_rows > 0;
        if content.searchable {
            let count = format!(
                "{}{}/{}",
                if self.is_searching { "searching… " } else { "" },
                self.shown.len(),
                content.items.len()
            );
            canvas.text(row_of(inside, 0, inside.width.saturating_sub(width(&count))), &count, Tone::Muted);
            canvas.text(row_of(inside, 0, 0), "›", Tone::Accent);
            let field = Rect { width: inside.width.saturating_sub(width(&count) + 3), ..row_of(inside, 0, 2) };
            canvas.drawn.cursor = CursorOwner::At(self.query.draw(canvas, field));
        }
        if self.shown.is_empty() {
            canvas.text(
                row_of(body, 0, 0),
                if content.items.is_empty() { content.when_empty } else { "Nothing matches." },
                Tone::Muted,
            );
        }

        let mut used = 0;
        let fits = |&index: &usize| {
            used += self.shown.get(index).map_or(0, |&item| height(&content.items[item]));
            used <= usize::from(body.height)
        };
        let earliest = (0..=self.selected).rev().take_while(fits).last().unwrap_or(self.selected);
        let first = self.first.clamp(earliest, self.selected);
        let mut row = 0;
        let mut areas = Vec::new();
        for (index, item) in self.shown.iter().map(|&item| &content.items[item]).enumerate().skip(first) {
            if row >= body.height {
                canvas.text(row_of(inside, head + body.height, inside.width.saturating_sub(6)), "more ↓", Tone::Muted);
                break;
            }
            let top = row_of(body, row, 0);
            for pieces in self.rows_of(item, &widths, columns, &folders) {
                for (col, piece) in pieces {
                    canvas.write(row_of(body, row, col), &[piece]);
                }
                row = row.saturating_add(1);
            }
            if index == self.selected {
                canvas.buffer.set_style(
                    Rect { x: top.x.saturating_sub(1), width: top.width + 2, ..top },
                    canvas.appearance.selection(),
                );
            }
            areas.push((Rect { height: (body.y + row.min(body.height)) - top.y, ..top }, index));
        }
        self.first = first;
        self.rows = areas;
    }
}

fn span(widths: &[u16]) -> u16 {
    widths.iter().filter(|&&width| width > 0).map(|width| width + GAP).sum::<u16>().saturating_sub(GAP)
}
