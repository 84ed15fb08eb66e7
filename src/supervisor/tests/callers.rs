//! The fake commands: what each asks of the supervisor, as the real one would.

use std::sync::Arc;
use std::time::Duration;

use super::history::{PaneCommand, StartAsk, StartForm};
use super::machine::Machine;
use crate::protocol::command::{LaunchArgs, Mode, Until};
use crate::protocol::{ConversationId, Env, PaneId, Provider};
use crate::supervisor::{KeepSubject, Manner, Petition, Purpose, Ticket, TypedLaunch, TypedProcess, Vetting, Wish};

/// A command that has not been answered.
#[derive(Clone)]
pub struct FakeCaller {
    pub intent: Intent,
    /// What it asks of a server that does not know its ticket.
    pub petition: Petition,
}

/// What a command is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Intent {
    OnPane(PaneId, PaneCommand),
    Start(StartForm, Option<&'static str>),
    DryRun,
    /// A shell, in which this is typed once it runs.
    OpenShell(Option<&'static str>, Option<ConversationId>),
    Select(&'static str),
}

/// Each prompt has a text of its own, by which it is followed.
pub fn prompt_of(ticket: Ticket) -> String {
    format!("prompt {}", ticket.0)
}

pub fn on_pane(ticket: Ticket, pane: PaneId, command: PaneCommand, machine: &Machine) -> FakeCaller {
    let manner = Manner { confirmed: true, ..Manner::default() };
    let petition = match command {
        PaneCommand::Restart => Petition::Restart(pane, manner),
        PaneCommand::Sleep => Petition::Sleep(pane, manner),
        PaneCommand::Wake => Petition::Wake(pane),
        PaneCommand::Move(account) => Petition::Move(pane, Some(account.into()), manner),
        PaneCommand::Convert => Petition::Convert(pane, None, manner),
        PaneCommand::Keep(account) => Petition::Keep {
            subject: KeepSubject::Pane(pane),
            account: account.map(String::from),
            cwd: "/work".into(),
            env: Arc::clone(&machine.env),
        },
        PaneCommand::Release => Petition::Release(KeepSubject::Pane(pane)),
        PaneCommand::Prompt { for_reply } => {
            Petition::Prompt { pane, text: prompt_of(ticket), images: Vec::new(), for_reply, timeout: None }
        }
        PaneCommand::Wait(state) => {
            Petition::Wait { pane, until: vec![Until::State(state)], timeout: Some(Duration::from_secs(600)) }
        }
    };
    FakeCaller { intent: Intent::OnPane(pane, command), petition }
}

fn vet(launch: LaunchArgs, prompt: Option<String>, purpose: Purpose, machine: &Machine) -> Petition {
    let launch = LaunchArgs { prompt, ..launch };
    let wish = Wish { launch, folder: "/work".into(), is_beside: false, env: Env::new() };
    Petition::Vet(Vetting { wishes: vec![wish], env: Arc::clone(&machine.env), purpose })
}

fn resumed(ask: StartAsk, machine: &Machine) -> Option<ConversationId> {
    machine.transcripts.get(ask.resumes? % machine.transcripts.len().max(1)).cloned()
}

fn arguments(provider: Provider, resumed: Option<ConversationId>) -> Vec<String> {
    match (provider, resumed) {
        (Provider::CLAUDE, Some(id)) => vec!["--resume".into(), id.to_string()],
        (_, Some(id)) => vec!["resume".into(), id.to_string()],
        (_, None) => vec!["--model".into(), "some".into()],
    }
}

fn launch(provider: Provider, form: StartForm, ask: StartAsk, machine: &Machine) -> LaunchArgs {
    let args = arguments(provider, resumed(ask, machine));
    let line = [vec![provider.name().into()], args.clone()].concat();
    let (agent, words) = match form {
        StartForm::TwoWords => (None, line),
        StartForm::OneWord => (None, vec![line.join(" ")]),
        StartForm::Flag | StartForm::Dotfile | StartForm::Typed => (Some(provider), args),
    };
    // A conversation that was a chat would come back as one, which a typed agent cannot be.
    let mode = Mode { terminal: true, chat: false };
    LaunchArgs { agent, words, mode, account: ask.account.map(String::from), ..LaunchArgs::default() }
}

pub fn start(ticket: Ticket, provider: Provider, form: StartForm, ask: StartAsk, machine: &Machine) -> FakeCaller {
    let open = Purpose::Open { by_key: false };
    let launch = launch(provider, form, ask, machine);
    let petition = match form {
        StartForm::Typed => {
            let intent = Intent::OpenShell(ask.account, resumed(ask, machine));
            return FakeCaller { intent, petition: vet(LaunchArgs::default(), None, open, machine) };
        }
        StartForm::Dotfile => vet(launch, Some(prompt_of(ticket)), Purpose::Queue, machine),
        StartForm::Flag | StartForm::TwoWords | StartForm::OneWord => vet(launch, None, open, machine),
    };
    FakeCaller { intent: Intent::Start(form, ask.account), petition }
}

pub fn dry_run(provider: Provider, ask: StartAsk, machine: &Machine) -> FakeCaller {
    let petition = vet(launch(provider, StartForm::Dotfile, ask, machine), None, Purpose::DryRun, machine);
    FakeCaller { intent: Intent::DryRun, petition }
}

pub fn typed(
    provider: Provider,
    ticket: Ticket,
    shell: PaneId,
    account: Option<&'static str>,
    resumed: Option<ConversationId>,
    machine: &Machine,
) -> FakeCaller {
    let launch = TypedLaunch {
        // An agent that a client of version 0.1.0 started has no launcher.
        can_launch: !ticket.0.is_multiple_of(4),
        program: None,
        provider,
        args: arguments(provider, resumed),
        account: account.map(String::from),
        cwd: "/work".into(),
        env: Arc::clone(&machine.env),
        pane: Some(shell),
        process: Some(TypedProcess { pid: 2, identity: None }),
        session_leader: Some(2),
    };
    FakeCaller { intent: Intent::Start(StartForm::Typed, account), petition: Petition::RunTyped(Box::new(launch)) }
}
