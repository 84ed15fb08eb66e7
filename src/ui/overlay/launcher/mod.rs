//! The form for a new agent. Its defaults make the task's words and Enter enough.

mod branch;
mod choice;
mod draw;
mod folder;
mod settings;

use super::Response;
use crate::protocol::Chord::{Ctrl, Plain, Shift};
use crate::protocol::Code::{Char, Down, Enter, Left, Right, Tab, Up};
use crate::protocol::command::Order;
use crate::protocol::{Key, PaneId};
use crate::ui::Scene;
pub use folder::{FolderFacts, FolderQuery};
use settings::{Runner, Settings};

/// The form's fields, from the top.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Task,
    Preset,
    Provider,
    Account,
    AlsoOn,
    Keep,
    Model,
    Permissions,
    Folder,
    Name,
    Open,
    As,
    Worktree,
    Base,
}

/// The form, and where the user is in it.
pub struct LaunchForm {
    settings: Settings,
    field: Field,
    /// What Enter has ordered, each for its agent.
    ordered: Vec<(Order, Runner)>,
    error: Option<String>,
}

impl LaunchForm {
    /// Its defaults come from `pane`, beside which the agent opens.
    pub fn new(scene: &Scene<'_>, pane: PaneId) -> Self {
        Self { settings: Settings::new(scene, pane), field: Field::Task, ordered: Vec::new(), error: None }
    }

    pub fn has_task(&self) -> bool {
        !self.settings.task.is_empty()
    }

    /// Those that mean something just now.
    fn fields(&self) -> Vec<Field> {
        use Field::*;
        let mut fields = vec![
            Task,
            Preset,
            Provider,
            Account,
            AlsoOn,
            Keep,
            Model,
            Permissions,
            Folder,
            Name,
            Open,
            As,
            Worktree,
            Base,
        ];
        fields.retain(|field| match field {
            Preset => self.settings.preset.has_others(),
            Open => !self.settings.is_for_several(),
            Base => self.settings.worktree().is_some(),
            _ => true,
        });
        fields
    }

    fn step(&mut self, forward: bool) {
        let fields = self.fields();
        let here = fields.iter().position(|field| *field == self.field).unwrap_or(0);
        self.field = fields[(here + if forward { 1 } else { fields.len() - 1 }) % fields.len()];
    }

    pub fn on_key(&mut self, key: Key) -> Response {
        let settings = &mut self.settings;
        match (key.chord(), self.field) {
            (Plain(Enter), _) => return self.start(),
            (Ctrl(Char('t')), _) => settings.branch.toggle(),
            (Plain(arrow @ (Up | Down)), Field::Task) if settings.task.move_a_row(arrow == Up) => {}
            (Plain(Tab), Field::Folder) if settings.folder.complete() => {}
            (Plain(Down | Tab) | Ctrl(Char('n')), _) => self.step(true),
            (Plain(Up) | Shift(Tab) | Ctrl(Char('p')), _) => self.step(false),
            (_, Field::Task) => settings.task.on_key(key, &[]),
            (_, Field::Folder) => settings.folder.on_key(key),
            (_, Field::Worktree) => settings.branch.on_key(key, &settings.task.text()),
            (_, Field::Model | Field::Name | Field::Base) => {
                if let Some(editor) = settings.editor(self.field) {
                    editor.edit(key);
                }
            }
            (Plain(Char(' ')), Field::AlsoOn) => settings.toggle_other(),
            (Plain(Left | Char('h')), field) => settings.change(field, false),
            (Plain(Right | Char('l' | ' ')), field) => settings.change(field, true),
            _ => {}
        }
        if !self.fields().contains(&self.field) {
            self.field = Field::Worktree;
        }
        Response::Stay
    }

    pub fn on_paste(&mut self, text: &str) {
        let settings = &mut self.settings;
        match self.field {
            Field::Task => {
                if !settings.task.insert(text) {
                    self.error = Some("A task is limited to 1 MiB; put it in a file, and name that.".into());
                }
            }
            Field::Folder => settings.folder.insert(text),
            Field::Worktree => settings.branch.editor(&settings.task.text()).insert(text),
            field => {
                if let Some(editor) = settings.editor(field) {
                    editor.insert(text);
                }
            }
        }
    }

    fn start(&mut self) -> Response {
        match self.settings.orders() {
            Ok(ordered) => {
                self.ordered = ordered;
                self.error = None;
                Response::Launch(self.ordered.iter().map(|(order, _)| order.clone()).collect())
            }
            Err(mistake) => {
                self.error = Some(mistake);
                Response::Stay
            }
        }
    }

    /// Returns whether the order was its own. Of several agents, it is then left with those that have not started.
    pub fn take_failure(&mut self, failed: &Order, why: &str) -> bool {
        let Some((_, runner)) = self.ordered.iter().find(|(order, _)| order == failed) else { return false };
        if self.error.is_none() && self.ordered.len() > 1 {
            self.settings.run_only_on(runner);
        } else if self.ordered.len() > 1 {
            self.settings.others.push(runner.clone());
        }
        self.error.get_or_insert(why.into());
        true
    }

    /// What it wants to know of the disk, if it is not waiting for an answer already.
    pub fn next_query(&mut self) -> Option<FolderQuery> {
        self.settings.folder.next_query(self.settings.pane)
    }

    pub fn take_facts(&mut self, facts: FolderFacts) {
        self.settings.folder.take_facts(facts);
    }
}
