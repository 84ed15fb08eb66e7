//! Agents in git worktrees.

use rustix::process::Signal;

use crate::world::{World, is_alive, signal, until_eq};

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

#[test]
fn ignored_files_are_set_aside_and_build_output_is_not() {
    let world = world();
    world.write("api/.git/info/exclude", ".env\n*.log\ntarget/\nnode_modules/\nnotes/\n");
    let pane = world.agent("codex -c api --worktree x");
    for file in [".env", "src/run.log", "notes/plan", "target/CACHEDIR.TAG", "src/node_modules/left-pad"] {
        world.write(format!("api.worktrees/x/{file}"), &format!("only copy of {file}"));
    }
    let said = world.run(&format!("kill --yes -t {pane}")).stderr;
    let (_, aside) = said.trim_end().trim_end_matches('.').split_once("ignored files are in ").expect(&said);
    for file in [".env", "src/run.log", "notes/plan"] {
        assert_eq!(world.read(format!("{aside}/{file}")), format!("only copy of {file}"));
    }
    assert!(world.files_holding("only copy").len() == 3 && !world.path("api.worktrees/x").exists());
}

#[test]
fn ignored_files_go_back_if_git_will_not_remove_the_worktree() {
    let world = world();
    world.write("api/.git/info/exclude", ".env\n");
    let pane = world.agent("codex -c api --worktree x");
    world.write("api.worktrees/x/.env", "only copy");
    world.git("-C api worktree lock ../api.worktrees/x");
    assert!(world.run(&format!("kill --yes -t {pane}")).stderr.contains("locked"));
    assert_eq!(world.files_holding("only copy"), [world.path("api.worktrees/x/.env")]);
}

#[test]
fn only_gits_stdout_is_its_answer_and_a_hooks_job_is_not_waited_for() {
    let mut world = world();
    let git = std::fs::read_link(world.path("bin/git")).unwrap();
    // As git 2.34 does, it refuses a list of worktrees with -z.
    let old = "case \"$*\" in *'worktree list'*-z*) echo usage: >&2; exit 129;; esac";
    world.script("git", &format!("{old}; echo 'Warnung: etwas' >&2; exec {} \"$@\"", git.display()));
    world.script("post-checkout", "sleep 600 & echo $! > ~/job");
    world.git(&format!("-C api config core.hooksPath {}", world.path("bin").display()));
    world.set("GIT_TRACE", "1");
    let pane = world.agent("claude -c api/src --worktree fix");
    let job = world.read("job").trim().parse().unwrap();
    assert!(is_alive(&job));
    signal(&job, Signal::KILL);
    assert_eq!(world.pane(&pane)["cwd"], world.path("api.worktrees/fix/src").to_str().unwrap());
    assert_eq!(world.pane(&pane)["agent"]["branch"], "fix");
}

#[test]
fn the_branch_is_what_git_says_and_not_what_its_head_file_does() {
    let world = world();
    let git = std::fs::read_link(world.path("bin/git")).unwrap();
    let answer = "case \"$*\" in symbolic-ref*) echo refs/heads/from-git; exit;; esac";
    world.script("git", &format!("{answer}; exec {} \"$@\"", git.display()));
    let pane = world.agent("claude -c api --worktree fix");
    assert_eq!(world.pane(&pane)["agent"]["branch"], "from-git");
}

#[test]
fn a_branch_of_several_remotes_is_the_default_ones_or_names_them() {
    let world = world();
    for remote in ["one", "two"] {
        world.git(&format!("-C api remote add {remote} /nowhere"));
        world.git(&format!("-C api update-ref refs/remotes/{remote}/fix HEAD"));
    }
    world.fails("new -d -c api --agent claude --worktree fix", 1, "the remotes one and two each have it");
    world.git("-C api config checkout.defaultRemote two");
    world.agent("claude -c api --worktree fix");
    assert_eq!(world.git("-C api config branch.fix.remote"), "two\n");
}

#[test]
fn a_refusal_gives_gits_reason_and_in_a_dotfile_its_line() {
    let mut world = world();
    world.write(
        "api/.orca-tui.toml",
        "[[session]]\nname = 's'\n[[session.window]]\npanes = [\n{},\n{ agent = 'claude', worktree = 'main' }]",
    );
    for flag in ["-d", "--dry-run"] {
        world.fails(&format!("up {flag} api/.orca-tui.toml"), 2, ".orca-tui.toml:6: cannot have a worktree");
    }
    world.set("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    world.fails("new -d -c api --agent claude --worktree x", 1, "dubious ownership");
}

#[test]
fn a_submodules_worktree_is_outside_its_superproject() {
    let mut world = world();
    world.repository("lib");
    world.set("PATH", format!("{}:/usr/bin", world.env["PATH"]));
    world.git("-C api -c protocol.file.allow=always submodule add ../lib");
    world.configure("[[project]]\npath = '~/api/lib'\nclaude = 'b'");
    world.fails("new -d -c api/lib --agent claude --worktree main", 1, "the main checkout has that branch");
    let pane = world.agent("claude -c api/lib/src --worktree fix");
    assert_eq!(world.pane(&pane)["cwd"], world.path("api.worktrees/lib.worktrees/fix/src").to_str().unwrap());
    assert_eq!(world.pane(&pane)["agent"]["account"], "b");
    assert!(world.run(&format!("kill --yes -t {pane}")).stderr.contains("Removed"));
}

#[test]
fn a_worktree_that_git_cannot_place_gets_no_account_by_guess() {
    let world = world();
    world.git("-C api worktree add ../own");
    world.configure("[[project]]\npath = '~/api'\nclaude = 'b'");
    world.script("git", "echo 'fatal: out of order' >&2; exit 128");
    world.fails("new -d -c own --agent claude", 3, "out of order");
    world.agent("claude -c own --account a");
}

#[test]
fn a_build_among_the_sources_does_not_make_them_build_output() {
    let world = world();
    world.write("api/.git/info/exclude", ".env\nCMakeCache.txt\n");
    let pane = world.agent("codex -c api --worktree x");
    world.write("api.worktrees/x/src/CMakeCache.txt", "");
    world.write("api.worktrees/x/src/.env", "only copy");
    assert!(world.run(&format!("kill --yes -t {pane}")).stderr.contains("Removed"));
    assert_eq!(world.files_holding("only copy").len(), 1);
}

#[test]
fn a_worktree_stays_for_files_that_git_does_not_see() {
    let world = world();
    let commit = world.git("-C api rev-parse HEAD");
    world.git(&format!("-C api update-index --add --cacheinfo 160000,{},lib", commit.trim()));
    world.git("-C api commit -m submodule");
    world.git("-C api worktree add ../x");
    world.write("x/lib/notes", "only copy");
    world.fails("worktree remove x", 3, "the submodule lib has files in it");
    std::fs::remove_file(world.path("x/lib/notes")).unwrap();
    world.git("-C x/src init");
    world.fails("worktree remove x", 3, "src holds a repository of its own");
    std::fs::remove_dir_all(world.path("x/src/.git")).unwrap();
    world.ok("worktree remove x");
}

#[test]
fn a_worktree_that_git_cannot_place_does_not_fall_to_a_wider_project() {
    let world = world();
    world.git("-C api worktree add ../own");
    world.configure("[[project]]\npath = '~'\nclaude = 'a'\n[[project]]\npath = '~/api'\nclaude = 'b'");
    world.script("git", "echo 'fatal: out of order' >&2; exit 128");
    world.fails("new -d -c own --agent claude", 3, "out of order");
    // No project names an account for this one.
    world.agent("codex -c own");
}

#[test]
fn a_checkout_with_its_repository_elsewhere_gives_its_account_to_its_worktrees() {
    let world = world();
    world.git("-C api init --separate-git-dir ../store.git");
    world.configure("[[project]]\npath = '~/api'\nclaude = 'b'");
    let pane = world.agent("claude -c api --worktree fix");
    assert!(world.path("api.worktrees/fix/src/file").exists());
    assert_eq!(world.prompt(&pane, "one"), "b to: one");
}

#[test]
fn a_worktree_is_ours_also_when_the_folder_of_worktrees_is_a_link() {
    let world = world();
    world.write("big/file", "");
    std::os::unix::fs::symlink(world.path("big"), world.path("api.worktrees")).unwrap();
    let pane = world.agent("claude -c api --worktree fix");
    world.ok(&format!("kill -t {pane} --yes"));
    assert!(!world.path("big/fix").exists());
}
