//! The bodies of the fuzz targets. Each takes any bytes, and panics only if it has found a bug.

use std::collections::BTreeMap;

use cbor4ii::serde as cbor;

use crate::{
    anchor::{
        ChainSettings, Network, Proof, judge,
        token::{Roots, Token},
    },
    arenas::ssa::python::{Form, dumps},
    evidence::{Entry, Role},
    grade::Policy,
    input::json,
    log::{SecretKey, SignedCheckpoint, Verifier, merkle, note::Role as KeyRole, tile},
    model::{Hash, Time},
    net::{Http, HttpError, Request, Response},
    proof::ProofFile,
    record::{Logged, Outcome, Payload, Record, Secret, canonical},
    remote::check,
    report,
    seal::timelock,
    season::{State, scoring},
    source::{
        Source,
        extract::{Extractor, Preview, View, Window},
    },
    store::{Object, object::ObjectError},
};

/// Parts an input that holds several files. It is ASCII's record separator.
const SEPARATOR: u8 = 0x1e;
/// The start of 2030.
const NOW: i64 = 1_893_456_000;

/// An `.ots` proof: its canonical bytes are a fixed point, and name the same blocks.
pub fn ots(data: &[u8]) {
    let Ok(proof) = Proof::parse(data) else { return };
    let bytes = proof.to_bytes();
    let again =
        Proof::parse(&bytes).map(|again| (again.to_bytes(), again.heights(), again.pending()));
    assert_eq!(again.ok(), Some((bytes, proof.heights(), proof.pending())));
    if let Some(&height) = proof.heights().first() {
        assert!(proof.pruned(height).heights().contains(&height));
    }
    let judged = judge(&proof, &[], None, &ChainSettings::default(), Time::from_unix(NOW));
    assert!(judged.anchor.is_none(), "anchored with no header");
}

/// An RFC 3161 reply. No seed is from an authority that is built in, so none may count.
pub fn token(data: &[u8]) {
    let Ok(token) = Token::parse(data) else { return };
    assert!(!token.covers(data), "a token holds its own digest");
    let Ok(signer) = token.signer(&[]) else { return };
    assert!(Roots::default().vouch(&signer, token.time()).is_err(), "a stranger is trusted");
}

/// A signed checkpoint or a verifier key: each has one spelling, and no stranger has signed it.
pub fn note(data: &[u8]) {
    if let Some(key) = str::from_utf8(data).ok().and_then(|text| text.parse::<Verifier>().ok()) {
        assert_eq!(key.to_string().as_bytes(), data);
    }
    let Ok(mut signed) = SignedCheckpoint::parse(data) else { return };
    assert_eq!(signed.to_string().as_bytes(), data);
    assert!(data.starts_with(signed.checkpoint.text().as_bytes()));
    let (key, time) = (SecretKey::from_seed(Hash::of(data)), Time::from_unix(NOW));
    assert!(!signed.is_signed_by(&Verifier::log(&signed.checkpoint.origin, key.public())));
    let witness = Verifier { name: "w".into(), role: KeyRole::Witness, key: key.public() };
    assert_eq!(signed.cosigned_at(&witness), None);
    let line = signed.cosignature("w", &key, time);
    assert_eq!(signed.add_cosignature(&witness, &line), Some(time));
}

/// An entry bundle: what is read is written back as the same bytes.
pub fn bundle(data: &[u8]) {
    let (entries, whole) = tile::decode_bundle(data, tile::WIDTH);
    let written = tile::encode_bundle(&entries);
    assert!(data.starts_with(&written) && entries.len() as u64 <= tile::WIDTH);
    assert_eq!(whole, written.len() == data.len());
}

/// One record, a timelock's header or what a timelock holds: each has one spelling.
pub fn record(data: &[u8]) {
    let _ = timelock::inspect(data);
    if let Some(secret) = Secret::from_plaintext(data) {
        assert_eq!(secret.plaintext().trim_ascii_end(), data.trim_ascii_end());
    }
    let missing = |_: &Object| Err(ObjectError::Missing(String::new()));
    let Ok((time, record, _)) = Record::decode(data, missing) else { return };
    // The slow way, to hold the quick one against.
    let body = canonical::encode(&record);
    assert_eq!(
        serde_json::to_value(&record).ok().map(|tree| canonical::encode(&tree)).as_ref(),
        Some(&body)
    );
    assert!(data.windows(body.len()).any(|part| part == body));
    if let Ok((written, None)) = record.encode(time) {
        let again =
            Record::decode(&written, missing).and_then(|(time, record, _)| record.encode(time));
        assert_eq!(again.ok(), Some((written, None)));
    }
}

/// Records and objects, parted by `SEPARATOR`: they are admitted in order, with signatures taken as
/// good, and then scored. The state must survive being written and read again.
pub fn season(data: &[u8]) {
    let parts = || data.split(|byte| *byte == SEPARATOR);
    let objects: BTreeMap<Hash, &[u8]> = parts().map(|part| (Hash::of(part), part)).collect();
    let load = |hash: &Hash| objects.get(hash).map(|bytes| bytes.to_vec());
    let missing = || ObjectError::Missing(String::new());
    let (mut state, mut index) = (State::default(), 0);
    for entry in parts() {
        let decoded = Record::decode(entry, |object| load(&object.sha256).ok_or_else(missing));
        let Ok((time, record, spill)) = decoded else { continue };
        let logged =
            Logged { index, hash: merkle::leaf(entry), time, record, authentic: true, spill };
        index += 1;
        let objection = state.check(&logged).err();
        if objection.is_none_or(|objection| State::stands_despite(&objection, &logged.record)) {
            state.apply(logged, |object| load(&object.sha256));
        }
    }
    state.questions.keys().for_each(|id| score(&state, id));
    state.head.seasons.iter().for_each(|(id, season)| drop(season.standings(id)));
    let pack = |state: &State| cbor::to_vec(Vec::new(), state).unwrap_or_default();
    let saved = pack(&state);
    let read = cbor::from_slice::<State>(&saved).map_err(|error| error.to_string());
    assert_eq!(read.map(|read| pack(&read) == saved), Ok(true));
}

/// JSON: our parser agrees with serde's, and both canonical forms are fixed points.
pub fn python_json(data: &[u8]) {
    let theirs = serde_json::from_slice::<serde_json::Value>(data).ok();
    if let Some(theirs) = theirs.as_ref().filter(|_| canonical::is_canonical(data)) {
        assert_eq!(canonical::encode(theirs), data);
    }
    let Ok(value) = json::parse(data) else { return };
    assert!(serde_json::from_slice::<serde::de::IgnoredAny>(data).is_ok(), "it is not JSON");
    for form in [Form::Escaped, Form::Raw] {
        let text = dumps(&value, form);
        assert!(form == Form::Raw || text.is_ascii());
        // serde refuses numbers beyond a double, which Python writes as `Infinity`.
        let Some(theirs) = &theirs else { continue };
        assert_eq!(
            json::parse(text.as_bytes()).ok().map(|v| dumps(&v, form)).as_ref(),
            Some(&text)
        );
        assert!(serde_json::from_str(&text).is_ok_and(|ours| same(&ours, theirs)), "{text}");
    }
}

/// A proof file, checked on a test chain: a failed one shows nothing, and saving changes nothing.
pub fn proof(data: &[u8]) {
    let Ok(file) = ProofFile::parse(data) else { return };
    let saved = json::pretty(&file);
    assert_eq!(ProofFile::parse(&saved).ok().map(|again| json::pretty(&again)), Some(saved));
    let bitcoin =
        ChainSettings { network: Network::Regtest, min_work_bits: 0, ..ChainSettings::default() };
    let policy = Policy { bitcoin, ..Policy::default() };
    let Ok(checked) = check(&file, &policy, Time::from_unix(NOW), &Offline) else { return };
    assert!(checked.verdict() != crate::Verdict::Failed || checked.shows.is_empty());
    let text = report::proof::text(&checked);
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}

/// An extractor in JSON, `SEPARATOR`, and a body: the extractor as logged reads the same.
pub fn extract(data: &[u8]) {
    let mut parts = data.splitn(2, |byte| *byte == SEPARATOR);
    let rules = parts.next().unwrap_or_default();
    let documents = [(None, vec![parts.next().unwrap_or_default()])].into();
    let Ok(extractor) = serde_json::from_slice::<Extractor>(rules) else { return };
    let logged = serde_json::from_slice::<Extractor>(&canonical::encode(&extractor));
    let reading = extractor.read(&documents).ok();
    let again = logged.map(|logged| logged.read(&documents).ok().map(|reading| reading.digest()));
    assert_eq!(again.ok(), Some(reading.as_ref().map(|reading| reading.digest())));
    if let Some(reading) = reading {
        let _ = Window::default().add(Some(&extractor), reading);
    }
}

/// A body in any format of extractor version 2. One that starts with `<` is also read as the sheet of
/// an XLSX and of an ODS workbook, since a fuzzer cannot keep an archive's checksums right.
pub fn body(data: &[u8]) {
    let look = |format: &str, body: &[u8]| {
        let view = View { format: Some(format.into()), ..View::default() };
        Preview::of(None, &view, body).map(|preview| preview.sheets.len()).ok()
    };
    for format in ["csv", "text", "json-stat", "xml", "html", "xlsx"] {
        look(format, data);
    }
    if data.starts_with(b"<") {
        let ods = super::workbook::zip(&[("mimetype", b""), ("content.xml", data)]);
        for workbook in [super::workbook::xlsx(data), ods].into_iter().flatten() {
            look("xlsx", &workbook);
        }
    }
}

/// A query, over one small table.
pub fn query(data: &[u8]) {
    let rules = serde_json::json!({ "version": 2, "format": "csv", "query": String::from_utf8_lossy(data) });
    let Ok(extractor) = serde_json::from_value::<Extractor>(rules) else { return };
    let documents = [(None, vec![&b"Year,Jan,Feb\n2025,1.5,2 p\n2026,3,\n"[..]])].into();
    let [first, second] = [(); 2].map(|()| extractor.read(&documents).ok());
    assert_eq!(first, second);
}

/// A source in JSON, the separator, and the list of fetches that it is retraced over.
pub fn route(data: &[u8]) {
    let mut parts = data.splitn(2, |byte| *byte == SEPARATOR);
    let Ok(source) = serde_json::from_slice::<Source>(parts.next().unwrap_or_default()) else {
        return;
    };
    let body = parts.next().unwrap_or_default();
    if let Some(fetches) = crate::source::fetches::decode(body, usize::MAX) {
        assert_eq!(crate::source::fetches::encode(&fetches), body);
    }
    let _ = source.read(body, Some(crate::model::Time::default().date()));
}

fn score(state: &State, id: &str) {
    let Some((question, rules)) = state.frozen(id) else { return };
    let entries = question.counted().map(|(entrant, filed)| {
        let secret = match filed.submission.as_ref().map(|submission| &submission.payload) {
            Some(Payload::Plaintext(secret)) => Some(secret),
            _ => filed.opened.as_ref().and_then(|opened| opened.secret.as_ref()),
        };
        let forecast = secret.map(|secret| secret.forecast.clone());
        let valid = forecast.filter(|forecast| question.question.shape.check(forecast).is_ok());
        Entry::new(entrant.name(), Role::Entrant, valid)
    });
    let answer = match question.outcome() {
        Some(Outcome::Answer(answer)) => Some(answer.clone()),
        _ => None,
    };
    drop(state.due_resolution(question, rules));
    scoring::case(question, rules, answer, entries.collect()).score();
}

/// Equality with numbers as doubles, since serde reads `-0` as a double and Python as an integer.
fn same(a: &serde_json::Value, b: &serde_json::Value) -> bool {
    use serde_json::Value::{Array, Number, Object};
    match (a, b) {
        (Number(a), Number(b)) => a.as_f64() == b.as_f64(),
        (Array(a), Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Object(a), Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same(a, b))
        }
        _ => a == b,
    }
}

struct Offline;

impl Http for Offline {
    fn send(&self, _: &Request) -> Result<Response, HttpError> {
        Err(HttpError::Unreachable("fuzzing uses no network".into()))
    }
}
