//! Boards, releases and stamped files as sheets.

use serde_json::{Map, json};

use crate::{
    board::Board,
    grade::Bound,
    inquiry::{Release, StampedFile},
    model::{Answer, text::excerpt},
    season::sighting::{Sighting, revisions},
    sheet::{Cell, Format, Sheet},
};

/// The board's own columns, then each row's lead over the next. With `before`, also how each rank
/// differs from that board's. A table for people has the interval in one column.
pub(crate) fn board(board: &Board, before: Option<&Board>, format: Format) -> Sheet {
    let compact = format == Format::Table;
    let gap: &[&str] = if compact {
        &["lead over next (95% interval)"]
    } else {
        &["lead", "lead_low", "lead_high", "tie_with_next"]
    };
    let columns = board.columns.iter().map(|column| column.name.as_str());
    let moved = before.map(|_| ["was", "moved"]).into_iter().flatten();
    let mut sheet = Sheet::new(
        ["rank", "entrant"].into_iter().chain(columns).chain(moved).chain(gap.iter().copied()),
    );
    let places = board.places();
    for row in &board.rows {
        let mut cells = vec![Cell::count(row.rank), Cell::text(&row.entrant)];
        cells.extend(
            row.values
                .iter()
                .zip(&board.columns)
                .map(|(value, column)| Cell::number(*value, column.places)),
        );
        if let Some(before) = before {
            let was = before
                .rows
                .iter()
                .find(|other| other.entrant == row.entrant)
                .map(|other| other.rank as f64);
            cells.extend([
                Cell::number(was, 0),
                Cell::number(was.map(|was| was - row.rank as f64), 0),
            ]);
        }
        let lead = row.lead;
        if compact {
            let is_last = board.rows.last().is_some_and(|last| last.entrant == row.entrant);
            let apart =
                (board.relative.is_some() && !is_last).then(|| "no question in common".into());
            cells.push(Cell::maybe(
                lead.map(|lead| {
                    let Some((low, high)) = lead.interval else {
                        return format!("{:.places$} (too few rounds to tell)", lead.gap);
                    };
                    let tie = match lead.is_tie() {
                        true if high < 0.0 => " behind",
                        true => " tie",
                        false => "",
                    };
                    format!("{:.places$} ({low:+.places$} to {high:+.places$}){tie}", lead.gap)
                })
                .or(apart),
            ));
        } else {
            let (low, high) = lead.and_then(|lead| lead.interval).unzip();
            cells.extend(
                [lead.map(|lead| lead.gap), low, high].map(|value| Cell::number(value, places)),
            );
            let tie = lead.filter(|lead| lead.interval.is_some()).map(|lead| lead.is_tie());
            cells
                .push(tie.map_or(Cell::Empty, |tie| Cell::Structured(tie.to_string(), tie.into())));
        }
        sheet.rows.push(cells);
    }
    describe(&mut sheet, board, format);
    sheet
}

/// Adds the entrants' names, kinds and links, where any has one. For programs they come last, so
/// that no other column moves.
fn describe(sheet: &mut Sheet, board: &Board, format: Format) {
    let about = || board.rows.iter().map(|row| &row.about);
    // The CSV of a ledger of the first release, which has names alone, keeps its columns.
    if format == Format::Csv && about().all(|each| each.kind.is_none() && each.link.is_none()) {
        return;
    }
    let compact = format == Format::Table;
    let short = |text: &String| if compact { excerpt(text, 40) } else { text.clone() };
    let columns: [(_, Vec<Cell>); 3] = [
        ("name", about().map(|each| Cell::maybe(each.name.as_ref().map(short))).collect()),
        ("kind", about().map(|each| Cell::maybe(each.kind)).collect()),
        ("link", about().map(|each| Cell::maybe(each.link.as_ref())).collect()),
    ];
    let filled =
        columns.into_iter().filter(|(_, cells)| cells.iter().any(|cell| *cell != Cell::Empty));
    for (beside_id, (name, cells)) in (2..).zip(filled) {
        let place = if compact && name != "link" { beside_id } else { sheet.header.len() };
        sheet.header.insert(place, name.into());
        sheet.rows.iter_mut().zip(cells).for_each(|(row, cell)| row.insert(place, cell));
    }
}

/// Each file with its proof's block. `existed_by` is of the stamped bytes, whatever the file holds now.
pub(crate) fn stamped<'a>(files: impl IntoIterator<Item = &'a StampedFile>) -> Sheet {
    let mut sheet =
        Sheet::new(["file", "content", "commit", "block", "existed_by", "timing", "digest"]);
    for file in files {
        let timing = file.shortfall.map(|why| why.name().to_owned());
        sheet.rows.push(vec![
            Cell::text(&file.name),
            Cell::text(file.content.name()),
            file.commit
                .as_ref()
                .map_or(Cell::Empty, |id| Cell::Structured(format!("{id:.10}"), json!(id))),
            file.block.map_or(Cell::Empty, Cell::count),
            Cell::maybe(file.existed_by.as_ref().map(|bound| bound.time)),
            Cell::maybe(timing.or(file.existed_by.as_ref().map(|bound| bound.grade().to_string()))),
            Cell::maybe(file.digest.as_ref()),
        ]);
    }
    sheet
}

/// Each period's first and latest value.
pub(crate) fn releases(releases: &[Release]) -> Sheet {
    let mut sheet = Sheet::new(
        "period first_value latest_value first_seen last_without revisions method \
         record existed_by timing release first_flag latest_flag"
            .split(' '),
    );
    for release in releases {
        let (Some(first), Some(latest)) = (release.values.first(), release.values.last()) else {
            continue;
        };
        let cells = [
            Cell::text(&release.period),
            value(&first.value),
            value(&latest.value),
            Cell::text(first.seen),
            Cell::maybe(first.absent_at),
        ];
        let origin = [
            Cell::count(revisions(&release.values).count()),
            Cell::text(first.method.name()),
            Cell::count(first.index),
        ];
        let marks = [Cell::text(first.arrival.name()), flags(first), flags(latest)];
        let timing = bound(release.existed_by.as_ref());
        sheet.rows.push(cells.into_iter().chain(origin).chain(timing).chain(marks).collect());
    }
    sheet
}

/// Every value that each period has had.
pub(crate) fn vintages(releases: &[Release]) -> Sheet {
    let mut sheet = Sheet::new([
        "period",
        "value",
        "first_seen",
        "last_seen",
        "vintage",
        "method",
        "record",
        "flag",
    ]);
    for release in releases {
        let row = |(vintage, each): (usize, &Sighting)| {
            let times = [Cell::text(each.seen), Cell::text(each.until), Cell::count(vintage + 1)];
            let origin = [Cell::text(each.method.name()), Cell::count(each.index), flags(each)];
            [Cell::text(&release.period), value(&each.value)]
                .into_iter()
                .chain(times)
                .chain(origin)
                .collect()
        };
        sheet.rows.extend(release.values.iter().enumerate().map(row));
    }
    sheet
}

pub(crate) fn value(answer: &Answer) -> Cell {
    match answer {
        Answer::Number(number) => Cell::Number(number.get(), None),
        Answer::Profile(cells) => {
            let cells = cells.iter().map(|(name, value)| (name.clone(), json!(value.get())));
            Cell::Structured(answer.to_string(), cells.collect::<Map<_, _>>().into())
        }
        Answer::Ranking(items) => Cell::Structured(answer.to_string(), json!(items)),
        other => Cell::text(other),
    }
}

fn flags(sighting: &Sighting) -> Cell {
    Cell::maybe(Some(&sighting.flags).filter(|flags| !flags.is_empty()))
}

fn bound(bound: Option<&Bound>) -> [Cell; 2] {
    [
        Cell::maybe(bound.map(|bound| bound.time)),
        Cell::text(bound.map_or(crate::Grade::Unproven, Bound::grade)),
    ]
}
