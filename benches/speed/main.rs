//! Prints each figure beside its floor or peer, measured in the same run. `docs/reference/performance.md`
//! has the method. `cargo speed replay state` runs only the rows whose names hold those words.

mod aged;
mod floor;
mod hub;
mod intake;
mod ledger;
mod limits;
mod measure;
mod peers;
mod site;
mod solo;
mod workbook;

use std::process::ExitCode;

type Rows = fn() -> anyhow::Result<()>;

const ROWS: [(&str, Rows); 17] = [
    // These two first, while this process is still small.
    ("aged-poll", aged::poll),
    ("limits", limits::limits),
    ("replay-sealed", ledger::sealed),
    ("replay-quick", ledger::quick),
    ("replay-open", ledger::open),
    ("state", ledger::state),
    ("append-prove", ledger::append_and_prove),
    ("solo", solo::seal),
    ("site", site::site),
    ("serve", intake::serve),
    ("aged-requests", aged::requests),
    ("aged-report", aged::report),
    ("hub", hub::board),
    ("energy", peers::energy),
    ("workbook", workbook::read),
    ("ots", peers::ots),
    ("hints", peers::hints),
];

/// A missed target is a result. Only a row that could not be measured is an error.
fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some((aged::MAKE_FEED, arguments)) = words.split_first().map(|(a, b)| (a.as_str(), b)) {
        let made = aged::make_feed(arguments).inspect_err(|error| eprintln!("{error:#}"));
        return if made.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    if let Some(word) = words.iter().find(|word| !ROWS.iter().any(|row| row.0.contains(*word))) {
        eprintln!("no row is called {word}; there are {}", ROWS.map(|row| row.0).join(", "));
        return ExitCode::FAILURE;
    }
    measure::heading();
    let mut status = ExitCode::SUCCESS;
    for (name, rows) in ROWS {
        if (words.is_empty() || words.iter().any(|word| name.contains(word)))
            && let Err(error) = rows()
        {
            println!("{name}: NOT MEASURED: {error:#}");
            status = ExitCode::FAILURE;
        }
    }
    status
}
