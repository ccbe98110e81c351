//! Picking one link from an index page.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    extract::{self, Link},
    fetches::Fetch,
};
use crate::model::text::{count, excerpt, matches_wildcard};

/// In `link` and `text`, `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Follow {
    /// What the link's URL is like, once it is absolute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) link: Option<String>,
    /// What the link says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) text: Option<String>,
    /// For an index in JSON: where its URLs are. A step `*` takes every item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pointer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pick: Option<Pick>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Pick {
    First,
    Last,
}

impl Follow {
    /// The URL that `page` leads to.
    pub(super) fn link(&self, page: &Fetch) -> Result<Url, String> {
        let (base, links) = match &self.pointer {
            Some(pointer) => {
                let link = |href| Link { href, text: String::new() };
                extract::texts_at(&page.body, pointer)
                    .map(|all| (None, all.into_iter().map(link).collect()))
            }
            // An address is ASCII, whatever the encoding of the page around it.
            None => extract::links(&String::from_utf8_lossy(&page.body)),
        }
        .map_err(|error| error.to_string())?;
        if links.len() > 100_000 || base.as_ref().is_some_and(|base| base.len() > super::MAX_URL) {
            return Err("the page has over 100,000 links, or too long a base".into());
        }
        let is_like = |pattern: &Option<String>, text: &str| {
            pattern.as_ref().is_none_or(|pattern| matches_wildcard(pattern, text.trim()))
        };
        let said = links.iter().filter(|link| is_like(&self.text, &link.text));
        let urls = said.filter_map(|link| page.resolve(base.as_deref(), &link.href).ok());
        let mut found = IndexSet::new();
        for url in urls.filter(|url| is_like(&self.link, url.as_str())) {
            found.insert(url);
            if found.len() > 10_000 {
                return Err("over 10,000 links fit follow".into());
            }
        }
        let picked = match self.pick {
            Some(Pick::Last) => found.last(),
            None if found.len() > 1 => {
                let [first, second] = [0, 1].map(|at| last_step(&found[at]));
                return Err(format!(
                    "{} fit follow, such as {first} and {second}; narrow it, or set pick",
                    count(found.len(), "link")
                ));
            }
            Some(Pick::First) | None => found.first(),
        };
        picked.cloned().ok_or_else(|| {
            let example =
                links.last().and_then(|link| page.resolve(base.as_deref(), &link.href).ok());
            let example = example.map(|url| {
                format!(
                    "; link is held against whole addresses, such as {}",
                    excerpt(url.as_str(), 100)
                )
            });
            format!(
                "of {}, none fits follow{}",
                count(links.len(), "link"),
                example.unwrap_or_default()
            )
        })
    }
}

fn last_step(url: &Url) -> String {
    excerpt(url.as_str().rsplit('/').find(|step| !step.is_empty()).unwrap_or_default(), 40)
}
