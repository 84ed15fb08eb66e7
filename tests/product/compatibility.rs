//! What this version stored and said must work with every later one. The fixtures are never regenerated.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::world::World;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

pub fn frame(kind: u8, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[..], &[kind], payload].concat()
}

/// A fixture's lines as frames. A string is terminal bytes.
fn frames(name: &str) -> Vec<u8> {
    let text = fs::read_to_string(Path::new(FIXTURES).join(name)).unwrap();
    let encode = |line: &str| match serde_json::from_str(line).unwrap() {
        Value::String(bytes) => frame(1, bytes.as_bytes()),
        _ => frame(0, line.as_bytes()),
    };
    [frame(99, b"a kind from the future"), text.lines().flat_map(encode).collect()].concat()
}

fn read_until(socket: &mut UnixStream, text: &str) -> String {
    let mut all = String::new();
    let mut bytes = [0; 4096];
    while !all.contains(text) {
        let length = socket.read(&mut bytes).unwrap();
        assert!(length > 0, "{all}");
        all += &String::from_utf8_lossy(&bytes[..length]);
    }
    all
}

#[test]
fn the_files_of_format_1_open_whole() {
    let world = World::new();
    for name in ["accounts", "sessions", "launch-records", "agent-kept-conversations", "refused-restores", "usage"] {
        let text = fs::read_to_string(format!("{FIXTURES}/{name}.json"))
            .unwrap()
            .replace("/home/user", world.home.to_str().unwrap());
        let folder = if name == "accounts" { "share" } else { "state" };
        world.write(format!(".local/{folder}/orca-tui/{name}.json"), &text);
    }
    let id = world.column("kept", "/conversation")[0].clone();
    world.write(format!(".claude/projects/folder/{}.jsonl", id.as_str().unwrap()), "");
    world.write(world.home_of("claude", "work").join("login"), "work");
    std::os::unix::fs::symlink(world.path(".claude/projects"), world.home_of("claude", "work").join("projects"))
        .unwrap();
    assert_eq!(world.run("start-server").stderr, "");
    assert_eq!(world.column("panes", "/name"), [json!("builder"), json!(null), json!("tests"), json!("asleep")]);
    assert_eq!(world.column("panes", "/process"), ["running", "running", "queued", "sleeping"]);
    assert_eq!((world.prompt("builder", "hello"), world.conversation("builder").into()), ("work to: hello".into(), id));
    assert_eq!(world.column("account list", "/gateway")[2], "https://gateway.example");
    assert_eq!(world.column("usage", "/windows/0/used_percent")[1], 42.0);
    // None was set aside.
    world.ok("kill-server");
    assert!(world.files_holding("\"version\"").iter().all(|file| file.extension().unwrap() == "json"));
}

#[test]
fn a_client_with_no_capability_that_we_know_attaches_types_and_detaches() {
    let world = World::new();
    world.ok("new -d -- cat");
    let mut socket = UnixStream::connect(world.json("status")["socket"].as_str().unwrap()).unwrap();
    socket.write_all(&frames("from-client.jsonl")).unwrap();
    let heard = read_until(&mut socket, "detached");
    assert!(heard.contains(r#"{"type":"attached"}"#), "{heard}");
    world.shows("%0", "typed");
}

#[test]
fn a_client_attaches_to_an_older_server_and_mentions_upgrade_once() {
    let world = World::bare();
    fs::create_dir_all(world.state("run")).unwrap();
    let listener = UnixListener::bind(world.state("run/socket")).unwrap();
    let server = thread::spawn(move || {
        for mut socket in listener.incoming().take(2).map(Result::unwrap) {
            read_until(&mut socket, r#""type":"request""#);
            socket.write_all(&frames("from-server.jsonl")).unwrap();
        }
    });
    let mut mentions = Vec::new();
    for _ in 0..2 {
        let host = world.terminal("attach", 200, 24);
        assert_eq!(host.exit_status(), 0);
        host.receives("a frame");
        if mentions.is_empty() {
            host.shows("orca-tui upgrade");
        }
        let screen = host.shows("[detached from api]");
        assert!(!screen.contains("kill"));
        mentions.push(screen.contains("orca-tui upgrade"));
    }
    server.join().unwrap();
    assert_eq!(mentions, [true, false]);
}
