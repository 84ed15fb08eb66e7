//! Encoding again only what has changed. To compare two values takes a small part of the time to encode one.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use serde::ser::{Error, SerializeMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

/// A value as it was last encoded, and its JSON.
///
/// Of two values that are equal, as the paths `a/b` and `a/b/` are, either may be written.
pub struct LastJson<T>(Option<Box<(T, Box<RawValue>)>>);

impl<T> Default for LastJson<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Clone + PartialEq + Serialize> LastJson<T> {
    /// The JSON of `value`.
    pub fn of(&mut self, value: &T) -> serde_json::Result<&RawValue> {
        let current = match self.0.take() {
            Some(last) if last.0 == *value => last,
            _ => Box::new((value.clone(), to_raw_value(value)?)),
        };
        let (_, json) = &**self.0.insert(current);
        Ok(json)
    }
}

/// A `BTreeMap` that is encoded often, with a [`LastJson`] for each value.
pub struct JsonMap<K, V> {
    values: BTreeMap<K, V>,
    /// Only `serialize` borrows it.
    encoded: RefCell<BTreeMap<K, LastJson<V>>>,
}

impl<K, V> From<BTreeMap<K, V>> for JsonMap<K, V> {
    fn from(values: BTreeMap<K, V>) -> Self {
        Self { values, encoded: RefCell::default() }
    }
}

impl<K, V> Default for JsonMap<K, V> {
    fn default() -> Self {
        BTreeMap::new().into()
    }
}

impl<K, V> Deref for JsonMap<K, V> {
    type Target = BTreeMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.values
    }
}

impl<K, V> DerefMut for JsonMap<K, V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.values
    }
}

impl<K: Copy + Ord + Serialize, V: Clone + PartialEq + Serialize> Serialize for JsonMap<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut encoded = self.encoded.borrow_mut();
        let mut map = serializer.serialize_map(Some(self.values.len()))?;
        for (key, value) in &self.values {
            let json = encoded.entry(*key).or_default().of(value).map_err(S::Error::custom)?;
            map.serialize_entry(key, json)?;
        }
        if encoded.len() > self.values.len() {
            encoded.retain(|key, _| self.values.contains_key(key));
        }
        map.end()
    }
}

impl<'de, K: Ord + Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for JsonMap<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_is_encoded_as_a_plain_one_is_after_any_changes() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut map: JsonMap<u8, Vec<u8>> = JsonMap::default();
        for _ in 0..500 {
            for _ in 0..rng.usize(..4) {
                let key = rng.u8(..6);
                if rng.bool() {
                    map.entry(key).or_default().push(rng.u8(..2));
                } else {
                    map.remove(&key);
                }
            }
            assert_eq!(serde_json::to_string(&map).unwrap(), serde_json::to_string(&map.values).unwrap());
            assert_eq!(map.encoded.borrow().len(), map.len());
        }
    }
}
