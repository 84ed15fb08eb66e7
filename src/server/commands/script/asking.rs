//! A script's prompts, confirmations and menus.

use super::{Script, Scripting};
use crate::config::key_named;
use crate::protocol::command::{Command, Order, TmuxArgs};
use crate::protocol::{Failure, PaneId};
use crate::tmux::{self, Meaning, Span, Translation, Words};
use crate::ui::{MenuEntry, Naming, Overlay};

impl Scripting<'_> {
    fn open(&mut self, pane: PaneId, overlay: Overlay) -> Result<(), Failure> {
        self.clients.open_overlay(self.shown_to(pane)?, overlay);
        Ok(())
    }

    /// An order that runs a text of commands, with the answers that there are so far.
    fn later(&self, script: &Script, text: &str) -> Order {
        let mut command = Command::tmux_text(text);
        if let Command::Tmux(args) = &mut command {
            args.answers.clone_from(&script.answers);
        }
        command.into()
    }

    pub(super) fn confirm(
        &mut self,
        script: &Script,
        pane: PaneId,
        question: &str,
        command: &str,
    ) -> Result<(), Failure> {
        let question = self.expand(script, pane, question)?;
        self.open(pane, Overlay::confirm(question, self.later(script, command), script.here))
    }

    pub(super) fn ask(
        &mut self,
        script: &mut Script,
        pane: PaneId,
        prompts: &[(String, String)],
        template: &str,
        asked_by: Words,
    ) -> Result<(), Failure> {
        let Some((prompt, typed)) = prompts.get(script.answers.len()) else { return self.branch(script, template) };
        let commands = tmux::commands_of(template, &|_| Some(String::new())).map_err(Failure::failed)?;
        let to_come = tmux::translate_with_branches(&commands).map_err(Failure::failed)?;
        if to_come.iter().any(|command| matches!(command.meaning, Meaning::Ask { .. })) {
            return Err(Failure::failed("a prompt inside a prompt has no meaning here; ask for both with -p ONE,TWO"));
        }
        // What the user types is the user's own code. What is filled in may be a pane's text.
        let typed = script.format(typed)?.spans(&self.values(script, pane));
        for span in &typed {
            if let Span::Value(value) = span
                && tmux::has_syntax(value)
                && to_come.iter().any(Translation::reads_answers_as_code)
            {
                return Err(Failure::failed(format!("{value:?} would be read as code, so the prompt was not opened")));
            }
        }
        let title = self.expand(script, pane, prompt)?;
        let naming = Naming::Answer(TmuxArgs { args: asked_by, answers: script.answers.clone() });
        self.open(pane, Overlay::prompt(title.trim_end(), &Span::without_styles(&typed), naming))
    }

    pub(super) fn open_menu(
        &mut self,
        script: &Script,
        pane: PaneId,
        title: &str,
        entries: Vec<[String; 3]>,
    ) -> Result<(), Failure> {
        let plain = |format: &str| {
            Ok::<_, Failure>(Span::without_styles(&script.format(format)?.spans(&self.values(script, pane))))
        };
        let mut menu = Vec::new();
        for [label, key, command] in entries {
            let text = plain(&label)?;
            // tmux shows such an entry, and does not let it be chosen.
            if !text.is_empty() && !text.starts_with('-') {
                menu.push(MenuEntry {
                    key: key_named(&key).ok(),
                    heading: key,
                    text,
                    order: self.later(script, &command),
                });
            }
        }
        self.open(pane, Overlay::menu(&plain(title)?, menu, "It has no entry."))
    }
}
