//! The real binary on a real pty, each test in a scratch home of its own.

mod background;
mod host;
mod world;

mod accounts;
mod agents;
mod answers;
mod any_host;
mod attention;
mod chats;
mod command_lines;
mod compatibility;
mod dotfiles;
mod failing_closed;
mod faults;
mod homes;
mod images;
mod keeps;
mod logins;
mod multiplexer;
mod overlap;
mod pinned;
mod real;
mod released;
mod scripting;
mod set_up;
mod start_up;
mod survival;
mod switching;
mod tasks;
mod terminal;
mod tmux;
mod transcripts;
mod typed;
mod usage;
mod worktrees;
