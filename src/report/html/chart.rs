//! Line charts. Lines stretch with the page, while text and dots keep their size.

use askama::Template;

use super::scale::{Scale, brief};
use crate::model::text::excerpt;

/// How many lines can be told apart by their dashes. Any further ones are drawn faintly.
const NAMED: usize = 5;
pub(super) const MAX_LINES: usize = 40;
const MAX_POINTS: usize = 200;
/// Up to this many points on a line each get a dot.
const MAX_DOTS: usize = 30;

#[derive(Template)]
#[template(path = "chart.html")]
pub(super) struct Chart {
    title: String,
    x: Axis,
    y: Axis,
    lines: Vec<Line>,
    legend: bool,
}

pub(super) struct Axis {
    scale: Scale,
    ticks: Vec<(f64, String)>,
}

struct Line {
    name: String,
    class: String,
    path: String,
    /// Percent from the left and from the top, and the radius.
    dots: Vec<(f64, f64, f64)>,
}

impl Chart {
    pub(super) fn new(title: &str, x: Axis, y: Axis) -> Self {
        Self { title: excerpt(title, 80), x, y, lines: Vec::new(), legend: false }
    }

    /// Lines in order of importance, with a legend.
    pub(super) fn lines(
        mut self,
        lines: impl IntoIterator<Item = (impl AsRef<str>, Vec<(f64, f64)>)>,
    ) -> Self {
        for (at, (name, points)) in lines.into_iter().take(MAX_LINES).enumerate() {
            let named = at < NAMED;
            let radius = if named && points.len() <= MAX_DOTS { 3.0 } else { 0.0 };
            let class = if named { format!("s{at}") } else { "rest".into() };
            self.add(
                name.as_ref(),
                class,
                points.into_iter().map(|(x, y)| (x, y, radius)).collect(),
            );
        }
        Self { legend: self.lines.len() > 1, ..self }
    }

    /// Points, each with its dot's radius, against the line on which x equals y.
    pub(super) fn against_diagonal(mut self, points: Vec<(f64, f64, f64)>) -> Self {
        self.add("", "s0".into(), points);
        let Scale { low, high } = self.x.scale;
        self.add("", "rest".into(), vec![(low, low, 0.0), (high, high, 0.0)]);
        self
    }

    fn add(&mut self, name: &str, class: String, mut points: Vec<(f64, f64, f64)>) {
        points.retain(|(x, y, _)| x.is_finite() && y.is_finite());
        // From the end, so that thinning keeps the newest point.
        let kept = points.iter().rev().step_by(points.len().div_ceil(MAX_POINTS).max(1));
        let (mut path, mut dots) = (String::new(), Vec::new());
        for &(x, y, radius) in kept {
            let step = if path.is_empty() { 'M' } else { 'L' };
            path.push_str(&format!("{step}{} {}", self.x.scale.at(x), 1000 - self.y.scale.at(y)));
            dots.extend((radius > 0.0).then(|| (self.x.along(x), self.y.down(y), radius)));
        }
        self.lines.push(Line { name: excerpt(name, 60), class, path, dots });
    }
}

impl Axis {
    /// Round numbers that cover the values.
    pub(super) fn numbers(values: impl IntoIterator<Item = f64>) -> Self {
        let (scale, ticks) = Scale::over(values).rounded();
        Self { scale, ticks: ticks.into_iter().map(|tick| (tick, brief(tick))).collect() }
    }

    /// Places in order, of which the first, the last and up to `most` in all get their label.
    pub(super) fn labelled(places: Vec<(f64, String)>, most: usize) -> Self {
        let scale = Scale::over(places.iter().map(|(place, _)| *place));
        let (last, mut ticks) = (places.len().saturating_sub(1), Vec::new());
        let apart = (1000 / most.max(2).saturating_sub(1)) as u16;
        for (at, (place, label)) in places.into_iter().enumerate() {
            let clear = |(before, _): &(f64, _)| {
                (scale.at(*before) + apart * 4 / 5..=1000 - apart * 4 / 5)
                    .contains(&scale.at(place))
            };
            if at == last || ticks.last().is_none_or(clear) {
                ticks.push((place, excerpt(&label, 16)));
            }
        }
        Self { scale, ticks }
    }

    fn along(&self, value: f64) -> f64 {
        f64::from(self.scale.at(value)) / 10.0
    }

    fn down(&self, value: f64) -> f64 {
        f64::from(1000 - self.scale.at(value)) / 10.0
    }
}
