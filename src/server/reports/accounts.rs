//! `account list` and `usage`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::{Listing, to_second};
use crate::accounts::usage::{AccountUsage, Usage};
use crate::accounts::{AccountKey, Ledger};
use crate::agents::abilities::{Ability, can, why_not};
use crate::agents::{home, registry};
use crate::config::Config;
use crate::protocol::{Env, Failure, Provider};
use crate::ui::words;

const ACCOUNT_COLUMNS: [&str; 9] =
    ["provider", "name", "selected", "signed_in", "email", "plan", "agents", "kept", "usage.used_percent"];

/// How many agents are open on an account, and how many of those are kept.
#[derive(Clone, Copy, Default, Serialize)]
pub struct AgentCount {
    pub agents: usize,
    pub kept: usize,
}

/// One account, as scripts read it.
#[derive(Serialize)]
pub struct AccountRow<'a> {
    provider: Provider,
    name: Option<&'a str>,
    email: Option<String>,
    /// Whose account it was, if somebody else has signed in and that has not been accepted.
    previous_email: Option<String>,
    plan: Option<String>,
    home: PathBuf,
    selected: bool,
    /// `None` for a CLI from the config, which cannot be asked.
    signed_in: Option<bool>,
    separate: bool,
    gateway: Option<&'a str>,
    #[serde(flatten)]
    count: AgentCount,
    /// `None` if the kept index is unavailable.
    kept_conversations: Option<usize>,
    usage: Option<ReadingRow>,
}

#[derive(Serialize)]
struct ReadingRow {
    used_percent: Option<f64>,
    windows: Vec<WindowRow>,
    read_at: String,
    stale: bool,
}

#[derive(Serialize)]
struct WindowRow {
    used_percent: f64,
    window_minutes: Option<u32>,
    resets_at: Option<String>,
    runs_out_at: Option<String>,
    read_at: String,
}

#[derive(Serialize)]
struct UsageRow<'a> {
    provider: Provider,
    account: Option<&'a str>,
    name: Option<&'a str>,
    windows: Vec<WindowRow>,
    read_at: Option<String>,
    stale: Option<bool>,
    failed: bool,
    limited_until: Option<String>,
}

fn reading(usage: &AccountUsage, now: Timestamp) -> Option<ReadingRow> {
    let reading = usage.reading.as_ref()?;
    let windows = reading.windows_at(now).map(|window| WindowRow {
        used_percent: window.used_percent,
        window_minutes: window.window_minutes,
        resets_at: window.resets_at.map(to_second),
        runs_out_at: usage.runs_out_at(window).map(to_second),
        read_at: to_second(reading.read_at),
    });
    Some(ReadingRow {
        used_percent: reading.tightest(now),
        windows: windows.collect(),
        read_at: to_second(reading.read_at),
        stale: !reading.is_fresh(now),
    })
}

/// This looks at the disk, for the System default's home.
pub fn account<'a>(
    ledger: &'a Ledger,
    usage: &Usage,
    key: &AccountKey,
    env: &Env,
    count: AgentCount,
) -> AccountRow<'a> {
    let accounts = &ledger.accounts;
    let saved = accounts.get(&key.id);
    let login = accounts.logins.get(key).cloned().unwrap_or_default();
    let kept_conversations = ledger.index().ok().map(|index| {
        index.iter().filter(|(provider, _, kept)| *provider == key.provider && kept.keep.account == key.id).count()
    });
    AccountRow {
        provider: key.provider,
        name: accounts.name(&key.id),
        email: login.email,
        previous_email: accounts.stranger_on(key).and_then(|(_, owner)| owner.email.clone()),
        plan: login.plan,
        home: saved.map_or_else(|| home::of_default(key.provider, env, accounts), |account| account.home.clone()),
        selected: accounts.selected(key.provider) == key.id,
        signed_in: registry::is_built_in(key.provider).then_some(login.signed_in),
        separate: accounts.is_separate(&key.id),
        gateway: saved.and_then(|account| account.gateway.as_ref()).map(|gateway| gateway.url.as_str()),
        count,
        kept_conversations,
        usage: reading(usage.of(key), Timestamp::now()),
    }
}

pub fn accounts(
    ledger: &Ledger,
    usage: &Usage,
    config: &Config,
    env: &Env,
    counts: &BTreeMap<AccountKey, AgentCount>,
) -> Result<Listing, Failure> {
    if let Some(fault) = &ledger.accounts_fault {
        return Err(Failure::failed(fault));
    }
    let row = |key: &AccountKey| account(ledger, usage, key, env, counts.get(key).copied().unwrap_or_default());
    let keys = ledger.accounts.keys_of(&registry::to_show(&ledger.accounts, &config.agents, env));
    Ok(Listing::of(keys.iter().map(row), &ACCOUNT_COLUMNS))
}

fn usage_row<'a>(ledger: &'a Ledger, usage: &AccountUsage, key: &AccountKey, now: Timestamp) -> UsageRow<'a> {
    let name = ledger.accounts.name(&key.id);
    let reading = reading(usage, now);
    UsageRow {
        provider: key.provider,
        account: name,
        name,
        read_at: reading.as_ref().map(|reading| reading.read_at.clone()),
        stale: reading.as_ref().map(|reading| reading.stale),
        windows: reading.map(|reading| reading.windows).unwrap_or_default(),
        failed: usage.failed_probes > 0,
        limited_until: usage.cooldown_until.filter(|&until| until > now).map(to_second),
    }
}

/// This looks at the disk, for the CLIs that are installed.
pub fn usage(ledger: &Ledger, usage: &Usage, config: &Config, env: &Env, as_json: bool) -> String {
    let accounts = &ledger.accounts;
    let mut providers = registry::to_show(accounts, &config.agents, env);
    let unable = providers.extract_if(.., |provider| !can(*provider, Ability::Usage));
    let reasons: Vec<String> = unable.filter_map(|provider| why_not(provider, Ability::Usage)).collect();
    let keys = accounts.keys_of(&providers);
    let now = Timestamp::now();
    if as_json {
        return Listing::of(keys.iter().map(|key| usage_row(ledger, usage.of(key), key, now)), &[]).render(true);
    }

    let mut text = String::new();
    for key in &keys {
        let login = words::login(accounts.logins.get(key));
        text += &format!("{} · {} · {login}\n", key.provider, accounts.label(&key.id));
        for (sentence, _) in words::usage(usage.of(key), config.balance.line, now) {
            text += &format!("  {sentence}\n");
        }
    }
    for reason in reasons {
        text += &format!("{reason}\n");
    }
    text
}
