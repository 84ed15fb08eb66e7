//! Reading conversations: `transcript`, and the view.

use base64::Engine;
use serde_json::{Value, json};

use crate::world::World;

const ID: &str = "00000000-0000-4000-8000-000000000001";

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
    let unfinished = record("id-h", Some("id-g"), "user", json!("not yet"));
    world.write(
        format!(".claude/projects/folder/{ID}.jsonl"),
        &format!("{before}{{\"uuid\": \"id-e\", \"par\n{after}{unfinished}"),
    );
    assert_eq!(
        texts(&world, &format!("claude:{ID}")),
        ["first ␛[31m", "-old\n+new\nedited", "second", "The conversation was compacted.", "last"]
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
    assert_eq!(texts(&world, &format!("claude:{ID}")), ["Earlier messages are missing from the file.", "id-b", "id-d"]);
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
