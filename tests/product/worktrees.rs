//! Agents in git worktrees.

use crate::world::{World, until_eq};

impl World {
    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        let who = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        let output = self.program("git").args(who).args(shlex::split(line).unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn repository(&self, folder: &str) {
        self.write(format!("{folder}/src/file"), "");
        for line in ["init -b main", "add .", "commit -m first"] {
            self.git(&format!("-C '{folder}' {line}"));
        }
    }
}

fn world() -> World {
    let world = World::with_accounts();
    world.repository("api");
    world
}

#[test]
fn an_agent_gets_its_own_worktree_on_the_projects_account_and_comes_back_there() {
    let world = world();
    world.configure("[[project]]\npath = '~/api'\nclaude = 'b'");
    let pane = world.agent("claude -c api/src --worktree 'fix/$(x)'");
    let host = world.attach(100, 20);
    let place = world.path("api.worktrees/fix---x-/src");
    host.shows("git:fix/$(x)");
    host.chord("b");
    until_eq(|| host.screen().matches("git:fix/$(x)").count(), 2);
    world.prompt(&pane, "one");
    world.ok("kill-server");
    world.ok("start-server");
    world.wait(&pane, "idle");
    let described = world.pane(&pane);
    assert!(described["agent"]["account"] == "b" && described["agent"]["branch"] == "fix/$(x)");
    assert!(world.logged("start").iter().all(|start| start["cwd"] == place.to_str().unwrap()));
    // A second agent on the branch shares its worktree, and one whose folder would have the same name does not.
    for (branch, shares) in [("fix/$(x)", true), ("fix/&(x)", false)] {
        let other = world.agent(&format!("codex -c api/src --worktree '{branch}'"));
        assert_eq!(world.pane(&other)["cwd"] == described["cwd"], shares);
    }
}

#[test]
fn a_start_that_fails_makes_no_worktree_and_no_branch() {
    let world = world();
    for (launch, status, complaint) in [
        ("--agent claude --worktree x", 1, "not a git repository"),
        ("-c api --agent claude --worktree ../../x", 1, "no branch of that name"),
        ("-c api --agent claude --worktree=--force", 1, "no branch of that name"),
        ("-c api --agent claude --worktree main", 1, "the main checkout has that branch"),
        ("-c api --agent claude --worktree x --account nobody", 1, "nobody"),
        ("-c api --worktree x", 2, "for an agent"),
    ] {
        world.fails(&format!("new -d {launch}"), status, complaint);
    }
    assert!(!world.path("api.worktrees").exists() && world.git("-C api branch") == "* main\n");
}

#[test]
fn closing_never_removes_uncommitted_or_unmerged_work() {
    let world = world();
    world.git("-C api config status.showUntrackedFiles no");
    let close = |flags: &str| {
        let pane = world.agent("codex -c api --worktree x");
        world.run(&format!("kill -t {pane} {flags}")).stderr
    };
    let in_it = |line: &str| world.git(&format!("-C api.worktrees/x {line}"));
    assert!(close("").contains("To remove it: orca-tui worktree remove"));
    world.write("api.worktrees/x/new", "work");
    assert!(close("--yes").contains("uncommitted"));
    in_it("add .");
    in_it("commit -m work");
    assert!(close("--yes").contains("not merged"));
    world.fails("worktree remove api.worktrees/x", 3, "not merged");
    world.git("-C api merge x");
    in_it("update-index --assume-unchanged new");
    world.write("api.worktrees/x/new", "hidden work");
    assert!(close("--yes").contains("not to look"));
    in_it("update-index --no-assume-unchanged new");
    in_it("checkout new");
    let shell = world.ok("new -d -c api.worktrees/x/src");
    assert_eq!(close("--yes"), "");
    world.fails("worktree remove api.worktrees/x", 3, "close it first");
    world.ok(&format!("kill -t {shell}"));
    world.fails("worktree remove api", 1, "not a linked worktree");
    world.fails("worktree remove api.worktrees/x/src", 1, "own folder");
    world.git("-C api worktree add ../own");
    let own = world.agent("codex -c api --worktree own");
    world.ok(&format!("kill --yes -t {own}"));
    assert!(world.path("own").exists() && close("--yes").contains("Removed") && !world.path("api.worktrees").exists());
}

#[test]
fn closing_by_key_or_at_a_terminal_offers_the_removal() {
    let world = world();
    world.ok("new -d -c api");
    let host = world.attach(120, 20);
    host.chord("e\x1b[Aby-key\r");
    host.shows("git:by-key");
    host.chord("xy");
    host.shows("Remove the");
    host.send("y");
    until_eq(|| world.path("api.worktrees").exists(), false);
    for (answer, stays) in [("n\r", true), ("y\r", false)] {
        let pane = world.agent("codex -c api --worktree x");
        let asking = world.terminal(&format!("kill -t {pane}"), 200, 20);
        asking.shows("[y/N]");
        asking.send(answer);
        assert!(asking.exit_status() == 0 && world.path("api.worktrees/x").exists() == stays);
    }
}
