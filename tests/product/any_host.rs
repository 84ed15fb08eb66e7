//! Hosts as they come: shared homes, limits, locks, and logins that end.

use std::fs::File;

use serde_json::Value;

use crate::host::Host;
use crate::world::{World, is_alive, until, until_eq};

fn in_shell(world: &World, script: &str) {
    let output = world.program("/bin/sh").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn await_line(world: &World, file: &str) -> String {
    until(|| world.read(file), |text| text.ends_with('\n')).trim().into()
}

#[test]
fn a_server_on_a_host_that_shares_the_home_is_named_and_its_number_is_not_signalled() {
    let world = World::new();
    let mut bystander = world.program("sleep").arg("600").spawn().unwrap();
    world.write(world.state("server.lock"), &format!("{}\nother-host\n", bystander.id()));
    let lock = File::open(world.state("server.lock")).unwrap();
    lock.lock().unwrap();
    world.fails("new -d", 1, "runs on the host other-host");
    lock.unlock().unwrap();
    assert!(bystander.try_wait().unwrap().is_none());
    bystander.kill().unwrap();
    bystander.wait().unwrap();
}

#[test]
fn what_an_agent_started_on_its_terminal_ends_with_it() {
    let world = World::new();
    let cli = std::fs::read_link(world.path("bin/codex")).unwrap();
    std::os::unix::fs::symlink(cli, world.path("tmp/codex")).unwrap();
    // As an MCP server is: in a group of its own, and deaf to the end of its input.
    let server = "bash -c 'set -m; sleep 600 >/dev/null 2>&1 & echo $! >> ~/servers; disown' 2>/dev/null";
    world.script("codex", &format!("case \"$*\" in *--no-daemon*) {server};; esac; exec ~/tmp/codex \"$@\""));
    let shell = world.ok("new -d -- bash");
    world.type_line(&shell, "codex");
    until_eq(|| world.pane(&shell)["agent"]["state"].clone(), "idle");
    for pane in [shell, world.agent("codex")] {
        world.ok(&format!("restart -t {pane}"));
        world.wait(&pane, "idle");
        world.type_line(&pane, "/exit");
    }
    let servers: Vec<Value> = world.read("servers").lines().map(|pid| pid.parse().unwrap()).collect();
    assert_eq!(servers.len(), 4);
    until_eq(|| servers.iter().filter(|pid| is_alive(pid)).count(), 0);
}

#[test]
fn a_pane_has_its_own_callers_mask_and_limits_and_the_server_nothing_of_its_starters() {
    let world = World::new();
    let report = |file: &str| format!("-- sh -c 'echo $(umask) $(ulimit -n) > {file}; exec cat'");
    let lock = File::create(world.path("lock")).unwrap();
    let first = format!("orca-tui new -d -s first {}", report("first"));
    in_shell(&world, &format!("exec 9> lock; /usr/bin/flock 9; umask 077; ulimit -Sn 24; {first}"));
    lock.try_lock().unwrap();
    in_shell(&world, &format!("umask 002; ulimit -Sn 300; orca-tui new -d {}", report("second")));
    in_shell(&world, &format!("umask 027; ulimit -Sn 200; orca-tui split -t first {}", report("third")));
    assert_eq!(["first", "second", "third"].map(|file| await_line(&world, file)), ["0077 24", "0002 300", "0027 200"]);
    assert!(!world.ok("export -t first").contains("env"));
    for _ in 0..20 {
        world.ok("new-window -d -t first -- cat");
    }
}

fn attach_with(world: &World, name: &str, value: &str) -> Host {
    let host = Host::run(world.command("attach -t main").env(name, value), 80, 24);
    host.shows("main");
    host
}

#[test]
fn panes_have_the_ssh_agent_of_a_client_that_is_attached() {
    let world = World::new();
    world.ok("new -d -s main");
    let agent = || std::fs::read_link(world.state("run/ssh")).unwrap();
    let _first = attach_with(&world, "SSH_AUTH_SOCK", "/first");
    assert!(world.command("new -d").env("SSH_AUTH_SOCK", "/passing").output().unwrap().status.success());
    assert_eq!(agent(), *"/first");
    let second = attach_with(&world, "SSH_AUTH_SOCK", "/second");
    assert_eq!(agent(), *"/second");
    second.chord("d");
    until_eq(agent, std::path::Path::new("/first"));
}

#[test]
fn a_new_window_has_the_display_of_the_client_that_attached_last() {
    let world = World::new();
    assert!(world.command("new -d -s main").env("DISPLAY", ":1").output().unwrap().status.success());
    let host = attach_with(&world, "DISPLAY", ":2");
    host.chord("c");
    host.send("echo $DISPLAY > display\r");
    assert_eq!(await_line(&world, "display"), ":2");
}

fn wake_ups(server: &Value) -> String {
    let status = std::fs::read_to_string(format!("/proc/{server}/status")).unwrap();
    status.lines().find(|line| line.starts_with("voluntary")).unwrap().into()
}

/// Returns once the server has slept through two whole seconds, which one that polls never does.
fn await_rest(server: &Value) {
    let rests = || {
        let before = wake_ups(server);
        std::thread::sleep(std::time::Duration::from_secs(2));
        before == wake_ups(server)
    };
    until_eq(rests, true);
}

#[test]
fn an_open_transcript_waits_for_its_file_to_change() {
    let world = World::new();
    let pane = world.agent("claude");
    world.prompt(&pane, "one");
    let file = format!(".claude/projects/folder/{}.jsonl", world.conversation(&pane));
    let record = |text: &str| {
        let record = serde_json::json!({"parentUuid": null, "uuid": "1", "type": "user", "message": {"content": text}});
        world.write(&file, &format!("{record}\n"));
    };
    record("first words");
    let server = world.json("status")["pid"].clone();
    let host = world.attach(80, 24);
    host.chord("t");
    host.shows("first words");
    await_rest(&server);
    record("written elsewhere");
    host.shows("written elsewhere");
}

#[test]
fn the_list_of_another_hosts_agents_waits_for_that_host_to_tell_of_a_change() {
    let there = World::new();
    let pane = there.agent("claude --name far");
    let here = World::new();
    let environment = format!("HOME={} PATH={}", there.home.display(), there.env["PATH"]);
    here.script(
        "ssh",
        &format!("for line do :; done; echo \"$line\" >> ~/asked; exec env {environment} sh -c \"$line\""),
    );
    here.configure("hosts = ['there']");
    here.ok("new -d");
    let server = here.json("status")["pid"].clone();
    let host = here.attach(100, 24);
    host.chord("b");
    host.shows("there » far");
    await_rest(&server);
    assert!(here.read("asked").contains("'events'"));
    there.ok(&format!("rename -t {pane} renamed"));
    host.shows("there » renamed");
    host.send("\x1b");
    until_eq(|| crate::world::family(&server).len(), 1);
}

#[test]
fn no_pane_has_the_signals_blocked_that_the_servers_starter_had() {
    let world = World::new();
    let mut starter = world.command("new -d -- cat");
    // SAFETY: between fork and exec this fills a set on the stack, and makes one system call.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut starter, || {
            let mut all = std::mem::MaybeUninit::uninit();
            libc::sigfillset(all.as_mut_ptr());
            libc::sigprocmask(libc::SIG_BLOCK, all.as_ptr(), std::ptr::null_mut());
            Ok(())
        });
    }
    assert!(starter.output().unwrap().status.success());
    let pid = world.pane(&world.ok("new -d -- cat"))["pid"].clone();
    assert!(world.read(format!("/proc/{pid}/status")).contains("SigBlk:\t0000000000000000"));
}
