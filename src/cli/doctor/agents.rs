//! The CLIs, the accounts, and the variables that would override them.

use super::Diagnosis;
use crate::accounts::{Account, AccountKey, Accounts, Disk, Login, Sharing};
use crate::agents::abilities::{Ability, can, why_not};
use crate::agents::base::Base;
use crate::agents::home::{self, LinkFault};
use crate::agents::probe::{self, Probe};
use crate::agents::{RealDisk, cli, gateway, registry};
use crate::cli::agents::version_of;
use crate::config::Config;
use crate::host::programs;
use crate::protocol::{Env, Provider};
use crate::ui::words;

/// Checks each provider's CLI, accounts and variables.
pub fn check(config: &Config, accounts: &Accounts, env: &Env) -> Vec<Diagnosis> {
    let mut findings = Vec::new();
    let is_any_installed =
        registry::all().into_iter().any(|provider| registry::is_installed(provider, &config.agents, env));
    let mut providers = registry::all();
    providers.extend(
        registry::with_accounts(accounts).into_iter().filter(|&provider| registry::check_known(provider).is_err()),
    );
    for provider in providers {
        let base = Base::new(provider, None, accounts, &config.agents, env);
        if let Err(missing) = base.check_installed() {
            let (detail, fix) = missing.message.split_once("; ").unwrap_or((&missing.message, "install it"));
            let is_configured = config.agents.tables().any(|(own, _)| own == provider);
            if accounts.of(provider).next().is_some() {
                findings.push(Diagnosis::problem(provider, detail, fix));
            } else if is_configured || !is_any_installed {
                findings.push(Diagnosis::warning(provider, detail, fix));
            } else {
                findings.push(Diagnosis::ok(provider, "not installed"));
                continue;
            }
        } else {
            findings.push(version(&base));
            findings.extend(limits(provider, accounts, env));
            findings.extend(sign_ins(provider, config, accounts, env));
        }
        findings.extend(accounts.of(provider).flat_map(links));
        findings.extend(unclassed(provider, accounts, env));
        findings.extend(variables(provider, config, env));
    }
    findings
}

/// What cannot be done with a CLI, and what it needs in the user's home.
fn limits(provider: Provider, accounts: &Accounts, env: &Env) -> Vec<Diagnosis> {
    let reasons = Ability::ALL.into_iter().filter_map(|ability| why_not(provider, ability));
    let mut findings: Vec<Diagnosis> = reasons.map(|why| Diagnosis::ok(format!("{provider} abilities"), why)).collect();
    let default_home = home::of_default(provider, env, accounts);
    if let Some(folder) = home::of(provider).addition_to(&default_home) {
        let detail =
            format!("it reports through {}, which orca-tui makes; elsewhere that does nothing", folder.display());
        findings.push(Diagnosis::ok(format!("{provider} home"), detail));
    }
    if home::is_stand_in(&default_home) && can(provider, Ability::Accounts) {
        let detail =
            format!("its own home is not known, so its saved accounts share {} instead", default_home.display());
        let fix =
            format!("to share with its System default too, set home under [agents.{provider}] before you add accounts");
        findings.push(Diagnosis::warning(format!("{provider} home"), detail, fix));
    }
    findings
}

fn sign_ins(provider: Provider, config: &Config, accounts: &Accounts, env: &Env) -> Vec<Diagnosis> {
    if !registry::is_built_in(provider) {
        return Vec::new();
    }
    let plan = |key| Probe::new(key, false, accounts, &config.agents, env);
    let probes: Vec<Probe> = accounts.keys_of(&[provider]).into_iter().map(plan).collect();
    probe::run_all(&probes).into_iter().map(|found| sign_in(&found.key, found.login, accounts, env)).collect()
}

/// Checks the accounts that projects name.
pub fn projects(config: &Config, accounts: &Accounts) -> Vec<Diagnosis> {
    let mut findings = Vec::new();
    for project in &config.projects {
        for provider in registry::all() {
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
    let Some(package) = &cli(provider).facts().package else {
        let version = version_of(base).map(|version| format!("version {version}, ")).unwrap_or_default();
        return Diagnosis::ok(provider, format!("{version}as the config describes it"));
    };
    let install = format!("npm install -g {}@{}", package.name, package.tested_version);
    match version_of(base) {
        Ok(version) if version == package.tested_version => {
            Diagnosis::ok(provider, format!("version {version}, as tested"))
        }
        Ok(version) => Diagnosis::warning(
            provider,
            format!("version {version}, and orca-tui is tested with {}", package.tested_version),
            format!("if states or resumes go wrong: {install}"),
        ),
        Err(why) => Diagnosis::problem(provider, format!("it does not tell its version: {why:#}"), install),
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
    let account = &home::inside(account);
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
        if !registry::is_built_in(provider) || names.iter().all(|name| home::may_be_login(name)) {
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
    for name in facts.credentials.iter().chain(facts.redirections).chain(&facts.shells_variable()) {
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
