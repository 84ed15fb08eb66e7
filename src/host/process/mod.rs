//! Questions about one process, asked by its id.

#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(target_os = "linux")]
mod procfs;

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

#[cfg(not(target_os = "linux"))]
use portable as system;
#[cfg(target_os = "linux")]
use procfs as system;
pub use system::{children, first_argument, is_stopped, name, working_folder};

/// An id that is safe to signal.
pub fn pid(raw: u32) -> Option<Pid> {
    // 1 and 0 would make a signal to "the group" a signal to everything.
    i32::try_from(raw).ok().filter(|&raw| raw > 1).and_then(Pid::from_raw)
}

/// A process, told apart from any later one that gets its id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub pid: u32,
    birth: String,
}

impl Identity {
    /// `None` if it has ended.
    pub fn of(pid: u32) -> Option<Self> {
        Some(Self { pid, birth: system::birth(pid)? })
    }

    /// Whether that same process still runs.
    pub fn is_alive(&self) -> bool {
        Self::of(self.pid).as_ref() == Some(self)
    }

    /// Signals the process, if it is still the same one.
    pub fn signal_alone(&self, signal: Signal) {
        if let Some(pid) = pid(self.pid)
            && self.is_alive()
        {
            // It may end at this very moment.
            let _ = rustix::process::kill_process(pid, signal);
        }
    }

    /// Signals the process and the group that it leads, if it is still the same one.
    pub fn signal(&self, signal: Signal) {
        if let Some(pid) = pid(self.pid)
            && self.is_alive()
        {
            let _ = rustix::process::kill_process_group(pid, signal);
            let _ = rustix::process::kill_process(pid, signal);
        }
    }
}

/// Its children, theirs, and so on.
pub fn descendants(pid: u32) -> Vec<u32> {
    let mut all = children(pid);
    let mut next = 0;
    while let Some(&parent) = all.get(next) {
        all.extend(children(parent));
        next += 1;
    }
    all
}

/// The leader of a process's group. `None` also if the process has none that can be seen from here.
///
/// The kernel then says 0, as it does for what a container or an init started. rustix takes that for impossible.
pub fn group_of(raw: u32) -> Option<u32> {
    // SAFETY: it takes a number and returns one.
    let leader = unsafe { libc::getpgid(pid(raw)?.as_raw_pid()) };
    u32::try_from(leader).ok().filter(|&leader| leader != 0)
}

/// As [`group_of`], for its session.
pub fn session_of(raw: u32) -> Option<u32> {
    // SAFETY: it takes a number and returns one.
    let leader = unsafe { libc::getsid(pid(raw)?.as_raw_pid()) };
    u32::try_from(leader).ok().filter(|&leader| leader != 0)
}

/// What is below this process, and still on the terminal whose session `leader` began.
pub fn own_descendants_in_session(leader: u32) -> Vec<u32> {
    let is_in_it = |pid: &u32| session_of(*pid) == Some(leader);
    let own = children(std::process::id()).into_iter().filter(is_in_it);
    own.flat_map(|child| [vec![child], descendants(child)].concat()).filter(is_in_it).collect()
}

/// Tells, quickly enough to be asked at every key, whether a process runs and has its terminal.
pub struct ForegroundCheck(std::fs::File);

impl ForegroundCheck {
    /// For the process at the other end of a socket. `None` if this system does not say.
    pub fn of_peer(socket: impl AsFd) -> Option<Self> {
        #[cfg(target_os = "linux")]
        {
            std::fs::File::open(format!("/proc/{}/stat", peer_of(socket)?.pid)).ok().map(Self)
        }
        #[cfg(not(target_os = "linux"))]
        {
            drop(socket);
            None
        }
    }

    pub fn holds(&self) -> bool {
        let mut bytes = [0; 128];
        let Ok(length) = rustix::io::pread(&self.0, &mut bytes, 0) else { return false };
        // The name in brackets may have any bytes.
        let after_name = bytes[..length].rsplit(|&byte| byte == b')').next().unwrap_or_default();
        let mut fields = after_name.trim_ascii_start().split(|&byte| byte == b' ');
        let [state, _parent, group, _session, _terminal, foreground] = std::array::from_fn(|_| fields.next());
        match foreground {
            None => false,
            // With no terminal of its own, no shell can take one from it.
            Some(b"-1") => true,
            Some(_) => state != Some(b"T") && foreground == group,
        }
    }
}

/// The leader of the job that has the terminal.
pub fn foreground(pty: impl AsFd) -> Option<u32> {
    rustix::termios::tcgetpgrp(pty).ok().map(|group| group.as_raw_nonzero().get().unsigned_abs())
}

/// A descriptor that becomes readable when a process ends, whoever its parent is.
pub fn watch(raw: u32) -> io::Result<OwnedFd> {
    let pid = pid(raw).ok_or(io::ErrorKind::InvalidInput)?;
    #[cfg(target_os = "linux")]
    return match rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()) {
        // Kernels before 5.3 lack the call, and some containers forbid it.
        Err(rustix::io::Errno::NOSYS | rustix::io::Errno::PERM) => watch_by_asking(raw),
        opened => Ok(opened?),
    };
    #[cfg(not(target_os = "linux"))]
    {
        use rustix::event::kqueue::{Event, EventFilter, EventFlags, ProcessEvents, kevent, kqueue};
        let queue = kqueue()?;
        let filter = EventFilter::Proc { pid, flags: ProcessEvents::EXIT };
        let change = Event::new(filter, EventFlags::ADD, std::ptr::null_mut());
        // SAFETY: the event names a process, not a descriptor that could be closed under it.
        unsafe { kevent(&queue, &[change], &mut [change; 0], None) }?;
        Ok(queue)
    }
}

#[cfg(target_os = "linux")]
fn watch_by_asking(pid: u32) -> io::Result<OwnedFd> {
    let process = Identity::of(pid).ok_or(io::ErrorKind::NotFound)?;
    let (reader, writer) = io::pipe()?;
    std::thread::Builder::new().spawn(move || {
        while process.is_alive() {
            std::thread::sleep(std::time::Duration::from_millis(250));
        }
        drop(writer);
    })?;
    Ok(reader.into())
}

/// Who is at the other end of a socket. The id is 0 for a process in another container, which rustix cannot hold.
#[cfg(target_os = "linux")]
fn peer_of(socket: impl AsFd) -> Option<libc::ucred> {
    use std::os::fd::AsRawFd;
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    let socket = socket.as_fd().as_raw_fd();
    // SAFETY: the descriptor is open for the call, and `length` is the size of what the pointer is to.
    let status =
        unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut length) };
    (status == 0).then_some(peer)
}

/// Whether the other end of a socket is this user.
pub fn peer_is_us(socket: impl AsFd) -> bool {
    #[cfg(target_os = "linux")]
    return peer_of(socket).is_some_and(|peer| peer.uid == rustix::process::geteuid().as_raw());
    #[cfg(not(target_os = "linux"))]
    {
        use std::os::fd::AsRawFd;
        unsafe extern "C" {
            fn getpeereid(socket: i32, uid: *mut u32, gid: *mut u32) -> i32;
        }
        let mut uid = 0;
        let mut gid = 0;
        // SAFETY: the descriptor is open for the call, and both pointers are to live integers.
        let status = unsafe { getpeereid(socket.as_fd().as_raw_fd(), &mut uid, &mut gid) };
        status == 0 && uid == rustix::process::geteuid().as_raw()
    }
}

/// This binary's place on disk, even if it has been replaced since it started.
pub fn own_binary() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or(path.clone(), PathBuf::from))
}

/// Variables that are not UTF-8 are left out.
pub fn own_environment() -> crate::protocol::Env {
    std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
}

/// Those that [`own_environment`] leaves out.
pub fn variables_that_are_not_text() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, value)| name.to_str().is_none() || value.to_str().is_none())
}

/// What this machine calls itself.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn with_no_help_from_the_kernel_a_watch_still_tells_of_the_end() {
        let mut cat = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let mut watch = std::fs::File::from(watch_by_asking(cat.id()).unwrap());
        rustix::io::ioctl_fionbio(&watch, true).unwrap();
        assert_eq!(watch.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::WouldBlock);
        cat.wait().unwrap();
        rustix::io::ioctl_fionbio(&watch, false).unwrap();
        assert_eq!(watch.read(&mut [0]).unwrap(), 0);
    }

    #[test]
    fn the_portable_answers_are_those_of_this_system() {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "(echo; read word); true"]).current_dir(&folder);
        let mut shell = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        shell.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let pid = shell.id();

        assert_eq!(portable::working_folder(pid), Some(folder.path().canonicalize().unwrap()));
        assert_eq!(portable::first_argument(pid).unwrap(), "-c");
        assert_eq!(portable::name(pid).unwrap(), name(pid).unwrap());
        assert_eq!(portable::children(pid), children(pid));
        assert_eq!(children(pid).len(), 1);
        assert!(!portable::is_stopped(pid) && !is_stopped(pid));
        let birth = portable::birth(pid).unwrap();
        assert_eq!(portable::birth(pid), Some(birth));

        shell.wait().unwrap();
        assert_eq!(portable::birth(pid), None);
    }
}
