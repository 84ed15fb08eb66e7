//! `land`. Its stages run off the loop, and between two the loop sees whether it may still go on.

mod job;
mod wording;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::call::Call;
use super::outcome::{Handled, Outcome, repeatable_work, work};
use super::targets::Targets;
use super::worktrees;
use crate::protocol::command::{Command, LandArgs, On, spelled};
use crate::protocol::message::FromServer;
use crate::protocol::{Failure, PaneId};
use crate::server::clients::Clients;
use crate::server::connections::Connections;
use crate::server::workspace::Workspace;
use crate::supervisor::{Input, Refusal, Resident};
use crate::ui::Overlay;
use job::{Job, Request};

const MAX_SHOWN_PLANS: usize = 64;

/// Where a landing goes on.
pub enum LandStage {
    Planned {
        job: Job,
        fingerprint: u64,
    },
    /// All is committed, in this commit, and it would merge.
    Committed(Job, String),
    Checked(Job, String),
    /// With what to say of it, and whether the pane and the worktree are to go.
    Landed {
        job: Job,
        head: String,
        said: String,
        may_remove: bool,
    },
    /// A conflict or a failed check, with the prompt that would have the agent mend it.
    Stopped {
        pane: PaneId,
        why: String,
        prompt: String,
    },
}

pub struct Lander<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
    pub connections: &'a mut Connections,
    /// The plans that were last asked about, each with its caller's process id.
    pub shown_plans: &'a mut VecDeque<(u32, u64)>,
}

impl Lander<'_> {
    pub fn begin(&mut self, args: LandArgs) -> Handled {
        let pane = Targets { call: self.call, workspace: self.workspace }.meant_pane(&args.on)?;
        let request = Request {
            pane,
            folder: self.workspace.inspect(pane).ok_or(Refusal::Closed(pane))?,
            task: self.workspace.fleet().agent(pane).ok().and_then(|agent| agent.gist.task()).map(String::from),
            args,
            config: Arc::clone(self.workspace.config()),
            env: Arc::clone(&self.call.env),
            began_at: Timestamp::now(),
            comments: self.workspace.fleet().pane(pane)?.comments.open.len(),
        };
        let busy = self.agents_busy_since(request.began_at);
        let plan = move || {
            let job = Job::plan(request, &busy)?;
            job::next(LandStage::Planned { fingerprint: job.fingerprint(), job })
        };
        // With a yes, the stages that follow change the repository, and no crash may start them again unasked.
        if self.call.confirmed { work(plan) } else { repeatable_work(plan) }
    }

    /// A yes is for the plan that was shown. If that has changed while the question was open, it is asked anew.
    fn ask_or_commit(&mut self, job: Job, fingerprint: u64) -> Handled {
        let call = self.call;
        let shown = (call.pid, fingerprint);
        if call.is_unattended || (call.confirmed && self.shown_plans.contains(&shown)) {
            return work(move || job.commit());
        }
        self.shown_plans.truncate(MAX_SHOWN_PLANS);
        self.shown_plans.push_front(shown);
        let news = if call.confirmed { "That has changed meanwhile. " } else { "" };
        Ok(Outcome::Ask(format!("{news}{}", wording::question(&job))))
    }

    /// Those that work now, or have had a turn meanwhile. Each comes with its folder.
    fn agents_busy_since(&self, time: Timestamp) -> Vec<(PaneId, PathBuf)> {
        let is_busy = |agent: &Resident| {
            let turn = &agent.turn;
            let has_prompt_to_come = turn.expects_turn || turn.is_being_set_up();
            turn.is_at_work() || has_prompt_to_come || turn.began_at.is_some_and(|began_at| began_at > time)
        };
        let panes = self
            .workspace
            .fleet()
            .panes
            .iter()
            .filter(|(_, pane)| pane.live_agent().is_some_and(|agent| is_busy(agent) || pane.comments.are_due()));
        panes.map(|(&id, pane)| (id, pane.folder().into())).collect()
    }

    pub fn go_on(&mut self, stage: LandStage) -> Handled {
        match stage {
            LandStage::Planned { job, fingerprint } => self.ask_or_commit(job, fingerprint),
            LandStage::Committed(job, head) => {
                let note = job.check.as_ref().map(|check| format!("Running the check: {}", check.line));
                Ok(work(move || job.run_check(head))?.after_telling(note.unwrap_or_default()))
            }
            // A shell's user has pressed Ctrl-C. One who has only detached still wants it.
            LandStage::Checked(..) if !self.call.by_key() && !self.connections.is_open(self.call.connection) => {
                Err(Failure::failed("it was given up"))
            }
            LandStage::Checked(job, head) => {
                let busy = self.agents_busy_since(job.request.began_at);
                let others = worktrees::folders_of_others(self.workspace, &[job.request.pane]);
                work(move || job.finish(head, &busy, &others))
            }
            LandStage::Landed { job, head, said, may_remove } => self.clear_up(job, head, said, may_remove),
            LandStage::Stopped { pane, why, prompt } => self.offer_to_prompt(pane, why, &prompt),
        }
    }

    fn clear_up(&mut self, job: Job, head: String, said: String, may_remove: bool) -> Handled {
        let pane = job.request.pane;
        self.workspace.messages.mention(&said);
        self.workspace.post(Input::Recount);
        self.clients.close_review(self.call.connection, pane);
        if !may_remove {
            return Ok(Outcome::Said(said));
        }
        if self.agents_busy_since(job.request.began_at).iter().any(|(id, _)| *id == pane) {
            return Ok(Outcome::Said(format!("{said}\n{pane} has begun another turn, so it stays with its worktree.")));
        }
        self.workspace.post(Input::Close(pane));
        work(move || Ok(Outcome::Said(format!("{said}\n{}", job.remove_worktree(&head)))))
    }

    fn offer_to_prompt(&mut self, pane: PaneId, why: String, prompt: &str) -> Handled {
        let call = self.call;
        if self.workspace.fleet().agent(pane).is_err() {
            return Err(Failure::refused(why));
        }
        let question = format!("Ask {pane} to resolve it?");
        if let Some(focus) = self.clients.focus_of(call.connection, self.workspace) {
            self.workspace.messages.mention(&why);
            let order = Command::prompt(On::id(pane), prompt).into();
            let confirm = Overlay::unbidden(format!("{why}\n\n{question}"), order, Some(focus));
            self.clients.open_overlay(call.connection, confirm);
            return Ok(Outcome::Said(String::new()));
        }
        if call.by_key() {
            self.workspace.messages.announce(why.clone(), true);
        } else if !call.is_unattended {
            let offer = FromServer::Offer { question, args: spelled::prompt(pane, prompt), otherwise: String::new() };
            self.connections.send(call.connection, &offer);
        }
        Err(Failure::refused(why))
    }
}
