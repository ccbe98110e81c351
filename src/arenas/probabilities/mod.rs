//! A table of probabilities, with the entrants that follow from it.

mod rows;

use super::unsigned::{self, Arena};
use crate::{
    arenas::{FileError, Tree},
    board::Style,
    evidence::{Case, Code, Entry, Role},
    grade::Findings,
    inquiry::{Options, Report},
    model::{Forecast, Number},
    score::{Rule, binary, crowd, mean},
};

const DERIVED: [&str; 3] = ["crowd", "ensemble", "hybrid"];

pub(super) fn audit(
    tree: &Tree,
    options: &Options,
    report: &mut Report,
) -> Result<Arena, FileError> {
    let mut cases = rows::read(tree)?;
    for case in &mut cases {
        for entry in case.entries.extract_if(.., |entry| entry.forecast.is_none()) {
            let note = Code::ForecastVoid.note("its row has no probability, and is left out");
            report.findings.add(note.on(&case.id).by(&entry.entrant));
        }
        derive(case, &mut report.findings);
        case.rule = Some(Rule::Brier);
        case.score();
    }
    let entrants = cases.iter().flat_map(|case| &case.entries).map(|entry| &entry.entrant);
    let baseline = unsigned::baseline(entrants, options)?;
    let mut arena = Arena::of("A table of probabilities", Style::Brier, cases);
    arena.season.is_relative = true;
    arena.season.baseline = baseline;
    Ok(arena)
}

/// A row under a derived name is scored as filed, checked, and never pooled.
fn derive(case: &mut Case, findings: &mut Findings) {
    let members = case.entries.iter().filter(|entry| !DERIVED.contains(&&*entry.entrant));
    let members: Vec<&Forecast> = members.filter_map(|entry| entry.forecast.as_ref()).collect();
    let members = Some(crowd::probabilities(&members)).filter(|members| !members.is_empty());
    let price = crowd::probabilities(&Vec::from_iter(&case.reference)).pop();
    let derived = [
        price,
        members.as_ref().map(|members| mean(members.iter().copied())),
        price.zip(members).map(|(price, members)| binary::hybrid(price, &members, 0.8)),
    ];
    for (name, p) in DERIVED.into_iter().zip(derived) {
        let Some(p) = p.and_then(Number::new) else { continue };
        match case.entry(name).and_then(|entry| entry.forecast.as_ref()) {
            None => {
                case.entries.push(Entry::new(name, Role::Derived, Some(Forecast::Probability(p))))
            }
            Some(Forecast::Probability(filed)) if (filed.get() - p.get()).abs() > 1e-4 => {
                let message =
                    format!("it is filed as {filed}, and the table's other rows give {p}");
                findings.add(Code::CrowdUncertain.unproven(message).on(&case.id).by(name));
            }
            Some(_) => {}
        }
    }
    let filed = case.entries.iter_mut().filter(|entry| DERIVED.contains(&&*entry.entrant));
    filed.for_each(|entry| entry.role = Role::Derived);
}
