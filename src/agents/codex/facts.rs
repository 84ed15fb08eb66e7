//! Codex's variables, and the entries of its home.

use crate::agents::facts::{Class, CliFacts, Entries, FreshId, Imposed, Leeway, Package, StateSource, Way};
use crate::protocol::Provider;

pub const DATABASE_HOME: &str = "CODEX_SQLITE_HOME";

/// The ends of the config's keys whose values are paths, relative to the home.
pub const PATH_KEYS: &[&str] = &[
    "model_instructions_file",
    "experimental_compact_prompt_file",
    "model_catalog_json",
    "js_repl_node_path",
    "js_repl_node_module_dirs",
    "config_file",
    "skills.config.path",
    "writable_roots",
    "auth.cwd",
    "tls.ca-certificate",
    "tls.client-certificate",
    "tls.client-private-key",
    "secret_file",
];

/// The keys that give a model provider a login of its own. The last two are those of Vertex AI.
pub const PROVIDER_LOGINS: &[&str] =
    &["env_key", "experimental_bearer_token", "auth", "aws", "gateway_oauth", "credential_file", "project_id"];

/// The built-in providers that sign in to a cloud, with no key in the config.
pub const CLOUD_PROVIDERS: &[&str] = &["amazon-bedrock", "amazon-bedrock-runtime"];

pub const FACTS: CliFacts = CliFacts {
    provider: Provider::CODEX,
    program: Some("codex"),
    state_source: StateSource::Reports,
    home_variable: "CODEX_HOME",
    default_folder: Some(".codex"),
    login_file: Some("auth.json"),
    credentials: &[
        "CODEX_ACCESS_TOKEN",
        "OPENAI_FEDERATION_RULE_ID",
        "OPENAI_IDENTITY_TOKEN_FILE",
        "OPENAI_IDENTITY_TOKEN_SOURCE",
    ],
    redirections: &[
        // These displace a login in `codex exec`, but not in the interface.
        "CODEX_API_KEY",
        "OPENAI_API_KEY",
        // Parts of another login.
        "OPENAI_ORGANIZATION",
        "OPENAI_PROJECT",
        "OPENAI_WORKLOAD_IDENTITY_CONTEXT",
        "OPENAI_SPIFFE_ID",
        "OPENAI_SPIFFE_AUDIENCE",
        "CODEX_CONNECTORS_TOKEN",
        "CODEX_EXEC_SERVER_NOISE_AUTH_TOKEN",
        "CODEX_EXEC_SERVER_NOISE_CHATGPT_ACCOUNT_ID",
        // Where the login is issued, or sent.
        "OPENAI_BASE_URL",
        "CODEX_REFRESH_TOKEN_URL_OVERRIDE",
        "CODEX_REVOKE_TOKEN_URL_OVERRIDE",
        "CODEX_AUTHAPI_BASE_URL",
        "CODEX_AGENT_IDENTITY_AUTHAPI_BASE_URL",
        "CODEX_AGENT_IDENTITY_JWKS_BASE_URL",
        "CODEX_APP_SERVER_CHATGPT_BASE_URL",
        "CODEX_APP_SERVER_LOGIN_ISSUER",
        "CODEX_APP_SERVER_LOGIN_CLIENT_ID",
        "CODEX_EXEC_SERVER_NOISE_REGISTRY_URL",
    ],
    process_variables: &[
        "CODEX_CI",
        "CODEX_VERSION",
        "CODEX_THREAD_ID",
        "CODEX_SESSION_ID",
        "CODEX_PERMISSION_PROFILE",
        "CODEX_APPLY_PATCH_*",
        "CODEX_DAEMON_TELEMETRY_HANDOFF",
        "CODEX_INTERNAL_*",
        "CODEX_MANAGED_BY_*",
        "CODEX_MANAGED_PACKAGE_ROOT",
        "CODEX_MCP_*",
        "CODEX_NETWORK_*",
        "CODEX_PLUGIN_METRICS_OUTPUT",
        "CODEX_SANDBOX*",
        "CODEX_SHELL_SNAPSHOT_*",
        "CODEX_SNAPSHOT_*",
        "CODEX_TOOL_CALL_*",
        "__CODEX_*",
    ],
    imposed: &[
        Imposed {
            sign: "CODEX_CI",
            settings: &[
                "NO_COLOR=1",
                "PAGER=cat",
                "GIT_PAGER=cat",
                "GH_PAGER=cat",
                "LC_ALL=C.UTF-8",
                "LC_CTYPE=C.UTF-8",
            ],
        },
        // Its own proxy ends when it does.
        Imposed {
            sign: "CODEX_NETWORK_PROXY_ACTIVE",
            settings: &["*_PROXY=*://127.0.0.1:*", "*_proxy=*://127.0.0.1:*"],
        },
        Imposed { sign: "CLAUDE_PLUGIN_ROOT", settings: &["PLUGIN_ROOT=*", "PLUGIN_DATA=*"] },
    ],
    path_additions: &["*/tmp/arg0*/codex-arg0*", "*/codex-path"],
    store: &["sessions", "archived_sessions", "thread-writer-locks"],
    entries: &[
        Entries {
            class: Class::Login,
            way: Way::Unlinked,
            names: &[
                "auth.json*",
                "auth.lock",
                "*.login.lock",
                "secrets",
                "gateway_oauth.*",
                ".credentials.json",
                "mcp-oauth-locks",
            ],
        },
        Entries { class: Class::Settings, way: Way::File, names: &["config.toml"] },
        Entries {
            class: Class::Settings,
            way: Way::Folder,
            names: &["agents", "plugins", "rules", "skills", ".tmp/marketplaces"],
        },
        Entries {
            class: Class::Settings,
            way: Way::IfPresent,
            names: &[
                "*.config.toml",
                "*.md",
                "hooks.json",
                "environments.toml",
                "hooks",
                "prompts",
                "themes",
                "pets",
                "avatars",
            ],
        },
        // It can hold a login, so it is linked only if it has none.
        Entries { class: Class::Settings, way: Way::Unlinked, names: &[".env"] },
        Entries {
            class: Class::Conversations,
            way: Way::Folder,
            names: &["sessions", "archived_sessions", "thread-writer-locks"],
        },
        Entries { class: Class::Conversations, way: Way::File, names: &["history.jsonl"] },
        // A variable shares the databases.
        Entries { class: Class::Conversations, way: Way::Unlinked, names: &["*.sqlite*", "db-backups"] },
        // Codex refuses or replaces a link to some of these, and finds the rest by their whole paths.
        Entries {
            class: Class::Conversations,
            way: Way::Unlinked,
            names: &[
                "memories",
                "memories_v2",
                "memories_extensions",
                "session_index.jsonl",
                "visualizations",
                "attachments",
                "generated_images",
                "worktrees",
                "rollout-migrations",
                "external_agent_session_imports.json",
                "tui-thread-reference-capabilities",
            ],
        },
        Entries {
            class: Class::Private,
            way: Way::Unlinked,
            names: &[
                "*.lock",
                ".tmp*",
                ".sandbox_migration",
                ".personality_migration",
                "app-server-control",
                "app-server-daemon",
                "cache",
                "cloud-config-bundle-cache.json",
                "editor",
                "installation_id",
                "ipc",
                "log",
                "mention_usage.json",
                "models_cache.json",
                "packages",
                "proxy",
                "shell_snapshots",
                "slash_command_usage.json",
                "tmp",
                "version.json",
            ],
        },
    ],
    // The browser flow listens on a port of this host, which a user on SSH cannot reach.
    sign_in: &["login", "--device-auth"],
    sign_out: &["logout"],
    leeway_flags: |leeway| match leeway {
        Leeway::Read => &["-s", "read-only"],
        Leeway::Edit => &["-s", "workspace-write"],
        Leeway::Anything => &["--yolo"],
    },
    fresh_id: FreshId::No,
    quitting_words: &[],
    continues_after_reset: false,
    locks_earlier_conversations: true,
    package: Some(Package { name: "@openai/codex", tested_version: "0.177.3" }),
    ..CliFacts::UNKNOWN
};
