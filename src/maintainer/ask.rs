//! Freezing questions from a file.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{answer_key, setup};
use crate::{
    input::toml::{self, Day, Label, When},
    model::{Answer, Date, Id, Number, Shape, Time, text::count, time::DAY},
    record::{Disclosure, Feed, History, Oracle, Outcome, Question, Threshold, Timing},
    season::{Archive, disguise, resolve},
    source::extract::{DOCUMENT, Extractor, Kind},
    store::{Object, disk, object::MAX_OBJECT},
    writer::{Ledger, Progress, WriteError},
};

const MAX_REPEATS: u32 = 1_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct QuestionsFile {
    season: Option<Id>,
    #[serde(rename = "question")]
    questions: Vec<Spec>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    id: String,
    text: String,
    kind: Option<String>,
    population: Option<String>,
    unit: Option<String>,
    lock: When,
    release: When,
    resolve_by: Option<When>,
    short_notice: Option<String>,
    timing: Option<Timing>,
    repeat: Option<Repeat>,
    source: Option<Id>,
    period: Option<Label>,
    history: Option<HistorySpec>,
    cells: Option<Vec<String>>,
    length: Option<usize>,
    #[serde(default)]
    items: Vec<String>,
    yes_from: Option<f64>,
    no_up_to: Option<f64>,
    price_source: Option<Id>,
    #[serde(default)]
    judged: bool,
    drawn_from: Option<PathBuf>,
    answer_key: Option<Id>,
    cutoff: Option<Day>,
    window_days: Option<u32>,
    #[serde(default)]
    tags: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Repeat {
    count: u32,
    every_days: Option<u16>,
    every_months: Option<u16>,
    /// How long before its lock each is frozen, so that its history is fresh.
    ahead_days: Option<u16>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "history must be false, or a list of [day, number] pairs")]
enum HistorySpec {
    FromArchive(bool),
    Typed(Vec<(Day, f64)>),
}

/// Freezes each question of a file that is not frozen yet. The first that is refused ends the
/// step, unless `carry_on`.
pub(crate) fn freeze_all(
    ledger: &mut Ledger,
    path: &Path,
    carry_on: bool,
) -> Result<Progress, WriteError> {
    let file: QuestionsFile = toml::read(path)?;
    let mut progress = Progress::default();
    let now = ledger.now();
    let invalid =
        |id: &str, why: &dyn std::fmt::Display| format!("{}: question {id}: {why}", path.display());
    for template in &file.questions {
        let instances = template.instances();
        let mut missed = Vec::new();
        for spec in instances.map_err(|why| WriteError::Invalid(invalid(&template.id, &why)))? {
            if let Some(due) = spec.freezes_at().filter(|due| *due > now) {
                progress.waiting.push(format!("{} will be frozen at {due}", spec.id));
                let mistake = foreseen_mistake(ledger, &spec, file.season.clone())?;
                progress.problems.extend(mistake.map(|why| invalid(&spec.id, &why)));
                break;
            }
            let why = match freeze(ledger, &spec, file.season.clone(), disk::parent(path)) {
                Ok(Freeze::Done(told)) => {
                    progress.done.push(told);
                    continue;
                }
                Ok(Freeze::Already) => continue,
                Ok(Freeze::TooLate) => {
                    missed.push(spec.id);
                    continue;
                }
                Err(WriteError::Refused(finding)) => invalid(&spec.id, &finding),
                Err(WriteError::Invalid(why)) => invalid(&spec.id, &why),
                Err(error) => return Err(error),
            };
            if !carry_on {
                return Err(WriteError::Invalid(why));
            }
            progress.problems.push(why);
        }
        progress.skipped.extend(never_asked(&missed));
    }
    Ok(progress)
}

enum Freeze {
    /// With the sentence that says so.
    Done(String),
    Already,
    /// A recurring question whose lock went by before it was frozen.
    TooLate,
}

fn never_asked(ids: &[String]) -> Option<String> {
    Some(match ids.split_last()? {
        (last, []) => format!("{last} was not frozen before its lock, so it is never asked"),
        (last, earlier) => format!(
            "{last} and {} were not frozen before their locks, so they are never asked",
            count(earlier.len(), "earlier question")
        ),
    })
}

/// What would keep a later question from being frozen, so that there is time to mend it.
fn foreseen_mistake(
    ledger: &mut Ledger,
    spec: &Spec,
    season: Option<Id>,
) -> Result<Option<String>, WriteError> {
    // Its season may be yet to start.
    let season = setup::season_or_only(ledger, season).ok();
    let Some(season) = season.filter(|id| ledger.state().head.seasons.contains_key(id)) else {
        return Ok(None);
    };
    spec.recall_sources(ledger)?;
    let id = spec.id.parse::<Id>().map_err(|error| error.to_string());
    Ok(id.and_then(|id| question(ledger, spec, id, season, None)).err())
}

fn freeze(
    ledger: &mut Ledger,
    spec: &Spec,
    season: Option<Id>,
    folder: &Path,
) -> Result<Freeze, WriteError> {
    let id: Id = spec.id.parse().map_err(|error| WriteError::Invalid(format!("{error}")))?;
    let now = ledger.now();
    if let Some(known) = ledger.cache.recall(&id)? {
        let period = known.question.feed().map(|feed| &feed.period);
        let as_amended = !known.amendments.is_empty()
            || (known.question.release == spec.release.0
                && period == spec.period.as_ref().map(|period| &period.0));
        if known.question.text == spec.text && known.question.lock == spec.lock.0 && as_amended {
            return Ok(Freeze::Already);
        }
        return Err(WriteError::Invalid(
            "it is frozen with another text, period or time; `season amend` \
             makes a visible change"
                .into(),
        ));
    }
    if spec.repeat.is_some() && spec.lock.0 <= now {
        return Ok(Freeze::TooLate);
    }
    spec.recall_sources(ledger)?;
    let drawn_from = spec
        .drawn_from
        .as_ref()
        .map(|file| disk::read(&folder.join(file), MAX_OBJECT))
        .transpose()?;
    let question = question(
        ledger,
        spec,
        id.clone(),
        setup::season_or_only(ledger, season)?,
        drawn_from.as_deref().map(Object::of),
    )
    .map_err(WriteError::Invalid)?;
    if let Oracle::Key { id: key, .. } = &question.oracle {
        // Found only at the disclosure, either fault would leave the season unable to finish.
        let committed =
            answer_key::kept(ledger, key)?.zip(ledger.state().head.answer_keys.get(key));
        let answers = |secret: &Disclosure| {
            let outcome =
                secret.answers.get(&id).map(|entry| resolve::read(&question, &entry.answer));
            matches!(outcome, Some(Outcome::Answer(_)))
        };
        let Some((secret, state)) = committed.filter(|(secret, _)| answers(secret)) else {
            return Err(WriteError::Invalid(format!(
                "no committed answer key {key} has an answer of its kind; a \
                 probability needs `happened`"
            )));
        };
        disguise::check(&secret, &state.key, &[(id.clone(), question.text.clone())].into())
            .map_err(|finding| WriteError::Refused(finding.into()))?;
    }
    let told = format!(
        "froze {id}, which locks at {}{}",
        question.lock,
        if question.history.is_none() { " and has no history" } else { "" }
    );
    let extractor = question
        .feed()
        .and_then(|feed| ledger.state().sources.get(&feed.source)?.source.extract.as_ref());
    let held = extractor.is_some_and(Extractor::holds_back).then(|| {
        format!(
            ". Its source has hold_back, so a later period must be out by {}, or it is annulled",
            question.resolve_by
        )
    });
    let told = told + &held.unwrap_or_default();
    ledger.append(question)?;
    if let Some(bytes) = &drawn_from {
        ledger.put(bytes)?;
    }
    Ok(Freeze::Done(told))
}

fn question(
    ledger: &Ledger,
    spec: &Spec,
    id: Id,
    season: Id,
    drawn_from: Option<Object>,
) -> Result<Question, String> {
    let state = ledger.state();
    let hash = state.head.seasons.get(&season).ok_or(format!("there is no season {season}"))?.rules;
    let archive = |source: &Id| {
        state.sources.get(source).ok_or(format!(
            "the ledger has no source {source}; check that name against the sources file, which \
                 `foreseal capture` and `tick` log"
        ))
    };
    let feed = |source: &Id, threshold| {
        let period =
            spec.period.clone().ok_or("it needs the period of its source that answers it")?.0;
        Ok::<_, String>(Feed {
            source: source.clone(),
            version: archive(source)?.version,
            period,
            threshold,
        })
    };
    let number = |value: f64| Number::new(value).ok_or(format!("{value} is not a usable number"));
    let threshold = spec.yes_from.map(|yes| {
        Ok::<_, String>(Threshold {
            yes_from: number(yes)?,
            no_up_to: spec.no_up_to.map(number).transpose()?,
        })
    });
    let oracle = match (&spec.source, spec.judged, &spec.answer_key) {
        (Some(source), false, None) => Oracle::Source(feed(source, threshold.transpose()?)?),
        (None, true, None) => Oracle::Panel,
        (None, false, Some(key)) => Oracle::Key {
            id: key.clone(),
            cutoff: spec.cutoff.ok_or("it needs a cutoff")?.0,
            window_days: spec.window_days,
        },
        _ => return Err("it needs exactly one of source, judged = true and answer_key".into()),
    };
    let source = spec.source.as_ref().map(archive).transpose()?;
    let extractor = source.map(|archive| {
        let none = || format!("{} has no extractor, so it gives no answer", archive.source.id);
        archive.source.extract.as_ref().ok_or_else(none)
    });
    let extractor = extractor.transpose()?;
    let implied = match extractor.map(Extractor::kind) {
        _ if spec.yes_from.is_some() || spec.judged || spec.window_days.is_some() => "binary",
        Some(Kind::Number) => "number",
        Some(Kind::Profile) => "profile",
        Some(Kind::Ranking) => "ranking",
        None => "date",
    };
    let shape = match spec.kind.as_deref().unwrap_or(implied) {
        "number" => Shape::Number,
        "profile" => Shape::Profile(
            spec.cells.clone().or(extractor.map(Extractor::cells)).unwrap_or_default(),
        ),
        "ranking" => Shape::Ranking {
            length: spec.length.ok_or("a ranking needs its length")?,
            items: spec.items.clone(),
        },
        "binary" => Shape::Binary,
        "date" => Shape::Date,
        other => {
            return Err(format!(
                "the kind {other} is none of number, profile, ranking, binary and date"
            ));
        }
    };
    let points = match (&spec.history, source.zip(spec.period.as_ref())) {
        (Some(HistorySpec::Typed(points)), _) => points
            .iter()
            .map(|(day, value)| Ok((day.0, Answer::Number(number(*value)?))))
            .collect::<Result<_, String>>()?,
        (None | Some(HistorySpec::FromArchive(true)), Some((archive, period)))
            if shape != Shape::Binary =>
        {
            archive.history(&period.0, &shape)
        }
        _ => Vec::new(),
    };
    if let Some((archive, period)) = source.zip(spec.period.as_ref()) {
        check_period(archive, &period.0)?;
    }
    let (lock, release) = (spec.lock.0, spec.release.0);
    Ok(Question {
        id,
        season,
        rules: hash,
        text: spec.text.clone(),
        population: spec.population.clone(),
        unit: spec.unit.clone(),
        timing: spec.timing.unwrap_or(match oracle {
            Oracle::Key { .. } => Timing::Retrospective,
            _ if spec.judged || spec.price_source.is_some() => Timing::OpenEnded,
            _ => Timing::Scheduled,
        }),
        shape,
        lock,
        round: state.head.rules.get(&hash).and_then(|rules| rules.opening_round(lock, release)),
        release,
        resolve_by: spec.resolve_by.map_or(release.plus(7 * DAY), |when| when.0),
        short_notice: spec.short_notice.clone(),
        oracle,
        history: (!points.is_empty()).then_some(History {
            typed: matches!(spec.history, Some(HistorySpec::Typed(_))),
            points,
        }),
        price: spec.price_source.as_ref().map(|source| feed(source, None)).transpose()?,
        drawn_from,
        tags: spec
            .source
            .iter()
            .map(|source| ("source".into(), source.to_string()))
            .chain(spec.tags.clone())
            .collect(),
    })
}

/// Refuses a period that its source will never state.
fn check_period(archive: &Archive, period: &str) -> Result<(), String> {
    let mut known = archive.own.periods.keys().filter(|known| *known != DOCUMENT);
    if known.clone().next().is_none_or(|oldest| oldest.parse::<Date>().is_err()) {
        return Ok(());
    }
    let day: Date = period.parse().map_err(|_| {
        format!(
            "its source's periods are days, such as 2026-10-01 for October, and {period} is none"
        )
    })?;
    if let Some(newest) = known.next_back().filter(|newest| newest.as_str() > period) {
        return Err(format!("its source has already reached {newest}, which is after {period}"));
    }
    let shift = archive.source.extract.as_ref().map_or(0, Extractor::shift_days);
    match archive.own.length().map(|length| (length, length.start(day.plus(-shift)).plus(shift))) {
        Some((length, written)) if written != day => Err(format!(
            "each period of its source is one {length}, and the one around {period} is written {written}"
        )),
        _ => Ok(()),
    }
}

impl Spec {
    /// `None` for a question that does not recur, which is frozen at once.
    fn freezes_at(&self) -> Option<Time> {
        let ahead = i64::from(self.repeat?.ahead_days.unwrap_or(7)) * DAY;
        Some(self.lock.0.plus(-ahead))
    }

    fn recall_sources(&self, ledger: &mut Ledger) -> Result<(), WriteError> {
        let mut sources = self.source.iter().chain(&self.price_source);
        Ok(sources.try_for_each(|source| ledger.cache.recall_source(source))?)
    }

    /// Each occurrence, with `{period}` filled in.
    fn instances(&self) -> Result<Vec<Self>, String> {
        let fill = |mut spec: Self| {
            let period = spec.period.as_ref().map_or("", |period| &period.0);
            let id = if spec.repeat.is_some() && !spec.id.contains("{period}") {
                format!("{}-{period}", spec.id)
            } else {
                spec.id.replace("{period}", period)
            };
            (spec.id, spec.text) = (id, spec.text.replace("{period}", period));
            spec
        };
        let Some(repeat) = self.repeat else { return Ok(vec![fill(self.clone())]) };
        let period: Date = self
            .period
            .as_ref()
            .and_then(|period| period.0.parse().ok())
            .ok_or("a recurring question needs a day as its period")?;
        let (days, months) = match (repeat.every_days, repeat.every_months) {
            _ if repeat.count > MAX_REPEATS => {
                return Err(format!("a question repeats at most {MAX_REPEATS} times"));
            }
            (Some(days @ 1..), None) => (u32::from(days), 0),
            (None, Some(months @ 1..)) => (0, u32::from(months)),
            _ => return Err("repeat needs one of every_days and every_months".into()),
        };
        let instance = |step: u32| {
            let day = |day: Date| {
                Date(day.0.checked_add_months(chrono::Months::new(months * step)).unwrap_or(day.0))
                    .plus((days * step).into())
            };
            let time = |When(time): When| {
                When(Time::plus(time, day(time.date()).since(time.date()) * DAY))
            };
            let (lock, release, resolve_by) =
                (time(self.lock), time(self.release), self.resolve_by.map(time));
            fill(Self {
                lock,
                release,
                resolve_by,
                period: Some(Label(day(period).to_string())),
                ..self.clone()
            })
        };
        Ok((0..repeat.count).map(instance).collect())
    }
}
