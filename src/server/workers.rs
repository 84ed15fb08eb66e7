//! Does the supervisor's errands, off the loop: everything that a slow disk or a slow CLI could hold up.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use rustix::process::Signal;

use super::events::{Events, Jobs, SLOW_AFTER, Timers};
use super::projects;
use crate::accounts::{AccountKey, Accounts, Disk, KeptIndex, Transcript};
use crate::agents::gist::Gist;
use crate::agents::inquiry::Query;
use crate::agents::probe::{self, Probe};
use crate::agents::session::{self, Whereabouts};
use crate::agents::store;
use crate::agents::{RealDisk, home, login, on_disk, shell, wrappers};
use crate::config::Config;
use crate::host::git::{self, Worktree};
use crate::host::process::Identity;
use crate::host::programs;
use crate::host::stall::{self, Stall};
use crate::protocol::{Conversation, Env, Failure, Program};
use crate::supervisor::{Describe, Described, Equipment, Equipped, Input, JobId, Settings, Survey, Surveyed};
use crate::terminal::printable;

const SURVIVOR_GRACE: Duration = Duration::from_secs(5);

/// The errands that are under way. An upgrade waits for none: the next server does them again.
pub struct Workers {
    jobs: Jobs<Option<Input>>,
    /// Each with what it was last said to wait for.
    watched: BTreeMap<JobId, (Stall, Option<String>)>,
    timers: Timers<JobId>,
}

impl Workers {
    pub fn new(events: &Events) -> Self {
        Self { jobs: Jobs::new(events), watched: BTreeMap::new(), timers: Timers::default() }
    }

    /// `work` gives the supervisor's next input, if it has one.
    pub fn begin(&mut self, work: impl FnOnce() -> Option<Input> + Send + 'static) {
        self.jobs.begin(work);
    }

    /// For work that a start waits for, so that it can say for what.
    pub fn begin_watched(&mut self, job: JobId, work: impl FnOnce() -> Input + Send + 'static) {
        let stall = self.jobs.begin(|| Some(work()));
        self.watched.insert(job, (stall, None));
        self.timers.set(job, SLOW_AFTER);
    }

    pub fn take_done(&mut self) -> Option<Input> {
        loop {
            let Some(input) = self.jobs.take_done()? else { continue };
            if let Input::Looked(job, _) | Input::Equipped(job, _) = &input {
                self.watched.remove(job);
                self.timers.cancel(*job);
            }
            return Some(input);
        }
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timers.next()
    }

    /// A job is looked at until it is found where it was the last time, so one that hangs wakes nobody for long.
    pub fn take_slow(&mut self, now: Instant) -> Option<Input> {
        loop {
            let job = self.timers.take_due(now)?;
            let Some((stall, told)) = self.watched.get_mut(&job) else { continue };
            let subject = stall.subject().unwrap_or("the disk".into());
            if told.as_ref() != Some(&subject) {
                *told = Some(subject.clone());
                self.timers.set(job, SLOW_AFTER * 5);
                return Some(Input::Slow(job, printable(&subject)));
            }
        }
    }
}

pub fn look(job: JobId, queries: Vec<Query>) -> Input {
    let mut facts = Vec::new();
    for query in queries {
        stall::waiting_for(query.subject());
        let fact = query.put_to_disk();
        facts.push((query, fact));
    }
    Input::Looked(job, facts)
}

pub fn equip(job: JobId, equipment: Equipment, settings: &Settings) -> Input {
    let equipped = set_up(equipment, settings).map(|equipped| with_our_tmux(equipped, settings));
    let equipped = equipped.map_err(|error| Failure::failed(format!("{error:#}")));
    Input::Equipped(job, equipped)
}

/// A program that is told that it runs in tmux must not find the real one.
fn with_our_tmux(mut equipped: Equipped, settings: &Settings) -> Equipped {
    let program = &mut equipped.program;
    if program.env.get("TMUX") == Some(&settings.tmux_variable()) {
        let binary = programs::lasting_path(&settings.binary, &program.env);
        if let Err(error) = wrappers::put_tmux_on_path(program, &binary, &settings.state_dir) {
            tracing::warn!("cannot link tmux, so a pane is not told that it runs in it: {error}");
            program.env.remove("TMUX");
        }
    }
    equipped
}

fn set_up(equipment: Equipment, settings: &Settings) -> anyhow::Result<Equipped> {
    match equipment {
        Equipment::Shell(mut program, accounts) => {
            let binary = programs::lasting_path(&settings.binary, &program.env);
            let functions = shell::equip(&mut program, &binary, &settings.state_dir, &accounts);
            // The user may need this very shell to make room on the disk.
            let links = wrappers::put_on_path(&mut program, &binary, &settings.state_dir);
            let unguarded = functions.err().map(|error| error.to_string());
            Ok(Equipped {
                unguarded: unguarded.or(links.err().map(|error| error.to_string())),
                ..ready_to_run(program)
            })
        }
        Equipment::Command(mut program) => {
            let binary = programs::lasting_path(&settings.binary, &program.env);
            let links = wrappers::put_on_path(&mut program, &binary, &settings.state_dir);
            Ok(Equipped { unguarded: links.err().map(|error| error.to_string()), ..ready_to_run(program) })
        }
        Equipment::SignIn(program) => Ok(ready_to_run(program)),
        Equipment::Bare(base, args) => {
            let program = base.prepare_with(&args)?;
            Ok(ready_to_run(program))
        }
        Equipment::Agent { launch, survivor } => {
            if let Some(survivor) = survivor {
                end_survivor(&survivor)?;
            }
            let Program { cwd, env, .. } = &launch.base.bare();
            let worktree = worktree_around(cwd, env);
            let setup = match &worktree {
                Some(worktree) => projects::furnish(&settings.config.projects, worktree, cwd, env)?,
                None => None,
            };
            let mut equipped = ready_to_run(launch.plan()?);
            if let Some(plan) = &setup {
                projects::set_up_before(&mut equipped.program, plan, &programs::lasting_path(&settings.binary, env))?;
            }
            equipped.branch = worktree.and_then(|worktree| branch_of(&worktree, env));
            equipped.settings_give_login =
                on_disk(launch.base.provider).settings_give_login(&launch.resolved, &launch.flags, cwd);
            Ok(equipped)
        }
    }
}

fn ready_to_run(mut program: Program) -> Equipped {
    // The keeper would look for `bin/tool` on `PATH`.
    if let Some(name) = program.argv.first_mut()
        && name.contains('/')
        && !name.starts_with('/')
        && !name.starts_with("./")
    {
        name.insert_str(0, "./");
    }
    stall::waiting_for(program.cwd.display());
    // It is saved as JSON, and only tells that the program has not left its folder.
    let real_cwd = program.cwd.canonicalize().ok().filter(|real| real.to_str().is_some());
    Equipped { real_cwd, program, ..Equipped::default() }
}

/// An agent can outlive a keeper that was killed. Two processes must never have one conversation.
fn end_survivor(process: &Identity) -> anyhow::Result<()> {
    stall::waiting_for(format_args!("its earlier process, {}, to end", process.pid));
    for signal in [Signal::HUP, Signal::KILL] {
        process.signal(signal);
        let began = Instant::now();
        while process.is_alive() && began.elapsed() < SURVIVOR_GRACE {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    ensure!(!process.is_alive(), "its earlier process, {}, has been killed and has not ended; try again", process.pid);
    Ok(())
}

/// An agent can work where git cannot say, so that is no fault.
fn worktree_around(folder: &Path, env: &Env) -> Option<Worktree> {
    Worktree::around(folder, env).ok()?
}

fn branch_of(worktree: &Worktree, env: &Env) -> Option<String> {
    Some(printable(worktree.branch(env).ok()?.as_deref().unwrap_or("detached")))
}

/// Each account comes with whether its usage is read too.
pub fn probe(job: JobId, asked: Vec<(AccountKey, bool)>, accounts: &Accounts, config: &Config, env: &Env) -> Input {
    // Taken first, so that a sign-in during the probe is not missed.
    let mut stamps = BTreeMap::new();
    for (key, _) in &asked {
        let home = accounts
            .get(&key.id)
            .map_or_else(|| home::of_default(key.provider, env, accounts), |saved| saved.home.clone());
        stamps.insert(key.clone(), login::stamp(key.provider, &home));
    }
    let plan = |(key, with_usage)| Probe::new(key, with_usage, accounts, &config.agents, env);
    let probes: Vec<Probe> = asked.into_iter().map(plan).collect();
    let mut findings = probe::run_all(&probes);
    for finding in &mut findings {
        if let Some(login) = &mut finding.login {
            login.stamp = stamps.remove(&finding.key).flatten();
        }
    }
    Input::Probed(job, findings)
}

pub fn survey(survey: Survey, env: &Env) -> Input {
    let mut found = Surveyed {
        pane: survey.pane,
        branch: worktree_around(&survey.cwd, env).and_then(|worktree| branch_of(&worktree, env)),
        stored: None,
        open: None,
        login: None,
        limits: None,
    };
    if let Some((account, home)) = survey.home {
        found.login = login::stamp(account.provider, &home).map(|stamp| (account, stamp));
    }
    if let Some(search) = survey.search {
        let whereabouts = Whereabouts { home: &search.home, pid: search.pid, id_start: search.id_start.as_deref() };
        found.open = Some((search.run, session::of(search.provider).open_conversation(&whereabouts)));
    }
    if let Some((conversation, transcript)) = survey.transcript {
        if store::of(conversation.provider).changed_at(&transcript).is_some() {
            found.stored = Some(conversation.id);
        }
        if let Some(account) = survey.limits_of {
            let windows = store::of(account.provider).limits_of_last_turn(&transcript);
            found.limits = Some((account, windows));
        }
    }
    Input::Surveyed(found)
}

pub fn describe(describe: Describe, env: &Env) -> Input {
    let read = |(conversation, home, hint): (Conversation, PathBuf, Option<PathBuf>)| {
        let store = store::of(conversation.provider);
        let exists = |path: &PathBuf| store.changed_at(path).is_some();
        let look = || store.transcripts(&home, Some(&conversation.id)).ok()?.pop();
        let transcript = hint.filter(exists).or_else(|| look().map(|(_, path)| path));
        let gist = Gist::read(&conversation, &home, &transcript.filter(exists)?, describe.with_words);
        Some((conversation, gist))
    };
    let gist = describe.conversation.and_then(read);
    let branch = git::branch_around(&describe.cwd, env).as_deref().map(printable);
    Input::Described(Described { pane: describe.pane, branch, gist })
}

/// Looks for the transcripts of kept conversations, so that those long gone can be dropped.
pub fn sweep(index: &Arc<KeptIndex>) -> Input {
    let disk = RealDisk::default();
    let mut listings: BTreeMap<_, BTreeMap<_, PathBuf>> = BTreeMap::new();
    let mut found = Vec::new();
    for (provider, id, kept) in index.iter() {
        let home = &kept.keep.home;
        // What the listing lacks is looked for again, and an error is told from an absence then.
        let list = || store::of(provider).transcripts(home, None).unwrap_or_default().into_iter().collect();
        let transcript = if let Some(path) = listings.entry((provider, home)).or_insert_with(list).get(id) {
            Transcript::Found(path.clone())
        } else if let Some(fault) = disk.folder_fault(home) {
            // A home that is not there may be on a disk that is not mounted yet.
            Transcript::Unreadable(fault)
        } else {
            disk.transcript(provider, home, id)
        };
        found.push((Conversation { provider, id: id.clone() }, transcript));
    }
    Input::Swept(found)
}
