//! Finds, in what the user's terminal sends, the two actions that send an image. Every other byte goes on as it came.

use std::time::Duration;

use crate::config::{Config, KeyTable};
use crate::images::dropped;
use crate::input::{ALT_KEY_WAIT, ClientInput, Decoder, ESCAPE_WAIT, PASTE_PATIENCE, Spelling};
use crate::protocol::Key;
use crate::protocol::command::Command;

/// A terminal pastes a drop at once.
const DROP_PATIENCE: Duration = Duration::from_secs(1);

/// The keys that read the clipboard. They come from this machine's config: a host that chose them could choose any.
#[derive(Clone)]
pub struct ImageKeys {
    prefixes: Vec<Key>,
    after_prefix: Vec<Key>,
    alone: Vec<Key>,
    /// As the user would say them.
    pub spelled: String,
}

impl ImageKeys {
    pub fn of(config: &Config) -> Self {
        let bound_in = |table: KeyTable| {
            let bound = config.bindings.of(&table).iter();
            let ours = bound.filter(|(_, binding)| binding.order.command() == Some(&Command::PasteImage));
            ours.map(|(key, _)| *key).collect::<Vec<_>>()
        };
        let after_prefix = bound_in(KeyTable::AfterPrefix);
        let alone = bound_in(KeyTable::Root);
        let is_bound = !after_prefix.is_empty() || !alone.is_empty();
        Self {
            prefixes: [config.prefix].into_iter().chain(config.second_prefix).collect(),
            after_prefix,
            alone,
            spelled: if is_bound { config.keys_to_run(&Command::PasteImage) } else { "bind one to paste-image".into() },
        }
    }
}

/// A stretch of the terminal's input.
#[derive(Debug, PartialEq, Eq)]
pub enum Gesture {
    Other(Vec<u8>),
    ImageKey(Vec<u8>),
    /// A whole paste that begins as a drop does.
    Paste {
        bytes: Vec<u8>,
        text: Vec<u8>,
    },
}

pub struct Gestures {
    keys: ImageKeys,
    decoder: Decoder,
    /// The bytes of the input that is being read.
    unsent: Vec<u8>,
    /// Its start has gone to the host, since no key is ever held back. So the rest must follow, whatever it is.
    is_partly_sent: bool,
    is_after_prefix: bool,
    /// The text of a paste that may yet be a drop.
    held: Option<Vec<u8>>,
    found: Vec<Gesture>,
}

impl Gestures {
    pub fn new(keys: ImageKeys) -> Self {
        Self {
            keys,
            decoder: Decoder::default(),
            unsent: Vec::new(),
            is_partly_sent: false,
            is_after_prefix: false,
            held: None,
            found: Vec::new(),
        }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) -> Vec<Gesture> {
        while !bytes.is_empty() {
            // A piece holds the end of one input at most. A paste can end only at a tilde.
            let length = if self.decoder.is_in_paste() {
                memchr::memchr(b'~', bytes).map_or(bytes.len(), |at| at + 1)
            } else {
                1
            };
            let (piece, rest) = bytes.split_at(length);
            bytes = rest;
            self.unsent.extend(piece);
            let inputs = self.decoder.feed(piece);
            let is_whole = inputs.len() == 1 && !self.is_partly_sent;
            for input in inputs {
                self.on_input(input, is_whole);
            }
            if self.decoder.is_between_inputs() {
                self.pass_on();
            }
        }
        if self.held.is_none() {
            self.pass_on();
        }
        std::mem::take(&mut self.found)
    }

    /// Whether a sequence of ours could go to the host now, and cut none of the terminal's.
    pub fn is_between_inputs(&self) -> bool {
        self.decoder.is_between_inputs()
    }

    /// After how long a silence [`Self::time_out`] is due.
    pub fn patience(&self) -> Option<Duration> {
        if self.held.is_some() {
            Some(DROP_PATIENCE)
        } else if self.decoder.holds_lone_escape() {
            Some(ESCAPE_WAIT)
        } else if self.decoder.holds_alt_key() {
            Some(ALT_KEY_WAIT)
        } else {
            self.decoder.is_in_paste().then_some(PASTE_PATIENCE)
        }
    }

    pub fn time_out(&mut self) -> Vec<Gesture> {
        if self.held.take().is_none() {
            for input in self.decoder.time_out() {
                self.on_input(input, false);
            }
        }
        self.pass_on();
        std::mem::take(&mut self.found)
    }

    fn pass_on(&mut self) {
        self.is_partly_sent = !self.decoder.is_between_inputs();
        match self.found.last_mut() {
            _ if self.unsent.is_empty() => {}
            Some(Gesture::Other(bytes)) => bytes.append(&mut self.unsent),
            _ => self.found.push(Gesture::Other(std::mem::take(&mut self.unsent))),
        }
    }

    /// `is_whole` if `unsent` holds all of this input, and no other.
    fn on_input(&mut self, input: ClientInput, is_whole: bool) {
        match input {
            ClientInput::Key(key) => self.on_key(key, None, is_whole),
            ClientInput::Spelled(key, spelling) => self.on_key(key, Some(spelling), is_whole),
            ClientInput::PasteStart => {
                self.is_after_prefix = false;
                self.held = is_whole.then(Vec::new);
            }
            ClientInput::Pasted(bytes) => {
                if let Some(text) = &mut self.held {
                    text.extend(bytes);
                }
                self.held.take_if(|text| !dropped::may_be_drop(text));
            }
            ClientInput::PasteEnd => {
                if let Some(text) = self.held.take() {
                    self.found.push(Gesture::Paste { bytes: std::mem::take(&mut self.unsent), text });
                }
            }
            _ => {}
        }
    }

    fn on_key(&mut self, key: Key, spelling: Option<Spelling>, is_whole: bool) {
        let on_latin = spelling.and_then(Spelling::on_latin_layout).unwrap_or(key.on_latin_layout());
        let is_among = |keys: &[Key], key: Key| keys.iter().any(|bound| *bound == key || bound.in_legacy_form() == key);
        let is_ours = if std::mem::take(&mut self.is_after_prefix) {
            is_among(&self.keys.after_prefix, key) || is_among(&self.keys.after_prefix, on_latin)
        } else {
            self.is_after_prefix = is_among(&self.keys.prefixes, key);
            !self.is_after_prefix && is_among(&self.keys.alone, key)
        };
        if is_ours && is_whole && self.decoder.is_between_inputs() {
            self.found.push(Gesture::ImageKey(std::mem::take(&mut self.unsent)));
        }
    }
}
