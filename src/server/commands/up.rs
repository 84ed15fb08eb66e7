//! Starting sessions from a dotfile, and what plain `orca-tui` does.

use std::sync::Arc;

use super::create::Place;
use super::{Call, Outcome, Reply};
use crate::config::{PaneSpec, SessionSpec, sessions_to_start};
use crate::mux::{Axis, Layout, Target};
use crate::protocol::command::{Launch, LayoutName, New, Up};
use crate::protocol::{Failure, PaneId};
use crate::server::Server;

impl Server {
    pub(super) fn open_default(&mut self, call: &Call) -> Reply {
        self.check_can_attach(call)?;
        if self.mux.sessions.is_empty() && self.config.sessions.is_empty() {
            self.clients.welcome = Some(call.connection);
            return self.new_session(call, New::default());
        }
        if self.mux.sessions.is_empty() {
            self.start_sessions(call, &self.config.sessions.clone())?;
        }
        let latest = self.target_pane_outside()?;
        self.attach_to(call, latest, false)
    }

    pub(in crate::server) fn target_pane_outside(&self) -> Result<PaneId, Failure> {
        let session =
            self.mux.latest_session().ok_or(Failure::failed("there is no session; start one with \"orca-tui\""))?;
        self.pane_of(Target::Session(session.id))
    }

    pub(super) fn up(&mut self, call: &Call, up: &Up) -> Reply {
        let specs = sessions_to_start(up, &call.cwd, &self.config_file)?;
        if !up.detached {
            self.check_can_attach(call)?;
        }
        self.start_sessions(call, &specs)?;
        if up.detached {
            return self.start_server(call);
        }
        let shown = self.pane_of(self.target_named(&format!("{}:", specs[0].name.get_ref()))?)?;
        self.attach_to(call, shown, false)
    }

    /// Answers once every pane has a process or a reason why not, or has to wait for its turn.
    pub(super) fn start_server(&mut self, call: &Call) -> Reply {
        self.begin_restore(&call.env);
        let call = Arc::clone(call);
        self.when_restored(move |server| {
            let refusals: Vec<String> = server
                .panes
                .iter()
                .filter_map(|(id, pane)| Some(format!("{id} did not start: {}", pane.refusal()?)))
                .chain(server.cut_off_chats())
                .collect();
            server.answer(&call, Ok(Outcome::Said(refusals.join("\n"))));
        });
        Ok(Outcome::Later)
    }

    /// All of the panes are checked before any is made. They start as a restore does, a few agents at a time.
    fn start_sessions(&mut self, call: &Call, specs: &[SessionSpec]) -> Result<(), Failure> {
        let mut sessions = Vec::new();
        for spec in specs.iter().filter(|spec| self.mux.session_named(spec.name.get_ref()).is_none()) {
            let wishes = |window: &crate::config::WindowSpec| {
                window.panes.iter().map(|pane| self.wish_for(call, pane.get_ref())).collect()
            };
            sessions.push((spec, spec.windows.iter().map(wishes).collect::<Result<Vec<Vec<_>>, _>>()?));
        }
        let size = call.terminal.unwrap_or_default().for_screen();
        let mut first_session = None;
        for (spec, windows) in sessions {
            let mut session = None;
            for (window, wishes) in spec.windows.iter().zip(windows) {
                let mut panes: Vec<PaneId> = Vec::new();
                for wish in wishes {
                    let place = match (session, panes.last()) {
                        (_, Some(&last)) => Place::Beside(last, Axis::Across),
                        (Some(session), None) => Place::Window { session, name: None, size },
                        (None, None) => Place::Session { name: Some(spec.name.get_ref().clone()), size },
                    };
                    panes.push(self.insert_pane(wish, place, &call.env));
                    session = session.or(self.mux.latest);
                }
                let focus = window.panes.iter().position(|pane| pane.get_ref().focus);
                let made = self.window_of_mut(panes[0])?;
                made.layout = Layout::preset(window.layout.unwrap_or(LayoutName::Tiled), &panes);
                (made.name, made.preset, made.focus) = (window.name.clone(), window.layout, panes[focus.unwrap_or(0)]);
                let made = made.id;
                focus.into_iter().for_each(|_| self.mux.select_window(made));
            }
            first_session = first_session.or(session);
        }
        self.mux.latest = first_session.or(self.mux.latest);
        self.begin_restore(&call.env);
        Ok(())
    }

    fn wish_for(&self, call: &Call, spec: &PaneSpec) -> Result<super::create::Wish, Failure> {
        let (name, cwd, account) = (spec.name.clone(), spec.cwd.clone(), spec.account.clone());
        let words = spec.command.iter().chain(&spec.args).cloned().collect();
        let launch = Launch { name, cwd, agent: spec.agent, account, keep: spec.keep, words, ..Launch::default() };
        let mut wish = self.wish(launch, call.cwd.clone(), &call.env)?;
        wish.saved.env.clone_from(&spec.env);
        wish.first.prompt = spec.prompt.clone().or(wish.first.prompt);
        Ok(wish)
    }
}
