//! The files of a site that programs read.

use rayon::prelude::*;
use serde_json::json;

use crate::{
    board::Board,
    evidence::Case,
    model::text::excerpt,
    report::{
        html::{links::Context, questions},
        scores, tables,
    },
    sheet::{Cell, Format, Sheet},
};

#[derive(Clone, Copy)]
pub(super) enum Feed {
    Board,
    Scores(Format),
    Questions(Format),
    Releases(Format),
}

impl Feed {
    pub(super) const ALL: [(&str, Self); 7] = [
        ("board.json", Self::Board),
        ("scores.json", Self::Scores(Format::Json)),
        ("scores.csv", Self::Scores(Format::Csv)),
        ("questions.json", Self::Questions(Format::Json)),
        ("questions.csv", Self::Questions(Format::Csv)),
        ("releases.json", Self::Releases(Format::Json)),
        ("releases.csv", Self::Releases(Format::Csv)),
    ];

    pub(super) fn text(self, context: Context, board: Option<&Board>) -> String {
        let (sheet, format) = match self {
            Self::Scores(format) => return all_scores(&context.report.cases, format),
            Self::Board => {
                let sheet = board.map(|board| tables::board(board, None, Format::Json));
                (sheet.unwrap_or_default(), Format::Json)
            }
            Self::Questions(format) => (all_questions(context), format),
            Self::Releases(format) => (all_releases(context), format),
        };
        sheet.render(format).trim_end().to_owned() + "\n"
    }
}

/// A script and not JSON, since a page that is opened as a file can load only that. Each row has an
/// address, a name, and further words.
pub(super) fn search_index(context: Context) -> String {
    let report = context.report;
    let entrants = context.catalog.entrants.keys().map(|id| {
        let name = context.full_name(id);
        let label = context.label(id);
        let other = name.unwrap_or(if *label == **id { "" } else { id });
        json!([context.entrant(id), label, format!("entrant {}", excerpt(other, 100))])
    });
    let sources = report.sources.iter().map(|source| {
        json!([
            context.source(&source.id),
            source.id,
            format!("source {}", excerpt(&source.url, 100))
        ])
    });
    let cases = report.cases.iter().enumerate().rev().map(|(place, case)| {
        json!([context.question(place), questions::title(case, 200), excerpt(&case.id, 120)])
    });
    let rows: Vec<String> =
        entrants.chain(sources).chain(cases).map(|row| row.to_string()).collect();
    format!("const SEARCH_INDEX = [\n{}\n];\n", rows.join(",\n"))
}

/// A hub has a million, so they are written in parts.
fn all_scores(cases: &[Case], format: Format) -> String {
    let sheets = cases.par_chunks(100).map(|cases| scores::sheet(cases, None));
    if format == Format::Csv {
        return scores::sheet([], None).render(format)
            + &sheets.map(|sheet| sheet.csv_rows()).collect::<String>();
    }
    let parts = sheets.filter(|sheet| !sheet.rows.is_empty()).map(|sheet| {
        let rows = sheet.json().to_string();
        rows[1..rows.len() - 1].to_owned()
    });
    format!("[{}]\n", parts.collect::<Vec<_>>().join(",\n"))
}

fn all_questions(context: Context) -> Sheet {
    let mut sheet = Sheet::new(
        "question season text kind lock release state answer revised_answer page".split(' '),
    );
    for (place, case) in context.report.cases.iter().enumerate() {
        let state = match (&case.annulled, &case.answer) {
            (Some(_), _) => "annulled",
            (None, Some(_)) => "answered",
            (None, None) if questions::is_open(case, context.report.as_of) => "open",
            (None, None) => "waiting",
        };
        let [answer, revised] = [&case.answer, &case.revised]
            .map(|each| each.as_ref().map_or(Cell::Empty, tables::value));
        sheet.rows.push(vec![
            Cell::text(&case.id),
            Cell::text(&case.season),
            Cell::text(&case.text),
            Cell::text(case.shape.name()),
            Cell::maybe(case.lock),
            Cell::maybe(case.release),
            Cell::text(state),
            answer,
            revised,
            Cell::maybe(context.question(place)),
        ]);
    }
    sheet
}

fn all_releases(context: Context) -> Sheet {
    let mut sheet = tables::releases(&[]);
    sheet.header.insert(0, "source".into());
    for source in &context.report.sources {
        let rows = tables::releases(&source.releases).rows.into_iter();
        sheet.rows.extend(rows.map(|row| [vec![Cell::text(&source.id)], row].concat()));
    }
    sheet
}
