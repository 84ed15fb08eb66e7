//! What has been chosen in the launcher, and the commands that it comes to.

use std::collections::BTreeMap;

use super::Field;
use super::branch::{BranchField, propose};
use super::choice::Choice;
use super::folder::FolderField;
use crate::accounts::Accounts;
use crate::agents::registry;
use crate::agents::{Leeway, cli};
use crate::mux::PHONE_COLS;
use crate::protocol::command::{Command, LaunchArgs, NewWindowArgs, On, OpenAs, Order, Side, SplitArgs};
use crate::protocol::{PaneId, Provider};
use crate::ui::composer::Composer;
use crate::ui::editor::LineEditor;
use crate::ui::{Scene, words};

/// A CLI, and the name of the account to ask for. With none, the resolver decides.
#[derive(Clone, PartialEq, Eq)]
pub struct Runner {
    pub provider: Provider,
    pub account: Option<String>,
}

impl Runner {
    pub fn label(&self) -> String {
        match &self.account {
            Some(account) => format!("{} {account}", self.provider),
            None => self.provider.to_string(),
        }
    }
}

pub struct Settings {
    pub pane: PaneId,
    pub task: Composer,
    /// The first is no preset, and holds the form's own defaults.
    pub preset: Choice<LaunchArgs>,
    pub provider: Choice<Provider>,
    accounts: BTreeMap<Provider, Choice<Option<String>>>,
    /// The one that Space adds to `others`, or takes out.
    pub candidate: Choice<Runner>,
    pub others: Vec<Runner>,
    pub keep: Choice<bool>,
    pub model: LineEditor,
    pub leeway: Choice<Option<Leeway>>,
    pub folder: FolderField,
    pub name: LineEditor,
    /// The side on which to split, if it is a split.
    pub place: Choice<Option<Side>>,
    pub open_as: Choice<OpenAs>,
    pub branch: BranchField,
    pub base: LineEditor,
}

fn named_accounts(accounts: &Accounts, provider: Provider) -> Vec<(&str, String)> {
    let keys = registry::account_keys(accounts).into_iter().filter(|key| key.provider == provider);
    keys.filter_map(|key| Some((accounts.label(&key.id), accounts.name(&key.id)?.into()))).collect()
}

fn account_choice(accounts: &Accounts, provider: Provider) -> Choice<Option<String>> {
    let automatic =
        Choice::new(&format!("automatic (selected: {})", accounts.label(&accounts.selected(provider))), None);
    named_accounts(accounts, provider).into_iter().fold(automatic, |choice, (label, name)| choice.or(label, Some(name)))
}

fn candidates(accounts: &Accounts, providers: &[Provider], first: Provider) -> Choice<Runner> {
    let mut choice = Choice::new(first.name(), Runner { provider: first, account: None });
    for &provider in providers {
        let named = named_accounts(accounts, provider).into_iter().map(|(_, name)| Some(name));
        for account in [None].into_iter().chain(named) {
            let runner = Runner { provider, account };
            if runner != *choice.value() {
                choice = choice.or(&runner.label(), runner);
            }
        }
    }
    choice
}

fn presets(scene: &Scene<'_>, defaults: &LaunchArgs) -> Choice<LaunchArgs> {
    let mut choice = Choice::new("none", defaults.clone());
    for (name, spec) in scene.config.presets.iter().filter(|(_, spec)| !spec.get_ref().has_command()) {
        let mut launch = spec.get_ref().launch();
        launch.preset = Some(name.clone());
        launch.cwd = launch.cwd.or(defaults.cwd.clone());
        if launch.mode.asked().is_none() {
            launch.mode = defaults.mode;
        }
        choice = choice.or(name, launch);
    }
    choice
}

fn written(editor: &LineEditor) -> Option<String> {
    Some(editor.text().trim().to_owned()).filter(|text| !text.is_empty())
}

impl Settings {
    pub fn new(scene: &Scene<'_>, pane: PaneId) -> Self {
        let accounts = &scene.ledger.accounts;
        let view = scene.panes.view(pane);
        let offered = scene.offered_clis();
        let own = view.as_ref().and_then(|view| view.agent.as_ref()).map_or(offered[0], |agent| agent.provider);
        let others = offered.iter().copied().filter(|provider| *provider != own);
        let folder = view.map(|view| words::folder(view.cwd, scene.home)).unwrap_or_default();
        let open_as = scene.config.agents.open_as;
        let defaults = LaunchArgs {
            agent: Some(own),
            cwd: Some(folder.clone().into()),
            mode: open_as.into(),
            ..LaunchArgs::default()
        };
        let mut settings = Self {
            pane,
            task: Composer::default(),
            preset: presets(scene, &defaults),
            provider: others.clone().fold(Choice::new(own.name(), own), |choice, other| choice.or(other.name(), other)),
            accounts: registry::all()
                .into_iter()
                .chain([own])
                .map(|provider| (provider, account_choice(accounts, provider)))
                .collect(),
            candidate: candidates(accounts, &offered, others.clone().next().unwrap_or(own)),
            others: Vec::new(),
            keep: Choice::new("no: follow the selection", false).or("yes: stay on its account", true),
            model: LineEditor::default(),
            leeway: Choice::new("as its own settings say", None)
                .or("read and plan only", Some(Leeway::Read))
                .or("edit without asking", Some(Leeway::Edit))
                .or("anything, without asking", Some(Leeway::Anything)),
            folder: FolderField::holding(&folder),
            name: LineEditor::default(),
            place: Choice::new("to the right", Some(Side::RIGHT))
                .or("below", Some(Side::DOWN))
                .or("in a new window", None),
            open_as: Choice::new("terminal", OpenAs::Terminal).or("chat", OpenAs::Chat),
            branch: BranchField::Off,
            base: LineEditor::default(),
        };
        settings.open_as.choose("", open_as);
        let width = scene.mux.window_of(pane).map_or(0, |(_, window)| window.area_of(pane).width);
        if width < 2 * PHONE_COLS || scene.narrow {
            settings.place.choose("", None);
        }
        settings
    }

    /// It has one for every provider.
    pub fn account(&self) -> &Choice<Option<String>> {
        &self.accounts[self.provider.value()]
    }

    pub fn editor(&mut self, field: Field) -> Option<&mut LineEditor> {
        match field {
            Field::Model => Some(&mut self.model),
            Field::Name => Some(&mut self.name),
            Field::Base => Some(&mut self.base),
            _ => None,
        }
    }

    pub fn change(&mut self, field: Field, forward: bool) {
        match field {
            Field::Preset => {
                let before = self.preset.value().clone();
                self.preset.step(forward);
                self.follow_preset(&before);
            }
            Field::Provider => self.provider.step(forward),
            Field::Account => {
                if let Some(account) = self.accounts.get_mut(self.provider.value()) {
                    account.step(forward);
                }
            }
            Field::AlsoOn => self.candidate.step(forward),
            Field::Keep => self.keep.step(forward),
            Field::Permissions => self.leeway.step(forward),
            Field::Open => self.place.step(forward),
            Field::As => self.open_as.step(forward),
            Field::Task | Field::Model | Field::Folder | Field::Name | Field::Worktree | Field::Base => {}
        }
    }

    /// What neither preset speaks of stays as the user has it, and so does a task of the user's own.
    fn follow_preset(&mut self, before: &LaunchArgs) {
        let now = self.preset.value().clone();
        if before.account.is_some() {
            self.run_on(&Runner { provider: *self.provider.value(), account: None });
        }
        if let Some(provider) = now.agent {
            self.provider.choose(provider.name(), provider);
        }
        if now.account.is_some() {
            self.run_on(&Runner { provider: *self.provider.value(), account: now.account });
        }
        if self.task.text() == before.prompt.as_deref().unwrap_or_default() {
            self.task = Composer::holding(now.prompt.as_deref().unwrap_or_default());
        }
        if now.keep != before.keep {
            self.keep.choose("", now.keep);
        }
        if now.mode != before.mode {
            self.open_as.choose("", now.mode.asked().unwrap_or_default());
        }
        if now.cwd != before.cwd {
            self.folder.editor = LineEditor::holding(&now.cwd.unwrap_or_default().to_string_lossy());
        }
        if now.name != before.name {
            self.name = LineEditor::holding(now.name.as_deref().unwrap_or_default());
        }
        if now.worktree != before.worktree {
            self.branch = BranchField::named(now.worktree.as_deref());
        }
        if now.base != before.base {
            self.base = LineEditor::holding(now.base.as_deref().unwrap_or_default());
        }
    }

    fn run_on(&mut self, runner: &Runner) {
        self.provider.choose(runner.provider.name(), runner.provider);
        if let Some(account) = self.accounts.get_mut(&runner.provider) {
            account.choose(runner.account.as_deref().unwrap_or_default(), runner.account.clone());
        }
    }

    /// It still gets a worktree of its own.
    pub fn run_only_on(&mut self, runner: &Runner) {
        if runner.provider != *self.provider.value() {
            self.model = LineEditor::default();
        }
        self.run_on(runner);
        self.others.clear();
        if !self.branch.is_on() {
            self.branch.toggle();
        }
    }

    pub fn toggle_other(&mut self) {
        let candidate = self.candidate.value();
        if self.others.contains(candidate) {
            self.others.retain(|other| other != candidate);
        } else {
            self.others.push(candidate.clone());
        }
    }

    pub fn is_for_several(&self) -> bool {
        !self.others.is_empty()
    }

    /// Several agents on one task always get a worktree each, whose names begin with this.
    pub fn worktree(&self) -> Option<String> {
        match self.branch.written() {
            Some(name) => Some(name.into()),
            None if self.branch.is_on() || self.is_for_several() => Some(propose(&self.task.text())),
            None => None,
        }
    }

    /// A model's name means nothing to another provider.
    fn arguments(&self, provider: Provider) -> Vec<String> {
        let mut words = Vec::new();
        if provider == *self.provider.value()
            && let Some(model) = written(&self.model)
        {
            // Not every CLI takes the two as one word, and only a built-in one is known to.
            if registry::is_built_in(provider) {
                words.push(format!("--model={model}"));
            } else {
                words.extend(["--model".into(), model]);
            }
        }
        if let Some(leeway) = self.leeway.value() {
            words.extend((cli(provider).facts().leeway_flags)(*leeway).iter().map(|&flag| flag.into()));
        }
        words
    }

    /// `ending` tells one of several apart.
    fn launch(&self, runner: &Runner, ending: &str) -> Result<LaunchArgs, String> {
        if let LaunchArgs { preset: Some(preset), agent: Some(own), .. } = self.preset.value()
            && *own != runner.provider
        {
            return Err(format!("The preset {preset} is for {own}; choose another, or leave out {}.", runner.provider));
        }
        if self.leeway.value().is_some_and(|leeway| (cli(runner.provider).facts().leeway_flags)(leeway).is_empty()) {
            return Err(format!("Only its own settings can say what {} may do; choose those.", runner.provider));
        }
        let name = written(&self.name).map(|name| format!("{name}{ending}").parse());
        let worktree = self.worktree().map(|branch| branch + ending);
        Ok(LaunchArgs {
            agent: Some(runner.provider),
            account: runner.account.clone(),
            keep: *self.keep.value(),
            cwd: Some(self.folder.editor.text()).filter(|folder| !folder.is_empty()).map(Into::into),
            name: name.transpose().map_err(|why| format!("The name will not do: {why}"))?,
            mode: (*self.open_as.value()).into(),
            base: if worktree.is_some() { written(&self.base) } else { None },
            worktree,
            wants_new_branch: self.branch.written().is_none() || self.is_for_several(),
            prompt: Some(self.task.text()).filter(|task| !task.trim().is_empty()),
            preset: self.preset.value().preset.clone(),
            is_from_form: true,
            words: self.arguments(runner.provider),
            ..LaunchArgs::default()
        })
    }

    pub fn orders(&self) -> Result<Vec<(Order, Runner)>, String> {
        let first = Runner { provider: *self.provider.value(), account: self.account().value().clone() };
        let on = On::id(self.pane);
        if !self.is_for_several() {
            let launch = self.launch(&first, "")?;
            let command = match *self.place.value() {
                Some(side) => Command::Split(SplitArgs { on, side, launch, ..SplitArgs::default() }),
                None => Command::NewWindow(NewWindowArgs { on, launch, ..NewWindowArgs::default() }),
            };
            return Ok(vec![(command.into(), first)]);
        }
        let mut orders = Vec::new();
        for runner in [&first].into_iter().chain(&self.others) {
            let is_twin = !orders.is_empty() && *runner == first;
            let ending = format!("-{}{}", propose(&runner.label()), if is_twin { "-2" } else { "" });
            let launch = self.launch(runner, &ending)?;
            let new =
                NewWindowArgs { on: on.clone(), detached: !orders.is_empty(), launch, ..NewWindowArgs::default() };
            orders.push((Command::NewWindow(new).into(), runner.clone()));
        }
        Ok(orders)
    }
}
