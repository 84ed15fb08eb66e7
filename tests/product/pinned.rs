//! What the release 0.1.0 really left and said, played to the build under test by a keeper of the test's own.
//!
//! `tests/fixtures/record_release.py` describes the recording, which is never made again.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use portable_pty::{CommandBuilder, MasterPty, PtySize};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use serde_json::{Value, json};

use crate::compatibility::frame;
use crate::host::Host;
use crate::released::{LASTING_FIELDS, described};
use crate::world::{BINARY, PATIENCE, World, until, until_eq};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-0.1.0");
const RECORDED_HOME: &str = "/tmp/orca-tui-fixture";
/// A turn of this pane's agent is under way.
const BUSY: &str = "%2";
/// An agent was typed in this shell. The recording names its process, which is long gone.
const TYPED: &str = "%7";

fn fixture(name: &str) -> PathBuf {
    Path::new(FIXTURES).join(name)
}

fn moved_home(world: &World, text: &str) -> String {
    text.replace(RECORDED_HOME, world.home.to_str().unwrap())
}

fn recorded(world: &World, name: &str) -> Value {
    serde_json::from_str(&moved_home(world, &fs::read_to_string(fixture(name)).unwrap())).unwrap()
}

fn recorded_lines(name: &str) -> Vec<Value> {
    fs::read_to_string(fixture(name)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect()
}

/// The command line with which the release told a client to come back.
fn resume(world: &World, command: &str) -> String {
    shlex::try_join(words(&recorded(world, "resume.json")[command])).unwrap()
}

/// A home with the files that the release had.
fn recorded_world() -> World {
    let world = World::new();
    for (name, content) in recorded(&world, "files.json").as_object().unwrap() {
        if let Some(target) = content["link"].as_str() {
            fs::create_dir_all(target).unwrap();
            fs::create_dir_all(world.path(name).parent().unwrap()).unwrap();
            symlink(target, world.path(name)).unwrap();
        } else {
            world.write(name, content.as_str().unwrap());
        }
    }
    world
}

/// A journal is given as it was. The server's notes are text, in which the home is moved.
fn held_file(world: &World, name: &str) -> File {
    let bytes = fs::read(fixture("held").join(name.replace('%', "pane-"))).unwrap();
    let mut file = tempfile::tempfile().unwrap();
    if name != "server" {
        file.write_all(&bytes).unwrap();
        return file;
    }
    let mut rest = &bytes[..];
    while !rest.is_empty() {
        let (kind, record) = read_frame(&mut rest);
        let text = moved_home(world, str::from_utf8(&record).unwrap());
        file.write_all(&frame(kind, text.as_bytes())).unwrap();
    }
    file
}

fn read_frame(source: &mut impl Read) -> (u8, Vec<u8>) {
    let mut header = [0; 5];
    source.read_exact(&mut header).expect("the server has gone, or says nothing more");
    let [length @ .., kind] = header;
    let mut payload = vec![0; u32::from_be_bytes(length) as usize];
    source.read_exact(&mut payload).unwrap();
    (kind, payload)
}

/// Whether `said` has each field of `recorded`, with the same type. The names of variables are not fields.
fn has_shape(said: &Value, recorded: &Value) -> bool {
    match recorded {
        Value::Object(fields) => fields.iter().all(|(name, value)| match name.as_str() {
            "env" => said[name].is_object(),
            _ => has_shape(&said[name], value),
        }),
        _ => std::mem::discriminant(said) == std::mem::discriminant(recorded),
    }
}

/// A process on a pty, in place of a recorded one. It draws nothing, and writes what is typed to a file.
struct Run {
    pty: Box<dyn MasterPty>,
    child: Box<dyn portable_pty::Child + Send + Sync>,
}

impl Run {
    fn start(world: &World, label: &str) -> Self {
        let pair = portable_pty::native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new("/bin/sh");
        command.args(["-c", "stty raw -echo; exec cat > \"typed-$0\"", label]);
        command.env_clear();
        command.env("PATH", &world.env["PATH"]);
        command.cwd(&world.home);
        let child = pair.slave.spawn_command(command).unwrap();
        until_eq(|| world.path(&format!("typed-{label}")).exists(), true);
        Self { pty: pair.master, child }
    }

    fn descriptor(&self) -> BorrowedFd<'_> {
        // SAFETY: `self.pty` owns this descriptor, and outlives the borrow.
        unsafe { BorrowedFd::borrow_raw(self.pty.as_raw_fd().unwrap()) }
    }

    fn print(&self, text: &str) {
        let mut options = File::options();
        options.write(true).custom_flags(libc::O_NOCTTY);
        options.open(self.pty.tty_name().unwrap()).unwrap().write_all(text.as_bytes()).unwrap();
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// It says only what the release's keeper said, with its own processes in place of that one's.
struct Keeper {
    link: UnixStream,
    server: Child,
    runs: BTreeMap<String, Run>,
}

impl Keeper {
    fn hand_over(world: &World) -> Self {
        let (link, servers_end) = UnixStream::pair().unwrap();
        link.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut command = world.program(BINARY);
        command.arg("--server").stdin(OwnedFd::from(servers_end)).stdout(Stdio::null()).stderr(Stdio::inherit());
        let mut keeper = Self { link, server: command.spawn().unwrap(), runs: BTreeMap::new() };
        drop(command);
        for envelope in recorded_lines("hand-over.jsonl") {
            keeper.introduce(world, envelope);
        }
        keeper.hear("ready");
        keeper.say("go", json!({}), None);
        // A command that found no socket would start a keeper of its own.
        until_eq(|| UnixStream::connect(world.state("run/socket")).is_ok(), true);
        keeper
    }

    fn introduce(&mut self, world: &World, mut envelope: Value) {
        let message = &mut envelope["message"];
        match message["type"].as_str().unwrap() {
            "welcome" => {
                message["pid"] = std::process::id().into();
                let lock = tempfile::tempfile().unwrap();
                self.send(&envelope, Some(lock.as_fd()));
            }
            "running" => {
                let label = message["label"].as_str().unwrap().to_owned();
                let run = Run::start(world, &label);
                message["pid"] = run.child.process_id().into();
                self.send(&envelope, Some(run.descriptor()));
                self.runs.insert(label, run);
            }
            "held" => {
                let file = held_file(world, message["name"].as_str().unwrap());
                self.send(&envelope, Some(file.as_fd()));
            }
            _ => self.send(&envelope, None),
        }
    }

    fn send(&self, envelope: &Value, descriptor: Option<BorrowedFd<'_>>) {
        assert_eq!(envelope["has_descriptor"], descriptor.is_some());
        let bytes = frame(0, envelope.to_string().as_bytes());
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if descriptor.is_some() {
            control.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
        }
        let sent = rustix::net::sendmsg(&self.link, &[IoSlice::new(&bytes)], &mut control, SendFlags::empty());
        assert_eq!(sent, Ok(bytes.len()));
    }

    /// Sends the recorded message of a kind, with other values for some of its fields.
    fn say(&self, kind: &str, fields: Value, descriptor: Option<BorrowedFd<'_>>) {
        let mut recorded = recorded_lines("from-keeper.jsonl").into_iter();
        let mut envelope = recorded.find(|envelope| envelope["message"]["type"] == kind).unwrap();
        for (name, value) in fields.as_object().unwrap() {
            *envelope["message"].get_mut(name).unwrap() = value.clone();
        }
        self.send(&envelope, descriptor);
    }

    /// Reads up to a message of a kind. The release's keeper must be able to read each on the way, or to skip it.
    fn hear(&mut self, kind: &str) -> Value {
        let recorded = recorded_lines("to-keeper.jsonl");
        loop {
            let (_, payload) = read_frame(&mut self.link);
            let said: Value = serde_json::from_slice(&payload).unwrap();
            let said_kind = said["message"]["type"].as_str().unwrap();
            if let Some(known) = recorded.iter().find(|known| known["message"]["type"] == said_kind) {
                assert!(has_shape(&said, known), "{said} is not like {known}");
            }
            if said_kind == kind {
                return said["message"].clone();
            }
        }
    }

    /// As the agent of [`BUSY`] does after its last hook.
    fn show_busy_as_done(&self) {
        self.runs[BUSY].print("\x1b]7501;state=done\x1b\\");
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
fn the_releases_notes_and_journals_give_the_same_panes_screens_and_histories() {
    let world = recorded_world();
    let keeper = Keeper::hand_over(&world);
    let without_typed = |panes: Value| {
        let mut rows = described(&panes, &LASTING_FIELDS);
        rows.retain(|row| row[0] != TYPED);
        rows
    };
    assert_eq!(without_typed(world.json("panes")), without_typed(recorded(&world, "panes.json")));
    for (pane, run) in &keeper.runs {
        assert_eq!(world.pane(pane)["pid"], run.child.process_id().unwrap());
    }
    assert_eq!(world.pane(TYPED)["agent"], Value::Null);

    let screens: BTreeMap<String, String> =
        serde_json::from_slice(&fs::read(fixture("screens.json")).unwrap()).unwrap();
    for (pane, screen) in screens {
        assert_eq!(world.ok(&format!("capture --history --ansi -t {pane}")), screen.trim_end(), "{pane}");
    }
    world.ok("send-keys -t long S-Enter");
    until_eq(|| world.read("typed-%8"), "\x1b[13;2u");
    world.terminal("attach -t follows", 100, 30).shows("Account switched");
    assert_eq!(world.json("status")["problems"], json!([]));
}

#[test]
fn the_releases_keeper_and_this_server_understand_each_other() {
    let world = recorded_world();
    let mut keeper = Keeper::hand_over(&world);

    let failing = world.spawn("new -d -- cat");
    let spawn = keeper.hear("spawn");
    keeper.say("spawn_failed", json!({"run": spawn["run"], "reason": "no pty is left"}), None);
    let failed = failing.finish();
    assert!(failed.status == 1 && failed.stderr.contains("no pty is left"), "{failed:?}");

    let starting = world.spawn("new -d -- cat");
    let spawn = keeper.hear("spawn");
    let run = Run::start(&world, "new");
    keeper.say("spawned", json!({"run": spawn["run"], "pid": run.child.process_id()}), Some(run.descriptor()));
    let pane = starting.ok();
    assert_eq!(spawn["label"], pane);
    run.print("hello");
    world.shows(&pane, "hello");

    let killing = world.spawn(&format!("kill -t {pane}"));
    assert_eq!(keeper.hear("end")["run"], spawn["run"]);
    keeper.say("exited", json!({"run": spawn["run"]}), None);
    assert_eq!(keeper.hear("forget")["run"], spawn["run"]);
    killing.ok();

    let upgrading = world.spawn("upgrade");
    keeper.hear("hand_over");
    keeper.say("hand_over_failed", json!({}), None);
    let upgraded = upgrading.finish();
    assert!(upgraded.status == 1 && upgraded.stderr.contains("did not start as a server"), "{upgraded:?}");

    let stopping = world.spawn("kill-server");
    keeper.hear("quit");
    stopping.ok();
}

#[test]
fn the_releases_waiting_commands_come_back_and_its_hook_command_gives_them_their_answer() {
    let world = recorded_world();
    let keeper = Keeper::hand_over(&world);
    let events = world.begin(&resume(&world, "events"));
    let prompt = world.begin(&resume(&world, "prompt"));
    let wait = world.begin(&resume(&world, "wait"));

    let payload =
        json!({"hook_event_name": "Stop", "session_id": world.conversation(BUSY), "last_assistant_message": "at last"});
    world.write("payload", &payload.to_string());
    let hook = format!("{} < payload", recorded(&world, "programs.json")["hook"].as_str().unwrap());
    let hooked = world.program("sh").args(["-c", &hook]).output().unwrap();
    assert!(hooked.status.success() && hooked.stdout.is_empty(), "{hooked:?}");
    keeper.show_busy_as_done();

    assert_eq!(prompt.ok(), "at last");
    assert_eq!(wait.ok(), "done");
    let is_done = |event: &Value| event["event"] == "done" && event["pane"] == BUSY;
    until(|| events.events(), |events| events.iter().any(is_done));
    assert_eq!(world.read(format!("typed-{BUSY}")), "", "a prompt that was sent is not typed again");
}

#[test]
fn what_the_releases_own_hook_says_is_heard() {
    let world = recorded_world();
    let keeper = Keeper::hand_over(&world);
    let prompt = world.begin(&resume(&world, "prompt"));
    let mut socket = UnixStream::connect(world.state("run/socket")).unwrap();
    socket.write_all(&frame(0, recorded(&world, "report.json").to_string().as_bytes())).unwrap();
    // With no answer, the hook would leave the report in the spool as well.
    read_frame(&mut socket);
    keeper.show_busy_as_done();
    assert_eq!(prompt.ok(), "the reply");
}

#[test]
fn what_the_releases_hook_spooled_is_read() {
    let world = recorded_world();
    let spooled = fs::read_dir(fixture("spool")).unwrap().next().unwrap().unwrap();
    let report = moved_home(&world, &fs::read_to_string(spooled.path()).unwrap());
    // Only the spool tells of this conversation, so that nothing else can account for it.
    let conversation = serde_json::from_str::<Value>(&report).unwrap()["conversation"].clone();
    let cleared = "0a0a0a0a-0a0a-4a0a-8a0a-0a0a0a0a0a0a";
    let report = report.replace(conversation.as_str().unwrap(), cleared);
    world.write(world.state("spool").join(spooled.file_name()), &report);

    let _keeper = Keeper::hand_over(&world);
    until_eq(|| world.conversation(BUSY), cleared);
    until_eq(|| fs::read_dir(world.state("spool")).unwrap().count(), 0);
}

#[test]
fn the_releases_attached_clients_and_its_upgrade_come_back() {
    let world = recorded_world();
    let _keeper = Keeper::hand_over(&world);
    let watcher = world.terminal(&resume(&world, "attach read-only"), 80, 24);
    watcher.shows("end");
    watcher.send("ignored");
    watcher.chord("d");
    assert_eq!(watcher.exit_status(), 0);
    let host = world.terminal(&resume(&world, "attach"), 80, 24);
    host.shows("end");
    host.send("typed");
    until_eq(|| world.read("typed-%8"), "typed");

    // The recorded pid could be this server's by chance.
    let upgrade = resume(&world, "upgrade");
    let (upgrade, _pid) = upgrade.rsplit_once(' ').unwrap();
    world.fails(&format!("{upgrade} {}", std::process::id()), 0, "every pane went on");
}

#[test]
fn a_chat_starts_with_the_arguments_that_the_releases_server_gives() {
    let world = recorded_world();
    let programs = recorded(&world, "programs.json");
    let argv = words(&programs["chat"]);
    let host = Host::run(world.program(argv[0]).args(&argv[1..]), 80, 24);
    host.receives("\x1b]7501;state=idle");
    host.send("two\r");
    host.shows("own to: two");
}
