use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{FACTS, hooks};
use crate::accounts::SessionSettings;
use crate::agents::Resume;
use crate::agents::boxed_dialog::edit_question;
use crate::agents::transcript::Role;
use crate::agents::trials::Trial;
use crate::protocol::RunId;
use crate::protocol::message::HookEvent;
use crate::protocol::question::Question;

const COPILOT: Trial = Trial(FACTS.provider);

fn over(footer: &str) -> String {
    format!("────────\n❯\n────────\n {footer}")
}

fn dialog(subject: &str, question: &str) -> String {
    format!("╭────\n│ ╭──\n│ │ {subject} │ │\n│ ╰──\n│ {question}\n│ ❯ 1. Yes\n│   2. Yes, and more\n│   3. No\n╰────")
}

fn transcript(records: &[Value]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, records.iter().map(|record| record.to_string() + "\n").collect::<String>()).unwrap();
    file
}

#[test]
fn what_was_left_before_the_first_turn_does_not_come_back() {
    let after = |footer: &str| COPILOT.flags_after("--autopilot --yolo", &over(footer), None);
    assert_eq!(after("← open sidebar · Plan · Manual Approval · / commands"), "--mode=plan");
    assert_eq!(after("Interactive · Manual App Mock"), "--mode=interactive");
    assert_eq!(after("Autopilot · Allow All · / commands"), "--mode=autopilot --yolo");
    assert_eq!(after("Autopilot (limited) · Assisted Permissions"), "--mode=autopilot");
}

#[test]
fn a_flag_that_allows_all_tools_stays_until_the_user_chooses_a_policy() {
    let screen = over("Interactive · Manual Approval");
    let after = |record| COPILOT.flags_after("--allow-all-tools", &screen, Some(transcript(&[record]).path()));
    let mention = json!({"type": "user.message", "data": {"content": "session.permissions_changed"}});
    assert_eq!(after(mention), "--allow-all-tools");
    assert_eq!(after(json!({"type": "session.permissions_changed"})), "");
}

#[test]
fn a_reset_takes_back_what_flags_allowed_also_once_its_notice_has_scrolled_away() {
    let screen = over("Interactive · Manual Approval");
    let notice = " ● Session tool and exact-path approvals, allow-all/auto mode, and autopilot   ┃\n   \
        permission state have been reset. Saved approvals for this location were    ┃";
    let at_reset = COPILOT.mode_on(&format!("{notice}\n{screen}"));
    let later = COPILOT.mode_after(at_reset.as_deref(), &over("Plan · Manual Approval"));
    let last_had = SessionSettings { permission_mode: later, ..SessionSettings::default() };
    let flags = "--allow-all-tools --allow-tool write shell --deny-tool=url";
    assert_eq!(COPILOT.flags_for(flags, &last_had, None), "--mode=plan --deny-tool=url");
    let reply = format!(" ● Session tool and cache code are in one file.\n{screen}");
    assert_eq!(COPILOT.flags_after(flags, &reply, None), format!("--mode=interactive {flags}"));
}

#[test]
fn a_dialog_that_asks_more_than_the_request_is_left_to_the_pane() {
    let command = Question::permission("touch x".into());
    assert!(COPILOT.find(&command, &dialog("touch x", "Do you want to run this command?")).is_some());
    assert!(COPILOT.find(&command, &dialog("touch y", "Do you want to run this command?")).is_none());
    let wrapped = "Do you want to run this command outside │\n│ the sandbox?";
    assert!(COPILOT.find(&command, &dialog("touch x", wrapped)).is_none());

    let edit = edit_question("/a/notes.txt", "+line");
    assert!(COPILOT.find(&edit, &dialog("+line", "Do you want to write notes.txt?")).is_some());
    assert!(COPILOT.find(&edit, &dialog("+line", "Do you want to edit notes.txt outside the sandbox?")).is_none());
    assert!(COPILOT.find(&edit, &dialog("+line", "Do you want to delete notes.txt?")).is_none());
}

#[test]
fn only_a_limit_of_the_account_counts_as_one() {
    let event = |code: &str| {
        let message = json!({"code": code, "message": "No."}).to_string();
        let payload = json!({"hook_event_name": "ErrorOccurred", "session_id": "s", "error": {"message": message}});
        hooks::read(RunId(1), &payload).unwrap().event
    };
    for code in ["quota_exceeded", "additional_spend_limit_reached", "user_weekly_rate_limited"] {
        assert_eq!(event(code), HookEvent::HitLimit, "{code}");
    }
    for code in ["session_quota_exceeded", "user_model_rate_limited"] {
        assert_eq!(event(code), HookEvent::TurnFailed, "{code}");
    }
}

#[test]
fn its_prompt_and_its_choice_of_conversation_are_given_once() {
    let read = COPILOT.arguments("--deny-tool a b -i 'fix it' -n name --continue");
    assert_eq!(read.flags, ["--deny-tool", "a", "b"]);
    assert_eq!(read.prompt.as_deref(), Some("fix it"));
    assert_eq!(read.resume, Resume::Latest);
    assert!(matches!(COPILOT.arguments("--resume='my feature'").resume, Resume::Picker(_)));
    assert!(COPILOT.arguments("mcp list").passes_through);
}

#[test]
fn a_transcript_has_each_call_with_its_result_and_nothing_of_a_sub_agent() {
    let file = transcript(&[
        json!({"type": "user.message", "data": {"content": "one"}}),
        json!({"type": "tool.execution_start", "data": {"toolCallId": "c", "toolName": "bash"}}),
        json!({"type": "assistant.message", "agentId": "helper", "data": {"content": "aside"}}),
        json!({"type": "tool.execution_complete", "data": {"toolCallId": "c", "result": {"content": "output"}}}),
        json!({"type": "assistant.message", "data": {"content": "reply"}}),
    ]);
    let wanted = [(Role::User, "one".into()), (Role::Tool, "output".into()), (Role::Agent, "reply".into())];
    assert_eq!(COPILOT.messages(file.path()), wanted);
}
