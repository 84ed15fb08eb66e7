//! The real agent CLIs against loopback mocks, a real `sshd`, a real keyring, zsh and fish.
//!
//! `.ci/run` installs those, and runs these tests in a network namespace that has only loopback.

mod agents;
mod answers;
mod chats;
mod conformance;
mod fleet;
mod homes;
mod images;
mod others;
mod over_ssh;
mod remote;
mod sessions;
mod sshd;
mod system;
mod tasks;
mod tmux;
mod transcripts;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::world::World;

const MOCKS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mocks");
const PROVIDERS: [&str; 2] = ["claude", "codex"];

/// A process that the test started, and ends.
struct Service(Child);

impl Service {
    /// Returns it with the first line that it prints.
    fn start(command: &mut Command) -> (Self, String) {
        let mut child = command.stderr(std::process::Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        (Self(child), line.trim().into())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A world in which both providers have the accounts `a` and `b`, with made-up logins, and `a` is selected.
struct Real {
    world: World,
    claude_port: String,
    codex_port: String,
    _mocks: [Service; 2],
}

impl std::ops::Deref for Real {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

fn require_only_loopback() {
    let devices = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(devices.lines().count() <= 1, "these tests run only in a network namespace with no routes; use .ci/run");
}

/// One that has the real CLIs on its `PATH`.
fn world_with_tools() -> World {
    require_only_loopback();
    let mut world = World::bare();
    let tools = std::env::var("ORCA_TEST_PATH")
        .expect("ORCA_TEST_PATH names the folders of the agent CLIs, node and python3; use .ci/run");
    world.set("PATH", format!("{}:{tools}:/usr/bin:/bin", world.env["PATH"]));
    world
}

impl Real {
    fn new(config: &str) -> Self {
        let world = world_with_tools();
        let python = |script: &str| {
            let mut command = world.program("python3");
            command.arg(Path::new(MOCKS).join(script));
            command
        };
        let (anthropic, claude_port) = Service::start(&mut python("mock_anthropic.py"));
        let (openai, codex_port) = Service::start(python("mock_openai.py").arg("serve"));
        let codex_home = ["home", ".codex", "--port", &codex_port, "--name", "own"];
        assert!(python("mock_openai.py").args(codex_home).status().unwrap().success());
        std::fs::remove_file(world.path(".codex/auth.json")).unwrap();

        let issuer = format!("http://127.0.0.1:{codex_port}/login");
        world.configure(&format!(
            "{config}\n[agents.claude]\nenv = {{ ANTHROPIC_BASE_URL = 'http://127.0.0.1:{claude_port}', DISABLE_AUTOUPDATER = '1' }}\n\
             [agents.codex]\nenv = {{ CODEX_REVOKE_TOKEN_URL_OVERRIDE = '{issuer}/x/revoke' }}"
        ));
        world.write("a project/file", "");
        let trusted = json!({world.path("a project").to_str().unwrap(): {"hasTrustDialogAccepted": true}});
        world.write(".claude.json", &json!({"hasCompletedOnboarding": true, "projects": trusted}).to_string());
        for name in ["a", "b"] {
            world.ok(&format!("account add codex {name} -- --experimental_issuer {issuer}/{name}"));
            let home = world.json(&format!("account add claude {name} --no-login"))["home"].clone();
            let login = json!({"accessToken": name, "refreshToken": format!("made-up-refresh-{name}"), "expiresAt": 4102444800000u64,
                "scopes": ["user:inference", "user:profile"], "subscriptionType": "max"});
            world.write(
                Path::new(home.as_str().unwrap()).join(".credentials.json"),
                &json!({"claudeAiOauth": login}).to_string(),
            );
        }
        let real = Self { world, claude_port, codex_port, _mocks: [anthropic, openai] };
        real.select_both("a");
        real
    }

    fn select_both(&self, name: &str) {
        for provider in ["claude", "codex"] {
            self.ok(&format!("account select {provider} {name}"));
        }
    }

    /// The flags of an agent that asks before it acts.
    fn launch(provider: &str, more: &str) -> String {
        let asks = if provider == "claude" { "--permission-mode manual" } else { "-a on-request" };
        format!("--agent {provider} -c 'a project' {more} -- {asks}")
    }

    fn start(&self, provider: &str, more: &str) -> String {
        let pane = self.ok(&format!("new -d {}", Self::launch(provider, more)));
        self.wait(&pane, "idle");
        pane
    }

    fn http(port: &str, path: &str, body: &Value) -> Value {
        let mut stream = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
        let mut response = String::new();
        let body = body.to_string();
        write!(stream, "POST {path} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    fn requests(&self, provider: &str) -> Value {
        if provider == "claude" {
            Self::http(&self.claude_port, "/_mock/requests", &json!({}))
        } else {
            Self::http(&self.codex_port, "/control/log", &json!({}))
        }
    }

    /// Each turn that a mock has seen, as `LOGIN: PROMPT, PROMPT...` with all the prompts that it carried.
    fn turns(&self, provider: &str) -> Vec<String> {
        let describe = |turn: &Value| {
            let said =
                turn.get("prompts").unwrap_or(&turn["history"]).as_array().unwrap().iter().filter_map(Value::as_str);
            let prompts = said
                .filter(|text| !text.starts_with("assistant: "))
                .map(|text| text.trim_start_matches("user: "))
                .filter(|text| !text.starts_with('<'));
            format!(
                "{}: {}",
                turn.get("account").unwrap_or(&turn["credential"]).as_str().unwrap(),
                prompts.collect::<Vec<_>>().join(", ")
            )
        };
        self.requests(provider)
            .as_array()
            .unwrap()
            .iter()
            .filter(|request| request["kind"] == "turn")
            .map(describe)
            .collect()
    }

    /// Sends a prompt, and returns the turn as the mock saw it.
    #[track_caller]
    fn turn(&self, provider: &str, pane: &str, prompt: &str) -> String {
        self.prompt(pane, prompt);
        self.turns(provider).pop().unwrap()
    }

    fn put_at_limit(&self, name: &str) {
        Self::http(&self.claude_port, "/_mock/account", &json!({"credential": name, "limited": true}));
        Self::http(&self.codex_port, "/control/usage", &json!({"account": name, "primary": 100}));
    }
}
