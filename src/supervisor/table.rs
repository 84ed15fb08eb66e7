//! What happens when a request meets a pane in each state. The matches here have no wildcard, so whoever adds a state,
//! a cause or a kind of request is asked by the compiler for the answer.

use super::life::{AfterEnd, Cause, Life, Mover};
use super::refusal::Refusal;
use crate::protocol::PaneId;

/// Every request about a pane's process is one of these.
#[derive(Clone, Copy)]
pub enum Demand<'a> {
    /// It is to have a process. Any will do.
    Wake,
    /// It is to have a new process.
    Start(&'a Cause),
    Sleep,
    Keep,
    /// A prompt is to be typed.
    Type,
}

/// What is done about a demand.
#[derive(Debug, PartialEq, Eq)]
pub enum Ruling {
    Do,
    /// What has happened, or is under way, gives it too.
    Join,
    /// It takes over the start that is under way. Those who wait for that start go on waiting.
    Redirect,
    /// It is tried again when the pane's state has changed.
    Queue,
    Refuse(Refusal),
}

pub fn rule(pane: PaneId, life: &Life, demand: Demand<'_>) -> Ruling {
    use Demand::{Keep, Sleep, Start, Type, Wake};
    match life {
        Life::Queued | Life::AwaitsEnter | Life::Sleeping => match demand {
            Wake | Start(_) | Sleep | Keep => Ruling::Do,
            Type => Ruling::Queue,
        },
        Life::Refused(why) => match demand {
            Wake | Start(_) | Sleep | Keep => Ruling::Do,
            Type => Ruling::Refuse(Refusal::WasRefused(pane, why.clone())),
        },
        Life::Exited(how) => match demand {
            Wake | Start(_) | Sleep | Keep => Ruling::Do,
            Type => Ruling::Refuse(Refusal::HasEnded(pane, how.clone())),
        },
        Life::Preparing(attempt) | Life::Ending(_, AfterEnd::Start(attempt)) => match demand {
            Wake => Ruling::Join,
            Start(asked) => start_meets_start(pane, asked, &attempt.cause),
            Sleep => Ruling::Do,
            Keep => keep_meets_start(pane, &attempt.cause),
            Type => Ruling::Queue,
        },
        Life::Spawning(..) => match demand {
            Wake => Ruling::Join,
            Start(_) | Sleep | Keep | Type => Ruling::Queue,
        },
        Life::Running(process) => match demand {
            Wake => Ruling::Join,
            Start(Cause::Reopen(_)) => Ruling::Refuse(Refusal::AlreadyOpen(pane)),
            // It may yet go back, so nobody can say where it is.
            Start(_) | Sleep | Keep if process.is_arriving => Ruling::Queue,
            Start(_) | Sleep | Keep | Type => Ruling::Do,
        },
        Life::Ending(_, AfterEnd::Sleep) => match demand {
            Wake | Start(_) | Type => Ruling::Queue,
            Sleep => Ruling::Join,
            Keep => Ruling::Do,
        },
    }
}

fn start_meets_start(pane: PaneId, asked: &Cause, under_way: &Cause) -> Ruling {
    match asked {
        // A new process is coming, which is all that these want.
        Cause::New | Cause::SignIn(_) | Cause::Restore | Cause::Restart | Cause::Switch | Cause::Back => Ruling::Join,
        Cause::Move { to, by: Mover::User, .. } => match under_way {
            Cause::Move { to: same, by: Mover::User, .. } if same == to => Ruling::Join,
            // Somebody waits to hear how these come out.
            Cause::Move { by: Mover::User, .. } | Cause::Convert(_) | Cause::Reopen(_) => Ruling::Queue,
            Cause::New | Cause::SignIn(_) => Ruling::Queue,
            Cause::Move { by: Mover::Balance, .. } | Cause::Retry { .. } | Cause::Switch => Ruling::Redirect,
            Cause::Restore | Cause::Restart | Cause::Back => Ruling::Redirect,
        },
        Cause::Move { by: Mover::Balance, .. } | Cause::Retry { .. } | Cause::Convert(_) => Ruling::Queue,
        Cause::Reopen(_) => Ruling::Refuse(Refusal::AlreadyOpen(pane)),
    }
}

/// Until the new process starts, the user is shown the old account, so that is what a keep binds.
fn keep_meets_start(pane: PaneId, under_way: &Cause) -> Ruling {
    match under_way {
        Cause::Move { by: Mover::Balance, .. } | Cause::Retry { .. } | Cause::Switch => Ruling::Redirect,
        Cause::Move { by: Mover::User, .. } => Ruling::Refuse(Refusal::BeingMoved(pane)),
        // It may bring an account of its own.
        Cause::Reopen(_) => Ruling::Queue,
        Cause::New | Cause::SignIn(_) | Cause::Restore | Cause::Restart | Cause::Back | Cause::Convert(_) => Ruling::Do,
    }
}
