//! The user's comments on an agent's changes, from when they are written until a turn has begun with them.

use serde::{Deserialize, Serialize};

use super::activity::{activity, can_take_prompt};
use super::clock::Monotonic;
use super::fleet::Fleet;
use super::lives::Lives;
use super::prompts::{BEGIN_PATIENCE, checked_text};
use super::refusal::Refusal;
use super::step::Step;
use super::ticket::{Answer, Halt};
use crate::changes::{Comment, OpenComment, Stage, as_prompt};
use crate::protocol::{AgentState, PaneId};
use crate::ui::words;

const MAX_COMMENTS: usize = 500;
const MAX_BYTES: usize = 512 << 10;

/// One pane's comments, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comments {
    pub open: Vec<OpenComment>,
    last_id: u32,
    /// When those were typed that no turn has taken yet.
    typed_at: Option<Monotonic>,
}

/// What the user does with a pane's comments.
#[derive(Clone)]
pub enum CommentChange {
    /// With the id of one that it takes the place of.
    Add(Comment, Option<u32>),
    Remove(u32),
    Send,
}

impl Comments {
    /// After a reboot, nothing is sent until the user says so again.
    pub fn restored(saved: Vec<Comment>) -> Self {
        let last_id = saved.len() as u32;
        let open = (1..).zip(saved).map(|(id, comment)| OpenComment { id, comment, stage: Stage::Collected });
        Self { open: open.collect(), last_id, typed_at: None }
    }

    pub fn saved(&self) -> Vec<Comment> {
        self.open.iter().map(|open| open.comment.clone()).collect()
    }

    pub fn are_due(&self) -> bool {
        self.open.iter().any(|open| open.stage == Stage::Due)
    }

    pub fn on_new_turn(&mut self) {
        self.open.retain(|open| open.stage != Stage::Typed);
        self.typed_at = None;
    }

    /// Returns those that it has moved.
    fn move_all(&mut self, from: Stage, to: Stage) -> Vec<Comment> {
        let mut moved = Vec::new();
        for open in self.open.iter_mut().filter(|open| open.stage == from) {
            open.stage = to;
            moved.push(open.comment.clone());
        }
        moved
    }

    fn add(&mut self, comment: &Comment, replaced: Option<u32>) -> Result<(), Refusal> {
        let comment = Comment { text: checked_text(&comment.text).or(Err(Refusal::EmptyComment))?, ..comment.clone() };
        let size = |comment: &Comment| comment.file.len() + comment.quote.len() + comment.text.len();
        let held: usize = self.open.iter().map(|open| size(&open.comment)).sum();
        if self.open.len() >= MAX_COMMENTS || held + size(&comment) > MAX_BYTES {
            return Err(Refusal::TooManyComments);
        }
        let is_replaced = |open: &&mut OpenComment| open.stage != Stage::Typed && Some(open.id) == replaced;
        if let Some(earlier) = self.open.iter_mut().find(is_replaced) {
            earlier.comment = comment;
        } else {
            self.last_id += 1;
            self.open.push(OpenComment { id: self.last_id, comment, stage: Stage::Collected });
        }
        Ok(())
    }
}

pub fn change(fleet: &mut Fleet, step: &mut Step<'_>, id: PaneId, change: &CommentChange) -> Result<Answer, Halt> {
    let comments = &mut fleet.pane_mut(id)?.comments;
    match change {
        CommentChange::Add(comment, replaced) => comments.add(comment, *replaced)?,
        CommentChange::Remove(number) => {
            let place = comments.open.iter().position(|open| open.id == *number);
            comments.open.remove(place.ok_or(Refusal::NoSuchComment(id))?);
        }
        CommentChange::Send => return send(fleet, step, id),
    }
    Ok(Answer::Done)
}

fn send(fleet: &mut Fleet, step: &mut Step<'_>, id: PaneId) -> Result<Answer, Halt> {
    fleet.agent(id)?;
    if fleet.pane(id)?.comments.open.is_empty() {
        return Err(Refusal::NoComments(id).into());
    }
    let ticket = step.new_ticket();
    Lives { fleet, step }.wake(id, ticket)?;
    let is_between_turns = activity(fleet, step, id).is_some_and(|activity| activity.state.is_between_turns());
    let has_draft = is_between_turns && !can_take_prompt(fleet, step, id);
    let when = if is_free(fleet, step, id) {
        "now"
    } else if has_draft {
        "once you have sent or cleared what is typed there"
    } else {
        "as soon as it is free"
    };
    let comments = &mut fleet.pane_mut(id)?.comments;
    comments.move_all(Stage::Collected, Stage::Due);
    Ok(Answer::Said(format!("{id} gets {} {when}.", words::count(comments.open.len(), "comment"))))
}

/// A limit would only refuse them.
fn is_free(fleet: &Fleet, step: &mut Step<'_>, id: PaneId) -> bool {
    let has_room = |agent: &super::Resident| agent.state() != AgentState::Limited && agent.first_prompt.is_none();
    fleet.live_agent(id).is_some_and(has_room) && can_take_prompt(fleet, step, id)
}

/// Types the comments that are due, once. If no turn comes of that, they are the user's again.
pub fn deliver(fleet: &mut Fleet, step: &mut Step<'_>, id: PaneId) {
    let Ok(pane) = fleet.pane_mut(id) else { return };
    if let Some(at) = pane.comments.typed_at {
        if step.has_passed(at, BEGIN_PATIENCE) {
            pane.comments.typed_at = None;
            pane.comments.move_all(Stage::Typed, Stage::Collected);
            step.announce(format!("Your comments began no turn in {id}. Look there; the review still has them."), true);
        }
        return;
    }
    if pane.comments.are_due()
        && is_free(fleet, step, id)
        && let Ok(pane) = fleet.pane_mut(id)
    {
        pane.comments.typed_at = Some(step.now.steady);
        let due = pane.comments.move_all(Stage::Due, Stage::Typed);
        Lives { fleet, step }.submit(id, &as_prompt(&due));
    }
}
