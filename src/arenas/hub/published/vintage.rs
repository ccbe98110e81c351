//! Which vintage of the truth a table of scores was made with. No table says.

use std::collections::BTreeSet;

use super::{Task, tables::ScoreRow};
use crate::{
    arenas::hub::truth::{Truth, Vintage},
    model::{Answer, Forecast, Shape, Time},
    score::{Rule, hub::Output, mean},
};

/// The truth as it stood at some time, or as the hub has it now.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Chosen {
    AsOf(Time),
    Newest,
    /// The first value of each answer, whenever that came.
    First,
}

/// The latest of the vintages under which the most rows have their published mean WIS. Each row
/// comes with its model's forecasts.
pub(super) fn choose(truth: &Truth, rows: &[(&ScoreRow, Vec<(&Task, &Forecast)>)]) -> Chosen {
    let tasks = rows.iter().flat_map(|(_, forecasts)| forecasts);
    let times = tasks.flat_map(|(task, _)| &task.changes).filter_map(|vintage| vintage.time());
    let times = Vec::from_iter(times.collect::<BTreeSet<Time>>());
    let mut matches = vec![0u32; times.len() + 1];
    let mut first_matches = 0;
    for (row, forecasts) in rows {
        let Some((_, published)) = row.cells.iter().find(|(name, _)| *name == "wis") else {
            continue;
        };
        let on_first = forecasts
            .iter()
            .filter_map(|(task, forecast)| wis(forecast, &truth.answer(Chosen::First.of(task)?)?));
        first_matches += u32::from(published.is_near(mean(on_first)));
        // How the sum of the losses and their count change at each time, and then with the newest.
        let mut steps = vec![(0.0, 0); times.len() + 1];
        for (task, forecast) in forecasts {
            let dated = task.changes.iter().filter_map(|vintage| {
                Some((times.binary_search(&vintage.time()?).ok()?, Some(*vintage)))
            });
            let mut before = None;
            for (place, vintage) in dated.chain([(times.len(), task.newest)]) {
                let answer = vintage.and_then(|vintage| truth.answer(vintage));
                let loss = answer.and_then(|answer| wis(forecast, &answer));
                steps[place].0 += loss.unwrap_or(0.0) - before.unwrap_or(0.0);
                steps[place].1 += i32::from(loss.is_some()) - i32::from(before.is_some());
                before = loss;
            }
        }
        let mut sum = 0.0;
        let mut count = 0;
        for (matches, step) in matches.iter_mut().zip(steps) {
            sum += step.0;
            count += step.1;
            *matches += u32::from(count > 0 && published.is_near(sum / f64::from(count)));
        }
    }
    if matches.iter().all(|matches| *matches < first_matches) {
        return Chosen::First;
    }
    let best = (0..matches.len()).max_by_key(|place| matches[*place]);
    best.and_then(|place| times.get(place)).map_or(Chosen::Newest, |time| Chosen::AsOf(*time))
}

impl Chosen {
    pub(super) fn of<'a>(self, task: &Task<'a>) -> Option<&'a Vintage> {
        match self {
            Self::Newest => task.newest,
            Self::First => task.changes.first().copied(),
            Self::AsOf(time) => task
                .changes
                .iter()
                .rfind(|vintage| vintage.time().is_some_and(|own| own <= time))
                .copied(),
        }
    }
}

fn wis(forecast: &Forecast, answer: &Answer) -> Option<f64> {
    Rule::Hub(Output::Quantile).loss(&Shape::Number, forecast, answer)
}
