//! Commands that make a pane. One that is refused makes nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arrange::axis;
use super::{Call, Outcome, Reply};
use crate::accounts::LaunchRecord;
use crate::agents::{FirstStart, Resume, cli, record_for};
use crate::config::expand_home;
use crate::mux::{Axis, FirstPane};
use crate::protocol::command::{LaunchArgs, NewArgs, NewWindowArgs, On, OpenAs, SplitArgs};
use crate::protocol::{Env, Failure, FailureKind, Name, PaneId, Provider, SessionId, Size};
use crate::server::Server;
use crate::server::panes::{Admitted, Kind, Pane, SavedPane};

/// A pane that does not exist yet.
pub struct Wish {
    pub saved: SavedPane,
    pub record: Option<LaunchRecord>,
    pub first: FirstStart,
}

pub enum Place {
    Session { name: Option<Name>, size: Size },
    Window { session: SessionId, name: Option<Name>, size: Size },
    Beside(PaneId, Axis),
}

/// The provider that a launch asks for, by `--agent` or as its command, and that agent's arguments.
pub fn agent_of(launch: &LaunchArgs) -> Option<(Provider, &[String])> {
    let as_command = || launch.words.split_first().and_then(|(first, rest)| Some((Provider::named(first)?, rest)));
    launch.agent.map(|provider| (provider, &launch.words[..])).or_else(as_command)
}

/// A single word with spaces goes to the shell, unless it is plainly an agent and its arguments.
pub fn split_agent_line(words: &mut Vec<String>) {
    let is_plain = |line: &str| !line.contains(|c| "|&;<>()$`*?~\n".contains(c));
    if let [line] = &words[..]
        && is_plain(line)
    {
        let split =
            shlex::split(line).filter(|split| split.first().is_some_and(|first| Provider::named(first).is_some()));
        *words = split.unwrap_or(std::mem::take(words));
    }
}

/// No command at all, or a shell with nothing to run.
fn is_interactive_shell(words: &[String]) -> bool {
    let is_shell =
        |program: &String| matches!(program.rsplit('/').next(), Some("sh" | "bash" | "dash" | "ksh" | "zsh" | "fish"));
    let is_switch =
        |word: &String| word.starts_with('-') && !word.contains('=') && (word.starts_with("--") || !word.contains('c'));
    words.split_first().is_none_or(|(program, rest)| is_shell(program) && rest.iter().all(is_switch))
}

impl Server {
    /// `cwd` is where the pane opens if nothing says otherwise.
    pub(super) fn wish(&self, mut launch: LaunchArgs, cwd: PathBuf, env: &Env) -> Result<Wish, Failure> {
        if launch.agent.is_none() {
            split_agent_line(&mut launch.words);
        }
        let mut saved = SavedPane::new(launch.name.clone(), launch.cwd.clone().unwrap_or(cwd), Kind::Shell);
        let Some((provider, args)) = agent_of(&launch) else {
            if launch.account.is_some()
                || launch.keep
                || launch.resume.is_some()
                || launch.mode.chat
                || launch.worktree.is_some()
            {
                return Err(Failure::usage(
                    "--account, --keep, --resume, --chat and --worktree are for an agent; add --agent claude or --agent codex",
                ));
            }
            if is_interactive_shell(&launch.words) {
                saved.shell = launch.words;
            } else {
                saved.kind = Kind::Command { words: launch.words };
            }
            return Ok(Wish { saved, record: None, first: FirstStart::default() });
        };
        let mut read = cli(provider).read_arguments(args);
        saved.worktree.clone_from(&launch.worktree);
        if read.passes_through {
            let run = [self.binary.to_string_lossy().into(), "run".into(), provider.name().into()];
            let account = launch.account.iter().map(|name| format!("--account={name}"));
            saved.kind = Kind::Command {
                words: run.into_iter().chain(account).chain(["--".into()]).chain(args.iter().cloned()).collect(),
            };
            return Ok(Wish { saved, record: None, first: FirstStart::default() });
        }
        if let Some(id) = launch.resume.clone() {
            (read.resume, read.fork) = (Resume::Id(id), launch.fork);
        }
        let (mut record, first) = record_for(provider, read, &saved.cwd, launch.cwd.is_some(), &self.ledger, env);
        let by_config = self.config.agents.open_as == OpenAs::Chat && first.picker.is_empty();
        let is_chat = launch.mode.asked().map_or(record.chat.is_some() || by_config, |mode| mode == OpenAs::Chat);
        if is_chat && !first.picker.is_empty() {
            return Err(Failure::usage(
                "a chat has no list to choose a conversation from; give --resume an id from \"orca-tui history\"",
            ));
        }
        record.chat = is_chat.then(|| record.chat.take().unwrap_or_else(|| self.new_chat(provider, &record.args)));
        (record.asked_to_keep, record.asked_account) = (launch.keep || launch.account.is_some(), launch.account);
        (saved.cwd, saved.kind) = (record.cwd.clone(), Kind::Agent { provider, in_shell: false });
        Ok(Wish { saved, record: Some(record), first })
    }

    /// Makes `-c` absolute. A key's path has been through no shell, and starts from the pane's folder.
    fn locate(&self, call: &Call, launch: &mut LaunchArgs, beside: &Path) {
        let base = if call.by_key { beside } else { &call.cwd };
        let tidy = |path: PathBuf| {
            if path.components().any(|part| part.as_os_str() == "..") {
                path.canonicalize().unwrap_or(path)
            } else {
                path.components().collect()
            }
        };
        launch.cwd = launch.cwd.take().map(|cwd| tidy(base.join(expand_home(&cwd, &self.paths.home))));
    }

    pub(in crate::server) fn insert_pane(&mut self, wish: Wish, place: Place, env: &Arc<Env>) -> PaneId {
        let (pane, lowest_index) = (self.mux.new_pane_id(), self.config.first_window);
        match place {
            Place::Session { name, size } => {
                let session =
                    self.mux.add_session(name, wish.saved.cwd.clone(), FirstPane { pane, size, lowest_index });
                self.environments.give(session, env);
                self.note_ssh_agent(env);
            }
            Place::Window { session, name, size } => {
                self.mux
                    .add_window(session, FirstPane { pane, size, lowest_index })
                    .into_iter()
                    .for_each(|window| window.name = name.clone());
            }
            Place::Beside(target, axis) => {
                self.mux.window_of_mut(target).into_iter().for_each(|window| window.split(target, pane, axis))
            }
        }
        self.panes.insert(pane, Pane::new(wish.saved, wish.first, self.config.scrollback, &self.palette));
        wish.record.into_iter().for_each(|record| self.ledger.open(pane, record));
        self.changed = true;
        pane
    }

    fn admit_wish(&mut self, wish: &Wish, env: &Env) -> Result<Admitted, Failure> {
        self.admit(None, &wish.saved, wish.record.as_ref(), env, None).inspect_err(|failure| {
            if failure.status == FailureKind::Refused {
                self.publish_refusal(wish.saved.kind.provider(), &wish.saved.cwd, &failure.message);
            }
        })
    }

    /// A start that would be refused gets no worktree.
    fn create(&mut self, call: &Call, wish: Wish, place: Place, env: &Arc<Env>, then: Then) -> Reply {
        if wish.saved.worktree.is_some() {
            self.admit_wish(&wish, env)?;
        }
        let own_env = Arc::clone(env);
        self.with_worktrees(call, vec![wish], env, move |server, call, mut wishes| {
            let is_there = match &place {
                Place::Session { name, .. } => {
                    name.as_ref().is_none_or(|name| server.mux.session_named(name).is_none())
                }
                Place::Window { session, .. } => server.mux.session(*session).is_some(),
                Place::Beside(pane, _) => server.panes.contains_key(pane),
            };
            let wish = wishes
                .pop()
                .filter(|_| is_there)
                .ok_or(Failure::failed("its place was closed or taken while git made the worktree; try again"))?;
            server.create_now(call, wish, place, &own_env, then)
        })
    }

    /// Answers with the pane's id, or by attaching, once its process runs.
    fn create_now(&mut self, call: &Call, wish: Wish, place: Place, env: &Arc<Env>, then: Then) -> Reply {
        // A conversation whose pane is still there, asleep or refused, comes back in that pane.
        let holder = wish.record.as_ref().and_then(|record| self.pane_holding(&record.full_conversation()?, None));
        let pane = match holder {
            Some(pane) if call.by_key && self.pane(pane)?.has_process() => {
                self.bring_to_view(call, pane);
                return Ok(Outcome::Said(format!("This conversation is already open, in {pane}.")));
            }
            Some(pane) if !self.pane(pane)?.has_process() => {
                let (env, saved) = (self.environment_near(pane, &call.env), self.pane(pane)?.saved.clone());
                let record = wish.record.zip(self.ledger.record(pane).cloned()).map(|(asked, held)| LaunchRecord {
                    cwd: asked.cwd,
                    args: asked.args,
                    chat: asked.chat,
                    asked_account: asked.asked_account,
                    asked_to_keep: asked.asked_to_keep,
                    ..held
                });
                let admitted = self.admit(Some(pane), &saved, record.as_ref(), &env, None)?;
                self.tell(call, &format!("The conversation still has its pane, {pane}, and goes on there."));
                self.begin_restore(&call.env);
                record.into_iter().for_each(|record| self.ledger.open(pane, record));
                self.pane_mut(pane)?.saved.cwd = wish.saved.cwd;
                self.pane_mut(pane)?.first = wish.first;
                self.launch(pane, admitted);
                pane
            }
            _ => {
                let admitted = self.admit_wish(&wish, env)?;
                let pane = self.insert_pane(wish, place, env);
                self.resize_now();
                self.launch(pane, admitted);
                self.begin_restore(&call.env);
                pane
            }
        };
        if then != Then::Stay {
            self.bring_to_view(call, pane);
        }
        let call = Arc::clone(call);
        self.when_started(pane, move |server, started| {
            if started.is_err() && holder.is_none() {
                server.close_pane(pane);
            }
            server.tell_note(&call, pane);
            let reply = started.and_then(|()| match then {
                Then::Attach => server.attach_to(&call, pane, false),
                _ => Ok(Outcome::Changed(format!("{pane}\n"))),
            });
            server.answer(&call, reply);
        });
        Ok(Outcome::Later)
    }

    pub(super) fn new_session(&mut self, call: &Call, mut new: NewArgs) -> Reply {
        if let Some(existing) = new.session.as_ref().and_then(|name| self.mux.session_named(name)) {
            let pane = self.pane_of(crate::mux::Target::Session(existing.id))?;
            if !new.attach_if_exists {
                return Err(Failure::failed(format!(
                    "there is already a session \"{}\"; attach to it with -A, or choose another name",
                    existing.name
                )));
            }
            self.begin_restore(&call.env);
            return if new.detached {
                Ok(Outcome::Changed(format!("{pane}\n")))
            } else {
                self.attach_to(call, pane, false)
            };
        }
        if !new.detached {
            self.check_can_attach(call)?;
        }
        self.locate(call, &mut new.launch, &call.cwd);
        let wish = self.wish(new.launch, call.cwd.clone(), &call.env)?;
        let around = call.terminal.filter(|_| !new.detached).unwrap_or_default();
        let size = Size { cols: new.cols.unwrap_or(around.cols), rows: new.rows.unwrap_or(around.rows) }.for_screen();
        let then = if new.detached { Then::Stay } else { Then::Attach };
        self.create(call, wish, Place::Session { name: new.session, size }, &call.env, then)
    }

    pub(super) fn new_window(&mut self, call: &Call, new: NewWindowArgs) -> Reply {
        let (session, window) = self.place_of(self.target_pane(call, &new.on)?)?;
        let place = Place::Window { session: session.id, name: new.window_name, size: window.size };
        self.create_near(call, &new.on, new.launch, place, new.detached)
    }

    pub(super) fn split(&mut self, call: &Call, split: SplitArgs) -> Reply {
        let pane = self.target_pane(call, &split.on)?;
        if let Some(obstacle) = self.place_of(pane)?.1.split_obstacle(pane, axis(split.side)) {
            return Err(Failure::refused(obstacle));
        }
        self.create_near(call, &split.on, split.launch, Place::Beside(pane, axis(split.side)), split.detached)
    }

    /// The new pane opens in the target's folder.
    fn create_near(&mut self, call: &Call, on: &On, mut launch: LaunchArgs, place: Place, detached: bool) -> Reply {
        let near = self.target_pane(call, on)?;
        self.inspect(near);
        let cwd =
            self.pane(near)?.cwd().ancestors().find(|folder| folder.is_dir()).unwrap_or(&self.paths.home).to_owned();
        let env = self.environment_near(near, &call.env);
        self.locate(call, &mut launch, &cwd);
        let wish = self.wish(launch, cwd, &env)?;
        self.create(call, wish, place, &env, if detached { Then::Stay } else { Then::Focus })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Then {
    Stay,
    Focus,
    Attach,
}
