//! A request that comes while an agent's old process ends.

use serde_json::{Value, json};

use super::{SlowToEnd, answer, logins, prompts};
use crate::world::{World, until, until_eq};

/// The agent is back on `a` and kept there, and was told nothing.
#[track_caller]
fn check_move_gave_way(agent: &SlowToEnd) {
    let world = &agent.world;
    assert_eq!(until(|| logins(world, "start"), |starts| starts.len() == 2), ["a", "a"]);
    world.wait(&agent.pane, "idle,limited");
    assert_eq!(agent.agent("account"), "a");
    assert_eq!(agent.agent("kept_on"), "a");
    assert_eq!(prompts(world), ["one", "two"]);
}

#[test]
fn an_automatic_move_gives_way_to_a_keep() {
    let agent = SlowToEnd::moving_by_itself();
    let keeping = agent.begin("keep");
    agent.let_it_end();
    let kept = keeping.finish();
    assert!(kept.status == 0 && kept.stderr.contains("Kept on a"), "{kept:?}");
    check_move_gave_way(&agent);
}

#[test]
fn an_automatic_move_gives_way_to_a_keep_of_its_conversation() {
    let agent = SlowToEnd::moving_by_itself();
    let id = agent.world.conversation(&agent.pane);
    let keeping = agent.world.begin(&format!("keep --conversation claude:{id}"));
    agent.let_it_end();
    keeping.ok();
    check_move_gave_way(&agent);
}

#[test]
fn an_automatic_move_gives_way_to_the_key_that_keeps() {
    let agent = SlowToEnd::moving_by_itself();
    let host = agent.world.attach(100, 24);
    host.shows("claude · a");
    host.chord("k");
    host.shows("Kept on a");
    agent.let_it_end();
    check_move_gave_way(&agent);
}

#[test]
fn an_automatic_move_gives_way_to_a_keep_that_comes_after_an_upgrade() {
    let agent = SlowToEnd::moving_by_itself();
    super::upgrade(&agent.world);
    let keeping = agent.begin("keep");
    agent.let_it_end();
    keeping.ok();
    check_move_gave_way(&agent);
}

#[test]
fn a_move_during_an_automatic_one_has_the_last_word_if_it_succeeds() {
    let agent = SlowToEnd::moving_by_itself();
    agent.world.account("claude", "c");
    let moving = agent.begin("move --account c");
    agent.let_it_end();
    let moved = answer(moving);
    let account = if moved.status == 0 { "c" } else { "b" };
    assert_eq!(agent.answering_login(), account, "{moved:?}");
}

#[test]
fn a_sleep_during_an_automatic_move_is_not_undone_by_it() {
    let agent = SlowToEnd::moving_by_itself();
    let sleeping = agent.begin("sleep");
    agent.let_it_end();
    sleeping.ok();
    // Time for a move that was not dropped to show itself.
    agent.world.agent("codex");
    assert_eq!(agent.process(), "sleeping");
}

#[test]
fn a_restart_for_a_switch_gives_way_to_a_keep() {
    let agent = SlowToEnd::new("");
    let selecting = agent.world.begin("account select claude b --restart");
    agent.await_hang_up();
    let keeping = agent.begin("keep");
    agent.let_it_end();
    selecting.ok();
    let kept = keeping.finish();
    assert!(kept.status == 0 && kept.stderr.contains("Kept on a"), "{kept:?}");
    assert_eq!(agent.answering_login(), "a");
    assert_eq!(agent.agent("kept_on"), "a");
}

#[test]
fn switching_back_during_the_restart_for_a_switch_leaves_the_agent_where_it_was() {
    let agent = SlowToEnd::new("");
    let selecting = agent.world.begin("account select claude b --restart");
    agent.await_hang_up();
    agent.world.ok("account select claude a");
    agent.let_it_end();
    selecting.ok();
    assert_eq!(agent.answering_login(), "a");
}

#[test]
fn a_wake_during_a_move_leaves_the_moves_status_true() {
    let agent = SlowToEnd::new("");
    let moving = agent.begin_ending("move --account b");
    let waking = agent.begin("wake");
    agent.let_it_end();
    waking.ok();
    agent.check_agrees_with(moving);
    assert_eq!(agent.agent("account"), agent.answering_login());
    assert_eq!(agent.world.logged("start").len(), 2);
}

#[test]
fn a_restart_during_a_move_leaves_the_moves_status_true() {
    let agent = SlowToEnd::new("");
    let moving = agent.begin_ending("move --account b");
    let restarting = agent.begin("restart");
    agent.let_it_end();
    answer(restarting);
    agent.check_agrees_with(moving);
    assert_eq!(agent.agent("account"), agent.answering_login());
}

#[test]
fn a_sleep_during_a_move_leaves_both_statuses_true() {
    let agent = SlowToEnd::new("");
    let moving = agent.begin_ending("move --account b");
    let sleeping = agent.begin("sleep");
    agent.let_it_end();
    let slept = sleeping.finish();
    agent.check_agrees_with(moving);
    let process = if slept.status == 0 { "sleeping" } else { "running" };
    assert_eq!(agent.world.pane(&agent.pane)["process"], process, "{slept:?}");
}

#[test]
fn a_kill_during_a_move_fails_the_move_and_starts_nothing() {
    let agent = SlowToEnd::new("");
    let moving = agent.begin_ending("move --account b");
    let killing = agent.begin("kill");
    agent.let_it_end();
    killing.ok();
    let moved = moving.finish();
    assert!(moved.status != 0 && moved.stderr.contains(&agent.pane), "{moved:?}");
    assert_eq!(agent.world.json("panes"), json!([]));
    assert_eq!(logins(&agent.world, "start"), ["a"]);
}

#[test]
fn a_keep_during_a_move_binds_the_account_that_it_names() {
    let agent = SlowToEnd::new("");
    let moving = agent.begin_ending("move --account b");
    let keeping = agent.begin("keep");
    agent.let_it_end();
    let kept = keeping.finish();
    agent.check_agrees_with(moving);
    match agent.agent("kept_on").as_str() {
        Some(account) => assert!(kept.stderr.contains(&format!("Kept on {account}")), "{kept:?}"),
        None => assert!(kept.status != 0 && !kept.stderr.is_empty(), "{kept:?}"),
    }
}

#[test]
fn of_two_moves_at_once_the_last_that_succeeds_says_where_the_agent_is() {
    let agent = SlowToEnd::new("");
    agent.world.account("claude", "c");
    let first = agent.begin_ending("move --account b");
    let second = agent.begin("move --account c");
    agent.let_it_end();
    let first = first.finish();
    let second = second.finish();
    assert!(first.status == 0 || second.status == 0, "{first:?} {second:?}");
    assert_eq!(agent.answering_login(), if second.status == 0 { "c" } else { "b" });
    assert_eq!(logins(&agent.world, "start").contains(&json!("b")), first.status == 0, "{first:?}");
}

#[test]
fn a_prompt_during_a_move_goes_once_to_the_new_process() {
    let agent = SlowToEnd::new("");
    let moving = agent.begin_ending("move --account b");
    let prompting = agent.begin("prompt --wait two");
    agent.let_it_end();
    moving.ok();
    assert_eq!(prompting.ok(), "b to: two");
    assert_eq!(prompts(&agent.world), ["one", "two"]);
}

#[test]
fn a_release_during_the_move_of_a_kept_agent_is_not_undone_by_it() {
    let agent = SlowToEnd::new("");
    agent.begin("keep").ok();
    let moving = agent.begin_ending("move --account b");
    let releasing = agent.begin("release");
    agent.let_it_end();
    let released = answer(releasing);
    agent.check_agrees_with(moving);
    let kept_on = if released.status == 0 { Value::Null } else { agent.agent("account") };
    assert_eq!(agent.agent("kept_on"), kept_on, "{released:?}");
    assert_eq!(agent.world.column("kept", "/account").is_empty(), released.status == 0);
}

#[test]
fn the_same_move_twice_at_once_starts_one_process() {
    let agent = SlowToEnd::new("");
    let first = agent.begin_ending("move --account b");
    let second = agent.begin("move --account b");
    agent.let_it_end();
    first.ok();
    answer(second);
    assert_eq!(agent.answering_login(), "b");
    assert_eq!(logins(&agent.world, "start"), ["a", "b"]);
}

#[test]
fn a_convert_during_a_move_leaves_both_statuses_true() {
    let agent = SlowToEnd::new("");
    let moving = agent.begin_ending("move --account b");
    let converting = agent.begin("convert --yes");
    agent.let_it_end();
    let converted = answer(converting);
    agent.check_agrees_with(moving);
    let mode = if converted.status == 0 { "chat" } else { "terminal" };
    assert_eq!(agent.agent("mode"), mode, "{converted:?}");
    assert_eq!(agent.agent("account"), agent.answering_login());
}

#[test]
fn an_account_that_is_removed_during_a_move_to_it_is_left_with_no_agent() {
    let agent = SlowToEnd::new("");
    let moving = agent.begin_ending("move --account b");
    let removing = agent.world.begin("account remove claude b --yes");
    agent.let_it_end();
    let moved = answer(moving);
    let removed = answer(removing);
    assert!(moved.status == 0 || removed.status == 0, "{moved:?} {removed:?}");
    assert_eq!(logins(&agent.world, "start").contains(&json!("b")), moved.status == 0, "{moved:?}");
    agent.begin("wake").ok();
    let account = if removed.status == 0 { "a" } else { "b" };
    assert_eq!(agent.answering_login(), account, "{removed:?}");
}

#[test]
fn a_conversation_that_is_being_moved_opens_in_no_other_pane() {
    let agent = SlowToEnd::new("");
    let id = agent.world.conversation(&agent.pane);
    let moving = agent.begin_ending("move --account b");
    let resuming = agent.world.begin(&format!("new -d --agent claude --resume {id}"));
    agent.let_it_end();
    moving.ok();
    let resumed = resuming.finish();
    assert!(resumed.status == 3 && resumed.stderr.contains("already open"), "{resumed:?}");
    assert_eq!(agent.answering_login(), "b");
    assert_eq!(logins(&agent.world, "start"), ["a", "b"]);
}

#[test]
fn a_move_whose_command_is_killed_leaves_the_agent_running_as_its_label_says() {
    let agent = SlowToEnd::new("");
    drop(agent.begin_ending("move --account b"));
    agent.let_it_end();
    until_eq(|| agent.world.logged("start").len(), 2);
    let login = agent.answering_login();
    assert_eq!(agent.agent("account"), login);
}

#[test]
fn a_move_that_a_shutdown_cuts_off_says_so_or_has_happened() {
    let agent = SlowToEnd::new("");
    let moving = agent.begin_ending("move --account b");
    let stopping = agent.world.spawn("kill-server");
    stopping.ok();
    let moved = answer(moving);
    agent.let_it_end();
    let login = agent.answering_login();
    assert!(moved.status != 0 || login == "b", "{moved:?}");
    assert_eq!(agent.agent("account"), login);
}

#[test]
fn a_kept_agent_whose_move_a_power_cut_ends_comes_back_where_it_is_kept() {
    let agent = SlowToEnd::new("");
    agent.begin("keep").ok();
    let moving = agent.begin_ending("move --account b");
    agent.world.power_cut();
    agent.let_it_end();
    let moved = answer(moving);
    let login = agent.answering_login();
    assert!(moved.status != 0 || login == "b", "{moved:?}");
    assert_eq!(agent.world.column("kept", "/account"), [login]);
}

#[test]
fn a_move_during_a_restart_leaves_the_moves_status_true() {
    let agent = SlowToEnd::new("");
    let restarting = agent.begin_ending("restart");
    let moving = agent.begin("move --account b");
    agent.let_it_end();
    answer(restarting);
    agent.check_agrees_with(moving);
    assert_eq!(agent.agent("account"), agent.answering_login());
}

#[test]
fn a_keep_during_a_restart_onto_another_account_binds_the_one_that_it_names() {
    let agent = SlowToEnd::new("");
    agent.world.ok("account select claude b");
    let restarting = agent.begin_ending("restart");
    let keeping = agent.begin("keep");
    agent.let_it_end();
    restarting.ok();
    let kept = answer(keeping);
    let login = agent.answering_login();
    if kept.status == 0 {
        assert!(kept.stderr.contains(&format!("Kept on {login}")), "{kept:?}");
        assert_eq!(agent.agent("kept_on"), login);
    } else {
        assert_eq!(agent.agent("kept_on"), Value::Null);
    }
}

#[test]
fn a_kill_during_a_restart_fails_the_restart_and_starts_nothing() {
    let agent = SlowToEnd::new("");
    let restarting = agent.begin_ending("restart");
    let killing = agent.begin("kill");
    agent.let_it_end();
    killing.ok();
    assert_ne!(answer(restarting).status, 0);
    assert_eq!(agent.world.json("panes"), json!([]));
    assert_eq!(logins(&agent.world, "start"), ["a"]);
}

#[test]
fn a_wake_during_a_sleep_starts_one_process_once_the_old_one_has_ended() {
    let agent = SlowToEnd::new("");
    let sleeping = agent.begin_ending("sleep");
    let waking = agent.begin("wake");
    assert_eq!(logins(&agent.world, "start"), ["a"]);
    agent.let_it_end();
    answer(sleeping);
    waking.ok();
    assert_eq!(agent.process(), "running");
    assert_eq!(agent.answering_login(), "a");
    assert_eq!(logins(&agent.world, "start"), ["a", "a"]);
}

#[test]
fn a_move_during_a_sleep_leaves_the_moves_status_true() {
    let agent = SlowToEnd::new("");
    let sleeping = agent.begin_ending("sleep");
    let moving = agent.begin("move --account b");
    agent.let_it_end();
    answer(sleeping);
    agent.check_agrees_with(moving);
    assert_eq!(agent.agent("account"), agent.answering_login());
}

#[test]
fn a_prompt_during_a_sleep_wakes_the_agent_and_goes_once() {
    let agent = SlowToEnd::new("");
    let sleeping = agent.begin_ending("sleep");
    let prompting = agent.begin("prompt --wait two");
    agent.let_it_end();
    answer(sleeping);
    assert_eq!(prompting.ok(), "a to: two");
    assert_eq!(prompts(&agent.world), ["one", "two"]);
}

#[test]
fn a_conversation_is_not_resumed_while_the_process_of_its_closed_pane_is_ending() {
    let agent = SlowToEnd::new("");
    let world = &agent.world;
    let id = world.conversation(&agent.pane);
    agent.begin_ending("kill").ok();
    let resuming = world.begin(&format!("new -d --agent claude --resume {id}"));
    // This start was asked for later, and takes the same steps.
    world.agent("codex");
    assert_eq!(world.column("panes", "/agent/provider"), ["codex"]);
    agent.let_it_end();
    assert_eq!(world.prompt(&resuming.ok(), "two"), "a to: two");
}

#[test]
fn a_sleep_has_the_last_word_over_a_wake_and_a_prompt_that_came_before_it() {
    let agent = SlowToEnd::new("");
    let first = agent.begin_ending("sleep");
    let overruled = [agent.begin("wake"), agent.begin("prompt two")];
    let last = agent.begin("sleep");
    agent.let_it_end();
    first.ok();
    last.ok();
    for command in overruled {
        let ran = command.finish();
        assert!(ran.status == 3 && ran.stderr.contains("put to sleep"), "{ran:?}");
    }
    assert_eq!(agent.process(), "sleeping");
}

#[test]
fn an_automatic_move_gives_way_to_a_selection() {
    let agent = SlowToEnd::moving_by_itself();
    let world = &agent.world;
    world.account("claude", "c");
    world.fails("account select claude c --restart", 0, "1 running agent will restart on it");
    agent.let_it_end();
    assert_eq!(until(|| logins(world, "start"), |starts| starts.len() == 2), ["a", "c"]);
    until_eq(|| prompts(world), ["one", "two", "continue"]);
}

#[test]
fn a_refused_move_to_the_account_that_it_is_kept_on_brings_the_agent_and_the_keep_back() {
    let world = World::with_accounts();
    let pane = world.agent("claude");
    world.prompt(&pane, "one");
    world.write(world.home_of("claude", "b").join("refuses"), "");
    world.ok(&format!("keep -t {pane} --account b"));
    world.fails(&format!("move -t {pane} --account b"), 3, "its keep has come back with it");
    assert_eq!(world.prompt(&pane, "two"), "a to: two");
    assert_eq!(world.pane(&pane)["agent"]["kept_on"], "a");
}

#[test]
fn an_agent_that_was_kept_moved_and_released_follows_the_account_that_release_names() {
    let world = World::with_accounts();
    let pane = world.agent("claude --keep");
    world.prompt(&pane, "one");
    world.ok(&format!("move -t {pane} --account b"));
    world.fails(&format!("release -t {pane}"), 0, "follows the selected account, a.");
    world.ok(&format!("restart -t {pane}"));
    assert_eq!(world.prompt(&pane, "two"), "a to: two");
}

#[test]
fn selecting_a_separate_account_promises_no_restart_of_a_shared_conversation() {
    let world = World::with_accounts();
    let pane = world.agent("claude");
    world.prompt(&pane, "one");
    world.ok("account add claude apart --separate --no-login");
    assert_eq!(world.run("account select claude apart --restart").stderr, "apart is selected for claude.\n");
}
