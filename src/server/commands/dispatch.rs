//! Which subject each command, and each later stage of one, belongs to.

use super::accounts::{AccountCommands, Removal, SignIns};
use super::agents::AgentCommands;
use super::arrange::Arranging;
use super::attaching::Attaching;
use super::call::Call;
use super::create::Creating;
use super::desk::{Desk, Directive};
use super::land::Lander;
use super::listing::Listings;
use super::outcome::{AfterAnswer, AfterVetting, Handled, Next, Outcome, QUIET, then, work};
use super::pane_io::PaneIo;
use super::review::Reviewing;
use super::script::Scripting;
use super::settings::Configuring;
use super::up::Dotfiles;
use super::{export, worktrees};
use crate::protocol::command::{Command, Order, ShowArgs, UpgradeArgs, View, WorktreeCommand, spelled};
use crate::protocol::{Failure, VERSION};
use crate::server::clients::Clients;
use crate::server::connections::Connections;
use crate::server::feed::{Feed, Publisher};
use crate::server::storage::Storage;
use crate::server::workspace::Workspace;
use crate::supervisor::{Rejection, Reply, Vetted};

const NEEDS_SHELL: &str = "run this command in a shell";

/// One call, with every part. It hands each subject only those that it needs.
pub struct Dispatcher<'a> {
    pub call: &'a Call,
    pub desk: &'a mut Desk,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
    pub connections: &'a mut Connections,
    pub feed: &'a mut Feed,
    pub storage: &'a mut Storage,
}

impl Dispatcher<'_> {
    pub fn begin_order(&mut self, order: Order) -> Handled {
        match order {
            Order::Built(command) => self.begin(Some(*command)),
            Order::Written { invocation, .. } => self.begin(invocation.command),
            Order::OnHost { host, args } => self.attaching().run_on_host(host, args),
            Order::Each(orders) => self.scripting().begin_each(orders),
        }
    }

    /// `None` is plain `orca-tui`.
    pub fn begin(&mut self, command: Option<Command>) -> Handled {
        if self.clients.is_read_only(self.call.connection) && !command.as_ref().is_some_and(Command::only_looks) {
            return Err(Failure::refused("this client is read-only; attach without -r to change things"));
        }
        if self.workspace.is_stopping && !matches!(command, Some(Command::KillServer)) {
            return Err(Failure::failed("the server is stopping; try again in a moment"));
        }
        let is_onlooker = matches!(&command, Some(Command::Attach(attach)) if attach.read_only);
        if !self.call.by_key() && !is_onlooker {
            self.workspace.environments.note_caller(&self.call.env);
        }
        let needs_config = !matches!(
            command,
            Some(Command::KillServer | Command::Status | Command::Ls | Command::Panes(_) | Command::Config(_))
        );
        if !needs_config {
            return self.dispatch(command);
        }
        // A server with no sessions has nothing to disturb, so it takes the config as it is now.
        if self.workspace.mux.sessions.is_empty() {
            return self.configuring().load_for(command);
        }
        let warning = self.configuring().warning();
        Ok(self.dispatch(command)?.after_telling(warning))
    }

    fn dispatch(&mut self, command: Option<Command>) -> Handled {
        let Some(command) = command else { return self.dotfiles().open_default() };
        match command {
            Command::New(new) => self.creating().new_session(new),
            Command::NewWindow(new) => self.creating().new_window(new),
            Command::Split(split) => self.creating().split(split),
            Command::Popup(popup) => self.creating().popup(popup),
            Command::Up(up) => self.dotfiles().up(up),
            Command::StartServer => self.dotfiles().start_server(),
            Command::Export(on) => export::begin(self.call, self.workspace, &on),

            Command::Attach(attach) => self.attaching().attach(&attach),
            Command::Detach(detach) => self.attaching().detach(&detach),

            Command::Ls => self.listings().sessions(),
            Command::Panes(panes) if panes.all_hosts => {
                self.pane_io().show(&ShowArgs { on: panes.on, view: View::Agents })
            }
            Command::Panes(panes) => self.listings().inspect_panes(&panes.on),
            Command::Status => self.listings().status(),
            Command::Kept => self.listings().kept(),
            Command::Refused => self.listings().refused(),
            Command::History(query) => self.listings().history(query),

            Command::Kill(kill) => self.arranging().kill(&kill),
            Command::Rename(rename) => self.arranging().rename(rename),
            Command::Focus(focus) => self.arranging().focus(&focus),
            Command::Window(step) => self.arranging().step_window(&step),
            Command::Session(step) => self.arranging().step_session(&step),
            Command::Resize(resize) => self.arranging().resize(&resize),
            Command::Zoom(on) => self.arranging().zoom(&on),
            Command::Swap(swap) => self.arranging().swap(&swap),
            Command::Layout(layout) => self.arranging().layout(&layout),
            Command::Break(breaking) => self.arranging().break_out(&breaking),
            Command::Join(join) => self.arranging().join(&join),
            Command::MoveWindow(moving) => self.arranging().move_window(&moving),
            Command::SwapWindow(swap) => self.arranging().swap_window(&swap),
            Command::Sync(sync) => self.arranging().sync(&sync),

            Command::SendKeys(keys) => self.pane_io().send_keys(&keys),
            Command::Capture(capture) => self.pane_io().capture(&capture),
            Command::CopyMode(copy) => self.pane_io().copy_mode(&copy),
            Command::Paste(paste) => self.pane_io().paste(&paste),
            Command::PasteImage => self.pane_io().paste_image(),
            Command::Buffer(command) => self.pane_io().buffers(command),
            Command::SendPrefix { on, second } => self.pane_io().send_prefix(on, second),
            Command::Pipe(pipe) => self.pane_io().pipe(pipe),
            Command::Search { text } => self.pane_io().search(text),
            Command::ClearHistory(on) => self.pane_io().clear_history(&on),
            Command::Table { name } => self.pane_io().enter_table(&name),
            Command::Tmux(args) => self.scripting().begin_tmux(args),
            Command::Show(show) => self.pane_io().show(&show),
            Command::Sidebar(sidebar) => self.pane_io().sidebar(&sidebar),
            Command::Transcript(subject) => self.pane_io().transcript(subject),

            Command::Keep(keep) => self.agents().keep(keep),
            Command::Release(subject) => self.agents().release(subject),
            Command::Restart(restart) => self.agents().restart(&restart),
            Command::Sleep(on) => self.agents().sleep(&on),
            Command::Wake(on) => self.agents().wake(&on),
            Command::Move(to) => self.agents().move_to(to),
            Command::Convert(convert) => self.agents().convert(&convert),
            Command::Prompt(prompt) => {
                if !prompt.images.is_empty() {
                    self.clients.sweep_images_later();
                }
                self.agents().prompt(prompt)
            }
            Command::Answer(answer) => self.agents().answer(answer),
            Command::Continue(which) => self.agents().go_on(&which),
            Command::Wait(wait) => self.agents().wait(wait),
            Command::Run(run) => self.agents().run(run),

            Command::Account(command) => self.accounts().run(command),
            Command::Usage => self.accounts().read_usage(),
            Command::Config(command) => self.configuring().run(command),
            Command::Changes(changes) => self.reviewing().changes(changes),
            Command::Comments(command) => self.reviewing().comments(command),
            Command::Land(land) => self.lander().begin(land),
            Command::Worktree(WorktreeCommand::List) => worktrees::list(self.call, self.workspace),
            Command::Worktree(WorktreeCommand::Remove { folders }) => {
                worktrees::remove(self.call, self.workspace, &folders)
            }

            Command::Events { again } => self.follow_events(again),
            Command::KillServer => self.direct(Directive::Stop(self.call.clone())),
            Command::Upgrade(upgrade) => self.upgrade(&upgrade),
            Command::ShellInit { .. }
            | Command::Completions { .. }
            | Command::Man { .. }
            | Command::Agents
            | Command::Doctor
            | Command::Autostart => Err(Failure::usage(NEEDS_SHELL)),
        }
    }

    pub fn go_on(&mut self, next: Next) -> Handled {
        // A script may be what is stopping the server.
        if self.workspace.is_stopping && !matches!(next, Next::Script(..)) {
            return Err(Failure::failed("the server stopped before the command was done"));
        }
        match next {
            Next::Configure(loaded, command) => {
                let reloaded = self.configuring().take(*loaded);
                match command {
                    Some(command) => self.dispatch(*command),
                    None => reloaded,
                }
            }
            Next::ListPanes(panes) => self.listings().panes(&panes),
            Next::Export(session) => export::finish(self.workspace, session),
            Next::Create(creation, draft, holder) => self.creating().open(creation, draft, holder),
            Next::VetAgain(creation) => self.creating().vet(creation),
            Next::FillReview(subject, changes) => {
                let comments = self.workspace.fleet().pane(subject.pane).map_or(&[][..], |pane| &pane.comments.open);
                self.clients.fill_review(self.call.connection, &subject, *changes, comments);
                QUIET
            }
            Next::OpenWindow(new) => self.creating().new_window(*new),
            Next::Order(order) => self.begin_order(order),
            Next::Script(script, end) => self.scripting().go_on(script, end),
            Next::SetBuffer(set) => self.pane_io().set_buffer(set),
            Next::ShowMatches(query, matches) => self.pane_io().show_matches(&query, matches),
            Next::Pipe(pane, descriptor) => self.pane_io().connect_pipe(pane, descriptor),
            Next::Land(stage) => self.lander().go_on(*stage),
            Next::Up(stage) => self.dotfiles().go_on(stage),
            Next::OfferRemoval(spare, said) => worktrees::offer(self.attaching(), spare, said),
            Next::Account(stage) => stage.go_on(self),
            Next::HeardFromHost(said) => {
                self.clients.ask_hosts(self.workspace);
                said.map(Outcome::Print)
            }
            Next::Upgrade => self.direct(Directive::Upgrade(self.call.clone(), self.call.binary.clone())),
        }
    }

    pub fn on_answer(&mut self, after: AfterAnswer, reply: Reply) -> Handled {
        match after {
            AfterAnswer::Tell => self.pane_io().tell(reply?),
            AfterAnswer::Created { landing, is_reopened } => self.creating().on_started(reply?, landing, is_reopened),
            AfterAnswer::SaveAlwaysRestart => {
                reply?;
                self.configuring().set_always_restart()
            }
            AfterAnswer::ListAccounts => self.accounts().list(),
            AfterAnswer::ListUsage => self.accounts().list_usage(),
            AfterAnswer::Account(answered) => answered.go_on(self, reply),
        }
    }

    pub fn on_vetted(&mut self, after: AfterVetting, verdict: Result<Vec<Vetted>, Rejection>) -> Handled {
        match after {
            AfterVetting::Create(creation) => {
                let vetted = verdict.map_err(|rejection| rejection.failure)?;
                self.creating().on_vetted(creation, vetted)
            }
            AfterVetting::Up(plan) => self.dotfiles().on_vetted(plan, verdict),
        }
    }

    fn follow_events(&mut self, is_resuming: bool) -> Handled {
        if self.call.by_key() {
            return Err(Failure::usage(NEEDS_SHELL));
        }
        let reader = self.call.connection;
        self.connections.resume_with(reader, spelled::events_again());
        Publisher { feed: self.feed, workspace: self.workspace, connections: self.connections }
            .add_reader(reader, is_resuming);
        Ok(Outcome::Later)
    }

    fn upgrade(&mut self, upgrade: &UpgradeArgs) -> Handled {
        if upgrade.from.is_some_and(|old| old != std::process::id()) {
            if let Some(failure) = self.workspace.ptys.keeper.failed_upgrade() {
                return Err(Failure::failed(failure));
            }
            return Ok(Outcome::Said(format!("The server is now orca-tui {VERSION}, and every pane went on.")));
        }
        if !self.desk.sign_ins.is_empty() {
            return Err(Failure::failed("a sign-in is under way; finish it, and upgrade then"));
        }
        // Every pane stands still while the next server reads the config, so a config that hangs is waited for here.
        let config = self.workspace.config_file.clone();
        work(move || {
            // The next server tells of a mistake in it.
            let _ = config.load();
            then(Next::Upgrade)
        })
    }

    fn direct(&mut self, directive: Directive) -> Handled {
        self.desk.directives.push_back(directive);
        Ok(Outcome::Later)
    }

    pub fn accounts(&mut self) -> AccountCommands<'_> {
        self.storage.refresh(self.workspace);
        AccountCommands { call: self.call, workspace: self.workspace }
    }

    pub fn sign_ins(&mut self) -> SignIns<'_> {
        SignIns {
            call: self.call,
            workspace: self.workspace,
            clients: self.clients,
            connections: self.connections,
            under_way: &mut self.desk.sign_ins,
        }
    }

    pub fn removal(&mut self) -> Removal<'_> {
        Removal { call: self.call, workspace: self.workspace }
    }

    fn agents(&mut self) -> AgentCommands<'_> {
        self.storage.refresh(self.workspace);
        AgentCommands { call: self.call, workspace: self.workspace }
    }

    fn arranging(&mut self) -> Arranging<'_> {
        Arranging { call: self.call, workspace: self.workspace, clients: self.clients }
    }

    pub fn attaching(&mut self) -> Attaching<'_> {
        Attaching { call: self.call, workspace: self.workspace, clients: self.clients, connections: self.connections }
    }

    fn configuring(&mut self) -> Configuring<'_> {
        Configuring { call: self.call, workspace: self.workspace }
    }

    fn creating(&mut self) -> Creating<'_> {
        Creating { call: self.call, workspace: self.workspace, clients: self.clients }
    }

    fn dotfiles(&mut self) -> Dotfiles<'_> {
        Dotfiles { call: self.call, workspace: self.workspace, clients: self.clients }
    }

    fn lander(&mut self) -> Lander<'_> {
        Lander {
            call: self.call,
            workspace: self.workspace,
            clients: self.clients,
            connections: self.connections,
            shown_plans: &mut self.desk.shown_plans,
        }
    }

    fn scripting(&mut self) -> Scripting<'_> {
        Scripting {
            call: self.call,
            workspace: self.workspace,
            clients: self.clients,
            connections: self.connections,
            asides: &self.desk.asides,
        }
    }

    fn reviewing(&mut self) -> Reviewing<'_> {
        Reviewing { call: self.call, workspace: self.workspace, clients: self.clients }
    }

    fn listings(&mut self) -> Listings<'_> {
        Listings { call: self.call, workspace: self.workspace, clients: self.clients, storage: self.storage }
    }

    fn pane_io(&mut self) -> PaneIo<'_> {
        PaneIo { call: self.call, workspace: self.workspace, clients: self.clients }
    }
}
