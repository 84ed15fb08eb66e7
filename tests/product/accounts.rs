//! Adding, sharing, separating and removing accounts.

use std::fs;

use serde_json::{Value, json};

use crate::world::{World, until, until_eq};

#[test]
fn a_saved_account_shares_settings_and_trust_and_edits_none_of_the_users_files() {
    let world = World::new();
    let own = r#"{"hasCompletedOnboarding": true, "oauthAccount": "own", "mcpServers": {"m": {}}, "projects": {"/p": {"hasTrustDialogAccepted": true}}}"#;
    world.write(".claude.json", own);
    world.write(".claude/CLAUDE.md", "instructions");
    let home = world.account("claude", "work");
    world.write(home.join(".claude.json"), r#"{"oauthAccount": "work"}"#);
    world.write(".claude/skills/later/SKILL.md", "skill");
    world.agent("claude --account work");
    assert_eq!(
        [
            world.read(home.join("CLAUDE.md")),
            world.read(home.join("skills/later/SKILL.md")),
            world.read(".claude.json")
        ],
        ["instructions", "skill", own]
    );
    let state: Value = serde_json::from_str(&world.read(home.join(".claude.json"))).unwrap();
    assert_eq!(
        [&state["oauthAccount"], &state["mcpServers"], &state["projects"]["/p"]["hasTrustDialogAccepted"]],
        [&json!("work"), &json!({"m": {}}), &json!(true)]
    );
}

#[test]
fn a_renamed_account_keeps_its_folder_and_its_keeps() {
    let world = World::with_accounts();
    let pane = world.agent("claude --keep");
    let home = world.home_of("claude", "a");
    world.ok("account rename claude a '../it'\\''s \"odd\"'");
    assert_eq!(
        (world.home_of("claude", "../it's \"odd\""), world.column("kept", "/account")),
        (home, vec![json!("../it's \"odd\"")])
    );
    world.ok(&format!("restart -t {pane}"));
    assert_eq!(world.prompt(&pane, "hello"), "a to: hello");
    world.fails("account add claude 'a\x1b[2J' --no-login", 2, "control characters");
    for name in ["b", "default"] {
        world.fails(&format!("account add claude {name} --no-login"), 1, "already");
    }
}

#[test]
fn an_inherited_key_reaches_only_the_system_default_which_says_so() {
    let mut world = World::new();
    world.configure("[agents.claude]\nenv = { ANTHROPIC_BASE_URL = 'http://127.0.0.1:9' }");
    world.account("claude", "work");
    world.set("ANTHROPIC_API_KEY", "inherited");
    world.set("ANTHROPIC_BASE_URL", "http://127.0.0.1:1");
    let saved = world.agent("claude --account work");
    let default = world.agent("claude");
    assert_eq!([world.prompt(&saved, "x"), world.prompt(&default, "x")], ["work to: x", "inherited to: x"]);
    assert!(world.logged("start").iter().all(|start| start["env"]["ANTHROPIC_BASE_URL"] == "http://127.0.0.1:9"));
    world.attach(100, 24).shows("System default (API key)");
    assert!(world.files_holding("inherited").iter().all(|file| file.ends_with("agents.log")));
}

#[test]
fn a_sign_in_that_fails_or_is_cancelled_leaves_nothing() {
    let world = World::new();
    world.fails("account add codex work -- nobody", 1, "was not added");
    let host = world.terminal("account add claude work", 80, 24);
    host.shows("Who are you?");
    host.send("\x03");
    assert_eq!(host.exit_status(), 1);
    assert_eq!(world.column("account list", "/name"), ["default"; 2]);
    assert_eq!(fs::read_dir(world.path(".local/share/orca-tui/accounts")).unwrap().count(), 0);
}

#[test]
fn signing_in_warns_before_ending_a_login_and_about_the_same_login_twice() {
    let world = World::with_accounts();
    world.fails("account login codex b -- a", 3, "signed in as b@example.com");
    assert!(world.run("account login codex b --yes -- a").stderr.contains("the same login as a"));
}

#[test]
fn the_switcher_adds_signs_in_renames_selects_and_removes() {
    let world = World::new();
    world.agent("claude --keep");
    let host = world.attach(110, 40);
    host.chord("a");
    assert!(host.shows("own@example.com (max)").contains("1 agent (1 kept)"));
    host.send("awork\r");
    host.shows("Who are you?");
    host.send("me\r");
    host.shows("Added the claude account work (me@example.com)");
    host.chord("ajr\x15job\r");
    host.shows("claude · job");
    host.send("\r");
    host.shows("claude: job");
    host.chord("ad");
    host.shows("Remove it?");
    host.send("y");
    host.shows("claude: System default");
    assert_eq!(world.column("account list", "/name"), ["default"; 2]);
}

#[test]
fn separate_and_adopted_accounts_hold_their_own_conversations() {
    let world = World::with_accounts();
    world.ok("account add claude apart --separate -- apart");
    world.write("mine/login", "adopted");
    world.ok("account add claude adopted --home mine");
    assert_eq!(fs::read_dir(world.path("mine")).unwrap().count(), 1);
    for name in ["apart", "adopted"] {
        let pane = world.agent(&format!("claude --account {name}"));
        world.prompt(&pane, "one");
        world.ok(&format!("release -t {pane}"));
        world.fails(&format!("move -t {pane} --account a"), 3, "separate");
        world.ok(&format!("restart -t {pane}"));
        assert_eq!(world.prompt(&pane, "two"), format!("{name} to: two"));
        let home = world.home_of("claude", name);
        assert!(world.run(&format!("account remove claude {name} --yes")).stderr.contains(home.to_str().unwrap()));
        let files = fs::read_dir(home.join("projects/folder"))
            .unwrap()
            .filter(|entry| entry.as_ref().unwrap().path().is_file());
        assert_eq!((files.count(), home.join("login").exists()), (1, name == "adopted"));
    }
}

#[test]
fn removal_asks_puts_agents_to_sleep_releases_and_signs_out_or_changes_nothing() {
    let world = World::with_accounts();
    let pane = world.agent("codex --keep");
    let home = world.home_of("codex", "a");
    world.prompt(&pane, "one");
    world.fails("account remove codex a", 3, "1 agent running on it, and 1 kept");
    world.write(home.join("stuck"), "");
    let before = (world.json("panes"), world.json("kept"));
    world.fails("account remove codex a --yes", 1, "could not sign out");
    assert_eq!((world.json("panes"), world.json("kept")), before);

    fs::remove_file(home.join("stuck")).unwrap();
    world.ok("account remove codex a --yes");
    assert_eq!((&world.pane(&pane)["process"], world.json("kept")), (&json!("sleeping"), json!([])));
    assert!(!home.join("login").exists() && home.join("sessions").is_symlink());
    world.ok(&format!("wake -t {pane}"));
    assert_eq!(world.prompt(&pane, "two"), "own to: two");
    assert_eq!(world.logged("turn")[1]["history"], json!(["one"]));
}

#[test]
fn a_gateways_key_reaches_only_the_agent_and_its_host_is_named_first() {
    let world = World::new();
    let refused = world.run_with_input("account add claude gw --gateway https://gw.example/v1", "made-up-key");
    assert!(refused.status == 3 && refused.stderr.contains("--key-command"), "{refused:?}");
    let added = world.run(
        "account add claude gw --gateway https://gw.example/v1 --model m --key-command 'echo made-up-KEY | tr KEY key'",
    );
    assert!(added.stderr.contains("bubblewrap"), "{added:?}");
    let pane = world.agent("claude");
    world.prompt(&pane, "one");
    let host = world.terminal(&format!("move -t {pane} --account gw"), 100, 10);
    host.shows("gw.example will receive this whole conversation");
    assert_eq!(world.logged("start").len(), 1);
    host.send("y\r");
    assert_eq!(host.exit_status(), 0);
    assert_eq!(world.prompt(&pane, "two"), "[gateway key] to: two");
    let start = &world.logged("start")[1];
    assert_eq!(
        [&start["login"], &start["env"]["ANTHROPIC_MODEL"], &start["env"]["CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"]],
        ["yek-pu-edam", "m", "1"]
    );
    assert!(world.files_holding("made-up-key").is_empty() && !world.ok("account list --json").contains("made-up-key"));
}

#[test]
fn a_missing_secret_tool_is_named_and_one_that_is_there_gets_the_key_only_on_stdin() {
    let world = World::new();
    let add = "account add claude gw --gateway https://gw.example";
    let refused = world.run_with_input(add, "made-up-key");
    assert!(refused.status == 3 && refused.stderr.contains("libsecret-tools"), "{refused:?}");

    let keyring = r#"echo "$@" >> ~/arguments; echo a warning >&2
        case $1 in store) cat > ~/stored ;; lookup) cat ~/stored ;; esac"#;
    world.script("secret-tool", keyring);
    assert_eq!(world.run_with_input(add, "made-up-key\n").status, 0);
    assert_eq!(world.read("stored"), "made-up-key");
    world.agent("claude --account gw");
    assert_eq!(world.logged("start")[0]["login"], "yek-pu-edam");
    assert_eq!(world.files_holding("made-up-key"), [world.path("stored")]);
}

#[test]
fn a_gateway_whose_key_is_missing_or_overridden_takes_no_agent() {
    let world = World::new();
    world.ok("account add claude gw --gateway https://gw.example --key-command 'cat key'");
    let pane = world.agent("claude --keep");
    world.prompt(&pane, "one");
    world.fails(&format!("move -t {pane} --account gw"), 3, "the key command failed");
    world.write("key", "made-up");
    world.write(".claude/settings.json", r#"{"env": {"ANTHROPIC_AUTH_TOKEN": "another"}}"#);
    world.fails(&format!("move -t {pane} --account gw"), 3, "settings.json sets ANTHROPIC_AUTH_TOKEN");
    assert_eq!(
        (world.prompt(&pane, "two"), world.column("kept", "/account")),
        ("own to: two".into(), vec![json!("default")])
    );
}

#[test]
fn a_conversation_that_was_resumed_inside_the_agent_never_moves_as_a_blank_one() {
    let world = World::new();
    world.ok("account add claude apart --separate -- apart");
    world.write(".claude/projects/folder/older.jsonl", "{}\n");
    let pane = world.agent("claude");
    world.type_line(&pane, "/resume older");
    until_eq(|| world.conversation(&pane), "older");
    world.fails(&format!("move -t {pane} --account apart"), 3, "separate");
}

#[test]
fn a_project_binds_its_folders_and_links_to_them() {
    let world = World::with_accounts();
    world.configure("[[project]]\npath = '~/work'\nclaude = 'a'");
    for file in ["work/sub/file", "work2/file"] {
        world.write(file, "");
    }
    std::os::unix::fs::symlink(world.path("work/sub"), world.path("link")).unwrap();
    world.ok("account select claude b");
    for folder in ["work/sub", "link", "work2"] {
        world.agent(&format!("claude -c {folder}"));
    }
    until_eq(|| world.logged("start").iter().map(|start| start["login"].clone()).collect::<Vec<_>>(), ["a", "a", "b"]);
}

#[test]
fn a_move_goes_there_and_back_and_a_cli_that_refuses_leaves_it_where_it_was() {
    let world = World::with_accounts();
    let pane = world.agent("codex --keep");
    world.prompt(&pane, "one");
    world.write(world.home_of("codex", "b").join("refuses"), "");
    world.fails(&format!("move -t {pane} --account b"), 3, "cannot be resumed here");
    assert_eq!((world.prompt(&pane, "two"), world.column("kept", "/account")), ("a to: two".into(), vec![json!("a")]));

    world.ok(&format!("move -t {pane} --account default"));
    assert_eq!(world.column("kept", "/account"), ["default"]);
    let host = world.attach(100, 30);
    world.fails(&format!("prompt -t {pane} --wait fail"), 1, "encrypted");
    host.shows("Go back to a");
    host.chord("m");
    until(|| world.logged("start"), |starts| starts.len() == 5);
    assert_eq!(world.prompt(&pane, "back"), "a to: back");
    assert_eq!(world.logged("turn")[3]["history"], json!(["one", "two", "fail"]));
}
