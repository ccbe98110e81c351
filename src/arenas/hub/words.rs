//! The values of task ids, each kept once, so that a task is a few small numbers.

use std::sync::{Arc, PoisonError, RwLock};

use indexmap::IndexSet;

/// Stands for one text. The numbers depend on which thread came first, so nothing is ordered by them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Word(u32);

pub(super) struct Words(RwLock<IndexSet<Arc<str>, foldhash::fast::RandomState>>);

impl Word {
    /// The empty text: a task id that does not apply.
    pub(super) const NONE: Self = Self(0);
}

impl Words {
    pub(super) fn new() -> Self {
        Self(RwLock::new(IndexSet::from_iter(["".into()])))
    }

    pub(super) fn of(&self, text: &str) -> Word {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner).get_index_of(text);
        let add =
            || self.0.write().unwrap_or_else(PoisonError::into_inner).insert_full(text.into()).0;
        Word(known.unwrap_or_else(add) as u32)
    }

    pub(super) fn text(&self, word: Word) -> Arc<str> {
        let words = self.0.read().unwrap_or_else(PoisonError::into_inner);
        words.get_index(word.0 as usize).cloned().unwrap_or_default()
    }
}
