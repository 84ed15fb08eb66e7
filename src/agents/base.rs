//! How a CLI is started on one account: its command, its home, and which variables it gets.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::abilities::{Ability, can};
use super::{RealDisk, cli, gateway, home, registry, with_args};
use crate::accounts::{Account, Accounts, Disk, Sharing};
use crate::config::Agents;
use crate::host::{programs, stall};
use crate::protocol::{Env, Failure, Program, Provider};

/// How to start a provider's CLI on one account.
#[derive(Clone)]
pub struct Base {
    pub provider: Provider,
    pub account: Option<Account>,
    peers: Vec<Account>,
    command: Vec<String>,
    inherited: Env,
    /// What the user wrote in the config or a dotfile, which is set last.
    written: Env,
    cwd: PathBuf,
}

impl Base {
    /// This looks at the disk, for links in the System default's home.
    pub fn new(provider: Provider, account: Option<&Account>, accounts: &Accounts, config: &Agents, env: &Env) -> Self {
        Self::on(&RealDisk::default(), provider, account, accounts, config, env)
    }

    /// As [`Self::new`], for a caller that must not touch the real disk.
    pub fn on(
        disk: &dyn Disk,
        provider: Provider,
        account: Option<&Account>,
        accounts: &Accounts,
        config: &Agents,
        env: &Env,
    ) -> Self {
        let facts = cli(provider).facts();
        let mut inherited = env.clone();
        if account.is_some() {
            inherited.retain(|name, _| !facts.overrides_login(name));
        } else if let Some(named) = home::named_in(provider, env)
            && named != home::of_default_on(disk, provider, env, accounts)
        {
            inherited.remove(facts.home_variable);
        }
        Self {
            provider,
            account: account.cloned(),
            peers: accounts.of(provider).cloned().collect(),
            command: config.command(provider),
            inherited,
            written: config.of(provider).env.clone(),
            cwd: "/".into(),
        }
    }

    /// For an agent that works in a folder, with the variables that a dotfile gave it.
    pub fn at_work_in(mut self, cwd: &Path, written: Env) -> Self {
        self.cwd = cwd.into();
        self.written.extend(written);
        self
    }

    /// This looks at the disk.
    pub fn check_installed(&self) -> Result<(), Failure> {
        self.check_installed_by(|name, env, cwd| programs::find(name, env, cwd).is_some())
    }

    pub fn check_installed_by(&self, is_program: impl FnOnce(&str, &Env, &Path) -> bool) -> Result<(), Failure> {
        registry::check_known(self.provider).map_err(Failure::refused)?;
        let name = self.command.first().map_or("", String::as_str);
        if is_program(name, &self.env(), &self.cwd) {
            return Ok(());
        }
        let provider = self.provider;
        let how = match &cli(provider).facts().package {
            Some(package) => format!(" with \"npm install -g {}\"", package.name),
            None => String::new(),
        };
        Err(Failure::failed(format!(
            "{name:?} is not installed, or not on PATH; install it{how}, or set command under [agents.{provider}]"
        )))
    }

    fn env(&self) -> Env {
        let mut env = self.inherited.clone();
        if let Some(account) = &self.account
            && can(self.provider, Ability::Accounts)
        {
            env.insert(cli(self.provider).facts().home_variable.into(), account.home.to_string_lossy().into());
            home::of(self.provider).adjust_env(account, &mut env);
        }
        env.extend(self.written.clone());
        env
    }

    /// Which words of the configured command are the CLI's own flags, and not those of a program that starts it.
    pub fn flags_in_command(&self) -> Range<usize> {
        let cli = cli(self.provider);
        let is_package =
            |word: &str| cli.facts().package.as_ref().is_some_and(|package| word.starts_with(package.name));
        let names_cli = |word: &String| Path::new(word).ends_with(self.provider.name()) || is_package(word);
        let are_flags = |start: usize| cli.read_arguments(&self.command[start..]).flags == self.command[start..];
        let end = self.command.len();
        let after_names = (1..=end).filter(|&start| names_cli(&self.command[start - 1]));
        // Failing those, it may be a wrapper of another name that passes them on.
        let start = after_names.chain([end.min(1)]).find(|&start| are_flags(start));
        start.unwrap_or(end)..end
    }

    /// Whether a variable gives the agent a login other than its account's.
    pub fn uses_key(&self) -> bool {
        let env = self.env();
        cli(self.provider).facts().credentials.iter().any(|name| env.get(*name).is_some_and(|value| !value.is_empty()))
    }

    /// For asking the CLI about the account: nothing is set up, and no gateway key is fetched.
    pub fn bare(&self) -> Program {
        Program { argv: self.command.clone(), env: self.env(), cwd: self.cwd.clone() }
    }

    pub fn with_args(&self, args: &[&str]) -> Program {
        with_args(&self.bare(), args)
    }

    /// As [`Self::bare`], with what keeps the shared settings off the account's login when `args` follow. This reads them.
    pub fn guarded(&self, args: &mut Vec<String>) -> anyhow::Result<Program> {
        let mut program = self.bare();
        if let Some(account) = &self.account
            && account.sharing != Sharing::Adopted
        {
            let overrides = home::of(self.provider).overrides(account, &program, args)?;
            program.argv.extend(overrides);
        }
        Ok(program)
    }

    /// Sets up the account's home and fetches its key. This writes files and may run a command.
    pub fn prepare(&self) -> anyhow::Result<Program> {
        self.prepare_with(&[])
    }

    /// As [`Self::prepare`], for a run with just these arguments.
    pub fn prepare_with(&self, args: &[String]) -> anyhow::Result<Program> {
        let mut args = args.to_vec();
        let mut program = self.prepare_for(&mut args)?;
        program.argv.extend(args);
        Ok(program)
    }

    /// As [`Self::prepare`], for a caller that will add `args` itself.
    pub fn prepare_for(&self, args: &mut Vec<String>) -> anyhow::Result<Program> {
        match &self.account {
            Some(account) => home::furnish(account, &self.peers, &home::user_home(&self.inherited))?,
            None => home::gather(self.peers.iter()),
        }
        let mut program = self.guarded(args)?;
        if self.account.is_some() {
            home::of(self.provider).add_guards(&self.inherited, &mut program.env)?;
        }
        if let Some(account) = &self.account
            && let Some(gateway) = &account.gateway
        {
            stall::waiting_for(format_args!("the key of {}", account.name));
            program.env.insert(super::claude::GATEWAY_KEY.into(), gateway::key(account, gateway, &self.inherited)?);
        }
        Ok(program)
    }
}
