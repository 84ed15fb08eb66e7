//! Work that is done off the loop for a decision: looks at the disk, and equipping a start.
//!
//! Each errand belongs to one asker, and lasts only as long as that asker keeps coming back for it. So work that hangs
//! holds up nobody else, and a result that comes late finds nobody, and is dropped.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::clock::Monotonic;
use super::ticket::Ticket;
use crate::accounts::Accounts;
use crate::agents::base::Base;
use crate::agents::inquiry::{Fact, Known, Query};
use crate::agents::launch::Launch;
use crate::host::process::Identity;
use crate::protocol::{Failure, PaneId, Program};

/// How long a look or an equipping may take. A gateway's key command may ask the user for a password.
pub const ERRAND_PATIENCE: Duration = Duration::from_secs(120);

/// Names one piece of work that is off the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct JobId(u64);

/// Whom an errand is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Asker {
    /// A request, or the attempt that it began.
    Ticket(Ticket),
    /// The check before an automatic restart or move.
    Automatic(PaneId),
    /// The question of what holds a running agent on its account.
    Standing(PaneId),
}

/// What must be done on disk before a start that has been decided can be spawned.
pub enum Equipment {
    /// It gets the agent CLIs' functions.
    Shell(Program, Arc<Accounts>),
    Command(Program),
    /// It is run as it is.
    SignIn(Program),
    /// `survivor` may have outlived a keeper that was killed, and must end first.
    Agent {
        launch: Box<Launch>,
        survivor: Option<Identity>,
    },
    /// The CLI on an account, with these arguments as they are, and no hooks.
    Bare(Box<Base>, Vec<String>),
}

/// A start that is ready to be spawned.
#[derive(Clone, Default)]
pub struct Equipped {
    pub program: Program,
    pub real_cwd: Option<PathBuf>,
    pub branch: Option<String>,
    /// The agent's settings give it a login other than its account's.
    pub settings_give_login: bool,
    /// Why an agent that this shell or command starts may not be given its account.
    pub unguarded: Option<String>,
}

/// What one asker has learnt, and is waiting for.
#[derive(Default)]
pub struct Errand {
    pub known: Known,
    pub away: Option<Away>,
    pub equipped: Option<Result<Equipped, Failure>>,
    /// Its asker has come back for it in this round.
    is_wanted: bool,
    /// It is kept for its ticket's next request.
    is_carried_over: bool,
}

/// A job that has not come back.
pub struct Away {
    pub job: JobId,
    pub since: Monotonic,
    /// Known once the job is slow.
    pub waits_for: Option<String>,
}

/// Every errand. A new server begins with none, and so asks again.
#[derive(Default)]
pub struct Errands {
    open: BTreeMap<Asker, Errand>,
    jobs_begun: u64,
}

impl Errands {
    pub fn new_job(&mut self) -> JobId {
        self.jobs_begun += 1;
        JobId(self.jobs_begun)
    }

    /// The asker's errand, which so lasts for another round.
    pub fn of(&mut self, asker: Asker) -> &mut Errand {
        let errand = self.open.entry(asker).or_default();
        errand.is_wanted = true;
        errand.is_carried_over = false;
        errand
    }

    /// What the asker's job is stuck on, if it is slow.
    pub fn waits_for(&self, asker: Asker) -> Option<&str> {
        self.open.get(&asker)?.away.as_ref()?.waits_for.as_deref()
    }

    /// The asker's next decision begins with no answers.
    pub fn abandon(&mut self, asker: Asker) {
        self.open.remove(&asker);
    }

    pub fn carry_over(&mut self, asker: Asker) {
        self.of(asker).is_carried_over = true;
    }

    pub fn stop_carrying_over(&mut self, asker: Asker) {
        if let Some(errand) = self.open.get_mut(&asker) {
            errand.is_carried_over = false;
        }
    }

    pub fn drop_standing(&mut self) {
        self.open.retain(|asker, _| !matches!(asker, Asker::Standing(_)));
    }

    pub fn begin_round(&mut self) {
        for errand in self.open.values_mut() {
            errand.is_wanted = false;
        }
    }

    /// After a round in which every asker has had its turn. A standing errand lasts while `has_agent` holds.
    pub fn drop_unwanted(&mut self, has_agent: impl Fn(PaneId) -> bool) {
        self.open.retain(|asker, errand| match asker {
            Asker::Standing(pane) => has_agent(*pane),
            Asker::Ticket(_) | Asker::Automatic(_) => errand.is_wanted || errand.is_carried_over,
        });
    }

    fn waiting_on(&mut self, job: JobId) -> Option<(Asker, &mut Errand)> {
        let mut open = self.open.iter_mut();
        let (asker, errand) = open.find(|(_, errand)| errand.away.as_ref().is_some_and(|away| away.job == job))?;
        Some((*asker, errand))
    }

    pub fn on_looked(&mut self, job: JobId, facts: Vec<(Query, Fact)>) {
        if let Some((_, errand)) = self.waiting_on(job) {
            errand.away = None;
            errand.known.learn(facts);
        }
    }

    pub fn on_equipped(&mut self, job: JobId, result: Result<Equipped, Failure>) {
        if let Some((_, errand)) = self.waiting_on(job) {
            errand.away = None;
            errand.equipped = Some(result);
        }
    }

    /// Returns whom the job is for.
    pub fn on_slow(&mut self, job: JobId, waits_for: &str) -> Option<Asker> {
        let (asker, errand) = self.waiting_on(job)?;
        errand.away.as_mut()?.waits_for = Some(waits_for.into());
        Some(asker)
    }
}
