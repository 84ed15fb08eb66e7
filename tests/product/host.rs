//! The user's terminal: a pty with alacritty's emulator on it.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::ansi::Processor;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use crate::world::until;

struct Replies(mpsc::Sender<Vec<u8>>);

impl EventListener for Replies {
    fn send_event(&self, event: Event) {
        if let Event::PtyWrite(reply) = event {
            let _ = self.0.send(reply.into());
        }
    }
}

pub struct Host {
    pty: Box<dyn MasterPty>,
    child: Mutex<Box<dyn Child + Send + Sync>>,
    input: mpsc::Sender<Vec<u8>>,
    /// The screen, and every byte that was sent to it.
    seen: Arc<Mutex<(Term<Replies>, Vec<u8>)>>,
    stalled: Arc<AtomicBool>,
}

impl Host {
    pub fn run(command: &Command, cols: u16, rows: u16) -> Self {
        let pair = portable_pty::native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        for (name, value) in command.get_envs() {
            builder.env(name, value.unwrap());
        }
        builder.cwd(command.get_current_dir().unwrap());
        let child = Mutex::new(pair.slave.spawn_command(builder).unwrap());

        let (input, to_type) = mpsc::channel::<Vec<u8>>();
        let mut writer = pair.master.take_writer().unwrap();
        thread::spawn(move || {
            for bytes in to_type {
                if writer.write_all(&bytes).is_err() {
                    break;
                }
            }
        });
        let term =
            Term::new(Config::default(), &TermSize::new(usize::from(cols).max(2), rows.into()), Replies(input.clone()));
        let seen = Arc::new(Mutex::new((term, Vec::new())));
        let stalled = Arc::new(AtomicBool::new(false));
        let shared = Arc::clone(&seen);
        let is_stalled = Arc::clone(&stalled);
        let mut reader = pair.master.try_clone_reader().unwrap();
        thread::spawn(move || {
            let mut parser = <Processor>::new();
            let mut bytes = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut bytes) {
                while is_stalled.load(Ordering::Relaxed) {
                    thread::sleep(Duration::from_millis(5));
                }
                let (term, all) = &mut *shared.lock().unwrap();
                parser.advance(term, &bytes[..length]);
                all.extend(&bytes[..length]);
            }
        });
        Self { pty: pair.master, child, input, seen, stalled }
    }

    pub fn send(&self, bytes: impl AsRef<[u8]>) {
        self.input.send(bytes.as_ref().into()).unwrap();
    }

    /// The prefix, and then these keys.
    pub fn chord(&self, keys: &str) {
        self.send(format!("\x02{keys}"));
    }

    /// A press and a release, at a place counted from zero.
    pub fn click(&self, button: u8, (col, row): (usize, usize)) {
        self.send(format!("\x1b[<{button};{0};{1}M\x1b[<{button};{0};{1}m", col + 1, row + 1));
    }

    pub fn drag(&self, from: (usize, usize), to: (usize, usize)) {
        self.send(format!(
            "\x1b[<0;{};{}M\x1b[<32;{2};{3}M\x1b[<0;{2};{3}m",
            from.0 + 1,
            from.1 + 1,
            to.0 + 1,
            to.1 + 1
        ));
    }

    pub fn screen(&self) -> String {
        let (term, _) = &*self.seen.lock().unwrap();
        let text = |cell: &Cell| [cell.c].iter().chain(cell.zerowidth().unwrap_or_default()).collect::<String>();
        let row = |row: usize| {
            term.grid()[Line(row as i32)]
                .into_iter()
                .filter(|cell| !cell.flags.contains(Flags::WIDE_CHAR_SPACER))
                .map(text)
                .collect::<String>()
        };
        (0..term.screen_lines()).map(|index| row(index).trim_end().to_owned() + "\n").collect()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        until(|| self.screen(), |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn hides(&self, text: &str) {
        until(|| self.screen(), |screen| !screen.contains(text));
    }

    /// The column and row at which some text shows.
    #[track_caller]
    pub fn find(&self, text: &str) -> (usize, usize) {
        self.shows(text)
            .lines()
            .enumerate()
            .find_map(|(row, line)| Some((line[..line.find(text)?].chars().count(), row)))
            .unwrap()
    }

    pub fn cell(&self, (col, row): (usize, usize)) -> Cell {
        self.seen.lock().unwrap().0.grid()[Line(row as i32)][Column(col)].clone()
    }

    pub fn modes(&self) -> TermMode {
        *self.seen.lock().unwrap().0.mode()
    }

    pub fn received(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().1).into()
    }

    #[track_caller]
    pub fn receives(&self, text: &str) {
        until(|| self.received(), |all| all.contains(text));
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.seen.lock().unwrap().0.resize(TermSize::new(cols.into(), rows.into()));
        self.pty.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    pub fn stall(&self, stalled: bool) {
        self.stalled.store(stalled, Ordering::Relaxed);
    }

    pub fn pid(&self) -> serde_json::Value {
        self.child.lock().unwrap().process_id().into()
    }

    pub fn is_cooked(&self) -> bool {
        format!("{:?}", self.pty.get_termios().unwrap().local_flags).contains("ICANON")
    }

    #[track_caller]
    pub fn exit_status(&self) -> u32 {
        until(|| self.child.lock().unwrap().try_wait().unwrap(), Option::is_some).unwrap().exit_code()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.stall(false);
        if let Ok(None) = self.child.get_mut().unwrap().try_wait() {
            crate::world::signal(&self.pid(), rustix::process::Signal::KILL);
            let _ = self.child.get_mut().unwrap().wait();
        }
    }
}
