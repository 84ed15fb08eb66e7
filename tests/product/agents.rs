//! An agent's state and identity, and prompting and waiting for it.

use std::process::Stdio;

use serde_json::json;

use crate::world::{World, until, until_eq};

#[test]
fn an_agent_has_a_status_line_even_alone_and_the_json_of_the_interface() {
    let world = World::with_accounts();
    let pane = world.ok("new -d -s api --name reviewer -- claude --model x");
    world.wait(&pane, "idle");
    world.attach(100, 41).shows("○ idle · claude · a · follows");
    let seen = world.pane("reviewer");
    let conversation = world.logged("start")[0]["id"].clone();
    let agent = json!({"provider": "claude", "mode": "terminal", "state": "idle", "conversation": conversation, "account": "a", "keep": "follows", "kept_on": null});
    let fields = json!({"id": pane, "session": "api", "window": 0, "focused": true, "cols": 100, "rows": 39, "cwd": world.home, "process": "running", "refusal": null});
    assert!(fields.as_object().unwrap().iter().all(|(name, value)| seen.get(name) == Some(value)), "{seen}");
    assert!(agent.as_object().unwrap().iter().all(|(name, value)| seen["agent"].get(name) == Some(value)), "{seen}");
}

#[test]
fn prompt_prints_its_own_turns_reply_and_fails_if_the_turn_does() {
    let world = World::new();
    for provider in ["claude", "codex"] {
        let pane = world.agent(provider);
        assert_eq!(
            [world.prompt(&pane, "one"), world.prompt(&pane, "two\nlines")],
            ["own to: one", "own to: two\nlines"]
        );
        assert_eq!(
            world.run_with_input(&format!("prompt -t {pane} --wait -"), "a\x1b[201~\rb\n").stdout,
            "own to: a[201~\nb\n"
        );
        world.fails(&format!("prompt -t {pane} --wait fail"), 1, "400 about encrypted content");
        world.fails(&format!("prompt -t {pane} '!rm x'"), 2, "shell command");
    }
}

#[test]
fn prompt_refuses_a_blocked_agent_and_a_draft_and_waits_for_a_working_one() {
    let world = World::new();
    let pane = world.agent("codex");
    world.ok(&format!("prompt -t {pane} ask"));
    world.wait(&pane, "blocked");
    world.fails(&format!("prompt -t {pane} yes"), 3, "blocked");
    world.ok(&format!("send-keys -t {pane} Escape"));
    world.wait(&pane, "idle");
    world.ok(&format!("send-keys -t {pane} draft"));
    world.fails(&format!("prompt -t {pane} more"), 3, "draft");
    world.ok(&format!("send-keys -t {pane} C-c"));
    world.ok(&format!("prompt -t {pane} slow"));
    world.fails(&format!("prompt -t {pane} --timeout 0.1 early"), 4, "not sent");
    let next = world.command(&format!("prompt -t {pane} --wait next")).spawn().unwrap();
    world.write("go", "");
    assert_eq!(next.wait_with_output().unwrap().stdout, b"own to: next\n");
    assert_eq!(world.logged("turn").last().unwrap()["history"], json!(["ask", "slow"]));
}

#[test]
fn wait_misses_no_state_however_short_and_times_out_with_4() {
    let world = World::new();
    let pane = world.agent("claude");
    world.fails(&format!("wait -t {pane} --until blocked --timeout 0.05"), 4, "is idle");
    let mut waiter = world.command(&format!("wait -t {pane} --until working,blocked")).spawn().unwrap();
    // Every turn is over in moments. The waiter may need a while to connect, but can never catch one by polling.
    let ended_after_a_turn = || {
        world.prompt(&pane, "quick");
        waiter.try_wait().unwrap()
    };
    until(ended_after_a_turn, Option::is_some);
    assert_eq!(waiter.wait_with_output().unwrap().stdout, b"working\n");
}

#[test]
fn a_report_from_a_replaced_process_or_a_nested_agent_changes_nothing() {
    let world = World::new();
    let pane = world.agent("claude");
    world.prompt(&pane, "one");
    let id = world.conversation(&pane);
    let settings = world.logged("start")[0]["args"][1].clone();
    let old_hook =
        serde_json::from_str::<serde_json::Value>(settings.as_str().unwrap()).unwrap()["statusLine"]["command"].clone();
    world.ok(&format!("restart -t {pane}"));
    let late = format!(
        r#"echo '{{"hook_event_name": "SessionStart", "session_id": "late"}}' | {}"#,
        old_hook.as_str().unwrap()
    );
    let output = world.program("sh").args(["-c", &late]).output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty());
    let nested = crate::host::Host::run(world.command("run codex").env("ORCA_PANE", &pane), 80, 24);
    nested.shows("Ask");
    nested.send("nested\r");
    until_eq(|| world.logged("turn").len(), 2);
    assert_eq!((world.conversation(&pane), &world.pane(&pane)["agent"]["provider"]), (id, &json!("claude")));
}

#[test]
fn a_failed_resume_keeps_the_id_and_a_conversation_is_open_only_once() {
    let world = World::new();
    let pane = world.agent("codex");
    world.prompt(&pane, "one");
    let id = world.conversation(&pane);
    world.fails(&format!("new -d --agent codex --resume {id}"), 3, &format!("already open in {pane}"));
    world.fails("new -d --agent codex --resume unknown", 3, "no transcript");
    world.write(".codex/refuses", "");
    world.ok(&format!("restart -t {pane}"));
    world.wait(&pane, "exited");
    world.shows(&pane, "cannot be resumed here");
    assert_eq!((world.conversation(&pane), world.column("panes", "/id").len()), (id, 1));
}

#[test]
fn a_sleeping_agent_has_no_process_holds_its_screen_and_wakes_at_a_key() {
    let world = World::new();
    let pane = world.agent("claude");
    world.prompt(&pane, "one");
    let pid = world.pane(&pane)["pid"].clone();
    let screen = world.ok(&format!("capture -t {pane}"));
    world.ok(&format!("sleep -t {pane}"));
    assert!(!crate::world::is_alive(&pid) && world.ok(&format!("capture -t {pane}")) == screen);
    world.ok("kill-server");
    let host = world.attach(80, 24);
    host.shows("Sleeping");
    host.send("x");
    assert_eq!(world.prompt(&pane, "two"), "own to: two");
    assert_eq!(world.logged("turn")[1]["history"], json!(["one"]));
}

#[test]
fn idle_agents_sleep_by_themselves_but_never_with_a_draft_or_a_turn() {
    let world = World::new();
    let drafting = world.agent("claude");
    let working = world.agent("claude");
    world.ok(&format!("send-keys -t {drafting} draft"));
    world.ok(&format!("prompt -t {working} slow"));
    world.configure("[agents]\nsleep_after_seconds = 2");
    world.ok("config reload");
    world.ok("new -d --agent claude");
    until_eq(|| world.column("panes", "/process"), ["running", "running", "sleeping"]);
}

#[test]
fn an_unwatched_agent_notifies_once_is_marked_listed_first_and_is_one_key_away() {
    let world = World::new();
    world.ok("new -d -s api");
    let done = world.ok("new-window -d -t api --name done --agent claude");
    let blocked = world.ok("new-window -d -t api --name asks --agent claude");
    let host = world.attach(100, 30);
    world.prompt(&done, "one");
    world.ok(&format!("prompt -t {blocked} ask"));
    host.shows("1:done ✓  2:asks ▲");
    let before = world.pane(&done)["agent"]["state"].clone();
    world.ok(&format!("keep -t {done}"));
    assert_eq!(world.pane(&done)["agent"]["state"], before);
    host.chord("b");
    assert!(host.find("✓ done").1 < host.find("▲ blocked").1);
    host.chord("b\x02g");
    host.shows("2:asks*");
    host.chord("g");
    host.shows("○ idle");
    assert_eq!(host.received().matches("\x1b]9;").count(), 2);
    assert!(host.received().contains("\x1b]9;one (done in api:1) has finished"));
}

#[test]
fn history_lists_searches_and_resumes_and_focuses_what_is_open() {
    let world = World::with_accounts();
    world.write("é b/file", "");
    let closed = world.agent("codex --account b -c 'é b' -- --search");
    let open = world.agent("claude");
    world.prompt(&closed, "fix the parser");
    world.prompt(&open, "write the docs");
    world.ok(&format!("kill -t {closed}"));
    world.write(".claude/projects/folder/damaged.jsonl", "{\"type\": \"user\", \"mess");
    assert_eq!(world.column("history", "/title"), ["write the docs", "fix the parser"]);
    assert_eq!(world.column("history prsr", "/kept_on"), ["b"]);
    let here =
        world.command("history --here --json").current_dir(world.path("é b")).stderr(Stdio::null()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&here.stdout).matches("\"title\"").count(), 1);

    let host = world.attach(120, 30);
    for (query, outcome) in
        [("docs\r", "already open"), ("parser\r", "codex · b · kept"), ("parser\x06", "codex · a · follows")]
    {
        host.chord("h");
        host.shows("2/2");
        host.send(query);
        host.shows(outcome);
    }
    let resumed = &until(|| world.logged("start"), |starts| starts.len() == 4)[2];
    assert!(
        resumed["cwd"] == json!(world.path("é b")) && resumed["args"].as_array().unwrap().contains(&json!("--search"))
    );
}

#[test]
fn the_launcher_needs_only_enter_and_can_choose_an_account() {
    let world = World::with_accounts();
    world.ok("new -d");
    let host = world.attach(100, 30);
    host.chord("e\r");
    host.shows("claude · a · follows");
    host.chord("e\t\x1b[C\t\x1b[D\r");
    host.shows("codex · b · kept");
}

pub fn typed_launch_is_a_full_agent(shell: &str, rc_file: &str, rc: &str) {
    let mut world = World::with_accounts();
    world.write(rc_file, rc);
    world.set("SHELL", world.path(&format!("bin/{shell}")));
    let pane = world.ok("new -d");
    let agent = |field: &str| world.pane(&pane)["agent"][field].clone();
    world.type_line(&pane, "claude mcp list");
    world.shows(&pane, "mcp list as a");
    world.type_line(&pane, "codex -- 'first prompt'");
    until_eq(|| agent("state"), "done");
    world.ok(&format!("keep -t {pane}"));
    world.ok("account select codex b");
    world.type_line(&pane, "/exit");
    until_eq(|| agent("state"), json!(null));
    world.type_line(&pane, "codex");
    until_eq(|| agent("state"), "idle");
    assert_eq!(world.prompt(&pane, "in a kept pane"), "a to: in a kept pane");

    world.ok("kill-server");
    assert_eq!(world.prompt(&pane, "restored"), "a to: restored");
    assert!(
        world.logged("start").iter().all(|start| start["args"].as_array().unwrap().contains(&json!("--search"))),
        "the alias applies"
    );
    assert_eq!(world.logged("turn")[2]["history"], json!(["in a kept pane"]));
    world.type_line(&pane, "/exit");
    until_eq(|| agent("state"), json!(null));
    world.ok("kill-server");
    world.ok("start-server");
    assert_eq!(
        (agent("state"), &world.pane(&pane)["process"], world.read(rc_file)),
        (json!(null), &json!("running"), rc.into())
    );
}

#[test]
fn an_agent_typed_in_bash_is_resolved_kept_and_restored() {
    typed_launch_is_a_full_agent("bash", ".bashrc", "alias codex='codex --search'\nexport ANTHROPIC_API_KEY=from-rc\n");
}

#[test]
fn a_prompt_is_never_typed_into_the_shell_of_a_suspended_agent() {
    let world = World::new();
    let pane = world.ok("new -d -- bash");
    world.type_line(&pane, "codex");
    until_eq(|| world.pane(&pane)["agent"]["state"].clone(), "idle");
    crate::world::signal(&world.logged("start")[0]["pid"], rustix::process::Signal::STOP);
    world.shows(&pane, "Stopped");
    world.type_line(&pane, r"printf '\033[2J\033[2H\342\200\272 \033[2mAsk\033[m\033[3G'; read _");
    world.shows(&pane, "› Ask");
    world.fails(&format!("prompt -t {pane} 'echo oops'"), 3, "is suspended");
}

#[test]
fn shell_init_gives_the_same_accounts_outside() {
    let world = World::with_accounts();
    let script = "eval \"$(orca-tui shell-init bash)\"; codex exec 'a b'";
    assert_eq!(world.program("bash").args(["-c", script]).output().unwrap().stdout, b"exec a b as a\n");
}

#[test]
fn an_agent_typed_on_a_folder_that_no_account_owns_is_unknown_and_cannot_be_kept() {
    let world = World::with_accounts();
    world.write("elsewhere/login", "stranger");
    let pane = world.ok("new -d -- bash");
    world.fails(&format!("keep -t {pane}"), 3, "no agent");
    world.type_line(&pane, "CLAUDE_CONFIG_DIR=~/elsewhere claude");
    world.attach(80, 24).shows("idle · claude · unknown account");
    world.fails(&format!("keep -t {pane}"), 3, "unknown account");
    world.prompt(&pane, "one");
    world.ok(&format!("restart -t {pane}"));
    assert_eq!(world.prompt(&pane, "two"), "stranger to: two");
}

#[test]
fn an_agent_whose_conversation_cannot_be_followed_says_so_and_is_not_ended() {
    let world = World::with_accounts();
    world.script(
        "claude",
        r"say() { printf '\033]7501;state=%s\033\\' $1; }; say idle; while read -r _; do say working; say done; done",
    );
    let pane = world.agent("claude");
    until(|| world.pane(&pane)["agent"]["note"].to_string(), |note| note.contains("hooks are off"));
    world.type_line(&pane, "one");
    world.wait(&pane, "done");
    let pid = world.pane(&pane)["pid"].clone();
    for command in ["restart", "sleep", "move --account b"] {
        world.fails(&format!("{command} -t {pane}"), 3, "could not be brought back");
    }
    assert_eq!(world.pane(&pane)["pid"], pid);
    world.ok(&format!("restart -t {pane} --yes"));
}

#[test]
fn only_an_agent_that_would_follow_the_selection_says_that_it_follows() {
    let world = World::with_accounts();
    world.write("work/file", "");
    world.configure("[[project]]\npath = '~/work'\nclaude = 'b'");
    for (launch, label) in [("", "a · follows"), ("--chat", "a · stays"), ("-c work", "b · project")] {
        let pane = world.agent(&format!("claude {launch}"));
        world.terminal(&format!("attach -t {pane}"), 80, 24).shows(label);
    }
}
