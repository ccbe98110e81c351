//! Sealing a forecast or a file. Its content stays secret; its question, kind and times do not.

use super::{item_name, kept_item};
use crate::{
    arenas::ssa::python::{self, Form},
    input::{forecast, json::Value},
    model::{Bytes, Hash, Shape, Time, forecast::Misfit, time::DAY},
    record::{Feed, Item, Reveal, Sealed, Timelock, canonical},
    seal::timelock::{self, Chain},
    season::personal::{ItemState, Key, MAX_FORECAST, OwnQuestion},
    store::disk::{self, DiskError},
    writer::{Ledger, Progress, WriteError},
};

/// One thing to seal.
pub(crate) struct Content {
    pub(crate) question: Option<String>,
    name: String,
    bytes: Vec<u8>,
    /// Set for a forecast that has been checked.
    pub(crate) shape: Option<Shape>,
}

/// What is said in public of the items that are sealed together.
#[derive(Default)]
pub(crate) struct Terms {
    /// An update has these two from the forecast that it replaces.
    pub(crate) release: Option<Time>,
    pub(crate) feed: Option<Feed>,
    /// From when anybody can open them.
    pub(crate) until: Option<(Time, Chain)>,
    /// Allow a second, different file for a question.
    pub(crate) again: bool,
}

impl Content {
    pub(crate) fn file(question: Option<String>, name: String, bytes: Vec<u8>) -> Self {
        Self { question, name, bytes, shape: None }
    }

    /// An answer that has the form of a forecast must be a valid one. Any other is sealed as a file.
    pub(crate) fn answer(question: String, answer: &Value) -> Result<Self, Misfit> {
        let shape = forecast::stated(answer, None).transpose()?.map(|stated| stated.shape);
        let bytes = python::dumps(answer, Form::Raw).into_bytes();
        if shape.is_some() && bytes.len() as u64 > MAX_FORECAST {
            return Err(Misfit(format!(
                "a forecast with its notes is at most {MAX_FORECAST} bytes"
            )));
        }
        Ok(Self { question: Some(question), name: "answer.json".into(), bytes, shape })
    }

    fn label(&self) -> &str {
        self.question.as_ref().unwrap_or(&self.name)
    }

    /// A private file that leads from a file with no question to its record.
    fn pointer(&self) -> String {
        format!("file-{}", Hash::tagged("file", &[self.name.as_bytes(), &self.bytes]))
    }
}

/// Returns the index of the record that holds it, which is an earlier one if nothing has changed.
pub(crate) fn seal(
    ledger: &mut Ledger,
    content: Content,
    terms: &Terms,
) -> Result<(u64, Progress), WriteError> {
    let label = content.label().to_owned();
    let invalid = |why: String| WriteError::Invalid(format!("{label}: {why}"));
    let earlier = earlier(ledger, &content)?;
    let mut sealed = Sealed {
        question: content.question.clone(),
        release: terms.release,
        commitment: Hash::default(),
        timelock: None,
        shape: content.shape.clone(),
        feed: terms.feed.clone(),
    };
    let mut replaces = String::new();
    if let Some(earlier) = &earlier {
        let last = &earlier.last;
        if earlier.shape().is_some() {
            sealed.release = sealed.release.or(last.sealed.release);
            sealed.feed = sealed.feed.or_else(|| last.sealed.feed.clone());
            replaces = format!(", in place of record {}", last.mark.index);
        } else {
            sealed.shape = None;
        }
        let adds_release =
            earlier.shape().is_some() && last.sealed.release.is_none() && sealed.release.is_some();
        if let Some(same) = repeated(ledger, earlier, &content).filter(|_| !adds_release) {
            let index = same.mark.index;
            let round = terms.until.as_ref().map(|(until, chain)| chain.round_at(*until));
            let was = &same.sealed;
            if (was.release, &was.feed, was.timelock.as_ref().map(|lock| lock.round))
                != (sealed.release, &sealed.feed, round)
            {
                return Err(WriteError::Invalid(format!(
                    "{label} is already sealed as record {index}, with another --release, --source \
                     or --until, which cannot change"
                )));
            }
            return Ok((
                index,
                Progress::did(format!("{label} is already sealed as record {index}")),
            ));
        }
        if earlier.shape().is_none() && content.question.is_some() && !terms.again {
            return Err(WriteError::Invalid(format!(
                "{label} is sealed as record {}; --again seals a second answer, which your track \
                 record will show",
                last.mark.index
            )));
        }
    }
    let warning = check_release(&sealed, ledger.now()).map_err(invalid)?;
    let index = ledger.next();
    let pointer = content.question.is_none().then(|| content.pointer());
    let salt = Hash::random().map_err(DiskError::at(&ledger.log.folder))?;
    let item = Item { salt, name: content.name, content: Bytes(content.bytes) };
    let secret = canonical::encode(&item);
    sealed.commitment = Reveal::of(0, &item).commitment(&ledger.state().head.ledger);
    if let Some((until, chain)) = &terms.until {
        sealed.timelock = Some(lock(ledger, &secret, *until, chain, &invalid)?);
    }
    let name = item_name(&sealed.commitment);
    ledger.append(sealed).map_err(|error| match error {
        WriteError::Refused(why) => invalid(why.message),
        other => other,
    })?;
    // The record is not committed yet, so it is never without its salt.
    ledger.keep_private(&name, &secret)?;
    pointer.iter().try_for_each(|name| ledger.keep_private(name, index.to_string().as_bytes()))?;
    warning.inspect(|warning| crate::progress::warn(warning));
    Ok((index, Progress::did(format!("sealed {label} as record {index}{replaces}"))))
}

/// Returns what the author should know of the release. It cannot be changed, so a likely slip is refused.
fn check_release(sealed: &Sealed, now: Time) -> Result<Option<String>, String> {
    let is_forecast = sealed.shape.is_some();
    match sealed.release {
        Some(release) if release > now => Ok(None),
        Some(release)
            if is_forecast && release.date() == now.date() && release.unix() % DAY == 0 =>
        {
            Err(format!("its release is {release}, which has passed; give the time of day too"))
        }
        Some(release) => Ok(Some(format!(
            "the release, {release}, has passed, so this cannot be shown to predate it"
        ))),
        None => Ok(is_forecast.then(|| {
            "with no --release, nothing can show that a forecast came before its answer; seal it \
             again to add one"
                .into()
        })),
    }
}

/// What was sealed before under the same question, or as the same file with none.
fn earlier(ledger: &mut Ledger, content: &Content) -> Result<Option<OwnQuestion>, WriteError> {
    if let Some(question) = &content.question {
        return Ok(ledger.cache.recall_own(Key::of_question(question))?.cloned());
    }
    let pointer = disk::read_if_present(&ledger.private(&content.pointer()), 32)?;
    let Some(index) = pointer.and_then(|bytes| String::from_utf8(bytes).ok()?.parse().ok()) else {
        return Ok(None);
    };
    Ok(ledger.cache.recall_item(index)?.filter(|found| found.text().is_none()).cloned())
}

/// The item with this very content. To go back to a forecast that was replaced is an update.
fn repeated<'a>(ledger: &Ledger, earlier: &'a OwnQuestion, new: &Content) -> Option<&'a ItemState> {
    let replaced = if earlier.shape().is_some() { earlier.replaced.len() } else { 0 };
    earlier.items().skip(replaced).find(|state| {
        kept_item(&ledger.log.folder, state)
            .is_ok_and(|item| item.name == new.name && item.content.0 == new.bytes)
    })
}

fn lock(
    ledger: &mut Ledger,
    secret: &[u8],
    until: Time,
    chain: &Chain,
    invalid: &dyn Fn(String) -> WriteError,
) -> Result<Timelock, WriteError> {
    if until <= ledger.now() {
        return Err(invalid(format!("{until} has passed, so anybody could open it at once")));
    }
    // Padded, since "yes" and "no" differ in length.
    let mut padded = secret.to_vec();
    padded.resize(padded.len().next_power_of_two().max(4096), b' ');
    let round = chain.round_at(until);
    let ciphertext = timelock::seal(chain, round, &padded)
        .map_err(|why| invalid(format!("{why}, which leaves room for an item of under 3 MiB")))?;
    Ok(Timelock { chain: chain.clone(), round, ciphertext: ledger.put(&ciphertext)? })
}
