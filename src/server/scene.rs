//! The server's model, as the screen sees it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Server;
use super::agents::Offer;
use super::panes::{Pane, Process};
use crate::accounts::{KeepStatus, Ledger};
use crate::config::Config;
use crate::mux::{Names, Window};
use crate::protocol::PaneId;
use crate::protocol::command::{Command, On, Scope};
use crate::terminal::Screen;
use crate::ui::{AgentView, Banner, Choice, PaneView, Panes, Scene};

pub struct PaneTable<'a> {
    panes: &'a BTreeMap<PaneId, Pane>,
    ledger: &'a Ledger,
    config: &'a Config,
}

impl Names for PaneTable<'_> {
    fn pane_name(&self, pane: PaneId) -> Option<&str> {
        self.panes.get(&pane)?.saved.name.as_deref()
    }

    fn window_label(&self, window: &Window) -> String {
        window.name.as_deref().or(self.panes.get(&window.focus).map(Pane::label)).unwrap_or_default().into()
    }
}

impl PaneTable<'_> {
    fn agent(&self, id: PaneId, pane: &Pane) -> Option<AgentView<'_>> {
        let (agent, record, accounts) = (pane.agent.as_ref()?, self.ledger.record(id), &self.ledger.accounts);
        let keep = record.and_then(|record| self.ledger.keep_of(record));
        // With no process, what matters is where it would start.
        let account = record.and_then(|record| record.account_key()).map(|mut key| {
            key.id = keep.filter(|_| !pane.has_process()).map_or(key.id, |keep| keep.account.clone());
            key
        });
        let account_label = match &account {
            Some(key) => accounts.label(&key.id),
            None if record.is_some_and(|record| record.home.is_none()) => "no account yet",
            None => "unknown account",
        };
        Some(AgentView {
            provider: pane.saved.kind.provider()?,
            state: agent.state,
            account,
            account_label,
            uses_key: agent.uses_key,
            branch: self.panes.get(&id)?.branch.as_deref(),
            is_chat: record.is_some_and(|record| record.chat.is_some()),
            was_cut_off: !(agent.is_in_turn() && pane.is_running())
                && record.and_then(|record| record.chat.as_ref()).is_some_and(|chat| chat.in_turn),
            keep: record.map_or(KeepStatus::Follows, |record| self.ledger.keep_status(record, pane.has_process())),
            kept_on: keep.map(|keep| accounts.label(&keep.account)),
        })
    }

    fn choice(&self, pane: PaneId, command: fn(On) -> Command, label: &'static str) -> Choice {
        Choice { keys: self.config.keys_to_run(&command(On::HERE)), label, command: Some(command(On::id(pane))) }
    }

    fn offer(&self, id: PaneId, offer: &Offer) -> Option<Banner> {
        let (accounts, record) = (&self.ledger.accounts, self.ledger.record(id)?);
        let here = accounts.label(record.account.as_ref()?);
        let (title, text, mut choices) = match offer {
            Offer::Switch => (
                "Account switched".into(),
                format!(
                    "{} is selected now, and this agent still runs on {here}.",
                    accounts.label(&accounts.selected(record.provider))
                ),
                vec![
                    self.choice(id, Command::restart, "Restart"),
                    self.choice(id, Command::keep, "Keep old account"),
                    self.choice(id, Command::restart_always, "Always restart"),
                ],
            ),
            Offer::Move(to) => (
                format!("Continue on {}", accounts.label(to)),
                format!("{here} is at its line of {}%.", self.config.balance.line),
                vec![
                    self.choice(id, Command::move_as_offered, "Continue there"),
                    self.choice(id, Command::keep, "Keep here"),
                ],
            ),
            Offer::Back(to) => (
                format!("Go back to {}", accounts.label(to)),
                format!("The first turn on {here} has failed. The conversation is intact."),
                vec![self.choice(id, Command::move_as_offered, "Go back")],
            ),
            Offer::Continue => (
                "Cut off in mid-turn".into(),
                "Its last turn did not finish. Nothing has been sent again.".into(),
                vec![self.choice(id, Command::tell_to_continue, "Continue")],
            ),
        };
        choices.push(Choice { keys: "Esc".into(), label: "Dismiss", command: None });
        Some(Banner { title, text, choices, is_error: false })
    }
}

impl Panes for PaneTable<'_> {
    fn view(&self, id: PaneId) -> Option<PaneView<'_>> {
        let pane = self.panes.get(&id)?;
        Some(PaneView {
            id,
            label: pane.label(),
            cwd: pane.cwd(),
            process: pane.state(),
            agent: self.agent(id, pane),
            note: pane.plans.note(),
            rang_bell: pane.rang_bell,
        })
    }

    fn screen(&self, pane: PaneId) -> Option<Screen<'_>> {
        self.panes.get(&pane)?.terminal.current_screen()
    }

    fn banner(&self, id: PaneId) -> Option<Banner> {
        let pane = self.panes.get(&id)?;
        let (title, text, keys, label) = match &pane.process {
            Process::Running(_) => return self.offer(id, pane.plans.offer.as_ref()?),
            Process::Queued | Process::Starting(_) => return None,
            Process::AwaitsEnter => {
                ("Restored", format!("{} has not been run again.", pane.saved.kind.describe()), "Enter", "Run it")
            }
            Process::Sleeping => ("Sleeping", String::new(), "Any key", "Wake"),
            Process::Refused(why) => ("Refused", why.clone(), "Enter", "Retry"),
            Process::Exited(how) => ("Exited", how.clone(), "Enter", "Start again"),
        };
        let mut choices = vec![Choice { keys: keys.into(), ..self.choice(id, Command::restart, label) }];
        let is_kept =
            self.ledger.record(id).is_some_and(|record| self.ledger.keep_status(record, false) != KeepStatus::Follows);
        choices.extend(
            (is_kept && pane.refusal().is_some()).then(|| self.choice(id, |on| Command::Release(on.into()), "Release")),
        );
        choices.push(self.choice(id, |on| Command::close(on, Scope::PANE), "Close"));
        Some(Banner {
            title: title.into(),
            text,
            choices,
            is_error: matches!(pane.process, Process::Refused(_) | Process::Exited(_)),
        })
    }

    fn needs_status(&self, pane: PaneId) -> bool {
        self.panes.get(&pane).is_some_and(|pane| pane.agent.is_some())
    }
}

impl Server {
    pub(super) fn pane_table(&self) -> PaneTable<'_> {
        PaneTable { panes: &self.panes, ledger: &self.ledger, config: &self.config }
    }

    pub(super) fn with_scene<T>(&self, narrow: bool, look_at: impl FnOnce(&Scene<'_>) -> T) -> T {
        let (now, trouble) = (Timestamp::now(), self.trouble());
        look_at(&Scene {
            mux: &self.mux,
            config: &self.config,
            ledger: &self.ledger,
            usage: &self.usage,
            panes: &self.pane_table(),
            history: &self.clients.history,
            hosts: &self.clients.hosts.listed,
            messages: &self.messages,
            trouble: trouble.as_deref(),
            narrow,
            home: &self.paths.home,
            now,
            zone: &TimeZone::system,
        })
    }

    /// In a few words, for the bar. The messages have the rest.
    fn trouble(&self) -> Option<String> {
        let held_back = self.panes.values().filter(|pane| pane.held_back && pane.refusal().is_some()).count();
        let unsaved = (!self.saver.problems().is_empty()).then(|| "state is not being saved".into());
        unsaved.or((held_back > 0).then(|| format!("{held_back} held back")))
    }
}
