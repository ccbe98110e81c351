//! Relative skill, which ranks entrants that answered different questions. Each pair is compared
//! on the questions that both answered, so skipping the hard ones earns nothing.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{
    Board, Column, Heat, Name, Style,
    resample::{self, LEAD_DRAWS, Lead},
};
use crate::score::mean;

pub(crate) const COLUMN: &str = "relative_skill";

/// For each ordered pair of entrants: the first one's losses on the questions that both answered.
#[derive(Clone)]
pub(crate) struct Pairs {
    entrants: usize,
    sums: Vec<f64>,
    counts: Vec<f64>,
}

/// Each entrant's number, and its loss on one question.
type Losses = Vec<(usize, f64)>;

/// Running totals under the entrants' names.
pub(crate) struct Rivals {
    numbers: HashMap<Name, usize>,
    pairs: Pairs,
}

impl Pairs {
    pub(crate) fn new(entrants: usize) -> Self {
        Self {
            entrants,
            sums: vec![0.0; entrants * entrants],
            counts: vec![0.0; entrants * entrants],
        }
    }

    pub(crate) fn add(&mut self, losses: &[(usize, f64)]) {
        for &(own, loss) in losses {
            let row = own * self.entrants..(own + 1) * self.entrants;
            let sums = &mut self.sums[row.clone()];
            let counts = &mut self.counts[row];
            for &(other, _) in losses {
                sums[other] += loss;
                counts[other] += 1.0;
            }
        }
    }

    /// For each entrant, the geometric mean of the ratios of its losses to those of each entrant
    /// that shares a question with it, itself included. NaN for one that meets none of several.
    /// This is what hubs publish, although one ratio with a zero in it decides the whole mean.
    pub(crate) fn plain_skills(&self) -> Vec<f64> {
        self.each_entrant(|_, ratios| ratios)
    }

    /// The same without such ratios, but for an entrant that has lost nothing at all.
    fn skills(&self) -> Vec<f64> {
        self.each_entrant(|loss, mut ratios| {
            ratios.retain(|ratio| loss == 0.0 || (*ratio > 0.0 && ratio.is_finite()));
            ratios
        })
    }

    /// `counted` takes an entrant's whole loss and its ratios, and gives those that count.
    fn each_entrant(&self, counted: impl Fn(f64, Vec<f64>) -> Vec<f64>) -> Vec<f64> {
        let at = |own: usize, other: usize| own * self.entrants + other;
        let present = (0..self.entrants).filter(|own| self.counts[at(*own, *own)] > 0.0).count();
        let skill = |own: usize| {
            let ratio = |other: usize| {
                let (ours, theirs) = (self.sums[at(own, other)], self.sums[at(other, own)]);
                if ours == theirs { 1.0 } else { ours / theirs }
            };
            let met = (0..self.entrants).filter(|other| self.counts[at(own, *other)] > 0.0);
            let ratios = counted(self.sums[at(own, own)], met.map(ratio).collect());
            if ratios.len() == 1 && present > 1 {
                f64::NAN
            } else {
                libm::exp(mean(ratios.into_iter().map(libm::log)))
            }
        };
        (0..self.entrants).map(skill).collect()
    }
}

impl Rivals {
    /// The entrants of a board, numbered by their rows, with no question yet.
    pub(crate) fn on(board: &Board) -> Self {
        Self::named(board.rows.iter().map(|row| &row.entrant))
    }

    pub(crate) fn of(heats: &[&Heat]) -> Self {
        let names: HashSet<&Name> =
            heats.iter().flat_map(|heat| &heat.scores).map(|score| &score.entrant).collect();
        let mut rivals = Self::named(names.into_iter().collect::<BTreeSet<_>>().into_iter());
        heats.iter().for_each(|heat| rivals.add(heat));
        rivals
    }

    pub(crate) fn add(&mut self, heat: &Heat) {
        self.pairs.add(&self.losses(heat));
    }

    /// Ranks a board by relative skill, which gets a column. It is divided by the baseline's, if
    /// that is on the board.
    pub(crate) fn rank(&self, board: &mut Board, baseline: Option<&Name>) {
        let all = self.pairs.skills();
        let skill = |name: &Name| self.numbers.get(name).map_or(f64::NAN, |number| all[*number]);
        let skills: Vec<f64> = board.rows.iter().map(|row| skill(&row.entrant)).collect();
        let scale = baseline.map(skill).filter(|scale| scale.is_normal());
        for ((row, skill), rank) in board.rows.iter_mut().zip(&skills).zip(ranks(&skills)) {
            row.rank = rank;
            row.values
                .insert(1, Some(skill / scale.unwrap_or(1.0)).filter(|skill| skill.is_finite()));
        }
        board.rows.sort_by(|a, b| (a.rank, &a.entrant).cmp(&(b.rank, &b.entrant)));
        board.columns.insert(1, Column { name: COLUMN.into(), places: 3 });
        board.relative =
            Some(super::Relative { baseline: baseline.filter(|_| scale.is_some()).cloned() });
    }

    fn named<'a>(names: impl ExactSizeIterator<Item = &'a Name>) -> Self {
        Self { pairs: Pairs::new(names.len()), numbers: names.cloned().zip(0..).collect() }
    }

    fn losses(&self, heat: &Heat) -> Losses {
        heat.scores
            .iter()
            .filter_map(|score| Some((*self.numbers.get(&score.entrant)?, score.loss)))
            .collect()
    }
}

/// Gives each row its lead over the next in mean loss, on the questions that both answered.
pub(crate) fn add_leads(board: &mut Board, heats: &[Heat], seed: u64) {
    let rivals = Rivals::on(board);
    let rounds = resample::rounds(heats);
    // For each round and each row: the next row's losses less its own, and over how many questions.
    let of_round = |round: &Vec<usize>| {
        let mut gaps = BTreeMap::<usize, (f64, f64)>::new();
        for heat in round {
            let mut losses = rivals.losses(&heats[*heat]);
            losses.sort_unstable_by_key(|(row, _)| *row);
            for two in losses.windows(2).filter(|two| two[0].0 + 1 == two[1].0) {
                let (sum, count) = gaps.entry(two[0].0).or_default();
                *sum += two[1].1 - two[0].1;
                *count += 1.0;
            }
        }
        Vec::from_iter(gaps)
    };
    let gaps: Vec<_> = rounds.par_iter().map(of_round).collect();
    let rows = board.rows.len();
    let means = |times: &[f64]| {
        let mut totals = vec![(0.0, 0.0); rows];
        for (round, times) in gaps.iter().zip(times).filter(|(_, times)| **times > 0.0) {
            for (row, (sum, count)) in round {
                totals[*row].0 += times * sum;
                totals[*row].1 += times * count;
            }
        }
        totals.into_iter().map(|(sum, count)| sum / count).collect::<Vec<f64>>()
    };
    let draws: Vec<Vec<f64>> = (0..LEAD_DRAWS)
        .into_par_iter()
        .map(|draw| means(&resample::picks(seed, draw, gaps.len())))
        .collect();
    let least_rounds = resample::least_rounds(heats);
    let mut shared_rounds = vec![0; rows];
    gaps.iter().flatten().for_each(|(row, _)| shared_rounds[*row] += 1);
    for (row, gap) in
        means(&vec![1.0; gaps.len()]).into_iter().enumerate().filter(|(_, gap)| !gap.is_nan())
    {
        let is_enough = shared_rounds[row] >= least_rounds;
        let interval =
            is_enough.then(|| resample::interval(draws.iter().map(|gaps| gaps[row]))).flatten();
        board.rows[row].lead = Some(Lead { gap: gap + 0.0, interval });
    }
}

/// For each of `draws` resamples of the rounds, the rank of each row of `board`.
pub(crate) fn resampled_ranks(
    board: &Board,
    heats: &[Heat],
    draws: u64,
    seed: u64,
) -> Vec<Vec<usize>> {
    let rivals = Rivals::on(board);
    // Only the pairs that a round has, since most of a long hub's models are in few of them.
    let of_round = |round: &Vec<usize>| {
        let mut pairs = rivals.pairs.clone();
        round.iter().for_each(|heat| pairs.add(&rivals.losses(&heats[*heat])));
        let met = pairs.sums.into_iter().zip(pairs.counts).enumerate();
        met.filter(|(_, (_, count))| *count > 0.0).collect::<Vec<_>>()
    };
    let rounds: Vec<_> = resample::rounds(heats).par_iter().map(of_round).collect();
    let draw = |draw: u64| {
        let mut pairs = rivals.pairs.clone();
        for (round, times) in rounds.iter().zip(resample::picks(seed, draw, rounds.len())) {
            for (pair, (sum, count)) in round.iter().filter(|_| times > 0.0) {
                pairs.sums[*pair] += times * sum;
                pairs.counts[*pair] += times * count;
            }
        }
        ranks(&pairs.skills())
    };
    (0..draws).into_par_iter().map(draw).collect()
}

/// A lower skill is better, as a lower Brier score is.
fn ranks(skills: &[f64]) -> Vec<usize> {
    Style::Brier.ranks(skills)
}
