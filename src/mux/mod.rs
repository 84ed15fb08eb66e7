//! Sessions, their windows, and the places of panes in them. It knows a pane only by its id.

#![deny(clippy::disallowed_methods)]

mod aim;
mod layout;
mod moving;
mod options;
mod popup;
mod reshaping;
mod target;
#[cfg(test)]
mod tests;
mod window;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::protocol::command::LayoutName;
use crate::protocol::{Name, PaneId, SessionId, Size, WindowId};
pub use aim::Viewpoint;
pub use layout::{Axis, EdgeMove, Layout, divide};
pub use options::Options;
pub use popup::{Popup, PopupShape};
pub use reshaping::room_for;
pub use target::{Names, Target};
pub use window::{PHONE_COLS, Slot, Window, pane_area};

/// Never without a window.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    pub name: Name,
    pub cwd: PathBuf,
    /// In order of their numbers.
    pub windows: Vec<Window>,
    /// The window that any client chose last.
    pub current: WindowId,
    pub last: Option<WindowId>,
}

impl Session {
    /// The window that a client is shown on attaching.
    pub fn current_window(&self) -> Option<&Window> {
        self.windows.iter().find(|window| window.id == self.current)
    }
}

/// Every session, and the counters that keep ids from being used twice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mux {
    pub sessions: Vec<Session>,
    /// The session that was made or used last.
    pub latest: Option<SessionId>,
    /// The pane that tmux's `join-pane` and `swap-pane` take if none is named. It may have closed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marked: Option<PaneId>,
    next_pane: u64,
    next_window: u64,
    next_session: u64,
}

/// The item after `from`, or before it, going round at the ends.
pub fn cycle<T: Copy + PartialEq>(items: &[T], from: &T, forward: bool) -> Option<T> {
    let index = items.iter().position(|item| item == from)?;
    Some(items[(index + if forward { 1 } else { items.len() - 1 }) % items.len()])
}

fn take_next(counter: &mut u64) -> u64 {
    std::mem::replace(counter, counter.wrapping_add(1))
}

impl Mux {
    /// An id that no pane has had.
    pub fn new_pane_id(&mut self) -> PaneId {
        PaneId(take_next(&mut self.next_pane))
    }

    /// Keeps new panes clear of an id that something else still refers to.
    pub fn reserve(&mut self, pane: PaneId) {
        self.next_pane = self.next_pane.max(pane.0.saturating_add(1));
    }

    /// Whether this id has been given out, even if its pane has closed since.
    pub fn has_had(&self, pane: PaneId) -> bool {
        pane.0 < self.next_pane
    }

    pub fn session(&self, id: SessionId) -> Option<&Session> {
        self.sessions.iter().find(|session| session.id == id)
    }

    pub fn session_mut(&mut self, id: SessionId) -> Option<&mut Session> {
        self.sessions.iter_mut().find(|session| session.id == id)
    }

    pub fn session_folders(&self) -> Vec<(Name, PathBuf)> {
        self.sessions.iter().map(|session| (session.name.clone(), session.cwd.clone())).collect()
    }

    pub fn session_named(&self, name: &str) -> Option<&Session> {
        self.sessions.iter().find(|session| *session.name == *name)
    }

    /// The one that a plain `orca-tui` attaches to.
    pub fn latest_session(&self) -> Option<&Session> {
        self.latest.and_then(|id| self.session(id)).or(self.sessions.last())
    }

    /// Every window, with its session.
    pub fn windows(&self) -> impl Iterator<Item = (&Session, &Window)> {
        self.sessions.iter().flat_map(|session| session.windows.iter().map(move |window| (session, window)))
    }

    /// Every pane, with its session and its window.
    pub fn panes(&self) -> impl Iterator<Item = (&Session, &Window, PaneId)> {
        self.windows()
            .flat_map(|(session, window)| window.layout.panes().into_iter().map(move |pane| (session, window, pane)))
    }

    pub fn window(&self, id: WindowId) -> Option<(&Session, &Window)> {
        self.windows().find(|(_, window)| window.id == id)
    }

    /// The session and the window that hold a pane, or over which it floats.
    pub fn window_of(&self, pane: PaneId) -> Option<(&Session, &Window)> {
        self.windows().find(|(_, window)| window.layout.contains(pane) || window.popup_pane() == Some(pane))
    }

    pub fn popups(&self) -> Vec<PaneId> {
        self.windows().filter_map(|(_, window)| window.popup_pane()).collect()
    }

    /// The pane that has the focus below a popup. Any other pane is itself.
    pub fn below_popup(&self, pane: PaneId) -> PaneId {
        let floated_over = self.windows().find(|(_, window)| window.popup_pane() == Some(pane));
        floated_over.map_or(pane, |(_, window)| window.focus)
    }

    fn windows_mut(&mut self) -> impl Iterator<Item = &mut Window> {
        self.sessions.iter_mut().flat_map(|session| &mut session.windows)
    }

    pub fn window_mut(&mut self, id: WindowId) -> Option<&mut Window> {
        self.windows_mut().find(|window| window.id == id)
    }

    pub fn window_of_mut(&mut self, pane: PaneId) -> Option<&mut Window> {
        self.windows_mut().find(|window| window.layout.contains(pane))
    }

    /// The pane that a target stands for.
    pub fn focused_pane(&self, target: Target) -> Option<PaneId> {
        match target {
            Target::Pane(pane) => Some(pane),
            Target::Window(window) => self.window(window).map(|(_, window)| window.focus),
            Target::Session(session) => self.session(session)?.current_window().map(|window| window.focus),
        }
    }

    /// Every pane in a target.
    pub fn panes_in(&self, target: Target) -> Vec<PaneId> {
        let inside = |&(session, window, pane): &(&Session, &Window, PaneId)| {
            [Target::Session(session.id), Target::Window(window.id), Target::Pane(pane)].contains(&target)
        };
        self.panes().filter(inside).map(|(_, _, pane)| pane).collect()
    }

    /// Makes a session of one window. With no name, it gets the lowest free number.
    pub fn add_session(&mut self, name: Option<Name>, cwd: PathBuf, first: FirstPane) -> SessionId {
        let unused = (0..).map(Name::numbered).find(|name| self.session_named(name).is_none());
        let id = SessionId(take_next(&mut self.next_session));
        let window = WindowId(take_next(&mut self.next_window));
        let windows = vec![Window::new(window, first.lowest_index, first.pane, first.size)];
        let name = name.or(unused).unwrap_or(Name::numbered(0));
        self.sessions.push(Session { id, name, cwd, windows, current: window, last: None });
        self.latest = Some(id);
        id
    }

    /// The new window takes the lowest free number.
    pub fn add_window(&mut self, session: SessionId, first: FirstPane) -> Option<&mut Window> {
        let id = WindowId(take_next(&mut self.next_window));
        let windows = &mut self.session_mut(session)?.windows;
        let index = (first.lowest_index..).find(|index| windows.iter().all(|window| window.index != *index))?;
        let place = windows.partition_point(|window| window.index < index);
        windows.insert(place, Window::new(id, index, first.pane, first.size));
        windows.get_mut(place)
    }

    /// Makes a window its session's current one, and that session the latest.
    pub fn select_window(&mut self, id: WindowId) {
        let has_it = |session: &&mut Session| session.windows.iter().any(|window| window.id == id);
        if let Some(session) = self.sessions.iter_mut().find(has_it) {
            if session.current != id {
                session.last = Some(std::mem::replace(&mut session.current, id));
            }
            self.latest = Some(session.id);
        }
    }

    /// A window or a session that this leaves empty goes too.
    pub fn remove_pane(&mut self, pane: PaneId) {
        self.sessions.retain_mut(|session| {
            let index = session.current_window().map_or(0, |window| window.index);
            session.windows.retain_mut(|window| window.remove(pane));
            session.settle(index)
        });
    }

    /// Puts back a pane that was removed. `before` is its session as it was then, with only the pane's window.
    pub fn put_back(&mut self, pane: PaneId, before: &Session) {
        let Some(old) = before.windows.first() else { return };
        let alone = Window { name: old.name.clone(), ..Window::new(old.id, old.index, pane, old.size) };
        let name_is_free = self.session_named(&before.name).is_none();
        if let Some(window) = self.window_mut(old.id) {
            let others: Vec<PaneId> = old.layout.panes().into_iter().filter(|&other| other != pane).collect();
            if window.layout.panes() == others {
                *window = Window { name: window.name.clone(), index: window.index, popup: None, ..old.clone() };
            } else {
                window.layout = Layout::preset(LayoutName::Tiled, &[window.layout.panes(), vec![pane]].concat());
            }
        } else if let Some(session) = self.session_mut(before.id) {
            let is_taken = session.windows.iter().any(|window| window.index == old.index);
            let index = match session.windows.last() {
                Some(last) if is_taken => last.index + 1,
                _ => old.index,
            };
            session
                .windows
                .insert(session.windows.partition_point(|window| window.index < index), Window { index, ..alone });
            if before.current == old.id {
                session.current = old.id;
            }
        } else if name_is_free {
            let place = self.sessions.partition_point(|session| session.id < before.id);
            self.sessions
                .insert(place, Session { windows: vec![alone], current: old.id, last: None, ..before.clone() });
        }
    }

    /// Within one window the focus goes with its pane; between two, each focus stays in its place.
    pub fn swap(&mut self, one: PaneId, other: PaneId) {
        for window in self.windows_mut() {
            window.layout.swap(one, other);
            window.last_focus.take_if(|last| !window.layout.contains(*last));
            if !window.layout.contains(window.focus) {
                window.focus = if window.focus == one { other } else { one };
            }
        }
    }

    /// Whether this holds what every change keeps true. A file that was edited might not.
    pub fn is_consistent(&self) -> bool {
        let mut seen = std::collections::HashSet::new();
        self.sessions.iter().all(|session| session.current_window().is_some() && session.id.0 < self.next_session)
            && self.windows().all(|(_, window)| window.layout.contains(window.focus) && window.id.0 < self.next_window)
            && self
                .windows()
                .all(|(_, window)| window.size.cols <= Size::MAX.cols && window.size.rows <= Size::MAX.rows)
            && self.panes().all(|(_, _, pane)| pane.0 < self.next_pane && seen.insert(pane))
    }
}

/// What a new window starts with.
#[derive(Clone, Copy)]
pub struct FirstPane {
    pub pane: PaneId,
    pub size: Size,
    pub lowest_index: u32,
}
