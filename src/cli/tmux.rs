//! What the `tmux` command does before it reaches a server: it gives its version, and leaves other servers to the real tmux.

use std::os::unix::process::CommandExt;
use std::path::Path;

use super::{Surroundings, print};
use crate::host::programs;
use crate::protocol::{Failure, OrFail, Program};
use crate::tmux::{self, Flags, Meaning, Word};

/// The status, if nothing is left for a server to do. `is_by_link` says that this was run as `tmux`.
pub fn answer_here(context: &Surroundings, args: &[String], is_by_link: bool) -> Result<Option<u8>, Failure> {
    // Flags that only the real tmux has may come before the one that names its server.
    let flags = Flags::read("tmux", args, "2CDlNquUvVc:f:L:S:T:").map_err(Failure::failed)?;
    let is_ours = |socket: &str| context.cwd.join(socket) == context.paths.socket();
    let around =
        context.env.get("TMUX").and_then(|value| value.rsplitn(3, ',').last()).filter(|socket| !socket.is_empty());
    let is_for_another = match flags.value('S') {
        Some(socket) => !is_ours(socket),
        None => flags.has('L') || (is_by_link && around.is_some_and(|socket| !is_ours(socket))),
    };
    if is_for_another {
        let mut env = context.env.clone();
        if around.is_some_and(is_ours) {
            env.retain(|name, _| !matches!(name.as_str(), "TMUX" | "TMUX_PANE"));
        }
        return Err(run_real(Program { argv: [&["tmux".to_owned()], args].concat(), env, cwd: context.cwd.clone() }));
    }
    if flags.has('V') {
        return print(format!("tmux {}\n", tmux::VERSION).as_bytes()).map(|()| Some(0));
    }
    tmux::translate_all(args).map_err(Failure::failed)?;
    Ok(None)
}

/// Returns only why it could not.
fn run_real(program: Program) -> Failure {
    const STEP: &str = "cannot run the real tmux, for the server that was named";
    let own = crate::host::process::own_binary().ok();
    let found = programs::find("tmux", &program.env, &program.cwd).and_then(|path| path.canonicalize().ok());
    if found.is_some() && found.as_deref() == own.as_deref().map(Path::new) {
        return Failure::failed(format!("{STEP}: the tmux on PATH is a link to orca-tui"));
    }
    match programs::command_for_caller(&program).or_fail(STEP) {
        Ok(mut command) => Failure::failed(format!("{STEP}: {}", command.exec())),
        Err(failure) => failure,
    }
}

pub fn starts_server(args: &[String]) -> bool {
    tmux::translate_all(args).is_ok_and(|all| all.iter().any(tmux::Translation::starts_server))
}

/// As `load-buffer -` does.
pub fn reads_stdin(args: &[String]) -> bool {
    let names_stdin = |words: &[Word]| words.ends_with(&[Word::Text("--file".into()), Word::Format("-".into())]);
    let translations = tmux::translate_all(args).unwrap_or_default();
    translations.iter().any(|one| matches!(&one.meaning, Meaning::Ours(words, _) if names_stdin(words)))
}
