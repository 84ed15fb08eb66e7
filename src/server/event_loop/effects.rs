//! Carries out what the supervisor has decided in one step.

use std::sync::Arc;

use super::Server;
use crate::agents::dialog::Stroke;
use crate::agents::registry;
use crate::agents::wrappers;
use crate::host::git::snapshots;
use crate::input::{encode_key, encode_paste};
use crate::protocol::PaneId;
use crate::server::commands::SignInPlace;
use crate::server::feed::OtherEvent;
use crate::server::workers;
use crate::supervisor::{Closing, Effect, Input, PaneStatus};
use crate::terminal::Modes;

fn encode(stroke: &Stroke, modes: &Modes) -> Vec<u8> {
    match stroke {
        Stroke::Key(key) => encode_key(*key, modes).into(),
        Stroke::Paste(text) => encode_paste(text, modes),
    }
}

pub struct Executor<'a>(pub &'a mut Server);

impl Executor<'_> {
    /// Whatever a process or a caller could act on comes last, after the memo has been written.
    pub fn carry_out(&mut self, effects: Vec<Effect>) {
        let needs_memo = effects.iter().any(Effect::is_binding);
        let (last, first): (Vec<_>, Vec<_>) = effects.into_iter().partition(|effect| {
            matches!(
                effect,
                Effect::Type { .. }
                    | Effect::Press(..)
                    | Effect::Recall { .. }
                    | Effect::Reply(..)
                    | Effect::Vetted(..)
                    | Effect::SignInEnded { .. }
            )
        });
        for effect in first {
            self.apply(effect);
        }
        if needs_memo {
            self.0.write_memo(false);
        }
        for effect in last {
            self.apply(effect);
        }
    }

    fn apply(&mut self, effect: Effect) {
        let Server { workspace, workers, snapshotter, storage, .. } = self.0;
        match effect {
            Effect::Spawn { .. } | Effect::Equip(..) | Effect::Type { .. } | Effect::Press(..)
                if workspace.is_stopping => {}

            Effect::Look(job, queries) => {
                // The decision that asks is made again when the disk has answered, on the files as they are now.
                storage.refresh(workspace);
                workers.begin_watched(job, move || workers::look(job, queries));
            }
            Effect::Equip(job, equipment) => {
                let settings = workspace.supervisor().settings().clone();
                workers.begin_watched(job, move || workers::equip(job, *equipment, &settings));
            }
            Effect::Probe(job, asked, env) => {
                let accounts = Arc::clone(&workspace.ledger().accounts);
                let config = Arc::clone(workspace.config());
                workers.begin(move || Some(workers::probe(job, asked, &accounts, &config, &env)));
            }
            Effect::Survey(survey) => {
                let env = workspace.environments.of(&workspace.mux, Some(survey.pane));
                workers.begin(move || Some(workers::survey(survey, &env)));
            }
            Effect::Describe(describe) => {
                let env = workspace.environment_of(describe.pane);
                workers.begin(move || Some(workers::describe(describe, &env)));
            }
            Effect::Snapshot(snapshot) => snapshotter.take(snapshot, workspace),
            Effect::Forgotten(pane) => {
                let scratch = workspace.supervisor().settings().scratch_file(pane);
                let state = workspace.paths.state.clone();
                let open = workspace.fleet().ids_where(|_| true);
                workers.begin(move || {
                    // Most panes never had one.
                    let _ = std::fs::remove_file(scratch);
                    snapshots::forget(&state, pane, &open);
                    None
                });
            }

            Effect::Spawn { pane, run, program, is_agent } => {
                workspace.resize_now();
                workspace.ptys.processes().spawn(pane, run, program, is_agent);
            }
            Effect::HangUp { pane, run, keeps_screen } => workspace.ptys.processes().hang_up(pane, run, keeps_screen),
            Effect::Recall { pane, launcher, keeps_screen } => {
                workspace.ptys.processes().recall(pane, &launcher, keeps_screen);
            }
            Effect::Clear(pane) => workspace.ptys.processes().clear(pane),
            Effect::EndModes(pane) => workspace.ptys.processes().end_modes(pane),
            Effect::WatchTyped { pane, run, process } => {
                // The pane gains its status line now, so that the agent starts at its real size.
                workspace.resize_now();
                if !workspace.ptys.processes().watch_typed_agent(pane, run, &process) {
                    workspace.post(Input::TypedEnded(run));
                }
            }
            Effect::Type { pane, text, then_enter } => {
                // A built-in CLI may not have asked for bracketed paste yet, but will have by the time that it reads.
                let is_built_in =
                    workspace.fleet().agent(pane).is_ok_and(|agent| registry::is_built_in(agent.provider));
                if let Some(pty) = workspace.ptys.get_mut(pane) {
                    let bracketed_paste = is_built_in || pty.terminal.modes().bracketed_paste;
                    let mut bytes = encode_paste(&text, &Modes { bracketed_paste, ..Modes::default() });
                    if then_enter {
                        bytes.push(b'\r');
                    }
                    pty.write(&bytes);
                }
            }
            Effect::Press(pane, strokes) => {
                if let Some(pty) = workspace.ptys.get_mut(pane) {
                    let bytes: Vec<u8> =
                        strokes.iter().flat_map(|stroke| encode(stroke, pty.terminal.modes())).collect();
                    pty.write(&bytes);
                }
            }
            Effect::Write(pane, line) => {
                workspace.fit_panes();
                workspace.ptys.say(pane, &line);
            }
            Effect::Closed(pane, why) => self.on_closed(pane, why),

            Effect::Reply(ticket, reply) => self.0.commands().on_reply(ticket, reply),
            Effect::Vetted(ticket, verdict) => self.0.commands().on_vetted(ticket, verdict),
            Effect::Note(ticket, note) => self.0.commands().on_note(ticket, &note),
            Effect::SignInEnded { pane, succeeded } => {
                self.0.commands().on_sign_in_ended(SignInPlace::Pane(pane), succeeded);
            }

            Effect::Changed { pane, before, now } => self.on_changed(pane, before, now),
            Effect::Selected(provider, account) => {
                if let Err(error) = wrappers::note_selected(&workspace.paths.state, &workspace.ledger().accounts) {
                    workspace
                        .messages
                        .announce(format!("Shells will not learn of the selected account: {error}."), true);
                }
                self.0.publisher().tell(&OtherEvent::Selected { provider, account });
            }
            Effect::TurnedAway { pane, provider, cwd, reason } => {
                let pane = pane.map(|pane| pane.to_string());
                self.0.publisher().tell(&OtherEvent::Refused { pane, provider, cwd, reason });
            }
            Effect::Announce { text, is_error } => workspace.messages.announce(text, is_error),
            Effect::Mention(text) => workspace.messages.mention(&text),
        }
    }

    fn on_changed(&mut self, pane: PaneId, before: Option<Arc<PaneStatus>>, now: Option<Arc<PaneStatus>>) {
        if let (Some(before), Some(now)) = (&before, &now) {
            self.0.notices().on_changed(pane, before, now);
        }
        self.0.publisher().on_changed(pane, now);
    }

    fn on_closed(&mut self, pane: PaneId, why: Closing) {
        self.0.workspace.remove_pane(pane, &why);
        self.0.commands().on_popup_ended(pane, None);
        match why {
            Closing::Commanded => self.0.workspace.resize_now(),
            Closing::ByUser { worktree: Some(folder) } => self.0.commands().mention_worktree(pane, folder),
            Closing::ByUser { worktree: None } | Closing::ByItself => {}
        }
    }
}
