//! Keeps, and every state of the files that hold them.

use std::fs;

use serde_json::json;

use crate::world::{World, until_eq};

const INDEX: &str = "agent-kept-conversations.json";

/// A Codex agent that has had a turn, is kept on `a`, and would otherwise go to `b`.
fn kept_agent() -> (World, String) {
    let world = World::with_accounts();
    let pane = world.agent("codex");
    world.prompt(&pane, "one");
    assert!(!world.state(INDEX).exists());
    world.ok(&format!("keep -t {pane}"));
    world.ok("account select codex b");
    (world, pane)
}

#[test]
fn a_keep_is_on_disk_when_it_returns_even_before_there_is_an_id() {
    let world = World::with_accounts();
    let pane = world.agent("codex");
    world.ok("account select codex b");
    world.ok(&format!("keep -t {pane}"));
    world.power_cut();
    assert_eq!(world.prompt(&pane, "first"), "a to: first");
    assert_eq!(
        world.json("kept"),
        json!([{"provider": "codex", "conversation": world.conversation(&pane), "account": "a"}])
    );
}

#[test]
fn among_hundreds_of_keeps_each_change_survives_a_power_cut_and_a_lost_index() {
    let (world, pane) = kept_agent();
    let name = |number: u32| format!("00000000-0000-4000-8000-{number:012}");
    let keep = |number| {
        world.write(world.home_of("claude", "a").join(format!("projects/folder/{}.jsonl", name(number))), "");
        world.ok(&format!("keep --conversation claude:{} --account a", name(number)));
    };
    let is_kept = |number| world.column("kept", "/conversation").contains(&json!(name(number)));
    for number in 0..300 {
        keep(number);
    }
    assert!(world.state("launch-archive.json").exists());
    keep(300);
    world.ok(&format!("release --conversation claude:{}", name(0)));
    for loses_index in [false, true] {
        world.power_cut();
        if loses_index {
            fs::write(world.state(INDEX), "{").unwrap();
        }
        world.ok("start-server");
        assert!(is_kept(300) && is_kept(1) && !is_kept(0));
        assert_eq!(world.column("kept", "/conversation").len(), 301);
    }
    assert_eq!(world.prompt(&pane, "two"), "a to: two");
}

#[test]
fn a_keep_outlasts_restart_sleep_and_its_pane_and_needs_no_pane_to_change() {
    let (world, pane) = kept_agent();
    let id = world.conversation(&pane);
    for command in ["restart", "sleep", "wake"] {
        world.ok(&format!("{command} -t {pane}"));
    }
    assert_eq!(world.prompt(&pane, "two"), "a to: two");
    world.ok(&format!("kill -t {pane}"));
    world.fails(&format!("new -d --agent codex --resume {id} --account b"), 3, "move");
    for (change, login) in [("keep", "a"), ("release", "b"), ("keep --account default", "own")] {
        world.ok(&format!("{change} --conversation codex:{id}"));
        let pane = world.agent("codex -- resume --last");
        assert_eq!(world.prompt(&pane, "again"), format!("{login} to: again"));
        world.ok(&format!("kill -t {pane}"));
    }
}

#[test]
fn a_keep_follows_clear_and_yields_to_a_conversation_that_is_kept_elsewhere() {
    let world = World::with_accounts();
    let other = world.agent("claude --account b");
    world.prompt(&other, "elsewhere");
    let elsewhere = world.conversation(&other);
    world.ok(&format!("kill -t {other}"));
    let pane = world.agent("claude --keep");
    world.prompt(&pane, "one");
    let first = world.conversation(&pane);
    world.type_line(&pane, "/clear");
    until_eq(|| world.column("kept", "/account").len(), 3);
    world.type_line(&pane, &format!("/resume {elsewhere}"));
    world.attach(100, 24).shows("claude · a · kept on b from its next start");
    assert_eq!(world.pane(&pane)["agent"]["keep"], "kept-next-start");
    world.ok(&format!("release --conversation claude:{first}"));
    assert_eq!(world.column("kept", "/conversation"), [elsewhere]);
}

#[test]
fn a_refused_pane_says_why_and_offers_retry_release_and_close() {
    let (world, pane) = kept_agent();
    let pid = world.pane(&pane)["pid"].clone();
    fs::rename(world.home_of("codex", "a"), world.path("moved")).unwrap();
    world.fails(&format!("restart -t {pane}"), 3, "kept on \"a\", whose folder");
    assert_eq!(world.pane(&pane)["pid"], pid);
    world.ok("kill-server");
    let host = world.attach(100, 24);
    host.shows("Enter Retry  C-b K Release  C-b x Close");
    assert!(
        world.pane(&pane)["refusal"].as_str().unwrap().contains("account login codex a")
            && world.logged("start").len() == 1
    );
    host.chord("K\r");
    host.shows("done · codex · b · follows");
}

#[test]
fn an_unreadable_index_stops_resumes_and_changes_wait_for_it() {
    let (world, pane) = kept_agent();
    fs::rename(world.state(INDEX), world.path("index")).unwrap();
    fs::create_dir(world.state(INDEX)).unwrap();
    world.fails("kept", 1, "unavailable");
    world.fails(&format!("restart -t {pane}"), 3, "unavailable");
    world.agent("codex");
    world.fails(&format!("release -t {pane}"), 0, "waits");
    world.ok("kill-server");
    fs::remove_dir(world.state(INDEX)).unwrap();
    fs::rename(world.path("index"), world.state(INDEX)).unwrap();
    assert_eq!((world.prompt(&pane, "two"), world.json("kept")), ("b to: two".into(), json!([])));
}

#[test]
fn a_corrupt_index_is_set_aside_reported_and_rebuilt() {
    let (world, pane) = kept_agent();
    world.ok("kill-server");
    world.write(world.state(INDEX), "{ damaged");
    world.fails("start-server", 0, "set aside");
    assert_eq!((world.prompt(&pane, "two"), world.column("kept", "/account")), ("a to: two".into(), vec![json!("a")]));
    assert_eq!(world.files_holding("{ damaged").len(), 1);
}

#[test]
fn files_from_a_newer_version_are_never_rewritten() {
    let newer = r#"{"version": 99, "else": "entirely"}"#;
    for name in [INDEX, "launch-records.json", "sessions.json", "usage.json", "refused-restores.json"] {
        let world = World::with_accounts();
        world.ok("kill-server");
        world.write(world.state(name), newer);
        let pane = world.agent("claude");
        let is_needed = matches!(name, INDEX | "launch-records.json");
        for verb in ["keep", "release"] {
            let line = format!("{verb} -t {pane}");
            if is_needed {
                world.fails(&line, 1, "newer");
            } else {
                world.fails(&line, 0, "");
            }
        }
        world.ok("kill-server");
        assert_eq!(world.read(world.state(name)), newer);
    }
}

#[test]
fn with_unreadable_records_nothing_is_kept_guessed_or_dropped() {
    let (world, pane) = kept_agent();
    world.ok("kill-server");
    fs::rename(world.state("launch-records.json"), world.path("records")).unwrap();
    fs::create_dir(world.state("launch-records.json")).unwrap();
    world.fails("start-server", 0, "did not start");
    world.fails(&format!("release -t {pane}"), 1, "launch-records.json cannot be read");
    fs::remove_dir(world.state("launch-records.json")).unwrap();
    fs::rename(world.path("records"), world.state("launch-records.json")).unwrap();
    world.ok(&format!("restart -t {pane}"));
    assert_eq!(world.prompt(&pane, "two"), "a to: two");
}
