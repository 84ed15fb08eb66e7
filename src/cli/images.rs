//! Images that a client stores itself, so that the server never opens a path of the user's.

use std::io;

use super::Surroundings;
use crate::images::{self, ImageStore, StoredImage};
use crate::protocol::command::Command;
use crate::protocol::images::{IMAGES_ON_STDIN, ImageName, RECEIVE_ROLE};
use crate::protocol::{Failure, OrFail};
use crate::store::Paths;

/// The images of a command. They stay in the store for as long as these are held, however long the prompt waits.
pub fn store_for(context: &Surroundings, command: Option<&Command>) -> Result<Vec<StoredImage>, Failure> {
    let Some(Command::Prompt(prompt)) = command else { return Ok(Vec::new()) };
    if prompt.images.is_empty() {
        return Ok(Vec::new());
    }
    let images = if std::env::var_os(IMAGES_ON_STDIN).is_some() {
        images::unpack(io::stdin()).or_fail("cannot receive the image")?
    } else {
        images::read_files(&prompt.images)?
    };
    ImageStore::in_state(&context.paths.state).put(&images).or_fail("cannot store the image")
}

/// The far end of an attached `--remote`'s transfer.
pub fn receive() -> anyhow::Result<()> {
    let store = ImageStore::in_state(&Paths::from_env()?.state);
    let names = store.put_and_let_go(&images::unpack(io::stdin())?)?;
    // A shell's start-up file can print around it.
    Ok(super::print(format!("\n{RECEIVE_ROLE} {}\n", ImageName::list(&names)).as_bytes())?)
}
