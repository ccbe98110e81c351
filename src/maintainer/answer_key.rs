//! Committing to a retrospective season's secrets, and keeping them until their disclosure.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;

use crate::{
    input::toml::{self, Day},
    model::{Answer, Hash, Id},
    record::{AnswerKey, Disclosure, KeyEntry, canonical},
    season::disguise,
    store::{
        disk::{self, DiskError},
        object::MAX_OBJECT,
    },
    writer::{Ledger, Progress, WriteError},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyFile {
    id: Id,
    event: Option<String>,
    #[serde(default)]
    edition: String,
    until: Day,
    shift_days: i32,
    names: BTreeMap<String, String>,
    timeline: Vec<(Day, String)>,
    answers: BTreeMap<Id, KeyAnswer>,
}

/// `happened` and `date` for a probability question; `date` alone for a date question.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyAnswer {
    happened: Option<bool>,
    date: Day,
}

/// Commits to the secrets in a file, keeps them privately, and logs the disguised timeline.
pub(crate) fn commit(ledger: &mut Ledger, path: &Path) -> Result<Progress, WriteError> {
    let file: KeyFile = toml::read(path)?;
    let entry = |KeyAnswer { happened, date }| match happened {
        Some(yes) => KeyEntry { answer: Answer::Binary(yes), date: Some(date.0) },
        None => KeyEntry { answer: Answer::Date(date.0), date: None },
    };
    let salt = kept(ledger, &file.id)?
        .map_or_else(|| Hash::random().map_err(DiskError::at(path)), |kept| Ok(kept.salt))?;
    let secret = Disclosure {
        id: file.id.clone(),
        salt,
        answers: file.answers.into_iter().map(|(id, answer)| (id, entry(answer))).collect(),
        names: file.names,
        shift_days: file.shift_days,
        timeline: file.timeline.into_iter().map(|(day, text)| (day.0, text)).collect(),
    };
    let (id, until, commitment) =
        (file.id, file.until.0, secret.commitment(&ledger.state().head.ledger));
    let event = file.event.unwrap_or_else(|| id.to_string());
    let key = AnswerKey {
        id: id.clone(),
        event,
        edition: file.edition,
        commitment,
        until,
        timeline: disguise::published(&secret, until),
    };
    if ledger.state().head.answer_keys.get(&id).is_some_and(|known| known.key == key) {
        return Ok(Progress::default());
    }
    disguise::check(&secret, &key, &BTreeMap::new())
        .map_err(|finding| WriteError::Invalid(format!("{}: {finding}", path.display())))?;
    ledger.append(key)?;
    ledger.keep_private(&format!("answer-key-{id}.json"), &canonical::encode(&secret))?;
    Ok(Progress::did(format!("committed to the answer key {id}")))
}

/// The secrets of an answer key, if they are kept here.
pub(crate) fn kept(ledger: &Ledger, id: &Id) -> Result<Option<Disclosure>, WriteError> {
    let path = ledger.private(&format!("answer-key-{id}.json"));
    let parse = |bytes: Vec<u8>| {
        serde_json::from_slice(&bytes)
            .map_err(|error| WriteError::Invalid(format!("{}: {error}", path.display())))
    };
    disk::read_if_present(&path, MAX_OBJECT)?.map(parse).transpose()
}
