//! The panes, as the screen and the listings see them.

use super::Workspace;
use crate::accounts::{KeepStatus, Reason};
use crate::agents::session;
use crate::changes::OpenComment;
use crate::mux::{Names, Viewpoint, Window};
use crate::protocol::command::{Command, On, Scope};
use crate::protocol::{PaneId, WindowId};
use crate::supervisor::{Life, Offer, Pane, Resident};
use crate::terminal::Screen;
use crate::ui::{AgentView, Banner, BannerChoice, PaneView, Panes};

/// Answers the questions of those who draw and list.
#[derive(Clone, Copy)]
pub struct PaneTable<'a>(pub(super) &'a Workspace);

impl<'a> PaneTable<'a> {
    fn pane(&self, id: PaneId) -> Option<&'a Pane> {
        self.0.fleet().panes.get(&id)
    }

    /// For reading tmux's targets.
    pub fn viewpoint(&self, here: Option<PaneId>, takes_starts: bool) -> Viewpoint<'_> {
        Viewpoint { mux: &self.0.mux, names: self, here, first_pane: self.0.config().first_pane as usize, takes_starts }
    }

    /// Its name, else its program's.
    pub fn label(&self, id: PaneId) -> Option<&'a str> {
        let foreground = self.0.ptys.get(id)?.foreground.as_deref();
        Some(self.pane(id)?.label(foreground))
    }

    /// Its terminal's title, without what an agent was asked to add to it.
    pub fn title(&self, id: PaneId) -> &'a str {
        let title = self.0.ptys.get(id).map_or("", |pty| pty.terminal.title());
        match self.pane(id).and_then(Pane::provider) {
            Some(provider) => session::of(provider).split_title(title).0,
            None => title,
        }
    }

    fn agent(&self, id: PaneId, pane: &'a Pane) -> Option<AgentView<'a>> {
        let agent = pane.agent.as_ref()?;
        let ledger = self.0.ledger();
        let record = ledger.record(id);
        let keep = record.and_then(|record| ledger.keep_of(record));
        let has_process = pane.life.run().is_some();
        let mut account = record.and_then(|record| record.account_key());
        // With no process, what matters is where it would start.
        if let (Some(account), Some(keep), false) = (&mut account, keep, has_process) {
            account.id = keep.account.clone();
        }
        let account_label = match &account {
            Some(key) => ledger.accounts.label(&key.id),
            None if record.is_some_and(|record| record.home.is_none()) => "no account yet",
            None => "unknown account",
        };
        let chat = record.and_then(|record| record.chat.as_ref());
        let is_separate = record.is_some_and(|record| record.had_turn)
            && account.as_ref().is_some_and(|key| ledger.accounts.is_separate(&key.id));
        let stranger = account.as_ref().and_then(|key| ledger.accounts.stranger_on(key)?.0.email.as_deref());

        Some(AgentView {
            provider: agent.provider,
            state: agent.state(),
            account,
            account_label,
            uses_key: agent.turn.uses_key,
            branch: agent.branch.as_deref(),
            is_chat: chat.is_some(),
            stranger,
            stays: if chat.is_some() || is_separate || agent.stint.reason == Some(Reason::ForcedHome) {
                Some("stays")
            } else if agent.stint.reason == Some(Reason::Project) {
                Some("project")
            } else {
                None
            },
            was_cut_off: agent.is_cut_off(),
            task: agent.gist.task(),
            since: agent.since(),
            waits: agent.waits(),
            waits_since: agent.waits_since(),
            doing: agent.doing(),
            question: agent.question(),
            reply: agent.gist.reply.as_deref(),
            context_percent: agent.gist.context_percent,
            counts: agent.counts,
            checked_out: agent.checked_out.as_deref(),
            keep: record.map_or(KeepStatus::Follows, |record| ledger.keep_status(record, has_process)),
            kept_on: keep.map(|keep| ledger.accounts.label(&keep.account)),
        })
    }

    fn choice(&self, pane: PaneId, command: fn(On) -> Command, label: &'static str) -> BannerChoice {
        BannerChoice {
            keys: self.0.config().keys_to_run(&command(On::HERE)),
            label,
            command: Some(command(On::id(pane))),
        }
    }

    fn offer(&self, id: PaneId, offer: &Offer) -> Option<Banner> {
        let accounts = &self.0.ledger().accounts;
        let record = self.0.ledger().record(id)?;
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
                format!("{here} is at its line of {}%.", self.0.config().balance.line),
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
                vec![
                    self.choice(id, Command::tell_to_continue, "Continue"),
                    self.choice(id, |_| Command::continue_all(), "Continue all"),
                ],
            ),
        };
        choices.push(BannerChoice { keys: "Esc".into(), label: "Dismiss", command: None });
        Some(Banner { title, text, choices, is_error: false })
    }

    fn slow_start(&self, id: PaneId) -> Option<Banner> {
        let text = format!("It is waiting for {}.", self.0.supervisor().start_waits_for(id)?);
        Some(Banner { title: "Starting".into(), text, choices: vec![self.close(id)], is_error: false })
    }

    fn close(&self, id: PaneId) -> BannerChoice {
        self.choice(id, |on| Command::close(on, Scope::PANE), "Close")
    }
}

impl Names for PaneTable<'_> {
    fn pane_name(&self, pane: PaneId) -> Option<&str> {
        self.pane(pane)?.name.as_deref()
    }

    fn window_label(&self, window: &Window) -> String {
        window.name.as_deref().or(self.label(window.focus)).unwrap_or_default().into()
    }
}

impl Panes for PaneTable<'_> {
    fn view(&self, id: PaneId) -> Option<PaneView<'_>> {
        let pane = self.pane(id)?;
        Some(PaneView {
            id,
            label: self.label(id)?,
            cwd: pane.folder(),
            process: pane.life.state(),
            agent: self.agent(id, pane),
            note: pane.agent.as_ref().and_then(|agent| agent.shown_note()),
            rang_bell: self.0.ptys.get(id)?.rang_bell,
            has_activity: self.0.ptys.get(id)?.has_activity,
        })
    }

    fn screen(&self, pane: PaneId) -> Option<Screen<'_>> {
        Some(self.0.ptys.get(pane)?.terminal.screen())
    }

    fn banner(&self, id: PaneId) -> Option<Banner> {
        let pane = self.pane(id)?;
        let (title, text, keys, label) = match &pane.life {
            Life::Running(_) => return self.offer(id, &pane.agent.as_ref()?.shown_offer()?),
            Life::Preparing(_) => return self.slow_start(id),
            Life::Queued | Life::Spawning(..) | Life::Ending(..) => return None,
            Life::AwaitsEnter => {
                ("Restored", format!("{} has not been run again.", pane.describe()), "Enter", "Run it")
            }
            Life::Sleeping => ("Sleeping", String::new(), "Any key", "Wake"),
            Life::Refused(why) => ("Refused", why.clone(), "Enter", "Retry"),
            Life::Exited(how) => ("Exited", how.clone(), "Enter", "Start again"),
        };
        let mut choices = vec![BannerChoice { keys: keys.into(), ..self.choice(id, Command::restart, label) }];
        let ledger = self.0.ledger();
        let is_kept = ledger.record(id).is_some_and(|record| ledger.keep_status(record, false) != KeepStatus::Follows);
        if is_kept && pane.life.refusal().is_some() {
            choices.push(self.choice(id, |on| Command::Release(on.into()), "Release"));
        }
        choices.push(self.close(id));
        let is_error = matches!(pane.life, Life::Refused(_) | Life::Exited(_));
        Some(Banner { title: title.into(), text, choices, is_error })
    }

    fn variable(&self, pane: PaneId, shown: Option<WindowId>, name: &str) -> Option<String> {
        self.look_up(pane, shown, name)
    }

    fn waits(&self, pane: PaneId) -> bool {
        self.pane(pane).and_then(|pane| pane.agent.as_ref()).is_some_and(Resident::waits)
    }

    fn comments(&self, pane: PaneId) -> &[OpenComment] {
        self.pane(pane).map_or(&[], |pane| &pane.comments.open)
    }

    fn needs_status(&self, pane: PaneId) -> bool {
        self.pane(pane).is_some_and(|pane| pane.agent.is_some())
    }
}
