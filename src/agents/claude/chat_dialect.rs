//! Claude Code's stream-json.

use serde::Deserialize;
use serde_json::{Value, json};

use super::messages::tool_call;
use super::requests::ToolRequest;
use super::usage::{EventWindow, PlanWindows};
use crate::agents::chat_protocol::{
    Ask, ChatPlan, Conclusion, Decision, Dialect, HOLDS_KEY, Happening, Model, Outgoing, holds, items_of, text_of,
    unreadable,
};
use crate::agents::transcript::{Message, Role, all_text};
use crate::protocol::message::ModelChoice;

/// These start the CLI in its structured mode.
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
const NO_ID: &str = "Claude Code gave the conversation no id, so a restart may not bring it back.";

/// A `hook_callback` request, which comes before each tool call of a gateway's chat.
#[derive(Deserialize)]
struct HookCallback {
    input: CallToCome,
}

#[derive(Deserialize)]
struct CallToCome {
    tool_input: Value,
}

/// The `rate_limit_info` of a `rate_limit_event`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RateLimitInfo {
    status: String,
    unified_windows: Option<PlanWindows<EventWindow>>,
}

/// The `result` that ends a turn.
#[derive(Deserialize)]
struct TurnResult {
    #[serde(default)]
    is_error: bool,
    terminal_reason: Option<String>,
    api_error_status: Option<u16>,
    api_error: Option<String>,
    result: Option<String>,
    errors: Option<Vec<String>>,
}

/// One chat's side of the protocol.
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

    fn on_response(response: &Value, out: &mut Outgoing) {
        let model = |model: &Value| Model {
            id: text_of(&model["value"]),
            description: text_of(&model["description"]),
            efforts: items_of(&model["supportedEffortLevels"]).map(text_of).collect(),
        };
        let is_opening = text_of(&response["request_id"]).starts_with("initialize");
        match response["error"].as_str() {
            Some(why) if is_opening => out.tell(Happening::Fatal(why.into())),
            Some(why) => out.tell(Happening::Notice(why.into())),
            None if is_opening => {
                out.tell(Happening::Models(items_of(&response["response"]["models"]).map(model).collect()));
                out.tell(Happening::Ready);
            }
            None => {}
        }
    }

    fn on_request(&self, line: &Value, out: &mut Outgoing) {
        match line["request"]["subtype"].as_str() {
            Some("can_use_tool") => {
                if let Err(error) = ask_about_tool(line, out) {
                    out.tell(Happening::Notice(unreadable("a request to use a tool", &error)));
                    refuse(line, out);
                }
            }
            Some("hook_callback") => match self.objection_to_call(&line["request"]) {
                Some(why) => {
                    let verdict = json!({
                        "hookEventName": "PreToolUse",
                        "permissionDecision": "deny",
                        "permissionDecisionReason": why,
                    });
                    respond(line, json!({"hookSpecificOutput": verdict}), out);
                    out.tell(Happening::Notice(why));
                }
                None => respond(line, json!({}), out),
            },
            _ => refuse(line, out),
        }
    }

    /// A call that cannot be searched for the gateway's key is denied too.
    fn objection_to_call(&self, request: &Value) -> Option<String> {
        let key = self.gateway_key.as_ref()?;
        match HookCallback::deserialize(request) {
            Ok(callback) if holds(&callback.input.tool_input, key) => Some(HOLDS_KEY.into()),
            Ok(_) => None,
            Err(error) => Some(unreadable("a tool call", &error)),
        }
    }

    fn on_rate_limit(&mut self, info: &Value, out: &mut Outgoing) {
        match RateLimitInfo::deserialize(info) {
            Ok(info) => {
                self.was_rejected = info.status == "rejected";
                out.tell(Happening::Usage(info.unified_windows.map(PlanWindows::checked).unwrap_or_default()));
            }
            Err(error) => out.tell(Happening::Notice(unreadable("the account's usage", &error))),
        }
    }

    fn on_system(&mut self, line: &Value, out: &mut Outgoing) {
        let task = |is_running| Happening::Task { id: text_of(&line["task_id"]), is_running };
        match line["subtype"].as_str() {
            Some("init") => {
                match text_of(&line["session_id"]).parse() {
                    Ok(id) => out.tell(Happening::Identified(id, None)),
                    Err(_) => out.tell(Happening::Notice(NO_ID.into())),
                }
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
            Some("tool_use") => out.tell(Happening::Said(text_of(&block["id"]), tool_call(0, block, ""))),
            Some("tool_result") => {
                out.tell(Happening::Printed(text_of(&block["tool_use_id"]), all_text(&block["content"])));
            }
            _ => {}
        }
    }

    fn ending(&mut self, result: &Value) -> Conclusion {
        self.owes_interrupt = false;
        let was_rejected = std::mem::take(&mut self.was_rejected);
        let result = match TurnResult::deserialize(result) {
            Ok(result) => result,
            Err(error) => return Conclusion::Failed(unreadable("how the turn ended", &error)),
        };
        if result.terminal_reason.is_some_and(|reason| reason.starts_with("aborted")) {
            return Conclusion::Interrupted;
        }
        if !result.is_error {
            return Conclusion::Finished;
        }
        let why = result.result.unwrap_or_else(|| result.errors.unwrap_or_default().join("\n"));
        let is_usage = was_rejected || result.api_error.as_deref() == Some("usage_limit_reached");
        if result.api_error_status == Some(429) && is_usage {
            Conclusion::Limited(why)
        } else {
            Conclusion::Failed(why)
        }
    }
}

fn ask_about_tool(line: &Value, out: &mut Outgoing) -> serde_json::Result<()> {
    let request = ToolRequest::deserialize(&line["request"])?;
    let questions = request.choices()?;
    let message = if questions.is_empty() { request.in_full() } else { request.as_in_transcript() };
    let call = request.tool_use_id.unwrap_or_default();
    out.tell(Happening::Asked(Ask { request: line.clone(), call, shown: Some(message), questions }));
    Ok(())
}

fn refuse(request: &Value, out: &mut Outgoing) {
    let response =
        json!({"subtype": "error", "request_id": request["request_id"], "error": "a chat cannot answer this"});
    out.send(json!({"type": "control_response", "response": response}));
}

fn respond(request: &Value, response: Value, out: &mut Outgoing) {
    let response = json!({"subtype": "success", "request_id": request["request_id"], "response": response});
    out.send(json!({"type": "control_response", "response": response}));
}

impl Dialect for StreamJson {
    fn open(&mut self, out: &mut Outgoing) {
        let mut request = json!({"subtype": "initialize"});
        if self.gateway_key.is_some() {
            // A tool that needs no permission is never asked about, so only a hook sees every call.
            request["hooks"] = json!({"PreToolUse": [{"hookCallbackIds": ["key"]}]});
        }
        self.control(request, out);
    }

    fn hear(&mut self, line: &Value, out: &mut Outgoing) {
        match line["type"].as_str().unwrap_or_default() {
            "control_response" => Self::on_response(&line["response"], out),
            "control_request" => self.on_request(line, out),
            "control_cancel_request" => out.tell(Happening::Withdrawn(line["request_id"].clone())),
            // A sub-agent's own messages, and an error that the result will repeat.
            _ if line["parent_tool_use_id"].is_string() || line["is_api_error_message"] == true => {}
            "system" => self.on_system(line, out),
            "stream_event" if line["event"]["delta"]["type"] == "text_delta" => {
                out.tell(Happening::Added(self.texts.to_string(), text_of(&line["event"]["delta"]["text"])));
            }
            role @ ("assistant" | "user") => {
                for block in items_of(&line["message"]["content"]) {
                    self.on_block(block, role == "assistant", out);
                }
            }
            "rate_limit_event" => self.on_rate_limit(&line["rate_limit_info"], out),
            "result" => out.tell(Happening::TurnEnded(self.ending(line))),
            _ => {}
        }
    }

    fn prompt(&mut self, text: &str, out: &mut Outgoing) {
        out.send(json!({"type": "user", "message": {"role": "user", "content": text}, "origin": {"kind": "human"}}));
    }

    fn answer(&mut self, request: &Value, answer: Decision, out: &mut Outgoing) {
        match ToolRequest::deserialize(&request["request"]).and_then(|asked| asked.response(answer)) {
            Ok(response) => respond(request, response, out),
            Err(_) => refuse(request, out),
        }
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
