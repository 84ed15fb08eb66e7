//! tmux's commands, as ours. One with a flag that we have no match for is left out, not changed.

use super::key_named;
use super::syntax::statements;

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

    pub fn only(&self, letters: &str) -> bool {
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
            if folder.contains(['$', '#']) {
                return None;
            }
            words.extend(["-c", folder]);
        }
        if let Some(name) = self.value('n') {
            if name.contains(['$', '#']) {
                return None;
            }
            words.extend(["-n", name]);
        }
        // One word goes to a shell, which expands it much as tmux would have. Several do not.
        if self.rest.len() > 1 && self.rest.iter().any(|word| word.contains('$') || word.starts_with('~')) {
            return None;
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
    let (verb, rest) = only_command(words)?;
    if !matches!(verb.as_str(), "confirm-before" | "confirm") {
        return translate_one(&verb, &rest);
    }
    let flags = Flags::read(&rest, "p");
    let (verb, rest) = only_command(flags.rest)?;
    let line = translate_one(&verb, &rest)?;
    (flags.only("p") && line.starts_with("kill")).then(|| format!("{line} --ask"))
}

/// The verb and the arguments of a list's first command, if the others only show messages.
fn only_command(words: &[String]) -> Option<(String, Vec<String>)> {
    let mut commands = commands_in(words)?.into_iter().filter(|command| !command.is_empty());
    let mut first = commands.next()?;
    let verb = first.remove(0);
    commands.all(|later| matches!(later[0].as_str(), "display" | "display-message")).then_some((verb, first))
}

/// One word is read as a config is. Of several, each that ends in `;` ends a command.
fn commands_in(words: &[String]) -> Option<Vec<Vec<String>>> {
    if let [quoted] = words {
        return statements(quoted).into_iter().map(|statement| statement.words.ok()).collect();
    }
    let mut commands = Vec::new();
    let mut command = Vec::new();
    for word in words {
        match word.strip_suffix(';') {
            None => command.push(word.clone()),
            Some(last) if let Some(text) = last.strip_suffix('\\') => command.push(format!("{text};")),
            Some(last) => {
                if !last.is_empty() {
                    command.push(last.into());
                }
                commands.push(std::mem::take(&mut command));
            }
        }
    }
    commands.push(command);
    Some(commands)
}

fn translate_one(verb: &str, rest: &[String]) -> Option<String> {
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
        // After a colon comes a window, and no session.
        ("switch-client" | "switchc", _) if flags.value('t').is_some_and(|target| target.contains(':')) => return None,
        ("switch-client" | "switchc", _) => ("tnpl", format!("session {}", step(flags, target)?)),
        ("select-layout" | "selectl", _) => ("", format!("layout {}", shlex::try_quote(argument?).ok()?)),
        // Its argument is a command to run on what is chosen.
        ("choose-tree", _) if argument.is_some() => return None,
        ("choose-tree", _) if flags.has('s') => ("Zsw", "show sessions".into()),
        ("choose-tree", _) => ("Zsw", "show windows".into()),
        ("copy-mode", _) if flags.has('u') => ("u", "copy-mode --page-up".into()),
        ("copy-mode", _) => ("u", "copy-mode".into()),
        ("source-file" | "source", _) if matches!(argument?.rsplit('/').next(), Some("tmux.conf" | ".tmux.conf")) => {
            ("q", "config reload".into())
        }
        ("send-keys" | "send", _) => ("", format!("send-keys {}", keys_to_send(flags.rest)?)),
        _ if flags.rest.is_empty() => {
            let (_, line) = PLAIN.into_iter().find(|(names, _)| names.split(' ').any(|name| name == verb))?;
            ("", line.into())
        }
        _ => return None,
    };
    Some(found)
}

/// `None` if tmux would expand a word, or take it for a key that we would type as text.
fn keys_to_send(keys: &[String]) -> Option<String> {
    let mut words = Vec::new();
    if keys.iter().any(|key| key.starts_with('-')) {
        words.push("--".to_owned());
    }
    for key in keys {
        if key.starts_with("0x") || key.starts_with("KP") || (key.len() > 1 && key.contains('$')) {
            return None;
        }
        match key_named(key) {
            Ok(named) if key.starts_with('^') => words.push(named.to_string()),
            _ => words.push(key.clone()),
        }
    }
    shlex::try_join(words.iter().map(String::as_str)).ok()
}

fn step<'a>(flags: &Flags<'_>, target: Option<&'a str>) -> Option<&'a str> {
    for (letter, sign, step) in [('n', "+", "next"), ('p', "-", "previous"), ('l', "!", "last")] {
        if flags.has(letter) || target == Some(sign) {
            return Some(step);
        }
    }
    target.filter(|name| !name.is_empty() && name.chars().all(char::is_alphanumeric))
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
