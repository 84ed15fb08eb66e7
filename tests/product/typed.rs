//! An agent that is typed in a shell: how it is caught, and what stays when it starts again.

use std::os::unix::ffi::OsStrExt;

use serde_json::Value;

use crate::world::{World, is_alive, until, until_eq};

/// Returns once the agent that `line` starts is idle.
fn type_agent(world: &World, pane: &str, line: &str) {
    world.type_line(pane, line);
    until_eq(|| world.pane(pane)["agent"]["state"].clone(), "idle");
}

fn last_start(world: &World) -> Value {
    world.logged("start").pop().unwrap()
}

fn await_file(world: &World, name: &str) -> String {
    until(|| world.read(name), |text| text.ends_with('\n')).trim().into()
}

/// Takes `claude` off `PATH`, and puts it where its own installer does.
fn install_off_path(world: &World) {
    world.write(".claude/local/package.json", "");
    std::fs::rename(world.path("bin/claude"), world.path(".claude/local/claude")).unwrap();
}

#[test]
fn its_shell_the_shells_jobs_and_its_variables_outlast_every_new_start() {
    let world = World::with_accounts();
    let pane = world.ok("new -d -- bash");
    let line = "export VIRTUAL_ENV=/my/venv-$((6 * 7)); sleep 600 & echo $! > job; claude; echo $? $$ > after";
    type_agent(&world, &pane, line);
    world.prompt(&pane, "one");
    let shell = world.pane(&pane)["pid"].clone();
    let job: Value = await_file(&world, "job").parse().unwrap();

    world.ok(&format!("move -t {pane} --account b"));
    world.ok(&format!("restart -t {pane}"));
    world.wait(&pane, "idle");
    world.ok(&format!("sleep -t {pane}"));
    assert!(!is_alive(&last_start(&world)["pid"]));
    world.ok("upgrade");
    world.crash_server();
    assert_eq!(world.prompt(&pane, "two"), "b to: two");
    let variables: Vec<Value> = world.logged("start").iter().map(|start| start["env"]["VIRTUAL_ENV"].clone()).collect();
    assert_eq!(variables, ["/my/venv-42"; 4]);
    assert!(is_alive(&job) && world.read("after").is_empty());
    assert_eq!(world.files_holding("venv-42"), [world.path("agents.log")]);

    world.type_line(&pane, "/exit");
    assert_eq!(await_file(&world, "after"), format!("0 {shell}"));
    until_eq(|| world.pane(&pane)["agent"].clone(), Value::Null);
    world.ok(&format!("kill -t {pane} --yes"));
}

#[test]
fn it_goes_back_in_its_shell_if_the_new_account_will_not_have_it() {
    let world = World::with_accounts();
    world.write(world.home_of("claude", "b").join("refuses"), "");
    let pane = world.ok("new -d -- bash");
    type_agent(&world, &pane, "claude; echo $? > after");
    world.prompt(&pane, "one");
    world.fails(&format!("move -t {pane} --account b"), 3, "cannot be resumed here");
    assert_eq!(world.prompt(&pane, "two"), "a to: two");
    assert_eq!(world.read("after"), "");
}

#[test]
fn the_shell_gets_its_terminal_back_if_the_launcher_of_a_sleeping_agent_is_killed() {
    let world = World::with_accounts();
    let pane = world.ok("new -d -- bash");
    type_agent(&world, &pane, "claude");
    world.ok(&format!("sleep -t {pane}"));
    let family = crate::world::family(&world.json("status")["keeper_pid"]);
    let is_launcher = |pid: &&Value| world.read(format!("/proc/{pid}/cmdline")).contains("\0run\0");
    crate::world::signal(family.iter().find(is_launcher).unwrap(), rustix::process::Signal::KILL);
    until_eq(|| world.pane(&pane)["process"].clone(), "running");
    world.type_line(&pane, "echo $((6 * 7))");
    world.shows(&pane, "42");
}

#[test]
fn an_alias_or_a_function_that_names_the_cli_by_its_path_gives_a_full_agent() {
    for definition in [
        "alias claude=~/.claude/local/claude",
        "PROMPT_COMMAND=true; claude() { \"$HOME/.claude/local/claude\" --verbose \"$@\"; }",
        "PATH=~/.claude/local:$PATH; claude() { command claude \"$@\"; }",
    ] {
        let world = World::with_accounts();
        install_off_path(&world);
        world.write(".bashrc", definition);
        let pane = world.ok("new -d -- bash");
        type_agent(&world, &pane, "claude");
        assert_eq!(world.prompt(&pane, "one"), "a to: one", "{definition}");
        world.ok(&format!("move -t {pane} --account b"));
        assert_eq!(world.prompt(&pane, "two"), "b to: two", "{definition}");
    }
}

#[test]
fn an_alias_is_caught_in_a_shell_that_another_shell_started() {
    let world = World::with_accounts();
    install_off_path(&world);
    world.write(".bashrc", "alias claude=~/.claude/local/claude; PS1='inner> '");
    let pane = world.ok("new -d -- sh");
    world.type_line(&pane, "exec bash");
    world.shows(&pane, "inner>");
    type_agent(&world, &pane, "claude");
    assert_eq!(last_start(&world)["login"], "a");
}

#[test]
fn a_script_that_runs_the_cli_by_its_path_gets_the_selected_login() {
    let world = World::with_accounts();
    world.script("mine", "exec ~/.claude/local/claude");
    let pane = world.ok("new -d -- bash");
    for (count, (account, login)) in [("a", "a"), ("b", "b"), ("default", "own")].into_iter().enumerate() {
        world.ok(&format!("account select claude {account}"));
        if count == 0 {
            install_off_path(&world);
        }
        // bash has no hook before a command, so it learns of a selection at its next prompt.
        world.type_line(&pane, "");
        world.type_line(&pane, &format!("mine; echo > ended-{count}"));
        until_eq(|| world.logged("start").len(), count + 1);
        assert_eq!(last_start(&world)["login"], login);
        world.shows(&pane, "❯");
        world.type_line(&pane, "/exit");
        await_file(&world, &format!("ended-{count}"));
        world.type_line(&pane, "printf '\\033[2J'");
        until(|| world.ok(&format!("capture -t {pane}")), |screen| !screen.contains('❯'));
    }
}

#[test]
fn no_start_falls_back_to_another_folder() {
    let world = World::with_accounts();
    std::fs::create_dir(world.home.join(std::ffi::OsStr::from_bytes(b"caf\xe9"))).unwrap();
    world.write("gone/file", "");
    let pane = world.ok("new -d -c gone -- bash");
    world.type_line(&pane, "echo $((6 * 7))");
    world.shows(&pane, "42");
    std::fs::remove_dir_all(world.path("gone")).unwrap();
    world.fails(&format!("split -t {pane} --agent claude"), 1, "does not exist");
    world.type_line(&pane, "claude 2> ~/typed; orca-tui new -d --agent codex 2> ~/new");
    assert!(
        await_file(&world, "typed").contains("gone (deleted)") && await_file(&world, "new").contains("does not exist")
    );
    world.type_line(&pane, "cd ~/caf*; claude 2> ~/unnamed");
    assert!(await_file(&world, "unnamed").contains("not UTF-8"));
    assert!(world.logged("start").is_empty());
}

#[test]
fn a_suspended_agent_is_not_started_again_or_typed_into_until_it_is_back() {
    let world = World::with_accounts();
    let pane = world.ok("new -d -- bash");
    type_agent(&world, &pane, "claude");
    world.prompt(&pane, "one");
    crate::world::signal(&last_start(&world)["pid"], rustix::process::Signal::STOP);
    world.shows(&pane, "Stopped");
    for command in ["move --account b", "restart", "sleep", "prompt two"] {
        world.fails(&format!("{command} -t {pane}"), 3, "\"fg\"");
    }
    world.type_line(&pane, "fg");
    until_eq(|| world.run(&format!("move -t {pane} --account b")).status, 0);
    assert_eq!(world.prompt(&pane, "two"), "b to: two");
}

#[test]
fn a_word_at_which_the_cli_quits_is_no_prompt() {
    let world = World::new();
    let pane = world.agent("claude");
    world.fails(&format!("prompt -t {pane} ' exit'"), 2, "quits at this word");
    assert_eq!(world.prompt(&pane, "exit codes"), "own to: exit codes");
}

#[test]
fn a_folder_that_was_named_from_below_it_outlasts_the_one_it_was_named_from() {
    let world = World::new();
    world.write("api/sub/file", "");
    let pane = world.ok("new -d -c api/sub -- bash");
    type_agent(&world, &pane, "codex -C ..");
    std::fs::remove_dir_all(world.path("api/sub")).unwrap();
    world.ok(&format!("restart -t {pane}"));
    assert_eq!(world.prompt(&pane, "one"), "own to: one");
}

#[test]
fn bash_keeps_the_users_own_prompt_command_its_statuses_and_set_e() {
    let world = World::with_accounts();
    install_off_path(&world);
    world.write(".bashrc", "[[ $PROMPT_COMMAND ]] || PROMPT_COMMAND='echo \"ended ${PIPESTATUS[*]}\"'");
    let pane = world.ok("new -d -- bash");
    world.type_line(&pane, "false | true");
    world.shows(&pane, "ended 1 0");
    world.type_line(&pane, "set -e; export CODEX_HOME=/mine; ! true");
    world.type_line(&pane, "mine() { ~/.claude/local/claude; }");
    type_agent(&world, &pane, "mine");
    assert_eq!(world.prompt(&pane, "one"), "a to: one");
}

#[test]
fn a_wrapper_in_bash_that_is_the_configured_command_runs_once() {
    let world = World::new();
    world.write("wrapper", "echo ran >> ~/runs; claude \"$@\"");
    world.configure(&format!("[agents.claude]\ncommand = ['bash', '{}']", world.path("wrapper").display()));
    let pane = world.ok("new -d -- bash");
    type_agent(&world, &pane, "claude");
    assert_eq!(world.prompt(&pane, "one"), "own to: one");
    assert_eq!(last_start(&world)["env"].get("BASH_FUNC_claude%%"), None);
    assert_eq!(world.logged("start").len(), 1);
}
