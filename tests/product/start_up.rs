//! Starting, attaching, leaving, and bad input on the way.

use std::os::unix::fs::PermissionsExt;

use alacritty_terminal::term::TermMode;
use rustix::process::Signal;

use crate::world::{World, family, is_alive, signal, until, until_eq};

#[test]
fn with_nothing_set_up_it_opens_a_shell_and_says_how_to_go_on() {
    let world = World::bare();
    let host = world.terminal("", 80, 24);
    assert!(host.shows("C-b e  start an agent").contains("C-b d  detach"));
    host.send("echo $((6 * 7)) $ORCA_PANE\r");
    assert!(!host.shows("42 %0").contains("Welcome"));
    host.send("exit\r");
    assert_eq!(host.exit_status(), 0);
}

#[test]
fn commands_that_only_read_start_no_server() {
    let world = World::new();
    for line in ["ls", "panes", "kept", "refused", "history"] {
        assert_eq!(world.json(line), serde_json::json!([]));
    }
    assert_eq!(world.column("account list", "/email"), ["own@example.com"; 2]);
    world.fails("status", 1, "no server");
    assert!(!world.state("").exists());
}

#[test]
fn a_config_mistake_names_its_line_and_starts_nothing() {
    let world = World::new();
    world.configure("\nscrolback = 1");
    for line in ["new -d", "config check", "start-server"] {
        world.fails(line, 2, "config.toml:2: unknown key \"scrolback\"");
    }
    world.configure("");
    world.write(".orca-tui.toml", "prefix = 'C-a'");
    world.fails("up -d", 2, ".orca-tui.toml:1");
    world.fails("status", 1, "no server");
}

#[test]
fn what_is_missing_is_named_and_nothing_is_made() {
    let world = World::bare();
    world.fails("", 1, "needs a terminal");
    world.fails("new -d --agent claude", 1, "npm install -g @anthropic-ai/claude-code");
    world.fails("new -d -c nowhere", 1, "nowhere does not exist");
    world.fails("new -d --agent codex --account wrok", 1, "no codex account \"wrok\"");
    world.fails("new -d -s a:b", 2, "a name cannot hold");
    world.fails("kill -t %9", 1, "\"%9\"");
    assert_eq!(world.ok("ls"), "");
}

#[test]
fn twenty_clients_at_once_make_one_server() {
    let world = World::new();
    let clients: Vec<_> = (0..20).map(|_| world.command("new -d").spawn().unwrap()).collect();
    assert!(clients.into_iter().all(|mut client| client.wait().unwrap().success()));
    assert_eq!(world.column("ls", "/name").len(), 20);
    assert_eq!(world.read(world.state("logs/server.log")).matches("has started").count(), 1);
}

#[test]
fn the_server_is_the_same_with_and_without_a_runtime_folder_and_its_files_are_private() {
    let mut world = World::with_accounts();
    world.agent("claude --keep");
    let pid = world.json("status")["pid"].clone();
    world.set("XDG_RUNTIME_DIR", world.path("tmp"));
    assert_eq!(world.json("status")["pid"], pid);
    let mode = |name| world.state(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["", "run", "logs", "sessions.json", "launch-records.json", "agent-kept-conversations.json"].map(mode),
        [0o700, 0o700, 0o700, 0o600, 0o600, 0o600]
    );
}

#[test]
fn a_state_folder_with_a_long_path_still_gets_a_socket() {
    let mut world = World::new();
    world.set("XDG_STATE_HOME", world.path(&"long".repeat(40)));
    let pane = world.agent("claude");
    assert_eq!(world.prompt(&pane, "hello"), "own to: hello");
    let socket = std::path::PathBuf::from(world.json("status")["socket"].as_str().unwrap());
    world.ok("kill-server");
    std::fs::remove_dir_all(socket.parent().unwrap()).unwrap();
}

#[test]
fn attaching_from_inside_the_same_session_is_refused() {
    let world = World::new();
    let pane = world.ok("new -d -s api");
    world.type_line(&pane, "orca-tui attach -t api");
    world.shows(&pane, "already inside the session \"api\"");
}

#[test]
fn a_terminal_of_one_cell_works_and_can_grow() {
    let world = World::new();
    let host = world.terminal("new", 1, 1);
    until(|| host.modes(), |modes| modes.contains(TermMode::ALT_SCREEN));
    for key in ["?", "a", "e", "w", ":", "q", "[q", "%"] {
        host.chord(key);
    }
    host.resize(80, 24);
    host.send("echo $((6 * 7))\r");
    host.shows("42");
}

#[test]
fn however_the_client_ends_the_terminal_is_as_it_was_found() {
    let world = World::new();
    world.ok("new -d -- probe log '\x1b[?1003h\x1b[?25l'");
    let ends: [fn(&World, &crate::host::Host); 5] = [
        |_, host| host.chord("d"),
        |world, _| {
            world.ok("detach -t 0");
        },
        |_, host| signal(&host.pid(), Signal::TERM),
        |_, host| signal(&host.pid(), Signal::HUP),
        |world, _| world.power_cut(),
    ];
    for end in ends {
        let host = world.attach(80, 24);
        until(|| host.modes(), |modes| modes.contains(TermMode::MOUSE_MOTION | TermMode::BRACKETED_PASTE));
        end(&world, &host);
        host.exit_status();
        until_eq(|| host.modes(), TermMode::default());
        assert!(host.is_cooked() && !host.screen().contains("[0n"), "{}", host.screen());
    }
}

#[test]
fn kill_server_leaves_no_process_behind() {
    let world = World::new();
    let pane = world.ok("new -d -- sh -c 'trap \"\" HUP TERM; echo ready; sleep 600 & sleep 600'");
    world.agent("codex");
    world.shows(&pane, "ready");
    let all = family(&world.json("status")["keeper_pid"]);
    world.ok("kill-server");
    until_eq(|| all.iter().filter(|pid| is_alive(pid)).count(), 0);
}

#[test]
fn up_starts_a_dotfile_once_with_paths_from_its_folder() {
    let world = World::with_accounts();
    let panes = "[{ name = 'one', agent = 'claude', account = 'b', prompt = 'go' }, { command = 'echo $X; cat', env = { X = 'set' } }]";
    world.write(
        "project/.orca-tui.toml",
        &format!("[[session]]\nname = 'api'\n[[session.window]]\nname = 'w'\npanes = {panes}"),
    );
    for _ in 0..2 {
        world.ok("up -d project/.orca-tui.toml");
    }
    world.wait("one", "done");
    world.shows("%1", "set");
    assert_eq!(world.column("panes -t api:w", "/cwd"), [world.path("project").to_str().unwrap(); 2]);
    assert_eq!((world.logged("turn").len(), &world.pane("one")["agent"]["kept_on"]), (1, &"b".into()));
}

#[test]
fn the_manual_page_is_up_to_date() {
    let stored = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/man/orca-tui.1")).unwrap();
    assert!(World::bare().run("man").stdout == stored, "run: cargo run -- man > man/orca-tui.1");
}
