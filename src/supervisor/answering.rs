//! An answer, from the command until its question has closed. It is given at most once, and only to that question.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::activity::{check_has_terminal, is_catching_up, last_input};
use super::clock::Monotonic;
use super::effect::Effect;
use super::fleet::Fleet;
use super::prompts::{Prompt, Prompting, checked_text};
use super::questions;
use super::refusal::Refusal;
use super::requests::{Requests, Stage};
use super::step::Step;
use super::ticket::{Answer, Halt};
use crate::agents::chat_protocol::denial_with;
use crate::protocol::command::AnswerArgs;
use crate::protocol::question::{AskingId, Pick, Question, QuestionKind, Route, Verdict};
use crate::protocol::{Failure, PaneId, RunId};

/// How long a key that was typed in the pane may take to show there. Until then it may have answered the question.
const KEY_IN_FLIGHT: Duration = Duration::from_millis(1500);
/// A holder's late verdict is ignored, so there the wait only serves to tell who was first.
const KEY_IN_FLIGHT_IF_HELD: Duration = Duration::from_millis(400);
/// For each stage. It is less than a request outlasts its answer, so the end of that is never taken for success.
const PATIENCE: Duration = Duration::from_secs(8);

/// An answer that has been accepted.
#[derive(Serialize, Deserialize)]
pub struct Settling {
    pane: PaneId,
    run: Option<RunId>,
    question: String,
    /// On that one part.
    verdict: Verdict,
    progress: Progress,
    since: Monotonic,
}

#[derive(Serialize, Deserialize)]
enum Progress {
    ToGive,
    Given(AskingId, Route),
    /// A dialog's "no" takes no reason, and ends the turn. The reason is then the next prompt.
    Denied(String),
    Telling(Prompt),
}

/// The options that `--choice` names: by a label, by a number, or by `#` and a number.
fn options_named(words: &[String], question: &Question) -> Result<Vec<usize>, Refusal> {
    let options = &question.options;
    let numbered = |word: &str| word.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < options.len());
    let mut chosen = Vec::new();
    for word in words {
        let labelled = options.iter().position(|label| label == word);
        let labelled =
            labelled.or_else(|| options.iter().position(|label| label.to_lowercase() == word.to_lowercase()));
        let index = match (word.strip_prefix('#').and_then(numbered), labelled, numbered(word)) {
            (None, Some(by_label), Some(by_number)) if by_label != by_number => {
                return Err(Refusal::ChoiceUnclear { word: word.clone(), labelled: by_label + 1 });
            }
            (Some(index), ..) | (None, Some(index), _) | (None, None, Some(index)) => index,
            (None, None, None) => return Err(Refusal::NoSuchChoice { word: word.clone(), options: options.clone() }),
        };
        if !chosen.contains(&index) {
            chosen.push(index);
        }
    }
    if chosen.len() > 1 && !question.multiple {
        return Err(Refusal::OneChoiceOnly);
    }
    Ok(chosen)
}

fn verdict_on(pane: PaneId, question: &Question, args: &AnswerArgs) -> Result<Verdict, Refusal> {
    let said = |text: &str| checked_text(text).map_err(|_| Refusal::UnfitAnswer);
    match question.kind {
        QuestionKind::Other => Err(Refusal::OnlyPaneAnswers(pane)),
        QuestionKind::Permission if args.always && question.always.is_none() => Err(Refusal::NoLastingRule(pane)),
        QuestionKind::Permission if args.allow && args.always => Ok(Verdict::AllowAlways),
        QuestionKind::Permission if args.allow => Ok(Verdict::Allow),
        QuestionKind::Permission if args.deny => {
            let reason = args.reason.as_deref().filter(|reason| !reason.trim().is_empty());
            Ok(Verdict::Deny(reason.map(said).transpose()?))
        }
        QuestionKind::Permission => Err(Refusal::AsksPermission(pane)),
        QuestionKind::Choice if let Some(text) = &args.text => Ok(Verdict::Picked(vec![Pick::Text(said(text)?)])),
        QuestionKind::Choice if args.choice.is_empty() => Err(Refusal::AsksChoice(pane)),
        QuestionKind::Choice => Ok(Verdict::Picked(vec![Pick::Options(options_named(&args.choice, question)?)])),
    }
}

impl Settling {
    pub fn new(fleet: &Fleet, pane: PaneId, args: &AnswerArgs, now: Monotonic) -> Result<Self, Refusal> {
        let agent = fleet.agent(pane)?;
        let question = agent.question().ok_or(Refusal::NoQuestion(pane))?;
        if args.question.as_ref().is_some_and(|meant| *meant != question.id) {
            return Err(Refusal::OtherQuestion(pane));
        }
        let verdict = verdict_on(pane, question, args)?;
        let question = question.id.clone();
        Ok(Self { pane, run: agent.stint.run, question, verdict, progress: Progress::ToGive, since: now })
    }

    pub fn prompt(&self) -> Option<&Prompt> {
        let Progress::Telling(prompt) = &self.progress else { return None };
        Some(prompt)
    }

    pub fn prompt_mut(&mut self) -> Option<&mut Prompt> {
        let Progress::Telling(prompt) = &mut self.progress else { return None };
        Some(prompt)
    }
}

/// Takes one answer as far as it can go now.
pub struct Answering<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
    pub answer: &'a mut Settling,
}

impl Answering<'_, '_> {
    pub fn advance(mut self) -> Result<Answer, Halt> {
        let without_reason =
            |failure: Failure| format!("the request was denied, but its reason was not sent: {failure}");
        let told = match &mut self.answer.progress {
            Progress::ToGive => return self.give(),
            &mut Progress::Given(request, route) => return self.await_closing(request, route),
            Progress::Denied(reason) => {
                let text = denial_with(reason);
                self.await_rest(&text)
            }
            Progress::Telling(prompt) => Prompting { fleet: self.fleet, step: self.step, prompt }.advance(false),
        };
        match told {
            Err(Halt::Fails(failure)) => Err(Failure::failed(without_reason(failure)).into()),
            other => other,
        }
    }

    fn go_on(&mut self, progress: Progress) -> Result<Answer, Halt> {
        self.answer.progress = progress;
        self.answer.since = self.step.now.steady;
        self.step.note_progress();
        Err(Halt::Waits)
    }

    fn hold_on(&mut self, refusal: Refusal) -> Result<Answer, Halt> {
        if self.step.has_passed(self.answer.since, PATIENCE) { Err(refusal.into()) } else { Err(Halt::Waits) }
    }

    /// Those of the process that asked, as they stand this very moment.
    fn requests(&mut self) -> Result<&mut Requests, Refusal> {
        let Settling { pane, run, .. } = *self.answer;
        questions::refresh(self.fleet, self.step, pane);
        if self.fleet.live_agent(pane).is_none_or(|agent| agent.stint.run != run) {
            return Err(Refusal::AgentHasEnded(pane));
        }
        Ok(&mut self.fleet.agent_mut(pane)?.stint.requests)
    }

    fn is_key_in_flight(&mut self, route: Route) -> Result<bool, Refusal> {
        let id = self.answer.pane;
        let typed_at = last_input(id, self.fleet.pane(id)?, self.step);
        if route == Route::Keys && is_catching_up(self.fleet, self.step) {
            return Ok(true);
        }
        let flight = if route == Route::Keys { KEY_IN_FLIGHT } else { KEY_IN_FLIGHT_IF_HELD };
        Ok(typed_at.is_some_and(|at| !self.step.has_passed(at, flight)))
    }

    fn give(&mut self) -> Result<Answer, Halt> {
        let pane = self.answer.pane;
        let meant = self.answer.question.clone();
        let requests = self.requests()?;
        let is_asked = requests.question.as_ref().is_some_and(|question| question.id == meant);
        let (true, Some((request, part))) = (is_asked, requests.place_of(&meant)) else {
            return Err(Refusal::PaneWasFirst(pane).into());
        };
        if request.stage != Stage::Open {
            return Err(Refusal::AnsweredAlready(pane).into());
        }
        let id = request.id;
        let route = request.route;
        check_has_terminal(self.fleet, self.step, pane)?;
        if self.is_key_in_flight(route)? {
            return self.hold_on(Refusal::BeingTypedIn(pane));
        }
        if route == Route::Keys { self.press(id, part) } else { self.decide(id, route) }
    }

    fn press(&mut self, id: AskingId, part: usize) -> Result<Answer, Halt> {
        let pane = self.answer.pane;
        let now = self.step.now.steady;
        let verdict = self.answer.verdict.clone();
        let requests = self.requests()?;
        let Some(shown) = requests.on_screen.as_ref().filter(|shown| (shown.request, shown.part) == (id, part)) else {
            return self.hold_on(Refusal::OnlyPaneAnswers(pane));
        };
        let strokes = shown.buttons.strokes(&verdict).ok_or(Refusal::OnlyPaneAnswers(pane))?;
        requests.get_mut(id).ok_or(Refusal::PaneWasFirst(pane))?.stage = Stage::Pressed(part, now);
        self.step.emit(Effect::Press(pane, strokes));
        self.go_on(Progress::Given(id, Route::Keys))
    }

    fn decide(&mut self, id: AskingId, route: Route) -> Result<Answer, Halt> {
        let pane = self.answer.pane;
        let now = self.step.now.steady;
        let mut verdict = self.answer.verdict.clone();
        let request = self.requests()?.get_mut(id).ok_or(Refusal::PaneWasFirst(pane))?;
        if let Verdict::Picked(picks) = verdict {
            request.picks.extend(picks);
            if request.picks.len() < request.parts.len() {
                questions::refresh(self.fleet, self.step, pane);
                return Ok(Answer::Done);
            }
            verdict = Verdict::Picked(request.picks.clone());
        }
        request.stage = Stage::Decided(verdict, now);
        self.go_on(Progress::Given(id, route))
    }

    fn await_closing(&mut self, id: AskingId, route: Route) -> Result<Answer, Halt> {
        let pane = self.answer.pane;
        let is_out_of_time = self.step.has_passed(self.answer.since, PATIENCE);
        let requests = self.requests()?;
        if requests.open.iter().any(|request| request.id == id && request.stage != Stage::Open) {
            if !is_out_of_time {
                return Err(Halt::Waits);
            }
            requests.close(|request| request.id == id);
            questions::refresh(self.fleet, self.step, pane);
            return Err(Refusal::AnswerNotTaken(pane).into());
        }
        if route != Route::Keys && !requests.delivered.contains(&id) {
            return Err(Refusal::PaneWasFirst(pane).into());
        }
        match &self.answer.verdict {
            Verdict::Deny(Some(reason)) if route == Route::Keys => self.go_on(Progress::Denied(reason.clone())),
            _ => Ok(Answer::Done),
        }
    }

    fn await_rest(&mut self, text: &str) -> Result<Answer, Halt> {
        let pane = self.answer.pane;
        if !self.fleet.agent(pane)?.state().is_between_turns() {
            return self.hold_on(Refusal::Blocked(pane));
        }
        let prompt = Prompt::queued(self.fleet, pane, text, false, None)?;
        self.go_on(Progress::Telling(prompt))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_is_named_by_its_label_or_its_number_and_never_guessed() {
        let question = Question { options: ["1", "2", "4", "Red"].map(String::from).into(), ..Question::default() };
        let named = |word: &str| options_named(&[word.into()], &question);
        assert_eq!([named("2"), named("3"), named("#4"), named("red")], [1, 2, 3, 3].map(|index| Ok(vec![index])));
        assert_eq!(named("4"), Err(Refusal::ChoiceUnclear { word: "4".into(), labelled: 3 }));
        assert!(matches!(named("0"), Err(Refusal::NoSuchChoice { .. })));
        assert_eq!(options_named(&["1".into(), "2".into()], &question), Err(Refusal::OneChoiceOnly));
    }
}
