//! The conditions of a tmux config that can be decided with no shell.

use std::path::Path;

use regex_lite::Regex;

use crate::config::expand_home;
use crate::host::programs;
use crate::protocol::Env;
use crate::tmux::{self, Format, Values};

const NEEDS_SHELL: &str = "it depends on a shell command, and the importer runs none; copy the branch that you want";

/// What is the same whenever tmux reads a file on this machine.
struct Constants<'a>(&'a Env);

impl Values for Constants<'_> {
    fn value(&self, name: &str) -> Option<String> {
        let host = crate::host::process::host_name;
        match name {
            "version" => Some(tmux::VERSION.into()),
            "host" => Some(host()),
            "host_short" => host().split('.').next().map(String::from),
            _ if name.chars().all(|c| c.is_ascii_uppercase() || c == '_') => {
                Some(self.0.get(name).cloned().unwrap_or_default())
            }
            _ => None,
        }
    }
}

pub fn of_format(text: &str, env: &Env) -> Result<bool, String> {
    let format = Format::parse(text)?;
    let constants = Constants(env);
    if let Some(name) = format.variables().into_iter().find(|name| constants.value(name).is_none()) {
        return Err(format!("it depends on #{{{name}}}, which is not known as the file is read"));
    }
    if text.contains("#(") {
        return Err(NEEDS_SHELL.into());
    }
    Ok(tmux::is_true(&format.text(&constants)))
}

/// Knows the usual tests for a file, a program, the system and tmux's version.
pub fn of_shell(line: &str, env: &Env, home: &Path) -> Result<bool, String> {
    let bare = line.replace(['"', '\''], "");
    let captures = |pattern: &str| {
        let found = Regex::new(&format!("^ *(?:{pattern}) *$")).ok()?.captures(&bare)?;
        Some(found.iter().skip(1).flatten().map(|part| part.as_str().to_owned()).collect::<Vec<_>>())
    };
    let system = if cfg!(target_os = "macos") { "Darwin" } else { "Linux" };
    if let Some([not, kind, path]) =
        captures(r"(?:test|\[) (! |)-([defr]) ((?:/|~/|\$HOME/)[^ $*`;&|]+)(?: \])?").as_deref()
    {
        let path = expand_home(path.replacen("$HOME", "~", 1).as_ref(), home);
        let holds = match kind.as_str() {
            "d" => path.is_dir(),
            "f" => path.is_file(),
            _ => path.exists(),
        };
        return Ok(holds == not.is_empty());
    }
    if let Some([name]) =
        captures(r"(?:command -v|which|type|hash) ([\w.-]+)(?: *[12&]?> ?(?:/dev/null|&1))*").as_deref()
    {
        return Ok(programs::find(name, env, home).is_some());
    }
    if let Some([kind, word]) = captures(r"(?:test|\[) -([zn]) ?([\w/.:-]*)(?: \])?").as_deref() {
        return Ok(word.is_empty() == (kind == "z"));
    }
    let of_system =
        r"uname(?: -s)? \| grep -q (Darwin|Linux)|(?:test|\[\[?) \$\(uname(?: -s)?\) ==? (Darwin|Linux)(?: \]\]?)?";
    if let Some([name]) = captures(of_system).as_deref() {
        return Ok(name == system);
    }
    if let Some([operator, version]) =
        captures(r"\[ \$\(echo .*(?i:version).* (<|>=) (\d\.\d) \| bc\) = 1 \]").as_deref()
    {
        return Ok((tmux::VERSION < version.as_str()) == (operator == "<"));
    }
    if bare == "tmux -V" || bare == "true" || bare == "false" {
        return Ok(bare != "false");
    }
    Err(NEEDS_SHELL.into())
}
