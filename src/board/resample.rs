//! The bootstrap over questions, or over whole rounds of them, which tells a real lead from luck.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Board, Group, Heat, Name, Pool, Style, Sum};

pub(crate) const DEFAULT_SEED: u64 = 0;
pub(super) const LEAD_DRAWS: u64 = 5_000;
/// With fewer, equal entrants would be told apart far more often than one time in twenty.
const LEAST_ROUNDS: usize = 5;
/// Only so many rows from the top are searched for a [`Reversal`].
const MAX_COMPARED: usize = 30;

/// A row's lead over the next one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lead {
    pub(crate) gap: f64,
    /// The central 95% of its draws. `None` if there are too few rounds to say.
    pub(crate) interval: Option<(f64, f64)>,
}

/// Two rows that are in the other order on the questions that both answered.
#[derive(Clone, Debug)]
pub(crate) struct Reversal {
    /// The higher row, then the lower, each with its figure on those questions.
    pub(crate) rows: [(Name, f64); 2],
    pub(crate) questions: usize,
}

impl Lead {
    pub(crate) fn is_tie(self) -> bool {
        self.interval.is_none_or(|(low, _)| low <= 0.0)
    }
}

/// Gives each row but the last its lead. One question is too few to say anything.
pub(crate) fn add_leads(board: &mut Board, heats: &[Heat], seed: u64) {
    if board.questions < 2 {
        return;
    }
    let is_enough = rounds(heats).len() >= least_rounds(heats);
    let draws = figures(board, heats, if is_enough { LEAD_DRAWS } else { 0 }, seed);
    let direction = board.style.direction();
    for row in 1..board.rows.len() {
        let gaps = draws.iter().map(|figures| direction * (figures[row - 1] - figures[row]));
        let gap = direction * (board.rows[row - 1].figure - board.rows[row].figure) + 0.0;
        board.rows[row - 1].lead = Some(Lead { gap, interval: interval(gaps) });
    }
}

/// Where a rule takes each mean over the entrant's own questions: the neighbours, and the leader's
/// rivals, whose order that has turned round.
pub(crate) fn reversals(board: &Board, heats: &[Heat]) -> Vec<Reversal> {
    let parts = Parts::new(board, heats);
    let compared = board.rows.len().min(MAX_COMPARED);
    let pairs = (1..compared).map(|row| [0, row]).chain((2..compared).map(|row| [row - 1, row]));
    let pairs =
        pairs.filter(|pair| pair.iter().any(|row| board.rows[*row].answered < board.questions));
    let reversal = |pair: [usize; 2]| {
        let (figures, questions) = parts.on_shared(pair);
        let is_turned = board.style.direction() * (figures[1] - figures[0]) > 1e-9;
        let rows = [0, 1].map(|side| (board.rows[pair[side]].entrant.clone(), figures[side]));
        (questions > 0 && is_turned).then_some(Reversal { rows, questions })
    };
    pairs.collect::<Vec<_>>().into_par_iter().filter_map(reversal).collect()
}

/// The places in `heats` of each round's questions, by the round's first. Any group is a round here,
/// and a question without one is a round by itself.
pub(super) fn rounds(heats: &[Heat]) -> Vec<Vec<usize>> {
    grouped(heats.iter().map(|heat| heat.group.as_ref()))
}

pub(super) fn least_rounds(heats: &[Heat]) -> usize {
    if heats.iter().any(|heat| matches!(heat.group, Some(Group::Round(_)))) {
        LEAST_ROUNDS
    } else {
        2
    }
}

/// How often each of `count` things is picked in the draw of this number.
pub(super) fn picks(seed: u64, draw: u64, count: usize) -> Vec<f64> {
    let mut generator = SplitMix(SplitMix(seed.wrapping_add(draw)).next());
    let mut times = vec![0.0; count];
    (0..count).for_each(|_| times[generator.below(count)] += 1.0);
    times
}

fn grouped<'a>(rounds: impl Iterator<Item = Option<&'a Group>>) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut places = BTreeMap::new();
    for (place, round) in rounds.enumerate() {
        let group =
            round.map_or(groups.len(), |round| *places.entry(round).or_insert(groups.len()));
        match groups.get_mut(group) {
            Some(known) => known.push(place),
            None => groups.push(vec![place]),
        }
    }
    groups
}

/// The central 95% of the values that are numbers.
pub(crate) fn interval(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    let mut values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    let cut = (values.len() / 40).saturating_sub(1);
    let last = values.len().checked_sub(1)?;
    let mut at = |place: usize| *values.select_nth_unstable_by(place, f64::total_cmp).1 + 0.0;
    Some((at(cut), at(last - cut)))
}

/// For each of `draws` resamples of the rounds, the figure of each row of `board`.
pub(crate) fn figures(board: &Board, heats: &[Heat], draws: u64, seed: u64) -> Vec<Vec<f64>> {
    let (parts, sizes) = Parts::new(board, heats).by_round(heats);
    let draw = |number: u64| {
        let times = picks(seed, number, sizes.len());
        let questions = times.iter().zip(&sizes).map(|(times, size)| *times as usize * size).sum();
        parts.figures(&parts.sums(times), questions)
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

    /// Joins the questions of each round into one, and says how many each had.
    fn by_round(self, heats: &[Heat]) -> (Self, Vec<usize>) {
        let rounds = grouped(self.questions.iter().map(|(place, _)| heats[*place].group.as_ref()));
        let joined = |round: &Vec<usize>| {
            let mut sums = BTreeMap::<usize, Sum>::new();
            for &(slot, sum) in round.iter().flat_map(|question| &self.questions[*question].1) {
                sums.entry(slot).or_default().add(sum, 1.0);
            }
            (self.questions[round[0]].0, Vec::from_iter(sums))
        };
        let questions = rounds.par_iter().map(joined).collect();
        (Self { questions, ..self }, rounds.iter().map(Vec::len).collect())
    }

    /// Two rows' figures on the questions that both answered, and how many those are.
    fn on_shared(&self, rows: [usize; 2]) -> (Vec<f64>, usize) {
        let width = self.pools.len();
        let mut sums = vec![Sum::default(); 2 * width];
        let mut shared = 0;
        for (_, question) in &self.questions {
            let of = |row: usize| {
                question.iter().find(|(slot, _)| (row * width..(row + 1) * width).contains(slot))
            };
            if let [Some(first), Some(second)] = rows.map(of) {
                sums[first.0 % width].add(first.1, 1.0);
                sums[width + second.0 % width].add(second.1, 1.0);
                shared += 1;
            }
        }
        (self.figures(&sums, shared), shared)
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
