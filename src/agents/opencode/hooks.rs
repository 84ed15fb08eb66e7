//! What `reporter.js` gives the hook, and what it takes back.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::HookPayload;
use crate::agents::boxed_dialog::edit_question;
use crate::protocol::RunId;
use crate::protocol::message::{HookEvent, Report};
use crate::protocol::question::{Pick, Question, QuestionKind, Verdict};

#[derive(Deserialize)]
struct PermissionRequest {
    permission: String,
    patterns: Vec<String>,
    always: Vec<String>,
    metadata: Value,
}

#[derive(Deserialize)]
struct QuestionRequest {
    questions: Vec<Asked>,
}

#[derive(Deserialize)]
struct Asked {
    question: String,
    options: Vec<Offered>,
    #[serde(default)]
    multiple: bool,
}

#[derive(Deserialize)]
struct Offered {
    label: String,
    #[serde(default)]
    description: String,
}

pub fn read(run: RunId, payload: &Value) -> serde_json::Result<Report> {
    let hook = HookPayload::deserialize(payload)?;
    let mut report = hook.report(run);
    report.mode_names = Option::deserialize(&payload["agents"])?;
    match hook.hook_event_name.as_str() {
        "StopFailure" => {
            report.event = HookEvent::TurnFailed;
            report.text = Some(String::deserialize(&payload["error"])?);
        }
        "Cancel" => report.event = HookEvent::TurnStopped,
        _ => {}
    }
    Ok(report)
}

pub fn read_request(payload: &Value) -> serde_json::Result<Option<Vec<Question>>> {
    let request = &payload["request"];
    Ok(match payload["hook_event_name"].as_str() {
        Some("PermissionRequest") => Some(vec![PermissionRequest::deserialize(request)?.into()]),
        Some("QuestionRequest") => {
            Some(QuestionRequest::deserialize(request)?.questions.into_iter().map(Question::from).collect())
        }
        _ => None,
    })
}

impl From<PermissionRequest> for Question {
    fn from(request: PermissionRequest) -> Self {
        let told = |field: &str| request.metadata[field].as_str();
        let question = match (request.permission.as_str(), told("command"), told("filepath").zip(told("diff"))) {
            ("bash", Some(command), _) => Self::permission(command.into()),
            ("edit", _, Some((path, diff))) => edit_question(path, diff),
            (name, ..) => Self::permission(format!("{name} {}\n{:#}", request.patterns.join(" "), request.metadata)),
        };
        let always = format!("{} {}, until OpenCode ends", request.permission, request.always.join(", "));
        Self { always: (!request.always.is_empty()).then_some(always), ..question }
    }
}

impl From<Asked> for Question {
    fn from(asked: Asked) -> Self {
        let (options, meanings) = asked.options.into_iter().map(|option| (option.label, option.description)).unzip();
        Self {
            kind: QuestionKind::Choice,
            text: asked.question,
            multiple: asked.multiple,
            options,
            meanings,
            ..Self::default()
        }
    }
}

pub fn output(payload: &Value, verdict: Verdict) -> Option<Value> {
    Some(match verdict {
        Verdict::Allow => json!({"reply": "once"}),
        Verdict::AllowAlways => json!({"reply": "always"}),
        Verdict::Deny(None) => json!({"reply": "reject"}),
        Verdict::Deny(Some(reason)) => json!({"reply": "reject", "message": reason}),
        Verdict::Picked(picks) => {
            let request = QuestionRequest::deserialize(&payload["request"]).ok()?;
            let labels = |(asked, pick): (&Asked, Pick)| match pick {
                Pick::Options(chosen) => {
                    chosen.iter().filter_map(|&number| Some(asked.options.get(number)?.label.clone())).collect()
                }
                Pick::Text(text) => vec![text],
            };
            json!({"answers": request.questions.iter().zip(picks).map(labels).collect::<Vec<_>>()})
        }
    })
}
