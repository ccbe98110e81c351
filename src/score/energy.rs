//! The energy score of a forecast for several numbers at once.

use std::sync::OnceLock;

use super::{crps::quantile, mean};
use crate::model::{Distribution, Hash, forecast::MAX_PARTS};

const POINTS: usize = 400;
/// Sums run in this many lanes whatever the processor offers, so every path gives the same bits.
const LANES: usize = 16;

/// Scores one distribution per cell through a fixed sample of 400 points.
pub(crate) fn of_profile(cells: &[(&Distribution, f64)]) -> f64 {
    static ORDERS: [OnceLock<Vec<usize>>; MAX_PARTS] = [const { OnceLock::new() }; MAX_PARTS];
    let columns = cells.iter().enumerate().map(|(position, (distribution, _))| {
        let column = |order: &[usize]| {
            let level = |rank: usize| (rank as f64 + 0.5) / POINTS as f64;
            order.iter().map(|&rank| quantile(distribution, level(rank))).collect()
        };
        match ORDERS.get(position) {
            Some(cached) => column(cached.get_or_init(|| order(position))),
            None => column(&order(position)),
        }
    });
    let truth: Vec<f64> = cells.iter().map(|cell| cell.1).collect();
    of_sample(&columns.collect::<Vec<_>>(), &truth)
}

/// Scores equally weighted points, given as one column of coordinates per dimension.
pub(crate) fn of_sample(columns: &[Vec<f64>], truth: &[f64]) -> f64 {
    with(pulp::Arch::new(), columns, truth)
}

fn with(arch: pulp::Arch, columns: &[Vec<f64>], truth: &[f64]) -> f64 {
    let count = columns.iter().map(Vec::len).min().unwrap_or(0);
    if count == 0 {
        return f64::NAN;
    }
    let squared = |j: usize| columns.iter().zip(truth).map(move |(x, y)| (x[j] - y) * (x[j] - y));
    let to_truth = mean((0..count).map(|j| squared(j).fold(0.0, |sum, x| sum + x).sqrt()));
    let mut blocks = vec![[0.0; LANES]; count.div_ceil(LANES) * columns.len()];
    for (d, column) in columns.iter().enumerate() {
        for (j, &x) in column.iter().take(count).enumerate() {
            blocks[j / LANES * columns.len() + d][j % LANES] = x;
        }
    }
    let spread = arch.dispatch(Spread { blocks: &blocks, dimensions: columns.len(), count });
    to_truth - spread / (count as f64 * count as f64)
}

/// The sum of the distances between all pairs. Point j adds its distance from each earlier point k
/// to lane k mod 16.
struct Spread<'a> {
    blocks: &'a [[f64; LANES]],
    dimensions: usize,
    count: usize,
}

impl pulp::WithSimd for Spread<'_> {
    type Output = f64;

    // Inlining is what compiles these loops once for each instruction set. The vectors are spelled
    // out, since the compiler's own choice of them is slower and changes between builds. The inner
    // loops index, since `zip` is not inlined without link-time optimisation.
    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) -> f64 {
        let (mut sums, mut point) = ([0.0; LANES], vec![0.0; self.dimensions]);
        for j in 0..self.count {
            for (x, lanes) in point.iter_mut().zip(&self.blocks[j / LANES * self.dimensions..]) {
                *x = lanes[j % LANES];
            }
            let blocks = self.blocks.chunks_exact(self.dimensions).take(j.div_ceil(LANES));
            for (number, block) in blocks.enumerate() {
                let mut distances = [0.0; LANES];
                let squares = S::as_mut_simd_f64s(&mut distances).0;
                for d in 0..self.dimensions {
                    let (x, ys) = (simd.splat_f64s(point[d]), S::as_simd_f64s(&block[d]).0);
                    for v in 0..ys.len() {
                        let gap = simd.sub_f64s(ys[v], x);
                        squares[v] = simd.add_f64s(squares[v], simd.mul_f64s(gap, gap));
                    }
                }
                for square in squares {
                    *square = simd.sqrt_f64s(*square);
                }
                let mut earlier = distances;
                if j - number * LANES < LANES {
                    earlier[j % LANES..].fill(0.0);
                }
                let sums = S::as_mut_simd_f64s(&mut sums).0;
                let earlier = S::as_simd_f64s(&earlier).0;
                for v in 0..earlier.len() {
                    sums[v] = simd.add_f64s(sums[v], earlier[v]);
                }
            }
        }
        sums.iter().fold(0.0, |sum, lane| sum + lane)
    }
}

/// The ranks 0 to 399, shuffled for one cell without any random generator.
fn order(position: usize) -> Vec<usize> {
    let mut ranks: Vec<usize> = (0..POINTS).collect();
    ranks.sort_by_cached_key(|rank| Hash::of(format!("20260811:{position}:{rank}").as_bytes()));
    ranks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_standard_normals_give_the_known_score() {
        let cell = Distribution::normal(0.0, 1.0);
        assert_eq!(order(0)[..5], [94, 118, 18, 78, 252]);
        assert!((of_profile(&[(&cell, 1.0), (&cell, -1.0)]) - 0.9139).abs() < 5e-5);
    }

    #[test]
    fn vector_and_scalar_paths_give_the_same_bits() {
        let column = |d: usize| order(d)[..391].iter().map(|&r| libm::sin(r as f64)).collect();
        let columns: Vec<Vec<f64>> = (0..5).map(column).collect();
        let scalar = with(pulp::Arch::Scalar, &columns, &[0.3; 5]);
        assert_eq!(scalar.to_bits(), of_sample(&columns, &[0.3; 5]).to_bits());
    }
}
