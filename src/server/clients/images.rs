//! Images that a client's user pastes or drops, from their action to the pane that had the focus then.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::clipboard_read::{ClipboardRead, GARBLED, ReadStep};
use super::{ClientTimer, Clients, Seat};
use crate::agents::images::as_dropped;
use crate::images::clipboard::{NO_READER, Reader};
use crate::images::{Image, ImageStore};
use crate::input::ClipboardPacket;
use crate::protocol::images::{IMAGE_KEYS, ImageName, Transfer, TransferStage};
use crate::protocol::{AgentState, Failure, PaneId};
use crate::server::events::ConnectionId;
use crate::supervisor::check_takes_images;

/// A terminal that knows the protocol lists the types at once.
const LIST_PATIENCE: Duration = Duration::from_secs(3);
/// It may ask its user before it gives the image.
const READ_PATIENCE: Duration = Duration::from_secs(60);
const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);
const MAX_TRANSFERS: usize = 16;
const NOT_OFFERED: &str = "this terminal does not offer its clipboard (kitty's OSC 5522); \
    attach from your own machine with \"orca-tui --remote HOST\"";

/// What one client has on its way.
#[derive(Default)]
pub struct IncomingImages {
    /// The pane for each of a `--remote`'s transfers.
    transfers: BTreeMap<u32, PaneId>,
    read: Option<ClipboardRead>,
    /// Packets still come after a read has been given up, and must not be taken for keys.
    pub expects_packets: bool,
}

/// What work on another thread has come to.
pub enum ImageWork {
    /// The client is not on SSH, and has no program that reads the clipboard.
    NoReader(ConnectionId, PaneId),
    Stored(ConnectionId, PaneId, anyhow::Result<Vec<ImageName>>),
    Swept {
        is_empty: bool,
    },
}

impl Clients {
    /// There is a timer only while the store holds something.
    pub fn sweep_images_later(&mut self) {
        self.timers.set_if_unset(ClientTimer::SweepImages, SWEEP_INTERVAL);
    }

    pub fn sweep_images(&mut self, store: ImageStore) {
        self.images.begin(move || {
            store.sweep();
            ImageWork::Swept { is_empty: store.is_empty() }
        });
    }

    pub(super) fn give_up_on_clipboard(&mut self, id: ConnectionId) {
        let Some(client) = self.attached.get_mut(&id) else { return };
        client.images.expects_packets = false;
        let Some(read) = client.images.read.take() else { return };
        let why = if read.is_answered() {
            "the terminal stopped answering; press the key again"
        } else if client.is_over_ssh() {
            NOT_OFFERED
        } else {
            NO_READER
        };
        self.toast(id, &format!("No image was pasted: {why}."), true);
    }
}

/// One client's images.
pub struct ImagePasting<'s, 'a>(pub &'s mut Seat<'a>);

impl ImagePasting<'_, '_> {
    fn store(&self) -> ImageStore {
        ImageStore::in_state(&self.0.workspace.paths.state)
    }

    fn tell(&mut self, text: &str) {
        self.0.clients.toast(self.0.id, text, false);
    }

    fn fail(&mut self, why: &str) {
        self.0.show_failure(&Failure::failed(format!("No image was pasted: {why}.")));
    }

    /// For the user's key.
    pub fn read_clipboard(&mut self, pane: PaneId) -> Result<(), Failure> {
        check_takes_images(self.0.workspace.fleet(), pane)?;
        let id = self.0.id;
        let store = self.store();
        let Some(client) = self.0.client() else { return Ok(()) };
        // The near end takes its own key before it gets here, and obeys nothing from this end.
        if let Some(keys) = client.env.get(IMAGE_KEYS) {
            return Err(Failure::refused(format!(
                "through --remote, the config on your own machine chooses the key that reads the clipboard: {keys}"
            )));
        }
        if client.is_over_ssh() {
            self.ask_terminal(pane);
            return Ok(());
        }
        let env = Arc::clone(&client.env);
        self.0.clients.images.begin(move || match Reader::find(&env) {
            Some(reader) => {
                let stored = reader.read(&env).and_then(|image| store.put_and_let_go(&[image]));
                ImageWork::Stored(id, pane, stored)
            }
            None => ImageWork::NoReader(id, pane),
        });
        self.tell("Reading the clipboard…");
        Ok(())
    }

    pub(super) fn ask_terminal(&mut self, pane: PaneId) {
        let Some(client) = self.0.client() else { return };
        if client.images.read.as_ref().is_some_and(ClipboardRead::is_answered) {
            return self.tell("The terminal has yet to give the last image.");
        }
        let (read, query) = ClipboardRead::begin(pane);
        client.images.read = Some(read);
        client.images.expects_packets = true;
        // The Linux console would print it.
        if client.viewer.term != "linux" {
            client.picture.extras.push_str(&query);
        }
        self.0.clients.timers.set(ClientTimer::Clipboard(self.0.id), LIST_PATIENCE);
        self.tell("Asking the terminal for its clipboard…");
    }

    pub(super) fn on_packet(&mut self, packet: ClipboardPacket) {
        let id = self.0.id;
        let Some(client) = self.0.client() else { return };
        let Some(read) = &mut client.images.read else { return };
        let pane = read.pane;
        match read.take(packet) {
            ReadStep::Unrelated | ReadStep::Received(0) => {}
            ReadStep::Received(bytes) => {
                let text = format!("Receiving the image: {:.1} MB", bytes as f64 / f64::from(1 << 20));
                if client.viewer.toast.as_ref().is_none_or(|toast| toast.text != text) {
                    self.tell(&text);
                }
                self.0.clients.timers.set(ClientTimer::Clipboard(id), READ_PATIENCE);
            }
            ReadStep::Ask(query) => {
                client.picture.extras.push_str(&query);
                client.redraw();
                self.0.clients.timers.set(ClientTimer::Clipboard(id), READ_PATIENCE);
            }
            ReadStep::Whole(bytes) => {
                client.images.read = None;
                client.images.expects_packets = false;
                self.0.clients.timers.cancel(ClientTimer::Clipboard(id));
                let store = self.store();
                self.0.clients.images.begin(move || {
                    ImageWork::Stored(id, pane, Image::new(bytes).and_then(|image| store.put_and_let_go(&[image])))
                });
            }
            ReadStep::Failed(why) => {
                client.images.read = None;
                self.fail(why);
            }
        }
    }

    /// An image with a hole in it is no use.
    pub(super) fn on_lost_packet(&mut self) {
        if self.0.client().is_some_and(|client| client.images.read.take().is_some()) {
            self.fail(GARBLED);
        }
    }

    pub(super) fn on_transfer(&mut self, Transfer { id, stage }: Transfer) {
        let focus = self.0.typing_target();
        let Some(client) = self.0.client().filter(|client| client.takes_transfers()) else { return };
        let transfers = &mut client.images.transfers;
        match stage {
            TransferStage::Begun => {
                if transfers.len() == MAX_TRANSFERS {
                    transfers.pop_first();
                }
                transfers.extend(focus.map(|pane| (id, pane)));
                // The prefix has come through, and the key after it has not.
                client.viewer.pending = None;
                client.viewer.shows_hints = false;
                self.0.note_use();
                self.0.clients.sweep_images_later();
                self.tell("Sending the image…");
            }
            TransferStage::Percent(percent) => self.tell(&format!("Sending the image: {percent}%")),
            TransferStage::Stored(names) => match transfers.remove(&id) {
                Some(pane) => self.on_stored(pane, Ok(names)),
                None => self.fail("the server changed while it was on its way; send it again"),
            },
            TransferStage::Failed(why) => {
                transfers.remove(&id);
                self.fail(&why);
            }
        }
    }

    pub(super) fn on_stored(&mut self, pane: PaneId, stored: anyhow::Result<Vec<ImageName>>) {
        let names = match stored {
            Ok(names) => names,
            Err(error) => return self.fail(&format!("{error:#}")),
        };
        self.0.clients.sweep_images_later();
        match self.paste(pane, &names) {
            Ok(()) if names.len() == 1 => self.tell(&format!("Pasted the image in {pane}.")),
            Ok(()) => self.tell(&format!("Pasted {} images in {pane}.", names.len())),
            Err(failure) => self.fail(&failure.message),
        }
    }

    fn paste(&mut self, pane: PaneId, names: &[ImageName]) -> Result<(), Failure> {
        let store = self.store();
        let workspace = &mut *self.0.workspace;
        check_takes_images(workspace.fleet(), pane)?;
        let agent = workspace.fleet().pane(pane)?.agent.as_ref();
        if agent.is_some_and(|agent| agent.state() == AgentState::Blocked) {
            return Err(Failure::refused(format!("{pane} is asking something; answer it, and send the image again")));
        }
        let paths = names.iter().map(|name| store.path_of(name));
        let pastes = match agent {
            Some(_) => paths.map(|path| as_dropped(&path)).collect(),
            None => vec![paths.map(|path| as_dropped(&path)).collect::<Vec<_>>().join(" ")],
        };
        for text in pastes {
            workspace.paste_into(pane, &text)?;
        }
        Ok(())
    }
}
