//! Every way to start an agent gives the same answer.

use std::fs;

use serde_json::{Value, json};

use super::{HANG, Stalled, answer, logins, write_dotfile};
use crate::world::{World, until, until_eq};

/// Placement is on, and Codex's `a`, which is selected, is past the line.
fn world_that_places() -> World {
    let world = World::with_accounts();
    world.configure("[balance]\nplace = true");
    fs::remove_file(world.path(".codex/login")).unwrap();
    world.write(world.home_of("codex", "a").join("usage"), "95");
    world.write(world.home_of("codex", "b").join("usage"), "10");
    world
}

#[test]
fn an_agents_command_is_placed_alike_as_one_word_and_as_two() {
    for command in ["'codex --search'", "codex --search"] {
        let world = world_that_places();
        let pane = world.ok(&format!("new -d -- {command}"));
        assert_eq!(world.prompt(&pane, "one"), "b to: one", "{command}");
    }
}

#[test]
fn every_command_that_starts_an_agent_places_it() {
    for line in [
        "new -d --agent codex",
        "split -t shell -- 'codex --search'",
        "new-window -t shell -- 'codex --search'",
        "new -d -- orca-tui run codex",
        "send-keys -t shell codex Enter",
    ] {
        let world = world_that_places();
        world.ok("new -d --name shell -- bash");
        world.ok(line);
        assert_eq!(until(|| logins(&world, "start"), |starts| !starts.is_empty()), ["b"], "{line}");
    }
}

#[test]
fn every_way_to_write_an_agent_in_a_dotfile_is_placed_as_the_dry_run_says() {
    for pane in ["{ agent = 'codex' }", "{ command = 'codex --search' }", "{ command = ['codex', '--search'] }"] {
        let world = world_that_places();
        write_dotfile(&world, pane);
        assert_eq!(world.column("up --dry-run task.toml", "/account"), ["b"], "{pane}");
        world.ok("up -d task.toml");
        assert_eq!(until(|| logins(&world, "start"), |starts| !starts.is_empty()), ["b"], "{pane}");
    }
}

#[test]
fn a_dry_run_spreads_agents_as_up_does() {
    let world = world_that_places();
    world.write(world.home_of("codex", "a").join("usage"), "30");
    write_dotfile(&world, &["{ agent = 'codex' }"; 4].join(", "));
    let foretold = world.column("up --dry-run task.toml", "/account");
    assert_eq!(foretold, ["b", "a", "b", "a"]);
    world.ok("up -d task.toml");
    assert_eq!(world.column("panes", "/agent/account"), foretold);
}

#[test]
fn an_agent_inside_a_longer_command_gets_the_selected_account() {
    for command in ["'cd tmp && codex'", "'X=1 codex'", "'exec codex'", "env X=1 codex", "sh -c codex"] {
        let world = World::with_accounts();
        let pane = world.ok(&format!("new -d -- {command}"));
        until_eq(|| world.pane(&pane)["agent"]["account"].clone(), "a");
        assert_eq!(world.prompt(&pane, "one"), "a to: one", "{command}");
    }
}

#[test]
fn an_agent_that_is_typed_in_a_shell_with_no_functions_gets_the_selected_account() {
    let world = World::with_accounts();
    let shell = world.ok("new -d -- sh");
    world.type_line(&shell, "codex");
    assert_eq!(until(|| logins(&world, "start"), |starts| !starts.is_empty()), ["a"]);
}

#[test]
fn an_agent_that_is_named_by_its_path_is_said_to_be_off_the_selected_account() {
    let world = World::with_accounts();
    world.fails("new -d -- bin/codex", 0, "runs on the CLI's own login, and not on a");
}

#[test]
fn with_the_accounts_unreadable_no_way_of_starting_falls_back_to_the_system_default() {
    let world = World::with_accounts();
    world.ok("kill-server");
    let accounts = world.path(".local/share/orca-tui/accounts.json");
    fs::remove_file(&accounts).unwrap();
    fs::create_dir(&accounts).unwrap();
    for line in ["new -d --agent codex", "new -d -- 'codex --search'", "run codex exec hello"] {
        assert_ne!(answer(world.spawn(line)).status, 0, "{line}");
    }
    let shell = world.ok("new -d -- bash");
    world.type_line(&shell, "codex; echo $? > status");
    assert_ne!(until(|| world.read("status"), |status| !status.is_empty()), "0\n");
    assert!(world.logged("start").is_empty());
}

#[track_caller]
fn check_both_refuse(world: &World, panes: &str, complaint: &str) {
    write_dotfile(world, panes);
    let dry = world.run("up --dry-run task.toml");
    let real = world.run("up -d task.toml");
    assert!(real.status != 0 && real.stderr.contains(complaint), "{real:?}");
    assert_eq!((dry.status, dry.stderr), (real.status, real.stderr));
}

/// For a file of which `up` may start some panes, and tell of the one that it does not.
#[track_caller]
fn check_both_tell(world: &World, panes: &str, complaint: &str) {
    write_dotfile(world, panes);
    let dry = world.run("up --dry-run task.toml");
    let real = world.run("up -d task.toml");
    assert!(real.stderr.contains(complaint), "{real:?}");
    assert!(dry.stdout.contains(complaint) || dry.stderr.contains(complaint), "{dry:?}");
    assert_eq!(dry.status, real.status);
}

/// A pane that resumes the conversation of this one, which gets a turn first.
fn resuming(world: &World, pane: &str) -> String {
    world.prompt(pane, "one");
    format!("{{ agent = 'claude', args = ['--resume', '{}'] }}", world.conversation(pane))
}

#[test]
fn a_dry_run_refuses_a_conversation_that_is_open() {
    let world = World::new();
    let open = world.agent("claude");
    check_both_refuse(&world, &resuming(&world, &open), "already open");
}

#[test]
fn a_dry_run_tells_of_a_conversation_that_the_file_opens_twice() {
    let world = World::new();
    let closed = world.agent("claude");
    let pane = resuming(&world, &closed);
    world.ok(&format!("kill -t {closed}"));
    check_both_tell(&world, &format!("{pane}, {pane}"), "already open");
}

#[test]
fn a_dry_run_refuses_a_flag_that_chats_refuse() {
    check_both_refuse(&World::new(), "{ agent = 'codex', chat = true, args = ['--oss'] }", "cannot take --oss");
}

#[test]
fn a_dry_run_refuses_a_chat_in_a_folder_that_is_not_trusted() {
    let world = World::new();
    world.write("cloned/.claude/settings.json", "{}");
    check_both_refuse(&world, "{ agent = 'claude', chat = true, cwd = 'cloned' }", "whether you trust it");
}

#[test]
fn a_dry_run_tells_of_more_panes_than_the_limit() {
    let world = World::new();
    world.configure("[limits]\nmax_panes = 1");
    check_both_tell(&world, "{ agent = 'codex' }, { agent = 'codex' }", "max_panes");
}

#[test]
fn a_dry_run_refuses_an_account_whose_folder_is_missing() {
    let world = World::with_accounts();
    fs::rename(world.home_of("codex", "b"), world.path("moved")).unwrap();
    check_both_refuse(&world, "{ agent = 'codex', account = 'b' }", "missing");
}

#[test]
fn of_two_resumes_of_one_conversation_at_once_only_one_starts() {
    let world = World::new();
    let closed = world.agent("claude");
    world.prompt(&closed, "one");
    let line = format!("new -d --agent claude --resume {}", world.conversation(&closed));
    world.ok(&format!("kill -t {closed}"));
    let first = world.spawn(&line);
    let second = world.spawn(&line);
    let mut statuses = [answer(first).status, answer(second).status];
    statuses.sort();
    assert_eq!(statuses, [0, 3]);
    assert_eq!(world.column("panes", "/id").len(), 1);
}

#[test]
fn starts_at_once_never_pass_the_limit_together() {
    let world = World::with_accounts();
    world.configure("[limits]\nmax_panes = 3");
    world.ok("config reload");
    let starts: Vec<_> = (0..8).map(|_| world.spawn("new -d --agent claude")).collect();
    let mut statuses: Vec<_> = starts.into_iter().map(|start| answer(start).status).collect();
    statuses.sort();
    assert_eq!(statuses, [0, 0, 0, 3, 3, 3, 3, 3]);
    assert_eq!(world.column("panes", "/process"), ["running"; 3]);
}

#[test]
fn a_typed_agent_gets_the_refusal_event_and_hook_that_new_gets() {
    let world = World::new();
    world.configure("[hooks]\nrefused = 'echo \"$ORCA_PROVIDER $ORCA_REASON\" >> ~/hooked'");
    let open = world.agent("claude");
    world.prompt(&open, "one");
    let id = world.conversation(&open);
    let shell = world.ok("new -d -- bash");
    let reader = world.follow_events();

    let asked = world.run(&format!("new -d --agent claude --resume {id}"));
    assert!(asked.status == 3 && asked.stderr.contains("already open"), "{asked:?}");
    until_eq(|| world.read("hooked").lines().count(), 1);
    world.type_line(&shell, &format!("claude --resume {id} 2> said; echo $? > status"));
    until_eq(|| world.read("status"), "3\n");
    assert_eq!(world.read("said"), asked.stderr);

    let refusals = || {
        let refused = reader.events().into_iter().filter(|event| event["event"] == "refused");
        refused.map(|event| json!([event["provider"], event["cwd"], event["reason"]])).collect::<Vec<_>>()
    };
    let refusals = until(refusals, |refusals| refusals.len() == 2);
    assert_eq!(refusals[0], refusals[1]);
    let hooked = until(|| world.read("hooked"), |hooked| hooked.lines().count() == 2);
    assert_eq!(hooked.lines().next(), hooked.lines().nth(1));
}

#[test]
fn a_command_that_ran_an_agent_is_still_that_command() {
    let world = World::new();
    world.script("job", "echo began >> ~/runs; orca-tui run claude; echo after; cat");
    let pane = world.ok("new -d -s api -- job");
    let exported = || world.ok("export -t api");
    until_eq(|| world.pane(&pane)["agent"]["state"].clone(), "idle");
    world.type_line(&pane, "/exit");
    world.shows(&pane, "after");
    until_eq(|| world.pane(&pane)["agent"].clone(), Value::Null);
    assert!(exported().contains("job"), "{}", exported());
    world.ok(&format!("restart -t {pane}"));
    until_eq(|| world.read("runs"), "began\nbegan\n");
}

#[test]
fn a_dotfiles_prompt_is_no_argument_and_waits_for_a_process_that_gets_ready() {
    let world = World::with_accounts();
    world.write("stand-in/.keep", "");
    std::fs::rename(world.path("bin/claude"), world.path("stand-in/claude")).unwrap();
    world.script("claude", &format!("if [ -t 0 ]; then {HANG}; fi; exec ~/stand-in/claude \"$@\""));
    write_dotfile(&world, "{ name = 'task', agent = 'claude', prompt = '!a secret' }");
    let stalled = Stalled::new(&world);
    world.ok("up -d task.toml");
    stalled.await_script();
    world.ok("restart -t task");
    world.ok("sleep -t task");
    stalled.release();
    world.ok("move -t task --account b");
    world.wait("task", "done");
    assert_eq!(super::prompts(&world), ["!a secret"]);
    assert!(!world.logged("start")[0]["args"].to_string().contains("secret"));
}
