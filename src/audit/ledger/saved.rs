//! The auditor's own record of an earlier replay, so that the next reads only what is new.

use serde::{Deserialize, Serialize};

use super::replay::Replay;
use crate::{
    audit::{AuditError, Context, Keep},
    evidence::Code,
    log::Reader,
    model::Hash,
    record::Storage,
    store::disk,
};

const MAGIC: &[u8] = b"foreseal audit state\n";
const MAX_STATE: u64 = 4 << 30;

#[derive(Serialize, Deserialize)]
struct Saved<R> {
    /// Stands for everything besides the log that a replay depends on.
    terms: Hash,
    root: Hash,
    replay: R,
}

/// Replays the log, from the saved state where one is named and still applies.
pub(super) fn resume(reader: &Reader, context: &Context) -> Result<Replay, AuditError> {
    let options = context.options;
    let replayed = |mut replay: Replay| {
        replay.advance(reader, context);
        replay
    };
    let Some(path) = &options.state else { return Ok(replayed(Replay::default())) };
    let terms = (disk::build(), options.quick, &options.season, options.withheld.keys());
    let terms = Hash::of(format!("{terms:?}").as_bytes());
    let saved: Option<Saved<Replay>> = match disk::read_if_present(path, MAX_STATE)? {
        Some(bytes) if !bytes.is_empty() => {
            let sealed =
                bytes.strip_prefix(MAGIC).ok_or_else(|| AuditError::NotAState(path.clone()))?;
            let whole = sealed.split_first_chunk().filter(|(sum, body)| Hash::of(body).0 == **sum);
            whole.and_then(|(_, body)| rmp_serde::from_slice(body).ok())
        }
        _ => None,
    };
    let applies = |saved: &Saved<Replay>| {
        let extended = reader.at(saved.replay.size).is_ok_and(|then| then.root == saved.root);
        extended && saved.terms == terms && options.keep == Keep::Nothing
    };
    let start = saved.filter(applies).map(|saved| saved.replay);
    let takedowns = start.as_ref().map(|replay| replay.state.head.takedowns.len());
    let mut replay = replayed(start.unwrap_or_default());
    // A takedown removes bytes that the saved replay had read, so it no longer equals a fresh one.
    if takedowns.is_some_and(|before| before != replay.state.head.takedowns.len()) {
        replay = replayed(Replay::default());
    }
    // What was missing or damaged may be there next time, and must be looked for again.
    let transient = [Code::FileMissing, Code::FileAltered, Code::FileUnreadable];
    let lost = |(_, _, body, storage): &(_, _, Hash, Storage)| {
        *storage == Storage::Public && !replay.state.head.takedowns.contains_key(body)
    };
    if !replay.gap
        && !replay.unseen.iter().any(lost)
        && !replay.findings.list().iter().any(|f| transient.contains(&f.code))
    {
        let saved = Saved { terms, root: reader.checkpoint.root, replay: &replay };
        let body = rmp_serde::to_vec_named(&saved)
            .map_err(|error| disk::DiskError::at(path)(std::io::Error::other(error)))?;
        disk::write(path, &[MAGIC, &Hash::of(&body).0, &body].concat())?;
    }
    Ok(replay)
}
