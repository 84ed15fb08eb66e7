//! A command's leading flags, as tmux reads them.

pub struct Flags<'a> {
    given: Vec<(char, &'a str)>,
    /// The arguments after them.
    pub rest: &'a [String],
}

impl<'a> Flags<'a> {
    /// `known` has the letters that have a meaning here, each with a `:` if it takes a value. Any other is an error.
    pub fn read(command: &str, mut rest: &'a [String], known: &str) -> Result<Self, String> {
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
                let Some(place) = known.find(|flag: char| flag == letter && flag.is_ascii_alphanumeric()) else {
                    let flag = if letter == '-' { word.clone() } else { format!("-{letter}") };
                    return Err(format!("{command} {flag} has no meaning here"));
                };
                if !known[place + 1..].starts_with(':') {
                    given.push((letter, ""));
                    continue;
                }
                let value = match &letters[at + 1..] {
                    "" => rest.split_off_first().ok_or(format!("{command} -{letter} needs a value"))?,
                    joined => joined,
                };
                given.push((letter, value));
                break;
            }
        }
        Ok(Self { given, rest })
    }

    pub fn has(&self, letter: char) -> bool {
        self.value(letter).is_some()
    }

    /// The last that was given.
    pub fn value(&self, letter: char) -> Option<&'a str> {
        self.values(letter).pop()
    }

    pub fn values(&self, letter: char) -> Vec<&'a str> {
        self.given.iter().filter(|(given, _)| *given == letter).map(|(_, value)| *value).collect()
    }

    pub fn argument(&self, index: usize) -> Option<&'a str> {
        self.rest.get(index).map(String::as_str)
    }
}
