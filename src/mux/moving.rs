//! Windows' numbers, and moving windows among them and between sessions.

use super::{Mux, Session, Window};
use crate::protocol::{SessionId, WindowId};

/// Any number that follows it still fits.
pub const MAX_INDEX: u32 = 1_000_000;

impl Session {
    /// With `None`, the lowest that is free.
    fn free_index(&self, wanted: Option<u32>, lowest: u32) -> Result<u32, String> {
        let is_free = |index: &u32| self.windows.iter().all(|window| window.index != *index);
        match wanted {
            Some(index) if is_free(&index) => Ok(index),
            Some(index) => Err(format!("index in use: {}:{index}; swap the windows, or choose another", self.name)),
            None => Ok((lowest..).find(is_free).unwrap_or(lowest)),
        }
    }

    fn insert(&mut self, window: Window) {
        self.windows.insert(self.windows.partition_point(|other| other.index < window.index), window);
    }

    /// Closes the gaps.
    pub fn renumber(&mut self, lowest: u32) {
        for (index, window) in (lowest..).zip(&mut self.windows) {
            window.index = index;
        }
    }

    /// Frees a number, by moving up the windows that are in the way.
    pub fn make_room_at(&mut self, mut index: u32) {
        for window in &mut self.windows {
            if window.index == index {
                index += 1;
                window.index = index;
            }
        }
    }

    /// After windows have left, of which the current one may have had this number. Says whether any is left.
    pub(super) fn settle(&mut self, index: u32) -> bool {
        self.last.take_if(|last| self.windows.iter().all(|window| window.id != *last));
        let nearest = self.windows.iter().rfind(|window| window.index < index).or(self.windows.first());
        let Some(nearest) = nearest.map(|window| window.id) else { return false };
        if self.current_window().is_none() {
            self.current = self.last.take().unwrap_or(nearest);
        }
        true
    }
}

impl Mux {
    /// Why a window cannot have this number, if it cannot.
    pub fn check_index(&self, session: SessionId, index: Option<u32>) -> Result<(), String> {
        self.session(session).ok_or("its session has ended")?.free_index(index, 0).map(drop)
    }

    /// With no number, it takes the lowest free one. A session that it leaves empty ends.
    pub fn move_window(&mut self, id: WindowId, to: SessionId, index: Option<u32>, lowest: u32) -> Result<(), String> {
        let (from, window) = self.window(id).ok_or("the window has closed")?;
        if from.id == to && index == Some(window.index) {
            return Ok(());
        }
        let old_index = window.index;
        let index = self.session(to).ok_or("the session has ended")?.free_index(index, lowest)?;
        let moved = Window { index, ..window.clone() };
        for session in &mut self.sessions {
            session.windows.retain(|window| window.id != id);
        }
        if let Some(session) = self.session_mut(to) {
            session.insert(moved);
        }
        self.sessions.retain_mut(|session| session.settle(old_index));
        Ok(())
    }

    /// Between two sessions, each becomes current if the other was.
    pub fn swap_windows(&mut self, one: WindowId, other: WindowId) {
        let (Some((first_session, first)), Some((second_session, second))) = (self.window(one), self.window(other))
        else {
            return;
        };
        let is_within_session = first_session.id == second_session.id;
        let for_first = Window { index: first.index, ..second.clone() };
        let for_second = Window { index: second.index, ..first.clone() };
        for session in &mut self.sessions {
            for window in session.windows.iter_mut().filter(|window| window.id == one || window.id == other) {
                let successor = if window.id == one { &for_first } else { &for_second };
                if !is_within_session {
                    session.last.take_if(|last| *last == window.id);
                    if session.current == window.id {
                        session.current = successor.id;
                    }
                }
                window.clone_from(successor);
            }
        }
    }
}
