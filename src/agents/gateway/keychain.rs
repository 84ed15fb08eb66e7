//! The user's keychain, in which a key is a generic password.

use anyhow::Context;
use security_framework::passwords;

use super::SERVICE;

/// `errSecItemNotFound`
const NOT_FOUND: i32 = -25300;

pub fn set(account: &str, key: &str) -> anyhow::Result<()> {
    Ok(passwords::set_generic_password(SERVICE, account, key.as_bytes())?)
}

pub fn get(account: &str) -> anyhow::Result<String> {
    let key = passwords::get_generic_password(SERVICE, account)?;
    String::from_utf8(key).ok().context("the key is not text")
}

pub fn delete(account: &str) -> anyhow::Result<()> {
    match passwords::delete_generic_password(SERVICE, account) {
        Err(error) if error.code() == NOT_FOUND => Ok(()),
        deleted => Ok(deleted?),
    }
}
