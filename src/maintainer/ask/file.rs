//! The questions file, and the occurrences of a recurring question.

use std::{collections::BTreeMap, path::PathBuf};

use chrono::{Months, NaiveDateTime, TimeDelta, TimeZone};
use chrono_tz::Tz;
use serde::{Deserialize, Deserializer, de};

use crate::{
    input::toml::{Day, Label},
    model::{Date, Id, Normalisation, Time, text::excerpt, time::DAY},
    record::Timing,
};

const MAX_REPEATS: u32 = 1_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct QuestionsFile {
    pub(super) season: Option<Id>,
    time_zone: Option<Zone>,
    #[serde(rename = "question")]
    pub(super) questions: Vec<Spec>,
}

/// A question as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Spec {
    pub(super) id: String,
    text: String,
    pub(super) kind: Option<String>,
    pub(super) population: Option<String>,
    pub(super) unit: Option<String>,
    lock: WrittenTime,
    release: WrittenTime,
    resolve_by: Option<WrittenTime>,
    time_zone: Option<Zone>,
    pub(super) short_notice: Option<String>,
    pub(super) timing: Option<Timing>,
    repeat: Option<Repeat>,
    pub(super) source: Option<Id>,
    period: Option<Label>,
    #[serde(default)]
    pub(super) next_release: bool,
    #[serde(default, rename = "final")]
    pub(super) is_final: bool,
    pub(super) provisional_flags: Option<Vec<String>>,
    #[serde(default)]
    pub(super) by_hand: bool,
    pub(super) history: Option<HistorySpec>,
    pub(super) cells: Option<Vec<String>>,
    pub(super) length: Option<usize>,
    #[serde(default)]
    pub(super) items: Vec<String>,
    pub(super) normalise: Option<Normalisation>,
    pub(super) yes_from: Option<f64>,
    pub(super) no_up_to: Option<f64>,
    pub(super) price_source: Option<Id>,
    #[serde(default)]
    pub(super) judged: bool,
    pub(super) drawn_from: Option<PathBuf>,
    pub(super) answer_key: Option<Id>,
    pub(super) cutoff: Option<Day>,
    pub(super) window_days: Option<u32>,
    #[serde(default)]
    pub(super) tags: BTreeMap<String, String>,
}

/// One asking of a question, with its times worked out and its text filled in.
pub(super) struct Occurrence<'a> {
    pub(super) spec: &'a Spec,
    pub(super) id: String,
    pub(super) text: String,
    pub(super) period: Option<String>,
    pub(super) lock: Time,
    pub(super) release: Time,
    pub(super) resolve_by: Option<Time>,
    /// In seconds, from its lock to its release, as the clocks of its zone show them.
    pub(super) lead_on_clocks: i64,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "history must be false, or a list of [day, number] pairs")]
pub(super) enum HistorySpec {
    FromArchive(bool),
    Typed(Vec<(Day, f64)>),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Repeat {
    count: u32,
    every_days: Option<u16>,
    every_months: Option<u16>,
    /// How long before its lock each is frozen.
    ahead_days: Option<u16>,
}

/// How far an occurrence is from the first.
#[derive(Clone, Copy, Default)]
struct Shift {
    months: u32,
    days: u32,
}

#[derive(Clone, Copy)]
struct Zone(Tz);

#[derive(Clone, Copy)]
enum WrittenTime {
    Exact(Time),
    /// What the clocks of the question's time zone show.
    Local(NaiveDateTime),
    /// Its start, in that zone or else in UTC.
    Day(Date),
}

impl QuestionsFile {
    pub(super) fn occurrences<'a>(&self, spec: &'a Spec) -> Result<Vec<Occurrence<'a>>, String> {
        let zone = spec.time_zone.or(self.time_zone).map(|zone| zone.0);
        let Some(repeat) = spec.repeat else {
            return Ok(vec![spec.occurrence(zone, Shift::default())?]);
        };
        let (days, months) = match (repeat.every_days, repeat.every_months) {
            _ if repeat.count > MAX_REPEATS => {
                return Err(format!("a question repeats at most {MAX_REPEATS} times"));
            }
            (Some(days @ 1..), None) => (u32::from(days), 0),
            (None, Some(months @ 1..)) => (0, u32::from(months)),
            _ => return Err("repeat needs one of every_days and every_months".into()),
        };
        let shifts =
            (0..repeat.count).map(|step| Shift { months: months * step, days: days * step });
        shifts.map(|shift| spec.occurrence(zone, shift)).collect()
    }
}

impl Spec {
    fn occurrence(&self, zone: Option<Tz>, shift: Shift) -> Result<Occurrence<'_>, String> {
        let period = self.period.as_ref().map(|Label(period)| match self.repeat {
            None => Ok(period.clone()),
            Some(_) => match period.parse() {
                Ok(day) => Ok(shift.day(day).to_string()),
                Err(_) => Err("a recurring question needs a day as its period"),
            },
        });
        let period = period.transpose()?;
        let (lock, lock_day) = self.lock.shifted(zone, shift)?;
        let (release, release_day) = self.release.shifted(zone, shift)?;
        let resolve_by = self.resolve_by.map(|time| time.shifted(zone, shift)).transpose()?;
        let names = ["{period}", "{lock}", "{release}"];
        if self.next_release && [&self.id, &self.text].iter().any(|text| text.contains(names[0])) {
            return Err("the next release has no {period} yet; write {release} or {lock}".into());
        }
        let values =
            [period.clone().unwrap_or_default(), lock_day.to_string(), release_day.to_string()];
        let fill = |text: &str| {
            let pairs = names.iter().zip(&values);
            pairs.fold(text.to_owned(), |text, (name, value)| text.replace(name, value))
        };
        let is_distinct = self.repeat.is_none() || names.iter().any(|name| self.id.contains(name));
        let ending = match period {
            _ if is_distinct => "",
            Some(_) => "-{period}",
            None => "-{release}",
        };
        Ok(Occurrence {
            spec: self,
            id: fill(&(self.id.clone() + ending)),
            text: fill(&self.text),
            period,
            lock,
            release,
            resolve_by: resolve_by.map(|(time, _)| time),
            lead_on_clocks: (on_clocks(release, zone) - on_clocks(lock, zone)).num_seconds(),
        })
    }
}

impl Occurrence<'_> {
    /// `None` for a question that does not recur, which is frozen at once.
    pub(super) fn freezes_at(&self) -> Option<Time> {
        let ahead = i64::from(self.spec.repeat?.ahead_days.unwrap_or(7)) * DAY;
        Some(self.lock.plus(-ahead))
    }

    pub(super) fn recurs(&self) -> bool {
        self.spec.repeat.is_some()
    }
}

impl Shift {
    fn day(self, day: Date) -> Date {
        Date(day.0.checked_add_months(Months::new(self.months)).unwrap_or(day.0))
            .plus(self.days.into())
    }
}

impl WrittenTime {
    /// The same time on the clocks of `zone` on a later day, and that day.
    fn shifted(self, zone: Option<Tz>, shift: Shift) -> Result<(Time, Date), String> {
        let first = match (self, zone) {
            (Self::Local(local), None) => {
                return Err(format!(
                    "{local} has no zone; end it in Z or an offset, or set time_zone, such as \
                     \"America/New_York\""
                ));
            }
            (Self::Local(local), Some(_)) => local,
            (Self::Exact(time), zone) => on_clocks(time, zone),
            (Self::Day(day), _) => day.0.into(),
        };
        let day = shift.day(Date(first.date()));
        if let Self::Exact(time) = self
            && day.0 == first.date()
        {
            return Ok((time, day));
        }
        // Of an hour that comes twice it is the first. In one that is skipped it is an hour later.
        let local = day.0.and_time(first.time());
        let on_clock = |local| zone.unwrap_or(Tz::UTC).from_local_datetime(&local).earliest();
        let time =
            on_clock(local).or_else(|| on_clock(local.checked_add_signed(TimeDelta::hours(1))?));
        let time = time.ok_or_else(|| format!("the clocks of its time zone never show {local}"))?;
        Ok((Time::from_unix(time.timestamp()), day))
    }
}

fn on_clocks(time: Time, zone: Option<Tz>) -> NaiveDateTime {
    time.utc().with_timezone(&zone.unwrap_or(Tz::UTC)).naive_local()
}

impl<'de> Deserialize<'de> for WrittenTime {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let expected = |_| de::Error::custom("expected a time such as 2026-10-07T14:00:00Z");
        let Label(text) = Label::deserialize(input).map_err(expected)?;
        if let Ok(day) = text.parse() {
            return Ok(Self::Day(day));
        }
        let local =
            || format!("{text}Z").parse().map(|time: Time| Self::Local(time.utc().naive_utc()));
        text.parse().map(Self::Exact).or_else(|error| local().map_err(|_| de::Error::custom(error)))
    }
}

impl<'de> Deserialize<'de> for Zone {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        name.trim().parse().map(Self).map_err(|_| {
            let name = excerpt(&name, 60);
            de::Error::custom(format!("\"{name}\" is not a time zone, such as America/New_York"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::toml::parse;

    fn locks(times: &str) -> Result<Vec<String>, String> {
        let text = format!(
            "[[question]]\nid = 'q'\ntext = 't'\nnext_release = true\nrelease = 2026-12-01\n\
             repeat = {{ every_days = 7, count = 2 }}\n{times}"
        );
        let file: QuestionsFile = parse(text.as_bytes()).map_err(|error| error.to_string())?;
        Ok(file.occurrences(&file.questions[0])?.iter().map(|each| each.lock.to_string()).collect())
    }

    #[test]
    fn a_recurring_time_stays_the_same_on_the_clocks_of_its_zone() {
        let in_new_york = |lock| locks(&format!("lock = {lock}\ntime_zone = 'America/New_York'"));
        for lock in ["2026-03-04T09:00:00", "'2026-03-04 09:00'", "2026-03-04T14:00:00Z"] {
            assert_eq!(
                in_new_york(lock).unwrap(),
                ["2026-03-04T14:00:00Z", "2026-03-11T13:00:00Z"]
            );
        }
        // These fall into the hour that is skipped, and into the one that comes twice.
        assert_eq!(in_new_york("2026-03-01T02:30:00").unwrap()[1], "2026-03-08T07:30:00Z");
        assert_eq!(in_new_york("2026-10-25T01:30:00").unwrap()[1], "2026-11-01T05:30:00Z");
        assert_eq!(locks("lock = 2026-03-04T09:00:00-05:00").unwrap()[1], "2026-03-11T14:00:00Z");
        assert!(locks("lock = 2026-03-04T09:00:00").unwrap_err().contains("set time_zone"));
        assert!(locks("lock = 2026-03-04\ntime_zone = 'Eastern'").unwrap_err().contains("line 8"));
    }
}
