//! `${NAME}` in URLs and headers, and finding the secrets again in a reply.

use percent_encoding::{percent_decode, utf8_percent_encode};

use super::{Env, Source};
use crate::{
    input,
    source::{RESERVED, extract::any_inside},
};

/// Whether `body` holds one of the source's secrets, in which case it must not be kept.
pub(crate) fn echoes_secret(source: &Source, body: &[u8], env: Env) -> bool {
    Secrets::of(source, env).found_in(body)
}

/// The values of a source's variables, in the spellings that a reply may give them.
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub(super) fn of(source: &Source, env: Env) -> Self {
        let urls = source.starts().into_iter().flatten().chain([&*source.url]);
        let templates = urls.chain(source.headers.values().map(String::as_str));
        let names = templates.flat_map(|template| template.split("${").skip(1));
        let values = names.filter_map(|rest| variable(rest.split_once('}')?.0, env).ok());
        let spellings = values.flat_map(|value| {
            let json = value.replace('\\', "\\\\").replace('"', "\\\"");
            let html = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            [json.replace('/', "\\/"), json, html, value.replace(' ', "+"), value]
        });
        Self(spellings.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
    }

    pub(super) fn found_in(&self, bytes: &[u8]) -> bool {
        !self.0.is_empty() && (self.is_in(bytes) || any_inside(bytes, &|file| self.is_in(file)))
    }

    fn is_in(&self, bytes: &[u8]) -> bool {
        let mut text = input::text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
        // A URL inside a URL is encoded twice.
        for _ in 0..3 {
            if self.0.iter().any(|secret| text.contains(secret.as_str())) {
                return true;
            }
            text = percent_decode(text.as_bytes()).decode_utf8_lossy().into_owned().into();
        }
        false
    }
}

/// `template` with each `${NAME}` filled in, percent-encoded if it is `for_url`.
pub(super) fn with_secrets(template: &str, env: Env, for_url: bool) -> Result<String, String> {
    let mut pieces = template.split("${");
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let plain = |name: &str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        let split = piece.split_once('}').filter(|(name, _)| !name.is_empty() && plain(name));
        let (name, rest) =
            split.ok_or("a variable is written ${NAME}, in letters, digits and _")?;
        let value = variable(name, env)?;
        match for_url {
            true => out.extend(utf8_percent_encode(&value, RESERVED)),
            false => out += &value,
        }
        out += rest;
    }
    Ok(out)
}

/// Trimmed, since a secret that was pasted or read from a file often ends in a line feed.
fn variable(name: &str, env: Env) -> Result<String, String> {
    let value = env(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    value.ok_or_else(|| format!("the environment variable {name} is not set"))
}
