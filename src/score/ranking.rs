//! Distances between two ordered lists of distinct items.

/// Rank-biased overlap down to the shorter list's end, scaled so that equal lists give 1.
pub(crate) fn overlap(a: &[String], b: &[String], p: f64) -> f64 {
    let (mut weight, mut shared, mut sum, mut total) = (1.0 - p, 0, 0.0, 0.0);
    for (depth, (x, y)) in a.iter().zip(b).enumerate() {
        shared += usize::from(b[..=depth].contains(x)) + usize::from(a[..depth].contains(y));
        sum += weight * (shared as f64 / (depth + 1) as f64);
        total += weight;
        weight *= p;
    }
    if total > 0.0 { sum / total } else { 0.0 }
}

/// The share of pairs in opposite order. `None` unless both lists hold the same items.
pub(crate) fn kendall(forecast: &[String], truth: &[String]) -> Option<f64> {
    let places = forecast.iter().map(|item| truth.iter().position(|other| other == item));
    let places: Vec<usize> = places.collect::<Option<_>>()?;
    let swapped = |(i, place): (usize, &usize)| places[..i].iter().filter(|p| *p > place).count();
    let discordant: usize = places.iter().enumerate().map(swapped).sum();
    let pairs = places.len() * places.len().saturating_sub(1) / 2;
    (places.len() == truth.len() && pairs > 0).then(|| discordant as f64 / pairs as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(items: &str) -> Vec<String> {
        items.chars().map(String::from).collect()
    }

    #[test]
    fn one_swap_has_the_known_losses() {
        assert!((1.0 - overlap(&list("ACB"), &list("ABC"), 0.9) - 0.166).abs() < 5e-4);
        assert_eq!(kendall(&list("ACB"), &list("ABC")), Some(1.0 / 3.0));
        assert_eq!(kendall(&list("CBA"), &list("ABC")), Some(1.0));
        assert_eq!(kendall(&list("ABD"), &list("ABC")), None);
    }
}
