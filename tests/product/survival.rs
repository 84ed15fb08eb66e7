//! Crashes, upgrades, shutdowns, limits, and a host or a client that misbehaves.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::net::UnixStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::world::{BINARY, World, is_alive, signal, until, until_eq};

#[test]
fn an_agent_comes_back_with_its_folder_flags_and_account_and_no_second_first_prompt() {
    let mut world = World::with_accounts();
    world.write("a b/file", "");
    let pane = world.ok("new -d -c 'a b' --agent claude --account b -- --model x -- 'first prompt'");
    world.wait(&pane, "done");
    world.set("FROM_CLIENT", "later");
    for _ in 0..2 {
        world.ok("kill-server");
        world.ok("account select claude a");
        assert_eq!(world.column("panes", "/process"), ["queued"]);
        world.ok("start-server");
        world.wait(&pane, "idle");
    }
    let start = world.logged("start").pop().unwrap();
    assert_eq!(start["args"].as_array().unwrap()[2..], ["--resume", &world.conversation(&pane), "--model", "x"]);
    assert_eq!(
        [&start["cwd"], &start["login"], &start["env"]["FROM_CLIENT"]],
        [&json!(world.path("a b")), &json!("b"), &json!("later")]
    );
    assert_eq!(world.logged("turn").len(), 1);
    assert!(world.files_holding("first prompt").iter().all(|file| !file.starts_with(world.state(""))));
}

#[test]
fn after_a_power_cut_shells_reopen_in_their_folder_and_commands_wait_for_enter() {
    let world = World::new();
    world.ok("new -d -s api --name shell");
    world.ok("split -t api --right -- 'echo ran >> runs; cat'");
    world.type_line("shell", "cd tmp");
    until(|| world.read(world.state("sessions.json")), |saved| saved.contains("/tmp\""));
    let layout =
        |world: &World| ["/id", "/name", "/cols", "/cwd", "/focused"].map(|field| world.column("panes", field));
    let before = layout(&world);
    until_eq(|| world.read("runs"), "ran\n");
    world.power_cut();
    let host = world.attach(80, 24);
    host.shows("Enter Run it");
    assert_eq!((layout(&world), world.read("runs")), (before, "ran\n".into()));
    host.send("\r");
    until_eq(|| world.read("runs"), "ran\nran\n");
}

#[test]
fn a_shutdown_that_kills_the_panes_first_loses_none_but_a_pane_that_the_user_ended_stays_gone() {
    let world = World::new();
    let agent = world.agent("claude");
    let ended = world.agent("codex");
    world.prompt(&agent, "one");
    let quiet = world.ok("new -d -- 'trap \"exit 0\" HUP; echo ready; while :; do sleep 0.05; done'");
    world.shows(&quiet, "ready");
    world.ok("new -d");
    world.type_line(&ended, "/exit");
    world.wait(&ended, "exited");
    let ids = world.column("panes", "/id");
    let status = world.json("status");
    for pid in &world.column("panes", "/pid") {
        signal(pid, Signal::HUP);
    }
    until_eq(|| world.column("panes", "/process"), ["exited"]);
    signal(&status["pid"], Signal::TERM);
    until_eq(|| is_alive(&status["keeper_pid"]), false);
    world.ok("start-server");
    assert_eq!(world.column("panes", "/id"), ids);
    world.prompt(&agent, "two");
    assert_eq!(world.logged("turn")[1]["history"], json!(["one"]));
}

#[test]
fn a_server_crash_costs_no_process_mode_screen_client_or_turn() {
    let world = World::with_accounts();
    let agent = world.agent("codex --account b");
    let probe = world.ok("new -d -- probe log '\x1b[?2004h\x1b[>1u'");
    let host = world.attach(80, 24);
    host.shows("ready");
    let turn = world.command(&format!("prompt -t {agent} --wait slow")).spawn().unwrap();
    world.wait(&agent, "working");
    // An upgrade is the one way to know that a checkpoint has been made.
    world.ok("upgrade");
    let before = world.json("panes");
    world.crash_server();
    assert_eq!(world.json("panes"), before);
    until_eq(|| world.column("ls", "/attached"), [0, 1]);
    host.send("\x1b[13;2u");
    until_eq(|| world.read("log"), "\x1b[13;2u");
    world.shows(&probe, "ready");
    until(|| world.read("log.winch").len(), |&redraws| redraws > 0);
    world.write("go", "");
    assert_eq!(turn.wait_with_output().unwrap().stdout, b"b to: slow\n");
}

#[test]
fn what_a_hook_says_while_no_server_runs_is_not_lost() {
    let world = World::new();
    let pane = world.agent("codex --keep");
    let status = world.json("status");
    world.ok(&format!("prompt -t {pane} slow"));
    signal(&status["keeper_pid"], Signal::STOP);
    signal(&status["pid"], Signal::KILL);
    world.write("go", "");
    until(|| fs::read_dir(world.state("spool")).map_or(0, Iterator::count), |&spooled| spooled > 0);
    assert!(world.files_holding("own to: slow").is_empty());
    signal(&status["keeper_pid"], Signal::CONT);
    world.wait(&pane, "done");
    until_eq(|| fs::read_dir(world.state("spool")).unwrap().count(), 0);
}

/// Puts a new file in the binary's place, as an installer does. `cp` does the writing, so that no thread of the tests
/// can hold the file open when it is run.
pub fn install(world: &mut World, source: &std::path::Path) {
    assert!(std::process::Command::new("cp").arg(source).arg(world.path("incoming")).status().unwrap().success());
    fs::set_permissions(world.path("incoming"), fs::Permissions::from_mode(0o755)).unwrap();
    world.binary = world.path("installed orca-tui");
    fs::rename(world.path("incoming"), &world.binary).unwrap();
}

#[test]
fn an_upgrade_in_a_flood_loses_no_line_and_a_broken_binary_changes_nothing() {
    let mut world = World::new();
    world.configure("scrollback = 10000000");
    install(&mut world, BINARY.as_ref());
    let agent = world.agent("claude");
    let flood =
        world.ok("new -d -- 'n=0; until [ -e stop ]; do seq $n $((n + 99)); n=$((n + 100)); done; echo end; cat'");
    let status = world.json("status");
    let pids = world.column("panes", "/pid");

    world.write("broken", "#!/bin/sh\nexit 1\n");
    let broken = world.path("broken");
    install(&mut world, &broken);
    world.binary = BINARY.into();
    world.fails("upgrade", 1, "the old server goes on");
    assert_eq!(world.json("status"), status);
    install(&mut world, BINARY.as_ref());
    for _ in 0..3 {
        world.ok("upgrade");
    }
    world.write("stop", "");
    world.shows(&flood, "end");

    assert!(world.json("status")["pid"] != status["pid"] && world.column("panes", "/pid") == pids);
    let text = world.ok(&format!("capture -t {flood} --history"));
    assert!(text.lines().take_while(|line| *line != "end").enumerate().all(|(index, line)| line == index.to_string()));
    assert_eq!(world.prompt(&agent, "hooks"), "own to: hooks");
}

/// The journals whose first record is of this kind.
fn journals_beginning_with(world: &World, kind: u8) -> Vec<fs::File> {
    let descriptors = format!("/proc/{}/fd", world.json("status")["keeper_pid"]);
    let mut found = Vec::new();
    for held in fs::read_dir(descriptors).unwrap() {
        let path = held.unwrap().path();
        let mut header = [0; 5];
        // The keeper may have been given another in its place by now.
        if fs::read_link(&path).is_ok_and(|target| target.to_string_lossy().starts_with("/memfd:"))
            && let Ok(file) = fs::OpenOptions::new().read(true).write(true).open(path)
            && file.read_exact_at(&mut header, 0).is_ok()
            && header[4] == kind
        {
            found.push(file);
        }
    }
    found
}

/// Overwrites part of the first block of history, in the one journal that begins with a block.
fn damage_history(world: &World) {
    const LZ4_BLOCK: u8 = 1;
    let [journal] = &journals_beginning_with(world, LZ4_BLOCK)[..] else { panic!("not one such journal") };
    journal.write_all_at(&[0xff; 64], 40).unwrap();
}

#[test]
fn a_quiet_panes_history_is_compressed_again_and_stays_whole_through_output_a_crash_and_an_upgrade() {
    const DEFLATED_BLOCK: u8 = 5;
    let world = World::new();
    let lines = |from: u32, to: u32| (from..=to).map(|n| format!("{n} {} {}", n * 7919, n * 104_729));
    let [first, second] = [lines(1, 8000), lines(8001, 9000)].map(|lines| lines.collect::<Vec<_>>().join("\n"));
    world.write("first", &format!("{first}\n"));
    world.write("second", &format!("{second}\nend\n"));
    let pane = world.ok("new -d -- 'stty -echo; cat first; read line; cat second; cat'");
    until_eq(|| journals_beginning_with(&world, DEFLATED_BLOCK).len(), 1);
    let history = || world.ok(&format!("capture -t {pane} --history"));
    assert_eq!(history(), first);
    world.crash_server();
    assert_eq!(history(), first);
    world.type_line(&pane, "");
    world.shows(&pane, "end");
    world.ok("upgrade");
    assert_eq!(history(), format!("{first}\n{second}\nend"));
}

#[test]
fn a_journal_that_cannot_be_read_fails_the_upgrade_and_after_a_crash_costs_only_that_screen() {
    let world = World::new();
    let agent = world.agent("claude");
    let long = world.ok("new -d -- 'seq 9000; echo end; cat'");
    world.shows(&long, "end");
    // The new server writes each journal anew, with its history first.
    world.ok("upgrade");
    let status = world.json("status");
    let panes = world.json("panes");
    damage_history(&world);

    world.fails("upgrade", 1, "the old server goes on");
    world.fails("upgrade", 1, &format!("cannot read the screen and history of {long}; close {long}"));
    assert_eq!(world.json("status"), status);
    assert_eq!(world.json("panes"), panes);
    world.shows(&long, "end");

    world.crash_server();
    assert_eq!(world.json("panes"), panes);
    world.attach(100, 24).shows(&format!("The screen and history of {long} were lost"));
    world.type_line(&long, "still here");
    assert!(!world.shows(&long, "still here").contains("end"));
    assert_eq!(world.prompt(&agent, "one"), "own to: one");
    world.ok("upgrade");
}

#[test]
fn if_the_keeper_dies_the_old_agent_ends_and_the_next_start_restores_it() {
    let world = World::new();
    let pane = world.agent("claude");
    world.prompt(&pane, "one");
    let pid = world.pane(&pane)["pid"].clone();
    let status = world.json("status");
    signal(&status["keeper_pid"], Signal::KILL);
    until_eq(|| is_alive(&status["pid"]), false);
    assert!(!is_alive(&pid));
    world.prompt(&pane, "two");
    assert_eq!(world.logged("turn")[1]["history"], json!(["one"]));
}

#[test]
fn the_gate_refuses_new_panes_and_records_restores_with_a_command_that_brings_them_back() {
    let world = World::with_accounts();
    world.write("a b/file", "");
    let held = world.agent("codex --account b -c 'a b' -- --search");
    world.prompt(&held, "one");
    let shown = world.agent("claude");
    world.ok("kill-server");
    world.configure("[limits]\nmax_panes = 1");
    world.attach(100, 24).shows("1 held back");
    assert_eq!(world.column("panes", "/process"), ["refused", "running"]);
    world.fails("new -d", 3, "max_panes");
    world.ok(&format!("restart -t {shown}"));
    let resume = world.json("refused")[0]["resume"].clone();
    assert!(!world.read(world.state("refused-restores.json")).contains("PATH"));

    for pane in [&held, &shown] {
        world.ok(&format!("kill -t {pane}"));
    }
    let resumed = world.program("sh").args(["-c", resume.as_str().unwrap()]).output().unwrap();
    let pane = String::from_utf8(resumed.stdout).unwrap();
    assert_eq!((world.prompt(pane.trim(), "two"), world.json("refused")), ("b to: two".into(), json!([])));
    let start = world.logged("start").pop().unwrap();
    assert!(start["cwd"] == json!(world.path("a b")) && start["args"][2] == "--search");
}

#[test]
fn a_pane_that_cannot_be_restored_stops_no_other_and_stays_saved() {
    let world = World::new();
    world.write("gone/file", "");
    let lost = world.agent("claude -c gone");
    world.ok("new -d -c gone");
    world.ok("kill-server");
    fs::remove_dir_all(world.path("gone")).unwrap();
    world.fails("start-server", 0, "gone does not exist");
    assert_eq!(world.column("panes", "/process"), ["refused", "running"]);
    world.ok("kill-server");
    world.write("gone/file", "");
    assert_eq!(world.prompt(&lost, "back"), "own to: back");
}

#[test]
fn a_deleted_socket_comes_back_and_an_open_socket_folder_is_refused() {
    let world = World::new();
    world.ok("new -d");
    let pid = world.json("status")["pid"].clone();
    fs::remove_dir_all(world.state("run")).unwrap();
    assert_eq!(world.json("status")["pid"], pid);
    world.ok("kill-server");
    fs::set_permissions(world.state("run"), fs::Permissions::from_mode(0o777)).unwrap();
    world.fails("start-server", 1, "mode 700");
}

#[test]
fn when_saving_fails_the_server_says_so_goes_on_and_saves_when_it_can() {
    let world = World::new();
    let pane = world.agent("claude");
    let obstacles = ["sessions.json", "launch-records.json"].map(|name| world.state(&format!(".{name}.new")));
    for obstacle in &obstacles {
        until_eq(|| fs::create_dir(obstacle).is_ok(), true);
    }
    world.fails("new -d -s unsaved", 0, "cannot save");
    world.fails(&format!("keep -t {pane}"), 1, "cannot save");
    world.crash_server();
    world.attach(120, 24).shows("state is not being saved");
    for obstacle in &obstacles {
        fs::remove_dir(obstacle).unwrap();
    }
    until(|| world.read(world.state("sessions.json")), |saved| saved.contains("unsaved"));
    until_eq(|| world.json("status")["problems"].clone(), json!([]));
}

#[test]
fn with_no_descriptor_left_clients_wait_and_the_panes_go_on() {
    let world = World::new();
    let pane = world.ok("new -d");
    let pid = world.json("status")["pid"].clone();
    let set_limit = |current| {
        let server = rustix::process::Pid::from_raw(pid.as_i64().unwrap() as i32);
        let resource = rustix::process::Resource::Nofile;
        let limit = rustix::process::Rlimit { current, ..rustix::process::getrlimit(resource) };
        rustix::process::prlimit(server, resource, limit).unwrap()
    };
    let before = set_limit(Some(3));
    let mut client = world.command(&format!("send-keys -t {pane} 'echo $((6 * 7))' Enter")).spawn().unwrap();
    until(|| world.read(world.state("logs/server.log")), |log| log.contains("cannot accept"));
    set_limit(before.current);
    assert!(client.wait().unwrap().success());
    world.shows(&pane, "42");
    assert_eq!(world.json("status")["pid"], pid);
}

#[test]
fn a_corrupt_sessions_file_is_set_aside_and_reported() {
    let world = World::new();
    world.write(world.state("sessions.json"), "{\"version\": 1, \"sessions\": [tru");
    world.fails("new -d", 0, "sessions.json.corrupt-");
    assert_eq!(world.files_holding("[tru").len(), 1);
}

#[test]
fn a_client_that_sends_garbage_or_too_much_is_dropped_alone() {
    let world = World::new();
    world.ok("new -d");
    let host = world.attach(80, 24);
    let status = world.json("status");
    for bytes in [&b"GET / HTTP/1.1\r\n\r\n"[..], b"\0\0\0\x03\0{{{", b"\xff\xff\xff\xff\0"] {
        let mut socket = UnixStream::connect(status["socket"].as_str().unwrap()).unwrap();
        socket.write_all(bytes).unwrap();
        socket.read_to_end(&mut Vec::new()).unwrap();
    }
    host.send("echo $((6 * 7))\r");
    host.shows("42");
    assert_eq!(world.json("status"), status);
}

#[test]
fn a_client_that_stops_reading_holds_up_nobody_and_gets_the_present_screen() {
    let world = World::new();
    world.ok("new -d");
    let reader = world.attach(80, 24);
    let stalled = world.attach(80, 24);
    stalled.stall(true);
    reader.send("seq 300000; echo $((6 * 7))end\r");
    reader.shows("42end");
    stalled.stall(false);
    stalled.shows("42end");
    assert!(stalled.received().len() < 100_000);
}

#[test]
fn descriptors_and_threads_return_to_where_they_began() {
    let world = World::new();
    world.ok("new -d -s api");
    let status = world.json("status");
    let counts = || {
        [("pid", "fd"), ("pid", "task"), ("keeper_pid", "fd")]
            .map(|(process, kind)| fs::read_dir(format!("/proc/{}/{kind}", status[process])).unwrap().count())
    };
    let before: [usize; 3] = until(counts, |counts| counts[1] == 1);
    for round in 0..200 {
        let pane = world.ok("new-window -t api");
        if round % 10 == 0 {
            drop(world.attach(80, 24));
        }
        world.ok(&format!("kill -t {pane}"));
    }
    until(counts, |counts| counts.iter().zip(before).all(|(now, before)| *now <= before));
    assert_eq!(world.column("panes", "/id"), [Value::from("%0")]);
}

#[test]
fn a_client_works_whether_or_not_its_terminal_can_be_lent_and_a_killed_one_leaves_it_to_the_shell() {
    // Through /dev/tty, the client cannot tell that its input and output are one device, as after `su`.
    for (redirection, is_lent) in [("", true), (">/dev/tty", false)] {
        let world = World::new();
        let pane = world.ok("new -d -- cat");
        let script = format!(
            r#"sh -c 'echo $$ >pid; exec "$0" attach' "$0" {redirection}; stty sane; echo back; read line; echo "got $line"; exec cat"#
        );
        let host = crate::host::Host::run(world.program("/bin/sh").args(["-c", &script]).arg(&world.binary), 60, 10);
        host.shows("*");
        host.send("typed");
        host.shows("typed");
        let terminal = fs::read_link(format!("/proc/{}/fd/0", host.pid())).unwrap();
        let descriptors = format!("/proc/{}/fd", world.json("status")["pid"]);
        let is_held = || {
            fs::read_dir(&descriptors)
                .unwrap()
                .flatten()
                .any(|held| fs::read_link(held.path()).is_ok_and(|path| path == terminal))
        };
        assert_eq!(is_held(), is_lent);

        signal(&world.read("pid").trim().parse().unwrap(), Signal::KILL);
        host.shows("back");
        until_eq(is_held, false);
        host.send("later\r");
        host.shows("got later");
        assert!(!world.shows(&pane, "typed").contains("later"));
    }
}

#[test]
fn sixty_panes_that_flood_at_once_are_all_read_to_the_end() {
    let world = World::new();
    world.write("load", &format!("{}\n", "text ".repeat(14)).repeat(4000));
    let flood = "new -d -- 'until [ -e go ]; do sleep 0.5; done; cat load; echo end; exec cat'";
    let panes: Vec<String> = (0..60).map(|_| world.ok(flood)).collect();
    world.write("go", "");
    for pane in &panes {
        world.shows(pane, "end");
    }
}

#[test]
fn an_agent_whose_word_that_it_rests_is_lost_in_a_crash_comes_to_rest_all_the_same() {
    let world = World::new();
    world.script("codex", r"while :; do printf '\r› \033[2mAsk\033[m\033[3G'; sleep 0.2; done");
    let pane = world.ok("new -d --agent codex");
    world.shows(&pane, "Ask");
    until_eq(|| world.pane(&pane)["agent"]["state"].clone(), "starting");
    let mute = world.agent("claude");
    world.ok(&format!("prompt -t {mute} mute"));
    world.wait(&mute, "working");
    world.crash_server();
    world.wait(&pane, "idle");
    world.wait(&mute, "done");
}
