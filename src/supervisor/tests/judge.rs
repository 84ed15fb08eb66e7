//! What must be true. It goes by what callers are told and what really runs, and never by the supervisor's own reasons.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Fault;
use super::agent::{FakeAgent, reply_to};
use super::callers::{Intent, prompt_of};
use super::history::{ACCOUNTS, PaneCommand, Setup, StartForm, TurnOutcome};
use super::machine::{FakeProcess, Machine};
use crate::protocol::{AgentState, PaneId, ProcessState};
use crate::supervisor::{Answer, Effect, Fleet, Input, Life, PaneStatus, Petition, Reply, Ticket, Vetted};

/// How often each thing of interest has happened.
pub type Tally = BTreeMap<&'static str, usize>;

pub const MUST_OCCUR: [&str; 10] = [
    "a typed agent that started again in its shell",
    "a keep during an automatic move",
    "a move that went on under the next server",
    "a wake during a move",
    "a move to an account that would not resume",
    "a wait that was met by a state that did not last",
    "a prompt that went on under the next server",
    "a prompt that a crash left in doubt",
    "a start that was as foretold",
    "a refusal that was as foretold",
];

macro_rules! require {
    ($holds:expr, $($why:tt)+) => {
        if !$holds {
            return Err(format!($($why)+));
        }
    };
}

pub struct Judge {
    setup: Setup,
    selected: &'static str,
    panes: BTreeMap<PaneId, PaneFile>,
    cases: BTreeMap<Ticket, Case>,
    /// Every prompt that has reached an agent, with how its turn ended once it has.
    prompts: BTreeMap<String, Option<TurnOutcome>>,
    /// The state that the report being delivered must show as.
    expected_state: Option<(PaneId, AgentState)>,
    /// The account that the last dry run gave, or its refusal.
    foretold: Option<Result<String, String>>,
    /// What came of the start that followed it.
    came_true: Option<Option<Result<String, String>>>,
    tally: Tally,
}

/// What is known of one pane.
#[derive(Default)]
struct PaneFile {
    shown: Option<Arc<PaneStatus>>,
    agents_started: usize,
    /// The user has been told of an automatic move, and its process has not started yet.
    is_moved_by_itself: bool,
    /// The account that a `keep` was told.
    kept_on: Option<&'static str>,
    /// The one before a move that may yet fail.
    kept_before_move: Option<&'static str>,
    /// Where the user has asked it to go since it was kept, or before that with no answer yet.
    moves_asked: BTreeSet<&'static str>,
    /// The prompt that its dotfile gave it.
    first_prompt: Option<String>,
    /// The user has typed in it, or a crash came as something was typed.
    may_lack_prompt: bool,
    /// The account that its start named.
    asked_account: Option<&'static str>,
}

/// One command.
struct Case {
    intent: Intent,
    pane: Option<PaneId>,
    agents_started_before: usize,
    /// The supervisor has taken it.
    is_taken: bool,
    is_vetting: bool,
    /// Something has happened that it may fail for.
    has_excuse: bool,
    has_met_new_server: bool,
    /// A `wait` whose state has been shown since it was taken.
    is_met: bool,
    /// Whether it succeeded, once the supervisor has answered.
    verdict: Option<bool>,
    is_over: bool,
}

impl Case {
    fn command(&self) -> Option<PaneCommand> {
        match self.intent {
            Intent::OnPane(_, command) => Some(command),
            _ => None,
        }
    }

    /// Whether it ends its pane's process.
    fn is_upheaval(&self) -> bool {
        use PaneCommand::{Convert, Move, Restart, Sleep};
        matches!(self.command(), Some(Restart | Sleep | Move(_) | Convert))
    }
}

impl Judge {
    pub fn new(setup: Setup) -> Self {
        Self {
            setup,
            selected: "a",
            panes: BTreeMap::new(),
            cases: BTreeMap::new(),
            prompts: BTreeMap::new(),
            expected_state: None,
            foretold: None,
            came_true: None,
            tally: Tally::new(),
        }
    }

    pub fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    fn file(&mut self, pane: PaneId) -> &mut PaneFile {
        self.panes.entry(pane).or_default()
    }

    fn open_cases(&mut self, pane: PaneId) -> impl Iterator<Item = &mut Case> {
        self.cases.values_mut().filter(move |case| case.pane == Some(pane) && case.verdict.is_none())
    }

    /// Something has happened to a pane that its commands may fail for.
    pub fn disturb(&mut self, pane: PaneId) {
        for case in self.open_cases(pane) {
            case.has_excuse = true;
        }
    }

    pub fn on_asked(&mut self, ticket: Ticket, intent: &Intent, machine: &Machine) {
        let pane = match intent {
            Intent::OnPane(pane, _) => Some(*pane),
            _ => self.cases.get(&ticket).and_then(|case| case.pane),
        };
        let mut case = Case {
            intent: intent.clone(),
            pane,
            agents_started_before: pane.map_or(0, |pane| self.file(pane).agents_started),
            is_taken: false,
            is_vetting: false,
            has_excuse: self.setup.max_panes < 64,
            has_met_new_server: false,
            is_met: false,
            verdict: None,
            is_over: false,
        };
        if let Intent::OnPane(pane, command) = *intent {
            case.has_excuse |= !self.is_well(pane, machine);
            self.note_meeting(pane, command, &mut case, machine);
        }
        self.cases.insert(ticket, case);
    }

    /// Whether a pane has an agent that runs, and that nothing is about to end.
    fn is_well(&mut self, pane: PaneId, machine: &Machine) -> bool {
        let runs = machine.process_in(pane).is_some_and(|process| process.exit.is_none() && process.agent.is_some());
        runs && !self.open_cases(pane).any(|case| case.is_upheaval())
    }

    fn note_meeting(&mut self, pane: PaneId, command: PaneCommand, case: &mut Case, machine: &Machine) {
        let is_moving = self.open_cases(pane).any(|other| matches!(other.command(), Some(PaneCommand::Move(_))));

        let is_ending = machine.process_in(pane).is_some_and(|process| process.is_hung_up);
        match command {
            PaneCommand::Wake if is_moving && is_ending => self.count("a wake during a move"),
            PaneCommand::Keep(_) if is_ending && self.file(pane).is_moved_by_itself => {
                self.count("a keep during an automatic move");
            }
            PaneCommand::Move(account) => {
                self.file(pane).moves_asked.insert(account);
            }
            // An account that is named may lack the conversation, or be where the keep must not go.
            PaneCommand::Keep(Some(_)) => case.has_excuse = true,
            _ => {}
        }
        if case.is_upheaval() {
            self.disturb(pane);
        }
    }

    pub fn on_given_pane(&mut self, ticket: Ticket, pane: PaneId) {
        let Some(case) = self.cases.get_mut(&ticket) else { return };
        case.pane = Some(pane);
        let Intent::Start(form, account) = case.intent else { return };
        let file = self.file(pane);
        file.asked_account = account;
        if form == StartForm::Dotfile {
            file.first_prompt = Some(prompt_of(ticket));
        }
    }

    pub fn on_given_up(&mut self, ticket: Ticket) {
        let case = self.cases.get_mut(&ticket).unwrap();
        case.is_over = true;
        case.is_taken = false;
        // What it began goes on, so it stays open for others to meet.
        if !case.is_upheaval() {
            case.verdict.get_or_insert(false);
        }
    }

    pub fn on_user_typed(&mut self, pane: PaneId) {
        self.file(pane).may_lack_prompt = true;

        // The user's turn can be taken for that of a prompt which is typed at the same moment.
        self.disturb(pane);
    }

    pub fn on_turn_ended(&mut self, prompt: &str, outcome: TurnOutcome) {
        self.prompts.insert(prompt.into(), Some(outcome));
    }

    pub fn on_exited(&mut self, process: &FakeProcess) {
        if process.agent.as_ref().is_some_and(FakeAgent::refuses_to_resume) {
            self.count("a move to an account that would not resume");
            self.disturb(process.pane);
            let file = self.file(process.pane);
            if !process.is_hung_up && process.exit == Some(crate::keeper::link::Exit::Code(1)) {
                // The keep goes back with the agent, unless it was on the account that has refused.
                file.kept_on = file.kept_on.and(file.kept_before_move).filter(|&account| account != "picky");
            }
        }
    }

    /// Whatever is held up for long may be given up on.
    pub fn on_time_passing(&mut self, is_anything_underway: bool) {
        if is_anything_underway {
            for case in self.cases.values_mut() {
                case.has_excuse = true;
            }
        }
    }

    pub fn on_server_changed(&mut self) {
        for case in self.cases.values_mut().filter(|case| case.verdict.is_none()) {
            case.has_met_new_server = true;
        }
    }

    /// The new server does not know it, so it must have done nothing that cannot be done twice.
    pub fn on_forgotten(&mut self, ticket: Ticket) {
        self.cases.get_mut(&ticket).unwrap().is_taken = false;
    }

    pub fn on_delivered(&mut self, ticket: Ticket) {
        self.cases.get_mut(&ticket).unwrap().is_over = true;
    }

    pub fn expect_status(&mut self, pane: PaneId, body: &str) {
        // After a crash, the end of the turn may have been enough.
        let is_told = self.file(pane).shown.as_ref().is_some_and(|shown| shown.state == Some(AgentState::Done));
        if body == "state=done" && !is_told {
            self.expected_state = Some((pane, AgentState::Done));
        }
    }

    pub fn begin_step(&mut self, input: &Input) {
        match input {
            Input::Ask(ticket, petition) => {
                let Some(case) = self.cases.get_mut(ticket) else { return };
                case.is_taken = true;
                case.is_vetting = matches!(petition, Petition::Vet(_));
            }
            Input::Close(pane) => self.disturb(*pane),
            _ => {}
        }
    }

    /// `is_lost` if a crash keeps it from being carried out.
    pub fn on_effect(&mut self, effect: &Effect, is_lost: bool, machine: &Machine) -> Result<(), Fault> {
        match effect {
            Effect::Changed { pane, before, now } => self.on_changed(*pane, before.as_ref(), now.as_ref()),
            Effect::Reply(ticket, reply) => {
                require!(
                    self.cases.get(ticket).is_none_or(|case| !case.is_vetting),
                    "{ticket:?} gets a reply that its caller is not waiting for"
                );
                self.on_answer(*ticket, reply, machine)
            }
            Effect::Spawn { pane, .. } => {
                require!(machine.process_in(*pane).is_none(), "{pane} starts before its old process has ended");
                Ok(())
            }
            Effect::HangUp { pane, .. } | Effect::Recall { pane, .. } => {
                // Whoever asked for the end has no excuse in it.
                for case in self.open_cases(*pane).filter(|case| !case.is_upheaval()) {
                    case.has_excuse = true;
                }
                Ok(())
            }
            Effect::Type { pane, .. } if is_lost => {
                self.file(*pane).may_lack_prompt = true;
                self.count("a prompt that a crash left in doubt");
                self.disturb(*pane);
                Ok(())
            }
            Effect::Type { text, .. } => self.on_prompt_sent(text),
            Effect::Mention(text) => {
                if let Some(pane) = text.split_once(" moved to ").and_then(|(pane, _)| pane.parse().ok()) {
                    self.file(pane).is_moved_by_itself = true;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn on_prompt_sent(&mut self, text: &str) -> Result<(), Fault> {
        let is_first = self.prompts.insert(text.into(), None).is_none();
        require!(is_first || text == "continue", "{text:?} is sent a second time");
        let sender = self.cases.iter().find(|(ticket, _)| prompt_of(**ticket) == text).map(|(_, case)| case);
        if let Some(case) = sender.filter(|case| case.command().is_some()) {
            require!(case.verdict.is_none(), "{text:?} is sent after its command has failed");
        }
        Ok(())
    }

    fn on_changed(
        &mut self,
        pane: PaneId,
        before: Option<&Arc<PaneStatus>>,
        now: Option<&Arc<PaneStatus>>,
    ) -> Result<(), Fault> {
        let file = self.file(pane);
        require!(file.shown.as_ref() == before, "a change of {pane} went untold: {:?} became {before:?}", file.shown);
        file.shown = now.cloned();
        let present = now.filter(|now| !matches!(now.process, ProcessState::Exited | ProcessState::Refused));
        let Some(state) = present.and_then(|now| now.state) else {
            self.disturb(pane);
            return Ok(());
        };
        if self.expected_state == Some((pane, state)) {
            self.expected_state = None;
        }
        for case in self.open_cases(pane) {
            let is_awaited = |shown: &Arc<PaneStatus>| matches!(case.command(), Some(PaneCommand::Wait(state)) if is_in(shown, state));
            case.is_met |= case.is_taken && now.is_some_and(is_awaited);
        }
        Ok(())
    }

    pub fn on_agent_started(&mut self, pane: PaneId, agent: &FakeAgent, machine: &Machine) -> Result<(), Fault> {
        let mut others = machine.processes.iter().filter_map(|process| process.agent.as_ref());
        require!(!others.any(|other| other.conversation == agent.conversation), "{pane} opens a conversation twice");
        if let Some(came_true @ None) = &mut self.came_true {
            *came_true = Some(Ok(agent.account.into()));
        }
        let selected = self.selected;
        let places = self.setup.places;
        let file = self.file(pane);
        let account = agent.account;
        let was_asked = file.moves_asked.contains(account);
        file.agents_started += 1;
        file.is_moved_by_itself = false;
        file.kept_before_move = None;
        if let Some(kept_on) = file.kept_on {
            require!(account == kept_on || was_asked, "{pane} was kept on {kept_on}, and starts on {account}");
            file.kept_before_move = Some(kept_on);
            file.kept_on = Some(account);
        } else if file.agents_started == 1 && !agent.is_resumed && !was_asked {
            let may_be_placed = places && file.asked_account.is_none();
            let due = file.asked_account.unwrap_or(selected);
            require!(account == due || may_be_placed, "{pane} should start on {due}, and starts on {account}");
        }
        Ok(())
    }

    /// An answer is judged when the supervisor first gives it. If a crash loses it, it must be given again as it was.
    pub fn on_answer(&mut self, ticket: Ticket, reply: &Reply, machine: &Machine) -> Result<(), Fault> {
        let Some(case) = self.cases.get_mut(&ticket) else { return Ok(()) };
        require!(!case.is_over || !case.is_taken, "{ticket:?} is answered a second time");
        if let Some(verdict) = case.verdict {
            require!(case.is_over || verdict == reply.is_ok(), "{ticket:?} is given two different answers");
            return Ok(());
        }
        case.verdict = Some(reply.is_ok());
        match (case.intent.clone(), reply) {
            (Intent::OnPane(pane, command), Ok(answer)) => self.check_success(ticket, pane, command, answer, machine),
            (Intent::OnPane(_, command), Err(failure)) => self.check_failure(ticket, command, &failure.message),
            (Intent::Select(account), Ok(_)) => {
                self.selected = account;
                Ok(())
            }
            (Intent::Start(..), Ok(Answer::Started { pane, .. })) => {
                require!(machine.process_in(*pane).is_some(), "{pane} is said to have started, and has no process");
                Ok(())
            }
            (Intent::DryRun, Err(failure)) => {
                self.foretold = Some(Err(failure.message.clone()));
                Ok(())
            }
            (Intent::Start(..) | Intent::OpenShell(..), Err(failure)) => {
                if let Some(came_true @ None) = &mut self.came_true {
                    *came_true = Some(Err(failure.message.clone()));
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn check_success(
        &mut self,
        ticket: Ticket,
        pane: PaneId,
        command: PaneCommand,
        answer: &Answer,
        machine: &Machine,
    ) -> Result<(), Fault> {
        let process = machine.process_in(pane).filter(|process| !process.is_hung_up);
        let runs_on = process.and_then(|process| process.agent.as_ref()).map(|agent| agent.account);
        let case = &self.cases[&ticket];
        let has_met_new_server = case.has_met_new_server;
        let is_new_process = self.panes[&pane].agents_started > case.agents_started_before;
        match command {
            PaneCommand::Wake => require!(process.is_some(), "wake succeeds, and {pane} has no process"),
            PaneCommand::Restart | PaneCommand::Convert => {
                let is_shell = process.is_some_and(|process| process.agent.is_none());
                require!(is_shell || (process.is_some() && is_new_process), "{command:?} of {pane} started nothing");
            }
            PaneCommand::Sleep => require!(machine.process_in(pane).is_none(), "sleep succeeds, and {pane} runs"),
            PaneCommand::Move(account) => {
                require!(runs_on == Some(account), "a move to {account} succeeds, and {pane} runs on {runs_on:?}");
                if has_met_new_server {
                    self.count("a move that went on under the next server");
                }
            }
            PaneCommand::Keep(named) => return self.check_keep(pane, named, answer),
            PaneCommand::Release => {
                self.file(pane).kept_on = None;
                self.file(pane).asked_account = None;
            }
            PaneCommand::Prompt { for_reply } => {
                let text = prompt_of(ticket);
                let has_excuse = case.has_excuse;
                require!(self.prompts.contains_key(&text) || has_excuse, "{text:?} succeeds, and was never sent");
                if for_reply && !has_excuse {
                    let is_its = matches!(answer, Answer::Replied(reply) if *reply == reply_to(&text));
                    require!(is_its, "{text:?} is answered with another's reply");
                }
                if has_met_new_server {
                    self.count("a prompt that went on under the next server");
                }
            }
            PaneCommand::Wait(state) => {
                let is_shown = self.panes[&pane].shown.as_ref().is_some_and(|shown| is_in(shown, state));
                require!(case.is_met || is_shown, "wait says that {pane} was {state:?}, which no event has said");
            }
        }
        Ok(())
    }

    fn check_keep(&mut self, pane: PaneId, named: Option<&str>, answer: &Answer) -> Result<(), Fault> {
        let Answer::Kept { said, .. } = answer else { return Err("keep is given another's answer".into()) };
        let words = said.replace("System default", "default").replace('.', " ");
        let told = ACCOUNTS.into_iter().find(|name| words.starts_with(&format!("Kept on {name} "))).unwrap();
        let moves_open: BTreeSet<&str> = self
            .open_cases(pane)
            .filter_map(|case| match case.command() {
                Some(PaneCommand::Move(account)) => Some(account),
                _ => None,
            })
            .collect();
        let file = self.file(pane);
        let shown = file.shown.as_ref().unwrap();
        require!(shown.kept_on.as_deref() == Some(told), "keep says {said:?}, and {pane} shows {:?}", shown.kept_on);
        let was_kept = file.kept_on.is_some() || shown.account != shown.kept_on;
        let due = if named.is_some() || was_kept { named } else { shown.account.as_deref() };
        require!(due.is_none_or(|due| due == told), "keep says {said:?}, and should be on {due:?}");
        file.kept_on = Some(told);
        file.kept_before_move = None;
        file.moves_asked = moves_open;
        Ok(())
    }

    fn check_failure(&self, ticket: Ticket, command: PaneCommand, why: &str) -> Result<(), Fault> {
        let case = &self.cases[&ticket];
        let sent = self.prompts.get(&prompt_of(ticket));
        let has_own_excuse = match command {
            PaneCommand::Wait(_) => {
                require!(!case.is_met, "wait fails, though its state was shown: {why}");
                true
            }
            PaneCommand::Prompt { .. } => {
                require!(sent.is_none() || !why.contains("not sent"), "a prompt that was sent is said not to be");
                matches!(sent, Some(Some(TurnOutcome::Error | TurnOutcome::Limit)))
            }
            _ => false,
        };
        require!(case.has_excuse || has_own_excuse, "{command:?} fails for no reason: {why}");
        Ok(())
    }

    pub fn end_step(&mut self, machine: &Machine, fleet: &Fleet) -> Result<(), Fault> {
        if let Some((pane, state)) = self.expected_state.take() {
            require!(fleet.live_agent(pane).is_none(), "{pane} reported {state:?}, and no event said so");
        }
        let mut short_states = 0;
        for (ticket, case) in self.cases.iter_mut().filter(|(_, case)| case.is_met) {
            require!(case.verdict.is_some(), "the state that {ticket:?} waits for was shown, and it goes on waiting");
            let shown = case.pane.and_then(|pane| self.panes[&pane].shown.as_ref()?.state);
            if case.command() != shown.map(PaneCommand::Wait) {
                short_states += 1;
            }
            case.is_met = false;
        }
        if short_states > 0 {
            self.count("a wait that was met by a state that did not last");
        }
        for process in machine.processes.iter().filter(|process| process.exit.is_none()) {
            let Some(agent) = &process.agent else { continue };
            let pane = process.pane;
            let label = self.panes[&pane].shown.as_ref().map(|shown| shown.account.as_deref());
            require!(
                label.is_none_or(|label| label == Some(agent.account)),
                "{pane} on {} shows {label:?}",
                agent.account
            );
        }
        Ok(())
    }

    pub fn on_foretold(&mut self, ticket: Ticket, vetted: &Vetted) {
        self.cases.get_mut(&ticket).unwrap().verdict = Some(true);
        let (account, _) = vetted.account.as_ref().unwrap();
        self.foretold = Some(Ok(account.as_ref().unwrap().to_string()));
    }

    pub fn expect_as_foretold(&mut self) {
        self.came_true = Some(None);
    }

    pub fn check_as_foretold(&mut self) -> Result<(), Fault> {
        let came_true = self.came_true.take().flatten();
        let foretold = self.foretold.take().unwrap();
        // Whether there is room differs: a dotfile's pane is held back, and a typed agent needs a shell besides.
        if self.setup.max_panes < 64 {
            return Ok(());
        }
        require!(Some(&foretold) == came_true.as_ref(), "the dry run gave {foretold:?}, and the start {came_true:?}");
        self.count(if foretold.is_ok() { "a start that was as foretold" } else { "a refusal that was as foretold" });
        Ok(())
    }

    pub fn at_rest(&mut self, machine: &Machine, fleet: &Fleet) -> Result<Tally, Fault> {
        for (ticket, case) in &self.cases {
            require!(case.is_over, "{ticket:?}, {:?}, is never answered", case.intent);
        }
        for (id, pane) in fleet.panes.iter() {
            let is_stuck =
                matches!(pane.life, Life::Queued | Life::Preparing(_) | Life::Spawning(..) | Life::Ending(..));
            require!(!is_stuck, "{id} never finishes what it has begun");
            let has_rested =
                pane.live_agent().is_some_and(|agent| agent.state().is_between_turns()) && fleet.crashed_at.is_none();
            if has_rested && let Some(text) = self.file(*id).first_prompt.clone() {
                require!(
                    self.prompts.contains_key(&text) || self.file(*id).may_lack_prompt,
                    "{id} never gets its dotfile's prompt"
                );
            }
            require!(pane.life.is_running() == machine.process_in(*id).is_some(), "{id} is wrong about its process");
        }
        for process in &machine.processes {
            require!(fleet.panes.contains_key(&process.pane), "the process of {} outlives its pane", process.pane);
        }
        Ok(std::mem::take(&mut self.tally))
    }
}

/// One that only still shows how an earlier process ended its turn is idle too.
fn is_in(status: &PaneStatus, state: AgentState) -> bool {
    status.state == Some(state) || (status.is_carried_over && state == AgentState::Idle)
}
