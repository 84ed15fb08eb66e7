//! The targets, formats and words of a script's commands, as they are when each one runs.

use jiff::ZonedDateTime;

use super::{Script, Scripting};
use crate::mux::Target;
use crate::protocol::{Failure, PaneId};
use crate::server::events::ConnectionId;
use crate::server::workspace::Workspace;
use crate::tmux::{Aim, Format, Level, Listed, Values, Word, is_true};
use crate::ui::{Onlooker, Panes};

pub struct ScriptValues<'a> {
    workspace: &'a Workspace,
    pane: PaneId,
    client: Option<(ConnectionId, Onlooker)>,
    in_session: usize,
    answers: &'a [String],
    pub has_time: bool,
}

impl Values for ScriptValues<'_> {
    fn value(&self, name: &str) -> Option<String> {
        let pty = self.workspace.ptys.get(self.pane)?;
        let has_agent = self.workspace.fleet().agent(self.pane).is_ok();
        let own = match name {
            // The bar makes do with what was last seen, but a command acts on these.
            "pane_current_path" if !has_agent => pty.job_folder().map(|folder| folder.to_string_lossy().into()),
            "pane_current_command" if !has_agent => pty.job_name(),
            "session_attached" => Some(self.in_session.to_string()),
            "session_many_attached" => Some(u8::from(self.in_session > 1).to_string()),
            "client_name" => self.client.as_ref().map(|(id, _)| format!("client{}", id.0)),
            "client_session" if self.client.is_some() => self.value("session_name"),
            "pane_in_mode" if self.client.is_none() => Some("0".into()),
            _ if let Some(number) = name.strip_prefix("answer_") => {
                self.answers.get(number.parse::<usize>().ok()?).cloned()
            }
            _ => self.client.as_ref().and_then(|(_, onlooker)| onlooker.variable(self.pane, name)),
        };
        own.or_else(|| self.workspace.table().variable(self.pane, None, name))
    }

    fn time(&self, _: &str) -> Option<ZonedDateTime> {
        self.has_time.then(ZonedDateTime::now)
    }
}

impl Script {
    /// Puts something in the place of each `%%`, `%1` and `%2`, in one pass, so that no answer is searched for more.
    fn with_marks_replaced(&self, text: &str, by: impl Fn(usize) -> String) -> String {
        let mut filled = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('%') {
            filled += before;
            let index = match after.chars().next() {
                Some('%') => Some(0),
                next => next.and_then(|digit| digit.to_digit(10)).and_then(|number| (number as usize).checked_sub(1)),
            };
            if let Some(index) = index.filter(|&index| index < self.answers.len()) {
                filled += &by(index);
                rest = after[1..].strip_prefix('%').unwrap_or(&after[1..]);
            } else {
                filled.push('%');
                rest = after;
            }
        }
        filled + rest
    }

    pub(super) fn with_answers(&self, text: &str) -> String {
        self.with_marks_replaced(text, |index| self.answers[index].clone())
    }

    /// The answers are values in it, and not part of it.
    pub(super) fn format(&self, text: &str) -> Result<Format, Failure> {
        Format::parse(&self.with_marks_replaced(text, |index| format!("#{{answer_{index}}}"))).map_err(Failure::failed)
    }
}

impl Scripting<'_> {
    pub(super) fn find(&self, script: &Script, aim: Option<&Aim>) -> Result<PaneId, Failure> {
        let text = aim.map(|aim| script.with_answers(&aim.text)).unwrap_or_default();
        let table = self.workspace.table();
        let level = aim.map_or(Level::Pane, |aim| aim.level);
        table.viewpoint(script.here, true).find(&text, level).map_err(Failure::failed)
    }

    /// The client that a command about this pane is for.
    pub(super) fn client_for(&self, pane: PaneId) -> Option<ConnectionId> {
        self.targets().client_for(self.clients, pane)
    }

    fn values_for<'s>(&'s self, script: &'s Script, pane: PaneId, client: Option<ConnectionId>) -> ScriptValues<'s> {
        let session = self.workspace.mux.window_of(pane).map(|(session, _)| session.id);
        ScriptValues {
            workspace: self.workspace,
            pane,
            client: client.and_then(|id| Some((id, self.clients.onlooker(id)?))),
            in_session: session.map_or(0, |session| self.clients.of_session(session).len()),
            answers: &script.answers,
            has_time: false,
        }
    }

    pub(super) fn values<'s>(&'s self, script: &'s Script, pane: PaneId) -> ScriptValues<'s> {
        self.values_for(script, pane, self.client_for(pane))
    }

    pub(super) fn expand(&self, script: &Script, pane: PaneId, format: &str) -> Result<String, Failure> {
        Ok(script.format(format)?.text(&self.values(script, pane)))
    }

    pub(super) fn shell_line(&self, script: &Script, pane: PaneId, format: &str) -> Result<String, Failure> {
        script.format(format)?.shell_line(&self.values(script, pane)).map_err(Failure::failed)
    }

    /// `pane` is the one that formats are for. There is none until there is a session.
    pub(super) fn word(&self, script: &Script, pane: Option<PaneId>, word: &Word) -> Result<String, Failure> {
        // A folder that no pane has is still a word.
        let pane = pane.unwrap_or(PaneId(u64::MAX));
        Ok(match word {
            Word::Text(text) => script.with_answers(text),
            Word::Format(format) => self.expand(script, pane, format)?,
            Word::Folder(format) => {
                Some(self.expand(script, pane, format)?).filter(|path| !path.is_empty()).unwrap_or(".".into())
            }
            Word::Shell(format) => {
                let values = ScriptValues { has_time: true, ..self.values(script, pane) };
                script.format(format)?.shell_line(&values).map_err(Failure::failed)?
            }
            Word::Id(aim) => self.find(script, Some(aim))?.to_string(),
            Word::Slot(text) => {
                let table = self.workspace.table();
                let slot = table.viewpoint(script.here, true).find_slot(&script.with_answers(text));
                let (session, index) = slot.map_err(Failure::failed)?;
                format!("{session}:{}", index.map(|index| index.to_string()).unwrap_or_default())
            }
        })
    }

    /// The panes that stand for what is listed, each with its client if clients are.
    fn listed(&self, each: Listed, near: Option<PaneId>) -> Vec<(PaneId, Option<ConnectionId>)> {
        let mux = &self.workspace.mux;
        let around = near.and_then(|pane| mux.window_of(pane));
        let windows = |within: Option<Level>| {
            mux.windows().filter(move |(session, window)| match (within, around) {
                (Some(Level::Session), Some((own, _))) => own.id == session.id,
                (Some(_), Some((_, own))) => own.id == window.id,
                _ => true,
            })
        };
        let panes: Vec<PaneId> = match each {
            Listed::Target => near.into_iter().collect(),
            Listed::Sessions => {
                let mut sessions: Vec<_> = mux.sessions.iter().collect();
                sessions.sort_by_key(|session| &session.name);
                sessions.iter().filter_map(|session| mux.focused_pane(Target::Session(session.id))).collect()
            }
            Listed::Windows(within) => windows(within).map(|(_, window)| window.focus).collect(),
            Listed::Panes(within) => windows(within).flat_map(|(_, window)| window.layout.panes()).collect(),
            Listed::Clients => {
                let with_focus = |id| Some((self.clients.focus_of(id, self.workspace)?, Some(id)));
                return self.clients.ids().into_iter().filter_map(with_focus).collect();
            }
        };
        panes.into_iter().map(|pane| (pane, self.client_for(pane))).collect()
    }

    pub(super) fn report(
        &mut self,
        script: &Script,
        near: Option<PaneId>,
        each: Listed,
        (format, filter): (&str, Option<&str>),
    ) -> Result<String, Failure> {
        let wants_cursor = format.contains("cursor_") || format.contains("history_size");
        let format = script.format(format)?;
        let filter = script.format(filter.unwrap_or("1"))?;
        let mut printed = String::new();
        for (pane, client) in self.listed(each, near) {
            if wants_cursor {
                self.workspace.ptys.drain(pane);
            }
            let values = ScriptValues { has_time: each == Listed::Target, ..self.values_for(script, pane, client) };
            if is_true(&filter.text(&values)) {
                printed += &format.text_for_terminal(&values);
                printed.push('\n');
            }
        }
        Ok(printed)
    }
}
