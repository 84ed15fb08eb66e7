//! tmux's commands, as ours. One with a flag that we have no match for is left out, not changed.

/// A command's leading flags, as tmux reads them.
pub struct Flags<'a> {
    given: Vec<(char, Option<&'a str>)>,
    pub rest: &'a [String],
}

impl<'a> Flags<'a> {
    pub fn read(mut rest: &'a [String], with_values: &str) -> Self {
        let mut given = Vec::new();
        while let Some((letters, after)) = rest
            .split_first()
            .and_then(|(word, after)| Some((word.strip_prefix('-').filter(|letters| !letters.is_empty())?, after)))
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
                let joined = Some(&letters[at + 1..]).filter(|value| !value.is_empty());
                given.push((letter, joined.or_else(|| rest.split_off_first().map(String::as_str))));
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
        let mut words: Vec<&str> = folder.into_iter().flat_map(|folder| ["-c", folder]).collect();
        words.extend(self.value('n').into_iter().flat_map(|name| ["-n", name]));
        words.extend((!self.rest.is_empty()).then_some("--").into_iter().chain(self.rest.iter().map(String::as_str)));
        let is_plain =
            !words.iter().any(|word| word.contains("#{")) && !folder.is_some_and(|folder| folder.contains('$'));
        shlex::try_join(words).ok().filter(|_| is_plain)
    }
}

/// A message that only says what was done may follow the command.
pub fn translate(words: &[String]) -> Option<String> {
    let mut commands = words.split(|word| word == ";");
    let (verb, rest) = match commands.next()? {
        [quoted] if quoted.contains(' ') => return translate(&shlex::split(quoted).filter(|words| words.len() > 1)?),
        first => first.split_first()?,
    };
    commands
        .all(|later| later.first().is_none_or(|verb| verb == "display" || verb == "display-message"))
        .then_some(())?;
    let flags = Flags::read(rest, if verb.starts_with("select") || verb.starts_with("switch") { "t" } else { "cnpI" });
    let target = flags.value('t').map(|target| target.trim_start_matches([':', '=']));
    let argument = flags.rest.first().map(String::as_str);
    let (known, line) = match (verb.as_str(), flags.direction()) {
        ("split-window" | "splitw", _) => {
            ("hvc", format!("split --{} {}", if flags.has('h') { "right" } else { "down" }, flags.launch()?))
        }
        ("new-window" | "neww", _) => ("cn", format!("new-window {}", flags.launch()?)),
        ("select-pane" | "selectp", Some(direction)) => ("LRUD", format!("focus {direction}")),
        ("select-pane" | "selectp", None) => match target {
            Some(".+" | "+") => ("t", "focus --next".into()),
            Some(".-" | "-") => ("t", "focus --previous".into()),
            _ => ("l", flags.has('l').then_some("focus --last")?.into()),
        },
        ("resize-pane" | "resizep", Some(direction)) => {
            ("LRUD", format!("resize {direction} {}", argument.unwrap_or("1").parse::<u16>().ok()?))
        }
        ("resize-pane" | "resizep", None) => ("Z", flags.has('Z').then_some("zoom")?.into()),
        ("swap-pane" | "swapp", Some(direction)) => {
            ("UD", if direction == "--up" { "swap --previous" } else { "swap --next" }.into())
        }
        ("select-window" | "selectw", _) => ("tnpl", format!("window {}", step(&flags, target)?)),
        ("switch-client" | "switchc", _) => ("tnpl", format!("session {}", step(&flags, target)?)),
        ("select-layout" | "selectl", _) => ("", format!("layout {}", shlex::try_quote(argument?).ok()?)),
        ("choose-tree", _) => ("Zsw", if flags.has('s') { "show sessions" } else { "show windows" }.into()),
        ("copy-mode", _) => ("u", if flags.has('u') { "copy-mode --page-up" } else { "copy-mode" }.into()),
        ("source-file" | "source", _) => {
            ("q", argument.filter(|file| file.ends_with("tmux.conf")).map(|_| "config reload")?.into())
        }
        ("confirm-before" | "confirm", _) => {
            ("p", translate(flags.rest).filter(|line| line.starts_with("kill") && line != "kill-server")? + " --ask")
        }
        ("send-keys" | "send", _) => {
            ("", format!("send-keys {}", shlex::try_join(flags.rest.iter().map(String::as_str)).ok()?))
        }
        (verb, _) => (
            "",
            PLAIN
                .iter()
                .find(|(names, _)| flags.rest.is_empty() && names.split(' ').any(|name| name == verb))?
                .1
                .into(),
        ),
    };
    flags.only(known).then(|| line.trim_end().into())
}

fn step(flags: &Flags<'_>, target: Option<&str>) -> Option<String> {
    let steps = [('n', "+", "next"), ('p', "-", "previous"), ('l', "!", "last")];
    let step =
        steps.into_iter().find(|&(letter, sign, _)| flags.has(letter) || target == Some(sign)).map(|(.., step)| step);
    step.or(target.filter(|name| name.chars().all(char::is_alphanumeric))).map(String::from)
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
