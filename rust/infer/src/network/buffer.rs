//! Numbers that start on a cache line, since a vector that straddles two takes twice as long to load.

use std::ops::{Deref, DerefMut, Range};

const LINE_BYTES: usize = 64;

#[derive(Debug, Default)]
pub struct Buffer {
    values: Vec<f32>,
    used: Range<usize>,
}

impl Buffer {
    /// What it held is lost.
    pub fn set_len(&mut self, length: usize) {
        let spare = LINE_BYTES / size_of::<f32>();
        self.values.resize(self.values.len().max(length + spare), 0.0);
        let start = self.values.as_ptr().align_offset(LINE_BYTES).min(spare);
        self.used = start..start + length;
    }
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.values[self.used.clone()]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.values[self.used.clone()]
    }
}
