//! Commands that type into a pane, read it, or open something over it.

use std::sync::Arc;

use super::call::Call;
use super::create::with_note;
use super::outcome::{AfterAnswer, DONE, Handled, Outcome, QUIET, repeatable_work};
use super::targets::Targets;
use crate::agents::abilities::{self, Ability};
use crate::agents::transcript::TranscriptSource;
use crate::config::KeyTable;
use crate::input::encode_key;
use crate::protocol::command::{
    CaptureArgs, Command, CopyModeArgs, On, SendKeysArgs, ShowArgs, SidebarArgs, Subject, View,
};
use crate::protocol::{Failure, Key, PaneId};
use crate::server::clients::{Clients, ImagePasting, Seat};
use crate::server::workspace::Workspace;
use crate::supervisor::{Answer, Fate, Petition, Refusal};
use crate::terminal::{Line, LineReader, Terminal};
use crate::ui::CopyOutcome;

pub struct PaneIo<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
}

impl PaneIo<'_> {
    pub(super) fn targets(&self) -> Targets<'_> {
        Targets { call: self.call, workspace: self.workspace }
    }

    fn terminal(&mut self, id: PaneId) -> Result<&mut Terminal, Refusal> {
        Ok(&mut self.workspace.ptys.get_mut(id).ok_or(Refusal::Closed(id))?.terminal)
    }

    /// The client that something about this pane is shown in.
    pub(super) fn seat(&mut self, pane: PaneId) -> Result<Seat<'_>, Failure> {
        match self.targets().client_for(self.clients, pane) {
            Some(client) => Ok(Seat::new(client, self.clients, self.workspace)),
            None => Err(Failure::failed("no terminal is attached to show this in; attach first")),
        }
    }

    pub fn send_keys(&mut self, send: &SendKeysArgs) -> Handled {
        let id = self.targets().typing_target(&send.on)?;
        // Text such as "up" or "end" stays text: only tmux's own spelling names a key.
        let key_named = |word: &str| {
            if send.literal || !word.starts_with(char::is_uppercase) { None } else { word.parse::<Key>().ok() }
        };
        if self.call.by_key() && self.seat(id)?.is_in_copy_mode(id) {
            for word in &send.keys {
                let keys = key_named(word).map_or_else(|| word.chars().map(Key::char).collect(), |key| vec![key]);
                self.seat(id)?.press_in_copy_mode(id, &keys);
            }
            return QUIET;
        }
        if self.workspace.takes_input(id) {
            let mut panes = self.targets().place_of(id)?.1.synced_with(id);
            panes.retain(|&other| self.workspace.takes_input(other));
            for pane in [id].into_iter().chain(panes) {
                let modes = self.terminal(pane)?.modes();
                let encode = |word: &String| key_named(word).map_or(word.clone(), |key| encode_key(key, modes));
                let bytes: String = send.keys.iter().map(encode).collect();
                self.workspace.type_into(pane, bytes.as_bytes())?;
            }
            return QUIET;
        }
        if !send.keys.iter().any(|word| self.workspace.is_started_by(id, key_named(word))) {
            return Err(Failure::failed(format!(
                "{id} has no process to type to; start it with \"orca-tui restart -t {id}\""
            )));
        }
        self.workspace.environment_near(id, &self.call.env);
        self.call.ask(self.workspace, Petition::Wake(id), AfterAnswer::Tell)
    }

    pub fn send_prefix(&mut self, on: On, is_second: bool) -> Handled {
        let config = self.workspace.config();
        let prefix = if is_second { config.second_prefix } else { Some(config.prefix) };
        let prefix = prefix.ok_or(Failure::failed("there is no second prefix; set second_prefix in the config"))?;
        let spelled = prefix.to_string();
        self.send_keys(&SendKeysArgs { on, literal: false, keys: vec![spelled] })
    }

    /// No program can ask for the clipboard, so this does nothing from a shell.
    pub fn paste_image(&mut self) -> Handled {
        if !self.call.by_key() {
            let keys = self.workspace.config().keys_to_run(&Command::PasteImage);
            return Err(Failure::usage(format!(
                "the clipboard is read only at a key ({keys}); from a shell, use \"prompt --image FILE\""
            )));
        }
        let pane = self.targets().typing_target(&On::HERE)?;
        ImagePasting(&mut self.seat(pane)?).read_clipboard(pane)?;
        QUIET
    }

    pub fn enter_table(&mut self, name: &str) -> Handled {
        let table = KeyTable::named(name);
        if self.workspace.config().bindings.of(&table).is_empty() && table != KeyTable::Root {
            return Err(Failure::failed(format!("there is no key table {name:?}; add [tables.{name}] to the config")));
        }
        let pane = self.targets().pane(&On::HERE)?;
        self.seat(pane)?.enter_table(table);
        QUIET
    }

    pub fn capture(&mut self, capture: &CaptureArgs) -> Handled {
        let id = self.targets().pane(&capture.on)?;
        self.workspace.ptys.drain(id);
        let terminal = self.terminal(id)?;
        let cols = terminal.size().cols;
        let reader = LineReader::new(terminal.freeze(capture.history));
        let capture = capture.clone();
        let call = self.call.clone();
        repeatable_work(move || {
            let text = render(reader, cols, &capture);
            Ok(call.line("text", text.strip_suffix('\n').unwrap_or_default()))
        })
    }

    pub fn copy_mode(&mut self, command: &CopyModeArgs) -> Handled {
        let pane = self.targets().typing_target(&command.on)?;
        self.seat(pane)?.with_copy_mode(pane, false, |copy_mode| {
            if command.page_up {
                copy_mode.page(-2);
            }
            if let Some(line) = command.line {
                copy_mode.go_to_line(line);
            }
            CopyOutcome::Stay
        });
        QUIET
    }

    pub fn show(&mut self, show: &ShowArgs) -> Handled {
        let pane = self.targets().pane(&show.on)?;
        if let (View::Move | View::MoveAll, Some(record)) = (show.view, self.workspace.ledger().record(pane)) {
            abilities::require(record.provider, Ability::Move)?;
        }
        self.seat(pane)?.show(show.view, pane);
        QUIET
    }

    pub fn sidebar(&mut self, sidebar: &SidebarArgs) -> Handled {
        let pane = self.targets().pane(&sidebar.on)?;
        self.seat(pane)?.set_sidebar(sidebar.toggle, pane);
        QUIET
    }

    pub fn transcript(&mut self, subject: Subject) -> Handled {
        let fleet = self.workspace.fleet();
        let (pane, conversation) = if let Some(conversation) = subject.conversation {
            (fleet.pane_holding(&conversation), conversation)
        } else {
            let pane = self.targets().pane(&subject.on)?;
            let Some(conversation) = fleet.ledger.record(pane).and_then(|record| record.full_conversation()) else {
                return Err(Failure::failed(format!("{pane} has no conversation yet; \"history\" lists earlier ones")));
            };
            (Some(pane), conversation)
        };
        let source = TranscriptSource {
            hint: fleet.ledger.records.of(&conversation).and_then(|record| record.transcript.clone()),
            conversation,
            accounts: Arc::clone(&fleet.ledger.accounts),
            env: pane.map_or(Arc::clone(&self.call.env), |pane| self.workspace.environment_of(pane)),
            gateway_keys: Default::default(),
            key_in_use: pane.and_then(|pane| fleet.agent(pane).ok()?.stint.gateway_key.clone()),
        };
        if self.call.by_key() {
            Seat::new(self.call.connection, self.clients, self.workspace).show_transcript(pane, source);
            return Ok(Outcome::Later);
        }
        let json = self.call.json;
        repeatable_work(move || source.print(json).map(Outcome::Print))
    }

    /// Passes on an answer of the supervisor's as the command's own.
    pub fn tell(&mut self, answer: Answer) -> Handled {
        let call = self.call;
        match answer {
            Answer::Done => DONE,
            Answer::Started { pane, note } => Ok(with_note(call, DONE?, pane, note)),
            Answer::Said(text) => Ok(Outcome::Said(text)),
            Answer::Promised(text) => Ok(Outcome::promised(text)),
            Answer::Kept { said, caveat: Some(caveat) } => Ok(Outcome::promised(format!("{said} {caveat}"))),
            Answer::Kept { caveat: None, .. } if call.json => Ok(Outcome::promised(String::new())),
            Answer::Kept { said, caveat: None } => Ok(Outcome::promised(said)),
            Answer::Question(question) => Ok(Outcome::Ask(question)),
            Answer::ChooseAccount(pane) => self.show(&ShowArgs { on: On::id(pane), view: View::Move }),
            Answer::Reached(state) => Ok(call.line("state", state.name())),
            Answer::Replied(reply) => Ok(call.line("reply", &reply)),
            Answer::Fates { deed, fates } => {
                let told = tell_fates(call, &deed, &fates);
                // A toast is soon gone, and a move takes a while.
                if let Ok(Outcome::Said(text)) = &told {
                    self.workspace.messages.mention(text);
                }
                told
            }
            Answer::Run(program) => Ok(Outcome::Become(program)),
            Answer::Launch(program) => Ok(Outcome::Launch(program)),
        }
    }
}

/// It has failed if it has for any agent. One that was left alone is no failure.
fn tell_fates(call: &Call, deed: &str, fates: &[(PaneId, Fate)]) -> Handled {
    let sentence = |(pane, fate): &(PaneId, Fate)| match fate {
        Fate::Done => format!("{pane} {deed}."),
        Fate::Left(why) => format!("{pane} stays: {why}."),
        Fate::Failed(why) => format!("{pane} failed: {why}."),
    };
    let text = fates.iter().map(sentence).collect::<Vec<_>>().join("\n");
    if fates.iter().any(|(_, fate)| matches!(fate, Fate::Failed(_))) {
        return Ok(Outcome::Undone(Failure::refused(text)));
    }
    if call.by_key() {
        return Ok(Outcome::Said(text));
    }
    if !call.json {
        return Ok(Outcome::Changed(text + "\n"));
    }
    let row = |(pane, fate): &(PaneId, Fate)| {
        let reason = if let Fate::Left(why) = fate { Some(why) } else { None };
        serde_json::json!({"pane": pane.to_string(), "done": reason.is_none(), "reason": reason})
    };
    Ok(Outcome::Changed(format!("{:#}\n", fates.iter().map(row).collect::<serde_json::Value>())))
}

fn render(mut reader: LineReader, cols: u16, capture: &CaptureArgs) -> String {
    let mut text = String::new();
    for number in reader.lines() {
        let line = reader.line(number);
        let rows = if capture.join { std::iter::once(0..line.cells.len()).collect() } else { line.wrap(cols) };
        for row in rows {
            let cells = &line.cells[row];
            if capture.ansi {
                text.push_str(&Line::encode(cells));
            } else {
                text.push_str(Line::text_of(cells).trim_end_matches(' '));
            }
            text.push('\n');
        }
    }
    text
}
