//! `[[session]]` tables: the sessions that `up` starts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::source::{ConfigSource, environment, expand_home, expand_word};
use crate::protocol::command::{LaunchArgs, LayoutName, Mode};
use crate::protocol::{Env, Failure, Name, Provider};

/// The name of a project's dotfile.
pub const PROJECT_FILE: &str = ".orca-tui.toml";
/// A window's parts share this much, so that a percentage can have two decimals.
const WHOLE: u32 = 10_000;
const MAX_NESTING: usize = 24;
const MAX_PANES: usize = 4096;
/// Each pane gets its own copy of what it inherits, so a small file could fill the memory.
const MAX_INHERITED_BYTES: usize = 16 << 20;
/// What a variable takes besides its text.
const VARIABLE_BYTES: usize = 100;
const MAX_PROMPT_BYTES: usize = 64 << 10;

/// A session to start. After loading, every pane has its absolute `cwd`, and no list is empty.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SessionSpec {
    pub name: Spanned<Name>,
    pub cwd: Option<PathBuf>,
    #[serde(default, rename = "window")]
    pub windows: Vec<WindowSpec>,
}

/// A window of a session to start.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WindowSpec {
    pub name: Option<Name>,
    pub cwd: Option<PathBuf>,
    pub layout: Option<LayoutName>,
    pub split: Option<Direction>,
    pub focus: bool,
    pub panes: Vec<Spanned<PaneSpec>>,
}

/// Which way a list of panes runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Right,
    Down,
}

/// A pane, or with `panes`, a group that is split again.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PaneSpec {
    pub name: Option<Name>,
    pub cwd: Option<PathBuf>,
    command: Option<Words>,
    agent: Option<Spanned<Provider>>,
    account: Option<String>,
    keep: bool,
    chat: Option<bool>,
    worktree: Option<String>,
    base: Option<String>,
    args: Vec<String>,
    prompt: Option<String>,
    pub focus: bool,
    #[serde(deserialize_with = "environment")]
    pub env: Env,
    size: Option<Share>,
    pub split: Option<Direction>,
    pub panes: Vec<Spanned<PaneSpec>>,
    /// Its file and line.
    #[serde(skip)]
    pub origin: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "a command line, or a list of its words")]
enum Words {
    Line(String),
    Each(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Share(u32);

impl TryFrom<toml::Value> for Share {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = value.as_str().map_or(value.to_string(), String::from);
        match text.trim_end_matches('%').trim().parse::<f64>() {
            Ok(percent @ 0.01..=100.0) => Ok(Self((percent * f64::from(WHOLE / 100)).round() as u32)),
            _ => Err(format!("{value} is no size; give a percentage above 0 and up to 100, such as 60 or \"60%\"")),
        }
    }
}

/// How much room each part takes. Those with no size share what the others leave.
pub fn weights(parts: &[Spanned<PaneSpec>]) -> Vec<u32> {
    let sizes = || parts.iter().map(|part| part.get_ref().size.map(|share| share.0));
    let given: u32 = sizes().flatten().sum();
    let sharers = sizes().filter(Option::is_none).count();
    let rest = WHOLE.saturating_sub(given) / sharers.max(1) as u32;
    sizes().map(|size| size.unwrap_or(rest)).collect()
}

/// The panes of a list and of its groups, in reading order.
pub fn leaves(parts: &[Spanned<PaneSpec>]) -> Vec<&PaneSpec> {
    let parts = parts.iter().map(Spanned::get_ref);
    parts.flat_map(|part| if part.panes.is_empty() { vec![part] } else { leaves(&part.panes) }).collect()
}

impl SessionSpec {
    /// The panes of all its windows.
    pub fn panes(&self) -> impl Iterator<Item = &PaneSpec> {
        self.windows.iter().flat_map(|window| leaves(&window.panes))
    }
}

impl WindowSpec {
    /// It gives its own splits, where others take a named layout.
    pub fn is_drawn(&self) -> bool {
        self.split.is_some()
            || self.panes.iter().map(Spanned::get_ref).any(|part| part.size.is_some() || !part.panes.is_empty())
    }
}

impl PaneSpec {
    /// The pane, as the arguments of a command that would start it.
    pub fn launch(&self) -> LaunchArgs {
        let Self { name, cwd, agent, account, keep, worktree, base, prompt, .. } = self.clone();
        let words = match self.command.clone() {
            Some(Words::Line(line)) => vec![line],
            Some(Words::Each(words)) => words,
            None => self.args.clone(),
        };
        let mode = Mode { chat: self.chat == Some(true), terminal: self.chat == Some(false) };
        let agent = agent.map(Spanned::into_inner);
        LaunchArgs { name, cwd, agent, account, keep, worktree, base, prompt, words, mode, ..LaunchArgs::default() }
    }

    /// A reason why it cannot start, with its place in its file.
    pub fn blame(&self, failure: Failure) -> Failure {
        let message = format!("{}: {failure}", self.origin);
        if failure.status == crate::protocol::FailureKind::Refused {
            Failure::refused(message)
        } else {
            Failure::usage(message)
        }
    }

    pub fn has_command(&self) -> bool {
        self.command.is_some()
    }

    fn has_agent_keys(&self) -> bool {
        self.account.is_some()
            || self.keep
            || !self.args.is_empty()
            || self.prompt.is_some()
            || self.chat.is_some()
            || self.worktree.is_some()
            || self.base.is_some()
    }

    fn fault(&self) -> Option<&'static str> {
        let has_agent_keys = self.has_agent_keys();
        let runs_something =
            has_agent_keys || self.agent.is_some() || self.command.is_some() || self.name.is_some() || self.focus;
        if !self.panes.is_empty() {
            return runs_something
                .then_some("a group with panes takes only split, size, cwd and env; put the rest in its panes");
        }
        if self.split.is_some() {
            return Some("split needs a list of panes to split into");
        }
        if self.agent.is_none() && has_agent_keys {
            return Some(
                "account, keep, args and prompt need agent = \"claude\" or another CLI, as do chat, worktree and base",
            );
        }
        self.fault_in_what_it_runs()
    }

    fn fault_in_what_it_runs(&self) -> Option<&'static str> {
        if self.command.is_some() && (self.agent.is_some() || self.has_agent_keys()) {
            return Some("a pane has either agent or command; give an agent's arguments as args");
        }
        if self.command.is_some() && self.launch().words.concat().trim().is_empty() {
            return Some("command is empty; leave it out for a shell");
        }
        if self.prompt.as_ref().is_some_and(|prompt| prompt.len() > MAX_PROMPT_BYTES) {
            return Some("a first prompt is limited to 64 KiB; put it in a file, and name that");
        }
        None
    }

    fn expand_words(&mut self, home: &Path) {
        let command = match &mut self.command {
            Some(Words::Each(words)) => &mut words[..],
            // One with spaces goes to a shell, which knows `~` itself.
            Some(Words::Line(word)) if !word.contains(char::is_whitespace) => std::slice::from_mut(word),
            _ => &mut [],
        };
        for word in command.iter_mut().chain(&mut self.args).chain(self.env.values_mut()) {
            expand_word(word, home);
        }
    }
}

/// The sessions of a file that holds nothing else. Its relative paths start from its own folder.
pub fn load_dotfile(path: &Path, home: &Path, providers: &[Provider]) -> Result<Vec<SessionSpec>, Failure> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Dotfile {
        #[serde(default)]
        session: Vec<SessionSpec>,
    }
    let source = ConfigSource::read(path)?;
    let Dotfile { mut session } = source.parse()?;
    check(&mut session, &source, home, source.folder(), providers)?;
    Ok(session)
}

/// A preset is one pane. It may leave its agent to the command line.
pub(super) fn check_preset(
    preset: &mut Spanned<PaneSpec>,
    source: &ConfigSource,
    home: &Path,
    providers: &[Provider],
) -> Result<(), Failure> {
    check_agent(preset, source, providers)?;
    let at = preset.span();
    let pane = preset.get_mut();
    if !pane.panes.is_empty() || pane.split.is_some() {
        return Err(source.mistake(at, "a preset is one pane; for several, write a [[session]]"));
    }
    if let Some(fault) = pane.fault_in_what_it_runs() {
        return Err(source.mistake(at, fault));
    }
    pane.expand_words(home);
    pane.cwd = pane.cwd.as_deref().map(|cwd| expand_home(cwd, home));
    Ok(())
}

fn check_agent(pane: &Spanned<PaneSpec>, source: &ConfigSource, providers: &[Provider]) -> Result<(), Failure> {
    let Some(agent) = &pane.get_ref().agent else { return Ok(()) };
    agent.get_ref().check_among(providers).map_err(|why| source.mistake(agent.span(), why))
}

struct Checker<'a> {
    providers: &'a [Provider],
    source: &'a ConfigSource,
    home: &'a Path,
    panes: usize,
    inherited_bytes: usize,
}

/// Finds the mistakes that parsing cannot, and fills in what each window and pane inherits.
pub(super) fn check(
    sessions: &mut [SessionSpec],
    source: &ConfigSource,
    home: &Path,
    default_cwd: &Path,
    providers: &[Provider],
) -> Result<(), Failure> {
    let mut names = HashSet::new();
    let mut checker = Checker { providers, source, home, panes: 0, inherited_bytes: 0 };
    for session in sessions {
        if !names.insert(session.name.get_ref().clone()) {
            return Err(source.mistake(session.name.span(), "two sessions have this name; rename one"));
        }
        let base = if session.cwd.is_some() { source.folder() } else { default_cwd };
        let session_cwd = checker.inside(base, session.cwd.as_deref());
        if session.windows.is_empty() {
            session.windows.push(WindowSpec::default());
        }
        for window in &mut session.windows {
            if window.panes.is_empty() {
                window.panes.push(Spanned::new(session.name.span(), PaneSpec::default()));
            }
            if window.layout.is_some() && window.is_drawn() {
                return Err(source.mistake(
                    window.panes[0].span(),
                    "this window has a layout, and also a split, a size or a group; take one of them out",
                ));
            }
            let cwd = checker.inside(&session_cwd, window.cwd.as_deref());
            checker.check_parts(&mut window.panes, &cwd, &Env::new(), 0)?;
        }
        session.cwd = Some(session_cwd);
    }
    Ok(())
}

impl Checker<'_> {
    fn inside(&self, base: &Path, cwd: Option<&Path>) -> PathBuf {
        match cwd {
            Some(cwd) => base.join(expand_home(cwd, self.home)).components().collect(),
            None => base.into(),
        }
    }

    fn check_parts(
        &mut self,
        parts: &mut [Spanned<PaneSpec>],
        cwd: &Path,
        env: &Env,
        depth: usize,
    ) -> Result<(), Failure> {
        let weights = weights(parts);
        // Sizes that were rounded can add up to a little over the whole.
        let is_overfull = weights.contains(&0) || weights.iter().sum::<u32>() > WHOLE + weights.len() as u32;
        for part in parts {
            check_agent(part, self.source, self.providers)?;
            let at = part.span();
            let pane = part.get_mut();
            if pane.panes.is_empty() {
                self.panes += 1;
            }
            let variables = env.iter().map(|(name, value)| name.len() + value.len() + VARIABLE_BYTES);
            self.inherited_bytes += cwd.as_os_str().len() + variables.sum::<usize>();
            let fault = if self.inherited_bytes > MAX_INHERITED_BYTES {
                Some(
                    "what the panes of this file inherit is over the limit of 16 MiB; set so many variables in your shell",
                )
            } else if self.panes > MAX_PANES {
                Some("this file is over the limit of 4,096 panes")
            } else if depth > MAX_NESTING {
                Some("groups are nested over the limit of 24 deep")
            } else if is_overfull {
                Some("the sizes in this list leave no room for all of it; they are percentages, and must fit in 100")
            } else {
                pane.fault()
            };
            if let Some(fault) = fault {
                return Err(self.source.mistake(at, fault));
            }
            pane.expand_words(self.home);
            for (name, value) in env {
                pane.env.entry(name.clone()).or_insert_with(|| value.clone());
            }
            let cwd = self.inside(cwd, pane.cwd.as_deref());
            self.check_parts(&mut pane.panes, &cwd, &pane.env, depth + 1)?;
            pane.cwd = Some(cwd);
            pane.origin = self.source.place(at);
        }
        Ok(())
    }
}

/// Fails if a session of the same name is another project's. `existing` has each session's folder. This reads the disk.
pub fn check_names_are_free(specs: &[SessionSpec], existing: &[(Name, PathBuf)]) -> Result<(), Failure> {
    let real = |folder: &Path| folder.canonicalize().unwrap_or(folder.into());
    for spec in specs {
        let name = spec.name.get_ref();
        if let Some((_, theirs)) = existing.iter().find(|(taken, _)| taken == name)
            && let Some(ours) = spec.cwd.as_deref().filter(|ours| real(ours) != real(theirs))
        {
            return Err(Failure::refused(format!(
                "the session \"{name}\" exists already, in {} and not in {}; rename it, or give this one another name",
                theirs.display(),
                ours.display()
            )));
        }
    }
    Ok(())
}
