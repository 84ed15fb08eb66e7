//! The tool calls and requests that one process of an agent has open, and the question that the user is shown.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Monotonic;
use crate::agents::dialog::{OpenPart, ShownPart};
use crate::agents::transcript::revealed_question;
use crate::protocol::question::{Asking, AskingId, Pick, Question, QuestionKind, Route, ToolCall, Verdict};

/// Of calls, and of requests. More are left to the pane.
const MAX_OPEN: usize = 64;
const MAX_PARTS: usize = 16;
/// How long a request outlasts its answer, or its release, if its agent says nothing of it.
pub const SETTLING: Duration = Duration::from_secs(10);

/// What has happened to a request outside the supervisor.
pub enum RequestNews {
    /// Its holder says so again to each new server.
    Made(Box<Asking>),
    /// Its holder has been sent the verdict.
    Delivered(AskingId),
    /// Its holder has gone.
    Abandoned(AskingId),
}

/// What a request's holder is to do.
pub enum Holding {
    Waits,
    Decided(Verdict),
    Over,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Requests {
    pub calls: Vec<ToolCall>,
    /// Oldest first.
    pub open: Vec<OpenRequest>,
    /// The latest whose holders have got their verdicts.
    pub delivered: Vec<AskingId>,
    /// While there is one, the agent is blocked.
    pub question: Option<Arc<Question>>,
    /// The CLI is blocked, and since then it has not been known on what.
    pub unknown_since: Option<Monotonic>,
    /// That is about to be known, so nobody is told yet.
    pub is_awaited: bool,
    /// When a dialog that the CLI does not report went from the screen, with no key typed.
    pub lost_at: Option<Monotonic>,
    /// A request has been shown since the CLI was last not blocked.
    has_shown_one: bool,
    /// The screen's revision when it was last read, if nothing else has changed since.
    #[serde(skip)]
    pub read_at: Option<u64>,
    #[serde(skip)]
    pub on_screen: Option<ShownPart>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OpenRequest {
    pub id: AskingId,
    pub route: Route,
    /// Fit to be shown.
    pub parts: Vec<Arc<Question>>,
    /// The answers to its earlier parts, for a holder, which takes them all at once.
    pub picks: Vec<Pick>,
    pub stage: Stage,
    /// Its dialog has been open, so it is over when the CLI is no longer blocked.
    pub was_shown: bool,
    call: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Open,
    Decided(Verdict, Monotonic),
    Delivered(Monotonic),
    /// The keys that answer this part have been typed.
    Pressed(usize, Monotonic),
    /// Its holder was let go, so that the pane shows its dialog.
    Released(Monotonic),
}

impl Stage {
    pub fn since(&self) -> Option<Monotonic> {
        match self {
            Self::Open => None,
            Self::Decided(_, at) | Self::Delivered(at) | Self::Pressed(_, at) | Self::Released(at) => Some(*at),
        }
    }
}

impl OpenRequest {
    /// What the user is asked next, of one that has a holder.
    pub fn next_part(&self) -> Option<&Arc<Question>> {
        self.parts.get(self.picks.len()).or(self.parts.last())
    }

    /// Lets its holder go. From then on only its pane can answer it.
    pub fn release(&mut self, now: Monotonic) {
        let text = self.next_part().map(|part| part.text.clone()).unwrap_or_default();
        self.parts = vec![Arc::new(Question { id: self.id.of_part(self.parts.len()), text, ..Question::default() })];
        self.stage = Stage::Released(now);
    }

    pub fn can_be_answered(&self) -> bool {
        self.parts.iter().all(|part| part.kind != QuestionKind::Other)
    }
}

impl Requests {
    pub fn get_mut(&mut self, id: AskingId) -> Option<&mut OpenRequest> {
        self.read_at = None;
        self.open.iter_mut().find(|request| request.id == id)
    }

    pub fn close(&mut self, is_over: impl Fn(&OpenRequest) -> bool) {
        if self.open.iter().any(&is_over) {
            self.open.retain(|request| !is_over(request));
            self.read_at = None;
        }
    }

    /// `keys` are to be masked in it.
    pub fn add(&mut self, asking: &Asking, is_blocked: bool, keys: &[String]) {
        let is_known = self.open.iter().any(|request| request.id == asking.id) || self.delivered.contains(&asking.id);
        if is_known || self.open.len() >= MAX_OPEN || !(1..=MAX_PARTS).contains(&asking.parts.len()) {
            return;
        }
        let parts = asking.parts.iter().enumerate();
        // A later one may have overtaken the word that the dialog before it has closed.
        let was_shown = is_blocked && asking.route == Route::Held && !self.has_shown_one;
        self.has_shown_one |= was_shown;
        self.read_at = None;
        self.open.push(OpenRequest {
            id: asking.id,
            route: asking.route,
            parts: parts
                .map(|(index, part)| Arc::new(revealed_question(asking.id.of_part(index), part, keys)))
                .collect(),
            picks: Vec::new(),
            stage: Stage::Open,
            was_shown,
            call: asking.call,
        });
    }

    pub fn on_delivered(&mut self, id: AskingId, now: Monotonic) {
        if let Some(request) = self.get_mut(id) {
            request.stage = Stage::Delivered(now);
        }
        self.delivered.insert(0, id);
        self.delivered.truncate(MAX_PARTS);
    }

    pub fn on_abandoned(&mut self, id: AskingId) {
        self.close(|request| {
            let has_holder = request.route != Route::Keys && matches!(request.stage, Stage::Open | Stage::Decided(..));
            request.id == id && has_holder
        });
    }

    pub fn holding(&self, id: AskingId) -> Holding {
        let held = self.open.iter().find(|request| request.id == id && request.route != Route::Keys);
        match held.map(|request| &request.stage) {
            Some(Stage::Open) => Holding::Waits,
            Some(Stage::Decided(verdict, _)) => Holding::Decided(verdict.clone()),
            Some(Stage::Delivered(_) | Stage::Pressed(..) | Stage::Released(_)) | None => Holding::Over,
        }
    }

    pub fn begin_call(&mut self, call: ToolCall) {
        if self.calls.len() < MAX_OPEN {
            self.calls.push(call);
        }
    }

    /// With no key, all of the agent's own calls have ended. A sub-agent's may go on.
    pub fn end_call(&mut self, key: Option<u64>) {
        let Some(key) = key else {
            self.calls.clear();
            self.close(|request| request.route != Route::HeldUnseen && request.call.is_some());
            return;
        };
        if let Some(index) = self.calls.iter().position(|call| call.key == key) {
            self.calls.remove(index);
        }
        // A call with the same words as one that is still open could have been either's.
        let has_twin = self.calls.iter().any(|call| call.key == key);
        let is_its = |request: &&OpenRequest| request.call == Some(key) && (!has_twin || request.stage != Stage::Open);
        if let Some(id) = self.open.iter().find(is_its).map(|request| request.id) {
            self.close(|request| request.id == id);
        }
    }

    /// The CLI has reported whether it is blocked.
    pub fn on_status(&mut self, is_blocked: bool) {
        self.read_at = None;
        if !is_blocked {
            self.has_shown_one = false;
            self.close(|request| request.was_shown);
            return;
        }
        for request in &mut self.open {
            if request.route == Route::Held || matches!(request.stage, Stage::Released(_)) {
                request.was_shown = true;
                self.has_shown_one = true;
            }
        }
    }

    /// The CLI has gone on to another request. Of one that was denied in the pane, no hook tells.
    pub fn on_next_dialog(&mut self, named_before: &str, named_now: &str) {
        self.close(|request| {
            let headline = request.parts.first().map_or("", |part| part.text.lines().next().unwrap_or_default());
            let subject = headline.split_once(' ').map_or(headline, |(_, subject)| subject);
            let is_left = named_before.ends_with(subject) && !named_now.ends_with(subject);
            request.route == Route::Held && request.stage == Stage::Open && is_left
        });
    }

    /// The parts that only a dialog's keys can answer.
    pub fn parts_by_keys(&self) -> Vec<OpenPart<'_>> {
        let mut open = Vec::new();
        for request in self.open.iter().filter(|request| request.route == Route::Keys) {
            for (part, question) in request.parts.iter().enumerate() {
                open.push(OpenPart { request: request.id, part, of_parts: request.parts.len(), question });
            }
        }
        open
    }

    /// The request that a question is part of, and which part.
    pub fn place_of(&self, question: &str) -> Option<(&OpenRequest, usize)> {
        self.open.iter().find_map(|request| Some((request, request.parts.iter().position(|part| part.id == question)?)))
    }
}
