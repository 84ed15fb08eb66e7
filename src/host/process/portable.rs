//! What a system with no `/proc`, such as macOS, says of a process.

use std::path::PathBuf;

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

fn ask<T>(pid: u32, details: ProcessRefreshKind, read: impl FnOnce(&Process) -> Option<T>) -> Option<T> {
    let pid = Pid::from_u32(pid);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
    read(system.process(pid)?)
}

/// The second in which it began. `None` if it has ended.
pub fn birth(pid: u32) -> Option<String> {
    ask(pid, ProcessRefreshKind::nothing(), |process| match process.status() {
        ProcessStatus::Zombie => None,
        _ => Some(process.start_time().to_string()),
    })
}

/// Where a process is, if that has a UTF-8 path.
pub fn working_folder(pid: u32) -> Option<PathBuf> {
    let details = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    ask(pid, details, |process| Some(process.cwd()?.to_str()?.into()))
}

/// What the system calls a process.
pub fn name(pid: u32) -> Option<String> {
    ask(pid, ProcessRefreshKind::nothing(), |process| Some(process.name().to_string_lossy().into()))
}

/// The word after the program's name on its command line.
pub fn first_argument(pid: u32) -> Option<String> {
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    ask(pid, details, |process| Some(process.cmd().get(1)?.to_string_lossy().into()))
}

/// The processes that it started. This reads the whole process table.
pub fn children(pid: u32) -> Vec<u32> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, ProcessRefreshKind::nothing().without_tasks());
    let own = system.processes().values().filter(|process| process.parent() == Some(Pid::from_u32(pid)));
    own.map(|process| process.pid().as_u32()).collect()
}

/// Whether a signal has stopped it.
pub fn is_stopped(pid: u32) -> bool {
    ask(pid, ProcessRefreshKind::nothing(), |process| Some(process.status())) == Some(ProcessStatus::Stop)
}
