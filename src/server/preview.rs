//! A dotfile's panes as the supervisor is asked about them, and `up --dry-run`, which prints what it says.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::reports::Listing;
use super::storage::{SavedSessions, read_ledger};
use super::{events, workers};
use crate::accounts::{Accounts, Reason};
use crate::agents::Shown;
use crate::config::Config;
use crate::config::dotfile::{self, PaneSpec, SessionSpec};
use crate::host::{git, memory, process};
use crate::mux::Mux;
use crate::protocol::{Env, Failure, Name, OrFail, PaneId, Provider};
use crate::store::{self, Paths};
use crate::supervisor::{
    Affairs, Books, ComposerState, Draft, Effect, Glance, Input, Monotonic, Petition, Prominence, Purpose, Rejection,
    Settings, ShellJobs, Supervisor, Ticket, Vetted, Vetting, Wish, agent_of,
};

/// A dotfile's sessions, each with whether it was missing when the command began.
pub struct UpSessions(Vec<(SessionSpec, bool)>);

#[derive(Serialize)]
struct PreviewRow<'a> {
    session: &'a Name,
    window: u32,
    name: Option<&'a Name>,
    cwd: Option<&'a Path>,
    starts: bool,
    runs: String,
    worktree: Option<String>,
    provider: Option<Provider>,
    account: Option<&'a str>,
    kept: Option<bool>,
    why: Option<&'a str>,
}

fn why(reason: Reason) -> &'static str {
    match reason {
        Reason::Kept => "its conversation is kept there",
        Reason::Asked => "the file names the account",
        Reason::ForcedHome => "its env names that home",
        Reason::HeldSeparately => "that separate account holds its conversation",
        Reason::Moved | Reason::Pinned => "it last ran there",
        Reason::Project => "a [[project]] covers its folder",
        Reason::Placed => "placement: the longest runway, by the last readings",
        Reason::Selected => "it is the selected account",
    }
}

/// Whether git has anything against the worktrees that these panes ask for. This blocks, and changes nothing.
pub fn check_worktrees<'a>(drafts: impl Iterator<Item = &'a Draft>, env: &Env) -> Result<(), Rejection> {
    for (index, draft) in drafts.enumerate() {
        if let Some(branch) = &draft.branch
            && let Err(why) = git::check(&draft.saved.cwd, branch, env)
        {
            return Err(Rejection { index: Some(index), failure: Failure::failed(format!("{why:#}")) });
        }
    }
    Ok(())
}

impl UpSessions {
    pub fn new(specs: Vec<SessionSpec>, mux: &Mux) -> Self {
        let is_missing = |spec: &SessionSpec| mux.session_named(spec.name.get_ref()).is_none();
        let missing: Vec<bool> = specs.iter().map(is_missing).collect();
        Self(specs.into_iter().zip(missing).collect())
    }

    pub fn first_name(&self) -> Option<&Name> {
        self.0.first().map(|(spec, _)| spec.name.get_ref())
    }

    pub fn has(&self, session: &Name) -> bool {
        self.0.iter().any(|(spec, _)| spec.name.get_ref() == session)
    }

    pub fn missing_sessions(&self) -> impl Iterator<Item = &SessionSpec> {
        self.0.iter().filter(|(_, is_missing)| *is_missing).map(|(spec, _)| spec)
    }

    fn missing_panes(&self) -> impl Iterator<Item = &PaneSpec> {
        self.missing_sessions().flat_map(SessionSpec::panes)
    }

    pub fn vetting(&self, cwd: &Path, env: &Arc<Env>, purpose: Purpose) -> Vetting {
        let wish = |spec: &PaneSpec| Wish {
            launch: spec.launch(),
            folder: cwd.into(),
            is_beside: false,
            env: spec.env.clone(),
        };
        Vetting { wishes: self.missing_panes().map(wish).collect(), env: Arc::clone(env), purpose }
    }

    /// Adds its place in its file to the refusal of a wish.
    pub fn blame(&self, Rejection { index, failure }: Rejection) -> Failure {
        match index.and_then(|index| self.missing_panes().nth(index)) {
            Some(spec) => spec.blame(failure),
            None => failure,
        }
    }

    /// Where each pane would run, and why. This runs git, if there are worktrees.
    pub fn preview(
        &self,
        vetted: &[Vetted],
        accounts: &Accounts,
        config: &Config,
        env: &Env,
    ) -> Result<Listing, Failure> {
        check_worktrees(vetted.iter().map(|vetted| &vetted.draft), env).map_err(|rejection| self.blame(rejection))?;
        for (index, vetted) in vetted.iter().enumerate() {
            if let Some(failure) = vetted.held_back.clone() {
                return Err(self.blame(Rejection { index: Some(index), failure }));
            }
        }
        let mut vetted = vetted.iter();
        let mut rows = Vec::new();
        for (spec, is_missing) in &self.0 {
            for (window, index) in spec.windows.iter().zip(config.first_window..) {
                for pane in dotfile::leaves(&window.panes) {
                    let verdict = if *is_missing { vetted.next() } else { None };
                    rows.push(row(spec.name.get_ref(), index, pane, verdict, accounts));
                }
            }
        }
        Ok(Listing::of(rows, &["session", "window", "name", "runs", "cwd", "worktree", "account", "kept", "why"]))
    }
}

/// `vetted` is `None` if the pane's session exists.
fn row<'a>(
    session: &'a Name,
    window: u32,
    pane: &'a PaneSpec,
    vetted: Option<&'a Vetted>,
    accounts: &'a Accounts,
) -> PreviewRow<'a> {
    let launch = pane.launch();
    let provider = agent_of(&launch).map(|(provider, _)| provider);
    let runs = provider.as_ref().map(Provider::name).or(launch.words.first().map(String::as_str)).unwrap_or("shell");
    let mut row = PreviewRow {
        session,
        window,
        name: pane.name.as_ref(),
        cwd: pane.cwd.as_deref(),
        starts: false,
        runs: runs.into(),
        worktree: launch.worktree.clone(),
        provider: None,
        account: None,
        kept: None,
        why: vetted.and_then(|vetted| vetted.warning.as_deref()),
    };
    let Some(vetted) = vetted else {
        row.why = Some("its session exists already");
        return row;
    };
    if let Some((account, reason)) = &vetted.account {
        row.provider = provider;
        row.account = account.as_ref().and_then(|id| accounts.name(id));
        row.kept = Some(launch.keep || matches!(reason, Reason::Asked | Reason::Kept));
        row.why = Some(why(*reason));
    }
    row.starts = true;
    row
}

/// With no server, a supervisor of this process's own is asked. Nothing is saved.
pub fn without_server(
    paths: &Paths,
    config: Config,
    specs: Vec<SessionSpec>,
    cwd: &Path,
    env: Env,
) -> Result<Listing, Failure> {
    let config = Arc::new(config);
    let env = Arc::new(env);
    // A server that cannot read these also begins with no sessions, and with no readings.
    let saved: SavedSessions = store::read(&paths.state).unwrap_or_default();
    let binary = process::own_binary().or_fail("cannot find this program's own file")?;
    let usage = Arc::new(store::read(&paths.state).unwrap_or_default());
    let books = Books { ledger: read_ledger(paths), usage, ..Books::default() };
    let settings = Settings::new(Arc::clone(&config), binary, paths);
    let mut supervisor = Supervisor::new(settings, Affairs::restored(saved.placed_panes()), books);

    dotfile::check_names_are_free(&specs, &saved.mux.session_folders())?;
    let dotfile = UpSessions::new(specs, &saved.mux);
    let vetting = dotfile.vetting(cwd, &env, Purpose::DryRun);
    let vetted = vet(&mut supervisor, vetting).map_err(|rejection| dotfile.blame(rejection))?;
    dotfile.preview(&vetted, &supervisor.fleet().ledger.accounts, &config, &env)
}

/// The server's loop in small: it does the errands itself, one after the other.
fn vet(supervisor: &mut Supervisor, vetting: Vetting) -> Result<Vec<Vetted>, Rejection> {
    let mut glance = NoTerminals(Arc::clone(&vetting.env));
    let mut inputs = VecDeque::from([Input::Ask(Ticket(0), Petition::Vet(vetting))]);
    while let Some(input) = inputs.pop_front() {
        for effect in supervisor.step(events::now(), input, &mut glance) {
            match effect {
                Effect::Look(job, queries) => inputs.push_back(workers::look(job, queries)),
                Effect::Probe(job, asked, env) => {
                    let accounts = &supervisor.fleet().ledger.accounts;
                    inputs.push_back(workers::probe(job, asked, accounts, &supervisor.settings().config, &env));
                }
                Effect::Vetted(_, verdict) => return verdict,

                _ => {}
            }
        }
    }
    Err(Rejection {
        index: None,
        failure: Failure::failed("the dry run came to no answer; start the server, and try again"),
    })
}

/// What there is to see when no pane runs.
struct NoTerminals(Arc<Env>);

impl Glance for NoTerminals {
    fn composer(&mut self, _: PaneId, _: Provider) -> ComposerState {
        ComposerState::Occupied
    }

    fn shown_state(&mut self, _: PaneId, _: Provider) -> Option<Shown> {
        None
    }

    fn permission_mode(&mut self, _: PaneId, _: Provider, _: Option<&str>) -> Option<String> {
        None
    }

    fn last_input(&self, _: PaneId) -> Option<Monotonic> {
        None
    }

    fn shell_jobs(&self, _: PaneId, _: u32) -> ShellJobs {
        ShellJobs::default()
    }

    fn foreground_job(&self, _: PaneId) -> Option<String> {
        None
    }

    fn screen_revision(&self, _: PaneId) -> u64 {
        0
    }

    fn screen_rows(&mut self, _: PaneId) -> Vec<String> {
        Vec::new()
    }

    fn last_line(&mut self, _: PaneId) -> String {
        String::new()
    }

    fn environment(&self, _: Option<PaneId>) -> Arc<Env> {
        Arc::clone(&self.0)
    }

    fn prominence(&self, _: PaneId) -> Prominence {
        Prominence::default()
    }

    fn memory_pressure(&self) -> Option<String> {
        memory::critical_pressure()
    }

    fn has_light_background(&self) -> bool {
        false
    }

    fn is_watched(&self) -> bool {
        false
    }

    fn random(&mut self) -> u128 {
        uuid::Uuid::new_v4().as_u128()
    }
}
