//! The rows of one version of one file of truth.

use foldhash::{HashMap, HashSet, fast::RandomState};
use indexmap::IndexMap;

use super::{
    Observed, Value, Vintage,
    files::{Targets, TruthFile},
    join::{Join, Unused},
};
use crate::{
    arenas::{
        FileError,
        hub::{
            config::{Config, threshold},
            words::Word,
        },
        table,
    },
    input::{InputError, Row, Table},
    model::{Date, Number, Time, time::DAY},
};

const VALUE: &[&str] = &["oracle_value", "observation", "value"];
/// A file is often named for its last week, and committed some days on. One that came later than
/// this after its day was filled in afterwards.
const COMMIT_LAG: i64 = 14 * DAY;

/// For each [`Observed`] in turn, the values of each observation.
pub(super) type Observations = [IndexMap<Box<[Word]>, Vec<Vintage>, RandomState>; 3];

/// What is the same for every file.
pub(super) struct Reading<'a> {
    pub(super) config: &'a Config,
    pub(super) targets: Targets<'a>,
    pub(super) day_place: Option<usize>,
    /// For each task id, the values that a task can have. Empty if any will do.
    pub(super) listed: Vec<HashSet<Word>>,
    /// The place of the task id whose values share a whole, in a hub that forecasts shares.
    pub(super) share_place: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Version<'a> {
    pub(super) file: &'a TruthFile<'a>,
    /// The file's place among all, and the version's among the file's.
    pub(super) numbers: (u32, u32),
    pub(super) is_present: bool,
    /// When it was committed, and when each version of the file was.
    pub(super) committed: Option<Time>,
    pub(super) commits: &'a [Time],
}

#[derive(Default)]
pub(super) struct Read {
    pub(super) observations: Observations,
    pub(super) assumed: Option<Word>,
    /// How many rows are about a day, a place or a target that the hub has never listed.
    pub(super) unasked: u64,
}

struct Reader<'a> {
    reading: &'a Reading<'a>,
    version: Version<'a>,
    read: Read,
    /// The day and the time that each cell under `as_of` stands for.
    as_of: HashMap<Box<str>, (Option<Date>, Time)>,
    /// When each day starts.
    days: HashMap<Word, Option<Time>>,
    key: Vec<Word>,
}

struct Columns {
    value: usize,
    output: Option<usize>,
    as_of: Option<usize>,
    committed: Option<usize>,
}

impl Reading<'_> {
    pub(super) fn read(&self, version: Version, bytes: Vec<u8>) -> Result<Read, Unused> {
        let path = version.file.path;
        let key = vec![Word::NONE; self.config.ids.len() + 1];
        let mut reader = Reader {
            reading: self,
            version,
            read: Read::default(),
            as_of: HashMap::default(),
            days: HashMap::default(),
            key,
        };
        let mut join = None;
        let mut refusal = None;
        let mut has_header = false;
        let outcome = table::parts(path, bytes, &[VALUE], |table| {
            has_header = true;
            let join = match &mut join {
                Some(join) => join,
                None => {
                    match Join::new(self.config, &self.targets, self.day_place, version.file, table)
                    {
                        Ok(new) => join.insert(new),
                        Err(Unused::Unreadable(error)) => return Err(error),
                        Err(why) => {
                            refusal = Some(why);
                            return Err(InputError::new("it is not joined"));
                        }
                    }
                }
            };
            reader.take_in(table, join)
        });
        if let Err(error) = outcome {
            return Err(refusal.unwrap_or_else(|| unread(version.file, &error, has_header)));
        }
        reader.read.assumed = join.and_then(|join| join.assumed);
        if let Some(place) = self.share_place {
            counts_to_shares(&mut reader.read.observations, place);
        }
        Ok(reader.read)
    }
}

/// A table with no column of values is no fault, unless its name says that it is the truth.
fn unread(file: &TruthFile, error: &FileError, has_header: bool) -> Unused {
    let cause = error.cause(file.path);
    if !has_header && !file.is_standard() && cause.starts_with("no column is named") {
        return Unused::NotTruth("it has no column oracle_value, observation or value".into());
    }
    Unused::Unreadable(InputError::new(cause))
}

impl Reader<'_> {
    fn take_in(&mut self, table: &Table, join: &mut Join) -> Result<(), InputError> {
        let columns = Columns {
            value: table.find(VALUE)?,
            output: table.column(&["output_type"]),
            as_of: table.column(&["as_of"]),
            committed: table.column(&["committed_at"]),
        };
        let plain = table.plain_numbers(columns.value);
        let partition = table::partition(self.version.file.path, "output_type").unwrap_or_default();
        // A dated file that was written again may hold anything up to that commit.
        let is_rewritten = self.version.numbers.1 > 0 && self.version.committed.is_some();
        let day = self.version.file.day;
        let in_path = (day, self.version.time_of(day.filter(|_| !is_rewritten)));
        for (index, row) in table.rows().enumerate() {
            let task = join.cells.read(&row)?;
            let mut allowed = task.iter().zip(&self.reading.listed);
            if allowed.any(|(value, listed)| {
                *value != Word::NONE && !listed.is_empty() && !listed.contains(value)
            }) {
                self.read.unasked += 1;
                continue;
            }
            self.key[..task.len()].copy_from_slice(task);
            let number = match &plain {
                Some(numbers) => Some(numbers[index]).filter(|number| !number.is_nan()),
                // A rate whose denominator was zero.
                None if row
                    .text(columns.value)
                    .parse()
                    .is_ok_and(|number: f64| !number.is_finite()) =>
                {
                    None
                }
                None => row.number(columns.value)?,
            };
            let Some(number) = number else { continue };
            let output = columns.output.map_or(&partition[..], |column| row.text(column));
            let Some((observed, value)) = self.value(table, &row, columns.value, output, number)?
            else {
                continue;
            };
            let in_column = self.as_of(&row, columns.as_of)?;
            let (stated, mut time) = in_column.unwrap_or(in_path);
            if let Some(committed) =
                columns.committed.and_then(|column| row.text(column).parse().ok())
            {
                time = committed;
            }
            let Some(time) = self.not_before_its_day(time, in_column.and_then(|(day, _)| day))
            else {
                continue;
            };
            let (file, version) = self.version.numbers;
            let is_current = self.version.is_present && stated.is_none();
            self.add(
                observed,
                Vintage {
                    time,
                    stated,
                    kind: self.version.file.kind,
                    file,
                    version,
                    is_current,
                    value,
                },
            );
        }
        Ok(())
    }

    /// Nothing is known before its day. A day in the path is then no vintage, and the commit dates the
    /// value. Otherwise it is a placeholder or a part of the week, which counts only as the hub's last word.
    fn not_before_its_day(&mut self, time: Time, as_of: Option<Date>) -> Option<Time> {
        let day = self.reading.day_place.map_or(Word::NONE, |place| self.key[place]);
        let words = &self.reading.config.words;
        let start =
            *self.days.entry(day).or_insert_with(|| words.text(day).parse().ok().map(Date::start));
        let has_come = |time: &Time| start.is_none_or(|start| *time >= start);
        let known = match as_of {
            Some(as_of) => Some(time).filter(|time| has_come(time) && has_come(&as_of.start())),
            None => [time, self.version.time_of(None)].into_iter().find(has_come),
        };
        known.or(self.version.is_present.then_some(Time::MAX))
    }

    /// `None` for the row of a category that did not come true.
    fn value(
        &self,
        table: &Table,
        row: &Row,
        column: usize,
        output: &str,
        number: f64,
    ) -> Result<Option<(Observed, Value)>, InputError> {
        let config = self.reading.config;
        let label = || table.find(&["output_type_id"]);
        if output.eq_ignore_ascii_case("pmf") {
            let category = || {
                Ok(Value::Category(config.words.of(&config.categories.of_category(row, label()?))))
            };
            return (number == 1.0).then(|| Ok((Observed::Category, category()?))).transpose();
        }
        if output.eq_ignore_ascii_case("cdf") {
            let label = label()?;
            let at = threshold(row.text(label))
                .or_else(|| threshold(&config.categories.of_category(row, label)));
            let at = at
                .and_then(Number::new)
                .ok_or_else(|| row.refuse(label, "is not a number or a day"))?;
            return Ok(Some((
                Observed::Threshold,
                if number == 1.0 { Value::AtMost(at) } else { Value::Above(at) },
            )));
        }
        let number = Number::new(number).ok_or_else(|| row.refuse(column, "is beyond 1e30"))?;
        Ok(Some((Observed::Number, Value::Number(number))))
    }

    fn as_of(
        &mut self,
        row: &Row,
        column: Option<usize>,
    ) -> Result<Option<(Option<Date>, Time)>, InputError> {
        let Some(column) = column else { return Ok(None) };
        let found = match self.as_of.get(row.text(column)) {
            Some(known) => *known,
            None => {
                let day = row.date(column)?;
                let found = (day, self.version.time_of(day));
                self.as_of.insert(row.text(column).into(), found);
                found
            }
        };
        Ok(Some(found).filter(|(day, _)| day.is_some()))
    }

    fn add(&mut self, observed: Observed, vintage: Vintage) {
        let observations = &mut self.read.observations[observed as usize];
        let Some(known) = observations.get_mut(&self.key[..]) else {
            observations.insert(self.key[..].into(), vec![vintage]);
            return;
        };
        // The rows of a `cdf` each say on which side of one threshold the truth lies.
        let is_its_vintage =
            |other: &&mut Vintage| (other.time, other.stated) == (vintage.time, vintage.stated);
        match (observed, known.last()) {
            (Observed::Threshold, _) => match known.iter_mut().rfind(is_its_vintage) {
                Some(other) => other.value = other.value.narrowed(vintage.value),
                None => known.push(vintage),
            },
            (_, Some(last)) if *last == vintage => {}
            _ => known.push(vintage),
        }
    }
}

impl Version<'_> {
    /// When a value of the vintage `stated` was in the hub. With no day and no commit it is the newest.
    fn time_of(&self, stated: Option<Date>) -> Time {
        let committed = self.committed.unwrap_or(Time::MAX);
        let Some(start) = stated.map(Date::start) else { return committed };
        let next = self.commits.iter().find(|commit| **commit >= start);
        let soon = next.filter(|commit| commit.since(start) <= COMMIT_LAG);
        committed.min(soon.copied().unwrap_or(start.plus(DAY - 1)))
    }
}

/// A hub that forecasts shares publishes counts. Where nothing was counted there is no share.
fn counts_to_shares(observations: &mut Observations, place: usize) {
    let numbers = &mut observations[Observed::Number as usize];
    let count = |vintage: &Vintage| {
        if let Value::Number(count) = vintage.value { count.get() } else { 0.0 }
    };
    if numbers.values().flatten().any(|vintage| count(vintage).fract() != 0.0) {
        return;
    }
    let whole = |key: &[Word], vintage: &Vintage| {
        let mut key = key.to_vec();
        key[place] = Word::NONE;
        (key, vintage.stated)
    };
    let mut totals = HashMap::<_, f64>::default();
    for (key, vintages) in numbers.iter() {
        vintages
            .iter()
            .for_each(|vintage| *totals.entry(whole(key, vintage)).or_default() += count(vintage));
    }
    numbers.retain(|key, vintages| {
        vintages.retain_mut(|vintage| {
            let total = totals.get(&whole(key, vintage)).copied().unwrap_or_default();
            vintage.value = Value::Number(Number::saturating(count(vintage) / total));
            total > 0.0
        });
        !vintages.is_empty()
    });
}
