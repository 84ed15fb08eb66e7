//! Transcripts and command lines, with the real CLIs.

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use super::{MOCKS, PROVIDERS, Real};
use crate::host::Host;
use crate::world::{until, until_eq};

const ESC: &str = "\x1b[27u";
const COMPACTED: &str = "notice: The conversation was compacted.";

/// An agent, with a terminal on it.
struct Watched<'a> {
    real: &'a Real,
    pane: String,
    host: Host,
}

impl<'a> Watched<'a> {
    fn start(real: &'a Real, provider: &str, flags: &str) -> Self {
        let pane = real.agent(&format!("{provider} -c 'a project' -- {flags}"));
        let host = real.terminal(&format!("attach -t {pane}"), 120, 50);
        host.shows("idle");
        Self { real, pane, host }
    }

    /// Types a line as a user does, whatever the agent is doing.
    fn enter(&self, text: &str) {
        self.host.send(format!("\x1b[200~{text}\x1b[201~\r"));
    }

    fn prompt(&self, text: &str) {
        self.real.prompt(&self.pane, text);
    }

    /// The transcript without the mock's replies, and without the prompts that steer it.
    fn transcript(&self) -> Vec<String> {
        let messages = self.real.run(&format!("transcript --json -t {}", self.pane)).stdout;
        let messages: Vec<Value> = serde_json::from_str(&messages).unwrap_or_default();
        let mut shown = Vec::new();
        for message in &messages {
            let text = message["text"].as_str().unwrap();
            if message["role"] != "agent" && !text.starts_with("mock:") {
                shown.push(format!("{}: {text}", message.get("title").unwrap_or(&message["role"]).as_str().unwrap()));
            }
        }
        shown
    }

    /// Waits until the transcript has just these messages, each known by how it begins.
    #[track_caller]
    fn has(&self, beginnings: &[&str]) {
        until(
            || self.transcript(),
            |shown| {
                shown.len() == beginnings.len() && shown.iter().zip(beginnings).all(|(one, with)| one.starts_with(with))
            },
        );
    }
}

fn calls(calls: Value) -> String {
    format!("mock:calls {calls}")
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn claudes_transcript_has_parallel_calls_a_prompt_typed_meanwhile_a_command_and_a_sub_agent() {
    let real = Real::new("");
    real.write("a project/.claude/commands/fix.md", "Fix issue $ARGUMENTS");
    let claude = Watched::start(&real, "claude", "--permission-mode manual --allowedTools Bash Agent");
    claude.enter("/fix 123");
    real.wait(&claude.pane, "done");
    let slow = "until test -e go; do sleep 0.1; done; echo slow";
    claude.enter(&calls(json!([["Bash", {"command": slow}], ["Bash", {"command": "echo quick"}]])));
    let slow_call = format!("Bash {slow}: ");
    claude.has(&["user: /fix 123", &slow_call, "Bash echo quick: "]);
    claude.enter("meanwhile");
    until(|| real.files_holding("\"enqueue\""), |files| !files.is_empty());
    real.write("a project/go", "");
    real.wait(&claude.pane, "done");

    let task = json!({"description": "helper", "prompt": "its own task", "subagent_type": "general-purpose"});
    claude.enter(&calls(json!([["Agent", task]])));
    claude.has(&[
        "user: /fix 123",
        &format!("{slow_call}slow"),
        "Bash echo quick: quick",
        "user: meanwhile",
        "Agent helper: ",
        "notice: Agent \"helper\" finished",
    ]);
    assert_eq!(real.column("history", "/provider"), ["claude"]);
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn claudes_transcript_loses_what_is_rewound_and_keeps_what_is_compacted() {
    let real = Real::new("");
    let claude = Watched::start(&real, "claude", "--permission-mode manual");
    claude.prompt("one");
    claude.prompt("rewound");
    claude.enter("/rewind");
    claude.host.shows("(current)");
    claude.host.send("\x1b[A");
    claude.host.hides("❯ (current)");
    claude.host.send("\r");
    claude.host.shows("Restore conversation");
    claude.host.send("\r");
    claude.host.hides("Restore conversation");
    let is_back_in_composer = |screen: &String| {
        let rows: Vec<&str> = screen.lines().collect();
        rows.windows(2).any(|pair| pair[0].starts_with("────") && pair[1].trim_end().ends_with("rewound"))
    };
    until(|| claude.host.screen(), is_back_in_composer);
    claude.host.send("\x1b[200~ and changed\x1b[201~");
    claude.host.shows("rewound and changed");
    claude.host.send("\r");
    claude.has(&["user: one", "user: rewound and changed"]);
    real.wait(&claude.pane, "done");
    claude.enter("/compact");
    claude.has(&["user: one", "user: rewound and changed", COMPACTED, "user: /compact", "notice: Compacted"]);
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn codexs_transcript_has_parallel_calls_file_changes_dialogs_questions_and_a_sub_agent() {
    let real = Real::new("");
    let server = format!("mcp_servers.forms={{command=\"python3\",args=[\"{MOCKS}/mock_mcp.py\"]}}");
    let codex = Watched::start(&real, "codex", &format!("-s danger-full-access -a on-request -c '{server}'"));
    let slow = "until test -e go; do sleep 0.1; done; echo slow";
    let waits = json!({"cmd": slow, "yield_time_ms": 30_000});
    codex.enter(&calls(json!([["exec_command", waits], ["exec_command", {"cmd": "echo quick"}]])));
    codex.has(&["Run until", "Run echo quick: quick"]);
    codex.enter("meanwhile");
    codex.host.shows("meanwhile");
    real.write("a project/go", "");
    real.wait(&codex.pane, "done");
    codex.has(&["Run echo quick: quick", &format!("Run {slow}: slow"), "user: meanwhile"]);
    let last_is = |wanted: &str| until_eq(|| codex.transcript().pop().unwrap(), wanted);

    codex.prompt("mock:patch new.txt");
    last_is(&format!("Edit {}: +hello", real.path("a project/new.txt").display()));

    codex.enter(&calls(json!([["mcp__forms.pick", {}]])));
    codex.host.shows("Type your answer");
    codex.enter("red");
    last_is("forms.pick {}: picked red");
    real.wait(&codex.pane, "done");

    codex.host.send("\x1b[Z");
    codex.host.shows("Plan mode");
    let options = json!([{"label": "Left", "description": "l"}, {"label": "Right", "description": "r"}]);
    let question = json!({"id": "way", "header": "Way", "question": "Which way?", "options": options});
    codex.enter(&calls(json!([["request_user_input", {"questions": [question]}]])));
    codex.host.shows("1. Left");
    codex.host.send("\r");
    last_is("Ask Which way?: Left");
    real.wait(&codex.pane, "done");

    let task = json!({"task_name": "helper", "message": "its own task", "fork_turns": "none"});
    codex.prompt(&calls(json!([["collaboration.spawn_agent", task]])));
    codex.host.shows("Completed `/root/helper`");
    codex.prompt(&calls(json!([["no_such_tool", {}]])));
    let shown = codex.transcript();
    for beginning in ["collaboration.spawn_agent", "Message from /root/helper", "no_such_tool {}: unsupported"] {
        assert_eq!(shown.iter().filter(|one| one.starts_with(beginning)).count(), 1, "{shown:#?}");
    }
    assert_eq!(real.column("history", "/provider"), ["codex"]);
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn codexs_transcript_loses_what_is_rewound_and_keeps_what_is_compacted() {
    let real = Real::new("");
    let codex = Watched::start(&real, "codex", "");
    codex.prompt("one");
    codex.prompt("rewound");
    codex.host.send(ESC.repeat(2));
    codex.host.shows("Browsing transcript");
    codex.host.send("\r");
    codex.host.hides("to: rewound");
    codex.host.shows("› rewound");
    codex.enter(" and changed");
    codex.has(&["user: one", "user: rewound and changed"]);
    real.wait(&codex.pane, "done");
    codex.enter("/compact");
    codex.has(&["user: one", "user: rewound and changed", COMPACTED]);
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_compressed_rollout_of_an_earlier_codex_resumes_and_is_read_with_its_new_turns() {
    const ID: &str = "00000000-0000-4000-8000-000000000001";
    const TIME: &str = "2026-01-01T00:00:00.000Z";
    let real = Real::new("");
    let cwd = real.path("a project");
    let meta = json!({"id": ID, "timestamp": TIME, "cwd": cwd, "originator": "codex_cli_rs", "cli_version": "0.104.0",
        "model_provider": "openai"});
    let records = [
        ("session_meta", meta),
        (
            "response_item",
            json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": "old"}]}),
        ),
        ("event_msg", json!({"type": "user_message", "message": "old"})),
    ];
    let lines =
        records.map(|(kind, payload)| format!("{}\n", json!({"timestamp": TIME, "type": kind, "payload": payload})));
    let name = format!(".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{ID}.jsonl.zst");
    real.write(&name, "");
    std::fs::write(real.path(&name), compress_to_vec(lines.concat().as_bytes(), CompressionLevel::Fastest)).unwrap();

    let codex = Watched::start(&real, "codex", "-s danger-full-access resume --last");
    codex.host.shows("› old");
    codex.host.shows("Ask Codex");
    codex.prompt("mock:run echo hi");
    codex.prompt("mock:patch new.txt");
    assert_eq!(real.turn("codex", &codex.pane, "new"), "a: old, mock:run echo hi, mock:patch new.txt, new");
    codex.has(&["user: old", "Run echo hi: hi", "Edit new.txt: +hello", "user: new"]);
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn the_latest_conversation_is_not_a_scripts() {
    let real = Real::new("");
    for (provider, script, latest) in [("claude", "-p", "-c"), ("codex", "exec --skip-git-repo-check", "resume --last")]
    {
        let pane = real.start(provider, "");
        real.prompt(&pane, "mine");
        real.ok(&format!("kill -t {pane}"));
        let mut script = real.command(&format!("run {provider} -- {script} scripted"));
        assert!(script.current_dir(real.path("a project")).output().unwrap().status.success());
        assert_eq!(real.turns(provider).pop().unwrap(), "a: scripted");

        let pane = real.agent(&format!("{provider} -c 'a project' -- {latest}"));
        assert_eq!(real.turn(provider, &pane, "again"), "a: mine, again");
    }
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_hidden_subcommand_runs_and_a_prompt_is_sent_once() {
    let real = Real::new("");
    let shell = real.ok("new -d -c 'a project'");
    real.type_line(&shell, "claude daemon status");
    real.shows(&shell, "roster.json");
    real.type_line(&shell, "codex execpolicy");
    real.shows(&shell, "Usage: codex execpolicy");
    for provider in PROVIDERS {
        let pane = real.ok(&format!("new -d --agent {provider} -c 'a project' -- hello --model any"));
        real.wait(&pane, "done");
        real.ok(&format!("restart -t {pane}"));
        real.wait(&pane, "idle");
        real.prompt(&pane, "again");
        assert_eq!(real.turns(provider), ["a: hello", "a: hello, again"]);
    }
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_prompt_arrives_whatever_was_taken_from_the_words_around_it() {
    let real = Real::new("");
    let lines = [
        ("claude", "--allowedTools Read -c 'go on'"),
        ("claude", "--allowedTools Read --settings {} 'go on' -cd"),
        ("claude", "-c -- '--go on'"),
        ("codex", "-m one resume -m two --last 'go on'"),
        ("codex", "resume --last -- '--go on'"),
    ];
    for provider in PROVIDERS {
        let pane = real.start(provider, "");
        real.prompt(&pane, "one");
        real.ok(&format!("kill -t {pane}"));
    }
    for (provider, line) in lines {
        let before = real.turns(provider).pop().unwrap();
        let pane = real.ok(&format!("new -d --agent {provider} -c 'a project' -- {line}"));
        real.wait(&pane, "done");
        let prompt = line.split('\'').nth(1).unwrap();
        assert_eq!(real.turns(provider).pop().unwrap(), format!("{before}, {prompt}"));
        real.ok(&format!("kill -t {pane}"));
    }
}
