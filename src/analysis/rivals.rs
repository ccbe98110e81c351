//! Entrants against each other, and the board against an outside table.

use super::{AnalysisError, Outside, Settings, Study};
use crate::{
    score::statistics,
    sheet::{Cell, Sheet},
};

/// Wins, ties and defeats.
#[derive(Clone, Copy, Default)]
struct Record([u64; 3]);

pub(super) fn head_to_head(study: &Study) -> Sheet {
    let count = study.board.rows.len();
    let mut records = vec![vec![Record::default(); count]; count];
    for losses in study.losses() {
        for &(row, own) in &losses {
            let others = losses.iter().filter(|other| other.0 != row);
            others.for_each(|&(other, loss)| records[row][other].add(own, loss));
        }
    }
    let mut sheet = Sheet::new(["entrant", "rival", "won_percent", "wins", "ties", "losses", "n"]);
    for (name, records) in study.names().zip(records) {
        for (rival, record) in study.names().zip(records).filter(|(_, record)| record.size() > 0) {
            let cells = [Cell::text(name), Cell::text(rival), record.share()].into_iter();
            let counts = record.0.into_iter().chain([record.size()]).map(Cell::count);
            sheet.rows.push(cells.chain(counts).collect());
        }
    }
    sheet
}

/// All matchups of each other entrant with the group, pooled.
pub(super) fn versus(study: &Study, settings: &Settings) -> Result<Sheet, AnalysisError> {
    let rivals = group(study, settings)?;
    let mut totals = vec![(Record::default(), 0u32, 0u32); rivals.len()];
    for losses in study.losses() {
        let (group, others): (Vec<_>, Vec<_>) = losses.into_iter().partition(|loss| rivals[loss.0]);
        for (row, own) in others.into_iter().filter(|_| !group.is_empty()) {
            let (record, sweeps, questions) = &mut totals[row];
            group.iter().for_each(|rival| record.add(own, rival.1));
            *sweeps += u32::from(group.iter().all(|rival| own < rival.1));
            *questions += 1;
        }
    }
    let mut sheet = Sheet::new(["entrant", "vs_rivals", "beats_every_rival", "matchups", "n"]);
    for (name, (record, sweeps, count)) in study.names().zip(totals).filter(|(_, t)| t.2 > 0) {
        let sweeps = Cell::number(100.0 * f64::from(sweeps) / f64::from(count), 1);
        let (matchups, count) = (Cell::count(record.size()), Cell::count(count));
        sheet.rows.push(vec![Cell::text(name), record.share(), sweeps, matchups, count]);
    }
    Ok(sheet)
}

/// Positive where a higher value in the table goes with a better place on the board.
pub(super) fn spearman(study: &Study, outside: &Outside) -> Result<Sheet, AnalysisError> {
    let Outside { table, entrant } = outside;
    let ranked = table.rows().filter_map(|row| Some((study.board.row(&row.name(*entrant))?, row)));
    let ranked: Vec<_> = ranked.collect();
    let mut sheet = Sheet::new(["column", "spearman", "n"]);
    for (column, name) in table.header().iter().enumerate().filter(|(at, _)| at != entrant) {
        // A column of text is passed over, but one bad cell among numbers is an error.
        if ranked.iter().all(|(_, row)| !matches!(row.fraction(column), Ok(Some(_)))) {
            continue;
        }
        let mut pairs = Vec::new();
        for (standing, row) in &ranked {
            pairs.extend(row.fraction(column)?.map(|value| (-(standing.rank as f64), value)));
        }
        let rho = Cell::number(statistics::spearman(&pairs), 3);
        sheet.rows.push(vec![Cell::text(name), rho, Cell::count(pairs.len())]);
    }
    if sheet.rows.is_empty() {
        return Err(AnalysisError::Needs("a table with the board's names and a column of numbers"));
    }
    Ok(sheet)
}

/// Whether each row of the board is one of the rivals.
fn group(study: &Study, settings: &Settings) -> Result<Vec<bool>, AnalysisError> {
    if settings.rivals.is_empty() {
        return Err(AnalysisError::Needs(
            "--rivals A,B, --rivals kind=model, or --table FILE --rivals COLUMN=VALUE",
        ));
    }
    let mut group = vec![false; study.board.rows.len()];
    for given in &settings.rivals {
        let names: Vec<_> = match (given.split_once('='), &settings.table) {
            (Some((column, value)), Some(Outside { table, entrant })) => {
                let column = table.find(&[column])?;
                let rows =
                    table.rows().filter(|row| row.name(column) == crate::model::text::name(value));
                rows.map(|row| row.name(*entrant)).collect()
            }
            (Some(("kind", wanted)), None) => {
                let alike = settings.kinds.iter().filter(|(_, kind)| kind.name() == wanted.trim());
                alike.map(|(name, _)| (**name).into()).collect()
            }
            _ => vec![crate::model::text::name(given.trim())],
        };
        let rows = study
            .names()
            .enumerate()
            .filter(|(_, name)| names.iter().any(|given| **given == ***name));
        let rows: Vec<usize> = rows.map(|(row, _)| row).collect();
        if rows.is_empty() {
            return Err(AnalysisError::NoRival(given.clone()));
        }
        rows.into_iter().for_each(|row| group[row] = true);
    }
    Ok(group)
}

impl Record {
    fn add(&mut self, own: f64, rival: f64) {
        self.0[usize::from(own >= rival) + usize::from(own > rival)] += 1;
    }

    fn size(self) -> u64 {
        self.0.iter().sum()
    }

    /// The percentage won, a tie counting half.
    fn share(self) -> Cell {
        Cell::number(100.0 * (self.0[0] as f64 + 0.5 * self.0[1] as f64) / self.size() as f64, 1)
    }
}
