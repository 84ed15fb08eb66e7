//! The CLIs, the accounts, and the variables that would override them.

use std::time::Duration;

use super::Diagnosis;
use crate::accounts::{Account, AccountKey, Accounts, Disk, Login, Sharing};
use crate::agents::base::Base;
use crate::agents::home::{self, LinkFault};
use crate::agents::probe::{self, Probe};
use crate::agents::{RealDisk, cli, gateway};
use crate::config::Config;
use crate::host::{child, programs};
use crate::protocol::{Env, Provider};
use crate::ui::words;

const VERSION_PATIENCE: Duration = Duration::from_secs(15);

/// Checks each provider's CLI, accounts and variables.
pub fn check(config: &Config, accounts: &Accounts, env: &Env) -> Vec<Diagnosis> {
    let mut findings = Vec::new();
    for provider in Provider::ALL {
        let base = Base::new(provider, None, accounts, &config.agents, env);
        if let Err(missing) = base.check_installed() {
            let (detail, fix) = missing.message.split_once("; ").unwrap_or((&missing.message, "install it"));
            let is_used = accounts.of(provider).next().is_some();
            findings.push(if is_used {
                Diagnosis::problem(provider, detail, fix)
            } else {
                Diagnosis::warning(provider, detail, fix)
            });
        } else {
            findings.push(version(&base));
            let keys = accounts.keys().into_iter().filter(|key| key.provider == provider);
            let probes: Vec<Probe> = keys.map(|key| Probe::new(key, false, accounts, &config.agents, env)).collect();
            for found in probe::run_all(&probes) {
                findings.push(sign_in(&found.key, found.login, accounts, env));
            }
        }
        findings.extend(accounts.of(provider).flat_map(links));
        findings.extend(unclassed(provider, accounts, env));
        findings.extend(variables(provider, config, env));
    }
    findings
}

/// Checks the accounts that projects name.
pub fn projects(config: &Config, accounts: &Accounts) -> Vec<Diagnosis> {
    let mut findings = Vec::new();
    for project in &config.projects {
        for provider in Provider::ALL {
            if let Some(name) = project.account(provider)
                && let Err(unknown) = accounts.named(provider, name)
            {
                let check = format!("project {}", project.path.display());
                findings.push(Diagnosis::problem(check, unknown, "add the account, or correct the [[project]]"));
            }
        }
    }
    findings
}

fn version(base: &Base) -> Diagnosis {
    let provider = base.provider;
    let facts = cli(base.provider).facts();
    let install = format!("npm install -g {}@{}", facts.package, facts.tested_version);
    let fails = |why: &str| Diagnosis::problem(provider, format!("it does not tell its version: {why}"), &install);
    let said = match child::run(&base.with_args(&["--version"]), VERSION_PATIENCE) {
        Ok(finished) if finished.status.success() => finished.text(),
        Ok(finished) => return fails(finished.complaint().unwrap_or(&finished.status.to_string())),
        Err(why) => return fails(&format!("{why:#}")),
    };
    match said.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
        Some(version) if version == facts.tested_version => {
            Diagnosis::ok(provider, format!("version {version}, as tested"))
        }
        Some(version) => Diagnosis::warning(
            provider,
            format!("version {version}, and orca-tui is tested with {}", facts.tested_version),
            format!("if states or resumes go wrong: {install}"),
        ),
        None => Diagnosis::problem(provider, "it does not tell its version, so it may not run at all", install),
    }
}

fn command_for(verb: &str, provider: Provider, name: &str) -> String {
    crate::protocol::command::spelled::command_line(&["account", verb, provider.name(), name])
}

fn sign_in(key: &AccountKey, login: Option<Login>, accounts: &Accounts, env: &Env) -> Diagnosis {
    let name = accounts.name(&key.id).unwrap_or_default();
    let check = format!("{} account {name}", key.provider);
    let fix = command_for("login", key.provider, name);
    if let Some(account) = accounts.get(&key.id)
        && let Some(gateway) = &account.gateway
    {
        return match gateway::key(account, gateway, env) {
            Err(why) => Diagnosis::problem(
                check,
                format!("{why:#}"),
                "make the keyring or the key command answer, or add the account again",
            ),
            Ok(_) if cfg!(target_os = "linux") && programs::find("bwrap", env, "/".as_ref()).is_none() => {
                Diagnosis::problem(
                    check,
                    "a gateway needs bubblewrap to hide its key from commands",
                    "install the bubblewrap package",
                )
            }
            Ok(_) => Diagnosis::ok(check, format!("the gateway {} has its key", gateway.host())),
        };
    }
    match login {
        Some(login) if login.signed_in => Diagnosis::ok(check, words::login(Some(&login))),
        Some(_) if key.id.is_default() && accounts.selected(key.provider) != key.id => {
            Diagnosis::ok(check, "signed out, and not selected")
        }
        Some(_) if key.id.is_default() => {
            Diagnosis::warning(check, "selected, but signed out", format!("{fix}, or select another account"))
        }
        Some(_) => Diagnosis::problem(check, "signed out", fix),
        None => Diagnosis::warning(check, "the CLI did not say who is signed in", fix),
    }
}

fn links(account: &Account) -> Vec<Diagnosis> {
    let check = format!("{} account {}", account.provider, account.name);
    if let Some(fault) = RealDisk::default().folder_fault(&account.home) {
        let fix = format!("put it back, or run: {}", command_for("login", account.provider, &account.name));
        return vec![Diagnosis::problem(check, format!("its folder {} {fault}", account.home.display()), fix)];
    }
    let mut findings: Vec<Diagnosis> =
        home::link_faults(account).iter().map(|(name, fault)| link(&check, account, name, *fault)).collect();
    let aside = account.home.join(home::SET_ASIDE);
    if aside.exists() {
        let detail = format!("files of its own that clashed with the System default's are in {}", aside.display());
        let fix = format!("move what you need of them into {}, and delete that folder", account.default_home.display());
        findings.push(Diagnosis::warning(&check, detail, fix));
    }
    findings
}

/// What is wrong with one of the links in an account's home.
fn link(check: &str, account: &Account, name: &str, fault: LinkFault) -> Diagnosis {
    let own = account.home.join(name);
    let common = account.default_home.join(name);
    let (detail, fix) = match fault {
        LinkFault::Missing => {
            let fix = "start an agent on it, which makes the link";
            return Diagnosis::warning(check, format!("its link {name} is missing"), fix);
        }
        LinkFault::Unshared => (
            format!("its {name} is its own, and not shared"),
            format!("start an agent on it; if that leaves {}, move it into {}", own.display(), common.display()),
        ),
        LinkFault::Dangling => (
            format!("its link {name} leads nowhere"),
            format!("put {} back, or delete {}", common.display(), own.display()),
        ),
    };
    if cli(account.provider).facts().store.contains(&name) {
        Diagnosis::problem(check, detail, fix)
    } else {
        Diagnosis::warning(check, detail, fix)
    }
}

/// The entries that one home has, and the others lack since nothing says what they are.
fn unclassed(provider: Provider, accounts: &Accounts, env: &Env) -> Vec<Diagnosis> {
    let sharing = accounts.of(provider).filter(|account| account.sharing != Sharing::Adopted);
    let mut homes: Vec<_> = sharing.map(|account| account.home.clone()).collect();
    if !homes.is_empty() {
        homes.insert(0, home::of_default(provider, env, accounts));
    }
    let check = format!("{provider} home");
    let mut findings = Vec::new();
    for folder in homes {
        let names = home::unclassed(provider, &folder, accounts);
        if names.is_empty() {
            continue;
        }
        let detail = format!("not known, and so not shared, in {}: {}", folder.display(), names.join(", "));
        if names.iter().all(|name| home::may_be_login(name)) {
            findings.push(Diagnosis::ok(&check, detail));
        } else {
            let fix =
                "if an agent needs one on every account, and it is no login, link to it from each account's folder";
            findings.push(Diagnosis::warning(&check, detail, fix));
        }
    }
    findings
}

/// Only names are told, since the values are secrets.
fn variables(provider: Provider, config: &Config, env: &Env) -> Vec<Diagnosis> {
    let facts = cli(provider).facts();
    let check = format!("{provider} variables");
    let is_set = |env: &Env, name: &str| env.get(name).is_some_and(|value| !value.is_empty());
    let mut findings = Vec::new();
    for name in facts.credentials.iter().chain(facts.redirections).chain([&facts.home_variable]) {
        if is_set(&config.agents.of(provider).env, name) {
            let fix = format!("take it out of [agents.{provider}] env, unless you mean that");
            findings.push(Diagnosis::warning(
                &check,
                format!("the config sets {name}, which overrides every account"),
                fix,
            ));
        } else if is_set(env, name) {
            let detail = format!("{name} is set, and overrides the System default; saved accounts do not get it");
            findings.push(Diagnosis::warning(
                &check,
                detail,
                format!("unset {name} in your profile, unless you mean that"),
            ));
        }
    }
    if findings.is_empty() {
        findings.push(Diagnosis::ok(&check, "none overrides a login"));
    }
    findings
}
