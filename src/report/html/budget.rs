//! Keeping a page's size bounded, however large the season.

use std::fmt;

use askama::Template;

/// The bytes that are still free.
pub(super) struct Budget(usize);

/// What a template has written, and so has escaped already.
#[derive(Clone, Default)]
pub(super) struct Html(String);

impl Html {
    pub(super) fn of(part: &impl Template) -> askama::Result<Self> {
        part.render().map(Self)
    }
}

impl Budget {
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

    /// The part with up to `most` rows, and with fewer until it fits. With none it is always taken.
    pub(super) fn fit_rows<T: Template>(
        &mut self,
        mut most: usize,
        part: impl Fn(usize) -> T,
    ) -> askama::Result<Html> {
        while most > 0 {
            if let Some(html) = self.fit(&part(most))? {
                return Ok(html);
            }
            most /= 2;
        }
        let least = Html::of(&part(0))?;
        self.0 = self.0.saturating_sub(least.0.len());
        Ok(least)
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
