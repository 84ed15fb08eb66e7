//! What the config's projects ask for in a worktree: `copy`, `setup`, `check` and `after_push`. All of this blocks.

use std::path::{Path, PathBuf};

use crate::client::setup::{ProjectStep, SETUP_ROLE, SetupPlan};
use crate::config::Project;
use crate::host::git::{Copied, Worktree};
use crate::host::stall;
use crate::protocol::{Env, Program};
use crate::ui::words;

/// More are only counted.
const MAX_NAMED_FILES: usize = 3;

/// The projects that cover a folder of a worktree, by its place in the main checkout.
pub struct Covering<'a> {
    worktree: &'a Worktree,
    /// The innermost first, each with its own folder from the repository's root.
    projects: Vec<(&'a Project, PathBuf)>,
}

impl<'a> Covering<'a> {
    pub fn of(projects: &'a [Project], worktree: &'a Worktree, folder: &Path) -> Self {
        let in_main = worktree.in_main(folder).unwrap_or(worktree.main.clone());
        // A project whose folder is missing covers nothing.
        let real = projects.iter().filter_map(|project| Some((project, project.path.canonicalize().ok()?)));
        let mut covering: Vec<_> = real.filter(|(_, path)| in_main.starts_with(path)).collect();
        covering.sort_by_key(|(_, path)| std::cmp::Reverse(path.components().count()));
        // One that holds the whole repository has its steps run at the root.
        let inside = |path: &Path| path.strip_prefix(&worktree.main).unwrap_or(Path::new("")).into();
        Self { worktree, projects: covering.into_iter().map(|(project, path)| (project, inside(&path))).collect() }
    }

    /// That of the innermost project that has one.
    pub fn command(&self, which: fn(&Project) -> Option<&String>) -> Option<ProjectStep> {
        self.projects.iter().find_map(|(project, inside)| {
            Some(ProjectStep {
                line: which(project)?.clone(),
                folder: self.worktree.root.join(inside).components().collect(),
            })
        })
    }

    fn copy(&self, plan: &mut SetupPlan, env: &Env) {
        let Some((project, inside)) = self.projects.iter().find(|(project, _)| !project.copy.is_empty()) else {
            return;
        };
        for pattern in &project.copy {
            stall::waiting_for(format_args!("a copy of {pattern}"));
            match self.worktree.copy_from_main(inside, pattern, env) {
                Ok(copied) => plan.report.push(format!("copy {pattern}: {}", describe(&copied))),
                Err(error) => {
                    plan.report.push(format!("copy {pattern} has failed: {error:#}"));
                    plan.has_copy_failed = true;
                }
            }
        }
    }
}

fn describe(copied: &Copied) -> String {
    let name = |files: &[PathBuf]| {
        if files.len() > MAX_NAMED_FILES {
            return words::count(files.len(), "file");
        }
        files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>().join(", ")
    };
    match (&copied.files[..], &copied.not_ignored[..]) {
        ([], []) => "no ignored file matches".into(),
        (files, []) => name(files),
        ([], left) => format!("not {}, which git does not ignore", name(left)),
        (files, left) => format!("{}, but not {}, which git does not ignore", name(files), name(left)),
    }
}

/// If a folder's worktree is new, copies its files, and returns what its agent's pane has yet to do.
pub fn furnish(
    projects: &[Project],
    worktree: &Worktree,
    folder: &Path,
    env: &Env,
) -> anyhow::Result<Option<SetupPlan>> {
    let Some(mark) = worktree.mark_of_being_new(env)? else { return Ok(None) };
    let covering = Covering::of(projects, worktree, folder);
    let mut plan =
        SetupPlan { mark, setup: covering.command(|project| project.setup.as_ref()), ..SetupPlan::default() };
    covering.copy(&mut plan, env);
    if plan.setup.is_none() && plan.report.is_empty() {
        // Another pane may have been quicker.
        let _ = std::fs::remove_file(plan.mark);
        return Ok(None);
    }
    Ok(Some(plan))
}

pub fn set_up_before(agent: &mut Program, plan: &SetupPlan, binary: &Path) -> anyhow::Result<()> {
    let words = [binary.to_string_lossy().into(), SETUP_ROLE.into(), serde_json::to_string(plan)?];
    agent.argv.splice(0..0, words);
    Ok(())
}
