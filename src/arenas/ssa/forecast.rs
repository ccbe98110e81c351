//! A forecast file.

use super::definition::strings;
use crate::{
    input::{forecast::distribution, json::Value},
    model::{
        Forecast, Shape,
        forecast::Misfit,
        text::{excerpt, with_capital},
    },
};

/// The forecast in the file of `entrant` for `round`, as the arena would score it.
pub(crate) fn parse(
    file: &Value,
    round: &str,
    entrant: &str,
    shape: &Shape,
) -> Result<Forecast, Misfit> {
    if file.get("round_id").as_str() != Some(round) || file.get("entrant").as_str() != Some(entrant)
    {
        return Err(Misfit("it names another round or entrant than its path does".into()));
    }
    let lacks = |member: &str| Misfit(format!("it has no valid `{member}`"));
    let forecast = match shape {
        Shape::Profile(_) => {
            let cells = file.get("profile").as_object().ok_or_else(|| lacks("profile"))?.iter();
            let cells = cells.map(|(cell, value)| Ok((cell.clone(), distribution(value)?)));
            Forecast::Profile(cells.collect::<Result<_, Misfit>>()?)
        }
        Shape::Ranking { items, .. } => {
            let list = strings(file.get("ranking")).ok_or_else(|| lacks("ranking"))?;
            let list: Vec<String> = list.iter().map(|given| item(given, items)).collect();
            if let Some(title) = list.iter().find(|title| items.is_empty() && is_excluded(title)) {
                return Err(Misfit(format!("\"{}\" is not an article", excerpt(title, 60))));
            }
            Forecast::Ranking(list)
        }
        _ => Forecast::Number(distribution(file.get("topline"))?),
    };
    shape.check(&forecast).map(|()| forecast)
}

/// A file that the arena made to hold a place, and neither scores nor pools.
pub(crate) fn is_placeholder(file: &Value) -> bool {
    file.get("notes").as_str().is_some_and(|notes| notes.starts_with("MOCK"))
}

/// How many members a crowd's note says that it has.
pub(crate) fn crowd_size(file: &Value) -> Option<usize> {
    let (_, after) = file.get("notes").as_str()?.split_once("pool of ")?;
    after.trim_start_matches("the ").split(' ').next()?.parse().ok()
}

/// A basket's own spelling of an item or, without a basket, the form of a Wikipedia title.
pub(super) fn item(given: &str, basket: &[String]) -> String {
    // Python's idea of white space also takes in the four separator controls.
    let space = |c: char| c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c);
    if !basket.is_empty() {
        let folded = |text: &str| text.trim_matches(space).to_lowercase();
        return basket
            .iter()
            .find(|item| folded(item) == folded(given))
            .map_or(given, |item| item)
            .to_owned();
    }
    let joined = given.split(space).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    with_capital(joined.trim_matches('_'))
}

fn is_excluded(title: &str) -> bool {
    let spaces = ["Wikipedia", "Portal", "Help", "File", "Template", "Category", "Draft", "User"];
    let excluded = |space: &str| {
        ["Special", "Talk"].contains(&space)
            || spaces.contains(&space.strip_suffix("_talk").unwrap_or(space))
    };
    title == "Main_Page" || title.split_once(':').is_some_and(|(space, _)| excluded(space))
}
