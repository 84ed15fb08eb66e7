//! Whose login an agent gets, and whose environment.

use serde_json::{Value, json};

use crate::world::{World, until_eq};

#[test]
fn a_kept_conversation_waits_for_the_user_when_somebody_else_has_signed_in_to_its_account() {
    for (provider, decision) in [("claude", "accept claude b"), ("codex", "login codex b --yes -- other")] {
        let world = World::with_accounts();
        let pane = world.agent(&format!("{provider} --account b"));
        world.prompt(&pane, "one");
        world.ok(&format!("sleep -t {pane}"));
        // Signing out in between does not make it forget whose account this is.
        let login = world.home_of(provider, "b").join("login");
        std::fs::remove_file(&login).unwrap();
        world.ok("account list");
        world.write(&login, "other");

        world.fails(&format!("wake -t {pane}"), 3, "other@example.com is signed in to it now");
        world.ok("kill-server");
        world.fails("start-server", 0, "was the account of b@example.com");
        assert!(world.column("account list", "/previous_email").contains(&json!("b@example.com")));
        world.attach(100, 24).shows("b (now other@example.com)");
        assert_eq!(world.logged("start").len(), 1);

        world.ok(&format!("account {decision}"));
        world.ok(&format!("restart -t {pane}"));
        assert_eq!(world.prompt(&pane, "two"), "other to: two");
        assert_eq!(world.pane(&pane)["agent"]["other_login"], Value::Null);
    }
}

#[test]
fn nor_does_a_run_with_no_interface_resume_it_under_the_other_login() {
    let world = World::with_accounts();
    let pane = world.agent("codex --account b");
    world.prompt(&pane, "one");
    let id = world.conversation(&pane);
    world.ok(&format!("kill -t {pane} --yes"));
    world.write(world.home_of("codex", "b").join("login"), "other");
    world.fails(&format!("run codex -- exec resume {id} two"), 3, "other@example.com is signed in to it now");
}

#[test]
fn an_agent_stays_where_it_is_rather_than_go_to_an_account_that_is_signed_out() {
    let world = World::with_accounts();
    let pane = world.agent("claude");
    let pid = world.pane(&pane)["pid"].clone();
    std::fs::remove_file(world.home_of("claude", "b").join("login")).unwrap();
    world.fails(&format!("move -t {pane} --account b"), 3, "account login claude b");
    world.ok("account select claude b");
    world.fails(&format!("restart -t {pane}"), 3, "signed out");
    assert_eq!((world.pane(&pane)["pid"].clone(), world.prompt(&pane, "one")), (pid, "a to: one".into()));
}

#[test]
fn a_first_account_is_selected_if_the_system_default_is_signed_out() {
    let world = World::new();
    std::fs::remove_file(world.path(".claude/login")).unwrap();
    world.fails("account add claude first -- first", 0, "is selected");
    for (provider, name) in [("claude", "second"), ("codex", "first")] {
        assert!(!world.run(&format!("account add {provider} {name} -- {name}")).stderr.contains("selected"));
    }
    assert_eq!(world.prompt(&world.agent("claude"), "one"), "first to: one");
    assert_eq!(world.prompt(&world.agent("codex"), "one"), "own to: one");
}

#[test]
fn a_restore_with_a_bare_environment_gets_that_of_the_users_shell() {
    for has_cli_on_bare_path in [false, true] {
        let mut world = World::with_accounts();
        let pane = world.agent("claude");
        world.prompt(&pane, "one");
        world.power_cut();
        world.write(".bash_profile", "echo Welcome; sleep 5 & export PATH=~/tools:$PATH; . ~/.bashrc");
        world.write(".bashrc", "[[ $- == *i* ]] || return; export MINE=secret-$((6 * 7))");
        world.set("SHELL", "/bin/bash");
        if has_cli_on_bare_path {
            world.set("INVOCATION_ID", "1");
        } else {
            world.write("tools/readme", "");
            std::fs::rename(world.path("bin/claude"), world.path("tools/claude")).unwrap();
        }
        world.ok("start-server");
        assert_eq!(world.prompt(&pane, "two"), "a to: two");
        assert_eq!(world.logged("start")[1]["env"]["MINE"], "secret-42");
        assert_eq!(world.files_holding("secret-42"), [world.path("agents.log")]);
    }
}

#[test]
fn a_cli_that_was_installed_after_the_session_was_made_starts_in_it() {
    let mut world = World::new();
    world.write("later/readme", "");
    std::fs::rename(world.path("bin/codex"), world.path("later/codex")).unwrap();
    let shell = world.ok("new -d");
    world.set("PATH", format!("{}:{}", world.path("later").display(), world.env["PATH"]));
    let pane = world.ok(&format!("split -t {shell} --agent codex"));
    until_eq(|| world.pane(&pane)["agent"]["state"].clone(), "idle");
}

#[test]
fn a_conversation_that_a_newer_index_names_resumes_only_where_the_user_says() {
    let world = World::with_accounts();
    let [named, other] = ["--account b", ""].map(|launch| {
        let pane = world.agent(&format!("claude {launch}"));
        world.prompt(&pane, "one");
        let id = world.conversation(&pane);
        world.ok(&format!("kill -t {pane} --yes"));
        id
    });
    world.ok("kill-server");
    std::fs::remove_file(world.state("launch-records.json")).unwrap();
    let index = json!({"version": 99, "pins": [format!("claude:{named}")]}).to_string();
    world.write(world.state("agent-kept-conversations.json"), &index);

    world.fails(&format!("new -d --agent claude --resume {named}"), 3, "--account");
    assert_eq!(world.prompt(&world.agent(&format!("claude --resume {other}")), "two"), "a to: two");
    assert_eq!(world.prompt(&world.agent(&format!("claude --resume {named} --account b")), "two"), "b to: two");
    assert_eq!(world.read(world.state("agent-kept-conversations.json")), index);
}
