//! A client's review: opening it, filling it, and coming back to it from an editor or a pager.

use super::Clients;
use super::client::Client;
use crate::changes::{Changes, OpenComment};
use crate::mux::Mux;
use crate::protocol::command::Order;
use crate::protocol::{PaneId, WindowId};
use crate::server::events::ConnectionId;
use crate::ui::{Overlay, ReviewSubject};

const MAX_BOOKMARKS: usize = 100;

/// A visit from a review to a window that was opened for it.
pub struct Visit {
    pub order: Order,
    pub subject: ReviewSubject,
    pub stage: VisitStage,
}

#[derive(Clone, Copy)]
pub enum VisitStage {
    Leaving(WindowId),
    Away(WindowId),
    Back,
}

impl Client {
    /// Once the window of its visit has closed, it orders its review again.
    pub(super) fn follow_visit(&mut self, mux: &Mux) {
        let Some(visit) = &mut self.visit else { return };
        match visit.stage {
            VisitStage::Leaving(from) if self.viewer.window != from => {
                visit.stage = VisitStage::Away(self.viewer.window);
            }
            VisitStage::Away(window) if mux.window(window).is_none() => self.end_visit(),
            VisitStage::Leaving(_) | VisitStage::Away(_) | VisitStage::Back => {}
        }
    }

    pub(super) fn end_visit(&mut self) {
        if let Some(visit) = &mut self.visit {
            visit.stage = VisitStage::Back;
            self.keys.orders.push_back(visit.subject.order());
        }
    }
}

impl Clients {
    /// One of that pane that is open already is used again.
    pub fn open_review(&mut self, id: ConnectionId, subject: ReviewSubject) {
        let Some(client) = self.attached.get_mut(&id) else { return };
        client.visit.take_if(|visit| visit.subject == subject);
        let bookmark = self.bookmarks.iter().find(|bookmark| bookmark.subject == subject).cloned();
        match client.viewer.overlay.as_mut().and_then(Overlay::review) {
            Some(review) if review.subject().pane == subject.pane => review.await_changes(subject, bookmark),
            _ => self.open_overlay(id, Overlay::reviewing(subject, bookmark)),
        }
    }

    /// Remembers where a client is in its review, for whoever opens that next.
    pub(super) fn mark_review(&mut self, id: ConnectionId) {
        let overlay = self.attached.get_mut(&id).and_then(|client| client.viewer.overlay.as_mut());
        if let Some(bookmark) = overlay.and_then(Overlay::review).and_then(|review| review.bookmark()) {
            self.bookmarks.retain(|earlier| earlier.subject != bookmark.subject);
            self.bookmarks.push_front(bookmark);
            self.bookmarks.truncate(MAX_BOOKMARKS);
        }
    }

    /// They are dropped if the user has gone on to something else.
    pub fn fill_review(
        &mut self,
        id: ConnectionId,
        subject: &ReviewSubject,
        changes: Result<Changes, String>,
        comments: &[OpenComment],
    ) {
        self.change(id, |client| {
            let review = client.viewer.overlay.as_mut().and_then(Overlay::review);
            if let Some(review) = review.filter(|review| review.subject() == subject) {
                review.fill(changes);
                if !client.viewer.read_only {
                    client.keys.orders.extend(review.follow_code(comments));
                }
                client.redraw();
            }
        });
    }

    pub fn close_review(&mut self, id: ConnectionId, pane: PaneId) {
        self.change(id, |client| {
            if let Some(overlay) = &mut client.viewer.overlay {
                overlay.close_review_of(pane);
            }
            client.viewer.overlay.take_if(|overlay| overlay.is_closed());
            client.redraw();
        });
    }
}
