//! `changes` and `comments`.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::call::Call;
use super::outcome::{AfterAnswer, Handled, Next, Outcome, repeatable_work, then};
use super::targets::Targets;
use crate::changes::{Changes, Comment, OpenComment};
use crate::host::git::snapshots::{Snapshots, Turn};
use crate::host::git::{Checkout, Use};
use crate::protocol::command::{AddCommentArgs, ChangesArgs, CommentsCommand, LaunchArgs, NewWindowArgs, On};
use crate::protocol::{Env, Failure, PaneId, Program};
use crate::server::clients::Clients;
use crate::server::reports::{self, Listing};
use crate::server::workspace::Workspace;
use crate::supervisor::{CommentChange, Petition, Refusal, Resident};
use crate::ui::ReviewSubject;

/// Its arguments are a store of objects and two trees.
const PAGED_DIFF: &str = r#"GIT_OBJECT_DIRECTORY=$1 git --paginate diff "$2" "$3" --"#;
/// For a window of its own. A pager ends at once if its text fits the screen, and the window would close on that.
const THEN_STAY: &str = r#"[ $(($(date +%s) - began)) -gt 1 ] || { printf '[Enter closes this]'; read -r _; }"#;

pub struct Reviewing<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
}

#[derive(Serialize)]
struct CommentRow<'a> {
    id: u32,
    file: &'a str,
    lines: Option<String>,
    removed: bool,
    quote: &'a str,
    text: &'a str,
    waits: bool,
}

/// All that is needed to find a pane's changes off the loop.
struct Comparison {
    subject: ReviewSubject,
    folder: PathBuf,
    turn: Option<Turn>,
    other_agents: Vec<(PaneId, PathBuf)>,
    state: PathBuf,
    env: Arc<Env>,
}

impl Reviewing<'_> {
    fn targets(&self) -> Targets<'_> {
        Targets { call: self.call, workspace: self.workspace }
    }

    fn comparison(&mut self, args: &ChangesArgs) -> Result<Comparison, Failure> {
        let pane = self.targets().pane(&args.on)?;
        let folder = self.workspace.inspect(pane).ok_or(Refusal::Closed(pane))?;
        let fleet = self.workspace.fleet();
        let others = fleet.panes.iter().filter(|(id, other)| **id != pane && other.agent.is_some());
        let other_agents = others.map(|(&id, other)| (id, other.folder().into())).collect();
        Ok(Comparison {
            subject: ReviewSubject { pane, is_of_turn: args.turn, base: args.base.clone() },
            folder,
            turn: fleet.agent(pane).ok().and_then(Resident::last_turn),
            other_agents,
            state: self.workspace.paths.state.clone(),
            env: self.workspace.environment_near(pane, &self.call.env),
        })
    }

    pub fn changes(&mut self, args: ChangesArgs) -> Handled {
        let comparison = self.comparison(&args)?;
        let call = Arc::clone(self.call);
        if args.pager {
            return repeatable_work(move || comparison.page(&call));
        }
        if call.by_key() && !args.stat && !call.json {
            self.clients.open_review(call.connection, comparison.subject.clone());
            return repeatable_work(move || {
                let changes = comparison.read().map_err(|failure| failure.message);
                then(Next::FillReview(comparison.subject, Box::new(changes)))
            });
        }
        repeatable_work(move || {
            let checkout = comparison.checkout()?;
            let outcome = if args.stat || call.json {
                Outcome::Print(reports::changed_files(&comparison.read()?.patch).render(call.json))
            } else {
                Outcome::Patch(comparison.patch(&checkout, Use::Applying)?.0)
            };
            Ok(outcome.after_telling(comparison.caveat(&checkout).unwrap_or_default()))
        })
    }

    pub fn comments(&mut self, command: CommentsCommand) -> Handled {
        let (on, change) = match command {
            CommentsCommand::List(on) => return self.list_comments(&on),
            CommentsCommand::Add(AddCommentArgs { on, lines, removed, quote, replace, file, text }) => {
                let comment = Comment { file, lines, is_on_removed: removed, quote: quote.unwrap_or_default(), text };
                (on, CommentChange::Add(comment, replace))
            }
            CommentsCommand::Remove { on, id } => (on, CommentChange::Remove(id)),
            CommentsCommand::Send(on) => (on, CommentChange::Send),
        };
        let pane = self.targets().meant_pane(&on)?;
        if matches!(change, CommentChange::Send) {
            self.workspace.environment_for_agent(pane, &self.call.env);
        }
        self.call.ask(self.workspace, Petition::Comment(pane, change), AfterAnswer::Tell)
    }

    fn list_comments(&self, on: &On) -> Handled {
        let pane = self.workspace.fleet().pane(self.targets().pane(on)?)?;
        let rows = pane.comments.open.iter().map(|open @ OpenComment { id, comment, .. }| CommentRow {
            id: *id,
            file: &comment.file,
            lines: comment.lines.map(|lines| lines.to_string()),
            removed: comment.is_on_removed,
            quote: &comment.quote,
            text: &comment.text,
            waits: open.is_on_its_way(),
        });
        Ok(Outcome::Print(Listing::of(rows, &["id", "file", "lines", "waits", "text"]).render(self.call.json)))
    }
}

fn explain(error: anyhow::Error) -> Failure {
    Failure::failed(format!("cannot show the changes: {error:#}"))
}

impl Comparison {
    fn checkout(&self) -> Result<Checkout, Failure> {
        let folder = self.folder.display();
        if !self.folder.is_dir() {
            return Err(Failure::failed(format!("the folder {folder} is gone, so it has no changes to show")));
        }
        Checkout::around(&self.folder).ok_or(Failure::failed(format!(
            "{folder} is not in a git repository, so it has no changes to show; \"git init\" makes one"
        )))
    }

    fn caveat(&self, checkout: &Checkout) -> Option<String> {
        let is_here = |folder: &PathBuf| Checkout::around(folder).is_some_and(|theirs| theirs.root == checkout.root);
        let sharers = self.other_agents.iter().filter(|(_, folder)| is_here(folder));
        let names: Vec<String> = sharers.map(|(id, _)| id.to_string()).collect();
        match &names[..] {
            [] => None,
            [other] => Some(format!("{other} shares this folder, so the changes may be either's.")),
            _ => Some(format!("{} share this folder, so the changes may be theirs too.", names.join(", "))),
        }
    }

    fn snapshots<'a>(&'a self, checkout: &'a Checkout) -> Result<Snapshots<'a>, Failure> {
        Snapshots::open(&self.state, self.subject.pane, checkout, &self.env).map_err(explain)
    }

    fn ends_of_turn(&self, snapshots: &mut Snapshots<'_>) -> Result<(String, String), Failure> {
        let ends = snapshots.last_turn(self.turn).map_err(explain)?;
        ends.ok_or(Failure::failed(format!("{} has had no turn here yet", self.subject.pane)))
    }

    /// With the words for what it is measured from.
    fn patch(&self, checkout: &Checkout, purpose: Use) -> Result<(Vec<u8>, String), Failure> {
        if self.subject.is_of_turn {
            let mut snapshots = self.snapshots(checkout)?;
            let (from, to) = self.ends_of_turn(&mut snapshots)?;
            return Ok((snapshots.patch(&from, &to, purpose).map_err(explain)?, "of the last turn".into()));
        }
        let baseline = checkout.baseline(self.subject.base.as_deref(), &self.env).map_err(explain)?;
        Ok((checkout.patch_since(&baseline.id, purpose, &self.env).map_err(explain)?, baseline.words))
    }

    fn read(&self) -> Result<Changes, Failure> {
        let checkout = self.checkout()?;
        let (bytes, span) = self.patch(&checkout, Use::Reading)?;
        Ok(Changes { span, caveat: self.caveat(&checkout), patch: checkout.read(bytes), root: checkout.root })
    }

    /// `git diff` is given two trees, since it would leave out the files that are untracked.
    fn page(&self, call: &Call) -> Handled {
        let checkout = self.checkout()?;
        let mut snapshots = self.snapshots(&checkout)?;
        let (from, to) = if self.subject.is_of_turn {
            self.ends_of_turn(&mut snapshots)?
        } else {
            let baseline = checkout.baseline(self.subject.base.as_deref(), &self.env).map_err(explain)?;
            (baseline.id, snapshots.take(self.turn).map_err(explain)?)
        };
        let script =
            if call.by_key() { format!("began=$(date +%s); {PAGED_DIFF}; {THEN_STAY}") } else { PAGED_DIFF.into() };
        let objects = snapshots.objects();
        let argv = ["/bin/sh", "-c", &script, "diff", &objects.to_string_lossy(), &from, &to].map(String::from).into();
        let cwd = checkout.root.clone();
        if !call.by_key() {
            return Ok(Outcome::Become(Program { argv, env: Env::clone(&call.env), cwd }));
        }
        let launch = LaunchArgs { cwd: Some(cwd), words: argv, ..LaunchArgs::default() };
        then(Next::OpenWindow(Box::new(NewWindowArgs::named("diff", On::id(self.subject.pane), launch))))
    }
}
