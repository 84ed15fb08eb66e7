//! How an agent CLI that a shell runs comes to get its account, with no file of the user's edited.
//!
//! No one way catches all that people do, so there are three. Links of those names lead `PATH` (`wrappers`). Functions
//! catch the names, and the paths that aliases use. And for a CLI that is run by its path all the same, its home
//! variable names the selected account.

mod hooks;

use std::path::Path;

use super::{registry, wrappers};
use crate::host::programs;
use crate::protocol::command::Shell;
use crate::protocol::{Env, Provider};
pub use hooks::{equip, unequip};

fn quoted(shell: Shell, path: &Path) -> String {
    let path = path.to_string_lossy();
    let escaped = match shell {
        Shell::Fish => path.replace('\\', "\\\\").replace('\'', "\\'"),
        Shell::Bash | Shell::Zsh => path.replace('\'', "'\\''"),
    };
    format!("'{escaped}'")
}

fn call(shell: Shell, binary: &Path, provider: Provider) -> String {
    format!("{} run {provider} --", quoted(shell, binary))
}

/// The CLIs that get a function. With one, a script would take a CLI for installed that is not.
fn with_functions(env: &Env) -> Vec<(Provider, &'static str)> {
    let mut names = wrappers::typed_names();
    names.retain(|&(provider, name)| {
        // Claude Code's and Codex's installers can leave just an alias, or a folder that only a profile puts on PATH.
        let is_expected = matches!(provider, Provider::CLAUDE | Provider::CODEX) || !registry::is_built_in(provider);
        is_expected || programs::find(name, env, "/".as_ref()).is_some()
    });
    names
}

pub fn functions(shell: Shell, binary: &Path, env: &Env) -> String {
    let define = |(provider, name)| {
        let call = call(shell, binary, provider);
        match shell {
            // With the keyword, an alias of the same name is not expanded here, and still applies later.
            Shell::Bash | Shell::Zsh => format!("function {name} {{ {call} \"$@\"; }}\n"),
            // An alias in fish is a function that calls `command NAME`, so it is kept and pointed at ours.
            Shell::Fish => format!(
                "function __orca_{provider}; {call} $argv; end\n\
                 if functions --query {name}\n    \
                     functions {name} | string replace --all 'command {name}' __orca_{provider} | source\n\
                 else\n    function {name}; __orca_{provider} $argv; end\nend\n"
            ),
        }
    };
    with_functions(env).into_iter().map(define).collect()
}

/// Functions for bash and zsh whose names are the paths by which `definitions`, a shell's aliases and functions, run a CLI.
pub fn functions_for_paths(binary: &Path, definitions: &str, env: &Env) -> String {
    // Only these can be in a function's name with no quoting.
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+@".contains(c);
    let home = env.get("HOME").map_or("~", String::as_str);
    let mut defined = String::new();
    for word in definitions.split(|c: char| !is_plain(c) && !"~${}".contains(c)) {
        let Some(provider) = word.rsplit_once('/').and_then(|(_, name)| registry::typed_as(name)) else { continue };
        let below_home = ["~", "$HOME", "${HOME}"].iter().find_map(|start| word.strip_prefix(start));
        let path = below_home.map_or(word.into(), |rest| format!("{home}{rest}"));
        if path.starts_with('/') && path.chars().all(is_plain) && programs::find(&path, env, "/".as_ref()).is_some() {
            let binary = quoted(Shell::Bash, binary);
            defined += &format!("function {path} {{ {binary} run {provider} --program {path} -- \"$@\"; }}\n");
        }
    }
    defined
}
