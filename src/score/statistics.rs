//! Correlations.

use super::mean;

/// Pearson's r. `None` when either side is constant, as one pair is.
pub(crate) fn pearson(pairs: &[(f64, f64)]) -> Option<f64> {
    let first = pairs.first()?;
    if pairs.iter().all(|pair| pair.0 == first.0) || pairs.iter().all(|pair| pair.1 == first.1) {
        return None;
    }
    let (mean_x, mean_y) = (mean(pairs.iter().map(|p| p.0)), mean(pairs.iter().map(|p| p.1)));
    let (mut xx, mut yy, mut xy) = (0.0, 0.0, 0.0);
    for (x, y) in pairs.iter().map(|(x, y)| (x - mean_x, y - mean_y)) {
        (xx, yy, xy) = (xx + x * x, yy + y * y, xy + x * y);
    }
    Some(xy / (xx * yy).sqrt()).filter(|r| r.is_finite()).map(|r| r.clamp(-1.0, 1.0))
}

/// Pearson's r of the ranks, where equal values share their mean rank.
pub(crate) fn spearman(pairs: &[(f64, f64)]) -> Option<f64> {
    let (x, y) = pairs.iter().copied().unzip();
    pearson(&ranks(x).zip(ranks(y)).collect::<Vec<_>>())
}

fn ranks(values: Vec<f64>) -> impl Iterator<Item = f64> {
    let mut sorted = values.clone();
    sorted.sort_unstable_by(f64::total_cmp);
    values.into_iter().map(move |value| {
        let below = sorted.partition_point(|other| *other < value);
        (below + sorted.partition_point(|other| *other <= value) + 1) as f64 / 2.0
    })
}
