//! Commands that move the focus, and rearrange, rename and close panes.

use super::call::Call;
use super::outcome::{DONE, Handled, Outcome};
use super::targets::{Targets, bring_to_view};
use super::worktrees;
use crate::mux::{Axis, EdgeMove, FirstPane, Names, Target, Window, cycle, room_for};
use crate::protocol::command::{
    BreakArgs, FocusArgs, JoinArgs, KillArgs, LayoutArgs, On, RenameArgs, ResizeArgs, Side, StepArgs, SwapArgs,
};
use crate::protocol::{Extent, Failure, PaneId, SessionId, WindowId};
use crate::server::clients::Clients;
use crate::server::events::ConnectionId;
use crate::server::workspace::Workspace;
use crate::supervisor::{Deed, Input, Refusal};
use crate::ui::{Naming, Overlay, PaneView, Panes, words};

pub fn axis(side: Side) -> Axis {
    if side.right { Axis::Across } else { Axis::Down }
}

pub struct Arranging<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
}

/// A target, as a question names it.
struct Described {
    kind: &'static str,
    id: String,
    name: String,
}

impl Arranging<'_> {
    pub(super) fn targets(&self) -> Targets<'_> {
        Targets { call: self.call, workspace: self.workspace }
    }

    pub(super) fn window_of(&mut self, pane: PaneId) -> Result<&mut Window, Refusal> {
        self.workspace.mux.window_of_mut(pane).ok_or(Refusal::Closed(pane))
    }

    fn go_to(&mut self, pane: PaneId) -> Handled {
        bring_to_view(self.call, self.workspace, self.clients, pane);
        DONE
    }

    fn rearranged(&mut self) -> Handled {
        self.workspace.resize_now();
        DONE
    }

    /// The client whose last window and last session count.
    fn client(&self) -> Option<ConnectionId> {
        self.targets().client_for(self.clients, self.call.pane?)
    }

    pub fn focus(&mut self, focus: &FocusArgs) -> Handled {
        let from = self.targets().pane(&focus.on)?;
        let (_, window) = self.targets().place_of(from)?;
        let to = if focus.attention {
            Some(self.next_wanting_attention(from).ok_or(Failure::failed("no agent is waiting for you"))?)
        } else if focus.last {
            Some(window.last_focus.ok_or(Failure::failed("no other pane has had the focus"))?)
        } else if focus.left || focus.right {
            window.neighbour(from, Axis::Across, focus.right)
        } else if focus.up || focus.down {
            window.neighbour(from, Axis::Down, focus.down)
        } else if focus.next || focus.previous {
            Some(window.cycle(from, focus.next))
        } else {
            None
        };
        self.go_to(to.unwrap_or(from))
    }

    /// Goes round those that wait, the most urgent first.
    fn next_wanting_attention(&self, from: PaneId) -> Option<PaneId> {
        let table = self.workspace.table();
        let panes = self.workspace.mux.panes();
        let views = panes.filter_map(|(_, _, pane)| table.view(pane)).filter(PaneView::waits);
        let mut waiting: Vec<_> = views
            .map(|view| (view.attention().unwrap_or(u8::MAX), view.agent.and_then(|agent| agent.waits_since), view.id))
            .collect();
        waiting.sort();
        let waiting: Vec<PaneId> = waiting.into_iter().map(|(.., pane)| pane).collect();
        // Only a question outlasts being looked at, so only from one of those is there a round to go on with.
        if self.workspace.fleet().agent(from).is_ok_and(|agent| agent.question().is_some()) {
            return cycle(&waiting, &from, true);
        }
        waiting.iter().copied().find(|&pane| pane != from).or(waiting.first().copied())
    }

    pub fn step_window(&mut self, step: &StepArgs) -> Handled {
        let targets = self.targets();
        let (session, window) = targets.place_of(targets.pane(&step.on)?)?;
        let all: Vec<WindowId> = session.windows.iter().map(|window| window.id).collect();
        let to = match step.which.as_str() {
            which @ ("next" | "previous") => {
                Target::Window(cycle(&all, &window.id, which == "next").unwrap_or(window.id))
            }
            "last" => {
                let own = self.client().and_then(|client| self.clients.last_window_of(client));
                let last = own.filter(|last| all.contains(last)).or(session.last);
                Target::Window(last.ok_or(Failure::failed("no other window has been shown"))?)
            }
            which => targets
                .named(&format!("{}:{which}", session.name))
                .map_err(|_| Failure::failed(format!("there is no one window {which}")))?,
        };
        self.go_to(targets.pane_of(to)?)
    }

    pub fn step_session(&mut self, step: &StepArgs) -> Handled {
        let targets = self.targets();
        let (session, _) = targets.place_of(targets.pane(&step.on)?)?;
        let all: Vec<SessionId> = self.workspace.mux.sessions.iter().map(|session| session.id).collect();
        let to = match step.which.as_str() {
            which @ ("next" | "previous") => {
                Target::Session(cycle(&all, &session.id, which == "next").unwrap_or(session.id))
            }
            "last" => {
                let last = self.client().and_then(|client| self.clients.last_session_of(client));
                Target::Session(last.ok_or(Failure::failed("no other session has been shown"))?)
            }
            name => targets.named(&format!("{name}:"))?,
        };
        self.go_to(targets.pane_of(to)?)
    }

    pub fn resize(&mut self, resize: &ResizeArgs) -> Handled {
        let pane = self.targets().pane(&resize.on)?;
        let needs_status = self.workspace.table().needs_status(pane);
        let window = self.window_of(pane)?;
        let area = window.area_of(pane);
        let whole = window.area();
        window.zoomed = false;
        if !window.is_split() {
            if let Some(Extent::Cells(cols)) = resize.cols {
                window.size.cols = cols;
            }
            if let Some(Extent::Cells(rows)) = resize.rows {
                window.size.rows = rows.saturating_add(1 + u16::from(needs_status));
            }
            window.size = window.size.for_screen();
        }
        let growth = |size: Option<Extent>, axis: Axis| {
            size.map_or(0, |size| i32::from(room_for(size, axis, axis.extent(whole))) - i32::from(axis.extent(area)))
        };
        let amount = |cells: Option<u16>| i32::from(cells.unwrap_or(0));
        let moves = [
            (Axis::Across, EdgeMove::Either(amount(resize.right) - amount(resize.left))),
            (Axis::Down, EdgeMove::Either(amount(resize.down) - amount(resize.up))),
            (Axis::Across, EdgeMove::Grow(growth(resize.cols, Axis::Across))),
            (Axis::Down, EdgeMove::Grow(growth(resize.rows, Axis::Down))),
        ];
        for (axis, how) in moves {
            window.layout.move_edge(pane, axis, how, whole);
        }
        if self.call.by_key() {
            self.workspace.resize_when_quiet();
        } else {
            self.workspace.resize_now();
        }
        DONE
    }

    pub fn zoom(&mut self, on: &On) -> Handled {
        let pane = self.targets().pane(on)?;
        let window = self.window_of(pane)?;
        let zoomed = window.is_split() && !window.zoomed;
        window.focus_on(pane);
        window.zoomed = zoomed;
        self.rearranged()
    }

    pub fn swap(&mut self, swap: &SwapArgs) -> Handled {
        let targets = self.targets();
        let pane = targets.pane(&swap.on)?;
        let other = match &swap.with {
            Some(text) => targets.pane_named(text)?,
            None => targets.place_of(pane)?.1.cycle(pane, swap.next),
        };
        self.workspace.mux.swap(pane, other);
        let window = self.window_of(pane)?;
        if swap.stay && window.focus == pane {
            window.focus_on(other);
        }
        window.zoomed = false;
        self.rearranged()
    }

    pub fn layout(&mut self, layout: &LayoutArgs) -> Handled {
        let pane = self.targets().pane(&layout.on)?;
        let width = self.workspace.extent_option(pane, "main-pane-width");
        let height = self.workspace.extent_option(pane, "main-pane-height");
        let window = self.window_of(pane)?;
        if layout.again && window.preset.is_none() {
            return DONE;
        }
        window.arrange(if layout.again { window.preset } else { layout.name });
        window.size_main_pane(width, height);
        self.rearranged()
    }

    pub fn break_out(&mut self, BreakArgs { on, detached }: &BreakArgs) -> Handled {
        let pane = self.targets().pane(on)?;
        let (session, window) = self.targets().place_of(pane)?;
        if !window.is_split() {
            return Err(Failure::failed(format!("{pane} already has a window to itself")));
        }
        let session = session.id;
        let first = FirstPane { pane, size: window.size, lowest_index: self.workspace.config().first_window };
        self.workspace.mux.remove_pane(pane);
        self.workspace.mux.add_window(session, first);
        if !detached {
            self.go_to(pane)?;
        }
        self.rearranged()
    }

    pub fn join(&mut self, join: &JoinArgs) -> Handled {
        let targets = self.targets();
        let pane = targets.pane(&join.on)?;
        let to = targets.pane_named(&join.to)?;
        if pane == to {
            return Err(Failure::failed("a pane cannot be joined to itself; name another with --to"));
        }
        if let Some(obstacle) = targets.place_of(to)?.1.split_obstacle(to, axis(join.side)) {
            return Err(Failure::failed(obstacle));
        }
        self.workspace.take_out(pane);
        self.window_of(to)?.insert(to, pane, axis(join.side), join.share);
        if !join.detached {
            self.go_to(pane)?;
        }
        self.rearranged()
    }

    fn describe(&self, target: Target) -> Result<Described, Failure> {
        let table = self.workspace.table();
        let pane = self.targets().pane_of(target)?;
        let (session, window) = self.targets().place_of(pane)?;
        let (kind, id, name) = match target {
            Target::Session(id) => ("session", id.to_string(), session.name.to_string()),
            Target::Window(id) => ("window", id.to_string(), table.window_label(window)),
            Target::Pane(id) => ("pane", id.to_string(), table.label(id).unwrap_or_default().into()),
        };
        Ok(Described { kind, id, name })
    }

    pub fn kill(&mut self, kill: &KillArgs) -> Handled {
        let target = self.targets().scoped(&kill.on, kill.scope)?;
        if let Target::Pane(pane) = target
            && let popup = self.targets().typing_target(&kill.on)?
            && popup != pane
        {
            self.workspace.post(Input::Close(popup));
            return DONE;
        }
        let panes = self.workspace.mux.panes_in(target);
        if kill.ask && !self.call.confirmed {
            let Described { kind, name, .. } = self.describe(target)?;
            let agent = if let Target::Pane(id) = target { self.workspace.fleet().live_agent(id) } else { None };
            let name = match agent.and_then(|agent| agent.gist.task()) {
                Some(task) => format!("{name}: {task}"),
                None => name,
            };
            let inside =
                if panes.len() > 1 { format!(" and its {}", words::count(panes.len(), "pane")) } else { String::new() };
            let is_at_work =
                |id: &&PaneId| self.workspace.fleet().live_agent(**id).is_some_and(|agent| agent.turn.is_at_work());
            let warning = match panes.iter().filter(is_at_work).count() {
                0 => String::new(),
                1 if panes.len() == 1 => " Its agent is in mid-turn.".into(),
                1 => " 1 agent is in mid-turn.".into(),
                count => format!(" {count} agents are in mid-turn."),
            };
            return Ok(Outcome::Ask(format!("Close the {kind} {name:?}{inside}?{warning}")));
        }
        for &pane in &panes {
            self.workspace.post(Input::Close(pane));
        }
        // With --ask, the yes was for closing.
        let agreed = self.call.confirmed && !kill.ask;
        worktrees::look_after(self.call, self.workspace, &panes, agreed)
    }

    pub fn rename(&mut self, rename: RenameArgs) -> Handled {
        let target = self.targets().scoped(&rename.on, rename.scope)?;
        let Some(name) = rename.name else { return self.ask_for_name(target) };
        let mux = &mut self.workspace.mux;
        match target {
            Target::Session(id) => {
                if mux.session_named(&name).is_some_and(|other| other.id != id) {
                    return Err(Failure::failed(format!("there is already a session \"{name}\"; choose another name")));
                }
                if let Some(session) = mux.session_mut(id) {
                    session.name = name;
                }
            }
            Target::Window(id) => {
                if let Some(window) = mux.window_mut(id) {
                    window.name = Some(name);
                }
            }
            Target::Pane(id) => self.workspace.post(Input::User(id, Deed::Rename(name))),
        }
        DONE
    }

    fn ask_for_name(&mut self, target: Target) -> Handled {
        if !self.call.by_key() {
            return Err(Failure::usage("give the new name: orca-tui rename -t TARGET NAME"));
        }
        let Described { kind, id, name } = self.describe(target)?;
        let prompt = Overlay::prompt(&format!("Rename the {kind}"), &name, Naming::Target(On::id(id)));
        self.clients.open_overlay(self.call.connection, prompt);
        Ok(Outcome::Later)
    }
}
