//! Codex's command line.

use crate::agents::arguments::{Arguments, Grammar, Resume, Word, listed};

const GRAMMAR: Grammar = Grammar {
    switches: "--strict-config --cloud --oss --approve-for-me --dangerously-bypass-approvals-and-sandbox --yolo --full-auto \
        --dangerously-bypass-hook-trust --worktree --search --no-alt-screen --no-daemon -h --help -V --version --last \
        --all --include-non-interactive --skip-git-repo-check --json --ephemeral",
    one_value: "-c --config --enable --disable --remote --remote-auth-token-env --env -m --model --local-provider -p \
        --profile -s --sandbox -C --cd --add-dir -a --ask-for-approval",
    optional_value: "",
    many_values: "-i --image",
};
const SUBCOMMANDS: &str = "agents exec e review login logout mcp mcp-server plugin app-server remote-control completion \
    update doctor sandbox debug queue archive delete migrate-rollouts migrate-nfs-db unarchive exec-server features \
    apply cloud help";
const NO_SESSION: &str = "-h --help -V --version --remote --cloud";

pub fn read(args: &[String]) -> Arguments {
    let mut read = Arguments::default();
    let mut plain = Vec::new();
    let mut last = false;
    let mut picker_flags = Vec::new();
    for word in GRAMMAR.split(args) {
        match word {
            Word::Plain(text) => plain.push(text),
            Word::Flag("--last", ..) => last = true,
            Word::Flag("--no-daemon", ..) => {}
            Word::Flag("-C" | "--cd", folder, _) => read.cwd = folder.map(Into::into),
            Word::Flag("--all" | "--include-non-interactive", _, words) => picker_flags.extend_from_slice(words),
            Word::Flag("-i" | "--image" | "--worktree", _, words) => read.first_flags.extend_from_slice(words),
            Word::Flag(name, value, words) => {
                match name {
                    "-m" | "--model" => read.choice.model = value.map(Into::into),
                    "-c" | "--config" => {
                        if let Some(effort) = value.and_then(|setting| setting.strip_prefix("model_reasoning_effort="))
                        {
                            read.choice.effort = Some(effort.trim_matches('"').into());
                        }
                    }
                    _ => {}
                }
                read.passes_through |= listed(NO_SESSION, name);
                read.flags.extend_from_slice(words);
            }
        }
    }
    let mut plain = plain.into_iter().peekable();
    read.passes_through |= plain.peek().is_some_and(|first| listed(SUBCOMMANDS, first));
    plain.next_if(|first| matches!(*first, "exec" | "e"));
    if let Some(verb) = plain.next_if(|first| matches!(*first, "resume" | "fork")) {
        read.fork = verb == "fork";
        let which = if last { None } else { plain.next() };
        read.resume = resume(verb, which, last, picker_flags);
    }
    read.prompt = plain.next().map(String::from);
    read
}

/// What `resume` or `fork` asks for. `which` is an id, or a name that only the CLI can look up.
fn resume(verb: &str, which: Option<&str>, last: bool, picker_flags: Vec<String>) -> Resume {
    if let Some(which) = which
        && uuid::Uuid::try_parse(which).is_ok()
        && let Ok(id) = which.parse()
    {
        return Resume::Id(id);
    }
    if last && picker_flags.is_empty() {
        return Resume::Latest;
    }
    let mut words = vec![verb.to_owned()];
    if let Some(which) = which {
        words.push(which.into());
    }
    if last {
        words.push("--last".into());
    }
    words.extend(picker_flags);
    Resume::Picker(words)
}

/// The same wishes, as the settings that `app-server` takes in place of flags. An error is a flag that has none.
pub fn for_app_server(flags: &[String]) -> Result<Vec<String>, &str> {
    let mut passed = Vec::new();
    let mut settings = Vec::new();
    let mut folders = Vec::new();
    for word in GRAMMAR.split(flags) {
        let Word::Flag(name, value, words) = word else { continue };
        let value = value.unwrap_or_default();
        match name {
            "-c" | "--config" | "--enable" | "--disable" | "--strict-config" => passed.extend_from_slice(words),
            "-m" | "--model" => settings.push(("model", value)),
            "-a" | "--ask-for-approval" => settings.push(("approval_policy", value)),
            "-s" | "--sandbox" => settings.push(("sandbox_mode", value)),
            "--search" => settings.push(("web_search", "live")),
            "--full-auto" => settings.extend([("approval_policy", "on-request"), ("sandbox_mode", "workspace-write")]),
            "--yolo" | "--dangerously-bypass-approvals-and-sandbox" => {
                settings.extend([("approval_policy", "never"), ("sandbox_mode", "danger-full-access")]);
            }
            "--add-dir" => folders.push(value),
            "--no-alt-screen" => {}
            _ => return Err(name),
        }
    }
    for (name, value) in settings {
        passed.extend(["-c".into(), format!("{name}={}", toml::Value::from(value))]);
    }
    if !folders.is_empty() {
        passed.extend(["-c".into(), format!("sandbox_workspace_write.writable_roots={}", toml::Value::from(folders))]);
    }
    Ok(passed)
}
