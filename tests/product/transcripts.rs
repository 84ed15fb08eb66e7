//! Reading conversations: `transcript`, and the view.

use base64::Engine;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::world::World;

const ID: &str = "00000000-0000-4000-8000-000000000001";
const COMPACTED: &str = "The conversation was compacted.";
const DAMAGED: &str = "A record here is damaged.";

fn record(id: &str, parent: Option<&str>, kind: &str, content: Value) -> Value {
    json!({"uuid": id, "parentUuid": parent, "type": kind, "cwd": "/", "message": {"content": content}})
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn texts(world: &World, conversation: &str) -> Vec<Value> {
    world.column(&format!("transcript --conversation {conversation}"), "/text")
}

#[test]
fn claudes_branch_is_followed_past_a_rewind_a_compaction_and_damage() {
    let world = World::new();
    let call = json!([{"type": "tool_use", "id": "call", "name": "Edit", "input": {"file_path": "a.rs", "old_string": "old", "new_string": "new"}}]);
    let before = lines(&[
        record("id-a", None, "user", json!("first \u{1b}[31m")),
        record("id-b", Some("id-a"), "assistant", call),
        record(
            "id-c",
            Some("id-b"),
            "user",
            json!([{"type": "tool_result", "tool_use_id": "call", "content": "edited"}]),
        ),
        record("id-x", Some("id-c"), "user", json!("rewound")),
        json!({"type": "from-the-future", "uuid": "id-y"}),
        record("id-d", Some("id-c"), "user", json!("second")),
    ]);
    let after = lines(&[
        json!({"uuid": "id-f", "parentUuid": null, "logicalParentUuid": "id-e", "type": "system", "subtype": "compact_boundary"}),
        record("id-g", Some("id-f"), "assistant", json!([{"type": "text", "text": "last"}])),
    ]);
    let unfinished = r#"{"uuid": "id-h", "parentUuid": "id-g", "type": "user", "mess"#;
    world.write(
        format!(".claude/projects/folder/{ID}.jsonl"),
        &format!("{before}{{\"uuid\": \"id-e\", \"par\n{after}{unfinished}"),
    );
    assert_eq!(
        texts(&world, &format!("claude:{ID}")),
        ["first ␛[31m", "-old\n+new\nedited", "second", DAMAGED, COMPACTED, "last"]
    );
    world.fails("status", 1, "no server");
    world.fails(&format!("transcript --conversation codex:{ID}"), 1, "there is no transcript");
}

#[test]
fn an_oversized_record_hides_nothing_else_and_a_missing_one_is_mentioned() {
    let world = World::new();
    let huge = format!("{{\"uuid\": \"id-c\", \"text\": \"{}\"}}\n", "x".repeat(33 << 20));
    let before = lines(&[record("id-b", Some("id-a"), "user", json!("id-b"))]);
    let after = lines(&[record("id-d", Some("id-c"), "user", json!("id-d"))]);
    world.write(format!(".claude/projects/folder/{ID}.jsonl"), &format!("{before}{huge}{after}"));
    assert_eq!(
        texts(&world, &format!("claude:{ID}")),
        ["Earlier messages are missing from the file.", "id-b", "A record here is too large to read.", "id-d"]
    );
}

#[test]
fn a_codex_conversation_spans_the_files_of_its_rewinds() {
    let world = World::new();
    let said = |text: &str| json!({"payload": {"type": "item_completed", "item": {"type": "UserMessage", "content": [{"text": text}]}}});
    let kept = lines(&[said("one")]);
    let folder = ".codex/sessions/2026/01/01";
    world.write(
        format!("{folder}/rollout-2026-01-01T00-00-00-{ID}.jsonl"),
        &format!("{kept}{}", lines(&[said("rewound")])),
    );
    let base = json!({"payload": {"history_base": {"thread_id": ID, "end_byte_offset": kept.len()}}});
    world.write(format!("{folder}/rollout-2026-01-01T00-00-01-{ID}_other.jsonl"), &lines(&[base, said("two")]));
    assert_eq!(texts(&world, &format!("codex:{ID}")), ["one", "two"]);
}

/// The texts of a Claude Code transcript with these lines.
fn shown_by_claude(text: &str) -> Vec<Value> {
    let world = World::new();
    world.write(format!(".claude/projects/folder/{ID}.jsonl"), text);
    texts(&world, &format!("claude:{ID}"))
}

/// Each record becomes the child of the one before it.
fn chained(mut records: Vec<Value>) -> String {
    for (number, record) in records.iter_mut().enumerate() {
        record["uuid"] = json!(format!("id-{number}"));
        record["parentUuid"] = json!(number.checked_sub(1).map(|parent| format!("id-{parent}")));
    }
    lines(&records)
}

fn user(text: &str) -> Value {
    record("", None, "user", json!(text))
}

fn call(id: &str) -> Value {
    json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": id}}])
}

fn result(id: &str) -> Value {
    json!([{"type": "tool_result", "tool_use_id": id, "content": id}])
}

#[test]
fn what_is_off_claudes_chain_shows_unless_it_was_rewound() {
    let text = lines(&[
        record("a", None, "user", json!("both")),
        record("b", Some("a"), "assistant", call("slow")),
        record("c", Some("b"), "assistant", call("quick")),
        record("d", Some("c"), "user", result("quick")),
        record("e", Some("b"), "user", result("slow")),
        json!({"uuid": "f", "parentUuid": "e", "type": "progress"}),
        record("g", Some("e"), "assistant", json!("beside a hook's progress")),
        record("h", Some("f"), "user", json!("rewound")),
        record("i", Some("h"), "assistant", call("rewound too")),
        record("j", Some("i"), "user", result("rewound too")),
        record("k", Some("f"), "user", json!("instead")),
        record("k", Some("f"), "user", json!("instead")),
        json!({"uuid": "l", "parentUuid": null, "isSidechain": true, "type": "user", "message": {"content": "aside"}}),
        json!({"uuid": "m", "parentUuid": "b", "type": "progress"}),
    ]);
    assert_eq!(shown_by_claude(&text), ["both", "slow", "quick", "beside a hook's progress", "instead"]);

    let from_the_start = [
        record("a", None, "user", json!("rewound")),
        record("b", None, "user", json!("anew")),
        record("c", Some("b"), "assistant", json!("reply")),
    ];
    assert_eq!(shown_by_claude(&lines(&from_the_start)), ["anew", "reply"]);
}

#[test]
fn a_parent_that_was_never_written_hides_nothing() {
    let text = lines(&[
        record("a", None, "user", json!("one")),
        record("b", Some("lost"), "user", json!("two")),
        json!({"uuid": "c", "parentUuid": null, "logicalParentUuid": "gone", "subtype": "compact_boundary"}),
        record("d", Some("c"), "user", json!("three")),
        json!({"uuid": "e", "parentUuid": null, "type": "progress"}),
        record("f", Some("e"), "user", json!("four")),
    ]);
    assert_eq!(shown_by_claude(&text), ["one", "two", COMPACTED, "three", "four"]);
}

#[test]
fn a_prompt_typed_during_a_turn_shows_once_however_it_was_recorded() {
    let queue =
        |operation: &str, text: &str| json!({"type": "queue-operation", "operation": operation, "content": text});
    let attached = json!({"type": "queued_command", "prompt": [{"type": "text", "text": "attached"}]});
    let text = lines(&[
        record("a", None, "user", json!("go")),
        queue("enqueue", "taken back"),
        queue("popAll", "taken back"),
        queue("enqueue", "only queued"),
        queue("remove", ""),
        record("b", Some("a"), "assistant", json!("working")),
        queue("enqueue", "attached"),
        queue("remove", ""),
        json!({"uuid": "c", "parentUuid": "b", "type": "attachment", "attachment": attached}),
    ]);
    assert_eq!(shown_by_claude(&text), ["go", "only queued", "working", "attached"]);
}

#[test]
fn commands_and_notices_show_as_the_cli_shows_them_and_a_command_can_be_a_title() {
    let world = World::new();
    let text = chained(vec![
        user("<command-name>/clear</command-name>\n  <command-args></command-args>"),
        user("<local-command-stdout></local-command-stdout>"),
        user(
            "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n\
            <command-args>123</command-args>",
        ),
        json!({"type": "system", "subtype": "local_command",
            "content": "<local-command-stdout>\x1b[?2026h\x1b[1mSet\x1b[22m</local-command-stdout>"}),
        user("<bash-input>ls</bash-input>"),
        user("<bash-stdout>a.rs</bash-stdout><bash-stderr>oops</bash-stderr>"),
        user("<task-notification><summary>It ended</summary></task-notification>"),
        user("<system-reminder>for the model</system-reminder>\n<div> is wrong"),
        record("", None, "user", json!([{"type": "image", "source": {}}])),
    ]);
    world.write(format!(".claude/projects/folder/{ID}.jsonl"), &text);
    assert_eq!(
        texts(&world, &format!("claude:{ID}")),
        ["/clear", "/fix 123", "Set", "!ls", "a.rs\noops", "It ended", "<div> is wrong", "[image]"]
    );
    assert_eq!(world.column("history", "/title"), ["/fix 123"]);
}

#[test]
fn half_an_emoji_a_torn_write_and_no_last_line_break_cost_no_whole_record() {
    let world = World::new();
    let cut = lines(&[record("a", None, "user", json!("cut HALF"))]).replace("HALF", r"\ud83d");
    let torn = r#"{"parentUuid":"a","mess{"parentUuid":"a","uuid":"b","type":"user","message":{"content":"after"}}"#;
    let last = record("c", Some("b"), "assistant", json!("last"));
    world.write(format!(".claude/projects/folder/{ID}.jsonl"), &format!("{cut}{torn}\n\n{last}"));
    assert_eq!(texts(&world, &format!("claude:{ID}")), ["cut \u{fffd}", DAMAGED, "after", "last"]);
    assert_eq!(world.column("history", "/title"), ["cut \u{fffd}"]);
}

fn rollout(id: &str) -> String {
    format!(".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{id}.jsonl")
}

fn meta(world: &World) -> Value {
    json!({"type": "session_meta", "payload": {"cwd": world.home, "source": "cli"}})
}

fn event(payload: Value) -> Value {
    json!({"type": "event_msg", "payload": payload})
}

fn sent(payload: Value) -> Value {
    json!({"type": "response_item", "payload": payload})
}

fn sent_message(role: &str, text: &str) -> Value {
    sent(json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}))
}

fn old_prompt(text: &str) -> Value {
    event(json!({"type": "user_message", "message": text}))
}

fn write_compressed(world: &World, name: &str, records: &[Value]) {
    let name = format!("{name}.zst");
    world.write(&name, "");
    std::fs::write(world.path(&name), compress_to_vec(lines(records).as_bytes(), CompressionLevel::Fastest)).unwrap();
}

#[test]
fn a_rollout_of_an_earlier_codex_is_listed_and_read_with_its_calls_and_rewinds() {
    let world = World::new();
    let shell = json!({"command": ["bash", "-lc", "ls"]}).to_string();
    let listing = json!({"output": "a.rs\n", "metadata": {"exit_code": 0}}).to_string();
    let patch = "*** Begin Patch\n*** Update File: a.rs\n-old\n+new\n*** End Patch";
    let before = lines(&[
        meta(&world),
        sent_message("user", "<environment_context>"),
        sent_message("user", "one"),
        old_prompt("one"),
        sent(json!({"type": "function_call", "name": "shell", "arguments": shell, "call_id": "a"})),
        sent(json!({"type": "custom_tool_call", "name": "apply_patch", "input": patch, "call_id": "b"})),
        sent(json!({"type": "function_call_output", "call_id": "a", "output": listing})),
        event(json!({"type": "agent_message", "message": "done"})),
        sent_message("assistant", "done"),
    ]);
    let after = lines(&[
        old_prompt("rewound"),
        event(json!({"type": "agent_message", "message": "rewound too"})),
        event(json!({"type": "thread_rolled_back", "num_turns": 1})),
        event(json!({"type": "context_compacted"})),
        event(json!({"type": "item_completed", "item": {"type": "FromTheFuture"}})),
    ]);
    world.write(rollout(ID), &format!("{before}\0\0\0\n{after}"));
    assert_eq!(world.column("history", "/title"), ["one"]);
    assert_eq!(
        texts(&world, &format!("codex:{ID}")),
        ["one", "a.rs", "-old\n+new", "done", DAMAGED, COMPACTED, "[FromTheFuture]"]
    );
    assert_eq!(world.column(&format!("transcript --conversation codex:{ID}"), "/title")[1..3], ["Run ls", "Edit a.rs"]);

    let no_events = [("user", "<environment_context>"), ("user", "bare"), ("assistant", "reply")];
    let no_events = no_events.map(|(role, text)| sent_message(role, text));
    world.write(rollout(ID), &(lines(&[meta(&world)]) + &lines(&no_events)));
    assert_eq!(world.column("history", "/title"), ["bare"]);
    assert_eq!(texts(&world, &format!("codex:{ID}")), ["bare", "reply"]);
}

#[test]
fn a_compressed_rollout_is_listed_and_read_also_as_the_base_of_a_fork() {
    const FORK: &str = "00000000-0000-4000-8000-000000000002";
    let world = World::new();
    let shared = [meta(&world), sent_message("developer", &"long ".repeat(100_000)), old_prompt("one")];
    write_compressed(&world, &rollout(ID), &[&shared[..], &[old_prompt("two")]].concat());
    assert_eq!(world.column("history", "/title"), ["one"]);
    assert_eq!(texts(&world, &format!("codex:{ID}")), ["one", "two"]);

    let mut fork = meta(&world);
    fork["payload"]["history_base"] = json!({"thread_id": ID, "end_byte_offset": lines(&shared).len()});
    write_compressed(&world, &rollout(FORK), &[fork, old_prompt("forked")]);
    assert_eq!(texts(&world, &format!("codex:{FORK}")), ["one", "forked"]);

    world.write(rollout(ID), &lines(&[meta(&world), old_prompt("unpacked")]));
    assert_eq!(texts(&world, &format!("codex:{ID}")), ["unpacked"]);
    world.write(format!("{}.zst", rollout(FORK)), "not zstd");
    assert_eq!(texts(&world, &format!("codex:{FORK}")), [DAMAGED]);
}

#[test]
fn the_view_opens_from_history_at_the_end_and_searches_unfolds_and_copies() {
    let world = World::new();
    let call = json!([{"type": "tool_use", "id": "call", "name": "Write", "input": {"file_path": "a.rs", "content": "a needle"}}]);
    let content = |number: usize| match number {
        1 => call.clone(),
        999 => json!("Some **bold** words\n\n```sh\nls -l\n```"),
        _ => json!(format!("message {number}")),
    };
    let message = |number: usize| {
        let parent = number.checked_sub(1).map(|parent| format!("id-{parent}"));
        let role = if number.is_multiple_of(2) { "user" } else { "assistant" };
        record(&format!("id-{number}"), parent.as_deref(), role, content(number))
    };
    world.write(format!(".claude/projects/folder/{ID}.jsonl"), &lines(&(0..1000).map(message).collect::<Vec<_>>()));
    world.ok("new -d");
    let host = world.attach(45, 30);
    host.chord("h");
    host.shows("message 0");
    host.send("\x14");
    host.shows("Some bold words");
    host.send("\x0f");
    host.receives(&format!("52;c;{}", base64::engine::general_purpose::STANDARD.encode("ls -l\n")));
    host.send("\x12NEEDLE");
    host.shows("+a needle");
    host.shows("The conversation begins here.");
    host.send("\x07\t");
    host.shows("▸ Write a.rs  1 line");
    host.send("\x07");
    host.shows("History");
}

#[test]
fn a_phone_reads_and_answers_a_sleeping_agent_and_resizes_nothing() {
    let world = World::new();
    let pane = world.agent("codex");
    world.prompt(&pane, "one");
    world.ok(&format!("sleep -t {pane}"));
    let desk = world.attach(120, 40);
    desk.shows("sleeping");
    let phone = world.attach(45, 30);
    desk.chord("z");
    crate::world::until_eq(|| world.pane(&pane)["cols"].clone(), 120);
    phone.chord("t");
    phone.shows("Transcript");
    phone.shows("› one");
    phone.send("--two\x1b[200~\rlines\x1b[201~\r");
    phone.shows("› --two");
    crate::world::until_eq(|| world.logged("turn").pop().unwrap()["prompt"].clone(), "--two\nlines");
    assert_eq!(world.pane(&pane)["cols"], 120);
}
