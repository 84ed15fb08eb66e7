//! `--worktree`, and removing a worktree after its agent.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Call, Outcome, Reply, Wish};
use crate::config::expand_home;
use crate::host::git::{self, Worktree};
use crate::protocol::command::{Command, WorktreeCommand, spelled};
use crate::protocol::message::FromServer;
use crate::protocol::{Env, Failure, OrFail, PaneId};
use crate::server::Server;
use crate::ui::{Overlay, words};

fn command_line(roots: &[PathBuf]) -> String {
    format!(
        "orca-tui {}",
        shlex::try_join(spelled::remove_worktrees(roots).iter().map(String::as_str)).unwrap_or_default()
    )
}

fn why_it_stays(worktree: &Worktree, why: &anyhow::Error) -> String {
    format!("The worktree {} stays: {why:#}.", worktree.root.display())
}

/// None is made unless git has nothing against any of them.
fn enter_all(wishes: &mut [Wish], env: &Env) -> Result<(), Failure> {
    for (wish, branch) in wishes.iter().filter_map(|wish| Some((wish, wish.saved.worktree.as_ref()?))) {
        git::check(&wish.saved.cwd, branch, env).map_err(|why| Failure::failed(format!("{why:#}")))?;
    }
    for wish in wishes {
        if let Some(branch) = &wish.saved.worktree {
            wish.saved.cwd =
                git::enter(&wish.saved.cwd, branch, env).or_fail(format!("cannot make a worktree for {branch:?}"))?;
            wish.record.iter_mut().for_each(|record| record.cwd.clone_from(&wish.saved.cwd));
        }
    }
    Ok(())
}

impl Server {
    /// Goes on with `then` once each wish is in the worktree that it asks for.
    pub(super) fn with_worktrees(
        &mut self,
        call: &Call,
        mut wishes: Vec<Wish>,
        env: &Arc<Env>,
        then: impl FnOnce(&mut Self, &Call, Vec<Wish>) -> Reply + Send + 'static,
    ) -> Reply {
        if wishes.iter().all(|wish| wish.saved.worktree.is_none()) {
            return then(self, call, wishes);
        }
        let (call, env) = (Arc::clone(call), Arc::clone(env));
        let enter = move || {
            // Two gits that add worktrees at once can trip over each other's half-made ones.
            static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
            let _turn = ONE_AT_A_TIME.lock();
            enter_all(&mut wishes, &env).map(|()| wishes)
        };
        self.events.offload(enter, move |server, entered| {
            let reply = entered.and_then(|wishes| then(server, &call, wishes));
            server.answer(&call, reply);
        });
        Ok(Outcome::Later)
    }

    fn pane_inside(&self, worktree: &Worktree, besides: &[PaneId]) -> Option<PaneId> {
        let is_inside =
            |folder: &std::path::Path| folder.canonicalize().is_ok_and(|real| real.starts_with(&worktree.root));
        self.panes.iter().find(|(id, pane)| !besides.contains(id) && is_inside(pane.cwd())).map(|(&id, _)| id)
    }

    /// The worktrees that were made for these panes, and that no other pane is in.
    pub(in crate::server) fn worktrees_left_by(&self, closing: &[PaneId]) -> Vec<Worktree> {
        let asked = closing.iter().filter_map(|id| self.panes.get(id)).filter(|pane| pane.saved.worktree.is_some());
        let mut left: Vec<Worktree> = asked.filter_map(|pane| Worktree::around(&pane.saved.cwd)).collect();
        left.sort_by(|one, other| one.root.cmp(&other.root));
        left.dedup();
        left.retain(|worktree| worktree.is_ours() && self.pane_inside(worktree, closing).is_none());
        left
    }

    /// For an agent that ended by itself, where there is no command to put a question to.
    pub(in crate::server) fn mention_worktree(&mut self, id: PaneId) {
        for worktree in self.worktrees_left_by(&[id]) {
            self.announce(
                &format!("The worktree of {id} stays. To remove it: {}", command_line(&[worktree.root])),
                false,
            );
        }
    }

    /// `agreed` if the user has said beforehand that they are to go.
    pub(super) fn offer_to_remove(&mut self, call: &Call, left: Vec<Worktree>, agreed: bool) -> Reply {
        let (call, env) = (Arc::clone(call), Arc::clone(&call.env));
        let look = move || {
            let verdict =
                |worktree: &Worktree| if agreed { worktree.remove(&env) } else { worktree.check_removable(&env) };
            left.into_iter().map(|worktree| (verdict(&worktree), worktree)).collect::<Vec<_>>()
        };
        self.events.offload(look, move |server, verdicts| {
            let (mut said, mut spare) = (Vec::new(), Vec::new());
            for (verdict, worktree) in verdicts {
                match verdict {
                    Err(why) => said.push(why_it_stays(&worktree, &why)),
                    Ok(()) if agreed => said.push(format!("Removed the worktree {}.", worktree.root.display())),
                    Ok(()) => spare.push(worktree.root),
                }
            }
            if !spare.is_empty() {
                server.ask_to_remove(&call, &spare);
            }
            server.answer(&call, Ok(Outcome::Said(said.join("\n"))));
        });
        Ok(Outcome::Later)
    }

    fn ask_to_remove(&mut self, call: &Call, roots: &[PathBuf]) {
        let names: Vec<String> = roots.iter().map(|root| words::folder(root, &self.paths.home)).collect();
        let question = format!(
            "Nothing in {} is uncommitted or unmerged. Remove the worktree, with its ignored files?",
            names.join(", ")
        );
        let otherwise = format!("The worktree stays. To remove it: {}", command_line(roots));
        match self.focus_of(call.connection) {
            Some(focus) => self.open_overlay(
                call.connection,
                Overlay::confirm(
                    question,
                    Command::Worktree(WorktreeCommand::Remove { folders: roots.into() }).into(),
                    Some(focus),
                ),
            ),
            // Its session has ended with the pane.
            None if call.by_key => self.announce(&otherwise, false),
            None => self.connections.send(
                call.connection,
                &FromServer::Offer { question, args: spelled::remove_worktrees(roots), otherwise },
            ),
        }
    }

    pub(super) fn remove_worktrees(&mut self, call: &Call, folders: &[PathBuf]) -> Reply {
        let mut worktrees = Vec::new();
        for folder in folders.iter().map(|folder| call.cwd.join(expand_home(folder, &self.paths.home))) {
            let is_whole = |worktree: &Worktree| folder.canonicalize().is_ok_and(|real| real == worktree.root);
            let worktree = Worktree::around(&folder).filter(is_whole).ok_or_else(|| {
                Failure::failed(format!(
                    "{} is not a linked worktree's own folder; \"git worktree list\" names them",
                    folder.display()
                ))
            })?;
            if let Some(pane) = self.pane_inside(&worktree, &[]) {
                return Err(Failure::refused(format!("{pane} is in {}; close it first", worktree.root.display())));
            }
            worktrees.push(worktree);
        }
        let (call, env) = (Arc::clone(call), Arc::clone(&call.env));
        let remove = move || {
            let refusal = |worktree: &Worktree| worktree.remove(&env).err().map(|why| why_it_stays(worktree, &why));
            match worktrees.iter().filter_map(refusal).collect::<Vec<_>>() {
                refusals if refusals.is_empty() => {
                    Ok(Outcome::Said(format!("Removed {}.", words::count(worktrees.len(), "worktree"))))
                }
                refusals => Err(Failure::refused(refusals.join("\n"))),
            }
        };
        self.events.offload(remove, move |server, reply| server.answer(&call, reply));
        Ok(Outcome::Later)
    }
}
