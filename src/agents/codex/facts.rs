//! Codex's variables, and the entries of its home.

use crate::agents::CliFacts;

pub const DATABASE_HOME: &str = "CODEX_SQLITE_HOME";

pub const FACTS: CliFacts = CliFacts {
    home_variable: "CODEX_HOME",
    default_folder: ".codex",
    credentials: &["CODEX_ACCESS_TOKEN"],
    // The two keys displace a login in `codex exec`, but not in the interface.
    redirections: &["CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", DATABASE_HOME],
    store: &["sessions", "archived_sessions", "thread-writer-locks"],
    settings: &["config.toml", "AGENTS.md", "AGENTS.override.md", "skills", "rules", "hooks.json"],
    // The browser flow listens on a port of this host, which a user on SSH cannot reach.
    sign_in: &["login", "--device-auth"],
    sign_out: &["logout"],
    takes_fresh_id: false,
    continues_after_reset: false,
    locks_earlier_conversations: true,
    package: "@openai/codex",
    tested_version: "0.177.3",
};
