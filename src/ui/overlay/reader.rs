//! The transcript view: a conversation to read, search and answer, at this client's width.

use ratatui::layout::Rect;

use super::Response;
use crate::protocol::Chord::{Ctrl, Plain};
use crate::protocol::Code::{Char, Down, Enter, Up};
use crate::protocol::command::{Command, On};
use crate::protocol::{Key, PaneId};
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, Piece, flow_height, key_hint, row_of};
use crate::ui::editor::{LineEditor, MAX_LINE_BYTES};
use crate::ui::messages::{Messages, Took};
use crate::ui::status_line::state_of;
use crate::ui::{CursorOwner, Scene};

/// The reply has one line, so these stand in it for what was pasted.
const SIGNS: [(&str, &str); 2] = [("\n", "␤"), ("\t", "␉")];
const KEYS: [(&str, &str); 6] =
    [("C-p C-n", "message"), ("Tab", "fold"), ("C-r", "search"), ("C-y", "copy"), ("C-o", "code"), ("Esc", "close")];

/// A conversation's messages, above a line for a reply.
#[derive(Default)]
pub struct Reader {
    /// The pane that a prompt goes to.
    pane: Option<PaneId>,
    state: Option<Piece>,
    pub messages: Messages,
    prompt: LineEditor,
    sent: String,
}

impl Reader {
    pub fn new(pane: Option<PaneId>) -> Self {
        let mut reader = Self { pane, ..Self::default() };
        reader.messages.marks_newest = true;
        reader
    }

    /// Takes the state of the pane's agent, for the title.
    pub fn refresh(&mut self, scene: &Scene<'_>) {
        let state = self.pane.and_then(|pane| scene.panes.view(pane)).map(|view| state_of(&view));
        self.state = state.map(|(sign, word, tone)| (format!("{sign} {word}"), tone));
    }

    pub fn on_key(&mut self, key: Key) -> Response {
        match (self.messages.on_key(key), key.chord()) {
            (Took::Copy(text), _) => return Response::Copy(text),
            (Took::Yes, _) => {}
            _ if key.cancels() => return Response::Close,
            (_, Plain(Up)) => self.messages.scroll(1),
            (_, Plain(Down)) => self.messages.scroll(-1),
            // A prompt that was refused is not lost.
            (_, Ctrl(Char('z'))) => self.prompt.insert(&self.sent),
            (_, Plain(Enter)) => return self.send(),
            _ => {
                self.prompt.edit(key);
            }
        }
        Response::Stay
    }

    fn send(&mut self) -> Response {
        self.messages.go_to(0);
        let Some(pane) = self.pane else { return Response::Stay };
        if self.prompt.text().trim().is_empty() {
            return Response::Stay;
        }
        self.sent = std::mem::take(&mut self.prompt).text().into();
        self.messages.feedback = "C-z brings the prompt back".into();
        let text = SIGNS.iter().fold(self.sent.clone(), |text, (real, sign)| text.replace(sign, real));
        Response::RunHere(Command::prompt(On::id(pane), &text).into())
    }

    pub fn on_paste(&mut self, text: &str) {
        if self.messages.on_paste(text) {
            return;
        }
        let text = text.trim_end().replace("\r\n", "\n").replace('\r', "\n");
        let text = SIGNS.iter().fold(text, |text, (real, sign)| text.replace(real, sign));
        if self.prompt.text().len() + text.len() > MAX_LINE_BYTES {
            self.messages.feedback = "over 8 KiB; paste that in the pane".into();
            return;
        }
        self.prompt.insert(&text);
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>) {
        let (state, tone) = self.state.clone().unwrap_or((String::new(), Tone::Accent));
        let inside = canvas.panel(canvas.stage(), format!("Transcript {state}").trim_end(), tone);
        let keys = KEYS.map(|(key, label)| key_hint(key, label));
        let body = Rect { height: inside.height.saturating_sub(flow_height(&keys, inside.width) + 1), ..inside };
        self.messages.draw(canvas, body);
        if self.messages.feedback.is_empty() {
            canvas.write_flow(inside, body.height + 1, &keys);
        }
        canvas.text(row_of(inside, body.height + 1, 0), &self.messages.feedback, Tone::Warning);
        let prompt = match &self.messages.search {
            Some(field) => Some(("Search:", field)),
            None if self.pane.is_some() => Some(("Reply:", &self.prompt)),
            None => None,
        };
        if let Some((label, field)) = prompt {
            let label = canvas.text(row_of(inside, body.height, 0), label, Tone::Accent);
            canvas.drawn.cursor = CursorOwner::At(field.draw(canvas, row_of(inside, body.height, label.width + 1)));
        }
    }
}
