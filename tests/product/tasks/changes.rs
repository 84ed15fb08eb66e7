//! `changes`: what counts, in any repository and under any config of git's.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{TEN_LINES, world};
use crate::world::{World, until_eq};

const HOSTILE_CONFIG: &str = "[user]\nname = test\nemail = test@example.com\n[color]\nui = always\n\
    [core]\npager = false\nquotePath = false\n[diff]\nnoprefix = true\nmnemonicPrefix = true\nexternal = false\n\
    renames = false\nrelative = true\nsubmodule = log\nsuppressBlankEmpty = true\ncontext = 0\n[status]\nshowUntrackedFiles = no\n";

/// One change of every kind.
fn change_everything(world: &World, root: &str) {
    let path = |name: &[u8]| world.path(root).join(OsStr::from_bytes(name));
    fs::rename(path(b"numbers"), path(b"new name")).unwrap();
    for (name, text) in [
        (&b"binary"[..], &b"\0\x01\xff"[..]),
        (b"crlf", b"one\r\ntwo\r\n"),
        (b"line\nbreak", b"diff --git a/x b/x\n"),
        (b"no newline", b"last"),
        (b"say \"hi\"", b"\x1b]0;owned\x07\n"),
        (b"\xff", b"\xfe\n"),
    ] {
        fs::write(path(name), text).unwrap();
    }
    symlink("/etc/passwd", path(b"link")).unwrap();
    fs::set_permissions(path(b"src/file"), fs::Permissions::from_mode(0o755)).unwrap();
}

fn tree_of_files(world: &World, folder: &str) -> String {
    world.git(&format!("-C {folder} add --all"));
    world.git(&format!("-C {folder} write-tree"))
}

#[test]
fn the_patch_of_any_change_applies_whatever_gits_config_says() {
    let mut world = world("");
    world.write(".gitconfig", HOSTILE_CONFIG);
    world.set("GIT_EXTERNAL_DIFF", "false");
    world.set("LANGUAGE", "de");
    let pane = world.agent("claude -c api/src --worktree one");
    change_everything(&world, "api.worktrees/one");
    world.write("api/.git/worktrees/one/index.lock", "");
    let expected = [
        "added binary +0 -0",
        "added crlf +2 -0",
        "added line\nbreak +1 -0",
        "added link +1 -0",
        "renamed new name +0 -0",
        "added no newline +1 -0",
        "added say \"hi\" +1 -0",
        "modified src/file +0 -0",
        "added \u{fffd} +1 -0",
    ];
    assert_eq!(world.changed(&format!("-t {pane}")), expected);
    let stat = world.ok(&format!("changes -t {pane} --stat"));
    assert!(stat.contains("line break") && stat.lines().count() == 10, "{stat}");

    fs::write(world.path("patch"), world.command(&format!("changes -t {pane}")).output().unwrap().stdout).unwrap();
    world.git("-C api apply ../patch");
    fs::remove_file(world.path("api/.git/worktrees/one/index.lock")).unwrap();
    assert_eq!(tree_of_files(&world, "api"), tree_of_files(&world, "api.worktrees/one"));

    let terminal = world.terminal(&format!("changes -t {pane}"), 80, 100);
    terminal.shows("␛]0;owned␇");
    let host = world.attach(120, 50);
    host.chord("G");
    let screen = host.shows("9 files");
    for shown in ["line␤break", "␛]0;owned␇", "a binary file", "was numbers", "plain → executable", "new  link", "two␍"]
    {
        assert!(screen.contains(shown), "{shown} in {screen}");
    }
    assert!(!host.received().contains("\x1b]0;owned"));
}

#[test]
fn a_worktrees_changes_are_those_since_its_branch_began_and_elsewhere_since_head() {
    let world = world("");
    let pane = world.agent("claude -c api --worktree one");
    world.has_run(&pane, "echo a > committed && git add . && git commit -m one && echo b > untracked && echo > built");
    world.write("api/theirs", "main goes on\n");
    world.git("-C api add theirs");
    world.git("-C api commit -m theirs");
    let own = ["added committed +1 -0", "added untracked +1 -0"];
    assert_eq!(world.changed(&format!("-t {pane}")), own);
    world.git("-C api.worktrees/one merge main -m merge");
    assert_eq!(world.changed(&format!("-t {pane}")), own);
    assert_eq!(world.changed(&format!("-t {pane} --base HEAD")), own[1..]);
    world.fails(&format!("changes -t {pane} --base=--output=x"), 1, "no commit or branch");

    let shell = world.ok("new -d -c api");
    world.git("-C api checkout --detach");
    world.write("api/numbers", &TEN_LINES.replace("two", "2"));
    assert_eq!(world.changed(&format!("-t {shell}")), ["modified numbers +1 -1"]);
    world.fails(&format!("changes -t {shell} --turn"), 1, "no turn");
    world.fails(&format!("changes -t {}", world.ok("new -d")), 1, "is not in a git repository");
}

#[test]
fn a_repository_with_no_commit_and_one_with_a_submodule_have_their_changes() {
    let world = world("");
    world.write("fresh/file", "before\n");
    world.git("-C fresh init");
    let pane = world.agent("claude -c fresh");
    world.has_run(&pane, "echo > made");
    assert_eq!(world.changed(&format!("-t {pane}")), ["added file +1 -0", "added made +1 -0"]);
    assert_eq!(world.changed(&format!("-t {pane} --turn")), ["added made +1 -0"]);

    world.repository("api/library");
    world.git("-C api add library");
    world.git("-C api commit -m library");
    let pane = world.agent("claude -c api");
    world.has_run(&pane, "git -C library commit --allow-empty -m newer");
    for which in ["", "--turn"] {
        assert_eq!(world.changed(&format!("-t {pane} {which}")), ["modified library +1 -1"]);
    }
}

#[test]
fn the_last_turn_has_what_the_agents_shell_did_and_nothing_of_the_users() {
    let world = world("");
    world.write("api/staged", "the user's\n");
    world.git("-C api add staged");
    world.write("api/loose", "the user's\n");
    let objects = world.git("-C api count-objects");
    let refs = world.git("-C api for-each-ref");
    let index = fs::read(world.path("api/.git/index")).unwrap();
    let pane = world.agent("claude -c api");
    let counts = || world.pane(&pane)["agent"]["changes"].clone();
    until_eq(counts, json!({"added": 2, "removed": 0}));
    let last_turn = || world.changed(&format!("-t {pane} --turn"));

    world.has_run(&pane, "echo first > made");
    assert_eq!(last_turn(), ["added made +1 -0"]);
    world.write("api/between", "the user's\n");
    assert_eq!(last_turn(), ["added made +1 -0"]);
    world.has_run(&pane, "echo more >> made; echo more >> loose; rm numbers");
    let second = ["modified loose +1 -0", "modified made +1 -0", "deleted numbers +0 -10"];
    assert_eq!(last_turn(), second);
    until_eq(counts, json!({"added": 6, "removed": 10}));
    let host = world.attach(80, 24);
    host.chord("b");
    host.shows("+6 -10");

    world.crash_server();
    assert_eq!(last_turn(), second);
    world.power_cut();
    world.ok("start-server");
    assert_eq!(last_turn(), second);
    assert_eq!(fs::read(world.path("api/.git/index")).unwrap(), index);
    assert_eq!([world.git("-C api count-objects"), world.git("-C api for-each-ref")], [objects, refs]);

    let other = world.agent("codex -c api");
    assert!(world.run(&format!("changes -t {pane} --turn")).stderr.contains(&format!("{other} shares this folder")));
    world.ok(&format!("kill -t {pane}"));
    until_eq(|| world.state("snapshots/0").exists(), false);
}

#[test]
fn no_turn_waits_for_its_snapshot() {
    let world = world("");
    let git = fs::read_link(world.path("bin/git")).unwrap();
    let hang = r#"case "$*" in *write-tree*) until [ -e ~/go ]; do sleep 0.1; done ;; esac"#;
    world.script("git", &format!("{hang}\nexec {} \"$@\"", git.display()));
    let pane = world.agent("claude -c api");
    world.has_run(&pane, "echo quick > made");
    world.write("go", "");
    assert_eq!(world.changed(&format!("-t {pane} --turn")), ["added made +1 -0"]);
}

#[test]
fn a_file_can_become_a_folder_and_a_folder_a_file_in_a_turn() {
    let world = world("");
    let pane = world.agent("claude -c api");
    world.write("new/inside", "1\n");
    world.has_run(&pane, "rm -r numbers src; mv ../new numbers; echo 1 > numbers/inside; echo 2 > src");
    let expected =
        ["deleted numbers +0 -10", "added numbers/inside +1 -0", "added src +1 -0", "deleted src/file +0 -0"];
    assert_eq!(world.changed(&format!("-t {pane}")), expected);
    assert_eq!(world.changed(&format!("-t {pane} --turn")), expected);
}
