//! Codex's command line. The lists come from the help, the completions and trials of 0.177.3, and include what is hidden.

use crate::agents::arguments::{Arguments, Grammar, PossibleSubcommand, Resume, Word, conversation_id, listed};

/// The flags of `exec` are here too, since it can name a conversation that is kept.
pub(super) const GRAMMAR: Grammar = Grammar {
    switches: "--all --approve-for-me --cloud --dangerously-bypass-approvals-and-sandbox \
        --dangerously-bypass-hook-trust --ephemeral --full-auto -h --help --ignore-rules --ignore-user-config \
        --include-non-interactive --json --last --no-alt-screen --no-daemon --not-so-yolo --oss --search \
        --skip-git-repo-check --strict-config --trust -V --version --worktree --yolo",
    one_value: "--add-dir -a --ask-for-approval -C --cd --color -c --config --cyber-access-program --disable --enable \
        --env --local-provider -m --model -o --output-last-message --output-schema -p --profile --remote \
        --remote-auth-token-env -s --sandbox --thread-source",
    optional_value: "",
    many_values: "-i --image",
    // The last line has those of earlier releases.
    subcommands: "agents app-server archive completion debug delete doctor e exec exec-server execpolicy features fork \
        git-credential help login logout mcp migrate-nfs-db migrate-rollouts plugin queue remote-control \
        responses-api-proxy resume review sandbox tcp-tunnel unarchive update \
        a app apply cloud cloud-tasks mcp-server stdio-to-uds",
    short_joiner: "=",
};
const NO_SESSION: &str = "-h --help -V --version --remote --cloud";
const FIRST_START_ONLY: &str = "-i --image --worktree";
/// With one of these, the CLI has to choose the conversation itself.
const WIDER_CHOICE: &str = "--all --include-non-interactive";
const REPEATABLE: &str = "-c --config --enable --disable --add-dir -i --image";
const SYNONYMS: [&str; 4] = ["-m --model", "-p --profile", "-s --sandbox", "-a --ask-for-approval"];
/// Each of these sets both the sandbox and the approvals.
const PRESETS: &str = "--yolo --dangerously-bypass-approvals-and-sandbox --approve-for-me --not-so-yolo";
const PERMISSIONS: &str = "-s --sandbox -a --ask-for-approval";

/// The `resume` or `fork` of a command line.
#[derive(Clone, Copy)]
struct Verb<'a> {
    place: usize,
    name: &'a str,
}

pub fn read(typed: &[String]) -> Arguments {
    let args = GRAMMAR.separated(typed);
    let words = GRAMMAR.split(&args);
    // After `--`, no word is a subcommand.
    let dashes = GRAMMAR.split_at_dashes(&args).0.len();
    let mut plain = plain_words(&words).peekable();
    let mut next_command = |names| plain.next_if(|&(place, text)| place < dashes && listed(names, text));

    let mut read = Arguments { passes_through: next_command("exec e").is_some(), ..Arguments::default() };
    let verb = next_command("resume fork").map(|(place, name)| Verb { place, name });
    if verb.is_none() {
        read.passes_through |= next_command(GRAMMAR.subcommands).is_some();
    }
    let mut taken = read_flags(&words, verb, &mut read);
    if let Some(verb) = verb {
        read.fork = verb.name == "fork";
        let last = words.iter().position(|word| matches!(word, Word::Flag("--last", ..)));
        let which = if last.is_some() { None } else { plain.next() };
        read.resume = resume(verb, which.map(|(_, text)| text), &words);
        taken.push(verb.place);
        if !matches!(read.resume, Resume::Picker(_)) {
            taken.extend(last.or(which.map(|(place, _)| place)));
        }
    }
    if let Some((place, text)) = plain.next() {
        read.prompt = Some(text.into());
        if verb.is_none() && place < dashes {
            read.possible_subcommand = PossibleSubcommand::named(text, typed);
        }
    }
    read.words = if taken.is_empty() { typed.into() } else { GRAMMAR.without(&args, &taken) };
    if let (Some(verb), Resume::Picker(_)) = (verb, &read.resume) {
        // So that the user's flags and ours are on one side of it.
        read.words.insert(0, verb.name.into());
    }
    read
}

fn plain_words<'a>(words: &[Word<'a>]) -> impl Iterator<Item = (usize, &'a str)> {
    words.iter().enumerate().filter_map(|(place, word)| match word {
        Word::Plain(text) => Some((place, *text)),
        Word::Flag(..) => None,
    })
}

/// Returns the places of those that the CLI is not to get.
fn read_flags(words: &[Word<'_>], verb: Option<Verb<'_>>, read: &mut Arguments) -> Vec<usize> {
    let mut taken = Vec::new();
    let mut repeated = Vec::new();
    for (place, word) in words.iter().enumerate() {
        let Word::Flag(name, value, group) = *word else { continue };
        // On one side of the verb, the two would be refused, or the looser would win.
        if let Some(verb) = verb
            && place < verb.place
            && words[verb.place..].iter().any(|later| overrides(later, name))
        {
            taken.push(place);
            continue;
        }
        match name {
            "--no-daemon" => taken.push(place),
            "-C" | "--cd" if value.is_some() => {
                read.cwd = value.map(Into::into);
                taken.push(place);
            }
            _ if name == "--last" || listed(WIDER_CHOICE, name) => {}
            _ if listed(FIRST_START_ONLY, name) => read.first_flags.extend_from_slice(group),
            _ => repeated.push(word),
        }
        read.passes_through |= listed(NO_SESSION, name);
        if listed("-m --model", name) {
            read.choice.model = value.map(Into::into);
        }
        if listed("-c --config", name)
            && let Some(effort) = value.and_then(|setting| setting.strip_prefix("model_reasoning_effort="))
        {
            read.choice.effort = Some(effort.trim_matches('"').into());
        }
    }
    read.flags = GRAMMAR.to_repeat(&repeated);
    taken
}

/// The CLI refuses a flag that is given twice.
pub fn join(earlier: &[String], later: &[String]) -> Vec<String> {
    let earlier = GRAMMAR.separated(earlier);
    let separated = GRAMMAR.separated(later);
    let later_words = GRAMMAR.split(&separated);
    let mut taken = Vec::new();
    for (place, word) in GRAMMAR.split(&earlier).iter().enumerate() {
        if let Word::Flag(name, ..) = word
            && later_words.iter().any(|later| overrides(later, name))
        {
            taken.push(place);
        }
    }
    [&GRAMMAR.without(&earlier, &taken), later].concat()
}

/// Whether a later flag takes the place of an earlier one.
fn overrides(later: &Word<'_>, earlier: &str) -> bool {
    let Word::Flag(later, ..) = *later else { return false };
    let is_same = later == earlier || SYNONYMS.iter().any(|names| listed(names, later) && listed(names, earlier));
    let sets_permissions = |name| listed(PRESETS, name) || listed(PERMISSIONS, name);
    (is_same && !listed(REPEATABLE, earlier))
        || (listed(PRESETS, earlier) && sets_permissions(later))
        || (listed(PRESETS, later) && sets_permissions(earlier))
}

/// What the verb asks for. `which` is an id, or a name that only the CLI can look up.
fn resume(verb: Verb<'_>, which: Option<&str>, words: &[Word<'_>]) -> Resume {
    if let Some(id) = which.and_then(conversation_id) {
        return Resume::Id(id);
    }
    let mut picker = vec![verb.name.to_owned()];
    picker.extend(which.map(String::from));
    for word in words {
        if let Word::Flag(name, ..) = *word
            && (name == "--last" || listed(WIDER_CHOICE, name))
        {
            picker.push(name.into());
        }
    }
    if picker[1..] == ["--last"] { Resume::Latest } else { Resume::Picker(picker) }
}

/// What a command line says about the config that it runs with.
#[derive(Default)]
pub struct ConfigChoice<'a> {
    pub profile: Option<&'a str>,
    /// The model provider that a flag asks for.
    pub provider: Option<&'a str>,
    pub ignores_files: bool,
}

pub fn config_choice(args: &[String]) -> ConfigChoice<'_> {
    let mut choice = ConfigChoice::default();
    for word in GRAMMAR.split(args) {
        match word {
            Word::Flag("-p" | "--profile", name, _) => choice.profile = name,
            Word::Flag("--oss", ..) => choice.provider = Some("oss"),
            Word::Flag("--ignore-user-config", ..) => choice.ignores_files = true,
            Word::Flag("-c" | "--config", Some(setting), _) => {
                if let Some((key, name)) = setting.split_once('=')
                    && key.trim() == "model_provider"
                {
                    choice.provider = Some(name.trim().trim_matches(['"', '\'']));
                }
            }
            _ => {}
        }
    }
    choice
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
