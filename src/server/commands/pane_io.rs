//! Commands that type into a pane, and read it.

use super::{Call, Outcome, Reply};
use crate::input::{encode_key, encode_paste};
use crate::protocol::command::{CaptureArgs, Command, On, SendKeysArgs};
use crate::protocol::{Failure, Key};
use crate::server::Server;
use crate::terminal::{Line, LineReader};

impl Server {
    pub(super) fn send_keys(&mut self, call: &Call, send: &SendKeysArgs) -> Reply {
        let id = self.target_pane(call, &send.on)?;
        // Text such as "up" or "end" stays text: only tmux's own spelling names a key.
        let key_named =
            |word: &str| word.parse::<Key>().ok().filter(|_| !send.literal && word.starts_with(char::is_uppercase));
        if !self.pane(id)?.is_running() {
            return match send.keys.iter().any(|word| self.key_without_process(id, key_named(word), &call.env)) {
                true => self.answer_when_started(call, id),
                false => Err(Failure::failed(format!(
                    "{id} has no process to type to; start it with \"orca-tui restart -t {id}\""
                ))),
            };
        }
        let modes = self.pane(id)?.terminal.modes();
        let bytes: String =
            send.keys.iter().map(|word| key_named(word).map_or(word.clone(), |key| encode_key(key, modes))).collect();
        self.type_into(id, bytes.as_bytes())?;
        Ok(Outcome::Print(String::new()))
    }

    pub(super) fn paste(&mut self, call: &Call, on: &On) -> Reply {
        let id = self.target_pane(call, on)?;
        if self.clients.paste_buffer.is_empty() {
            return Err(Failure::failed(format!(
                "nothing has been copied yet; {} starts copy mode",
                self.config.keys_to_run(&Command::copy_mode(On::HERE))
            )));
        }
        self.type_into(id, &encode_paste(&self.clients.paste_buffer, self.pane(id)?.terminal.modes()))?;
        Ok(Outcome::Print(String::new()))
    }

    pub(super) fn capture(&mut self, call: &Call, capture: &CaptureArgs) -> Reply {
        let id = self.target_pane(call, &capture.on)?;
        self.drain_pty(id);
        let terminal = &mut self.pane_mut(id)?.terminal;
        let (mut reader, cols) = (LineReader::new(terminal.freeze(capture.history)), terminal.size().cols);
        let (call, join, ansi) = (call.clone(), capture.join, capture.ansi);
        let render = move || {
            let mut text = String::new();
            for line in reader.lines().map(|number| reader.line(number)) {
                for row in if join { std::iter::once(0..line.cells.len()).collect() } else { line.wrap(cols) } {
                    let cells = &line.cells[row];
                    if ansi {
                        text.push_str(&Line::encode(cells))
                    } else {
                        text.push_str(Line::text_of(cells).trim_end_matches(' '))
                    }
                    text.push('\n');
                }
            }
            text
        };
        self.events.offload(render, move |server, text| {
            server.answer(&call, Ok(call.line("text", text.strip_suffix('\n').unwrap_or_default())))
        });
        Ok(Outcome::Later)
    }
}
