//! The one path of every start: decide, equip, and put on record. Only how the process is then spawned differs.

use std::sync::Arc;

use super::closing::Closings;
use super::decide::{AgentDecision, Decided, Decider, Proposal, ToRun};
use super::errands::{Asker, Equipment, Equipped};
use super::fleet::Fleet;
use super::life::{Cause, Claim, Reservation};
use super::pane::Occupant;
use super::resident::{Stint, Trial};
use super::step::Step;
use super::ticket::Halt;
use super::tracking::Tracking;
use crate::accounts::{AccountKey, Opening, Reason, balance};
use crate::agents::abilities::{Ability, why_not};
use crate::agents::launch::Launch;
use crate::agents::{Agent, FreshId, StateSource, cli, gateway};
use crate::protocol::{ConversationId, PaneId, Program, RunId};
use crate::ui::words;

/// A start that is decided and equipped.
pub struct Ready {
    pub decision: Decided,
    pub reservation: Reservation,
    pub equipped: Equipped,
}

/// Takes a start as far as it can go now. It is called again after every input, until it gives a result.
///
/// Once it is equipped it is decided a second time, so a keep, a switch or a removal that came meanwhile is obeyed.
pub fn prepare(
    fleet: &Fleet,
    step: &mut Step<'_>,
    asker: Asker,
    proposal: &Proposal,
    claim: &mut Claim,
) -> Result<Ready, Halt> {
    step.await_errand(asker)?;
    let reserved = claim.reservation.take();
    let decision = step.consult(asker, |step, known| {
        Decider { fleet, step, known, proposal, also_on: &[] }.decide(&mut claim.placement)
    })?;
    if let Some(reservation) = reserved
        && reservation.target == decision.target()
        && let Some(equipped) = step.errands.of(asker).equipped.take()
    {
        return Ok(Ready { decision, reservation: *reservation, equipped: equipped? });
    }
    let fresh_id = fresh_id(step, proposal);
    let reservation = Reservation { run: step.new_run(), fresh_id, target: decision.target() };
    let equipment = equipment(fleet, step, proposal, decision, &reservation);
    step.equip(asker, equipment);
    claim.reservation = Some(Box::new(reservation));
    Err(Halt::Waits)
}

/// The id that a new conversation is given, if its CLI takes one.
fn fresh_id(step: &mut Step<'_>, proposal: &Proposal) -> Option<ConversationId> {
    let ToRun::Agent(record, first) = &proposal.subject else { return None };
    let own = match cli(record.provider).facts().fresh_id {
        _ if !first.picker.is_empty() => return None,
        FreshId::No => return None,
        FreshId::Once if record.home.is_some() => None,
        // A conversation that never had a turn keeps its id, and so its place in the kept index.
        FreshId::Once | FreshId::Reusable => record.conversation.clone(),
    };
    Some(own.unwrap_or_else(|| ConversationId::from_random(step.glance.random())))
}

fn equipment(
    fleet: &Fleet,
    step: &Step<'_>,
    proposal: &Proposal,
    decision: Decided,
    reservation: &Reservation,
) -> Equipment {
    let AgentDecision { record, resolved, base } = match decision {
        Decided::Shell(program) => return Equipment::Shell(program, Arc::clone(&fleet.ledger.accounts)),
        Decided::Command(program) if matches!(proposal.subject, ToRun::SignIn(_)) => {
            return Equipment::SignIn(program);
        }
        Decided::Command(program) => return Equipment::Command(program),
        Decided::Agent(agent) => *agent,
    };
    let (first, pane) = match (&proposal.subject, proposal.pane) {
        (ToRun::Agent(_, first), Some(pane)) => (first.clone(), pane),
        (ToRun::Bare(_, args), _) => return Equipment::Bare(Box::new(base), args.clone()),
        _ => return Equipment::Bare(Box::new(base), record.args),
    };
    let theme = step.config().themes.for_terminal(step.glance.has_light_background());
    let launch = Launch {
        base,
        resolved,
        fresh_id: reservation.fresh_id.clone(),
        prompt: first.prompt_outside_words(),
        possible_subcommand: first.possible_subcommand.clone(),
        last_had: if first.is_as_asked { None } else { Some(record.last_had) },
        flags: first.into_words(record.args, record.chat.is_some()),
        run: reservation.run,
        binary: step.settings.binary.clone(),
        state_dir: step.settings.state_dir.clone(),
        scratch: step.settings.scratch_file(pane),
        chat: record.chat.map(|chat| (chat.choice, theme)),
    };
    // A launcher is on record in its agent's place, and has seen that one end.
    let survivor = if proposal.typed_env.is_some() { None } else { record.process };
    Equipment::Agent { launch: Box::new(launch), survivor }
}

/// Puts starts on record. From then on the pane shows the new account, and a keep binds that one.
pub struct Recorder<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
}

impl Recorder<'_, '_> {
    /// `note` is what the pane is to say of why it started. Returns what is to be spawned.
    pub fn record(&mut self, id: PaneId, ready: Ready, cause: &Cause, note: Option<String>) -> (RunId, Program) {
        let Ready { decision, reservation, equipped } = ready;
        if let Decided::Agent(agent) = &decision {
            let notes: Vec<String> = note.into_iter().chain(self.note_on_account(id, agent)).collect();
            self.record_launch(id, agent, &reservation);
            self.renew_agent(id, agent, &reservation, &equipped, cause);
            if let Ok(resident) = self.fleet.agent_mut(id) {
                resident.note = if notes.is_empty() { None } else { Some(notes.join("; ")) };
            }
        }
        if let Ok(pane) = self.fleet.pane_mut(id) {
            pane.wandered_to = None;
            if let Decided::Agent(agent) = &decision {
                pane.go_to(agent.record.cwd.clone());
            }
            // A shell that had to start elsewhere keeps its own folder on record until the user leaves that place.
            if pane.cwd == equipped.program.cwd || matches!(decision, Decided::Shell(_)) {
                pane.real_cwd = equipped.real_cwd;
            }
            pane.input_counts_from = self.step.now.steady;
            pane.held_back = false;
        }
        if let Decided::Shell(program) = &decision {
            self.tell_of_stand_ins(id, program);
        }
        if let Some(why) = equipped.unguarded
            && !self.fleet.ledger.accounts.saved.is_empty()
        {
            let risk = format!("An agent that is started in {id} may run on the CLI's own login");
            let state = self.step.settings.state_dir.display();
            self.step.announce(format!("{risk}, since its links in {state} could not be set up: {why}."), true);
        }
        let mut program = equipped.program;
        program.env.insert("ORCA_PANE".into(), id.to_string());
        if program.env.get("TMUX") == Some(&self.step.settings.tmux_variable()) {
            program.env.insert("TMUX_PANE".into(), id.to_string());
        }
        (reservation.run, program)
    }

    /// A shell is never refused for its folder or its program, since the user may need it to mend them.
    fn tell_of_stand_ins(&mut self, id: PaneId, shell: &Program) {
        let Ok(pane) = self.fleet.pane(id) else { return };
        if pane.cwd != shell.cwd {
            let wanted = pane.cwd.display();
            let found = shell.cwd.display();
            self.step.announce(format!("{wanted} does not exist, so the shell of {id} is in {found}."), true);
        }
        if matches!(&pane.occupant, Occupant::Shell(words) if words.is_empty())
            && let Some(wanted) = self.step.config().shell.clone()
            && shell.argv.first() != Some(&wanted)
        {
            self.step.announce(format!("The config's shell, {wanted}, is not a program, so {id} has /bin/sh."), true);
        }
    }

    fn record_launch(&mut self, id: PaneId, agent: &AgentDecision, reservation: &Reservation) {
        let ledger = &mut self.fleet.ledger;
        if ledger.record(id) != Some(&agent.record) {
            ledger.open(id, agent.record.clone());
        }
        ledger.started(id, &agent.resolved, reservation.fresh_id.clone());
        let Some(conversation) = ledger.record(id).and_then(|record| record.full_conversation()) else { return };
        if self.fleet.refused.contains(conversation.provider, &conversation.id) {
            Arc::make_mut(&mut self.fleet.refused).remove(conversation.provider, &conversation.id);
        }
        Closings { fleet: self.fleet, step: self.step }.stop_restoring(&conversation);
    }

    fn renew_agent(
        &mut self,
        id: PaneId,
        agent: &AgentDecision,
        reservation: &Reservation,
        equipped: &Equipped,
        cause: &Cause,
    ) {
        let Ok(resident) = self.fleet.agent_mut(id) else { return };
        let AgentDecision { record: before, resolved, base } = agent;
        let is_retry = matches!(cause, Cause::Retry { .. });
        let is_gateway = resolved.saved().is_some_and(|account| account.gateway.is_some());
        let uses_key = (base.uses_key() && !is_gateway) || equipped.settings_give_login;
        if let Cause::Retry { prompt, .. } = cause {
            resident.first_prompt = Some(prompt.clone());
        } else if resident.stint.is_retry {
            // Its caller has been told that it was cut off.
            resident.first_prompt = None;
        }
        resident.turn = Agent::new(resident.first.prompt.is_some() || resident.first_prompt.is_some(), uses_key);
        let has_hooks = before.chat.is_none() && cli(before.provider).facts().state_source != StateSource::Signals;
        resident.stint = Stint {
            run: Some(reservation.run),
            started_at: Some(self.step.now.steady),
            is_fresh: *resolved.opening() == Opening::Fresh,
            is_retry,
            chooses_folder: !resident.first.flags.is_empty(),
            prompt_in_arguments: resident.first.prompt.clone(),
            gateway_key: gateway::key_in(&equipped.program.env),
            tracking: if has_hooks { Tracking::of_new_process() } else { Tracking::default() },
            reason: Some(resolved.reason()),
            ..Stint::default()
        };
        resident.branch.clone_from(&equipped.branch);
        resident.after_switch = None;
        resident.offer = None;
        if let Cause::Move { then_continue, .. } = cause {
            resident.continue_when_ready = *then_continue;
        }
        let changes_account = before.account.is_some() && before.account.as_ref() != resolved.account();
        if changes_account && before.had_turn {
            resident.trial = Some(Trial { before: before.clone(), was_moved: resolved.reason() == Reason::Moved });
        }
    }

    /// What the user should know of where an agent starts.
    fn note_on_account(&mut self, id: PaneId, agent: &AgentDecision) -> Option<String> {
        if let Some(host) = agent.new_gateway() {
            let note = format!("{host} will receive this whole conversation");
            self.step.announce(format!("An agent has started on a gateway: {note}."), false);
            return Some(note);
        }
        if agent.record.had_turn
            && let Some(why) = why_not(agent.record.provider, Ability::Resume)
        {
            return Some(format!("a new conversation; {why}"));
        }
        let policy = &self.step.config().balance;
        if !policy.place {
            return None;
        }
        let now = self.step.now;
        let provider = agent.record.provider;
        let account = agent.resolved.account()?;
        let label = self.fleet.ledger.accounts.label(account);
        let candidates =
            self.fleet.candidates(&AccountKey { provider, id: account.clone() }, Some(id), &[], policy, now);
        let own = candidates.iter().find(|candidate| candidate.id == *account)?;
        let note = match agent.resolved.reason() {
            Reason::Placed if own.pays_by_token => format!("placed on {label}: every subscription is at its limit"),
            Reason::Placed => format!("placed on {label}: the longest runway"),
            Reason::Selected if own.usage.is_at(policy.line.into(), now.wall) => {
                match balance::first_free(&candidates, policy, now.wall) {
                    Some(free) => {
                        format!("no account had room; the first was to free up {}", words::within(free, now.wall))
                    }
                    None => "no account has room; none has said when it frees up".into(),
                }
            }
            _ => return None,
        };
        tracing::info!("a {provider} agent starts: {note}");
        Some(note)
    }
}
