//! Splits tmux's text into commands and words, as tmux does. That is not as a shell does.

const MAX_DEPTH: usize = 16;
/// Variables that are made of each other could double a word on every line.
const MAX_WORD_BYTES: usize = 64 << 10;

/// One command: its name, and then its arguments.
pub type Words = Vec<String>;
/// Gives a variable's value, or `None` if that is to be an error.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// One command of a text, or one of its directives, such as `%if` or `name=value`.
pub struct Clause<'a> {
    pub first_line: usize,
    /// As it was written.
    pub text: &'a str,
    /// A block in braces is one word, which holds its commands as text.
    pub words: Result<Words, String>,
}

/// The commands of a text, such as a branch of `if-shell`.
pub fn commands_of(text: &str, variables: Lookup<'_>) -> Result<Vec<Words>, String> {
    let mut reader = ConfReader::new(text);
    std::iter::from_fn(|| reader.next(variables)).map(|clause| clause.words).collect()
}

/// The commands in some arguments. Each word that ends in `;` ends one.
pub fn commands_in(words: &[String]) -> Vec<Words> {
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
    commands.retain(|command| !command.is_empty());
    commands
}

/// The text from which [`commands_of`] reads these commands again.
pub fn joined(commands: &[Words]) -> String {
    let quoted = |word: &String| {
        if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=+:,./@!".contains(c)) {
            return word.clone();
        }
        if !word.contains(['\'', '\n']) {
            return format!("'{word}'");
        }
        let escaped = word.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$").replace('~', "\\~");
        format!("\"{}\"", escaped.replace('\n', "\\n"))
    };
    let lines: Vec<String> =
        commands.iter().map(|words| words.iter().map(quoted).collect::<Vec<_>>().join(" ")).collect();
    lines.join(" ; ")
}

fn awaits_key(words: &[String]) -> bool {
    let [name, flags @ ..] = words else { return false };
    let is_of_keys = matches!(name.as_str(), "bind" | "bind-key" | "unbind" | "unbind-key");
    is_of_keys && flags.len() <= 2 && flags.iter().all(|flag| matches!(flag.as_str(), "-n" | "-r"))
}

/// Reads a text whose lines end in `\n`, one clause at a time, since each may set a variable for the next.
pub struct ConfReader<'a> {
    rest: &'a str,
    line: usize,
    /// The first thing that is wrong in this clause.
    fault: Option<String>,
}

impl<'a> ConfReader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1, fault: None }
    }

    pub fn next(&mut self, variables: Lookup<'_>) -> Option<Clause<'a>> {
        self.skip_to_command();
        self.peek()?;
        let start = self.rest;
        let first_line = self.line;
        if self.take_if('}') {
            return Some(Clause { first_line, text: "}", words: Err("no brace is open here".into()) });
        }
        let (words, left) = self.command(variables, 0);
        let text = &start[..start.len() - left];
        Some(Clause { first_line, text, words: self.fault.take().map_or(Ok(words), Err) })
    }

    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn skip(&mut self, bytes: usize) -> &'a str {
        let (skipped, rest) = self.rest.split_at(bytes);
        self.line += skipped.matches('\n').count();
        self.rest = rest;
        skipped
    }

    fn take_if(&mut self, wanted: char) -> bool {
        let is_next = self.peek() == Some(wanted);
        if is_next {
            self.skip(wanted.len_utf8());
        }
        is_next
    }

    fn take_while(&mut self, suits: impl Fn(char) -> bool) -> &'a str {
        self.skip(self.rest.find(|c| !suits(c)).unwrap_or(self.rest.len()))
    }

    fn fail(&mut self, why: impl Into<String>) {
        self.fault.get_or_insert(why.into());
    }

    /// Skips spaces, and a comment up to the end of its line. After `%if`, a format is no comment.
    fn skip_blanks(&mut self, is_in_directive: bool) {
        loop {
            match self.peek() {
                Some(' ' | '\t') => self.skip(1),
                Some('#') if is_in_directive && self.rest.starts_with("#{") => return,
                Some('#') => self.take_while(|c| c != '\n'),
                _ if self.rest.starts_with("\\\n") => self.skip(2),
                _ => return,
            };
        }
    }

    fn skip_to_command(&mut self) {
        self.skip_blanks(false);
        while self.take_if('\n') || self.take_if(';') {
            self.skip_blanks(false);
        }
    }

    /// Returns its words, and how much of the text is left after the last.
    fn command(&mut self, variables: Lookup<'_>, depth: usize) -> (Words, usize) {
        let mut words = Words::new();
        let mut left = self.rest.len();
        loop {
            let word = match self.peek() {
                // Before it had blocks, tmux took a brace for the name of a key.
                Some('{' | '}') if awaits_key(&words) => self.skip(1).into(),
                None | Some('\n' | ';' | '}') => break,
                Some('{') => {
                    self.skip(1);
                    self.block(variables, depth + 1)
                }
                Some(_) => self.word(variables),
            };
            words.push(word);
            left = self.rest.len();
            self.skip_blanks(words[0].starts_with('%'));
        }
        (words, left)
    }

    fn block(&mut self, variables: Lookup<'_>, depth: usize) -> String {
        if depth > MAX_DEPTH {
            self.fail("braces are nested over 16 deep");
            self.skip(self.rest.len());
        }
        let mut commands = Vec::new();
        loop {
            self.skip_to_command();
            if self.peek().is_none() {
                self.fail("a brace is not closed");
                return String::new();
            }
            if self.take_if('}') {
                return self.within_limit(joined(&commands));
            }
            commands.push(self.command(variables, depth).0);
        }
    }

    fn within_limit(&mut self, word: String) -> String {
        if word.len() <= MAX_WORD_BYTES {
            return word;
        }
        self.fail("a word is over the limit of 64 KiB");
        String::new()
    }

    fn word(&mut self, variables: Lookup<'_>) -> String {
        let mut word = String::new();
        let mut quote = None;
        let mut open_braces = 0usize;
        while let Some(next) = self.peek() {
            if quote.is_none() && (" \t\n;".contains(next) || (next == '}' && open_braces == 0)) {
                break;
            }
            self.skip(next.len_utf8());
            let is_literal = quote == Some('\'');
            match next {
                '\\' if self.take_if('\n') => {}
                '\'' | '"' if quote.is_none() => quote = Some(next),
                _ if quote == Some(next) => quote = None,
                _ if is_literal => word.push(next),
                '\\' => word.extend(self.escaped()),
                '$' => word += &self.variable(variables),
                '~' if word.is_empty() && self.peek().is_none_or(|c| "/ \t\n\"".contains(c)) => {
                    word = variables("HOME").unwrap_or("~".into());
                }
                '{' | '}' if quote.is_none() => {
                    open_braces = if next == '{' { open_braces + 1 } else { open_braces - 1 };
                    word.push(next);
                }
                _ => word.push(next),
            }
            word = self.within_limit(word);
        }
        if quote.is_some() {
            self.fault = Some("a quote is not closed".into());
        }
        word
    }

    /// What a `$` and the name after it stand for.
    fn variable(&mut self, variables: Lookup<'_>) -> String {
        let is_braced = self.take_if('{');
        if !is_braced && !self.rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return "$".into();
        }
        let name = self.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_braced && !self.take_if('}') {
            self.fail("tmux takes only a name in ${ }");
        }
        let value = variables(name);
        if value.is_none() {
            self.fail(format!("${name} is not set"));
        }
        value.unwrap_or_default()
    }

    /// What a backslash and the characters after it stand for.
    fn escaped(&mut self) -> Option<char> {
        let first = self.peek()?;
        let (skipped, digits, radix) = match first {
            '0'..='3' => (0, 3, 8),
            'u' => (1, 4, 16),
            'U' => (1, 8, 16),
            _ => {
                self.skip(first.len_utf8());
                let control = "abefnrstv".find(first).map(|index| b"\x07\x08\x1b\x0c\n\r \t\x0b"[index]);
                return Some(control.map_or(first, char::from));
            }
        };
        let number = self.rest.get(skipped..skipped + digits).and_then(|text| u32::from_str_radix(text, radix).ok());
        let Some(character) = number.and_then(char::from_u32).filter(|c| radix == 16 || c.is_ascii()) else {
            self.fail("a backslash is followed by no character's number");
            return None;
        };
        self.skip(skipped + digits);
        Some(character)
    }
}
