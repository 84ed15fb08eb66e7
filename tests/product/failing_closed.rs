//! When something is broken, gone or stopped, nothing is guessed at and the user hears of it.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::compatibility::frame;
use crate::host::Host;
use crate::world::{World, is_alive, signal, until, until_eq};

#[test]
fn a_config_that_breaks_is_never_replaced_by_the_defaults() {
    let world = World::with_accounts();
    world.write("work/file", "");
    world.configure("[[project]]\npath = '~/work'\nclaude = 'b'");
    world.ok("new -d");
    world.configure("[[project]]\npath = '~/work'\nclaud = 'b'");
    world.fails("upgrade", 0, "The config that was in use is kept");
    world.crash_server();
    assert_eq!(world.pane(&world.agent("claude -c work"))["agent"]["account"], "b");

    world.ok("kill-server");
    fs::remove_dir_all(world.path(".config/orca-tui")).unwrap();
    std::os::unix::fs::symlink("/not/mounted", world.path(".config/orca-tui")).unwrap();
    world.fails("start-server", 2, "cannot read");
}

#[test]
fn a_command_says_that_sessions_are_not_saved_over_a_newer_file() {
    let world = World::new();
    world.write(world.state("sessions.json"), r#"{"version": 99}"#);
    world.fails("ls", 0, "newer orca-tui");
    world.fails("new -d", 0, "the sessions are not saved");
}

#[test]
fn a_deleted_state_folder_is_made_again_by_the_same_server() {
    let world = World::with_accounts();
    let pane = world.agent("claude --account b");
    world.prompt(&pane, "one");
    let before = world.json("status")["keeper_pid"].clone();
    let pid = world.pane(&pane)["pid"].clone();
    for _ in 0..2 {
        until_eq(|| fs::remove_dir_all(world.state("")).is_ok(), true);
        world.ok("new -d");
        assert_eq!(
            (world.json("status")["keeper_pid"].clone(), world.pane(&pane)["pid"].clone()),
            (before.clone(), pid.clone())
        );
        world.crash_server();
    }
    world.power_cut();
    world.ok("start-server");
    assert_eq!(world.prompt(&pane, "two"), "b to: two");
    assert_eq!(world.column("kept", "/account"), ["b"]);
}

#[test]
fn a_state_folder_that_cannot_be_written_is_named_with_the_cause() {
    let world = World::new();
    fs::create_dir_all(world.state("server.lock")).unwrap();
    world.fails(
        "start-server",
        1,
        &format!("cannot write in {}: Is a directory", world.path(".local/state/orca-tui").display()),
    );
}

#[test]
fn the_keeper_goes_back_from_a_binary_that_dies_once_it_is_ready() {
    let world = World::new();
    let pane = world.ok("new -d -- cat");
    let ready = r#"{"message":{"type":"ready"},"has_descriptor":false}"#;
    fs::write(world.path("ready"), frame(0, ready.as_bytes())).unwrap();
    world.script("dying", "cat ~/ready >&0; sleep 0.2");
    let old = world.json("status")["pid"].clone();
    let request = json!({"type": "request", "args": ["upgrade"], "binary": world.path("bin/dying")});
    let mut asking = UnixStream::connect(world.state("run/socket")).unwrap();
    asking.write_all(&frame(0, request.to_string().as_bytes())).unwrap();
    until_eq(|| is_alive(&old), false);
    world.fails(&format!("upgrade --from={old}"), 1, "kept crashing");
    world.type_line(&pane, "still here");
    world.shows(&pane, "still here");
}

#[test]
fn a_command_gives_up_on_a_stopped_server_and_is_then_not_carried_out() {
    let world = World::new();
    let pane = world.agent("claude");
    let server = world.json("status")["pid"].clone();
    signal(&server, Signal::STOP);
    world.fails(&format!("wait -t {pane} --until done --timeout 1"), 4, "does not answer");
    world.fails(&format!("prompt -t {pane} --timeout 1 late"), 4, "nothing was done");
    signal(&server, Signal::CONT);
    assert_eq!(world.prompt(&pane, "one"), "own to: one");
    assert_eq!(world.logged("turn").len(), 1);
}

#[test]
fn a_client_that_is_stopped_leaves_the_terminal_to_its_shell_and_comes_back() {
    for stop in [Signal::TSTP, Signal::STOP] {
        let world = World::new();
        world.ok("new -d -s inner -- sh -c 'cat > typed'");
        let mut shell = world.program("/bin/bash");
        let host = Host::run(shell.arg("--norc"), 80, 24);
        host.send("orca-tui attach\r");
        host.shows("inner");
        let client = crate::world::family(&host.pid()).pop().unwrap();
        signal(&client, stop);
        host.shows("Stopped");
        if stop == Signal::STOP {
            // A client that had no warning leaves the terminal's answers for the shell to read.
            host.send("\x15");
        }
        for number in 0..20 {
            host.send(format!("echo {number} > outer\r"));
            until_eq(|| world.read("outer"), format!("{number}\n"));
        }
        host.send("fg\r");
        until_eq(|| world.column("ls", "/attached"), [1]);
        host.send("back\r");
        until_eq(|| world.read("typed"), "back\n");
        host.chord("d");
        host.shows("detached from inner");
    }
}

#[test]
fn a_program_that_cannot_be_run_gives_the_reason() {
    let world = World::new();
    world.script("job", "");
    assert!(world.program("/bin/sh").args(["-c", "echo '#!/nowhere/python' > bin/job"]).status().unwrap().success());
    world.fails("new -d -- bin/job", 1, "No such file or directory (os error 2); check the interpreter");
}

#[test]
fn a_variable_that_is_not_text_is_named() {
    let world = World::new();
    let output = world.command("new -d").env("LATIN", std::ffi::OsStr::from_bytes(b"caf\xe9")).output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("LATIN is not UTF-8"));
}

#[test]
fn a_list_with_no_server_tells_of_the_saved_sessions() {
    let world = World::new();
    assert_eq!(world.run("ls").stderr, "");
    world.ok("new -d -s api");
    world.power_cut();
    world.fails("ls", 0, "These sessions are saved: api.");
    assert_eq!(world.json("ls"), Value::Array(Vec::new()));
}

#[test]
fn a_prompt_is_taken_up_to_its_limit_and_told_the_limit_past_it() {
    let world = World::new();
    let pane = world.agent("claude --chat");
    let line = format!("prompt -t {pane} -");
    let past = world.run_with_input(&line, &"é".repeat(600_000));
    assert!(past.status == 2 && past.stderr.contains("1 MiB"), "{past:?}");
    assert_eq!(world.run_with_input(&line, &"é".repeat(1 << 19)).stderr, "");
    until(|| world.logged("turn").len(), |&turns| turns == 1);
}

#[test]
fn a_pane_whose_output_is_slow_to_draw_holds_up_no_other() {
    let world = World::new();
    world.write("flood", &format!("\x1b[?2026hx{}\x1b[?2026l", "\x1b[4096b".repeat(500_000)));
    let other = world.ok("new -d -- cat");
    let slow = world.ok("new -d -- sh -c 'cat flood; echo > written; printf \"\\033cthe end\"; exec cat'");
    until_eq(|| world.read("written"), "\n");
    world.type_line(&other, "typed meanwhile");
    world.shows(&other, "typed meanwhile");
    world.ok("upgrade");
    assert!(!world.ok(&format!("capture -t {slow}")).contains("the end"));
}

#[test]
fn a_paste_wakes_a_sleeping_agent_and_is_in_its_composer() {
    let world = World::new();
    let pane = world.agent("claude");
    world.ok(&format!("sleep -t {pane}"));
    let host = world.attach(80, 24);
    host.send("\x1b[200~pasted words\x1b[201~");
    host.shows("pasted words");
    host.send("\r");
    until_eq(|| world.logged("turn").len(), 1);
    assert!(world.logged("turn")[0].to_string().contains("pasted words"));
}

#[test]
fn a_dotfile_does_not_take_another_projects_session_for_its_own() {
    let world = World::new();
    for project in ["one", "two"] {
        world.write(format!("{project}/.orca-tui.toml"), "[[session]]\nname = 'dev'");
    }
    std::os::unix::fs::symlink(world.path("one"), world.path("link")).unwrap();
    for project in ["one", "link"] {
        world.ok(&format!("up -d {project}/.orca-tui.toml"));
    }
    for flag in ["-d", "--dry-run"] {
        world.fails(&format!("up {flag} two/.orca-tui.toml"), 3, "the session \"dev\" exists already");
    }
}

#[test]
fn a_dotfile_is_taken_at_each_of_its_limits_and_refused_past_it() {
    let world = World::new();
    let with_panes = |panes: &str| {
        world.write("a.orca-tui.toml", &format!("[[session]]\nname = 's'\n[[session.window]]\npanes = [{panes}]"));
    };
    let nested = |depth| format!("{}{{}}{}", "{ panes = [{}, ".repeat(depth), "] }".repeat(depth));
    let variables: Vec<String> = (0..20_000).map(|number| format!("V{number} = ''")).collect();
    let inheriting = |panes| format!("{{ env = {{ {} }}, panes = [{}] }}", variables.join(","), "{},".repeat(panes));
    let prompted = |bytes| format!("{{ agent = 'claude', prompt = '{}' }}", "x".repeat(bytes));
    for (within, past, limit) in [
        ("{},".repeat(4096), "{},".repeat(4097), "4,096 panes"),
        (inheriting(7), inheriting(2000), "16 MiB"),
        (prompted(64 << 10), prompted((64 << 10) + 1), "64 KiB"),
        (nested(24), nested(25), "24 deep"),
    ] {
        with_panes(&past);
        world.fails("config check a.orca-tui.toml", 2, limit);
        with_panes(&within);
        world.ok("config check a.orca-tui.toml");
    }
    world.ok("up -d a.orca-tui.toml");
    world.ok("upgrade");
    world.ok("kill-server");
    world.ok("start-server");
    assert_eq!(world.column("panes", "/id").len(), 25);
}

#[test]
fn a_command_that_is_printed_runs_whatever_its_folder_is_called() {
    for folder in ["no\u{a0}break", "it's \x1b[31m\u{9b}red!\n"] {
        let world = World::new();
        world.write(format!("{folder}/file"), "");
        let started = world.command("new -d --agent claude -c").arg(folder).output().unwrap();
        world.prompt(String::from_utf8_lossy(&started.stdout).trim(), "one");
        world.ok("new -d -- sh");
        world.ok("kill-server");
        world.configure("[limits]\nmax_panes = 1");
        world.ok("start-server");
        world.ok("kill-server");
        world.configure("");
        fs::remove_file(world.state("sessions.json")).unwrap();

        let table = world.ok("refused");
        assert!(!(table.clone() + &world.ok("--json refused")).contains(|c: char| c.is_control() && c != '\n'));
        let line = &table[table.find("orca-tui new").unwrap()..];
        let ran = world.program("/bin/sh").args(["-c", line]).output().unwrap();
        let pane = world.pane(String::from_utf8_lossy(&ran.stdout).trim());
        assert_eq!(std::path::Path::new(pane["cwd"].as_str().unwrap()), world.path(folder));
    }
}

#[test]
fn a_script_gets_the_selected_account_after_the_state_folder_was_deleted() {
    let world = World::with_accounts();
    world.ok("account select claude b");
    let pane = world.ok("new -d -- sh -c 'read line; claude'");
    until_eq(|| fs::remove_dir_all(world.state("")).is_ok(), true);
    world.type_line(&pane, "go");
    until_eq(|| world.pane(&pane)["agent"]["account"].clone(), "b");
}

#[test]
fn a_pane_whose_agents_cannot_be_given_their_account_says_so() {
    let world = World::with_accounts();
    world.ok("new -d");
    let host = world.attach(200, 24);
    fs::remove_dir_all(world.state("agent-wrappers")).unwrap();
    world.write(world.state("agent-wrappers"), "in the way");
    world.ok("new -d -- cat");
    host.shows("may run on the CLI's own login");
}

#[test]
fn a_link_to_a_folder_that_is_not_text_stops_nothing_from_being_saved() {
    let world = World::new();
    let latin = world.path("").join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir_all(latin.join("inner")).unwrap();
    std::os::unix::fs::symlink(latin, world.path("link")).unwrap();
    world.fails("new -d -c link/inner/..", 1, "UTF-8");
    let pane = world.ok("new -d -c link -- cat");
    world.ok("upgrade");
    world.type_line(&pane, "still here");
    world.shows(&pane, "still here");
}

#[test]
fn the_keeper_goes_back_from_an_installed_binary_that_a_crash_brought_in() {
    let mut world = World::new();
    let installed = world.path("bin/installed");
    assert!(world.program("/bin/cp").arg(&world.binary).arg(&installed).status().unwrap().success());
    let usual = std::mem::replace(&mut world.binary, installed);
    let pane = world.ok("new -d -- cat");
    world.binary = usual;
    let ready = r#"{"message":{"type":"ready"},"has_descriptor":false}"#;
    fs::write(world.path("ready"), frame(0, ready.as_bytes())).unwrap();
    world.script("dying", "cat ~/ready >&0; sleep 0.2");
    fs::rename(world.path("bin/dying"), world.path("bin/installed")).unwrap();
    world.crash_server();
    world.type_line(&pane, "still here");
    world.shows(&pane, "still here");
}

#[test]
fn a_config_from_a_pipe_is_not_cut_short() {
    let world = World::new();
    let checked = world.run_with_input("config check /dev/stdin", &"#".repeat((1 << 20) + 1));
    assert!(checked.status == 2 && checked.stderr.contains("1 MiB"), "{checked:?}");
}

#[test]
fn usage_with_no_server_does_not_take_unreadable_accounts_for_none() {
    let world = World::new();
    world.write(".local/share/orca-tui/accounts.json", r#"{"version": 99}"#);
    world.fails("usage", 1, "newer orca-tui");
}

#[test]
fn a_shell_whose_folder_is_missing_at_a_restore_has_it_again_at_the_next() {
    let world = World::new();
    world.write("disk/project/file", "");
    let pane = world.ok("new -d -c disk/project");
    let restore_and_ask = || {
        world.ok("start-server");
        world.type_line(&pane, "echo in $PWD $((6 * 7))");
        let screen = world.shows(&pane, " 42");
        world.ok("kill-server");
        screen
    };
    world.ok("kill-server");
    std::fs::rename(world.path("disk"), world.path("away")).unwrap();
    assert!(!restore_and_ask().contains("disk/project 42"));
    std::fs::rename(world.path("away"), world.path("disk")).unwrap();
    assert!(restore_and_ask().contains("disk/project 42"));
}

#[test]
fn a_command_gives_up_on_a_keeper_that_is_stopped() {
    let world = World::new();
    world.ok("new -d");
    let keeper = world.json("status")["keeper_pid"].clone();
    crate::world::signal(&keeper, rustix::process::Signal::STOP);
    let ran = world.run("new -d");
    crate::world::signal(&keeper, rustix::process::Signal::CONT);
    assert!(ran.status == 4 && ran.stderr.contains("kill -CONT"), "{ran:?}");
}

#[test]
fn hooks_outlast_the_folder_of_the_version_that_started_their_agent() {
    let mut world = World::new();
    let install = |world: &World, version: &str| {
        let folder = world.path(version);
        std::fs::create_dir(&folder).unwrap();
        assert!(world.program("/bin/cp").arg(crate::world::BINARY).arg(&folder).status().unwrap().success());
        std::fs::remove_file(world.path("bin/orca-tui")).unwrap();
        std::os::unix::fs::symlink(folder.join("orca-tui"), world.path("bin/orca-tui")).unwrap();
    };
    install(&world, "v1");
    world.binary = world.path("bin/orca-tui");
    let pane = world.agent("claude");
    install(&world, "v2");
    world.ok("upgrade");
    std::fs::remove_dir_all(world.path("v1")).unwrap();
    assert_eq!(world.prompt(&pane, "one"), "own to: one");
}

#[test]
fn no_agent_falls_to_the_system_default_because_the_list_of_accounts_was_damaged() {
    let world = World::with_accounts();
    world.ok("kill-server");
    let list = ".local/share/orca-tui/accounts.json";
    let whole = world.read(list);
    world.write(list, &whole[..whole.len() / 2]);
    world.ok("new -d");
    world.fails("new -d --agent claude", 3, "accounts.json.corrupt-");
    assert!(world.run("doctor").stdout.contains("their list was damaged"));
    world.agent("claude --account default");
    world.write(list, &whole);
    assert_eq!(world.prompt(&world.agent("claude"), "one"), "a to: one");
}
