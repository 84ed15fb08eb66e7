//! `export`: a session as the dotfile that makes it again.

use std::fmt::Write;
use std::path::Path;

use ratatui::layout::Rect;
use toml::Value;

use super::{Call, Outcome, Reply};
use crate::host::git::Worktree;
use crate::mux::{Axis, Layout, Session, Target, Window};
use crate::protocol::PaneId;
use crate::protocol::command::On;
use crate::server::Server;
use crate::server::panes::Kind;
use crate::ui::words;

type Fields = Vec<(&'static str, Value)>;

fn direction(axis: Axis) -> Value {
    if axis == Axis::Across { "right" } else { "down" }.into()
}

fn inline(fields: &Fields) -> String {
    fields.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
}

struct Export<'a> {
    server: &'a Server,
    session: &'a Session,
    window: &'a Window,
}

impl Server {
    pub(super) fn export(&mut self, call: &Call, on: &On) -> Reply {
        let id = self.place_of(self.target_pane(call, on)?)?.0.id;
        self.mux.panes_in(Target::Session(id)).into_iter().for_each(|pane| self.inspect(pane));
        let session = self.place_of(self.pane_of(Target::Session(id))?)?.0;
        let cwd = Value::from(words::folder(&session.cwd, &self.paths.home));
        let mut text = format!("[[session]]\nname = {}\ncwd = {cwd}\n", Value::from(&*session.name));
        session.windows.iter().for_each(|window| Export { server: self, session, window }.write_window(&mut text));
        Ok(Outcome::Print(text))
    }
}

impl Export<'_> {
    fn write_window(&self, text: &mut String) {
        let Window { name, layout, preset, .. } = self.window;
        let (panes, area) = (layout.panes(), self.window.area());
        let preset = preset.filter(|&preset| Layout::preset(preset, &panes).areas(area) == layout.areas(area));
        let settings = [
            ("name", name.as_deref().map(Value::from)),
            (
                "focus",
                (self.session.windows.len() > 1 && self.session.current == self.window.id).then_some(true.into()),
            ),
            ("layout", preset.and_then(|preset| Value::try_from(preset).ok())),
            (
                "split",
                if let (Layout::Split(axis, _), None) = (layout, preset) { Some(direction(*axis)) } else { None },
            ),
        ];
        text.push_str("\n[[session.window]]\n");
        text.extend(settings.into_iter().filter_map(|(name, value)| Some(format!("{name} = {}\n", value?))));
        text.push_str("panes = [\n");
        match layout {
            Layout::Split(..) if preset.is_none() => self.write_parts(layout, area, "  ", text),
            _ => text.extend(panes.iter().map(|&pane| format!("  {{ {} }},\n", inline(&self.fields(pane))))),
        }
        text.push_str("]\n");
    }

    fn write_parts(&self, layout: &Layout, area: Rect, indent: &str, text: &mut String) {
        let Layout::Split(axis, parts) = layout else { return };
        let areas = crate::mux::divide(*axis, parts, area);
        let whole: f64 = areas.iter().map(|&area| f64::from(axis.extent(area).max(1))).sum();
        for ((_, part), area) in parts.iter().zip(areas) {
            let percent = (f64::from(axis.extent(area).max(1)) * 10_000.0 / whole).round() / 100.0;
            let size = ("size", if percent.fract() == 0.0 { Value::from(percent as i64) } else { percent.into() });
            let _ = match part {
                Layout::Pane(pane) => {
                    writeln!(text, "{indent}{{ {} }},", inline(&[self.fields(*pane), vec![size]].concat()))
                }
                Layout::Split(inner, _) => {
                    let _ =
                        writeln!(text, "{indent}{{ {}, panes = [", inline(&vec![("split", direction(*inner)), size]));
                    self.write_parts(part, area, &format!("{indent}  "), text);
                    writeln!(text, "{indent}] }},")
                }
            };
        }
    }

    /// Only a kept agent names its account. No conversation is named: the file starts new ones.
    fn fields(&self, id: PaneId) -> Fields {
        let Server { panes, ledger, config, .. } = self.server;
        let Some(pane) = panes.get(&id) else { return Vec::new() };
        let (saved, record) = (&pane.saved, ledger.record(id).filter(|_| pane.agent.is_some()));
        let worktree = saved
            .worktree
            .as_ref()
            .filter(|_| record.is_some())
            .and_then(|_| Worktree::around(&saved.cwd))
            .filter(|own| own.branch.is_some());
        let cwd = worktree.as_ref().and_then(|own| own.in_main(&saved.cwd)).unwrap_or(saved.cwd.clone());
        let command = match if let Kind::Command { words } = &saved.kind { &words[..] } else { &saved.shell } {
            _ if record.is_some() => None,
            [] => None,
            [line] => Some(line.as_str().into()),
            words => Some(words.to_vec().into()),
        };
        let is_chat = record.map(|record| record.chat.is_some());
        let fields = [
            ("name", saved.name.as_deref().map(Value::from)),
            ("agent", record.map(|record| record.provider.name().into())),
            (
                "chat",
                is_chat.filter(|&is_chat| is_chat || config.agents.open_as != Default::default()).map(Value::from),
            ),
            ("account", record.and_then(|record| ledger.keep_of(record)).map(|keep| ledger.kept_on_name(keep).into())),
            ("args", record.filter(|record| !record.args.is_empty()).map(|record| record.args.clone().into())),
            ("worktree", worktree.and_then(|own| own.branch).map(Value::from)),
            ("command", command),
            ("cwd", (cwd != self.session.cwd).then(|| self.folder(&cwd).into())),
            ("env", (!saved.env.is_empty()).then(|| saved.env.clone().into())),
            ("focus", (self.window.is_split() && self.window.focus == id).then_some(true.into())),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn folder(&self, cwd: &Path) -> String {
        let inside = cwd.strip_prefix(&self.session.cwd).map(|inside| format!("./{}", inside.display()));
        inside.unwrap_or_else(|_| words::folder(cwd, &self.server.paths.home))
    }
}
