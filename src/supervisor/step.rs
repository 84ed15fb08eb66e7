//! One step in the making: its time, its way to the outside, and the effects that it has gathered.

use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;

use super::clock::{Monotonic, Now};
use super::effect::Effect;
use super::errands::{Asker, Away, ERRAND_PATIENCE, Equipment, Errands};
use super::fleet::Fleet;
use super::glance::Glance;
use super::readings::{Certainty, ProbeBatch, Readings};
use super::refusal::Refusal;
use super::settings::Settings;
use super::ticket::{Halt, Ticket};
use crate::agents::inquiry::Known;
use crate::config::Config;
use crate::protocol::{Env, Failure, Provider, RunId};

/// A moment on the wall clock is waited out by a little more, so that it has surely passed.
const WALL_CLOCK_SLACK: Duration = Duration::from_millis(20);

/// What every part of the supervisor is given to act with.
pub struct Step<'a> {
    pub now: Now,
    pub settings: &'a Settings,
    pub glance: &'a mut dyn Glance,
    pub errands: &'a mut Errands,
    pub readings: &'a mut Readings,
    pub effects: Vec<Effect>,
    /// The attempts that have failed in this step, for those who wait for them.
    pub failures: Vec<(Ticket, Failure)>,
    pub silent_changes: usize,
    /// Everything that waits says in each step how long, so no deadline outlives its reason.
    pub deadline: Option<Monotonic>,
}

impl<'a> Step<'a> {
    pub fn config(&self) -> &'a Config {
        &self.settings.config
    }

    pub fn emit(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn announce(&mut self, text: String, is_error: bool) {
        self.emit(Effect::Announce { text, is_error });
    }

    /// Grows whenever something has happened that another part may have to act on.
    pub fn progress(&self) -> usize {
        self.effects.len() + self.failures.len() + self.silent_changes
    }

    /// For a change that has no effect, but that another part may be waiting for.
    pub fn note_progress(&mut self) {
        self.silent_changes += 1;
    }

    pub fn wake_at(&mut self, moment: Monotonic) {
        self.deadline = Some(self.deadline.map_or(moment, |earlier| earlier.min(moment)));
    }

    pub fn wake_after(&mut self, wall_time: SignedDuration) {
        self.wake_at(self.now.steady.plus(wall_time.unsigned_abs() + WALL_CLOCK_SLACK));
    }

    /// Whether `patience` has passed. If it has not, the supervisor is woken when it does.
    pub fn has_passed(&mut self, since: Monotonic, patience: Duration) -> bool {
        let end = since.plus(patience);
        if self.now.steady < end {
            self.wake_at(end);
            return false;
        }
        true
    }

    pub fn new_run(&mut self) -> RunId {
        RunId(self.glance.random() as u64)
    }

    /// For a start that no command asked for.
    pub fn new_ticket(&mut self) -> Ticket {
        Ticket(self.glance.random() as u64)
    }

    /// Halts while the asker has a job off the loop.
    pub fn await_errand(&mut self, asker: Asker) -> Result<(), Halt> {
        let Some(away) = &self.errands.of(asker).away else { return Ok(()) };
        let since = away.since;
        if !self.has_passed(since, ERRAND_PATIENCE) {
            return Err(Halt::Waits);
        }
        let on = self.errands.waits_for(asker).unwrap_or("the disk").into();
        Err(Refusal::Hung { on }.into())
    }

    /// Runs a decision on what the disk has told the asker so far.
    ///
    /// If it wanted to know more, its result rests on guesses and is dropped. The disk is asked, and the caller tries again.
    pub fn consult<T>(
        &mut self,
        asker: Asker,
        decide: impl FnOnce(&mut Self, &Known) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        self.await_errand(asker)?;
        let mut known = std::mem::take(&mut self.errands.of(asker).known);
        let decided = decide(self, &known);
        let missing = known.take_missing();
        self.errands.of(asker).known = known;
        if missing.is_empty() {
            return decided;
        }
        let job = self.send_away(asker);
        self.emit(Effect::Look(job, missing));
        Err(Halt::Waits)
    }

    pub fn equip(&mut self, asker: Asker, equipment: Equipment) {
        let job = self.send_away(asker);
        self.emit(Effect::Equip(job, Box::new(equipment)));
    }

    fn send_away(&mut self, asker: Asker) -> super::errands::JobId {
        let job = self.errands.new_job();
        let errand = self.errands.of(asker);
        errand.equipped = None;
        errand.away = Some(Away { job, since: self.now.steady, waits_for: None });
        job
    }

    /// Halts until a provider's accounts have been asked about recently enough.
    pub fn await_readings(&mut self, fleet: &Fleet, provider: Provider, certainty: Certainty) -> Result<(), Halt> {
        let due = self.readings.due(fleet, provider, certainty, self.now);
        if due.is_empty() {
            return Ok(());
        }
        if !self.readings.is_probing_any_of(&due) {
            let env = self.glance.environment(None);
            self.probe(fleet, ProbeBatch { accounts: due, with_usage: true, ticket: None }, env);
        }
        Err(Halt::Waits)
    }

    pub fn probe(&mut self, fleet: &Fleet, batch: ProbeBatch, env: Arc<Env>) {
        let mut asked = Vec::new();
        for key in &batch.accounts {
            asked.push((key.clone(), batch.with_usage && fleet.wants_reading(key, self.now.wall)));
        }
        let job = self.errands.new_job();
        self.readings.begin(job, batch);
        self.emit(Effect::Probe(job, asked, env));
    }
}
