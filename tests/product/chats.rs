//! Chats whose CLI is a shell script. `real/chats.rs` has the real ones.

use crate::world::World;

/// Answers each prompt with what `~/reply` holds, and dies if that is missing.
const CLAUDE: &str = r#"read -r line
echo '{"type":"control_response","response":{"request_id":"initialize-1","response":{}}}'
while read -r line; do
    printf '%s' "$line" > heard
    cat reply || { echo 'out of luck' >&2; exit 7; }
done"#;
const REPLY: &str = r#"not JSON
{"type":"from_the_future","message":7}
{"type":"assistant","message":{"content":[{"type":"text","text":"red \u001b[31m\u001b]52;c;aGk=\u0007"}]}}
{"type":"result"}
"#;

fn world() -> World {
    let world = World::new();
    world.script("claude", CLAUDE);
    world.write("reply", REPLY);
    world
}

#[test]
fn unknown_lines_are_skipped_and_control_sequences_stay_text() {
    let world = world();
    let pane = world.agent("claude --chat");
    let host = world.attach(45, 20);
    assert_eq!(world.prompt(&pane, "!hello"), "red ␛[31m␛]52;c;aGk=␇");
    host.shows("red ␛[31m");
    assert!(!host.received().contains("\x1b]52"));
    let long = "word ".repeat(200_000);
    assert_eq!(world.run_with_input(&format!("prompt -t {pane} --wait -"), &long).status, 0);
    assert!(world.read("heard").contains(long.trim()));
}

#[test]
fn an_agent_that_dies_shows_its_error_and_starts_again() {
    let world = world();
    let pane = world.agent("claude --chat");
    std::fs::remove_file(world.path("reply")).unwrap();
    world.fails(&format!("prompt -t {pane} --wait one"), 1, "has ended");
    world.shows(&pane, "out of luck");
    world.write("reply", REPLY);
    world.ok(&format!("send-keys -t {pane} Enter"));
    assert!(world.prompt(&pane, "two").starts_with("red"));
}

#[test]
fn the_composer_recalls_earlier_prompts_and_loses_no_draft_to_them() {
    let world = world();
    let pane = world.agent("claude --chat");
    for prompt in ["first", "second"] {
        world.prompt(&pane, prompt);
    }
    world.ok(&format!("send-keys -t {pane} draft Up Up ' again'"));
    world.shows(&pane, "› first again");
    world.ok(&format!("send-keys -t {pane} Down Down"));
    world.shows(&pane, "› draft");
    world.write(format!(".claude/projects/folder/{}.jsonl", world.conversation(&pane)), "");
    for verb in ["sleep", "wake"] {
        world.ok(&format!("{verb} -t {pane}"));
    }
    world.shows(&pane, "› draft");
    world.ok(&format!("send-keys -t {pane} C-j more Enter"));
    crate::world::until(|| world.read("heard"), |heard| heard.contains(r#""draft\nmore""#));
}

#[test]
fn a_long_call_is_shown_from_its_top_and_keys_meant_for_a_prompt_do_not_allow_it() {
    let world = world();
    let pane = world.agent("claude --chat");
    let input = serde_json::json!({"command": format!("first{}last", "\n".repeat(40)), "unusual": true});
    let request = serde_json::json!({"subtype": "can_use_tool", "tool_name": "Bash", "input": input});
    world.write("reply", &format!("{}\n", serde_json::json!({"type": "control_request", "request": request})));
    world.ok(&format!("send-keys -t {pane} go Enter 1 Enter"));
    assert!(world.shows(&pane, "more below").contains("Bash first"));
    world.ok(&format!("send-keys -t {pane} Enter PageDown PageDown"));
    world.shows(&pane, "unusual: true");
    world.write("reply", "");
    world.ok(&format!("send-keys -t {pane} Up Enter"));
    assert!(crate::world::until(|| world.read("heard"), |heard| heard.contains("behavior")).contains("deny"));
}

#[test]
fn what_cannot_be_a_chat_is_refused_before_anything_ends() {
    let world = World::new();
    world.fails("new -d --chat", 2, "for an agent");
    world.fails("new -d --agent claude --chat -- --resume", 2, "no list");
    world.write("cloned/.claude/settings.json", "{}");
    world.fails("new -d -c cloned --agent claude --chat", 3, "whether you trust it");
    let pane = world.agent("codex -- --oss");
    let pid = world.pane(&pane)["pid"].clone();
    world.fails(&format!("convert -t {pane}"), 3, "cannot take --oss");
    assert!(world.pane(&pane)["pid"] == pid && world.pane(&pane)["agent"]["mode"] == "terminal");
}

#[test]
fn half_an_emoji_loses_no_line_and_a_damaged_line_is_told_of() {
    let world = world();
    let pane = world.agent("claude --chat");
    let reply = r#"{"type":"assistant","message":
{"type":"assistant","message":{"content":[{"type":"text","text":"cut \ud83d"}]}}
{"type":"result","result":"cut \ud83d"}
"#;
    world.write("reply", reply);
    assert_eq!(world.prompt(&pane, "go"), "cut \u{fffd}");
    world.shows(&pane, "too large or damaged");
}

#[test]
fn an_agents_end_is_noticed_while_a_program_that_it_left_holds_its_output() {
    let world = world();
    world.script("claude", &CLAUDE.replace("exit 7", "sleep 600 2>&- & exit 7"));
    let pane = world.agent("claude --chat");
    std::fs::remove_file(world.path("reply")).unwrap();
    world.fails(&format!("prompt -t {pane} --wait one"), 1, "has ended");
}
