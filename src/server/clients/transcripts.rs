//! `transcript`: printed for a shell, and for a client read again whenever its file changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::agents::transcript::{Page, TranscriptSource};
use crate::protocol::command::Subject;
use crate::protocol::{Failure, PaneId};
use crate::server::commands::{Call, Outcome, Reply};
use crate::server::events::Timer;
use crate::server::{ConnectionId, Server};
use crate::ui::Overlay;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// With no file yet, each look searches the stores.
const SEARCH_EVERY: Duration = Duration::from_secs(1);

/// What a client's transcript view shows.
pub struct Following {
    pane: Option<PaneId>,
    source: TranscriptSource,
    /// The file, its length, and the number of messages that were asked for.
    last_read: Option<(PathBuf, u64, usize)>,
}

impl Following {
    /// `None` if nothing has changed.
    fn read(&mut self, wanted: usize) -> Result<Option<Page>, Failure> {
        let file = self.source.file()?;
        self.source.hint = Some(file.clone());
        let now = Some((file.clone(), file.metadata().map_or(0, |file| file.len()), wanted));
        if std::mem::replace(&mut self.last_read, now) == self.last_read {
            return Ok(None);
        }
        Ok(Some(Page::of(self.source.messages(&file)?, wanted)))
    }
}

impl Server {
    pub(in crate::server) fn transcript(&mut self, call: &Call, subject: Subject) -> Reply {
        let (pane, conversation) = match subject.conversation {
            Some(conversation) => (self.pane_holding(&conversation, None), conversation),
            None => {
                let pane = self.target_pane(call, &subject.on)?;
                let none =
                    || Failure::failed(format!("{pane} has no conversation yet; \"history\" lists earlier ones"));
                (Some(pane), self.ledger.record(pane).and_then(|record| record.full_conversation()).ok_or_else(none)?)
            }
        };
        let source = TranscriptSource {
            hint: self.ledger.records.of(&conversation).and_then(|record| record.transcript.clone()),
            conversation,
            accounts: Arc::clone(&self.ledger.accounts),
            env: pane.map_or(Arc::clone(&call.env), |pane| self.environment_of(pane)),
            gateway_keys: Default::default(),
            key_in_use: pane.and_then(|pane| self.panes.get(&pane)?.gateway_key.clone()),
        };
        if call.by_key {
            self.open_overlay(call.connection, Overlay::transcript(pane));
            self.read_transcript(call.connection, Following { pane, source, last_read: None });
        } else {
            let (json, call) = (call.json, Arc::clone(call));
            self.events.offload(
                move || source.print(json),
                move |server, text| server.answer(&call, text.map(Outcome::Print)),
            );
        }
        Ok(Outcome::Later)
    }

    pub(in crate::server) fn look_at_transcript(&mut self, id: ConnectionId) {
        if let Some(following) = self.clients.transcripts.remove(&id) {
            self.read_transcript(id, following);
        }
    }

    fn reader_of(&mut self, id: ConnectionId) -> Option<&mut crate::ui::Reader> {
        self.clients.attached.get_mut(&id)?.viewer.overlay.as_mut()?.reader()
    }

    fn read_transcript(&mut self, id: ConnectionId, mut following: Following) {
        self.clients.transcripts.remove(&id);
        let Some(wanted) = self.reader_of(id).map(|reader| reader.messages.wanted()) else { return };
        // `/clear` and a rewind give the pane another conversation or file.
        let record = following.pane.and_then(|pane| self.ledger.record(pane));
        if let Some((conversation, record)) = record.and_then(|record| record.full_conversation()).zip(record) {
            following.source.conversation = conversation;
            following.source.hint = record.transcript.clone().or(following.source.hint);
        }
        let Some(client) = self.clients.attached.get_mut(&id) else { return };
        client.transcript_reads += 1;
        let this_read = client.transcript_reads;
        let read = move || {
            let page = following.read(wanted).unwrap_or_else(|why| {
                following.last_read = None;
                Some(Page { note: why.message, ..Page::default() })
            });
            (following, page)
        };
        self.events.offload(read, move |server, (following, page)| {
            let client = server.clients.attached.get_mut(&id);
            let Some(client) = client.filter(|client| client.transcript_reads == this_read) else { return };
            client.needs_full_frame |= page.is_some();
            server.reader_of(id).zip(page).into_iter().for_each(|(reader, page)| reader.messages.show(page));
            server
                .timers
                .set(Timer::Transcript(id), if following.last_read.is_some() { LOOK_EVERY } else { SEARCH_EVERY });
            server.clients.transcripts.insert(id, following);
        });
    }
}
