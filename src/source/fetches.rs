//! The body of a poll that made several requests: each reply, byte for byte, behind a line that
//! says where it came from. One object holds them all, so they are kept or withheld together.

use serde::{Deserialize, Serialize};

const FIRST_LINE: &[u8] = b"foreseal fetches 1\n";
const MAX_HEADING: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fetch {
    /// With dates filled in, and variables not.
    pub(crate) url: String,
    /// Where redirects led, without the query. A relative link starts from there.
    pub(crate) redirected: Option<String>,
    /// The reply's `Link` header, if the source finds its next page there.
    pub(crate) link: Option<String>,
    pub(crate) body: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Heading {
    url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    redirected: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<String>,
    length: usize,
}

pub(crate) fn is_one(body: &[u8]) -> bool {
    body.starts_with(FIRST_LINE)
}

pub(crate) fn encode(fetches: &[Fetch]) -> Vec<u8> {
    let mut out = FIRST_LINE.to_vec();
    for fetch in fetches {
        let heading = Heading {
            url: fetch.url.clone(),
            redirected: fetch.redirected.clone(),
            link: fetch.link.clone(),
            length: fetch.body.len(),
        };
        out.extend(serde_json::to_vec(&heading).unwrap_or_default());
        out.push(b'\n');
        out.extend(&fetch.body);
        out.push(b'\n');
    }
    out
}

/// `None` unless `body` is just what [`encode`] makes of at most `most` fetches.
pub(crate) fn decode(body: &[u8], most: usize) -> Option<Vec<Fetch>> {
    let mut rest = body.strip_prefix(FIRST_LINE)?;
    let mut fetches = Vec::new();
    while !rest.is_empty() && fetches.len() < most {
        let end = rest.iter().take(MAX_HEADING).position(|byte| *byte == b'\n')?;
        let heading: Heading = serde_json::from_slice(&rest[..end]).ok()?;
        if serde_json::to_vec(&heading).ok()? != rest[..end] {
            return None;
        }
        let Heading { url, redirected, link, length } = heading;
        let (body, after) = rest[end + 1..].split_at_checked(length)?;
        rest = after.strip_prefix(b"\n")?;
        fetches.push(Fetch { url, redirected, link, body: body.to_vec() });
    }
    rest.is_empty().then_some(fetches)
}
