//! What a `-t` names.

use super::{Mux, Session};
use crate::protocol::{Failure, PaneId, SessionId, WindowId};

/// What a target's text turned out to name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Session(SessionId),
    Window(WindowId),
    Pane(PaneId),
}

/// What the panes are called, which the layout does not know.
pub trait Names {
    fn pane_name(&self, pane: PaneId) -> Option<&str>;
    fn window_label(&self, window: &super::Window) -> String;
}

impl Mux {
    /// Finds the one thing that `text` names, or says why there is not exactly one.
    pub fn resolve(&self, text: &str, names: &dyn Names) -> Result<Target, Failure> {
        let matches = self.matches(text, names);
        match &matches[..] {
            [(target, _)] => Ok(*target),
            [] => Err(Failure::failed(format!(
                "no session, window or pane is called {text:?}; \"orca-tui panes\" lists them"
            ))),
            _ => {
                let choices: Vec<&str> = matches.iter().map(|(_, spelling)| spelling.as_str()).collect();
                Err(Failure::failed(format!("{text:?} is ambiguous; use one of: {}", choices.join(", "))))
            }
        }
    }

    /// What has this id, such as `%3`. A popup is no target, and stands for the pane below it.
    pub fn with_id(&self, text: &str) -> Option<Target> {
        let pane = text.parse().ok().filter(|&pane| self.window_of(pane).is_some());
        let window = text.parse().ok().filter(|&window| self.window(window).is_some());
        let session = text.parse().ok().filter(|&session| self.session(session).is_some());
        pane.map(|pane| Target::Pane(self.below_popup(pane)))
            .or(window.map(Target::Window))
            .or(session.map(Target::Session))
    }

    /// Each match, with a way to name just it.
    fn matches(&self, text: &str, names: &dyn Names) -> Vec<(Target, String)> {
        if let Some(target) = self.with_id(text) {
            return vec![(target, text.into())];
        }
        let whole = |session: &Session| (Target::Session(session.id), format!("{}: (the session)", session.name));
        match text.split_once(':') {
            Some((session, "")) => self.session_named(session).map(whole).into_iter().collect(),
            Some((session, window)) => {
                self.session_named(session).map_or(Vec::new(), |session| session.matches(window, names))
            }
            None => {
                let named = self.panes().filter(|&(_, _, pane)| names.pane_name(pane) == Some(text));
                let panes = named.map(|(session, window, pane)| {
                    (Target::Pane(pane), format!("{pane} (in {}:{})", session.name, window.index))
                });
                self.session_named(text).map(whole).into_iter().chain(panes).collect()
            }
        }
    }
}

impl Session {
    /// A window's number comes before any name.
    fn matches(&self, text: &str, names: &dyn Names) -> Vec<(Target, String)> {
        let by_number = self.windows.iter().any(|window| window.index.to_string() == text);
        let is_it = |window: &&super::Window| {
            text == if by_number { window.index.to_string() } else { names.window_label(window) }
        };
        self.windows
            .iter()
            .filter(is_it)
            .map(|window| (Target::Window(window.id), format!("{}:{}", self.name, window.index)))
            .collect()
    }
}
