//! What an attached client asks for with a key or a click.

use super::{Command, Invocation};
use crate::protocol::{Failure, HostName};

/// A command that a binding, an overlay or a button gives the server to run for its client.
#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    /// One of orca-tui's own.
    Built(Box<Command>),
    /// One that the user wrote, in the config or the palette, and which may so have global options.
    Written { line: String, invocation: Box<Invocation> },
    /// One for another host. It stays words, since that host may know commands that this binary does not.
    OnHost { host: HostName, args: Vec<String> },
    /// Several, each of which begins when the one before has ended well.
    Each(Vec<Order>),
}

impl From<Command> for Order {
    fn from(command: Command) -> Self {
        Self::Built(Box::new(command))
    }
}

impl Order {
    /// Reads what the user wrote.
    pub fn parse(words: &[String]) -> Result<Self, Failure> {
        if let Some((host, args)) = split_remote(words) {
            return Ok(Self::OnHost { host: host?, args: args.into() });
        }
        let invocation = match Invocation::from_args(words) {
            Ok(invocation) => invocation,
            Err(_) if let Some(words) = Invocation::as_tmux(words) => Invocation::from_args(&words)?,
            Err(_) if words.iter().any(|word| word == ";") => {
                let commands = words.split(|word| word == ";").filter(|words| !words.is_empty());
                return commands.map(Self::parse).collect::<Result<_, _>>().map(Self::Each);
            }
            Err(mistake) => return Err(mistake),
        };
        if let Some(Command::Tmux(script)) = &invocation.command {
            crate::tmux::translate_all(&script.args).map_err(Failure::usage)?;
        }
        Ok(Self::Written { line: words.join(" "), invocation: Box::new(invocation) })
    }

    /// The command that it runs on this server, if it names one.
    pub fn command(&self) -> Option<&Command> {
        match self {
            Self::Built(command) => Some(command),
            Self::Written { invocation, .. } => invocation.command.as_ref(),
            Self::OnHost { .. } | Self::Each(_) => None,
        }
    }

    /// Whether its key leaves the window at the size that it has.
    pub fn leaves_size(&self) -> bool {
        matches!(self, Self::OnHost { .. }) || self.command().is_some_and(Command::leaves_size)
    }

    /// The heading for whatever it prints.
    pub fn title(&self) -> String {
        match self {
            Self::Built(_) | Self::Each(_) => "Output".into(),
            Self::Written { line, .. } => line.clone(),
            Self::OnHost { host, args } => format!("--remote {host} {}", args.join(" ")),
        }
    }
}

/// The host and the command, if the arguments begin with `--remote`.
pub fn split_remote(args: &[String]) -> Option<(Result<HostName, Failure>, &[String])> {
    let (host, rest) = match args {
        [flag, host, rest @ ..] if flag == "--remote" => (host.as_str(), rest),
        [flag, rest @ ..] => (flag.strip_prefix("--remote=")?, rest),
        [] => return None,
    };
    Some((host.parse().map_err(Failure::usage), rest))
}
