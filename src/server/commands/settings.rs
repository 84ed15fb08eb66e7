//! Which config the server runs with.

use super::{Call, Outcome, Reply};
use crate::config::{self, ConfigFile};
use crate::protocol::Failure;
use crate::protocol::command::{Command, ConfigCommand};
use crate::server::Server;

impl Server {
    /// A server with no sessions has nothing to disturb, so it takes the config as it is now.
    pub(super) fn follow_config(&mut self, call: &Call, command: Option<&Command>) -> Result<(), Failure> {
        let is_unrelated = matches!(
            command,
            Some(Command::KillServer | Command::Status | Command::Ls | Command::Panes(_) | Command::Config(_))
        );
        if is_unrelated {
            return Ok(());
        }
        if self.mux.sessions.is_empty() {
            return self.load_config(call);
        }
        if call.config.as_ref().is_some_and(|named| *named != self.config_file.path) {
            let running = self.config_file.path.display();
            self.tell(
                call,
                &format!("the server runs with {running}; \"orca-tui --config FILE config reload\" changes that"),
            );
        }
        Ok(())
    }

    /// A config with a mistake changes nothing.
    fn load_config(&mut self, call: &Call) -> Result<(), Failure> {
        let file =
            call.config.clone().map_or(self.config_file.clone(), |named| ConfigFile::new(&self.paths, Some(named)));
        (self.config, self.config_file) = (file.load()?, file);
        self.panes.values_mut().for_each(|pane| pane.terminal.set_scrollback(self.config.scrollback as usize));
        self.changed = true;
        Ok(())
    }

    pub(super) fn config_command(&mut self, call: &Call, command: &ConfigCommand) -> Reply {
        match command {
            ConfigCommand::Reload => {
                self.load_config(call)
                    .map_err(|mistake| Failure::usage(format!("{mistake}\nThe config that was in use is kept.")))?;
                Ok(Outcome::Said(format!("Reloaded {}", self.config_file.path.display())))
            }
            ConfigCommand::Check { file } => {
                let file = file
                    .as_ref()
                    .map_or(self.config_file.clone(), |file| ConfigFile::new(&self.paths, Some(call.cwd.join(file))));
                config::check(&file).map(Outcome::Print)
            }
            ConfigCommand::Path => Ok(Outcome::Print(format!("{}\n", self.config_file.path.display()))),
            ConfigCommand::ImportTmux { file } => {
                config::import_tmux(file.as_deref(), &call.cwd, &self.paths).map(Outcome::Print)
            }
            ConfigCommand::Default => Ok(Outcome::Print(config::DEFAULT_CONFIG.into())),
        }
    }
}
