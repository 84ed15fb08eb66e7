//! A script's shell commands: `run-shell` and `if-shell`.

use std::time::Duration;

use super::{Progress, Script, Scripting, StepEnd};
use crate::protocol::{Failure, PaneId};
use crate::server::workspace::SideShell;

/// Keys and an upgrade wait for one that is not in the background.
const PATIENCE: Duration = Duration::from_secs(600);
const BACKGROUND_PATIENCE: Duration = Duration::from_secs(24 * 3600);

impl Scripting<'_> {
    pub(super) fn run_shell(
        &mut self,
        script: &Script,
        pane: PaneId,
        format: &str,
        is_background: bool,
    ) -> Result<Progress, Failure> {
        let line = self.shell_line(script, pane, format)?;
        let shell = self.targets().callers_shell(pane);
        let written = format.to_owned();
        if is_background {
            self.run_aside(shell, line, written);
            return Ok(Progress::Next);
        }
        Ok(Progress::Work(Box::new(move || match shell.run(&line, b"", PATIENCE) {
            Ok(finished) => {
                let mut printed = String::from_utf8_lossy(&finished.stdout).into_owned();
                let status = finished.status.code().map_or(1, |code| code as u8);
                if status != 0 {
                    printed += &format!("{}'{written}' returned {status}\n", finished.stderr);
                }
                StepEnd::Exited(status, printed)
            }
            Err(error) => StepEnd::Failed(Failure::failed(format!("run-shell: {error:#}"))),
        })))
    }

    pub(super) fn choose_by_shell(
        &mut self,
        script: &Script,
        pane: PaneId,
        (test, is_background): (&str, bool),
        [then, otherwise]: [String; 2],
    ) -> Result<Progress, Failure> {
        let line = self.shell_line(script, pane, test)?;
        let shell = self.workspace.shell_beside(pane);
        // The branch comes back as a call of its own, which would not know the answers to a prompt.
        if is_background && script.answers.is_empty() {
            let branches = shlex::try_join([then.as_str(), &otherwise]).map_err(Failure::failed)?;
            let line = format!("if ({line}\n); then holds=1; else holds=0; fi; tmux if-shell -F -- $holds {branches}");
            self.run_aside(shell, line, test.into());
            return Ok(Progress::Next);
        }
        Ok(Progress::Work(Box::new(move || match shell.run(&line, b"", PATIENCE) {
            Ok(finished) => StepEnd::Branched(if finished.status.success() { then } else { otherwise }),
            Err(error) => StepEnd::Failed(Failure::failed(format!("if-shell: {error:#}"))),
        })))
    }

    /// `written` is what the user is told has failed, if it does.
    fn run_aside(&self, shell: SideShell, line: String, written: String) {
        self.asides.begin(move || match shell.run(&line, b"", BACKGROUND_PATIENCE) {
            Ok(finished) if finished.status.success() => Vec::new(),
            Ok(finished) => {
                vec![format!("'{written}' failed: {}", finished.complaint().unwrap_or("it said nothing"))]
            }
            Err(error) => vec![format!("'{written}' failed: {error:#}")],
        });
    }
}
