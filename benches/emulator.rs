//! Times the emulator alone, beside `alacritty_terminal`, on the files that are named. See `README.md` here.

// The crate exports only `main`, so its source is compiled again. Most of it is not needed here.
#[allow(dead_code, unused_imports)]
#[path = "../src/terminal/mod.rs"]
mod terminal;

#[allow(dead_code)]
#[path = "../src/protocol/size.rs"]
mod protocol;

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term};
use alacritty_terminal::vte::ansi::Processor;

use protocol::Size;
use terminal::{History, Terminal};

const SIZE: Size = Size { cols: 200, rows: 49 };
const SCROLLBACK: usize = 10_000;
/// What one read of a pty gives.
const READ_BYTES: usize = 4096;
/// About as much as comes between two frames.
const READS_IN_FRAME: usize = 200;
const RUNS: usize = 5;

fn ours(output: &[u8]) {
    let mut terminal = Terminal::with_history(SIZE, History::new(SCROLLBACK));
    for frame in output.chunks(READ_BYTES * READS_IN_FRAME) {
        for read in frame.chunks(READ_BYTES) {
            terminal.feed_until(read, Instant::now() + Duration::from_secs(1));
        }
        black_box(terminal.screen().rows().collect::<Vec<_>>());
    }
}

fn alacritty(output: &[u8]) {
    let config = Config { scrolling_history: SCROLLBACK, ..Config::default() };
    let mut terminal = Term::new(config, &TermSize::new(SIZE.cols.into(), SIZE.rows.into()), VoidListener);
    let mut parser = <Processor>::new();
    for frame in output.chunks(READ_BYTES * READS_IN_FRAME) {
        for read in frame.chunks(READ_BYTES) {
            parser.advance(&mut terminal, read);
        }
        black_box(terminal.renderable_content().display_iter.map(|cell| cell.c).collect::<String>());
    }
}

/// The least of some runs, in milliseconds.
fn time(emulate: fn(&[u8]), output: &[u8]) -> f64 {
    let once = |_| {
        let began = Instant::now();
        emulate(output);
        began.elapsed()
    };
    (0..RUNS).map(once).min().unwrap_or_default().as_secs_f64() * 1e3
}

fn main() -> std::io::Result<()> {
    println!("| Flood | orca-tui (ms) | alacritty_terminal (ms) | Ratio |\n|---|---|---|---|");
    for file in std::env::args_os().skip(1).map(PathBuf::from) {
        let output = std::fs::read(&file)?;
        let own = time(ours, &output);
        let peer = time(alacritty, &output);
        let name = file.file_name().unwrap_or_default().display();
        println!("| {name} | {own:.0} | {peer:.0} | {:.2}x |", own / peer);
    }
    Ok(())
}
