//! `kept`, `refused` and `history`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::{Listing, to_second};
use crate::accounts::refused::{RefusedRestore, RefusedRestores};
use crate::accounts::{Disk, Ledger};
use crate::agents::search::Words;
use crate::agents::{RealDisk, history};
use crate::protocol::command::{HistoryArgs, spelled};
use crate::protocol::{ConversationId, Env, Failure, OrFail, Provider};
use crate::ui::search_history;

#[derive(Serialize)]
struct KeptRow<'a> {
    provider: Provider,
    conversation: &'a ConversationId,
    account: &'a str,
}

#[derive(Serialize)]
struct RefusedRow<'a> {
    provider: Provider,
    conversation: &'a ConversationId,
    cwd: &'a Path,
    reason: &'a str,
    time: String,
    kept_on: Option<&'a str>,
    /// The command that starts it.
    resume: String,
}

#[derive(Serialize)]
struct HistoryRow<'a> {
    provider: Provider,
    conversation: ConversationId,
    title: String,
    cwd: PathBuf,
    updated_at: String,
    kept_on: Option<&'a str>,
}

fn kept_on<'a>(ledger: &'a Ledger, provider: Provider, id: &ConversationId) -> Option<&'a str> {
    let kept = ledger.index().ok()?.get(provider, id)?;
    Some(ledger.kept_on_name(&kept.keep))
}

pub fn kept(ledger: &Ledger) -> Result<Listing, Failure> {
    let index = ledger.index().or_fail("the kept index is unavailable")?;
    let rows = index.sorted().into_iter().map(|(provider, conversation, kept)| KeptRow {
        provider,
        conversation,
        account: ledger.kept_on_name(&kept.keep),
    });
    Ok(Listing::of(rows, &["provider", "conversation", "account"]))
}

/// The launch record supplies the arguments, and the resolver the account.
fn resume_command(entry: &RefusedRestore) -> String {
    let cwd = entry.cwd.to_string_lossy();
    let provider = entry.provider.name();
    spelled::command_line(&["new", "-d", "-c", &cwd, "--agent", provider, "--resume", &entry.conversation])
}

pub fn refused(refused: &RefusedRestores, ledger: &Ledger, now: Timestamp) -> Listing {
    let rows = refused.current(now).map(|entry| RefusedRow {
        provider: entry.provider,
        conversation: &entry.conversation,
        cwd: &entry.cwd,
        reason: &entry.reason,
        time: to_second(entry.time),
        kept_on: kept_on(ledger, entry.provider, &entry.conversation),
        resume: resume_command(entry),
    });
    Listing::of(rows, &["time", "reason", "resume"])
}

/// This reads every store of transcripts.
pub fn history(ledger: &Ledger, query: &HistoryArgs, env: &Env, cwd: &Path) -> Listing {
    let homes = history::homes(&ledger.accounts, env);
    let mut all: Vec<_> = history::list(&homes).collect();
    let words = query.query.join(" ");
    let mut said = HashSet::new();
    if !words.trim().is_empty() {
        said = history::search(&homes, Words::of(&words)).flatten().collect();
    }
    if query.here {
        let disk = RealDisk::default();
        let here = disk.real(cwd);
        all.retain(|past| disk.real(&past.cwd).starts_with(&here));
    }
    let rows = search_history(all, &words, &said).into_iter().map(|past| HistoryRow {
        provider: past.conversation.provider,
        kept_on: kept_on(ledger, past.conversation.provider, &past.conversation.id),
        conversation: past.conversation.id,
        title: past.title,
        cwd: past.cwd,
        updated_at: to_second(past.updated_at),
    });
    Listing::of(rows, &["provider", "conversation", "updated_at", "kept_on", "cwd", "title"])
}
