use std::path::Path;

use jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::protocol::message::{HookEvent, Report};
use crate::protocol::{AgentState, Size};
use crate::terminal::Terminal;

const ID: &str = "e1f5355c-b06e-463c-8acd-75d719fec6df";

/// Each step is a status body, or the name of a hook.
fn after(mut agent: Agent, steps: &[&str]) -> Agent {
    for step in steps {
        if step.starts_with("state=") {
            agent.on_status(step, Timestamp::UNIX_EPOCH);
        } else {
            let payload = json!({
                "hook_event_name": step,
                "session_id": ID,
                "error": "rate_limit",
                "last_assistant_message": "the reply",
            });
            let report = read_hook(Provider::CLAUDE, RunId(1), &payload).unwrap();
            agent.on_report(&Report { sent_at: Some(Timestamp::UNIX_EPOCH), ..report });
        }
    }
    agent
}

fn ready() -> Agent {
    after(Agent::default(), &["state=idle"])
}

#[test]
fn a_choice_that_an_earlier_codex_left_on_the_screen_does_not_count() {
    let mut terminal = Terminal::new(Size::default(), 0);
    let mut shown_after = |text: &str| {
        terminal.feed(text.as_bytes());
        session::of(Provider::CODEX).shown_permission_mode(terminal.screen(), None)
    };
    assert_eq!(shown_after("• Permission selection requested: Full Access\r\n").as_deref(), Some("Full Access"));
    assert_eq!(shown_after("  >_ OpenAI Codex (v0.177.3)\r\n"), None);
}

#[test]
fn a_turn_ends_the_same_way_whichever_of_its_signals_comes_first() {
    let replied = Some(TurnEnd::Replied("the reply".into()));
    let orders: [&[&str]; 7] = [
        &["UserPromptSubmit", "Stop", "state=working", "state=done"],
        &["state=working", "state=done", "UserPromptSubmit", "Stop"],
        &["state=working", "state=done", "Stop", "UserPromptSubmit"],
        &["state=working", "Stop", "UserPromptSubmit", "state=done"],
        &["UserPromptSubmit", "state=working", "Stop", "state=done"],
        &["state=working", "UserPromptSubmit", "state=done", "Stop"],
        &[
            "UserPromptSubmit",
            "state=idle",
            "state=working",
            "state=blocked:kind=permission",
            "state=working",
            "Stop",
            "state=done",
        ],
    ];
    for steps in orders {
        let agent = after(ready(), steps);
        assert_eq!(
            (agent.state, agent.turns, agent.turn_end().cloned()),
            (AgentState::Done, 1, replied.clone()),
            "{steps:?}"
        );
    }
    for steps in [["state=working", "StopFailure", "state=error"], ["state=working", "state=error", "StopFailure"]] {
        assert_eq!(after(ready(), &steps).state, AgentState::Limited);
    }
}

#[test]
fn a_turn_that_only_one_channel_told_of_does_not_swallow_the_next() {
    let by_hooks = after(ready(), &["UserPromptSubmit", "Stop", "state=done"]);
    assert_eq!(after(by_hooks, &["state=working"]).turns, 2);

    let mut by_statuses = after(ready(), &["state=working", "state=done"]);
    let later = Timestamp::from_second(1).ok();
    by_statuses.on_report(&Report { sent_at: later, ..Report::new(RunId(1), HookEvent::TurnBegan) });
    assert_eq!(by_statuses.turns, 2);
}

#[test]
fn an_interrupt_with_no_hook_ends_the_turn_and_leaves_no_old_reply() {
    let agent = after(ready(), &["state=working", "Stop", "state=done", "state=working", "state=idle"]);
    assert_eq!((agent.state, agent.turns, agent.turn_end()), (AgentState::Idle, 2, Some(&TurnEnd::Interrupted)));
}

#[test]
fn a_dialog_or_a_first_prompt_keeps_a_new_agent_from_being_idle() {
    assert_eq!(after(Agent::default(), &["state=blocked:id=startup/hooks"]).state, AgentState::Blocked);
    assert_eq!(
        after(Agent::default(), &["state=blocked:id=startup/hooks", "state=clear:id=startup/hooks"]).state,
        AgentState::Starting
    );
    assert_eq!(after(Agent::new(true, false), &["state=idle"]).state, AgentState::Starting);
}

#[test]
fn a_background_task_outlasts_its_turn() {
    let agent = after(ready(), &["state=working", "state=working:id=b1", "Stop", "state=working:msg=MQ=="]);
    assert!(agent.has_background_task() && agent.turn_end().is_some() && agent.turns == 1);
    assert!(!after(agent, &["state=clear:id=b1"]).has_background_task());
}

#[test]
fn a_sub_agents_hook_and_an_id_that_is_a_path_name_no_conversation() {
    assert_eq!(
        read_hook(Provider::CLAUDE, RunId(1), &json!({"hook_event_name": "Stop", "session_id": ID, "agent_id": "a"})),
        None
    );
    assert_eq!(
        read_hook(Provider::CODEX, RunId(1), &json!({"hook_event_name": "Stop", "session_id": "../x"}))
            .unwrap()
            .conversation,
        None
    );
}

#[test]
fn a_hook_may_gain_fields_but_not_lose_one_that_a_decision_rests_on() {
    let claude = json!({"hook_event_name": "StopFailure", "session_id": ID, "error": "rate_limit"});
    let codex = json!({
        "hook_event_name": "PostModelRequest",
        "session_id": ID,
        "thread_id": ID,
        "status": "failed",
        "error": "You’ve hit your usage limit.",
    });
    for (provider, mut payload) in [(Provider::CLAUDE, claude), (Provider::CODEX, codex)] {
        payload["from_the_future"] = json!([1]);
        assert_eq!(read_hook(provider, RunId(1), &payload).unwrap().event, HookEvent::HitLimit);
        for field in ["session_id", "error"] {
            let mut without = payload.clone();
            without.as_object_mut().unwrap().remove(field);
            let error = cli(provider).read_hook(RunId(1), &without).unwrap_err();
            assert_eq!(fault_in(&error), format!("missing field `{field}`"));
        }
    }
}

#[test]
fn a_usage_window_may_be_null_but_its_figure_may_not_be_renamed() {
    let read = |five_hour: Value| {
        let payload = json!({"rate_limits": {"five_hour": five_hour, "seven_day": {"used_percentage": 5}}});
        read_hook(Provider::CLAUDE, RunId(1), &payload).map(|report| report.windows.len())
    };
    assert_eq!(read(json!({"used_percentage": 10, "resets_at": 1_798_274_122})), Some(2));
    assert_eq!(read(json!({"used_percentage": null})), Some(1));
    assert_eq!(read(Value::Null), Some(1));
    assert_eq!(read(json!({"used": 100})), None);
}

#[test]
fn the_recorded_composers_are_empty_until_something_is_typed() {
    for (provider, name) in
        [(Provider::CLAUDE, "claude"), (Provider::CODEX, "codex"), (Provider::CODEX, "codex-inline")]
    {
        let mut terminal = Terminal::new(Size::default(), 100);
        terminal
            .feed(&std::fs::read(format!("{}/tests/fixtures/screens/{name}.raw", env!("CARGO_MANIFEST_DIR"))).unwrap());
        assert!(!on_screen(provider).has_draft(terminal.screen()), "{name}");
        terminal.feed(b"\x1b[m\x1b[K\x1b7draft\x1b8");
        assert!(on_screen(provider).has_draft(terminal.screen()), "{name}, with the cursor at the start of a draft");
    }
}

fn planned_settings(home: &Path, flags: &[&str], saved: Option<&Account>) -> Value {
    let flags: Vec<String> = flags.iter().map(|&flag| flag.into()).collect();
    let opening = &Opening::Fresh;
    let env = &Env::new();
    let scratch = &home.join("scratch");
    let session = SessionStart {
        opening,
        fresh_id: None,
        flags: &flags,
        prompt: None,
        last_mode: None,
        front: super::Front::Terminal { hook: "HOOK" },
        home,
        cwd: home,
        saved,
        env,
        scratch,
    };
    let args = on_disk(Provider::CLAUDE).session_arguments(&session).unwrap();
    assert_eq!(args.iter().filter(|arg| *arg == "--settings").count(), 1);
    serde_json::from_str(&std::fs::read_to_string(&args[1]).unwrap_or(args[1].clone())).unwrap()
}

#[test]
fn the_users_settings_hooks_and_status_line_are_kept_beside_ours() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(
        home.path().join("settings.json"),
        r#"{"statusLine": {"type": "command", "command": "echo it's mine"}}"#,
    )
    .unwrap();
    std::fs::write(home.path().join("given.json"), r#"{"model": "x", "hooks": {"Stop": [{"hooks": []}]}}"#).unwrap();
    let settings = planned_settings(home.path(), &["--settings", "given.json"], None);
    assert_eq!((&settings["model"], settings["hooks"]["Stop"].as_array().unwrap().len()), (&json!("x"), 2));
    assert_eq!(shlex::split(settings["statusLine"]["command"].as_str().unwrap()).unwrap(), ["HOOK", "echo it's mine"]);
}

#[test]
fn a_login_in_shared_settings_does_not_displace_a_saved_accounts() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(
        home.path().join("settings.json"),
        r#"{"apiKeyHelper": "print-key", "env": {"ANTHROPIC_API_KEY": "made-up"}}"#,
    )
    .unwrap();
    let account =
        json!({"id": "a", "provider": "claude", "name": "a", "home": "/a", "sharing": "shared", "default_home": "/"});
    let masked = planned_settings(home.path(), &[], Some(&serde_json::from_value(account).unwrap()));
    assert_eq!((&masked["apiKeyHelper"], &masked["env"]), (&json!(""), &json!({"ANTHROPIC_API_KEY": ""})));
    assert!(planned_settings(home.path(), &[], None)["env"].is_null());
}

#[test]
fn only_the_clis_own_flags_in_a_configured_command_are_taken_for_them() {
    for (command, flags) in [
        ("claude --model opus", 1..3),
        ("npx -y @anthropic-ai/claude-code@2 --verbose", 3..4),
        ("my-wrapper --dangerously-skip-permissions", 1..2),
        ("flock -s /locks/claude claude", 4..4),
        ("sudo -u claude claude --verbose", 4..5),
        ("bash wrapper", 2..2),
    ] {
        let words: Vec<&str> = command.split(' ').collect();
        let config = toml::from_str(&format!("claude.command = {words:?}")).unwrap();
        let base = base::Base::new(Provider::CLAUDE, None, &Default::default(), &config, &Default::default());
        assert_eq!(base.flags_in_command(), flags, "{command}");
    }
}
