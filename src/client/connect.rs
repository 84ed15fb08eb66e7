//! Finds the server, and starts one if asked to.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};
use rustix::process::Signal;

use crate::config::ConfigFile;
use crate::host::process;
use crate::keeper::KEEPER_ROLE;
use crate::keeper::lock::{self, LockHolder};
use crate::protocol::{Env, Failure, OrFail};
use crate::store::{Paths, beacon, create_private_file};

const PATIENCE: Duration = Duration::from_secs(20);
/// A keeper whose server has been out of reach for this long is asked to bring the socket back.
const NUDGE_EVERY: Duration = Duration::from_millis(500);
/// For this long after starting a keeper, only the socket is tried. A look at the lock takes time that its start needs.
const USUAL_START: Duration = Duration::from_millis(20);

/// Connects without waiting. Gives `WouldBlock` if the server's queue is full, as that of a stopped one gets.
pub(super) fn dial(socket: &Path) -> io::Result<UnixStream> {
    let stream = UnixStream::from(rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?);
    rustix::io::fcntl_setfd(&stream, rustix::io::FdFlags::CLOEXEC)?;
    stream.set_nonblocking(true)?;
    rustix::net::connect(&stream, &SocketAddrUnix::new(socket)?)?;
    stream.set_nonblocking(false)?;
    Ok(stream)
}

/// Tries the socket once. `None` if no server takes the call; the lock says whether there is one.
pub fn try_connect(socket: &Path) -> Result<Option<UnixStream>, Failure> {
    match dial(socket) {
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
pub fn or_start(paths: &Paths, config: &ConfigFile, env: &Env) -> Result<UnixStream, Failure> {
    let mut keeper: Option<Child> = None;
    let start = || {
        match keeper.as_mut().map(Child::try_wait) {
            Some(Ok(None)) => {}
            Some(Ok(Some(status))) if !status.success() => {
                // It may have had no room for this log.
                let said = std::fs::read_to_string(paths.startup_log()).unwrap_or_default();
                let cause = said.lines().next().unwrap_or("see its logs").trim_start_matches("orca-tui: ");
                return Err(Failure::failed(format!("the server could not start: {cause}")));
            }
            // A keeper that ends without complaint lost the race for the lock.
            _ => keeper = Some(spawn_keeper(paths, config, env)?),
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
    let mut started: Option<Instant> = None;
    while began.elapsed() < PATIENCE {
        if let Some(stream) = try_connect(&socket)? {
            return Ok(Some(stream));
        }
        let pause = (began.elapsed() / 40).clamp(Duration::from_micros(150), Duration::from_millis(50));
        if started.is_some_and(|at| at.elapsed() < USUAL_START) {
            std::thread::sleep(pause);
            continue;
        }
        match lock::holder(paths) {
            LockHolder::Nobody if beacon::call(paths).is_some_and(process::peer_is_us) => {}
            LockHolder::Nobody if start()? => {
                started.get_or_insert_with(Instant::now);
            }
            LockHolder::Nobody => return Ok(None),
            LockHolder::Keeper(Some(keeper)) if nudged.elapsed() > NUDGE_EVERY => {
                nudged = Instant::now();
                keeper.signal_alone(Signal::USR1);
            }
            // A host that has just died can leave its name for the next keeper to write over.
            LockHolder::OtherHost(host) if began.elapsed() > NUDGE_EVERY => return Err(runs_elsewhere(paths, &host)),
            _ => {}
        }
        std::thread::sleep(pause);
    }
    Err(Failure::failed(format!(
        "the server does not answer at {}; its logs are in {}",
        socket.display(),
        paths.logs().display()
    )))
}

fn runs_elsewhere(paths: &Paths, host: &str) -> Failure {
    Failure::failed(format!(
        "the server of {} runs on the host {host}; reach it with \"orca-tui --remote {host}\", or give this host its own XDG_STATE_HOME",
        paths.state.display()
    ))
}

fn spawn_keeper(paths: &Paths, config: &ConfigFile, env: &Env) -> Result<Child, Failure> {
    config.load()?;
    let cannot_write = format!("cannot start the server, since it cannot write in {}", paths.state.display());
    create_private_file(&paths.lock()).or_fail(cannot_write)?;
    paths.secure_socket_dir().or_fail("cannot start the server")?;
    // With no room for its log, the server still starts.
    let log = create_private_file(&paths.startup_log()).and_then(|log| log.set_len(0).map(|()| log));
    let mut command = Command::new(process::own_binary().or_fail("cannot find this program's own file")?);
    // The server runs the user's own git, which only their shell may know the way to.
    command.arg(KEEPER_ROLE).envs(env.get_key_value("PATH"));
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

/// For a client that has been hung up on before the hello as often as it will try.
pub fn keeps_hanging_up(paths: &Paths) -> Failure {
    Failure::failed(format!("the server keeps hanging up; its logs are in {}", paths.logs().display()))
}

/// Waits until the keeper that runs now, and so every pane, has ended.
pub fn wait_for_stop(paths: &Paths, holder: &LockHolder) -> Result<(), Failure> {
    let began = Instant::now();
    // A keeper that is ending has no name for a moment, and still has the lock.
    let is_still_there =
        |now: LockHolder| now != LockHolder::Nobody && (now == *holder || now == LockHolder::Keeper(None));
    while is_still_there(lock::holder(paths)) {
        if began.elapsed() > PATIENCE {
            let lock = paths.lock();
            return Err(Failure::timed_out(format!(
                "the server was told to stop, and its keeper has not ended; its process id is in {}",
                lock.display()
            )));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_server_whose_queue_is_full_is_not_waited_for() {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("socket");
        let listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
        rustix::net::listen(&listener, 1).unwrap();
        let refusal = (0..100).find_map(|_| dial(&socket).err()).unwrap();
        assert_eq!(refusal.kind(), io::ErrorKind::WouldBlock);
    }
}
