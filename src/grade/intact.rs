//! `intact`: every record and file is the one that a signed checkpoint, or a manifest, commits to.

use super::{Outcome, Policy};
use crate::{
    evidence::{Claim::Intact, Code, Finding},
    log::{LogError, SignedCheckpoint, note::NoteError},
    model::{Hash, Time, time::HOUR},
    record::{RecordError, stream::Gap},
    season::Head,
    store::object::ObjectError,
};

/// How far the writer's clock may run ahead before the times that it logged are in doubt.
const CLOCK_SLACK: i64 = HOUR;

/// What the log's reader, which hashes all that it returns, made of the next record.
pub(crate) fn record<T>(read: &Result<T, Gap>) -> Outcome {
    checked(read.as_ref().map_err(unread))
}

/// The same for an object that a record names.
pub(crate) fn object<T>(loaded: &Result<T, ObjectError>) -> Outcome {
    checked(loaded.as_ref().map_err(unloaded))
}

/// The same for a walk through hashes and signatures that stops at its first fault, as a proof's does.
pub(crate) fn checked<T>(walk: Result<T, Finding>) -> Outcome {
    match walk {
        Ok(_) => Outcome::proven(Intact),
        Err(fault) => Outcome::short(Intact, fault),
    }
}

/// Another arena's file against the hash that its manifest lists.
pub(crate) fn listed(path: &str, found: Hash, listed: Hash, altered: Code) -> Outcome {
    if found == listed {
        return Outcome::proven(Intact);
    }
    let message =
        format!("{path} hashes to {}, and the manifest has {}", found.short(), listed.short());
    Outcome::short(Intact, altered.failed(message))
}

/// The checkpoint must be signed by the log's newest key, and a pinned key must be one of the log's.
/// `doubt` is set when a record was not read, which may have been a change of key.
pub(crate) fn signer(
    signed: &SignedCheckpoint,
    head: &Head,
    policy: &Policy,
    doubt: Option<&str>,
) -> Outcome {
    let Some(key) = head.verifier() else {
        let message = "the first record, which names the log's key, was not read";
        return Outcome::short(Intact, Code::FileUnreadable.unproven(message));
    };
    let forged = !(signed.checkpoint.origin == head.origin && signed.is_signed_by(&key));
    let forged = forged.then(|| {
        Code::CheckpointInvalid.failed(format!("it is not signed as {} by {key}", head.origin))
    });
    let stranger =
        policy.log_key.as_ref().filter(|pinned| head.verifiers().all(|key| key != **pinned));
    let stranger = stranger.map(|pinned| {
        Code::LogKeyMismatch.failed(format!("its key is {key}, and it has never had {pinned}"))
    });
    let faults = forged.into_iter().chain(stranger);
    Outcome::proven(Intact).and(faults.map(|fault| fault.unless_explained_by(doubt)))
}

/// Whether a record is dated so far after somebody had seen it that the writer's clock was wrong.
pub(crate) fn is_ahead(dated: Time, seen: Time) -> bool {
    dated > seen.plus(CLOCK_SLACK)
}

pub(crate) fn log_fault(error: &LogError) -> Finding {
    let message = error.to_string();
    match error {
        LogError::Checkpoint(NoteError::TooManySignatures) | LogError::Unreadable(_) => {
            Code::FileUnreadable.unproven(message)
        }
        LogError::Checkpoint(_) => Code::CheckpointInvalid.failed(message),
        LogError::Altered(_) => Code::FileAltered.failed(message),
        LogError::Missing(_) | LogError::Beyond(..) => Code::FileMissing.unproven(message),
    }
}

pub(crate) fn unloaded(error: &ObjectError) -> Finding {
    match error {
        ObjectError::Missing(_) => Code::FileMissing.unproven(error.to_string()),
        ObjectError::Altered(_) => Code::FileAltered.failed(error.to_string()),
        ObjectError::Unreadable(_) => Code::FileUnreadable.unproven(error.to_string()),
    }
}

pub(crate) fn unread(gap: &Gap) -> Finding {
    match gap {
        Gap::Altered(index) => Code::RecordAltered.failed(gap.to_string()).at(*index),
        Gap::Log(index, error) => log_fault(error).at(*index),
        Gap::Record(index, RecordError::Spill(error)) => unloaded(error).at(*index),
        Gap::Record(index, error @ (RecordError::Unknown(..) | RecordError::TooLarge)) => {
            Code::RecordUnknown.unproven(error.to_string()).at(*index)
        }
        Gap::Record(index, error) => Code::RecordMalformed.failed(error.to_string()).at(*index),
    }
}
