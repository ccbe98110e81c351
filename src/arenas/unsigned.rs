//! What holds of every arena whose files carry no proofs. Its arithmetic can be checked, and its git
//! history can attest some dates.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::{FileError, Tree, history::NoHistory};
use crate::{
    board::{Board, Name, Style, Tally},
    evidence::{Case, Code, Finding},
    grade::{
        Findings, Outcome, QuestionGrades, authored, blind, complete, extracted, intact,
        scored::{self, Cell},
        timely::{self, Filing},
        unique,
    },
    inquiry::{Options, Report, SeasonInfo},
    model::{
        Grade,
        text::{count, excerpt},
        time::HOUR,
    },
};

/// An arena's questions, scored.
pub(super) struct Arena {
    /// Without its id.
    pub(super) season: SeasonInfo,
    /// At least those that the caller wants to keep.
    pub(super) cases: Vec<Case>,
    pub(super) counts: Counts,
    pub(super) timing: Timing,
}

pub(super) struct Counts {
    pub(super) questions: u64,
    pub(super) scored: u64,
    pub(super) annulled: u64,
    pub(super) losses: u64,
}

/// What shows when the forecasts were made.
pub(super) enum Timing {
    Nothing,
    /// It is a git checkout whose history cannot be had, for this reason.
    Hidden(String),
    Commits {
        /// For each entrant and round.
        filings: Vec<(Name, Filing)>,
        /// What has no deadline to be held against.
        undated: Option<String>,
        zone: String,
        grace: i64,
    },
}

impl Arena {
    /// For an arena that holds all its questions in memory.
    pub(super) fn of(title: &str, style: Style, cases: Vec<Case>) -> Self {
        let losses =
            |case: &Case| case.entries.iter().filter(|entry| entry.loss.is_some()).count() as u64;
        let counts = Counts {
            questions: cases.len() as u64,
            scored: cases.iter().filter(|case| case.annulled.is_none() && losses(case) > 0).count()
                as u64,
            annulled: cases.iter().filter(|case| case.annulled.is_some()).count() as u64,
            losses: cases.iter().map(losses).sum(),
        };
        let season = SeasonInfo { title: title.into(), style, ..SeasonInfo::default() };
        Self { season, cases, counts, timing: Timing::Nothing }
    }

    /// Adds it to a report as the season `name`.
    pub(super) fn enter(self, name: &str, tree: &Tree, options: &Options, report: &mut Report) {
        let Counts { questions, scored, annulled, losses } = self.counts;
        report.count(["question", "questions"], questions);
        report.count(["loss derived", "losses derived"], losses);
        report.questions.scored += scored;
        report.questions.annulled += annulled;
        report.questions.pending += questions - scored - annulled;
        let unhashed = format!("{name}: nothing shows that these are the original files");
        report.findings.record(intact::checked::<()>(Err(Code::NoProofs.unproven(unhashed))));
        report.findings.record(authored::arenas_word(format!("{name}: no forecast is signed")));
        // The same holds of every question, so it is said once.
        let grades = QuestionGrades {
            timely: self.timing.grade(name, report),
            blind: blind::unsealed(),
            unique: unique::unrecorded(),
            complete: complete::unrecorded(),
            extracted: extracted::stated(format!(
                "{name}: no answer comes with its source's bytes"
            )),
            scored: scored::by_each_loss(),
        };
        grades.enter(None, &mut report.findings);
        if losses == 0 {
            let message = format!("{name}: no forecast has an answer");
            report.findings.add(Code::LedgerEmpty.unproven(message));
        }
        report.trust("whoever gave you the files, for every forecast, answer and date in them");
        report.subject = format!("{} ({})", self.season.title, tree.from);
        report.seasons.push(SeasonInfo { id: name.into(), ..self.season });
        let cases = self.cases.into_par_iter().filter_map(|mut case| {
            case.season = name.into();
            case.timely.get_or_insert(Grade::Unproven);
            if let Some(rescored) = &mut case.rescored {
                rescored.season = name.into();
            }
            options.keep.trim(case)
        });
        report.cases.par_extend(cases);
    }
}

impl Timing {
    pub(super) fn without(why: &NoHistory) -> Self {
        match why {
            NoHistory::NotACheckout => Self::Nothing,
            NoHistory::Shallow | NoHistory::Git(_) => Self::Hidden(why.to_string()),
        }
    }

    /// Records what is the matter with single filings, and gives the outcome for the rest.
    fn grade(self, name: &str, report: &mut Report) -> Outcome {
        let absent = |why: Finding| timely::stamped(Err(why));
        let nothing =
            Code::StampAbsent.unproven(format!("{name}: nothing shows when a forecast was made"));
        let (filings, undated, zone, grace) = match self {
            Self::Nothing => return absent(nothing),
            Self::Hidden(why) => {
                return absent(Code::HistoryAbsent.unproven(format!("{name}: {why}")));
            }
            Self::Commits { filings, undated, zone, grace } => (filings, undated, zone, grace),
        };
        let undated = undated.map(|why| Code::StampAbsent.unproven(format!("{name}: {why}")));
        if filings.is_empty() {
            return absent(undated.unwrap_or(nothing));
        }
        let is_a_round = |filing: &Filing| !matches!(filing, Filing::AfterTheAnswer(_));
        let dated = filings.iter().filter(|(_, filing)| is_a_round(filing)).count();
        report.count(
            ["submission held against its deadline", "submissions held against their deadlines"],
            dated as u64,
        );
        report.trust("the dates of the commits, which whoever hosts the repository can set");
        let mut in_time = 0;
        for (entrant, filing) in filings {
            match timely::filed(filing) {
                None => in_time += 1,
                Some(outcome) => report.findings.record(outcome.by(&entrant)),
            }
        }
        let hours = grace as f64 / HOUR as f64;
        let message = format!(
            "{name}: {in_time} of {} had their present values on the main branch by the deadline \
             in {zone}, with {hours} hours of grace",
            count(dated, "submission")
        );
        timely::by_commits(message).and(undated)
    }
}

/// The model that the auditor named, or else the only one whose name ends in `baseline`.
pub(super) fn baseline<'a>(
    names: impl Iterator<Item = &'a Name>,
    options: &Options,
) -> Result<Option<Name>, FileError> {
    let names: BTreeSet<&Name> = names.collect();
    if let Some(given) = &options.arena.baseline {
        let all: Vec<&str> = names.iter().map(|name| &***name).collect();
        let unknown = || {
            FileError::new(
                "--baseline",
                format!("nobody is named {given}; there are: {}", excerpt(&all.join(", "), 400)),
            )
        };
        return names
            .iter()
            .find(|name| ****name == **given)
            .map(|name| Some((*name).clone()))
            .ok_or_else(unknown);
    }
    let only = |fits: &dyn Fn(&str) -> bool| {
        let mut found = names.iter().filter(|name| fits(name));
        found.next().filter(|_| found.next().is_none()).map(|name| (*name).clone())
    };
    Ok(only(&|name| name.ends_with("-baseline"))
        .or_else(|| only(&|name| name.to_lowercase().ends_with("baseline"))))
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
