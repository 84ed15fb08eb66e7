//! Does what one of tmux's commands means.

use std::path::Path;

use super::formats::ScriptValues;
use super::{MAX_COMMANDS, Progress, Script, ScriptStep, Scripting, StepEnd};
use crate::agents::teammate::Teammate;
use crate::config::{commands_in_tmux_file, read_text};
use crate::mux::{Target, cycle};
use crate::protocol::command::{Command, Invocation, KillArgs, On, Scope, View};
use crate::protocol::message::FromServer;
use crate::protocol::{Env, Failure, PaneId};
use crate::server::clients::Seat;
use crate::server::commands::arrange::Arranging;
use crate::server::events::ConnectionId;
use crate::supervisor::{Deed, Input, Refusal};
use crate::tmux::{
    Level, Listed, Meaning, Rearrangement, Sequel, Span, Test, Translation, Word, Words, is_true, translate,
};
use crate::ui::Panes;

impl Scripting<'_> {
    pub(super) fn obey(&mut self, script: &mut Script, translation: Translation) -> Result<Progress, Failure> {
        let Translation { aim, meaning } = translation;
        if self.clients.is_read_only(self.call.connection) && !only_looks(&meaning) {
            return Err(Failure::refused("this client is read-only; attach without -r to change things"));
        }
        let found = self.find(script, aim.as_ref());
        let near = if aim.is_some() { Some(found.clone()?) } else { found.clone().ok() };
        match meaning {
            Meaning::Ours(words, sequel) => return self.run_ours(script, near, &words, sequel),
            Meaning::Report { each, format, filter } => {
                let near = if matches!(each, Listed::Sessions | Listed::Clients) { near } else { Some(found?) };
                let report = self.report(script, near, each, (&format, filter.as_deref()))?;
                script.printed += &report;
            }
            Meaning::Set(assignment) => self.set_option(script, near, assignment)?,
            Meaning::Show { is_global, name, is_bare, is_quiet } => {
                let near = if is_global { None } else { near };
                script.printed += &self.show_options(near, name.as_deref(), is_bare, is_quiet)?;
            }
            Meaning::ListKeys(_) if self.call.by_key() => {
                return Ok(Progress::Run(Command::show(On::HERE, View::Help).into()));
            }
            Meaning::ListKeys(table) => script.printed += &self.list_keys(table.as_deref()),
            Meaning::Bind { .. } | Meaning::Unbind { .. } => self.rebind(&meaning)?,
            Meaning::Source { file, is_quiet } => {
                let file = self.call.locate(Path::new(&file), &self.workspace.paths.home);
                let env = Env::clone(&self.workspace.environments.of(&self.workspace.mux, near));
                return Ok(Progress::Work(Box::new(move || source(&file, env, is_quiet))));
            }
            Meaning::If { test: Test::Format(test), then, otherwise } => {
                let holds = is_true(&self.word(script, near, &Word::Format(test))?);
                self.branch(script, if holds { &then } else { &otherwise })?;
            }
            meaning => return self.obey_for_pane(script, found?, meaning),
        }
        Ok(Progress::Next)
    }

    fn obey_for_pane(&mut self, script: &mut Script, pane: PaneId, meaning: Meaning) -> Result<Progress, Failure> {
        match meaning {
            Meaning::Select(level) => self.select(script, pane, level)?,
            Meaning::SelectMarked { forward } => {
                self.select(script, self.next_marked(pane, forward)?, Level::Window)?;
            }
            Meaning::ToggleMark if self.workspace.mux.marked != Some(pane) => {
                self.workspace.mux.marked = Some(pane);
                self.note_change(script);
                self.say(script, pane, "Marked #D, for join-pane and swap-pane")?;
            }
            Meaning::ToggleMark | Meaning::ClearMark => {
                self.workspace.mux.marked = None;
                self.note_change(script);
                self.say(script, pane, "No pane is marked")?;
            }
            Meaning::KillOthers(level) => self.kill_others(script, pane, level)?,
            Meaning::Rearrange(how) => self.rearrange(script, pane, &how)?,
            Meaning::Respawn { kills, folder, words } => {
                let folder = folder.map(|folder| self.expand(script, pane, &folder)).transpose()?;
                return self.respawn(pane, kills, folder, words);
            }
            Meaning::Message(format) => self.say(script, pane, &format)?,
            Meaning::Shell { line, is_background } => return self.run_shell(script, pane, &line, is_background),
            Meaning::If { test: Test::Shell { line, is_background }, then, otherwise } => {
                return self.choose_by_shell(script, pane, (&line, is_background), [then, otherwise]);
            }
            Meaning::Confirm { question, command } => self.confirm(script, pane, &question, &command)?,
            Meaning::Ask { prompts, template, asked_by } => self.ask(script, pane, &prompts, &template, asked_by)?,
            Meaning::Menu { title, entries } => self.open_menu(script, pane, &title, entries)?,
            Meaning::Copy { action, times } => self.act_in_copy_mode(script, pane, &action, times)?,
            Meaning::SetVariable { name, value, is_global } => {
                let session = if is_global { None } else { Some(self.targets().place_of(pane)?.0.id) };
                self.workspace.environments.set(session, &name, value.as_deref());
                script.has_changed = true;
            }
            Meaning::ShowVariable(name) => {
                script.printed += &show_variables(&self.workspace.environment_of(pane), name)?;
            }
            Meaning::Reset { keys } => {
                self.workspace.ptys.reset(pane);
                let command = [["send-keys", "-t", &pane.to_string(), "--"].map(String::from).to_vec(), keys].concat();
                script.steps.push_front(ScriptStep::Tmux(translate(&command).map_err(Failure::failed)?));
                self.note_change(script);
            }
            Meaning::Redraw => {
                if let Some(client) = self.client_for(pane) {
                    self.clients.repaint(client);
                }
            }
            Meaning::Suspend => self.connections.send(self.shown_to(pane)?, &FromServer::Suspend),
            _ => {}
        }
        Ok(Progress::Next)
    }

    fn run_ours(
        &self,
        script: &mut Script,
        near: Option<PaneId>,
        words: &[Word],
        sequel: Sequel,
    ) -> Result<Progress, Failure> {
        let words: Vec<String> = words.iter().map(|word| self.word(script, near, word)).collect::<Result<_, _>>()?;
        let command = Invocation::from_args(&words)?.command.ok_or(Failure::failed("a command is missing"))?;
        script.sequel = (sequel, near);
        script.here = self.find(script, None).ok();
        Ok(Progress::Run(command.into()))
    }

    /// `printed` is the answer of one of our own commands.
    pub(super) fn follow_up(
        &mut self,
        script: &mut Script,
        (sequel, aimed_at): (Sequel, Option<PaneId>),
        printed: String,
    ) -> Result<(), Failure> {
        match sequel {
            Sequel::Print => script.printed += &printed,
            Sequel::Made { report, selects } => {
                let Some(pane) = printed.trim().parse().ok().or(aimed_at) else { return Ok(()) };
                let is_current = self.workspace.mux.latest_session().and_then(|session| session.current_window());
                if is_current.is_some_and(|window| window.focus == pane) {
                    script.here = Some(pane);
                }
                if let Some(level) = selects {
                    // A command that ends at once has closed its pane already.
                    let _ = self.select(script, pane, level);
                }
                if let Some(format) = report {
                    let report = self.report(script, Some(pane), Listed::Target, (&format, None))?;
                    script.printed += &report;
                }
            }
            Sequel::Captured { first, last, to_buffer } => {
                let height =
                    aimed_at.and_then(|pane| self.workspace.ptys.get(pane)).map(|pty| pty.terminal.size().rows);
                let text = rows_between(&printed, height.unwrap_or(0), first, last);
                match to_buffer {
                    Some(name) => self.clients.buffers.set(name.as_deref(), text).map_err(Failure::failed)?,
                    None => script.printed += &text,
                }
            }
        }
        Ok(())
    }

    fn select(&mut self, script: &mut Script, pane: PaneId, level: Level) -> Result<(), Failure> {
        Arranging { call: self.call, workspace: self.workspace, clients: self.clients }.select(pane, level)?;
        script.here = Some(pane);
        self.note_change(script);
        Ok(())
    }

    pub(super) fn note_change(&mut self, script: &mut Script) {
        script.has_changed = true;
        self.workspace.is_changed = true;
    }

    fn next_marked(&self, pane: PaneId, forward: bool) -> Result<PaneId, Failure> {
        let (session, own) = self.targets().place_of(pane)?;
        let table = self.workspace.table();
        let is_marked = |pane: PaneId| {
            table.waits(pane) || self.workspace.ptys.get(pane).is_some_and(|pty| pty.rang_bell || pty.has_activity)
        };
        let round = session
            .windows
            .iter()
            .filter(|window| window.id == own.id || window.layout.panes().into_iter().any(is_marked));
        let focuses: Vec<PaneId> = round.map(|window| window.focus).collect();
        let next = cycle(&focuses, &own.focus, forward).filter(|next| *next != own.focus);
        next.ok_or(Failure::failed("no other window has a mark"))
    }

    fn kill_others(&self, script: &mut Script, pane: PaneId, level: Level) -> Result<(), Failure> {
        let (session, window) = self.targets().place_of(pane)?;
        let (around, kept) = match level {
            Level::Pane => (Target::Window(window.id), vec![pane]),
            Level::Window | Level::Session => (Target::Session(session.id), window.layout.panes()),
        };
        for other in self.workspace.mux.panes_in(around).into_iter().filter(|other| !kept.contains(other)) {
            let kill = Command::Kill(KillArgs { on: On::id(other), scope: Scope::PANE, ask: false });
            script.steps.push_front(ScriptStep::Ours(kill.into()));
        }
        Ok(())
    }

    fn rearrange(&mut self, script: &mut Script, pane: PaneId, how: &Rearrangement) -> Result<(), Failure> {
        let window = self.workspace.mux.window_of_mut(pane).ok_or(Refusal::Closed(pane))?;
        match how {
            Rearrangement::Rotate { forward } => window.rotate(*forward),
            Rearrangement::Spread => window.layout.spread(pane),
            Rearrangement::Described(text) => window.arrange_as(text).map_err(Failure::failed)?,
        }
        self.workspace.resize_now();
        self.note_change(script);
        Ok(())
    }

    /// A teammate that an agent starts this way gets that agent's account.
    fn respawn(&mut self, id: PaneId, kills: bool, folder: Option<String>, words: Words) -> Result<Progress, Failure> {
        let pane = self.workspace.fleet().pane(id)?;
        if pane.life.is_active() && !kills {
            return Err(Failure::failed(format!("pane {id} still active")));
        }
        if pane.agent.is_some() && (!words.is_empty() || folder.is_some()) {
            return Err(Failure::failed(format!("{id} has an agent; close it, or open another pane")));
        }
        let cwd = folder.map(|folder| self.call.locate(Path::new(&folder), &self.workspace.paths.home));
        let leader = self.call.pane.filter(|&leader| self.workspace.fleet().live_agent(leader).is_some());
        let ledger = self.workspace.ledger();
        let deed = match (leader.and_then(|leader| ledger.record(leader)), Teammate::started_by(&words)) {
            (Some(leader), Some(mut teammate)) => {
                let account = leader.account.as_ref().and_then(|account| ledger.accounts.name(account));
                if account.is_none() {
                    teammate
                        .give_home(leader.home.as_deref().ok_or(Failure::refused("its leader has no account yet"))?);
                }
                let words = teammate.command(&self.workspace.supervisor().settings().binary, account);
                Deed::Replace { words, cwd: teammate.cwd.or(cwd), env: teammate.env }
            }
            _ => Deed::Replace { words, cwd, env: Env::new() },
        };
        self.workspace.post(Input::User(id, deed));
        Ok(Progress::Run(Command::restart(On::id(id)).into()))
    }

    pub(super) fn shown_to(&self, pane: PaneId) -> Result<ConnectionId, Failure> {
        self.client_for(pane).ok_or(Failure::failed("no current client"))
    }

    fn say(&mut self, script: &Script, pane: PaneId, format: &str) -> Result<(), Failure> {
        let mut values: ScriptValues<'_> = self.values(script, pane);
        values.has_time = true;
        let text = Span::without_styles(&script.format(format)?.spans(&values));
        self.workspace.messages.mention(&text);
        if let Some(client) = self.client_for(pane) {
            self.clients.toast(client, &text, false);
        }
        Ok(())
    }

    fn act_in_copy_mode(
        &mut self,
        script: &Script,
        pane: PaneId,
        action: &[String],
        times: u32,
    ) -> Result<(), Failure> {
        let [action, argument @ ..] = action else { return Ok(()) };
        let argument = argument.concat();
        let argument = if action.starts_with("copy-pipe") {
            self.shell_line(script, pane, &argument)?
        } else {
            self.expand(script, pane, &argument)?
        };
        let pane = self.targets().place_of(pane)?.1.popup_pane().unwrap_or(pane);
        Seat::new(self.shown_to(pane)?, self.clients, self.workspace).act_in_copy_mode(pane, action, &argument, times)
    }
}

fn source(file: &Path, env: Env, is_quiet: bool) -> StepEnd {
    match read_text(file) {
        Ok(text) => {
            let commands = commands_in_tmux_file(&text, env, MAX_COMMANDS);
            StepEnd::Sourced(commands.into_iter().map(|command| translate(&command?)).collect())
        }
        Err(_) if is_quiet && !file.exists() => StepEnd::Sourced(Vec::new()),
        Err(failure) => StepEnd::Failed(failure),
    }
}

/// Whether a read-only client may run it. Our own commands are asked about as they begin.
fn only_looks(meaning: &Meaning) -> bool {
    matches!(
        meaning,
        Meaning::Ours(..)
            | Meaning::Nothing
            | Meaning::ListKeys(_)
            | Meaning::Copy { .. }
            | Meaning::If { test: Test::Format(_), .. }
            | Meaning::Redraw
            | Meaning::Suspend
    )
}

fn show_variables(env: &Env, name: Option<String>) -> Result<String, Failure> {
    match name {
        Some(name) => {
            Ok(format!("{name}={}\n", env.get(&name).ok_or(Failure::failed(format!("unknown variable: {name}")))?))
        }
        None => Ok(env.iter().map(|(name, value)| format!("{name}={value}\n")).collect()),
    }
}

/// The screen is the last `height` rows of the text, and its first row is 0.
fn rows_between(text: &str, height: u16, first: Option<i64>, last: Option<i64>) -> String {
    let above = text.lines().count().saturating_sub(height.into()) as i64;
    let wanted = first.unwrap_or(i64::MIN)..=last.unwrap_or(i64::MAX);
    let rows = (-above..).zip(text.split_inclusive('\n'));
    rows.filter(|(number, _)| wanted.contains(number)).map(|(_, row)| row).collect()
}
