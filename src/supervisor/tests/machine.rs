//! The fake machine that outlives a server: its clock, its disk, and the keeper's processes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use super::agent::{FakeAgent, program_for};
use crate::accounts::{AccountKey, Login, Transcript};
use crate::agents::Shown;
use crate::agents::inquiry::{Fact, Query};
use crate::agents::probe::Finding;
use crate::keeper::link::Exit;
use crate::protocol::message::UsageWindow;
use crate::protocol::{ConversationId, Env, PaneId, Provider, RunId};
use crate::supervisor::{ComposerState, Equipment, Equipped, Glance, Monotonic, Now, Prominence, ShellJobs};

pub fn home_of(account: &str) -> String {
    format!("/accounts/{account}")
}

pub struct Machine {
    pub now: Now,
    pub env: Arc<Env>,
    pub processes: Vec<FakeProcess>,
    /// The conversations that have had a turn.
    pub transcripts: Vec<ConversationId>,
    pub at_limit: BTreeSet<&'static str>,
    pub last_input: BTreeMap<PaneId, Monotonic>,
    rng: Rng,
}

pub struct FakeProcess {
    pub pane: PaneId,
    pub run: RunId,
    /// The keeper has told a server that it runs.
    pub is_announced: bool,
    pub is_hung_up: bool,
    /// It has ended, or will as soon as the history lets it.
    pub exit: Option<Exit>,
    /// The process itself, or one that was typed in it.
    pub agent: Option<FakeAgent>,
    pub launcher: Option<FakeLauncher>,
}

#[derive(Clone, Copy)]
pub struct FakeLauncher {
    pub watched_as: RunId,
    /// The end that is coming is only the agent's, and not the shell's.
    pub outlives_agent: bool,
}

impl FakeProcess {
    pub fn has_news(&self) -> bool {
        !self.is_announced || self.agent.as_ref().is_some_and(|agent| !agent.outbox.is_empty())
    }
}

impl Machine {
    pub fn new() -> Self {
        Self {
            now: Now { wall: Timestamp::from_second(1_800_000_000).unwrap(), steady: Monotonic::default() },
            env: Arc::new([("HOME".into(), "/home".into())].into()),
            processes: Vec::new(),
            transcripts: Vec::new(),
            at_limit: BTreeSet::new(),
            last_input: BTreeMap::new(),
            rng: Rng::with_seed(1),
        }
    }

    pub fn go_to(&mut self, moment: Monotonic) {
        let passed = moment.since(self.now.steady);
        self.now = Now { wall: self.now.wall + passed, steady: self.now.steady.plus(passed) };
    }

    pub fn process_in(&self, pane: PaneId) -> Option<&FakeProcess> {
        self.processes.iter().find(|process| process.pane == pane)
    }

    pub fn process_in_mut(&mut self, pane: PaneId) -> Option<&mut FakeProcess> {
        self.processes.iter_mut().find(|process| process.pane == pane)
    }

    /// The agent in a pane, if it is not on its way out.
    pub fn working_agent(&mut self, pane: PaneId) -> Option<&mut FakeAgent> {
        self.process_in_mut(pane).filter(|process| process.exit.is_none())?.agent.as_mut()
    }

    pub fn note_turn(&mut self, conversation: &ConversationId) {
        if !self.transcripts.contains(conversation) {
            self.transcripts.push(conversation.clone());
        }
    }

    pub fn answer(&self, query: &Query) -> Fact {
        match query {
            Query::IsFolder(_) | Query::IsProgram { .. } => Fact::Holds(true),
            Query::FolderFault(_) | Query::ChatObstacle { .. } => Fact::Text(None),
            Query::Real(path) => Fact::Path(Some(path.clone())),
            Query::InMainCheckout(_) => Fact::MainCheckout(Ok(None)),
            Query::FolderOf { .. } => Fact::Path(None),
            Query::Login(_) => Fact::Login(None),
            Query::Term(_) => Fact::Text(Some("xterm".into())),
            Query::Latest { .. } => Fact::Conversation(self.transcripts.last().cloned()),
            Query::Transcript { conversation, home, .. } if self.transcripts.contains(&conversation.id) => {
                Fact::Transcript(Transcript::Found(home.join(&*conversation.id)))
            }
            Query::Transcript { .. } => Fact::Transcript(Transcript::Absent),
        }
    }

    pub fn equip(&mut self, equipment: Equipment) -> Equipped {
        let program = match equipment {
            Equipment::Shell(program, _) | Equipment::Command(program) | Equipment::SignIn(program) => program,
            Equipment::Bare(base, _) => base.bare(),
            Equipment::Agent { launch, .. } => program_for(&launch, ConversationId::from_random(self.random())),
        };
        Equipped { program, ..Equipped::default() }
    }

    pub fn probe(&self, key: AccountKey, with_usage: bool) -> Finding {
        let used_percent = match &*key.id {
            id if self.at_limit.contains(id) => 100.0,
            "b" => 10.0,
            "a" => 30.0,
            _ => 60.0,
        };
        let resets_at = Some(self.now.wall + SignedDuration::from_hours(5));
        let windows = with_usage.then(|| vec![UsageWindow { used_percent, window_minutes: Some(300), resets_at }]);
        Finding { key, login: Some(Login { signed_in: true, ..Login::default() }), windows }
    }
}

impl Glance for Machine {
    fn composer(&mut self, _: PaneId, _: Provider) -> ComposerState {
        ComposerState::Empty
    }

    fn shown_state(&mut self, _: PaneId, _: Provider) -> Option<Shown> {
        None
    }

    fn permission_mode(&mut self, _: PaneId, _: Provider, _: Option<&str>) -> Option<String> {
        None
    }

    fn last_input(&self, pane: PaneId) -> Option<Monotonic> {
        self.last_input.get(&pane).copied()
    }

    fn shell_jobs(&self, _: PaneId, _: u32) -> ShellJobs {
        ShellJobs::default()
    }

    fn foreground_job(&self, _: PaneId) -> Option<String> {
        None
    }

    fn screen_revision(&self, _: PaneId) -> u64 {
        0
    }

    fn screen_rows(&mut self, _: PaneId) -> Vec<String> {
        Vec::new()
    }

    fn last_line(&mut self, _: PaneId) -> String {
        "no".into()
    }

    fn environment(&self, _: Option<PaneId>) -> Arc<Env> {
        Arc::clone(&self.env)
    }

    fn prominence(&self, pane: PaneId) -> Prominence {
        Prominence { position: pane.0 as usize, ..Prominence::default() }
    }

    fn memory_pressure(&self) -> Option<String> {
        None
    }

    fn has_light_background(&self) -> bool {
        false
    }

    fn is_watched(&self) -> bool {
        false
    }

    fn random(&mut self) -> u128 {
        self.rng.u128(..)
    }
}
