//! Turns a resolved start into the process to run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;

use super::arguments::{PossibleSubcommand, end_of_flags};
use super::base::Base;
use super::chat_protocol::{CHAT_ROLE, ChatPlan};
use super::session::{self, Sequel};
use super::store;
use super::{Front, HOOK_ROLE, SessionStart, on_disk, with_args};
use crate::accounts::{Opening, Resolved, SessionSettings};
use crate::config::Theme;

use crate::host::{child, programs, stall};
use crate::protocol::message::ModelChoice;
use crate::protocol::{ConversationId, Program, RunId};

const HELP_PATIENCE: Duration = Duration::from_secs(5);

/// An interactive agent, ready to be planned off the server's task.
pub struct Launch {
    pub base: Base,
    pub resolved: Resolved,
    pub fresh_id: Option<ConversationId>,
    /// The user's words. At a first start they may hold a prompt, and a `--`.
    pub flags: Vec<String>,
    /// For a start that goes on from an earlier one.
    pub last_had: Option<SessionSettings>,
    pub prompt: Option<String>,
    pub possible_subcommand: Option<PossibleSubcommand>,
    pub run: RunId,
    pub binary: PathBuf,
    pub state_dir: PathBuf,
    pub scratch: PathBuf,
    pub chat: Option<(ModelChoice, Theme)>,
}

impl Launch {
    pub fn plan(&self) -> anyhow::Result<Program> {
        let mut flags = self.flags.clone();
        let mut program = self.base.prepare_for(&mut flags)?;
        // Beside a flag of ours, a CLI may refuse its subcommand, or take it for a prompt.
        if let Some(subcommand) = &self.possible_subcommand
            && self.chat.is_none()
            && has_subcommand(&program, &subcommand.name)
        {
            program.argv.extend_from_slice(&subcommand.args);
            return Ok(program);
        }
        let (flags, from_dashes) = flags.split_at(end_of_flags(&flags));
        let flags = &self.as_it_left(flags)?;
        let configured = self.base.flags_in_command();
        if !configured.is_empty() {
            let mut brought_up_to_date = self.as_it_left(&program.argv[configured.clone()])?;
            // A mode has been added to both lists, and some CLIs refuse a flag that is given twice.
            brought_up_to_date.retain(|word| !(word.starts_with("--") && word.contains('=') && flags.contains(word)));
            program.argv.splice(configured, brought_up_to_date);
        }
        let binary = programs::lasting_path(&self.binary, &program.env);
        let binary = binary.to_string_lossy();
        let state = self.state_dir.to_string_lossy();
        let run = self.run.to_string();
        let hook = shlex::try_join([&*binary, HOOK_ROLE, &*state, &run, self.base.provider.name()])
            .context("cannot write the hook")?;
        let session = SessionStart {
            opening: self.resolved.opening(),
            fresh_id: self.fresh_id.as_ref(),
            flags,
            prompt: self.prompt.as_deref(),
            last_mode: self.last_had.as_ref().and_then(|last_had| last_had.permission_mode.as_deref()),
            front: self.chat.as_ref().map_or(Front::Terminal { hook: &hook }, |(choice, _)| Front::Chat(choice)),
            home: self.resolved.home(),
            cwd: &program.cwd,
            saved: self.resolved.saved(),
            env: &program.env,
            scratch: &self.scratch,
        };
        stall::waiting_for(format_args!("the settings in {} and {}", session.cwd.display(), session.home.display()));
        let arguments = on_disk(self.base.provider).session_arguments(&session)?;
        let mut env = program.env.clone();
        on_disk(self.base.provider).add_session_variables(&session, &mut env)?;
        program.env = env;
        program.argv.extend(arguments);
        program.argv.extend_from_slice(from_dashes);
        if let Some((choice, theme)) = self.chat.clone() {
            let plan = serde_json::to_string(&self.chat_plan(choice, theme, &program.cwd))?;
            program.argv.splice(0..0, [binary.into(), CHAT_ROLE.into(), plan]);
        }
        Ok(program)
    }

    fn earlier_transcript(&self) -> Option<PathBuf> {
        match self.resolved.opening() {
            Opening::Fresh => None,
            Opening::Resume(_, transcript) => transcript.clone(),
            Opening::Fork(id) => self.transcript_of(id),
        }
    }

    fn transcript_of(&self, id: &ConversationId) -> Option<PathBuf> {
        let mut found = store::of(self.base.provider).transcripts(self.resolved.home(), Some(id)).ok()?;
        found.pop().map(|(_, transcript)| transcript)
    }

    fn as_it_left(&self, flags: &[String]) -> anyhow::Result<Vec<String>> {
        let Some(last_had) = &self.last_had else { return Ok(flags.into()) };
        let is_plain_resume = self.chat.is_none() && matches!(self.resolved.opening(), Opening::Resume(..));
        let transcript = self.earlier_transcript();
        let inherited = match (&transcript, &last_had.inherited_from) {
            (None, Some(id)) => self.transcript_of(id),
            _ => None,
        };
        session::of(self.base.provider).flags_for(&Sequel {
            inherited: inherited.as_deref(),
            flags,
            last_had,
            transcript: transcript.as_deref(),
            is_plain_resume,
        })
    }

    fn chat_plan(&self, choice: ModelChoice, theme: Theme, cwd: &Path) -> ChatPlan {
        let provider = self.base.provider;
        let opening = self.resolved.opening();
        let earlier = match opening {
            Opening::Fresh => None,
            Opening::Resume(id, _) | Opening::Fork(id) => Some(id.clone()),
        };
        ChatPlan {
            provider,
            run: self.run,
            state_dir: self.state_dir.clone(),
            cwd: cwd.into(),
            earlier,
            is_fork: matches!(opening, Opening::Fork(_)),
            transcript: self.earlier_transcript(),
            prompt: None,
            choice,
            theme,
        }
    }
}

/// Asks the CLI, which may be newer than our lists.
fn has_subcommand(cli: &Program, name: &str) -> bool {
    stall::waiting_for(format_args!("the agent's CLI, to say whether its first word is a subcommand"));
    let asked = child::run(&with_args(cli, &[name, "--help"]), HELP_PATIENCE);
    asked.is_ok_and(|help| PossibleSubcommand::is_described_by(&help.both_outputs()))
}
