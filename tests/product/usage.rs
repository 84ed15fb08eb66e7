//! Readings, placement, and moves at the line and at the limit.

use serde_json::Value;

use crate::world::{World, until_eq};

/// The System default is signed out, so only `a` and `b` count.
fn balanced(provider: &str, settings: &str, used: [&str; 2]) -> World {
    let world = World::with_accounts();
    world.configure(&format!("[balance]\n{settings}"));
    std::fs::remove_file(world.path(&format!(".{provider}/login"))).unwrap();
    for (name, used) in ["a", "b"].into_iter().zip(used) {
        world.write(world.home_of(provider, name).join("usage"), used);
    }
    world
}

fn turns(world: &World) -> Vec<String> {
    world
        .logged("turn")
        .iter()
        .map(|turn| format!("{} on {}", turn["prompt"].as_str().unwrap(), turn["login"].as_str().unwrap()))
        .collect()
}

#[test]
fn readings_show_on_the_pane_and_in_usage_and_outlive_the_server() {
    let world = balanced("codex", "", ["93", "nonsense"]);
    let pane = world.agent("codex");
    world.prompt(&pane, "one");
    world.attach(100, 24).shows("codex · a · follows · 93%!");
    let text = world.ok("usage");
    assert!(
        text.contains("█████████░  93%! resets")
            && text.contains("usage unknown; the last try to read it failed")
            && !text.contains(" 0%"),
        "{text}"
    );
    world.ok("kill-server");
    let window = world.json("usage")[4]["windows"][0].clone();
    assert!(
        window["used_percent"] == 93.0
            && window["window_minutes"] == 300
            && window["resets_at"].is_string()
            && window["read_at"].is_string()
    );
}

#[test]
fn agents_that_start_together_spread_out_and_say_why() {
    let world = balanced("claude", "place = true", ["30", "10"]);
    let starts: Vec<_> = (0..5).map(|_| world.command("new -d --agent claude").spawn().unwrap()).collect();
    assert!(starts.into_iter().all(|start| {
        String::from_utf8_lossy(&start.wait_with_output().unwrap().stderr).contains("the longest runway")
    }));
    assert_eq!(world.column("panes", "/agent/account"), ["b", "a", "b", "a", "b"]);
}

#[test]
fn with_every_account_at_the_line_a_start_stays_on_the_selection() {
    let world = balanced("codex", "place = true", ["96", "91"]);
    world.fails("new -d --agent codex", 0, "the first was to free up in");
    assert_eq!(world.column("panes", "/agent/account"), ["a"]);
}

#[test]
fn at_the_line_a_move_is_offered_and_one_chord_takes_it() {
    let world = balanced("claude", "move = 'offer'\nidle_seconds = 0", ["95", "10"]);
    let pane = world.agent("claude -- --model x");
    let host = world.attach(100, 30);
    world.prompt(&pane, "one");
    host.shows("Continue on b");
    host.chord("m");
    host.shows("done · claude · b · follows");
    world.prompt(&pane, "two");
    assert_eq!(turns(&world), ["one on a", "two on b"]);
}

#[test]
fn no_move_is_made_until_a_background_task_has_ended() {
    let world = balanced("claude", "move = 'auto'\nidle_seconds = 0", ["95", "10"]);
    let busy = world.agent("claude");
    let free = world.agent("claude");
    world.prompt(&busy, "background");
    until_eq(|| world.pane(&free)["agent"]["account"].clone(), "b");
    assert_eq!(world.pane(&busy)["agent"]["account"], "a");
    world.write("go", "");
    until_eq(|| world.pane(&busy)["agent"]["account"].clone(), "b");
    assert!(world.read(world.state("logs/server.log")).contains(&format!("{busy} moved to b: a reached the line")));
}

#[test]
fn with_every_account_at_its_limit_nothing_loops() {
    let world = balanced("codex", "move = 'auto'", ["10", "10"]);
    let pane = world.agent("codex");
    for name in ["a", "b"] {
        world.write(world.home_of("codex", name).join("limited"), "");
    }
    world.fails(&format!("prompt -t {pane} --wait one"), 1, "usage limit");
    world.attach(140, 24).shows("limited · codex · b · follows · resets in");
    world.ok("usage");
    assert_eq!((turns(&world), world.logged("start").len()), (vec!["one on a".into(), "continue on b".into()], 2));
}

#[test]
fn a_move_whose_resume_fails_goes_back_and_is_not_tried_again() {
    let world = balanced("claude", "move = 'auto'\nidle_seconds = 0", ["95", "10"]);
    world.write(world.home_of("claude", "b").join("refuses"), "");
    let pane = world.agent("claude");
    world.prompt(&pane, "one");
    until_eq(|| world.logged("start").len(), 3);
    assert_eq!(world.prompt(&pane, "two"), "a to: two");
    assert_eq!(
        world.logged("start").iter().map(|start| start["login"].clone()).collect::<Vec<Value>>(),
        ["a", "b", "a"]
    );
}

#[test]
fn after_a_reset_continue_is_sent_once_only_if_asked_for_and_not_to_a_cli_that_does_it_itself() {
    for (provider, settings, sends) in [
        ("codex", "", false),
        ("codex", "continue_after_reset = true", true),
        ("claude", "continue_after_reset = true", false),
    ] {
        let world = balanced(provider, settings, ["10", "10"]);
        let pane = world.agent(provider);
        let home = world.home_of(provider, "a");
        world.write(home.join("limited"), "");
        world.write(home.join("resets_at"), &(jiff::Timestamp::now().as_second() + 4).to_string());
        world.fails(&format!("prompt -t {pane} --wait one"), 1, "usage limit");
        std::fs::remove_file(home.join("limited")).unwrap();
        let state = if sends { "done" } else { "idle" };
        until_eq(|| world.pane(&pane)["agent"]["state"].clone(), state);
        world.prompt(&pane, "two");
        assert_eq!(turns(&world).len(), 2 + usize::from(sends), "{provider} {settings}");
    }
}
