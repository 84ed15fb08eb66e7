//! The model in, a screen out. Overlays turn keys into commands. Nothing here does I/O.

mod appearance;
mod bar;
mod canvas;
mod chat_view;
mod color;
mod copy_mode;
mod editor;
mod hints;
mod message;
mod messages;
mod overlay;
mod painter;
mod pane;
mod scene;
mod status_line;
#[cfg(test)]
mod tests;
pub mod words;

use std::collections::HashMap;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use crate::mux::Slot;
use crate::protocol::ProcessState;
use crate::protocol::command::Command;
use crate::protocol::{PaneId, Size, WindowId};
use crate::terminal::Cursor;
pub use appearance::Appearance;
use canvas::Canvas;
pub use chat_view::{ChatView, ChatWish};
pub use color::ColorDepth;
pub use copy_mode::{CopyMode, CopyOutcome};
pub use overlay::{Naming, Overlay, Response, search_history};
pub use painter::{HostState, Painter};
pub use pane::{draw_changed_rows, first_shown};
pub use scene::{AgentView, Banner, BannerChoice, FarAgent, FarHost, PaneView, Panes, Scene};

/// A message above the bar, which the next key takes away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toast {
    pub text: String,
    pub is_error: bool,
}

/// What one client shows besides the model.
pub struct Viewer {
    pub size: Size,
    pub window: WindowId,
    pub read_only: bool,
    pub overlay: Option<Overlay>,
    pub copy_modes: HashMap<PaneId, CopyMode>,
    pub toast: Option<Toast>,
    pub after_prefix: bool,
    pub shows_hints: bool,
    pub shows_welcome: bool,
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
            after_prefix: false,
            shows_hints: false,
            shows_welcome: false,
        }
    }
}

/// What a drawn screen holds, for the mouse and for drawing only what changes next.
#[derive(Default)]
pub struct Drawn {
    pub slots: Vec<Slot>,
    /// Places that run a command when clicked.
    pub buttons: Vec<(Rect, Command)>,
    /// Places where something lies over a pane's own cells.
    pub covered: Vec<Rect>,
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
    /// The cursor, in the client's coordinates.
    pub fn cursor(&self, panes: &dyn Panes) -> Option<Cursor> {
        match self.cursor {
            CursorOwner::Nobody => None,
            CursorOwner::At(at) => Some(Cursor { row: at.y, col: at.x, visible: true, shape: 0, color: None }),
            CursorOwner::Pane(slot) => {
                let cursor = pane::cursor(panes.screen(slot.pane)?, slot.content)?;
                let is_covered = self.covered.iter().any(|area| area.contains(Position::new(cursor.col, cursor.row)));
                Some(Cursor { visible: cursor.visible && !is_covered, ..cursor })
            }
        }
    }
}

/// Draws a client's whole screen.
pub fn draw(scene: &Scene<'_>, viewer: &mut Viewer, appearance: &Appearance, buffer: &mut Buffer) -> Drawn {
    buffer.resize(Rect::new(0, 0, viewer.size.cols, viewer.size.rows));
    buffer.reset();
    let mut canvas = Canvas { buffer, appearance, drawn: Drawn::default() };
    let Some((session, window)) = scene.mux.window(viewer.window) else { return canvas.drawn };
    let slots = window.slots(viewer.size, &|pane| scene.panes.needs_status(pane));
    for slot in &slots {
        pane::draw(&mut canvas, scene, window, *slot, viewer.copy_modes.get_mut(&slot.pane));
    }
    pane::draw_borders(&mut canvas, &slots, window.focus);
    canvas.drawn.slots = slots;
    bar::draw(&mut canvas, scene, session, viewer);
    if viewer.shows_welcome {
        hints::draw_welcome(&mut canvas, scene.config);
    }
    if let Some(overlay) = &mut viewer.overlay {
        canvas.drawn.cursor = CursorOwner::Nobody;
        canvas.drawn.buttons.clear();
        overlay.draw(&mut canvas);
    }
    if viewer.shows_hints {
        hints::draw_keys(&mut canvas, scene.config);
    }
    if let Some(toast) = &viewer.toast {
        bar::draw_toast(&mut canvas, toast);
    }
    canvas.drawn
}
