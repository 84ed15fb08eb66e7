//! Short ways to build the commands that keys, menus, buttons and notices all offer.

use super::{
    ChangesArgs, Command, ContinueArgs, ConvertArgs, CopyModeArgs, DetachArgs, FocusArgs, KeepArgs, KillArgs, MoveArgs,
    On, PromptArgs, RenameArgs, RestartArgs, Scope, ShowArgs, Side, SplitArgs, StepArgs, TmuxArgs, View,
};

impl Command {
    /// `show VIEW`
    pub fn show(on: On, view: View) -> Self {
        Self::Show(ShowArgs { on, view })
    }

    /// `focus -t TARGET`
    pub fn focus(on: On) -> Self {
        Self::Focus(FocusArgs { on, ..FocusArgs::default() })
    }

    /// `window WHICH`
    pub fn window(which: &str) -> Self {
        Self::Window(StepArgs { on: On::HERE, which: which.into() })
    }

    /// `session WHICH`
    pub fn session(which: &str) -> Self {
        Self::Session(StepArgs { on: On::HERE, which: which.into() })
    }

    /// `split`, with a shell in the new pane.
    pub fn split(on: On, side: Side) -> Self {
        Self::Split(SplitArgs { on, side, ..SplitArgs::default() })
    }

    /// `kill --ask`
    pub fn close(on: On, scope: Scope) -> Self {
        Self::Kill(KillArgs { on, scope, ask: true })
    }

    /// `rename`, which asks for the name.
    pub fn rename(on: On, scope: Scope) -> Self {
        Self::Rename(RenameArgs { on, scope, name: None })
    }

    /// `detach`
    pub fn detach() -> Self {
        Self::Detach(DetachArgs::default())
    }

    /// `tmux ARGS`
    pub fn tmux(args: &[&str]) -> Self {
        Self::Tmux(TmuxArgs { args: args.iter().map(|&word| word.into()).collect(), answers: Vec::new() })
    }

    /// Runs a text of tmux's commands.
    pub fn tmux_text(text: &str) -> Self {
        // A word that ends in `;` would end the command.
        Self::tmux(&["if-shell", "-F", "1", &format!("{text}\n")])
    }

    /// `copy-mode`
    pub fn copy_mode(on: On) -> Self {
        Self::CopyMode(CopyModeArgs { on, ..CopyModeArgs::default() })
    }

    /// `keep`, on the account that the agent has.
    pub fn keep(on: On) -> Self {
        Self::Keep(KeepArgs { subject: on.into(), account: None })
    }

    /// `restart`
    pub fn restart(on: On) -> Self {
        Self::Restart(RestartArgs { on, always: false })
    }

    /// `restart --always`
    pub fn restart_always(on: On) -> Self {
        Self::Restart(RestartArgs { on, always: true })
    }

    /// `move`, to the account that the pane offers.
    pub fn move_as_offered(on: On) -> Self {
        Self::Move(MoveArgs { on, ..MoveArgs::default() })
    }

    /// `convert`, to whichever the agent is not.
    pub fn convert(on: On) -> Self {
        Self::Convert(ConvertArgs { on, ..ConvertArgs::default() })
    }

    /// `prompt TEXT`
    pub fn prompt(on: On, text: &str) -> Self {
        Self::Prompt(PromptArgs { on, text: text.into(), ..PromptArgs::default() })
    }

    /// `changes`
    pub fn changes(on: On) -> Self {
        Self::Changes(ChangesArgs { on, ..ChangesArgs::default() })
    }

    /// `continue --all`
    pub fn continue_all() -> Self {
        Self::Continue(ContinueArgs { on: On::HERE, all: true })
    }

    /// `prompt continue`
    pub fn tell_to_continue(on: On) -> Self {
        Self::prompt(on, "continue")
    }
}
