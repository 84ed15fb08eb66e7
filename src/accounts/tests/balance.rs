use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::accounts::balance::{Candidate, Stay, Tenant, destination, first_free, place, reason_to_stay};
use crate::accounts::switching::{Activity, Busy};
use crate::accounts::usage::AccountUsage;
use crate::config::Balance;
use crate::protocol::AgentState;
use crate::protocol::message::UsageWindow;

fn minute(count: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_mins(count)
}

/// The five-hour window resets at minute 300, and the week at minute 9000.
fn windows(five_hours: f64, week: f64) -> Vec<UsageWindow> {
    [(five_hours, 300, 300), (week, 10_080, 9000)]
        .map(|(used, length, reset)| UsageWindow::checked(Some(used), Some(length), Some(minute(reset))).unwrap())
        .into()
}

fn read(five_hours: f64, week: f64) -> AccountUsage {
    let mut usage = AccountUsage::default();
    usage.record(windows(five_hours, week), minute(0));
    usage
}

fn candidates(usages: &[AccountUsage]) -> Vec<Candidate<'_>> {
    let candidate = |(index, usage)| Candidate {
        id: id(&format!("{index}")),
        usage,
        signed_in: Some(true),
        is_in_pool: true,
        off_limits: false,
        pays_by_token: false,
        fallback_rank: None,
        active_agents: 0,
    };
    usages.iter().enumerate().map(candidate).collect()
}

fn placed(candidates: &[Candidate<'_>], at: i64) -> Option<String> {
    place(candidates, &Balance::default(), minute(at)).map(ToString::to_string)
}

fn tenant(state: AgentState, idle_seconds: i64) -> Tenant {
    let activity =
        Activity { state, has_draft: false, has_background_task: false, had_turn: true, has_conversation: true };
    Tenant { account: id("0"), activity, bound: false, idle_for: SignedDuration::from_secs(idle_seconds) }
}

#[test]
fn an_account_is_judged_on_its_tightest_window_until_that_resets() {
    let usages = [read(96.0, 20.0), read(10.0, 100.0), read(60.0, 5.0)];
    assert_eq!(placed(&candidates(&usages), 1).as_deref(), Some("2"));
    assert_eq!(placed(&candidates(&usages[..2]), 1), None);
    assert_eq!(first_free(&candidates(&usages[..2]), &Balance::default(), minute(1)), Some(minute(300)));
    assert_eq!(usages[0].reading.as_ref().unwrap().tightest(minute(301)), Some(20.0));
}

#[test]
fn ten_agents_at_once_spread_out() {
    let usages = [read(10.0, 5.0), read(20.0, 5.0), read(50.0, 5.0)];
    let mut all = candidates(&usages);
    for _ in 0..10 {
        let chosen: usize = placed(&all, 1).unwrap().parse().unwrap();
        all[chosen].active_agents += 1;
    }
    assert_eq!(all.iter().map(|candidate| candidate.active_agents).collect::<Vec<_>>(), [4, 4, 2]);
}

#[test]
fn an_old_reading_is_usable_only_if_no_new_one_can_be_had_and_nobody_has_worked_since() {
    let mut usage = read(10.0, 5.0);
    assert!(usage.usable(minute(20)).is_some() && usage.usable(minute(21)).is_none());
    usage.probed_at = Some(minute(21));
    usage.failed_probes = 1;
    assert!(usage.usable(minute(22)).is_some());
    usage.worked_since = true;
    assert!(usage.usable(minute(22)).is_none());
}

#[test]
fn probes_back_off_after_failures() {
    let next_probe = |failed_probes| {
        let usage = AccountUsage { probed_at: Some(minute(0)), failed_probes, ..AccountUsage::default() };
        (0..).find(|&at| usage.wants_probe(minute(at))).unwrap()
    };
    assert_eq!([1, 2, 3, 4, 99].map(next_probe), [20, 40, 80, 160, 160]);
}

#[test]
fn nonsense_is_no_reading_and_never_zero() {
    assert_eq!(
        [None, Some(-1.0), Some(101.0), Some(f64::NAN)].map(|used| UsageWindow::checked(used, None, None)),
        [None; 4]
    );
    let mut usage = AccountUsage::default();
    usage.record(windows(99.0, 99.0), minute(9001));
    assert_eq!(usage.reading, None);
}

#[test]
fn an_account_cools_down_until_the_reset_that_it_reported_or_for_an_hour() {
    let mut reported = read(100.0, 5.0);
    let mut silent = AccountUsage::default();
    for usage in [&mut reported, &mut silent] {
        usage.hit_limit(minute(1));
    }
    assert_eq!([reported.cooldown_until, silent.cooldown_until], [Some(minute(300)), Some(minute(61))]);
    silent.record(windows(5.0, 100.0), minute(1));
    assert_eq!(silent.cooldown_until, Some(minute(9000)));
}

#[test]
fn the_pace_says_when_a_window_runs_out_unless_it_resets_first() {
    let mut usage = read(40.0, 5.0);
    usage.record(windows(50.0, 5.01), minute(10));
    let ends: Vec<_> = usage.reading.as_ref().unwrap().windows.iter().map(|window| usage.runs_out_at(window)).collect();
    assert_eq!(ends, [Some(minute(60)), None]);
}

#[test]
fn each_reason_to_stay_holds_an_agent() {
    let full = read(95.0, 5.0);
    let idle = tenant(AgentState::Idle, 300);
    let stay = |agent: Tenant| reason_to_stay(&agent, &full, &Balance::default(), minute(1));
    let with = |activity| stay(Tenant { activity, ..idle.clone() });
    assert_eq!(stay(idle.clone()), None);
    assert_eq!(stay(tenant(AgentState::Idle, 299)), Some(Stay::CacheWarm));
    assert_eq!(stay(tenant(AgentState::Limited, 0)), None);
    assert_eq!(stay(Tenant { bound: true, ..idle.clone() }), Some(Stay::Bound));
    assert_eq!(stay(tenant(AgentState::Blocked, 999)), Some(Stay::Busy(Busy::InTurn)));
    assert_eq!(with(Activity { has_draft: true, ..idle.activity }), Some(Stay::Busy(Busy::Draft)));
    assert_eq!(with(Activity { has_background_task: true, ..idle.activity }), Some(Stay::Busy(Busy::BackgroundTask)));
    assert_eq!(with(Activity { has_conversation: false, ..idle.activity }), Some(Stay::Busy(Busy::NoConversation)));
}

#[test]
fn only_an_agent_at_the_limit_tries_an_account_that_was_never_read() {
    let usages = [read(100.0, 5.0), AccountUsage::default()];
    let goes = |state| destination(&tenant(state, 999), &candidates(&usages), &Balance::default(), minute(1)).is_some();
    assert_eq!([goes(AgentState::Idle), goes(AgentState::Limited)], [false, true]);
}

#[test]
fn a_paid_account_is_picked_only_if_listed_and_every_subscription_is_at_its_limit() {
    let chosen = |used, fallback_rank| {
        let usages = [read(100.0, 5.0), read(used, 5.0), AccountUsage::default()];
        let mut all = candidates(&usages);
        all[2].pays_by_token = true;
        all[2].fallback_rank = fallback_rank;
        placed(&all, 1)
    };
    assert_eq!([chosen(100.0, None), chosen(95.0, Some(0)), chosen(100.0, Some(0))], [None, None, Some("2".into())]);
}

prop_compose! {
    fn any_usage()(used in prop::option::of((0..=100u8, 0..=100u8)), worked_since: bool, probed in prop::option::of(0..60i64), limited in prop::bool::weighted(0.2)) -> AccountUsage {
        let mut usage = used.map_or_else(AccountUsage::default, |(five_hours, week)| read(five_hours.into(), week.into()));
        usage.worked_since = worked_since;
        usage.probed_at = probed.map(minute);
        if limited {
            usage.hit_limit(minute(0));
        }
        usage
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(5000) })]

    #[test]
    fn no_move_is_forbidden_and_none_is_undone(
        usages in prop::collection::vec(any_usage(), 4),
        flags in prop::collection::vec((prop::bool::weighted(0.8), prop::bool::weighted(0.2), prop::bool::weighted(0.2)), 4),
        state in prop::sample::select(<AgentState as clap::ValueEnum>::value_variants()),
        (bound, has_draft, has_background_task) in (prop::bool::weighted(0.1), prop::bool::weighted(0.1), prop::bool::weighted(0.1)),
        idle_seconds in 200..600i64,
        at in 0..40i64,
    ) {
        let mut all = candidates(&usages);
        let policy = Balance::default();
        let now = minute(at);
        let mut agent = tenant(state, idle_seconds);
        for (candidate, (signed_in, off_limits, pays_by_token)) in all.iter_mut().zip(flags) {
            candidate.signed_in = Some(signed_in);
            candidate.off_limits = off_limits;
            candidate.pays_by_token = pays_by_token;
        }
        agent.bound = bound;
        agent.activity.has_draft = has_draft;
        agent.activity.has_background_task = has_background_task;
        let Some(to) = destination(&agent, &all, &policy, now) else { return Ok(()) };
        let target = all.iter().find(|candidate| candidate.id == *to).unwrap();
        let is_limited = state == AgentState::Limited;

        prop_assert!(!bound && !has_draft && !has_background_task && (is_limited || idle_seconds >= 300));
        prop_assert!(!matches!(state, AgentState::Starting | AgentState::Working | AgentState::Blocked));
        prop_assert!(target.signed_in == Some(true) && !target.off_limits && !target.pays_by_token && target.usage.cooldown_until.is_none());
        match &target.usage.reading {
            Some(reading) => {
                prop_assert!(reading.windows.iter().all(|window| window.used_percent < 90.0));
                prop_assert!(at <= 20 || (!target.usage.worked_since && target.usage.probed_at.is_some()));
            }
            None => prop_assert!(is_limited),
        }
        let arrived = Tenant { account: to.clone(), ..tenant(AgentState::Idle, 9999) };
        prop_assert_eq!(destination(&arrived, &all, &policy, now), None);
    }
}
