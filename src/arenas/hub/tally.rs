//! What is left of the submissions beside their scores: faults, dates and the tags that were seen.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::{
    config::Config,
    deadlines::Dated,
    output::File,
    submission::{Forecasts, Submission},
    words::Word,
};
use crate::{
    arenas::{history::NoHistory, unsigned::Timing},
    board::Name,
    evidence::{Code, Finding},
    grade::timely::Filing,
    inquiry::Options,
    model::text::count,
    score::hub::Output,
};

/// Void forecasts beyond so many in one submission are only counted.
const MAX_VOIDS: usize = 100;

/// Of one submission.
pub(super) struct Read {
    model: Name,
    pub(super) findings: Vec<Finding>,
    seen: Vec<(usize, Word)>,
    outputs: Vec<Output>,
    filings: Vec<Filing>,
    undated: Vec<Word>,
    /// How many forecasts came after their answer, and the id of one.
    after_the_answer: Option<(usize, String)>,
}

/// Of all submissions.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) findings: Vec<Finding>,
    pub(super) filings: Vec<(Name, Filing)>,
    /// The models with a forecast that came or changed after its deadline.
    pub(super) changed: BTreeSet<Name>,
    seen: HashSet<(usize, Word)>,
    outputs: BTreeSet<Output>,
    undated: HashSet<Word>,
}

impl Read {
    pub(super) fn new(submission: &Submission) -> Self {
        Self {
            model: submission.model.clone(),
            findings: Vec::new(),
            seen: Vec::new(),
            outputs: Vec::new(),
            filings: Vec::new(),
            undated: Vec::new(),
            after_the_answer: None,
        }
    }

    pub(super) fn note_file(&mut self, path: &str, file: File) {
        if file.rows == 0 {
            self.findings
                .push(Code::FileUnread.note(format!("{path}: it has a header and no rows")));
        }
        self.outputs
            .extend(Output::ALL.into_iter().filter(|output| file.outputs[*output as usize]));
        self.seen.extend(file.seen);
    }

    pub(super) fn note_voids(&mut self, config: &Config, forecasts: &Forecasts) {
        let mut voids =
            forecasts.iter().filter_map(|(key, forecast)| Some((key, forecast.as_ref().err()?)));
        for (key, why) in voids.by_ref().take(MAX_VOIDS) {
            self.findings.push(
                Code::ForecastVoid.note(why).on(&config.id(&key.task, key.output)).by(&self.model),
            );
        }
        if let Some((_, why)) = voids.next() {
            let message =
                format!("{} more of a file's forecasts are void, such as {why}", 1 + voids.count());
            self.findings.push(Code::ForecastVoid.note(message).by(&self.model));
        }
    }

    pub(super) fn note_dates(&mut self, config: &Config, dated: Dated) {
        let example =
            dated.after_the_answer.iter().map(|key| config.id(&key.task, key.output)).min();
        self.after_the_answer = example.map(|id| (dated.after_the_answer.len(), id));
        self.filings = dated.filings;
        self.undated = dated.undated;
    }
}

impl Tally {
    pub(super) fn of(submissions: Vec<Read>) -> Self {
        let mut tally = Self::default();
        for own in submissions.chunk_by(|a, b| a.model == b.model) {
            let known = || own.iter().filter_map(|read| read.after_the_answer.as_ref());
            if let Some((_, example)) = known().next() {
                let message = format!(
                    "it has {} that met the hub's deadline and came after the hub had the answer, \
                     such as {example}",
                    count(known().map(|(forecasts, _)| forecasts).sum::<usize>(), "forecast")
                );
                tally.filings.push((own[0].model.clone(), Filing::AfterTheAnswer(message)));
            }
        }
        for read in submissions {
            if read.filings.iter().any(|filing| !matches!(filing, Filing::InTime)) {
                tally.changed.insert(read.model.clone());
            }
            tally.findings.extend(read.findings);
            tally
                .filings
                .extend(read.filings.into_iter().map(|filing| (read.model.clone(), filing)));
            tally.seen.extend(read.seen);
            tally.outputs.extend(read.outputs);
            tally.undated.extend(read.undated);
        }
        tally
    }

    /// The values of each tag, whether or not a question with them is kept.
    pub(super) fn tags(&self, config: &Config) -> BTreeMap<String, BTreeSet<String>> {
        let mut tags = BTreeMap::<String, BTreeSet<String>>::new();
        for (place, value) in self.seen.iter().filter(|(_, value)| *value != Word::NONE) {
            tags.entry(config.ids[*place].name.clone())
                .or_default()
                .insert(config.words.text(*value).to_string());
        }
        tags.insert(
            "output_type".into(),
            self.outputs.iter().map(|output| output.name().into()).collect(),
        );
        tags
    }

    pub(super) fn timing(
        self,
        config: &Config,
        no_history: Option<&NoHistory>,
        options: &Options,
    ) -> Timing {
        if let Some(why) = no_history {
            return Timing::without(why);
        }
        let undated =
            self.undated.iter().map(|round| config.words.text(*round)).min().map(|first| {
                format!(
                    "tasks.json gives no deadline for {}, such as {first}",
                    count(self.undated.len(), "round")
                )
            });
        let zone = config.admin.zone_name();
        Timing::Commits {
            filings: self.filings,
            undated,
            zone: zone.into(),
            grace: options.arena.grace(),
        }
    }
}
