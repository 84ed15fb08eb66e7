//! The stages of one landing. Each blocks.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::{LandStage, wording};
use crate::client::setup::ProjectStep;
use crate::config::Config;
use crate::host::child::{self, Finished};
use crate::host::git::{Destination, Landing, Setback, Worktree};
use crate::protocol::command::LandArgs;
use crate::protocol::{Env, Failure, OrFail, PaneId, Program};
use crate::server::commands::outcome::{Handled, Next, then};
use crate::server::commands::worktrees::{self, Occupied};
use crate::server::projects::Covering;
use crate::ui::words;

const COMMAND_PATIENCE: Duration = Duration::from_secs(60 * 60);

/// What the loop knew when `land` was given.
pub struct Request {
    pub pane: PaneId,
    pub folder: PathBuf,
    pub task: Option<String>,
    pub args: LandArgs,
    pub config: Arc<Config>,
    pub env: Arc<Env>,
    pub began_at: Timestamp,
    /// How many of the pane's comments its agent has not got.
    pub comments: usize,
}

/// A landing that has been planned.
pub struct Job {
    pub request: Request,
    pub landing: Landing,
    pub check: Option<ProjectStep>,
    pub after_push: Option<ProjectStep>,
}

impl From<Setback> for Failure {
    fn from(setback: Setback) -> Self {
        let message = format!("nothing has landed: {setback}");
        if matches!(setback, Setback::Fault(_)) { Self::failed(message) } else { Self::refused(message) }
    }
}

pub fn next(stage: LandStage) -> Handled {
    then(Next::Land(Box::new(stage)))
}

fn check_is_quiet(worktree: &Worktree, busy: &Occupied) -> Result<(), Setback> {
    match worktrees::pane_inside(worktree, busy) {
        Some(pane) => Err(Setback::Refused(format!("{pane} is working in the worktree; land when it is done"))),
        None => Ok(()),
    }
}

impl Job {
    /// This changes nothing. `busy` are the agents that are at work.
    pub fn plan(request: Request, busy: &Occupied) -> Result<Self, Failure> {
        let Request { pane, folder, args, config, env, .. } = &request;
        if args.message.as_ref().is_some_and(|message| message.trim().is_empty()) {
            return Err(Failure::usage("the message is empty; write one, or leave out -m"));
        }
        let Some(worktree) = Worktree::around(folder, env).or_fail(folder.display())? else {
            return Err(Failure::failed(format!(
                "{pane} is in {}, which is not a linked git worktree; --worktree gives an agent one",
                folder.display()
            )));
        };
        check_is_quiet(&worktree, busy)?;
        let destination = if args.push {
            Destination::Remote(worktree.usual_remote(env)?)
        } else {
            let name = args.into.clone().map_or_else(|| worktree.usual_target(env), Ok)?;
            Destination::Branch { name, squash: args.squash }
        };
        let covering = Covering::of(&config.projects, &worktree, folder);
        let check = covering.command(|project| project.check.as_ref());
        let after_push = if args.push { covering.command(|project| project.after_push.as_ref()) } else { None };
        let landing = Landing::plan(worktree, destination, env)?;
        Ok(Self { request, landing, check, after_push })
    }

    /// It differs if the landing would do something else, or if a file has been written since.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (wording::question(self), &self.landing.head).hash(&mut hasher);
        for file in &self.landing.uncommitted {
            let written_at =
                self.landing.worktree.root.join(file).symlink_metadata().and_then(|found| found.modified());
            (file, written_at.ok()).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub fn has_work(&self) -> bool {
        !self.landing.uncommitted.is_empty() || !self.landing.subjects.is_empty()
    }

    /// A conflict is looked for now, since a check may take long.
    pub fn commit(mut self) -> Handled {
        let env = &self.request.env;
        let head = self.landing.commit(&wording::commit_message(&self), env)?;
        if let Destination::Branch { name, .. } = &self.landing.destination {
            if let Err(setback) = self.landing.try_merge(&head, name, env) {
                return self.stop_at(setback);
            }
            if !self.has_work() {
                self.check = None;
            }
        }
        next(LandStage::Committed(self, head))
    }

    fn stop_at(&self, setback: Setback) -> Handled {
        let Setback::Conflict { target, files } = setback else { return Err(setback.into()) };
        next(wording::conflict(self.request.pane, &target, &files))
    }

    fn run(&self, ProjectStep { line, folder }: &ProjectStep) -> anyhow::Result<Finished> {
        // One stream keeps its words in their order.
        let argv = ["/bin/sh", "-c", &format!("exec 2>&1\n{line}")].map(String::from).into();
        child::run(&Program { argv, env: Env::clone(&self.request.env), cwd: folder.clone() }, COMMAND_PATIENCE)
    }

    pub fn run_check(self, head: String) -> Handled {
        if let Some(check) = &self.check {
            let unfinished = |error| Setback::Refused(format!("the check came to no result: {error:#}"));
            let finished = self.run(check).map_err(unfinished)?;
            if !finished.status.success() {
                return next(wording::failed_check(self.request.pane, &check.line, &finished));
            }
        }
        next(LandStage::Checked(self, head))
    }

    /// `busy` are the agents that have worked since it began, and `others` all panes but its own.
    pub fn finish(self, head: String, busy: &Occupied, others: &Occupied) -> Handled {
        let Self { request: Request { env, args, pane, .. }, landing, .. } = &self;
        check_is_quiet(&landing.worktree, busy)?;
        let mut said = match &landing.destination {
            Destination::Remote(remote) => self.push(&head, remote)?,
            Destination::Branch { name, squash } => {
                let message = squash.then(|| wording::squash_message(&self));
                match landing.merge(&head, name, message.as_deref(), env) {
                    Ok(Some(commit)) => format!("Landed {} on {name}, as {commit:.7}.", wording::branch(&self)),
                    Ok(None) => format!("{name} has all of {} already.", wording::branch(&self)),
                    Err(setback) => return self.stop_at(setback),
                }
            }
        };
        let obstacle = if args.remove { self.check_removable(&head, others).err() } else { None };
        if let Some(why) = &obstacle {
            said += &format!("\n{} So does {pane}.", worktrees::why_it_stays(&landing.worktree, why));
        }
        let may_remove = args.remove && obstacle.is_none();
        next(LandStage::Landed { job: self, head, said, may_remove })
    }

    fn push(&self, head: &str, remote: &str) -> Result<String, Failure> {
        self.landing.push(head, remote, &self.request.env)?;
        let pushed = format!("Pushed {} to {remote}", wording::branch(self));
        let Some(after_push) = &self.after_push else { return Ok(format!("{pushed}.")) };
        let finished = self.run(after_push).or_fail(format!("{pushed}, but after_push came to no result"))?;
        let output = wording::last_words(&finished);
        if !finished.status.success() {
            return Err(Failure::failed(format!(
                "{pushed}, but after_push has failed ({}):\n{output}",
                finished.status
            )));
        }
        Ok(format!("{pushed}.\n{output}").trim_end().into())
    }

    fn pushed<'a>(&self, head: &'a str) -> Option<&'a str> {
        self.request.args.push.then_some(head)
    }

    fn check_removable(&self, head: &str, others: &Occupied) -> anyhow::Result<()> {
        if let Some(other) = worktrees::pane_inside(&self.landing.worktree, others) {
            anyhow::bail!("{other} is in it too");
        }
        if self.request.comments > 0 {
            anyhow::bail!(
                "its agent has not got {}; send or delete them",
                words::count(self.request.comments, "comment")
            );
        }
        self.landing.worktree.check_removable(self.pushed(head), &self.request.env)
    }

    /// Returns what to tell the user.
    pub fn remove_worktree(&self, head: &str) -> String {
        worktrees::remove_one(&self.landing.worktree, self.pushed(head), &self.request.env).unwrap_or_else(|why| why)
    }
}
