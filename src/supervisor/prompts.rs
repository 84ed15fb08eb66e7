//! A prompt, from the queue to the reply of its turn. It is typed at most once.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::activity::{can_take_prompt, check_has_terminal, is_catching_up};
use super::clock::Monotonic;
use super::fleet::Fleet;
use super::life::Cause;
use super::lives::Lives;
use super::refusal::Refusal;
use super::resident::Resident;
use super::review::awaits_retry;
use super::sensing::{Voice, source_of};
use super::step::Step;
use super::table::{Demand, Ruling, rule};
use super::ticket::{Answer, Halt};
use super::waiters::{check_not_stopped, wait_until};
use crate::agents::abilities::{Ability, can};
use crate::agents::gist::CONTINUE;
use crate::agents::images::as_dropped;
use crate::agents::transcript::harmless;
use crate::agents::{StateSource, TurnEnd, cli, on_screen};
use crate::protocol::{AgentState, PaneId, RunId};

const MAX_PROMPT_BYTES: usize = 1 << 20;
/// An agent that has not reported by then is showing something that reports nothing, such as a sign-in.
const START_PATIENCE: Duration = Duration::from_secs(60);
/// An agent can report `idle` before it has drawn its composer.
pub const DRAFT_PATIENCE: Duration = Duration::from_secs(2);
pub const DRAFT_RECHECK: Duration = Duration::from_millis(25);
pub const BEGIN_PATIENCE: Duration = Duration::from_secs(15);
/// The hook with a turn's reply can come a little after the turn's end.
const REPLY_PATIENCE: Duration = Duration::from_secs(5);
/// A CLI scales a large image down before it shows that it has it.
const IMAGE_PATIENCE: Duration = Duration::from_secs(20);
const BYTE_ORDER_MARK: char = '\u{feff}';
const NOT_SENT: &str = "; the prompt was not sent";
const ONLY_ATTACHED: &str = "; the prompt was not sent, and its images may be left in the composer";
const NOT_BEGUN: &str = "; the prompt was typed, and no turn has begun";
const SENT: &str = "; the prompt was sent, and its turn goes on";

/// A prompt that has been accepted.
#[derive(Serialize, Deserialize)]
pub struct Prompt {
    pub pane: PaneId,
    stage: Stage,
    /// It is answered with the agent's reply, and not as soon as its turn has begun.
    for_reply: bool,
    deadline: Option<Monotonic>,
    /// When it was first held up by what holds it up now.
    stuck_since: Option<Monotonic>,
    /// It has an agent go on, so it is dropped if something else has done that meanwhile.
    #[serde(default)]
    is_if_cut_off: bool,
}

#[derive(Serialize, Deserialize)]
enum Stage {
    /// `may_wake` until it has seen the pane awake. A sleep that is asked for after that has the last word.
    Queued {
        text: String,
        may_wake: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<PathBuf>,
    },
    Attaching(Attaching),
    /// It should become this turn of this process.
    Typed {
        run: Option<RunId>,
        number: u64,
        is_in_doubt: bool,
    },
    /// The limit refused it, and it goes with the pane's next process.
    BeingRetried,
}

/// A prompt whose images go into the composer one by one, so that they keep their order. The text and Enter come last.
#[derive(Serialize, Deserialize)]
struct Attaching {
    run: Option<RunId>,
    text: String,
    images: Vec<PathBuf>,
    pasted: usize,
    began_at: Monotonic,
}

/// A prompt as it would reach a composer: a paste carries no control characters but tabs and line ends.
pub fn checked_text(text: &str) -> Result<String, Refusal> {
    if text.len() > MAX_PROMPT_BYTES {
        return Err(Refusal::LongPrompt);
    }
    let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t'), "");
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == BYTE_ORDER_MARK).trim_end();
    if text.is_empty() {
        return Err(Refusal::EmptyPrompt);
    }
    Ok(text.into())
}

/// What to paste into a terminal agent, so that Enter sends the text as it is. The CLIs trim the spaces again.
pub fn as_pasted(text: &str) -> String {
    // Without a space, `!` would begin a shell command.
    let before = if text.starts_with('!') { " " } else { "" };
    // Without one, Enter would pick from a completion, or after a backslash make a new line.
    let ends_in_mention = text.rsplit(char::is_whitespace).next().is_some_and(|word| word.starts_with(['$', '@']));
    let after = if ends_in_mention || text.ends_with('\\') { " " } else { "" };
    format!("{before}{text}{after}")
}

/// Fails for a pane whose agent has no way to be given an image.
pub fn check_takes_images(fleet: &Fleet, pane: PaneId) -> Result<(), Refusal> {
    if fleet.is_chat(pane) {
        return Err(Refusal::ImageForChat(pane));
    }
    if let Ok(agent) = fleet.agent(pane)
        && !can(agent.provider, Ability::Images)
    {
        return Err(Refusal::Lacks(agent.provider, Ability::Images));
    }
    Ok(())
}

impl Prompt {
    pub fn queued(
        fleet: &Fleet,
        pane: PaneId,
        text: &str,
        for_reply: bool,
        deadline: Option<Monotonic>,
    ) -> Result<Self, Refusal> {
        Self::with_images(fleet, pane, text, &[], for_reply, deadline)
    }

    /// One with images needs no text.
    pub fn with_images(
        fleet: &Fleet,
        pane: PaneId,
        text: &str,
        images: &[PathBuf],
        for_reply: bool,
        deadline: Option<Monotonic>,
    ) -> Result<Self, Refusal> {
        let provider = fleet.agent(pane)?.provider;
        if !images.is_empty() {
            check_takes_images(fleet, pane)?;
        }
        let text = match checked_text(text) {
            Err(Refusal::EmptyPrompt) if !images.is_empty() => String::new(),
            checked => checked?,
        };
        if text.starts_with('!') && !fleet.is_chat(pane) {
            return Err(Refusal::ShellPrompt);
        }
        if cli(provider).facts().quitting_words.contains(&text.as_str()) && !fleet.is_chat(pane) {
            return Err(Refusal::QuittingPrompt);
        }
        if fleet
            .agent_record(pane)
            .and_then(|record| record.account.as_ref())
            .is_some_and(|id| fleet.ledger.being_removed.contains(id))
        {
            return Err(Refusal::BeingRemoved);
        }
        let stage = Stage::Queued { text, may_wake: true, images: images.into() };
        Ok(Self { pane, stage, for_reply, deadline, stuck_since: None, is_if_cut_off: false })
    }

    pub fn to_continue(fleet: &Fleet, pane: PaneId) -> Result<Self, Refusal> {
        if !fleet.agent(pane)?.attention.is_cut_off() {
            return Err(Refusal::NotCutOff(pane));
        }
        Ok(Self { is_if_cut_off: true, ..Self::queued(fleet, pane, CONTINUE, false, None)? })
    }

    /// One that has been typed into the pane's present process.
    pub fn typed(
        fleet: &Fleet,
        pane: PaneId,
        number: u64,
        for_reply: bool,
        deadline: Option<Monotonic>,
    ) -> Result<Self, Refusal> {
        let stage = Stage::Typed { run: fleet.agent(pane)?.stint.run, number, is_in_doubt: false };
        Ok(Self { pane, stage, for_reply, deadline, stuck_since: None, is_if_cut_off: false })
    }

    pub fn is_typed(&self) -> bool {
        matches!(self.stage, Stage::Typed { .. })
    }

    pub fn give_way_to_sleep(&mut self) {
        if let Stage::Queued { may_wake, .. } = &mut self.stage {
            *may_wake = false;
        }
    }

    pub fn doubt(&mut self) {
        if let Stage::Typed { is_in_doubt, .. } = &mut self.stage {
            *is_in_doubt = true;
        }
    }
}

/// Takes one prompt as far as it can go now.
pub struct Prompting<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
    pub prompt: &'a mut Prompt,
}

impl Prompting<'_, '_> {
    /// `is_behind` if an earlier prompt for the same pane is still waiting.
    pub fn advance(mut self, is_behind: bool) -> Result<Answer, Halt> {
        let id = self.prompt.pane;
        let outcome = match self.prompt.stage {
            Stage::Queued { .. } => self.send(is_behind),
            Stage::Attaching(_) => self.attach(),
            Stage::Typed { run, number, is_in_doubt } => self.follow_turn(run, number, is_in_doubt),
            Stage::BeingRetried => self.follow_retry(),
        };
        let Err(Halt::Waits) = outcome else { return outcome };
        let turns = self.fleet.agent(id).map_or(0, |agent| agent.turn.turns);
        let sent = match self.prompt.stage {
            Stage::Queued { .. } => NOT_SENT,
            Stage::Attaching(_) => ONLY_ATTACHED,
            Stage::Typed { number, .. } if turns < number => NOT_BEGUN,
            Stage::Typed { .. } | Stage::BeingRetried => SENT,
        };
        Err(wait_until(self.fleet, self.step, id, self.prompt.deadline, sent))
    }

    fn agent(&self) -> Result<&Resident, Refusal> {
        let id = self.prompt.pane;
        check_not_stopped(self.fleet, id)?;
        self.fleet.pane(id)?.agent.as_ref().ok_or(Refusal::AgentHasEnded(id))
    }

    /// Waits for as long as `patience` since this hold-up began, and then fails.
    fn hold_on(&mut self, patience: Duration, refusal: Refusal) -> Halt {
        let since = *self.prompt.stuck_since.get_or_insert(self.step.now.steady);
        if self.step.has_passed(since, patience) { refusal.into() } else { Halt::Waits }
    }

    fn send(&mut self, is_behind: bool) -> Result<Answer, Halt> {
        let id = self.prompt.pane;
        if !self.agent()?.attention.is_cut_off() && self.prompt.is_if_cut_off {
            return Ok(Answer::Done);
        }
        self.wake_if_need_be()?;
        match rule(id, &self.fleet.pane(id)?.life, Demand::Type) {
            Ruling::Do if !is_behind => {}
            Ruling::Refuse(refusal) => return Err(refusal.into()),
            Ruling::Do | Ruling::Queue | Ruling::Join | Ruling::Redirect => {
                self.prompt.stuck_since = None;
                return Err(Halt::Waits);
            }
        }
        self.await_empty_composer()?;

        let run = self.agent()?.stint.run;
        let Stage::Queued { text, images, .. } = &mut self.prompt.stage else { return Err(Halt::Waits) };
        if images.is_empty() {
            let text = std::mem::take(text);
            return self.submit(&text);
        }
        // It may have been converted while the prompt waited.
        check_takes_images(self.fleet, id)?;
        self.prompt.stage = Stage::Attaching(Attaching {
            run,
            text: std::mem::take(text),
            images: std::mem::take(images),
            pasted: 0,
            began_at: self.step.now.steady,
        });
        self.attach()
    }

    fn attach(&mut self) -> Result<Answer, Halt> {
        let id = self.prompt.pane;
        let Stage::Attaching(attaching) = &self.prompt.stage else { return Err(Halt::Waits) };
        let agent = self.agent()?;
        let provider = agent.provider;
        // Enter must not answer a dialog, or send what somebody else has typed.
        let is_ours = self.fleet.live_agent(id).is_some_and(|agent| agent.stint.run == attaching.run)
            && agent.state().is_between_turns()
            && !agent.turn.is_in_turn()
            && self.step.glance.last_input(id).is_none_or(|at| at <= attaching.began_at);
        if !is_ours {
            return Err(Refusal::DisturbedAmidImages(id).into());
        }
        check_has_terminal(self.fleet, self.step, id)?;
        if on_screen(provider).attached_images(&self.step.glance.screen_rows(id)) < attaching.pasted {
            self.step.wake_at(self.step.now.steady.plus(DRAFT_RECHECK));
            return Err(self.hold_on(IMAGE_PATIENCE, Refusal::ImageNotTaken(id)));
        }

        let Stage::Attaching(attaching) = &mut self.prompt.stage else { return Err(Halt::Waits) };
        let Some(next) = attaching.images.get(attaching.pasted) else {
            let text = std::mem::take(&mut attaching.text);
            return self.submit(&text);
        };
        let paste = as_dropped(next);
        attaching.pasted += 1;
        self.prompt.stuck_since = None;
        Lives { fleet: self.fleet, step: self.step }.paste(id, paste, false);
        self.step.wake_at(self.step.now.steady.plus(DRAFT_RECHECK));
        Err(Halt::Waits)
    }

    fn submit(&mut self, text: &str) -> Result<Answer, Halt> {
        let id = self.prompt.pane;
        let agent = self.agent()?;
        self.prompt.stage = Stage::Typed { run: agent.stint.run, number: agent.turn.turns + 1, is_in_doubt: false };
        self.prompt.stuck_since = None;
        Lives { fleet: self.fleet, step: self.step }.submit(id, text);
        let begins_no_turn = matches!(text.split_whitespace().next(), Some("/model" | "/effort" | "/exit" | "/quit"));
        if begins_no_turn && self.fleet.is_chat(id) { Ok(Answer::Done) } else { Err(Halt::Waits) }
    }

    fn wake_if_need_be(&mut self) -> Result<(), Halt> {
        let id = self.prompt.pane;
        let Stage::Queued { may_wake, .. } = &mut self.prompt.stage else { return Ok(()) };
        match rule(id, &self.fleet.pane(id)?.life, Demand::Wake) {
            Ruling::Do if *may_wake => {
                *may_wake = false;
                let ticket = self.step.new_ticket();
                Lives { fleet: self.fleet, step: self.step }.wake(id, ticket)?;
            }
            Ruling::Do => return Err(Refusal::SleptBeforePrompt(id).into()),
            Ruling::Join | Ruling::Redirect => *may_wake = false,
            Ruling::Queue => {}
            Ruling::Refuse(refusal) => return Err(refusal.into()),
        }
        Ok(())
    }

    fn await_empty_composer(&mut self) -> Result<(), Halt> {
        let id = self.prompt.pane;
        let agent = self.agent()?;
        let state = agent.state();
        check_has_terminal(self.fleet, self.step, id)?;
        if state == AgentState::Blocked {
            return Err(Refusal::Blocked(id).into());
        }
        if !state.may_take_prompt() || agent.turn.is_in_turn() {
            let started_at = agent.stint.started_at.unwrap_or(self.step.now.steady);
            let is_silent =
                state == AgentState::Starting && !agent.turn.is_being_set_up() && self.prompt.deadline.is_none();
            if is_silent && self.step.has_passed(started_at, START_PATIENCE) {
                return Err(Refusal::TimedOut { pane: id, state: state.name(), prompt: NOT_SENT }.into());
            }
            self.prompt.stuck_since = None;
            return Err(Halt::Waits);
        }
        if let Some(record) = self.fleet.ledger.record(id) {
            self.fleet.check_not_open(record, Some(id))?;
        }
        if is_catching_up(self.fleet, self.step) {
            self.prompt.stuck_since = None;
            return Err(Halt::Waits);
        }
        if !can_take_prompt(self.fleet, self.step, id) {
            self.step.wake_at(self.step.now.steady.plus(DRAFT_RECHECK));
            return Err(self.hold_on(DRAFT_PATIENCE, Refusal::HoldsDraft(id)));
        }
        Ok(())
    }

    fn is_being_retried(&self) -> bool {
        let attempt = self.fleet.pane(self.prompt.pane).ok().and_then(|pane| pane.life.attempt());
        attempt.is_some_and(|attempt| matches!(attempt.cause, Cause::Retry { .. }))
    }

    fn follow_retry(&mut self) -> Result<Answer, Halt> {
        if self.is_being_retried() {
            return Err(Halt::Waits);
        }
        self.agent()?;
        let Some(retrying) = self.fleet.live_agent(self.prompt.pane).filter(|agent| agent.stint.is_retry) else {
            return Err(Refusal::TurnFailed("the usage limit refused it, and it was not sent again".into()).into());
        };
        self.prompt.stage = Stage::Typed { run: retrying.stint.run, number: 1, is_in_doubt: false };
        self.step.note_progress();
        Err(Halt::Waits)
    }

    fn follow_turn(&mut self, run: Option<RunId>, number: u64, is_in_doubt: bool) -> Result<Answer, Halt> {
        let id = self.prompt.pane;
        self.agent()?;
        let Some(agent) = self.fleet.live_agent(id).filter(|agent| agent.stint.run == run) else {
            if self.prompt.for_reply && self.is_being_retried() {
                self.prompt.stage = Stage::BeingRetried;
                self.prompt.stuck_since = None;
                return Err(Halt::Waits);
            }
            return Err(Refusal::TurnCutOff(id).into());
        };
        let turn = &agent.turn;
        if turn.turns < number {
            if agent.stint.is_retry && number == 1 {
                return Err(Halt::Waits);
            }
            if agent.stint.sensing.voice <= Voice::Bell && source_of(agent) == StateSource::Signals && !is_in_doubt {
                return match (self.prompt.for_reply, agent.stint.sensing.voice) {
                    (false, _) if agent.stint.owed_enter.is_none() => Ok(Answer::Done),
                    (false, _) | (true, Voice::Bell) => Err(Halt::Waits),
                    (true, _) => Err(self.hold_on(BEGIN_PATIENCE, Refusal::StateUnknown(id))),
                };
            }
            let refusal = if is_in_doubt { Refusal::PromptInDoubt(id) } else { Refusal::NoTurnBegan(id) };
            return Err(self.hold_on(BEGIN_PATIENCE, refusal));
        }
        if !self.prompt.for_reply {
            // Until its state says so too, a `wait` that came next could take the last turn's state for this one's.
            let state_lags = turn.turns == number && turn.is_in_turn() && turn.state.is_between_turns();
            if state_lags && matches!(self.hold_on(BEGIN_PATIENCE, Refusal::NoTurnBegan(id)), Halt::Waits) {
                return Err(Halt::Waits);
            }
            return Ok(Answer::Done);
        }
        if turn.turns > number {
            return Err(Refusal::TurnOvertaken(id).into());
        }
        if awaits_retry(agent, self.step.config()) {
            return Err(Halt::Waits);
        }
        let masked = |text: &str| harmless(text, agent.stint.gateway_key.as_slice());
        match turn.turn_end() {
            Some(TurnEnd::Replied(reply)) => Ok(Answer::Replied(masked(reply))),
            Some(TurnEnd::Failed(why)) => Err(Refusal::TurnFailed(masked(why)).into()),
            Some(TurnEnd::Interrupted) => Err(Refusal::TurnInterrupted.into()),
            None if turn.state.is_between_turns() && !turn.is_in_turn() => {
                Err(self.hold_on(REPLY_PATIENCE, Refusal::ReplyNotHeard(id)))
            }
            None => {
                self.prompt.stuck_since = None;
                Err(Halt::Waits)
            }
        }
    }
}
