//! Targets as tmux writes them: `SESSION:WINDOW.PANE`, with any part left out.

use super::moving::MAX_INDEX;
use super::{Axis, Mux, Names, Session, Window};
use crate::protocol::{PaneId, SessionId};
use crate::tmux::{Aim, Level};

/// From where a target is read.
#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    pub mux: &'a Mux,
    pub names: &'a dyn Names,
    pub here: Option<PaneId>,
    /// The number of a window's first pane.
    pub first_pane: usize,
    /// The start of a name will do, unless it is written after `=`.
    pub takes_starts: bool,
}

fn missing(kind: &str, text: &str) -> String {
    format!("can't find {kind}: {}", text.trim_start_matches('='))
}

/// How far `+`, `-2` or `{next}` goes.
fn offset(text: &str) -> Option<i64> {
    match text {
        "+" | "{next}" => Some(1),
        "-" | "{previous}" => Some(-1),
        _ if text.starts_with(['+', '-']) => text.parse::<i32>().ok().map(i64::from),
        _ => None,
    }
}

fn stepped(from: usize, by: i64, count: usize) -> usize {
    (from as i64 + by).rem_euclid(count as i64) as usize
}

impl<'a> Viewpoint<'a> {
    /// The pane that a target names, or the focused one of the window or the session that it names.
    pub fn find(self, text: &str, level: Level) -> Result<PaneId, String> {
        if let Some(pane) = self.mux.with_id(text).and_then(|target| self.mux.focused_pane(target)) {
            return Ok(pane);
        }
        let marked = self.mux.marked.filter(|&pane| self.mux.window_of(pane).is_some());
        match text {
            "~" | "{marked}" => return marked.ok_or("no marked target".into()),
            Aim::MARKED_OR_HERE => return Ok(marked.unwrap_or(self.own()?.1)),
            _ => {}
        }
        if let Some((session, rest)) = text.split_once(':') {
            let (session, start) = if session.is_empty() { self.own()? } else { self.current_of(session)? };
            return self.find_in(session, start, rest);
        }
        let (session, here) = self.own()?;
        let (_, window) = self.mux.window_of(here).ok_or("no current window")?;
        let as_session = || self.current_of(text).map(|(_, pane)| pane);
        match level {
            _ if text.is_empty() => Ok(here),
            Level::Session => as_session(),
            Level::Pane if let Ok(pane) = self.pane_in(window, here, text) => Ok(pane),
            Level::Pane if !text.contains('.') => {
                self.find_in(session, here, text).or(as_session()).or(Err(missing("pane", text)))
            }
            Level::Window | Level::Pane => self.find_in(session, here, text).or_else(|why| as_session().or(Err(why))),
        }
    }

    /// The session of a target, and the number that it gives, which no window need have.
    pub fn find_slot(self, text: &str) -> Result<(SessionId, Option<u32>), String> {
        let is_number = |text: &str| offset(text).is_some() || text.parse::<u32>().is_ok();
        let (session, window) = match text.split_once(':') {
            Some(parts) => parts,
            None if is_number(text) || text.starts_with('@') => ("", text),
            None => (text, ""),
        };
        let (session, start) = if session.is_empty() { self.own()? } else { self.current_of(session)? };
        let index_of = |pane| self.mux.window_of(pane).map_or(0, |(_, window)| i64::from(window.index));
        let index = match (offset(window), window.parse::<u32>()) {
            _ if window.is_empty() => return Ok((session.id, None)),
            (Some(by), _) => index_of(start) + by,
            (None, Ok(index)) => index.into(),
            (None, Err(_)) => index_of(self.find_in(session, start, window)?),
        };
        let index = u32::try_from(index).ok().filter(|index| *index <= MAX_INDEX);
        Ok((session.id, Some(index.ok_or(format!("{window} is out of range; use a number from 0 to {MAX_INDEX}"))?)))
    }

    fn own(self) -> Result<(&'a Session, PaneId), String> {
        let latest = || Some(self.mux.latest_session()?.current_window()?.focus);
        let here = self.here.filter(|&pane| self.mux.window_of(pane).is_some()).or_else(latest);
        here.and_then(|pane| Some((self.mux.window_of(pane)?.0, pane))).ok_or("no current session".into())
    }

    /// The one whose name is the text, else the only one whose name begins with it.
    fn named<T>(self, all: &'a [T], text: &str, name_of: impl Fn(&T) -> String) -> Option<&'a T> {
        let exact = text.strip_prefix('=');
        let only = |suits: &dyn Fn(&str) -> bool| match all
            .iter()
            .filter(|one| suits(&name_of(one)))
            .collect::<Vec<_>>()[..]
        {
            [one] => Some(one),
            _ => None,
        };
        let found = only(&|name| name == exact.unwrap_or(text));
        if exact.is_none() && self.takes_starts {
            found.or_else(|| only(&|name| name.starts_with(text)))
        } else {
            found
        }
    }

    fn current_of(self, text: &str) -> Result<(&'a Session, PaneId), String> {
        let by_id = text.parse().ok().and_then(|id| self.mux.session(id));
        let session = by_id.or_else(|| self.named(&self.mux.sessions, text, |session| session.name.to_string()));
        session.and_then(|session| Some((session, session.current_window()?.focus))).ok_or(missing("session", text))
    }

    /// `text` is `WINDOW.PANE`. A window's own name may have a dot too.
    fn find_in(self, session: &'a Session, start: PaneId, text: &str) -> Result<PaneId, String> {
        let start_in = |window: &Window| if window.layout.contains(start) { start } else { window.focus };
        if let Some(window) = self.window_in(session, start, text) {
            return Ok(start_in(window));
        }
        let (name, pane) = text.rsplit_once('.').ok_or(missing("window", text))?;
        let window = self.window_in(session, start, name).ok_or(missing("window", name))?;
        self.pane_in(window, start_in(window), pane)
    }

    fn window_in(self, session: &'a Session, start: PaneId, text: &str) -> Option<&'a Window> {
        let windows = &session.windows;
        let own = windows.iter().position(|window| window.layout.contains(start))?;
        let numbered = windows.iter().find(|window| window.index.to_string() == text.trim_start_matches('='));
        match text {
            "" => windows.get(own),
            "^" | "{start}" => windows.first(),
            "$" | "{end}" => windows.last(),
            "!" | "{last}" => windows.iter().find(|window| Some(window.id) == session.last),
            _ if let Some(by) = offset(text) => windows.get(stepped(own, by, windows.len())),
            _ if let Ok(id) = text.parse() => self.mux.window(id).map(|(_, window)| window),
            _ => numbered.or_else(|| self.named(windows, text, |window| self.names.window_label(window))),
        }
    }

    fn pane_in(self, window: &Window, start: PaneId, text: &str) -> Result<PaneId, String> {
        let panes = window.layout.panes();
        let own = panes.iter().position(|&pane| pane == start).unwrap_or(0);
        let found = match text {
            "" => Some(start),
            "!" | "{last}" => window.last_focus,
            "{top}" | "{left}" | "{top-left}" => panes.first().copied(),
            "{bottom}" | "{right}" | "{bottom-right}" => panes.last().copied(),
            "{up-of}" | "{down-of}" => window.neighbour(start, Axis::Down, text == "{down-of}"),
            "{left-of}" | "{right-of}" => window.neighbour(start, Axis::Across, text == "{right-of}"),
            _ if let Some(by) = offset(text) => Some(panes[stepped(own, by, panes.len())]),
            _ if let Ok(number) = text.parse::<usize>() => {
                number.checked_sub(self.first_pane).and_then(|index| panes.get(index).copied())
            }
            _ => {
                panes.iter().copied().find(|&pane| pane.to_string() == text || self.names.pane_name(pane) == Some(text))
            }
        };
        found.ok_or(missing("pane", text))
    }
}
