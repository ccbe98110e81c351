//! Arenas whose files carry no proofs. Their arithmetic can be checked, and nothing else.

use crate::{
    arenas::{FileError, Tree},
    board::{Board, Style, Tally},
    evidence::{Case, Code},
    grade::{
        Findings, QuestionGrades, authored, blind, complete, extracted, intact,
        scored::{self, Cell},
        timely, unique,
    },
    inquiry::{Options, Report, SeasonInfo},
};

/// An arena's questions, scored.
pub(super) struct Arena {
    pub(super) title: &'static str,
    pub(super) style: Style,
    pub(super) cases: Vec<Case>,
}

impl Arena {
    /// Adds it to a report as the season `name`, with what holds for every such arena.
    pub(super) fn enter(self, name: &str, tree: &Tree, options: &Options, report: &mut Report) {
        let entries = self.cases.iter().flat_map(|case| &case.entries);
        let scored = entries.filter(|entry| entry.loss.is_some()).count();
        report.count(["question", "questions"], self.cases.len() as u64);
        report.count(["loss derived", "losses derived"], scored as u64);
        let unhashed = format!("{name}: nothing shows that these are the original files");
        report.findings.record(intact::checked::<()>(Err(Code::NoProofs.unproven(unhashed))));
        report.findings.record(authored::arenas_word(format!("{name}: no forecast is signed")));
        let unstamped = format!("{name}: nothing shows when a forecast was made");
        // The same holds of every question, so it is said once.
        let grades = QuestionGrades {
            timely: timely::stamped(Err(Code::StampAbsent.unproven(unstamped))),
            blind: blind::unsealed(),
            unique: unique::unrecorded(),
            complete: complete::unrecorded(),
            extracted: extracted::stated(format!(
                "{name}: no answer comes with its source's bytes"
            )),
            scored: scored::by_each_loss(),
        };
        let timely = grades.timely.grade();
        grades.enter(None, &mut report.findings);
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
            let scored = case.entries.iter().any(|entry| entry.loss.is_some());
            report.questions.add(case.annulled.is_some(), scored);
            let case = Case { season: name.into(), timely, ..case };
            report.cases.extend(options.keep.trim(case));
        }
    }
}

/// The board of some scored cases, with everybody under their own name.
pub(super) fn board<'a>(style: Style, cases: impl IntoIterator<Item = &'a Case>) -> Board {
    let mut tally = Tally::new(style);
    // Only a team can make a heat fail, and these arenas have none.
    let heats = cases.into_iter().filter_map(|case| case.heat(&case.field, false).ok());
    heats.for_each(|heat| tally.add(&heat));
    tally.board()
}

/// Reports the files that could not be used. If there were any, says why a published figure that
/// differs is then no accusation.
pub(super) fn unreadable(
    errors: impl IntoIterator<Item = FileError>,
    findings: &mut Findings,
) -> Option<&'static str> {
    let before = findings.list().len();
    errors.into_iter().for_each(|e| findings.add(Code::FileUnreadable.unproven(e.to_string())));
    (findings.list().len() > before).then_some("a file could not be read")
}

/// Grades one published figure, and counts it if it was re-derived.
pub(super) fn compare_cell(cell: &Cell, doubt: Option<&str>, report: &mut Report) {
    let outcome = cell.grade(doubt);
    let names = ["published figure re-derived", "published figures re-derived"];
    report.count(names, outcome.is_proven().into());
    report.findings.record(outcome);
}
