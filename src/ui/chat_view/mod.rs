//! A chat's screen: the conversation, any open question, and the composer.

mod menu;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::appearance::{Appearance, Tone};
use super::canvas::{Canvas, flow_height, key_hint, row_of};
use super::composer::Composer;
use super::messages::{Messages, Took};
use crate::agents::chat_protocol::{Ask, Choice, DENIED, Decision, Talk};
use crate::agents::transcript::Role;
use crate::protocol::Chord::{Ctrl, Plain};
use crate::protocol::Code::{Char, Down, Enter, Escape, Up};
use crate::protocol::message::ModelChoice;
use crate::protocol::{Code, Key};
use menu::Menu;

/// What a key asks of the world outside the chat.
#[derive(Debug, PartialEq, Eq)]
pub enum ChatWish {
    Copy(String),
    Quit,
}

enum Topic {
    /// With the answers to its earlier questions.
    Ask(Box<Ask>, Vec<Vec<String>>),
    Model,
    Effort,
}

/// What a chat's user sees and types, beside the [`Talk`] that it drives.
#[derive(Default)]
pub struct ChatView {
    pub messages: Messages,
    composer: Composer,
    menu: Option<(Topic, Menu)>,
    /// Enter was pressed while the agent was not free.
    is_queued: bool,
}

fn question_of(talk: &Talk, ask: &Ask, index: usize) -> Choice {
    let Some(question) = ask.questions.get(index) else {
        let options = [("Allow", "y"), ("Deny", "n")].map(|(label, key)| (label.into(), format!("or {key}"))).into();
        return Choice { text: "Allow this tool call?".into(), options, takes_several: false };
    };
    let options = question.options.iter().map(|(label, meaning)| (talk.harmless(label), talk.harmless(meaning)));
    Choice { text: talk.harmless(&question.text), options: options.collect(), ..*question }
}

impl ChatView {
    /// Whether the user is in the middle of something that a restart would lose.
    pub fn has_draft(&self) -> bool {
        !self.composer.is_empty() || self.menu.is_some() || self.messages.search.is_some()
    }

    /// What the composer holds.
    pub fn draft(&self) -> String {
        self.composer.text()
    }

    /// Shows what the agent now asks, and sends a prompt that was waiting for it.
    pub fn follow(&mut self, talk: &mut Talk) {
        let shown = match &self.menu {
            Some((Topic::Ask(ask, _), _)) => Some(&**ask),
            _ => None,
        };
        if shown != talk.ask() {
            self.menu = talk
                .ask()
                .map(|ask| (Topic::Ask(Box::new(ask.clone()), Vec::new()), Menu::new(question_of(talk, ask, 0))));
        }
        if self.is_queued && talk.is_ready && !talk.is_in_turn() {
            self.is_queued = false;
            if talk.went_well {
                self.send(talk);
            }
        }
    }

    /// Gives a key to the messages, the menu or the composer, in that order.
    pub fn on_key(&mut self, key: Key, talk: &mut Talk) -> Option<ChatWish> {
        match (self.messages.on_key(key), key.chord(), &mut self.menu) {
            (Took::Copy(text), ..) => return Some(ChatWish::Copy(text)),
            (Took::Yes, ..) => {}
            (_, Plain(Escape) | Ctrl(Char('c')), Some((Topic::Model | Topic::Effort, _))) => self.menu = None,
            (_, Ctrl(Char('c')), _) if !self.composer.is_empty() => {
                self.composer.clear();
                self.is_queued = false;
            }
            (_, Plain(Escape) | Ctrl(Char('c')), _) => talk.interrupt(),
            (_, Ctrl(Char('d')), None) if self.composer.is_empty() && !talk.is_in_turn() => {
                return Some(ChatWish::Quit);
            }
            (_, Plain(Up) | Plain(Down), Some((_, menu))) => menu.step(key.code == Code::Down),
            (_, Plain(Enter), Some(_)) => self.answer(talk),
            (_, Plain(Enter), None) => return self.on_enter(talk),
            (.., menu) => {
                if let Some((_, menu)) = menu {
                    menu.leave_cursor();
                }
                let mut earlier = Vec::new();
                if matches!(key.code, Code::Up | Code::Down) {
                    let prompts = self.messages.page().messages.iter().filter(|message| message.role == Role::User);
                    earlier.extend(prompts.map(|message| message.text.as_str()));
                }
                self.composer.on_key(key, &earlier);
                self.is_queued = false;
            }
        }
        None
    }

    pub fn on_paste(&mut self, text: &str) {
        self.is_queued = false;
        if let Some((_, menu)) = &mut self.menu {
            menu.leave_cursor();
        }
        if !self.messages.on_paste(text) && !self.composer.insert(text) {
            self.messages.feedback = "A prompt can have at most 1 MiB; put that in a file, and name it.".into();
        }
    }

    fn on_enter(&mut self, talk: &mut Talk) -> Option<ChatWish> {
        let text = self.composer.text();
        let choice = talk.choice.clone();
        self.messages.go_to(0);
        match text.split_whitespace().take(3).collect::<Vec<_>>()[..] {
            [] => {}
            ["/exit" | "/quit"] => return Some(ChatWish::Quit),
            ["/model"] => self.offer(Topic::Model, talk),
            ["/effort"] => self.offer(Topic::Effort, talk),
            ["/model", model] => talk.choose(ModelChoice { model: Some(model.into()), ..choice }),
            ["/effort", effort]
                if !talk.models.is_empty()
                    && !talk.models.iter().flat_map(|model| &model.efforts).any(|known| known == effort) =>
            {
                self.offer(Topic::Effort, talk);
            }
            ["/effort", effort] => talk.choose(ModelChoice { effort: Some(effort.into()), ..choice }),
            _ if talk.is_ready && !talk.is_in_turn() => self.send(talk),
            _ => {
                self.is_queued = true;
                return None;
            }
        }
        self.composer.clear();
        None
    }

    fn send(&mut self, talk: &mut Talk) {
        talk.prompt(self.composer.text().trim());
        self.composer = Composer::default();
    }

    fn offer(&mut self, topic: Topic, talk: &Talk) {
        let own =
            talk.models.iter().find(|model| Some(&model.id) == talk.choice.model.as_ref()).or(talk.models.first());
        let (text, options): (_, Vec<_>) = match topic {
            Topic::Model => (
                "Which model?",
                talk.models.iter().map(|model| (model.id.clone(), model.description.clone())).collect(),
            ),
            _ => (
                "How much effort?",
                own.iter().flat_map(|model| &model.efforts).map(|effort| (effort.clone(), String::new())).collect(),
            ),
        };
        self.menu = Some((topic, Menu::new(Choice { text: text.into(), options, takes_several: false })));
    }

    fn answer(&mut self, talk: &mut Talk) {
        let Some((topic, menu)) = &mut self.menu else { return };
        // It was withdrawn since it was drawn, and the answer is not meant for the next.
        if matches!(topic, Topic::Ask(ask, _) if talk.ask() != Some(&**ask)) {
            return;
        }
        let draft = self.composer.text();
        let by_cursor = menu.has_cursor();
        // A prompt that waits its turn is no answer.
        let typed = if self.is_queued { "" } else { draft.trim() };
        let chosen = menu.chosen(typed);
        let labels = |question: &Choice| match &chosen {
            Some(chosen) => chosen.iter().filter_map(|&index| Some(question.options.get(index)?.0.clone())).collect(),
            None => vec![typed.to_owned()],
        };
        match topic {
            _ if chosen.is_none() && typed.is_empty() => return,
            Topic::Model | Topic::Effort if chosen.is_none() => {
                self.messages.feedback = "Choose with ↑↓, or type a number.".into();
                return;
            }
            Topic::Ask(ask, _) if ask.questions.is_empty() => {
                match (chosen.as_deref(), typed.to_lowercase().as_str()) {
                    (Some([0]), _) | (None, "y" | "yes") => talk.answer(Decision::Allow),
                    (Some(_), _) | (None, "n" | "no") => talk.answer(Decision::Deny(DENIED.into())),
                    _ => {
                        self.messages.feedback = "Choose with ↑↓, or type only y or n.".into();
                        return;
                    }
                }
            }
            Topic::Ask(ask, answers) => {
                if let Some(question) = ask.questions.get(answers.len()) {
                    answers.push(labels(question));
                }
                if answers.len() < ask.questions.len() {
                    *menu = Menu::new(question_of(talk, ask, answers.len()));
                } else {
                    talk.answer(Decision::Chosen(std::mem::take(answers)));
                }
            }
            Topic::Model | Topic::Effort => {
                let label = labels(&menu.question).pop();
                let mut choice = talk.choice.clone();
                if matches!(topic, Topic::Model) {
                    choice.model = label;
                } else {
                    choice.effort = label;
                }
                talk.choose(choice);
                self.menu = None;
            }
        }
        if !by_cursor {
            self.composer.clear();
        }
        self.messages.go_to(0);
        self.follow(talk);
    }

    fn hints(&self, talk: &Talk) -> &'static [(&'static str, &'static str)] {
        match &self.menu {
            _ if self.messages.search.is_some() => &[("Enter", "earlier match"), ("Esc", "close")],
            Some((Topic::Ask(..), menu)) if menu.question.takes_several => {
                &[("1,2… Enter", "choose several"), ("↑↓", "move"), ("Esc", "interrupt")]
            }
            Some((Topic::Ask(..), _)) => &[("↑↓", "choose, or type"), ("Enter", "answer"), ("Esc", "interrupt")],
            Some(_) => &[("↑↓", "choose"), ("Enter", "use it"), ("Esc", "cancel")],
            None if self.is_queued => &[("Queued:", "it is sent when the agent is free"), ("Esc", "interrupt")],
            None if talk.is_in_turn() => &[("Esc", "interrupt"), ("Enter", "send next")],
            None => &[("Enter", "send"), ("C-j", "new line"), ("/model", "choose"), ("C-r", "search")],
        }
    }

    /// Returns where the cursor is.
    pub fn draw(&mut self, talk: &Talk, appearance: &Appearance, buffer: &mut Buffer) -> Position {
        buffer.reset();
        let whole = buffer.area;
        let mut canvas = Canvas { buffer, appearance, drawn: Default::default() };
        let area = Rect { x: 1, width: whole.width.saturating_sub(2), ..whole };
        let hints: Vec<_> = self.hints(talk).iter().map(|(keys, label)| key_hint(keys, label)).collect();
        let mut top = area.height;
        let mut take = |rows: u16| {
            let height = rows.min(top);
            top -= height;
            Rect { y: top, height, ..area }
        };
        let foot = take(if area.height < 8 { 0 } else { flow_height(&hints, area.width).min(2) });
        let line = take(self.composer.height(area.width.saturating_sub(2), (area.height / 3).max(1)));
        let rule = take(1);
        if let Some((_, menu)) = &self.menu {
            menu.draw(&mut canvas, take(menu.height(area.width).min(area.height * 2 / 3)));
        }
        self.messages.draw(&mut canvas, take(area.height));
        let ModelChoice { model, effort } = &talk.choice;
        let below = self.messages.is_scrolled().then(|| "more below: PageDown".to_owned());
        let chosen: String = [&below, model, effort].into_iter().flatten().map(|name| format!(" {name} ─")).collect();
        canvas.write(
            rule,
            &[(
                format!("─{chosen}{}", "─".repeat(area.width.into())),
                if below.is_some() { Tone::Warning } else { Tone::Muted },
            )],
        );
        if self.messages.feedback.is_empty() {
            canvas.write_flow(foot, 0, &hints);
        } else {
            canvas.text(row_of(foot, 0, 0), &self.messages.feedback, Tone::Warning);
        }
        if let Some(search) = &self.messages.search {
            let label = canvas.text(row_of(line, 0, 0), "Search:", Tone::Accent);
            return search.draw(&mut canvas, row_of(line, 0, label.width + 1));
        }
        canvas.text(row_of(line, 0, 0), "›", Tone::Accent);
        let text = Rect { x: line.x + 2, ..line }.intersection(line);
        if text.is_empty() { Position::ORIGIN } else { self.composer.draw(&mut canvas, text) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agents::chat_protocol::tests::{talk, tool_request};
    use crate::protocol::Provider;

    #[test]
    fn the_answer_to_a_request_that_was_just_withdrawn_does_not_allow_the_next() {
        let mut talk = talk(Provider::CLAUDE, None);
        let mut view = ChatView::default();
        talk.hear(&tool_request("seen", "Bash", json!({"command": "ls"})));
        view.follow(&mut talk);
        view.on_key(Key::plain(Down), &mut talk);
        talk.hear(&json!({"type": "control_cancel_request", "request_id": "seen"}));
        talk.hear(&tool_request("unseen", "Bash", json!({"command": "rm notes"})));
        view.on_key(Key::plain(Enter), &mut talk);
        assert_eq!(talk.ask().unwrap().call, "unseen");
    }
}
