use serde_json::json;

use super::{FACTS, Gemini};
use crate::agents::transcript::Role;
use crate::agents::trials::{Trial, rows};
use crate::agents::{OnScreen, Resume, Shown};

const GEMINI: Trial = Trial(FACTS.provider);

fn under(status: &str) -> String {
    format!("{status}\n▄▄▄▄▄▄▄▄\n >   Type your message or @path/to/file\n▀▀▀▀▀▀▀▀\n workspace (/directory)")
}

#[test]
fn a_mode_that_was_left_does_not_come_back_in_any_layout() {
    for (status, flag) in [
        ("────────\n Shift+Tab to accept edits     1 GEMINI.md file", "--approval-mode=default"),
        ("────────\n Shift+Tab to accept edits\n\n  1 GEMINI.md file", "--approval-mode=default"),
        ("────────\n plan Shift+Tab to manual\n", "--approval-mode=plan"),
        (" ● plan\n", "--approval-mode=plan"),
        (" ● auto edit", "--approval-mode=auto_edit"),
        ("✦ A reply\n", "--approval-mode=default"),
        ("✦ A reply\n          press tab twice for more", "--approval-mode=default"),
    ] {
        assert_eq!(GEMINI.flags_after("-y", &under(status), None), flag, "{status}");
    }
}

#[test]
fn neither_the_conversation_nor_a_spinner_names_a_mode() {
    assert_eq!(GEMINI.mode_on(&under("✦ A reply\n  ────────\n  YOLO Ctrl+Y\n")).as_deref(), Some("default"));
    assert_eq!(GEMINI.mode_on(&under(" ⠋ Thinking... (esc to cancel, 1s)")), None);
}

#[test]
fn its_state_is_read_with_no_title() {
    let state = |screen: &str| Gemini.shown_state(&rows(screen), "");
    assert_eq!(state(&under(" YOLO Ctrl+Y")), Some(Shown::Ready));
    assert_eq!(state(&under(" ⠋ Thinking... (esc to cancel, 1s)")), Some(Shown::Working));
    assert_eq!(state("╭────\n│ Do you trust this folder?\n│ ● 1. Trust folder\n╰────"), Some(Shown::Asking));
    assert_eq!(state(&under("⠼ Resuming session...\n\n\n────────\n YOLO Ctrl+Y")), None);
    assert_eq!(state("▄▄▄▄▄▄▄▄\n > an earlier prompt\n▀▀▀▀▀▀▀▀"), None);
}

#[test]
fn its_prompt_and_its_choice_of_conversation_are_given_once() {
    let read = GEMINI.arguments("-m flash -y 'fix it'");
    assert_eq!(read.flags, ["-m", "flash", "-y"]);
    assert_eq!(read.prompt.as_deref(), Some("fix it"));
    assert_eq!(GEMINI.arguments("--resume -y").resume, Resume::Latest);
    assert!(matches!(GEMINI.arguments("-r 5").resume, Resume::Picker(_)));
    assert!(GEMINI.arguments("mcp list").passes_through);
}

#[test]
fn a_saved_account_inherits_no_login_to_fall_back_on() {
    assert!(FACTS.overrides_login("GOOGLE_APPLICATION_CREDENTIALS"));
}

#[test]
fn a_transcript_leaves_out_what_was_rewound() {
    let records = [
        json!({"sessionId": "s"}),
        json!({"id": "1", "type": "user", "content": [{"text": "<session_context>"}]}),
        json!({"id": "2", "type": "user", "content": [{"text": "one"}]}),
        json!({"id": "3", "type": "gemini", "content": "draft"}),
        json!({"id": "3", "type": "gemini", "content": "reply"}),
        json!({"id": "4", "type": "user", "content": [{"text": "two"}]}),
        json!({"$rewindTo": "4"}),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, records.map(|record| format!("{record}\n")).concat() + "{\"id\": \"half").unwrap();
    assert_eq!(GEMINI.messages(file.path()), [(Role::User, "one".into()), (Role::Agent, "reply".into())]);
}
