//! Random sequences of everything that a user and a machine can do, against a plain model of what was promised.

use std::collections::BTreeMap;

use super::*;
use crate::agents::registry;

const SEQUENCES: u64 = 3000;
const STEPS: usize = 40;
const PANES: u64 = 3;

#[derive(Default)]
struct KeepModel {
    /// For each kept conversation: its account and its chain.
    kept: BTreeMap<String, (String, usize)>,
    /// For each open pane: its conversation, and its account if it runs.
    panes: BTreeMap<PaneId, (String, Option<String>)>,
    conversations: Vec<String>,
}

struct ModelRun {
    world: World,
    model: KeepModel,
    random: fastrand::Rng,
    counter: usize,
    kept_starts: usize,
    refusals: usize,
}

impl ModelRun {
    fn fresh(&mut self, kind: &str) -> String {
        self.counter += 1;
        format!("{kind}{}", self.counter)
    }

    fn some_account(&mut self) -> String {
        let keys = registry::account_keys(&self.world.ledger.accounts);
        self.random.choice(keys).unwrap().id.to_string()
    }

    fn some_closed_conversation(&mut self) -> Option<String> {
        let closed =
            self.model.conversations.iter().filter(|name| self.model.panes.values().all(|(open, _)| open != *name));
        self.random.choice(closed.cloned().collect::<Vec<_>>())
    }

    /// Half of the time there is none, even if some are closed.
    fn maybe_closed_conversation(&mut self) -> Option<String> {
        let name = self.some_closed_conversation()?;
        if self.random.bool() { Some(name) } else { None }
    }

    /// The promise itself.
    fn judge(&mut self, pane: PaneId, name: String, started: Result<String, String>) {
        match (&started, self.model.kept.get(&name)) {
            (Ok(account), Some((kept_on, _))) => {
                assert_eq!(account, kept_on, "{name} is kept");
                self.kept_starts += 1;
            }
            (Err(_), _) => self.refusals += 1,
            _ => {}
        }
        self.model.panes.insert(pane, (name, started.ok()));
    }

    fn start_again(&mut self, pane: PaneId) {
        if let Some((name, _)) = self.model.panes.get(&pane).cloned() {
            let started = self.world.start(pane, None);
            self.judge(pane, name, started);
        }
    }

    fn release(&mut self, name: &str) {
        let chain = self.model.kept.get(name).map(|&(_, chain)| chain);
        self.model.kept.retain(|_, (_, other)| Some(*other) != chain);
    }

    fn step(&mut self) {
        let pane = PaneId(self.random.u64(..PANES));
        let account = self.some_account();
        let open = self.model.panes.get(&pane).cloned();
        match (self.random.u8(..16), open) {
            (0, _) => {
                let kind = if self.random.bool() { "separate" } else { "shared" };
                let name = self.fresh(kind);
                self.world.add(&name);
            }
            (1, _) => self.world.select(&account),
            (2 | 3, Some((name, running_on))) => {
                let on = match running_on {
                    Some(running_on) if self.random.bool() => running_on,
                    _ => account,
                };
                self.world.keep(pane, &on);
                self.counter += 1;
                let chain = self.model.kept.get(&name).map_or(self.counter, |&(_, chain)| chain);
                self.model.kept.insert(name, (on, chain));
            }
            (4, Some((name, _))) => {
                self.world.ledger.release_pane(pane);
                self.release(&name);
            }
            (5, _) => {
                if let Some(name) = self.some_closed_conversation() {
                    self.world.ledger.release_conversation(&conversation(&name));
                    self.release(&name);
                }
            }
            // `/clear`, or `/resume` inside the process.
            (6 | 7, Some((old, Some(running_on)))) => {
                let resumed = self.maybe_closed_conversation();
                let name = resumed.unwrap_or_else(|| self.fresh("conversation"));
                self.world.take_turn(pane, &name);
                if let Some(keep) = self.model.kept.get(&old).filter(|(on, _)| *on == running_on).cloned() {
                    self.model.kept.entry(name.clone()).or_insert(keep);
                }
                self.model.conversations.push(name.clone());
                self.model.panes.insert(pane, (name, Some(running_on)));
            }
            (8, Some((name, _))) => {
                self.model.panes.insert(pane, (name, None));
            }
            (9, Some((name, _))) => {
                if let Ok(now_on) = self.world.start(pane, Some(&account)) {
                    assert_eq!(now_on, account);
                    if let Some((kept_on, _)) = self.model.kept.get_mut(&name) {
                        kept_on.clone_from(&account);
                    }
                    self.model.panes.insert(pane, (name, Some(account)));
                }
            }
            (10, _) if account != AccountId::DEFAULT => {
                self.world.ledger.remove_account(&id(&account)).unwrap();
                self.model.kept.retain(|_, (on, _)| *on != account);
                for (_, on) in self.model.panes.values_mut() {
                    if on.as_ref() == Some(&account) {
                        *on = None;
                    }
                }
            }
            (11, _) => {
                self.world.reboot();
                if self.random.bool() {
                    self.world.ledger.load_index(Ok(KeptIndex::default()));
                }
                for pane in 0..PANES {
                    self.start_again(PaneId(pane));
                }
            }
            (12, _) => {
                let home = Path::new("/").join(&account);
                if !self.world.disk.missing_homes.remove(&home) {
                    self.world.disk.missing_homes.insert(home);
                }
            }
            (13, Some(_)) => {
                self.world.ledger.close(pane);
                self.model.panes.remove(&pane);
            }
            (_, Some(_)) => self.start_again(pane),
            (_, None) => {
                if let Some(name) = self.maybe_closed_conversation() {
                    let started = self.world.resume(pane, &name);
                    self.judge(pane, name, started);
                } else {
                    let name = self.fresh("conversation");
                    let started = self.world.open(pane, |record| record.conversation = Some(id(&name)));
                    if started.is_ok() {
                        self.world.take_turn(pane, &name);
                        self.model.conversations.push(name.clone());
                    }
                    self.judge(pane, name, started);
                }
            }
        }
    }
}

#[test]
fn a_kept_conversation_always_starts_on_its_account_or_is_refused() {
    let mut kept_starts = 0;
    let mut refusals = 0;
    for seed in 0..SEQUENCES {
        let mut run = ModelRun {
            world: World::new(),
            model: KeepModel::default(),
            random: fastrand::Rng::with_seed(seed),
            counter: 0,
            kept_starts: 0,
            refusals: 0,
        };
        for step in 0..STEPS {
            run.step();
            let promised: Vec<String> =
                run.model.kept.iter().map(|(name, (on, _))| format!("{name} on {on}")).collect();
            assert_eq!(run.world.kept(), promised, "seed {seed}, step {step}");
        }
        kept_starts += run.kept_starts;
        refusals += run.refusals;
    }
    assert!(
        kept_starts > 2000 && refusals > 500,
        "the sequences hardly test it: {kept_starts} starts, {refusals} refusals"
    );
}
