//! Names what a pickle's nested containers hold.

use super::globals;
use super::pickle::{Id, Object, Pickle};
use crate::ensure;
use crate::error::Result;

const DEEPEST: usize = 32;
/// Containers that are shared could otherwise be walked an exponential number of times.
const MOST_WORK: usize = 1 << 26;
/// What keeping an entry costs besides its name, in bytes.
const ENTRY_WORK: usize = 128;

/// An item of a container, and its key if it has one.
type Item = (Option<Id>, Id);

impl Pickle {
    /// All that may be a tensor, in order. Each is named by its path, with dots between.
    pub fn entries(&self) -> Result<Vec<(String, Id)>> {
        let mut entries = Vec::new();
        let mut pending = vec![(String::new(), self.root, 0)];
        let mut work = 0;
        while let Some((name, id, depth)) = pending.pop() {
            ensure!(depth <= DEEPEST, Limit, "its containers are nested more than {DEEPEST} deep");
            let Some(items) = self.items(id) else {
                entries.push((name, id));
                continue;
            };
            for (position, &(key, item)) in items.iter().enumerate().rev() {
                work += 1;
                ensure!(work <= MOST_WORK, Limit, "it has too many entries");
                // A checkpoint may hold millions of plain numbers, which need no names.
                if matches!(self.objects[item], Object::Sequence(_) | Object::Dict(_) | Object::Call { .. }) {
                    let key = match key {
                        Some(key) => self.key_name(key).unwrap_or_else(|| format!("?{position}")),
                        None => position.to_string(),
                    };
                    let path = if depth == 0 { key } else { format!("{name}.{key}") };
                    work += path.len() + ENTRY_WORK;
                    pending.push((path, item, depth + 1));
                }
            }
        }
        Ok(entries)
    }

    /// `None` for what is no container.
    pub fn items(&self, id: Id) -> Option<Vec<Item>> {
        let Object::Call { items: assigned, .. } = &self.objects[id] else { return self.literal_items(id) };
        let (function, arguments) = self.call(id)?;
        let given = || arguments.first().and_then(|&first| self.literal_items(first)).unwrap_or_default();
        if matches!(globals::builtin(function), Some("set" | "frozenset")) {
            return Some(given());
        }
        if !matches!(function, "collections.OrderedDict" | "collections.Counter") {
            return None;
        }
        // Python 2 gives an OrderedDict its contents as a list of pairs.
        let unpaired = |item: Item| match (item.0, self.sequence(item.1)) {
            (None, Ok(&[key, value])) => (Some(key), value),
            _ => item,
        };
        Some(given().into_iter().map(unpaired).chain(keyed(assigned)).collect())
    }

    fn literal_items(&self, id: Id) -> Option<Vec<Item>> {
        match &self.objects[id] {
            Object::Sequence(items) => Some(items.iter().map(|&item| (None, item)).collect()),
            Object::Dict(items) => Some(keyed(items).collect()),
            _ => None,
        }
    }

    /// A short tuple's parts are joined like a path's. `None` for a key that has no text, such as a tensor.
    fn key_name(&self, id: Id) -> Option<String> {
        match &self.objects[id] {
            Object::Sequence(parts) if (1..=8).contains(&parts.len()) => {
                let names: Option<Vec<_>> = parts.iter().map(|&part| self.scalar_name(part)).collect();
                Some(names?.join("."))
            }
            _ => self.scalar_name(id),
        }
    }

    fn scalar_name(&self, id: Id) -> Option<String> {
        // Protocol 2 writes bytes as text to be encoded.
        let id = if let Some(("_codecs.encode", &[text, _])) = self.call(id) { text } else { id };
        match &self.objects[id] {
            Object::Text(text) => Some(format!("{text:.1000}")),
            Object::Integer(number) => Some(number.to_string()),
            Object::Float(number) => Some(format!("{number:?}")),
            _ => None,
        }
    }
}

fn keyed(keys_and_values: &[Id]) -> impl Iterator<Item = Item> {
    keys_and_values.chunks_exact(2).map(|pair| (Some(pair[0]), pair[1]))
}
