//! Commands that make a pane. It is vetted first, so one that is refused makes nothing, not even a worktree.

use std::path::PathBuf;
use std::sync::Arc;

use super::arrange::axis;
use super::attaching::check_can_attach;
use super::call::Call;
use super::outcome::{AfterAnswer, AfterVetting, DONE, Handled, Next, Outcome, repeatable_work, then};
use super::targets::{Targets, bring_to_view};
use super::{presets, worktrees};
use crate::config::expand_home;
use crate::host::inherited::Inherited;
use crate::mux::Target;
use crate::protocol::command::{LaunchArgs, NewArgs, NewWindowArgs, SplitArgs};
use crate::protocol::{Env, Failure, PaneId, Size};
use crate::server::clients::Clients;
use crate::server::workspace::{Numbering, Place, Workspace};
use crate::supervisor::{Answer, Draft, Petition, Purpose, Refusal, Vetted, Vetting, Wish, agent_of};

/// A pane that is being made.
pub struct Creation {
    place: Place,
    landing: Landing,
    /// The environment of its session.
    env: Arc<Env>,
    wish: Box<Wish>,
}

/// What becomes of the caller once the pane is there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Landing {
    Stay,
    Focus,
    Attach,
    /// It waits for the end of the popup that the pane is.
    Popup,
}

impl Landing {
    fn unless(is_detached: bool) -> Self {
        if is_detached { Self::Stay } else { Self::Focus }
    }
}

pub struct Creating<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
}

impl Creating<'_> {
    fn targets(&self) -> Targets<'_> {
        Targets { call: self.call, workspace: self.workspace }
    }

    pub fn new_session(&mut self, new: NewArgs) -> Handled {
        let call = self.call;
        if let Some(existing) = new.session.as_ref().and_then(|name| self.workspace.mux.session_named(name)) {
            if !new.attach_if_exists {
                return Err(name_is_taken(&existing.name));
            }
            let pane = self.targets().pane_of(Target::Session(existing.id))?;
            self.workspace.begin_restore(&call.env);
            return Ok(if new.detached { Outcome::Changed(format!("{pane}\n")) } else { Outcome::Attach(pane) });
        }
        let (landing, around) = if new.detached {
            (Landing::Stay, Size::default())
        } else {
            check_can_attach(call)?;
            (Landing::Attach, call.terminal.unwrap_or_default())
        };
        let size = Size { cols: new.cols.unwrap_or(around.cols), rows: new.rows.unwrap_or(around.rows) }.for_screen();
        let place = Place::Session { name: new.session, window_name: new.window_name, size };
        let wish = self.wish(new.launch, call.cwd.clone())?;
        self.vet(Creation { place, landing, env: Arc::clone(&call.env), wish: Box::new(wish) })
    }

    pub fn new_window(&mut self, new: NewWindowArgs) -> Handled {
        let targets = self.targets();
        let slot = new.to.as_deref().map(|slot| targets.slot(slot)).transpose()?;
        let own = targets.pane(&new.on)?;
        let near = match slot {
            Some((session, _)) if targets.place_of(own)?.0.id != session => {
                targets.pane_of(Target::Session(session))?
            }
            Some(_) | None => own,
        };
        let (session, window) = targets.place_of(near)?;
        let number = match slot {
            Some((_, Some(index))) => Numbering::Exactly(index),
            _ if new.after => Numbering::Inserted(window.index.saturating_add(1)),
            _ => Numbering::LowestFree,
        };
        let place = Place::Window { session: session.id, name: new.window_name, size: window.size, number };
        self.create_near(near, new.launch, place, Landing::unless(new.detached))
    }

    pub fn split(&mut self, split: SplitArgs) -> Handled {
        let near = self.targets().pane(&split.on)?;
        let place = Place::Beside(near, axis(split.side), split.share);
        self.create_near(near, split.launch, place, Landing::unless(split.detached))
    }

    /// The new pane opens in the folder of the one that it is near.
    pub(super) fn create_near(&mut self, near: PaneId, launch: LaunchArgs, place: Place, landing: Landing) -> Handled {
        self.check_room(&place)?;
        let folder = self.workspace.inspect(near).ok_or(Refusal::Closed(near))?;
        let mut wish = Wish { is_beside: true, ..self.wish(launch, folder)? };
        let env = if agent_of(&wish.launch).is_some() {
            self.workspace.environment_for_agent(near, &self.call.env)
        } else {
            self.workspace.environment_near(near, &self.call.env)
        };
        // It has its session's variables, and its caller's mask and limits.
        let callers = Inherited::of(&self.call.env);
        if !self.call.by_key() && callers != Inherited::of(&env) {
            callers.write_into(&mut wish.env);
        }
        self.vet(Creation { place, landing, env, wish: Box::new(wish) })
    }

    /// A shell's `-c` starts from the shell's own folder, and a key's from `folder`.
    fn wish(&self, mut launch: LaunchArgs, folder: PathBuf) -> Result<Wish, Failure> {
        let home = &self.workspace.paths.home;
        if let Some(cwd) = &mut launch.cwd {
            *cwd = if self.call.by_key() { expand_home(cwd, home) } else { self.call.locate(cwd, home) };
        }
        if launch.prompt.as_deref() == Some("-") && !self.call.by_key() {
            launch.prompt.clone_from(&self.call.stdin);
        }
        let (launch, mut env) = presets::fill_in(launch, self.workspace.config())?;
        env.extend(launch.env.iter().cloned());
        Ok(Wish { launch, folder, is_beside: false, env })
    }

    pub fn vet(&mut self, creation: Creation) -> Handled {
        let purpose = Purpose::Open { by_key: self.call.by_key() };
        let vetting = Vetting { wishes: vec![Wish::clone(&creation.wish)], env: Arc::clone(&creation.env), purpose };
        self.call.vet(self.workspace, vetting, AfterVetting::Create(creation))
    }

    pub fn on_vetted(&mut self, creation: Creation, mut vetted: Vec<Vetted>) -> Handled {
        let Some(Vetted { mut draft, holder, warning, has_lost_worktree, .. }) = vetted.pop() else { return DONE };
        if has_lost_worktree {
            return repeatable_work(move || {
                let said = worktrees::revive(&draft.saved.cwd, &creation.env)?;
                Ok(Outcome::Then(Next::VetAgain(creation)).after_telling(said))
            });
        }
        if draft.saved.worktree.is_none() {
            return Ok(self.open(creation, Box::new(draft), holder)?.after_telling(warning.unwrap_or_default()));
        }
        repeatable_work(move || {
            let note = worktrees::note_on_base(&draft, &creation.env);
            worktrees::enter_all(std::slice::from_mut(&mut draft), &creation.env)
                .map_err(|rejection| rejection.failure)?;
            Ok(then(Next::Create(creation, Box::new(draft), holder))?.after_telling(note.unwrap_or_default()))
        })
    }

    /// Its place may have been closed or taken since the command began.
    fn check_room(&self, place: &Place) -> Result<(), Failure> {
        let mux = &self.workspace.mux;
        match place {
            Place::Session { name: Some(name), .. } if mux.session_named(name).is_some() => Err(name_is_taken(name)),
            Place::Window { session, number: Numbering::Exactly(index), .. } => {
                mux.check_index(*session, Some(*index)).map_err(Failure::failed)
            }
            Place::Over(window, _) => match mux.window(*window) {
                Some((_, window)) if window.popup.is_none() => Ok(()),
                Some(_) => Err(Failure::failed("this window has a popup already; close that first")),
                None => Err(Failure::failed("its window has closed")),
            },
            Place::Window { session, .. } if mux.session(*session).is_none() => {
                Err(Failure::failed("its session has ended"))
            }
            Place::Session { .. } | Place::Window { .. } => Ok(()),
            Place::Beside(pane, axis, _) => match self.targets().place_of(*pane)?.1.split_obstacle(*pane, *axis) {
                Some(obstacle) => Err(Failure::refused(obstacle)),
                None => Ok(()),
            },
        }
    }

    /// A conversation whose pane is still there, asleep or refused, comes back in that pane, which is `holder`.
    pub fn open(&mut self, creation: Creation, draft: Box<Draft>, holder: Option<PaneId>) -> Handled {
        let call = self.call;
        let Creation { place, landing, env, .. } = creation;
        let (pane, petition) = match holder {
            Some(pane) if call.by_key() && self.workspace.fleet().pane(pane)?.life.is_active() => {
                bring_to_view(call, self.workspace, self.clients, pane);
                return Ok(Outcome::Said(format!("This conversation is already open, in {pane}.")));
            }
            Some(pane) => {
                self.workspace.environment_near(pane, &call.env);
                (pane, Petition::Reopen(pane, draft))
            }
            None => {
                self.check_room(&place)?;
                let pane = self.workspace.insert_pane(place, draft.saved.cwd.clone(), &env);
                (pane, Petition::Open(pane, draft))
            }
        };
        let asked = call.ask(self.workspace, petition, AfterAnswer::Created { landing, is_reopened: holder.is_some() });
        // This comes second, so that the new pane is not the one that `max_panes` holds back.
        self.workspace.begin_restore(&call.env);
        if matches!(landing, Landing::Attach) && call.pane.is_some() && !call.by_key() {
            // Attaching goes by the client that shows the caller's pane, so that one stays until then.
            self.workspace.give_focus(pane);
        } else if matches!(landing, Landing::Focus | Landing::Attach) {
            bring_to_view(call, self.workspace, self.clients, pane);
        }
        asked
    }

    pub fn on_started(&mut self, answer: Answer, landing: Landing, is_reopened: bool) -> Handled {
        let Answer::Started { pane, note } = answer else { return DONE };
        let mut outcome = match landing {
            Landing::Attach => Outcome::Attach(pane),
            Landing::Popup => Outcome::AwaitPopup(pane),
            Landing::Stay | Landing::Focus => Outcome::Changed(format!("{pane}\n")),
        };
        outcome = with_note(self.call, outcome, pane, note);
        if is_reopened {
            outcome = outcome.after_telling(format!("The conversation still has its pane, {pane}, and goes on there."));
        }
        Ok(outcome)
    }
}

/// A script cannot see the pane, so it is told what the pane says of its start.
pub fn with_note(call: &Call, outcome: Outcome, pane: PaneId, note: Option<String>) -> Outcome {
    match note {
        Some(note) if !call.by_key() => outcome.after_telling(format!("{pane}: {note}")),
        _ => outcome,
    }
}

fn name_is_taken(name: &str) -> Failure {
    Failure::failed(format!("there is already a session \"{name}\"; attach to it with -A, or choose another name"))
}
