//! The transcript view: a conversation to read, search and answer, at this client's width.

use ratatui::layout::Rect;

use super::{Response, cancels};
use crate::protocol::command::{Command, On};
use crate::protocol::{Key, PaneId};
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, Piece, flow_height, key_hint, row_of};
use crate::ui::field::{Field, MAX_BYTES};
use crate::ui::messages::{Messages, Took};
use crate::ui::status_line::state_of;
use crate::ui::{CursorOwner, Scene};

/// The reply has one line, so these stand in it for what was pasted.
const SIGNS: [(&str, &str); 2] = [("\n", "␤"), ("\t", "␉")];
const KEYS: [(&str, &str); 6] =
    [("C-p C-n", "message"), ("Tab", "fold"), ("C-r", "search"), ("C-y", "copy"), ("C-o", "code"), ("Esc", "close")];

#[derive(Default)]
pub struct Reader {
    /// The pane that a prompt goes to.
    pane: Option<PaneId>,
    state: Option<Piece>,
    pub messages: Messages,
    prompt: Field,
    sent: String,
}

impl Reader {
    pub fn new(pane: Option<PaneId>) -> Self {
        let mut reader = Self { pane, ..Self::default() };
        reader.messages.marks_newest = true;
        reader
    }

    pub fn refresh(&mut self, scene: &Scene<'_>) {
        let state = self.pane.and_then(|pane| scene.panes.view(pane)).map(|view| state_of(&view));
        self.state = state.map(|(sign, word, tone)| (format!("{sign} {word}"), tone));
    }

    pub fn on_key(&mut self, key: Key) -> Response {
        match (self.messages.on_key(key), key.to_string().as_str()) {
            (Took::Copy(text), _) => return Response::Copy(text),
            (Took::Yes, _) => {}
            _ if cancels(key) => return Response::Close,
            (_, "Up") => self.messages.scroll(1),
            (_, "Down") => self.messages.scroll(-1),
            // A prompt that was refused is not lost.
            (_, "C-z") => self.prompt.insert(&self.sent),
            (_, "Enter") => return self.send(),
            _ => drop(self.prompt.edit(key)),
        }
        Response::Stay
    }

    fn send(&mut self) -> Response {
        self.messages.go_to(0);
        let Some(pane) = self.pane.filter(|_| !self.prompt.text().trim().is_empty()) else { return Response::Stay };
        self.sent = std::mem::take(&mut self.prompt).text();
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
        if self.prompt.text().len() + text.len() > MAX_BYTES {
            return self.messages.feedback = "over 8 KiB; paste that in the pane".into();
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
        let prompt = self.pane.map(|_| ("Reply:", &self.prompt));
        if let Some((label, field)) = self.messages.search.as_ref().map(|field| ("Search:", field)).or(prompt) {
            let label = canvas.text(row_of(inside, body.height, 0), label, Tone::Accent);
            canvas.drawn.cursor = CursorOwner::At(field.draw(canvas, row_of(inside, body.height, label.width + 1)));
        }
    }
}
