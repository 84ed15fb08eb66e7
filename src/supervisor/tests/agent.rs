//! A fake agent. It says what the real ones say, in their order, but only when the history lets it arrive.

use std::collections::VecDeque;

use super::history::{ACCOUNTS, TurnOutcome};
use super::machine::home_of;
use crate::agents::cli;
use crate::agents::launch::Launch;
use crate::protocol::message::{HookEvent, Report};
use crate::protocol::{ConversationId, Program, Provider, RunId};

pub struct FakeAgent {
    /// By the home that its environment names, whatever the supervisor believes.
    pub account: &'static str,
    pub token: RunId,
    pub conversation: ConversationId,
    pub is_resumed: bool,
    /// The prompt of the turn that is under way.
    pub turn: Option<String>,
    pub has_worked: bool,
    pub outbox: VecDeque<Utterance>,
}

pub enum Utterance {
    Status(&'static str),
    Hook(Box<Report>),
}

/// What the launch would run. Its arguments are put in variables, for [`FakeAgent::start`].
pub fn program_for(launch: &Launch, new_id: ConversationId) -> Program {
    let mut program = launch.base.bare();
    let conversation = match launch.resolved.opening() {
        crate::accounts::Opening::Resume(id, _) => {
            program.env.insert("RESUMED".into(), String::new());
            id.clone()
        }
        _ => launch.fresh_id.clone().unwrap_or(new_id),
    };
    program.env.insert("CONVERSATION".into(), conversation.to_string());
    program.env.insert("TOKEN".into(), launch.run.to_string());

    program
}

pub fn reply_to(prompt: &str) -> String {
    format!("the reply to {prompt}")
}

impl FakeAgent {
    /// `None` if the program is no agent.
    pub fn start(provider: Provider, program: &Program) -> Option<Self> {
        let home = program.env.get(cli(provider).facts().home_variable);
        let account = ACCOUNTS.into_iter().find(|name| home.is_some_and(|home| home_of(name) == *home));
        let mut agent = Self {
            account: account.unwrap_or("default"),
            token: program.env.get("TOKEN")?.parse().unwrap(),
            conversation: program.env["CONVERSATION"].parse().unwrap(),
            is_resumed: program.env.contains_key("RESUMED"),

            turn: None,
            has_worked: false,
            outbox: VecDeque::new(),
        };
        if !agent.refuses_to_resume() {
            agent.hook(HookEvent::Opened, None);
            agent.outbox.push_back(Utterance::Status("state=idle"));
        }
        Some(agent)
    }

    pub fn refuses_to_resume(&self) -> bool {
        self.is_resumed && self.account == "picky"
    }

    fn hook(&mut self, event: HookEvent, text: Option<String>) {
        let report = Report { conversation: Some(self.conversation.clone()), text, ..Report::new(self.token, event) };
        self.outbox.push_back(Utterance::Hook(Box::new(report)));
    }

    pub fn begin_turn(&mut self, prompt: String) {
        self.turn = Some(prompt);
        self.has_worked = true;
        self.hook(HookEvent::TurnBegan, None);
        self.outbox.push_back(Utterance::Status("state=working"));
    }

    pub fn end_turn(&mut self, outcome: TurnOutcome) {
        let Some(prompt) = self.turn.take() else { return };
        match outcome {
            TurnOutcome::Done => self.hook(HookEvent::TurnEnded, Some(reply_to(&prompt))),
            TurnOutcome::Error => self.hook(HookEvent::TurnFailed, Some("it broke".into())),
            TurnOutcome::Limit => self.hook(HookEvent::HitLimit, Some("the limit".into())),
        }
        let status = if outcome == TurnOutcome::Done { "state=done" } else { "state=error" };
        self.outbox.push_back(Utterance::Status(status));
    }
}
