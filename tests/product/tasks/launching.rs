//! First prompts, presets, the launcher, and what makes a new worktree ready.

use serde_json::json;

use super::world;
use crate::world::{until, until_eq};

#[test]
fn a_first_prompt_is_typed_and_is_never_an_argument() {
    let world = world("");
    world.ok("new -d --agent claude --prompt '--not a flag'");
    assert_eq!(world.run_with_input("new -d --agent codex --prompt -", "from\nstdin\n").status, 0);
    until(
        || world.prompts(),
        |prompts| prompts.contains(&"--not a flag".into()) && prompts.contains(&"from\nstdin".into()),
    );
    assert!(world.logged("start").iter().all(|start| !start["args"].to_string().contains("not a flag")));
    world.fails("new -d --prompt hello", 2, "are for an agent");
    world.fails("new -d --agent claude --prompt hello -- mcp list", 2, "open no session");
    world.fails("new -d --agent claude --base main", 2, "add --worktree");
}

#[test]
fn a_preset_gives_what_the_command_line_leaves_out() {
    let world = world(
        "[presets.review]\nagent = 'codex'\naccount = 'b'\ncwd = '~/api'\nprompt = 'read it'\nenv = { ROLE = 'reader' }\n\
         args = ['-s', 'read-only', '-m', 'small']\n[presets.build]\ncommand = 'echo built; cat'",
    );
    let pane = world.ok("new -d --preset review --name mine -- --sandbox workspace-write");
    until_eq(|| world.prompts(), ["read it"]);
    let start = &world.logged("start")[0];
    let args = start["args"].to_string();
    assert!(args.contains(r#""-m","small","--sandbox","workspace-write""#) && !args.contains("read-only"), "{args}");
    assert!(start["login"] == "b" && start["env"]["ROLE"] == "reader" && start["cwd"] == json!(world.path("api")));
    assert_eq!(world.pane(&pane)["name"], "mine");
    world.shows(&world.ok("new -d --preset build"), "built");
    world.fails("new -d --preset reveiw", 2, "did you mean \"review\"?");
    world.fails("new -d --preset review --agent claude", 2, "is for codex");
    world.configure("\n[presets.two]\npanes = [{}, {}]");
    world.fails("config check", 2, "config.toml:2");
}

#[test]
fn a_new_worktree_gets_its_files_and_its_setup_once_and_before_its_agent() {
    let world = world("copy = ['.env', 'config/*.local', 'notes']\nsetup = 'cat .env config/a.local >> built'");
    for (file, text) in [(".env", "secret "), ("config/a.local", "local"), ("notes", "would be committed")] {
        world.write(format!("api/{file}"), text);
    }
    let pane = world.ok("new -d --agent claude -c api --worktree one --prompt 'sh cat built > ~/seen'");
    until_eq(|| world.read("seen"), "secret local");
    assert!(!world.path("api.worktrees/one/notes").exists());
    world.wait(&pane, "done");
    world.ok(&format!("restart -t {pane} --yes"));
    world.agent("codex -c api --worktree one");
    assert_eq!(world.read("api.worktrees/one/built"), "secret local");
}

#[test]
fn a_failed_setup_stays_on_its_pane_and_enter_tries_again_with_the_task() {
    let world = world("copy = ['.env']\nsetup = 'echo no network; test -e ~/online'");
    world.write("api/.env", "");
    for (branch, task) in [("one", "--prompt first"), ("two", "-- 'and second'")] {
        let pane = world.ok(&format!("new -d --agent claude -c api --worktree {branch} {task}"));
        let screen = world.shows(&pane, "setup exited with status 1");
        assert!(screen.contains("copy .env: .env") && screen.contains("no network"), "{screen}");
    }
    assert!(world.logged("start").is_empty());
    world.write("online", "");
    world.ok("send-keys -t %0 Enter");
    until_eq(|| world.prompts(), ["first"]);
    world.ok("send-keys -t %1 Enter");
    until_eq(|| world.prompts(), ["first", "and second"]);
}

#[test]
fn a_repository_cannot_name_a_setup_and_a_copy_stays_inside_the_project() {
    let world = world("");
    world.write("api/.orca-tui.toml", "[[project]]\npath = '.'\nsetup = 'echo > ~/ran'\n[[session]]\nname = 'x'");
    world.fails("up -d api/.orca-tui.toml", 2, "project");
    world.agent("claude -c api --worktree one");
    assert!(!world.path("ran").exists());
    world.configure("[[project]]\npath = '~/api'\ncopy = ['../.ssh/*']");
    world.fails("config check", 2, "is not inside the project");
}

#[test]
fn a_tasks_words_and_enter_are_enough() {
    let world = world("");
    world.ok("new -d -c api");
    let host = world.attach(80, 24);
    host.chord("e");
    host.send("hello\nand more\r");
    until_eq(|| world.prompts(), ["hello\nand more"]);
    assert_eq!(world.pane("%1")["cwd"], json!(world.path("api")));
}

#[test]
fn a_worktree_from_the_launcher_begins_at_the_main_checkouts_head_which_it_shows() {
    let world = world("");
    let first = world.agent("claude -c api --worktree one");
    world.has_run(&first, "echo unreviewed > new && git add new && git commit -m unreviewed");
    world.git("-C api branch fix-login-bug");
    let head = world.git("-C api rev-parse HEAD");
    let host = world.attach(80, 24);
    host.chord("e");
    host.send("Fix the login bug\x14");
    host.shows(&format!("main at {head:.7}"));
    host.shows("fix-login-bug");
    host.send("\r");
    until_eq(|| world.prompts().len(), 2);
    assert_eq!(world.git("-C api.worktrees/fix-login-bug-2 rev-parse HEAD"), head);

    world.agent("claude -c api --worktree three --base one");
    assert_eq!(world.read("api.worktrees/three/new"), "unreviewed\n");
    world.fails("new -d --agent claude -c api --worktree four --base nowhere", 1, "no commit or branch \"nowhere\"");
}

#[test]
fn the_launcher_stays_with_its_values_after_a_typo_and_completes_folders() {
    let world = world("");
    world.ok("new -d");
    let host = world.attach(80, 24);
    host.chord("e");
    host.send("my task\t\t\t\t\tbig\t\x1b[C\t\x15~/apj\r");
    let screen = host.shows("does not exist");
    assert!(screen.contains("my task") && screen.contains("~/apj"), "{screen}");
    host.send("\x7f");
    host.shows("~/api/");
    host.send("\ts");
    host.shows("~/api/src/");
    host.send("\t\r");
    until_eq(|| world.prompts(), ["my task"]);
    let start = &world.logged("start")[0];
    assert_eq!(start["cwd"], json!(world.path("api/src")));
    assert!(start["args"].to_string().contains(r#""--model=big","--permission-mode","plan""#), "{start}");
}

#[test]
fn one_task_starts_on_several_agents_each_in_its_own_worktree() {
    let world = world("");
    world.ok("new -d -c api");
    let host = world.attach(80, 24);
    host.chord("e");
    host.send("tidy up\t\t\t ");
    host.shows("[x] codex");
    host.shows("one each");
    host.send("\r");
    until_eq(|| world.prompts(), ["tidy up"; 2]);
    assert_eq!(world.column("worktree list", "/branch"), ["tidy-up-claude", "tidy-up-codex"]);
    // The worktrees are made side by side, so either pane may come first.
    let mut panes = world.column("worktree list", "/panes/0");
    panes.sort_by_key(ToString::to_string);
    assert_eq!(panes, ["%1", "%2"]);
}

#[test]
fn the_launcher_shows_a_presets_settings_and_what_it_shows_counts() {
    let world = world("[presets.review]\nagent = 'codex'\naccount = 'b'\nargs = ['-m', 'small']\nprompt = 'read it'");
    world.ok("new -d -c api");
    let host = world.attach(80, 24);
    host.chord("e");
    host.send("\t\x1b[C");
    let screen = host.shows("read it");
    assert!(screen.contains("codex") && screen.contains("a chosen account is kept"), "{screen}");
    host.send("\t\t\x1b[C");
    host.shows("automatic");
    host.send("\r");
    until_eq(|| world.prompts(), ["read it"]);
    let start = &world.logged("start")[0];
    assert!(start["login"] == "a" && start["args"].to_string().contains("small"), "{start}");
}

#[test]
fn a_conversation_is_resumed_in_its_worktree_though_that_was_removed() {
    let world = world("setup = 'echo again >> ~/setups'");
    world.ok("new -d");
    let pane = world.agent("claude -c api/src --worktree fix/it");
    world.has_run(&pane, "echo work > made");
    let resume = format!("claude --resume {}", world.conversation(&pane));
    world.ok(&format!("land -t {pane} --squash --remove --yes"));
    assert!(!world.path("api.worktrees").exists());

    let pane = world.agent(&resume);
    assert_eq!(world.pane(&pane)["agent"]["branch"], "fix/it");
    assert_eq!(world.read("api.worktrees/fix-it/src/made"), "work\n");
    assert_eq!(world.read("setups"), "again\nagain\n");
    // The resumed agent's worktree is looked after as the first one's was.
    assert!(world.run(&format!("kill -t {pane} --yes")).stderr.contains("Removed the worktree"));
    world.git("-C api branch -D fix/it");
    world.agent(&resume);
    assert_eq!(world.read("api.worktrees/fix-it/src/made"), "work\n");
}

#[test]
fn a_worktree_whose_checkout_hook_failed_is_still_set_up() {
    let world = world("setup = 'echo > built'");
    world.script("post-checkout", "echo no such tool >&2; exit 1");
    world.git(&format!("-C api config core.hooksPath {}", world.path("bin").display()));
    world.fails("new -d --agent claude -c api --worktree one", 1, "post-checkout hook has failed (no such tool)");
    assert!(world.run("new -d --agent claude -c api --worktree one --base main").stderr.contains("exists already"));
    until_eq(|| world.path("api.worktrees/one/built").exists(), true);
}
