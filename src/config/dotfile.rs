//! `[[session]]` tables: the sessions that `up` starts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::source::{Source, environment, expand_home};
use crate::protocol::command::LayoutName;
use crate::protocol::{Env, Failure, Name, Provider};

pub const PROJECT_FILE: &str = ".orca-tui.toml";

/// After loading, every pane has its absolute `cwd`, and no list is empty.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SessionSpec {
    pub name: Spanned<Name>,
    pub cwd: Option<PathBuf>,
    #[serde(default, rename = "window")]
    pub windows: Vec<WindowSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WindowSpec {
    pub name: Option<Name>,
    pub cwd: Option<PathBuf>,
    pub layout: Option<LayoutName>,
    pub panes: Vec<Spanned<PaneSpec>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PaneSpec {
    pub name: Option<Name>,
    pub cwd: Option<PathBuf>,
    pub command: Option<String>,
    pub agent: Option<Provider>,
    pub account: Option<String>,
    pub keep: bool,
    pub args: Vec<String>,
    pub prompt: Option<String>,
    pub focus: bool,
    #[serde(deserialize_with = "environment")]
    pub env: Env,
}

impl PaneSpec {
    fn fault(&self) -> Option<&'static str> {
        let has_agent_keys = self.account.is_some() || self.keep || !self.args.is_empty() || self.prompt.is_some();
        match (self.agent, &self.command) {
            (Some(_), Some(_)) => Some("a pane has either agent or command; give an agent's arguments as args"),
            (None, _) if has_agent_keys => Some("account, keep, args and prompt need agent = \"claude\" or \"codex\""),
            (None, Some(command)) if command.trim().is_empty() => Some("command is empty; leave it out for a shell"),
            _ => None,
        }
    }
}

/// The sessions of a file that holds nothing else. Its relative paths start from its own folder.
pub fn load_dotfile(path: &Path, home: &Path) -> Result<Vec<SessionSpec>, Failure> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Dotfile {
        #[serde(default)]
        session: Vec<SessionSpec>,
    }
    let source = Source::read(path)?;
    let Dotfile { mut session } = source.parse()?;
    check(&mut session, &source, home, source.folder())?;
    Ok(session)
}

pub(super) fn check(
    sessions: &mut [SessionSpec],
    source: &Source,
    home: &Path,
    default_cwd: &Path,
) -> Result<(), Failure> {
    let inside = |base: &Path, cwd: &Option<PathBuf>| match cwd {
        Some(cwd) => base.join(expand_home(cwd, home)).components().collect(),
        None => base.to_path_buf(),
    };
    let mut names = HashSet::new();
    for session in sessions {
        if !names.insert(session.name.get_ref().clone()) {
            return Err(source.mistake(session.name.span(), "two sessions have this name; rename one"));
        }
        let session_cwd = inside(if session.cwd.is_some() { source.folder() } else { default_cwd }, &session.cwd);
        session.windows.extend(session.windows.is_empty().then(WindowSpec::default));
        for window in &mut session.windows {
            let window_cwd = inside(&session_cwd, &window.cwd);
            window.panes.extend(window.panes.is_empty().then(|| Spanned::new(0..0, PaneSpec::default())));
            for pane in &mut window.panes {
                if let Some(fault) = pane.get_ref().fault() {
                    return Err(source.mistake(pane.span(), fault));
                }
                pane.get_mut().cwd = Some(inside(&window_cwd, &pane.get_ref().cwd));
            }
        }
        session.cwd = Some(session_cwd);
    }
    Ok(())
}
