//! What listing commands print. The same functions answer from the files when no server runs.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::accounts::refused::{RefusedRestore, RefusedRestores};
use crate::accounts::usage::{AccountUsage, Usage};
use crate::accounts::{AccountKey, Disk, Ledger};
use crate::agents::{RealDisk, history, home};
use crate::protocol::command::HistoryArgs;
use crate::protocol::{Conversation, Env, Failure};
use crate::terminal::printable;
use crate::ui::{search_history, words};

pub static PANE_COLUMNS: [&str; 11] = [
    "host",
    "id",
    "session",
    "window",
    "name",
    "process",
    "agent.provider",
    "agent.state",
    "agent.account",
    "agent.keep",
    "cwd",
];

/// Objects for `--json`, and which of their fields make the table.
pub struct Listing {
    pub rows: Vec<Value>,
    pub columns: &'static [&'static str],
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        Value::String(text) => printable(text),
        Value::Array(items) if items.is_empty() => "-".into(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

impl Listing {
    pub fn render(self, as_json: bool) -> String {
        if as_json {
            return format!("{:#}\n", Value::Array(self.rows));
        }
        if self.rows.is_empty() {
            return String::new();
        }
        let heading = self.columns.iter().map(|path| path.rsplit('.').next().unwrap_or(path).to_uppercase()).collect();
        let cells = |row: &Value| {
            self.columns.iter().map(|path| cell(path.split('.').fold(row, |value, field| &value[field]))).collect()
        };
        let table: Vec<Vec<String>> = std::iter::once(heading).chain(self.rows.iter().map(cells)).collect();
        let widths: Vec<usize> = (0..self.columns.len())
            .map(|column| table.iter().map(|row| row[column].width()).max().unwrap_or(0))
            .collect();
        let line = |row: &Vec<String>| {
            let padded: String = row
                .iter()
                .zip(&widths)
                .map(|(text, width)| format!("{text}{}", " ".repeat(width + 2 - text.width())))
                .collect();
            format!("{}\n", padded.trim_end())
        };
        table.iter().map(line).collect()
    }
}

pub fn one(object: &Value, as_json: bool) -> String {
    match object.as_object().filter(|_| !as_json) {
        Some(fields) => fields.iter().map(|(name, value)| format!("{name:<14}{}\n", cell(value))).collect(),
        None => format!("{object:#}\n"),
    }
}

pub fn kept(ledger: &Ledger) -> Result<Listing, Failure> {
    let index = ledger.index().map_err(|fault| Failure::failed(format!("the kept index is unavailable: {fault}")))?;
    let rows = index.iter().map(|(provider, id, kept)| json!({"provider": provider, "conversation": id, "account": ledger.kept_on_name(&kept.keep)}));
    Ok(Listing { rows: rows.collect(), columns: &["provider", "conversation", "account"] })
}

pub fn refused(refused: &RefusedRestores, ledger: &Ledger, now: Timestamp) -> Listing {
    let row = |entry: &RefusedRestore| {
        // The launch record supplies the arguments, and the resolver the account.
        let cwd = entry.cwd.to_string_lossy();
        let resume = shlex::try_join([
            "orca-tui",
            "new",
            "-d",
            "-c",
            &cwd,
            "--agent",
            entry.provider.name(),
            "--resume",
            &entry.conversation,
        ]);
        let kept = ledger.index().ok().and_then(|index| index.get(entry.provider, &entry.conversation));
        json!({
            "provider": entry.provider,
            "conversation": entry.conversation,
            "cwd": entry.cwd,
            "reason": entry.reason,
            "time": to_second(entry.time),
            "kept_on": kept.map(|kept| ledger.kept_on_name(&kept.keep)),
            "resume": resume.ok(),
        })
    };
    Listing { rows: refused.current(now).map(row).collect(), columns: &["time", "reason", "resume"] }
}

fn to_second(time: Timestamp) -> String {
    format!("{time:.0}")
}

pub fn history(ledger: &Ledger, query: &HistoryArgs, env: &Env, cwd: &Path) -> Listing {
    let (disk, mut all) =
        (RealDisk::default(), history::list(&history::homes(&ledger.accounts, env)).collect::<Vec<_>>());
    if query.here {
        let here = disk.real(cwd);
        all.retain(|past| disk.real(&past.cwd).starts_with(&here));
    }
    let row = |history::Past { conversation: Conversation { provider, id }, title, cwd, updated_at }| {
        let kept_on =
            ledger.index().ok().and_then(|index| index.get(provider, &id)).map(|kept| ledger.kept_on_name(&kept.keep));
        json!({"provider": provider, "conversation": id, "title": title, "cwd": cwd, "updated_at": to_second(updated_at), "kept_on": kept_on})
    };
    let rows = search_history(all, &query.query.join(" ")).into_iter().map(row).collect();
    Listing { rows, columns: &["provider", "conversation", "updated_at", "kept_on", "cwd", "title"] }
}

/// `None` if there is no reading.
fn reading(usage: &AccountUsage, now: Timestamp) -> Option<Value> {
    let reading = usage.reading.as_ref()?;
    let windows = reading.windows_at(now).map(|window| {
        json!({
            "used_percent": window.used_percent,
            "window_minutes": window.window_minutes,
            "resets_at": window.resets_at.map(to_second),
            "runs_out_at": usage.runs_out_at(window).map(to_second),
            "read_at": to_second(reading.read_at),
        })
    });
    let windows: Vec<Value> = windows.collect();
    Some(
        json!({"used_percent": reading.tightest(now), "windows": windows, "read_at": to_second(reading.read_at), "stale": !reading.is_fresh(now)}),
    )
}

/// `agents` is how many are open on it, and how many of those are kept.
pub fn account(ledger: &Ledger, usage: &Usage, key: &AccountKey, env: &Env, agents: (usize, usize)) -> Value {
    let accounts = &ledger.accounts;
    let (saved, login) = (accounts.get(&key.id), accounts.logins.get(key).cloned().unwrap_or_default());
    let kept = ledger.index().ok().map(|index| {
        index.iter().filter(|(provider, _, kept)| (*provider, &kept.keep.account) == (key.provider, &key.id)).count()
    });
    json!({
        "provider": key.provider,
        "name": accounts.name(&key.id),
        "email": login.email,
        "plan": login.plan,
        "home": saved.map_or_else(|| home::of_default(key.provider, env, accounts), |account| account.home.clone()),
        "selected": accounts.selected(key.provider) == key.id,
        "signed_in": login.signed_in,
        "separate": accounts.is_separate(&key.id),
        "gateway": saved.and_then(|account| account.gateway.as_ref()).map(|gateway| &gateway.url),
        "agents": agents.0,
        "kept": agents.1,
        "kept_conversations": kept,
        "usage": reading(usage.of(key), Timestamp::now()),
    })
}

pub fn accounts(
    ledger: &Ledger,
    usage: &Usage,
    env: &Env,
    agents_on: impl Fn(&AccountKey) -> (usize, usize),
) -> Result<Listing, Failure> {
    ledger.accounts_fault.as_ref().map_or(Ok(()), |fault| Err(Failure::failed(fault)))?;
    let rows = ledger.accounts.keys().iter().map(|key| account(ledger, usage, key, env, agents_on(key))).collect();
    Ok(Listing {
        rows,
        columns: &[
            "provider",
            "name",
            "selected",
            "signed_in",
            "email",
            "plan",
            "agents",
            "kept",
            "usage.used_percent",
        ],
    })
}

pub fn usage(ledger: &Ledger, usage: &Usage, line: u32, as_json: bool) -> String {
    let (accounts, now, zone) = (&ledger.accounts, Timestamp::now(), TimeZone::system());
    let row = |key: &AccountKey| {
        let (usage, name) = (usage.of(key), accounts.name(&key.id));
        let read = reading(usage, now).unwrap_or(json!({"windows": []}));
        json!({
            "provider": key.provider,
            "account": name,
            "name": name,
            "windows": read["windows"],
            "read_at": read["read_at"],
            "stale": read["stale"],
            "failed": usage.failed_probes > 0,
            "limited_until": usage.cooldown_until.filter(|&until| until > now).map(to_second),
        })
    };
    let paragraph = |key: &AccountKey| {
        let lines: String =
            words::usage(usage.of(key), line, now, &zone).iter().map(|(text, _)| format!("  {text}\n")).collect();
        format!("{} · {} · {}\n{lines}", key.provider, accounts.label(&key.id), words::login(accounts.logins.get(key)))
    };
    match as_json {
        true => Listing { rows: accounts.keys().iter().map(row).collect(), columns: &[] }.render(true),
        false => accounts.keys().iter().map(paragraph).collect(),
    }
}
