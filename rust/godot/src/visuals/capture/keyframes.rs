//! The changes of a value that is cheap to read and compare.

use crate::visuals::value::Value;

#[derive(Default)]
pub struct Keyframes<T> {
    /// Kept apart from the list: fetching that from memory would be most of a frame's cost.
    last: Option<T>,
    changes: Vec<(usize, T)>,
}

impl<T: PartialEq + Copy> Keyframes<T> {
    /// Returns whether the value has changed.
    pub fn note(&mut self, frame: usize, value: T) -> bool {
        let has_changed = self.last != Some(value);
        if has_changed {
            self.last = Some(value);
            self.changes.push((frame, value));
        }
        has_changed
    }

    pub fn clear(&mut self) {
        self.last = None;
        self.changes.clear();
    }

    /// Nothing, if the value was `usual` throughout.
    pub fn values(&self, usual: Option<T>, convert: impl Fn(T) -> Value) -> Vec<(usize, Value)> {
        match self.changes[..] {
            [(_, only)] if Some(only) == usual => Vec::new(),
            _ => self.changes.iter().map(|&(frame, value)| (frame, convert(value))).collect(),
        }
    }
}
