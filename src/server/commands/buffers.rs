//! `buffer` and `paste`.

use std::io::Read;
use std::path::Path;

use serde::Serialize;

use super::outcome::{Handled, Next, Outcome, QUIET, then, work};
use super::pane_io::PaneIo;
use crate::protocol::command::{BufferCommand, Command, On, PasteArgs, SetBufferArgs};
use crate::protocol::{Failure, OrFail};
use crate::server::clients::MAX_BUFFER_BYTES;
use crate::server::reports::Listing;
use crate::terminal::printable;
use crate::ui::{MenuEntry, Overlay};

const SAMPLE_CHARS: usize = 60;

#[derive(Serialize)]
struct BufferRow<'a> {
    name: &'a str,
    bytes: usize,
    sample: String,
}

fn sample(text: &str) -> String {
    printable(&text.chars().take(SAMPLE_CHARS).collect::<String>())
}

impl PaneIo<'_> {
    fn buffer(&self, name: Option<&str>) -> Result<String, Failure> {
        match (self.clients.buffers.get(name), name) {
            (Some(text), _) => Ok(text.into()),
            (None, Some(name)) => Err(Failure::failed(format!("no buffer {name}; \"buffer list\" lists them"))),
            (None, None) => {
                let keys = self.workspace.config().keys_to_run(&Command::copy_mode(On::HERE));
                Err(Failure::failed(format!("nothing has been copied yet; {keys} starts copy mode")))
            }
        }
    }

    pub fn paste(&mut self, paste: &PasteArgs) -> Handled {
        let id = self.targets().typing_target(&paste.on)?;
        let text = self.buffer(paste.buffer.as_deref())?;
        for other in self.targets().place_of(id)?.1.synced_with(id) {
            // A pane that has no process is passed over, as it is for a key.
            let _ = self.workspace.paste_into(other, &text);
        }
        self.workspace.paste_into(id, &text)?;
        if paste.delete {
            self.clients.buffers.delete(paste.buffer.as_deref());
        }
        QUIET
    }

    pub fn buffers(&mut self, command: BufferCommand) -> Handled {
        match command {
            BufferCommand::List => self.list_buffers(),
            BufferCommand::Set(set) => self.set_buffer(set),
            BufferCommand::Show { name, file: None } => self.buffer(name.as_deref()).map(Outcome::Print),
            BufferCommand::Show { name, file: Some(file) } => {
                let text = self.buffer(name.as_deref())?;
                let file = self.call.locate(&file, &self.workspace.paths.home);
                work(move || std::fs::write(&file, text).or_fail(format!("cannot write {}", file.display())).and(QUIET))
            }
            BufferCommand::Delete { name } => {
                self.buffer(name.as_deref())?;
                self.clients.buffers.delete(name.as_deref());
                QUIET
            }
        }
    }

    fn list_buffers(&mut self) -> Handled {
        let all = self.clients.buffers.all().iter();
        if !self.call.by_key() {
            let rows = all.map(|buffer| BufferRow {
                name: &buffer.name,
                bytes: buffer.text.len(),
                sample: sample(&buffer.text),
            });
            return Ok(Outcome::Print(Listing::of(rows, &["name", "bytes", "sample"]).render(self.call.json)));
        }
        let entries = all.map(|buffer| MenuEntry {
            key: None,
            heading: buffer.name.clone(),
            text: sample(&buffer.text),
            order: Command::Paste(PasteArgs { buffer: Some(buffer.name.clone()), ..PasteArgs::default() }).into(),
        });
        let menu = Overlay::menu("Paste", entries.collect(), "Nothing has been copied.");
        self.clients.open_overlay(self.call.connection, menu);
        QUIET
    }

    pub fn set_buffer(&mut self, mut set: SetBufferArgs) -> Handled {
        let mut text = match set.file.take() {
            Some(file) if file == Path::new("-") => self.call.stdin.clone().unwrap_or_default(),
            Some(file) => {
                let file = self.call.locate(&file, &self.workspace.paths.home);
                return work(move || {
                    let text = read_text(&file).or_fail(format!("cannot read {}", file.display()))?;
                    then(Next::SetBuffer(SetBufferArgs { text: Some(text), ..set }))
                });
            }
            None => set.text.unwrap_or_default(),
        };
        let name = set.name.as_deref();
        if set.append {
            text.insert_str(0, self.clients.buffers.get(name).unwrap_or_default());
        }
        if set.clipboard
            && let Ok(pane) = self.targets().pane(&On::HERE)
            && let Ok(mut seat) = self.seat(pane)
        {
            seat.put_on_clipboard(&text);
        }
        self.clients.buffers.set(name, text).map_err(Failure::refused)?;
        QUIET
    }
}

fn read_text(file: &Path) -> anyhow::Result<String> {
    let mut text = String::new();
    std::fs::File::open(file)?.take(MAX_BUFFER_BYTES as u64 + 1).read_to_string(&mut text)?;
    anyhow::ensure!(text.len() <= MAX_BUFFER_BYTES, "it is over the limit of 64 MiB");
    Ok(text)
}
