//! What comes back is what left: the permissions, the model, the conversation. And a prompt is only ever text.

use serde_json::Value;

use super::{PROVIDERS, Real};
use crate::world::{signal, until, until_eq};

impl Real {
    /// As a user would, for what begins no turn.
    fn enter(&self, pane: &str, text: &str) {
        self.ok(&format!("send-keys -t {pane} -l '\x1b[200~{text}\x1b[201~\r'"));
    }

    fn saved_settings(&self, pane: &str) -> Value {
        let records: Value = serde_json::from_str(&self.read(self.state("launch-records.json"))).unwrap();
        let mut records = records["panes"].as_object().unwrap().values();
        records.find(|record| record["conversation"] == *self.conversation(pane)).unwrap()["last_had"].clone()
    }

    fn rollout(&self, pane: &str) -> std::path::PathBuf {
        let mut rollouts = self.files_holding(&self.conversation(pane));
        rollouts.retain(|file| file.to_string_lossy().contains(&format!("{}.jsonl", self.conversation(pane))));
        rollouts.remove(0)
    }

    /// What Codex says that its latest turn was allowed.
    fn turn_context(&self, pane: &str) -> Value {
        let rollout = self.read(self.rollout(pane));
        let context = rollout.lines().rfind(|line| line.contains("\"turn_context\"")).unwrap();
        serde_json::from_str::<Value>(context).unwrap()["payload"].clone()
    }
}

#[test]
#[ignore = "needs the real claude; .ci/run runs it"]
fn claude_comes_back_in_the_mode_and_with_the_model_and_effort_that_it_last_had() {
    let real = Real::new("");
    let pane = real.agent("claude -c 'a project' -- --permission-mode acceptEdits --model opus --effort high");
    real.shows(&pane, "Opus");
    until(|| real.saved_settings(&pane), |settings| settings["permission_mode"] == "acceptEdits");
    real.enter(&pane, "/model sonnet");
    real.shows(&pane, "Set model");
    until(|| real.saved_settings(&pane), |settings| settings["model"].is_string());
    real.enter(&pane, "/effort low");
    until_eq(|| real.saved_settings(&pane)["effort"].clone(), "low");
    // Other agents may have changed the defaults since.
    real.write(".claude/settings.json", "{}");
    real.prompt(&pane, "one");
    real.ok(&format!("send-keys -t {pane} BTab"));
    real.shows(&pane, "plan mode on");

    real.ok(&format!("move -t {pane} --account b"));
    assert!(real.shows(&pane, "plan mode on").contains("Sonnet"));
    real.shows(&pane, "low");
    // No hook tells of this change, and nothing is left time to say goodbye.
    real.ok(&format!("send-keys -t {pane} BTab BTab"));
    real.shows(&pane, "manual mode on");
    until_eq(|| real.saved_settings(&pane)["permission_mode"].clone(), "default");
    real.power_cut();
    real.ok("start-server");
    real.shows(&pane, "manual mode on");

    let id = real.conversation(&pane);
    real.ok(&format!("kill -t {pane} --yes"));
    real.shows(&real.agent(&format!("claude --resume {id}")), "manual mode on");
}

#[test]
#[ignore = "needs the real codex; .ci/run runs it"]
fn codex_comes_back_with_the_permissions_that_it_last_had_and_not_those_of_its_flags() {
    let real = Real::new("");
    let pane = real.agent("codex -c 'a project' -- --yolo");
    let sandbox_of_turn = |pane: &str| {
        real.prompt(pane, "go");
        real.turn_context(pane)["sandbox_policy"]["type"].clone()
    };
    assert_eq!(sandbox_of_turn(&pane), "danger-full-access");
    real.ok(&format!("restart -t {pane}"));
    assert_eq!(sandbox_of_turn(&pane), "danger-full-access");
    real.enter(&pane, "/permissions");
    real.shows(&pane, "4. Read Only");
    real.ok(&format!("send-keys -t {pane} 4"));
    until(
        || real.files_holding(r#""id":":read-only""#),
        |files| files.iter().any(|file| file.extension().is_some_and(|kind| kind == "jsonl")),
    );

    real.ok(&format!("move -t {pane} --account b"));
    assert_eq!(sandbox_of_turn(&pane), "read-only");
    let fork = real.agent(&format!("codex --resume {} --fork", real.conversation(&pane)));
    assert_eq!(sandbox_of_turn(&fork), "read-only");
    real.ok(&format!("convert -t {pane} --chat --yes"));
    assert_eq!(sandbox_of_turn(&pane), "read-only");
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn with_hooks_off_the_right_conversation_comes_back() {
    let real = Real::new("");
    real.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    let claude = real.start("claude", "");
    let codex = real.agent("codex -c 'a project' -- --disable hooks");
    for (provider, pane) in [("claude", claude), ("codex", codex)] {
        let take_turn = |text: &str| {
            real.ok(&format!("prompt -t {pane} {text}"));
            real.wait(&pane, "done");
            real.turns(provider).pop().unwrap()
        };
        take_turn("one");
        let first = real.conversation(&pane);
        real.enter(&pane, "/clear");
        until(|| real.conversation(&pane), |now| *now != first);
        take_turn("two");
        real.ok(&format!("restart -t {pane}"));
        assert_eq!(take_turn("three"), "a: two, three");
    }
}

#[test]
#[ignore = "needs the real codex; .ci/run runs it"]
fn after_new_and_no_prompt_codex_does_not_come_back_with_the_old_conversation() {
    let real = Real::new("");
    let pane = real.start("codex", "");
    real.prompt(&pane, "one");
    until_eq(|| real.pane(&pane)["title"].clone(), "Mock title | a project");
    let first = real.conversation(&pane);
    real.enter(&pane, "/new");
    until(|| real.conversation(&pane), |now| *now != first);
    real.ok(&format!("restart -t {pane}"));
    assert_eq!(real.turn("codex", &pane, "two"), "a: two");
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_prompt_is_sent_as_text_and_ctrl_z_strands_no_agent() {
    let real = Real::new("");
    for provider in PROVIDERS {
        let panes = format!("[{{ agent = '{provider}', name = '{provider}-pane', prompt = '!touch ran' }}]");
        real.write(
            "a project/task.toml",
            &format!("[[session]]\nname = '{provider}'\n[[session.window]]\npanes = {panes}"),
        );
        real.ok("up -d 'a project/task.toml'");
        let pane = format!("{provider}-pane");
        real.wait(&pane, "done");
        assert!(real.turns(provider)[0].ends_with("!touch ran"));
        for hidden in ["\x1b!touch ran", "\u{feff} \x07!touch ran"] {
            assert_eq!(real.run_with_input(&format!("prompt -t {pane} -"), hidden).status, 2);
        }
        real.ok(&format!("send-keys -t {pane} C-z"));
        assert!(real.turn(provider, &pane, "C:\\temp\\").ends_with(", C:\\temp\\"));
    }
    assert!(!real.path("a project/ran").exists());
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_typed_agent_moves_within_its_shell_and_its_modes_end_with_it() {
    let real = Real::new("");
    for (provider, kills_whole_job) in [("claude", false), ("claude", true), ("codex", false)] {
        let pane = real.ok("new -d -c 'a project' -- bash");
        real.type_line(&pane, &format!("export MINE=yes; {provider}; echo status $?"));
        until_eq(|| real.pane(&pane)["agent"]["state"].clone(), "idle");
        real.prompt(&pane, "one");
        real.ok(&format!("move -t {pane} --account b"));
        assert_eq!(real.turn(provider, &pane, "two"), "b: one, two");
        let job = crate::world::family(&real.pane(&pane)["pid"]);
        assert!(real.read(format!("/proc/{}/environ", job[2])).contains("MINE=yes"));

        for pid in &job[if kills_whole_job { 1 } else { 2 }..] {
            signal(pid, rustix::process::Signal::KILL);
        }
        real.shows(&pane, "status 137");
        until_eq(|| real.pane(&pane)["agent"].clone(), Value::Null);
        real.type_line(&pane, "sh -c 'echo re$((1))dy; exec sleep 600'");
        real.shows(&pane, "re1dy");
        real.ok(&format!("send-keys -t {pane} C-c"));
        real.type_line(&pane, "echo then $?");
        real.shows(&pane, "then 130");
    }
}

#[test]
#[ignore = "needs the real claude, zsh and fish; .ci/run runs it"]
fn a_typed_agent_is_caught_in_a_shell_that_replaced_the_first_and_put_the_cli_ahead_on_its_path() {
    let real = Real::new("");
    let tools = std::env::var("ORCA_TEST_PATH").unwrap();
    real.write(".zshrc", &format!("PATH={tools}:$PATH; PS1=\"zsh $((++DEPTH))> \"; export DEPTH"));
    real.write(".config/fish/config.fish", &format!("set PATH {} $PATH", tools.replace(':', " ")));
    for (shell, replacement, prompt, line) in [
        ("bash", "exec zsh", "zsh 1>", "claude"),
        ("zsh", "exec zsh", "zsh 2>", "env claude"),
        ("zsh", "true; cd . && exec -l zsh", "zsh 2>", "env claude"),
        ("fish", "echo (math 6 x 7)", "42", "env claude"),
        ("bash", "exec sh -c 'echo $((6 * 7)); exec sh'", "42", "claude"),
    ] {
        let pane = real.ok(&format!("new -d -c 'a project' -- {shell}"));
        real.type_line(&pane, replacement);
        real.shows(&pane, prompt);
        real.type_line(&pane, line);
        until_eq(|| real.pane(&pane)["agent"]["state"].clone(), "idle");
        assert_eq!(real.turn("claude", &pane, shell), format!("a: {shell}"));
        real.ok(&format!("kill -t {pane} --yes"));
    }
}

#[test]
#[ignore = "needs the real codex; .ci/run runs it"]
fn codex_keeps_the_permissions_of_a_thread_that_has_had_no_turn() {
    let real = Real::new("");
    let pane = real.agent("codex -c 'a project' -- --yolo");
    let restart_and_take_turn = || {
        real.ok(&format!("restart -t {pane}"));
        real.prompt(&pane, "go");
        real.turn_context(&pane)["sandbox_policy"]["type"].clone()
    };
    let begin_anew = || {
        let before = real.conversation(&pane);
        real.enter(&pane, "/new");
        until(|| real.conversation(&pane), |now| *now != before);
    };
    // The menu lacks this choice until Codex has loaded its profiles.
    let open_menu = || {
        real.ok(&format!("send-keys -t {pane} Escape"));
        until(|| real.ok(&format!("capture -t {pane}")), |screen| !screen.contains("esc back"));
        real.enter(&pane, "/permissions");
        real.shows(&pane, "esc back")
    };
    until(open_menu, |menu| menu.contains("4. Read Only"));
    real.ok(&format!("send-keys -t {pane} 4"));
    until(|| real.read(real.state("launch-records.json")), |records| records.contains("Read Only"));
    assert_eq!(restart_and_take_turn(), "read-only");
    begin_anew();
    assert_eq!(restart_and_take_turn(), "read-only");
    assert_eq!(restart_and_take_turn(), "read-only");
    begin_anew();
    real.prompt(&pane, "go");
    assert_eq!(real.turn_context(&pane)["sandbox_policy"]["type"], "read-only");
}

#[test]
#[ignore = "needs the real claude and fish; .ci/run runs it"]
fn an_agent_with_a_piped_prompt_in_a_fish_that_another_shell_started_is_the_panes_own() {
    let real = Real::new("");
    real.write(".config/fish/config.fish", &format!("set -gx PATH (string split : '{}')", real.env["PATH"]));
    let pane = real.ok("new -d -c 'a project' -- bash");
    real.type_line(&pane, "exec fish");
    real.shows(&pane, "Welcome to fish");
    real.type_line(&pane, "echo piped | claude");
    real.shows(&pane, " via a");
    real.wait(&pane, "done,idle");
    real.ok(&format!("move -t {pane} --account b"));
    assert!(real.prompt(&pane, "two").ends_with("via b"));
}

#[test]
#[ignore = "needs the real codex; .ci/run runs it"]
fn a_flag_in_the_configured_command_does_not_loosen_what_comes_back() {
    let real = Real::new("");
    let config = real.read(".config/orca-tui/config.toml");
    real.configure(&format!("{config}\ncommand = ['env', 'codex', '--yolo']"));
    real.ok("config reload");
    let pane = real.agent("codex -c 'a project'");
    real.prompt(&pane, "one");
    assert_eq!(real.turn_context(&pane)["sandbox_policy"]["type"], "danger-full-access");
    real.enter(&pane, "/permissions");
    real.shows(&pane, "4. Read Only");
    real.ok(&format!("send-keys -t {pane} 4"));
    until(|| real.read(real.rollout(&pane)), |rollout| rollout.contains(r#""id":":read-only""#));
    real.ok(&format!("restart -t {pane}"));
    real.prompt(&pane, "two");
    assert_eq!(real.turn_context(&pane)["sandbox_policy"]["type"], "read-only");
}
