//! Takes images from this machine to the host's store, on a connection of their own so that typing goes on.

use std::path::PathBuf;

use anyhow::Context;

use crate::host::{process, ssh};
use crate::images::clipboard::{NO_READER, Reader};
use crate::images::{self, Image};
use crate::protocol::images::{ImageName, RECEIVE_ROLE, TransferStage};
use crate::protocol::{Env, HostName};

const PERCENT_STEP: usize = 5;

/// What the user has asked to send.
pub enum Source {
    Clipboard,
    Files(Vec<PathBuf>),
}

impl Source {
    fn read(&self, env: &Env) -> anyhow::Result<Vec<Image>> {
        match self {
            Self::Clipboard => Ok(vec![Reader::find(env).context(NO_READER)?.read(env)?]),
            Self::Files(paths) => Ok(images::read_files(paths)?),
        }
    }
}

/// Tells each stage as it comes. The last is `Stored` or `Failed`.
pub fn send(host: &HostName, source: &Source, tell: impl Fn(TransferStage)) {
    match upload(host, source, &tell) {
        Ok(names) => tell(TransferStage::Stored(names)),
        Err(error) => tell(TransferStage::Failed(format!("{error:#}"))),
    }
}

fn upload(host: &HostName, source: &Source, tell: &impl Fn(TransferStage)) -> anyhow::Result<Vec<ImageName>> {
    let env = process::own_environment();
    let packed = images::pack(source.read(&env)?);
    let mut told = 0;
    let on_progress = |sent: usize| {
        let percent = sent * 100 / packed.len();
        // `ssh` still holds the last of it when all has been written.
        if percent >= told + PERCENT_STEP && percent < 100 {
            told = percent;
            tell(TransferStage::Percent(percent as u8));
        }
    };
    let answer = ssh::upload(host, &[RECEIVE_ROLE.into()], &env, &packed, on_progress)?.text();
    let names = answer.lines().find_map(|line| ImageName::parse_list(line.strip_prefix(RECEIVE_ROLE)?));
    names.with_context(|| format!("{host} did not say where it put the image; upgrade orca-tui there"))
}
