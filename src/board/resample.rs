//! The bootstrap over questions, which tells a real lead from luck.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Board, Heat, Name, Pool, Style, Sum};

pub(crate) const DEFAULT_SEED: u64 = 0;
const LEAD_DRAWS: u64 = 5_000;

/// A row's lead over the next one, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lead {
    pub(crate) gap: f64,
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl Lead {
    pub(crate) fn is_tie(self) -> bool {
        self.low <= 0.0
    }
}

/// Gives each row but the last its lead. One question is too few to say anything.
pub(crate) fn add_leads(board: &mut Board, heats: &[Heat], seed: u64) {
    if board.questions < 2 {
        return;
    }
    let (draws, direction) = (figures(board, heats, LEAD_DRAWS, seed), board.style.direction());
    for row in 1..board.rows.len() {
        let gaps = draws.iter().map(|figures| direction * (figures[row - 1] - figures[row]));
        let gap = direction * (board.rows[row - 1].figure - board.rows[row].figure) + 0.0;
        board.rows[row - 1].lead = interval(gaps).map(|(low, high)| Lead { gap, low, high });
    }
}

/// The central 95% of the values that are numbers.
pub(crate) fn interval(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    let mut values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    values.sort_unstable_by(f64::total_cmp);
    let cut = (values.len() / 40).saturating_sub(1);
    Some((*values.get(cut)? + 0.0, *values.get(values.len() - 1 - cut)? + 0.0))
}

/// For each of `draws` resamples of the questions, the figure of each row of `board`.
pub(crate) fn figures(board: &Board, heats: &[Heat], draws: u64, seed: u64) -> Vec<Vec<f64>> {
    let parts = Parts::new(board, heats);
    let count = parts.questions.len();
    let draw = |number: u64| {
        let mut generator = SplitMix(SplitMix(seed.wrapping_add(number)).next());
        let mut times = vec![0.0; count];
        (0..count).for_each(|_| times[generator.below(count)] += 1.0);
        parts.figures(&parts.sums(times), count)
    };
    (0..draws).into_par_iter().map(draw).collect()
}

/// For each question that counts, its place in `heats` and each row's figure without it.
pub(crate) fn without_each<'a>(
    board: &Board,
    heats: &'a [Heat],
) -> impl Iterator<Item = (usize, Vec<f64>)> + use<'a> {
    let parts = Parts::new(board, heats);
    let count = parts.questions.len();
    let whole = parts.sums(vec![1.0; count]);
    (0..count).map(move |left_out| {
        let ((place, question), mut sums) = (&parts.questions[left_out], whole.clone());
        question.iter().for_each(|&(slot, sum)| sums[slot].add(sum, -1.0));
        (*place, parts.figures(&sums, count - 1))
    })
}

/// What each question adds to each slot. There is a slot for each row and pool.
struct Parts<'a> {
    style: Style,
    rows: usize,
    pools: Vec<&'a Pool>,
    questions: Vec<(usize, Vec<(usize, Sum)>)>,
}

impl<'a> Parts<'a> {
    fn new(board: &Board, heats: &'a [Heat]) -> Self {
        let style = board.style;
        let counted =
            heats.iter().zip(0..).filter_map(|(h, i)| Some((i, h, style.contributions(h)?)));
        let counted: Vec<_> = counted.collect();
        let mut pools: Vec<&Pool> = counted.iter().map(|(.., (pool, _))| *pool).collect();
        pools.sort();
        pools.dedup();
        let rows: BTreeMap<&Name, usize> = board.rows.iter().map(|r| &r.entrant).zip(0..).collect();
        let mut questions = Vec::new();
        for (place, heat, (pool, sums)) in counted {
            let pool = pools.partition_point(|known| *known < pool);
            let slots =
                heat.scores.iter().map(|s| Some(rows.get(&s.entrant)? * pools.len() + pool));
            let added = slots.zip(sums).filter_map(|(slot, sum)| Some((slot?, sum)));
            questions.push((place, added.collect()));
        }
        Self { style, rows: rows.len(), pools, questions }
    }

    /// The slots' sums when each question counts the given number of times.
    fn sums(&self, times: Vec<f64>) -> Vec<Sum> {
        let mut sums = vec![Sum::default(); self.rows * self.pools.len()];
        for ((_, question), times) in self.questions.iter().zip(times).filter(|(_, t)| *t > 0.0) {
            question.iter().for_each(|&(slot, sum)| sums[slot].add(sum, times));
        }
        sums
    }

    fn figures(&self, sums: &[Sum], questions: usize) -> Vec<f64> {
        let figure = |row: &[Sum]| {
            let by_pool: Vec<_> = self.pools.iter().copied().zip(row.iter().copied()).collect();
            self.style.figure(&by_pool, questions as f64)
        };
        sums.chunks(self.pools.len().max(1)).map(figure).collect()
    }
}

/// SplitMix64: small enough to specify in a line, so that a second verifier gets the same draws.
pub(crate) struct SplitMix(pub(crate) u64);

impl SplitMix {
    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    pub(crate) fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.next()) * count as u128) >> 64) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::{Tally, tests::heat},
        *,
    };

    #[test]
    fn a_narrow_lead_is_a_tie_and_a_steady_one_is_not() {
        let heats: Vec<Heat> =
            (0..41).map(|i| heat(&[("a", f64::from(i % 2)), ("b", 0.5), ("c", 9.0)])).collect();
        let mut board = Tally::of(Style::Pairwise, &heats).board();
        add_leads(&mut board, &heats, DEFAULT_SEED);
        let ties: Vec<_> = board.rows.iter().map(|row| row.lead.map(Lead::is_tie)).collect();
        assert_eq!(ties, [Some(true), Some(false), None]);
    }
}
