//! tmux's commands that choose, move, name and close what exists.

use super::creating::placed;
use super::{Rule, Translated, aim, at, ours, required};
use crate::tmux::{Aim, Flags, Level, Meaning, Rearrangement, Sequel, Translation, Word};

pub const RULES: &[Rule] = &[
    ("select-pane", "DlLmMRUT:t:", 0, select_pane),
    ("last-pane", "t:", 0, |flags| select_beside(flags, Level::Pane, "!")),
    ("select-window", "lnpt:", 0, select_window),
    ("next-window", "at:", 0, |flags| step_window(flags, "+")),
    ("previous-window", "at:", 0, |flags| step_window(flags, "-")),
    ("last-window", "t:", 0, |flags| select_beside(flags, Level::Window, "!")),
    ("switch-client", "lnpT:t:", 0, switch_client),
    ("resize-pane", "DLRUZt:x:y:", 1, resize_pane),
    ("select-layout", "Ent:", 1, select_layout),
    ("next-layout", "t:", 0, |flags| ours("layout").on(flags, Level::Window).done()),
    ("rotate-window", "DUt:", 0, |flags| {
        at(flags, Level::Window, Meaning::Rearrange(Rearrangement::Rotate { forward: flags.has('D') }))
    }),
    ("swap-pane", "dDUs:t:", 0, swap_pane),
    ("swap-window", "ds:t:", 0, |flags| {
        let other = Word::Id(aim(flags, 't', Level::Window).ok_or("-t is missing")?);
        let line = ours("swap-window").on_flag(flags, 's', Level::Window).with("--with", Some(other));
        line.and_if(!flags.has('d'), "--stay").done()
    }),
    ("move-window", "drs:t:", 0, move_window),
    ("break-pane", "ds:", 0, |flags| {
        ours("break").on_flag(flags, 's', Level::Pane).and_if(flags.has('d'), "-d").done()
    }),
    ("join-pane", "bdfhvl:p:s:t:", 0, join_pane),
    ("move-pane", "bdfhvl:p:s:t:", 0, join_pane),
    ("kill-pane", "at:", 0, |flags| kill(flags, Level::Pane, "kill")),
    ("kill-window", "at:", 0, |flags| kill(flags, Level::Window, "kill --window")),
    ("kill-session", "t:", 0, |flags| kill(flags, Level::Session, "kill --session")),
    ("rename-window", "t:", 1, |flags| rename(flags, Level::Window, "rename --window")),
    ("rename-session", "t:", 1, |flags| rename(flags, Level::Session, "rename --session")),
];

fn direction(flags: &Flags<'_>) -> Result<Option<&'static str>, String> {
    let directions = [('L', "--left"), ('R', "--right"), ('U', "--up"), ('D', "--down")];
    let mut given = directions.into_iter().filter(|(letter, _)| flags.has(*letter));
    match (given.next(), given.next()) {
        (Some((one, _)), Some((other, _))) => Err(format!("-{one} with -{other} has no meaning here")),
        (first, _) => Ok(first.map(|(_, flag)| flag)),
    }
}

/// Our word for `+`, `-` or `!`.
fn step_named(sign: &str) -> Option<&'static str> {
    [("+", "next"), ("-", "previous"), ("!", "last")]
        .into_iter()
        .find(|(known, _)| *known == sign)
        .map(|(_, word)| word)
}

fn step_flag(flags: &Flags<'_>) -> Option<&'static str> {
    [('n', "+"), ('p', "-"), ('l', "!")].into_iter().find(|(letter, _)| flags.has(*letter)).map(|(_, sign)| sign)
}

/// Selects the pane or the window that `sign` names, in the window or the session of `-t`.
fn select_beside(flags: &Flags<'_>, level: Level, sign: &str) -> Translated {
    let word = step_named(sign).unwrap_or_default();
    let text = match (flags.value('t'), level) {
        (None, Level::Pane) => return ours(&format!("focus --{word}")).done(),
        (None, _) => return ours("window").and(word).done(),
        (Some(window), Level::Pane) => format!("{window}.{sign}"),
        (Some(session), _) => format!("{}:{sign}", session.split(':').next().unwrap_or_default()),
    };
    Ok(Translation { aim: Some(Aim { level, text }), meaning: Meaning::Select(level) })
}

fn step_window(flags: &Flags<'_>, sign: &str) -> Translated {
    if flags.has('a') {
        return at(flags, Level::Session, Meaning::SelectMarked { forward: sign == "+" });
    }
    select_beside(flags, Level::Window, sign)
}

fn select_pane(flags: &Flags<'_>) -> Translated {
    if "DlLmMRUT".chars().filter(|letter| flags.has(*letter)).count() > 1 {
        return Err("it does one thing at a time here; write a command for each flag".into());
    }
    if flags.has('m') {
        return at(flags, Level::Pane, Meaning::ToggleMark);
    }
    if flags.has('M') {
        return at(flags, Level::Pane, Meaning::ClearMark);
    }
    if flags.has('T') {
        return ours("rename").on(flags, Level::Pane).with_format("--", flags.value('T')).done();
    }
    if let Some(direction) = direction(flags)? {
        return ours("focus").and(direction).on(flags, Level::Pane).done();
    }
    if flags.has('l') {
        return select_beside(flags, Level::Pane, "!");
    }
    match flags.value('t').and_then(|target| step_named(target.trim_start_matches(':').strip_prefix('.')?)) {
        Some(word) => ours(&format!("focus --{word}")).done(),
        None => at(flags, Level::Pane, Meaning::Select(Level::Pane)),
    }
}

fn select_window(flags: &Flags<'_>) -> Translated {
    if let Some(sign) = step_flag(flags) {
        return select_beside(flags, Level::Window, sign);
    }
    let own = flags.value('t').unwrap_or_default().trim_start_matches([':', '=']);
    match step_named(own) {
        Some(word) => ours("window").and(word).done(),
        None if !own.is_empty() && own.bytes().all(|byte| byte.is_ascii_digit()) => ours("window").and(own).done(),
        None => at(flags, Level::Window, Meaning::Select(Level::Window)),
    }
}

fn switch_client(flags: &Flags<'_>) -> Translated {
    if flags.has('T') {
        return ours("table").with_text("", flags.value('T')).done();
    }
    match step_flag(flags).and_then(step_named) {
        Some(word) => ours("session").and(word).done(),
        None if flags.has('t') => ours("focus").on(flags, Level::Session).done(),
        None => at(flags, Level::Session, Meaning::Nothing),
    }
}

fn resize_pane(flags: &Flags<'_>) -> Translated {
    if flags.has('Z') {
        return ours("zoom").on(flags, Level::Pane).done();
    }
    let line = ours("resize").with_text("-x", flags.value('x')).with_text("-y", flags.value('y'));
    match direction(flags)? {
        Some(direction) => line.with_text(direction, flags.argument(0).or(Some("1"))).on(flags, Level::Pane).done(),
        None => line.on(flags, Level::Pane).done(),
    }
}

fn select_layout(flags: &Flags<'_>) -> Translated {
    match flags.argument(0) {
        _ if flags.has('E') => at(flags, Level::Pane, Meaning::Rearrange(Rearrangement::Spread)),
        _ if flags.has('n') => ours("layout").on(flags, Level::Pane).done(),
        None => ours("layout --again").on(flags, Level::Pane).done(),
        Some(described) if described.contains(',') => {
            at(flags, Level::Pane, Meaning::Rearrange(Rearrangement::Described(described.into())))
        }
        name => ours("layout").with_text("", name).on(flags, Level::Pane).done(),
    }
}

fn here(level: Level) -> Aim {
    Aim { level, text: String::new() }
}

/// The pane of `-s`.
fn source(flags: &Flags<'_>) -> Word {
    Word::Id(aim(flags, 's', Level::Pane).unwrap_or(Aim { level: Level::Pane, text: Aim::MARKED_OR_HERE.into() }))
}

fn swap_pane(flags: &Flags<'_>) -> Translated {
    let line = ours("swap").on(flags, Level::Pane).and_if(flags.has('d'), "--stay");
    match direction(flags)? {
        Some("--up") => line.and("--previous").done(),
        Some(_) => line.and("--next").done(),
        None => {
            let selects = if flags.has('d') { None } else { Some(Level::Pane) };
            line.with("--with", Some(source(flags))).followed_by(Sequel::Made { report: None, selects })
        }
    }
}

fn move_window(flags: &Flags<'_>) -> Translated {
    if flags.has('r') {
        return ours("move-window --renumber").on(flags, Level::Session).done();
    }
    let slot = Word::Slot(flags.value('t').unwrap_or_default().into());
    ours("move-window").on_flag(flags, 's', Level::Window).with("--to", Some(slot)).and_if(flags.has('d'), "-d").done()
}

fn join_pane(flags: &Flags<'_>) -> Translated {
    let to = Word::Id(aim(flags, 't', Level::Pane).unwrap_or(here(Level::Pane)));
    let line = placed(ours("join"), flags).with("-t", Some(source(flags)));
    line.with("--to", Some(to)).and_if(flags.has('d'), "-d").done()
}

fn kill(flags: &Flags<'_>, level: Level, words: &str) -> Translated {
    if flags.has('a') { at(flags, level, Meaning::KillOthers(level)) } else { ours(words).on(flags, level).done() }
}

fn rename(flags: &Flags<'_>, level: Level, words: &str) -> Translated {
    ours(words).on(flags, level).with_format("--", Some(required(flags, "the name")?)).done()
}
