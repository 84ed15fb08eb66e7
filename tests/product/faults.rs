//! Kills the server, or everything, at random moments in a stream of changes, some of whose writes are cut short.
//!
//! `ORCA_KILLS` sets how many times; the default is 25.

use std::process::Child;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal};
use serde_json::Value;

use crate::world::{World, family, is_alive, signal, until};

/// The agent that is moved and prompted. The two before it are kept and released.
const WORKER: usize = 2;

/// What must be true, where `None` is either: a change that was cut off may or may not have happened.
struct Promised {
    /// For each agent: whether it is kept, and on what.
    keeps: Vec<Option<Value>>,
    selected: Option<Value>,
    shells: Vec<String>,
    /// Until everything is killed, and the worker follows the selection again.
    moved_to: Option<Value>,
    /// Each with whether its reply was given.
    prompts: Vec<(String, bool)>,
}

#[derive(Debug)]
enum Change {
    Keep(usize, &'static str),
    Release(usize),
    Select(&'static str),
    Split,
    Move(&'static str),
    Prompt(String),
    Upgrade,
}

struct Trial {
    world: World,
    random: fastrand::Rng,
    agents: [String; 3],
    conversations: Vec<Value>,
    promised: Promised,
}

impl Trial {
    fn new() -> Self {
        let world = World::with_accounts();
        let agents = ["codex", "codex", "codex"].map(|provider| world.agent(provider));
        for agent in &agents {
            world.prompt(agent, "first");
        }
        let conversations = world.column("panes", "/agent/conversation");
        world.ok("new -d -s shells -x 1000");
        let promised = Promised {
            keeps: vec![Some(Value::Null); agents.len()],
            selected: Some("a".into()),
            shells: Vec::new(),
            moved_to: None,
            prompts: Vec::new(),
        };
        Self { world, random: fastrand::Rng::with_seed(7), agents, conversations, promised }
    }

    fn begin(&mut self) -> (Change, Child) {
        let Self { agents, random, .. } = self;
        let agent = random.usize(..WORKER);
        let account = random.choice(["a", "b"]).unwrap();
        let worker = &agents[WORKER];
        let text = format!("task-{}", random.u64(..));
        let (change, line) = match random.u8(..7) {
            0 => (Change::Keep(agent, account), format!("keep -t {} --account {account}", agents[agent])),
            1 => (Change::Release(agent), format!("release -t {}", agents[agent])),
            2 => (Change::Select(account), format!("account select codex {account}")),
            3 => (Change::Split, "split -t shells --right".into()),
            4 => (Change::Move(account), format!("move -t {worker} --account {account}")),
            5 => (Change::Prompt(text.clone()), format!("prompt -t {worker} --wait --timeout 30 {text}")),
            _ => (Change::Upgrade, "upgrade".into()),
        };
        (change, self.world.command(&line).spawn().unwrap())
    }

    /// Returns whether the change was acknowledged.
    fn finish(&mut self, (change, command): (Change, Child)) -> bool {
        let promised = &mut self.promised;
        let output = command.wait_with_output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        println!("{change:?}: {}, {complaint}", output.status);
        let acknowledged = output.status.success() && !complaint.contains("warning:");
        match change {
            Change::Keep(agent, account) => promised.keeps[agent] = acknowledged.then(|| account.into()),
            Change::Release(agent) => promised.keeps[agent] = acknowledged.then_some(Value::Null),
            Change::Select(account) => promised.selected = acknowledged.then(|| account.into()),
            Change::Split if acknowledged => {
                promised.shells.push(String::from_utf8_lossy(&output.stdout).trim().into());
            }
            Change::Move(account) => promised.moved_to = acknowledged.then(|| account.into()),
            Change::Prompt(text) => promised.prompts.push((text, acknowledged)),
            Change::Split | Change::Upgrade => {}
        }
        acknowledged
    }

    /// From now on, the server's writes stop at some byte of each file, those in memory too.
    fn cut_writes_short(&mut self, server: &Value) {
        let limit = Some(self.random.u64(..20_000));
        let server = Pid::from_raw(server.as_i64().unwrap() as i32);
        rustix::process::prlimit(server, Resource::Fsize, Rlimit { current: limit, maximum: limit }).unwrap();
    }

    /// In an upgrade there are two servers, and the one that dies is either.
    fn kill(&mut self, keeper: &Value, everything: bool) {
        let mut victims = family(keeper);
        if everything {
            for pid in &victims {
                signal(pid, Signal::STOP);
            }
            victims = family(keeper);
        } else {
            victims.retain(|pid| self.world.read(format!("/proc/{pid}/cmdline")).contains("\0--server\0"));
            self.random.shuffle(&mut victims);
            victims.truncate(1);
        }
        assert!(!victims.is_empty());
        for pid in victims.iter().rev() {
            signal(pid, Signal::KILL);
        }
        until(|| victims.iter().filter(|pid| is_alive(pid)).count(), |&alive| alive == 0);
    }

    /// With `may_restart`, the worker may have started again by the usual rules.
    fn check_accounts(&mut self, everything: bool, may_restart: bool) {
        let Self { world, promised, .. } = self;
        let starts = world.logged("start");
        let accounts = world.json("account list");
        let selected = accounts.as_array().unwrap().iter().rfind(|account| account["selected"] == true).unwrap();
        let selected = &selected["name"];
        assert_eq!(promised.selected.get_or_insert(selected.clone()), selected);
        for (index, pane) in self.agents.iter().map(|id| world.pane(id)).enumerate() {
            let agent = &pane["agent"];
            assert_eq!(*promised.keeps[index].get_or_insert(agent["kept_on"].clone()), agent["kept_on"]);
            let mut running = starts.iter().filter(|start| start["id"] == self.conversations[index]).rev().take(5);
            let start = running.next().unwrap();
            assert_eq!((&start["login"], &start["pid"]), (&agent["account"], &pane["pid"]));
            let is_still_agent = |start: &Value| {
                world.read(format!("/proc/{}/cmdline", start["pid"])).contains(start["id"].as_str().unwrap())
            };
            assert!(!running.any(|earlier| earlier["pid"] != start["pid"] && is_still_agent(earlier)));

            let due = if agent["kept_on"].is_null() { selected } else { &agent["kept_on"] };
            let moved_to = if index == WORKER { promised.moved_to.take() } else { None };
            match moved_to {
                // A move that came too late for the old server was made by the new one.
                Some(account) => assert!(agent["account"] == account || (may_restart && agent["account"] == *due)),
                None => assert!(!everything || index == WORKER || agent["account"] == *due, "{agent}"),
            }
        }
    }

    fn check_prompts(&mut self) {
        let turns = self.world.logged("turn");
        for (text, was_answered) in self.promised.prompts.drain(..) {
            let times = turns.iter().filter(|turn| turn["prompt"].as_str().unwrap().contains(&text)).count();
            assert!(times == 1 || (times == 0 && !was_answered), "{text} was typed {times} times");
        }
    }

    /// `before` is the panes from before a kill that only a server should have noticed.
    fn check_panes(&mut self, before: &[Value]) {
        for shell in &self.promised.shells {
            assert_eq!(self.world.pane(shell)["process"], "running");
        }
        for old in before.iter().filter(|old| old["id"] != *self.agents[WORKER]) {
            assert_eq!(self.world.pane(old["id"].as_str().unwrap())["pid"], old["pid"]);
        }
    }

    fn tidy(&mut self) {
        let shells = self.world.column("panes -t shells", "/id");
        if shells.len() > 3 {
            for id in &shells[1..] {
                self.world.ok(&format!("kill -t {}", id.as_str().unwrap()));
            }
            self.promised.shells.clear();
        }
        // A prompt that was cut off may have left a draft.
        self.world.ok(&format!("send-keys -t {} C-c", self.agents[WORKER]));
        let log = self.world.read("agents.log");
        let recent: Vec<&str> = log.lines().filter(|line| line.contains("\"start\"")).collect();
        let mut kept = Vec::new();
        for id in &self.conversations {
            kept.extend(
                recent.iter().rfind(|line| line.contains(&format!("\"id\":{id}"))).map(|line| format!("{line}\n")),
            );
        }
        self.world.write("agents.log", &kept.concat());
    }
}

#[test]
fn no_kill_loses_an_acknowledged_change_or_puts_an_agent_on_the_wrong_account() {
    let kills = std::env::var("ORCA_KILLS").map_or(25, |count| count.parse().unwrap());
    let mut trial = Trial::new();
    for kill in 0..kills {
        for _ in 0..trial.random.u8(..3) {
            let change = trial.begin();
            assert!(trial.finish(change), "with no kill, every change is made");
        }
        let status = trial.world.json("status");
        let before = trial.world.column("panes", "");
        let everything = trial.random.u8(..3) == 0;
        let cuts_writes = trial.random.u8(..4) == 0;
        if cuts_writes {
            trial.cut_writes_short(&status["pid"]);
        }
        let in_flight = trial.begin();
        println!("kill {kill}: everything {everything}, writes cut {cuts_writes}, in {:?}", in_flight.0);
        let is_slow = matches!(in_flight.0, Change::Move(_) | Change::Prompt(_) | Change::Upgrade);
        std::thread::sleep(Duration::from_micros(trial.random.u64(..if is_slow { 100_000 } else { 25_000 })));
        trial.kill(&status["keeper_pid"], everything);
        // A command that comes too late for the old server starts a new one, and its panes with it.
        trial.finish(in_flight);
        if cuts_writes && is_alive(&status["pid"]) {
            signal(&status["pid"], Signal::KILL);
            until(|| is_alive(&status["pid"]), |alive| !alive);
        }

        let restored = trial.world.run("start-server");
        let is_about_turns = |line: &str| line.contains("had finished") || line.contains("cut off");
        assert!(restored.status == 0 && restored.stderr.lines().all(is_about_turns), "{restored:?}");
        for agent in &trial.agents {
            trial.world.wait(agent, "idle,done");
        }
        trial.check_accounts(everything, everything || cuts_writes);
        trial.check_prompts();
        trial.check_panes(if everything { &[] } else { &before });
        trial.tidy();
    }
}
