//! Programs that not every machine has, and things that only root can arrange.

use std::os::unix::process::CommandExt;

use super::{Real, Service};
use crate::agents::typed_launch_is_a_full_agent;
use crate::released::released_binary;
use crate::survival::install;
use crate::world::{BINARY, World, until, until_eq};

#[test]
#[ignore = "needs zsh; .ci/run runs it"]
fn an_agent_typed_in_zsh_is_resolved_kept_and_restored() {
    typed_launch_is_a_full_agent("zsh", ".zshrc", "alias codex='codex --search'\nexport ANTHROPIC_API_KEY=from-rc\n");
}

#[test]
#[ignore = "needs fish; .ci/run runs it"]
fn an_agent_typed_in_fish_is_resolved_kept_and_restored() {
    typed_launch_is_a_full_agent(
        "fish",
        ".config/fish/config.fish",
        "alias codex 'codex --search'\nset -x ANTHROPIC_API_KEY from-rc\n",
    );
}

/// A session bus of the world's own, with an unlocked keyring on it.
fn start_keyring(world: &mut World) -> [Service; 2] {
    let address = format!("--address=unix:path={}", world.path("bus").display());
    let (bus, address) =
        Service::start(world.program("dbus-daemon").args(["--session", "--nofork", "--print-address", &address]));
    world.set("DBUS_SESSION_BUS_ADDRESS", address);
    world.write("password", "made-up");
    let mut keyring = world.program("gnome-keyring-daemon");
    keyring
        .args(["--foreground", "--unlock", "--components=secrets"])
        .stdin(std::fs::File::open(world.path("password")).unwrap());
    let keyring = Service(keyring.spawn().unwrap());
    let owner = "--session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetNameOwner string:org.freedesktop.secrets";
    until_eq(|| world.program("dbus-send").args(owner.split(' ')).output().unwrap().status.success(), true);
    [keyring, bus]
}

#[test]
#[ignore = "needs the real claude, bubblewrap and a Secret Service; .ci/run runs it"]
fn a_gateways_key_goes_from_the_keyring_to_the_gateway_and_nowhere_else() {
    let mut real = Real::new("");
    let _services = start_keyring(&mut real.world);
    let added = real.run_with_input(
        &format!("account add claude gw --gateway http://127.0.0.1:{}", real.claude_port),
        "made-up-key\n",
    );
    assert_eq!(added.status, 0, "{added:?}");
    let pane = real.start("claude", "--account gw");
    assert!(real.prompt(&pane, "one").ends_with("via [gateway key]"));
    assert_eq!(real.turns("claude"), ["made-up-key: one"]);
    until(|| real.ok(&format!("transcript -t {pane}")), |text| text.ends_with("via [gateway key]"));
    assert!(!real.read(format!("/proc/{}/cmdline", real.pane(&pane)["pid"])).contains("made-up-key"));
    // The mock's reply quotes the key, so the CLI's own transcript has it.
    assert!(real.files_holding("made-up-key").iter().all(|file| file.starts_with(real.path(".claude/projects"))));

    let chat = real.start("claude", "--account gw --chat");
    // The CLI runs `echo` without asking, and asks about `touch`.
    for call in ["echo made-up-key", "touch made-up-key"] {
        assert_eq!(real.prompt(&chat, &format!("mock:bash {call}")), "MOCK-TOOL-DONE via [gateway key]");
    }
    let screen = real.ok(&format!("capture -t {chat}"));
    assert!(!screen.contains("made-up-key") && screen.matches("! The tool call was denied").count() == 2, "{screen}");
    assert!(!real.path("a project/made-up-key").exists());
    let stored = || real.program("secret-tool").args(["lookup", "service", "orca-tui"]).output().unwrap().stdout;
    assert_eq!(stored(), b"made-up-key");
    real.ok("account remove claude gw --yes");
    assert_eq!(stored(), b"");
}

/// The stand-ins, with the system's programs and a keyring.
fn world_with_keyring() -> (World, [Service; 2]) {
    super::require_only_loopback();
    let mut world = World::new();
    world.set("PATH", format!("{}:/usr/bin:/bin", world.env["PATH"]));
    let services = start_keyring(&mut world);
    (world, services)
}

#[track_caller]
fn add_gateway(world: &World, name: &str, key: &str) {
    let added = world.run_with_input(&format!("account add claude {name} --gateway https://gateway.example"), key);
    assert_eq!(added.status, 0, "{added:?}");
}

/// The stand-in logs its key backwards.
#[track_caller]
fn key_given_to(world: &World, account: &str) -> String {
    let pane = world.agent(&format!("claude --account {account}"));
    let pid = world.pane(&pane)["pid"].clone();
    let start = world.logged("start").into_iter().rfind(|start| start["pid"] == pid).unwrap();
    start["login"].as_str().unwrap().chars().rev().collect()
}

fn stored_keys(world: &World) -> usize {
    let found = world.program("secret-tool").args(["search", "--all", "service", "orca-tui"]).output().unwrap();
    String::from_utf8(found.stdout).unwrap().matches("label = ").count()
}

#[test]
#[ignore = "needs the released binary and a Secret Service; .ci/run runs it"]
fn keys_that_the_release_stored_are_found_and_removed_before_and_after_an_upgrade() {
    let (mut world, _services) = world_with_keyring();
    install(&mut world, &released_binary());
    add_gateway(&world, "one", "made-up é 'first'");
    add_gateway(&world, "two", "made-up-second");
    install(&mut world, BINARY.as_ref());
    assert_eq!(key_given_to(&world, "one"), "made-up é 'first'");
    world.ok("upgrade");
    assert_eq!(key_given_to(&world, "two"), "made-up-second");
    world.ok("account remove claude one --yes");
    assert_eq!(stored_keys(&world), 1);
    assert_eq!(key_given_to(&world, "two"), "made-up-second");

    // Going back to the release loses no key either.
    add_gateway(&world, "three", "made-up-third");
    world.ok("kill-server");
    install(&mut world, &released_binary());
    assert_eq!(key_given_to(&world, "three"), "made-up-third");
    assert!(world.files_holding("made-up-").is_empty());
}

#[test]
#[ignore = "needs a Secret Service; .ci/run runs it"]
fn a_key_that_is_too_long_gone_or_locked_away_is_told_apart() {
    let (world, _services) = world_with_keyring();
    let refused = world.run_with_input("account add claude long --gateway https://gateway.example", &"k".repeat(8192));
    assert!(refused.status == 3 && refused.stderr.contains("limit") && !refused.stderr.contains("kkk"), "{refused:?}");
    add_gateway(&world, "gone", &"k".repeat(8191));
    assert_eq!(key_given_to(&world, "gone").len(), 8191);
    assert!(world.program("secret-tool").args(["clear", "service", "orca-tui"]).status().unwrap().success());
    world.fails("new -d --agent claude --account gone", 1, "has no such key");
    world.ok("account remove claude gone --yes");

    add_gateway(&world, "locked", "made-up-key");
    let lock = "--session --print-reply --dest=org.freedesktop.secrets /org/freedesktop/secrets \
        org.freedesktop.Secret.Service.Lock array:objpath:/org/freedesktop/secrets/collection/login";
    assert!(world.program("dbus-send").args(lock.split(' ')).output().unwrap().status.success());
    world.fails("new -d --agent claude --account locked", 1, "unlock it");
    world.fails("account remove claude locked --yes", 1, "cannot take its key out of the keyring");
    assert_eq!(stored_keys(&world), 1);
}

#[test]
#[ignore = "needs root; .ci/run runs it"]
fn another_user_gets_no_answer_even_if_the_socket_is_open_to_them() {
    let world = World::new();
    world.ok("new -d");
    assert!(std::process::Command::new("chmod").args(["-R", "a+rwX"]).arg(&world.home).status().unwrap().success());
    let hello = "import socket, sys\ns = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1])\n\
        try: s.send(b'\\0\\0\\0\\x10\\0{\"type\":\"hello\"}'); print(len(s.recv(99)) > 0)\nexcept OSError: print(False)";
    let answered = |uid| {
        world
            .program("/usr/bin/python3")
            .uid(uid)
            .args(["-c", hello])
            .arg(world.state("run/socket"))
            .output()
            .unwrap()
            .stdout
    };
    assert_eq!([answered(0), answered(65534)], [&b"True\n"[..], b"False\n"]);
}

#[test]
#[ignore = "needs root; .ci/run runs it"]
fn on_a_full_disk_the_server_goes_on_and_saves_when_there_is_room() {
    let world = World::new();
    std::fs::create_dir_all(world.state("")).unwrap();
    let mount = |program: &str, args: &[&str]| {
        assert!(std::process::Command::new(program).args(args).arg(world.state("")).status().unwrap().success());
    };
    mount("mount", &["-t", "tmpfs", "-o", "size=256k", "tmpfs"]);
    let pane = world.agent("claude");
    assert!(std::fs::write(world.state("filler"), [0; 1 << 20]).is_err());
    world.fails(&format!("keep -t {pane}"), 1, "No space left");
    assert_eq!(world.prompt(&pane, "still here"), "own to: still here");
    std::fs::remove_file(world.state("filler")).unwrap();
    until(|| world.read(world.state("agent-kept-conversations.json")), |index| index.contains("default"));
    world.ok("kill-server");
    mount("umount", &["--lazy"]);
}

#[test]
#[ignore = "needs systemd and root; .ci/run runs it"]
fn under_systemd_the_unit_keeps_the_sessions_through_a_start_a_restart_and_a_stop() {
    let mut world = World::with_accounts();
    let pane = world.agent("claude");
    world.prompt(&pane, "one");
    world.ok(&format!("keep -t {pane} --account a"));
    world.ok("account select claude b");
    world.write(".profile", "PATH=$HOME/bin:$PATH");
    world.write(".config/systemd/user/orca-tui.service", include_str!("../../../config/orca-tui.service"));
    world.write("run/file", "");
    world.set("XDG_RUNTIME_DIR", world.path("run"));
    let mut command = world.program(format!("{}/user_manager", super::MOCKS));
    let (mut manager, ready) = Service::start(command.env("PATH", "/usr/bin:/bin").stdin(std::process::Stdio::piped()));
    assert_eq!(ready, "ready");
    let systemctl = |verb: &str| {
        let mut command = world.program("/usr/bin/nsenter");
        command.arg(format!("--mount=/proc/{}/ns/mnt", manager.0.id()));
        let ran = command.args(["/bin/systemctl", "--user", verb, "orca-tui"]).output().unwrap();
        assert!(ran.status.success(), "{verb}: {ran:?}");
    };
    let is_in_unit = || world.read(format!("/proc/{}/cgroup", world.pane(&pane)["pid"])).contains("orca-tui.service");

    // A server that runs already is left as it is.
    let first = world.pane(&pane)["pid"].clone();
    systemctl("start");
    systemctl("is-active");
    assert_eq!(world.pane(&pane)["pid"], first);
    systemctl("restart");
    assert_eq!(world.prompt(&pane, "two"), "a to: two");
    assert!(is_in_unit());
    world.ok("upgrade");
    world.crash_server();
    systemctl("is-active");
    systemctl("stop");
    world.fails("status", 1, "no server");
    systemctl("start");
    assert_eq!(world.prompt(&pane, "three"), "a to: three");
    assert!(is_in_unit());

    // As at a shutdown.
    manager.0.wait().unwrap();
    world.ok("start-server");
    assert_eq!(world.prompt(&pane, "four"), "a to: four");
    assert_eq!(world.logged("turn").pop().unwrap()["history"], serde_json::json!(["one", "two", "three"]));
}

/// There the kernel gives 0 for a session, a group or a peer that lies outside.
#[test]
#[ignore = "needs root; .ci/run runs it"]
fn commands_work_inside_a_container_with_their_server_inside_or_outside() {
    let world = World::new();
    let inside = |line: &str| {
        let mut command = world.program("/usr/bin/unshare");
        let output = command.args(["--pid", "--fork", "--mount-proc", "sh", "-c", line]).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(inside("orca-tui run codex -- exec one; orca-tui kill-server"), "exec one as own\n");
    world.ok("new -d");
    assert_eq!(inside("orca-tui run codex -- exec two"), "exec two as own\n");
}
