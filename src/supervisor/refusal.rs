//! Every reason for which the supervisor says no, with its words and its exit status. The resolver and the gate word
//! their own.

use std::path::PathBuf;

use crate::agents::abilities::{Ability, why_not};
use crate::protocol::command::spelled::for_shell;
use crate::protocol::{Conversation, Failure, PaneId, Provider};

/// Why a request was not carried out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Closed(PaneId),
    WasRefused(PaneId, String),
    HasEnded(PaneId, String),
    NoAgent(PaneId),
    AgentHasEnded(PaneId),

    NoFolder(PathBuf),
    NoProgram(String),
    OnlyForAgents,
    BaseWithoutWorktree,
    PromptWithoutSession,
    EmptyComment,
    TooManyComments,
    NoSuchComment(PaneId),
    NoComments(PaneId),
    PickerInChat,
    RecordLost,
    AskedForTwice,
    AlreadyOpen(PaneId),
    NoChat { obstacle: String },
    SignInAgain,
    Hung { on: String },
    GaveWayToSleep(PaneId),
    StartedAgain(PaneId),
    NotAllStarted(Vec<String>),
    StaysWhereItWas { why: String },

    AccountNotNamed,
    ConversationUnknown(PaneId),
    Suspended(PaneId),
    NoSwitchPrompt(PaneId),

    BeingMoved(PaneId),
    NoRecord(PaneId),
    NoKeep(PaneId),
    UnknownAccount { provider: Provider, home: PathBuf },
    WouldBeUnknownAccount,
    BeingRemoved,
    UnknownCli(String),
    Lacks(Provider, Ability),
    SignedOut { provider: Provider, name: String },
    OtherLogin { provider: Provider, name: String, now: String, owner: String },
    NoTranscript { account: String, conversation: Conversation },

    StateUnknown(PaneId),
    EmptyPrompt,
    LongPrompt,
    ShellPrompt,
    QuittingPrompt,
    ImageForChat(PaneId),
    ImageNotTaken(PaneId),
    DisturbedAmidImages(PaneId),
    Blocked(PaneId),
    HoldsDraft(PaneId),
    SleptBeforePrompt(PaneId),
    NoTurnBegan(PaneId),
    PromptInDoubt(PaneId),
    TurnCutOff(PaneId),
    TurnFailed(String),
    TurnInterrupted,
    TurnOvertaken(PaneId),
    ReplyNotHeard(PaneId),
    NotCutOff(PaneId),
    NotOneProvider,
    SameAccount,

    NoQuestion(PaneId),
    OtherQuestion(PaneId),
    OnlyPaneAnswers(PaneId),
    AsksPermission(PaneId),
    AsksChoice(PaneId),
    NoLastingRule(PaneId),
    NoSuchChoice { word: String, options: Vec<String> },
    ChoiceUnclear { word: String, labelled: usize },
    OneChoiceOnly,
    UnfitAnswer,
    BeingTypedIn(PaneId),
    AnsweredAlready(PaneId),
    PaneWasFirst(PaneId),
    AnswerNotTaken(PaneId),

    TimedOut { pane: PaneId, state: &'static str, prompt: &'static str },
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        use Refusal::*;
        match refusal {
            Closed(pane) => Self::failed(format!("{pane} has closed")),
            WasRefused(pane, why) => Self::refused(format!("{pane} was refused: {why}")),
            HasEnded(pane, how) => Self::failed(format!("{pane} has ended: {how}")),
            NoAgent(pane) => {
                Self::refused(format!("{pane} has no agent; this is for a pane that runs an agent CLI, such as claude"))
            }
            AgentHasEnded(pane) => Self::failed(format!("the agent in {pane} has ended")),

            NoFolder(folder) if folder.to_string_lossy().contains(char::REPLACEMENT_CHARACTER) => {
                Self::failed(format!(
                    "the name of the folder {} is not UTF-8; rename it, or go there through a link",
                    folder.display()
                ))
            }
            NoFolder(folder) => Self::failed(format!(
                "the folder {} does not exist; make it, or choose another with -c or cwd",
                folder.display()
            )),
            NoProgram(name) => Self::failed(format!("{name:?} is not a program on PATH; check its name")),
            OnlyForAgents => Self::usage(
                "--account, --keep, --resume, --chat, --worktree and --prompt are for an agent; add --agent claude, or another CLI that \"orca-tui agents\" lists",
            ),
            BaseWithoutWorktree => Self::usage("a base says where a worktree's branch begins; add --worktree BRANCH"),
            PromptWithoutSession => {
                Self::usage("these arguments open no session to send a prompt to; give it among them")
            }
            EmptyComment => Self::usage("the comment is empty, or over 1 MiB"),
            TooManyComments => Self::refused("a pane holds up to 500 comments, of 512 KiB in all; send those first"),
            NoSuchComment(id) => Self::failed(format!("{id} has no such comment; it may have been sent")),
            NoComments(id) => Self::failed(format!("{id} has no comments to send; c in the review adds one")),
            PickerInChat => Self::usage(
                "a chat has no list to choose a conversation from; give --resume an id from \"orca-tui history\"",
            ),
            RecordLost => Self::refused("its launch record is lost; resume it from the history"),
            AskedForTwice => Self::refused(
                "the conversation is already open in an earlier pane of the file; take one out, or fork it",
            ),
            AlreadyOpen(pane) => Self::refused(format!(
                "the conversation is already open in {pane}; go there with \"orca-tui focus -t {pane}\", or fork it"
            )),
            NoChat { obstacle } => {
                Self::refused(format!("{obstacle}; open it with --terminal, or use \"orca-tui convert --terminal\""))
            }
            SignInAgain => {
                Self::failed("a sign-in cannot be run again here; close this pane, and sign in from the accounts")
            }
            Hung { on } => {
                Self::failed(format!("gave up after two minutes of waiting for {on}; try again once it answers"))
            }
            GaveWayToSleep(pane) => Self::refused(format!(
                "{pane} was put to sleep before it had started, so nothing else was done to it; wake it, and ask again"
            )),
            StartedAgain(pane) => Self::failed(format!("{pane} was ended again before it was ready")),
            NotAllStarted(reasons) => Self::refused(reasons.join("\n")),
            StaysWhereItWas { why } => Self::refused(format!("{why}; it stays where it was")),

            AccountNotNamed => Self::usage("name the account with --account; \"orca-tui account list\" lists them"),
            ConversationUnknown(pane) => Self::refused(format!(
                "the conversation of {pane} is not known, so it could not be brought back; turn its hooks on, or end it anyway with \"restart --yes\""
            )),
            NoSwitchPrompt(pane) => Self::failed(format!("{pane} shows no \"Account switched\" prompt")),

            BeingMoved(pane) => Self::refused(format!(
                "{pane} is being moved to another account, so nothing was kept; keep it once it has arrived"
            )),
            NoRecord(pane) => Self::refused(format!("{pane} has no launch record, so its account is unknown")),
            NoKeep(pane) => Self::refused(format!("{pane} has no agent, and so no keep")),
            UnknownAccount { provider, home } => Self::refused(format!(
                "the agent is on an unknown account: no account owns {0}; adopt it with \"orca-tui account add {provider} NAME --home {0}\"",
                home.display()
            )),
            WouldBeUnknownAccount => Self::refused("it would start on an unknown account"),
            BeingRemoved => Self::refused("that account is being removed"),
            UnknownCli(why) => Self::usage(why),
            Lacks(provider, ability) => Self::refused(why_not(provider, ability).unwrap_or_default()),
            StateUnknown(pane) => Self::failed(format!(
                "the prompt was typed, but the CLI of {pane} does not tell when its turn ends; leave out --wait"
            )),
            SignedOut { provider, name } => Self::refused(format!(
                "{name:?} is signed out; sign in with \"orca-tui account login {provider} {}\"",
                for_shell(&name)
            )),
            OtherLogin { provider, name, now, owner } => Self::refused(format!(
                "{name:?} was the account of {owner}, and {now} is signed in to it now; accept that with \"orca-tui account accept {provider} {0}\", or sign in again with \"orca-tui account login {provider} {0}\"",
                for_shell(&name)
            )),
            NoTranscript { account, conversation } => Self::refused(format!(
                "{account} has no transcript of {conversation}; check the id with \"orca-tui history\", and note that a separate account shares none"
            )),

            EmptyPrompt => Self::usage("the prompt is empty"),
            LongPrompt => Self::usage("the prompt is over the limit of 1 MiB; put it in a file, and name that"),
            ImageForChat(pane) => Self::refused(format!(
                "{pane} is a chat, which takes only text; \"orca-tui convert -t {pane}\" makes it a terminal agent"
            )),
            ImageNotTaken(pane) => Self::failed(format!(
                "{pane} did not take an image, which may be damaged; the prompt was not sent, so clear its composer"
            )),
            DisturbedAmidImages(pane) => Self::refused(format!(
                "{pane} was used while the images were attached; the prompt was not sent, so look at its composer"
            )),
            ShellPrompt => Self::usage(
                "an agent runs a line that begins with \"!\" as a shell command; reword it, or use send-keys if that is what you want",
            ),
            QuittingPrompt => {
                Self::usage("an agent quits at this word; reword it, or use kill if that is what you want")
            }
            Suspended(pane) => Self::refused(format!(
                "the agent in {pane} is suspended or in the background; bring it back with \"fg\" in its shell first"
            )),
            Blocked(pane) => {
                Self::refused(format!("{pane} is blocked on a question, where Enter would answer it; answer it first"))
            }
            HoldsDraft(pane) => Self::refused(format!(
                "{pane} holds a draft, or shows something other than its composer; send or clear that first"
            )),
            SleptBeforePrompt(pane) => Self::refused(format!("{pane} was put to sleep; the prompt was not sent")),
            NoTurnBegan(pane) => Self::failed(format!(
                "the prompt was typed into {pane}, but no turn began; look at the pane, unless it was a slash command"
            )),
            PromptInDoubt(pane) => Self::failed(format!(
                "the server crashed as it typed the prompt into {pane}, and no turn has begun; it was not typed again, so look at the pane"
            )),
            TurnCutOff(pane) => Self::failed(format!("the agent in {pane} was ended before its turn was over")),
            TurnFailed(why) => Self::failed(format!("the turn failed: {why}")),
            TurnInterrupted => Self::failed("the turn was interrupted"),
            TurnOvertaken(pane) => Self::failed(format!("{pane} began another turn before this one's reply was heard")),
            ReplyNotHeard(pane) => Self::failed(format!("the turn ended, but no hook of {pane} told its reply")),
            NotCutOff(pane) => {
                Self::refused(format!("{pane} was not cut off, so nothing was sent; \"prompt\" sends any text"))
            }
            NotOneProvider => {
                Self::usage("the two accounts are of different providers, and no conversation moves between those")
            }
            SameAccount => Self::usage("--from and --account name the same account"),

            NoQuestion(pane) => Self::refused(format!("{pane} asks nothing now, so nothing was sent")),
            OtherQuestion(pane) => {
                Self::refused(format!("that question has gone, and {pane} asks another; nothing was sent"))
            }
            OnlyPaneAnswers(pane) => {
                Self::refused(format!("only its pane can answer this; go there with \"orca-tui focus -t {pane}\""))
            }
            AsksPermission(pane) => Self::refused(format!("{pane} asks for permission; answer with --allow or --deny")),
            AsksChoice(pane) => Self::refused(format!("{pane} asks for a choice; answer with --choice or --text")),
            NoLastingRule(pane) => Self::refused(format!(
                "{pane} offers no rule for this, so nothing was sent; leave out --always to allow it once"
            )),
            NoSuchChoice { word, options } => {
                let numbered: Vec<String> =
                    (1..).zip(options).map(|(number, label)| format!("{number} {label:?}")).collect();
                Self::usage(format!("{word:?} is not an option; choose from {}, or use --text", numbered.join(", ")))
            }
            ChoiceUnclear { word, labelled } => Self::usage(format!(
                "{word} is the label of one option and the number of another; write '#{labelled}' or '#{word}'"
            )),
            OneChoiceOnly => Self::usage("this question takes one option"),
            UnfitAnswer => Self::usage("the text is empty, or over the limit of 1 MiB"),
            BeingTypedIn(pane) => {
                Self::refused(format!("somebody is typing in {pane}, so nothing was sent; answer it there"))
            }
            AnsweredAlready(pane) => {
                Self::refused(format!("another answer to {pane} came first, so this one was not sent"))
            }
            PaneWasFirst(pane) => Self::refused(format!(
                "the question of {pane} was answered in its pane first, or withdrawn, so this answer did not count"
            )),
            AnswerNotTaken(pane) => Self::failed(format!("{pane} has not taken the answer; look at its pane")),

            TimedOut { pane, state, prompt } => Self::timed_out(format!("timed out while {pane} is {state}{prompt}")),
        }
    }
}
