//! tmux's commands, as ours. One with a flag that we have no match for is left out, not changed.

/// A command's leading flags, as tmux reads them.
pub struct Flags<'a> {
    given: Vec<(char, Option<&'a str>)>,
    pub rest: &'a [String],
}

impl<'a> Flags<'a> {
    /// `with_values` are the letters of the flags that take a value.
    pub fn read(mut rest: &'a [String], with_values: &str) -> Self {
        let mut given = Vec::new();
        while let [word, after @ ..] = rest
            && let Some(letters) = word.strip_prefix('-')
            && !letters.is_empty()
        {
            rest = after;
            if letters == "-" {
                break;
            }
            for (at, letter) in letters.char_indices() {
                if !with_values.contains(letter) {
                    given.push((letter, None));
                    continue;
                }
                let value = match &letters[at + 1..] {
                    "" => rest.split_off_first().map(String::as_str),
                    joined => Some(joined),
                };
                given.push((letter, value));
                break;
            }
        }
        Self { given, rest }
    }

    pub fn has(&self, letter: char) -> bool {
        self.given.iter().any(|(given, _)| *given == letter)
    }

    pub fn value(&self, letter: char) -> Option<&'a str> {
        self.given.iter().rfind(|(given, _)| *given == letter)?.1
    }

    fn only(&self, letters: &str) -> bool {
        self.given.iter().all(|(given, _)| letters.contains(*given))
    }

    fn direction(&self) -> Option<&'static str> {
        let directions = [('L', "--left"), ('R', "--right"), ('U', "--up"), ('D', "--down")];
        directions.into_iter().find(|(letter, _)| self.has(*letter)).map(|(_, flag)| flag)
    }

    /// The folder and the command of a new pane. Ours opens in the current pane's folder unasked.
    fn launch(&self) -> Option<String> {
        let folder = self.value('c').filter(|folder| *folder != "#{pane_current_path}");
        let mut words = Vec::new();
        if let Some(folder) = folder {
            if folder.contains('$') {
                return None;
            }
            words.extend(["-c", folder]);
        }
        if let Some(name) = self.value('n') {
            words.extend(["-n", name]);
        }
        if !self.rest.is_empty() {
            words.push("--");
            words.extend(self.rest.iter().map(String::as_str));
        }
        if words.iter().any(|word| word.contains("#{")) {
            return None;
        }
        shlex::try_join(words).ok()
    }
}

/// Our command line for a tmux command, if there is one. A message that only says what was done may follow it.
pub fn translate(words: &[String]) -> Option<String> {
    let mut commands = words.split(|word| word == ";");
    let first = commands.next()?;
    if let [quoted] = first
        && quoted.contains(' ')
    {
        let words = shlex::split(quoted).filter(|words| words.len() > 1)?;
        return translate(&words);
    }
    let is_message = |later: &[String]| later.first().is_none_or(|verb| verb == "display" || verb == "display-message");
    if !commands.all(is_message) {
        return None;
    }
    let (verb, rest) = first.split_first()?;
    let with_values = if verb.starts_with("select") || verb.starts_with("switch") { "t" } else { "cnpI" };
    let flags = Flags::read(rest, with_values);
    let (known, line) = counterpart(verb, &flags)?;
    flags.only(known).then(|| line.trim_end().into())
}

/// The letters of the flags that were taken into account, and our command line.
fn counterpart(verb: &str, flags: &Flags<'_>) -> Option<(&'static str, String)> {
    let target = flags.value('t').map(|target| target.trim_start_matches([':', '=']));
    let argument = flags.rest.first().map(String::as_str);
    let found = match (verb, flags.direction()) {
        ("split-window" | "splitw", _) => {
            let side = if flags.has('h') { "right" } else { "down" };
            ("hvc", format!("split --{side} {}", flags.launch()?))
        }
        ("new-window" | "neww", _) => ("cn", format!("new-window {}", flags.launch()?)),
        ("select-pane" | "selectp", Some(direction)) => ("LRUD", format!("focus {direction}")),
        ("select-pane" | "selectp", None) => match target {
            Some(".+" | "+") => ("t", "focus --next".into()),
            Some(".-" | "-") => ("t", "focus --previous".into()),
            _ if flags.has('l') => ("l", "focus --last".into()),
            _ => return None,
        },
        ("resize-pane" | "resizep", Some(direction)) => {
            let cells: u16 = argument.unwrap_or("1").parse().ok()?;
            ("LRUD", format!("resize {direction} {cells}"))
        }
        ("resize-pane" | "resizep", None) if flags.has('Z') => ("Z", "zoom".into()),
        ("swap-pane" | "swapp", Some("--up")) => ("UD", "swap --previous".into()),
        ("swap-pane" | "swapp", Some(_)) => ("UD", "swap --next".into()),
        ("select-window" | "selectw", _) => ("tnpl", format!("window {}", step(flags, target)?)),
        ("switch-client" | "switchc", _) => ("tnpl", format!("session {}", step(flags, target)?)),
        ("select-layout" | "selectl", _) => ("", format!("layout {}", shlex::try_quote(argument?).ok()?)),
        ("choose-tree", _) if flags.has('s') => ("Zsw", "show sessions".into()),
        ("choose-tree", _) => ("Zsw", "show windows".into()),
        ("copy-mode", _) if flags.has('u') => ("u", "copy-mode --page-up".into()),
        ("copy-mode", _) => ("u", "copy-mode".into()),
        ("source-file" | "source", _) if argument?.ends_with("tmux.conf") => ("q", "config reload".into()),
        ("confirm-before" | "confirm", _) => {
            let line = translate(flags.rest).filter(|line| line.starts_with("kill") && line != "kill-server")?;
            ("p", format!("{line} --ask"))
        }
        ("send-keys" | "send", _) => {
            let keys = shlex::try_join(flags.rest.iter().map(String::as_str)).ok()?;
            ("", format!("send-keys {keys}"))
        }
        _ if flags.rest.is_empty() => {
            let (_, line) = PLAIN.into_iter().find(|(names, _)| names.split(' ').any(|name| name == verb))?;
            ("", line.into())
        }
        _ => return None,
    };
    Some(found)
}

fn step<'a>(flags: &Flags<'_>, target: Option<&'a str>) -> Option<&'a str> {
    for (letter, sign, step) in [('n', "+", "next"), ('p', "-", "previous"), ('l', "!", "last")] {
        if flags.has(letter) || target == Some(sign) {
            return Some(step);
        }
    }
    target.filter(|name| name.chars().all(char::is_alphanumeric))
}

/// Commands that are carried over only with no flag or argument.
const PLAIN: [(&str, &str); 18] = [
    ("next-window next", "window next"),
    ("previous-window prev", "window previous"),
    ("last-window last", "window last"),
    ("last-pane lastp", "focus --last"),
    ("kill-pane killp", "kill"),
    ("kill-window killw", "kill --window"),
    ("kill-session", "kill --session"),
    ("detach-client detach", "detach"),
    ("paste-buffer pasteb", "paste"),
    ("break-pane breakp", "break"),
    ("next-layout nextl", "layout"),
    ("choose-session", "show sessions"),
    ("choose-window", "show windows"),
    ("command-prompt", "show palette"),
    ("list-keys lsk", "show help"),
    ("display-panes displayp", "show numbers"),
    ("show-messages showmsgs", "show messages"),
    ("new-session new", "new"),
];
