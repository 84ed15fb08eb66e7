//! Finds the server, and starts one if asked to.

use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::config::ConfigFile;
use crate::host::process;
use crate::keeper::KEEPER_ROLE;
use crate::keeper::lock::{self, LockHolder};
use crate::protocol::{Failure, OrFail};
use crate::store::{Paths, create_private_file};

const PATIENCE: Duration = Duration::from_secs(20);
/// A keeper whose server has been out of reach for this long is asked to bring the socket back.
const NUDGE_EVERY: Duration = Duration::from_millis(500);

/// Tries the socket once. `None` if nothing listens there.
pub fn try_connect(socket: &std::path::Path) -> Result<Option<UnixStream>, Failure> {
    match UnixStream::connect(socket) {
        Ok(stream) if process::peer_is_us(&stream) => Ok(Some(stream)),
        Ok(_) => Err(Failure::failed(format!("{} belongs to another user; remove it", socket.display()))),
        Err(_) => Ok(None),
    }
}

/// Connects to the server, or gives `None` if none runs. One that is starting, or starting again, is waited for.
pub fn existing(paths: &Paths) -> Result<Option<UnixStream>, Failure> {
    connect(paths, || Ok(false))
}

/// Connects to the server, starting one if none runs.
pub fn or_start(paths: &Paths, config: &ConfigFile) -> Result<UnixStream, Failure> {
    let mut keeper: Option<Child> = None;
    let start = || {
        match keeper.as_mut().map(Child::try_wait) {
            Some(Ok(None)) => {}
            Some(Ok(Some(status))) if !status.success() => {
                let said = std::fs::read_to_string(paths.startup_log()).unwrap_or_default();
                let cause = said.lines().next().unwrap_or("see its logs").trim_start_matches("orca-tui: ");
                return Err(Failure::failed(format!("the server could not start: {cause}")));
            }
            // A keeper that ends without complaint lost the race for the lock.
            _ => keeper = Some(spawn_keeper(paths, config)?),
        }
        Ok(true)
    };
    connect(paths, start)?.ok_or(Failure::failed("the server stopped as it started"))
}

/// `start` is called whenever nobody holds the server's lock, and returns whether to go on waiting.
fn connect(paths: &Paths, mut start: impl FnMut() -> Result<bool, Failure>) -> Result<Option<UnixStream>, Failure> {
    let socket = paths.socket();
    let began = Instant::now();
    let mut nudged = began;
    while began.elapsed() < PATIENCE {
        if let Some(stream) = try_connect(&socket)? {
            return Ok(Some(stream));
        }
        match lock::holder(paths) {
            LockHolder::Nobody if !start()? => return Ok(None),
            LockHolder::Keeper(Some(keeper)) if nudged.elapsed() > NUDGE_EVERY => {
                nudged = Instant::now();
                if let Some(keeper) = process::pid(keeper) {
                    let _ = rustix::process::kill_process(keeper, Signal::USR1);
                }
            }
            _ => {}
        }
        std::thread::sleep((began.elapsed() / 10).clamp(Duration::from_micros(300), Duration::from_millis(50)));
    }
    Err(Failure::failed(format!(
        "the server does not answer at {}; its logs are in {}",
        socket.display(),
        paths.logs().display()
    )))
}

fn spawn_keeper(paths: &Paths, config: &ConfigFile) -> Result<Child, Failure> {
    config.load()?;
    paths.secure_socket_dir().or_fail("cannot start the server")?;
    let log = create_private_file(&paths.startup_log()).and_then(|log| log.set_len(0).map(|()| log));
    let mut command = Command::new(process::own_binary().or_fail("cannot find this program's own file")?);
    command.arg(KEEPER_ROLE);
    if config.named {
        command.arg(&config.path);
    }
    command
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(log.map_or(Stdio::null(), Stdio::from))
        .spawn()
        .or_fail("cannot start the server")
}

/// Waits until the keeper that runs now, and so every pane, has ended.
pub fn wait_for_stop(paths: &Paths, keeper: Option<u32>) {
    let began = Instant::now();
    while matches!(lock::holder(paths), LockHolder::Keeper(now) if now == keeper) && began.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(2));
    }
}
