//! Claude Code's stream-json.

use serde_json::{Value, json};

use super::WINDOWS;
use super::messages::tool_call;
use crate::agents::chat_protocol::{
    Ask, ChatPlan, Conclusion, Decision, Dialect, HOLDS_KEY, Happening, Model, Outgoing, holds, items_of, questions_in,
    text_of,
};
use crate::agents::from_unix_seconds;
use crate::agents::transcript::{Message, Role, all_text};
use crate::protocol::message::{ModelChoice, UsageWindow};

pub const FLAGS: [&str; 9] = [
    "-p",
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--verbose",
    "--include-partial-messages",
    "--permission-prompt-tool",
    "stdio",
];
/// For these tools, these fields are plain from the title and the diff. With any other, the whole input is shown when it asks.
const PLAIN_TOOLS: [&str; 4] = ["Bash", "Edit", "Write", "Read"];
const PLAIN_FIELDS: [&str; 7] =
    ["command", "description", "timeout", "file_path", "old_string", "new_string", "content"];

#[derive(Default)]
pub struct StreamJson {
    gateway_key: Option<String>,
    choice: ModelChoice,
    requests: u64,
    /// How many blocks of text have been finished. The next one's deltas and its whole come under that number.
    texts: u64,
    was_rejected: bool,
    /// An interrupt that comes before the CLI has begun the turn does nothing, so it is sent again.
    owes_interrupt: bool,
}

impl StreamJson {
    pub fn new(plan: &ChatPlan, gateway_key: Option<String>) -> Self {
        Self { gateway_key, choice: plan.choice.clone(), ..Self::default() }
    }
    fn control(&mut self, request: Value, out: &mut Outgoing) {
        self.requests += 1;
        let id = format!("{}-{}", text_of(&request["subtype"]), self.requests);
        out.send(json!({"type": "control_request", "request_id": id, "request": request}));
    }

    fn on_response(&mut self, response: &Value, out: &mut Outgoing) {
        let model = |model: &Value| Model {
            id: text_of(&model["value"]),
            description: text_of(&model["description"]),
            efforts: items_of(&model["supportedEffortLevels"]).map(text_of).collect(),
        };
        match (text_of(&response["request_id"]).starts_with("initialize"), response["error"].as_str()) {
            (true, Some(why)) => out.tell(Happening::Fatal(why.into())),
            (false, Some(why)) => out.tell(Happening::Notice(why.into())),
            (true, None) => {
                out.tell(Happening::Models(items_of(&response["response"]["models"]).map(model).collect()));
                out.tell(Happening::Ready);
            }
            (false, None) => {}
        }
    }

    fn on_request(&mut self, line: &Value, out: &mut Outgoing) {
        let request = &line["request"];
        let name = text_of(&request["tool_name"]);
        let input = &request["input"];
        let call = text_of(&request["tool_use_id"]);
        match request["subtype"].as_str() {
            Some("can_use_tool") => {
                let questions = if name == "AskUserQuestion" { questions_in(&input["questions"]) } else { Vec::new() };
                let message = match PLAIN_TOOLS.contains(&name.as_str()) || !questions.is_empty() {
                    true => {
                        let is_news = |(field, value): &(&String, &Value)| {
                            questions.is_empty() && !PLAIN_FIELDS.contains(&field.as_str()) && **value != false
                        };
                        let others = input
                            .as_object()
                            .into_iter()
                            .flatten()
                            .filter(is_news)
                            .map(|(field, value)| format!("{field}: {value}\n"));
                        let call = tool_call(0, &json!({"name": name, "input": input}), String::new());
                        Message { text: others.chain([call.text.clone()]).collect(), ..call }
                    }
                    false => {
                        Message::tool(0, name, input["plan"].as_str().map_or(format!("{input:#}\n"), String::from))
                    }
                };
                out.tell(Happening::Said(call.clone(), message));
                out.tell(Happening::Asked(Ask { request: line.clone(), call, questions }));
            }
            Some("hook_callback") if self.gateway_key.as_ref().is_some_and(|key| holds(&input["tool_input"], key)) => {
                let verdict = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": HOLDS_KEY});
                respond(line, json!({"hookSpecificOutput": verdict}), out);
                out.tell(Happening::Notice(HOLDS_KEY.into()));
            }
            Some("hook_callback") => respond(line, json!({}), out),
            _ => {
                let response =
                    json!({"subtype": "error", "request_id": line["request_id"], "error": "a chat cannot answer this"});
                out.send(json!({"type": "control_response", "response": response}));
            }
        }
    }

    fn on_system(&mut self, line: &Value, out: &mut Outgoing) {
        let task = |is_running| Happening::Task { id: text_of(&line["task_id"]), is_running };
        match line["subtype"].as_str() {
            Some("init") => {
                out.happenings
                    .extend(text_of(&line["session_id"]).parse().ok().map(|id| Happening::Identified(id, None)));
                out.tell(Happening::TurnBegan);
                if self.owes_interrupt {
                    self.interrupt(out);
                }
            }
            Some("compact_boundary") => out.tell(Happening::Notice("The conversation was compacted.".into())),
            Some("task_started") => out.tell(task(true)),
            Some("task_notification") => out.tell(task(false)),
            _ => {}
        }
    }

    fn on_block(&mut self, block: &Value, is_agents: bool, out: &mut Outgoing) {
        match block["type"].as_str() {
            Some("text") if is_agents => {
                out.tell(Happening::Said(
                    self.texts.to_string(),
                    Message::new(0, Role::Agent, text_of(&block["text"])),
                ));
                self.texts += 1;
            }
            Some("tool_use") => out.tell(Happening::Said(text_of(&block["id"]), tool_call(0, block, String::new()))),
            Some("tool_result") => {
                out.tell(Happening::Added(text_of(&block["tool_use_id"]), all_text(&block["content"])))
            }
            _ => {}
        }
    }

    fn ending(&mut self, result: &Value) -> Conclusion {
        self.owes_interrupt = false;
        let was_rejected = std::mem::take(&mut self.was_rejected);
        let errors = || items_of(&result["errors"]).map(text_of).collect::<Vec<_>>().join("\n");
        let why = result["result"].as_str().map_or_else(errors, String::from);
        match () {
            () if text_of(&result["terminal_reason"]).starts_with("aborted") => Conclusion::Interrupted,
            () if result["is_error"] != true => Conclusion::Finished,
            () if result["api_error_status"] == 429
                && (was_rejected || result["api_error"] == "usage_limit_reached") =>
            {
                Conclusion::Limited(why)
            }
            () => Conclusion::Failed(why),
        }
    }
}

fn respond(request: &Value, response: Value, out: &mut Outgoing) {
    let response = json!({"subtype": "success", "request_id": request["request_id"], "response": response});
    out.send(json!({"type": "control_response", "response": response}));
}

/// Here a window's use is a fraction, and can be over one.
fn windows(info: &Value) -> Vec<UsageWindow> {
    let window = |(name, minutes): (&str, u64)| {
        let window = &info["unifiedWindows"][name];
        let percent = window["utilization"].as_f64().map(|used| ((used * 1000.0).round() / 10.0).min(100.0));
        UsageWindow::checked(percent, Some(minutes), from_unix_seconds(&window["resetsAt"]))
    };
    WINDOWS.into_iter().filter_map(window).collect()
}

impl Dialect for StreamJson {
    fn open(&mut self, out: &mut Outgoing) {
        // A tool that needs no permission is never asked about, so only a hook sees every call.
        let hooks = self.gateway_key.as_ref().map(|_| json!({"PreToolUse": [{"hookCallbackIds": ["key"]}]}));
        let mut request = json!({"subtype": "initialize"});
        hooks.into_iter().for_each(|hooks| request["hooks"] = hooks);
        self.control(request, out);
    }

    fn hear(&mut self, line: &Value, out: &mut Outgoing) {
        match line["type"].as_str().unwrap_or_default() {
            "control_response" => self.on_response(&line["response"], out),
            "control_request" => self.on_request(line, out),
            "control_cancel_request" => out.tell(Happening::Withdrawn(line["request_id"].clone())),
            // A sub-agent's own messages, and an error that the result will repeat.
            _ if line["parent_tool_use_id"].is_string() || line["is_api_error_message"] == true => {}
            "system" => self.on_system(line, out),
            "stream_event" if line["event"]["delta"]["type"] == "text_delta" => {
                out.tell(Happening::Added(self.texts.to_string(), text_of(&line["event"]["delta"]["text"])))
            }
            role @ ("assistant" | "user") => {
                items_of(&line["message"]["content"]).for_each(|block| self.on_block(block, role == "assistant", out))
            }
            "rate_limit_event" => {
                self.was_rejected = line["rate_limit_info"]["status"] == "rejected";
                out.tell(Happening::Usage(windows(&line["rate_limit_info"])));
            }
            "result" => out.tell(Happening::TurnEnded(self.ending(line))),
            _ => {}
        }
    }

    fn prompt(&mut self, text: &str, out: &mut Outgoing) {
        out.send(json!({"type": "user", "message": {"role": "user", "content": text}, "origin": {"kind": "human"}}));
    }

    fn answer(&mut self, request: &Value, answer: Decision, out: &mut Outgoing) {
        let mut input = request["request"]["input"].clone();
        match (answer, input.as_object_mut()) {
            (Decision::Deny(why), _) => return respond(request, json!({"behavior": "deny", "message": why}), out),
            (Decision::Chosen(chosen), Some(fields)) => {
                let questions = questions_in(&request["request"]["input"]["questions"]).into_iter();
                let answers = questions.zip(chosen).map(|(question, labels)| (question.text, labels.join(", ")));
                fields.insert("answers".into(), answers.collect());
            }
            _ => {}
        }
        respond(request, json!({"behavior": "allow", "updatedInput": input}), out);
    }

    fn interrupt(&mut self, out: &mut Outgoing) {
        self.owes_interrupt = true;
        self.control(json!({"subtype": "interrupt"}), out);
    }

    fn choose(&mut self, choice: &ModelChoice, out: &mut Outgoing) {
        let before = std::mem::replace(&mut self.choice, choice.clone());
        if choice.model != before.model {
            self.control(json!({"subtype": "set_model", "model": choice.model}), out);
        }
        if choice.effort != before.effort {
            self.control(json!({"subtype": "apply_flag_settings", "settings": {"effortLevel": choice.effort}}), out);
        }
    }

    fn request_id<'a>(&self, request: &'a Value) -> &'a Value {
        &request["request_id"]
    }
}
