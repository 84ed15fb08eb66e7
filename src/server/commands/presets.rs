//! `--preset`: what a command line leaves out is taken from the config.

use crate::agents::cli;
use crate::config::Config;
use crate::protocol::command::LaunchArgs;
use crate::protocol::{Env, Failure, nearest};

/// The launch with its preset's settings filled in, and the variables that the preset gives it.
pub fn fill_in(given: LaunchArgs, config: &Config) -> Result<(LaunchArgs, Env), Failure> {
    let Some(name) = &given.preset else { return Ok((given, Env::new())) };
    let Some(spec) = config.presets.get(name) else {
        let advice = match nearest(name, config.presets.keys().map(String::as_str)) {
            Some(nearest) => format!("did you mean {nearest:?}?"),
            None => "add it under [presets] in the config, and run \"orca-tui config reload\"".into(),
        };
        return Err(Failure::usage(format!("there is no preset {name:?}; {advice}")));
    };
    let preset = spec.get_ref().launch();
    let is_for_command = spec.get_ref().has_command();
    if given.agent.is_some_and(|agent| is_for_command || preset.agent.is_some_and(|own| own != agent)) {
        let own = preset.agent.as_ref().map_or("a command", |agent| agent.name());
        return Err(Failure::usage(format!("the preset {name:?} is for {own}; choose another, or no other agent")));
    }
    let agent = given.agent.or(preset.agent);
    let words = match agent {
        Some(provider) => cli(provider).join_arguments(&preset.words, &given.words),
        None if !is_for_command && !preset.words.is_empty() => {
            return Err(Failure::usage(format!("the preset {name:?} names no agent; add --agent")));
        }
        None if given.words.is_empty() => preset.words,
        None => given.words,
    };
    let env = spec.get_ref().env.clone();
    if given.is_from_form {
        return Ok((LaunchArgs { words, ..given }, env));
    }
    let launch = LaunchArgs {
        agent,
        words,
        cwd: given.cwd.or(preset.cwd),
        name: given.name.or(preset.name),
        account: given.account.or(preset.account),
        keep: given.keep || preset.keep,
        mode: if given.mode.asked().is_some() { given.mode } else { preset.mode },
        worktree: given.worktree.or(preset.worktree),
        base: given.base.or(preset.base),
        prompt: given.prompt.or(preset.prompt),
        ..given
    };
    Ok((launch, env))
}
