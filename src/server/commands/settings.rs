//! Which config the server runs with. The user chose its path, so it is read off the loop.

use super::call::Call;
use super::outcome::{Handled, Next, Outcome, repeatable_work, then, work};
use crate::agents::registry;
use crate::config::{self, Config, ConfigFile, OnSwitch};
use crate::protocol::Failure;
use crate::protocol::command::{Command, ConfigCommand};
use crate::server::workspace::Workspace;

pub struct Configuring<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
}

fn load(mut file: ConfigFile) -> Result<Box<(ConfigFile, Config)>, Failure> {
    let config = file.load_and_remember()?;
    Ok(Box::new((file, config)))
}

impl Configuring<'_> {
    /// The one that the caller named, else the one in use.
    fn file(&self) -> ConfigFile {
        match &self.call.config {
            Some(named) => ConfigFile::new(&self.workspace.paths, Some(named.clone()), registry::built_in()),
            None => self.workspace.config_file.clone(),
        }
    }

    /// What the caller must be told if it named a config that is not the one in use. Else it is empty.
    pub fn warning(&self) -> String {
        let running = &self.workspace.config_file.path;
        if self.call.config.as_ref().is_none_or(|named| named == running) {
            return String::new();
        }
        format!("the server runs with {}; \"orca-tui --config FILE config reload\" changes that", running.display())
    }

    /// Reads the config, and then runs the command.
    pub fn load_for(&self, command: Option<Command>) -> Handled {
        let file = self.file();
        work(move || then(Next::Configure(load(file)?, Some(Box::new(command)))))
    }

    pub fn take(&mut self, (file, config): (ConfigFile, Config)) -> Handled {
        let said = format!("Reloaded {}", file.path.display());
        self.workspace.config_file = file;
        self.workspace.configure(config);
        Ok(Outcome::Said(said))
    }

    pub fn run(&self, command: ConfigCommand) -> Handled {
        let paths = self.workspace.paths.clone();
        let cwd = self.call.cwd.clone();
        let in_use = self.workspace.config_file.clone();
        match command {
            ConfigCommand::Reload => {
                let file = self.file();
                repeatable_work(move || match load(file) {
                    Ok(loaded) => then(Next::Configure(loaded, None)),
                    Err(mistake) => Err(Failure::usage(format!("{mistake}\nThe config that was in use is kept."))),
                })
            }
            ConfigCommand::Check { file } => {
                let file =
                    file.map_or(in_use, |file| ConfigFile::new(&paths, Some(cwd.join(file)), registry::built_in()));
                repeatable_work(move || config::check(&file, &registry::all()).map(Outcome::Print))
            }
            ConfigCommand::ImportTmux { file } => {
                let env = self.call.env.clone();
                repeatable_work(move || config::import_tmux(file.as_deref(), &cwd, &paths, &env).map(Outcome::Print))
            }
            ConfigCommand::Path => Ok(Outcome::Print(format!("{}\n", in_use.path.display()))),
            ConfigCommand::Default => Ok(Outcome::Print(config::DEFAULT_CONFIG.into())),
        }
    }

    /// For the "Always restart" of an "Account switched" prompt.
    pub fn set_always_restart(&mut self) -> Handled {
        let mut config = Config::clone(self.workspace.config());
        config.agents.on_switch = OnSwitch::Restart;
        self.workspace.configure(config);
        let file = self.workspace.config_file.clone();
        work(move || {
            file.set_always_restart()?;
            Ok(Outcome::Said(format!("Set on_switch = \"restart\" in {}.", file.path.display())))
        })
    }
}
