//! Splits a tmux config into commands and words, as tmux does. That is not as a shell does.

/// One tmux command, or a whole block of them.
pub struct Statement<'a> {
    pub first_line: usize,
    /// As it was written.
    pub text: &'a str,
    /// Or why they cannot be taken as they are.
    pub words: Result<Vec<String>, &'static str>,
}

/// The commands of a text whose lines end in `\n`.
pub fn statements(text: &str) -> Vec<Statement<'_>> {
    let mut reader = Reader { rest: text, line: 1, depth: 0, fault: None };
    let mut found = Vec::new();
    loop {
        reader.skip_blanks();
        match reader.peek() {
            None => return found,
            Some('\n' | ';') => reader.skip(1),
            Some(_) => found.push(reader.statement()),
        }
    }
}

struct Reader<'a> {
    rest: &'a str,
    line: usize,
    /// How many blocks are open.
    depth: usize,
    /// The first thing in this statement that is not read.
    fault: Option<&'static str>,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn skip(&mut self, bytes: usize) {
        let (skipped, rest) = self.rest.split_at(bytes);
        self.line += skipped.matches('\n').count();
        self.rest = rest;
    }

    fn take(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.skip(next.len_utf8());
        Some(next)
    }

    /// Skips spaces, and a comment up to the end of its line.
    fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                Some(' ' | '\t') => self.skip(1),
                Some('#') => self.skip(self.rest.find('\n').unwrap_or(self.rest.len())),
                _ if self.rest.starts_with("\\\n") => self.skip(2),
                _ => return,
            }
        }
    }

    fn statement(&mut self) -> Statement<'a> {
        let start = self.rest;
        let first_line = self.line;
        let mut length = 0;
        let mut words = Vec::new();
        while let Some(next) = self.peek() {
            match next {
                '\n' | ';' if self.depth == 0 => break,
                '\n' | ';' => self.skip(1),
                '{' | '}' => {
                    self.skip(1);
                    self.note_block(next == '{');
                }
                _ => {
                    let word = self.word();
                    if next == '%' && matches!(word.as_str(), "%if" | "%endif") {
                        self.note_block(word == "%if");
                    }
                    words.push(word);
                }
            }
            length = start.len() - self.rest.len();
            self.skip_blanks();
        }
        Statement { first_line, text: &start[..length], words: self.fault.take().map_or(Ok(words), Err) }
    }

    fn note_block(&mut self, opens: bool) {
        self.depth = if opens { self.depth + 1 } else { self.depth.saturating_sub(1) };
        self.fault.get_or_insert("blocks are not read");
    }

    fn word(&mut self) -> String {
        let mut word = String::new();
        let mut quote = None;
        // As in `${HOME}`, where the closing brace ends no block.
        let mut is_in_braces = false;
        while let Some(next) = self.peek() {
            if quote.is_none() && (" \t\n;".contains(next) || (next == '}' && !is_in_braces)) {
                break;
            }
            self.skip(next.len_utf8());
            match next {
                '\\' if self.peek() == Some('\n') => self.skip(1),
                '\\' if quote != Some('\'') => word.extend(self.escaped()),
                '\'' | '"' if quote.is_none() => quote = Some(next),
                _ if quote == Some(next) => quote = None,
                '{' | '}' => {
                    is_in_braces = next == '{';
                    word.push(next);
                }
                _ => word.push(next),
            }
        }
        if quote.is_some() {
            self.fault = Some("a quote is not closed");
        }
        word
    }

    /// The character after a backslash.
    fn escaped(&mut self) -> Option<char> {
        let escaped = self.take()?;
        if "abefnrstuvU01234567".contains(escaped) {
            self.fault.get_or_insert("escapes such as \\e and \\n are not read");
        }
        Some(escaped)
    }
}
