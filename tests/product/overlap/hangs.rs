//! A file or a program that hangs holds up only what needs it.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{HANG, Hung, SETTINGS, Stalled, add_slow_gateway, answer, logins, write_dotfile};
use crate::host::Host;
use crate::world::{World, until, until_eq};

/// A shell that somebody is looking at, in a world with accounts.
struct Bystander {
    host: Host,
    world: World,
}

impl Bystander {
    fn new() -> Self {
        let world = World::with_accounts();
        world.ok("new -d -s bystander");
        Self { host: world.attach(100, 24), world }
    }

    #[track_caller]
    fn check_shell_answers(&self) {
        self.host.send("echo $((6 * 7))alive\r");
        self.host.shows("42alive");
    }

    /// Also, an agent starts with this launch and has a turn.
    #[track_caller]
    fn check_all_else_goes_on(&self, launch: &str) {
        self.check_shell_answers();
        let pane = self.world.spawn(&format!("new -d --agent {launch}")).ok();
        assert_eq!(self.world.spawn(&format!("prompt -t {pane} --wait aside")).ok(), "a to: aside");
    }
}

/// Has a program on `PATH` come to [`HANG`] whenever a shell condition holds.
fn slow_down(world: &World, program: &str, condition: &str) {
    let real = world.path("real").join(program);
    fs::create_dir_all(world.path("real")).unwrap();
    fs::rename(world.path("bin").join(program), &real).unwrap();
    world.script(program, &format!("if {condition}; then {HANG}; fi\nexec {} \"$@\"", real.display()));
}

/// A project's settings are read for other reasons on the System default than on a saved account.
fn worlds_and_their_logins() -> [(World, &'static str); 2] {
    [(World::new(), "own"), (World::with_accounts(), "a")]
}

#[test]
fn a_file_that_hangs_holds_up_only_its_own_start_which_says_what_it_waits_for() {
    for (world, login) in worlds_and_their_logins() {
        let other = world.agent("claude");
        let hung = Hung::new(&world, SETTINGS);
        let starting = world.spawn("new -d -c project --agent claude");
        hung.await_reader();

        assert_eq!(world.spawn(&format!("prompt -t {other} --wait one")).ok(), format!("{login} to: one"));
        let third = world.spawn("new -d --agent claude").ok();
        world.wait(&third, "idle");
        let names_it = |line: &str| line.contains("waiting for") && line.contains(hung.path.to_str().unwrap());
        until(|| starting.stderr(), |said| said.lines().any(names_it));
        hung.release();
        assert_eq!(world.prompt(&starting.ok(), "two"), format!("{login} to: two"));
    }
}

#[test]
fn a_file_that_hangs_holds_up_only_the_shell_in_which_the_agent_was_typed() {
    for (world, login) in worlds_and_their_logins() {
        let other = world.agent("claude");
        let hung = Hung::new(&world, SETTINGS);
        let shell = world.ok("new -d -c project -- bash");
        world.type_line(&shell, "claude");
        hung.await_reader();
        assert_eq!(world.spawn(&format!("prompt -t {other} --wait one")).ok(), format!("{login} to: one"));
        hung.release();
        until_eq(|| world.pane(&shell)["agent"]["state"].clone(), "idle");
    }
}

#[test]
fn many_starts_that_hang_leave_room_for_one_that_does_not() {
    let bystander = Bystander::new();
    let hung = Hung::new(&bystander.world, SETTINGS);
    let starts: Vec<_> = (0..20).map(|_| bystander.world.spawn("new -d -c project --agent claude")).collect();
    for start in &starts {
        until(|| start.stderr(), |said| said.contains("waiting for"));
    }
    bystander.check_all_else_goes_on("claude");
    hung.release();
    for start in starts {
        start.ok();
    }
}

#[test]
fn restores_that_hang_hold_up_no_other_restore() {
    let world = World::with_accounts();
    world.write(SETTINGS, "{}");
    let other = world.agent("claude");
    // More than a restore starts at a time, and on both sides of the one that must not wait.
    let mut slow: Vec<_> = (0..4).map(|_| world.agent("claude -c project")).collect();
    let between = world.agent("claude");
    for _ in 0..4 {
        slow.push(world.agent("claude -c project"));
    }
    world.ok("kill-server");
    let hung = Hung::new(&world, SETTINGS);
    let restoring = world.spawn("start-server");
    hung.await_reader();
    for pane in [other, between] {
        world.spawn(&format!("wait -t {pane} --until idle")).ok();
    }
    hung.release();
    restoring.ok();
    for pane in slow {
        world.wait(&pane, "idle");
    }
}

#[test]
fn a_pane_whose_start_hangs_can_be_killed_and_nothing_starts_later() {
    let world = World::with_accounts();
    world.write(SETTINGS, "{}");
    let pane = world.agent("claude -c project");
    world.ok(&format!("sleep -t {pane}"));
    let hung = Hung::new(&world, SETTINGS);
    let waking = world.spawn(&format!("wake -t {pane}"));
    hung.await_reader();
    world.spawn(&format!("kill -t {pane}")).ok();
    assert_ne!(answer(waking).status, 0);
    hung.release();
    let later = world.agent("claude -c project");
    assert_eq!(world.column("panes", "/id"), [later]);
    assert_eq!(world.logged("start").len(), 2);
}

#[test]
fn a_start_that_hangs_holds_up_no_shutdown() {
    let world = World::with_accounts();
    let hung = Hung::new(&world, SETTINGS);
    let starting = world.spawn("new -d -c project --agent claude");
    hung.await_reader();
    world.spawn("kill-server").ok();
    assert_ne!(answer(starting).status, 0);
    hung.release();
}

#[test]
fn a_file_in_an_accounts_folder_that_hangs_holds_up_no_other_account() {
    let bystander = Bystander::new();
    let world = &bystander.world;
    world.write(".claude.json", r#"{"hasCompletedOnboarding": true}"#);
    let hung = Hung::new(world, world.home_of("claude", "b").join(".claude.json"));
    let starting = world.spawn("new -d --agent claude --account b");
    hung.await_reader();
    bystander.check_all_else_goes_on("claude");
    hung.release();
    assert_eq!(world.prompt(&starting.ok(), "one"), "b to: one");
}

#[test]
fn the_users_own_claude_files_that_hang_hold_up_no_codex() {
    for file in [".claude/settings.json", ".claude.json"] {
        let bystander = Bystander::new();
        let world = &bystander.world;
        let hung = Hung::new(world, file);
        let starting = world.spawn("new -d --agent claude");
        hung.await_reader();
        bystander.check_all_else_goes_on("codex");
        hung.release();
        assert_eq!(world.prompt(&starting.ok(), "one"), "a to: one", "{file}");
    }
}

#[test]
fn a_transcript_that_hangs_holds_up_only_who_reads_it() {
    for line in ["transcript -t reader", "history", "new -d --agent claude --resume ID --fork"] {
        let bystander = Bystander::new();
        let world = &bystander.world;
        world.agent("claude --name reader");
        world.prompt("reader", "one");
        let id = world.conversation("reader");
        let hung = Hung::new(world, format!(".claude/projects/folder/{id}.jsonl"));
        let reading = world.spawn(&line.replace("ID", &id));
        hung.await_reader();
        bystander.check_all_else_goes_on("claude");
        hung.release();
        reading.ok();
    }
}

#[test]
fn a_dotfile_that_hangs_holds_up_only_its_up() {
    let bystander = Bystander::new();
    let world = &bystander.world;
    write_dotfile(world, "{ name = 'task', agent = 'codex' }");
    let hung = Hung::new(world, "task.toml");
    let up = world.spawn("up -d task.toml");
    hung.await_reader();
    bystander.check_all_else_goes_on("codex");
    hung.release();
    up.ok();
    world.wait("task", "idle");
}

/// By key, since a command in a shell might read the file itself, and never reach the server.
#[test]
fn a_config_or_a_theme_that_hangs_holds_up_only_the_reload() {
    for file in [".config/orca-tui/config.toml", ".config/orca-tui/themes/mine.toml"] {
        let bystander = Bystander::new();
        let world = &bystander.world;
        world.ok("new -d -s other");
        let other = world.attach(100, 24);
        world.configure("prefix = 'C-a'\ntheme = 'mine'");
        world.write(".config/orca-tui/themes/mine.toml", include_str!("../../../themes/ember.toml"));
        let hung = Hung::new(world, file);
        other.chord(":config reload\r");
        hung.await_reader();
        bystander.check_shell_answers();
        hung.release();
        other.shows("C-a");
    }
}

#[test]
fn a_config_that_hangs_holds_up_only_the_key_that_writes_to_it() {
    let bystander = Bystander::new();
    let world = &bystander.world;
    let pane = world.agent("claude");
    let other = world.terminal(&format!("attach -t {pane}"), 100, 30);
    world.ok("account select claude b");
    other.shows("Always restart");
    world.configure("");
    let hung = Hung::new(world, ".config/orca-tui/config.toml");
    other.chord("R");
    hung.await_reader();
    bystander.check_shell_answers();
    hung.release();
    until(|| world.read(".config/orca-tui/config.toml"), |config| config.contains("on_switch"));
}

#[test]
fn a_key_command_that_hangs_holds_up_only_its_gateway() {
    let bystander = Bystander::new();
    let world = &bystander.world;
    add_slow_gateway(world);
    let stalled = Stalled::new(world);
    let starting = world.spawn("new -d --agent claude --account gw");
    stalled.await_script();
    bystander.check_all_else_goes_on("claude");
    stalled.release();
    world.wait(&starting.ok(), "idle");
}

#[test]
fn a_cli_that_hangs_on_one_account_holds_up_no_other() {
    for line in ["account list", "usage", "account remove claude b --yes"] {
        let bystander = Bystander::new();
        let world = &bystander.world;
        let home = world.home_of("claude", "b");
        slow_down(world, "claude", &format!("[ \"$CLAUDE_CONFIG_DIR\" = {} ]", home.display()));
        let stalled = Stalled::new(world);
        let asking = world.spawn(line);
        stalled.await_script();
        bystander.check_all_else_goes_on("claude");
        world.spawn("account add claude c -- c").ok();
        stalled.release();
        asking.ok();
    }
}

#[test]
fn an_account_whose_sign_out_hangs_takes_no_new_agent() {
    let world = World::with_accounts();
    slow_down(&world, "claude", "[ \"$2\" = logout ]");
    let stalled = Stalled::new(&world);
    let removing = world.spawn("account remove claude b --yes");
    stalled.await_script();
    let started = world.spawn("new -d --agent claude --account b").finish();
    assert!(started.status == 3 && started.stderr.contains("being removed"), "{started:?}");
    stalled.release();
    removing.ok();
    assert!(!logins(&world, "start").contains(&json!("b")));
}

#[test]
fn a_git_that_hangs_in_one_repository_holds_up_no_worktree_of_another() {
    for verb in ["add", "--absolute-git-dir"] {
        let world = World::new();
        world.repository("slow");
        world.repository("quick");
        slow_down(&world, "git", &format!("[ \"$2\" = {verb} ] && [ \"$PWD\" = ~/slow ]"));
        let stalled = Stalled::new(&world);
        let slow = world.spawn("new -d -c slow --agent claude --worktree x");
        stalled.await_script();

        let quick = world.spawn("new -d -c quick --agent claude --worktree x").ok();
        world.wait(&quick, "idle");
        stalled.release();
        let slow = slow.ok();
        assert_eq!(Path::new(world.pane(&slow)["cwd"].as_str().unwrap()), world.path("slow.worktrees/x"));
    }
}

#[test]
fn a_git_that_hangs_while_a_worktree_is_removed_holds_up_no_other_repository() {
    let bystander = Bystander::new();
    let world = &bystander.world;
    world.repository("slow");
    world.repository("quick");
    let pane = world.agent("claude -c slow --worktree x");
    slow_down(world, "git", "[ \"$2\" = remove ]");
    let stalled = Stalled::new(world);
    let killing = world.spawn(&format!("kill --yes -t {pane}"));
    stalled.await_script();
    bystander.check_all_else_goes_on("claude -c quick --worktree x");
    stalled.release();
    killing.ok();
    assert!(!world.path("slow.worktrees").exists());
}

#[test]
fn a_dotfile_whose_start_hangs_holds_up_no_other_dotfile() {
    let world = World::new();
    add_slow_gateway(&world);
    let stalled = Stalled::new(&world);
    write_dotfile(&world, "{ agent = 'claude', account = 'gw' }");
    let slow = world.spawn("up -d task.toml");
    stalled.await_script();
    world.write("other.toml", "[[session]]\nname = 'other'\n[[session.window]]\npanes = [{ command = 'cat' }]");
    world.spawn("up -d other.toml").ok();
    stalled.release();
    slow.ok();
}
