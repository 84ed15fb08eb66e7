//! What a key means, by the prefix and the tables of bindings.

use std::time::{Duration, Instant};

use super::client::Client;
use crate::config::{Binding, Config, KeyTable};
use crate::protocol::command::Order;
use crate::protocol::{Key, PaneId};

pub enum KeyUse {
    Bound(Order),
    Prefix,
    /// It came after the prefix or in a table, and has no binding there.
    Swallowed,
    Itself,
}

/// Where the user's keys go just now.
#[derive(Clone, Copy)]
pub struct Recipient {
    pub pane: PaneId,
    pub is_popup: bool,
}

impl Client {
    /// `on_latin` is the key that a standard keyboard has in this one's place.
    pub(super) fn look_up(&mut self, config: &Config, to: Recipient, key: Key, on_latin: Key) -> KeyUse {
        let pending = self.viewer.pending.take();
        let repeating = self.keys.repeating.take().filter(|(_, until)| Instant::now() < *until);
        let is_prefix =
            [Some(config.prefix), config.second_prefix].into_iter().flatten().any(|own| self.is_same(own, key));
        if pending.is_some() || is_prefix || self.viewer.shows_hints {
            self.redraw();
        }
        self.viewer.shows_hints = false;
        if is_prefix && pending != Some(KeyTable::AfterPrefix) {
            return KeyUse::Prefix;
        }
        if let Some(table) = pending {
            return match self.find(config, &table, key).or(self.find(config, &table, on_latin)) {
                Some(binding) => self.use_binding(config, table, binding),
                None if is_prefix => KeyUse::Itself,
                None => KeyUse::Swallowed,
            };
        }
        if let Some((table, _)) = repeating
            && let Some(binding) = self.find(config, &table, key).or(self.find(config, &table, on_latin))
            && binding.repeats
        {
            return self.use_binding(config, table, binding);
        }
        let copy_mode = self.viewer.copy_modes.get(&to.pane);
        let tables = match copy_mode {
            _ if self.viewer.overlay.is_some() => &[][..],
            Some(copy_mode) if copy_mode.awaits_text() => &[],
            Some(_) => &[KeyTable::CopyMode, KeyTable::Root],
            None if to.is_popup => &[],
            None => &[KeyTable::Root],
        };
        let binding = tables.iter().find_map(|table| self.find(config, table, key));
        binding.map_or(KeyUse::Itself, |binding| KeyUse::Bound(Order::clone(&binding.order)))
    }

    /// A terminal with no kitty keys has one spelling for keys such as Tab and `C-i`.
    fn is_same(&self, bound: Key, pressed: Key) -> bool {
        bound == pressed || (!self.keys.has_kitty_keys && bound.in_legacy_form() == pressed)
    }

    fn find<'a>(&self, config: &'a Config, table: &KeyTable, key: Key) -> Option<&'a Binding> {
        let alike = || config.bindings.of(table).iter().find(|(bound, _)| self.is_same(*bound, key));
        config.bindings.look_up(table, key).or_else(|| alike().map(|(_, binding)| binding))
    }

    fn use_binding(&mut self, config: &Config, table: KeyTable, binding: &Binding) -> KeyUse {
        if binding.repeats {
            self.keys.repeating = Some((table, Instant::now() + Duration::from_millis(config.repeat_ms.into())));
        }
        KeyUse::Bound(Order::clone(&binding.order))
    }
}
