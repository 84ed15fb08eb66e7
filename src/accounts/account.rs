//! The saved accounts, and which one of each provider is selected.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::protocol::{AccountId, Failure, Name, Provider, nearest};
use crate::store::Document;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub id: AccountId,
    pub provider: Provider,
    pub name: Name,
    pub home: PathBuf,
    pub sharing: Sharing,
    /// The System default's home when this was added, whose settings it shares.
    pub default_home: PathBuf,
    pub gateway: Option<Gateway>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sharing {
    /// Settings and conversations.
    Shared,
    /// Settings only.
    Separate,
    /// Nothing: the folder is the user's, and is never changed.
    Adopted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gateway {
    pub url: String,
    pub model: Option<String>,
    /// Without one, the key is in the keyring.
    pub key_command: Option<String>,
}

impl Gateway {
    pub fn host(&self) -> &str {
        self.url.split_once("://").and_then(|(_, rest)| rest.split(['/', '?', '#']).next()).unwrap_or_default()
    }

    pub fn check(&self) -> Result<(), Failure> {
        let is_web = self.url.starts_with("https://") || self.url.starts_with("http://");
        let is_plain = !self.url.contains(|c: char| c.is_whitespace() || c.is_control() || c == '?');
        if is_web && is_plain && !self.host().is_empty() && !self.host().contains('@') {
            return Ok(());
        }
        Err(Failure::usage(
            "give the gateway as https://HOST/PATH, with no login or query in it; the key comes from stdin",
        ))
    }
}

impl Account {
    pub fn key(&self) -> AccountKey {
        AccountKey { provider: self.provider, id: self.id.clone() }
    }

    pub fn is_separate(&self) -> bool {
        self.sharing != Sharing::Shared
    }
}

/// Any account, a System default included.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct AccountKey {
    pub provider: Provider,
    pub id: AccountId,
}

impl From<AccountKey> for String {
    fn from(key: AccountKey) -> Self {
        format!("{}:{}", key.provider, key.id)
    }
}

impl TryFrom<String> for AccountKey {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = text.split_once(':').and_then(|(provider, id)| Some((provider.parse().ok()?, id.parse().ok()?)));
        parts.map(|(provider, id)| Self { provider, id }).ok_or(format!("{text:?} is not an account"))
    }
}

/// What the provider's CLI last said of who is signed in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Login {
    pub signed_in: bool,
    pub email: Option<String>,
    pub plan: Option<String>,
    pub organization: Option<String>,
    /// It pays by the token.
    pub api_key: bool,
    /// What the CLI's login file was like when it said so. While that is the same, it need not be asked again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stamp: Option<u64>,
}

impl Login {
    fn names_someone(&self) -> bool {
        self.signed_in && self.email.is_some()
    }

    /// An organization that is not told is no sign of another.
    fn is_same_as(&self, other: &Self) -> bool {
        let organizations = self.organization.as_ref().zip(other.organization.as_ref());
        self.names_someone() && self.email == other.email && organizations.is_none_or(|(one, other)| one == other)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accounts {
    #[serde(rename = "accounts")]
    pub saved: Vec<Account>,
    #[serde(default)]
    pub(super) selected: BTreeMap<Provider, AccountId>,
    #[serde(default)]
    pub logins: BTreeMap<AccountKey, Login>,
    /// Whose login an account was, while another, or none, is in its place.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) displaced: BTreeMap<AccountKey, Login>,
}

impl Document for Accounts {
    const FILE: &str = "accounts.json";
}

impl Accounts {
    pub const DEFAULT_LABEL: &str = "System default";

    /// `None` for a System default, and for an account that is no longer saved.
    pub fn get(&self, id: &AccountId) -> Option<&Account> {
        self.saved.iter().find(|account| account.id == *id)
    }

    pub fn of(&self, provider: Provider) -> impl Iterator<Item = &Account> {
        self.saved.iter().filter(move |account| account.provider == provider)
    }

    /// The accounts of these CLIs, each one's System default first.
    pub fn keys_of(&self, providers: &[Provider]) -> Vec<AccountKey> {
        let of = |&provider| {
            std::iter::once(AccountKey { provider, id: AccountId::default() })
                .chain(self.of(provider).map(Account::key))
        };
        providers.iter().flat_map(of).collect()
    }

    pub fn selected(&self, provider: Provider) -> AccountId {
        self.selected.get(&provider).cloned().unwrap_or_default()
    }

    /// The name that commands take.
    pub fn name(&self, id: &AccountId) -> Option<&str> {
        if id.is_default() { Some(AccountId::DEFAULT) } else { self.get(id).map(|account| &*account.name) }
    }

    /// The name that the screen shows.
    pub fn label(&self, id: &AccountId) -> &str {
        if id.is_default() { Self::DEFAULT_LABEL } else { self.name(id).unwrap_or("removed account") }
    }

    pub fn is_separate(&self, id: &AccountId) -> bool {
        self.get(id).is_some_and(Account::is_separate)
    }

    pub fn named(&self, provider: Provider, name: &str) -> Result<AccountId, Failure> {
        if name == AccountId::DEFAULT {
            return Ok(AccountId::default());
        }
        self.of(provider).find(|account| *account.name == *name).map(|account| account.id.clone()).ok_or_else(|| {
            let names: Vec<&str> = self.of(provider).map(|account| &*account.name).chain([AccountId::DEFAULT]).collect();
            let guess = nearest(name, names.iter().copied()).unwrap_or_default();
            Failure::failed(format!(
                "there is no {provider} account {name:?}; did you mean {guess:?}? \"orca-tui account add {provider} NAME\" adds one"
            ))
        })
    }

    pub fn check_new_name(&self, provider: Provider, name: &Name) -> Result<(), Failure> {
        let reserved = [AccountId::DEFAULT, Self::DEFAULT_LABEL].iter().any(|own| own.eq_ignore_ascii_case(name));
        if reserved || self.named(provider, name).is_ok() {
            return Err(Failure::failed(format!(
                "there is already a {provider} account \"{name}\"; choose another name"
            )));
        }
        Ok(())
    }

    /// Takes what the CLI says now, and remembers whose login the account was until the user accepts another.
    pub fn note_login(&mut self, key: &AccountKey, login: Login) {
        let last = self.logins.get(key).filter(|last| last.names_someone()).cloned();
        if let Some(owner) = self.displaced.remove(key).or(last)
            && !login.is_same_as(&owner)
        {
            self.displaced.insert(key.clone(), owner);
        }
        self.logins.insert(key.clone(), login);
    }

    /// The login that has taken the place of an account's own, and that one.
    pub fn stranger_on(&self, key: &AccountKey) -> Option<(&Login, &Login)> {
        self.logins.get(key).filter(|login| login.names_someone()).zip(self.displaced.get(key))
    }

    /// Whoever is signed in to the account is its owner from now on.
    pub fn accept_login(&mut self, key: &AccountKey) {
        self.displaced.remove(key);
    }

    /// Whether the user has ever chosen one of a provider's accounts.
    pub fn has_selection(&self, provider: Provider) -> bool {
        self.selected.contains_key(&provider)
    }

    /// Another account that is signed in as the same person, in the same organization.
    pub fn same_login_as(&self, key: &AccountKey) -> Option<&AccountKey> {
        let login = self.logins.get(key).filter(|login| login.signed_in && login.email.is_some())?;
        let is_twin = |(other, theirs): &(&AccountKey, &Login)| {
            *other != key
                && other.provider == key.provider
                && (&theirs.email, &theirs.organization) == (&login.email, &login.organization)
        };
        self.logins.iter().find(is_twin).map(|(other, _)| other)
    }
}
