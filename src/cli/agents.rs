//! `agents`, which lists the agent CLIs.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, bail};
use serde::Serialize;

use super::{Surroundings, print};
use crate::agents::abilities::{Ability, can, why_not};
use crate::agents::base::Base;
use crate::agents::registry;
use crate::host::child;
use crate::protocol::{Failure, Provider};
use crate::server::read_ledger;
use crate::server::reports::Listing;
use crate::terminal::printable;

const VERSION_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Serialize)]
struct CliRow {
    name: Provider,
    installed: bool,
    version: Option<String>,
    abilities: Vec<Ability>,
    /// Why it has not the others.
    lacks: BTreeMap<&'static str, String>,
}

/// Asks a CLI.
pub fn version_of(base: &Base) -> anyhow::Result<String> {
    let finished = child::run(&base.with_args(&["--version"]), VERSION_PATIENCE)?;
    if !finished.status.success() {
        bail!("{}", finished.complaint().unwrap_or(&finished.status.to_string()));
    }
    let said = finished.text();
    let mut words = said.split_whitespace().map(|word| word.trim_start_matches('v').trim_end_matches(['.', ',']));
    words.find(|word| word.starts_with(|c: char| c.is_ascii_digit())).map(printable).context("it printed no number")
}

fn row(base: &Base) -> CliRow {
    let name = base.provider;
    let installed = base.check_installed().is_ok();
    let lacks = Ability::ALL.into_iter().filter_map(|ability| Some((ability.name(), why_not(name, ability)?)));
    CliRow {
        name,
        installed,
        version: if installed { version_of(base).ok() } else { None },
        abilities: Ability::ALL.into_iter().filter(|&ability| can(name, ability)).collect(),
        lacks: lacks.collect(),
    }
}

pub fn list(context: &Surroundings) -> Result<u8, Failure> {
    let config = context.load_config()?;
    let accounts = read_ledger(&context.paths).accounts;
    let base_of = |provider| Base::new(provider, None, &accounts, &config.agents, &context.env);
    let bases: Vec<Base> = registry::all().into_iter().map(base_of).collect();
    let rows: Vec<CliRow> = std::thread::scope(|scope| {
        let threads: Vec<_> = bases.iter().map(|base| scope.spawn(|| row(base))).collect();
        threads.into_iter().filter_map(|thread| thread.join().ok()).collect()
    });
    print(Listing::of(rows, &["name", "installed", "version", "abilities"]).render(context.json).as_bytes())?;
    Ok(0)
}
