//! The auditor's own record of an earlier replay, so that the next reads only what is new. It is
//! evidence too: a ledger that does not extend it has been rewritten or cut short.

use std::{path::Path, sync::PoisonError};

use cbor4ii::serde as cbor;
use serde::{Deserialize, Serialize};

use super::replay::Replay;
use crate::{
    audit::{AuditError, Context, Keep, LastReplay, Report},
    evidence::Code,
    grade::intact,
    log::{Reader, SignedCheckpoint},
    model::Hash,
    record::Storage,
    store::disk,
};

const MAGIC: &[u8] = b"foreseal audit state\n";
const MAX_STATE: u64 = 4 << 30;

pub(super) struct Resumed {
    pub(super) replay: Replay,
    /// The checkpoint of the saved state, for the caller to hold the ledger against.
    pub(super) earlier: Option<SignedCheckpoint>,
}

/// What a [`LastReplay`] holds. Unlike a file, it has the kept cases too.
type Kept = (SignedCheckpoint, Replay);

#[derive(Serialize, Deserialize)]
struct Saved<R> {
    /// Stands for everything besides the log that a replay depends on.
    terms: Hash,
    root: Hash,
    /// Absent from the states of the first release.
    #[serde(default)]
    checkpoint: Option<SignedCheckpoint>,
    replay: R,
}

/// All of a replay that every build can read.
#[derive(Deserialize)]
struct Size {
    size: u64,
}

/// What a state file holds.
struct Earlier {
    size: u64,
    root: Hash,
    checkpoint: Option<SignedCheckpoint>,
    /// `None` if it was made by another build or with other options.
    replay: Option<Replay>,
}

/// Replays the log, from the saved state where one is named and still applies.
pub(super) fn resume(
    reader: &Reader,
    signed: &SignedCheckpoint,
    context: &Context,
    report: &mut Report,
) -> Result<Resumed, AuditError> {
    let options = context.options;
    if let Some(last) = &options.last_replay {
        return Ok(last.resume(reader, signed, context, report));
    }
    let Some(path) = &options.state else {
        return Ok(Resumed { replay: replay_all(reader, context), earlier: None });
    };
    let terms = (disk::build(), options.quick, &options.season, options.withheld.keys());
    let terms = Hash::of(format!("{terms:?}").as_bytes());
    let Some(earlier) = read(path, terms, report)? else {
        let replay = replay_all(reader, context);
        save(path, terms, &replay, signed, context)?;
        return Ok(Resumed { replay, earlier: None });
    };
    if !reader.at(earlier.size).is_ok_and(|then| then.root == earlier.root) {
        // The state is left as it is, so that the next audit finds the same.
        if earlier.checkpoint.is_none() {
            let message = format!(
                "it does not start with the {} records of your saved state, which holds no \
                 checkpoint to show whose they were",
                earlier.size
            );
            report.findings.add(Code::HistoryRewritten.unproven(message));
        }
        return Ok(Resumed { replay: replay_all(reader, context), earlier: earlier.checkpoint });
    }
    let start = earlier.replay.filter(|_| options.keep == Keep::Nothing);
    let replay = go_on(start, reader, context, report);
    save(path, terms, &replay, signed, context)?;
    Ok(Resumed { replay, earlier: None })
}

impl LastReplay {
    fn resume(
        &self,
        reader: &Reader,
        signed: &SignedCheckpoint,
        context: &Context,
        report: &mut Report,
    ) -> Resumed {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((earlier, replay)) = last.as_ref().and_then(|kept| kept.downcast_ref::<Kept>())
            && !reader.at(replay.size).is_ok_and(|then| then == earlier.checkpoint)
        {
            return Resumed { replay: replay_all(reader, context), earlier: Some(earlier.clone()) };
        }
        let kept = last.take().and_then(|kept| kept.downcast::<Kept>().ok());
        let replay = go_on(kept.map(|kept| kept.1), reader, context, report);
        if is_reusable(&replay, signed, context) {
            *last = Some(Box::new((signed.clone(), replay.clone())));
        }
        Resumed { replay, earlier: None }
    }
}

fn replay_all(reader: &Reader, context: &Context) -> Replay {
    let mut replay = Replay::default();
    replay.advance(reader, context);
    replay
}

/// Starts again after a takedown, which removes bytes that the saved replay had read. It then no
/// longer equals a fresh one.
fn go_on(saved: Option<Replay>, reader: &Reader, context: &Context, report: &mut Report) -> Replay {
    if let Some(mut saved) = saved {
        let size = saved.size;
        let takedowns = saved.state.head.takedowns.len();
        saved.advance(reader, context);
        if takedowns == saved.state.head.takedowns.len() {
            report.resumed = size;
            return saved;
        }
    }
    replay_all(reader, context)
}

fn read(path: &Path, terms: Hash, report: &mut Report) -> Result<Option<Earlier>, AuditError> {
    let Some(bytes) = disk::read_if_present(path, MAX_STATE)?.filter(|bytes| !bytes.is_empty())
    else {
        return Ok(None);
    };
    let summed = bytes.strip_prefix(MAGIC).ok_or_else(|| AuditError::NotAState(path.into()))?;
    let whole = summed.split_first_chunk().filter(|(sum, body)| Hash::of(body).0 == **sum);
    let earlier = whole.and_then(|(_, body)| decode(body, terms));
    if earlier.is_none() {
        report.findings.add(Code::PolicyUnused.note("the saved state, which is damaged"));
    }
    Ok(earlier)
}

fn decode(body: &[u8], terms: Hash) -> Option<Earlier> {
    if let Ok(saved) = cbor::from_slice::<Saved<Replay>>(body) {
        let Saved { terms: its_terms, root, checkpoint, replay } = saved;
        let (size, replay) = (replay.size, (its_terms == terms).then_some(replay));
        return Some(Earlier { size, root, checkpoint, replay });
    }
    // The first release wrote MessagePack, whose decoder is slow to compile for a whole replay.
    let Saved::<Size> { root, checkpoint, replay, .. } =
        cbor::from_slice(body).ok().or_else(|| rmp_serde::from_slice(body).ok())?;
    Some(Earlier { size: replay.size, root, checkpoint, replay: None })
}

/// Whether the next audit can build on a replay, and can hold it against the ledger's key.
fn is_reusable(replay: &Replay, signed: &SignedCheckpoint, context: &Context) -> bool {
    let head = &replay.state.head;
    // What was missing or damaged may be there next time, and must be looked for again.
    let transient = [Code::FileMissing, Code::FileAltered, Code::FileUnreadable];
    let lost = |(_, _, body, storage): &(_, _, Hash, Storage)| {
        *storage == Storage::Public && !head.takedowns.contains_key(body)
    };
    !replay.gap
        && !replay.unseen.iter().any(lost)
        && !replay.findings.list().iter().any(|finding| transient.contains(&finding.code))
        && intact::signer(signed, head, context.policy, None).is_proven()
}

fn save(
    path: &Path,
    terms: Hash,
    replay: &Replay,
    signed: &SignedCheckpoint,
    context: &Context,
) -> Result<(), AuditError> {
    if !is_reusable(replay, signed, context) {
        return Ok(());
    }
    let saved =
        Saved { terms, root: signed.checkpoint.root, checkpoint: Some(signed.clone()), replay };
    let body = cbor::to_vec(Vec::new(), &saved)
        .map_err(|error| disk::DiskError::at(path)(std::io::Error::other(error)))?;
    Ok(disk::write(path, &[MAGIC, &Hash::of(&body).0, &body].concat())?)
}
