//! Figures in prose: each match of a regular expression is a row, and each named group a column.

use regex_lite::{Regex, RegexBuilder};

use super::{document::Allowance, marks::SEAM};
use crate::{
    input::{Grid, InputError, Layout},
    model::text::excerpt,
};

/// A search takes time in proportion to both of these.
const MAX_COMPILED: usize = 12 << 10;
const MAX_SEARCHED: usize = 2 << 20;

pub(in crate::source::extract) fn compile(pattern: &str) -> Result<Regex, String> {
    let regex = RegexBuilder::new(pattern).size_limit(MAX_COMPILED).build();
    let regex = regex.map_err(|error| format!("pattern: {}", excerpt(&error.to_string(), 200)))?;
    match (regex.capture_names().flatten().count(), regex.captures_len()) {
        (1.., ..=17) => Ok(regex),
        _ => Err("a pattern has 1 to 16 groups, with names, such as (?<value>[0-9.]+)".into()),
    }
}

/// The first row holds the names of the groups.
pub(super) fn grid(pattern: &str, text: &str, spent: &mut Allowance) -> Result<Grid, InputError> {
    let regex = compile(pattern).map_err(InputError::new)?;
    let names: Vec<&str> = regex.capture_names().flatten().collect();
    let mut grid = Grid::new(Layout { unit: "match", point: true });
    names.iter().try_for_each(|name| grid.push(name, false))?;
    grid.end_row(0);
    let text = text.replace("\r\n", "\n").replace('\u{a0}', " ");
    let whole = pattern.starts_with("(?s)");
    for line in text.split(|c| c == '\n' && !whole) {
        let mut matches = regex.captures_iter(line);
        let mut from = 0;
        loop {
            // A search may run to the end, however early its match is.
            spent.searched += line.len() - from + 1;
            if spent.searched > MAX_SEARCHED {
                let limit = format!(
                    "the pattern would search over {MAX_SEARCHED} bytes, the limit; each match counts the rest of its line, or with (?s) of the text"
                );
                return Err(InputError::new(limit));
            }
            let Some(found) = matches.next() else { break };
            for name in &names {
                let place = found.name(name).map_or(0..0, |group| group.range());
                // A group that stops at a seam keeps it, so that a part of a number is refused.
                let is_cut = !place.is_empty()
                    && (line[..place.start].ends_with(SEAM) || line[place.end..].starts_with(SEAM));
                grid.push(&[&line[place], if is_cut { SEAM } else { "" }].concat(), false)?;
            }
            grid.end_row(grid.height());
            from = found.get(0).map_or(from, |all| all.end());
        }
    }
    Ok(grid)
}
