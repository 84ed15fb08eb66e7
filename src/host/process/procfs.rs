//! What Linux says of a process. Each answer costs a read or two, and the process table is never scanned.
//!
//! A file that cannot be read means that the process has ended, or is another user's.

use std::fs;
use std::path::PathBuf;

/// The fields of its `stat` file from the state on. The name before them may be any bytes.
fn stat_after_name(pid: u32) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    Some(String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.into())
}

/// When it began, in a form that no later process shares. `None` if it has ended.
pub fn birth(pid: u32) -> Option<String> {
    let stat = stat_after_name(pid)?;
    let mut fields = stat.split(' ');
    let is_zombie = fields.next()? == "Z";
    if is_zombie {
        return None;
    }
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{}+{}", boot.trim(), fields.nth(18)?))
}

/// Where a process is, if that is still a folder with a UTF-8 path.
pub fn working_folder(pid: u32) -> Option<PathBuf> {
    let folder = fs::read_link(format!("/proc/{pid}/cwd")).ok()?;
    // The folder itself is not looked at, since it may be on a disk that hangs.
    if folder.to_str()?.ends_with(" (deleted)") { None } else { Some(folder) }
}

/// What the system calls a process.
pub fn name(pid: u32) -> Option<String> {
    let name = fs::read(format!("/proc/{pid}/comm")).ok()?;
    Some(String::from_utf8_lossy(&name).trim_end().into())
}

/// The word after the program's name on its command line.
pub fn first_argument(pid: u32) -> Option<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(line.split(|&byte| byte == 0).nth(1)?).into())
}

/// The processes that any of its threads started. One that has ended has none.
pub fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let listed: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    listed.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// Whether a signal has stopped it.
pub fn is_stopped(pid: u32) -> bool {
    stat_after_name(pid).is_some_and(|fields| fields.starts_with('T'))
}
