//! Codex's app-server, as a chat.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::usage::RateLimitsTold;
use crate::agents::chat_protocol::{
    Ask, ChatPlan, Conclusion, Decision, Dialect, Happening, Model, Outgoing, QuestionAsked, items_of, text_of,
    unreadable,
};
use crate::agents::transcript::{Message, Role, all_text, signed};
use crate::protocol::message::ModelChoice;

const MAX_MODELS: u32 = 100;
const METHOD_NOT_FOUND: i32 = -32601;

/// Something that the app-server waits for the user to decide.
#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
enum ServerRequest {
    #[serde(rename = "item/commandExecution/requestApproval")]
    Command { item_id: String, command: Option<String>, reason: Option<String> },
    #[serde(rename = "item/permissions/requestApproval")]
    Permissions { item_id: String, permissions: Value, reason: Option<String> },
    /// The diff has come before, in the item.
    #[serde(rename = "item/fileChange/requestApproval")]
    FileChange { item_id: String },
    #[serde(rename = "item/tool/requestUserInput")]
    UserInput { item_id: Option<String>, questions: Vec<NamedQuestion> },
}

impl ServerRequest {
    const METHODS: [&str; 4] = [
        "item/commandExecution/requestApproval",
        "item/permissions/requestApproval",
        "item/fileChange/requestApproval",
        "item/tool/requestUserInput",
    ];

    /// The `result` that gives the user's answer.
    fn result(self, answer: Decision) -> Value {
        match (self, answer) {
            (Self::UserInput { questions, .. }, Decision::Chosen(chosen)) => {
                let answer = |(question, labels): (NamedQuestion, _)| (question.id, json!({"answers": labels}));
                let answers: Value = questions.into_iter().zip(chosen).map(answer).collect();
                json!({"answers": answers})
            }
            (Self::Permissions { permissions, .. }, Decision::Allow) => json!({"permissions": permissions}),
            (Self::Permissions { .. }, _) => json!({"permissions": {}}),
            (_, Decision::Allow) => json!({"decision": "accept"}),
            (_, Decision::Deny(_) | Decision::Redirect(_) | Decision::Chosen(_)) => json!({"decision": "decline"}),
        }
    }
}

#[derive(Deserialize)]
struct NamedQuestion {
    id: String,
    #[serde(flatten)]
    asked: QuestionAsked,
}

/// The `turn` of `turn/completed`.
#[derive(Deserialize)]
struct CompletedTurn {
    status: String,
    error: Option<TurnError>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TurnError {
    message: String,
    /// A name, or an object for the kinds that have details.
    codex_error_info: Value,
}

/// One chat's side of the protocol.
#[derive(Default)]
pub struct AppServer {
    /// The method and parameters that open the conversation.
    opening: (&'static str, Value),
    choice: ModelChoice,
    /// Our calls that have not been answered.
    calls: HashMap<u64, &'static str>,
    last_call: u64,
    thread: Value,
    turn: Option<Value>,
    /// A turn can be interrupted only once its id is known.
    owes_interrupt: bool,
    /// The file changes that are under way in any thread, by item. A request to allow one only names its item.
    edits: HashMap<String, Message>,
}

impl AppServer {
    pub fn new(plan: &ChatPlan) -> Self {
        let opening = match &plan.earlier {
            None => ("thread/start", json!({})),
            Some(id) => {
                // With no folder named, a thread goes back to the one that it began in.
                let params = json!({"threadId": id, "excludeTurns": true, "cwd": plan.cwd});
                (if plan.is_fork { "thread/fork" } else { "thread/resume" }, params)
            }
        };
        Self { opening, choice: plan.choice.clone(), ..Self::default() }
    }

    fn call(&mut self, method: &'static str, params: Value, out: &mut Outgoing) {
        self.last_call += 1;
        self.calls.insert(self.last_call, method);
        out.send(json!({"id": self.last_call, "method": method, "params": params}));
    }

    fn on_answer(&mut self, method: &str, line: &Value, out: &mut Outgoing) {
        let result = &line["result"];
        let is_open = !self.thread.is_null();
        let model = |model: &Value| Model {
            id: text_of(&model["model"]),
            description: text_of(&model["description"]),
            efforts: items_of(&model["supportedReasoningEfforts"])
                .map(|effort| text_of(&effort["reasoningEffort"]))
                .collect(),
        };
        if let Some(why) = line["error"]["message"].as_str() {
            match method {
                "model/list" | "turn/interrupt" => {}
                _ if is_open => out.tell(Happening::TurnEnded(Conclusion::Failed(why.into()))),
                _ => out.tell(Happening::Fatal(why.into())),
            }
            return;
        }
        match method {
            "initialize" => {
                out.send(json!({"method": "initialized"}));
                let (method, params) = self.opening.clone();
                self.call(method, params, out);
                self.call("model/list", json!({"limit": MAX_MODELS}), out);
            }
            "model/list" => out.tell(Happening::Models(items_of(&result["data"]).map(model).collect())),
            "thread/start" | "thread/resume" | "thread/fork" => {
                self.thread = result["thread"]["id"].clone();
                let Ok(id) = text_of(&self.thread).parse() else {
                    out.tell(Happening::Fatal("codex gave the conversation no id".into()));
                    return;
                };
                out.tell(Happening::Identified(id, result["thread"]["path"].as_str().map(Into::into)));
                out.tell(if is_open { Happening::TurnEnded(Conclusion::Finished) } else { Happening::Ready });
            }
            _ => {}
        }
    }

    fn on_notification(&mut self, method: &str, params: &Value, out: &mut Outgoing) {
        let item = &params["item"];
        if item["type"] == "fileChange" {
            self.note_edit(method, item);
        }
        match method {
            "serverRequest/resolved" => out.tell(Happening::Withdrawn(params["requestId"].clone())),
            "account/rateLimits/updated" => match RateLimitsTold::deserialize(params) {
                Ok(told) => out.tell(Happening::Usage(told.rate_limits.checked())),
                Err(error) => out.tell(Happening::Notice(unreadable("the account's usage", &error))),
            },
            // A sub-agent's.
            _ if params["threadId"] != self.thread => {}
            "turn/started" => {
                self.turn = Some(params["turn"]["id"].clone());
                out.tell(Happening::TurnBegan);
                if self.owes_interrupt {
                    self.owes_interrupt = false;
                    self.interrupt(out);
                }
            }
            "item/completed" if item["type"] == "contextCompaction" => {
                out.tell(Happening::Notice("The conversation was compacted.".into()));
            }
            "item/started" | "item/completed" => {
                if let Some(message) = message(item) {
                    out.tell(Happening::Said(text_of(&item["id"]), message));
                }
            }
            "item/agentMessage/delta" => {
                out.tell(Happening::Added(text_of(&params["itemId"]), text_of(&params["delta"])));
            }
            "item/commandExecution/outputDelta" => {
                out.tell(Happening::Printed(text_of(&params["itemId"]), text_of(&params["delta"])));
            }
            "error" if params["willRetry"] == true => out.tell(Happening::Notice(text_of(&params["error"]["message"]))),
            "turn/completed" => {
                self.turn = None;
                out.tell(Happening::TurnEnded(ending(&params["turn"])));
            }
            _ => {}
        }
    }

    fn note_edit(&mut self, method: &str, item: &Value) {
        let id = text_of(&item["id"]);
        if method == "item/completed" {
            self.edits.remove(&id);
        } else if let Some(edit) = message(item) {
            self.edits.insert(id, edit);
        }
    }

    fn on_request(&self, method: &str, line: &Value, out: &mut Outgoing) {
        if !ServerRequest::METHODS.contains(&method) {
            out.tell(Happening::Notice(format!("Codex asked for {method}, which only its terminal can answer.")));
            refuse(line, out);
            return;
        }
        match ServerRequest::deserialize(line) {
            Ok(request) => out.tell(Happening::Asked(self.ask(request, line))),
            Err(error) => {
                out.tell(Happening::Notice(unreadable(method, &error)));
                refuse(line, out);
            }
        }
    }

    fn ask(&self, request: ServerRequest, line: &Value) -> Ask {
        let mut questions = Vec::new();
        let (call, shown) = match request {
            ServerRequest::Command { item_id, command: Some(command), reason } => {
                (item_id, Some(Message::tool(0, format!("Run {command}"), reason.unwrap_or_default())))
            }
            ServerRequest::Command { item_id, command: None, reason }
            | ServerRequest::Permissions { item_id, reason, .. } => {
                let title = format!("Grant more access {}", reason.unwrap_or_default());
                (item_id, Some(Message::tool(0, title, format!("{:#}", line["params"]))))
            }
            ServerRequest::FileChange { item_id } => {
                let edit = self.edits.get(&item_id).cloned();
                (item_id, edit)
            }
            ServerRequest::UserInput { item_id, questions: named } => {
                questions.extend(named.into_iter().map(|question| question.asked.into()));
                (item_id.unwrap_or_default(), None)
            }
        };
        Ask { request: line.clone(), call, shown, questions }
    }
}

fn refuse(request: &Value, out: &mut Outgoing) {
    out.send(json!({"id": request["id"], "error": {"code": METHOD_NOT_FOUND, "message": "a chat cannot answer this"}}));
}

fn ending(turn: &Value) -> Conclusion {
    let turn = match CompletedTurn::deserialize(turn) {
        Ok(turn) => turn,
        Err(error) => return Conclusion::Failed(unreadable("how the turn ended", &error)),
    };
    let error = turn.error.unwrap_or_default();
    match turn.status.as_str() {
        "completed" => Conclusion::Finished,
        "interrupted" => Conclusion::Interrupted,
        _ if error.codex_error_info == "usageLimitExceeded" => Conclusion::Limited(error.message),
        _ => Conclusion::Failed(error.message),
    }
}

fn message(item: &Value) -> Option<Message> {
    let (title, text) = match item["type"].as_str()? {
        "agentMessage" | "plan" => return Some(Message::new(0, Role::Agent, text_of(&item["text"]))),
        "commandExecution" => (format!("Run {}", text_of(&item["command"])), text_of(&item["aggregatedOutput"])),
        "fileChange" => {
            let diff = |change: &Value| {
                let text = text_of(&change["diff"]);
                match change["kind"]["type"].as_str() {
                    Some("add") => signed('+', &text),
                    Some("delete") => signed('-', &text),
                    _ => text,
                }
            };
            let paths: Vec<String> = items_of(&item["changes"]).map(|change| text_of(&change["path"])).collect();
            (format!("Edit {}", paths.join(", ")), items_of(&item["changes"]).map(diff).collect())
        }
        "mcpToolCall" => (
            format!("{}.{} {}", text_of(&item["server"]), text_of(&item["tool"]), item["arguments"]),
            all_text(&item["result"]["content"]),
        ),
        "webSearch" => (format!("Search {}", text_of(&item["query"])), String::new()),
        _ => return None,
    };
    let title = if item["status"] == "declined" { format!("Denied: {title}") } else { title };
    Some(Message::tool(0, title, text))
}

impl Dialect for AppServer {
    fn open(&mut self, out: &mut Outgoing) {
        self.call("initialize", super::app_server::introduction(), out);
    }

    /// The server's own requests count their ids from zero too, so only `method` tells them from answers.
    fn hear(&mut self, line: &Value, out: &mut Outgoing) {
        match (line["method"].as_str(), &line["id"]) {
            (Some(method), Value::Null) => self.on_notification(method, &line["params"], out),
            (Some(method), _) => self.on_request(method, line, out),
            (None, id) => {
                if let Some(method) = id.as_u64().and_then(|id| self.calls.remove(&id)) {
                    self.on_answer(method, line, out);
                }
            }
        }
    }

    fn prompt(&mut self, text: &str, out: &mut Outgoing) {
        let ModelChoice { model, effort } = &self.choice;
        let thread = &self.thread;
        self.owes_interrupt = false;
        let (method, params) = match text {
            "/clear" | "/new" => ("thread/start", json!({})),
            "/compact" => ("thread/compact/start", json!({"threadId": thread})),
            _ => {
                let input = json!([{"type": "text", "text": text}]);
                ("turn/start", json!({"threadId": thread, "input": input, "model": model, "effort": effort}))
            }
        };
        self.call(method, params, out);
    }

    fn answer(&mut self, request: &Value, answer: Decision, out: &mut Outgoing) {
        // A denial has no field for its reason.
        if let (Decision::Redirect(reason), Some(turn)) = (&answer, &self.turn) {
            let input = json!([{"type": "text", "text": reason}]);
            self.call("turn/steer", json!({"threadId": self.thread, "expectedTurnId": turn, "input": input}), out);
        }
        match ServerRequest::deserialize(request) {
            Ok(asked) => out.send(json!({"id": request["id"], "result": asked.result(answer)})),
            Err(_) => refuse(request, out),
        }
    }

    fn interrupt(&mut self, out: &mut Outgoing) {
        match &self.turn {
            Some(turn) => self.call("turn/interrupt", json!({"threadId": self.thread, "turnId": turn}), out),
            None => self.owes_interrupt = true,
        }
    }

    fn choose(&mut self, choice: &ModelChoice, _: &mut Outgoing) {
        self.choice = choice.clone();
    }

    fn request_id<'a>(&self, request: &'a Value) -> &'a Value {
        &request["id"]
    }
}
