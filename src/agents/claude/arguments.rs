//! Claude Code's command line. The lists come from the program text and trials of 2.1.358, and include what is hidden.

use crate::agents::arguments::{Arguments, Grammar, PossibleSubcommand, Resume, Word, conversation_id, listed};

pub(super) const GRAMMAR: Grammar = Grammar {
    switches: "--agents-view-if-allowed --allow-account-switch --allow-dangerously-skip-permissions \
        --allow-other-models --await-claim --await-initialize --ax-screen-reader --background --bare --bg --brief \
        --chrome -c --continue --dangerously-skip-permissions --debug-to-stderr --deep-link-origin --desktop \
        --disable-slash-commands --enable-auth-status --enable-auto-mode --exclude-dynamic-system-prompt-sections \
        --fork-session --forward-subagent-text -h --help --hold-repository-while-parked --host-auth-is-org-sign-in \
        --ide --ignore-persisted-trust --include-hook-events --include-partial-messages --include-unsupported-models \
        --init --init-only --maintenance --managed-settings-in-initialize --no-chrome --no-session-persistence \
        --plan-mode-required -p --print --replay-user-messages --reply-on-resume --restricted --safe-mode \
        --self-hosted-runner-wizard --session-mirror --stand-in-rules-from-checkout --strict-mcp-config --tmux \
        --verbose -v -V --version",
    one_value: "--advisor --agent --agent-color --agent-id --agent-name --agent-type --agents \
        --append-subagent-system-prompt --append-subagent-system-prompt-file --append-system-prompt \
        --append-system-prompt-file --attach-serve --autocompact --client-data-url --correlation-id --debug-file \
        --deep-link-cwd-b64 --deep-link-last-fetch --deep-link-repo --effort --environment --fallback-model \
        --fast-mode --forward-home-settings --inherit-permission-mode --initialize-fields --input-format \
        --instruction-dirs --json-schema --launch-model-request --lead-shell-folder --lead-verify-key \
        --managed-settings --max-budget-usd --max-thinking-tokens --max-turns --messaging-socket-path --metadata \
        --model -n --name --on-branch --output-format --parent-session-id --permission-mode --permission-prompt-tool \
        --permission-prompts --plan-mode-instructions --plugin-dir --plugin-dir-no-mcp --plugin-url --pool --prefill \
        --prefill-b64 --proactivity --project-config-root --ref --remote-control-session-name-prefix \
        --resume-drops-turn --resume-session-at --rewind-files --runner-declares --sdk-url --session-began-as-copy \
        --session-id --setting-sources --settings --system-prompt --system-prompt-file \
        --system-prompt-snapshot --task-budget --team-name --teammate-mode --thinking --thinking-display \
        --tree-ready-file --watch-artifact --watch-artifact-no-autoreact --workload",
    optional_value: "--cloud -d --debug --from-pr --prompt-suggestions --rc --remote --remote-control -r --resume \
        --teleport -w --worktree",
    many_values: "--add-dir --allowedTools --allowed-tools --betas --channels --checkout-stand-in \
        --dangerously-load-development-channels --disallowedTools --disallowed-tools --file --mcp-config --tools",
    // The last line has those of earlier releases.
    subcommands: "accept-program agents attach auth auto-mode doctor edit-hook gateway import import-conversations \
        install kill logs mcp plugin plugins project purge respawn rm sandbox setup-token stop ultrareview update \
        upgrade workspace-trust \
        config migrate-installer",
    short_joiner: "",
};
/// Subcommands only as the first word. After a flag, the CLI takes them for a prompt.
const LEADING_SUBCOMMANDS: &str =
    "bridge daemon rc remote remote-control self-hosted-agent-proxy self-hosted-runner sync";
/// The CLI looks past this flag for those, since many users have it in an alias.
const ALIAS_FLAG: &str = "--dangerously-skip-permissions";
const NO_SESSION: &str = "--args-from-env --attach-serve --background --bg --bg-pty-host --bg-spare \
    --check-settings-text --chrome-native-host --claude-in-chrome-mcp --cloud --copy-git-index --daemon-worker \
    --desktop --environment --eval-mock-server --handle-uri -h --help --init-only --pool --preload -p --print \
    --print-signed-cache-roots --rc-folder-check --remote --rewind-files --run-setup-script --sdk-url \
    --settings-schema --update --upgrade -v -V --version --voice-call-helper";
const FIRST_START_ONLY: &str = "--deep-link-cwd-b64 --deep-link-last-fetch --deep-link-origin --deep-link-repo --file \
    --init --maintenance --prefill --prefill-b64 --reply-on-resume --resume-drops-turn --resume-session-at \
    --session-id --tmux -w --worktree";
const CHOOSES_CONVERSATION: &str = "-c --continue -r --resume --from-pr --teleport --fork-session";

pub fn read(typed: &[String]) -> Arguments {
    let args = GRAMMAR.separated(typed);
    let words = GRAMMAR.split(&args);
    let mut read =
        Arguments { passes_through: has_leading_subcommand(typed), resume: resume(&words), ..Arguments::default() };
    let mut taken = Vec::new();
    let mut repeated = Vec::new();
    for (place, word) in words.iter().enumerate() {
        match *word {
            Word::Plain(text) if read.prompt.is_none() => {
                read.passes_through |= listed(GRAMMAR.subcommands, text);
                read.prompt = Some(text.into());
                read.possible_subcommand = PossibleSubcommand::named(text, typed);
            }
            Word::Plain(_) => {}
            Word::Flag(name, ..) if listed(CHOOSES_CONVERSATION, name) => {
                read.fork |= name == "--fork-session";
                if !matches!(read.resume, Resume::Picker(_)) {
                    taken.push(place);
                }
            }
            // With a resume it names the fork, which the CLI then reports.
            Word::Flag("--session-id", Some(id), _) if read.resume == Resume::No && conversation_id(id).is_some() => {
                read.fresh_id = conversation_id(id);
                taken.push(place);
            }
            Word::Flag(name, _, group) if listed(FIRST_START_ONLY, name) => read.first_flags.extend_from_slice(group),
            Word::Flag(name, value, _) => {
                match name {
                    "--model" => read.choice.model = value.map(Into::into),
                    "--effort" => read.choice.effort = value.map(Into::into),
                    _ => {}
                }
                read.passes_through |= listed(NO_SESSION, name);
                repeated.push(word);
            }
        }
    }
    read.flags = GRAMMAR.to_repeat(&repeated);
    read.words = if taken.is_empty() { typed.into() } else { GRAMMAR.without(&args, &taken) };
    if read.fork
        && let Resume::Picker(picker) = &mut read.resume
    {
        picker.push("--fork-session".into());
    }
    read
}

fn has_leading_subcommand(typed: &[String]) -> bool {
    typed.iter().find(|word| *word != ALIAS_FLAG).is_some_and(|word| listed(LEADING_SUBCOMMANDS, word))
}

/// `--continue` wins over the others, wherever it stands.
fn resume(words: &[Word<'_>]) -> Resume {
    let mut resume = Resume::No;
    for word in words {
        match *word {
            Word::Flag("-c" | "--continue", ..) => return Resume::Latest,
            Word::Flag("-r" | "--resume", value, group) => {
                resume = value.and_then(conversation_id).map_or(Resume::Picker(group.into()), Resume::Id);
            }
            Word::Flag("--from-pr" | "--teleport", _, group) => resume = Resume::Picker(group.into()),
            _ => {}
        }
    }
    resume
}

/// Whether the model is to be asked with no interface.
pub fn is_headless(typed: &[String]) -> bool {
    if has_leading_subcommand(typed) {
        return false;
    }
    let args = GRAMMAR.separated(typed);
    GRAMMAR.split(&args).iter().any(|word| matches!(word, Word::Flag("-p" | "--print" | "--bg" | "--background", ..)))
}

/// The value of the last `--settings`, which is the one that counts, and the other words.
pub fn without_settings(args: &[String]) -> (Option<&str>, Vec<String>) {
    let mut settings = None;
    let mut taken = Vec::new();
    for (place, word) in GRAMMAR.split(args).into_iter().enumerate() {
        if let Word::Flag("--settings", Some(value), _) = word {
            settings = Some(value);
            taken.push(place);
        }
    }
    (settings, GRAMMAR.without(args, &taken))
}
