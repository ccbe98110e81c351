//! Keeping the page's size bounded, however large the season.

use std::fmt;

use askama::Template;

/// The bytes that are still free.
pub(super) struct Room(usize);

/// What a template has written, and so has escaped already.
pub(super) struct Html(String);

impl Room {
    pub(super) fn new(bytes: usize) -> Self {
        Self(bytes)
    }

    pub(super) fn free(&self) -> usize {
        self.0
    }

    /// The part as markup, or `None` if it does not fit.
    pub(super) fn fit(&mut self, part: &impl Template) -> askama::Result<Option<Html>> {
        let text = part.render()?;
        let Some(left) = self.0.checked_sub(text.len()) else { return Ok(None) };
        self.0 = left;
        Ok(Some(Html(text)))
    }

    /// The parts up to the first that does not fit.
    pub(super) fn fill(
        &mut self,
        parts: impl IntoIterator<Item = impl Template>,
    ) -> askama::Result<Vec<Html>> {
        parts.into_iter().map_while(|part| self.fit(&part).transpose()).collect()
    }

    /// Puts `part` in the place of `old`, if it fits there.
    pub(super) fn swap(&mut self, old: &mut Html, part: &impl Template) -> askama::Result<bool> {
        let mut freed = Self(self.0 + old.0.len());
        let Some(new) = freed.fit(part)? else { return Ok(false) };
        (*self, *old) = (freed, new);
        Ok(true)
    }

    /// Lets `section` use at most `limit` bytes.
    pub(super) fn within<T>(&mut self, limit: usize, section: impl FnOnce(&mut Self) -> T) -> T {
        let kept = self.0.saturating_sub(limit);
        self.0 -= kept;
        let result = section(self);
        self.0 += kept;
        result
    }
}

impl fmt::Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl askama::filters::HtmlSafe for Html {}
