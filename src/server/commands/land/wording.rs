//! What a landing says: to the user, to the agent, and in its commits.

use std::path::PathBuf;

use super::LandStage;
use super::job::Job;
use crate::agents::gist::LAND_OPENING;
use crate::agents::transcript::harmless;
use crate::host::child::Finished;
use crate::host::git::Destination;
use crate::protocol::PaneId;
use crate::terminal::printable;
use crate::ui::words;

const MAX_NAMED_FILES: usize = 5;
const MAX_OUTPUT_LINES: usize = 40;
const MAX_OUTPUT_LINE_BYTES: usize = 400;

pub fn branch(job: &Job) -> &str {
    job.landing.branch.as_deref().unwrap_or("the detached head")
}

fn name_files(files: &[PathBuf]) -> String {
    let names: Vec<String> =
        files.iter().take(MAX_NAMED_FILES).map(|file| printable(&file.to_string_lossy())).collect();
    match files.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

pub fn commit_message(job: &Job) -> String {
    let given = job.request.args.message.as_ref().or(job.request.task.as_ref());
    given.cloned().unwrap_or_else(|| format!("Work on {}", branch(job)))
}

/// With no message given, the subjects of the commits are not lost.
pub fn squash_message(job: &Job) -> String {
    let Job { request, landing, .. } = job;
    match &landing.subjects[..] {
        subjects if subjects.is_empty() || request.args.message.is_some() => commit_message(job),
        [only] if landing.uncommitted.is_empty() => only.clone(),
        subjects => format!("{}\n\n* {}", commit_message(job), subjects.join("\n* ")),
    }
}

/// All that it would do, a step on each line.
pub fn question(job: &Job) -> String {
    let Job { request, landing, check, after_push } = job;
    let subject = |message: String| printable(message.lines().next().unwrap_or_default());
    let mut steps = Vec::new();
    if !landing.uncommitted.is_empty() {
        steps.push(format!("commit {} as \"{}\"", name_files(&landing.uncommitted), subject(commit_message(job))));
    }
    if let Some(check) = check {
        steps.push(format!("run the check: {}", check.line));
    }
    let commits = words::count(landing.subjects.len() + usize::from(!landing.uncommitted.is_empty()), "commit");
    steps.push(match &landing.destination {
        Destination::Remote(remote) => format!("push {commits} to {remote}"),
        Destination::Branch { name, .. } if !job.has_work() => format!("merge nothing, since {name} has it all"),
        Destination::Branch { name, squash: false } => format!("merge {commits} into {name}"),
        Destination::Branch { name, squash: true } => {
            format!("squash {commits} into {name}, as \"{}\"", subject(squash_message(job)))
        }
    });
    if let Some(after_push) = after_push {
        steps.push(format!("run: {}", after_push.line));
    }
    if request.args.remove {
        steps.push(format!("close {}, and remove {}", request.pane, landing.worktree.root.display()));
    }
    format!("Landing {} will:\n- {}\nGo ahead?", branch(job), steps.join("\n- "))
}

/// The end of what a command printed, as a screen would have it.
pub fn last_words(finished: &Finished) -> String {
    let output = finished.text();
    let mut lines: Vec<&str> = output.trim_end().lines().rev().take(MAX_OUTPUT_LINES).collect();
    lines.reverse();
    let shown = |line: &str| {
        let last_drawn = line.rsplit('\r').next().unwrap_or(line);
        harmless(&last_drawn[..last_drawn.floor_char_boundary(MAX_OUTPUT_LINE_BYTES)], &[])
    };
    lines.into_iter().map(shown).collect::<Vec<_>>().join("\n")
}

pub fn conflict(pane: PaneId, target: &str, files: &[PathBuf]) -> LandStage {
    let conflict = format!("conflicts with {target} in {}", name_files(files));
    LandStage::Stopped {
        pane,
        why: format!("nothing has landed: the branch {conflict}; merge {target} into it, and land again"),
        prompt: format!(
            "{LAND_OPENING}: it {conflict}. Merge {target} into this branch, resolve the conflicts, and commit. Leave {target} itself as it is."
        ),
    }
}

pub fn failed_check(pane: PaneId, line: &str, finished: &Finished) -> LandStage {
    let output = last_words(finished);
    let failure = format!("the check \"{line}\" has failed ({})", finished.status);
    LandStage::Stopped {
        pane,
        why: format!("nothing has landed: {failure}\n{output}").trim_end().into(),
        prompt: format!("{LAND_OPENING}: {failure}. Find the cause, and fix it. Its output ends with:\n\n{output}"),
    }
}
