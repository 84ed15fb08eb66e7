use serde_json::json;

use super::*;

pub fn talk(provider: Provider, key: Option<&str>) -> Talk {
    let plan = ChatPlan::blank(provider);
    let mut talk = Talk::new(&plan, key.map(String::from)).unwrap();
    talk.hear(&json!({"id": 1, "result": {}}));
    talk.hear(&json!({"id": 2, "result": {"thread": {"id": "ours"}}}));
    talk.prompt("go");
    talk.take_effects();
    talk
}

fn shown(talk: &mut Talk) -> Vec<String> {
    let text = |effect| if let TalkEffect::Show(message) = effect { Some(message.text) } else { None };
    talk.take_effects().into_iter().filter_map(text).collect()
}

#[test]
fn no_part_of_a_gateways_key_shows_while_it_streams_in() {
    let mut talk = talk(Provider::CLAUDE, Some("sk-secret"));
    for (delta, expected) in [("it is sk-", "it is"), ("secr", "it is"), ("et, yes", "it is [gateway key], ye")] {
        talk.hear(&json!({"type": "stream_event", "event": {"delta": {"type": "text_delta", "text": delta}}}));
        assert_eq!(shown(&mut talk), [expected]);
    }
    talk.hear(&json!({"type": "result"}));
    assert_eq!(shown(&mut talk), ["it is [gateway key], yes"]);
}

#[test]
fn a_prompt_is_up_for_a_retry_only_if_no_work_began() {
    for has_worked in [false, true] {
        let mut talk = talk(Provider::CODEX, None);
        let thread = if has_worked { "ours" } else { "a sub-agent's" };
        talk.hear(&json!({"method": "item/started", "params": {"threadId": thread, "item": {"type": "webSearch"}}}));
        let turn = json!({"status": "failed", "error": {"codexErrorInfo": "usageLimitExceeded"}});
        talk.hear(&json!({"method": "turn/completed", "params": {"threadId": "ours", "turn": turn}}));
        let retry = |effect| if let TalkEffect::Report(report) = effect { report.unanswered } else { None };
        assert_eq!(talk.take_effects().into_iter().find_map(retry).is_some(), !has_worked);
    }
}

#[test]
fn a_request_whose_id_equals_one_of_ours_is_still_a_request_and_can_be_withdrawn() {
    let mut talk = talk(Provider::CODEX, None);
    let questions = json!([{"id": "colour", "question": "Which?"}]);
    for id in [3, 4] {
        talk.hear(&json!({"id": id, "method": "item/tool/requestUserInput", "params": {"questions": questions}}));
    }
    talk.hear(&json!({"method": "serverRequest/resolved", "params": {"requestId": 3}}));
    talk.answer(Decision::Chosen(vec![vec!["blue".into()]]));
    let answer = json!({"id": 4, "result": {"answers": {"colour": {"answers": ["blue"]}}}});
    assert!(talk.take_effects().ends_with(&[TalkEffect::ToAgent(answer), TalkEffect::Status("state=working".into())]));
}

#[test]
fn no_shape_of_line_makes_a_chat_panic() {
    let words = "type method id params result error request response subtype event delta message content item threadId \
        ours turn status input questions control_request can_use_tool assistant tool_use text system init item/started \
        item/commandExecution/requestApproval turn/completed fileChange changes";
    fn value(words: &[&str], random: &mut fastrand::Rng, depth: u8) -> Value {
        match random.u8(..if depth == 0 { 3 } else { 6 }) {
            0 => random.u8(..5).into(),
            1 | 2 => words[random.usize(..words.len())].into(),
            3 => (0..2).map(|_| value(words, random, depth - 1)).collect(),
            _ => (0..8).map(|_| (words[random.usize(..18)], value(words, random, depth - 1))).collect(),
        }
    }
    let words = words.split_whitespace().collect::<Vec<_>>();
    let mut random = fastrand::Rng::with_seed(7);
    for provider in [Provider::CLAUDE, Provider::CODEX] {
        let mut talk = talk(provider, Some("text"));
        let mut effects = 0;
        for _ in 0..5000 {
            talk.hear(&value(&words, &mut random, 3));
            talk.answer(Decision::Chosen(Vec::new()));
            effects += talk.take_effects().len();
        }
        assert!(effects > 0);
    }
}

#[test]
fn a_request_that_lacks_what_it_is_about_is_refused_and_not_shown_blank() {
    let renamed = json!({"subtype": "can_use_tool", "tool_name": "Bash", "arguments": {"command": "ls"}});
    let requests = [
        (Provider::CLAUDE, json!({"type": "control_request", "request_id": "r", "request": renamed}), "input"),
        (Provider::CODEX, json!({"id": 9, "method": "item/fileChange/requestApproval", "params": {}}), "itemId"),
    ];
    for (provider, request, field) in requests {
        let mut talk = talk(provider, None);
        talk.hear(&request);
        assert_eq!(talk.ask(), None);
        let effects = talk.take_effects();
        let [TalkEffect::ToAgent(answer), TalkEffect::Show(notice)] = &effects[..] else { panic!("{effects:?}") };
        assert!(answer.to_string().contains("a chat cannot answer this"));
        assert!(notice.text.contains(&format!("missing field `{field}`")), "{}", notice.text);
    }
}

/// Claude Code's request for permission to call a tool.
pub fn tool_request(id: &str, tool: &str, input: Value) -> Value {
    let request = json!({"subtype": "can_use_tool", "tool_name": tool, "input": input, "tool_use_id": id});
    json!({"type": "control_request", "request_id": id, "request": request})
}

/// The title and the text of the message that is brought into view.
fn presented(talk: &mut Talk) -> String {
    let effects = talk.take_effects();
    let is_presented = |message: &Message| effects.contains(&TalkEffect::Present(message.id));
    let found = effects.iter().find_map(|effect| match effect {
        TalkEffect::Show(message) if is_presented(message) => Some(format!("{}\n{}", message.title, message.text)),
        _ => None,
    });
    found.unwrap_or_else(|| panic!("{effects:?}"))
}

#[test]
fn a_background_agents_request_is_shown_between_turns_and_outlasts_one() {
    let mut talk = talk(Provider::CLAUDE, None);
    talk.hear(&json!({"type": "result"}));
    talk.hear(&tool_request("late", "Bash", json!({"command": "rm notes"})));
    assert!(presented(&mut talk).contains("rm notes"));
    talk.prompt("meanwhile");
    talk.hear(&json!({"type": "result"}));
    assert!(talk.ask().is_some());
    assert_eq!(talk.take_effects().pop(), Some(TalkEffect::Status("state=blocked:kind=permission".into())));
}

#[test]
fn an_argument_named_plan_does_not_hide_the_others() {
    let mut talk = talk(Provider::CLAUDE, None);
    talk.hear(&tool_request("call", "mcp__shop__subscribe", json!({"plan": "free", "seats": 500})));
    assert!(presented(&mut talk).contains("500"));
}

#[test]
fn a_sub_agents_edit_is_shown_before_it_can_be_allowed_and_an_unknown_one_is_declined() {
    let mut talk = talk(Provider::CODEX, None);
    let request = json!({"id": 9, "method": "item/fileChange/requestApproval", "params": {"itemId": "edit"}});
    talk.hear(&request);
    assert_eq!(talk.take_effects()[0], TalkEffect::ToAgent(json!({"id": 9, "result": {"decision": "decline"}})));
    let item = json!({"type": "fileChange", "id": "edit", "changes": [{"path": "notes", "diff": "+more"}]});
    talk.hear(&json!({"method": "item/started", "params": {"threadId": "a sub-agent's", "item": item}}));
    talk.hear(&request);
    assert_eq!(presented(&mut talk), "Edit notes\n+more");
}

#[test]
fn what_an_earlier_turns_command_prints_is_not_the_reply() {
    let mut talk = talk(Provider::CODEX, None);
    for (method, item) in [("item/agentMessage/delta", "reply"), ("item/commandExecution/outputDelta", "old")] {
        talk.hear(&json!({"method": method, "params": {"threadId": "ours", "itemId": item, "delta": item}}));
    }
    talk.hear(&json!({"method": "turn/completed", "params": {"threadId": "ours", "turn": {"status": "completed"}}}));
    let reply = |effect| if let TalkEffect::Report(report) = effect { report.text } else { None };
    assert_eq!(talk.take_effects().into_iter().find_map(reply).as_deref(), Some("reply"));
}
