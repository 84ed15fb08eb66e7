//! Kills the server, or everything, at random moments in a stream of changes.
//!
//! `ORCA_KILLS` sets how many times; the default is 25.

use std::process::Child;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;

use crate::world::{World, family, is_alive, signal, until};

/// What must be true, where `None` is either: a change that was cut off may or may not have happened.
struct Promised {
    /// For each agent: whether it is kept, and on what.
    keeps: Vec<Option<Value>>,
    selected: Option<Value>,
    shells: Vec<String>,
}

enum Change {
    Keep(usize, &'static str),
    Release(usize),
    Select(&'static str),
    Split,
}

fn begin(world: &World, agents: &[String], random: &mut fastrand::Rng) -> (Change, Child) {
    let agent = random.usize(..agents.len());
    let account = random.choice(["a", "b"]).unwrap();
    let (change, line) = match random.u8(..4) {
        0 => (Change::Keep(agent, account), format!("keep -t {} --account {account}", agents[agent])),
        1 => (Change::Release(agent), format!("release -t {}", agents[agent])),
        2 => (Change::Select(account), format!("account select codex {account}")),
        _ => (Change::Split, "split -t shells --right".into()),
    };
    (change, world.command(&line).spawn().unwrap())
}

fn finish(promised: &mut Promised, (change, command): (Change, Child)) {
    let output = command.wait_with_output().unwrap();
    let acknowledged = output.status.success();
    match change {
        Change::Keep(agent, account) => promised.keeps[agent] = acknowledged.then(|| account.into()),
        Change::Release(agent) => promised.keeps[agent] = acknowledged.then_some(Value::Null),
        Change::Select(account) => promised.selected = acknowledged.then(|| account.into()),
        Change::Split => {
            if acknowledged {
                promised.shells.push(String::from_utf8_lossy(&output.stdout).trim().into());
            }
        }
    }
}

#[test]
fn no_kill_loses_an_acknowledged_change_or_puts_an_agent_on_the_wrong_account() {
    let kills = std::env::var("ORCA_KILLS").map_or(25, |count| count.parse().unwrap());
    let world = World::with_accounts();
    let mut random = fastrand::Rng::with_seed(7);
    let agents = [world.agent("codex"), world.agent("codex")];
    for agent in &agents {
        world.prompt(agent, "first");
    }
    let conversations = world.column("panes", "/agent/conversation");
    let mut promised = Promised { keeps: vec![Some(Value::Null); 2], selected: Some("a".into()), shells: Vec::new() };
    world.ok("new -d -s shells -x 1000");

    for kill in 0..kills {
        for _ in 0..random.u8(..3) {
            let change = begin(&world, &agents, &mut random);
            finish(&mut promised, change);
        }
        let status = world.json("status");
        let before = world.json("panes");
        let everything = random.u8(..3) == 0;
        let in_flight = begin(&world, &agents, &mut random);
        std::thread::sleep(Duration::from_micros(random.u64(..25_000)));
        let victims = if everything { family(&status["keeper_pid"]) } else { vec![status["pid"].clone()] };
        for kind in [Signal::STOP, Signal::KILL] {
            for pid in &victims {
                signal(pid, kind);
            }
        }
        until(|| victims.iter().filter(|pid| is_alive(pid)).count(), |&alive| alive == 0);
        // A command that comes too late for the old server starts a new one, and its panes with it.
        finish(&mut promised, in_flight);

        let restored = world.run("start-server");
        assert!(restored.status == 0 && restored.stderr.is_empty(), "kill {kill}: {restored:?}");
        for agent in &agents {
            world.wait(agent, "idle,done");
        }
        let panes = world.json("panes");
        let starts = world.logged("start");
        let find = |id: &str| {
            panes
                .as_array()
                .unwrap()
                .iter()
                .find(|pane| pane["id"] == id)
                .unwrap_or_else(|| panic!("kill {kill} lost {id}"))
        };
        let accounts = world.json("account list");
        let selected = accounts.as_array().unwrap().iter().rfind(|account| account["selected"] == true).unwrap();
        let selected = selected["name"].clone();
        let promised_selection = promised.selected.get_or_insert(selected.clone());
        assert_eq!(*promised_selection, selected, "kill {kill}");
        for (index, agent) in agents.iter().map(|id| &find(id)["agent"]).enumerate() {
            let promised_keep = promised.keeps[index].get_or_insert(agent["kept_on"].clone());
            assert_eq!(*promised_keep, agent["kept_on"], "kill {kill}");
            let start = starts.iter().rfind(|start| start["pid"] == find(&agents[index])["pid"]).unwrap();
            assert_eq!((&start["login"], &start["id"]), (&agent["account"], &conversations[index]), "kill {kill}");
            let due = if agent["kept_on"].is_null() { &selected } else { &agent["kept_on"] };
            assert!(!everything || agent["account"] == *due, "kill {kill}: {agent}");
        }
        for shell in &promised.shells {
            assert_eq!(find(shell)["process"], "running");
        }
        let same_process = |old: &Value| find(old["id"].as_str().unwrap())["pid"] == old["pid"];
        assert!(everything || before.as_array().unwrap().iter().all(same_process), "kill {kill}");
        if panes.as_array().unwrap().len() > 6 {
            for id in &world.column("panes -t shells", "/id")[1..] {
                world.ok(&format!("kill -t {}", id.as_str().unwrap()));
            }
            promised.shells.clear();
        }
    }
}
