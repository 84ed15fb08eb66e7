//! What a process inherits besides its variables: the mask for new files, and its limits.
//!
//! A pane has the keeper for its parent, and should be as if its caller were. So a client writes these into a variable,
//! which travels with its environment, and is taken out again when a program is started.

use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use rustix::fs::{Mode, RawMode};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit, umask};
use serde::{Deserialize, Serialize};

use crate::protocol::Env;

pub const VARIABLE: &str = "ORCA_INHERITED";
const RESOURCES: [Resource; 8] = [
    Resource::Nofile,
    Resource::Nproc,
    Resource::Cpu,
    Resource::Fsize,
    Resource::Data,
    Resource::As,
    Resource::Stack,
    Resource::Core,
];
/// The most files that the keeper and the server ask to have open.
const MAX_OPEN_FILES: u64 = 1 << 16;
const USUAL_MASK: RawMode = 0o022;

/// What one process would pass on.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inherited {
    mask: RawMode,
    /// The soft limit of each of `RESOURCES`.
    limits: [Option<u64>; RESOURCES.len()],
}

impl Inherited {
    /// This process's, as they were at the first call. That must come before there is a second thread.
    pub fn own() -> Self {
        static OWN: OnceLock<Inherited> = OnceLock::new();
        *OWN.get_or_init(|| {
            // The mask can be read only by setting it.
            let mask = umask(Mode::from_raw_mode(USUAL_MASK));
            umask(mask);
            Self { mask: mask.as_raw_mode(), limits: RESOURCES.map(|resource| getrlimit(resource).current) }
        })
    }

    pub fn write_into(self, env: &mut Env) {
        env.insert(VARIABLE.into(), serde_json::json!(self).to_string());
    }

    /// Those that `env` names. A client of an earlier version names none, and gets this process's.
    pub fn of(env: &Env) -> Self {
        env.get(VARIABLE).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(Self::own)
    }

    /// Has a command's process begin with these.
    pub fn give_to(self, command: &mut Command) {
        // SAFETY: between fork and exec this makes only system calls, and allocates nothing.
        unsafe {
            command.pre_exec(move || {
                self.adopt();
                Ok(())
            });
        }
    }

    /// Whether files would be made with other modes than this process makes them with.
    pub fn has_other_mask(self) -> bool {
        self.mask != Self::own().mask
    }

    fn adopt(self) {
        umask(Mode::from_raw_mode(self.mask));
        for (resource, wanted) in RESOURCES.into_iter().zip(self.limits) {
            set_soft_limit(resource, wanted);
        }
    }
}

/// As near to `wanted` as the hard limit allows. `None` is no limit.
fn set_soft_limit(resource: Resource, wanted: Option<u64>) {
    let maximum = getrlimit(resource).maximum;
    let current = [wanted, maximum].into_iter().flatten().min();
    // Under the old limit, whatever runs into it says so.
    let _ = setrlimit(resource, Rlimit { current, maximum });
}

/// For the keeper and the server, which serve every caller and not only the one that started them.
pub fn shed() {
    umask(Mode::from_raw_mode(USUAL_MASK));
    Inherited::own();
    set_soft_limit(Resource::Nofile, Some(MAX_OPEN_FILES));
    for resource in [Resource::Nproc, Resource::Cpu, Resource::Fsize, Resource::Data, Resource::As] {
        set_soft_limit(resource, None);
    }
}

/// Closes every descriptor but the standard three. It must be called before this process has opened one of its own.
pub fn close_descriptors() {
    let listed = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers: Vec<i32> = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for number in numbers.into_iter().filter(|&number| number > libc::STDERR_FILENO) {
        // SAFETY: nothing in this process owns an inherited descriptor. The listing's own is closed already, which is harmless.
        unsafe { libc::close(number) };
    }
}

/// Undoes what `nohup`, or a shell's `&`, did to signals. It must be called before this process handles any.
pub fn heed_all_signals() {
    for signal in (1..32).filter(|&signal| signal != libc::SIGPIPE) {
        // SAFETY: the default action runs none of this program's code. For the two that cannot be set, the call only fails.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    // What is blocked is inherited too, by this process and by every pane.
    let mut none = MaybeUninit::uninit();
    // SAFETY: the first call fills in the set that the second reads.
    unsafe {
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut());
    }
}
