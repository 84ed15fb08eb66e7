//! A world with the real OpenCode, Copilot, Gemini CLI or pi on a loopback mock, and what is particular to each.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{MOCKS, Real, Service, world_with_tools};
use crate::world::{World, until};

pub const PROJECT: &str = "a project";

/// The CLI has the accounts `a` and `b`, and `a` is selected. Its System default is signed in as `own`.
pub struct Other {
    world: World,
    provider: &'static str,
    port: String,
    _mock: Service,
}

impl std::ops::Deref for Other {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Other {
    pub fn new(provider: &'static str) -> Self {
        let mut world = world_with_tools();
        let (mock, port) = Service::start(world.program("python3").arg(Path::new(MOCKS).join("mock_others.py")));
        world.write(format!("{PROJECT}/file"), "");
        world.set("COPILOT_AUTO_UPDATE", "false");
        // Copilot unpacks itself there, which takes seconds.
        world.set("COPILOT_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("copilot"));
        let other = Self { world, provider, port, _mock: mock };
        other.set_up(&format!("http://127.0.0.1:{}", other.port));
        for name in ["a", "b"] {
            other.ok(&format!("account add {provider} {name} --no-login"));
            other.sign_in(&other.home_of(provider, name), name);
        }
        other.ok(&format!("account select {provider} a"));
        other
    }

    fn set_up(&self, mock: &str) {
        match self.provider {
            "opencode" => {
                self.configure("[agents.opencode]\nenv = { OPENCODE_DISABLE_MODELS_FETCH = '1', OPENCODE_DISABLE_AUTOUPDATE = '1' }");
                let models = json!({"m": {"modalities": {"input": ["text", "image"], "output": ["text"]}}});
                let provider =
                    json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": mock}, "models": models});
                let settings =
                    json!({"model": "mock/m", "provider": {"mock": provider}, "permission": {"bash": "ask"}});
                self.write(".config/opencode/opencode.json", &settings.to_string());
                // Or it would try for a minute to install a package.
                self.write(".config/opencode/node_modules/.keep", "");
                let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
                self.write(".config/opencode/package-lock.json", &lock.to_string());
                self.sign_in(&self.path(".local/share"), "own");
            }
            "copilot" => {
                self.configure(&format!("[agents.copilot]\nenv = {{ COPILOT_DEBUG_GITHUB_API_URL = '{mock}' }}"));
                self.write(".copilot/settings.json", r#"{"storeTokenPlaintext": true, "model": "gpt-5-mini"}"#);
            }
            "gemini" => {
                // With a flag in the command too, a restart must still name its mode only once.
                let command = "command = ['gemini', '--model=gemini-2.5-flash']";
                self.configure(&format!("[agents.gemini]\n{command}\nenv = {{ GOOGLE_GEMINI_BASE_URL = '{mock}' }}"));
                let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}},
                    "model": {"name": "gemini-2.5-flash"}, "general": {"enableAutoUpdate": false}});
                self.write(".gemini/settings.json", &format!("// A comment.\n{settings}"));
                let trusted = json!({self.path(PROJECT).to_str().unwrap(): "TRUST_FOLDER"});
                self.write(".gemini/trustedFolders.json", &trusted.to_string());
                self.sign_in(&self.home, "own");
            }
            _ => {
                self.configure(&format!("{}env = {{ PI_OFFLINE = '1' }}", include_str!("../../../config/pi.toml")));
                let provider = json!({"baseUrl": mock, "api": "openai-completions", "models": [{"id": "m"}]});
                self.write(".pi/agent/models.json", &json!({"providers": {"mock": provider}}).to_string());
                self.write(".pi/agent/settings.json", r#"{"defaultProvider": "mock", "defaultModel": "m"}"#);
                self.sign_in(&self.path(".pi/agent"), "own");
            }
        }
    }

    fn sign_in(&self, home: &Path, name: &str) {
        match self.provider {
            "opencode" => {
                self.write(home.join("opencode/auth.json"), &json!({"mock": {"type": "api", "key": name}}).to_string());
            }
            "copilot" => {
                self.write(home.join("config.json"), &json!({"trustedFolders": [self.path(PROJECT)]}).to_string());
                let ran = self
                    .run_with_input(&format!("account login copilot {name} -- --with-token"), &format!("gho_{name}"));
                assert_eq!(ran.status, 0, "{ran:?}");
            }
            "gemini" => self.write(home.join(".gemini/.env"), &format!("GEMINI_API_KEY={name}\n")),
            _ => self.write(home.join("auth.json"), &json!({"mock": {"type": "api_key", "key": name}}).to_string()),
        }
    }

    pub fn start(&self, more: &str) -> String {
        self.agent(&format!("{} -c '{PROJECT}' {more}", self.provider))
    }

    fn requests(&self) -> Vec<Value> {
        let all = Real::http(&self.port, "/_mock/requests", &json!({}));
        all.as_array().unwrap().iter().filter(|request| request["kind"] == "turn").cloned().collect()
    }

    /// Sends a prompt, and returns the turn as the mock saw it: `LOGIN: PROMPT, PROMPT...`.
    #[track_caller]
    pub fn turn(&self, pane: &str, prompt: &str) -> String {
        self.prompt(pane, prompt);
        let turn = self.requests().pop().unwrap();
        let prompts: Vec<&str> = turn["prompts"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        format!("{}: {}", turn["credential"].as_str().unwrap().trim_start_matches("gho_"), prompts.join(", "))
    }

    /// Has the agent ask leave to run a command, and returns its question.
    #[track_caller]
    fn ask_to(&self, pane: &str, prompt: &str) -> Value {
        self.ok(&format!("prompt -t {pane} {}", shlex::try_quote(prompt).unwrap()));
        until(
            || self.pane(pane)["agent"]["question"].clone(),
            |question| question["kind"].as_str().is_some_and(|kind| kind != "other"),
        )
    }

    fn answer(&self, pane: &str, question: &Value, verdict: &str) {
        self.ok(&format!("answer -t {pane} --question {} {verdict}", question["id"].as_str().unwrap()));
        self.wait(pane, "idle,done");
    }

    fn in_project(&self, name: &str) -> PathBuf {
        self.path(PROJECT).join(name)
    }
}

/// What a day with a built-in CLI needs, in one process, since each takes seconds to start.
fn spend_a_day(other: &Other) -> String {
    let pane = other.start("");
    assert!(other.prompt(&pane, "first words").starts_with("reply via "));
    let conversation = other.conversation(&pane);

    let question = other.ask_to(&pane, "run env > allowed");
    assert_eq!((&question["kind"], &question["text"]), (&json!("permission"), &json!("env > allowed")));
    other.answer(&pane, &question, "--allow");
    let seen = other.read(other.in_project("allowed"));
    assert!(seen.contains(&format!("\nHOME={}\n", other.home.display())), "{seen}");
    assert!(!seen.contains("XDG_DATA_HOME=") && !seen.contains("NODE_OPTIONS="), "{seen}");

    let question = other.ask_to(&pane, "run env > denied");
    other.answer(&pane, &question, "--deny");
    assert!(!other.in_project("denied").exists());

    other.fails(&format!("prompt -t {pane} --wait --timeout 40 'fail 400'"), 1, "failed");
    assert_eq!(other.pane(&pane)["agent"]["state"], "error");
    assert!(other.prompt(&pane, "two\nlines").starts_with("reply via "));

    other.ok(&format!("send-keys -t {pane} draft"));
    other.shows(&pane, "draft");
    other.fails(&format!("prompt -t {pane} more"), 3, "draft");
    other.ok(&format!("send-keys -t {pane} BSpace BSpace BSpace BSpace BSpace"));

    let said = other.ok(&format!("transcript -t {pane}"));
    assert!(
        said.starts_with("## You\n\nfirst words\n\n## Agent\n\nreply via ") && said.contains("env > allowed"),
        "{said}"
    );
    let found = other.json("history first words");
    assert_eq!((&found[0]["conversation"], &found[0]["cwd"]), (&json!(conversation), &json!(other.path(PROJECT))));
    pane
}

fn cancel_a_turn(other: &Other, pane: &str) {
    until(|| other.run(&format!("prompt -t {pane} stall")).status, |&status| status == 0);
    until(|| other.requests().pop().unwrap()["prompts"].to_string(), |prompts| prompts.contains("stall"));
    let is_busy = || {
        let screen = other.ok(&format!("capture -t {pane}"));
        ["Working", "esc interrupt", "again to interrupt", "esc to cancel"].iter().any(|words| screen.contains(words))
    };
    until(is_busy, |&is_busy| is_busy);
    // Some want it twice, and take a third for something else.
    let escape = || {
        other.ok(&format!("send-keys -t {pane} Escape"));
        other.run(&format!("wait -t {pane} --until idle --timeout 0.3"));
        is_busy()
    };
    until(escape, |is_busy| !is_busy);
    other.wait(pane, "idle");
    // It may have put the prompt back.
    other.ok(&format!("send-keys -t {pane} C-u"));
}

fn send_an_image(other: &Other, pane: &str) {
    std::fs::write(other.path("shot.png"), crate::images::png()).unwrap();
    let send = || other.run(&format!("prompt -t {pane} --wait --timeout 40 --image shot.png look"));
    assert_eq!(until(send, |ran| !ran.stderr.contains("draft")).stderr, "");
    assert_eq!(other.requests().pop().unwrap()["images"], 1);
}

#[test]
#[ignore = "needs the real CLIs"]
fn opencode_reports_asks_takes_images_and_leaves_other_programs_their_data_folder() {
    let other = Other::new("opencode");
    let pane = spend_a_day(&other);
    send_an_image(&other, &pane);
    let options = json!([{"label": "Red", "description": ""}, {"label": "Blue", "description": ""}]);
    let call = json!({"questions": [{"question": "Which?", "header": "Colour", "options": options}]});
    let question = other.ask_to(&pane, &format!("call question {call}"));
    other.answer(&pane, &question, "--choice 2");
    until(|| other.ok(&format!("transcript -t {pane}")), |said| said.contains(r#""Which?"="Blue""#));
    cancel_a_turn(&other, &pane);

    let fork = other.start(&format!("--resume {} --fork -- --auto", other.conversation(&pane)));
    assert!(other.turn(&fork, "apart").starts_with("a: first words"));
    assert_ne!(other.conversation(&fork), other.conversation(&pane));

    // What it grants by itself is no question.
    other.ok(&format!("prompt -t {fork} 'run sleep 1; true'"));
    assert_ne!(other.run(&format!("wait -t {fork} --until blocked --timeout 2")).status, 0);
}

#[test]
#[ignore = "needs the real CLIs"]
fn opencode_comes_back_with_the_agent_that_was_chosen_after_its_last_turn() {
    let other = Other::new("opencode");
    for name in ["code-writer", "readOnly"] {
        other.write(format!(".config/opencode/agent/{name}.md"), "---\nmode: primary\n---\nHelp.");
    }
    let pane = other.start("-- --agent code-writer");
    other.turn(&pane, "first words");
    for shown in ["Plan ·", "ReadOnly ·"] {
        other.ok(&format!("send-keys -t {pane} Tab"));
        other.shows(&pane, shown);
    }
    other.ok(&format!("restart -t {pane}"));
    other.wait(&pane, "idle");
    other.shows(&pane, "first words");
    other.shows(&pane, "ReadOnly ·");
}

#[test]
#[ignore = "needs the real CLIs"]
fn copilot_asks_again_after_a_reset_and_a_restart() {
    let mut other = Other::new("copilot");
    other.world.set("COPILOT_ALLOW_ALL", "true");
    other.ok("kill-server");
    let pane = other.start("-- --allow-all-tools --allow-tool=shell");
    other.prompt(&pane, "run env > unasked");
    assert!(other.in_project("unasked").exists());
    other.ok(&format!("send-keys -t {pane} /reset-allowed-tools"));
    other.shows(&pane, "❯ /reset-allowed-tools");
    other.ok(&format!("send-keys -t {pane} Enter"));
    other.shows(&pane, "have been reset");
    let is_asked = |file: &str| {
        let question = other.ask_to(&pane, &format!("run env > {file}"));
        other.answer(&pane, &question, "--deny");
    };
    is_asked("at-once");
    for file in ["first", "second"] {
        other.ok(&format!("restart -t {pane}"));
        other.wait(&pane, "idle");
        is_asked(file);
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn copilot_reports_asks_takes_images_and_never_passes_ghs_login_off_as_an_accounts() {
    let other = Other::new("copilot");
    let pane = spend_a_day(&other);
    send_an_image(&other, &pane);
    cancel_a_turn(&other, &pane);
    let host = other.terminal("attach", 100, 30);
    host.shows("stall");
    other.ok("new-window");
    host.send("\x1b[I\x1b[O");
    until(|| other.run(&format!("prompt -t {pane} --wait --timeout 40 unwatched")).status, |&status| status == 0);
    assert_eq!(other.column("usage", "/windows/0/used_percent").last(), Some(&json!(40.0)));

    other.script("gh", "echo gho_stranger");
    other.ok("account add copilot empty --no-login");
    other.fails("new -d --agent copilot --account empty", 3, "is signed out");
    let empty =
        other.json("account list").as_array().unwrap().iter().find(|row| row["name"] == "empty").cloned().unwrap();
    assert_eq!((&empty["signed_in"], &empty["email"]), (&json!(false), &Value::Null));
    other.ok("account select copilot empty");
    other.fails("run copilot -- -p hello", 3, "is signed out");
    other.fails("run copilot -- init", 3, "is signed out");
    other.ok("run copilot -- --version");
}

#[test]
#[ignore = "needs the real CLIs"]
fn gemini_reports_asks_runs_the_users_hooks_and_outlasts_its_clean_up() {
    let other = Other::new("gemini");
    let hooks = json!({"BeforeAgent": [{"hooks": [{"type": "command", "command": "echo ran > ~/hooked"}]}]});
    let settings = other.read(".gemini/settings.json").replacen('{', &format!("{{\"hooks\": {hooks},"), 1);
    other.write(".gemini/settings.json", &settings);
    other.write(format!("{PROJECT}/.env"), "GEMINI_API_KEY=projects\n");
    let pane = spend_a_day(&other);
    assert!(other.requests().iter().all(|turn| turn["credential"] == "a"));
    assert_eq!((other.read("hooked"), other.read(".gemini/settings.json")), ("ran\n".into(), settings));
    std::fs::write(other.path("shot.png"), crate::images::png()).unwrap();
    other.fails(&format!("prompt -t {pane} --image shot.png look"), 3, "gemini cannot be sent an image");
    cancel_a_turn(&other, &pane);

    other.ok(&format!("keep -t {pane}"));
    other.ok(&format!("sleep -t {pane}"));
    let chats = other.home_of("gemini", "a").join(".gemini/tmp/a-project/chats");
    let transcript = std::fs::read_dir(chats).unwrap().next().unwrap().unwrap().path();
    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(40 * 24 * 3600);
    std::fs::File::open(&transcript).unwrap().set_modified(long_ago).unwrap();
    std::fs::remove_file(&transcript).unwrap();
    other.ok(&format!("wake -t {pane}"));
    assert!(other.turn(&pane, "still there").starts_with("a: first words"));

    other.write("new folder/file", "");
    let untrusted = other.ok("new -d --agent gemini -c 'new folder'");
    other.wait(&untrusted, "blocked");
    other.ok(&format!("send-keys -t {untrusted} Enter"));
    until(|| other.read(".gemini/trustedFolders.json"), |trusted| trusted.contains("new folder"));
}
