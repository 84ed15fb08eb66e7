//! What is known of a CLI that is only data.

/// Facts about a CLI that are only data.
pub struct CliFacts {
    pub home_variable: &'static str,
    /// The System default's home, under the user's.
    pub default_folder: &'static str,
    /// Variables that give the CLI a login other than its home's.
    pub credentials: &'static [&'static str],
    /// Variables that send its home's login, or its data, somewhere else.
    pub redirections: &'static [&'static str],
    /// Folders that hold conversations; the first has the transcripts.
    pub store: &'static [&'static str],
    /// The user's own settings, which a saved account links to.
    pub settings: &'static [&'static str],
    pub sign_in: &'static [&'static str],
    pub sign_out: &'static [&'static str],
    pub takes_fresh_id: bool,
    /// After a usage limit it goes on by itself at the reset.
    pub continues_after_reset: bool,
    /// A process holds on to every conversation that it has had open.
    pub locks_earlier_conversations: bool,
    pub package: &'static str,
    pub tested_version: &'static str,
}
