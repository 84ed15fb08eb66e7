//! A seeded simulation: random commands, reports, exits, delays, upgrades and crashes, played against a fake world.
//!
//! `history` says what can happen, `world` plays it, and `judge` says after each step what must be true.

mod agent;
mod callers;
mod history;
mod judge;
mod machine;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use history::History;
use judge::Tally;
use world::World;

/// What went wrong, in words.
type Fault = String;

fn play(history: &History) -> (Result<Tally, Fault>, Vec<String>) {
    let mut world = World::new(history.setup);
    let played = catch_unwind(AssertUnwindSafe(|| world.play(&history.happenings)));
    (played.unwrap_or_else(|_| Err("it panicked".into())), world.trace)
}

/// Takes out happenings, one at a time, for as long as it still goes wrong.
fn shrink(mut history: History) -> History {
    loop {
        let length = history.happenings.len();
        for index in (0..length).rev() {
            let mut shorter = history.clone();
            shorter.happenings.remove(index);
            if play(&shorter).0.is_err() {
                history = shorter;
            }
        }
        if history.happenings.len() == length {
            return history;
        }
    }
}

fn report(seed: u64) -> String {
    let shortest = shrink(History::random(seed));
    let (played, trace) = play(&shortest);
    let again = format!("ORCA_SEEDS={seed}..{} cargo test --lib -- --ignored many_histories", seed + 1);
    format!(
        "seed {seed}: {}\n\n{:?}\n{}\n\nPlay it again with {again}",
        played.unwrap_err(),
        shortest.setup,
        trace.join("\n")
    )
}

fn simulate(seeds: impl Iterator<Item = u64>) -> Tally {
    let mut tally = Tally::new();
    for seed in seeds {
        let (played, _) = play(&History::random(seed));
        let Ok(own) = played else { panic!("{}", report(seed)) };
        for (what, count) in own {
            *tally.entry(what).or_default() += count;
        }
    }
    tally
}

#[test]
fn the_rules_hold_when_things_overlap() {
    let tally = simulate(0..1000);
    // A simulation that never came to these would pass for nothing.
    for what in judge::MUST_OCCUR {
        assert!(tally.contains_key(what), "no history had this: {what}\n{tally:#?}");
    }
}

#[test]
#[ignore = "takes minutes; .ci/run simulation runs it"]
fn the_rules_hold_over_many_histories() {
    let seeds = std::env::var("ORCA_SEEDS").unwrap_or("0..100000".into());
    let (first, end) = seeds.split_once("..").expect("ORCA_SEEDS is a range, such as 0..500");
    let first: u64 = first.parse().unwrap();
    let end: u64 = end.parse().unwrap();
    let threads = std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| {
        for thread in 0..threads {
            scope.spawn(move || println!("{:#?}", simulate((first..end).skip(thread).step_by(threads))));
        }
    });
}
