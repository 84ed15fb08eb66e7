//! A line for any command, with completion from the commands' own definitions, and history.

use super::Response;
use super::list::fuzzy;
use crate::agents::registry;
use crate::protocol::Chord::{Ctrl, Plain, Shift};
use crate::protocol::Code::{Char, Down, Enter, Tab, Up};
use crate::protocol::Key;
use crate::protocol::command::{Invocation, Order};
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, key_hint, row_of, width};
use crate::ui::editor::LineEditor;
use crate::ui::{CursorOwner, Scene};

const ROWS: u16 = 10;

/// A word, and what it means.
type Completion = (String, String);

/// The line, and what it could be completed to.
pub struct CommandPalette {
    field: LineEditor,
    history: Vec<String>,
    /// How far back in the history the line is from.
    recalled: usize,
    targets: Vec<Completion>,
    accounts: Vec<Completion>,
    completions: Vec<Completion>,
    /// The completion that Tab last put in, and the line before its word.
    cycling: Option<(usize, String)>,
    complaint: &'static str,
}

impl CommandPalette {
    pub fn new(scene: &Scene<'_>, history: &[String]) -> Self {
        let sessions = scene.mux.sessions.iter().map(|session| (session.name.to_string(), "session".into()));
        let panes =
            scene.mux.panes().filter_map(|(_, _, pane)| Some((pane.to_string(), scene.panes.view(pane)?.label.into())));
        let accounts = &scene.ledger.accounts;
        let accounts = registry::account_keys(accounts)
            .into_iter()
            .filter_map(|key| Some((accounts.name(&key.id)?.into(), key.provider.to_string())))
            .collect();
        let targets = sessions.chain(panes).collect();
        let mut palette = Self {
            field: LineEditor::default(),
            history: history.into(),
            recalled: 0,
            targets,
            accounts,
            completions: Vec::new(),
            cycling: None,
            complaint: "",
        };
        palette.complete();
        palette
    }

    /// The line before the word being typed, and that word.
    fn split(&self) -> (String, String) {
        let mut before = self.field.text().to_owned();
        let word = before.split_off(before.rfind(' ').map_or(0, |space| space + 1));
        (before, word)
    }

    fn complete(&mut self) {
        let (before, word) = self.split();
        let all = self.candidates(&before.split_whitespace().collect::<Vec<_>>());
        self.completions = fuzzy(&word, all.iter().map(|(word, _)| word.clone()))
            .into_iter()
            .map(|index| all[index].clone())
            .collect();
        self.completions.sort_by_key(|(candidate, _)| (*candidate != word, !candidate.starts_with(&word)));
        self.cycling = None;
        self.complaint = "";
    }

    fn candidates(&self, mut words: &[&str]) -> Vec<Completion> {
        let root = Invocation::catalogue();
        let mut command = &root;
        while let Some((inner, rest)) =
            words.split_first().and_then(|(first, rest)| Some((command.find_subcommand(first)?, rest)))
        {
            command = inner;
            words = rest;
        }
        let text = |help: Option<&clap::builder::StyledStr>| help.map(ToString::to_string).unwrap_or_default();
        if command.has_subcommands() {
            if !words.is_empty() {
                return Vec::new();
            }
            return command.get_subcommands().map(|inner| (inner.get_name().into(), text(inner.get_about()))).collect();
        }
        let spellings = |arg: &clap::Arg| {
            [arg.get_long().map(|long| format!("--{long}")), arg.get_short().map(|short| format!("-{short}"))]
        };
        let values = |arg: &clap::Arg| match arg.get_id().as_str() {
            "target" | "with" | "to" => self.targets.clone(),
            "account" => self.accounts.clone(),
            "name" if command.get_arguments().any(|other| other.get_id() == "provider") => {
                self.accounts.iter().filter(|(_, provider)| words.contains(&provider.as_str())).cloned().collect()
            }
            _ => arg
                .get_possible_values()
                .iter()
                .map(|value| (value.get_name().into(), text(value.get_help())))
                .collect(),
        };
        let wants_value = |word: &str| {
            command
                .get_arguments()
                .find(|arg| arg.get_action().takes_values() && spellings(arg).contains(&Some(word.into())))
        };
        if let Some(arg) = words.last().and_then(|last| wants_value(last)) {
            return values(arg);
        }
        let given = words
            .iter()
            .filter(|word| !word.starts_with('-'))
            .count()
            .saturating_sub(words.iter().filter_map(|word| wants_value(word)).count());
        let flags = command.get_arguments().filter(|arg| !arg.is_hide_set());
        let flags = flags.filter_map(|arg| Some((spellings(arg).into_iter().flatten().next()?, text(arg.get_help()))));
        command.get_positionals().nth(given).map(values).into_iter().flatten().chain(flags).collect()
    }

    fn cycle(&mut self, forward: bool) {
        let count = self.completions.len();
        let (index, before) = match self.cycling.take() {
            _ if count == 0 => return,
            Some((index, before)) => ((index + if forward { 1 } else { count - 1 }) % count, before),
            None => (0, self.split().0),
        };
        let word = &self.completions[index].0;
        let word = if word.contains([' ', '\'', '"', '\\', '#']) {
            shlex::try_quote(word).unwrap_or_default()
        } else {
            word.into()
        };
        self.field = LineEditor::holding(&format!("{before}{word}{}", if count == 1 { " " } else { "" }));
        if count == 1 { self.complete() } else { self.cycling = Some((index, before)) }
    }

    fn recall(&mut self, older: bool) {
        self.recalled =
            if older { (self.recalled + 1).min(self.history.len()) } else { self.recalled.saturating_sub(1) };
        self.field =
            LineEditor::holding(self.history.get(self.history.len() - self.recalled).map_or("", String::as_str));
        self.complete();
    }

    pub fn on_key(&mut self, key: Key) -> Response {
        match key.chord() {
            Plain(Enter) => match shlex::split(self.field.text()) {
                Some(words) if words.is_empty() => return Response::Close,
                Some(words) => return Response::Typed(self.field.text().into(), Order::parse(&words)),
                None => self.complaint = "A quote is not closed.",
            },
            Plain(Tab) => self.cycle(true),
            Shift(Tab) => self.cycle(false),
            Plain(Up) | Ctrl(Char('p')) => self.recall(true),
            Plain(Down) | Ctrl(Char('n')) if self.recalled > 0 => self.recall(false),
            _ => {
                if self.field.edit(key) {
                    self.complete();
                }
            }
        }
        Response::Stay
    }

    pub fn on_paste(&mut self, text: &str) {
        self.field.insert(text);
        self.complete();
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>) {
        let inside = canvas.dialog("Command", 84, ROWS + 4);
        let keys = [key_hint("Tab", "complete"), key_hint("↑↓", "history"), key_hint("Esc", "close")];
        canvas.write_flow(inside, inside.height.saturating_sub(1), &keys);
        canvas.text(row_of(inside, 0, 0), ":", Tone::Accent);
        canvas.text(row_of(inside, 1, 2), self.complaint, Tone::Danger);
        let rows = inside.height.saturating_sub(4);
        let chosen = self.cycling.as_ref().map(|(index, _)| *index);
        let column = self.completions.iter().map(|(word, _)| width(word)).max().unwrap_or(0).min(24) + 4;
        let shown = self.completions.iter().enumerate().skip((chosen.unwrap_or(0) + 1).saturating_sub(rows.into()));
        for (row, (index, (word, meaning))) in (2..2 + rows).zip(shown) {
            canvas.text(row_of(inside, row, 2), word, Tone::Plain);
            canvas.text(row_of(inside, row, column), meaning, Tone::Muted);
            if chosen == Some(index) {
                canvas.buffer.set_style(row_of(inside, row, 0), canvas.appearance.selection());
            }
        }
        canvas.drawn.cursor = CursorOwner::At(self.field.draw(canvas, row_of(inside, 0, 2)));
    }
}
