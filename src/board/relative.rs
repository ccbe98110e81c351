//! A hub's relative skill, which compares models that forecast different tasks.

use std::collections::BTreeMap;

use super::{Board, Column, Heat, Name};
use crate::score::mean;

/// Adds `relative_skill`: the geometric mean, over all models that share a task with this one, of
/// the ratio of their losses on the shared tasks. It is divided by the baseline's, if there is one.
pub(crate) fn add_skill<'a>(board: &mut Board, heats: impl IntoIterator<Item = &'a Heat>) {
    let rows: BTreeMap<&Name, usize> = board.rows.iter().map(|r| &r.entrant).zip(0..).collect();
    let count = rows.len();
    // At [i][j], the sum of i's losses on the tasks that j forecast too.
    let mut shared = vec![vec![None; count]; count];
    for heat in heats {
        let present = heat.scores.iter().filter_map(|s| Some((*rows.get(&s.entrant)?, s.loss)));
        let present: Vec<(usize, f64)> = present.collect();
        for &(i, loss) in &present {
            present.iter().for_each(|&(j, _)| *shared[i][j].get_or_insert(0.0) += loss);
        }
    }
    let theta = |i: usize| {
        let ratio = |(own, other): (f64, f64)| if own == other { 1.0 } else { own / other };
        libm::exp(mean(
            (0..count).filter_map(|j| shared[i][j].zip(shared[j][i])).map(ratio).map(libm::log),
        ))
    };
    let scale = baseline(rows.keys().copied()).map_or(1.0, |name| theta(rows[name]));
    for (i, row) in board.rows.iter_mut().enumerate() {
        row.values.insert(1, Some(theta(i) / scale).filter(|skill| skill.is_finite()));
    }
    board.columns.insert(1, Column { name: "relative_skill".into(), places: 3 });
}

/// The one model whose name ends in `-baseline`, as hubs name theirs.
pub(crate) fn baseline<'a>(names: impl Iterator<Item = &'a Name>) -> Option<&'a Name> {
    let mut found = names.filter(|name| name.ends_with("-baseline"));
    found.next().filter(|_| found.next().is_none())
}
