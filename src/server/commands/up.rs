//! Starting sessions from a dotfile, and what plain `orca-tui` does.

use std::sync::Arc;

use toml::Spanned;

use super::create::{Place, Wish};
use super::{Call, Outcome, Reply};
use crate::config::dotfile::{self, Direction, PaneSpec, SessionSpec, WindowSpec};
use crate::config::sessions_to_start;
use crate::mux::{Axis, Layout, Target};
use crate::protocol::command::{LayoutName, NewArgs, UpArgs};
use crate::protocol::{Failure, PaneId};
use crate::server::Server;
use crate::server::preview::Preview;

/// A group that does not say is split across the one that holds it.
fn drawn(
    parts: &[Spanned<PaneSpec>],
    split: Option<Direction>,
    otherwise: Axis,
    panes: &mut impl Iterator<Item = PaneId>,
) -> Layout {
    let axis = split.map_or(otherwise, |split| if split == Direction::Right { Axis::Across } else { Axis::Down });
    let layout = |part: &PaneSpec| match part.panes.is_empty() {
        true => panes.next().map(Layout::Pane),
        false => Some(drawn(&part.panes, part.split, axis.other(), panes)),
    };
    Layout::joined(
        axis,
        dotfile::weights(parts).into_iter().zip(parts.iter().map(Spanned::get_ref).filter_map(layout)).collect(),
    )
}

fn layout_of(window: &WindowSpec, panes: &[PaneId]) -> Layout {
    match window.is_drawn() {
        true => drawn(&window.panes, window.split, Axis::Across, &mut panes.iter().copied()),
        false => Layout::preset(window.layout.unwrap_or(LayoutName::Tiled), panes),
    }
}

impl Server {
    /// A config's pane that cannot start says why in its place, so that a mistake there locks nobody out.
    pub(super) fn open_default(&mut self, call: &Call) -> Reply {
        self.check_can_attach(call)?;
        if self.mux.sessions.is_empty() && self.config.sessions.is_empty() {
            self.clients.welcome = Some(call.connection);
            return self.new_session(call, NewArgs::default());
        }
        let specs = if self.mux.sessions.is_empty() { self.config.sessions.clone() } else { Vec::new() };
        let wishes = self.wishes_for(call, &specs)?;
        self.with_worktrees(call, wishes, &call.env, move |server, call, wishes| {
            server.make_sessions(call, &specs, wishes)?;
            server.attach_to(call, server.target_pane_outside()?, false)
        })
    }

    pub(in crate::server) fn target_pane_outside(&self) -> Result<PaneId, Failure> {
        let session =
            self.mux.latest_session().ok_or(Failure::failed("there is no session; start one with \"orca-tui\""))?;
        self.pane_of(Target::Session(session.id))
    }

    pub(super) fn up(&mut self, call: &Call, up: &UpArgs) -> Reply {
        let mut specs = sessions_to_start(up, &call.cwd, &self.config_file)?;
        if up.dry_run {
            let (ledger, usage, config, mux) =
                (self.ledger.clone(), Arc::clone(&self.usage), self.config.clone(), self.mux.clone());
            let (asker, call) = (Arc::clone(call), Arc::clone(call));
            let preview = move || {
                let preview = Preview { ledger: &ledger, usage: &usage, config: &config, mux: &mux, env: &asker.env };
                Ok(Outcome::Print(preview.of(&specs)?.render(asker.json)))
            };
            self.events.offload(preview, move |server, reply| server.answer(&call, reply));
            return Ok(Outcome::Later);
        }
        if !up.detached {
            self.check_can_attach(call)?;
        }
        let (first, detached) = (format!("{}:", specs[0].name.get_ref()), up.detached);
        specs.retain(|spec| self.mux.session_named(spec.name.get_ref()).is_none());
        let wishes = self.wishes_for(call, &specs)?;
        for (pane, wish) in specs.iter().flat_map(SessionSpec::panes).zip(&wishes) {
            self.admit_apart_from_gate(None, &wish.saved, wish.record.as_ref(), &call.env, None)
                .map_err(|failure| pane.blame(failure))?;
        }
        self.with_worktrees(call, wishes, &call.env, move |server, call, wishes| {
            server.make_sessions(call, &specs, wishes)?;
            match detached {
                true => server.start_server(call),
                false => server.attach_to(call, server.pane_of(server.target_named(&first)?)?, false),
            }
        })
    }

    /// Answers once every pane has a process or a reason why not, or has to wait for its turn.
    pub(super) fn start_server(&mut self, call: &Call) -> Reply {
        self.begin_restore(&call.env);
        let (call, queued) = (
            Arc::clone(call),
            self.panes.iter().filter(|(_, pane)| !pane.has_process()).map(|(&id, _)| id).collect::<Vec<_>>(),
        );
        self.when_restored(move |server| {
            let refusals =
                server.panes.iter().filter_map(|(id, pane)| Some(format!("{id} did not start: {}", pane.refusal()?)));
            let news: Vec<String> = refusals.chain(server.cut_off_chats(&queued)).collect();
            server.answer(&call, Ok(Outcome::Said(news.join("\n"))));
        });
        Ok(Outcome::Later)
    }

    fn wishes_for(&self, call: &Call, specs: &[SessionSpec]) -> Result<Vec<Wish>, Failure> {
        let wish = |spec: &PaneSpec| {
            let mut wish =
                self.wish(spec.launch(), call.cwd.clone(), &call.env).map_err(|failure| spec.blame(failure))?;
            wish.saved.env.clone_from(&spec.env);
            wish.first.prompt = spec.prompt.clone().or(wish.first.prompt);
            Ok(wish)
        };
        specs.iter().flat_map(SessionSpec::panes).map(wish).collect()
    }

    /// The panes start as a restore does, a few agents at a time.
    fn make_sessions(&mut self, call: &Call, specs: &[SessionSpec], wishes: Vec<Wish>) -> Result<(), Failure> {
        let (size, mut wishes, mut first_session) =
            (call.terminal.unwrap_or_default().for_screen(), wishes.into_iter(), None);
        for spec in specs {
            // Another `up` may have made it while git was at work.
            if self.mux.session_named(spec.name.get_ref()).is_some() {
                wishes.by_ref().take(spec.panes().count()).for_each(drop);
                continue;
            }
            let (mut session, mut shown) = (None, None);
            for window in &spec.windows {
                let (leaves, mut panes) = (dotfile::leaves(&window.panes), Vec::<PaneId>::new());
                for wish in wishes.by_ref().take(leaves.len()) {
                    let place = match (session, panes.last()) {
                        (_, Some(&last)) => Place::Beside(last, Axis::Across),
                        (Some(session), None) => Place::Window { session, name: None, size },
                        (None, None) => Place::Session { name: Some(spec.name.get_ref().clone()), size },
                    };
                    panes.push(self.insert_pane(wish, place, &call.env));
                    session = session.or(self.mux.latest);
                }
                let (focus, made) = (leaves.iter().position(|pane| pane.focus), self.window_of_mut(panes[0])?);
                made.layout = layout_of(window, &panes);
                (made.name, made.preset, made.focus) = (window.name.clone(), window.layout, panes[focus.unwrap_or(0)]);
                shown = shown.max((window.focus || focus.is_some()).then_some((window.focus, made.id)));
            }
            shown.into_iter().for_each(|(_, window)| self.mux.select_window(window));
            session
                .and_then(|id| self.mux.session_mut(id))
                .into_iter()
                .for_each(|made| made.cwd = spec.cwd.clone().unwrap_or_default());
            first_session = first_session.or(session);
        }
        self.mux.latest = first_session.or(self.mux.latest);
        self.begin_restore(&call.env);
        Ok(())
    }
}
