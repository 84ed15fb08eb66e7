//! Events, hooks, and what scripts are told.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use serde_json::{Value, json};

use crate::world::{World, until};

struct Events {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Events {
    fn follow(world: &World) -> Self {
        world.ok("start-server");
        let mut child = world.command("events").spawn().unwrap();
        let mut events = Self { output: BufReader::new(child.stdout.take().unwrap()), child };
        assert_eq!(events.up_to("ready").len(), 1);
        events
    }

    fn up_to(&mut self, last: &str) -> Vec<Value> {
        let mut seen = Vec::<Value>::new();
        while seen.last().is_none_or(|event| event["event"] != last) {
            let mut line = String::new();
            let patience = Timespec { tv_sec: 60, tv_nsec: 0 };
            let has_more = !self.output.buffer().is_empty()
                || poll(&mut [PollFd::new(self.output.get_ref(), PollFlags::IN)], Some(&patience)) != Ok(0);
            assert!(has_more && self.output.read_line(&mut line).unwrap() > 0, "no {last} after {:?}", seen.last());
            seen.push(serde_json::from_str(&line).unwrap());
        }
        seen
    }

    fn names_up_to(&mut self, last: &str) -> String {
        self.up_to(last).iter().map(|event| event["event"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn events_tell_an_agents_whole_life_and_end_with_the_server() {
    let world = World::with_accounts();
    let mut events = Events::follow(&world);
    let pane = world.agent("claude --name one");
    world.prompt(&pane, "hello");
    for line in ["keep -t one", "release -t one", "move -t one --account b", "sleep -t one", "kill -t one"] {
        world.ok(line);
    }
    assert_eq!(events.names_up_to("done"), "opened conversation running idle working done");
    let moved = events.up_to("moved");
    assert_eq!(
        (&moved[0]["event"], &moved[0]["kept_on"], &moved[1]["event"]),
        (&json!("kept"), &json!("a"), &json!("released"))
    );
    let moved = moved.last().unwrap();
    assert_eq!([&moved["pane"], &moved["previous"], &moved["account"]], [&pane, "a", "b"]);
    assert!(events.names_up_to("closed").contains("sleeping"));
    world.ok("new -d -- true");
    assert!(events.names_up_to("closed").ends_with("exited closed"));
    world.ok("account select codex b");
    world.ok("kill-server");
    assert_eq!(events.names_up_to("stopped"), "selected stopped");
    assert!(events.child.wait().unwrap().success());
    world.fails("events", 1, "no server");
}

/// An agent that goes between two states as often as a line of input says, with no pause.
fn flickering(world: &World) -> String {
    let state = |name| format!(r"\033]7501;state={name}\033\\");
    let flicker = format!("for i in $(seq $n); do printf '{}{}'; done", state("working"), state("idle"));
    world.script(
        "claude",
        &format!("printf '{}'; while read n; do {flicker}; printf '{}'; done", state("idle"), state("error")),
    );
    world.agent("claude")
}

#[test]
fn no_change_is_too_short_to_be_told_even_across_an_upgrade() {
    let world = World::new();
    let pane = flickering(&world);
    let mut events = Events::follow(&world);
    for step in ["ls", "upgrade"] {
        world.type_line(&pane, "500");
        let mut command = world.command(step).spawn().unwrap();
        assert_eq!(events.names_up_to("error").trim_start_matches("seen "), "working idle ".repeat(500) + "error");
        assert!(command.wait().unwrap().success());
    }
}

#[test]
fn a_reader_that_is_behind_at_an_upgrade_is_told_that_it_missed_events_and_goes_on() {
    let world = World::new();
    let pane = flickering(&world);
    let mut events = Events::follow(&world);
    world.type_line(&pane, "800");
    world.wait(&pane, "error");
    world.ok("upgrade");
    assert_eq!(events.up_to("missed").last().unwrap()["reason"], "the server changed");
    world.type_line(&pane, "1");
    assert_eq!(events.names_up_to("error"), "seen working idle error");
}

#[test]
fn a_reader_that_stalls_is_cut_off_with_a_notice_and_one_that_leaves_ends_quietly() {
    let world = World::new();
    let pane = flickering(&world);
    let mut stalled = Events::follow(&world);
    let mut gone = Events::follow(&world);
    drop(gone.output);
    world.type_line(&pane, "5000");
    world.wait(&pane, "error");
    assert!(gone.child.wait().unwrap().success());
    assert!(stalled.up_to("missed").len() < 10_000);
    let ended = stalled.child.wait_with_output().unwrap();
    assert!(ended.status.code() == Some(1) && String::from_utf8_lossy(&ended.stderr).contains("cut off"));
}

#[test]
fn hooks_get_each_event_as_data_and_never_as_syntax() {
    let world = World::with_accounts();
    let hook = r#"'''read -r json; printf '%s\n' "$ORCA_EVENT $ORCA_NAME $ORCA_ACCOUNT $json" >> ~/hooked'''"#;
    let hooks: String =
        ["blocked", "done", "limited", "moved", "refused"].map(|event| format!("{event} = {hook}\n")).concat();
    world.configure(&format!("[limits]\nmax_panes = 1\n[hooks]\n{hooks}error = 'exit 9'"));
    let name = "x; `echo >ran` $(echo >ran)";
    let pane = world.agent(&format!("claude --name '{name}'"));
    let hooked = |text: &str| until(|| world.read("hooked"), |all| all.contains(text));
    world.prompt(&pane, "one");
    assert!(hooked("\n").starts_with(&format!(r#"done {name} a {{"event":"done""#)));
    world.ok(&format!("prompt -t {pane} ask"));
    hooked("blocked x;");
    world.ok(&format!("move -t {pane} --account b"));
    hooked(&format!("moved {name} b"));
    world.fails("new -d --agent codex", 3, "max_panes");
    hooked("max_panes");
    let host = world.attach(100, 20);
    world.fails(&format!("prompt -t {pane} --wait fail"), 1, "failed");
    host.shows("The hook for \"error\" failed: exit status: 9");
    world.write(world.home_of("claude", "b").join("limited"), "");
    world.fails(&format!("prompt -t {pane} --wait two"), 1, "limit");
    assert!(hooked("limited x;").matches("done x;").count() == 1 && !world.path("ran").exists());
}

#[test]
fn commands_with_one_result_give_it_as_json_too() {
    let world = World::new();
    let pane = world.agent("codex");
    assert_eq!(world.json(&format!("prompt -t {pane} --wait hi")), json!({"reply": "own to: hi"}));
    assert_eq!(world.json(&format!("wait -t {pane} --until done")), json!({"state": "done"}));
    assert!(world.json(&format!("capture -t {pane}"))["text"].as_str().unwrap().contains("Ask"));
}
