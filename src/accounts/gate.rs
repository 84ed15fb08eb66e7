//! The one gate that admits every start.

use crate::protocol::Failure;

/// How many agents a restore lets start at a time.
pub const RESTORES_AT_ONCE: usize = 3;

pub struct Load {
    /// Panes with a process, not counting the one that would start.
    pub other_processes: usize,
    pub max_panes: usize,
    /// Why memory is critically short, if it is.
    pub memory_pressure: Option<String>,
}

/// A shell that the user opens is never refused for memory: they need one to fix it.
pub fn admit(load: &Load, is_users_shell: bool) -> Result<(), Failure> {
    if load.other_processes >= load.max_panes {
        let limit = load.max_panes;
        return Err(Failure::refused(format!(
            "the limit of {limit} panes is reached; close one, or raise max_panes under [limits]"
        )));
    }
    match &load.memory_pressure {
        Some(why) if !is_users_shell => {
            Err(Failure::refused(format!("memory is critically short ({why}); end something, and try again")))
        }
        _ => Ok(()),
    }
}
