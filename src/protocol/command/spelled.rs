//! The few commands that the server hands to another process, spelled as arguments.
//!
//! They are read by a later server or by another host's, which may be of any version, so no spelling here may change.

use std::path::PathBuf;

use super::{Amid, AnswerArgs};
use crate::protocol::{PaneId, Provider, WindowId};

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}

/// Brings an attached client back to its window under the next server. `sidebar` is `None` if the config decides.
pub fn attach_again(window: WindowId, read_only: bool, amid: Option<Amid>, sidebar: Option<bool>) -> Vec<String> {
    let mut args = words(["attach", "--again", "-t", &window.to_string()]);
    if read_only {
        args.push("-r".into());
    }
    if let Some(has_sidebar) = sidebar {
        args.push(format!("--sidebar={}", if has_sidebar { "on" } else { "off" }));
    }
    match amid {
        Some(Amid::Prefix) => args.push("--amid=prefix".into()),
        Some(Amid::Dialog) => args.push("--amid=dialog".into()),
        None => {}
    }
    args
}

/// A ticket that no keeper gave out.
pub fn void_ticket() -> String {
    ticket(0, 0)
}

/// Asks what is to follow a process of a typed agent, which has ended with this status.
pub fn run_after(provider: Provider, status: u8) -> Vec<String> {
    words(["run", provider.name(), "--after", &status.to_string()])
}

/// Goes on with `events` under the next server.
pub fn events_again() -> Vec<String> {
    words(["events", "--again"])
}

/// Waits under the next server for a popup that is open.
pub fn popup_again(pane: PaneId) -> Vec<String> {
    words(["popup", "--again", &pane.to_string()])
}

/// Has the next server answer for the `upgrade` that the server with this process id began.
pub fn upgrade_from(pid: u32) -> Vec<String> {
    words(["upgrade", "--from", &pid.to_string()])
}

/// Goes before a command's own arguments, so that the next server of this keeper gives the answer that was coming.
pub fn ticket(keeper: u32, number: u64) -> String {
    format!("--ticket={keeper}-{number}")
}

/// The number in the value of `--ticket`, if it was given out under this keeper.
pub fn read_ticket(value: &str, keeper: u32) -> Option<u64> {
    value.strip_prefix(&format!("{keeper}-"))?.parse().ok()
}

/// Removes the worktrees that a shell's user was asked about.
pub fn remove_worktrees(roots: &[PathBuf]) -> Vec<String> {
    let mut args = words(["worktree", "remove"]);
    args.extend(roots.iter().map(|root| root.to_string_lossy().into_owned()));
    args
}

/// Shows a pane of another host.
pub fn attach(pane: PaneId) -> Vec<String> {
    words(["attach", "-t", &pane.to_string()])
}

/// Interrupts an agent of another host.
pub fn interrupt(pane: PaneId) -> Vec<String> {
    words(["send-keys", "-t", &pane.to_string(), "Escape"])
}

/// Closes a pane of another host, once the user has agreed.
pub fn close(pane: PaneId) -> Vec<String> {
    words(["kill", "--ask", "-t", &pane.to_string()])
}

/// A command that takes nothing but its pane.
pub fn on_pane(command: &str, pane: PaneId) -> Vec<String> {
    words([command, "-t", &pane.to_string()])
}

/// Sends a prompt to an agent of any host.
pub fn prompt(pane: PaneId, text: &str) -> Vec<String> {
    // A lone dash would stand for stdin.
    words(["prompt", "-t", &pane.to_string(), "--", if text == "-" { "- " } else { text }])
}

/// Moves an agent of another host.
pub fn move_to(pane: PaneId, account: &str) -> Vec<String> {
    words(["move", "-t", &pane.to_string(), &format!("--account={account}")])
}

/// Answers an agent of any host.
pub fn answer(pane: PaneId, answer: &AnswerArgs) -> Vec<String> {
    let mut args = on_pane("answer", pane);
    for (flag, is_given) in [("--allow", answer.allow), ("--always", answer.always), ("--deny", answer.deny)] {
        if is_given {
            args.push(flag.into());
        }
    }
    for (flag, value) in [("--reason", &answer.reason), ("--text", &answer.text), ("--question", &answer.question)] {
        if let Some(value) = value {
            args.push(format!("{flag}={value}"));
        }
    }
    args.extend(answer.choice.iter().map(|choice| format!("--choice={choice}")));
    args
}

/// A word for a command that is printed to be run. What a terminal would hide or act on is spelled for `printf`.
pub fn for_shell(word: &str) -> String {
    let is_hidden = |c: char| c.is_control() || (c.is_whitespace() && c != ' ');
    if let (false, Ok(quoted)) = (word.contains(is_hidden), shlex::try_quote(word)) {
        return quoted.into();
    }
    let mut escaped = String::new();
    for c in word.chars() {
        if is_hidden(c) || "'\\!".contains(c) {
            escaped.extend(c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("\\0{byte:03o}")));
        } else {
            escaped.push(c);
        }
    }
    // A shell drops the newlines that end a substitution. Only a folder can end in one.
    let ending = if word.ends_with('\n') { "/" } else { "" };
    format!("\"$(printf %b '{escaped}{ending}')\"")
}

/// An orca-tui command that is printed to be run.
pub fn command_line(args: &[impl AsRef<str>]) -> String {
    let words: Vec<String> = args.iter().map(|word| for_shell(word.as_ref())).collect();
    format!("orca-tui {}", words.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::command::Invocation;

    #[test]
    fn every_spelling_is_a_command() {
        let spellings = [
            attach_again(WindowId(1), true, Some(Amid::Prefix), Some(true)),
            attach_again(WindowId(1), false, Some(Amid::Dialog), Some(false)),
            on_pane("keep", PaneId(1)),
            prompt(PaneId(1), "-x"),
            move_to(PaneId(1), "-x"),
            answer(PaneId(1), &AnswerArgs { deny: true, reason: Some("-x".into()), ..AnswerArgs::default() }),
            answer(PaneId(1), &AnswerArgs { choice: vec!["#1".into(), "#2".into()], ..AnswerArgs::default() }),
            events_again(),
            run_after(Provider::CLAUDE, 1),
            upgrade_from(1),
            vec![ticket(1, 2), "ls".into()],
            remove_worktrees(&["/a".into(), "/b".into()]),
            attach(PaneId(1)),
            interrupt(PaneId(1)),
            close(PaneId(1)),
        ];
        for args in spellings {
            assert!(Invocation::from_args(&args).is_ok(), "{args:?}");
        }
    }
}
