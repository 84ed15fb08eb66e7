//! Gemini CLI's variables, the entries of its home, and its command line. They are those of 0.72.0.

use crate::agents::abilities::Ability;
use crate::agents::arguments::{Flagged, Grammar, PlainWord, conversation_id};
use crate::agents::facts::{Class, CliFacts, Entries, FreshId, Leeway, Package, StateSource, Way};
use crate::protocol::Provider;

pub const STORE: &str = "tmp";
pub const SETTINGS: &str = "settings.json";
pub const TRUSTED_FOLDERS: &str = "trustedFolders.json";

pub const FACTS: CliFacts = CliFacts {
    provider: Provider::built_in("gemini"),
    program: Some("gemini"),
    lacks: &[
        (
            Ability::Move,
            "as it starts, it sends an earlier conversation to be summarised on its present login, so its accounts share none",
        ),
        (Ability::Fork, "it has no flag for that"),
        (Ability::Usage, "it has no way to ask"),
        (Ability::Images, "it attaches only files that are in its own folders"),
        (Ability::Chat, "its structured protocol is not spoken here"),
    ],
    state_source: StateSource::HooksAndScreen,
    // It stands in for the user's home folder.
    home_variable: "GEMINI_CLI_HOME",
    default_folder: Some(""),
    inner_folder: ".gemini",
    login_file: Some("google_accounts.json"),
    credentials: &["GEMINI_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"],
    redirections: &[
        // A Google sign-in falls back on it, unasked, when the home's own login is missing or has lapsed.
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GOOGLE_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_VERTEX_BASE_URL",
        "GOOGLE_GENAI_USE_GCA",
        "GOOGLE_GENAI_USE_VERTEXAI",
        "GEMINI_CLI_USE_COMPUTE_ADC",
        "GEMINI_CLI_AUTH_OVERRIDE",
        "GEMINI_CLI_CUSTOM_HEADERS",
        "GEMINI_DEFAULT_AUTH_TYPE",
        "CODE_ASSIST_ENDPOINT",
    ],
    process_variables: &["GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_WORKTREE_HANDLED", "ORCA_GEMINI_*"],
    store: &[STORE],
    entries: &[
        Entries {
            class: Class::Login,
            way: Way::Unlinked,
            names: &[
                ".env",
                "oauth_creds.json",
                "google_accounts.json",
                "gemini-credentials.json",
                "*-oauth-tokens.json",
                "cli-browser-profile",
            ],
        },
        // It says how its home signs in, so each account has a copy.
        Entries { class: Class::Settings, way: Way::Unlinked, names: &["settings.json*"] },
        // Gemini would replace a link to it, so it is told the path.
        Entries { class: Class::Settings, way: Way::Unlinked, names: &[TRUSTED_FOLDERS] },
        Entries { class: Class::Settings, way: Way::File, names: &["GEMINI.md"] },
        Entries { class: Class::Settings, way: Way::Folder, names: &["extensions", "policies", "acknowledgments"] },
        Entries {
            class: Class::Settings,
            way: Way::IfPresent,
            names: &[
                "*.md",
                "agents",
                "commands",
                "hooks",
                "keybindings.json",
                "mcp-server-enablement.json",
                "policy_integrity.json",
                "skills",
                "trusted_hooks.json",
            ],
        },
        Entries { class: Class::Conversations, way: Way::Unlinked, names: &[STORE, "history", "projects.json"] },
        Entries {
            class: Class::Private,
            way: Way::Unlinked,
            names: &[
                "*.lock",
                "*.tmp",
                "bin",
                "extension_integrity.json",
                "installation_id",
                "integrity.key",
                "state.json*",
                "whisper_models",
            ],
        },
    ],
    leeway_flags: |leeway| match leeway {
        Leeway::Read => &["--approval-mode=plan"],
        Leeway::Edit => &["--approval-mode=auto_edit"],
        Leeway::Anything => &["--approval-mode=yolo"],
    },
    // Or it would ask whether to trust the folder of the sign-in from then on.
    sign_in: &["--skip-trust"],
    // Both of its flags refuse an id that was given once and had no turn.
    fresh_id: FreshId::Once,
    needs_pause_before_enter: true,
    quitting_words: &["exit", "quit"],
    package: Some(Package { name: "@google/gemini-cli", tested_version: "0.72.0" }),
    ..CliFacts::UNKNOWN
};

pub const COMMAND_LINE: Flagged = Flagged {
    grammar: Grammar {
        switches: "--accept-raw-output-risk --acp -d --debug --experimental-acp -h --help --ignore-env -l \
            --list-extensions --list-models --list-sessions --raw-output -s --sandbox --screen-reader --skip-trust -v \
            --version -y --yolo",
        one_value: "--admin-policy --allowed-mcp-server-names --allowed-tools --approval-mode --delete-session -e \
            --extensions -i --include-directories -m --model -o --output-format --policy -p --prompt \
            --prompt-interactive --session-file --session-id",
        optional_value: "-r --resume -w --worktree",
        many_values: "",
        subcommands: "extension extensions gemma hook hooks mcp models skill skills",
        short_joiner: "=",
    },
    plain_word: PlainWord::Prompt,
    no_session: "--acp --delete-session --experimental-acp -h --help -l --list-extensions --list-models \
        --list-sessions -p --prompt -v --version",
    prompt: "-i --prompt-interactive",
    resume: "-r --resume --session-file",
    latest: "",
    fresh_id: "--session-id",
    fork: "",
    folder: "",
    first_start_only: "-w --worktree",
    model: "-m --model",
    id_in: conversation_id,
};
