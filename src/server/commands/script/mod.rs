//! Several commands in a row: those of one key, or of one `tmux` command line.
//!
//! Each of our own commands runs as a call of its own, whose answer comes back here in place of going to the caller.

mod asking;
mod formats;
mod obeying;
mod options;
mod shelling;

use std::collections::VecDeque;
use std::time::Instant;

use super::call::Call;
use super::outcome::{Handled, Next, Outcome, then, work};
use super::targets::Targets;
use crate::protocol::command::{Command, Order, TmuxArgs};
use crate::protocol::{Failure, PaneId};
use crate::server::clients::Clients;
use crate::server::connections::Connections;
use crate::server::events::Jobs;
use crate::server::workspace::Workspace;
use crate::tmux::{self, Sequel, Translation};

/// Counting those of the branches that are taken, and of the files that are read.
const MAX_COMMANDS: usize = 2000;
const TOO_MANY: &str = "it is over the limit of 2,000 commands";

pub struct Script {
    pub call: Call,
    pub began_at: Instant,
    steps: VecDeque<ScriptStep>,
    /// The pane that a command with no target is about. It moves to a pane that is made or chosen.
    here: Option<PaneId>,
    /// What the user has typed at prompts.
    answers: Vec<String>,
    /// What follows the command that is under way, and the pane that this was aimed at.
    sequel: (Sequel, Option<PaneId>),
    printed: String,
    /// The command that is under way is from a file, whose other commands run even if it fails.
    is_in_file: bool,
    /// Why such commands have failed.
    complaints: Vec<String>,
    commands_run: usize,
    has_changed: bool,
    /// Its caller has been attached, or is answered by something else.
    is_answered: bool,
}

enum ScriptStep {
    Ours(Order),
    Tmux(Translation),
    OfFile(Result<Translation, String>),
}

/// How one step of a script has ended.
pub enum StepEnd {
    Printed(String),
    Changed(String),
    /// Something else is to answer the caller.
    HandedOn,
    /// A program has ended with this status, and has printed this.
    Exited(u8, String),
    Failed(Failure),
    /// These commands come next.
    Branched(String),
    /// And these, from a file.
    Sourced(Vec<Result<Translation, String>>),
}

impl Script {
    fn new(call: &Call, steps: VecDeque<ScriptStep>, answers: Vec<String>) -> Box<Self> {
        Box::new(Self {
            call: call.clone(),
            began_at: Instant::now(),
            steps,
            here: call.pane,
            answers,
            sequel: (Sequel::Print, None),
            printed: String::new(),
            is_in_file: false,
            complaints: Vec::new(),
            commands_run: 0,
            has_changed: false,
            is_answered: false,
        })
    }

    fn check_room_for(&self, commands: usize) -> Result<(), Failure> {
        if self.commands_run + self.steps.len() + commands > MAX_COMMANDS {
            return Err(Failure::failed(TOO_MANY));
        }
        Ok(())
    }

    /// Gives the failure back if the script ends with it.
    fn bear(&mut self, failure: Failure) -> Result<(), Failure> {
        if !self.is_in_file {
            return Err(failure);
        }
        self.complaints.push(failure.message);
        Ok(())
    }

    /// The pane in which the next command counts as typed. Only the caller's own decides whether it can attach.
    pub fn pane_for(&self, order: &Order) -> Option<PaneId> {
        if order.command().is_some_and(Command::attaches) { self.call.pane } else { self.here }
    }
}

/// What a script does after one of its steps.
enum Progress {
    Next,
    /// It goes on when this command has ended.
    Run(Order),
    /// It goes on when this has been done, off the loop.
    Work(Box<dyn FnOnce() -> StepEnd + Send>),
}

pub struct Scripting<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
    pub connections: &'a mut Connections,
    /// For commands that are run in the background, and give things to announce.
    pub asides: &'a Jobs<Vec<String>>,
}

impl Scripting<'_> {
    fn targets(&self) -> Targets<'_> {
        Targets { call: self.call, workspace: self.workspace }
    }

    pub fn begin_each(&mut self, orders: Vec<Order>) -> Handled {
        self.advance(Script::new(self.call, orders.into_iter().map(ScriptStep::Ours).collect(), Vec::new()))
    }

    /// Nothing is done unless every command has a meaning.
    pub fn begin_tmux(&mut self, TmuxArgs { args, answers }: TmuxArgs) -> Handled {
        let steps = tmux::translate_all(&args).map_err(Failure::failed)?;
        self.advance(Script::new(self.call, steps.into_iter().map(ScriptStep::Tmux).collect(), answers))
    }

    pub fn go_on(&mut self, mut script: Box<Script>, end: StepEnd) -> Handled {
        let sequel = std::mem::take(&mut script.sequel);
        let taken = match end {
            StepEnd::Printed(text) => self.follow_up(&mut script, sequel, text),
            StepEnd::Changed(text) => {
                script.has_changed = true;
                // A key's user sees the change itself.
                let is_seen = self.call.by_key() && sequel.0 == Sequel::Print;
                self.follow_up(&mut script, sequel, if is_seen { String::new() } else { text })
            }
            StepEnd::HandedOn => {
                script.is_answered = !self.call.by_key();
                Ok(())
            }
            StepEnd::Exited(0, text) => self.follow_up(&mut script, sequel, text),
            StepEnd::Exited(_, text) if script.is_in_file => Err(Failure::failed(text.trim_end())),
            StepEnd::Exited(status, text) => return Ok(Outcome::Exit(status, script.printed + &text)),
            StepEnd::Failed(failure) => Err(failure),
            StepEnd::Branched(text) => self.branch(&mut script, &text),
            StepEnd::Sourced(commands) => {
                if let Err(failure) = script.check_room_for(commands.len()) {
                    return Ok(fail(*script, &failure));
                }
                for command in commands.into_iter().rev() {
                    script.steps.push_front(ScriptStep::OfFile(command));
                }
                Ok(())
            }
        };
        match taken.or_else(|failure| script.bear(failure)) {
            Ok(()) => self.advance(script),
            Err(failure) => Ok(fail(*script, &failure)),
        }
    }

    fn advance(&mut self, mut script: Box<Script>) -> Handled {
        while let Some(step) = script.steps.pop_front() {
            if let Some(focus) = self.clients.focus_of(self.call.connection, self.workspace) {
                script.here = Some(focus);
            }
            script.here.take_if(|pane| self.workspace.mux.window_of(*pane).is_none());
            script.commands_run += 1;
            if script.commands_run > MAX_COMMANDS {
                return Ok(fail(*script, &Failure::failed(TOO_MANY)));
            }
            script.is_in_file = matches!(step, ScriptStep::OfFile(_));
            let progress = match step {
                ScriptStep::Ours(order) => Ok(Progress::Run(order)),
                ScriptStep::Tmux(translation) | ScriptStep::OfFile(Ok(translation)) => {
                    self.obey(&mut script, translation)
                }
                ScriptStep::OfFile(Err(why)) => Err(Failure::failed(why)),
            };
            match progress.or_else(|failure| script.bear(failure).map(|()| Progress::Next)) {
                Ok(Progress::Next) => {}
                Ok(Progress::Run(order)) => return Ok(Outcome::Step(script, order)),
                Ok(Progress::Work(job)) => return work(move || then(Next::Script(script, job()))),
                Err(failure) => return Ok(fail(*script, &failure)),
            }
        }
        if !script.complaints.is_empty() {
            let failure = Failure::failed(script.complaints.join("\n"));
            return Ok(fail(*script, &failure));
        }
        Ok(match *script {
            Script { is_answered: true, .. } => Outcome::Later,
            Script { has_changed: true, printed, call, .. } if !call.by_key() => Outcome::Changed(printed),
            Script { printed, .. } => Outcome::Print(printed),
        })
    }

    /// Puts the commands of a text before the rest.
    fn branch(&mut self, script: &mut Script, text: &str) -> Result<(), Failure> {
        let env = self.workspace.environments.of(&self.workspace.mux, script.here);
        let commands = tmux::commands_of(text, &|name| Some(env.get(name).cloned().unwrap_or_default()));
        let commands = commands.map_err(Failure::failed)?;
        script.check_room_for(commands.len())?;
        for command in commands.into_iter().rev() {
            let translation = tmux::translate(&command);
            let step = if script.is_in_file {
                ScriptStep::OfFile(translation)
            } else {
                ScriptStep::Tmux(translation.map_err(Failure::failed)?)
            };
            script.steps.push_front(step);
        }
        Ok(())
    }
}

/// tmux has one status for every failure. What was printed before it is still printed.
fn fail(script: Script, failure: &Failure) -> Outcome {
    Outcome::Broken(script.printed, Failure::failed(failure))
}
