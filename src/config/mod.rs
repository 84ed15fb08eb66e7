//! The config file and projects' dotfiles. Everything in them is optional, and every mistake names its line.

mod agents;
mod bindings;
mod default_keys;
pub mod dotfile;
mod looks;
mod options;
mod project;
mod source;
#[cfg(test)]
mod tests;
mod theme;
mod tmux;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;

use crate::protocol::{Failure, Key, OrFail, Provider};
pub use agents::{AgentCommand, Agents, Description, ID_PLACE, OnSwitch};
use bindings::Rebinding;
pub use bindings::{Binding, Bindings, KeyTable};
use dotfile::{PROJECT_FILE, PaneSpec, SessionSpec, load_dotfile};
use looks::{Bar, FormatText, MainPane, Styles};
pub use looks::{BarPosition, Justify};
pub use options::{Setting, can_differ_by_pane, option_names, setting_of};
pub use project::Project;
pub use source::expand_home;
use source::{ConfigSource, within};
pub use theme::{Theme, Themes};
pub use tmux::{commands_in_tmux_file, import_tmux, key_named};

/// What `config default` prints.
pub const DEFAULT_CONFIG: &str = include_str!("../../config/default.toml");

/// The user's settings, with the default for each that the file leaves out.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub prefix: Key,
    pub second_prefix: Option<Key>,
    #[serde(deserialize_with = "within::<_, 0, 1_000_000>")]
    pub repeat_ms: u32,
    theme: Option<Spanned<String>>,
    #[serde(deserialize_with = "within::<_, 0, 10_000_000>")]
    pub scrollback: u32,
    pub save_scrollback: bool,
    pub mouse: bool,
    pub shell: Option<String>,
    pub login_shell: bool,
    pub pretend_tmux: bool,
    pub copy_keys: CopyKeys,
    pub copy_command: Option<String>,
    #[serde(deserialize_with = "within::<_, 0, 1>")]
    pub first_window: u32,
    #[serde(deserialize_with = "within::<_, 0, 1>")]
    pub first_pane: u32,
    pub renumber_windows: bool,
    title: Option<FormatText>,
    pane_label: Option<FormatText>,
    pub bar: Bar,
    styles: Styles,
    main_pane: MainPane,
    pub notifications: bool,
    pub sidebar: bool,
    #[serde(deserialize_with = "source::at_most::<_, _, 64>")]
    pub hosts: Vec<crate::protocol::HostName>,
    keys: BTreeMap<Key, Rebinding>,
    root_keys: BTreeMap<Key, Rebinding>,
    copy_bindings: BTreeMap<Key, Rebinding>,
    tables: BTreeMap<String, BTreeMap<Key, Rebinding>>,
    pub agents: Agents,
    pub balance: Balance,
    pub limits: Limits,
    pub hooks: Hooks,
    #[serde(rename = "project")]
    pub projects: Vec<Project>,
    pub presets: BTreeMap<String, Spanned<PaneSpec>>,
    #[serde(rename = "session")]
    pub sessions: Vec<SessionSpec>,
    #[serde(skip)]
    pub themes: Themes,
    #[serde(skip)]
    pub bindings: Bindings,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            prefix: Key::ctrl('b'),
            second_prefix: None,
            repeat_ms: 500,
            theme: None,
            scrollback: 10_000,
            save_scrollback: false,
            mouse: true,
            shell: None,
            login_shell: false,
            pretend_tmux: false,
            copy_keys: CopyKeys::Auto,
            copy_command: None,
            first_window: 0,
            first_pane: 0,
            renumber_windows: false,
            title: None,
            pane_label: None,
            bar: Bar::default(),
            styles: Styles::default(),
            main_pane: MainPane::default(),
            notifications: true,
            sidebar: false,
            hosts: Vec::new(),
            keys: BTreeMap::new(),
            root_keys: BTreeMap::new(),
            copy_bindings: BTreeMap::new(),
            tables: BTreeMap::new(),
            agents: Agents::default(),
            balance: Balance::default(),
            limits: Limits::default(),
            hooks: Hooks::default(),
            projects: Vec::new(),
            presets: BTreeMap::new(),
            sessions: Vec::new(),
            themes: Themes::default(),
            bindings: Bindings::default(),
        }
    }
}

/// Which editor's keys copy mode has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CopyKeys {
    Auto,
    Vi,
    Emacs,
}

/// The `[balance]` table: when agents are placed on, or moved to, an account with more usage left.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Balance {
    #[serde(deserialize_with = "within::<_, 1, 100>")]
    pub line: u32,
    pub place: bool,
    #[serde(rename = "move")]
    pub moving: Moving,
    pub idle_seconds: u32,
    pub retry_on_limit: bool,
    pub continue_after_reset: bool,
    pub fallback: Vec<ListedAccount>,
    #[serde(deserialize_with = "pools")]
    pub pools: Vec<Vec<ListedAccount>>,
}

impl Default for Balance {
    fn default() -> Self {
        Self {
            line: 90,
            place: false,
            moving: Moving::Off,
            idle_seconds: 300,
            retry_on_limit: false,
            continue_after_reset: false,
            fallback: Vec::new(),
            pools: Vec::new(),
        }
    }
}

/// Whether an agent whose account is nearly used up is moved to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Moving {
    Off,
    Offer,
    Auto,
}

/// An account, as the config names it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct ListedAccount {
    pub provider: Provider,
    pub account: String,
}

impl ListedAccount {
    pub fn is(&self, provider: Provider, name: &str) -> bool {
        self.provider == provider && self.account == name
    }

    fn lacks_its_cli(text: &str) -> String {
        format!("write {text:?} with its built-in CLI, as \"claude:NAME\" or \"codex:NAME\"")
    }

    /// No other CLI is ever balanced, since none tells its usage.
    fn check(&self, built_in: &[Provider], source: &ConfigSource) -> Result<(), Failure> {
        if built_in.contains(&self.provider) {
            return Ok(());
        }
        let text = format!("{}:{}", self.provider, self.account);
        let at = source.text().find(&text).unwrap_or(0);
        Err(source.mistake(at..at, Self::lacks_its_cli(&text)))
    }
}

/// An account in two pools would be a way from one to the other.
fn pools<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Vec<ListedAccount>>, D::Error> {
    let pools = Vec::<Vec<ListedAccount>>::deserialize(deserializer)?;
    let mut pool_of = BTreeMap::new();
    for (number, pool) in pools.iter().enumerate() {
        for ListedAccount { provider, account } in pool {
            if *pool_of.entry((provider, account)).or_insert(number) != number {
                return Err(serde::de::Error::custom(format!(
                    "\"{provider}:{account}\" is in two pools; leave it in one"
                )));
            }
        }
    }
    Ok(pools)
}

impl TryFrom<String> for ListedAccount {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = text.split_once(':').and_then(|(provider, name)| Some((provider.parse().ok()?, name.into())));
        let (provider, account) = parts.ok_or_else(|| Self::lacks_its_cli(&text))?;
        Ok(Self { provider, account })
    }
}

/// The `[limits]` table.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(deserialize_with = "within::<_, 1, 4096>")]
    pub max_panes: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_panes: 256 }
    }
}

/// Shell commands, by the event that runs them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Hooks(BTreeMap<Hooked, String>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Hooked {
    Blocked,
    Done,
    Error,
    Limited,
    Moved,
    Refused,
}

impl Hooks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The shell command for the event of this name.
    pub fn for_event(&self, event: &str) -> Option<&str> {
        self.0.get(&clap::ValueEnum::from_str(event, false).ok()?).map(String::as_str)
    }
}

/// Which file is the config.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigFile {
    pub path: PathBuf,
    /// The user named it, so it must exist.
    pub named: bool,
    pub home: PathBuf,
    /// Its text when it was last taken into use.
    pub last_good: Option<Arc<str>>,
    /// The agent CLIs that need no description in it.
    built_in: Vec<Provider>,
}

impl ConfigFile {
    /// The file that the user named, or else the usual one.
    pub fn new(paths: &crate::store::Paths, named: Option<PathBuf>, built_in: Vec<Provider>) -> Self {
        Self {
            named: named.is_some(),
            path: named.unwrap_or(paths.default_config.clone()),
            home: paths.home.clone(),
            last_good: None,
            built_in,
        }
    }

    fn read(&self) -> Result<ConfigSource, Failure> {
        let absent = !self.named && is_absent(&self.path);
        if absent { Ok(ConfigSource::new(&self.path, "")) } else { ConfigSource::read(&self.path) }
    }

    /// Reads and checks the file. If the usual one does not exist, the defaults apply.
    pub fn load(&self) -> Result<Config, Failure> {
        Config::parse(&self.read()?, &self.home, &self.built_in)
    }

    /// As [`Self::load`], for a config that is taken into use.
    pub fn load_and_remember(&mut self) -> Result<Config, Failure> {
        let source = self.read()?;
        let config = Config::parse(&source, &self.home, &self.built_in)?;
        self.last_good = Some(source.text().into());
        Ok(config)
    }

    /// The config that was last in use. If its theme's file is what has broken, it has the usual theme.
    pub fn load_last_good(&self) -> Option<Config> {
        let mut document: toml_edit::DocumentMut = self.last_good.as_ref()?.parse().ok()?;
        let parse =
            |text: String| Config::parse(&ConfigSource::new(&self.path, &text), &self.home, &self.built_in).ok();
        if let Some(config) = parse(document.to_string()) {
            return Some(config);
        }
        document.remove("theme");
        parse(document.to_string())
    }

    /// Sets `on_switch = "restart"`, and leaves the rest of the file as the user wrote it.
    pub fn set_always_restart(&self) -> Result<(), Failure> {
        let step = format!("cannot set on_switch in {}", self.path.display());
        let mut document: toml_edit::DocumentMut = self.read()?.text().parse().or_fail(&step)?;
        let agents = document.entry("agents").or_insert(toml_edit::table());
        let agents = agents.as_table_like_mut().ok_or("agents is not a table").or_fail(&step)?;
        let setting = agents.entry("on_switch").or_insert(toml_edit::Item::None);
        let mut restart = toml_edit::Value::from("restart");
        if let Some(written) = setting.as_value() {
            // A comment on its line belongs to the value.
            restart.decor_mut().clone_from(written.decor());
        }
        *setting = toml_edit::value(restart);
        rewrite(&self.path, &document.to_string()).or_fail(&step)
    }
}

/// Replaces the text of a file of the user's, which keeps its links and its mode.
fn rewrite(path: &Path, text: &str) -> std::io::Result<()> {
    if is_absent(path) {
        return crate::store::write_atomically(path, text.as_bytes());
    }
    let behind_links = path.canonicalize()?;
    let found = behind_links.metadata()?;
    // A rename would replace `/dev/null`, or a file that was made read-only, without a word.
    if !found.is_file() || found.permissions().readonly() {
        return Err(std::io::Error::other("it is read-only, or not a regular file"));
    }
    crate::store::write_atomically(&behind_links, text.as_bytes())?;
    std::fs::set_permissions(behind_links, found.permissions())
}

/// A folder that may not be entered, or a link to a disk that is not mounted, could be hiding it.
fn is_absent(path: &Path) -> bool {
    for place in path.ancestors() {
        match place.symlink_metadata() {
            Ok(_) => return place != path && place.exists(),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(_) => return false,
        }
    }
    true
}

impl Config {
    fn parse(source: &ConfigSource, home: &Path, built_in: &[Provider]) -> Result<Self, Failure> {
        let mut config: Self = source.parse()?;
        config.bindings.apply(&KeyTable::AfterPrefix, &config.keys);
        config.bindings.apply(&KeyTable::Root, &config.root_keys);
        config.bindings.apply(&KeyTable::CopyMode, &config.copy_bindings);
        for (name, keys) in &config.tables {
            config.bindings.apply(&KeyTable::named(name), keys);
        }
        if let Some(name) = &config.theme {
            config.themes = Themes::named(name, source)?;
        }
        for listed in config.balance.pools.iter().flatten().chain(&config.balance.fallback) {
            listed.check(built_in, source)?;
        }
        config.agents.check(source, home, built_in)?;
        let providers = config.agents.providers(built_in);
        for project in &mut config.projects {
            project.check(&providers, source)?;
            project.path = source.folder().join(expand_home(&project.path, home));
        }
        if let Some(shell) = &mut config.shell {
            source::expand_word(shell, home);
        }
        for preset in config.presets.values_mut() {
            dotfile::check_preset(preset, source, home, &providers)?;
        }
        dotfile::check(&mut config.sessions, source, home, home, &providers)?;
        Ok(config)
    }
}

/// The text of a file of the user's that is no config, within a config's limits.
pub fn read_text(file: &Path) -> Result<String, Failure> {
    Ok(ConfigSource::read(file)?.text().into())
}

/// Checks a file as what it is: a project's dotfile, or a config.
pub fn check(file: &ConfigFile, known: &[Provider]) -> Result<String, Failure> {
    if file.path.to_string_lossy().ends_with(PROJECT_FILE) {
        load_dotfile(&file.path, &file.home, known)?;
    } else {
        file.load()?;
    }
    let verdict = if file.path.exists() { "is valid" } else { "does not exist, so the defaults apply" };
    Ok(format!("{} {verdict}\n", file.path.display()))
}

/// The sessions that an `up` is for. There is at least one.
pub fn sessions_to_start(
    up: &crate::protocol::command::UpArgs,
    cwd: &Path,
    config: &ConfigFile,
    known: &[Provider],
) -> Result<Vec<SessionSpec>, Failure> {
    let here = cwd.join(PROJECT_FILE);
    let file = match &up.file {
        Some(file) => cwd.join(expand_home(file, &config.home)),
        None if !is_absent(&here) => here,
        None => config.path.clone(),
    };
    let mut sessions =
        if file == config.path { config.load()?.sessions } else { load_dotfile(&file, &config.home, known)? };
    if let Some(wanted) = &up.session {
        sessions.retain(|session| **session.name.get_ref() == **wanted);
    }
    if sessions.is_empty() {
        let named = up.session.as_ref().map(|name| format!(" named {name:?}")).unwrap_or_default();
        return Err(Failure::usage(format!(
            "{} has no [[session]]{named}; add one there, or in {PROJECT_FILE} here",
            file.display()
        )));
    }
    Ok(sessions)
}
