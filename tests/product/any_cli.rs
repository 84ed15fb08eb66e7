//! Agent CLIs that only the config describes, played by shell scripts.

use serde_json::{Value, json};

use crate::world::{World, until, until_eq};

const DESCRIBED: &str = r#"
[agents.mine]
command = ["my-agent"]
home_variable = "MY_AGENT_HOME"
new = ["--session", "{id}"]
resume = ["--resume", "{id}"]
store = ["sessions"]
shared = ["settings.json"]
login_variables = ["MY_AGENT_KEY"]
"#;
const REPORTS: [&str; 3] = [r"\033]7501;state=idle\a", r"\033]7501;state=working\a", r"\033]7501;state=done\a"];
const PROGRESS: [&str; 3] = ["", r"\033]9;4;3;0\a", r"\033]9;4;0;0\a"];
const BELL: [&str; 3] = ["", "", r"\a"];
const SILENCE: [&str; 3] = ["", "", ""];

/// `signals` are what it prints when it is ready, as a turn begins, and as one ends. "wait" holds a turn for a line.
fn world_with(config: &str, [ready, begins, ends]: [&str; 3]) -> World {
    let world = World::new();
    world.configure(config);
    world.script(
        "my-agent",
        &format!(
            r#"[ "$1" != --version ] || {{ echo my-agent v2.5; exit; }}
home=${{MY_AGENT_HOME:-$HOME/.mine}}; /bin/mkdir -p "$home/sessions"
echo "$(cat "$home/login" 2>/dev/null)$MY_AGENT_KEY: $*" >> "$HOME/starts"
printf 'ready\n{ready}'
while read -r line; do
    printf '{begins}'; [ "$line" != wait ] || read -r _
    echo "$line" >> "$home/sessions/$2.txt"; echo "said:" $(cat "$home/sessions/$2.txt"); printf '{ends}'
done"#
        ),
    );
    world
}

fn with_accounts(world: &World) {
    for name in ["a", "b"] {
        world.ok(&format!("account add mine {name} --no-login"));
        world.write(world.home_of("mine", name).join("login"), name);
    }
    world.ok("account select mine a");
}

fn state(world: &World, pane: &str) -> Value {
    world.pane(pane)["agent"]["state"].clone()
}

#[test]
fn a_described_cli_is_kept_restored_with_its_arguments_and_moved() {
    let mut world = world_with(DESCRIBED, REPORTS);
    world.set("MY_AGENT_KEY", "inherited");
    with_accounts(&world);
    let pane = world.agent("mine -- --model m --verbose");
    let id = world.conversation(&pane);
    world.prompt(&pane, "one");
    world.ok(&format!("keep -t {pane}"));
    world.ok("account select mine b");

    world.power_cut();
    world.ok("start-server");
    world.prompt(&pane, "two");
    world.ok(&format!("release -t {pane}"));
    world.ok(&format!("move -t {pane} --account b"));
    world.prompt(&pane, "three");
    world.shows(&pane, "said: one two three");
    let flags = "--model m --verbose";
    assert_eq!(
        world.read("starts"),
        format!("a: --session {id} {flags}\na: --resume {id} {flags}\nb: --resume {id} {flags}\n")
    );
}

#[test]
fn a_conversation_of_the_system_default_stays_there_while_its_home_is_not_known() {
    let world = world_with(DESCRIBED, REPORTS);
    let pane = world.agent("mine");
    world.prompt(&pane, "one");
    with_accounts(&world);
    world.fails(&format!("move -t {pane} --account b"), 3, "cannot be seen from \"b\"");
    world.ok(&format!("restart -t {pane}"));
    world.prompt(&pane, "two");
    world.shows(&pane, "said: one two");
}

#[test]
fn with_its_home_named_it_shares_settings_and_conversations_with_the_system_default() {
    let world = world_with(&format!("{DESCRIBED}home = '~/.mine'"), REPORTS);
    world.write(".mine/settings.json", "mine");
    let pane = world.agent("mine");
    world.prompt(&pane, "one");
    with_accounts(&world);
    world.ok(&format!("move -t {pane} --account b"));
    world.prompt(&pane, "two");
    world.shows(&pane, "said: one two");
    assert_eq!(world.read(world.home_of("mine", "b").join("settings.json")), "mine");
}

#[test]
fn typed_in_a_shell_it_gets_its_account_and_its_subcommands_pass_unchanged() {
    let world = world_with(DESCRIBED, REPORTS);
    with_accounts(&world);
    for shell in ["sh", "bash"] {
        let pane = world.ok(&format!("new -d -- {shell}"));
        world.type_line(&pane, "my-agent install x </dev/null; my-agent");
        until_eq(|| state(&world, &pane), "idle");
        let id = world.conversation(&pane);
        assert!(world.read("starts").ends_with(&format!("a: install x\na: --session {id}\n")));
    }
}

#[test]
fn with_a_flag_that_picks_a_conversation_it_gets_its_account_and_no_id() {
    let world = world_with(&format!("{DESCRIBED}unmanaged_flags = ['-c']"), REPORTS);
    with_accounts(&world);
    let pane = world.ok("new -d -- sh");
    world.type_line(&pane, "for flag in -c --continue --resume; do my-agent $flag </dev/null; done; echo $((6 * 7))");
    world.shows(&pane, "42");
    assert_eq!(world.read("starts"), "a: -c\na: --continue\na: --resume\n");
}

#[test]
fn the_bar_names_the_focused_agents_account_first_and_a_move_that_cannot_be_is_refused_at_its_key() {
    let world = world_with("[agents.mine]\ncommand = ['my-agent']\nhome_variable = 'MY_AGENT_HOME'", REPORTS);
    with_accounts(&world);
    world.ok("account add claude unused --no-login");
    world.ok("new -d --agent mine");
    let host = world.terminal("attach", 100, 24);
    host.shows("mine: a  claude: ");
    host.send("\x02m");
    assert!(!host.shows("mine cannot move a conversation").contains("Continue on"));
}

#[test]
fn progress_reports_give_its_state() {
    let world = world_with(DESCRIBED, PROGRESS);
    let pane = world.ok("new -d --agent mine");
    world.wait(&pane, "unknown");
    world.type_line(&pane, "wait");
    world.wait(&pane, "working");
    world.type_line(&pane, "");
    world.wait(&pane, "done");
    world.prompt(&pane, "more");
    world.shows(&pane, "said: wait more");
}

#[test]
fn a_bell_ends_a_turn_and_says_nothing_of_the_next() {
    let world = world_with(DESCRIBED, BELL);
    let pane = world.ok("new -d --agent mine");
    world.prompt(&pane, "one");
    assert_eq!(state(&world, &pane), "done");
    world.type_line(&pane, "wait");
    world.wait(&pane, "unknown");
}

#[test]
fn nothing_automatic_ends_an_agent_whose_state_is_unknown() {
    let world = world_with(&format!("[agents]\non_switch = 'restart'\nsleep_after_seconds = 1\n{DESCRIBED}"), SILENCE);
    with_accounts(&world);
    let pane = world.ok("new -d --agent mine");
    world.ok(&format!("prompt -t {pane} one"));
    world.shows(&pane, "said: one");
    world.ok("account select mine b");
    let other = world.agent("claude");
    until_eq(|| world.pane(&other)["process"].clone(), "sleeping");
    assert_eq!((state(&world, &pane), world.read("starts").lines().count()), (json!("unknown"), 1));

    world.ok(&format!("restart -t {pane}"));
    until(|| world.read("starts"), |starts| starts.contains("b: --resume"));
}

#[test]
fn what_a_cli_cannot_do_is_listed_and_refused_with_the_reason() {
    let world = world_with("[agents.mine]\ncommand = ['my-agent']", REPORTS);
    let listed = world.json("agents");
    let names: Vec<&Value> = listed.as_array().unwrap().iter().map(|cli| &cli["name"]).collect();
    assert_eq!(names, ["claude", "codex", "opencode", "copilot", "gemini", "mine"]);
    assert_eq!((&listed[4]["installed"], &listed[4]["version"]), (&json!(false), &Value::Null));
    assert_eq!((&listed[5]["version"], &listed[5]["abilities"]), (&json!("2.5"), &json!([])));
    assert_eq!(world.column("account list", "/provider"), ["claude", "codex"]);

    let pane = world.agent("mine");
    world.fails("account add mine a", 3, "has no accounts: its table in the config has no home_variable");
    world.fails(&format!("keep -t {pane}"), 3, "has no new and resume");
    world.fails(&format!("convert -t {pane}"), 3, "mine cannot be a chat");
    world.fails("new -d --agent mine --resume some", 3, "cannot resume");
    world.fails("new -d --agent gemini --chat", 3, "gemini cannot be a chat");
    world.fails("new -d --agent mien", 2, "did you mean \"mine\"");
    assert!(world.run("doctor").stdout.contains("mine cannot move a conversation"));
}

#[test]
fn state_that_names_a_cli_which_is_no_longer_described_is_kept() {
    let world = world_with(DESCRIBED, REPORTS);
    with_accounts(&world);
    let pane = world.agent("mine --keep");
    world.prompt(&pane, "one");
    world.power_cut();

    world.configure("");
    world.ok("start-server");
    world.shows(&pane, "there is no agent CLI \"mine\"");
    world.account("claude", "work");
    world.ok(&format!("keep -t {}", world.agent("claude")));
    assert_eq!(world.column("kept", "/provider"), ["claude", "mine"]);
    world.power_cut();

    world.configure(DESCRIBED);
    world.ok("account select mine b");
    world.ok("start-server");
    world.prompt(&pane, "two");
    world.shows(&pane, "said: one two");
    assert_eq!(world.pane(&pane)["agent"]["account"], "a");
}

#[test]
fn a_mistake_in_a_description_names_its_line_and_the_fix() {
    let world = World::new();
    for (config, complaint) in [
        ("[agents.cluade]\nmodel = 'x'", ":1: unknown key \"cluade\"; did you mean \"claude\""),
        ("[agents]\non_swich = 'ask'", ":2: unknown key \"on_swich\"; did you mean \"on_switch\""),
        ("\n[agents.Mine]\ncommand = ['x']", ":2: \"Mine\" cannot name an agent CLI"),
        ("[agents.codex]\nstore = ['x']", "codex is built in"),
        ("[agents.x]\ncommand = ['x']\nnew = ['{id}']", "new and resume go together"),
        ("[agents.x]\ncommand = ['x']\nhome_variable = '$X'", "not the name of a variable"),
        ("[agents.x]\ncommand = ['x']\nhome_variable = 'X'\nstore = ['../y']", "not inside the CLI's home"),
        ("[agents.x]\ncommand = ['x']\nstore = ['y']", "needs a home_variable"),
        ("[[project]]\npath = '/'\ngemeni = 'a'", ":3: unknown key \"gemeni\"; did you mean \"gemini\""),
        ("[presets.p]\nagent = 'pi'", ":2: there is no agent CLI \"pi\""),
    ] {
        world.configure(config);
        world.fails("config check", 2, complaint);
    }
}
