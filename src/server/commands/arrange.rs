//! Commands that move the focus and rearrange panes.

use super::{Call, DONE, Outcome, Reply};
use crate::mux::{Axis, EdgeMove, FirstPane, Names, Target, cycle};
use crate::protocol::command::{
    FocusArgs, JoinArgs, KillArgs, LayoutArgs, On, RenameArgs, ResizeArgs, Side, StepArgs, SwapArgs,
};
use crate::protocol::{Failure, PaneId, SessionId, WindowId};
use crate::server::Server;
use crate::ui::{Overlay, Panes, words};

pub fn axis(side: Side) -> Axis {
    if side.right { Axis::Across } else { Axis::Down }
}

impl Server {
    pub(super) fn focus(&mut self, call: &Call, focus: &FocusArgs) -> Reply {
        let from = self.target_pane(call, &focus.on)?;
        let (_, window) = self.place_of(from)?;
        let to = match focus {
            FocusArgs { attention: true, .. } => {
                Some(self.next_wanting_attention(from).ok_or(Failure::failed("no agent is waiting for you"))?)
            }
            FocusArgs { last: true, .. } => {
                Some(window.last_focus.ok_or(Failure::failed("no other pane has had the focus"))?)
            }
            _ if focus.left || focus.right => window.neighbour(from, Axis::Across, focus.right),
            _ if focus.up || focus.down => window.neighbour(from, Axis::Down, focus.down),
            _ if focus.next || focus.previous => Some(window.cycle(from, focus.next)),
            _ => None,
        };
        self.bring_to_view(call, to.unwrap_or(from));
        DONE
    }

    /// Goes round those that wait, the most urgent first.
    fn next_wanting_attention(&self, from: PaneId) -> Option<PaneId> {
        let table = self.pane_table();
        let mut waiting: Vec<_> =
            self.mux.panes().filter_map(|(_, _, pane)| Some((table.view(pane)?.attention()?, pane))).collect();
        waiting.sort_by_key(|&(urgency, _)| urgency);
        let waiting: Vec<PaneId> = waiting.into_iter().map(|(_, pane)| pane).collect();
        cycle(&waiting, &from, true).or(waiting.first().copied())
    }

    pub(super) fn step_window(&mut self, call: &Call, step: &StepArgs) -> Reply {
        let (session, window) = self.place_of(self.target_pane(call, &step.on)?)?;
        let all: Vec<WindowId> = session.windows.iter().map(|window| window.id).collect();
        let to = match step.which.as_str() {
            which @ ("next" | "previous") => {
                Target::Window(cycle(&all, &window.id, which == "next").unwrap_or(window.id))
            }
            "last" => {
                let last = self.last_window_of(call).filter(|last| all.contains(last)).or(session.last);
                Target::Window(last.ok_or(Failure::failed("no other window has been shown"))?)
            }
            which => self
                .target_named(&format!("{}:{which}", session.name))
                .map_err(|_| Failure::failed(format!("there is no one window {which}")))?,
        };
        self.bring_to_view(call, self.pane_of(to)?);
        DONE
    }

    pub(super) fn step_session(&mut self, call: &Call, step: &StepArgs) -> Reply {
        let (session, _) = self.place_of(self.target_pane(call, &step.on)?)?;
        let all: Vec<SessionId> = self.mux.sessions.iter().map(|session| session.id).collect();
        let to = match step.which.as_str() {
            which @ ("next" | "previous") => {
                Target::Session(cycle(&all, &session.id, which == "next").unwrap_or(session.id))
            }
            "last" => {
                Target::Session(self.last_session_of(call).ok_or(Failure::failed("no other session has been shown"))?)
            }
            name => self.target_named(&format!("{name}:"))?,
        };
        self.bring_to_view(call, self.pane_of(to)?);
        DONE
    }

    pub(super) fn resize(&mut self, call: &Call, resize: &ResizeArgs) -> Reply {
        let pane = self.target_pane(call, &resize.on)?;
        let needs_status = self.pane_table().needs_status(pane);
        let window = self.window_of_mut(pane)?;
        let (area, whole) = (window.area_of(pane), window.area());
        window.zoomed = false;
        if !window.is_split() {
            window.size.cols = resize.cols.unwrap_or(window.size.cols);
            window.size.rows =
                resize.rows.map_or(window.size.rows, |rows| rows.saturating_add(1 + u16::from(needs_status)));
            window.size = window.size.for_screen();
        }
        let amount = |cells: Option<u16>| i32::from(cells.unwrap_or(0));
        let moves = [
            (Axis::Across, EdgeMove::Either(amount(resize.right) - amount(resize.left))),
            (Axis::Down, EdgeMove::Either(amount(resize.down) - amount(resize.up))),
            (Axis::Across, EdgeMove::Grow(resize.cols.map_or(0, |cols| i32::from(cols) - i32::from(area.width)))),
            (Axis::Down, EdgeMove::Grow(resize.rows.map_or(0, |rows| i32::from(rows) + 1 - i32::from(area.height)))),
        ];
        for (axis, how) in moves {
            window.layout.move_edge(pane, axis, how, whole);
        }
        if call.by_key {
            self.pace_resizes()
        } else {
            self.resize_now()
        }
        DONE
    }

    pub(super) fn zoom(&mut self, call: &Call, on: &On) -> Reply {
        let pane = self.target_pane(call, on)?;
        let window = self.window_of_mut(pane)?;
        let zoomed = window.is_split() && !window.zoomed;
        window.focus_on(pane);
        window.zoomed = zoomed;
        self.rearranged()
    }

    fn rearranged(&mut self) -> Reply {
        self.resize_now();
        DONE
    }

    pub(super) fn swap(&mut self, call: &Call, swap: &SwapArgs) -> Reply {
        let pane = self.target_pane(call, &swap.on)?;
        let other = match &swap.with {
            Some(text) => self.pane_of(self.target_named(text)?)?,
            None => self.place_of(pane)?.1.cycle(pane, swap.next),
        };
        self.mux.swap(pane, other);
        self.window_of_mut(pane)?.zoomed = false;
        self.rearranged()
    }

    pub(super) fn layout(&mut self, call: &Call, layout: &LayoutArgs) -> Reply {
        self.window_of_mut(self.target_pane(call, &layout.on)?)?.arrange(layout.name);
        self.rearranged()
    }

    pub(super) fn break_out(&mut self, call: &Call, on: &On) -> Reply {
        let pane = self.target_pane(call, on)?;
        let (session, window) = self.place_of(pane)?;
        if !window.is_split() {
            return Err(Failure::failed(format!("{pane} already has a window to itself")));
        }
        let (session, first) =
            (session.id, FirstPane { pane, size: window.size, lowest_index: self.config.first_window });
        self.mux.remove_pane(pane);
        self.mux.add_window(session, first);
        self.bring_to_view(call, pane);
        self.rearranged()
    }

    pub(super) fn join(&mut self, call: &Call, join: &JoinArgs) -> Reply {
        let (pane, to) = (self.target_pane(call, &join.on)?, self.pane_of(self.target_named(&join.to)?)?);
        if pane == to {
            return Err(Failure::failed("a pane cannot be joined to itself; name another with --to"));
        }
        if let Some(obstacle) = self.place_of(to)?.1.split_obstacle(to, axis(join.side)) {
            return Err(Failure::failed(obstacle));
        }
        self.mux.remove_pane(pane);
        self.window_of_mut(to)?.split(to, pane, axis(join.side));
        self.bring_to_view(call, pane);
        self.rearranged()
    }

    /// What a target is, and what it is called now.
    fn describe(&self, target: Target) -> Result<(&'static str, String, String), Failure> {
        let pane = self.pane_of(target)?;
        let (session, window) = self.place_of(pane)?;
        Ok(match target {
            Target::Session(id) => ("session", id.to_string(), session.name.to_string()),
            Target::Window(id) => ("window", id.to_string(), self.pane_table().window_label(window)),
            Target::Pane(id) => ("pane", id.to_string(), self.pane(pane)?.label().into()),
        })
    }

    pub(super) fn kill(&mut self, call: &Call, kill: &KillArgs) -> Reply {
        let target = self.scoped_target(call, &kill.on, kill.scope)?;
        let panes = self.mux.panes_in(target);
        if kill.ask && !call.confirmed {
            let (kind, _, name) = self.describe(target)?;
            let inside =
                if panes.len() > 1 { format!(" and its {}", words::count(panes.len(), "pane")) } else { String::new() };
            return Ok(Outcome::Ask(format!("Close the {kind} {name:?}{inside}?")));
        }
        let worktrees = self.worktrees_left_by(&panes);
        panes.into_iter().for_each(|pane| self.close_pane(pane));
        // With --ask, the yes was for closing.
        let agreed = call.confirmed && !kill.ask;
        if worktrees.is_empty() {
            self.rearranged()
        } else {
            self.rearranged().and_then(|_| self.offer_to_remove(call, worktrees, agreed))
        }
    }

    pub(super) fn rename(&mut self, call: &Call, rename: RenameArgs) -> Reply {
        let target = self.scoped_target(call, &rename.on, rename.scope)?;
        let Some(name) = rename.name else {
            if !call.by_key {
                return Err(Failure::usage("give the new name: orca-tui rename -t TARGET NAME"));
            }
            let (kind, id, name) = self.describe(target)?;
            self.open_overlay(
                call.connection,
                Overlay::prompt(&format!("Rename the {kind}"), &name, crate::ui::Naming::Target(On::id(id))),
            );
            return Ok(Outcome::Later);
        };
        match target {
            Target::Session(id) if self.mux.session_named(&name).is_some_and(|other| other.id != id) => {
                return Err(Failure::failed(format!("there is already a session \"{name}\"; choose another name")));
            }
            Target::Session(id) => self.mux.session_mut(id).into_iter().for_each(|session| session.name = name.clone()),
            Target::Window(id) => {
                self.mux.window_mut(id).into_iter().for_each(|window| window.name = Some(name.clone()))
            }
            Target::Pane(id) => self.pane_mut(id)?.saved.name = Some(name),
        }
        DONE
    }
}
