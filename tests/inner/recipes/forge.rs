//! Records as a dishonest operator or entrant makes them.

use std::sync::Arc;

use crate::{
    entrant::seal,
    model::{Answer, Bytes, Distribution, Forecast, Hash, Id, Number, Time},
    record::*,
    seal::timelock,
    tests::season::key,
    writer::Ledger,
};

/// One type of record, so that the type of a closure's argument chooses the records to forge.
pub(super) trait Body: Into<Record> + Clone {
    fn of(record: &mut Record) -> Option<&mut Self>;
}

macro_rules! bodies {
    ($($name:ident)*) => {$(
        impl Body for $name {
            fn of(record: &mut Record) -> Option<&mut Self> {
                if let Record::$name(body) = record { Some(body) } else { None }
            }
        }
    )*};
}

bodies! {
    Cosigned Disclosure LogKey Manifest NewHistory Opening Question Resolution Reveal Scores
    Snapshot Stamp Standings Submission Vote OwnOutcome Sealed Token
}

pub(crate) fn id(name: &str) -> Id {
    name.parse().unwrap()
}

pub(crate) fn time(text: &str) -> Time {
    text.parse().unwrap()
}

pub(super) fn number(value: f64) -> Number {
    Number::new(value).unwrap()
}

pub(crate) fn chance(value: f64) -> Forecast {
    Forecast::Probability(number(value))
}

pub(crate) fn guess(mean: f64) -> Forecast {
    Forecast::Number(Distribution::normal(mean, 1.0))
}

/// Every forecast here has the same salt, so a recipe can open any of them.
pub(crate) fn secret(forecast: Forecast) -> Secret {
    Secret { forecast, notes: None, salt: Hash::default() }
}

/// An honest submission, under the key that is named after its entrant.
pub(crate) fn submission(
    ledger: &Ledger,
    question: &str,
    entrant: &str,
    sequence: u32,
    forecast: Forecast,
) -> Submission {
    sealed(ledger, question, entrant, sequence, &secret(forecast))
}

pub(super) fn sealed(
    ledger: &Ledger,
    question: &str,
    entrant: &str,
    sequence: u32,
    secret: &Secret,
) -> Submission {
    let state = ledger.state();
    let frozen = state.frozen(question).unwrap();
    let signer = (&id(entrant), &key(entrant));
    seal::submission(&state.head.ledger, frozen, signer, sequence, secret).unwrap()
}

/// The submission with the same commitment, and a ciphertext of `forecast` for a round that is
/// `rounds_late` after the question's.
pub(crate) fn resealed(
    ledger: &Ledger,
    submission: Submission,
    forecast: Forecast,
    rounds_late: u64,
) -> Submission {
    let (state, rules) = ledger.state().frozen(&submission.question).unwrap();
    let chain = rules.beacon.as_ref().unwrap();
    let round = state.question.round.unwrap() + rounds_late;
    let ciphertext = timelock::seal(chain, round, &secret(forecast).plaintext()).unwrap();
    let signer = submission.entrant.clone();
    let payload = Payload::Ciphertext(Bytes(ciphertext));
    signed(ledger, Submission { payload, ..submission }, &signer)
}

pub(super) fn signed(ledger: &Ledger, mut submission: Submission, signer: &str) -> Submission {
    submission.key = key(signer).public();
    submission.signature = key(signer).sign(&submission.message(&ledger.state().head.ledger));
    submission
}

/// Gives `entrant` the key `new`, with a signature by `signer`.
pub(crate) fn rotation(ledger: &Ledger, entrant: &str, new: &str, signer: &str) -> KeyChange {
    let entrant = id(entrant);
    let new = key(new).public();
    let message = KeyChange::message(&ledger.state().head.ledger, &entrant, &new);
    KeyChange { entrant, key: Some(new), signature: Some(key(signer).sign(&message)) }
}

pub(crate) fn revocation(entrant: &str) -> KeyChange {
    KeyChange { entrant: id(entrant), key: None, signature: None }
}

/// Changes a snapshot's poll, and signs it again as the operator.
pub(super) fn resign(snapshot: &mut Snapshot, change: impl FnOnce(&mut Poll)) {
    change(&mut snapshot.poll);
    *snapshot = Snapshot::sign(snapshot.poll.clone(), &key("log"));
}

/// The same for a record that may be of any type.
pub(crate) fn repoll(mut record: Record, change: impl FnOnce(&mut Poll)) -> Record {
    if let Some(snapshot) = Snapshot::of(&mut record) {
        resign(snapshot, change);
    }
    record
}

/// The ledger's only season, with other rules.
pub(crate) fn rules(ledger: &Ledger, reason: Option<&str>, change: impl Fn(&mut Rules)) -> Season {
    let head = &ledger.state().head;
    let (id, season) = head.seasons.first_key_value().unwrap();
    let mut rules = (*head.rules[&season.rules]).clone();
    change(&mut rules);
    Season {
        id: id.clone(),
        title: "Changed".into(),
        rules: Arc::new(rules),
        reason: reason.map(String::from),
    }
}

pub(super) fn flip(resolution: &mut Resolution) {
    if let Outcome::Answer(Answer::Binary(yes)) = &mut resolution.outcome {
        *yes = !*yes;
    }
}
