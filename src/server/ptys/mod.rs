//! The panes' terminals: reading and writing their ptys, their sizes, and what is left of them for the next server.
//!
//! Nothing here knows what a pane is for, or where it is shown.

mod checkpoints;
mod journal;
mod keeper_link;
mod pipe;
mod processes;
mod pty;
mod squeezer;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::events::{Event, Events, Timers, steady_now};
use crate::config::Config;
use crate::protocol::{Failure, PaneId, Size};
use crate::terminal::{Cue, History, Palette, Signal, Terminal};
use checkpoints::CHECKPOINT_DELAY;
pub use journal::{LeftJournal, LeftTerminal};
pub use keeper_link::{Greeting, Inheritance, InheritedRun, KeeperLink, Received};
pub use pipe::pipe_name;
use processes::Processes;
use pty::Portion;
pub use pty::Pty;
use squeezer::{Squeezed, Squeezer};

/// Input that a program has not read. Past this, more is refused.
const MAX_UNSENT: usize = 32 << 20;
const INSPECT_DELAY: Duration = Duration::from_millis(80);
const REDRAW_DELAY: Duration = Duration::from_millis(80);
/// A frame that is not finished by then is drawn as it is.
const FRAME_PATIENCE: Duration = Duration::from_millis(750);
/// A hidden pane that has been quiet for this long has its screen packed.
const QUIET: Duration = Duration::from_millis(300);
const TRIM_DELAY: Duration = Duration::from_millis(100);

/// For this long after a key, a flood in another pane is read in sips, so that the next key has little to wait for.
const TYPING: Duration = Duration::from_millis(250);
const ECHO_PATIENCE: Duration = Duration::from_millis(2);

/// Every pane's terminal, and the link to the keeper that holds their processes.
pub struct Ptys {
    pub keeper: KeeperLink,
    /// What the terminals have come across, for the layers above to take.
    pub news: PtyNews,
    /// Grows whenever a pane's title changes.
    pub title_changes: u64,
    saves_histories: bool,
    unwraps_passthrough: bool,
    table: BTreeMap<PaneId, Pty>,
    /// The colours of the terminal that was used last.
    palette: Palette,
    echo: Echo,
    squeezer: Squeezer,
    events: Events,
    timers: Timers<PtyTimer>,
    /// For the panes with output that their journals lack.
    checkpoints: Timers<PaneId>,
}

/// What others have to act on.
#[derive(Default)]
pub struct PtyNews {
    /// The bodies of OSC 7501 reports.
    pub statuses: Vec<(PaneId, String)>,
    pub cues: Vec<(PaneId, Cue)>,
    /// Bells, notifications and copies.
    pub alerts: Vec<(PaneId, Signal)>,
    /// Panes in which another job may have the terminal now.
    pub to_inspect: Vec<PaneId>,
    pub complaints: Vec<String>,
    /// The lines of panes that have printed since they were last saved.
    pub to_save: BTreeMap<PaneId, History>,
}

/// Between a key and its echo, floods are neither read nor drawn, which leaves the processors to the program that echoes.
#[derive(Default)]
struct Echo {
    awaited: Option<PaneId>,
    held_back: Vec<PaneId>,
    last_key: Option<(PaneId, Instant)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PtyTimer {
    Inspect(PaneId),
    HeldFrame(PaneId),
    Undrawn(PaneId),
    Redraw(PaneId),
    Pack(PaneId),
    Save(PaneId),
    Trim,
    Echo,
}

/// The name under which the keeper holds a pane's journal.
pub fn journal_name(pane: PaneId) -> String {
    pane.to_string()
}

impl Ptys {
    pub fn new(keeper: KeeperLink, palette: Palette, events: &Events) -> Self {
        Self {
            keeper,
            news: PtyNews::default(),
            title_changes: 0,
            saves_histories: false,
            unwraps_passthrough: false,
            table: BTreeMap::new(),
            palette,
            echo: Echo::default(),
            squeezer: Squeezer::new(events),
            events: events.clone(),
            timers: Timers::default(),
            checkpoints: Timers::default(),
        }
    }

    pub fn get(&self, id: PaneId) -> Option<&Pty> {
        self.table.get(&id)
    }

    pub fn get_mut(&mut self, id: PaneId) -> Option<&mut Pty> {
        self.table.get_mut(&id)
    }

    pub fn all(&self) -> impl Iterator<Item = &Pty> {
        self.table.values()
    }

    pub fn processes(&mut self) -> Processes<'_> {
        Processes(self)
    }

    /// It gets its size when the panes are next fitted.
    pub fn open(&mut self, id: PaneId, history: History) {
        let mut terminal = Terminal::with_history(Size { cols: 2, rows: 1 }, history);
        terminal.set_palette(&self.palette);
        terminal.set_unwraps_passthrough(self.unwraps_passthrough);
        self.table.insert(id, Pty::new(terminal));
    }

    /// Goes on with the terminal that the last server left.
    pub fn reopen(&mut self, id: PaneId, left: LeftTerminal) {
        let mut pty = Pty::new(left.terminal);
        pty.terminal.set_palette(&self.palette);
        pty.unsent = left.input.unsent.into();
        pty.last_input = left.input.last_input;
        self.table.insert(id, pty);
        self.events.send(Event::Pty(id));
        self.checkpoint_or_log(id);
    }

    pub fn close(&mut self, id: PaneId) {
        self.end_pipe(id);
        self.table.remove(&id);
        self.keeper.hold(journal_name(id), None);
    }

    pub fn palette(&self) -> &Palette {
        &self.palette
    }

    pub fn set_palette(&mut self, palette: &Palette) {
        self.palette.clone_from(palette);
        for pty in self.table.values_mut() {
            pty.terminal.set_palette(palette);
            pty.send_replies();
        }
    }

    pub fn configure(&mut self, config: &Config) {
        self.saves_histories = config.save_scrollback;
        self.unwraps_passthrough = config.pretend_tmux;
        for pty in self.table.values_mut() {
            pty.terminal.set_scrollback(config.scrollback as usize);
            pty.terminal.set_unwraps_passthrough(config.pretend_tmux);
        }
    }

    /// A pane's history and screen.
    pub fn freeze(&self, id: PaneId) -> History {
        self.table.get(&id).map_or(History::new(0), |pty| pty.terminal.freeze(true))
    }

    pub fn clear_history(&mut self, id: PaneId) {
        self.drain(id);
        if let Some(pty) = self.table.get_mut(&id) {
            pty.terminal.clear_history();
        }
        self.checkpoint_or_log(id);
        self.offer_history(id);
    }

    /// Clears the screen, and ends the modes that a program has left on.
    pub fn reset(&mut self, id: PaneId) {
        self.drain(id);
        if let Some(pty) = self.table.get_mut(&id) {
            pty.terminal.begin_anew(false);
        }
        self.checkpoint_or_log(id);
    }

    fn offer_history(&mut self, id: PaneId) {
        if self.saves_histories && self.table.contains_key(&id) {
            let history = self.freeze(id);
            self.news.to_save.insert(id, history);
        }
    }

    pub fn offer_all_histories(&mut self) {
        for id in self.table.keys().copied().collect::<Vec<_>>() {
            self.drain(id);
            self.offer_history(id);
        }
    }

    /// Tells the terminals which of them a client shows, and which have the user's focus.
    pub fn set_watched(&mut self, shown: &[PaneId], focused: &[PaneId]) {
        for (id, pty) in &mut self.table {
            pty.is_shown = shown.contains(id);
            if !pty.is_shown && !pty.terminal.is_packed() {
                self.timers.set_if_unset(PtyTimer::Pack(*id), QUIET);
            }
            pty.set_focus(focused.contains(id));
        }
    }

    /// Gives a pty that has become ready its turn.
    pub fn serve(&mut self, id: PaneId) {
        let Some(pty) = self.table.get_mut(&id) else { return };
        pty.flush();
        let is_typing_elsewhere = self.echo.last_key.is_some_and(|(pane, at)| pane != id && at.elapsed() < TYPING);
        if !(is_typing_elsewhere && pty.is_flooding) {
            self.read(id, Portion::Slice);
        } else if self.is_awaiting_echo() {
            self.echo.held_back.push(id);
        } else {
            self.read(id, Portion::Sip);
        }
    }

    /// Takes all that the program has written so far.
    pub fn drain(&mut self, id: PaneId) {
        self.read(id, Portion::All);
    }

    fn read(&mut self, id: PaneId, portion: Portion) {
        let Some(pty) = self.table.get_mut(&id) else { return };
        let frames_before = pty.terminal.frames_begun();
        let has_output = pty.read(portion);
        if pty.pipe.is_some() {
            self.serve_pipe(id);
        }
        if !has_output {
            return;
        }
        let Some(pty) = self.table.get_mut(&id) else { return };
        // One that is shown is not packed, and gets its timer when it is hidden.
        if !pty.is_shown {
            self.timers.set(PtyTimer::Pack(id), QUIET);
        }
        if !pty.terminal.holds_frame() {
            self.timers.cancel(PtyTimer::HeldFrame(id));
        } else if pty.terminal.frames_begun() != frames_before || !self.timers.is_set(PtyTimer::HeldFrame(id)) {
            self.timers.set(PtyTimer::HeldFrame(id), FRAME_PATIENCE);
        }
        if self.echo.awaited == Some(id) {
            self.stop_awaiting_echo();
        }
        self.on_output(id);
    }

    fn on_output(&mut self, id: PaneId) {
        let Some(pty) = self.table.get_mut(&id) else { return };
        pty.send_replies();
        if pty.terminal.undrawn() > 0 {
            self.timers.set_if_unset(PtyTimer::Undrawn(id), Duration::ZERO);
        }
        if pty.title != pty.terminal.title() {
            pty.title = pty.terminal.title().into();
            self.title_changes += 1;
        }
        let signals = pty.terminal.take_signals();
        if !pty.journal.note_modes(pty.terminal.modes()) {
            self.checkpoint_or_log(id);
        }
        self.checkpoints.set_if_unset(id, CHECKPOINT_DELAY);
        for signal in signals {
            match signal {
                Signal::Status(body) => self.news.statuses.push((id, body)),
                Signal::Progress(progress) => self.news.cues.push((id, Cue::Progress(progress))),
                Signal::Bell => {
                    self.news.cues.push((id, Cue::Bell));
                    self.news.alerts.push((id, Signal::Bell));
                }
                Signal::ScreenLost => self.ask_to_redraw(id),
                alert => self.news.alerts.push((id, alert)),
            }
        }
    }

    /// Writes a line on the screen of a pane that has no process.
    pub fn say(&mut self, id: PaneId, line: &str) {
        let Some(pty) = self.table.get_mut(&id) else { return };
        pty.unsent.clear();
        pty.terminal.say(line);
        self.checkpoint_or_log(id);
    }

    /// Input from the user, or from a script. With no process, it waits for the next.
    pub fn type_into(&mut self, id: PaneId, bytes: &[u8]) -> Result<(), Failure> {
        let Some(pty) = self.table.get_mut(&id) else { return Ok(()) };
        if pty.unsent.len() + bytes.len() > MAX_UNSENT {
            return Err(Failure::refused(format!(
                "the program in {id} has not read the last 32 MiB of input, so no more is taken"
            )));
        }
        pty.unsent.extend(bytes);
        pty.flush();
        pty.last_input = Some(steady_now());
        if bytes.ends_with(b"\r") {
            self.timers.set(PtyTimer::Inspect(id), INSPECT_DELAY);
        }
        Ok(())
    }

    pub fn await_echo(&mut self, id: PaneId) {
        self.echo.last_key = Some((id, Instant::now()));
        // Keys that keep coming must not hold a flood up for good.
        if self.echo.awaited.is_none() && self.table.values().any(|pty| pty.is_flooding) {
            self.echo.awaited = Some(id);
            self.timers.set(PtyTimer::Echo, ECHO_PATIENCE);
        }
    }

    pub fn is_awaiting_echo(&self) -> bool {
        self.echo.awaited.is_some()
    }

    fn stop_awaiting_echo(&mut self) {
        self.timers.cancel(PtyTimer::Echo);
        self.echo.awaited = None;
        for id in std::mem::take(&mut self.echo.held_back) {
            if let Some(master) = self.table.get(&id).and_then(|pty| pty.master.as_ref()) {
                master.descriptor.come_back();
            }
        }
    }

    pub fn resize(&mut self, id: PaneId, size: Size) {
        if self.table.get(&id).is_none_or(|pty| pty.terminal.size() == size) {
            return;
        }
        // What is in the pty was drawn for the old size.
        self.drain(id);
        if let Some(pty) = self.table.get_mut(&id) {
            pty.terminal.resize(size);
            pty.tell_size(pty.terminal.size());
        }
        self.on_output(id);
    }

    /// Many programs ignore a SIGWINCH that changes nothing, so the size is wrong for a moment.
    pub fn ask_to_redraw(&mut self, id: PaneId) {
        let Some(pty) = self.table.get(&id).filter(|pty| pty.master.is_some()) else { return };
        let size = pty.terminal.size();
        pty.tell_size(Size { cols: size.cols - 1, ..size });
        self.timers.set(PtyTimer::Redraw(id), REDRAW_DELAY);
    }

    /// A pane that has gone quiet is put away at once, and not at its next checkpoint.
    fn pack_if_quiet(&mut self, id: PaneId) {
        let Some(pty) = self.table.get_mut(&id).filter(|pty| !pty.is_shown && !pty.terminal.is_packed()) else {
            return;
        };
        // One that wakes again soon, as a clock or a slow spinner does, is left alone for longer each time.
        let patience = QUIET * (1 << pty.packs_undone.min(8));
        if let Some(left) = pty.last_output.and_then(|at| patience.checked_sub(at.elapsed())) {
            self.timers.set(PtyTimer::Pack(id), left);
            return;
        }
        pty.terminal.pack();
        if self.checkpoints.is_set(id) {
            self.on_checkpoint_due(id);
        }
        self.squeezer.add(id);
        self.squeeze_next();
        self.trim_soon();
    }

    fn squeeze_next(&mut self) {
        let packed = |id| self.table.get(&id).map(|pty| &pty.terminal).filter(|terminal| terminal.is_packed());
        self.squeezer.begin_next(|id| packed(id).map(Terminal::history));
    }

    /// Takes the history that has been compressed again, if there is one.
    pub fn take_done(&mut self) {
        let Some(Squeezed { pane, blocks }) = self.squeezer.take_done() else { return };
        if let Some(pty) = self.table.get_mut(&pane) {
            let mut has_replaced = false;
            for (block, denser) in blocks {
                has_replaced |= pty.terminal.replace_block(&block, denser);
            }
            if has_replaced {
                pty.journal.begin_anew();
                self.checkpoint_or_log(pane);
            }
        }
        self.squeeze_next();
        self.trim_soon();
    }

    /// After work that has freed much memory.
    pub fn trim_soon(&mut self) {
        self.timers.set_within(PtyTimer::Trim, TRIM_DELAY);
    }

    pub fn next_timer(&self) -> Option<Instant> {
        [self.timers.next(), self.checkpoints.next()].into_iter().flatten().min()
    }

    pub fn fire_timers(&mut self, now: Instant) {
        self.make_due_checkpoints(now);
        while let Some(timer) = self.timers.take_due(now) {
            match timer {
                PtyTimer::Inspect(id) => self.news.to_inspect.push(id),
                PtyTimer::HeldFrame(id) => {
                    if let Some(pty) = self.table.get_mut(&id) {
                        pty.terminal.release_frame();
                    }
                    self.on_output(id);
                }
                PtyTimer::Undrawn(id) => self.events.send(Event::Pty(id)),
                PtyTimer::Redraw(id) => {
                    if let Some(pty) = self.table.get(&id) {
                        pty.tell_size(pty.terminal.size());
                    }
                }
                PtyTimer::Pack(id) => self.pack_if_quiet(id),
                PtyTimer::Save(id) => self.offer_history(id),
                PtyTimer::Trim => crate::host::memory::give_back_free_pages(),
                PtyTimer::Echo => self.stop_awaiting_echo(),
            }
        }
    }
}
