//! A round's definition, its outcome, and the baselines that its lock file fixes.

use super::{forecast, time};
use crate::{
    input::json::Value,
    model::{Answer, Date, Forecast, Number, Shape, Time, forecast::MAX_PARTS, text::excerpt},
    score::{
        Rule,
        baseline::{Baseline, Spread},
    },
};

const CIVIQS_CELLS: &str = "dem ind rep age_18_34 age_35_49 age_50_64 age_65_up race_white race_black \
    race_hispanic race_other edu_noncollege edu_college edu_postgrad male female";

pub(crate) struct Round<'a> {
    pub(crate) id: &'a str,
    pub(crate) definition: &'a Value,
    pub(crate) lock: Time,
    pub(crate) release: Time,
    /// The shape and the loss, or what is unknown about them.
    pub(crate) scoring: Result<(Shape, Rule), String>,
}

impl<'a> Round<'a> {
    pub(crate) fn parse(id: &'a str, definition: &'a Value) -> Result<Self, &'static str> {
        if id.is_empty() || id.contains(['/', '\\']) || id.starts_with('.') {
            return Err("its id is a path, which could lead outside the checkout");
        }
        let lock = time(definition.get("lock_at")).ok_or("lock_at is not a time")?;
        let release = time(definition.get("release_at")).ok_or("release_at is not a time")?;
        Ok(Self { id, definition, lock, release, scoring: scoring(definition) })
    }

    /// The answer in an entry of `resolved.json`, or in a published round's `resolution`.
    pub(crate) fn answer(&self, entry: &Value) -> Option<Answer> {
        let member =
            |names: [&str; 2]| names.into_iter().map(|name| entry.get(name)).find(|v| !v.is_null());
        let number = |value: &Value| Number::new(value.as_f64()?);
        match &self.scoring.as_ref().ok()?.0 {
            Shape::Profile(cells) => {
                let values = member(["values", "outcome"])?;
                let cells =
                    cells.iter().map(|cell| Some((cell.clone(), number(values.get(cell))?)));
                cells.collect::<Option<_>>().map(Answer::Profile)
            }
            Shape::Ranking { .. } => self.items(member(["outcome", "items"])?).map(Answer::Ranking),
            _ => number(entry.get("value")).map(Answer::Number),
        }
    }

    /// A baseline as the arena computes it from the lock file.
    pub(crate) fn baseline(&self, baseline: Baseline, lock_file: &Value) -> Option<Forecast> {
        let of = |points: &Value| {
            let point = |point: &Value| -> Option<(Date, f64)> {
                Some((
                    point.get("date").as_str()?.parse().ok()?,
                    Number::new(point.get("value").as_f64()?)?.get(),
                ))
            };
            let points: Vec<_> = points.as_array()?.iter().map(point).collect::<Option<_>>()?;
            baseline.forecast(&points, self.release.date(), Spread::Ssa)
        };
        match &self.scoring.as_ref().ok()?.0 {
            Shape::Number => {
                let mut histories =
                    ["answer_history", "history"].into_iter().map(|name| lock_file.get(name));
                of(histories
                    .find(|points| points.as_array().is_some_and(|points| !points.is_empty()))?)
                .map(Forecast::Number)
            }
            _ if baseline != Baseline::Persistence => None,
            Shape::Profile(cells) => {
                let histories = lock_file.get("answer_history_by_cell");
                let cells = cells.iter().map(|cell| Some((cell.clone(), of(histories.get(cell))?)));
                cells.collect::<Option<_>>().map(Forecast::Profile)
            }
            _ => self
                .items(lock_file.get("answer_obs").as_array()?.last()?.get("items"))
                .map(Forecast::Ranking),
        }
    }

    /// A whole list in the form in which lists are compared.
    fn items(&self, list: &Value) -> Option<Vec<String>> {
        let (shape @ Shape::Ranking { length, items }, _) = self.scoring.as_ref().ok()? else {
            return None;
        };
        let list =
            strings(list)?.into_iter().take(*length).map(|item| forecast::item(&item, items));
        let list: Vec<String> = list.collect();
        shape.check(&Forecast::Ranking(list.clone())).ok().map(|()| list)
    }
}

pub(super) fn strings(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(|item| item.as_str().map(String::from)).collect()
}

fn scoring(definition: &Value) -> Result<(Shape, Rule), String> {
    let unknown = |field: &str, value: &Value| {
        format!(
            "its {field} is {}",
            excerpt(&super::python::dumps(value, super::python::Form::Raw), 60)
        )
    };
    let (target, cells, ranking) =
        (definition.get("target_type"), definition.get("cells"), definition.get("ranking"));
    match target.as_str() {
        _ if target.is_null() => Ok((Shape::Number, Rule::SsaCrps)),
        Some("continuous_normal") => Ok((Shape::Number, Rule::SsaCrps)),
        Some("profile_energy") if cells.is_null() => {
            let cells =
                CIVIQS_CELLS.split_whitespace().map(|cell| format!("civiqs_net_approval_{cell}"));
            Ok((Shape::Profile(cells.collect()), Rule::Energy))
        }
        Some("profile_energy") => {
            let listed = strings(cells).filter(|cells| (1..=MAX_PARTS).contains(&cells.len()));
            Ok((Shape::Profile(listed.ok_or_else(|| unknown("cells", cells))?), Rule::Energy))
        }
        Some("ranking_list") => {
            let length =
                ranking.get("length").as_f64().filter(|length| (2.0..=50.0).contains(length));
            let length = length.ok_or_else(|| unknown("length", ranking.get("length")))? as usize;
            let p = ranking.get("rbo_p").as_f64().filter(|p| *p > 0.0 && *p < 1.0);
            let (exclusions, items) = (ranking.get("exclusions"), strings(ranking.get("items")));
            match (ranking.get("kind").as_str(), ranking.get("loss").as_str(), p, items) {
                (Some("wiki_top10"), ..)
                    if exclusions.as_str() != Some("main_page_and_namespaces_v1") =>
                {
                    Err(unknown("exclusion rule", exclusions))
                }
                (Some("wiki_top10"), Some("rbo"), Some(p), _) => {
                    Ok((Shape::Ranking { length, items: Vec::new() }, Rule::RankOverlap { p }))
                }
                (Some("trends_basket"), Some("kendall"), _, Some(items)) => {
                    Ok((Shape::Ranking { length, items }, Rule::Kendall))
                }
                (Some("wiki_top10" | "trends_basket"), ..) => {
                    Err(unknown("loss", ranking.get("loss")) + ", or lacks its settings")
                }
                _ => Err(unknown("ranking kind", ranking.get("kind"))),
            }
        }
        _ => Err(unknown("target_type", target)),
    }
}
