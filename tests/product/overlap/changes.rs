//! Whoever waits or listens sees every change, and gets an answer.

use serde_json::Value;

use super::{SlowToEnd, answer, prompts};
use crate::background::Background;
use crate::world::{World, until, until_eq};

/// The names of the events so far that are among `wanted`.
fn names(reader: &Background, wanted: &[&str]) -> Vec<Value> {
    let all = reader.events().into_iter().map(|event| event["event"].clone());
    all.filter(|name| wanted.iter().any(|wanted| name == wanted)).collect()
}

#[test]
fn wait_sees_the_end_of_a_turn_though_a_queued_prompt_begins_the_next_at_once() {
    let world = World::new();
    let pane = world.agent("codex");
    world.ok(&format!("prompt -t {pane} slow"));
    // Its turn ends in `error`, so there is only one `done` to see.
    let queued = world.begin(&format!("prompt -t {pane} fail"));
    let waiting = world.begin(&format!("wait -t {pane} --until done"));
    world.write("go", "");
    assert_eq!(waiting.ok(), "done");
    queued.ok();
    world.wait(&pane, "error");
}

#[test]
fn events_and_hooks_tell_each_of_several_turns_that_follow_at_once() {
    let world = World::new();
    world.configure("[hooks]\ndone = 'echo $ORCA_STATE >> ~/hooked'");
    let pane = world.agent("claude");
    let reader = world.follow_events();
    world.ok(&format!("prompt -t {pane} slow"));
    let second = world.begin(&format!("prompt -t {pane} --wait second"));
    let third = world.begin(&format!("prompt -t {pane} --wait third"));
    world.write("go", "");
    assert_eq!(second.ok(), "own to: second");
    assert_eq!(third.ok(), "own to: third");
    until_eq(|| names(&reader, &["working", "done"]), ["working", "done"].repeat(3));
    until_eq(|| world.read("hooked"), "done\n".repeat(3));
}

#[test]
fn wait_events_and_hooks_see_a_limit_that_an_automatic_move_ends_at_once() {
    let hooks = "[hooks]\nlimited = 'echo $ORCA_ACCOUNT > ~/limit'\nmoved = 'echo $ORCA_ACCOUNT > ~/moved'";
    let agent = SlowToEnd::new(&format!("[balance]\nmove = 'auto'\n{hooks}"));
    let world = &agent.world;
    agent.let_it_end();
    let reader = world.follow_events();
    let waiting = agent.begin("wait --until limited");
    world.write(world.home_of("claude", "a").join("limited"), "");
    world.type_line(&agent.pane, "two");
    assert_eq!(waiting.ok(), "limited");
    until_eq(|| names(&reader, &["limited", "moved", "done"]), ["limited", "moved", "done"]);
    until_eq(|| [world.read("limit"), world.read("moved")], ["a\n", "b\n"]);
}

#[test]
fn a_move_that_meets_an_upgrade_is_one_event_and_one_hook() {
    let agent = SlowToEnd::new("[hooks]\nmoved = 'echo $ORCA_PREVIOUS $ORCA_ACCOUNT >> ~/hooked'");
    let reader = agent.world.follow_events();
    let moving = agent.begin_ending("move --account b");
    super::upgrade(&agent.world);
    agent.let_it_end();
    moving.ok();
    agent.answering_login();
    until_eq(|| names(&reader, &["missed", "moved", "working"]), ["moved", "working"]);
    until_eq(|| agent.world.read("hooked"), "a b\n");
}

#[test]
fn a_wait_for_the_exit_does_not_take_a_move_for_one() {
    let agent = SlowToEnd::new("");
    let waiting = agent.begin("wait --until exited,blocked");
    let moving = agent.begin_ending("move --account b");
    agent.let_it_end();
    moving.ok();
    agent.begin("prompt ask").ok();
    assert_eq!(waiting.ok(), "blocked");
}

#[test]
fn commands_that_wait_on_a_pane_fail_when_it_is_killed() {
    let world = World::new();
    let pane = world.agent("claude");
    let turn = world.begin(&format!("prompt -t {pane} --wait slow"));
    world.wait(&pane, "working");
    let queued = world.begin(&format!("prompt -t {pane} two"));
    let waiting = world.begin(&format!("wait -t {pane} --until done"));
    world.ok(&format!("kill -t {pane}"));
    for command in [turn, queued, waiting] {
        assert_ne!(answer(command).status, 0);
    }
    assert_eq!(prompts(&world), ["slow"]);
}

#[test]
fn a_turn_that_is_cut_off_fails_its_prompt_and_the_next_says_whether_it_went() {
    for line in ["restart", "move --account b", "sleep"] {
        let world = World::with_accounts();
        let pane = world.agent("claude");
        let turn = world.begin(&format!("prompt -t {pane} --wait slow"));
        until(|| prompts(&world), |prompts| !prompts.is_empty());
        let queued = world.begin(&format!("prompt -t {pane} --wait two"));
        world.ok(&format!("{line} -t {pane}"));
        let cut_off = answer(turn);
        assert!(cut_off.status != 0 && cut_off.stdout.is_empty(), "{line}: {cut_off:?}");
        let next = answer(queued);
        world.prompt(&pane, "three");
        if next.status == 0 {
            assert!(next.stdout.ends_with("to: two\n"), "{line}: {next:?}");
            assert_eq!(prompts(&world), ["slow", "two", "three"], "{line}");
        } else {
            assert_eq!(prompts(&world), ["slow", "three"], "{line}");
        }
    }
}
