//! Selecting another account while agents run.

use crate::host::Host;
use crate::world::{World, until_eq};

/// An agent that has had a turn on `a`, and is being asked about `b`.
fn switched() -> (World, String, Host) {
    let world = World::with_accounts();
    let pane = world.agent("claude");
    world.prompt(&pane, "one");
    let host = world.attach(100, 30);
    world.ok("account select claude b");
    host.shows("C-b r Restart  C-b k Keep old account  C-b R Always restart");
    (world, pane, host)
}

#[test]
fn the_prompt_changes_nothing_takes_no_keys_and_escape_only_dismisses_it() {
    let (world, pane, host) = switched();
    host.send("rkRyes\r");
    until_eq(|| world.logged("turn").last().unwrap()["prompt"].clone(), "rkRyes");
    host.shows("done · claude · a · follows");
    host.send("\x1b");
    host.hides("Account switched");
    assert_eq!((world.prompt(&pane, "still"), world.logged("start").len()), ("a to: still".into(), 1));
}

#[test]
fn restart_waits_for_the_draft_to_go_and_keeps_the_conversation() {
    let (world, pane, host) = switched();
    host.send("draft\x02r");
    host.shows("restarts on the selected");
    assert_eq!(world.logged("start").len(), 1);
    host.send("\x03");
    host.shows("idle · claude · b · follows");
    world.prompt(&pane, "two");
    assert_eq!(world.logged("turn")[1]["history"][0], "one");
}

#[test]
fn keeping_or_switching_back_dismisses_the_prompt_and_releasing_brings_it_back() {
    let (world, _, host) = switched();
    host.chord("k");
    assert!(!host.shows("claude · a · kept").contains("Account switched"));
    host.chord("K");
    host.shows("Account switched");
    world.ok("account select claude a");
    host.hides("Account switched");
}

#[test]
fn always_restart_is_written_to_the_config_beside_the_users_own_words() {
    let (world, _, host) = switched();
    world.configure("# mine\nmouse = true\n");
    host.chord("R");
    host.shows("claude · b · follows");
    until_eq(
        || world.read(".config/orca-tui/config.toml"),
        "# mine\nmouse = true\n\n[agents]\non_switch = \"restart\"\n",
    );
}

#[test]
fn select_restart_leaves_out_kept_and_project_agents_and_waits_for_a_working_one() {
    let world = World::with_accounts();
    world.configure("[[project]]\npath = '~/tmp'\ncodex = 'a'");
    for launch in ["codex", "codex --keep", "codex -c tmp"] {
        world.agent(launch);
    }
    let working = world.agent("codex");
    let cancelled = world.agent("claude");
    for pane in [&working, &cancelled] {
        world.ok(&format!("prompt -t {pane} slow"));
    }
    world.fails("account select codex b --restart", 0, "2 running agents");
    world.ok("account select claude b --restart");
    world.ok("account select claude a");
    until_eq(|| world.column("panes", "/agent/account"), ["b", "a", "a", "a", "a"]);
    world.write("go", "");
    until_eq(|| world.column("panes", "/agent/account"), ["b", "a", "a", "b", "a"]);
    world.wait(&cancelled, "done");
}
