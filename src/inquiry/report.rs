//! The result of an audit, which every form of output draws from.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use serde::Serialize;

use super::Context;
use crate::{
    board::{About, Name, Style},
    evidence::{Case, Claim, Code, Finding},
    grade::{
        Bound, Findings, Policy, complete,
        unused::{Extent, Used},
    },
    log::{Checkpoint, Verifier, conflict::Conflict},
    model::{Forecast, Grade, Id, Time, Verdict},
    record::{Feed, Outcome},
    season::archive::Sighting,
};

/// What an audit found.
pub struct Report {
    pub(crate) kind: Kind,
    /// What was audited: a checkpoint, or a git commit.
    pub(crate) subject: String,
    pub(crate) checkpoint: Option<(Checkpoint, Verifier)>,
    pub(crate) as_of: Time,
    pub(crate) policy: Policy,
    pub(crate) findings: Findings,
    pub(crate) used: Used,
    /// How many of each thing were checked, under a singular and a plural name.
    pub(crate) checked: Vec<([&'static str; 2], u64)>,
    pub(crate) questions: Questions,
    /// Whether some records could not be read, so that the counts may be short.
    pub(crate) is_partial: bool,
    /// How many records a saved state stood in for.
    pub(crate) resumed: u64,
    /// The questions that a panel answers.
    pub(crate) judged: BTreeSet<String>,
    /// How many published losses were re-derived.
    pub(crate) losses: u64,
    pub(crate) trusted: Vec<String>,
    pub(crate) seasons: Vec<SeasonInfo>,
    /// How a ledger's operator describes each account, and what follows from that for each team.
    pub(crate) entrants: BTreeMap<Name, About>,
    /// As much of each question as `Options::keep` asks for, in the order in which boards count them.
    pub(crate) cases: Vec<Case>,
    pub(crate) sources: Vec<SourceReport>,
    pub(crate) items: Vec<Item>,
    pub(crate) stamped: Vec<StampedFile>,
    pub(crate) conflicts: Vec<Conflict>,
    /// For a proof file. It is empty if anything failed, so that nobody quotes a forgery.
    pub(crate) shows: Vec<String>,
    pub(crate) does_not_show: Vec<String>,
    pub(crate) existed_by: Option<Bound>,
    pub(crate) listed: Option<Listed>,
}

/// The questions that the proof of an entrant's season names.
#[derive(Serialize)]
pub(crate) struct Listed {
    pub(crate) proven: Vec<Id>,
    pub(crate) skipped: Vec<Id>,
    pub(crate) unopened: Vec<Id>,
    /// The record of the board that their number was held against.
    pub(crate) board: Option<u64>,
}

/// What a report is about. A verified [`Kind::Conflict`] says the opposite of any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A whole ledger: seasons, an archive or a personal ledger.
    Ledger,
    /// Another arena's files.
    Arena,
    /// The proof of one forecast or item in a ledger.
    LedgerProof,
    /// The proof of a forecast that its entrant stamped alone.
    OwnProof,
    /// The proof of a forecast in the Social Simulation Arena.
    SsaProof,
    /// A whole personal ledger in one file.
    TrackRecord,
    /// Evidence of misconduct: one key signed two histories.
    Conflict,
    /// Files with an OpenTimestamps proof beside each.
    StampedFiles,
    /// The proof of all of an entrant's forecasts in a season.
    EntrantProof,
}

/// How far the questions have come.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Questions {
    pub(crate) scored: u64,
    pub(crate) pending: u64,
    pub(crate) annulled: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SeasonInfo {
    pub(crate) id: String,
    pub(crate) title: String,
    /// What another arena calls itself, where its title says only what kind it is.
    pub(crate) own_name: Option<String>,
    pub(crate) style: Style,
    /// It is a ledger's own, and is not closed.
    pub(crate) takes_entries: bool,
    pub(crate) retire_after_days: Option<u32>,
    /// Accounts that the arena itself has retired, and when.
    pub(crate) retired: BTreeMap<Name, Option<Time>>,
    /// No published rule binds its board, which can thus rank by relative skill.
    pub(crate) is_relative: bool,
    pub(crate) baseline: Option<Name>,
    /// Its forecasts have been held against their deadlines in git.
    pub(crate) is_dated: bool,
    /// The values of its tags, in an arena that does not keep every question.
    pub(crate) tags: BTreeMap<String, BTreeSet<String>>,
}

pub(crate) struct SourceReport {
    pub(crate) id: String,
    pub(crate) url: String,
    /// How many of its bodies are not to be had.
    pub(crate) withheld: usize,
    pub(crate) releases: Vec<Release>,
}

pub(crate) struct Release {
    pub(crate) period: String,
    /// The first value and each revision. Never empty.
    pub(crate) values: Vec<Sighting>,
    /// The time by which the first value is shown to have existed.
    pub(crate) existed_by: Option<Bound>,
}

/// One sealed item of a personal ledger.
pub(crate) struct Item {
    pub(crate) record: u64,
    pub(crate) question: Option<String>,
    pub(crate) release: Option<Time>,
    /// Its name, once revealed.
    pub(crate) name: Option<String>,
    pub(crate) existed_by: Option<Bound>,
    /// How well it is shown to have come before its release.
    pub(crate) timely: Option<Grade>,
    pub(crate) stage: Stage,
    pub(crate) forecast: Option<Forecast>,
    /// The start of a revealed text that is no forecast.
    pub(crate) text: Option<String>,
    pub(crate) feed: Option<Feed>,
    /// Only the item that counts has these two.
    pub(crate) outcome: Option<Outcome>,
    pub(crate) loss: Option<f64>,
}

/// How far an item has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Sealed,
    Revealed,
    /// Its answer is out, and it is kept from being scored.
    Overdue,
    Scored,
    /// It has an outcome, and is no forecast of that.
    Unscored,
    Annulled,
    Replaced,
}

impl Stage {
    pub(crate) const ALL: [Self; 7] = [
        Self::Sealed,
        Self::Revealed,
        Self::Overdue,
        Self::Scored,
        Self::Unscored,
        Self::Annulled,
        Self::Replaced,
    ];

    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// One file among timestamped ones.
pub(crate) struct StampedFile {
    pub(crate) name: String,
    pub(crate) content: Content,
    /// What its proof is for, and the commit that holds those bytes if the folder does not.
    pub(crate) digest: Option<String>,
    pub(crate) commit: Option<String>,
    pub(crate) block: Option<u32>,
    /// By when the stamped bytes are shown to have existed, or why they are not.
    pub(crate) existed_by: Option<Bound>,
    pub(crate) shortfall: Option<Code>,
}

/// How a file stands to its proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Matches,
    /// The proof is for an earlier version, with which the file still starts.
    Grown,
    Changed,
    OtherLineEndings,
    Differs,
    Absent,
    /// The file or its proof is.
    Unreadable,
    NoProof,
}

impl StampedFile {
    pub(crate) fn new(name: &str, content: Content) -> Self {
        Self {
            name: name.into(),
            content,
            digest: None,
            commit: None,
            block: None,
            existed_by: None,
            shortfall: None,
        }
    }
}

impl Content {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Matches => "matches",
            Self::Grown => "grown",
            Self::Changed => "changed",
            Self::OtherLineEndings => "other-line-endings",
            Self::Differs => "differs",
            Self::Absent => "absent",
            Self::Unreadable => "unreadable",
            Self::NoProof => "no-proof",
        }
    }
}

impl Report {
    /// Failed if anything failed; verified only if every claim made reaches its required grade.
    pub fn verdict(&self) -> Verdict {
        self.findings.verdict(&self.policy)
    }

    /// What was checked. Look at this before you act on a verdict.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Which ledger, forecast or key the report is about. It quotes the evidence, so treat it as
    /// untrusted text. It is empty for a proof that failed before it named one.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// What a proof file shows, in words that may quote it. Empty for a whole ledger or arena.
    pub fn shows(&self) -> &[String] {
        &self.shows
    }

    /// What a proof file leaves open, even if it is verified.
    pub fn does_not_show(&self) -> &[String] {
        &self.does_not_show
    }

    /// The grade of a claim, or `None` if it is not made.
    pub fn grade(&self, claim: Claim) -> Option<Grade> {
        self.findings.grade(claim)
    }

    /// Everything that is less than proven.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.list().iter().filter(|finding| finding.code.claim().is_some())
    }

    /// What is worth knowing and changes no grade.
    pub fn notes(&self) -> impl Iterator<Item = &Finding> {
        self.findings.list().iter().filter(|finding| finding.code.claim().is_none())
    }

    pub(crate) fn new(kind: Kind, policy: &Policy, as_of: Time) -> Self {
        Self {
            kind,
            subject: String::new(),
            checkpoint: None,
            as_of,
            policy: policy.clone(),
            findings: Findings::default(),
            used: Used::default(),
            checked: Vec::new(),
            trusted: Vec::new(),
            seasons: Vec::new(),
            entrants: BTreeMap::new(),
            cases: Vec::new(),
            sources: Vec::new(),
            items: Vec::new(),
            stamped: Vec::new(),
            conflicts: Vec::new(),
            shows: Vec::new(),
            does_not_show: Vec::new(),
            existed_by: None,
            listed: None,
            questions: Questions::default(),
            is_partial: false,
            resumed: 0,
            judged: BTreeSet::new(),
            losses: 0,
        }
    }

    /// Whether it is about a personal ledger with no season beside its items.
    pub(crate) fn is_personal(&self) -> bool {
        matches!(self.seasons[..], [SeasonInfo { style: Style::Personal(_), .. }])
    }

    /// Whether a claim is below its required grade, or is required by name and not made.
    pub(crate) fn falls_short(&self, claim: Claim) -> bool {
        self.findings.falls_short(claim, &self.policy)
    }

    /// How many checks ended in each grade.
    pub(crate) fn counts(&self) -> BTreeMap<Grade, u64> {
        let mut counts =
            BTreeMap::from([(Grade::Failed, 0), (Grade::Unproven, 0), (Grade::Attested, 0)]);
        counts.insert(Grade::Proven, self.findings.passed());
        self.findings().for_each(|finding| *counts.entry(finding.grade).or_default() += 1);
        counts
    }

    /// Findings with one cause and grade together, the gravest first and notes last.
    pub(crate) fn groups(&self) -> Vec<Vec<&Finding>> {
        let mut groups: BTreeMap<(Grade, Code), Vec<&Finding>> = BTreeMap::new();
        for finding in self.findings.list() {
            groups.entry((finding.grade, finding.code)).or_default().push(finding);
        }
        groups.into_values().collect()
    }

    pub(crate) fn sort_cases(&mut self) {
        // Cases are large, so their keys are sorted and each case is moved once.
        self.cases.sort_by_cached_key(|case| (case.counted_at(), case.id.clone()));
    }

    pub(crate) fn count(&mut self, names: [&'static str; 2], more: u64) {
        match self.checked.iter_mut().find(|(known, _)| *known == names) {
            Some((_, count)) => *count += more,
            None if more > 0 => self.checked.push((names, more)),
            None => {}
        }
    }

    pub(crate) fn trust(&mut self, line: impl Into<String>) {
        let line = line.into();
        if !self.trusted.contains(&line) {
            self.trusted.push(line);
        }
    }

    pub(crate) fn note_unused(&mut self, extent: Extent) {
        self.findings.add_all(self.used.remainder(&self.policy, extent));
    }

    pub(crate) fn note_unused_files<'a>(&mut self, files: impl Iterator<Item = &'a PathBuf>) {
        let name = |path: &PathBuf| path.file_name().unwrap_or_default().display().to_string();
        let notes =
            files.map(|path| Code::PolicyUnused.note(format!("the withheld file {}", name(path))));
        self.findings.add_all(notes);
    }

    pub(crate) fn note_failed_headers(&mut self, context: &Context) {
        let failures = context.headers.map(|source| source.failures()).unwrap_or_default();
        self.findings.add_all(failures.into_iter().map(|why| Code::HeaderSourceFailed.note(why)));
    }

    pub(crate) fn finish(&mut self, context: &Context) {
        self.findings.add_all(complete::empty(&self.findings));
        let has_seasons = !self.seasons.is_empty() && !self.is_personal();
        self.note_unused(if has_seasons { Extent::Seasons } else { Extent::Other });
        self.note_failed_headers(context);
        let standing = "that each source sent the bytes which its observers logged, and that no \
             answer was out before its declared release";
        if self.kind != Kind::StampedFiles {
            self.trusted.insert(0, standing.into());
        }
        if !self.used.releases.is_empty() {
            let releases = crate::model::text::count(self.used.releases.len(), "release time");
            self.trust(format!(
                "the {releases} that your policy gives in place of the declared ones"
            ));
        }
        if let Some(source) = context.headers {
            self.trust(format!(
                "that {} follows the best Bitcoin chain, most of whose blocks are honestly dated",
                source.describe()
            ));
        }
        self.sort_cases();
        self.findings.sort();
    }
}

impl Kind {
    /// What JSON calls the kind of a proof file.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ledger | Self::LedgerProof => "ledger",
            Self::Arena => "arena",
            Self::OwnProof => "own",
            Self::SsaProof => "ssa",
            Self::EntrantProof => "entrant",
            Self::TrackRecord => "track-record",
            Self::Conflict => "conflict",
            Self::StampedFiles => "stamped-files",
        }
    }
}

impl Questions {
    pub(crate) fn add(&mut self, annulled: bool, scored: bool) {
        match (annulled, scored) {
            (true, _) => self.annulled += 1,
            (false, true) => self.scored += 1,
            (false, false) => self.pending += 1,
        }
    }
}
