//! An interactive agent that reports, draws and stores as the real ones do.
//!
//! Prompts that do something special: `slow` (works until Esc, or until `~/go` exists), `ask`, `fail`, `background`,
//! `mute` (never says `done`), `run COMMAND` and `choose` (which ask as Claude Code does),
//! `sh COMMAND` (which runs it), `/clear`, `/resume ID` and `/exit`.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use rustix::event::{PollFd, PollFlags, Timespec};
use serde_json::{Value, json};

use super::{Cli, append, requests, show, user_home};

struct Agent<'a> {
    cli: &'a Cli,
    id: String,
    hook: String,
    calls: u32,
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn state(body: &str) {
    show(&format!("\x1b]7501;state={body}\x1b\\"));
}

/// `None` if no key comes for a moment.
pub fn next_byte() -> Option<u8> {
    let stdin = std::io::stdin();
    let ready = rustix::event::poll(
        &mut [PollFd::new(&stdin, PollFlags::IN)],
        Some(&Timespec { tv_sec: 0, tv_nsec: 50_000_000 }),
    );
    if ready != Ok(1) {
        return None;
    }
    let mut byte = [0];
    if rustix::io::read(&stdin, &mut byte) != Ok(1) {
        std::process::exit(0);
    }
    Some(byte[0])
}

/// The command that its settings name for the end of a turn.
fn hook_command(cli: &Cli) -> String {
    let settings: Value = if let Some(json) = cli.after("--settings") {
        serde_json::from_str(&json).unwrap()
    } else if let Some(setting) = cli.args.iter().find(|arg| arg.starts_with("hooks.Stop")) {
        toml::from_str(setting).unwrap()
    } else {
        Value::Null
    };
    settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap_or("true").into()
}

pub fn run(cli: &Cli) -> bool {
    let after = |flag| cli.after(flag);
    let resumed = after("--resume").or(after("resume")).or(after("fork"));
    let mut agent = Agent {
        cli,
        id: resumed.clone().or(after("--session-id")).unwrap_or_else(new_id),
        hook: hook_command(cli),
        calls: 0,
    };
    let variables: serde_json::Map<String, Value> = env::vars()
        .map(|(name, value)| (name, value.into()))
        .filter(|(name, _)| name != "ANTHROPIC_AUTH_TOKEN")
        .collect();
    agent.log(json!({"event": "start", "args": cli.args, "cwd": env::current_dir().unwrap(), "pid": std::process::id(), "env": variables}));
    if resumed.is_some() && (!agent.transcript().exists() || cli.home.join("refuses").exists()) {
        println!("This conversation cannot be resumed here.");
        return false;
    }
    if cli.args.iter().any(|arg| arg == "fork" || arg == "--fork-session") {
        let parent = agent.transcript();
        agent.id = new_id();
        fs::copy(parent, agent.transcript()).unwrap();
    }
    crossterm::terminal::enable_raw_mode().unwrap();
    show("\x1b[?2004h");
    agent.opened();
    if let Some(prompt) = after("--") {
        agent.take(&prompt);
    }
    agent.converse()
}

/// Claude Code's structured mode, in which every prompt gets a plain reply.
pub fn chat(cli: &Cli) -> bool {
    let id = cli.after("--resume").or(cli.after("--session-id")).unwrap_or_else(new_id);
    let agent = Agent { cli, id, hook: String::new(), calls: 0 };
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let Some(prompt) = request["message"]["content"].as_str() else {
            let response = json!({"request_id": request["request_id"], "response": {}});
            println!("{}", json!({"type": "control_response", "response": response}));
            continue;
        };
        let history = agent.store(prompt);
        agent.log(json!({"event": "turn", "prompt": prompt, "history": history}));
        let reply = format!("{} to: {prompt}", cli.login().unwrap_or_default());
        println!("{}", json!({"type": "system", "subtype": "init", "session_id": agent.id}));
        println!("{}", json!({"type": "assistant", "message": {"content": [{"type": "text", "text": reply}]}}));
        println!("{}", json!({"type": "result"}));
    }
    true
}

impl Agent<'_> {
    fn transcript(&self) -> PathBuf {
        let name =
            if self.cli.is_claude { "projects/folder/" } else { "sessions/2026/01/01/rollout-2026-01-01T00-00-00-" };
        self.cli.home.join(format!("{name}{}.jsonl", self.id))
    }

    /// A gateway's key is logged backwards, so that a search of the disk for it finds only real leaks.
    fn log(&self, mut entry: Value) {
        let login = self
            .cli
            .login()
            .map(|login| if env::var("ANTHROPIC_AUTH_TOKEN").is_ok() { login.chars().rev().collect() } else { login });
        entry["login"] = login.into();
        entry["id"] = self.id.clone().into();
        append(&user_home().join("agents.log"), format!("{entry}\n").as_bytes());
    }

    fn report(&self, event: Option<&str>, payload: Value) {
        self.start_hook(event, payload).wait().unwrap();
    }

    fn start_hook(&self, event: Option<&str>, mut payload: Value) -> Child {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.id.clone().into();
        payload["thread_id"] = self.id.clone().into();
        payload["transcript_path"] = self.transcript().to_str().into();
        let mut hook = Command::new("/bin/sh")
            .args(["-c", &self.hook])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let _ = write!(hook.stdin.take().unwrap(), "{payload}");
        hook
    }

    fn ask_for(&self, call: &Value) {
        self.report(Some("PreToolUse"), call.clone());
        state("blocked:kind=permission");
        let decision = requests::await_decision(self.start_hook(Some("PermissionRequest"), call.clone()));
        self.log(json!({"event": "decision", "input": call["tool_input"], "decision": decision}));
        self.draw("");
        state("working");
        self.report(Some("PostToolUse"), call.clone());
    }

    fn opened(&self) {
        if self.cli.is_claude {
            self.report(Some("SessionStart"), json!({}));
        }
        self.draw("");
        state("idle");
    }

    fn draw(&self, draft: &str) {
        let rule = "─".repeat(crossterm::terminal::size().unwrap().0.into());
        let draft = draft.lines().next().unwrap_or("");
        if self.cli.is_claude {
            show(&format!("\x1b[2H\x1b[Jas {}\r\n{rule}\r\n❯ {draft}\r\n{rule}", self.cli.home.display()));
        } else if draft.is_empty() {
            show("\x1b[2H\x1b[J› \x1b[2mAsk\x1b[m\x1b[3G");
        } else {
            show(&format!("\x1b[2H\x1b[J› {draft}"));
        }
    }

    fn converse(&mut self) -> bool {
        let mut typed = String::new();
        let mut size = crossterm::terminal::size().unwrap();
        loop {
            let is_pasting = typed.contains("\x1b[200~") && !typed.contains("\x1b[201~");
            let draft = typed.replace("\x1b[200~", "").replace("\x1b[201~", "");
            match next_byte() {
                Some(b'\r') if !is_pasting && draft == "/exit" => break,
                Some(b'\r') if !is_pasting => {
                    typed.clear();
                    self.draw("");
                    self.take(draft.trim());
                }
                Some(3) => typed.clear(),
                Some(b'\r') => typed.push('\n'),
                Some(byte) => typed.push(byte.into()),
                None => {
                    let new_size = crossterm::terminal::size().unwrap();
                    if new_size == size {
                        continue;
                    }
                    size = new_size;
                }
            }
            self.take_image(&mut typed);
            self.draw(&typed.replace('\x1b', ""));
        }
        state("clear");
        crossterm::terminal::disable_raw_mode().is_ok()
    }

    /// A paste that is the path of an image becomes a label. With `blind` in its home, it stays text.
    fn take_image(&self, typed: &mut String) {
        let last_paste = typed.strip_suffix("\x1b[201~").and_then(|rest| rest.rsplit_once("\x1b[200~"));
        let Some((before, pasted)) = last_paste else { return };
        let path = pasted.replace('\\', "");
        if ![".png", ".gif"].iter().any(|extension| path.ends_with(extension)) || self.cli.home.join("blind").exists() {
            return;
        }
        if let Ok(bytes) = fs::read(&path) {
            self.log(json!({"event": "image", "path": path, "bytes": bytes.len()}));
            *typed = format!("{before}[Image #{}] ", before.matches("[Image").count() + 1);
        }
    }

    fn take(&mut self, prompt: &str) {
        if prompt == "/clear" {
            self.id = new_id();
            self.opened();
            return;
        }
        if let Some(id) = prompt.strip_prefix("/resume ") {
            self.id = id.into();
            self.opened();
            return;
        }
        let history = self.store(prompt);
        self.report(Some("UserPromptSubmit"), json!({"prompt": prompt}));
        state("working");
        self.log(json!({"event": "turn", "prompt": prompt, "history": history}));
        if prompt == "ask" {
            state("blocked:kind=permission");
        }
        if let Some(call) = requests::call_for(prompt) {
            self.ask_for(&call);
        }
        if let Some(line) = prompt.strip_prefix("sh ") {
            Command::new("/bin/sh").args(["-c", line]).stdin(Stdio::null()).output().unwrap();
        }
        if prompt == "slow" {
            self.report(Some("PreToolUse"), json!({"tool_name": "Bash", "tool_input": {"command": "cargo test"}}));
        }
        while matches!(prompt, "slow" | "ask") && !user_home().join("go").exists() {
            if next_byte() == Some(0x1b) {
                state("idle");
                return;
            }
        }
        let is_limited = self.cli.home.join("limited").exists();
        self.report_usage(if is_limited { Some(100.0) } else { self.cli.used() });
        if is_limited || prompt == "fail" {
            let (kind, text) = if is_limited {
                ("rate_limit", "You’ve hit your usage limit.")
            } else {
                ("unknown", "400 about encrypted content")
            };
            if self.cli.is_claude {
                self.report(Some("StopFailure"), json!({"error": kind, "last_assistant_message": text}));
            } else {
                self.report(Some("PostModelRequest"), json!({"status": "failed", "error": text}));
            }
            state("error");
            return;
        }
        if prompt == "background" {
            state("working:id=task");
        }
        self.report(
            Some("Stop"),
            json!({"last_assistant_message": format!("{} to: {prompt}", self.cli.login().unwrap_or_default())}),
        );
        while prompt == "background" && !user_home().join("go").exists() {
            next_byte();
        }
        state("clear:id=task");
        if prompt != "mute" {
            state("done");
        }
        self.log(json!({"event": "rested"}));
    }

    /// Returns the earlier prompts.
    fn store(&self, prompt: &str) -> Vec<Value> {
        let path = self.transcript();
        let cwd = env::current_dir().unwrap();
        let earlier = fs::read_to_string(&path).unwrap_or_default();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if earlier.is_empty() {
            append(&path, format!("{}\n", json!({"type": "session_meta", "payload": {"cwd": cwd}})).as_bytes());
        }
        let item = json!({"type": "UserMessage", "content": [{"text": prompt}]});
        let last = earlier.lines().last().and_then(|line| serde_json::from_str::<Value>(line).ok()).unwrap_or_default();
        let record = json!({"type": "user", "uuid": new_id(), "parentUuid": last["uuid"], "cwd": cwd,
            "message": {"content": prompt}, "payload": {"type": "item_completed", "item": item}});
        append(&path, format!("{{\"type\":\"task_started\"}}\n{record}\n").as_bytes());
        earlier
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok()?.get("message")?.get("content").cloned())
            .collect()
    }

    fn report_usage(&mut self, used: Option<f64>) {
        let Some(used) = used else { return };
        let window = json!({"used_percentage": used, "used_percent": used, "window_minutes": 300, "resets_at": self.cli.resets_at()});
        self.calls += 1;
        if self.cli.is_claude {
            self.report(
                None,
                json!({"rate_limits": {"five_hour": window}, "cost": {"total_api_duration_ms": self.calls}}),
            );
        } else {
            append(
                &self.transcript(),
                format!("{}\n", json!({"payload": {"type": "token_count", "rate_limits": {"primary": window}}}))
                    .as_bytes(),
            );
        }
    }
}
