//! What each agent is about: its task, its last reply, its context, its branch and its changes.

use std::path::PathBuf;

use super::effect::{Effect, Snapshot};
use super::fleet::Fleet;
use super::step::Step;
use super::tracking::has_hooks_off;
use crate::agents::gist::Gist;
use crate::agents::transcript::{harmless, revealed};
use crate::protocol::message::{HookEvent, Report};
use crate::protocol::{Conversation, PaneId};

/// A preview has no use for more.
const MAX_REPLY_BYTES: usize = 64 << 10;

/// What is to be read of an agent, off the loop.
pub struct Describe {
    pub pane: PaneId,
    pub cwd: PathBuf,
    /// With its home, and where its transcript was last seen.
    pub conversation: Option<(Conversation, PathBuf, Option<PathBuf>)>,
    /// No hook has told its prompt, or its reply.
    pub with_words: bool,
}

/// What that has found.
pub struct Described {
    pub pane: PaneId,
    pub branch: Option<String>,
    pub gist: Option<(Conversation, Gist)>,
}

pub fn describe(fleet: &Fleet, step: &mut Step<'_>, pane: PaneId) {
    let (Ok(agent), Some(record)) = (fleet.agent(pane), fleet.agent_record(pane)) else { return };
    let conversation = match (record.full_conversation(), &record.home) {
        (Some(conversation), Some(home)) => Some((conversation, home.clone(), record.transcript.clone())),
        _ => None,
    };
    let with_words = agent.gist.prompt.is_none() || agent.gist.reply.is_none() || has_hooks_off(agent);
    step.emit(Effect::Describe(Describe { pane, cwd: record.cwd.clone(), conversation, with_words }));
}

pub fn snapshot(fleet: &Fleet, step: &mut Step<'_>, pane: PaneId, is_urgent: bool) {
    let (Ok(agent), Some(record)) = (fleet.agent(pane), fleet.agent_record(pane)) else { return };
    step.emit(Effect::Snapshot(Snapshot { pane, folder: record.cwd.clone(), turn: agent.last_turn(), is_urgent }));
}

fn fit_reply(text: &str, keys: &[String]) -> Option<String> {
    let mut reply = harmless(text.trim(), keys);
    reply.truncate(reply.floor_char_boundary(MAX_REPLY_BYTES));
    (!reply.is_empty()).then_some(reply)
}

fn fit_line(line: Option<&str>, keys: &[String]) -> Option<String> {
    line.map(|line| revealed(line, keys).replace('\t', " "))
}

/// The disk was read a moment ago, so what a hook has told stands.
pub fn take_described(fleet: &mut Fleet, found: Described) {
    let open = fleet.agent_record(found.pane).and_then(|record| record.full_conversation());
    // Its transcript may hold the key of a gateway that it is no longer on.
    let may_hold_key = fleet.ledger.accounts.saved.iter().any(|account| account.gateway.is_some());
    let Ok(agent) = fleet.agent_mut(found.pane) else { return };
    agent.checked_out = found.branch;
    let Some((_, read)) = found.gist.filter(|(conversation, _)| Some(conversation) == open.as_ref()) else { return };
    let is_only_source = has_hooks_off(agent);
    let keys = agent.stint.gateway_key.as_slice();
    let gist = &mut agent.gist;
    gist.title = fit_line(read.title.as_deref(), keys).or(gist.title.take());
    gist.context_percent = read.context_percent.or(gist.context_percent);
    if gist.prompt.is_none() || (is_only_source && read.prompt.is_some()) {
        gist.prompt = fit_line(read.prompt.as_deref(), keys);
    }
    if gist.reply.is_none() && !agent.turn.is_at_work() && !may_hold_key {
        gist.reply = read.reply.and_then(|reply| fit_reply(&reply, keys));
    }
}

/// Whether a status line tells a title or a context that is not known yet.
pub fn tells_more(gist: &Gist, report: &Report) -> bool {
    let is_new_title = report.title.is_some() && report.title != gist.title;
    is_new_title || report.context_percent.is_some_and(|percent| Some(percent) != gist.context_percent)
}

pub fn take_report(fleet: &mut Fleet, id: PaneId, report: &Report) {
    // A status line is drawn late, and may be that of a conversation which has been left.
    let is_current = fleet.ledger.record(id).is_some_and(|record| record.transcript == report.transcript);
    let Ok(agent) = fleet.agent_mut(id) else { return };
    let keys = agent.stint.gateway_key.as_slice();
    let gist = &mut agent.gist;
    match report.event {
        HookEvent::TurnBegan => gist.prompt = fit_line(report.prompt.as_deref(), keys).or(gist.prompt.take()),
        HookEvent::TurnEnded | HookEvent::TurnFailed | HookEvent::HitLimit => {
            gist.reply = report.text.as_ref().and_then(|text| fit_reply(text, keys));
        }
        HookEvent::Usage if is_current => {
            gist.title = fit_line(report.title.as_deref(), keys).or(gist.title.take());
            gist.context_percent = report.context_percent.or(gist.context_percent);
        }
        HookEvent::Usage
        | HookEvent::Opened
        | HookEvent::CallBegan
        | HookEvent::CallEnded
        | HookEvent::TurnStopped
        | HookEvent::Other => {}
    }
}
