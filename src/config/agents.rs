//! The `[agents]` table: how each CLI is started, and what describes one that is not built in.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Component, Path};

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::source::{self, ConfigSource};
use crate::protocol::command::OpenAs;
use crate::protocol::{Env, Failure, Provider, near_miss};

/// What stands for a conversation's id in `new` and `resume`.
pub const ID_PLACE: &str = "{id}";
const SETTINGS: &[&str] = &["on_switch", "open_as", "sleep_after_seconds"];
const MAX_CLIS: usize = 64;
/// A pane's shell would run an agent in place of these.
const RESERVED: &[&str] = &["orca-tui", "tmux", "sh", "bash", "zsh", "fish"];

/// The `[agents]` table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Agents {
    pub on_switch: OnSwitch,
    pub open_as: OpenAs,
    /// Zero is never.
    pub sleep_after_seconds: u32,
    tables: BTreeMap<Spanned<Provider>, AgentCommand>,
}

/// What happens to running agents when another account is selected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnSwitch {
    #[default]
    Ask,
    Restart,
    Leave,
}

/// How one provider's CLI is started.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that says how a CLI is started")]
pub struct AgentCommand {
    pub command: Vec<String>,
    #[serde(deserialize_with = "source::environment")]
    pub env: Env,
    /// For new chats.
    pub model: Option<String>,
    pub effort: Option<String>,
    home_variable: Option<String>,
    home: Option<String>,
    new: Vec<String>,
    resume: Vec<String>,
    store: Vec<String>,
    shared: Vec<String>,
    login_variables: Vec<String>,
    sign_in: Vec<String>,
    unmanaged_flags: Vec<String>,
}

/// The keys that describe a CLI which is not built in.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Description<'a> {
    pub home_variable: Option<&'a str>,
    /// Where its home is while that variable is not set.
    pub home: Option<&'a str>,
    pub new: &'a [String],
    pub resume: &'a [String],
    pub store: &'a [String],
    pub shared: &'a [String],
    pub login_variables: &'a [String],
    pub sign_in: &'a [String],
    /// With one of these it chooses a conversation itself, or has none, and so runs as no agent.
    pub unmanaged_flags: &'a [String],
}

impl AgentCommand {
    const UNSET: &'static Self = &Self {
        command: Vec::new(),
        env: Env::new(),
        model: None,
        effort: None,
        home_variable: None,
        home: None,
        new: Vec::new(),
        resume: Vec::new(),
        store: Vec::new(),
        shared: Vec::new(),
        login_variables: Vec::new(),
        sign_in: Vec::new(),
        unmanaged_flags: Vec::new(),
    };

    pub fn description(&self) -> Description<'_> {
        Description {
            home_variable: self.home_variable.as_deref(),
            home: self.home.as_deref(),
            new: &self.new,
            resume: &self.resume,
            store: &self.store,
            shared: &self.shared,
            login_variables: &self.login_variables,
            sign_in: &self.sign_in,
            unmanaged_flags: &self.unmanaged_flags,
        }
    }

    fn fault(&self, provider: Provider, built_in: &[Provider]) -> Option<String> {
        if built_in.contains(&provider) {
            let is_described = self.description() != Description::default();
            return is_described
                .then(|| format!("{provider} is built in, so it takes only command, env, model and effort"));
        }
        let Some(program) = self.command.first().filter(|program| !program.is_empty()) else {
            return Some(match near_miss(provider.name(), built_in.iter().map(Provider::name)) {
                Some(guess) => format!("unknown key \"{provider}\"; did you mean {guess:?}?"),
                None => format!("unknown key \"{provider}\"; to add an agent CLI of this name, give it a command"),
            });
        };
        let is_reserved = |name: &str| RESERVED.iter().any(|reserved| Path::new(name).ends_with(reserved));
        if is_reserved(provider.name()) || (self.command.len() == 1 && is_reserved(program)) {
            return Some(
                "a shell, tmux or orca-tui cannot be an agent CLI; give the agent's own name and command".into(),
            );
        }
        self.description().fault()
    }
}

impl Description<'_> {
    fn fault(&self) -> Option<String> {
        let has_id = |words: &[String]| words.iter().any(|word| word.contains(ID_PLACE));
        let has_either = !self.new.is_empty() || !self.resume.is_empty();
        if has_either && !(has_id(self.new) && has_id(self.resume)) {
            return Some(format!("new and resume go together, and each needs {ID_PLACE} in one of its words"));
        }
        let mut variables = self.home_variable.into_iter().chain(self.login_variables.iter().map(String::as_str));
        if let Some(name) = variables.find(|name| !is_variable(name)) {
            return Some(format!("{name:?} is not the name of a variable; use letters, digits and _, with no $"));
        }
        let names_entries = !self.store.is_empty() || !self.shared.is_empty();
        if self.home_variable.is_none() && (names_entries || self.home.is_some()) {
            return Some("home, store and shared are about its home, so it needs a home_variable too".into());
        }
        let name = self.store.iter().chain(self.shared).find(|name| !is_inside(name))?;
        Some(format!("{name:?} is not inside the CLI's home; write it from there, as in \"sessions\""))
    }
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_inside(name: &str) -> bool {
    let is_name = |part| matches!(part, Component::Normal(_));
    !name.is_empty()
        && !name.starts_with('~')
        && !name.contains(['*', '\0'])
        && Path::new(name).components().all(is_name)
}

impl Agents {
    /// One provider's table.
    pub fn of(&self, provider: Provider) -> &AgentCommand {
        self.tables.get(&Spanned::new(0..0, provider)).unwrap_or(AgentCommand::UNSET)
    }

    pub fn tables(&self) -> impl Iterator<Item = (Provider, &AgentCommand)> {
        self.tables.iter().map(|(provider, table)| (*provider.get_ref(), table))
    }

    /// The CLIs that are known once this config is in use.
    pub(super) fn providers(&self, built_in: &[Provider]) -> Vec<Provider> {
        let described = self.tables().map(|(provider, _)| provider).filter(|provider| !built_in.contains(provider));
        built_in.iter().copied().chain(described).collect()
    }

    /// For an agent whose CLI the user has named by its path.
    pub fn with_program(&self, provider: Provider, program: Option<&str>) -> Self {
        let mut agents = self.clone();
        if let Some(program) = program {
            agents.tables.entry(Spanned::new(0..0, provider)).or_default().command = vec![program.into()];
        }
        agents
    }

    /// The words that start a provider's CLI.
    pub fn command(&self, provider: Provider) -> Vec<String> {
        let configured = &self.of(provider).command;
        if configured.is_empty() { vec![provider.into()] } else { configured.clone() }
    }

    /// Finds the mistakes that parsing cannot, and puts the home folder in place of `~`.
    pub(super) fn check(&mut self, source: &ConfigSource, home: &Path, built_in: &[Provider]) -> Result<(), Failure> {
        for (provider, table) in &mut self.tables {
            for name in table.store.iter_mut().chain(&mut table.shared) {
                name.truncate(name.trim_end_matches('/').len());
            }
            if let Some(fault) = table.fault(*provider.get_ref(), built_in) {
                return Err(source.mistake(provider.span(), fault));
            }
            for word in table.command.iter_mut().chain(table.env.values_mut()).chain(&mut table.home) {
                source::expand_word(word, home);
            }
        }
        self.tables.retain(|_, table| table != AgentCommand::UNSET);
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Agents {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(AgentsVisitor)
    }
}

/// Any key that is no setting names a CLI. serde's `flatten` would lose the line of a mistake.
struct AgentsVisitor;

/// A key of `[agents]`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
enum AgentsKey {
    OnSwitch,
    OpenAs,
    SleepAfterSeconds,
    Cli(Provider),
}

impl TryFrom<String> for AgentsKey {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        let is_misspelt = SETTINGS.iter().any(|setting| strsim::damerau_levenshtein(setting, &key) <= 2);
        match key.as_str() {
            "on_switch" => Ok(Self::OnSwitch),
            "open_as" => Ok(Self::OpenAs),
            "sleep_after_seconds" => Ok(Self::SleepAfterSeconds),
            _ if is_misspelt || key.starts_with("sleep") => {
                Err(serde::de::value::Error::unknown_field(&key, SETTINGS).to_string())
            }
            _ => key.parse().map(Self::Cli),
        }
    }
}

impl<'de> Visitor<'de> for AgentsVisitor {
    type Value = Agents;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Agents, M::Error> {
        let mut agents = Agents::default();
        while let Some(key) = map.next_key::<Spanned<AgentsKey>>()? {
            match *key.get_ref() {
                AgentsKey::OnSwitch => agents.on_switch = map.next_value()?,
                AgentsKey::OpenAs => agents.open_as = map.next_value()?,
                AgentsKey::SleepAfterSeconds => agents.sleep_after_seconds = map.next_value()?,
                AgentsKey::Cli(provider) => {
                    agents.tables.insert(Spanned::new(key.span(), provider), map.next_value()?);
                }
            }
            if agents.tables.len() > MAX_CLIS {
                return Err(M::Error::custom(format!("there are more than the limit of {MAX_CLIS} CLIs")));
            }
        }
        Ok(agents)
    }
}
