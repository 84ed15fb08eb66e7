//! Claude Code's requests to use a tool, as a chat and the `PermissionRequest` hook both get them.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::messages::tool_call;
use crate::agents::chat_protocol::{Choice, Decision, QuestionAsked};
use crate::agents::disk::read_settings;
use crate::agents::transcript::{Message, signed};
use crate::protocol::question::{Question, Verdict};

/// For these tools, these fields are plain from the title and the diff. With any other, the whole input is shown when it asks.
const PLAIN_TOOLS: [&str; 4] = ["Bash", "Edit", "Write", "Read"];
const PLAIN_FIELDS: [&str; 7] =
    ["command", "description", "timeout", "file_path", "old_string", "new_string", "content"];
const EDITING_TOOLS: [&str; 4] = ["Edit", "MultiEdit", "Write", "NotebookEdit"];
const PLAN_TOOL: &str = "ExitPlanMode";
const MAX_OVERWRITTEN_BYTES: usize = 100 << 10;

#[derive(Deserialize)]
pub struct ToolRequest {
    tool_name: String,
    #[serde(alias = "tool_input")]
    input: Value,
    pub tool_use_id: Option<String>,
    permission_suggestions: Option<Vec<Value>>,
}

impl ToolRequest {
    /// With none, it asks for permission.
    pub fn choices(&self) -> serde_json::Result<Vec<Choice>> {
        #[derive(Deserialize)]
        struct AskUserQuestion {
            questions: Vec<QuestionAsked>,
        }

        if self.tool_name != "AskUserQuestion" {
            return Ok(Vec::new());
        }
        let input = AskUserQuestion::deserialize(&self.input)?;
        Ok(input.questions.into_iter().map(Choice::from).collect())
    }

    pub fn as_in_transcript(&self) -> Message {
        tool_call(0, &json!({"name": self.tool_name, "input": self.input}), "")
    }

    /// The call, with nothing left out that the user would be allowing.
    pub fn in_full(&self) -> Message {
        if !PLAIN_TOOLS.contains(&self.tool_name.as_str()) {
            let text = match self.input["plan"].as_str() {
                Some(plan) if self.tool_name == PLAN_TOOL => plan.into(),
                _ => format!("{:#}\n", self.input),
            };
            let subject = ["url", "query"].into_iter().find_map(|field| self.input[field].as_str());
            let title = format!("{} {}", self.tool_name, subject.unwrap_or_default());
            return Message::tool(0, title.trim_end().into(), text);
        }
        let mut others = String::new();
        for (field, value) in self.input.as_object().unwrap_or(&Map::new()) {
            if !PLAIN_FIELDS.contains(&field.as_str()) && *value != false {
                others += &format!("{field}: {value}\n");
            }
        }
        let mut message = self.as_in_transcript();
        message.text.insert_str(0, &(others + &self.overwritten()));
        message
    }

    /// What a `Write` would do away with, which its input does not say.
    fn overwritten(&self) -> String {
        let path = Path::new(self.input["file_path"].as_str().unwrap_or_default());
        if self.tool_name != "Write" || !path.is_file() {
            return String::new();
        }
        match read_settings(path) {
            Ok(old) if old.len() <= MAX_OVERWRITTEN_BYTES => signed('-', &String::from_utf8_lossy(&old)),
            _ => "It replaces all of a file that cannot be shown here.\n".into(),
        }
    }

    /// What the user is asked.
    pub fn parts(&self) -> serde_json::Result<Vec<Question>> {
        let choices = self.choices()?;
        if !choices.is_empty() {
            return Ok(choices.iter().map(Choice::as_question).collect());
        }
        let rules: Vec<String> = self.lasting_rules().into_iter().map(|(words, _)| words).collect();
        Ok(vec![Question {
            always: (!rules.is_empty()).then(|| rules.join("; ")),
            reason: self.input["description"].as_str().unwrap_or_default().into(),
            ..self.in_full().as_question()
        }])
    }

    /// The suggestions that allowing it always would take up, each in words. They can go further than the pane's own
    /// dialog does, so one that cannot be put in words is left out.
    fn lasting_rules(&self) -> Vec<(String, &Value)> {
        let suggestions = self.permission_suggestions.iter().flatten();
        suggestions.filter_map(|suggestion| Some((self.describe(suggestion)?, suggestion))).collect()
    }

    fn describe(&self, suggestion: &Value) -> Option<String> {
        let rule = |rule: &Value| match (rule["toolName"].as_str()?, rule["ruleContent"].as_str()) {
            (tool, Some(content)) => Some(format!("{tool}({content})")),
            (tool, None) => Some(format!("any use of {tool}")),
        };
        let folder = |folder: &Value| Some(format!("files in {}", folder.as_str()?));
        let allowed: Vec<String> = match suggestion["type"].as_str()? {
            "addRules" if suggestion["behavior"] == "allow" => {
                suggestion["rules"].as_array()?.iter().map(rule).collect::<Option<_>>()?
            }
            "addDirectories" => suggestion["directories"].as_array()?.iter().map(folder).collect::<Option<_>>()?,
            "setMode" if suggestion["mode"] == "acceptEdits" && EDITING_TOOLS.contains(&self.tool_name.as_str()) => {
                vec!["all edits and common file commands".into()]
            }
            _ => return None,
        };
        let reach = match suggestion["destination"].as_str()? {
            "session" => "for this session",
            "localSettings" => "in this project",
            "projectSettings" => "in this project's shared settings",
            "userSettings" => "in every project",
            _ => return None,
        };
        (!allowed.is_empty()).then(|| format!("{}, {reach}", allowed.join(", ")))
    }

    /// The answer to a chat's request.
    pub fn response(&self, decision: Decision) -> serde_json::Result<Value> {
        let mut input = self.input.clone();
        match decision {
            Decision::Deny(why) | Decision::Redirect(why) => return Ok(json!({"behavior": "deny", "message": why})),
            Decision::Allow => {}
            Decision::Chosen(chosen) => {
                let choices = self.choices()?.into_iter();
                let answers = choices.zip(chosen).map(|(choice, labels)| (choice.text, labels.join(", ")));
                if let Some(fields) = input.as_object_mut() {
                    fields.insert("answers".into(), answers.collect());
                }
            }
        }
        Ok(json!({"behavior": "allow", "updatedInput": input}))
    }

    /// What the hook prints.
    pub fn hook_output(&self, verdict: Verdict) -> serde_json::Result<Value> {
        let is_always = verdict == Verdict::AllowAlways;
        let mut decision = match Decision::of(verdict, &self.choices()?) {
            // Under an `ask` rule, an answer that has the input is ignored. A plan's is ignored without it.
            Decision::Allow if self.tool_name != PLAN_TOOL => json!({"behavior": "allow"}),
            decision => self.response(decision)?,
        };
        if is_always {
            decision["updatedPermissions"] = self.lasting_rules().into_iter().map(|(_, rule)| rule.clone()).collect();
        }
        Ok(json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_shows_what_it_replaces() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "one\ntwo\n").unwrap();
        let payload = json!({"tool_name": "Write", "tool_input": {"file_path": file.path(), "content": "gone\n"}});
        let text = ToolRequest::deserialize(&payload).unwrap().parts().unwrap().remove(0).text;
        assert!(text.ends_with("\n-one\n-two\n+gone"), "{text}");
    }

    #[test]
    fn always_adds_what_it_shows_and_no_mode_for_a_command() {
        let folder = json!({"type": "addDirectories", "directories": ["/work"], "destination": "session"});
        let mode = json!({"type": "setMode", "mode": "acceptEdits", "destination": "session"});
        let unknown = json!({"type": "replaceRules", "destination": "session"});
        let asked = |tool: &str| {
            let payload =
                json!({"tool_name": tool, "tool_input": {}, "permission_suggestions": [folder, mode, unknown]});
            let request = ToolRequest::deserialize(&payload).unwrap();
            let output = request.hook_output(Verdict::AllowAlways).unwrap();
            let always = request.parts().unwrap().remove(0).always.unwrap();
            (always, output["hookSpecificOutput"]["decision"]["updatedPermissions"].clone())
        };
        assert_eq!(asked("Bash"), ("files in /work, for this session".into(), json!([folder])));
        let (words, added) = asked("Edit");
        assert!(words.contains("all edits") && added == json!([folder, mode]), "{words} {added}");
    }
}
