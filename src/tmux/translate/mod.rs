//! From one of tmux's commands to what it means here. A flag that has no meaning here is an error, and is never dropped.

mod arranging;
mod creating;
mod reporting;
mod scripting;

use super::{Aim, Flags, Format, Level, Meaning, Sequel, Translation, Word, command_named};

type Translated = Result<Translation, String>;

/// A command's name, the flags that it takes here, the most arguments that it takes, and its translation.
type Rule = (&'static str, &'static str, usize, fn(&Flags<'_>) -> Translated);

const ANY: usize = usize::MAX;

pub fn translate(command: &[String]) -> Translated {
    let (word, rest) = command.split_first().ok_or("a command is missing")?;
    let name = command_named(word)?;
    let mut rules = [arranging::RULES, creating::RULES, reporting::RULES, scripting::RULES].into_iter().flatten();
    let (_, known, most, translate) =
        rules.find(|(known, ..)| *known == name).ok_or(format!("{name} has no meaning here"))?;
    let flags = Flags::read(name, rest, known)?;
    if let Some(extra) = flags.argument(*most) {
        return Err(format!("{name}: the argument {extra:?} has no meaning here"));
    }
    translate(&flags).map_err(|why| format!("{name}: {why}"))
}

fn aim(flags: &Flags<'_>, letter: char, level: Level) -> Option<Aim> {
    flags.value(letter).map(|text| Aim { level, text: text.into() })
}

/// A meaning that is about the pane, the window or the session of `-t`.
fn at(flags: &Flags<'_>, level: Level, meaning: Meaning) -> Translated {
    Ok(Translation { aim: aim(flags, 't', level), meaning })
}

fn required<'a>(flags: &Flags<'a>, what: &str) -> Result<&'a str, String> {
    flags.argument(0).ok_or(format!("{what} is missing"))
}

fn checked_format(text: &str) -> Result<String, String> {
    Format::parse(text).map(|_| text.into())
}

/// One of our commands, as it is put together.
struct CommandLine {
    aim: Option<Aim>,
    words: Vec<Word>,
}

fn ours(words: &str) -> CommandLine {
    CommandLine { aim: None, words: Vec::new() }.and(words)
}

impl CommandLine {
    /// Adds words of our own, which have spaces between them.
    fn and(mut self, words: &str) -> Self {
        self.words.extend(words.split_whitespace().map(|word| Word::Text(word.into())));
        self
    }

    fn and_if(self, holds: bool, words: &str) -> Self {
        if holds { self.and(words) } else { self }
    }

    /// Adds a flag and its value, if there is one.
    fn with(mut self, flag: &str, value: Option<Word>) -> Self {
        if let Some(value) = value {
            self = self.and(flag);
            self.words.push(value);
        }
        self
    }

    fn with_text(self, flag: &str, value: Option<&str>) -> Self {
        self.with(flag, value.map(|text| Word::Text(text.into())))
    }

    fn with_format(self, flag: &str, value: Option<&str>) -> Self {
        self.with(flag, value.map(|text| Word::Format(text.into())))
    }

    /// Gives it our `-t`, from one of tmux's flags.
    fn on_flag(self, flags: &Flags<'_>, letter: char, level: Level) -> Self {
        let aim = aim(flags, letter, level);
        Self { aim: aim.clone(), ..self }.with("-t", aim.map(Word::Id))
    }

    fn on(self, flags: &Flags<'_>, level: Level) -> Self {
        self.on_flag(flags, 't', level)
    }

    /// Adds the user's own words, as the last.
    fn ending_in(mut self, words: impl IntoIterator<Item = String>) -> Self {
        let mut words = words.into_iter().map(Word::Text).peekable();
        self = self.and_if(words.peek().is_some(), "--");
        self.words.extend(words);
        self
    }

    fn followed_by(self, sequel: Sequel) -> Translated {
        for word in &self.words {
            if let Word::Format(text) | Word::Folder(text) | Word::Shell(text) = word {
                Format::parse(text)?;
            }
        }
        Ok(Translation { aim: self.aim, meaning: Meaning::Ours(self.words, sequel) })
    }

    fn done(self) -> Translated {
        self.followed_by(Sequel::Print)
    }
}
