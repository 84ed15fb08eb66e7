//! Merges two commits aside, where no checkout and no branch sees it.

use std::path::PathBuf;

use super::scratch::Scratch;
use super::{answer_of, paths_in};

/// What a merge comes to.
#[derive(PartialEq, Eq)]
pub(super) enum Merged {
    Tree(String),
    Conflicts(Vec<PathBuf>),
}

/// `scratch` must have an empty work tree. `merge-tree` would need none, but git before 2.40 lacks it for given bases.
pub(super) fn merge(scratch: &Scratch<'_>, bases: &[String], target: &str, head: &str) -> anyhow::Result<Merged> {
    // A sparse checkout's patterns are about the user's files, and would hide conflicts here.
    const WHOLE: [&str; 2] = ["-c", "core.sparseCheckout=false"];
    scratch.ask(&[&WHOLE[..], &["read-tree", target]].concat())?;
    let mut args = [&WHOLE[..], &["merge-recursive"]].concat();
    args.extend(bases.iter().map(String::as_str));
    args.extend(["--", target, head]);
    let merged = scratch.run(&args, b"")?;
    if merged.status.code() == Some(1) {
        let mut files = paths_in(&scratch.list(&["diff-files", "-z", "--name-only", "--diff-filter=U"], b"")?);
        files.dedup();
        return Ok(Merged::Conflicts(files));
    }
    answer_of(merged)?;
    Ok(Merged::Tree(scratch.ask(&["write-tree"])?))
}
