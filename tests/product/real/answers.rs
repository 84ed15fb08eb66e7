//! The real CLIs' questions, answered from outside their panes.

use serde_json::{Value, json};

use super::over_ssh::log_in;
use super::sshd::Sshd;
use super::{PROVIDERS, Real};
use crate::answers::take_time_to_read;
use crate::host::Host;
use crate::world::{until, until_eq};

impl Real {
    /// Has an agent ask to run a command, and returns the question.
    fn ask_to_run(&self, provider: &str, pane: &str, command: &str) -> Value {
        let directive = if provider == "claude" { "mock:bash" } else { "mock:ask" };
        self.ok(&format!("prompt -t {pane} '{directive} {command}'"));
        let question = self.question(pane);
        assert!(question["kind"] == "permission" && question["text"].as_str().unwrap().contains(command), "{question}");
        question
    }

    fn has_made(&self, file: &str) -> bool {
        self.path("a project").join(file).exists()
    }

    /// All that the provider's mock has been told.
    fn heard(&self, provider: &str) -> String {
        self.requests(provider).to_string()
    }

    fn enter_plan_mode(&self, codex: &str) {
        // A mode that is chosen while its session is being set up does not last.
        self.prompt(codex, "hello");
        self.ok(&format!("send-keys -t {codex} BTab"));
        self.shows(codex, "Plan mode");
    }

    fn ask_to_choose(&self, codex: &str) {
        let options = ["Redis", "Postgres"].map(|label| json!({"label": label, "description": "A store"}));
        let question = json!({"id": "store", "header": "Store", "question": "Which store?", "options": options});
        let calls = json!([["request_user_input", {"questions": [question]}]]);
        self.ok(&format!("prompt -t {codex} 'mock:calls {calls}'"));
        assert_eq!(self.question(codex)["options"], json!(["Redis", "Postgres"]));
    }
}

fn answer_on(phone: &Host, shown: &str, typed: &str) {
    until(|| phone.screen(), |screen| screen.contains("Answer:") && screen.contains(shown));
    take_time_to_read();
    phone.send(format!("{typed}\r"));
}

#[test]
#[ignore = "needs the real claude, codex and sshd; .ci/run runs it"]
fn five_agents_in_three_sessions_are_answered_from_a_phone() {
    let real = Real::new("");
    let add = |provider: &str, session: &str| {
        let pane = real.ok(&format!("new-window -t {session} {}", Real::launch(provider, "")));
        real.wait(&pane, "idle");
        pane
    };
    let allowed = real.start("codex", "-s api -x 160 -y 48");
    let always = real.start("claude", "-s web -x 160 -y 48");
    let denied = real.start("claude", "-s ops -x 160 -y 48");
    let chosen = add("claude", "api");
    let worded = add("codex", "web");
    real.ask_to_run("codex", &allowed, "touch allowed");
    real.ask_to_run("claude", &always, "git init -q always");
    real.ask_to_run("claude", &denied, "touch denied");
    real.ok(&format!("prompt -t {chosen} mock:ask"));
    let second_option = real.question(&chosen)["options"][1].as_str().unwrap().to_owned();
    real.enter_plan_mode(&worded);
    real.ask_to_choose(&worded);
    let panes = [&allowed, &always, &denied, &chosen, &worded];
    let sizes = || panes.map(|pane| (real.pane(pane)["cols"].clone(), real.pane(pane)["rows"].clone()));
    let before = sizes();

    let sshd = Sshd::start(&real);
    let phone = log_in(&sshd, &real, 45, 30);
    phone.send("orca-tui new -s phone\r");
    phone.shows("5 wait");
    phone.chord("b");
    phone.shows("5/5");
    phone.send("\t");
    answer_on(&phone, "│ touch allowed", "y");
    answer_on(&phone, "│ git init -q always", "a");
    answer_on(&phone, "│ touch denied", "not on a Friday");
    answer_on(&phone, &format!("[2] {second_option}"), "2");
    answer_on(&phone, "[2] Postgres", "SQLite will do");
    for pane in panes {
        real.wait(pane, "done");
    }

    assert_eq!(["allowed", "always", "denied"].map(|file| real.has_made(file)), [true, true, false]);
    let claude_heard = real.heard("claude");
    assert!(claude_heard.contains("not on a Friday") && claude_heard.contains(&format!("=\\\"{second_option}\\\"")));
    assert!(real.heard("codex").contains("SQLite will do"));
    assert_eq!(sizes(), before);
    // The rule holds, so this asks nothing.
    real.prompt(&always, "mock:bash git init -q always");
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn an_answer_to_a_stale_question_runs_nothing() {
    let real = Real::new("");
    for provider in PROVIDERS {
        // So low that Codex leaves the command out of its dialog.
        let pane = real.start(provider, if provider == "codex" { "-x 80 -y 13" } else { "" });
        let stale = real.ask_to_run(provider, &pane, "touch first")["id"].clone();
        real.shows(&pane, "1. Yes");
        real.ok(&format!("send-keys -t {pane} Escape"));
        real.wait(&pane, "idle,done");
        real.fails(&format!("answer -t {pane} --allow --question {stale}"), 3, "asks nothing");

        let fresh = real.ask_to_run(provider, &pane, "touch second")["id"].clone();
        real.fails(&format!("answer -t {pane} --allow --question {stale}"), 3, "has gone");
        real.crash_server();
        real.ok(&format!("answer -t {pane} --deny --reason 'use the script' --question {fresh}"));
        real.wait(&pane, "done");
        assert!(real.heard(provider).contains("use the script"), "{provider}");
        assert!(!real.has_made("first") && !real.has_made("second"), "{provider}");
    }
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_chats_request_is_answered_like_any_other() {
    let real = Real::new("");
    for provider in PROVIDERS {
        let pane = real.start(provider, "--chat");
        real.ask_to_run(provider, &pane, &format!("touch {provider}"));
        real.ok(&format!("answer -t {pane} --allow"));
        real.wait(&pane, "done");
        assert!(real.has_made(provider));
    }
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn dialogs_that_no_cli_reports_are_questions_too() {
    let real = Real::new("");
    let codex = real.start("codex", "");
    real.enter_plan_mode(&codex);
    real.ok(&format!(r"prompt -t {codex} 'mock:say <proposed_plan>\n1. Do it\n</proposed_plan>'"));
    real.question(&codex);
    real.write("a project/.mcp.json", &json!({"mcpServers": {"notes": {"command": "true"}}}).to_string());
    let claude = real.ok("new -d --agent claude -c 'a project'");

    let asked = real.question(&codex)["id"].clone();
    real.ok("new -d -s phone");
    let phone = real.terminal("attach -t phone", 45, 30);
    phone.shows("wait");
    phone.chord("g");
    phone.shows("esc back");
    assert_eq!(real.pane(&codex)["agent"]["question"]["id"], asked);

    for (pane, words) in [(&codex, "Implement this plan?"), (&claude, "MCP server")] {
        let question = real.question(pane);
        assert!(question["kind"] == "other" && question["text"].as_str().unwrap().contains(words), "{question}");
        assert_eq!(real.pane(pane)["agent"]["state"], "blocked");
        real.fails(&format!("answer -t {pane} --allow"), 3, "only its pane");
        // A dialog that has only just opened takes no keys.
        let dismiss = || {
            real.ok(&format!("send-keys -t {pane} Escape"));
            real.run(&format!("wait -t {pane} --until idle,done --timeout 3")).status
        };
        until_eq(dismiss, 0);
        assert_eq!(real.pane(pane)["agent"]["question"], Value::Null);
    }
}

#[test]
#[ignore = "needs the real claude; .ci/run runs it"]
fn of_two_requests_at_once_the_one_that_the_pane_denies_is_asked_no_more() {
    let real = Real::new("");
    let pane = real.start("claude", "");
    let files = ["/etc/hostname", "/etc/issue"];
    let calls = json!(files.map(|file| json!(["Read", {"file_path": file}])));
    real.ok(&format!("prompt -t {pane} 'mock:calls {calls}'"));
    let dialog = real.shows(&pane, "3. No");
    let is_first_shown = dialog.rfind(files[0]) > dialog.rfind(files[1]);
    let other = if is_first_shown { files[1] } else { files[0] };
    take_time_to_read();
    for (keys, shown) in [("Down Down", "❯ 3. No"), ("Tab", "No, and tell"), ("later", "later")] {
        real.ok(&format!("send-keys -t {pane} {keys}"));
        real.shows(&pane, shown);
    }
    real.ok(&format!("send-keys -t {pane} Enter"));
    until_eq(|| real.question(&pane)["text"].clone(), format!("Read {other}"));
}
