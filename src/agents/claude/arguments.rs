//! Claude Code's command line.

use crate::agents::arguments::{Arguments, Grammar, Resume, Word, listed};

const GRAMMAR: Grammar = Grammar {
    switches: "--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --bg --background --bare \
        --brief --chrome -c --continue --dangerously-skip-permissions --desktop --disable-slash-commands \
        --exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text -h --help --ide \
        --include-hook-events --include-partial-messages --no-chrome --no-session-persistence -p --print \
        --replay-user-messages --restricted --safe-mode --strict-mcp-config --tmux --verbose -v --version",
    one_value: "--agent --agents --append-system-prompt --autocompact --debug-file --effort --environment \
        --fallback-model --input-format --json-schema --max-budget-usd --model -n --name --output-format \
        --permission-mode --permission-prompts --plugin-dir --plugin-url --remote-control-session-name-prefix \
        --session-id --setting-sources --settings --system-prompt --system-prompt-snapshot",
    optional_value: "--cloud -d --debug --from-pr --prompt-suggestions --remote-control -r --resume --teleport -w --worktree",
    many_values: "--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file \
        --mcp-config --tools",
};
const SUBCOMMANDS: &str = "accept-program agents attach auth auto-mode config doctor gateway import install logs mcp \
    plugin plugins purge respawn rm setup-token stop kill ultrareview update upgrade";
const NO_SESSION: &str = "-p --print -h --help -v --version --bg --background --cloud --desktop";

pub fn read(args: &[String]) -> Arguments {
    let mut read = Arguments::default();
    for word in GRAMMAR.split(args) {
        match word {
            Word::Plain(text) if read.prompt.is_none() => {
                read.passes_through |= listed(SUBCOMMANDS, text);
                read.prompt = Some(text.into());
            }
            // The CLI takes only the first, but more would become the prompt of a later start.
            Word::Plain(_) => {}
            Word::Flag("-r" | "--resume", value, words) => {
                let id = value.filter(|id| uuid::Uuid::try_parse(id).is_ok()).and_then(|id| id.parse().ok());
                read.resume = id.map_or(Resume::Picker(words.into()), Resume::Id);
            }
            Word::Flag("--from-pr" | "--teleport", _, words) => read.resume = Resume::Picker(words.into()),
            Word::Flag("-c" | "--continue", ..) => read.resume = Resume::Latest,
            Word::Flag("--fork-session", ..) => read.fork = true,
            Word::Flag("--session-id", value, _) => read.fresh_id = value.and_then(|id| id.parse().ok()),
            Word::Flag("-w" | "--worktree" | "--tmux" | "--file", _, words) => {
                read.first_flags.extend_from_slice(words);
            }
            Word::Flag(name, value, words) => {
                match name {
                    "--model" => read.choice.model = value.map(Into::into),
                    "--effort" => read.choice.effort = value.map(Into::into),
                    _ => {}
                }
                read.passes_through |= listed(NO_SESSION, name);
                read.flags.extend_from_slice(words);
            }
        }
    }
    if read.fork
        && let Resume::Picker(words) = &mut read.resume
    {
        words.push("--fork-session".into());
    }
    read
}

/// The value of the last `--settings`, which is the one that counts, and the other flags.
pub fn without_settings(flags: &[String]) -> (Option<&str>, Vec<String>) {
    let mut settings = None;
    let mut others = Vec::new();
    for word in GRAMMAR.split(flags) {
        match word {
            Word::Flag("--settings", value, _) => settings = value,
            Word::Flag(_, _, words) => others.extend_from_slice(words),
            Word::Plain(text) => others.push(text.into()),
        }
    }
    (settings, others)
}
