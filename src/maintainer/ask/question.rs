//! From a question as it is written to its record.

use super::file::{HistorySpec, Occurrence, Spec};
use crate::{
    model::{
        Answer, Date, Id, Number, Shape, Time,
        time::{DAY, HOUR},
    },
    record::{Feed, History, Oracle, Question, Rules, Threshold, Timing},
    season::{Archive, State},
    source::extract::{DOCUMENT, Extractor, Kind},
};

/// What `final = true` waits out, unless the question names other flags.
const PROVISIONAL: [&str; 8] =
    ["p", "prelim", "preliminary", "provisional", "flash", "e", "estimate", "estimated"];
const USUAL_WAIT_DAYS: u32 = 7;

/// The state must hold the question's sources.
pub(super) fn question(
    state: &State,
    written: &Occurrence,
    id: Id,
    season: Id,
) -> Result<Question, String> {
    let Occurrence { spec, lock, release, .. } = *written;
    let hash = state.head.seasons.get(&season).map(|season| season.rules);
    let rules = hash.and_then(|hash| Some((hash, state.head.rules.get(&hash)?)));
    let (hash, rules) = rules.ok_or(format!("there is no season {season}"))?;
    if rules.pick.is_some() {
        return Err(format!("the season {season} picks its own questions, and takes no others"));
    }
    let oracle = oracle(state, written)?;
    let archive = spec.source.as_ref().map(|source| archive(state, source)).transpose()?;
    let shape = shape(spec, archive)?;
    let history = history(spec, rules, &oracle, archive, &shape)?;
    let wait = i64::from(rules.wait_days.unwrap_or(USUAL_WAIT_DAYS)) * DAY;
    let lead = i64::from(rules.lead_hours) * HOUR;
    let loses_an_hour = release.since(lock) < lead && lead <= written.lead_on_clocks;
    let clock_change = loses_an_hour.then(|| "the clocks go forward".into());
    let source_tag = spec.source.iter().map(|source| ("source".into(), source.to_string()));
    Ok(Question {
        id,
        season,
        rules: hash,
        text: written.text.clone(),
        population: spec.population.clone(),
        unit: spec.unit.clone(),
        timing: spec.timing.unwrap_or(match oracle {
            Oracle::Key { .. } => Timing::Retrospective,
            _ if spec.judged || spec.price_source.is_some() => Timing::OpenEnded,
            _ => Timing::Scheduled,
        }),
        shape,
        normalise: spec.normalise,
        lock,
        round: rules.opening_round(lock, release),
        release,
        resolve_by: written.resolve_by.unwrap_or(release.plus(wait)),
        short_notice: spec.short_notice.clone().or(clock_change),
        oracle,
        history,
        price: spec.price_source.as_ref().map(|source| feed(state, written, source)).transpose()?,
        drawn_from: None,
        tags: source_tag.chain(spec.tags.clone()).collect(),
    })
}

fn oracle(state: &State, written: &Occurrence) -> Result<Oracle, String> {
    let spec = written.spec;
    let waits_for_final = spec.is_final || spec.provisional_flags.is_some();
    if (spec.by_hand || spec.source.is_none()) && (spec.next_release || waits_for_final) {
        return Err(
            "next_release and final are for an answer that a source's extractor reads".into()
        );
    }
    match (&spec.source, spec.by_hand, spec.judged, &spec.answer_key) {
        (Some(source), false, false, None) => {
            let threshold = spec.yes_from.map(|yes| {
                let no_up_to = spec.no_up_to.map(number).transpose()?;
                Ok::<_, String>(Threshold { yes_from: number(yes)?, no_up_to })
            });
            let provisional = match &spec.provisional_flags {
                Some(flags) if flags.is_empty() => return Err("provisional_flags is empty".into()),
                Some(flags) => flags.clone(),
                None if spec.is_final => PROVISIONAL.map(String::from).into(),
                None => Vec::new(),
            };
            let feed = Feed {
                threshold: threshold.transpose()?,
                provisional,
                ..feed(state, written, source)?
            };
            check_period(archive(state, source)?, &feed)?;
            Ok(Oracle::Source(feed))
        }
        (_, true, false, None) if spec.yes_from.or(spec.no_up_to).is_some() => {
            Err("an answer by hand is typed as yes or no, so it takes no yes_from".into())
        }
        (source, true, false, None) => Ok(Oracle::Hand { source: source.clone() }),
        (None, false, true, None) => Ok(Oracle::Panel),
        (None, false, false, Some(key)) => Ok(Oracle::Key {
            id: key.clone(),
            cutoff: spec.cutoff.ok_or("it needs a cutoff")?.0,
            window_days: spec.window_days,
        }),
        _ => Err("it needs exactly one of source, by_hand = true, judged = true and answer_key; \
                  only by_hand can go with a source"
            .into()),
    }
}

fn feed(state: &State, written: &Occurrence, source: &Id) -> Result<Feed, String> {
    let archive = archive(state, source)?;
    if archive.source.kind().is_none() {
        let advice = if archive.source.is_listing() {
            "a season picks from it with [pick]"
        } else {
            "write by_hand = true to read it yourself"
        };
        return Err(format!("{source} has no extractor, so it gives no answer; {advice}"));
    }
    if written.period.is_some() == written.spec.next_release {
        return Err(
            "it needs either the period of its source that answers it, or next_release = true"
                .into(),
        );
    }
    Ok(Feed {
        source: source.clone(),
        version: archive.version,
        period: written.period.clone(),
        provisional: Vec::new(),
        threshold: None,
    })
}

fn shape(spec: &Spec, archive: Option<&Archive>) -> Result<Shape, String> {
    let implied = match archive.and_then(|archive| archive.source.kind()) {
        _ if spec.yes_from.is_some() || spec.judged || spec.window_days.is_some() => Some("binary"),
        Some(Kind::Number) => Some("number"),
        Some(Kind::Profile) => Some("profile"),
        Some(Kind::Ranking) => Some("ranking"),
        None if !spec.by_hand => Some("date"),
        None if spec.cells.is_some() => Some("profile"),
        None => spec.length.map(|_| "ranking"),
    };
    let kinds = "number, profile, ranking, binary and date";
    let kind =
        spec.kind.as_deref().or(implied).ok_or(format!("it needs a kind: one of {kinds}"))?;
    let extractor = archive.and_then(|archive| archive.source.extract.as_ref());
    let normal = |item: &String| spec.normalise.map_or(item.clone(), |form| form.apply(item));
    Ok(match kind {
        "number" if spec.judged => {
            return Err("a panel votes yes or no; write by_hand = true for a number".into());
        }
        "number" => Shape::Number,
        "profile" => Shape::Profile(
            spec.cells.clone().or(extractor.map(Extractor::cells)).unwrap_or_default(),
        ),
        "ranking" => Shape::Ranking {
            length: spec.length.ok_or("a ranking needs its length")?,
            items: spec.items.iter().map(normal).collect(),
        },
        "binary" => Shape::Binary,
        "date" => Shape::Date,
        other => return Err(format!("the kind {other} is none of {kinds}")),
    })
}

fn history(
    spec: &Spec,
    rules: &Rules,
    oracle: &Oracle,
    archive: Option<&Archive>,
    shape: &Shape,
) -> Result<Option<History>, String> {
    Ok(match (&spec.history, oracle, archive) {
        (Some(HistorySpec::Typed(points)), ..) => {
            let points =
                points.iter().map(|(day, value)| Ok((day.0, Answer::Number(number(*value)?))));
            let points: Vec<_> = points.collect::<Result<_, String>>()?;
            (!points.is_empty()).then_some(History { typed: true, points })
        }
        (None | Some(HistorySpec::FromArchive(true)), Oracle::Source(feed), Some(archive))
            if *shape != Shape::Binary =>
        {
            let points = archive.history(feed, shape, Time::MAX);
            // An empty one may still grow before the lock.
            (rules.history_at_lock || !points.is_empty())
                .then_some(History { typed: false, points })
        }
        _ => None,
    })
}

/// Refuses what its source will never state.
pub(crate) fn check_period(archive: &Archive, feed: &Feed) -> Result<(), String> {
    let extractor = archive.source.extract.as_ref();
    if !feed.provisional.is_empty() && extractor.is_some_and(|each| each.version() == 1) {
        return Err("final needs version = 2 in its source's extract, which reads flags".into());
    }
    let Some(period) = &feed.period else { return Ok(()) };
    let mut known = archive.own.periods.keys().filter(|known| *known != DOCUMENT);
    if known.clone().next().is_none_or(|oldest| oldest.parse::<Date>().is_err())
        || archive.own.periods.contains_key(period)
    {
        return Ok(());
    }
    let day: Date = period.parse().map_err(|_| {
        format!(
            "its source's periods are days, such as 2026-10-01 for October, and {period} is none"
        )
    })?;
    if let Some(newest) = known.next_back().filter(|newest| *newest > period) {
        return Err(format!("its source has already reached {newest}, which is after {period}"));
    }
    let shift = extractor.map_or(0, Extractor::shift_days);
    match archive.own.length().map(|length| (length, length.start(day.plus(-shift)).plus(shift))) {
        Some((length, written)) if written != day => Err(format!(
            "each period of its source is one {length}, and the one around {period} is written {written}"
        )),
        _ => Ok(()),
    }
}

fn archive<'a>(state: &'a State, source: &Id) -> Result<&'a Archive, String> {
    state.sources.get(source).ok_or(format!(
        "the ledger has no source {source}; check that name against the sources file, which \
         `foreseal capture` and `tick` log"
    ))
}

fn number(value: f64) -> Result<Number, String> {
    Number::new(value).ok_or(format!("{value} is not a usable number"))
}
