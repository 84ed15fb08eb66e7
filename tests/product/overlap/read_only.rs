//! A read-only client changes nothing.

use serde_json::Value;

use super::upgrade;
use crate::host::Host;
use crate::world::{World, until, until_eq};

/// The terminal loses the focus and gets it back.
const FOCUS_AGAIN: &str = "\x1b[O\x1b[I";

/// All that commands and files tell of a world.
fn picture(world: &World) -> Vec<Value> {
    // The file also holds what the CLIs last said of their logins, which a look may bring up to date.
    let saved: Value = serde_json::from_str(&world.read(".local/share/orca-tui/accounts.json")).unwrap();
    vec![
        world.json("panes"),
        world.json("kept"),
        saved["accounts"].clone(),
        saved["selected"].clone(),
        world.read(".config/orca-tui/config.toml").into(),
        world.read("agents.log").into(),
    ]
}

fn watch(world: &World, target: &str) -> Host {
    let watcher = world.terminal(&format!("attach -r -t {target}"), 120, 40);
    watcher.shows("read-only");
    watcher
}

/// Once it has gone, the server has read all that it sent.
#[track_caller]
fn leave(watcher: Host) {
    watcher.chord("d");
    assert_eq!(watcher.exit_status(), 0);
}

/// The session `api` has a shell and the focused agent `done` in its first window, and `asleep` in its second.
fn watched_world() -> World {
    let world = World::with_accounts();
    world.ok("new -d -s api --name shell");
    world.ok("split -t shell --right --name done --agent claude");
    world.ok("new-window -d -t api --name asleep --agent codex --keep");
    for name in ["done", "asleep"] {
        world.prompt(name, "one");
        world.wait(name, "done");
    }
    world.ok("sleep -t asleep");
    world
}

/// Each time, a new watcher looks at `target`, does something, and leaves.
#[track_caller]
fn check_no_change_from(world: &World, target: &str, inputs: &[&str]) {
    let before = picture(world);
    for input in inputs {
        let watcher = watch(world, target);
        watcher.send(input);
        leave(watcher);
        assert_eq!(picture(world), before, "{input:?}");
    }
}

#[test]
fn a_read_only_client_that_looks_at_a_finished_agent_leaves_it_done() {
    let world = World::new();
    let pane = world.agent("claude");
    world.prompt(&pane, "one");
    world.wait(&pane, "done");
    let host = world.terminal(&format!("attach -r -t {pane}"), 80, 24);
    host.shows("claude");
    host.send(FOCUS_AGAIN);
    leave(host);
    assert_eq!(world.pane(&pane)["agent"]["state"], "done");
}

#[test]
fn an_agent_that_finishes_before_a_watcher_alone_is_done_and_its_owner_is_notified() {
    let world = World::new();
    world.ok("new -d -s api");
    let pane = world.ok("new-window -d -t api --name task --agent claude");
    let owner = world.attach(100, 24);
    let watcher = watch(&world, &pane);
    world.prompt(&pane, "one");
    owner.receives("one (task in api:1) has finished");
    leave(watcher);
    assert_eq!(world.pane(&pane)["agent"]["state"], "done");
}

#[test]
fn its_keys_arrange_close_keep_and_restart_nothing() {
    let keys = [
        "%",
        "\"",
        "c",
        "z",
        " ",
        "{",
        "}",
        "!",
        "\x1b1",
        "\x1b[1;5D",
        "xy",
        "&y",
        ",x\r",
        "$x\r",
        "]",
        "k",
        "K",
        "r",
        "R",
        "m\r",
        "vy",
        "C",
        "\x02",
    ];
    let chords = keys.map(|key| format!("\x02{key}"));
    check_no_change_from(&watched_world(), "done", &chords.each_ref().map(String::as_str));
}

#[test]
fn its_palette_runs_nothing_that_changes() {
    let lines = ["kill-server", "upgrade", "sleep", "prompt two", "account select claude b", "new -d", "attach -d"];
    let chords = lines.map(|line| format!("\x02:{line}\r"));
    check_no_change_from(&watched_world(), "done", &chords.each_ref().map(String::as_str));
}

#[test]
fn its_lists_and_forms_change_nothing() {
    let world = watched_world();
    let before = picture(&world);
    for (key, title, answer) in [
        ("a", "claude · b", "j\r"),
        ("a", "claude · b", "dy"),
        ("a", "claude · b", "rx\r"),
        ("e", "claude", "\r"),
        ("h", "2/2", "\r"),
        ("h", "2/2", "\x06"),
        ("t", "Transcript", "two\r"),
        ("b", "asleep", "\r"),
        ("b", "asleep", "\x18y"),
        (">", "Split right", "\r"),
    ] {
        let watcher = watch(&world, "done");
        watcher.chord(key);
        watcher.shows(title);
        watcher.send(answer);
        leave(watcher);
        assert_eq!(picture(&world), before, "{key} and then {answer:?}");
    }
}

#[test]
fn it_moves_nobodys_focus_by_key_by_mouse_or_by_attaching() {
    let world = watched_world();
    let click_on_the_shell = "\x1b[<0;5;5M\x1b[<0;5;5m";
    check_no_change_from(&world, "done", &["\x02o", "\x02;", "\x02\x1b[D", "\x02q0", "\x02g", click_on_the_shell]);
    check_no_change_from(&world, "shell", &[""]);
    world.ok("zoom -t done");
    check_no_change_from(&world, "done", &["\x02o"]);
}

#[test]
fn it_does_not_choose_where_the_next_client_attaches() {
    let world = World::new();
    world.ok("new -d -s other");
    world.ok("new -d -s api");
    world.ok("new-window -d -t api");
    let watcher = watch(&world, "api");
    watcher.chord("n");
    watcher.shows("1:sh*");
    watcher.chord("(");
    watcher.shows(" other ");
    leave(watcher);
    assert!(world.attach(80, 24).screen().contains(" api  0:sh*"));
}

#[test]
fn it_wakes_no_agent() {
    check_no_change_from(&watched_world(), "asleep", &["x", "\r", "\x1b[200~pasted\x1b[201~"]);
}

#[test]
fn it_leaves_a_bell_and_the_question_about_a_switch_for_the_owner() {
    let world = watched_world();
    world.ok("new-window -d -t api --name rings -- probe log '\x07'");
    world.shows("rings", "ready");
    world.ok("account select claude b");
    leave(watch(&world, "rings"));
    let watcher = watch(&world, "done");
    watcher.send("\x1b[27u");
    leave(watcher);
    let owner = world.terminal("attach -t done", 120, 30);
    owner.shows("Account switched");
    owner.shows("rings!");
}

#[test]
fn nothing_of_its_keys_pastes_mouse_focus_or_size_reaches_a_program() {
    let world = World::new();
    let pane = world.ok("new -d -- probe log '\x1b[?1003;1006;1004;2004h'");
    world.shows(&pane, "ready");
    let watcher = watch(&world, &pane);
    watcher.send(format!("typed\r\x1b[200~pasted\x1b[201~{FOCUS_AGAIN}\x1b[<35;9;9M\x1b[<64;9;9Mq"));
    watcher.click(0, (3, 3));
    watcher.click(1, (3, 3));
    watcher.resize(50, 20);
    leave(watcher);
    world.ok(&format!("send-keys -t {pane} -l end"));
    assert_eq!(until(|| world.read("log"), |log| log.contains("end")), "end");
    assert_eq!(world.read("log.winch"), "");
}

#[test]
fn what_it_copies_does_not_replace_the_paste_buffer() {
    let world = World::new();
    world.configure("copy_keys = 'vi'");
    let pane = world.ok("new -d -- 'echo owners; echo watchers; probe log'");
    let owner = world.attach(80, 24);
    owner.shows("ready");
    owner.chord("[?owners\rVy");
    owner.receives("\x1b]52;c;");
    let watcher = watch(&world, &pane);
    watcher.chord("[?watchers\rVy");
    watcher.receives("\x1b]52;c;");
    owner.chord("]");
    until_eq(|| world.read("log"), "owners");
}

#[test]
fn it_is_still_read_only_after_an_upgrade_and_a_crash() {
    let world = World::new();
    let pane = world.ok("new -d -- probe log");
    world.shows(&pane, "ready");
    let watcher = watch(&world, &pane);
    for change_server in [upgrade, World::crash_server] {
        change_server(&world);
        until_eq(|| world.column("ls", "/attached"), [1]);
        watcher.send("typed\x02%");
        watcher.shows("this client is read-only");
        watcher.send("x");
        watcher.hides("this client is read-only");
    }
    world.ok(&format!("send-keys -t {pane} -l end"));
    assert_eq!(until(|| world.read("log"), |log| log.contains("end")), "end");
}
