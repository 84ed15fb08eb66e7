//! An index of our own, so that git can stage, compare and merge without touching the user's.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::TempDir;

use super::{Git, answer_of};
use crate::host::child::Finished;
use crate::store::create_private_dir;

/// What the user has set that would write beside their index, run their hooks, pack an object, or refuse a line end.
const OVERRIDES: [&str; 4] =
    ["core.splitIndex=false", "core.hooksPath=/dev/null", "core.bigFileThreshold=1g", "core.safecrlf=false"];

/// Runs git on an index that goes when this does.
pub struct Scratch<'a> {
    git: Git<'a>,
    folder: TempDir,
    variables: Vec<(&'static str, PathBuf)>,
}

impl<'a> Scratch<'a> {
    /// Its index is empty, and the objects that it makes go into the repository.
    pub(super) fn new(git: Git<'a>) -> anyhow::Result<Self> {
        let folder =
            tempfile::Builder::new().prefix("orca-tui-git").tempdir().context("cannot make a scratch folder")?;
        let variables = vec![("GIT_INDEX_FILE", folder.path().join("index"))];
        Ok(Self { git, folder, variables })
    }

    /// As [`Self::new`], and the objects that it makes go when it does.
    pub(super) fn leaving_no_objects(git: Git<'a>) -> anyhow::Result<Self> {
        let scratch = Self::new(git)?;
        let objects = scratch.folder.path().join("objects");
        scratch.with_objects_in(&objects)
    }

    /// New objects go to `store`. Those of the repository are still found.
    pub(super) fn with_objects_in(mut self, store: &Path) -> anyhow::Result<Self> {
        let theirs = self.git.own_file("objects")?;
        create_private_dir(&store.join("info"))?;
        // A path with a newline is read from there only in quotes.
        let quoted = format!("\"{}\"\n", theirs.display().to_string().replace('\\', "\\\\").replace('"', "\\\""));
        let list = store.join("info/alternates");
        if !fs::read_to_string(&list).is_ok_and(|listed| listed == quoted) {
            fs::write(list, quoted)?;
        }
        self.variables.push(("GIT_OBJECT_DIRECTORY", store.into()));
        Ok(self)
    }

    /// Begins with the user's index, whose cached facts spare git from reading every file.
    pub(super) fn with_users_index(self) -> anyhow::Result<Self> {
        let mut theirs = match File::open(self.git.own_file("index")?) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(self),
            opened => opened.context("cannot read git's index")?,
        };
        let mut ours = File::create(self.folder.path().join("index"))?;
        io::copy(&mut theirs, &mut ours).context("cannot copy git's index")?;
        // git doubts what it has cached of a file that is as new as the index.
        ours.set_modified(theirs.metadata()?.modified()?)?;
        Ok(self)
    }

    /// Files that git checks out go to an empty folder of its own.
    pub(super) fn with_empty_work_tree(mut self) -> anyhow::Result<Self> {
        let files = self.folder.path().join("files");
        fs::create_dir(&files)?;
        self.variables.push(("GIT_DIR", self.git.ask(&["rev-parse", "--absolute-git-dir"])?.into()));
        self.variables.push(("GIT_WORK_TREE", files));
        Ok(self)
    }

    pub(super) fn run(&self, args: &[&str], input: &[u8]) -> anyhow::Result<Finished> {
        let overrides = OVERRIDES.iter().flat_map(|setting| ["-c", setting]);
        let mut program = self.git.program(&overrides.chain(args.iter().copied()).collect::<Vec<_>>());
        for (name, path) in &self.variables {
            program.env.insert((*name).into(), path.to_str().context("a path of git's is not UTF-8")?.into());
        }
        super::run(&program, input)
    }

    pub(super) fn ask(&self, args: &[&str]) -> anyhow::Result<String> {
        Ok(answer_of(self.run(args, b"")?)?.text())
    }

    pub(super) fn list(&self, args: &[&str], input: &[u8]) -> anyhow::Result<Vec<u8>> {
        Ok(answer_of(self.run(args, input)?)?.stdout)
    }
}

/// Names as git reads them with `-z`.
pub(super) fn nul_ended<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).flatten().copied().collect()
}
