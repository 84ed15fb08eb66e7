//! What can happen, and random lists of it. Any part of a list can be played, which is what lets a failure shrink.

use std::time::Duration;

use fastrand::Rng;

use crate::config::{Moving, OnSwitch};
use crate::protocol::{AgentState, Provider};

/// The System default is `default`. The CLI resumes no conversation on `picky`.
pub const ACCOUNTS: [&str; 4] = ["a", "b", "picky", "default"];

#[derive(Clone)]
pub struct History {
    pub setup: Setup,
    pub happenings: Vec<Happening>,
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub provider: Provider,
    pub moving: Moving,
    pub places: bool,
    pub on_switch: OnSwitch,
    pub sleeps_when_idle: bool,
    pub max_panes: u32,
}

/// A number that picks a pane, or something on its way, is taken modulo how many there are.
#[derive(Clone, Copy, Debug)]
pub enum Happening {
    Start(StartForm, StartAsk),
    /// A dry run, and then the start itself with nothing in between.
    Foretell(StartForm, StartAsk),
    Command(usize, PaneCommand),
    Kill(usize),
    Select {
        account: &'static str,
        restart: bool,
    },
    /// A caller is interrupted.
    GiveUp(usize),
    UserPrompts(usize),
    UserSees(usize),
    TurnEnds(usize, TurnOutcome),
    AgentDies(usize),
    /// One of the things on their way arrives: a job's result, a report, a process or an exit.
    Arrives(usize),
    AllArrives,
    /// As `AllArrives`, but for processes that are slow to end.
    AllButExitsArrives,
    TimePasses(Duration),
    Upgrade,
    Crash,
    /// The server dies in the next step that binds it, after writing its memo and carrying out this many such effects.
    CrashInStep(usize),
}

/// The ways to start an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartForm {
    Flag,
    TwoWords,
    OneWord,
    Dotfile,
    Typed,
}

#[derive(Clone, Copy, Debug)]
pub struct StartAsk {
    pub account: Option<&'static str>,
    /// One of the conversations that have had a turn.
    pub resumes: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PaneCommand {
    Restart,
    Sleep,
    Wake,
    Move(&'static str),
    Convert,
    Keep(Option<&'static str>),
    Release,
    Prompt { for_reply: bool },
    Wait(AgentState),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnOutcome {
    Done,
    Error,
    Limit,
}

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn account(rng: &mut Rng) -> &'static str {
    pick(rng, &["a", "a", "b", "b", "b", "picky", "default"])
}

fn one_in<T>(rng: &mut Rng, chances: u8, make: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    if rng.u8(..chances) == 0 { Some(make(rng)) } else { None }
}

fn start(rng: &mut Rng) -> (StartForm, StartAsk) {
    use StartForm::{Dotfile, Flag, OneWord, TwoWords, Typed};
    let form = pick(rng, &[Flag, TwoWords, OneWord, Dotfile, Typed]);
    (form, StartAsk { account: one_in(rng, 6, account), resumes: one_in(rng, 4, |rng| rng.usize(..8)) })
}

fn pane_command(rng: &mut Rng) -> PaneCommand {
    match rng.u8(..20) {
        0..2 => PaneCommand::Restart,
        2 => PaneCommand::Sleep,
        3..5 => PaneCommand::Wake,
        5..8 => PaneCommand::Move(account(rng)),
        8 => PaneCommand::Convert,
        9..11 => PaneCommand::Keep(one_in(rng, 4, account)),
        11 => PaneCommand::Release,
        12..17 => PaneCommand::Prompt { for_reply: rng.bool() },
        _ => PaneCommand::Wait(pick(rng, &[AgentState::Done, AgentState::Done, AgentState::Idle, AgentState::Working])),
    }
}

fn happening(rng: &mut Rng) -> Happening {
    // Most of it is about the first pane, so that things meet.
    let pane = one_in(rng, 4, |rng| rng.usize(..4)).unwrap_or(0);
    match rng.u8(..100) {
        0..3 => {
            let (form, ask) = start(rng);
            Happening::Start(form, ask)
        }
        3..5 => {
            let (form, ask) = start(rng);
            Happening::Foretell(form, ask)
        }
        5..33 => Happening::Command(pane, pane_command(rng)),
        33 => Happening::Kill(pane),
        34..36 => Happening::Select { account: account(rng), restart: rng.bool() },
        36 => Happening::GiveUp(rng.usize(..8)),
        37..41 => Happening::UserPrompts(pane),
        41 => Happening::UserSees(pane),
        42..52 => {
            use TurnOutcome::{Done, Error, Limit};
            Happening::TurnEnds(pane, pick(rng, &[Done, Done, Done, Error, Limit, Limit]))
        }
        52 => Happening::AgentDies(pane),
        53..68 => Happening::Arrives(rng.usize(..8)),
        68..78 => Happening::AllArrives,
        78..88 => Happening::AllButExitsArrives,
        88..93 => Happening::TimePasses(Duration::from_millis(pick(rng, &[30, 1600, 1600, 1600, 20_000, 400_000]))),
        93..96 => Happening::Upgrade,
        96..98 => Happening::Crash,
        _ => Happening::CrashInStep(rng.usize(..2)),
    }
}

impl History {
    pub fn random(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let setup = Setup {
            provider: pick(rng, &[Provider::CLAUDE, Provider::CODEX]),
            moving: pick(rng, &[Moving::Auto, Moving::Auto, Moving::Offer, Moving::Off]),
            places: rng.u8(..3) == 0,
            on_switch: pick(rng, &[OnSwitch::Ask, OnSwitch::Restart, OnSwitch::Leave]),
            sleeps_when_idle: rng.u8(..6) == 0,
            max_panes: pick(rng, &[2, 64, 64, 64]),
        };
        let (form, _) = start(rng);
        let mut happenings = vec![Happening::Start(form, StartAsk { account: None, resumes: None })];
        // Chance alone seldom gets as far as an automatic move, so a history begins with some part of the way there.
        let to_a_move = [
            Happening::AllArrives,
            Happening::UserPrompts(0),
            Happening::AllArrives,
            Happening::TurnEnds(0, TurnOutcome::Limit),
            Happening::AllArrives,
            Happening::TimePasses(Duration::from_millis(1600)),
            Happening::AllButExitsArrives,
        ];
        happenings.extend(&to_a_move[..pick(rng, &[0, 1, 3, 3, 3, 5, 7, 7])]);
        for _ in 0..rng.usize(5..40) {
            happenings.push(happening(rng));
        }
        Self { setup, happenings }
    }
}
