//! When a pane's terminal is written to its journal.

use std::io;
use std::time::{Duration, Instant};

use super::journal::RecentInput;
use super::{PtyTimer, Ptys, journal_name};
use crate::protocol::PaneId;
use crate::server::events::Timers;

pub(super) const CHECKPOINT_DELAY: Duration = Duration::from_millis(900);
/// How long after output a history is saved, if it is.
const SAVE_DELAY: Duration = Duration::from_secs(5);
/// Right after another, a checkpoint costs a fraction of what it does after a sleep. So it may be made this much early.
const EARLY_BY: Duration = Duration::from_millis(450);
/// No early one is begun once a turn's checkpoints have taken this long.
const EARLY_TURN: Duration = Duration::from_millis(1);

/// The next pane of a batch that began at `now`, and has taken `spent` so far. One that is due is never left waiting.
fn next_of_batch(due: &mut Timers<PaneId>, now: Instant, spent: Duration) -> Option<PaneId> {
    due.take_due(if spent < EARLY_TURN { now + EARLY_BY } else { now })
}

impl Ptys {
    pub(super) fn make_due_checkpoints(&mut self, now: Instant) {
        let mut next = self.checkpoints.take_due(now);
        while let Some(id) = next {
            self.on_checkpoint_due(id);
            next = next_of_batch(&mut self.checkpoints, now, now.elapsed());
        }
    }

    fn checkpoint(&mut self, id: PaneId, with_input: bool) -> io::Result<()> {
        let Some(pty) = self.table.get_mut(&id) else { return Ok(()) };
        let input = if with_input {
            RecentInput { unsent: pty.unsent.clone().into(), last_input: pty.last_input }
        } else {
            RecentInput::default()
        };
        if let Some(file) = pty.journal.checkpoint(&mut pty.terminal, input)? {
            self.keeper.hold(journal_name(id), Some(file));
        }
        Ok(())
    }

    pub(super) fn checkpoint_or_log(&mut self, id: PaneId) {
        if let Err(error) = self.checkpoint(id, false) {
            tracing::warn!("cannot checkpoint {id}: {error}");
        }
    }

    /// For an upgrade, after which nothing more may be read or written.
    pub fn checkpoint_all(&mut self) -> io::Result<()> {
        let ids: Vec<PaneId> = self.table.keys().copied().collect();
        for id in ids {
            self.checkpoint(id, true)?;
        }
        Ok(())
    }

    pub(super) fn on_checkpoint_due(&mut self, id: PaneId) {
        self.checkpoints.cancel(id);
        self.checkpoint_or_log(id);
        self.news.to_inspect.push(id);
        if self.saves_histories {
            self.timers.set_if_unset(PtyTimer::Save(id), SAVE_DELAY);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_takes_every_pane_that_is_due_and_others_only_while_it_is_short() {
        let now = Instant::now();
        for (spent, taken) in [(Duration::ZERO, vec![2, 3, 1]), (EARLY_TURN, vec![2, 3])] {
            let mut due = Timers::default();
            for (pane, after) in [(2, Duration::ZERO), (3, Duration::ZERO), (1, EARLY_BY / 2), (0, 2 * EARLY_BY)] {
                due.set_at(PaneId(pane), now + after);
            }
            let batch: Vec<u64> = std::iter::from_fn(|| next_of_batch(&mut due, now, spent)).map(|id| id.0).collect();
            assert_eq!(batch, taken);
        }
    }
}
