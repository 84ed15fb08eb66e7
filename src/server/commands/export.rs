//! `export`: a session as the dotfile that makes it again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ratatui::layout::Rect;
use toml::Value;

use super::call::Caller;
use super::outcome::{Handled, Next, Outcome, repeatable_work, then};
use super::targets::Targets;
use crate::accounts::{LaunchRecord, Ledger};
use crate::config::Config;
use crate::host::git::Worktree;
use crate::host::inherited;
use crate::mux::{Axis, Layout, Session, Target, Window, divide};
use crate::protocol::command::{On, OpenAs};
use crate::protocol::{Env, Failure, PaneId, SessionId};
use crate::server::workspace::Workspace;
use crate::supervisor::{Occupant, Pane};
use crate::ui::words;

type Fields = Vec<(&'static str, Value)>;

/// Has the folders of the session's shells looked at first.
pub fn begin(call: &Caller, workspace: &mut Workspace, on: &On) -> Handled {
    let targets = Targets { call, workspace };
    let session = targets.place_of(targets.pane(on)?)?.0.id;
    for pane in workspace.mux.panes_in(Target::Session(session)) {
        workspace.inspect(pane);
    }
    then(Next::Export(session))
}

pub fn finish(workspace: &Workspace, session: SessionId) -> Handled {
    let export = Export {
        env: workspace.environments.of(&workspace.mux, workspace.mux.panes_in(Target::Session(session)).pop()),
        session: workspace.mux.session(session).cloned().ok_or(Failure::failed("the session has ended"))?,
        panes: workspace.fleet().panes.clone(),
        ledger: workspace.ledger().clone(),
        config: Arc::clone(workspace.config()),
        home: workspace.paths.home.clone(),
    };
    repeatable_work(move || Ok(Outcome::Print(export.text())))
}

fn direction(axis: Axis) -> Value {
    match axis {
        Axis::Across => "right".into(),
        Axis::Down => "down".into(),
    }
}

fn inline(fields: &Fields) -> String {
    let pairs: Vec<String> = fields.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    pairs.join(", ")
}

/// A copy of what is exported, since worktrees are looked at off the loop.
struct Export {
    session: Session,
    panes: BTreeMap<PaneId, Pane>,
    ledger: Ledger,
    config: Arc<Config>,
    home: PathBuf,
    env: Arc<Env>,
}

impl Export {
    fn text(&self) -> String {
        let name = Value::from(&*self.session.name);
        let cwd = Value::from(words::folder(&self.session.cwd, &self.home));
        let mut text = format!("[[session]]\nname = {name}\ncwd = {cwd}\n");
        for window in &self.session.windows {
            self.write_window(window, &mut text);
        }
        text
    }

    fn write_window(&self, window: &Window, text: &mut String) {
        let layout = &window.layout;
        let panes = layout.panes();
        let area = window.area();
        let preset = window.preset.filter(|&preset| Layout::preset(preset, &panes).areas(area) == layout.areas(area));

        text.push_str("\n[[session.window]]\n");
        if let Some(name) = &window.name {
            *text += &format!("name = {}\n", Value::from(&**name));
        }
        if self.session.windows.len() > 1 && self.session.current == window.id {
            text.push_str("focus = true\n");
        }
        if let Some(preset) = preset.and_then(|preset| Value::try_from(preset).ok()) {
            *text += &format!("layout = {preset}\n");
        }
        if let (Layout::Split(axis, _), None) = (layout, preset) {
            *text += &format!("split = {}\npanes = [\n", direction(*axis));
            self.write_parts(window, layout, area, "  ", text);
        } else {
            text.push_str("panes = [\n");
            for pane in panes {
                *text += &format!("  {{ {} }},\n", inline(&self.fields(window, pane)));
            }
        }
        text.push_str("]\n");
    }

    fn write_parts(&self, window: &Window, layout: &Layout, area: Rect, indent: &str, text: &mut String) {
        let Layout::Split(axis, parts) = layout else { return };
        let areas = divide(*axis, parts, area);
        let whole: f64 = areas.iter().map(|&area| f64::from(axis.extent(area).max(1))).sum();
        for ((_, part), area) in parts.iter().zip(areas) {
            let percent = (f64::from(axis.extent(area).max(1)) * 10_000.0 / whole).round() / 100.0;
            let size = if percent.fract() == 0.0 { Value::from(percent as i64) } else { percent.into() };
            match part {
                Layout::Pane(pane) => {
                    let mut fields = self.fields(window, *pane);
                    fields.push(("size", size));
                    *text += &format!("{indent}{{ {} }},\n", inline(&fields));
                }
                Layout::Split(inner, _) => {
                    *text += &format!("{indent}{{ split = {}, size = {size}, panes = [\n", direction(*inner));
                    self.write_parts(window, part, area, &format!("{indent}  "), text);
                    *text += &format!("{indent}] }},\n");
                }
            }
        }
    }

    fn fields(&self, window: &Window, id: PaneId) -> Fields {
        let mut fields = Fields::new();
        let Some(pane) = self.panes.get(&id) else { return fields };
        if let Some(name) = &pane.name {
            fields.push(("name", (**name).into()));
        }
        let mut cwd = pane.cwd.clone();
        match (&pane.occupant, pane.agent.as_ref().and(self.ledger.record(id))) {
            // An agent that a command has started comes back by running that command.
            (Occupant::Command(words), _) | (Occupant::Shell(words), None) => match &words[..] {
                [] => {}
                [line] => fields.push(("command", line.as_str().into())),
                words => fields.push(("command", words.to_vec().into())),
            },
            (_, Some(record)) => {
                self.add_agent(record, &mut fields);
                if let Some((branch, in_main)) = worktree_of(pane, &self.env) {
                    fields.push(("worktree", branch.into()));
                    cwd = in_main;
                }
            }
            (Occupant::Agent | Occupant::SignIn, None) => {}
        }
        if cwd != self.session.cwd {
            fields.push(("cwd", self.folder(&cwd).into()));
        }
        let mut env = pane.env.clone();
        env.remove(inherited::VARIABLE);
        if !env.is_empty() {
            fields.push(("env", env.into()));
        }
        if window.is_split() && window.focus == id {
            fields.push(("focus", true.into()));
        }
        fields
    }

    /// Only a kept agent names its account. No conversation is named: the file starts new ones.
    fn add_agent(&self, record: &LaunchRecord, fields: &mut Fields) {
        fields.push(("agent", record.provider.name().into()));
        if record.chat.is_some() || self.config.agents.open_as == OpenAs::Chat {
            fields.push(("chat", record.chat.is_some().into()));
        }
        if let Some(keep) = self.ledger.keep_of(record) {
            fields.push(("account", self.ledger.kept_on_name(keep).into()));
        }
        if !record.args.is_empty() {
            fields.push(("args", record.args.clone().into()));
        }
    }

    fn folder(&self, cwd: &Path) -> String {
        match cwd.strip_prefix(&self.session.cwd) {
            Ok(inside) => format!("./{}", inside.display()),
            Err(_) => words::folder(cwd, &self.home),
        }
    }
}

/// The branch of the worktree that was made for a pane, and the pane's folder in the main checkout.
fn worktree_of(pane: &Pane, env: &Env) -> Option<(String, PathBuf)> {
    pane.worktree.as_ref()?;
    // If git cannot say, the file names the folder that the pane is in.
    let worktree = Worktree::around(&pane.cwd, env).ok()??;
    let in_main = worktree.in_main(&pane.cwd).unwrap_or(pane.cwd.clone());
    Some((worktree.branch(env).ok()??, in_main))
}
