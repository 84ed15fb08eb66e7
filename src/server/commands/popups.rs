//! `popup`: a pane that floats, and whose caller waits for its exit status.

use super::create::{Creating, Landing};
use super::outcome::{Handled, Outcome};
use super::targets::Targets;
use crate::keeper::link::Exit;
use crate::mux::PopupShape;
use crate::protocol::command::{LaunchArgs, On, PopupArgs};
use crate::protocol::{Extent, Failure};
use crate::server::workspace::Place;
use crate::supervisor::agent_of;
use crate::terminal::printable;

/// What a shell makes of a hang-up.
pub const STATUS_OF_CLOSED: u8 = 129;

/// As a shell would give it.
pub fn status_of(exit: Exit) -> u8 {
    match exit {
        Exit::Code(code) => code as u8,
        Exit::Signal(signal) => (signal as u8).saturating_add(128),
    }
}

impl Creating<'_> {
    /// It opens over the window that the user is looking at.
    pub fn popup(&mut self, popup: PopupArgs) -> Handled {
        if let Some(pane) = popup.again {
            if !self.workspace.mux.popups().contains(&pane) {
                return Err(Failure::failed("the popup closed while the server was replaced, and its status is lost"));
            }
            return Ok(Outcome::AwaitPopup(pane));
        }
        let targets = Targets { call: self.call, workspace: self.workspace };
        let own = targets.pane(&On::HERE)?;
        let shown = targets.client_for(self.clients, own).and_then(|id| self.clients.focus_of(id, self.workspace));
        let (_, window) = targets.place_of(shown.unwrap_or(own))?;
        let shape = PopupShape {
            width: popup.width.unwrap_or(Extent::Percent(50)),
            height: popup.height.unwrap_or(Extent::Percent(50)),
            left: popup.left,
            bottom: popup.bottom,
            title: printable(&popup.title.unwrap_or_default()),
            has_border: !popup.borderless,
        };
        let place = Place::Over(window.id, shape);
        let mut launch = LaunchArgs { cwd: popup.cwd, env: popup.env, words: popup.words, ..LaunchArgs::default() };
        launch.env.push(("TMUX".into(), self.workspace.supervisor().settings().tmux_variable()));
        // It is never restored, so an agent in it is no pane's. The link on `PATH` still gives it its account.
        if let Some((provider, args)) = agent_of(&launch) {
            launch.words = [vec!["env".into(), provider.name().into()], args].concat();
        }
        self.create_near(own, launch, place, Landing::Popup)
    }
}
