//! A personal record's mean loss of each kind, which a hidden miss must not be able to lower.

use std::collections::BTreeMap;

use crate::{
    board::OwnLoss,
    evidence::{Case, Entry},
    score::mean,
};

pub(crate) struct Mean {
    pub(crate) loss: OwnLoss,
    /// With each overdue forecast at its worst. `None` if one of them could have had any loss, or
    /// if all are withdrawn.
    pub(crate) mean: Option<f64>,
    /// Without the overdue ones.
    pub(crate) of_scored: Option<f64>,
    pub(crate) scored: usize,
    pub(crate) overdue: usize,
    pub(crate) withdrawn: usize,
    /// With the withdrawn ones too: at their loss if a source had answered, and else at their worst.
    pub(crate) with_withdrawn: Option<f64>,
}

/// The losses of one kind. `None` stands for one that has no limit.
#[derive(Default)]
struct Losses {
    scored: Vec<Option<f64>>,
    overdue: Vec<Option<f64>>,
    withdrawn: Vec<Option<f64>>,
}

pub(crate) fn of<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Vec<Mean> {
    let mut kinds = BTreeMap::<OwnLoss, Losses>::new();
    for case in cases {
        let kind = OwnLoss::of(&case.shape);
        for entry in &case.entries {
            let rounded = |loss: Option<f64>| loss.map(|loss| case.rounded(loss));
            let losses = kinds.entry(kind).or_default();
            match &case.annulled {
                Some(annulled) if annulled.discretionary => {
                    losses.withdrawn.push(rounded(had_it_stood(case, entry)).or(kind.worst()));
                }
                None if entry.void => losses.overdue.push(kind.worst()),
                None if entry.loss.is_some() => losses.scored.push(rounded(entry.loss)),
                _ => {}
            }
        }
    }
    let summed = |(loss, Losses { scored, overdue, withdrawn })| Mean {
        loss,
        mean: mean_of(&[&scored, &overdue]),
        of_scored: mean_of(&[&scored]),
        with_withdrawn: mean_of(&[&scored, &overdue, &withdrawn]),
        scored: scored.len(),
        overdue: overdue.len(),
        withdrawn: withdrawn.len(),
    };
    let means = kinds.into_iter().map(summed);
    means.filter(|kind| kind.scored + kind.overdue + kind.withdrawn > 0).collect()
}

/// Only by a source's answer, since a typed one can be changed just before it is withdrawn.
fn had_it_stood(case: &Case, entry: &Entry) -> Option<f64> {
    case.snapshot.as_ref()?;
    case.rule?.loss(&case.shape, entry.forecast.as_ref()?, case.answer.as_ref()?)
}

fn mean_of(lists: &[&[Option<f64>]]) -> Option<f64> {
    let all: Option<Vec<f64>> = lists.concat().into_iter().collect();
    all.filter(|all| !all.is_empty()).map(mean)
}
