use jiff::{SignedDuration, Timestamp};

use super::*;
use crate::accounts::refused::{RefusedRestore, RefusedRestores};
use crate::accounts::switching::left_behind;

fn project(path: &str, account: &str) -> Project {
    Project::naming(path.into(), crate::protocol::Provider::CLAUDE, account)
}

#[test]
fn each_way_of_choosing_an_account_outranks_the_next() {
    let mut world = World::new();
    for name in ["placed", "project", "pinned", "asked", "pane"] {
        world.add(name);
    }
    let mut record = LaunchRecord::new(Provider::CLAUDE, "/project".into(), Vec::new());
    let chosen =
        |world: &World, record: &LaunchRecord| world.resolve(record, None).unwrap().account().unwrap().to_string();
    assert_eq!(chosen(&world, &record), "a");
    world.placement = Some(id("placed"));
    assert_eq!(chosen(&world, &record), "placed");
    world.projects.push(project("/project", "project"));
    assert_eq!(chosen(&world, &record), "project");
    record.pinned = Some(id("pinned"));
    assert_eq!(chosen(&world, &record), "pinned");
    record.conversation = Some(id("one"));
    world.disk.transcripts.insert(("/separate".into(), id("one")));
    assert_eq!(chosen(&world, &record), "separate");
    record.asked_account = Some("asked".into());
    assert_eq!(chosen(&world, &record), "asked");
    record.asked_account = None;
    record.keep = Some(world.ledger.new_keep(&id("pane"), DEFAULT_HOME.as_ref(), None));
    assert_eq!(chosen(&world, &record), "pane");
    world.ledger.keep_conversation(record.clone(), world.ledger.new_keep(&id("b"), DEFAULT_HOME.as_ref(), None));
    assert_eq!(chosen(&world, &record), "b");
}

#[test]
fn the_longest_project_wins_by_whole_folders_and_through_links() {
    let mut world = World::new();
    world.select("b");
    world.projects = vec![project("/work/sub/deep", "default"), project("/work", "a")];
    let started = ["/work/sub", "/link", "/work2", "/work/sub/deep/x"]
        .map(|cwd| world.open(PANE, |record| record.cwd = cwd.into()).unwrap());
    assert_eq!(started, ["a", "a", "b", "default"]);
}

#[test]
fn an_account_that_contradicts_a_keep_is_refused_and_move_is_named() {
    let mut world = World::with_kept();
    world.ledger.close(PANE);
    let asked = world.open(PANE, |record| {
        record.conversation = Some(id("one"));
        record.asked_account = Some("b".into());
    });
    assert_refused(asked, &["kept on \"a\"", "orca-tui move"]);
}

#[test]
fn a_kept_conversation_is_refused_rather_than_run_elsewhere() {
    type Break = fn(&mut World);
    let faults: [(Break, &[&str]); 5] = [
        (
            |world| {
                world.disk.missing_homes.insert("/a".into());
            },
            &["\"a\"", "is missing", "account login claude a", "release"],
        ),
        (
            |world| world.ledger.accounts_mut().unwrap().saved.retain(|saved| &*saved.name != "a"),
            &["\"a\"", "no longer saved"],
        ),
        (|world| world.disk.transcripts.clear(), &["\"a\"", "transcript is gone"]),
        (|world| world.ledger.being_removed.push(id("a")), &["\"a\"", "being removed"]),
        (|world| world.forced_home = Some("/b".into()), &["\"a\"", "/b"]),
    ];
    for (fault, words) in faults {
        let mut world = World::with_kept();
        world.select("b");
        fault(&mut world);
        assert_refused(world.start(PANE, None), words);
    }
}

#[test]
fn an_agent_whose_accounts_were_lost_waits_for_a_new_selection() {
    let mut world = World::new();
    world.open(PANE, |_| {}).unwrap();
    world.ledger.accounts = Arc::default();
    assert_refused(world.start(PANE, None), &["no longer saved", "account select"]);
    world.select("default");
    assert_eq!(world.start(PANE, None), on("default"));
}

#[test]
fn an_unreadable_index_stops_resumes_only() {
    let mut world = World::with_kept();
    world.ledger.load_index(Err(unreadable()));
    assert_refused(world.start(PANE, None), &["kept index is unavailable"]);
    assert_eq!(world.open(PaneId(2), |_| {}), on("a"));
}

#[test]
fn a_keep_on_the_system_default_is_for_that_home() {
    let mut world = World::with_kept();
    assert_eq!(world.start(PANE, Some("default")), on("default"));
    world.default_home = "/elsewhere".into();
    assert_refused(world.start(PANE, None), &["/default", "/elsewhere", "CLAUDE_CONFIG_DIR"]);
}

#[test]
fn an_agent_with_no_turn_starts_fresh_with_its_keep() {
    let mut world = World::new();
    let keep_unused = |record: &mut LaunchRecord| {
        record.conversation = Some(id("unused"));
        record.asked_to_keep = true;
    };
    world.open(PANE, keep_unused).unwrap();
    world.select("b");
    let resolved = world.resolve(world.ledger.record(PANE).unwrap(), None).unwrap();
    assert_eq!((resolved.account(), resolved.opening()), (Some(&id("a")), &Opening::Fresh));
}

#[test]
fn no_conversation_moves_to_or_from_a_separate_account() {
    let mut world = World::with_kept();
    assert_refused(world.start(PANE, Some("separate")), &["separate and shares no conversations"]);
    world.select("separate");
    world.open(PaneId(2), |_| {}).unwrap();
    world.take_turn(PaneId(2), "two");
    world.select("a");
    assert_refused(world.start(PaneId(2), Some("a")), &["separate and shares no conversations"]);
    assert_eq!(world.start(PaneId(2), None), on("separate"));
}

#[test]
fn a_folder_that_no_account_owns_is_an_unknown_account() {
    let mut world = World::new();
    let started = ["/nobody", "/b"].map(|home| {
        world.forced_home = Some(home.into());
        world.open(PANE, |_| {}).unwrap()
    });
    assert_eq!(started, ["unknown", "b"]);
}

#[test]
fn a_move_holds_until_the_user_next_selects() {
    let mut world = World::new();
    world.open(PANE, |_| {}).unwrap();
    assert_eq!([world.start(PANE, Some("b")), world.start(PANE, None)], [on("b"), on("b")]);
    world.select("a");
    assert_eq!(world.start(PANE, None), on("a"));
}

#[test]
fn only_an_agent_that_follows_is_left_behind_by_a_switch() {
    let mut world = World::with_kept();
    world.projects.push(project("/work", "a"));
    world.open(PaneId(2), |record| record.cwd = "/work".into()).unwrap();
    world.open(PaneId(3), |_| {}).unwrap();
    let behind = |world: &World| {
        let records = world.ledger.records.panes.values();
        records
            .map(|record| left_behind(record.account.as_ref(), world.resolve(record, None).unwrap().chosen()).is_some())
            .collect::<Vec<_>>()
    };
    world.select("b");
    assert_eq!(behind(&world), [false, false, true]);
    world.select("a");
    assert_eq!(behind(&world), [false; 3]);
}

#[test]
fn the_gate_refuses_at_the_limit_and_under_pressure_but_never_a_shell_for_memory() {
    let load = |other_processes, pressure: Option<&str>| gate::Load {
        other_processes,
        max_panes: 2,
        memory_pressure: pressure.map(Into::into),
    };
    let cases = [
        (load(1, None), false),
        (load(2, None), true),
        (load(1, Some("short")), false),
        (load(1, Some("short")), true),
    ];
    assert_eq!(cases.map(|(load, is_shell)| gate::admit(&load, is_shell).is_ok()), [true, false, false, true]);
}

#[test]
fn refused_restores_are_one_per_conversation_the_newest_32_for_14_days() {
    let mut refused = RefusedRestores::default();
    let start = Timestamp::UNIX_EPOCH;
    for number in (0..40).chain([39]) {
        let conversation = id(&format!("c{number}"));
        let time = start + SignedDuration::from_hours(number);
        refused.add(RefusedRestore {
            provider: Provider::CODEX,
            conversation,
            cwd: "/".into(),
            reason: "full".into(),
            time,
        });
    }
    let held_after = |hours| {
        refused
            .current(start + SignedDuration::from_hours(hours))
            .map(|entry| entry.conversation.to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(held_after(40), (8..40).rev().map(|number| format!("c{number}")).collect::<Vec<_>>());
    assert_eq!(held_after(38 + 14 * 24), ["c39", "c38"]);
}
