//! A saved account is the System default with another login, by the real CLIs' own account of it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{MOCKS, Real, Service};
use crate::homes::{age, age_by, held};
use crate::world::until;

const PROJECT: &str = "a project";

/// A world whose System defaults are signed in too, and whose mocks save what they are sent.
struct Homes {
    real: Real,
    _mocks: [Service; 2],
}

impl std::ops::Deref for Homes {
    type Target = Real;

    fn deref(&self) -> &Real {
        &self.real
    }
}

impl Homes {
    fn new() -> Self {
        let mut real = Real::new("");
        let mock = |script: &str, args: &[&str]| {
            Service::start(real.program("python3").arg(Path::new(MOCKS).join(script)).args(args))
        };
        let (anthropic, claude_port) = mock("mock_anthropic.py", &["--dump", "sent-claude"]);
        let (openai, codex_port) = mock("mock_openai.py", &["serve", "--dump-dir", "sent-codex"]);
        for file in [".config/orca-tui/config.toml", ".codex/config.toml"] {
            let text = real.read(file).replace(&format!(":{}", real.claude_port), &format!(":{claude_port}"));
            real.write(file, &text.replace(&format!(":{}", real.codex_port), &format!(":{codex_port}")));
        }
        real.claude_port = claude_port;
        real.codex_port = codex_port;
        real.ok("config reload");
        let homes = Self { real, _mocks: [anthropic, openai] };
        let login = json!({"accessToken": "own", "refreshToken": "made-up", "expiresAt": 4102444800000u64,
            "scopes": ["user:inference", "user:profile"], "subscriptionType": "max"});
        homes.write(".claude/.credentials.json", &json!({"claudeAiOauth": login}).to_string());
        let issuer = format!("http://127.0.0.1:{}/login/own", homes.codex_port);
        homes.outside(&format!("codex login --device-auth --experimental_issuer {issuer}"));
        homes
    }

    fn outside_command(&self, line: &str) -> std::process::Command {
        let mut command = self.program("sh");
        command.args(["-c", &format!("exec {line}")]).current_dir(self.path(PROJECT));
        command.env("ANTHROPIC_BASE_URL", format!("http://127.0.0.1:{}", self.claude_port));
        command.env("DISABLE_AUTOUPDATER", "1");
        command
    }

    /// Runs a command in the project as the user would without orca-tui.
    #[track_caller]
    fn outside(&self, line: &str) {
        let output = self.outside_command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
    }

    /// What a command prints when it is run in a pane, with an account selected.
    fn typed(&self, account: &str, line: &str) -> String {
        self.select_both(account);
        let script = format!("{{ {line}; }} </dev/null >../printing 2>&1; mv ../printing ../printed");
        self.ok(&format!("new -d -c '{PROJECT}' -- sh -c {}", shlex::try_quote(&script).unwrap()));
        until(|| self.path("printed").exists(), |&is_over| is_over);
        let printed = self.read("printed");
        fs::remove_file(self.path("printed")).unwrap();
        printed
    }

    /// Puts keys before the tables of Codex's config.
    fn set_in_codex(&self, keys: &str) {
        self.write(".codex/config.toml", &format!("{keys}\n{}", self.read(".codex/config.toml")));
    }

    /// The agent's latest request, as lines. Those that a CLI makes for itself lack the user's skill, or write memory.
    fn last_sent(&self, provider: &str) -> String {
        let folder = fs::read_dir(self.path(&format!("sent-{provider}"))).unwrap();
        let files: BTreeSet<PathBuf> = folder.map(|entry| entry.unwrap().path()).collect();
        let requests = files.iter().rev().filter_map(|file| serde_json::from_str::<Value>(&self.read(file)).ok());
        let mut bodies = requests.map(|request| request.get("body").unwrap_or(&request).clone());
        let is_agents = |text: &str| text.contains("SKILL-OWN") && !text.contains("Memory Writing Agent");
        let mut body = bodies.find(|body| is_agents(&body.to_string())).unwrap();
        // These name the installation, the conversation and the turn.
        for key in ["metadata", "client_metadata", "prompt_cache_key"] {
            body[key] = Value::Null;
        }
        format!("{body:#}").replace("\\n", "\n")
    }

    /// What the model is sent for an agent's first prompt.
    fn sent(&self, provider: &str, account: &str, flags: &str) -> String {
        let pane = self.agent(&format!("{provider} -c '{PROJECT}' --account {account} -- {flags}"));
        let login = if account == "default" { "own" } else { account };
        let reply = self.prompt(&pane, "hello");
        assert!(
            reply.ends_with(&format!("via {login}")) || reply.starts_with(&format!("reply from {login} ")),
            "{reply}"
        );
        let sent = self.last_sent(provider);
        self.ok(&format!("sleep -t {pane}"));
        sent
    }

    /// Fails if what the System default and `a` gave differs in more than the home's path and ids, or lacks a mark.
    #[track_caller]
    fn assert_same(&self, provider: &str, marks: &str, look: impl Fn(&str) -> String) {
        let own_home = self.home_of(provider, "a");
        let default_home = self.path(&format!(".{provider}"));
        let [default, saved] = ["default", "a"].map(|account| {
            let text = look(account).replace(own_home.to_str().unwrap(), default_home.to_str().unwrap());
            text.lines().filter(|line| !line.contains("\"create_time\"")).map(without_ids).collect::<Vec<_>>()
        });
        for mark in marks.split_whitespace() {
            assert!(default.iter().any(|line| line.contains(mark)), "{mark} is not in {}", default.join("\n"));
        }
        let only = |one: &[String], other: &[String]| -> Vec<String> {
            one.iter().filter(|line| !other.contains(line)).cloned().collect()
        };
        assert!(default == saved, "the default: {:#?}\na: {:#?}", only(&default, &saved), only(&saved, &default));
    }

    #[track_caller]
    fn assert_all_is_classed(&self, provider: &str, users_own: &[&str]) {
        let findings: Vec<Value> = serde_json::from_str(&self.run("doctor --json").stdout).unwrap();
        let about_homes = findings.iter().filter(|finding| finding["check"] == format!("{provider} home"));
        let lists = about_homes.map(|finding| finding["detail"].as_str().unwrap().rsplit_once(": ").unwrap().1);
        assert_eq!(lists.flat_map(|names| names.split(", ")).collect::<Vec<_>>(), users_own);
    }

    /// A skill or a sub-agent whose name and description are a mark.
    fn write_described(&self, file: &str, mark: &str) {
        self.write(file, &format!("---\nname: {mark}\ndescription: {mark}\n---\nDo nothing.\n"));
    }

    /// The command of an MCP server that has one tool, named after its argument.
    fn mcp_server(&self) -> String {
        let server = r#"
import json, sys
tool = {"name": sys.argv[1], "description": sys.argv[1], "inputSchema": {"type": "object"}}
for line in sys.stdin:
    request = json.loads(line)
    result = {"tools": [tool]}
    if request.get("method") == "initialize":
        result = {"protocolVersion": request["params"]["protocolVersion"], "capabilities": {"tools": {}},
                  "serverInfo": {"name": sys.argv[1], "version": "1"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;
        self.write("server.py", server);
        format!("python3 {}", self.path("server.py").display())
    }
}

/// Without the words that are ids or times.
fn without_ids(line: &str) -> String {
    let is_id = |word: &&str| word.len() >= 8 && word.contains(|c: char| c.is_ascii_digit());
    let words = line.split_inclusive(|c: char| !c.is_ascii_hexdigit() && c != '-');
    words.filter(|word| !is_id(word)).collect()
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn claude_differs_on_a_saved_account_only_in_its_login() {
    let homes = Homes::new();
    let hook =
        json!([{"hooks": [{"type": "command", "command": "sh \"${CLAUDE_CONFIG_DIR:-$HOME/.claude}/scripts/hook\""}]}]);
    let settings =
        json!({"hooks": {"UserPromptSubmit": hook}, "outputStyle": "mine", "enabledMcpjsonServers": ["projectone"]});
    for (file, text) in [
        (".claude/settings.json", &*settings.to_string()),
        (".claude/scripts/hook", "echo HOOK-OWN"),
        (".claude/CLAUDE.md", "MEMORY-TOP\n@docs/inner.txt\n@../outer.md\n"),
        (".claude/docs/inner.txt", "IMPORT-INNER"),
        ("outer.md", "IMPORT-OUTER"),
        (".claude/rules/rule.md", "RULE-OWN"),
        (
            "market/.claude-plugin/marketplace.json",
            r#"{"name":"market","owner":{"name":"o"},"plugins":[{"name":"p","source":"./p"}]}"#,
        ),
        ("market/p/.claude-plugin/plugin.json", r#"{"name":"p","version":"1.0.0"}"#),
    ] {
        homes.write(file, text);
    }
    let project = homes.path(PROJECT).to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    homes.write(format!(".claude/projects/{project}/memory/MEMORY.md"), "MEMORY-AUTO");
    homes.write(".claude/output-styles/mine.md", "---\nname: mine\n---\nSTYLE-OWN");
    homes.write_described(".claude/skills/own/SKILL.md", "SKILL-OWN");
    homes.write_described(".claude/commands/order.md", "COMMAND-OWN");
    homes.write_described(".claude/agents/helper.md", "AGENT-OWN");
    homes.write_described("market/p/skills/plugged/SKILL.md", "SKILL-PLUGIN");
    let server = homes.mcp_server();
    for scope in ["user", "project", "local"] {
        homes.outside(&format!("claude mcp add --scope {scope} {scope}one -- {server} tool_{scope}"));
    }
    homes.outside("claude plugin marketplace add ../market");
    homes.typed("b", "claude plugin install p@market");
    assert!(!homes.read(".claude/plugins/installed_plugins.json").contains("accounts"));

    let marks = "HOOK-OWN MEMORY-TOP IMPORT-INNER IMPORT-OUTER RULE-OWN MEMORY-AUTO STYLE-OWN SKILL-OWN COMMAND-OWN \
        AGENT-OWN SKILL-PLUGIN";
    // The interface does not wait for servers, so their tools are compared in a run that does.
    homes.assert_same("claude", marks, |account| {
        homes.sent("claude", account, "--strict-mcp-config --permission-mode manual")
    });
    homes.assert_same("claude", "tool_user tool_project tool_local", |account| {
        homes.typed(account, "MCP_CONNECTION_NONBLOCKING=0 claude -p --permission-mode manual hello");
        homes.last_sent("claude")
    });
    homes.assert_same("claude", "p@market", |account| homes.typed(account, "claude plugin list"));
    homes.assert_same("claude", "userone projectone localone", |account| homes.typed(account, "claude mcp list"));
    homes.outside("claude mcp remove localone");
    let servers = homes.typed("a", "claude mcp list");
    assert!(servers.contains("userone") && !servers.contains("localone"), "{servers}");
    homes.assert_all_is_classed("claude", &["docs"]);
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn claude_uses_its_own_files_unasked_on_a_saved_account_and_its_plan_follows_it() {
    let homes = Homes::new();
    homes.write_described(".claude/skills/own/SKILL.md", "SKILL-OWN");
    let pane = homes.agent(&format!("claude -c '{PROJECT}' -- --permission-mode plan"));
    homes.prompt(&pane, "one");
    let path_with = |part: &str| {
        let sent = homes.last_sent("claude");
        sent.split([' ', '`', '\n']).find(|word| word.starts_with('/') && word.contains(part)).unwrap().to_owned()
    };
    let call = |pane: &str, tool: &str, input: Value| {
        homes.ok(&format!("prompt -t {pane} {}", shlex::try_quote(&format!("mock:tool {tool} {input}")).unwrap()));
        homes.wait(pane, "done,blocked");
        assert_eq!(homes.pane(pane)["agent"]["state"], "done", "{tool} {input}");
    };
    let plan = PathBuf::from(path_with("/plans/"));
    let memory = PathBuf::from(path_with("/memory/")).join("fact.md");
    call(&pane, "Write", json!({"file_path": plan, "content": "the plan"}));
    homes.ok(&format!("move -t {pane} --account default"));
    assert_eq!(homes.read(Path::new(".claude/plans").join(plan.file_name().unwrap())), "the plan");

    let pane = homes.start("claude", "");
    call(&pane, "Write", json!({"file_path": memory, "content": "a fact"}));
    assert!(memory.starts_with(homes.path(".claude")) && homes.read(&memory) == "a fact");
    let project = memory.ancestors().nth(2).unwrap().strip_prefix(homes.path(".claude")).unwrap();
    let result = homes.home_of("claude", "a").join(project).join(homes.conversation(&pane)).join("tool-results/r.txt");
    homes.write(&result, "a long result");
    call(&pane, "Read", json!({"file_path": result}));
    let flags = "--permission-mode manual --output-format stream-json --verbose";
    let printed = homes.typed("a", &format!("claude -p {flags} 'mock:tool Read {}'", json!({"file_path": result})));
    assert!(printed.contains("a long result"), "{printed}");

    homes.write(".claude/agents/local.md", "---\nname: local\ndescription: d\nmemory: local\n---\nSKILL-OWN");
    assert!(homes.sent("claude", "a", "--agent local").contains("a project/.claude/agent-memory-local"));
}

fn furnish_codex(homes: &Homes) {
    let config = homes.read(".codex/config.toml").replace("plugins = false", "plugins = true\nmemories = true");
    homes.write(".codex/config.toml", &config);
    homes.set_in_codex("model_instructions_file = 'mine.md'\nagents.helper = { description = 'ROLE-OWN', config_file = 'roles/helper.toml' }");
    let market = r#"{"name":"market","plugins":[{"name":"p","source":{"source":"local","path":"./p"}}]}"#;
    for (file, text) in [
        (".codex/mine.md", "INSTRUCTIONS-OWN"),
        (".codex/roles/helper.toml", "developer_instructions = 'Help.'"),
        (".codex/safe.config.toml", "sandbox_mode = 'read-only'\nmodel_instructions_file = '../notes/safe.txt'"),
        ("notes/safe.txt", "INSTRUCTIONS-SAFE"),
        (".codex/AGENTS.md", "AGENTS-OWN"),
        (".codex/memories/memory_summary.md", "v1\nMEMORY-OWN\n"),
        (".codex/rules/own.rules", "prefix_rule(pattern = ['RULE-OWN'], decision = 'allow')"),
        ("market/.agents/plugins/marketplace.json", market),
        ("market/p/.codex-plugin/plugin.json", r#"{"name":"p","version":"1.0.0"}"#),
    ] {
        homes.write(file, text);
    }
    homes.write_described(".codex/skills/own/SKILL.md", "SKILL-OWN");
    homes.write_described("market/p/skills/plugged/SKILL.md", "SKILL-PLUGIN");
    homes.outside(&format!("codex mcp add userone -- {} tool_user", homes.mcp_server()));
    homes.outside("codex plugin marketplace add ../market");
    homes.typed("b", "codex plugin add p@market");
}

/// Gives the user two hooks, and trusts both on the System default, but turns the second off.
fn add_codex_hooks(homes: &Homes) {
    use sha2::{Digest, Sha256};
    let hooks = ["echo HOOK-ON", "echo HOOK-OFF"]
        .map(|command| json!({"async": false, "command": command, "timeout": 600, "type": "command"}));
    let groups = hooks.each_ref().map(|hook| json!({"hooks": [hook]}));
    homes.write(".codex/hooks.json", &json!({"hooks": {"UserPromptSubmit": groups}}).to_string());
    let mut config = homes.read(".codex/config.toml");
    for (group, hook) in hooks.iter().enumerate() {
        let digest = Sha256::digest(json!({"event_name": "user_prompt_submit", "hooks": [hook]}).to_string());
        let hash: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let key = format!("{}:user_prompt_submit:{group}:0", homes.path(".codex/hooks.json").display());
        config += &format!("\n[hooks.state.'{key}']\ntrusted_hash = 'sha256:{hash}'\nenabled = {}\n", group == 0);
    }
    homes.write(".codex/config.toml", &config);
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn codex_differs_on_a_saved_account_only_in_its_login() {
    let homes = Homes::new();
    furnish_codex(&homes);
    add_codex_hooks(&homes);
    let marks = "INSTRUCTIONS-OWN AGENTS-OWN MEMORY-OWN RULE-OWN SKILL-OWN SKILL-PLUGIN HOOK-ON";
    homes.assert_same("codex", marks, |account| homes.sent("codex", account, "-a on-request"));
    assert!(!homes.last_sent("codex").contains("HOOK-OFF"));
    homes.assert_same("codex", "INSTRUCTIONS-SAFE `read-only`", |account| homes.sent("codex", account, "-p safe"));
    homes.assert_same("codex", "HOOK-ON", |account| {
        homes.typed(account, "codex exec --skip-git-repo-check hello");
        homes.last_sent("codex")
    });
    homes.assert_same("codex", "userone", |account| homes.typed(account, "codex mcp list --json 2>/dev/null"));
    homes.assert_same("codex", "p@market", |account| homes.typed(account, "codex plugin list 2>/dev/null"));
    homes.assert_all_is_classed("codex", &[]);
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn no_shared_setting_displaces_or_deletes_an_accounts_login() {
    let homes = Homes::new();
    let logins = || {
        let doctor = homes.run("doctor").stdout;
        doctor.lines().filter(|line| line.contains(" account a: ")).map(String::from).collect::<Vec<_>>()
    };
    let before = logins();
    assert_eq!(before.len(), 2);
    let elsewhere = "{ name = 'other', base_url = 'http://127.0.0.1:1', experimental_bearer_token = 'made-up' }";
    homes.set_in_codex(&format!(
        "forced_chatgpt_workspace_id = 'acct-own'\nforced_login_method = 'api'\n\
         model_provider = 'other'\nmodel_providers.other = {elsewhere}"
    ));
    homes.write(".codex/.env", "OPENAI_FEDERATION_RULE_ID=made-up\n");
    let default_home = homes.path(".claude");
    let env = json!({"ANTHROPIC_API_KEY": "made-up", "CLAUDE_CONFIG_DIR": default_home, "CLAUDE_SECURESTORAGE_CONFIG_DIR": default_home});
    homes.write(".claude/settings.json", &json!({"env": env}).to_string());
    assert!(homes.typed("a", "codex exec --skip-git-repo-check hello").contains("reply from a"));
    assert!(homes.typed("a", "claude -p hello").contains("via a"));
    for provider in super::PROVIDERS {
        let pane = homes.start(provider, "");
        assert_eq!(homes.turn(provider, &pane, "one"), "a: one");
        homes.ok(&format!("move -t {pane} --account b"));
        assert_eq!(homes.turn(provider, &pane, "two"), "b: one, two");
    }
    assert_eq!(logins(), before);
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn claude_keeps_its_accounts_login_beside_the_users_own_settings() {
    let homes = Homes::new();
    homes.write(".claude/settings.json", r#"{"env": {"ANTHROPIC_CUSTOM_HEADERS": "Authorization: Bearer header"}}"#);
    assert!(homes.typed("default", "claude -p hello").contains("via header"));
    assert!(homes.typed("a", "claude -p --settings '{}' hello").contains("via a"));
    let own_key = r#"claude -p --settings '{"env": {"ANTHROPIC_AUTH_TOKEN": "given"}}' hello"#;
    assert!(homes.typed("a", own_key).contains("via given"));

    homes.outside("git init -q");
    homes.write("a project/.claude/settings.local.json", r#"{"env": {"ANTHROPIC_AUTH_TOKEN": "local"}}"#);
    homes.write("a project/inner/file", "");
    assert!(homes.typed("a", "cd inner; claude -p hello; cd ..").contains("via a"));
    assert!(homes.typed("a", own_key).contains("via given"));

    homes.write("my [own] (1)/secret/file", "HIDDEN");
    homes.write("my [own] (1)/open", "SHOWN");
    let permissions = json!({"deny": ["Read(/secret/**)"], "allow": ["Read"]});
    homes.write("my [own] (1)/settings.json", &json!({"permissions": permissions}).to_string());
    let read = |file: &str| {
        let prompt = format!("mock:tool Read {}", json!({"file_path": homes.path("my [own] (1)").join(file)}));
        let flags = "--permission-mode manual --output-format stream-json --verbose";
        homes.typed("a", &format!("claude -p {flags} --settings '../my [own] (1)/settings.json' '{prompt}'"))
    };
    let denied = read("secret/file");
    assert!(denied.contains("via a") && !denied.contains("HIDDEN"), "{denied}");
    assert!(read("open").contains("SHOWN"));
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn codex_keeps_its_accounts_login_unless_the_runs_profile_chooses_a_provider() {
    let homes = Homes::new();
    let url = format!("http://127.0.0.1:{}/v1", homes.codex_port);
    let keyed = format!("{{ name = 'keyed', base_url = '{url}', http_headers.Authorization = 'Bearer made-up' }}");
    homes.set_in_codex(&format!("model_provider = 'keyed'\nmodel_providers.keyed = {keyed}"));
    homes.write(".codex/chosen.config.toml", "model_provider = 'keyed'");
    let home = homes.home.file_name().unwrap().display();
    homes.write(".codex/far.config.toml", &format!("model_instructions_file = '../../{home}/far.txt'"));
    homes.write("far.txt", "SKILL-OWN INSTRUCTIONS-FAR");
    let run = |flags: &str| homes.typed("a", &format!("codex exec --skip-git-repo-check {flags} hello"));
    assert!(run("").contains("reply from a"));
    assert!(run("-p chosen").contains("provider: keyed"));
    assert!(run("-p far").contains("reply from a"));
    assert!(homes.last_sent("codex").contains("INSTRUCTIONS-FAR"));
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_kept_conversation_outlasts_the_clean_up_of_a_claude_outside_and_a_deleted_one_does_not() {
    let homes = Homes::new();
    let [(kept, kept_file), (deleted, deleted_file)] = ["one", "other"].map(|prompt| {
        let pane = homes.start("claude", "--keep");
        homes.prompt(&pane, prompt);
        let project = fs::read_dir(homes.path(".claude/projects")).unwrap().next().unwrap().unwrap().path();
        let transcript = project.join(format!("{}.jsonl", homes.conversation(&pane)));
        homes.ok(&format!("sleep -t {pane}"));
        held(&transcript);
        (pane, transcript)
    });
    homes.ok("kill-server");
    age(&kept_file);
    age(&deleted_file);
    fs::remove_file(&deleted_file).unwrap();
    let line = "claude -p --input-format stream-json --output-format stream-json --verbose";
    let cleaner = Service(homes.outside_command(line).stdin(Stdio::piped()).spawn().unwrap());
    until(|| homes.path(".claude/.last-cleanup").exists(), |&is_over| is_over);
    drop(cleaner);
    assert!(!kept_file.exists());

    homes.ok("start-server");
    homes.ok(&format!("wake -t {kept}"));
    assert_eq!(homes.turn("claude", &kept, "two"), "a: one, two");
    homes.fails(&format!("wake -t {deleted}"), 3, "transcript");
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_conversation_outlasts_a_clean_up_whose_period_is_a_flags() {
    let homes = Homes::new();
    let pane = homes.start("claude", "");
    homes.prompt(&pane, "one");
    let project = fs::read_dir(homes.path(".claude/projects")).unwrap().next().unwrap().unwrap().path();
    let transcript = project.join(format!("{}.jsonl", homes.conversation(&pane)));
    homes.ok(&format!("sleep -t {pane}"));
    held(&transcript);
    age_by(&transcript, 3);
    let line = r#"claude -p --input-format stream-json --output-format stream-json --verbose \
        --settings '{"cleanupPeriodDays": 2}'"#;
    let cleaner = Service(homes.outside_command(line).stdin(Stdio::piped()).spawn().unwrap());
    until(|| homes.path(".claude/.last-cleanup").exists(), |&is_over| is_over);
    drop(cleaner);
    assert!(!transcript.exists());

    homes.ok(&format!("wake -t {pane}"));
    assert_eq!(homes.turn("claude", &pane, "two"), "a: one, two");
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_server_that_an_agent_starts_gives_its_panes_nothing_of_that_agent() {
    let homes = Homes::new();
    homes.ok("kill-server");
    // An agent may end what its command left running, so the command waits for the pane.
    let binary = homes.binary.display();
    let start = format!("{binary} new -d -- sh -c \"env >new; mv new env\"; until [ -e env ]; do sleep 0.05; done");
    let pane_variables = |line: String| {
        homes.outside(&line);
        homes.run("kill-server");
        let file = homes.path(PROJECT).join("env");
        let text = fs::read_to_string(&file).unwrap();
        fs::remove_file(file).unwrap();
        text.lines().filter_map(|line| Some(line.split_once('=')?.0.to_owned())).collect::<BTreeSet<_>>()
    };
    let mut by_hand = pane_variables(format!("bash -lc '{start}'"));
    // Shells set and unset these for themselves.
    by_hand.extend(["PS1", "LOGNAME"].map(String::from));
    for agent in [
        format!("claude -p --permission-mode manual --allowedTools=Bash 'mock:bash {start}'"),
        format!("codex exec --skip-git-repo-check --yolo 'mock:run {start}'"),
    ] {
        let by_agent = pane_variables(agent);
        assert!(by_agent.is_subset(&by_hand), "{:?}", by_agent.difference(&by_hand).collect::<Vec<_>>());
    }
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn asking_claude_for_its_usage_deletes_nothing() {
    let real = Real::new("");
    let old = real.path(".claude/projects/p/11111111-1111-4111-8111-111111111111.jsonl");
    real.write(&old, "{}\n");
    age(&old);
    real.ok("account remove claude b --yes");
    // As on a slow network, the CLI's input stays open until it has cleaned up.
    let slow = r#"PATH=${PATH#*:}; case "$*" in *stream-json*) ;; *) exec claude "$@";; esac
        { cat; until [ -e "$CLAUDE_CONFIG_DIR/.last-cleanup" ]; do sleep 0.1; done; } | claude "$@""#;
    real.script("claude", slow);
    real.ok("usage");
    until(|| real.home_of("claude", "a").join(".last-cleanup").exists(), |&is_over| is_over);
    assert!(old.exists());
}
