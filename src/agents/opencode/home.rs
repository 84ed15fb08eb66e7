//! What a saved account of OpenCode needs besides links.

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::facts::{COMMAND_LINE, DATABASE, FACTS};
use super::{OpenCode, add_plugin, database};
use crate::accounts::{Account, Sharing};
use crate::agents::arguments::Word;
use crate::agents::disk::parse_commented_json;
use crate::agents::home::Homes;
use crate::agents::plugins;
use crate::protocol::{Env, Program};

/// It holds settings that are read after all of the user's files.
const MORE_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";
const SEPARATE: &str = "use an account that was added with --separate";

impl Homes for OpenCode {
    fn add_guards(&self, users: &Env, env: &mut Env) -> anyhow::Result<()> {
        let written = env.get(MORE_SETTINGS).map_or("", String::as_str);
        let mut settings = parse_commented_json(written.as_bytes())
            .ok()
            .with_context(|| format!("{MORE_SETTINGS} is not a JSON object; mend it, or unset it"))?;
        let plugin = plugins::install("opencode/usual_folders.js", include_str!("usual_folders.js"))?;
        add_plugin(&mut settings, json!(plugin));
        env.insert(MORE_SETTINGS.into(), Value::Object(settings).to_string());
        env.insert("ORCA_USERS_DATA_HOME".into(), users.get(FACTS.home_variable).cloned().unwrap_or_default());
        Ok(())
    }

    /// A sign-in to OpenCode's console is kept among the conversations, and so would be every sharing account's.
    fn carry_over(&self, account: &Account, _: &[Account], _: &Path) -> anyhow::Result<()> {
        if account.sharing != Sharing::Shared {
            return Ok(());
        }
        let file = FACTS.inside(&account.home).join(DATABASE);
        let has_login = database::has_login(&file).with_context(|| format!("cannot read {}", file.display()))?;
        ensure!(
            !has_login,
            "OpenCode's database has a login in it, which this account would share; run \"opencode console logout\" on the System default, or {SEPARATE}"
        );
        Ok(())
    }

    fn overrides(&self, account: &Account, _: &Program, args: &mut Vec<String>) -> anyhow::Result<Vec<String>> {
        let mut words = COMMAND_LINE.grammar.split(args);
        words.retain(|word| matches!(word, Word::Plain(_)));
        let signs_in = matches!(words[..], [Word::Plain("console"), Word::Plain("login"), ..]);
        ensure!(
            !signs_in || account.sharing != Sharing::Shared,
            "that login would go in the database that {} shares with other accounts; {SEPARATE}",
            account.name
        );
        Ok(Vec::new())
    }
}
