//! The form for a new agent. Its defaults make Enter enough.

use super::Response;
use crate::mux::PHONE_COLS;
use crate::protocol::Chord::{Ctrl, Plain, Shift};
use crate::protocol::Code::{Char, Down, Enter, Left, Right, Tab, Up};
use crate::protocol::command::{Command, LaunchArgs, NewWindowArgs, On, OpenAs, Side, SplitArgs};
use crate::protocol::{Key, PaneId, Provider};
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, flow_height, key_hint, row_of};
use crate::ui::editor::LineEditor;
use crate::ui::{CursorOwner, Scene, words};

const LABELS: [&str; 7] = ["Provider", "Account", "Folder", "Keep", "Open", "As", "Worktree"];
const PROVIDER: usize = 0;
const ACCOUNT: usize = 1;
const FOLDER: usize = 2;
const KEEP: usize = 3;
const PLACE: usize = 4;
const MODE: usize = 5;
const WORKTREE: usize = 6;
const MODES: [(&str, OpenAs); 2] = [("terminal", OpenAs::Terminal), ("chat", OpenAs::Chat)];
/// The side on which to split, if it is a split.
const PLACES: [(&str, Option<Side>); 3] =
    [("to the right", Some(Side::RIGHT)), ("below", Some(Side::DOWN)), ("in a new window", None)];
const VALUE_COLUMN: u16 = 12;

/// The form, and what has been chosen in it.
pub struct LaunchForm {
    pane: PaneId,
    row: usize,
    /// Which choice each row has.
    chosen: [usize; LABELS.len()],
    /// For each provider: what is shown, and the name to ask for. The first lets the resolver decide.
    accounts: [Vec<(String, Option<String>)>; 2],
    folder: LineEditor,
    branch: LineEditor,
}

impl LaunchForm {
    /// Its defaults come from `pane`, beside which the agent opens.
    pub fn new(scene: &Scene<'_>, pane: PaneId) -> Self {
        let accounts = &scene.ledger.accounts;
        let choices = |provider| {
            let named = accounts.keys().into_iter().filter(|key| key.provider == provider);
            let named = named.map(|key| (accounts.label(&key.id).into(), accounts.name(&key.id).map(String::from)));
            let automatic = format!("automatic (selected: {})", accounts.label(&accounts.selected(provider)));
            [(automatic, None)].into_iter().chain(named).collect()
        };
        let view = scene.panes.view(pane);
        let provider = view.as_ref().and_then(|view| view.agent.as_ref()).map(|agent| agent.provider);
        let width = scene.mux.window_of(pane).map_or(0, |(_, window)| window.area_of(pane).width);
        let mut chosen = [0; LABELS.len()];
        chosen[MODE] = usize::from(scene.config.agents.open_as == OpenAs::Chat);
        chosen[PROVIDER] = Provider::ALL.iter().position(|&known| Some(known) == provider).unwrap_or(0);
        chosen[PLACE] = if width >= 2 * PHONE_COLS && !scene.narrow { 0 } else { 2 };
        let folder = LineEditor::holding(&view.map(|view| words::folder(view.cwd, scene.home)).unwrap_or_default());
        Self { pane, row: 0, chosen, accounts: Provider::ALL.map(choices), folder, branch: LineEditor::default() }
    }

    fn choices(&self, row: usize) -> Vec<&str> {
        match row {
            PROVIDER => Provider::ALL.map(Provider::name).into(),
            ACCOUNT => self.accounts[self.chosen[PROVIDER]].iter().map(|(label, _)| label.as_str()).collect(),
            KEEP if self.chosen[ACCOUNT] > 0 => vec!["yes: a chosen account is kept"],
            KEEP => vec!["no: follow the selection", "yes: stay on its account"],
            PLACE => PLACES.map(|(label, _)| label).into(),
            MODE => MODES.map(|(label, _)| label).into(),
            _ => vec![""],
        }
    }

    fn change(&mut self, forward: bool) {
        let count = self.choices(self.row).len();
        self.chosen[self.row] = (self.chosen[self.row] + if forward { 1 } else { count - 1 }) % count;
        if self.row == PROVIDER {
            self.chosen[ACCOUNT] = 0;
        }
    }

    pub fn on_key(&mut self, key: Key) -> Response {
        match key.chord() {
            Plain(Enter) => return Response::Run(self.command().into()),
            Plain(Down) | Plain(Tab) | Ctrl(Char('n')) => self.row = (self.row + 1) % LABELS.len(),
            Plain(Up) | Shift(Tab) | Ctrl(Char('p')) => self.row = (self.row + LABELS.len() - 1) % LABELS.len(),
            _ if self.row == FOLDER => {
                self.folder.edit(key);
            }
            _ if self.row == WORKTREE => {
                self.branch.edit(key);
            }
            Plain(Left) | Plain(Char('h')) => self.change(false),
            Plain(Right) | Plain(Char('l')) | Plain(Char(' ')) => self.change(true),
            _ => {}
        }
        Response::Stay
    }

    pub fn on_paste(&mut self, text: &str) {
        match self.row {
            FOLDER => self.folder.insert(text),
            WORKTREE => self.branch.insert(text),
            _ => {}
        }
    }

    fn command(&self) -> Command {
        let folder = self.folder.text();
        let branch = self.branch.text().trim().to_owned();
        let (_, account) = &self.accounts[self.chosen[PROVIDER]][self.chosen[ACCOUNT]];
        let (_, open_as) = MODES[self.chosen[MODE]];
        let (_, side) = PLACES[self.chosen[PLACE]];
        let launch = LaunchArgs {
            agent: Some(Provider::ALL[self.chosen[PROVIDER]]),
            cwd: (!folder.is_empty()).then(|| folder.into()),
            account: account.clone(),
            keep: self.chosen[KEEP] == 1,
            mode: open_as.into(),
            worktree: (!branch.is_empty()).then_some(branch),
            ..LaunchArgs::default()
        };
        let on = On::id(self.pane);
        match side {
            Some(side) => Command::Split(SplitArgs { on, side, detached: false, launch }),
            None => Command::NewWindow(NewWindowArgs { on, launch, ..NewWindowArgs::default() }),
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>) {
        let keys =
            [key_hint("Enter", "start"), key_hint("↑↓", "field"), key_hint("←→", "change"), key_hint("Esc", "cancel")];
        let columns = canvas.dialog_width(58);
        let inside = canvas.dialog("New agent", columns, LABELS.len() as u16 + 1 + flow_height(&keys, columns));
        canvas.write_flow(inside, LABELS.len() as u16 + 1, &keys);
        for (row, label) in LABELS.into_iter().enumerate() {
            let line = row_of(inside, row as u16, 0);
            let active = row == self.row;
            canvas.text(
                line,
                &format!("{} {label}", if active { '›' } else { ' ' }),
                if active { Tone::Accent } else { Tone::Muted },
            );
            let value = row_of(line, 0, VALUE_COLUMN);
            let choices = self.choices(row);
            if let FOLDER | WORKTREE = row {
                let field = if row == FOLDER { &self.folder } else { &self.branch };
                let cursor = field.draw(canvas, value);
                if row == WORKTREE && field.text().is_empty() {
                    canvas.text(value, "none, or a branch", Tone::Muted);
                }
                if active {
                    canvas.drawn.cursor = CursorOwner::At(cursor);
                }
                continue;
            }
            let shown = canvas.text(value, choices[self.chosen[row] % choices.len()], Tone::Plain);
            if active {
                canvas.buffer.set_style(shown, canvas.appearance.selection());
            }
        }
    }
}
