//! What the operating system knows: processes, memory, programs on `PATH`, and the log files.

pub mod child;
pub mod file_watch;
pub mod git;
pub mod inherited;
pub mod log;
pub mod memory;
pub mod process;
pub mod programs;
pub mod ssh;
pub mod stall;
