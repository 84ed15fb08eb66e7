//! OpenCode's variables, the entries of its data folder, and its command line. They are those of 1.19.5.

use crate::agents::abilities::Ability;
use crate::agents::arguments::{Flagged, Grammar, PlainWord};
use crate::agents::facts::{Class, CliFacts, Entries, Imposed, Leeway, Package, StateSource, Way};
use crate::protocol::Provider;

pub const DATABASE: &str = "opencode.db";

pub const FACTS: CliFacts = CliFacts {
    provider: Provider::built_in("opencode"),
    program: Some("opencode"),
    lacks: &[(Ability::Usage, "it has no way to ask"), (Ability::Chat, "its structured protocol is not spoken here")],
    state_source: StateSource::Hooks,
    // Its settings are under XDG_CONFIG_HOME, and so the same on every account.
    home_variable: "XDG_DATA_HOME",
    shares_home_variable: true,
    default_folder: Some(".local/share"),
    inner_folder: "opencode",
    login_file: Some("auth.json"),
    credentials: &["OPENCODE_AUTH_CONTENT"],
    // A home's own login outranks a key of the same provider. With none, the shared choice of model would use the key.
    redirections: &[
        "OPENCODE_API_KEY",
        "OPENCODE_CONSOLE_TOKEN",
        "OPENCODE_DB",
        "ANTHROPIC_BASE_URL",
        "OPENAI_BASE_URL",
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
        "GOOGLE_GENERATIVE_AI_API_KEY",
        "AZURE_API_KEY",
        "AZURE_COGNITIVE_SERVICES_API_KEY",
        "OPENROUTER_API_KEY",
        "AI_GATEWAY_API_KEY",
        "XAI_API_KEY",
        "GROQ_API_KEY",
        "MISTRAL_API_KEY",
        "DEEPSEEK_API_KEY",
        "MOONSHOT_API_KEY",
        "KIMI_API_KEY",
        "ZHIPU_API_KEY",
        "MINIMAX_API_KEY",
        "DASHSCOPE_API_KEY",
        "CEREBRAS_API_KEY",
        "TOGETHER_API_KEY",
        "FIREWORKS_API_KEY",
        "DEEPINFRA_API_KEY",
        "COHERE_API_KEY",
        "NVIDIA_API_KEY",
        "OLLAMA_API_KEY",
        "BASETEN_API_KEY",
        "NEBIUS_API_KEY",
    ],
    process_variables: &["OPENCODE", "OPENCODE_PID", "OPENCODE_TERMINAL", "ORCA_USERS_DATA_HOME"],
    imposed: &[Imposed {
        sign: "OPENCODE_PID",
        settings: &["AGENT=1", "OPENCODE_TUI_CONFIG=*/orca-tui/*", "OPENCODE_CONFIG_CONTENT=*/agent-plugins/*"],
    }],
    store: &[DATABASE],
    entries: &[
        Entries { class: Class::Login, way: Way::Unlinked, names: &["auth.json*", "mcp-auth.json*", "account.json*"] },
        // SQLite follows the link, and keeps its journal beside the real file.
        Entries { class: Class::Conversations, way: Way::File, names: &[DATABASE] },
        Entries {
            class: Class::Conversations,
            way: Way::Folder,
            names: &["snapshot", "storage", "tool-output", "plans"],
        },
        // These are on record by their whole paths.
        Entries { class: Class::Conversations, way: Way::Unlinked, names: &["opencode*.db*", "worktree"] },
        Entries { class: Class::Private, way: Way::Unlinked, names: &["bin", "log", "repos"] },
    ],
    sign_in: &["auth", "login"],
    leeway_flags: |leeway| match leeway {
        Leeway::Read => &["--agent", "plan"],
        Leeway::Edit => &["--agent", "build"],
        Leeway::Anything => &["--auto"],
    },
    quitting_words: &["exit", "quit", ":q"],
    package: Some(Package { name: "opencode-ai", tested_version: "1.19.5" }),
    ..CliFacts::UNKNOWN
};

pub const COMMAND_LINE: Flagged = Flagged {
    grammar: Grammar {
        switches: "--auto -c --continue --dangerously-skip-permissions --fork -h --help --mdns --mini --no-replay \
            --print-logs --pure -v --version --yolo",
        one_value: "--agent --hostname --log-level --mdns-domain -m --model --port --prompt --replay-limit -s --session",
        optional_value: "",
        many_values: "--cors",
        subcommands: "acp agent attach auth completion console db debug export generate github import mcp models plug \
            plugin pr providers run serve session stats uninstall upgrade web",
        short_joiner: "=",
    },
    plain_word: PlainWord::Folder,
    no_session: "-h --help -v --version",
    prompt: "--prompt",
    resume: "-s --session",
    latest: "-c --continue",
    fresh_id: "",
    fork: "--fork",
    folder: "",
    first_start_only: "",
    model: "-m --model",
    id_in: |word| word.parse().ok(),
};
