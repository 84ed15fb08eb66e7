//! From what the user asked of a new pane to what it will be, and whether it would start. Nothing is changed here.

use std::path::{Component, PathBuf};
use std::sync::Arc;

use super::decide::{Decided, Decider, Proposal, pass_gate};
use super::fleet::Fleet;
use super::life::Placement;
use super::pane::Pane;
use super::prompts::checked_text;
use super::refusal::Refusal;
use super::request::{Purpose, Vetting};
use super::saved::{Restored, SavedPane};
use super::step::Step;
use super::ticket::Halt;
use crate::accounts::{AccountKey, ChatRecord, Disk, LaunchRecord, Reason};
use crate::agents::abilities::{Ability, can};
use crate::agents::inquiry::Known;
use crate::agents::{FirstStart, Resume, cli, record_for, registry};
use crate::config::Config;
use crate::host::git::{self, BranchWish};
use crate::protocol::command::{LaunchArgs, OpenAs};
use crate::protocol::message::ModelChoice;
use crate::protocol::{AccountId, Conversation, Env, Failure, PaneId, Provider};

/// A new pane, as the user asked for it.
#[derive(Clone)]
pub struct Wish {
    /// A relative `cwd` in it starts from `folder`.
    pub launch: LaunchArgs,
    /// Where it opens if nothing says otherwise.
    pub folder: PathBuf,
    /// `folder` is another pane's. If it has been deleted, the nearest one that is left will do for a shell.
    pub is_beside: bool,
    /// What a dotfile gives it.
    pub env: Env,
}

/// A pane that does not exist yet.
#[derive(Clone)]
pub struct Draft {
    pub saved: SavedPane,
    pub record: Option<LaunchRecord>,
    pub first: FirstStart,
    /// To be typed once the agent is ready.
    pub prompt: Option<String>,
    /// For a pane that is queued: where it was placed.
    pub planned_on: Option<AccountId>,
    /// The worktree that it is to go in.
    pub branch: Option<BranchWish>,
}

/// A wish that would be granted.
#[derive(Clone)]
pub struct Vetted {
    pub draft: Draft,
    /// Its conversation still has this pane, so no other is to be made.
    pub holder: Option<PaneId>,
    /// For an agent: where it would start, and why. An unknown account is `None`.
    pub account: Option<(Option<AccountId>, Reason)>,
    /// Why the gate would hold it back.
    pub held_back: Option<Failure>,
    /// It names an agent by its path, which so runs on no account of ours.
    pub warning: Option<String>,
    /// Its conversation began in a worktree that is gone. It must be vetted again once that has been made anew.
    pub has_lost_worktree: bool,
}

/// Why wishes would not be granted.
pub struct Rejection {
    /// Which of them it is about, if it is about one.
    pub index: Option<usize>,
    pub failure: Failure,
}

impl Draft {
    fn without_agent(saved: SavedPane) -> Self {
        Self { saved, record: None, first: FirstStart::default(), prompt: None, planned_on: None, branch: None }
    }

    pub fn to_pane(&self) -> Pane {
        let mut pane = Pane::new(self.saved.clone());
        if let Some(agent) = &mut pane.agent {
            agent.first = self.first.clone();
            agent.first_prompt.clone_from(&self.prompt);
            agent.planned_on.clone_from(&self.planned_on);
        }
        pane
    }

    /// For a pane whose worktree has been made.
    pub fn move_to(&mut self, cwd: PathBuf) {
        if let Some(record) = &mut self.record {
            record.cwd.clone_from(&cwd);
        }
        self.saved.cwd = cwd;
    }

    fn conversation(&self) -> Option<Conversation> {
        self.record.as_ref()?.full_conversation()
    }
}

/// The provider that a launch asks for, by `--agent` or as its command, and that agent's arguments.
pub fn agent_of(launch: &LaunchArgs) -> Option<(Provider, Vec<String>)> {
    if let Some(provider) = launch.agent {
        return Some((provider, launch.words.clone()));
    }
    // A single word with spaces goes to the shell, unless it is plainly an agent and its arguments.
    let words = match &launch.words[..] {
        [line] if !line.contains(|c| "|&;<>()$`*?~\n".contains(c)) => shlex::split(line)?,
        words => words.to_vec(),
    };
    let (program, args) = words.split_first()?;
    Some((registry::typed_as(program)?, args.to_vec()))
}

/// No command at all, or a shell with nothing to run.
fn is_interactive_shell(words: &[String]) -> bool {
    let Some((program, rest)) = words.split_first() else { return true };
    let is_shell = matches!(program.rsplit('/').next(), Some("sh" | "bash" | "dash" | "ksh" | "zsh" | "fish"));
    let is_switch =
        |word: &String| word.starts_with('-') && !word.contains('=') && (word.starts_with("--") || !word.contains('c'));
    is_shell && rest.iter().all(is_switch)
}

/// The config's model and effort, but for those that the agent's own arguments set.
pub fn new_chat(config: &Config, provider: Provider, args: &[String]) -> ChatRecord {
    let configured = config.agents.of(provider);
    let given = cli(provider).read_arguments(args).choice;
    let model = given.model.or(configured.model.clone());
    let effort = given.effort.or(configured.effort.clone());
    ChatRecord { choice: ModelChoice { model, effort }, in_turn: false }
}

/// Vets a list of wishes in order, each with those before it counted in.
pub struct Vetter<'a, 's> {
    fleet: &'a Fleet,
    step: &'a mut Step<'s>,
    known: &'a Known,
    vetting: &'a Vetting,
    vetted: Vec<Vetted>,
    placed_on: Vec<AccountKey>,
}

/// The wish that was refused.
pub struct RefusedWish {
    pub index: usize,
    pub draft: Option<Box<Draft>>,
    pub failure: Failure,
}

impl<'a, 's> Vetter<'a, 's> {
    pub fn new(fleet: &'a Fleet, step: &'a mut Step<'s>, known: &'a Known, vetting: &'a Vetting) -> Self {
        Self { fleet, step, known, vetting, vetted: Vec::new(), placed_on: Vec::new() }
    }

    /// `None` while it waits for the disk or for readings.
    pub fn vet_all(mut self) -> Option<Result<Vec<Vetted>, RefusedWish>> {
        let mut waits = false;
        for (index, wish) in self.vetting.wishes.iter().enumerate() {
            let draft = match self.draft(wish) {
                Ok(draft) => draft,
                Err(refusal) => return Some(Err(RefusedWish { index, draft: None, failure: refusal.into() })),
            };
            match self.vet(&draft) {
                Ok(vetted) => self.vetted.push(vetted),
                // The wishes after it may have questions for the disk too.
                Err(Halt::Waits) => waits = true,
                Err(Halt::Fails(_)) if waits => return None,
                Err(Halt::Fails(failure)) => {
                    return Some(Err(RefusedWish { index, draft: Some(Box::new(draft)), failure }));
                }
            }
        }
        if waits { None } else { Some(Ok(self.vetted)) }
    }

    fn vet(&mut self, draft: &Draft) -> Result<Vetted, Halt> {
        let warning = self.warning(draft);
        let mut vetted = Vetted {
            draft: draft.clone(),
            holder: None,
            account: None,
            held_back: None,
            warning,
            has_lost_worktree: false,
        };
        let conversation = draft.conversation();
        let admitted = self.vetted.iter().filter(|earlier| earlier.held_back.is_none()).count();
        let gate = pass_gate(self.fleet, self.step, None, admitted, draft.saved.runs == Restored::Shell);
        match self.vetting.purpose {
            Purpose::QueueAnyway => return Ok(vetted),
            Purpose::Queue | Purpose::DryRun => vetted.held_back = gate.err(),
            Purpose::Open { by_key } => {
                let folder = &draft.saved.cwd;
                if conversation.is_some() && git::is_among_worktrees(folder) && !self.known.is_folder(folder) {
                    gate?;
                    return Ok(Vetted { has_lost_worktree: true, ..vetted });
                }
                let holder = conversation.as_ref().and_then(|conversation| self.fleet.pane_holding(conversation));
                if let Some(holder) = holder
                    && (by_key || !self.fleet.pane(holder)?.life.is_active())
                {
                    vetted.holder = Some(holder);
                    return Ok(vetted);
                }
                gate?;
            }
        }
        if conversation.is_some() && self.vetted.iter().any(|earlier| earlier.draft.conversation() == conversation) {
            return Err(Refusal::AskedForTwice.into());
        }

        let proposal = Proposal::of(&draft.to_pane(), draft.record.clone(), Arc::clone(&self.vetting.env))?;
        let decider = Decider {
            fleet: self.fleet,
            step: self.step,
            known: self.known,
            proposal: &proposal,
            also_on: &self.placed_on,
        };
        if let Decided::Agent(agent) = decider.decide(&mut Placement::Open)? {
            let account = agent.resolved.account().cloned();
            if let Some(id) = account.clone() {
                self.placed_on.push(AccountKey { provider: agent.record.provider, id });
            }
            // Panes that are opened one by one are placed as they start, when they can see each other.
            if agent.resolved.reason() == Reason::Placed && self.vetting.purpose == Purpose::Queue {
                vetted.draft.planned_on.clone_from(&account);
            }
            vetted.account = Some((account, agent.resolved.reason()));
        }
        Ok(vetted)
    }

    fn warning(&self, draft: &Draft) -> Option<String> {
        let Restored::Command { words } = &draft.saved.runs else { return None };
        let accounts = &self.fleet.ledger.accounts;
        words.iter().flat_map(|word| word.split_whitespace()).find_map(|word| {
            let (_, name) = word.rsplit_once('/')?;
            let provider = registry::typed_as(name)?;
            let selected = accounts.selected(provider);
            if selected.is_default() || !self.known.is_program(word, &self.vetting.env, &draft.saved.cwd) {
                return None;
            }
            Some(format!(
                "{word} is named by its path, so it runs on the CLI's own login, and not on {}; write {provider}, and set command under [agents.{provider}]",
                accounts.label(&selected)
            ))
        })
    }

    fn folder(&self, wish: &Wish) -> PathBuf {
        let mut folder = wish.folder.as_path();
        let is_shell = agent_of(&wish.launch).is_none() && is_interactive_shell(&wish.launch.words);
        if wish.is_beside && is_shell && !wish.launch.cwd.as_ref().is_some_and(|cwd| cwd.is_absolute()) {
            let nearest = folder.ancestors().find(|folder| self.known.is_folder(folder));
            folder = nearest.unwrap_or(&self.step.settings.home);
        }
        let Some(asked) = &wish.launch.cwd else { return folder.into() };
        let asked = folder.join(asked);
        if asked.components().any(|part| part == Component::ParentDir) {
            self.known.as_disk(None).real(&asked)
        } else {
            asked.components().collect()
        }
    }

    fn draft(&self, wish: &Wish) -> Result<Draft, Refusal> {
        let launch = &wish.launch;
        let mut saved = SavedPane::new(launch.name.clone(), self.folder(wish), Restored::Shell);
        saved.env.clone_from(&wish.env);
        saved.worktree.clone_from(&launch.worktree);
        if launch.base.is_some() && launch.worktree.is_none() {
            return Err(Refusal::BaseWithoutWorktree);
        }
        if let Some((provider, args)) = agent_of(launch) {
            return self.draft_agent(wish, saved, provider, args);
        }
        let is_for_agent = launch.account.is_some() || launch.keep || launch.resume.is_some() || launch.mode.chat;
        if is_for_agent || launch.worktree.is_some() || launch.prompt.is_some() {
            return Err(Refusal::OnlyForAgents);
        }
        if is_interactive_shell(&launch.words) {
            saved.shell.clone_from(&launch.words);
        } else {
            saved.runs = Restored::Command { words: launch.words.clone() };
        }
        Ok(Draft::without_agent(saved))
    }

    fn draft_agent(
        &self,
        wish: &Wish,
        mut saved: SavedPane,
        provider: Provider,
        args: Vec<String>,
    ) -> Result<Draft, Refusal> {
        let launch = &wish.launch;
        registry::check_known(provider).map_err(Refusal::UnknownCli)?;
        let mut read = cli(provider).read_arguments(&args);
        let wish_for = |branch| BranchWish { branch, base: launch.base.clone(), must_be_new: launch.wants_new_branch };
        let branch = launch.worktree.clone().map(wish_for);
        if read.passes_through && launch.prompt.is_some() {
            return Err(Refusal::PromptWithoutSession);
        }
        if read.passes_through {
            saved.runs = Restored::Command { words: self.run_command(provider, launch.account.as_deref(), args) };
            return Ok(Draft { branch, ..Draft::without_agent(saved) });
        }
        if let Some(id) = launch.resume.clone() {
            read.resume = Resume::Id(id);
            read.fork = launch.fork;
        }
        let needs = [
            (read.fork, Ability::Fork),
            (read.resume != Resume::No, Ability::Resume),
            (launch.keep, Ability::Keep),
            (launch.mode.asked() == Some(OpenAs::Chat), Ability::Chat),
        ];
        if let Some((_, lacking)) = needs.into_iter().find(|&(is_needed, ability)| is_needed && !can(provider, ability))
        {
            return Err(Refusal::Lacks(provider, lacking));
        }
        let is_chosen = launch.cwd.is_some();
        let (mut record, mut first) =
            record_for(provider, read, &saved.cwd, is_chosen, &self.fleet.ledger, &self.vetting.env, self.known);

        let config = self.step.config();
        let is_chat = match launch.mode.asked() {
            Some(mode) => mode == OpenAs::Chat,
            None => {
                record.chat.is_some()
                    || (config.agents.open_as == OpenAs::Chat
                        && first.picker.is_empty()
                        && can(provider, Ability::Chat))
            }
        };
        if is_chat && !first.picker.is_empty() {
            return Err(Refusal::PickerInChat);
        }
        if !is_chat {
            record.chat = None;
        } else if record.chat.is_none() {
            record.chat = Some(new_chat(config, provider, &record.args));
        }
        record.asked_to_keep = launch.keep || launch.account.is_some();
        record.asked_account.clone_from(&launch.account);
        // A chat's CLI takes no prompt as an argument.
        let of_chat = if is_chat { first.prompt.take() } else { None };
        let written = launch.prompt.clone().or(of_chat).filter(|text| !text.trim().is_empty());
        let prompt = written.as_deref().map(checked_text).transpose()?;
        saved.cwd.clone_from(&record.cwd);
        saved.runs = Restored::Agent { provider, in_shell: false, in_command: Vec::new() };
        Ok(Draft { saved, record: Some(record), first, prompt, planned_on: None, branch })
    }

    /// What is not interactive, such as `claude mcp list`, runs as a command, and gets its account as a typed one does.
    fn run_command(&self, provider: Provider, account: Option<&str>, args: Vec<String>) -> Vec<String> {
        let mut words = vec![self.step.settings.binary.to_string_lossy().into(), "run".into(), provider.name().into()];
        if let Some(name) = account {
            words.push(format!("--account={name}"));
        }
        words.push("--".into());
        words.extend(args);
        words
    }
}
