//! Claude Code's variables, and the entries of its home.

use crate::agents::CliFacts;

/// The variable that gives the CLI a gateway's key.
pub const GATEWAY_KEY: &str = "ANTHROPIC_AUTH_TOKEN";

pub const FACTS: CliFacts = CliFacts {
    home_variable: "CLAUDE_CONFIG_DIR",
    default_folder: ".claude",
    credentials: &[
        "ANTHROPIC_API_KEY",
        GATEWAY_KEY,
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_VERTEX",
        "CLAUDE_CODE_USE_FOUNDRY",
        "ANTHROPIC_PROFILE",
    ],
    redirections: &["ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_OAUTH_REFRESH_TOKEN"],
    store: &["projects", "file-history", "plans", "tasks", "todos"],
    settings: &[
        "settings.json",
        "keybindings.json",
        "CLAUDE.md",
        "rules",
        "skills",
        "agents",
        "commands",
        "hooks",
        "output-styles",
        "plugins",
    ],
    sign_in: &["auth", "login"],
    sign_out: &["auth", "logout"],
    takes_fresh_id: true,
    continues_after_reset: true,
    locks_earlier_conversations: false,
    package: "@anthropic-ai/claude-code",
    tested_version: "2.1.358",
};
