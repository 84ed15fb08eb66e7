//! The keeper, server and clients of the last release, at work, meet the build under test.
//!
//! `.ci/run upgrade` builds that release from the history, and names it in `ORCA_RELEASED`.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::background::Background;
use crate::host::Host;
use crate::survival::install;
use crate::world::{BINARY, World, until, until_eq};

const HISTORY_LINES: usize = 10_000;
/// What `panes` says, besides a pid, that no change of server may change.
pub const LASTING_FIELDS: [&str; 17] = [
    "/id",
    "/name",
    "/session",
    "/window",
    "/focused",
    "/cols",
    "/rows",
    "/cwd",
    "/process",
    "/refusal",
    "/agent/provider",
    "/agent/mode",
    "/agent/state",
    "/agent/conversation",
    "/agent/account",
    "/agent/keep",
    "/agent/kept_on",
];

pub fn released_binary() -> PathBuf {
    std::env::var("ORCA_RELEASED").expect("ORCA_RELEASED names the released binary; use .ci/run upgrade").into()
}

/// The given fields of each pane in a listing. Later versions may list more.
pub fn described(panes: &Value, fields: &[&str]) -> Vec<Vec<Value>> {
    let describe = |pane: &Value| fields.iter().map(|field| pane.pointer(field).cloned().unwrap_or_default()).collect();
    panes.as_array().unwrap().iter().map(describe).collect()
}

/// A server of the release, with a pane of each kind. Every agent has had the turn `one`.
fn released_world() -> World {
    let mut world = World::new();
    world.configure(&format!("scrollback = {HISTORY_LINES}"));
    install(&mut world, &released_binary());
    for provider in ["claude", "codex"] {
        world.account(provider, "a");
        world.account(provider, "b");
        world.ok(&format!("account select {provider} a"));
    }
    for launch in [
        "claude --name kept --account b -- --model x",
        "codex --name follows",
        "claude --name asleep --keep",
        "claude --name chat --chat",
    ] {
        let pane = world.agent(launch);
        world.prompt(&pane, "one");
    }
    world.ok("sleep -t asleep");

    world.ok("new -d --name typed -- bash");
    world.type_line("typed", "claude");
    until_eq(|| world.pane("typed")["agent"]["state"].clone(), "idle");
    world.prompt("typed", "one");

    let lines = r"\033[1;3%dm%d\033[m é界 \033]8;;https://example.com\033\\link\033]8;;\033\\\n";
    world.script("flood", &format!("for n in $(seq 12000); do printf '{lines}' $((n % 8)) $n; done; echo end; cat"));
    world.ok("new -d --name long -- flood");
    world.shows("long", "end");
    world
}

/// What must be the same before and after.
struct Picture {
    panes: Vec<Vec<Value>>,
    pids: Vec<Value>,
    kept: Vec<Vec<Value>>,
    histories: Vec<String>,
}

impl Picture {
    fn of(world: &World) -> Self {
        let history = |name| world.ok(&format!("capture --history --ansi -t {name}"));
        Self {
            panes: described(&world.json("panes"), &LASTING_FIELDS),
            pids: world.column("panes", "/pid"),
            kept: described(&world.json("kept"), &["/provider", "/conversation", "/account"]),
            histories: ["kept", "follows", "asleep", "chat", "typed", "long"].map(history).into(),
        }
    }

    #[track_caller]
    fn check_still_true(&self, world: &World) {
        let now = Self::of(world);
        assert_eq!(now.panes, self.panes);
        assert_eq!(now.pids, self.pids);
        assert_eq!(now.kept, self.kept);
        // After a crash each program is asked to draw again, which takes a moment.
        until(|| self.first_difference(&Self::of(world)), Option::is_none);
    }

    fn first_difference(&self, other: &Self) -> Option<[Option<String>; 2]> {
        let ours = self.histories.join("\n");
        let theirs = other.histories.join("\n");
        if ours == theirs {
            return None;
        }
        let same = ours.lines().zip(theirs.lines()).take_while(|(one, other)| one == other).count();
        Some([ours, theirs].map(|text| text.lines().nth(same).map(String::from)))
    }
}

/// A released world in which a client is attached and commands wait, all of them the release's.
struct AtWork {
    host: Host,
    events: Background,
    wait: Background,
    turn: Background,
    before: Picture,
    keeper: Value,
    world: World,
}

impl AtWork {
    fn new() -> Self {
        let world = released_world();
        world.agent("codex --name busy --keep");
        world.ok("new -d --name probe -- probe log '\x1b[?2004h\x1b[>1u'");
        let host = world.terminal("attach -t probe", 80, 24);
        host.shows("ready");
        let events = world.follow_events();
        let turn = world.begin("prompt -t busy --wait slow");
        world.wait("busy", "working");
        let wait = world.begin("wait -t busy --until done");
        let before = Picture::of(&world);
        assert!(before.histories[5].lines().count() >= HISTORY_LINES);
        let keeper = world.json("status")["keeper_pid"].clone();
        Self { host, events, wait, turn, before, keeper, world }
    }

    fn check_that_all_goes_on(self) {
        let world = &self.world;
        let status = world.json("status");
        assert_eq!(status["keeper_pid"], self.keeper);
        let server = fs::read(format!("/proc/{}/exe", status["pid"])).unwrap();
        assert!(server == fs::read(BINARY).unwrap(), "the server is not the build under test");
        self.before.check_still_true(world);

        // The old client is back, and the pane still has its keyboard mode.
        until(|| world.column("ls", "/attached"), |attached| attached.contains(&json!(1)));
        self.host.send("\x1b[13;2u");
        until_eq(|| world.read("log"), "\x1b[13;2u");

        world.write("go", "");
        assert_eq!(self.turn.ok(), "a to: slow");
        assert_eq!(self.wait.ok(), "done");
        assert_eq!(world.logged("turn").iter().filter(|turn| turn["prompt"] == "slow").count(), 1);

        // A reply comes only through the hook that the old server gave the agent.
        for (name, account) in [("kept", "b"), ("follows", "a"), ("typed", "a"), ("chat", "a"), ("asleep", "a")] {
            assert_eq!(world.prompt(name, "two"), format!("{account} to: two"));
        }
        let is_done = |event: &Value| event["event"] == "done" && event["name"] == "asleep";
        until(|| self.events.events(), |events| events.iter().any(is_done));

        world.ok("move -t follows --account b");
        world.ok("restart -t kept");
        world.ok("restart -t chat");
        for (name, account) in [("follows", "b"), ("kept", "b"), ("chat", "a")] {
            assert_eq!(world.prompt(name, "three"), format!("{account} to: three"));
            assert_eq!(world.logged("turn").pop().unwrap()["history"], json!(["one", "two"]));
        }

        let before_crash = Picture::of(world);
        world.crash_server();
        before_crash.check_still_true(world);
        assert_eq!(world.prompt("typed", "four"), "a to: four");
        until(|| world.column("ls", "/attached"), |attached| attached.contains(&json!(1)));
        self.host.chord("d");
        assert_eq!(self.host.exit_status(), 0);
    }
}

#[test]
#[ignore = "needs the released binary; .ci/run runs it"]
fn an_upgrade_that_replaces_the_released_file_loses_nothing() {
    let mut at_work = AtWork::new();
    install(&mut at_work.world, BINARY.as_ref());
    at_work.world.ok("upgrade");
    until(|| at_work.world.column("ls", "/attached"), |attached| attached.contains(&json!(1)));
    assert!(!at_work.events.stdout().contains("missed"));
    at_work.check_that_all_goes_on();
}

/// The release's file stays, so the hooks of running agents are still the release's code.
#[test]
#[ignore = "needs the released binary; .ci/run runs it"]
fn an_upgrade_to_a_file_in_another_place_loses_nothing() {
    let mut at_work = AtWork::new();
    at_work.world.binary = BINARY.into();
    at_work.world.ok("upgrade");
    at_work.check_that_all_goes_on();
}

#[test]
#[ignore = "needs the released binary; .ci/run runs it"]
fn an_upgrade_that_the_releases_own_client_asks_for_loses_nothing() {
    let mut at_work = AtWork::new();
    install(&mut at_work.world, BINARY.as_ref());
    at_work.world.binary = released_binary();
    at_work.world.ok("upgrade");
    at_work.check_that_all_goes_on();
}

#[test]
#[ignore = "needs the released binary; .ci/run runs it"]
fn a_released_server_that_crashes_after_an_install_is_followed_by_the_new_one() {
    let mut at_work = AtWork::new();
    // An upgrade is the one way to know that a checkpoint has been made.
    at_work.world.ok("upgrade");
    until(|| at_work.world.column("ls", "/attached"), |attached| attached.contains(&json!(1)));
    install(&mut at_work.world, BINARY.as_ref());
    at_work.world.crash_server();
    at_work.check_that_all_goes_on();
}

/// Between an install and the upgrade, the release's server runs the new binary as its hooks and chats.
#[test]
#[ignore = "needs the released binary; .ci/run runs it"]
fn a_released_server_works_with_the_new_binary_before_any_upgrade() {
    let mut world = released_world();
    install(&mut world, BINARY.as_ref());
    world.ok("restart -t chat");
    world.ok("move -t follows --account b");
    world.type_line("typed", "/exit");
    until_eq(|| world.pane("typed")["agent"].clone(), Value::Null);
    world.type_line("typed", "codex");
    until_eq(|| world.pane("typed")["agent"]["state"].clone(), "idle");
    for (name, account) in [("kept", "b"), ("follows", "b"), ("typed", "a"), ("chat", "a")] {
        assert_eq!(world.prompt(name, "two"), format!("{account} to: two"));
    }
    world.terminal("attach -t long", 80, 24).shows("end");
}

#[test]
#[ignore = "needs the released binary; .ci/run runs it"]
fn what_the_release_saved_opens_whole_after_a_reboot() {
    let mut world = released_world();
    world.ok("account select claude b");
    world.ok("account select codex b");
    let lasting =
        ["/id", "/name", "/session", "/window", "/cwd", "/agent/mode", "/agent/conversation", "/agent/kept_on"];
    let before = described(&world.json("panes"), &lasting);
    world.power_cut();

    install(&mut world, BINARY.as_ref());
    assert_eq!(world.run("start-server").stderr, "");
    for (name, account) in [("kept", "b"), ("follows", "b"), ("asleep", "a"), ("typed", "b"), ("chat", "a")] {
        assert_eq!(world.prompt(name, "two"), format!("{account} to: two"), "{name}");
        assert_eq!(world.logged("turn").pop().unwrap()["history"], json!(["one"]));
    }
    assert_eq!(described(&world.json("panes"), &lasting), before);
    assert_eq!(world.pane("long")["process"], "queued");
    assert_eq!(world.json("status")["problems"], json!([]));
}
