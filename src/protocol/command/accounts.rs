//! The commands that manage accounts.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::protocol::{Name, Provider};

// The subcommands of `account`.
#[derive(Clone, Debug, PartialEq, Subcommand)]
pub enum AccountCommand {
    /// List the accounts, with who is signed in to each
    List,
    /// Add an account, and sign in through the provider's own CLI
    Add(AddAccountArgs),
    /// Choose the account on which agents that follow will next start
    Select {
        #[command(flatten)]
        account: NamedAccount,
        /// Restart those agents too, each as soon as it is idle
        #[arg(long)]
        restart: bool,
    },
    /// Sign in to an account
    Login {
        #[command(flatten)]
        account: NamedAccount,
        /// More arguments for the provider's sign-in
        #[arg(last = true)]
        args: Vec<String>,
    },
    /// Accept that somebody else is signed in to an account now, so that its kept conversations go on
    Accept(NamedAccount),
    /// Sign out of an account and forget it; no conversation is deleted
    Remove(NamedAccount),
    /// Rename an account
    Rename {
        #[command(flatten)]
        account: NamedAccount,
        /// The new name
        new: Name,
    },
}

// An account, as the user names it.
#[derive(Clone, Debug, PartialEq, Args)]
pub struct NamedAccount {
    pub provider: Provider,
    /// The account's name
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct AddAccountArgs {
    pub provider: Provider,
    /// What to call it
    pub name: Name,
    /// Do not sign in now
    #[arg(long)]
    pub no_login: bool,
    /// Adopt a folder that exists; it is separate, and never changed
    #[arg(long, value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// Share no conversations with other accounts
    #[arg(long)]
    pub separate: bool,
    /// Reach Claude through this gateway, with a key from stdin
    #[arg(long, value_name = "URL", conflicts_with = "home")]
    pub gateway: Option<String>,
    /// The gateway's model
    #[arg(long, requires = "gateway")]
    pub model: Option<String>,
    /// Get the gateway's key from this shell command at each launch
    #[arg(long, value_name = "CMD", requires = "gateway")]
    pub key_command: Option<String>,
    /// More arguments for the provider's sign-in
    #[arg(last = true)]
    pub args: Vec<String>,
}

impl AddAccountArgs {
    /// With no option given.
    pub fn plain(provider: Provider, name: Name) -> Self {
        Self {
            provider,
            name,
            no_login: false,
            home: None,
            separate: false,
            gateway: None,
            model: None,
            key_command: None,
            args: Vec::new(),
        }
    }
}
