//! Gives a pane's shell, and any that it starts, code to run at each prompt.

use std::io;
use std::path::Path;

use super::{call, functions, quoted, with_functions};
use crate::accounts::{Account, Accounts};
use crate::agents::wrappers::write_if_other;
use crate::agents::{cli, registry, wrappers};
use crate::host::programs;
use crate::protocol::command::Shell;
use crate::protocol::{Env, Program};

/// In the state folder.
const FOLDER: &str = "shell";
const OURS: &str = "ORCA_";
/// How the variable begins from which bash takes a function.
const BASH_FUNCTION: &str = "BASH_FUNC_";
/// The user's own `ZDOTDIR`, while that names our folder. Empty if they had none.
const USERS_ZDOTDIR: &str = "ORCA_ZDOTDIR";
const DATA_FOLDERS: &str = "XDG_DATA_DIRS";
/// What that variable means when it is not set.
const USUAL_DATA_FOLDERS: &str = "/usr/local/share:/usr/share";
/// How our part of `PROMPT_COMMAND` begins.
const SAVE_STATUS: &str = "__orca_status=$?; ";

/// zsh reads this in place of the user's `.zshenv`, and then goes on with their files.
const ZSHENV: &str = r#"
__orca_zdotdir=$ZDOTDIR
__orca_leave_zdotdir() {
    if [[ -n $ORCA_ZDOTDIR ]]; then ZDOTDIR=$ORCA_ZDOTDIR; else unset ZDOTDIR; fi
    unset ORCA_ZDOTDIR
}
__orca_precmd() {
    emulate -L zsh
    [[ $ZDOTDIR != $__orca_zdotdir ]] || __orca_leave_zdotdir
    __orca_prompt zsh "$aliases ${#functions} $functions[claude] $functions[codex]"
    return 0
}
__orca_preexec() {
    emulate -L zsh
    __orca_each_cli
    local word is_command=1
    for word in ${(Q)${(z)3}}; do
        case $is_command$word in
        ?(\;|\&\&|\|\|)) is_command=1 ;;
        1(exec|-*)) ;;
        1omz) is_command=2 ;;
        1((*/|)zsh|\$(\{|)SHELL*)|2(reload|update))
            export ORCA_ZDOTDIR=$ZDOTDIR ZDOTDIR=$__orca_zdotdir
            return
            ;;
        *) is_command=0 ;;
        esac
    done
}
precmd_functions+=(__orca_precmd)
preexec_functions+=(__orca_preexec)
__orca_leave_zdotdir
[[ -r ${ZDOTDIR:-$HOME}/.zshenv ]] && source "${ZDOTDIR:-$HOME}/.zshenv"
"#;

/// What the user has added to `PROMPT_COMMAND` is this shell's alone, and would fail in another.
const BASH_PROMPT: &str = r#"
[ "$PROMPT_COMMAND" = "$__orca_command" ] || export -n PROMPT_COMMAND
__orca_prompt bash "${BASH_ALIASES[*]-} $(declare -F; declare -f claude codex)"
return "$__orca_status"
"#;

/// Read in place of `.bashrc`, which is to find `PROMPT_COMMAND` as it would in any terminal. In an array, each command
/// sees the statuses of the user's last pipeline.
const BASHRC: &str = r#"
[ "${PROMPT_COMMAND-}" != "$__orca_command" ] || unset 'PROMPT_COMMAND[0]'
[ ! -e ~/.bashrc ] || . ~/.bashrc
if [ -z "${PROMPT_COMMAND[*]-}" ]; then
    unset PROMPT_COMMAND
    export PROMPT_COMMAND=$__orca_command
elif ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
    PROMPT_COMMAND+=("$__orca_command")
else
    PROMPT_COMMAND="$__orca_command; $PROMPT_COMMAND"
fi
"#;

/// The variable that holds what we last set a CLI's home variable to. While the two agree, the home is not the user's choice.
fn ours_for(home_variable: &str) -> String {
    format!("{OURS}{home_variable}")
}

pub fn equip(program: &mut Program, binary: &Path, state_dir: &Path, accounts: &Accounts) -> io::Result<()> {
    for (provider, _) in wrappers::typed_names() {
        if let Some(variable) = cli(provider).facts().shells_variable()
            && let Some(Account { home, .. }) = accounts.get(&accounts.selected(provider))
            && !program.env.contains_key(variable)
        {
            program.env.insert(variable.into(), home.to_string_lossy().into());
            program.env.insert(ours_for(variable), home.to_string_lossy().into());
        }
    }
    wrappers::note_selected(state_dir, accounts)?;
    let folder = state_dir.join(FOLDER);
    let common = common_script(binary, state_dir);
    equip_zsh(program, binary, &folder, &common)?;
    equip_bash(program, binary, &folder, &common)?;
    equip_fish(program, binary, state_dir)
}

fn equip_zsh(program: &mut Program, binary: &Path, folder: &Path, common: &str) -> io::Result<()> {
    if kind(program) != Some(Shell::Zsh) && programs::find("zsh", &program.env, &program.cwd).is_none() {
        return Ok(());
    }
    write_if_other(
        &folder.join(".zshenv"),
        &format!("{}{common}{ZSHENV}", functions(Shell::Zsh, binary, &program.env)),
    )?;
    let users = program.env.insert("ZDOTDIR".into(), folder.to_string_lossy().into());
    program.env.insert(USERS_ZDOTDIR.into(), users.unwrap_or_default());
    Ok(())
}

/// Every fish runs what it finds in `fish/vendor_conf.d` of the data folders.
fn equip_fish(program: &mut Program, binary: &Path, state_dir: &Path) -> io::Result<()> {
    if kind(program) == Some(Shell::Fish) {
        program.argv.extend(["--init-command".into(), functions(Shell::Fish, binary, &program.env)]);
    } else if programs::find("fish", &program.env, &program.cwd).is_none() {
        return Ok(());
    }
    let folder = state_dir.join(FOLDER);
    write_if_other(&folder.join("fish/vendor_conf.d/orca-tui.fish"), &fish_script(state_dir))?;
    let users = program.env.get(DATA_FOLDERS).filter(|users| !users.is_empty());
    let all = format!("{}:{}", users.map_or(USUAL_DATA_FOLDERS, String::as_str), folder.display());
    program.env.insert(DATA_FOLDERS.into(), all);
    Ok(())
}

fn equip_bash(program: &mut Program, binary: &Path, folder: &Path, common: &str) -> io::Result<()> {
    let script = folder.join("prompt.bash");
    // The script passes on the last command's status, and the `&& :` keeps `set -e` from taking that for a failure.
    let command = format!("{SAVE_STATUS}[ ! -r {0} ] || . {0} && :", quoted(Shell::Bash, &script));
    let name_command = format!("__orca_command={}\n", quoted(Shell::Bash, command.as_ref()));
    write_if_other(&script, &format!("{name_command}{common}{BASH_PROMPT}"))?;
    program.env.entry("PROMPT_COMMAND".into()).or_insert(command);
    for (provider, name) in with_functions(&program.env) {
        let body = format!("() {{ {} \"$@\"; }}", call(Shell::Bash, binary, provider));
        program.env.insert(format!("{BASH_FUNCTION}{name}%%"), body);
    }
    // Many a `.bashrc` sets `PROMPT_COMMAND` anew. A login shell takes no other file in its place.
    if kind(program) == Some(Shell::Bash) && program.argv.len() == 1 {
        let rcfile = folder.join("rc.bash");
        write_if_other(&rcfile, &format!("{name_command}{BASHRC}"))?;
        program.argv.extend(["--rcfile".into(), rcfile.to_string_lossy().into()]);
    }
    Ok(())
}

fn common_script(binary: &Path, state_dir: &Path) -> String {
    let mut each_cli = String::new();
    for (provider, name) in wrappers::typed_names() {
        each_cli += &format!("__orca_lead {provider} {name}; ");
        if let Some(variable) = cli(provider).facts().shells_variable() {
            each_cli += &format!("__orca_point {provider} {variable} {}; ", ours_for(variable));
        }
    }
    format!(
        "__orca_binary={}\n__orca_links={}\n__orca_each_cli() {{ {each_cli}}}\n{}",
        quoted(Shell::Bash, binary),
        quoted(Shell::Bash, &wrappers::folder(state_dir)),
        include_str!("prompt.sh")
    )
}

/// As `prompt.sh`. A function in fish cannot be named after a path.
fn fish_script(state_dir: &Path) -> String {
    let mut script = "function __orca_preexec --on-event fish_preexec\n".to_owned();
    for (provider, name) in wrappers::typed_names() {
        let link = quoted(Shell::Fish, &wrappers::folder(state_dir).join(provider.name()));
        script += &format!(
            "if set -l found (command -s {name}); and test $found != {link}/{name}; set -gx PATH {link} $PATH; end\n"
        );
        let Some(variable) = cli(provider).facts().shells_variable() else { continue };
        let ours = ours_for(variable);
        script += &format!(
            "if test \"${variable}\" = \"${ours}\"\n\
             if test -s {link}/home; read -gx {variable} <{link}/home; set -gx {ours} ${variable}\n\
             else; set -e {variable}; set -e {ours}; end\nend\n"
        );
    }
    script + "end\n"
}

fn kind(program: &Program) -> Option<Shell> {
    clap::ValueEnum::from_str(Path::new(program.argv.first()?).file_name()?.to_str()?, false).ok()
}

/// bash writes a function anew when it exports it, so only the words of the call are the same.
fn calls_us(function: &str) -> bool {
    let words: Vec<&str> = function.split_whitespace().collect();
    words.windows(4).any(|call| call[0].ends_with('\'') && call[1] == "run" && call[3] == "--")
}

/// The environment as it would be had no server equipped its shell.
pub fn unequip(env: &mut Env) {
    wrappers::take_off_path(env);
    // No config has been read, so the variables of its CLIs are known only by their pairs.
    let is_ours = |(name, value): &(&String, &String)| env.get(&ours_for(name)) == Some(value);
    let homes: Vec<String> = env.iter().filter(is_ours).map(|(name, _)| name.clone()).collect();
    for variable in homes.iter().filter(|variable| *variable != "ZDOTDIR") {
        env.remove(variable);
        env.remove(&ours_for(variable));
    }
    for variable in registry::built_in().into_iter().filter_map(|provider| cli(provider).facts().shells_variable()) {
        env.remove(&ours_for(variable));
    }
    // With one of ours, a wrapper script that names the CLI would start itself again.
    env.retain(|name, body| !(name.starts_with(BASH_FUNCTION) && calls_us(body)));
    let is_ours = env.get("ZDOTDIR").is_some_and(|folder| Path::new(folder).ends_with(FOLDER));
    if let Some(users) = env.remove(USERS_ZDOTDIR)
        && is_ours
    {
        if users.is_empty() {
            env.remove("ZDOTDIR");
        } else {
            env.insert("ZDOTDIR".into(), users);
        }
    }
    if let Some(folders) = env.get_mut(DATA_FOLDERS) {
        let is_users = |folder: &&str| !Path::new(folder).ends_with(Path::new("orca-tui").join(FOLDER));
        *folders = folders.split(':').filter(is_users).collect::<Vec<_>>().join(":");
    }
    if env.get("PROMPT_COMMAND").is_some_and(|command| command.starts_with(SAVE_STATUS)) {
        env.remove("PROMPT_COMMAND");
    }
}
