//! `land`, and `worktree list`.

use serde_json::{Value, json};

use super::{TEN_LINES, world};
use crate::world::{World, until, until_eq};

impl World {
    /// An agent in a worktree of its own, which has run a command there.
    fn worker(&self, branch: &str, command: &str) -> String {
        let pane = self.agent(&format!("claude -c api --worktree {branch}"));
        self.has_run(&pane, command);
        pane
    }

    fn subjects(&self, branch: &str) -> String {
        self.git(&format!("-C api log --format=%s --first-parent {branch}")).trim().replace('\n', ", ")
    }

    fn commit_on_main(&self, file: &str, text: &str) {
        self.write(format!("api/{file}"), text);
        self.git(&format!("-C api add {file}"));
        self.git(&format!("-C api commit -m {file}"));
    }

    fn standing(&self, branch: &str) -> Value {
        let rows = self.json("worktree list");
        let row = rows.as_array().unwrap().iter().find(|row| row["branch"] == branch).unwrap();
        json!([row["ahead"], row["dirty"], row["landed"]])
    }
}

#[test]
fn land_says_what_it_will_do_and_asks_and_then_commits_checks_and_merges() {
    let world = world("check = 'git status --porcelain >> ~/checked; pwd >> ~/checked'");
    let pane = world.worker("one", "echo a > a; git add a; git commit -m 'Add a'; echo b > b");
    assert_eq!(world.standing("one"), json!([1, true, false]));
    let land = format!("land -t {pane} -m 'Add b'");
    world.fails(&land, 3, "- commit b as \"Add b\"\n- run the check: git status");
    world.fails(&land, 3, "merge 2 commits into main");
    assert_eq!(world.subjects("one"), "Add a, first");

    let terminal = world.terminal(&land, 100, 24);
    terminal.shows("[y/N]");
    terminal.send("y\r");
    assert_eq!(terminal.exit_status(), 0);
    assert_eq!(world.read("checked"), format!("{}\n", world.path("api.worktrees/one").display()));
    assert_eq!(world.subjects("main"), "Add b, Add a, first");
    assert_eq!([world.read("api/b"), world.git("-C api status --porcelain")], ["b\n", ""]);
    assert_eq!(world.standing("one"), json!([0, false, true]));

    world.commit_on_main("theirs", "");
    world.has_run(&pane, "echo c > c");
    world.ok(&format!("land -t {pane} --yes --remove"));
    assert_eq!(world.subjects("main"), "Merge branch 'one' into main, theirs, Add b, Add a, first");
    assert_eq!(world.json("panes"), json!([]));
    assert!(world.path("api/c").exists() && !world.path("api.worktrees").exists());
}

#[test]
fn a_branch_can_be_squashed_again_after_more_work_on_the_same_lines() {
    let world = world("");
    let pane = world.worker("one", "echo a > a; git add a; git commit -m 'Add a'; echo b > a; git commit -am 'Mend a'");
    world.ok(&format!("land -t {pane} --squash -m Squashed --yes"));
    assert_eq!(world.standing("one"), json!([2, false, true]));
    assert_eq!(world.changed(&format!("-t {pane}")), [""; 0]);
    world.has_run(&pane, "echo c > a");
    assert_eq!(world.changed(&format!("-t {pane}")), ["modified a +1 -1"]);
    world.ok(&format!("land -t {pane} --squash -m Again --yes"));
    assert_eq!([world.subjects("main"), world.read("api/a")], ["Again, Squashed, first", "c\n"]);

    world.commit_on_main("a", "theirs\n");
    world.has_run(&pane, "echo mine > a");
    world.fails(&format!("land -t {pane} --yes"), 3, "conflicts");
    world.has_run(&pane, "git merge main; echo both > a; git commit -am resolved");
    assert_eq!(world.changed(&format!("-t {pane}")), ["modified a +1 -1"]);
    world.ok(&format!("land -t {pane} --squash --remove --yes"));
    assert_eq!(world.read("api/a"), "both\n");
}

#[test]
fn a_branch_that_was_squashed_or_rebased_in_elsewhere_has_landed_and_can_be_removed() {
    let world = world("");
    let two_commits = |file| format!("echo 1 > {file}; git add .; git commit -m 1; echo 2 >> {file}; git commit -am 2");
    let panes = ["squashed", "rebased", "open"].map(|branch| world.worker(branch, &two_commits(branch)));
    world.commit_on_main("theirs", "");
    world.git("-C api merge --squash squashed");
    world.git("-C api commit -m squash");
    world.git("-C api cherry-pick rebased~1 rebased");
    world.commit_on_main("squashed", "changed again\n");
    world.commit_on_main("rebased", "changed again\n");
    assert_eq!(world.column("worktree list", "/landed"), [false, true, true]);
    for pane in panes {
        world.ok(&format!("kill -t {pane} --yes"));
    }
    world.ok("kill-server");
    assert_eq!(world.column("worktree list", "/branch"), ["open"]);
}

#[test]
fn a_conflict_or_a_failed_check_leaves_the_target_exactly_as_it_was() {
    let world = world("check = 'echo broken; test ! -e bad'");
    let conflicting = world.worker("one", "echo mine > numbers; echo > fine");
    let failing = world.worker("two", "echo > bad");
    world.commit_on_main("numbers", &TEN_LINES.replace("one", "1"));
    let before = world.state_of_checkout("api");
    for how in ["", "--squash --remove"] {
        world.fails(&format!("land -t {conflicting} --yes {how}"), 3, "conflicts with main in numbers");
        world.fails(&format!("land -t {failing} --yes {how}"), 3, "has failed (exit status: 1)\nbroken");
    }
    assert_eq!(world.state_of_checkout("api"), before);
    assert_eq!(world.read("api.worktrees/one/numbers"), "mine\n");
    assert_eq!(world.git("-C api.worktrees/one status --porcelain"), "");

    let terminal = world.terminal(&format!("land -t {conflicting}"), 100, 24);
    terminal.send("y\r");
    terminal.shows("resolve it?");
    terminal.send("y\r");
    assert_eq!(terminal.exit_status(), 3);
    until(|| world.prompts(), |prompts| prompts.last().unwrap().contains("Merge main into this branch"));
}

#[test]
fn land_leaves_alone_a_target_with_the_users_work_in_its_way() {
    let world = world("");
    let pane = world.worker("one", "echo new > new; echo forced > .env; git add -f .env");
    let land = format!("land -t {pane} --yes");
    world.git("config --global merge.autoStash true");
    for (file, complaint) in [("numbers", "uncommitted changes"), ("new", "was not moved"), (".env", "was not moved")] {
        world.write(format!("api/{file}"), "the user's");
        let before = world.state_of_checkout("api");
        world.fails(&land, 3, complaint);
        assert_eq!([world.state_of_checkout("api"), world.read(format!("api/{file}"))], [before, "the user's".into()]);
        world.git("-C api checkout .");
        world.git("-C api clean -fx");
    }
    world.write("api/.git/index.lock", "");
    world.fails(&land, 3, "index.lock");
    assert_eq!(world.subjects("main"), "first");

    world.git("-C api branch release");
    world.ok(&format!("{land} --into release -m work"));
    assert!(world.subjects("release").ends_with(", first") && world.subjects("main") == "first");
    world.fails(&format!("{land} --into nowhere"), 3, "no branch \"nowhere\"");
    world.fails(&format!("land -t {} --yes", world.ok("new -d -c api")), 1, "not a linked git worktree");
}

#[test]
fn land_refuses_while_the_agent_works_and_if_it_has_worked_during_the_check() {
    let world = world("check = 'echo > ~/checking; until [ -e ~/pass ]; do sleep 0.05; done'");
    let pane = world.worker("one", "echo > new");
    let land = format!("land -t {pane} --yes");
    world.ok(&format!("prompt -t {pane} slow"));
    world.fails(&land, 3, "is working");
    world.write("go", "");
    world.wait(&pane, "done");

    let landing = world.command(&land).spawn().unwrap();
    until_eq(|| world.path("checking").exists(), true);
    world.has_run(&pane, "echo > later");
    world.write("pass", "");
    assert_eq!(landing.wait_with_output().unwrap().status.code(), Some(3));
    assert_eq!(world.subjects("main"), "first");
}

#[test]
fn only_push_pushes_and_it_pushes_only_the_branch_and_never_by_force() {
    let world = world("after_push = 'echo opened $(git branch --show-current)'");
    world.git("init --bare remote");
    world.git(&format!("-C api remote add origin {}", world.path("remote").display()));
    world.git("config --global push.default matching");
    let pushed = || world.git("-C remote for-each-ref --format=%(refname)");
    world.ok(&format!("land -t {} --yes", world.worker("merged", "echo > a")));
    assert_eq!(pushed(), "");

    let pane = world.worker("one", "echo > b");
    let main = world.subjects("main");
    let ran = world.run(&format!("land -t {pane} --push --yes"));
    assert!(ran.status == 0 && ran.stderr.contains("Pushed one to origin.\nopened one"), "{ran:?}");
    assert_eq!([pushed(), world.subjects("main")], ["refs/heads/one\n".into(), main]);
    world.has_run(&pane, "git commit --amend -m rewritten");
    world.fails(&format!("land -t {pane} --push --yes"), 3, "the push failed");
}

#[test]
fn a_landing_that_is_killed_at_any_call_of_git_loses_nothing_and_can_be_done_again() {
    let world = world("");
    world.ok("new -d");
    let git = std::fs::read_link(world.path("bin/git")).unwrap();
    // Its parent is the server.
    let script = r#"[ -e ~/fatal ] && case " $* " in *" $(cat ~/fatal) "*) rm ~/fatal; kill -9 $PPID; exit 1 ;; esac"#;
    world.script("git", &format!("{script}\nexec {} \"$@\"", git.display()));
    for fatal in ["--all", "commit", "merge-recursive", "commit-tree", "--ff-only", "remove"] {
        let branch = fatal.trim_start_matches('-');
        let pane =
            world.worker(branch, &format!("echo 1 > {branch}; git add .; git commit -m one; echo 2 >> {branch}"));
        world.write("fatal", fatal);
        let land = format!("land -t {pane} --squash --remove --yes -m {branch}.");
        world.run(&land);
        until(|| world.run("status").status, |status| *status == 0);
        assert!(!world.path("fatal").exists(), "{fatal} was not reached");
        assert_eq!(world.read(format!("api.worktrees/{branch}/{branch}")), "1\n2\n");
        assert_eq!(world.git("-C api status --porcelain"), "");
        if fatal != "remove" {
            world.ok(&land);
        }
        assert_eq!(world.read(format!("api/{branch}")), "1\n2\n");
    }
    assert_eq!(world.subjects("main"), "remove., ff-only., commit-tree., merge-recursive., commit., all., first");
}

#[test]
fn a_yes_is_only_for_the_plan_that_was_shown() {
    let world = world("");
    let terminal = world.terminal(&format!("land -t {}", world.worker("one", "echo > shown")), 100, 24);
    terminal.shows("[y/N]");
    world.write("api.worktrees/one/secret", "");
    terminal.send("y\r");
    terminal.shows("commit secret, shown");
    terminal.send("n\r");
    assert_eq!((terminal.exit_status(), world.subjects("one")), (1, "first".into()));
}

#[test]
fn land_stops_at_what_would_be_lost_or_left_behind() {
    let world = world("check = 'test ! -e ~/commits || git commit --allow-empty -m late'");
    let pane = world.worker("one", "git init library; echo > library/code");
    let land = format!("land -t {pane} --into main --remove --yes -m work");
    world.fails(&land, 3, "library/ is a repository of its own");
    world.has_run(&pane, "rm -r library/.git");

    world.commit_on_main("theirs", "");
    assert!(
        !world.program("git").args(["-C", "api", "rebase", "--exec", "false", "HEAD~1"]).status().unwrap().success()
    );
    world.fails(&land, 3, "main is in the middle of a rebase");
    world.git("-C api rebase --abort");
    world.write("commits", "");
    world.fails(&land, 3, "got another commit");
    std::fs::remove_file(world.path("commits")).unwrap();
    world.git("config --global merge.ff only");
    world.fails(&land, 3, "allows no merge commit");
    assert_eq!(world.subjects("main"), "theirs, first");

    for text in ["one", "two"] {
        world.ok(&format!("comments add -t {pane} numbers {text}"));
    }
    assert!(world.run(&format!("{land} --squash")).stderr.contains("stays: its agent has not got 2 comments"));
    assert!(world.path("api/library/code").exists() && world.pane(&pane)["process"] == "running");
}
