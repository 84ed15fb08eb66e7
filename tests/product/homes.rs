//! What a saved account shares with the System default, and what outlasts Claude Code's clean-up.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::world::{World, until};

/// Starts an agent on an account, and returns what it logged of its start.
fn start_on(world: &World, provider: &str, account: &str) -> Value {
    world.agent(&format!("{provider} --account {account}"));
    world.logged("start").pop().unwrap()
}

/// Puts a file or a folder of the account's own where it has a link.
fn unshare(world: &World, home: &Path, name: &str, text: &str) {
    fs::remove_file(home.join(name.split('/').next().unwrap())).unwrap();
    world.write(home.join(name), text);
}

#[test]
fn settings_follow_as_they_come_and_go_and_a_login_never_does() {
    let world = World::with_accounts();
    let home = world.home_of("codex", "a");
    let config = "model_instructions_file = 'texts/mine.txt'\nmodel_catalog_json = 'auth.json'\n\
        notify = ['sh', '-c', '\"${CODEX_HOME:-$HOME/.codex}\"/ring.sh; cat $CODEX_HOME/api-key']";
    world.write(".codex/config.toml", config);
    world.write(".codex/safe.config.toml", "model_instructions_file = '../notes/safe.txt'");
    world.write(".codex/agents/role.toml", "model_instructions_file = '../role.txt'");
    let shared = ["texts/mine.txt", "../notes/safe.txt", "role.txt", "ring.sh"];
    let unshared = ["auth.json", "api-key", "from-a-newer-cli"];
    for name in shared.iter().chain(&unshared) {
        world.write(format!(".codex/{name}"), "text");
    }
    start_on(&world, "codex", "a");
    assert_eq!(shared.map(|name| world.read(home.join(name))), ["text"; 4]);
    assert_eq!(unshared.map(|name| home.join(name).exists()), [false; 3]);
    let doctor = world.run("doctor").stdout;
    assert!(doctor.contains("from-a-newer-cli") && !doctor.contains("texts"), "{doctor}");

    for name in ["safe.config.toml", "ring.sh"] {
        fs::remove_file(world.path(".codex").join(name)).unwrap();
    }
    start_on(&world, "codex", "a");
    assert!(!home.join("safe.config.toml").is_symlink() && !home.join("ring.sh").is_symlink());
}

#[test]
fn what_is_first_made_on_one_account_reaches_the_others_unless_it_holds_a_login() {
    let world = World::with_accounts();
    let [a, b] = ["a", "b"].map(|name| world.home_of("codex", name));
    world.write(a.join("skills/new/SKILL.md"), "skill");
    world.write(a.join("one.config.toml"), "model = 'one'");
    world.write(a.join("keyed.config.toml"), "[model_providers.p]\nexperimental_bearer_token = 'made-up'");
    start_on(&world, "codex", "b");
    assert_eq!(world.read(b.join("skills/new/SKILL.md")), "skill");
    assert_eq!(world.read(b.join("one.config.toml")), "model = 'one'");
    world.write(b.join("two.config.toml"), "model = 'two'");
    start_on(&world, "codex", "default");
    assert_eq!(world.read(".codex/two.config.toml"), "model = 'two'");
    assert!(!world.path(".codex/keyed.config.toml").exists() && a.join("keyed.config.toml").is_file());
}

#[test]
fn an_account_is_mended_and_loses_nothing_even_when_it_is_removed() {
    let world = World::with_accounts();
    let home = world.home_of("claude", "a");
    world.write(".claude/skills/both/SKILL.md", "the user's");
    world.write(".claude/CLAUDE.md", "the user's");
    world.write(".claude/history.jsonl", "one\n");
    unshare(&world, &home, "skills/both/SKILL.md", "the account's");
    unshare(&world, &home, "CLAUDE.md", "the account's");
    unshare(&world, &home, "history.jsonl", "two\n");
    world.write(home.join("skills/own/SKILL.md"), "own");
    world.write(home.join("../elsewhere/SKILL.md"), "linked");
    std::os::unix::fs::symlink("../../elsewhere", home.join("skills/linked")).unwrap();
    start_on(&world, "claude", "a");
    assert_eq!(world.read(".claude/skills/linked/SKILL.md"), "linked");
    for name in ["skills/both/SKILL.md", "CLAUDE.md"] {
        assert_eq!(world.read(home.join(name)), "the user's");
        assert_eq!(world.read(home.join("orca-tui-set-aside").join(name)), "the account's");
    }
    assert_eq!([world.read(".claude/skills/own/SKILL.md"), world.read(".claude/history.jsonl")], ["own", "one\ntwo\n"]);
    assert!(world.run("doctor").stdout.contains("orca-tui-set-aside"));

    unshare(&world, &home, "projects/p/old.jsonl", "turns");
    let staying = ["plans/plan.md", "image-cache/1.png", "from-a-newer-cli/part", "authors.txt", "count-tokens.sh"];
    let going = [".credentials.json", "backups/.claude.json.backup.1", "newer-tokens.json"];
    for name in staying.iter().chain(&going) {
        world.write(home.join(name), "");
    }
    world.ok("account remove claude a --yes");
    assert_eq!(world.read(".claude/projects/p/old.jsonl"), "turns");
    assert_eq!(staying.map(|name| home.join(name).exists()), [true; 5]);
    assert_eq!(going.map(|name| home.join(name).exists()), [false; 3]);
    assert!(home.join("orca-tui-set-aside/CLAUDE.md").exists() && home.join("plugins").is_symlink());
}

#[test]
fn mending_keeps_what_the_user_has_linked_from_the_system_default_to_an_account() {
    let world = World::with_accounts();
    let home = world.home_of("claude", "a");
    unshare(&world, &home, "skills/only/SKILL.md", "the only copy");
    world.write(home.join("skills/note.md"), "the only note");
    for name in ["skills/only", "skills/note.md"] {
        std::os::unix::fs::symlink(home.join(name), world.path(".claude").join(name)).unwrap();
    }
    start_on(&world, "claude", "a");
    assert_eq!(world.read(home.join("skills/only/SKILL.md")), "the only copy");
    assert_eq!(world.read(".claude/skills/note.md"), "the only note");
}

#[test]
fn a_path_that_no_link_can_serve_is_given_whole_and_bad_settings_stop_no_start() {
    let world = World::with_accounts();
    world.write(".codex/config.toml", "sandbox_workspace_write.writable_roots = ['/srv', '..']\nsqlite_home = 'db'");
    world.write(".codex/broken.config.toml", "[");
    world.write(
        ".codex/odd.config.toml",
        "hooks.state = { ':' = 1, '/:::' = [] }\nconfig_file = ''\nwritable_roots = 1",
    );
    let args = start_on(&world, "codex", "a")["args"].clone();
    let home = world.home.display();
    for setting in [
        format!(r#"sandbox_workspace_write.writable_roots=["/srv", "{home}"]"#),
        format!(r#"sqlite_home="{home}/.codex/db""#),
    ] {
        assert!(args.as_array().unwrap().contains(&json!(setting)), "{setting} in {args}");
    }
}

#[test]
fn no_flag_of_ours_overrules_the_profile_that_a_start_chooses() {
    let world = World::with_accounts();
    let config = "sandbox_workspace_write.writable_roots = ['..']\nmodel_provider = 'amazon-bedrock'";
    world.write(".codex/config.toml", config);
    world.write(".codex/safe.config.toml", "sandbox_workspace_write.writable_roots = []");
    world.write(".codex/cloud.config.toml", "model_provider = 'amazon-bedrock-runtime'");
    let start_with = |profile: &str| {
        let pane = world.agent(&format!("codex --account a -- -p {profile}"));
        let args = world.logged("start").pop().unwrap()["args"].to_string();
        let uses_key = world.pane(&pane)["agent"]["uses_key"] == true;
        (args.contains("writable_roots"), args.contains("model_provider=openai"), uses_key)
    };
    assert_eq!(start_with("safe"), (false, true, false));
    assert_eq!(start_with("cloud"), (true, false, true));
}

#[test]
fn paths_in_a_file_given_with_settings_stay_relative_to_that_file() {
    let world = World::with_accounts();
    let given = json!({"permissions": {"deny": ["Read(/secret/**)", "Edit(//etc/**)", "Bash(/bin/rm *)"]},
        "sandbox": {"filesystem": {"denyRead": ["./secret", "~/.ssh", "/etc"]}}});
    world.write("mine/settings.json", &given.to_string());
    world.script("claude", r#"[ "$1" = --settings ] && cat "$2" >"$HOME/merged""#);
    world.ok("new -d --agent claude -- --settings mine/settings.json");
    let merged = until(|| serde_json::from_str::<Value>(&world.read("merged")), Result::is_ok).unwrap();
    let secret = world.path("mine/secret");
    let rule = format!("Read(/{}/**)", secret.display());
    assert_eq!(merged["permissions"]["deny"], json!([rule, "Edit(//etc/**)", "Bash(/bin/rm *)"]));
    assert_eq!(merged["sandbox"]["filesystem"]["denyRead"], json!([secret, "~/.ssh", "/etc"]));
}

#[test]
fn a_login_in_the_shared_dotenv_stays_with_the_system_default() {
    let world = World::with_accounts();
    let own = world.home_of("codex", "a").join(".env");
    for (text, is_link) in [("A=1\n", true), ("export OPENAI_API_KEY=made-up\nA=1\n", false), ("A=1\n", true)] {
        world.write(".codex/.env", text);
        start_on(&world, "codex", "a");
        assert!(world.read(&own).ends_with("A=1\n") && !world.read(&own).contains("made-up"));
        assert_eq!((own.is_symlink(), &*world.read(".codex/.env")), (is_link, text));
    }
}

#[test]
fn a_dotenv_that_is_not_utf8_shares_no_login_and_is_not_overwritten() {
    let world = World::with_accounts();
    let [a, b] = ["a", "b"].map(|name| world.home_of("codex", name).join(".env"));
    fs::write(world.path(".codex/.env"), b"export\tOPENAI_API_KEY=made-up\n# caf\xe9\n").unwrap();
    fs::write(&b, b"# th\xe9\n").unwrap();
    for account in ["a", "b"] {
        start_on(&world, "codex", account);
    }
    assert!(fs::read(a).unwrap().ends_with(b"logins.\n# caf\xe9\n"));
    assert_eq!(fs::read(b).unwrap(), b"# th\xe9\n");
}

fn state_after_start(world: &World, account: &str) -> Value {
    start_on(world, "claude", account);
    serde_json::from_str(&world.read(world.home_of("claude", account).join(".claude.json"))).unwrap()
}

fn change_state(world: &World, account: &str, change: impl FnOnce(&mut Value)) {
    let file = world.home_of("claude", account).join(".claude.json");
    let mut state = serde_json::from_str(&world.read(&file)).unwrap();
    change(&mut state);
    world.write(file, &state.to_string());
}

#[test]
fn choices_in_the_state_file_follow_whoever_changed_them_last() {
    let world = World::with_accounts();
    let project = json!({"allowedTools": ["Bash(ls)"], "disabledMcpServers": ["m"], "hasTrustDialogAccepted": true});
    let own = json!({"primaryApiKey": "made-up-key", "env": {"ANTHROPIC_API_KEY": "made-up-key"},
        "editorMode": "vim", "mcpServers": {"m": {}}, "projects": {"/p": project}});
    world.write(".claude.json", &own.to_string());
    let state = state_after_start(&world, "a");
    assert_eq!([&state["editorMode"], &state["projects"]["/p"]], [&json!("vim"), &project]);
    assert_eq!(world.files_holding("made-up-key"), [world.path(".claude.json")]);

    change_state(&world, "a", |state| state["mcpServers"]["new"] = json!({}));
    assert_eq!(state_after_start(&world, "b")["mcpServers"], json!({"m": {}, "new": {}}));
    state_after_start(&world, "a");
    change_state(&world, "b", |state| state["mcpServers"] = json!({"m": {}}));
    assert_eq!(state_after_start(&world, "a")["mcpServers"], json!({"m": {}}));
    assert_eq!(world.read(".claude.json"), own.to_string());

    world.write(".claude.json", "{\"half\":");
    assert_eq!(state_after_start(&world, "a")["projects"]["/p"], project);
    world.write(".claude.json", r#"{"editorMode": "normal"}"#);
    let state = state_after_start(&world, "a");
    assert_eq!([&state["editorMode"], &state["mcpServers"]], [&json!("normal"), &json!({})]);
    assert_eq!(state["projects"]["/p"], json!({"allowedTools": [], "disabledMcpServers": []}));
}

#[test]
fn choices_come_from_inside_the_usual_home_when_the_variable_names_it() {
    let mut world = World::new();
    world.set("CLAUDE_CONFIG_DIR", world.path(".claude"));
    world.write(".claude/.claude.json", r#"{"mcpServers": {"m": {}}}"#);
    world.account("claude", "a");
    assert_eq!(state_after_start(&world, "a")["mcpServers"], json!({"m": {}}));
}

#[test]
fn an_earlier_versions_account_keeps_its_own_servers_and_loses_those_that_the_user_removed() {
    let world = World::with_accounts();
    let earlier = json!({"mcpServers": {"own": {}, "gone": {}}, "orcaTuiSharedMcpServers": ["gone"]});
    change_state(&world, "a", |state| *state = earlier);
    assert_eq!(state_after_start(&world, "a")["mcpServers"], json!({"own": {}}));
    assert_eq!(state_after_start(&world, "a")["mcpServers"], json!({"own": {}}));
}

#[test]
fn no_pane_inherits_what_describes_the_agent_or_the_terminal_that_started_the_server() {
    let mut world = World::new();
    let path = world.env["PATH"].clone();
    let outer = [
        ("CLAUDECODE", "1"),
        ("CLAUDE_CODE_CHILD_SESSION", "1"),
        ("CLAUDE_CODE_MESSAGING_TOKEN", "made-up"),
        ("GIT_EDITOR", "true"),
        ("CODEX_CI", "1"),
        ("CODEX_SANDBOX_NETWORK_DISABLED", "1"),
        ("NO_COLOR", "1"),
        ("PAGER", "cat"),
        ("GNOME_TERMINAL_SCREEN", "/screen/1"),
    ];
    let users = [("GIT_PAGER", "delta"), ("CLAUDE_CODE_NO_FLICKER", "1")];
    for (name, value) in outer.iter().chain(&users) {
        world.set(name, value);
    }
    world.set("PATH", format!("/c/tmp/arg0-linux/codex-arg0AbC:/c/vendor/codex-path:{path}"));
    let env = start_on(&world, "claude", "default")["env"].clone();
    for (name, _) in outer {
        assert!(env[name].is_null(), "{name}");
    }
    assert!(users.iter().all(|(name, value)| env[name] == *value) && !env["PATH"].to_string().contains("/c/"), "{env}");

    let mut plain = World::new();
    plain.set("NO_COLOR", "1");
    assert_eq!(start_on(&plain, "claude", "default")["env"]["NO_COLOR"], "1");
}

/// Makes a file look as if it had last been written 40 days ago, and returns that time.
pub fn age(file: &Path) -> SystemTime {
    age_by(file, 40)
}

/// The same for any number of days.
pub fn age_by(file: &Path, days: u64) -> SystemTime {
    File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60)).unwrap();
    file.metadata().unwrap().modified().unwrap()
}

/// Waits until a transcript is held.
pub fn held(transcript: &Path) {
    until(|| transcript.with_extension("held").join("transcript").exists(), |&is_held| is_held);
}

/// A Claude agent that has had a turn, and its transcript.
fn held_agent(world: &World, launch: &str) -> (String, PathBuf) {
    let pane = world.agent(launch);
    world.prompt(&pane, "one");
    let transcript = world.path(&format!(".claude/projects/folder/{}.jsonl", world.conversation(&pane)));
    held(&transcript);
    (pane, transcript)
}

/// What the CLI's clean-up does to an old conversation.
fn sweep(transcript: &Path) {
    fs::remove_file(transcript).unwrap();
    fs::remove_dir_all(transcript.with_extension("")).unwrap();
}

#[test]
fn a_sleeping_conversation_outlasts_the_clean_up_with_its_files_and_its_date() {
    let world = World::with_accounts();
    let (pane, transcript) = held_agent(&world, "claude");
    let result = transcript.with_extension("").join("tool-results/long.txt");
    world.write(&result, "result");
    world.prompt(&pane, "two");
    world.ok(&format!("sleep -t {pane}"));
    until(|| world.files_holding("result").iter().filter(|file| world.read(file) == "result").count(), |&n| n == 2);
    world.ok("kill-server");
    let written = age(&transcript);
    sweep(&transcript);
    world.ok("start-server");
    until(|| transcript.exists(), |&is_back| is_back);
    assert_eq!((transcript.metadata().unwrap().modified().unwrap(), &*world.read(&result)), (written, "result"));

    sweep(&transcript);
    world.ok("history");
    assert!(transcript.exists());

    sweep(&transcript);
    world.ok(&format!("wake -t {pane}"));
    world.prompt(&pane, "three");
    assert_eq!(world.logged("turn")[2]["history"], json!(["one", "two"]));
}

#[test]
fn a_transcript_that_is_swept_under_a_running_agent_is_made_whole() {
    let world = World::with_accounts();
    let (pane, transcript) = held_agent(&world, "claude");
    age(&transcript);
    sweep(&transcript);
    world.prompt(&pane, "two");
    world.ok(&format!("restart -t {pane}"));
    world.prompt(&pane, "three");
    assert_eq!(world.logged("turn")[2]["history"], json!(["one", "two"]));
}

#[test]
fn a_conversation_that_the_user_deletes_stays_deleted() {
    let world = World::with_accounts();
    for is_old in [true, false] {
        let (pane, transcript) = held_agent(&world, "claude --keep");
        world.ok(&format!("sleep -t {pane}"));
        if is_old {
            age(&transcript);
            fs::remove_file(&transcript).unwrap();
        } else {
            sweep(&transcript);
        }
        world.fails(&format!("wake -t {pane}"), 3, "transcript");
        assert!(!transcript.exists() && !transcript.with_extension("held").exists());
    }
}

#[test]
fn a_conversation_outlasts_a_clean_up_with_a_shorter_period_than_the_users() {
    let world = World::with_accounts();
    let older = world.path(".claude/projects/other/older.jsonl");
    // The user deleted it if nobody has cleaned up since, or if an older one is still there.
    for (has_cleaned_up, has_older, is_back) in [(false, false, false), (true, false, true), (true, true, false)] {
        let (pane, transcript) = held_agent(&world, "claude");
        world.ok(&format!("sleep -t {pane}"));
        if has_older {
            world.write(&older, "{}");
            age_by(&older, 9);
        }
        age_by(&transcript, 8);
        sweep(&transcript);
        if has_cleaned_up {
            world.write(world.home_of("claude", "b").join(".last-cleanup"), "");
        }
        assert_eq!(world.run(&format!("wake -t {pane}")).status == 0, is_back, "{has_cleaned_up} {has_older}");
    }
}

#[test]
fn a_conversation_in_an_adopted_home_is_held_from_outside_it() {
    let world = World::with_accounts();
    world.ok("new -d");
    world.write("mine/login", "adopted");
    world.ok("account add claude adopted --home mine");
    let pane = world.agent("claude --account adopted");
    world.prompt(&pane, "one");
    let id = world.conversation(&pane);
    let project = world.path("mine/projects/folder");
    let transcript = project.join(format!("{id}.jsonl"));
    let names = || transcript.metadata().unwrap().nlink();
    until(names, |&names| names == 2);
    world.ok(&format!("sleep -t {pane}"));
    assert_eq!(fs::read_dir(&project).unwrap().count(), 1);

    age(&transcript);
    fs::remove_dir_all(&project).unwrap();
    world.ok(&format!("wake -t {pane}"));
    world.prompt(&pane, "two");
    assert_eq!(world.logged("turn")[1]["history"], json!(["one"]));
    assert_eq!(fs::read_dir(&project).unwrap().count(), 1);

    world.ok(&format!("release -t {pane}"));
    world.ok(&format!("kill -t {pane}"));
    until(names, |&names| names == 1);
}

#[test]
fn a_hold_lasts_as_long_as_the_keep_or_the_pane() {
    let world = World::with_accounts();
    world.ok("new -d");
    let (kept_pane, kept) = held_agent(&world, "claude --keep");
    let (pane, unkept) = held_agent(&world, "claude");
    let id = world.conversation(&kept_pane);
    for pane in [kept_pane, pane] {
        world.ok(&format!("kill -t {pane}"));
    }
    until(|| unkept.with_extension("held").exists(), |&is_held| !is_held);
    assert!(kept.with_extension("held").exists());
    world.ok(&format!("release --conversation claude:{id}"));
    until(|| kept.with_extension("held").exists(), |&is_held| !is_held);
    assert!(kept.exists() && unkept.exists() && !kept.with_extension("").exists());
}

#[test]
fn a_file_that_is_only_named_like_a_login_outlasts_its_account_and_is_named() {
    let world = World::with_accounts();
    let home = world.home_of("claude", "a");
    world.write(home.join("key-decisions/one.txt"), "only copy");
    world.fails("account remove claude a --yes", 0, "to delete: key-decisions.");
    assert_eq!(world.read(home.join("orca-tui-set-aside/key-decisions/one.txt")), "only copy");
}

#[test]
fn a_login_in_settings_that_are_not_valid_unicode_is_masked() {
    let world = World::with_accounts();
    for name in [&b"caf\xe9"[..], br"\ud83d"] {
        let settings = [br#"{"apiKeyHelper": "echo made-up", "name": ""#, name, br#""}"#].concat();
        fs::write(world.path(".claude/settings.json"), settings).unwrap();
        let start = start_on(&world, "claude", "a").to_string();
        assert!(start.contains("apiKeyHelper"), "{start}");
    }
}

#[test]
fn a_broken_file_of_settings_stays_on_its_account_with_the_key_that_it_may_hold() {
    let world = World::with_accounts();
    let profile = world.home_of("codex", "a").join("proxy.config.toml");
    world.write(&profile, "[model_providers.p]\nexperimental_bearer_token = 'made-up'\nname =");
    start_on(&world, "codex", "a");
    assert_eq!(world.files_holding("made-up"), [profile]);
}

#[test]
fn settings_that_cannot_be_read_to_their_end_refuse_the_start() {
    let world = World::with_accounts();
    fs::create_dir_all(world.path("work/.claude")).unwrap();
    for (file, provider) in [("work/.claude/settings.json", "claude"), (".codex/.env", "codex")] {
        File::create(world.path(file)).unwrap().set_len((16 << 20) + 1).unwrap();
        let line = format!("new -d -c work --agent {provider} --account a");
        world.fails(&line, 1, &format!("{file}: it is over the limit of 16 MiB"));
    }
}

#[test]
fn the_kind_of_a_codex_login_is_not_guessed() {
    let world = World::with_accounts();
    world.write(".codex/config.toml", "forced_login_method = 'chatgpt'");
    let codex = fs::read_link(world.path("bin/codex")).unwrap();
    fs::create_dir(world.path("real")).unwrap();
    std::os::unix::fs::symlink(codex, world.path("real/codex")).unwrap();
    world.script("codex", "case \"$*\" in *method=api*) kill -9 $$;; esac; exec ~/real/codex \"$@\"");
    world.fails("new -d --agent codex --account a", 1, "did not say what kind of login");
}

#[test]
fn no_account_is_made_over_a_default_home_that_is_relative() {
    let mut world = World::new();
    world.set("CODEX_HOME", ".codex");
    world.fails("account add codex a --no-login", 2, "CODEX_HOME is the relative path");
}
