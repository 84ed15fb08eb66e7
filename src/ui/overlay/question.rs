//! A question with a line to answer in, and one that takes yes or no.

use super::Response;
use crate::protocol::command::{
    AccountCommand, AddAccountArgs, Command, NamedAccount, On, Order, RenameArgs, Scope, TmuxArgs, spelled,
};
use crate::protocol::{Code, Failure, HostName, Key, Name, PaneId, Provider};
use crate::ui::CursorOwner;
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, Piece, key_hint, row_of, width, wrap};
use crate::ui::editor::LineEditor;

/// Of a dialog that is too long for the screen.
const KEPT_FIRST_ROWS: usize = 3;

/// What the user is asked to name.
#[derive(Clone)]
pub enum Naming {
    /// A session, a window or a pane.
    Target(On),
    NewAccount(Provider),
    Account(NamedAccount),
    /// The one that an agent of another host is to continue on.
    FarAccount(HostName, PaneId),
    /// What to find in all panes.
    Query,
    /// The next answer for a `command-prompt`.
    Answer(TmuxArgs),
}

impl Naming {
    /// An error says why the answer is no name.
    fn order(self, answer: &str) -> Result<Order, String> {
        let name = || answer.trim().parse::<Name>();
        Ok(match self {
            Self::Target(on) => Command::Rename(RenameArgs { on, scope: Scope::PANE, name: Some(name()?) }).into(),
            Self::NewAccount(provider) => {
                Command::Account(AccountCommand::Add(AddAccountArgs::plain(provider, name()?))).into()
            }
            Self::Account(account) => Command::Account(AccountCommand::Rename { account, new: name()? }).into(),
            Self::FarAccount(host, pane) => Order::OnHost { host, args: spelled::move_to(pane, &name()?) },
            Self::Query => Command::Search { text: Some(answer.into()) }.into(),
            Self::Answer(mut asking) => {
                asking.answers.push(answer.into());
                Command::Tmux(asking).into()
            }
        })
    }
}

/// Asks for a name, and then gives it to something.
#[derive(Clone)]
pub struct NamePrompt {
    title: String,
    pub field: LineEditor,
    naming: Naming,
}

impl NamePrompt {
    pub fn new(title: &str, initial: &str, naming: Naming) -> Self {
        Self { title: title.into(), field: LineEditor::holding(initial), naming }
    }

    pub fn on_key(&mut self, key: Key) -> Response {
        if key.code != Code::Enter {
            self.field.edit(key);
            return Response::Stay;
        }
        if self.field.text().trim().is_empty() && !matches!(self.naming, Naming::Answer(_)) {
            return Response::Close;
        }
        match self.naming.clone().order(self.field.text()) {
            Ok(order) => Response::Run(order),
            Err(why) => Response::Mistake(Failure::usage(why)),
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>) {
        let inside = canvas.dialog(&self.title, width(&self.title).max(44), 3);
        canvas.write_flow(inside, 2, &[key_hint("Enter", "confirm"), key_hint("Esc", "cancel")]);
        canvas.drawn.cursor = CursorOwner::At(self.field.draw(canvas, row_of(inside, 0, 0)));
    }
}

/// Asks before it runs an order. Any key but `y` means no.
pub struct Confirm {
    pub question: String,
    pub order: Order,
    pub pane: Option<PaneId>,
    /// It may come up while the user types elsewhere, so only `n` and Esc mean no.
    pub is_unbidden: bool,
}

impl Confirm {
    pub fn on_key(&self, key: Key) -> Response {
        if matches!(key.text(), Some('y' | 'Y')) {
            Response::Confirmed(self.order.clone(), self.pane)
        } else if self.is_unbidden && !matches!(key.text(), Some('n' | 'N')) {
            Response::Stay
        } else {
            Response::Close
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>) {
        let title = if self.is_unbidden { "Stopped" } else { "Are you sure?" };
        draw_words(canvas, title, &self.question, &[key_hint("y", "yes"), key_hint("n", "no")]);
    }
}

/// A dialog of a few sentences, and the keys that answer it.
pub fn draw_words(canvas: &mut Canvas<'_>, title: &str, text: &str, keys: &[Vec<Piece>]) {
    let columns = canvas.dialog_width(width(text).clamp(20, 64));
    let mut rows = wrap(text, columns);
    // The cause is at the beginning, and the question at the end.
    let room = usize::from(canvas.stage().height.saturating_sub(4));
    if rows.len() > room && room > KEPT_FIRST_ROWS + 1 {
        rows.splice(KEPT_FIRST_ROWS..=KEPT_FIRST_ROWS + rows.len() - room, ["…".into()]);
    }
    let inside = canvas.dialog(title, columns, rows.len() as u16 + 2);
    for (index, row) in (0..).zip(&rows) {
        canvas.text(row_of(inside, index, 0), row.trim_end(), Tone::Plain);
    }
    canvas.write_flow(inside, rows.len() as u16 + 1, keys);
}
