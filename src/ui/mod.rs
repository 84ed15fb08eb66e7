//! The model in, a screen out. Overlays turn keys into commands. Nothing here does I/O.

mod agents;
mod answer_form;
mod appearance;
mod bar;
mod canvas;
mod chat_view;
mod color;
mod composer;
mod copy_mode;
mod editor;
mod formats;
mod hints;
mod message;
mod messages;
mod overlay;
mod pager;
mod painter;
mod pane;
mod paths;
mod reply;
mod scene;
mod status_line;
#[cfg(test)]
mod tests;
mod toast;
pub mod words;

use std::collections::HashMap;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use crate::config::KeyTable;
use crate::mux::Slot;
use crate::protocol::ProcessState;
use crate::protocol::command::Order;
use crate::protocol::{PaneId, Size, WindowId};
use crate::terminal::Cursor;
pub use appearance::Appearance;
use canvas::{Canvas, row_of};
pub use chat_view::{ChatView, ChatWish};
pub use color::ColorDepth;
pub use copy_mode::{CopyMode, CopyOutcome};
use formats::Stylist;
pub use formats::{Onlooker, Perishables};
pub use overlay::{
    Bookmark, FolderFacts, FolderQuery, LaunchForm, MenuEntry, Naming, Overlay, Response, ReviewSubject, search_history,
};
pub use painter::{HostState, Painter};
pub use pane::{draw_changed_rows, first_shown, is_cropped};
use ratatui::style::{Color, Style};
pub use scene::{AgentView, Banner, BannerChoice, FarAgent, FarHost, PaneView, Panes, SaidSearch, Scene};
pub use toast::Toast;

/// What one client shows besides the model.
pub struct Viewer {
    pub size: Size,
    pub window: WindowId,
    pub read_only: bool,
    pub overlay: Option<Overlay>,
    pub copy_modes: HashMap<PaneId, CopyMode>,
    pub toast: Option<Toast>,
    /// The table in which its next key is looked up, after the prefix or `table`.
    pub pending: Option<KeyTable>,
    /// Its `TERM`, and how many clients its session has, for formats.
    pub term: String,
    pub in_session: usize,
    pub shows_hints: bool,
    pub shows_welcome: bool,
    /// With how many agents are scrolled off its top.
    pub sidebar: Option<usize>,
}

impl Viewer {
    pub fn new(size: Size, window: WindowId, read_only: bool) -> Self {
        Self {
            size,
            window,
            read_only,
            overlay: None,
            copy_modes: HashMap::new(),
            toast: None,
            pending: None,
            term: String::new(),
            in_session: 1,
            shows_hints: false,
            shows_welcome: false,
            sidebar: None,
        }
    }

    /// Its size without the sidebar, which is what a window has.
    pub fn room(&self) -> Size {
        let taken = if self.sidebar.is_some() { agents::sidebar::columns(self.size.cols) } else { 0 };
        Size { cols: self.size.cols - taken, ..self.size }
    }

    pub fn has_room_for_sidebar(&self) -> bool {
        agents::sidebar::columns(self.size.cols) > 0
    }

    pub fn shows_sidebar(&self) -> bool {
        self.sidebar.is_some() && self.has_room_for_sidebar()
    }
}

/// What a drawn screen holds, for the mouse and for drawing only what changes next.
#[derive(Default)]
pub struct Drawn {
    /// A popup's is the last.
    pub slots: Vec<Slot>,
    /// Its pane, and how many of the places in `covered` lie below it.
    popup: Option<(PaneId, usize)>,
    /// The colours that take the place of the terminal's own in these panes.
    tints: Vec<(PaneId, Style)>,
    pub perishables: Perishables,
    /// For the terminal, if the config has a format for it.
    pub title: Option<String>,
    /// Places that run a command when clicked.
    pub buttons: Vec<(Rect, Order)>,
    /// Places where something lies over a pane's own cells.
    pub covered: Vec<Rect>,
    /// Places that ask the user something, which no message may cover.
    pub questions: Vec<Rect>,
    /// The id of the agent's question that a list or a transcript shows.
    pub asked: Option<String>,
    /// Some pane is larger than its room.
    pub is_cropped: bool,
    /// It tells how long ago or how soon, so it has to be drawn again in a while.
    pub goes_stale: bool,
    pub cursor: CursorOwner,
}

/// What decides where a client's cursor is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CursorOwner {
    #[default]
    Nobody,
    Pane(Slot),
    At(Position),
}

impl Drawn {
    /// The places where something lies over this pane's cells.
    pub fn covers_of(&self, pane: PaneId) -> &[Rect] {
        match self.popup {
            Some((popup, below)) if popup == pane => &self.covered[below..],
            Some(_) | None => &self.covered,
        }
    }

    /// Those that the mouse can act on.
    pub fn reachable_slots(&self) -> &[Slot] {
        if self.popup.is_some() { &self.slots[self.slots.len() - 1..] } else { &self.slots }
    }

    /// For a pane whose cells have just been drawn.
    pub fn tint(&self, buffer: &mut Buffer, slot: Slot) {
        let Some((_, tint)) = self.tints.iter().find(|(pane, _)| *pane == slot.pane) else { return };
        let covers = self.covers_of(slot.pane);
        for at in slot.content.intersection(buffer.area).positions() {
            if covers.iter().any(|cover| cover.contains(at)) {
                continue;
            }
            let cell = &mut buffer[at];
            for (color, instead) in [(&mut cell.fg, tint.fg), (&mut cell.bg, tint.bg)] {
                if *color == Color::Reset {
                    *color = instead.unwrap_or_default();
                }
            }
        }
    }

    /// The cursor, in the client's coordinates.
    pub fn cursor(&self, panes: &dyn Panes) -> Option<Cursor> {
        match self.cursor {
            CursorOwner::Nobody => None,
            CursorOwner::At(at) => Some(Cursor { row: at.y, col: at.x, visible: true, shape: 0, color: None }),
            CursorOwner::Pane(slot) => {
                let cursor = pane::cursor(panes.screen(slot.pane)?, slot.content)?;
                let is_covered =
                    self.covers_of(slot.pane).iter().any(|area| area.contains(Position::new(cursor.col, cursor.row)));
                Some(Cursor { visible: cursor.visible && !is_covered, ..cursor })
            }
        }
    }
}

/// Draws a client's whole screen.
pub fn draw(scene: &Scene<'_>, viewer: &mut Viewer, appearance: &Appearance, buffer: &mut Buffer) -> Drawn {
    buffer.resize(Rect::new(0, 0, viewer.size.cols, viewer.size.rows));
    buffer.reset();
    let Some((session, window)) = scene.mux.window(viewer.window) else { return Drawn::default() };
    let stylist = Stylist::new(scene, viewer, appearance.has_colors());
    let appearance = &appearance.with_users_styles(|option| stylist.whole_style(window.focus, option));
    let mut canvas = Canvas { buffer, appearance, drawn: Drawn::default() };
    let room = viewer.room();
    let slots = window.slots(room, &|pane| scene.panes.needs_status(pane));
    for slot in &slots {
        pane::draw(&mut canvas, scene, &stylist, window, *slot, viewer.copy_modes.get_mut(&slot.pane));
    }
    pane::draw_borders(&mut canvas, &stylist, &slots, window.focus);
    canvas.drawn.slots = slots;
    let beside = row_of(canvas.stage(), 0, room.cols + 1);
    if let Some(first) = &mut viewer.sidebar
        && !beside.is_empty()
    {
        let area = Rect { height: canvas.stage().height, ..beside };
        agents::sidebar::draw(&mut canvas, scene, area, first, window.focus);
    }
    if let Some(popup) = &window.popup {
        pane::draw_popup(&mut canvas, scene, popup, room, viewer.copy_modes.get_mut(&popup.pane));
    }
    if scene.config.bar.shown {
        bar::draw(&mut canvas, scene, &stylist, session, viewer);
    }
    if viewer.shows_welcome {
        hints::draw_welcome(&mut canvas, scene.config);
    }
    if let Some(overlay) = &mut viewer.overlay {
        canvas.drawn.cursor = CursorOwner::Nobody;
        canvas.drawn.buttons.clear();
        overlay.draw(&mut canvas, scene);
    }
    if viewer.shows_hints
        && let Some(table) = &viewer.pending
    {
        hints::draw_keys(&mut canvas, scene.config, table);
    }
    if let Some(toast) = &viewer.toast {
        let stage = canvas.stage();
        toast.draw(&mut canvas, stage);
    }
    canvas.drawn.title = stylist.text(window.focus, "set-titles-string");
    canvas.drawn.perishables = stylist.perishables.into_inner();
    canvas.drawn
}
