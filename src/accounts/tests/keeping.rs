use jiff::{SignedDuration, Timestamp};

use super::*;

#[test]
fn a_keep_marks_the_record_at_once_and_the_index_when_the_id_is_known() {
    let mut world = World::new();
    world.open(PANE, |_| {}).unwrap();
    world.keep(PANE, "a");
    assert_eq!((world.status(PANE), world.kept().len()), (KeepStatus::Kept, 0));
    world.take_turn(PANE, "one");
    assert_eq!(world.kept(), ["one on a"]);
}

#[test]
fn a_keep_outlasts_a_switch_a_reboot_and_its_pane_but_a_fork_follows() {
    let mut world = World::with_kept();
    world.select("b");
    world.ledger.close(PANE);
    world.reboot();
    assert_eq!(world.resume(PaneId(2), "one"), on("a"));
    assert_eq!(world.open(PaneId(3), |record| record.fork_of = Some(id("one"))), on("b"));
    world.take_turn(PaneId(3), "fork");
    assert_eq!(world.kept(), ["one on a"]);
}

#[test]
fn a_keep_goes_with_a_new_id_and_releasing_any_of_the_chain_releases_all() {
    let mut world = World::with_kept();
    world.take_turn(PANE, "two");
    assert_eq!(world.kept(), ["one on a", "two on a"]);
    world.ledger.release_conversation(&conversation("one"));
    world.reboot();
    assert_eq!((world.status(PANE), world.kept().len()), (KeepStatus::Follows, 0));
}

#[test]
fn resuming_a_conversation_that_is_kept_elsewhere_shows_as_kept_from_the_next_start() {
    let mut world = World::with_kept();
    world.ledger.close(PANE);
    let keep_on_b = |record: &mut LaunchRecord| {
        record.asked_account = Some("b".into());
        record.asked_to_keep = true;
    };
    world.open(PANE, keep_on_b).unwrap();
    world.take_turn(PANE, "two");
    world.take_turn(PANE, "one");
    assert_eq!(
        (world.status(PANE), world.kept()),
        (KeepStatus::KeptNextStart, vec!["one on a".into(), "two on b".into()])
    );
    assert_eq!(world.start(PANE, None), on("a"));
}

#[test]
fn a_new_id_inherits_no_keep_from_an_account_that_the_process_is_not_on() {
    let mut world = World::with_kept();
    world.keep(PANE, "b");
    world.take_turn(PANE, "two");
    assert_eq!((world.status(PANE), world.kept()), (KeepStatus::Follows, vec!["one on b".into()]));
}

#[test]
fn a_moved_keep_is_kept_there_and_comes_back_if_the_cli_refuses() {
    let mut world = World::with_kept();
    let before = world.ledger.record(PANE).unwrap().clone();
    assert_eq!((world.start(PANE, Some("b")), world.kept()), (on("b"), vec!["one on b".into()]));
    world.ledger.go_back(PANE, &before);
    assert_eq!((world.start(PANE, None), world.kept()), (on("a"), vec!["one on a".into()]));
}

#[test]
fn changes_wait_while_the_index_is_unavailable_and_apply_at_the_next_good_read() {
    let mut world = World::with_kept();
    let on_disk = (**world.ledger.index().unwrap()).clone();
    world.open(PaneId(2), |_| {}).unwrap();
    world.take_turn(PaneId(2), "two");
    world.ledger.load_index(Err(unreadable()));
    world.ledger.release_pane(PANE);
    world.keep(PaneId(2), "b");
    assert!(world.ledger.index().is_err());
    world.ledger.load_index(Ok(on_disk));
    assert_eq!(world.kept(), ["two on b"]);
}

#[test]
fn a_release_that_waited_for_the_index_takes_the_keep_from_the_rest_of_its_chain() {
    let mut world = World::with_kept();
    world.take_turn(PANE, "two");
    // Only the index says that "one" is in that chain.
    std::sync::Arc::make_mut(&mut world.ledger.records).closed.clear();
    let on_disk = (**world.ledger.index().unwrap()).clone();
    world.ledger.load_index(Err(unreadable()));
    world.ledger.release_conversation(&conversation("one"));
    world.ledger.load_index(Ok(on_disk));
    assert_eq!((world.status(PANE), world.kept().len()), (KeepStatus::Follows, 0));
}

#[test]
fn a_keep_that_is_dropped_for_absence_does_not_come_back_from_the_archive() {
    let mut world = World::with_kept();
    world.ledger.close(PANE);
    let records = std::sync::Arc::make_mut(&mut world.ledger.records);
    records.copy_to_archive();
    assert!(records.drop_archived());
    for day in [0, 8] {
        let now = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * day);
        world.ledger.sweep(&[(conversation("one"), Transcript::Absent)], now);
    }
    world.ledger.load_index(Ok((**world.ledger.index().unwrap()).clone()));
    assert!(world.kept().is_empty());
}

#[test]
fn changes_that_the_index_has_already_leave_the_records_fit_to_rebuild_it() {
    let mut world = World::with_kept();
    let before = (**world.ledger.index().unwrap()).clone();
    world.ledger.load_index(Err(unreadable()));
    world.ledger.release_pane(PANE);
    world.keep(PANE, "a");
    let records_with_changes = world.ledger.records.clone();
    world.ledger.load_index(Ok(before));
    let after = (**world.ledger.index().unwrap()).clone();

    // The server stopped between saving the index and saving the records.
    world.ledger.records = records_with_changes;
    world.ledger.load_index(Ok(after));
    world.ledger.load_index(Ok(KeptIndex::default()));
    assert_eq!(world.kept(), ["one on a"]);
}

#[test]
fn an_empty_index_is_rebuilt_from_the_records_of_open_and_closed_panes() {
    let mut world = World::with_kept();
    world.take_turn(PANE, "two");
    world.ledger.load_index(Ok(KeptIndex::default()));
    assert_eq!(world.kept(), ["one on a", "two on a"]);
}

#[test]
fn a_rebuilt_index_is_not_misled_by_the_record_that_a_typed_agent_left_behind() {
    let mut world = World::with_kept();
    world.resume(PaneId(2), "one").unwrap();
    world.start(PaneId(2), Some("b")).unwrap();
    world.ledger.load_index(Ok(KeptIndex::default()));
    assert_eq!(world.kept(), ["one on b"]);
}

#[test]
fn a_newer_index_reads_as_nothing_kept_and_takes_no_change() {
    let mut world = World::with_kept();
    world.ledger.load_index(Err(Unusable::Newer("index".into(), 9, "{}".into())));
    assert!(world.kept().is_empty());
    assert!(world.ledger.check_keeps_can_change().unwrap_err().message.contains("newer"));
}

#[test]
fn only_a_week_of_definite_absence_drops_a_keep() {
    let mut world = World::with_kept();
    world.ledger.close(PANE);
    let mut after_days = |days: i64, found: Transcript| {
        world
            .ledger
            .sweep(&[(conversation("one"), found)], Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * days));
        world.reboot();
        world.kept().len()
    };
    assert_eq!(after_days(0, Transcript::Absent), 1);
    assert_eq!(after_days(6, Transcript::Found("/one".into())), 1);
    assert_eq!(after_days(8, Transcript::Absent), 1);
    assert_eq!(after_days(20, Transcript::Unreadable("denied".into())), 1);
    assert_eq!(after_days(21, Transcript::Absent), 0);
}

#[test]
fn trimming_old_records_skips_the_kept_ones() {
    let mut world = World::with_kept();
    for number in 0..300 {
        world.open(PANE, |_| {}).unwrap();
        world.take_turn(PANE, &format!("other{number}"));
    }
    assert_eq!(world.ledger.records.closed.len(), 201);
    assert!(world.ledger.records.of(&conversation("one")).is_some());
}

#[test]
fn removing_an_account_releases_its_keeps_and_selects_the_default() {
    let mut world = World::with_kept();
    world.ledger.remove_account(&id("a")).unwrap();
    assert_eq!((world.start(PANE, None), world.kept().len()), (on("default"), 0));
}
