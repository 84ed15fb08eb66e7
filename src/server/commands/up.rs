//! Starting sessions from a dotfile, and what plain `orca-tui` does.

use std::sync::Arc;

use toml::Spanned;

use super::attaching::check_can_attach;
use super::call::Call;
use super::create::Creating;
use super::outcome::{AfterAnswer, AfterVetting, Handled, Next, Outcome, repeatable_work, then};
use super::targets::Targets;
use super::worktrees;
use crate::agents::registry;
use crate::config::dotfile::{self, Direction, PaneSpec, SessionSpec, WindowSpec};
use crate::config::sessions_to_start;
use crate::mux::{Axis, Layout};
use crate::protocol::command::Share;
use crate::protocol::command::{LayoutName, NewArgs, UpArgs};
use crate::protocol::{PaneId, SessionId};
use crate::server::clients::Clients;
use crate::server::preview::UpSessions;
use crate::server::workspace::{Numbering, Place, Workspace};
use crate::supervisor::{Draft, Input, Petition, Purpose, Rejection, Vetted};

/// A dotfile that is being started.
pub struct Plan {
    dotfile: UpSessions,
    finale: Finale,
}

/// What the command does once the sessions are made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finale {
    /// None is made.
    DryRun,
    AwaitStarts,
    AttachToFirst,
    /// The sessions are the config's. A pane that cannot start says why in its place, so a mistake locks nobody out.
    AttachToLatest,
}

/// Where `up` goes on after work off the loop.
pub enum UpStage {
    Read(Vec<SessionSpec>, Finale),
    InWorktrees(Plan, Vec<Draft>),
}

pub struct Dotfiles<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
}

impl Dotfiles<'_> {
    fn targets(&self) -> Targets<'_> {
        Targets { call: self.call, workspace: self.workspace }
    }

    pub fn open_default(&mut self) -> Handled {
        check_can_attach(self.call)?;
        if !self.workspace.mux.sessions.is_empty() {
            return Ok(Outcome::Attach(self.targets().latest_pane()?));
        }
        let specs = self.workspace.config().sessions.clone();
        if specs.is_empty() {
            self.clients.welcome = Some(self.call.connection);
            let mut creating = Creating { call: self.call, workspace: self.workspace, clients: self.clients };
            return creating.new_session(NewArgs::default());
        }
        self.vet(specs, Finale::AttachToLatest)
    }

    pub fn up(&mut self, up: UpArgs) -> Handled {
        let finale = if up.dry_run {
            Finale::DryRun
        } else if up.detached {
            Finale::AwaitStarts
        } else {
            Finale::AttachToFirst
        };
        let cwd = self.call.cwd.clone();
        let config = self.workspace.config_file.clone();
        let existing = self.workspace.mux.session_folders();
        repeatable_work(move || {
            let specs = sessions_to_start(&up, &cwd, &config, &registry::all())?;
            dotfile::check_names_are_free(&specs, &existing)?;
            then(Next::Up(UpStage::Read(specs, finale)))
        })
    }

    /// Answers once every pane has a process or a reason why not.
    pub fn start_server(&mut self) -> Handled {
        self.await_starts(self.workspace.mux.panes().map(|(_, _, pane)| pane).collect(), false)
    }

    fn await_starts(&mut self, panes: Vec<PaneId>, needs_all: bool) -> Handled {
        self.workspace.begin_restore(&self.call.env);
        self.call.ask(self.workspace, Petition::AwaitStarts { panes, needs_all }, AfterAnswer::Tell)
    }

    pub fn go_on(&mut self, stage: UpStage) -> Handled {
        match stage {
            UpStage::Read(specs, finale) => self.vet(specs, finale),
            UpStage::InWorktrees(plan, drafts) => self.start(&plan, drafts),
        }
    }

    fn vet(&mut self, specs: Vec<SessionSpec>, finale: Finale) -> Handled {
        if finale == Finale::AttachToFirst {
            check_can_attach(self.call)?;
        }
        let purpose = match finale {
            Finale::DryRun => Purpose::DryRun,
            Finale::AwaitStarts | Finale::AttachToFirst => Purpose::Queue,
            Finale::AttachToLatest => Purpose::QueueAnyway,
        };
        let dotfile = UpSessions::new(specs, &self.workspace.mux);
        let vetting = dotfile.vetting(&self.call.cwd, &self.call.env, purpose);
        self.call.vet(self.workspace, vetting, AfterVetting::Up(Plan { dotfile, finale }))
    }

    pub fn on_vetted(&mut self, plan: Plan, verdict: Result<Vec<Vetted>, Rejection>) -> Handled {
        let vetted = verdict.map_err(|rejection| plan.dotfile.blame(rejection))?;
        let warnings: Vec<&str> = vetted.iter().filter_map(|vetted| vetted.warning.as_deref()).collect();
        let warnings = warnings.join("\n");
        Ok(self.carry_out(plan, vetted)?.after_telling(warnings))
    }

    fn carry_out(&mut self, plan: Plan, vetted: Vec<Vetted>) -> Handled {
        let env = Arc::clone(&self.call.env);
        if plan.finale == Finale::DryRun {
            let accounts = Arc::clone(&self.workspace.ledger().accounts);
            let config = Arc::clone(self.workspace.config());
            let json = self.call.json;
            return repeatable_work(move || {
                Ok(Outcome::Print(plan.dotfile.preview(&vetted, &accounts, &config, &env)?.render(json)))
            });
        }
        let mut drafts: Vec<Draft> = vetted.into_iter().map(|vetted| vetted.draft).collect();
        if drafts.iter().all(|draft| draft.saved.worktree.is_none()) {
            return self.start(&plan, drafts);
        }
        repeatable_work(move || {
            worktrees::enter_all(&mut drafts, &env).map_err(|rejection| plan.dotfile.blame(rejection))?;
            then(Next::Up(UpStage::InWorktrees(plan, drafts)))
        })
    }

    /// The panes start as a restore does, a few agents at a time.
    fn start(&mut self, plan: &Plan, drafts: Vec<Draft>) -> Handled {
        let mut drafts = drafts.into_iter();
        let mut queued = Vec::new();
        let mut first_session = None;
        for spec in plan.dotfile.missing_sessions() {
            let own: Vec<Draft> = drafts.by_ref().take(spec.panes().count()).collect();
            // Another `up` may have made it meanwhile.
            if self.workspace.mux.session_named(spec.name.get_ref()).is_none() {
                let session = self.make_session(spec, own, &mut queued);
                first_session = first_session.or(session);
            }
        }
        self.workspace.mux.latest = first_session.or(self.workspace.mux.latest);
        self.workspace.post(Input::Queue(queued));
        match (plan.finale, plan.dotfile.first_name()) {
            (Finale::AttachToFirst, Some(name)) => Ok(Outcome::Attach(self.targets().pane_named(&format!("{name}:"))?)),
            (Finale::AttachToFirst | Finale::AttachToLatest, _) => Ok(Outcome::Attach(self.targets().latest_pane()?)),
            (Finale::AwaitStarts | Finale::DryRun, _) => {
                let own = self.workspace.mux.panes().filter(|(session, ..)| plan.dotfile.has(&session.name));
                self.await_starts(own.map(|(_, _, pane)| pane).collect(), true)
            }
        }
    }

    /// Its panes are added to `queued`.
    fn make_session(
        &mut self,
        spec: &SessionSpec,
        drafts: Vec<Draft>,
        queued: &mut Vec<(PaneId, Draft)>,
    ) -> Option<SessionId> {
        let size = self.call.terminal.unwrap_or_default().for_screen();
        let mut drafts = drafts.into_iter();
        let mut session = None;
        // A window that asks for the focus itself comes before one with a pane that does.
        let mut shown = None;
        for window in &spec.windows {
            let leaves = dotfile::leaves(&window.panes);
            let mut panes: Vec<PaneId> = Vec::new();
            for draft in drafts.by_ref().take(leaves.len()) {
                let place = match (session, panes.last()) {
                    (_, Some(&last)) => Place::Beside(last, Axis::Across, Share::default()),
                    (Some(session), None) => Place::Window { session, name: None, size, number: Numbering::LowestFree },
                    (None, None) => Place::Session { name: Some(spec.name.get_ref().clone()), window_name: None, size },
                };
                let pane = self.workspace.insert_pane(place, spec.cwd.clone().unwrap_or_default(), &self.call.env);
                panes.push(pane);
                queued.push((pane, draft));
                session = session.or(self.workspace.mux.latest);
            }
            let focused = leaves.iter().position(|pane| pane.focus);
            let focus = *panes.get(focused.unwrap_or(0))?;
            let made = self.workspace.mux.window_of_mut(focus)?;
            made.layout = layout_of(window, &panes);
            made.name.clone_from(&window.name);
            made.preset = window.layout;
            made.focus = focus;
            if window.focus || focused.is_some() {
                shown = shown.max(Some((window.focus, made.id)));
            }
        }
        if let Some((_, window)) = shown {
            self.workspace.mux.select_window(window);
        }
        session
    }
}

fn layout_of(window: &WindowSpec, panes: &[PaneId]) -> Layout {
    if window.is_drawn() {
        drawn(&window.panes, window.split, Axis::Across, &mut panes.iter().copied())
    } else {
        Layout::preset(window.layout.unwrap_or(LayoutName::Tiled), panes)
    }
}

/// A group that does not say is split across the one that holds it.
fn drawn(
    parts: &[Spanned<PaneSpec>],
    split: Option<Direction>,
    otherwise: Axis,
    panes: &mut impl Iterator<Item = PaneId>,
) -> Layout {
    let axis = match split {
        Some(Direction::Right) => Axis::Across,
        Some(Direction::Down) => Axis::Down,
        None => otherwise,
    };
    let mut layouts = Vec::new();
    for part in parts.iter().map(Spanned::get_ref) {
        if !part.panes.is_empty() {
            layouts.push(drawn(&part.panes, part.split, axis.other(), panes));
        } else if let Some(pane) = panes.next() {
            layouts.push(Layout::Pane(pane));
        }
    }
    Layout::joined(axis, dotfile::weights(parts).into_iter().zip(layouts).collect())
}
