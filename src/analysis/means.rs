//! A personal record's mean loss of each kind, which a hidden miss must not be able to lower.

use std::collections::BTreeMap;

use crate::{board::OwnLoss, evidence::Case, score::mean};

pub(crate) struct Mean {
    pub(crate) loss: OwnLoss,
    /// With each overdue forecast at its worst. `None` if one of them could have had any loss.
    pub(crate) mean: Option<f64>,
    /// Without the overdue ones.
    pub(crate) of_scored: Option<f64>,
    pub(crate) scored: usize,
    pub(crate) overdue: usize,
}

pub(crate) fn of<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Vec<Mean> {
    let mut kinds = BTreeMap::<OwnLoss, (Vec<f64>, usize)>::new();
    for case in cases.into_iter().filter(|case| case.annulled.is_none()) {
        for entry in case.entries.iter().filter(|entry| entry.void || entry.loss.is_some()) {
            let (losses, overdue) = kinds.entry(OwnLoss::of(&case.shape)).or_default();
            match entry.loss.filter(|_| !entry.void) {
                Some(loss) => losses.push(case.rounded(loss)),
                None => *overdue += 1,
            }
        }
    }
    let summed = |(loss, (losses, overdue)): (OwnLoss, (Vec<f64>, usize))| {
        let worst = std::iter::repeat_n(loss.worst(), overdue);
        let all: Option<Vec<f64>> = losses.iter().copied().map(Some).chain(worst).collect();
        let scored = losses.len();
        Mean {
            loss,
            mean: all.map(mean),
            of_scored: (scored > 0).then(|| mean(losses)),
            scored,
            overdue,
        }
    };
    kinds.into_iter().map(summed).collect()
}
