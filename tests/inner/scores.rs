//! The scoring functions against other libraries' values, and against those in `specs/scoring.md`.

use serde_json::Value;

use super::support::data;
use crate::{
    board::resample::SplitMix,
    model::{Answer, Distribution, Forecast, Quantiles, Shape, number::round},
    score::{
        Rule,
        baseline::{Baseline, Spread},
        binary, crps, energy,
        hub::{self, Output},
        ranking, statistics,
    },
};

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
}

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().unwrap().iter().map(number).collect()
}

fn close(ours: f64, theirs: f64) -> bool {
    let near = theirs.is_finite() && (ours - theirs).abs() <= 1e-12 * theirs.abs() + 1e-15;
    near || ours == theirs || (ours.is_nan() && theirs.is_nan())
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn every_outside_vector_matches() {
    type Check = (&'static str, &'static str, fn(&Value) -> f64);
    let checks: [Check; 11] = [
        ("brier", "scoringrules", |c| binary::brier(number(&c["p"]), number(&c["outcome"]))),
        ("log-score", "exact", |c| binary::log_score(number(&c["p"]), c["outcome"] == 1)),
        ("log-score", "clamped_1e_6", |c| binary::log_loss(number(&c["p"]), c["outcome"] == 1)),
        ("crps-normal", "exact", |c| {
            crps::normal(number(&c["mean"]), number(&c["sd"]), number(&c["obs"]))
        }),
        ("crps-ensemble", "exact", |c| crps::samples(&numbers(&c["samples"]), number(&c["obs"]))),
        ("pinball", "scoringrules", |c| {
            crps::pinball(number(&c["level"]), number(&c["quantile"]), number(&c["obs"]))
        }),
        ("wis", "wis", |c| {
            let pairs = numbers(&c["levels"]).into_iter().zip(numbers(&c["quantiles"]));
            crps::twice_mean_pinball(pairs, number(&c["obs"]))
        }),
        ("rps", "scoringrules", |c| {
            hub::rps(numbers(&c["probs"]).into_iter(), number(&c["outcome_index"]) as usize)
        }),
        ("energy-score", "scoringrules", |c| {
            let points: Vec<_> = c["samples"].as_array().unwrap().iter().map(numbers).collect();
            let column = |d: usize| points.iter().map(|point| point[d]).collect();
            energy::of_sample(
                &(0..points[0].len()).map(column).collect::<Vec<_>>(),
                &numbers(&c["obs"]),
            )
        }),
        ("rbo", "truncated_normalised", |c| {
            let list = |name: &str| {
                c[name].as_array().unwrap().iter().map(Value::to_string).collect::<Vec<_>>()
            };
            ranking::overlap(&list("a"), &list("b"), number(&c["p"]))
        }),
        ("spearman", "scipy", |c| {
            let pairs: Vec<_> = numbers(&c["x"]).into_iter().zip(numbers(&c["y"])).collect();
            statistics::spearman(&pairs).unwrap_or(f64::NAN)
        }),
    ];
    let mut count = 0;
    for file in std::fs::read_dir(data("score-vectors")).unwrap().map(|file| file.unwrap().path()) {
        let Ok(json) = serde_json::from_slice::<Value>(&std::fs::read(&file).unwrap()) else {
            continue;
        };
        for case in json["cases"].as_array().unwrap() {
            let ran =
                checks.iter().filter(|check| json["rule"] == check.0).map(|(rule, field, ours)| {
                    assert!(
                        close(ours(case), number(&case[field])),
                        "{rule}: {} for {case}",
                        ours(case)
                    )
                });
            count += ran.collect::<Vec<()>>().len().min(1);
        }
    }
    assert_eq!(count, 404);
}

#[test]
fn the_vectors_in_the_specification_hold() {
    let spec = include_str!("../../specs/scoring.md").split("## Test vectors").nth(1).unwrap();
    let day = |text: &str| text.parse().unwrap();
    let history = [("2026-01-01", 10.0), ("2026-01-08", 12.0), ("2026-01-15", 11.0)]
        .map(|(d, y)| (day(d), y));
    let mut count = 0;
    for line in spec.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<&str> = line.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
        let (name, expected) = (cells[1], cells[4]);
        let baseline = Baseline::ALL.into_iter().find(|baseline| baseline.name() == name);
        let ours = if let Some(baseline) = baseline {
            let Some(Distribution::Normal { mean, sd }) =
                baseline.forecast(&history, day(cells[3]), Spread::Scaled)
            else {
                panic!("{line}")
            };
            format!("{:.9}, {:.9}", mean.get(), sd.get())
        } else if name == "hybrid" {
            let members: Vec<f64> = serde_json::from_str(cells[2]).unwrap();
            format!("{:.9}", binary::hybrid(cells[3].parse().unwrap(), &members, 0.8))
        } else if name == "round" {
            round(cells[2].parse().unwrap(), cells[3].parse().unwrap()).to_string()
        } else if name == "draw" {
            let mut generator = SplitMix(SplitMix(cells[2].parse().unwrap()).next());
            let size = cells[3].parse().unwrap();
            (0..size).map(|_| generator.below(size).to_string()).collect::<Vec<_>>().join(" ")
        } else {
            let wis = (name == "wis-v1").then_some(Rule::Hub(Output::Quantile));
            let rule = wis.or(Rule::named(name, Some(day("2026-01-01")))).unwrap();
            let forecast: Forecast = serde_json::from_str(cells[2]).unwrap();
            let answer: Answer = serde_json::from_str(cells[3]).unwrap();
            let shape = Shape::Profile(vec!["a".into(), "b".into()]);
            format!("{:.9}", rule.loss(&shape, &forecast, &answer).unwrap())
        };
        assert_eq!(ours, expected, "{line}");
        count += 1;
    }
    assert_eq!(count, 20);
}

#[test]
fn no_record_can_name_what_only_foreign_arenas_have() {
    for name in ["MeanOfMeans", "Hub", "wis-v1", "log-score-v1"] {
        assert!(crate::board::Style::named(name).is_none() && Rule::named(name, None).is_none());
    }
    assert_eq!(Rule::named("brier-v1", None), Some(Rule::Brier));
    assert!(serde_json::from_str::<Forecast>(r#"{"hub":{"Point":"1"}}"#).is_err());
    assert!(Quantiles::new([(0.0, 1.0)]).is_err() && Quantiles::new([(1.0, 1.0)]).is_err());
}
