//! `doctor`, completions, and the config made from tmux's.

use crate::host::Host;
use crate::world::{World, until};

/// Each finding that is not fine, as `STATUS CHECK: DETAIL`.
fn findings(world: &World, status: i32) -> String {
    let ran = world.run("doctor --json");
    let all: Vec<serde_json::Value> = serde_json::from_str(&ran.stdout).unwrap();
    let bad: Vec<_> = all.iter().filter(|finding| finding["status"] != "ok" && finding["check"] != "logout").collect();
    let is_killed_at_logout = all.iter().any(|finding| finding["check"] == "logout" && finding["status"] != "ok");
    assert!(
        (ran.status == status || is_killed_at_logout) && bad.iter().all(|finding| finding["fix"].is_string()),
        "{ran:?}"
    );
    bad.iter()
        .map(|found| format!("{} {}: {}\n", found["status"], found["check"], found["detail"]).replace('"', ""))
        .collect()
}

#[test]
fn doctor_finds_what_is_wrong_and_tells_no_secret() {
    let mut world = World::with_accounts();
    world.ok("kill-server");
    let healthy = findings(&world, 0);
    assert!(
        healthy.contains("warning claude: version 0.0.1, and orca-tui is tested with") && !healthy.contains("account"),
        "{healthy}"
    );
    std::fs::remove_file(world.home_of("claude", "a").join("login")).unwrap();
    let store = world.home_of("codex", "b").join("sessions");
    std::fs::remove_file(&store).unwrap();
    std::fs::create_dir(&store).unwrap();
    std::fs::remove_file(world.path("bin/codex")).unwrap();
    world.write(world.state("sessions.json"), "{");
    world.configure("[[project]]\npath = '/'\nclaude = 'gone'");
    world.set("CLAUDE_CODE_OAUTH_TOKEN", "made-up-secret");
    world.set("LANG", "C");
    let found = findings(&world, 1);
    for expected in [
        "problem claude account a: signed out",
        "problem codex account b: its sessions is its own",
        "is not installed",
        "sessions.json is damaged",
        "problem project /",
        "CLAUDE_CODE_OAUTH_TOKEN is set",
        "warning locale",
    ] {
        assert!(found.contains(expected), "{expected} in {found}");
    }
    assert!(!world.run("doctor").stdout.contains("made-up-secret") && world.read(world.state("sessions.json")) == "{");
    world.fails("status", 1, "no server");
}

#[test]
fn doctor_gives_the_reason_and_says_what_it_could_not_check() {
    let mut world = World::new();
    world.script("claude", "echo 'node: not found' >&2; exit 127");
    world.configure("prefix = ");
    world.set("LC_ALL", "C");
    let said = world.run("doctor").stdout;
    for expected in ["its version: node: not found", "the checks below take the default", "export LC_ALL=C.UTF-8"] {
        assert!(said.contains(expected), "{expected} in {said}");
    }
}

/// `load` is a line that turns the completions on.
pub fn completes_live_names(shell: &str, load: &str) {
    let world = World::with_accounts();
    world.account("codex", "only-codex");
    world.ok("new -d -s backend --name 'my $pane'");
    world.write(".zshrc", "");
    let host = Host::run(&world.program(format!("/usr/bin/{shell}")), 200, 30);
    let status = if shell == "fish" { "$status" } else { "$?" };
    host.send(format!("{load}; echo loaded{status}\r"));
    host.shows("loaded0");
    for (typed, completed) in
        [("orca-tui ren\t-t bac\t renamed\r", "renamed"), ("orca-tui rename -t my\tpane-renamed\r", "pane-renamed")]
    {
        host.send(typed);
        until(|| (world.ok("panes"), host.screen()), |(panes, _)| panes.contains(completed));
    }
    for (typed, completed) in
        [("orca-tui rename -t renamed:\tone\r", "one"), ("orca-tui rename --target=renamed:\ttwo\r", "two")]
    {
        host.send(typed);
        until(|| (world.column("panes", "/window_name"), host.screen()), |(names, _)| *names == [completed]);
    }
    host.send("orca-tui account select codex o\t\r");
    host.shows("only-codex is selected");
}

#[test]
fn bash_completes_live_sessions_panes_and_accounts() {
    completes_live_names("bash", "source <(orca-tui completions bash)");
}

#[test]
fn a_tmux_config_is_found_and_what_comes_of_it_works() {
    let world = World::new();
    world.fails("config import-tmux", 2, ".tmux.conf");
    world.write(".config/tmux/tmux.conf", "set -g prefix C-a\nbind | split-window -h\nclock-mode\n");
    let config = world.ok("config import-tmux");
    assert!(config.contains("# line 3: clock-mode"));
    world.configure(&config);
    world.ok("new -d");
    let host = world.attach(80, 24);
    host.send("\x01|");
    host.shows("│");
}
