//! Copilot's variables, the entries of its home, and its command line. They are those of 1.0.102.

use crate::agents::abilities::Ability;
use crate::agents::arguments::{Flagged, Grammar, PlainWord, conversation_id};
use crate::agents::facts::{Class, CliFacts, Entries, FreshId, Leeway, Package, StateSource, Way};
use crate::protocol::Provider;

pub const STORE: &str = "session-state";

pub const FACTS: CliFacts = CliFacts {
    provider: Provider::built_in("copilot"),
    program: Some("copilot"),
    lacks: &[
        (Ability::Fork, "it has no flag for that; use /fork inside it"),
        (Ability::Chat, "its structured protocol is not spoken here"),
    ],
    state_source: StateSource::HooksAndScreen,
    home_variable: "COPILOT_HOME",
    default_folder: Some(".copilot"),
    login_file: Some("config.json"),
    rewrites_login_file: true,
    // That of `gh`.
    borrows_login: true,
    borrowing_subcommands: &["init", "memories", "workflow"],
    credentials: &["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL"],
    redirections: &[
        "COPILOT_API_URL",
        "COPILOT_DEBUG_GITHUB_API_URL",
        "COPILOT_GH_HOST",
        "COPILOT_OFFLINE",
        "COPILOT_PROVIDER_API_KEY",
        "COPILOT_PROVIDER_API_KEY_COMMAND",
        "COPILOT_PROVIDER_BEARER_TOKEN",
        "COPILOT_PROVIDER_HEADERS",
        "COPILOT_PROVIDERS_CONFIG",
        "GITHUB_COPILOT_API_TOKEN",
    ],
    process_variables: &[
        "COPILOT_CLI",
        "COPILOT_CLI_BINARY_VERSION",
        "COPILOT_CLI_RESOLVED_DIST_DIR",
        "COPILOT_AGENT_SESSION_ID",
        "COPILOT_LOADER_PID",
        "COPILOT_RUN_APP",
    ],
    store: &[STORE],
    entries: &[
        // `config.json` has the trusted folders too, and with no keyring, the token.
        Entries {
            class: Class::Login,
            way: Way::Unlinked,
            names: &["config.json*", "providers.json", "mcp-oauth-config", "mcp-secrets"],
        },
        Entries { class: Class::Settings, way: Way::File, names: &["settings.json"] },
        Entries {
            class: Class::Settings,
            way: Way::Folder,
            names: &["agents", "ide", "installed-plugins", "plugin-data", "skills"],
        },
        Entries {
            class: Class::Settings,
            way: Way::IfPresent,
            names: &[
                "*.md",
                "extensions",
                "hooks",
                "instructions",
                "keybindings.json",
                "lsp-config.json",
                "mcp-config.json",
                "permissions-config.json",
            ],
        },
        Entries { class: Class::Conversations, way: Way::Folder, names: &[STORE] },
        // An index of them, which it makes anew.
        Entries { class: Class::Private, way: Way::Unlinked, names: &["session-store.db*"] },
        Entries {
            class: Class::Private,
            way: Way::Unlinked,
            names: &["*.lock", "*-state", "*-state.json", "crash-context*", "logs", "pkg", "restart", "servers"],
        },
    ],
    sign_in: &["login"],
    leeway_flags: |leeway| match leeway {
        Leeway::Read => &["--plan"],
        Leeway::Edit => &["--allow-tool=write"],
        Leeway::Anything => &["--allow-all"],
    },
    fresh_id: FreshId::Reusable,
    quitting_words: &["exit", "quit"],
    locks_earlier_conversations: true,
    package: Some(Package { name: "@github/copilot", tested_version: "1.0.102" }),
    ..CliFacts::UNKNOWN
};

pub const COMMAND_LINE: Flagged = Flagged {
    grammar: Grammar {
        switches: "--acp --allow-all --allow-all-mcp-server-instructions --allow-all-paths --allow-all-tools \
            --allow-all-urls --assisted-approval --autopilot --banner --continue --disable-builtin-mcps \
            --disable-client-telemetry --disallow-temp-dir --enable-all-github-mcp-tools --enable-memory \
            --experimental --fleet --headless -h --help --no-ask-user --no-auto-update --no-bash-env --no-color \
            --no-custom-instructions --no-eager-powershell-resolution --no-experimental --no-mouse --no-remote \
            --no-remote-export --plain-diff --plan --remote --remote-export --screen-reader --server --share-gist -s \
            --silent --stdio --trust-folder -v --version --yolo",
        one_value: "--add-dir --add-github-mcp-tool --add-github-mcp-toolset --additional-mcp-config --agent \
            --attachment --auto-tier -C --context --disable-mcp-server --dynamic-retrieval --effort \
            --enable-mcp-server --environment-compute-id --environment-host --extension-sdk-path -i --interactive \
            --log-dir --log-level --max-ai-credits --max-autopilot-continues --mcp-github-auth --mode --model -n \
            --name --output-format --plugin-dir -p --prompt --reasoning-effort --session-id --stream \
            --usage-output-file",
        optional_value: "--bash-env --connect --mouse -r --resume --share -w --worktree",
        many_values: "--allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools \
            --secret-env-vars",
        subcommands: "",
        short_joiner: "=",
    },
    plain_word: PlainWord::Subcommand,
    no_session: "--acp --connect --environment-host --headless -h --help -p --prompt --server -v --version",
    prompt: "-i --interactive",
    resume: "-r --resume",
    latest: "--continue",
    fresh_id: "--session-id",
    fork: "",
    folder: "-C",
    first_start_only: "--fleet -n --name -w --worktree",
    model: "--model",
    id_in: conversation_id,
};
