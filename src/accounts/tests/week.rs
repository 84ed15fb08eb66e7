//! A simulated week of 12 agents on 3 accounts, run through the product's own decisions.

use jiff::{SignedDuration, Timestamp};

use crate::accounts::balance::{self, Candidate, Tenant};
use crate::accounts::switching::Activity;
use crate::accounts::usage::AccountUsage;
use crate::config::Balance;
use crate::protocol::message::UsageWindow;
use crate::protocol::{AccountId, AgentState};

const AGENTS: usize = 12;
const ACCOUNTS: usize = 3;
const WEEK: usize = 7 * 24 * 60;
const WORKING_DAY: usize = 10 * 60;
const SEEDS: u64 = 20;
/// Each window's length, and the minutes of one agent's work that fill it.
const WINDOWS: [(usize, f64); 2] = [(5 * 60, 600.0), (WEEK, 8000.0)];
/// What a move costs, in minutes of work, if it throws away a prompt cache that is still warm.
const WARM_MOVE: f64 = 3.0;
const CACHE_MINUTES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Policy {
    OneAccount,
    FourOnEach,
    SwitchEveryone,
    Orca,
}

fn time(minute: usize) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minute as i64)
}

#[derive(Default)]
struct Account {
    /// For each window, the work done in it and the minute at which it resets. It begins at its first use.
    windows: [(f64, usize); 2],
    usage: AccountUsage,
}

impl Account {
    fn reading(&self, now: usize) -> Vec<UsageWindow> {
        let window = |(&(work, reset), (minutes, capacity)): (&(f64, usize), (usize, f64))| UsageWindow {
            used_percent: if reset > now { (100.0 * work / capacity).min(100.0) } else { 0.0 },
            window_minutes: Some(minutes as u32),
            resets_at: (reset > now).then(|| time(reset)),
        };
        self.windows.iter().zip(WINDOWS).map(window).collect()
    }

    fn tightest(&self, now: usize) -> f64 {
        self.reading(now).iter().map(|window| window.used_percent).fold(0.0, f64::max)
    }

    fn spend(&mut self, work: f64, now: usize) {
        for (window, (minutes, _)) in self.windows.iter_mut().zip(WINDOWS) {
            if window.1 > now {
                window.0 += work;
            } else {
                *window = (work, now + minutes);
            }
        }
        self.usage.record(self.reading(now), time(now));
    }
}

struct Agent {
    /// The minutes in which it has work. They are the same under every policy.
    wants_work: Vec<bool>,
    account: usize,
    state: AgentState,
    last_worked: usize,
}

/// Turns of 1 to 15 minutes. Some agents are left waiting far longer than others.
fn schedule(random: &mut fastrand::Rng) -> Vec<bool> {
    let mut minutes = Vec::new();
    let longest_pause = random.usize(5..=45);
    while minutes.len() < WEEK {
        minutes.extend(std::iter::repeat_n(true, random.usize(1..=15)));
        minutes.extend(std::iter::repeat_n(false, random.usize(1..=longest_pause)));
    }
    minutes.iter().enumerate().map(|(minute, &works)| works && minute % (24 * 60) < WORKING_DAY).collect()
}

fn orca_destination(agent: &Agent, agents: &[Agent], accounts: &[Account], now: usize) -> Option<usize> {
    let ids: Vec<AccountId> = (0..ACCOUNTS).map(|index| index.to_string().parse().unwrap()).collect();
    let candidate = |index: usize| Candidate {
        id: ids[index].clone(),
        usage: &accounts[index].usage,
        signed_in: Some(true),
        is_in_pool: true,
        off_limits: false,
        pays_by_token: false,
        fallback_rank: None,
        active_agents: agents.iter().filter(|on| on.account == index && on.state == AgentState::Working).count(),
    };
    let candidates: Vec<Candidate> = (0..ACCOUNTS).map(candidate).collect();
    let activity = Activity {
        state: agent.state,
        has_draft: false,
        has_background_task: false,
        had_turn: true,
        has_conversation: true,
    };
    let idle_for = time(now).duration_since(time(agent.last_worked));
    let tenant = Tenant { account: ids[agent.account].clone(), activity, bound: false, idle_for };
    let to = balance::destination(&tenant, &candidates, &Balance::default(), time(now))?;
    ids.iter().position(|id| id == to)
}

fn emptiest_if_at_line(own: usize, accounts: &[Account], now: usize) -> Option<usize> {
    let line = f64::from(Balance::default().line);
    let used = |index: &usize| accounts[*index].tightest(now);
    if used(&own) < line {
        return None;
    }
    let emptiest = (0..ACCOUNTS).min_by(|left, right| used(left).total_cmp(&used(right)));
    emptiest.filter(|to| used(to) < line)
}

/// Minutes of work wanted, minutes lost at a limit, moves, and moves that threw away a warm cache.
fn simulate(policy: Policy, seed: u64) -> [usize; 4] {
    let mut random = fastrand::Rng::with_seed(seed);
    let is_spread = matches!(policy, Policy::FourOnEach | Policy::Orca);
    let new_agent = |index| Agent {
        wants_work: schedule(&mut random),
        account: if is_spread { index % ACCOUNTS } else { 0 },
        state: AgentState::Idle,
        last_worked: 0,
    };
    let mut agents: Vec<Agent> = (0..AGENTS).map(new_agent).collect();
    let mut accounts: [Account; ACCOUNTS] = Default::default();
    let mut wanted = 0;
    let mut lost = 0;
    let mut moves = 0;
    let mut warm_moves = 0;
    for now in 0..WEEK {
        for account in accounts.iter_mut().filter(|account| account.usage.wants_probe(time(now))) {
            account.usage.record(account.reading(now), time(now));
        }
        let everyone_to = emptiest_if_at_line(agents[0].account, &accounts, now);
        for index in 0..AGENTS {
            let agent = &mut agents[index];
            let is_full = accounts[agent.account].tightest(now) >= 100.0;
            agent.state = match (agent.wants_work[now], is_full) {
                (false, _) => AgentState::Idle,
                (true, false) => AgentState::Working,
                (true, true) => AgentState::Limited,
            };
            if agent.state == AgentState::Limited {
                accounts[agent.account].usage.hit_limit(time(now));
            }
            let to = match policy {
                Policy::SwitchEveryone => everyone_to,
                Policy::Orca => orca_destination(&agents[index], &agents, &accounts, now),
                Policy::OneAccount | Policy::FourOnEach => None,
            };
            let agent = &mut agents[index];
            if let Some(to) = to {
                agent.account = to;
                moves += 1;
                if now - agent.last_worked < CACHE_MINUTES {
                    accounts[to].spend(WARM_MOVE, now);
                    warm_moves += 1;
                }
            }
            if !agent.wants_work[now] {
                continue;
            }
            wanted += 1;
            if accounts[agent.account].tightest(now) >= 100.0 {
                lost += 1;
            } else {
                accounts[agent.account].spend(1.0, now);
                agent.last_worked = now;
                agent.state = AgentState::Working;
            }
        }
    }
    [wanted, lost, moves, warm_moves]
}

#[test]
#[ignore = "a simulation: cargo test --lib simulated_week -- --ignored --nocapture"]
fn simulated_week() {
    println!(
        "A simulation; means of {SEEDS} weeks.\npolicy          hours wanted  hours lost  moves  with a warm cache"
    );
    for policy in [Policy::OneAccount, Policy::FourOnEach, Policy::SwitchEveryone, Policy::Orca] {
        let weeks: Vec<[usize; 4]> = (0..SEEDS).map(|seed| simulate(policy, seed)).collect();
        let [wanted, lost, moves, warm] =
            [0, 1, 2, 3].map(|column| weeks.iter().map(|week| week[column]).sum::<usize>() as f64 / SEEDS as f64);
        assert!(wanted > lost && (moves > 0.0) == matches!(policy, Policy::SwitchEveryone | Policy::Orca));
        println!("{:16}{:12.0}{:12.1}{moves:7.0}{warm:19.0}", format!("{policy:?}"), wanted / 60.0, lost / 60.0);
    }
}
