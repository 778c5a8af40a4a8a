//! A growing table of numbers whose oldest rows can be dropped, and whose copies share memory.
//!
//! An update works on a copy of its learner, and a save on another. Pages make both cheap.

use std::collections::VecDeque;
use std::sync::Arc;

const PAGE_VALUES: usize = 1 << 16;

#[derive(Clone)]
pub struct Table {
    width: usize,
    page_rows: usize,
    pages: VecDeque<Arc<Vec<f32>>>,
    /// Rows at the start of the first page that were dropped.
    dropped: usize,
    len: usize,
}

impl Table {
    pub fn new(width: usize) -> Self {
        let page_rows = (PAGE_VALUES / width).max(1);
        Self { width, page_rows, pages: VecDeque::new(), dropped: 0, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn row(&self, index: usize) -> &[f32] {
        let at = self.dropped + index;
        &self.pages[at / self.page_rows][at % self.page_rows * self.width..][..self.width]
    }

    pub fn push(&mut self, row: &[f32]) {
        let at = self.dropped + self.len;
        if at / self.page_rows == self.pages.len() {
            self.pages.push_back(Arc::new(vec![0.0; self.page_rows * self.width]));
        }
        let page = Arc::make_mut(&mut self.pages[at / self.page_rows]);
        page[at % self.page_rows * self.width..][..self.width].copy_from_slice(row);
        self.len += 1;
    }

    pub fn drop_first(&mut self) {
        (self.dropped, self.len) = (self.dropped + 1, self.len - 1);
        if self.dropped == self.page_rows {
            self.pages.pop_front();
            self.dropped = 0;
        }
    }
}
