//! tmux's commands that start programs, and attach and detach clients.

use super::{ANY, CommandLine, Rule, Translated, at, checked_format, ours};
use crate::tmux::{Flags, Level, Meaning, Sequel, Word, Words};

pub const RULES: &[Rule] = &[
    ("new-session", "AdPc:e:F:n:s:x:y:", ANY, new_session),
    ("new-window", "adPc:e:F:n:t:", ANY, new_window),
    ("split-window", "bdfhvPc:e:F:l:p:t:", ANY, split_window),
    ("display-popup", "BEd:e:h:T:w:x:y:", ANY, display_popup),
    ("respawn-pane", "kc:t:", ANY, respawn_pane),
    ("pipe-pane", "oOt:", 1, pipe_pane),
    ("attach-session", "drt:", 0, |flags| {
        ours("attach").on(flags, Level::Session).and_if(flags.has('d'), "-d").and_if(flags.has('r'), "-r").done()
    }),
    ("detach-client", "as:", 0, |flags| {
        ours("detach").on_flag(flags, 's', Level::Session).and_if(flags.has('a'), "--others").done()
    }),
    ("suspend-client", "", 0, |flags| at(flags, Level::Pane, Meaning::Suspend)),
    ("refresh-client", "S", 0, |flags| at(flags, Level::Pane, Meaning::Redraw)),
    ("start-server", "", 0, |_| ours("start-server").done()),
    ("kill-server", "", 0, |_| ours("kill-server").done()),
];

const WAIT_FOR_KEY: &str = "stty raw -echo; printf '[Any key closes this]'; head -c 1 >/dev/null";

/// tmux gives a single word to a shell. We do if it has a space.
fn command(flags: &Flags<'_>) -> Words {
    match flags.rest {
        [word] if word.is_empty() => Vec::new(),
        [word] if !word.contains(' ') && word.contains(|c| "$~*?;&|<>()`'\"".contains(c)) => vec![format!("{word} ")],
        words => words.into(),
    }
}

impl CommandLine {
    /// A new pane opens in the folder of the one that it is near, unasked.
    fn in_folder(self, folder: Option<&str>) -> Self {
        let chosen = folder.filter(|folder| *folder != "#{pane_current_path}");
        self.with("-c", chosen.map(|folder| Word::Folder(folder.into())))
    }

    fn with_variables(self, flags: &Flags<'_>) -> Self {
        flags.values('e').into_iter().fold(self, |line, variable| line.with_text("--env", Some(variable)))
    }

    /// With a target, the pane may be in another session, to which no client is to go.
    fn making(self, flags: &Flags<'_>, level: Level, report: &str) -> Translated {
        let report = if flags.has('P') { Some(checked_format(flags.value('F').unwrap_or(report))?) } else { None };
        let selects = if flags.has('t') && !flags.has('d') { Some(level) } else { None };
        let line = self.and_if(flags.has('t') || flags.has('d'), "-d").with_variables(flags);
        line.ending_in(command(flags)).followed_by(Sequel::Made { report, selects })
    }
}

fn new_session(flags: &Flags<'_>) -> Translated {
    ours("new")
        .and_if(flags.has('A'), "-A")
        .with_format("-s", flags.value('s'))
        .with_format("-n", flags.value('n'))
        .with_text("-x", flags.value('x').filter(|size| *size != "-"))
        .with_text("-y", flags.value('y').filter(|size| *size != "-"))
        .with("-c", flags.value('c').map(|folder| Word::Folder(folder.into())))
        .making(flags, Level::Session, "#{session_name}:")
}

fn new_window(flags: &Flags<'_>) -> Translated {
    let line = if flags.has('a') {
        ours("new-window --after").on(flags, Level::Window)
    } else {
        ours("new-window").with("--to", flags.value('t').map(|slot| Word::Slot(slot.into())))
    };
    line.with_format("-n", flags.value('n').filter(|name| !name.is_empty())).in_folder(flags.value('c')).making(
        flags,
        Level::Window,
        "#{session_name}:#{window_index}.#{pane_index}",
    )
}

/// The flags that `split-window` and `join-pane` share.
pub fn placed(line: CommandLine, flags: &Flags<'_>) -> CommandLine {
    let size = flags.value('l').map(String::from).or(flags.value('p').map(|share| format!("{share}%")));
    line.and(if flags.has('h') { "--right" } else { "--down" })
        .and_if(flags.has('b'), "--before")
        .and_if(flags.has('f'), "--full")
        .with_text("--size", size.as_deref())
}

fn split_window(flags: &Flags<'_>) -> Translated {
    let line = placed(ours("split"), flags).on(flags, Level::Pane).in_folder(flags.value('c'));
    line.making(flags, Level::Pane, "#{session_name}:#{window_index}.#{pane_index}")
}

fn display_popup(flags: &Flags<'_>) -> Translated {
    let mut words = command(flags);
    let stays = match flags.values('E').len() {
        0 => Some(format!("\"$@\"; s=$?; {WAIT_FOR_KEY}; exit $s")),
        1 => None,
        _ => Some(format!("\"$@\" && exit; s=$?; {WAIT_FOR_KEY}; exit $s")),
    };
    if let Some(script) = stays
        && !words.is_empty()
    {
        let inner = if words.len() == 1 { &["/bin/sh", "-c"][..] } else { &[] };
        let outer = [&["/bin/sh", "-c", &script, "popup"], inner].concat();
        words.splice(0..0, outer.into_iter().map(String::from));
    }
    let mut line = ours("popup").and_if(flags.has('B'), "--borderless");
    for (letter, flag, far_edge) in [('x', "--left", "R"), ('y', "--bottom", "S")] {
        match flags.value(letter) {
            None | Some("C") => {}
            Some(edge) if edge == far_edge => line = line.with_text(flag, Some("100%")),
            Some(place) if place.starts_with(|c: char| c.is_ascii_digit()) => line = line.with_text(flag, Some(place)),
            Some(other) => return Err(format!("-{letter} {other} has no meaning here")),
        }
    }
    line.in_folder(flags.value('d'))
        .with_text("--width", flags.value('w'))
        .with_text("--height", flags.value('h'))
        .with_format("--title", flags.value('T'))
        .with_variables(flags)
        .ending_in(words)
        .done()
}

fn respawn_pane(flags: &Flags<'_>) -> Translated {
    let folder = flags.value('c').map(checked_format).transpose()?;
    at(flags, Level::Pane, Meaning::Respawn { kills: flags.has('k'), folder, words: command(flags) })
}

fn pipe_pane(flags: &Flags<'_>) -> Translated {
    let command = flags.argument(0).filter(|command| !command.is_empty());
    ours("pipe")
        .on(flags, Level::Pane)
        .and_if(flags.has('o'), "--toggle")
        .with("-- /bin/sh -c", command.map(|command| Word::Shell(command.into())))
        .done()
}
