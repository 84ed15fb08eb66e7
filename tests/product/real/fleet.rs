//! The scripts and lines that the docs give, run as they are.

use super::Real;
use super::sshd::Sshd;
use crate::host::Host;
use crate::set_up::completes_live_names;
use crate::world::{World, until_eq};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn the_fleet_script_runs_three_agents_in_three_worktrees_on_two_accounts_and_cleans_up() {
    let real = Real::new("");
    real.repository("a project");
    let trust = format!("\n[projects.'{}']\ntrust_level = 'trusted'\n", real.path("a project").display());
    real.write(".codex/config.toml", &(real.read(".codex/config.toml") + &trust));
    let mut fleet = real.program(format!("{ROOT}/config/fleet.sh"));
    let ran = fleet
        .args(["Say hello", "claude:a", "claude:b", "codex:b"])
        .current_dir(real.path("a project"))
        .output()
        .unwrap();
    let replies = String::from_utf8_lossy(&ran.stdout).replace(|c: char| c.is_ascii_digit(), "");
    let expected = "== claude:a ==\nMOCK-REPLY  via a\n== claude:b ==\nMOCK-REPLY  via b\n== codex:b ==\nreply from b to: Say hello\n";
    assert!(ran.status.success() && replies == expected, "{ran:?}");
    let mut folders: Vec<String> = real.column("history", "/cwd").iter().map(ToString::to_string).collect();
    folders.dedup();
    assert!(folders.len() == 3 && folders.iter().all(|folder| folder.contains("a project.worktrees/fleet-")));
    assert!(real.ok("panes").is_empty() && !real.path("a project.worktrees").exists(), "{ran:?}");
    assert_eq!(real.git("-C 'a project' branch"), "* main\n");
    let doctor = real.run("doctor").stdout;
    assert!(
        doctor.matches(", as tested").count() == 5 && doctor.contains("codex account b: b@example.com"),
        "{doctor}"
    );
}

#[test]
#[ignore = "needs sshd; .ci/run runs it"]
fn the_profile_line_attaches_a_login_and_leaves_scp_commands_and_panes_alone() {
    let mut here = World::new();
    let mut there = World::new();
    there.set("PATH", format!("{}:/usr/bin", there.env["PATH"]));
    there.set("SSH_CONNECTION", "127.0.0.1");
    let page = std::fs::read_to_string(format!("{ROOT}/docs/remote.md")).unwrap();
    there.write(
        ".profile",
        &format!("{}\nPS1=ready:\n", page.lines().find(|line| line.contains("orca-tui autostart")).unwrap()),
    );
    there.configure("login_shell = true");
    let sshd = Sshd::start(&there);
    // As with a shell that reads its start-up file for commands too.
    there.write(
        "login",
        &there.read("login").replace(
            "sh -c \"${SSH_ORIGINAL_COMMAND:-sh}\"",
            "sh -c \"${SSH_ORIGINAL_COMMAND:+. ./.profile; }${SSH_ORIGINAL_COMMAND:-sh -l}\"",
        ),
    );
    there.write(".profile", &format!("PATH='{}'\n{}", there.env["PATH"], there.read(".profile")));
    sshd.introduce("there", &there, &here);
    here.write("file", "copied");
    here.set("PATH", format!("{}:/usr/bin", here.env["PATH"]));
    assert!(
        here.program("scp")
            .args(["-O", "-S"])
            .arg(here.path("bin/ssh"))
            .args(["file", "there:"])
            .status()
            .unwrap()
            .success()
    );
    let command = Host::run(here.program(here.path("bin/ssh")).args(["-t", "there", "cat file"]), 80, 24);
    command.shows("copied");
    there.fails("status", 1, "no server");

    let login = Host::run(here.program(here.path("bin/ssh")).args(["-t", "there"]), 80, 24);
    until_eq(|| there.column("ls", "/attached"), [1]);
    assert_eq!(there.shows("%0", "ready:"), "ready:");
    login.chord("d");
    login.shows("[detached");
    login.shows("ready:");
}

#[test]
#[ignore = "needs zsh; .ci/run runs it"]
fn zsh_completes_live_sessions_panes_and_accounts() {
    completes_live_names(
        "zsh",
        "orca-tui completions zsh > tmp/_orca-tui; fpath+=~/tmp; autoload compinit; compinit -uD",
    );
}

#[test]
#[ignore = "needs fish; .ci/run runs it"]
fn fish_completes_live_sessions_panes_and_accounts() {
    completes_live_names("fish", "orca-tui completions fish | source");
}
