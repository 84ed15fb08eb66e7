//! Codex's app-server, as a chat.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::agents::chat_protocol::{
    Ask, ChatPlan, Conclusion, Decision, Dialect, Happening, Model, Outgoing, items_of, questions_in, text_of,
};
use crate::agents::transcript::{Message, Role, all_text, signed};
use crate::protocol::message::ModelChoice;

const MAX_MODELS: u32 = 100;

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
        match (method, line["error"]["message"].as_str().map(String::from)) {
            ("model/list" | "turn/interrupt", Some(_)) => {}
            (_, Some(why)) if is_open => out.tell(Happening::TurnEnded(Conclusion::Failed(why))),
            (_, Some(why)) => out.tell(Happening::Fatal(why)),
            ("initialize", _) => {
                out.send(json!({"method": "initialized"}));
                self.call(self.opening.0, self.opening.1.clone(), out);
                self.call("model/list", json!({"limit": MAX_MODELS}), out);
            }
            ("model/list", _) => out.tell(Happening::Models(items_of(&result["data"]).map(model).collect())),
            ("thread/start" | "thread/resume" | "thread/fork", _) => {
                self.thread = result["thread"]["id"].clone();
                let Ok(id) = text_of(&self.thread).parse() else {
                    return out.tell(Happening::Fatal("codex gave the conversation no id".into()));
                };
                out.tell(Happening::Identified(id, result["thread"]["path"].as_str().map(Into::into)));
                out.tell(if is_open { Happening::TurnEnded(Conclusion::Finished) } else { Happening::Ready });
            }
            _ => {}
        }
    }

    fn on_request(&mut self, method: &str, line: &Value, out: &mut Outgoing) {
        let (params, call) = (&line["params"], text_of(&line["params"]["itemId"]));
        let reason = text_of(&params["reason"]);
        let mut describe = |title: String, text| out.tell(Happening::Said(call.clone(), Message::tool(0, title, text)));
        match method {
            "item/commandExecution/requestApproval" if params["command"].is_string() => {
                describe(format!("Run {}", text_of(&params["command"])), reason)
            }
            "item/commandExecution/requestApproval" | "item/permissions/requestApproval" => {
                describe(format!("Grant more access {reason}"), format!("{params:#}"))
            }
            "item/fileChange/requestApproval" | "item/tool/requestUserInput" => {}
            _ => {
                out.tell(Happening::Notice(format!("Codex asked for {method}, which only its terminal can answer.")));
                return out.send(
                    json!({"id": line["id"], "error": {"code": -32601, "message": "a chat cannot answer this"}}),
                );
            }
        }
        out.tell(Happening::Asked(Ask { request: line.clone(), call, questions: questions_in(&params["questions"]) }));
    }

    fn on_notification(&mut self, method: &str, params: &Value, out: &mut Outgoing) {
        let item = &params["item"];
        match method {
            "serverRequest/resolved" => out.tell(Happening::Withdrawn(params["requestId"].clone())),
            "account/rateLimits/updated" => {
                out.tell(Happening::Usage(super::windows(&params["rateLimits"], super::APP_SERVER_WINDOW)))
            }
            // A sub-agent's.
            _ if params["threadId"] != self.thread => {}
            "turn/started" => {
                self.turn = Some(params["turn"]["id"].clone());
                out.tell(Happening::TurnBegan);
                if std::mem::take(&mut self.owes_interrupt) {
                    self.interrupt(out);
                }
            }
            "item/completed" if item["type"] == "contextCompaction" => {
                out.tell(Happening::Notice("The conversation was compacted.".into()))
            }
            "item/started" | "item/completed" => {
                out.happenings.extend(message(item).map(|message| Happening::Said(text_of(&item["id"]), message)))
            }
            "item/agentMessage/delta" | "item/commandExecution/outputDelta" => {
                out.tell(Happening::Added(text_of(&params["itemId"]), text_of(&params["delta"])))
            }
            "error" if params["willRetry"] == true => out.tell(Happening::Notice(text_of(&params["error"]["message"]))),
            "turn/completed" => {
                self.turn = None;
                out.tell(Happening::TurnEnded(ending(&params["turn"])));
            }
            _ => {}
        }
    }
}

fn ending(turn: &Value) -> Conclusion {
    let why = text_of(&turn["error"]["message"]);
    match turn["status"].as_str() {
        Some("completed") => Conclusion::Finished,
        Some("interrupted") => Conclusion::Interrupted,
        _ if turn["error"]["codexErrorInfo"] == "usageLimitExceeded" => Conclusion::Limited(why),
        _ => Conclusion::Failed(why),
    }
}

fn message(item: &Value) -> Option<Message> {
    let (title, text) = match item["type"].as_str()? {
        "agentMessage" | "plan" => return Some(Message::new(0, Role::Agent, text_of(&item["text"]))),
        "commandExecution" => (format!("Run {}", text_of(&item["command"])), text_of(&item["aggregatedOutput"])),
        "fileChange" => {
            let diff = |change: &Value| match (change["kind"]["type"].as_str(), text_of(&change["diff"])) {
                (Some("add"), content) => signed('+', &content),
                (Some("delete"), content) => signed('-', &content),
                (_, diff) => diff,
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
    Some(Message::tool(0, if item["status"] == "declined" { format!("Denied: {title}") } else { title }, text))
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
        let params = &request["params"];
        let is_grant = request["method"] == "item/permissions/requestApproval";
        let result = match answer {
            Decision::Allow if is_grant => json!({"permissions": params["permissions"]}),
            Decision::Deny(_) if is_grant => json!({"permissions": {}}),
            Decision::Allow => json!({"decision": "accept"}),
            Decision::Deny(_) => json!({"decision": "decline"}),
            Decision::Chosen(chosen) => {
                let ids = items_of(&params["questions"]).map(|question| text_of(&question["id"]));
                json!({"answers": ids.zip(chosen).map(|(id, labels)| (id, json!({"answers": labels}))).collect::<Value>()})
            }
        };
        out.send(json!({"id": request["id"], "result": result}));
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
