//! The folders and files of one server.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};

const FOLDER: &str = "orca-tui";
/// macOS allows 104 bytes, and the socket is first bound under a longer name.
const MAX_SOCKET_PATH: usize = 96;

/// The folders that the XDG variables choose.
#[derive(Clone, Debug)]
pub struct Paths {
    pub state: PathBuf,
    pub data: PathBuf,
    pub default_config: PathBuf,
    pub home: PathBuf,
}

impl Paths {
    /// Reads `HOME` and the XDG variables.
    pub fn from_env() -> anyhow::Result<Self> {
        let xdg = etcetera::base_strategy::Xdg::new().context("cannot find your home folder; set HOME")?;
        let state = xdg.state_dir().context("cannot find the state folder; set XDG_STATE_HOME")?;
        Ok(Self {
            state: resolve_links(&state.join(FOLDER)),
            data: xdg.data_dir().join(FOLDER),
            default_config: xdg.config_dir().join(FOLDER).join("config.toml"),
            home: xdg.home_dir().into(),
        })
    }

    /// Held for as long as a keeper or a server runs.
    pub fn lock(&self) -> PathBuf {
        Self::lock_of(&self.state)
    }

    pub fn lock_of(state: &Path) -> PathBuf {
        state.join("server.lock")
    }

    /// The folder of the logs.
    pub fn logs(&self) -> PathBuf {
        self.state.join("logs")
    }

    /// Where a keeper's stderr goes, so that a client can say why it did not start.
    pub fn startup_log(&self) -> PathBuf {
        self.logs().join("startup.log")
    }

    /// Where the server listens.
    pub fn socket(&self) -> PathBuf {
        Self::socket_of(&self.state)
    }

    /// Never under `XDG_RUNTIME_DIR`, which a logout deletes.
    pub fn socket_of(state: &Path) -> PathBuf {
        let beside_state = state.join("run/socket");
        if beside_state.as_os_str().len() <= MAX_SOCKET_PATH {
            return beside_state;
        }
        format!("/tmp/{}/socket", Self::short_name_of(state)).into()
    }

    /// A name for this user's server that is the same length wherever its folder is.
    pub(super) fn short_name_of(state: &Path) -> String {
        let digest = Sha256::digest(state.as_os_str().as_encoded_bytes());
        let name: String = digest[..10].iter().map(|byte| format!("{byte:02x}")).collect();
        format!("orca-tui-{}-{name}", rustix::process::geteuid().as_raw())
    }

    /// The folder in which hooks leave reports that no server took.
    pub fn spool_of(state: &Path) -> PathBuf {
        state.join("spool")
    }

    /// Makes the socket's folder if need be, and fails unless it is private and the user's own.
    pub fn secure_socket_dir(&self) -> anyhow::Result<()> {
        let socket = self.socket();
        let dir = socket.parent().unwrap_or(&self.state);
        create_private_dir(dir).with_context(|| format!("cannot create {}", dir.display()))?;
        let found = fs::symlink_metadata(dir)?;
        ensure!(
            found.is_dir() && found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0,
            "{} must be a folder of your own with mode 700, since it holds the server's socket; remove it",
            dir.display()
        );
        Ok(())
    }
}

/// The same answer before and after the last parts of the path are created.
fn resolve_links(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve_links(parent).join(name),
        _ => path.into(),
    })
}

/// Makes a folder, and any above it, with mode 700.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Opens a file to read and append, making it and its folder if need be.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    if let Some(dir) = path.parent() {
        create_private_dir(dir)?;
    }
    OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)
}
