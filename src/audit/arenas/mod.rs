//! Arenas whose files carry no proofs. Their arithmetic can be checked, and nothing else.

pub(super) mod forecastbench;
pub(super) mod hub;
pub(super) mod probabilities;
pub(super) mod societybench;

pub(crate) use societybench::{Missing, Temporal};

use super::{Options, Report, SeasonInfo};
use crate::{
    board::{Board, Style, Tally},
    evidence::{Case, Claim, Code, Findings},
    import::{Figure, FileError, Tree},
    model::{Grade, number::decimal},
};

/// An arena's questions, scored.
pub(super) struct Arena {
    title: &'static str,
    style: Style,
    cases: Vec<Case>,
}

impl Arena {
    /// Adds it to a report as the season `name`, with what holds for every such arena.
    pub(super) fn enter(self, name: &str, tree: &Tree, options: &Options, report: &mut Report) {
        let entries = self.cases.iter().flat_map(|case| &case.entries);
        let scored = entries.filter(|entry| entry.loss.is_some()).count();
        report.count(["question", "questions"], self.cases.len() as u64);
        report.count(["loss derived", "losses derived"], scored as u64);
        for finding in [
            Code::NoProofs
                .unproven(format!("{name}: nothing shows that these are the original files")),
            Code::OperatorSigned.attested(format!("{name}: no forecast is signed")),
            Code::StampAbsent.unproven(format!("{name}: nothing shows when a forecast was made")),
            Code::AnswerAttested
                .attested(format!("{name}: no answer comes with its source's bytes")),
        ] {
            report.findings.add(finding);
        }
        if scored == 0 {
            report
                .findings
                .add(Code::LedgerEmpty.unproven(format!("{name}: no forecast has an answer")));
        }
        report.trust("whoever gave you the files, for every forecast, answer and date in them");
        report.subject = format!("{} ({})", self.title, tree.from);
        let (id, title) = (name.into(), self.title.into());
        report.seasons.push(SeasonInfo { id, title, style: self.style, ..SeasonInfo::default() });
        for case in self.cases {
            let case = Case { season: name.into(), timely: Some(Grade::Unproven), ..case };
            report.cases.extend(options.keep.trim(case));
        }
    }
}

/// The board of some scored cases, with everybody under their own name.
fn board<'a>(style: Style, cases: impl IntoIterator<Item = &'a Case>) -> Board {
    let mut tally = Tally::new(style);
    // Only a team can make a heat fail, and these arenas have none.
    let heats = cases.into_iter().filter_map(|case| case.heat(&case.field, false).ok());
    heats.for_each(|heat| tally.add(&heat));
    tally.board()
}

/// Reports the files that could not be used. If there were any, says why a published figure that
/// differs is then no accusation.
fn unreadable(
    errors: impl IntoIterator<Item = FileError>,
    findings: &mut Findings,
) -> Option<&'static str> {
    let before = findings.list.len();
    errors.into_iter().for_each(|e| findings.add(Code::FileUnreadable.unproven(e.to_string())));
    (findings.list.len() > before).then_some("a file could not be read")
}

/// One published figure beside the derived one.
struct Cell<'a> {
    place: &'a str,
    entrant: &'a str,
    column: &'a str,
    published: Figure,
    derived: f64,
}

impl Cell<'_> {
    fn rounds_to_it(&self) -> bool {
        self.published.steps_from(self.derived) <= 0.500_001
    }

    fn prove(&self, report: &mut Report) {
        report.findings.prove(Claim::Scored, 1);
        report.count(["published figure re-derived", "published figures re-derived"], 1);
    }

    /// Says that the two differ, as a failure only if nothing is in doubt.
    fn dispute(&self, doubt: Option<&str>, report: &mut Report) {
        // A spreadsheet that saves the inputs again keeps about ten digits of them.
        let resaved = (self.published.value - self.derived).abs() <= 1e-7 * self.derived.abs();
        let near = resaved || self.published.steps_from(self.derived) <= 1.000_001;
        let doubt = doubt.or(near.then_some("the figures or their inputs are rounded"));
        let (published, derived) = (decimal(self.published.value), self.derived);
        let Self { place, column, .. } = self;
        let message =
            format!("{place}: {column} is published as {published}, and the files give {derived}");
        report
            .findings
            .add(Code::BoardWrong.failed(message).by(self.entrant).unless_explained_by(doubt));
    }
}
