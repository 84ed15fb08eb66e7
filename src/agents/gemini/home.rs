//! What a saved account of Gemini CLI needs besides links, and what its files say of who is signed in.

use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::Value;

use super::facts::{FACTS, SETTINGS, TRUSTED_FOLDERS};
use super::{Gemini, hooks};
use crate::accounts::{Account, Login, Sharing};
use crate::agents::disk::read_commented_json;
use crate::agents::home::{self, Holds, Homes, links};
use crate::agents::wrappers::write_if_other;
use crate::agents::{AsChild, plugins};
use crate::protocol::{Env, Program};
use crate::terminal::printable;

/// The user's settings as they were when an account's copy was last made.
const LAST_COPIED: &str = "settings.json.shared";
const SIGN_IN_METHOD: &str = "/security/auth/selectedType";
/// Skills that all agents use. Gemini looks for them beside its own folder.
const COMMON_SKILLS: &str = ".agents";

impl Homes for Gemini {
    fn adjust_env(&self, account: &Account, env: &mut Env) {
        if account.sharing != Sharing::Adopted {
            // Or a key that is typed into it would go to the one keyring entry that all its homes use.
            env.insert("GEMINI_FORCE_FILE_STORAGE".into(), "true".into());
            let trusted = FACTS.inside(&account.default_home).join(TRUSTED_FOLDERS);
            env.entry("GEMINI_CLI_TRUSTED_FOLDERS_PATH".into()).or_insert(trusted.to_string_lossy().into());
        }
    }

    fn add_guards(&self, _: &Env, env: &mut Env) -> anyhow::Result<()> {
        let script = plugins::install("gemini/own_login.cjs", include_str!("own_login.cjs"))?;
        let quoted = script.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
        let users = env.remove("NODE_OPTIONS").unwrap_or_default();
        env.insert("NODE_OPTIONS".into(), format!("--require \"{quoted}\" {users}"));
        env.insert("ORCA_GEMINI_NODE_OPTIONS".into(), users);
        env.insert("ORCA_GEMINI_LOGIN_VARIABLES".into(), [FACTS.credentials, FACTS.redirections].concat().join(" "));
        Ok(())
    }

    fn carry_over(&self, account: &Account, _: &[Account], _: &Path) -> anyhow::Result<()> {
        let inside = home::inside(account);
        let settings = copy_settings(&inside.default_home, &inside.home)?;
        let linked = match symlink(account.default_home.join(COMMON_SKILLS), account.home.join(COMMON_SKILLS)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            linked => linked,
        };
        linked
            .and_then(|()| links::share_mentioned(&inside, &settings.replace("/.gemini/", "/")))
            .with_context(|| format!("cannot set up {}", account.home.display()))
    }

    fn addition_to(&self, home: &Path) -> Option<PathBuf> {
        Some(hooks::extension_in(home))
    }

    fn holds(&self) -> Option<&'static dyn Holds> {
        Some(&Gemini)
    }
}

/// Gives an account the user's settings, but for what has been changed on that account. Returns their text.
fn copy_settings(common: &Path, own: &Path) -> anyhow::Result<String> {
    let users = read_commented_json(&common.join(SETTINGS))?;
    let last_copied = read_commented_json(&own.join(LAST_COPIED))?;
    let before = Value::Object(read_commented_json(&own.join(SETTINGS))?);
    let mut now = Value::Object(users.clone());
    keep_changes(&mut now, &Value::Object(last_copied), &before);
    let has_signed_in = login_in(own, before.pointer(SIGN_IN_METHOD).and_then(Value::as_str)).signed_in;
    if has_signed_in && let Some(method) = before.pointer(SIGN_IN_METHOD) {
        keep_changes(&mut now, &Value::Null, &serde_json::json!({"security": {"auth": {"selectedType": method}}}));
    }
    let text = format!("{now:#}\n");
    write_if_other(&own.join(SETTINGS), &text)
        .and_then(|()| write_if_other(&own.join(LAST_COPIED), &Value::Object(users).to_string()))
        .with_context(|| format!("cannot write the settings in {}", own.display()))?;
    Ok(text)
}

/// Makes in `target` the changes that turned `base` into `changed`.
fn keep_changes(target: &mut Value, base: &Value, changed: &Value) {
    if base == changed {
        return;
    }
    let Some(changed) = changed.as_object() else { return target.clone_from(changed) };
    let mut merged = target.as_object().cloned().unwrap_or_default();
    merged.retain(|key, _| changed.contains_key(key) || base.get(key).is_none());
    for (key, value) in changed.iter().filter(|(key, value)| base.get(key) != Some(value)) {
        keep_changes(merged.entry(key).or_insert(Value::Null), &base[key], value);
    }
    *target = Value::Object(merged);
}

/// No login is opened: the person's address is in a file of its own.
fn login_in(folder: &Path, method: Option<&str>) -> Login {
    let has = |name: &str| folder.join(name).exists();
    match method {
        Some("oauth-personal") => {
            let accounts = read_commented_json(&folder.join("google_accounts.json")).unwrap_or_default();
            let email = accounts.get("active").and_then(Value::as_str).map(printable);
            Login { signed_in: email.is_some() || has("oauth_creds.json"), email, ..Login::default() }
        }
        Some("gemini-api-key") | None => {
            let has_key = has(".env") || has("gemini-credentials.json");
            Login { signed_in: has_key, api_key: has_key, ..Login::default() }
        }
        // Those of Google Cloud, whose logins are not Gemini's own.
        Some(_) => Login { signed_in: true, api_key: true, ..Login::default() },
    }
}

impl AsChild for Gemini {
    /// It has no command that tells, so its files are looked at.
    fn ask_login(&self, base: &Program) -> anyhow::Result<Login> {
        let folder = FACTS.inside(&home::used_by(FACTS.provider, base));
        let settings = Value::Object(read_commented_json(&folder.join(SETTINGS))?);
        let method = settings.pointer(SIGN_IN_METHOD).and_then(Value::as_str);
        let may_be_in_keyring = !base.env.contains_key("GEMINI_FORCE_FILE_STORAGE");
        let has_key_elsewhere = may_be_in_keyring || base.env.get("GEMINI_API_KEY").is_some_and(|key| !key.is_empty());
        if method == Some("gemini-api-key") && has_key_elsewhere {
            return Ok(Login { signed_in: true, api_key: true, ..Login::default() });
        }
        Ok(login_in(&folder, method))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_accounts_settings_follow_the_users_but_for_its_own_changes_and_its_sign_in() {
        let common = tempfile::tempdir().unwrap();
        let own = tempfile::tempdir().unwrap();
        let write =
            |folder: &Path, settings: Value| std::fs::write(folder.join(SETTINGS), settings.to_string()).unwrap();
        let copied = || serde_json::from_str::<Value>(&copy_settings(common.path(), own.path()).unwrap()).unwrap();
        let auth = |method: &str| json!({"auth": {"selectedType": method}});

        write(common.path(), json!({"security": auth("gemini-api-key"), "ui": {"theme": "a", "tips": true}, "old": 1}));
        let mut changed = copied();
        changed["ui"]["theme"] = "mine".into();
        write(own.path(), changed);
        std::fs::write(own.path().join(".env"), "").unwrap();
        write(
            common.path(),
            json!({"security": auth("oauth-personal"), "ui": {"theme": "b", "tips": false}, "new": 2}),
        );

        let wanted = json!({"security": auth("gemini-api-key"), "ui": {"theme": "mine", "tips": false}, "new": 2});
        assert_eq!(copied(), wanted);
        assert_eq!(copied(), wanted);
    }
}
