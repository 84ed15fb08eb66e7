//! `--worktree`, listing worktrees, and removing one after its agent. All that looks at a repository is done off the loop.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::attaching::Attaching;
use super::call::{Call, Caller};
use super::outcome::{DONE, Handled, Next, Outcome, repeatable_work, then, work};
use crate::host::git::{self, Worktree};
use crate::protocol::command::{Command, WorktreeCommand, spelled};
use crate::protocol::message::FromServer;
use crate::protocol::{Env, Failure, OrFail, PaneId};
use crate::server::preview::check_worktrees;
use crate::server::reports;
use crate::server::workspace::Workspace;
use crate::supervisor::{Draft, Refusal, Rejection};
use crate::ui::{Overlay, words};

/// Panes, each with the folder that it is in.
pub type Occupied = [(PaneId, PathBuf)];

fn command_line(roots: &[PathBuf]) -> String {
    spelled::command_line(&spelled::remove_worktrees(roots))
}

pub fn why_it_stays(worktree: &Worktree, why: &anyhow::Error) -> String {
    format!("The worktree {} stays: {why:#}.", worktree.root.display())
}

/// Returns what to tell the user, either way.
pub fn remove_one(worktree: &Worktree, pushed: Option<&str>, env: &Env) -> Result<String, String> {
    let root = worktree.root.display();
    match worktree.remove(pushed, env) {
        Ok(None) => Ok(format!("Removed the worktree {root}.")),
        Ok(Some(aside)) => Ok(format!("Removed the worktree {root}. Its ignored files are in {}.", aside.display())),
        Err(why) => Err(why_it_stays(worktree, &why)),
    }
}

/// Moves each draft into the worktree that it asks for. None is made unless git has nothing against any of them.
pub fn enter_all(drafts: &mut [Draft], env: &Env) -> Result<(), Rejection> {
    check_worktrees(drafts.iter(), env)?;
    for (index, draft) in drafts.iter_mut().enumerate() {
        let Some(wish) = &draft.branch else { continue };
        let entered =
            git::enter(&draft.saved.cwd, wish, env).or_fail(format!("cannot make a worktree for {:?}", wish.branch));
        draft.move_to(entered.map_err(|failure| Rejection { index: Some(index), failure })?);
    }
    Ok(())
}

pub fn note_on_base(draft: &Draft, env: &Env) -> Option<String> {
    let wish = draft.branch.as_ref().filter(|wish| git::is_base_too_late(&draft.saved.cwd, wish, env))?;
    Some(format!("The branch {} exists already, so its base is as it was.", wish.branch))
}

/// Makes the worktree again that a conversation's folder was in. Returns what to tell the user.
pub fn revive(folder: &Path, env: &Env) -> Result<String, Failure> {
    let step = format!("the folder {} does not exist, and its worktree cannot be made again", folder.display());
    match git::revive(folder, env).or_fail(step)? {
        Some(branch) => Ok(format!("Its worktree was gone, and has been made again on the branch {branch}.")),
        None => Err(Refusal::NoFolder(folder.into()).into()),
    }
}

pub fn list(call: &Call, workspace: &Workspace) -> Handled {
    let panes = folders_of_others(workspace, &[]);
    let config = Arc::clone(workspace.config());
    let call = Arc::clone(call);
    repeatable_work(move || {
        Ok(Outcome::Print(reports::worktrees(&call.cwd, &panes, &config, &call.env)?.render(call.json)))
    })
}

pub fn folders_of_others(workspace: &Workspace, besides: &[PaneId]) -> Vec<(PaneId, PathBuf)> {
    let others = workspace.fleet().panes.iter().filter(|(id, _)| !besides.contains(id));
    others.map(|(&id, pane)| (id, pane.folder().into())).collect()
}

pub fn pane_inside(worktree: &Worktree, panes: &Occupied) -> Option<PaneId> {
    panes.iter().find(|(_, folder)| worktree.holds(folder)).map(|(id, _)| *id)
}

/// The worktrees that were made for the panes in these folders, and that no other pane is in.
fn left_behind(folders: &[PathBuf], others: &Occupied, env: &Env) -> Vec<Worktree> {
    // One that git cannot tell of is left alone.
    let mut left: Vec<Worktree> = folders.iter().filter_map(|folder| Worktree::around(folder, env).ok()?).collect();
    left.sort_by(|one, other| one.root.cmp(&other.root));
    left.dedup();
    left.retain(|worktree| worktree.is_ours(env) && pane_inside(worktree, others).is_none());
    left
}

/// What is to be announced of the worktree of an agent that has ended.
pub fn mention(pane: PaneId, folder: PathBuf, others: &Occupied, env: &Env) -> Vec<String> {
    let advice =
        |worktree: Worktree| format!("The worktree of {pane} stays. To remove it: {}", command_line(&[worktree.root]));
    left_behind(&[folder], others, env).into_iter().map(advice).collect()
}

/// For panes that are closing. `agreed` if the user has said beforehand that their worktrees are to go.
pub fn look_after(call: &Caller, workspace: &Workspace, closing: &[PaneId], agreed: bool) -> Handled {
    let panes = closing.iter().filter_map(|&id| workspace.fleet().pane(id).ok());
    let folders: Vec<PathBuf> = panes.filter(|pane| pane.has_own_worktree()).map(|pane| pane.cwd.clone()).collect();
    if folders.is_empty() {
        return DONE;
    }
    let others = folders_of_others(workspace, closing);
    let env = Arc::clone(&call.env);
    work(move || {
        let mut said = Vec::new();
        let mut spare = Vec::new();
        for worktree in left_behind(&folders, &others, &env) {
            if agreed {
                said.push(remove_one(&worktree, None, &env).unwrap_or_else(|refusal| refusal));
            } else if let Err(why) = worktree.check_removable(None, &env) {
                said.push(why_it_stays(&worktree, &why));
            } else {
                spare.push(worktree.root);
            }
        }
        let said = said.join("\n");
        if spare.is_empty() { Ok(Outcome::Said(said)) } else { then(Next::OfferRemoval(spare, said)) }
    })
}

/// Asks whether these worktrees are to go. `said` is the command's own answer.
pub fn offer(caller: Attaching<'_>, roots: Vec<PathBuf>, said: String) -> Handled {
    let Attaching { call, workspace, clients, connections } = caller;
    let names: Vec<String> = roots.iter().map(|root| words::folder(root, &workspace.paths.home)).collect();
    let question = format!("Nothing in {} is uncommitted or unmerged. Remove the worktree?", names.join(", "));
    let otherwise = format!("The worktree stays. To remove it: {}", command_line(&roots));
    match clients.focus_of(call.connection, workspace) {
        Some(focus) => {
            let remove = Command::Worktree(WorktreeCommand::Remove { folders: roots });
            clients.open_overlay(call.connection, Overlay::confirm(question, remove.into(), Some(focus)));
        }
        // Its session has ended with the pane.
        None if call.by_key() => workspace.messages.announce(otherwise, false),
        None => {
            let args = spelled::remove_worktrees(&roots);
            connections.send(call.connection, &FromServer::Offer { question, args, otherwise });
        }
    }
    Ok(Outcome::Said(said))
}

pub fn remove(call: &Caller, workspace: &Workspace, folders: &[PathBuf]) -> Handled {
    let folders: Vec<PathBuf> = folders.iter().map(|folder| call.locate(folder, &workspace.paths.home)).collect();
    let panes = folders_of_others(workspace, &[]);
    let env = Arc::clone(&call.env);
    work(move || {
        let worktrees: Vec<Worktree> =
            folders.iter().map(|folder| unoccupied_worktree(folder, &panes, &env)).collect::<Result<_, _>>()?;
        let results: Vec<_> = worktrees.iter().map(|worktree| remove_one(worktree, None, &env)).collect();
        let are_all_gone = results.iter().all(Result::is_ok);
        let said: Vec<String> = results.into_iter().map(|result| result.unwrap_or_else(|refusal| refusal)).collect();
        if are_all_gone { Ok(Outcome::Said(said.join("\n"))) } else { Err(Failure::refused(said.join("\n"))) }
    })
}

fn unoccupied_worktree(folder: &Path, panes: &Occupied, env: &Env) -> Result<Worktree, Failure> {
    let is_whole = |worktree: &Worktree| folder.canonicalize().is_ok_and(|real| real == worktree.root);
    let Some(worktree) = Worktree::around(folder, env).or_fail(folder.display())?.filter(is_whole) else {
        return Err(Failure::failed(format!(
            "{} is not a linked worktree's own folder; \"git worktree list\" names them",
            folder.display()
        )));
    };
    match pane_inside(&worktree, panes) {
        Some(pane) => Err(Failure::refused(format!("{pane} is in {}; close it first", worktree.root.display()))),
        None => Ok(worktree),
    }
}
