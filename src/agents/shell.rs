//! The `claude` and `codex` shell functions, and how a pane's shell gets them with no rc file edited.

use std::io;
use std::path::Path;

use crate::protocol::command::Shell;
use crate::protocol::{Program, Provider};
use crate::store::write_atomically;

/// zsh reads this in place of the user's `.zshenv`, and then goes on with their files.
const ZSHENV: &str = r#"if [[ -n ${ORCA_ZDOTDIR+set} ]]; then ZDOTDIR=$ORCA_ZDOTDIR; else unset ZDOTDIR; fi
unset ORCA_ZDOTDIR
[[ -r ${ZDOTDIR:-$HOME}/.zshenv ]] && source "${ZDOTDIR:-$HOME}/.zshenv"
"#;

fn call(shell: Shell, binary: &Path, provider: Provider) -> String {
    let binary = binary.to_string_lossy();
    let quoted = match shell {
        Shell::Fish => binary.replace('\\', "\\\\").replace('\'', "\\'"),
        Shell::Bash | Shell::Zsh => binary.replace('\'', "'\\''"),
    };
    format!("'{quoted}' run {provider} --")
}

pub fn functions(shell: Shell, binary: &Path) -> String {
    let define = |provider| {
        let call = call(shell, binary, provider);
        match shell {
            // With the keyword, an alias of the same name is not expanded here, and still applies later.
            Shell::Bash | Shell::Zsh => format!("function {provider} {{ {call} \"$@\"; }}\n"),
            // An alias in fish is a function that calls `command NAME`, so it is kept and pointed at ours.
            Shell::Fish => format!(
                "function __orca_{provider}; {call} $argv; end\n\
                 if functions --query {provider}\n    \
                     functions {provider} | string replace --all 'command {provider}' __orca_{provider} | source\n\
                 else\n    function {provider}; __orca_{provider} $argv; end\nend\n"
            ),
        }
    };
    Provider::ALL.map(define).concat()
}

fn kind(program: &Program) -> Option<Shell> {
    clap::ValueEnum::from_str(Path::new(program.argv.first()?).file_name()?.to_str()?, false).ok()
}

/// Gives an interactive bash, zsh or fish the functions. Other programs are left as they are.
pub fn equip(program: &mut Program, binary: &Path, state_dir: &Path) -> io::Result<()> {
    match kind(program) {
        Some(Shell::Bash) => program.env.extend(Provider::ALL.map(|provider| {
            (format!("BASH_FUNC_{provider}%%"), format!("() {{ {} \"$@\"; }}", call(Shell::Bash, binary, provider)))
        })),
        Some(Shell::Fish) => program.argv.extend(["--init-command".into(), functions(Shell::Fish, binary)]),
        Some(Shell::Zsh) => {
            let folder = state_dir.join("zsh");
            let script = format!("{}{ZSHENV}", functions(Shell::Zsh, binary));
            if std::fs::read_to_string(folder.join(".zshenv")).ok().as_ref() != Some(&script) {
                write_atomically(&folder.join(".zshenv"), script.as_bytes())?;
            }
            if let Some(users) = program.env.insert("ZDOTDIR".into(), folder.to_string_lossy().into()) {
                program.env.insert("ORCA_ZDOTDIR".into(), users);
            }
        }
        None => {}
    }
    Ok(())
}
