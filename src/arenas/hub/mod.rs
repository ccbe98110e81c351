//! A forecast hub in the hubverse layout. Each task and type of output is a question, scored on the
//! first release of its truth.
//!
//! The truth is read first. The submissions are then read on all cores, and each forecast is dated,
//! scored and dropped, so that memory grows with the number of scores and not of rows.

mod cells;
mod config;
mod deadlines;
mod forecast;
mod listing;
mod output;
mod published;
mod questions;
mod scores;
mod submission;
mod tally;
mod truth;
mod wanted;
mod words;

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

pub(super) use self::listing::{files, is_hub};
use self::{
    config::Config,
    deadlines::Dater,
    published::{Evidence, Published},
    questions::{Gathering, MAX_QUESTIONS},
    scores::Scorer,
    submission::{Forecasts, Reader, Submission},
    tally::{Read, Tally},
    truth::Truth,
    wanted::Wanted,
    words::Word,
};
use super::{
    FileError, Tree,
    history::{History, NoHistory},
    unsigned::{self, Arena},
};
use crate::{
    board::{Name, Style},
    evidence::Code,
    inquiry::{Filter, Options, Report, SeasonInfo},
    model::{Time, text::count},
    score::hub::Output,
};

/// Ten times those of the largest real hub, whose files hold samples.
const MAX_ROWS: u64 = 10_000_000_000;

struct Hub<'a> {
    tree: &'a Tree,
    history: Option<&'a History>,
    scorer: Scorer<'a>,
    wanted: Wanted,
    questions: Gathering,
    rows: AtomicU64,
}

pub(super) fn audit(
    tree: &Tree,
    options: &Options,
    report: &mut Report,
) -> Result<Arena, FileError> {
    let history = tree.history(options.now);
    let past = history.as_ref().ok();
    let mut of_settings = Vec::new();
    let config = Config::read(tree, past, options.arena.grace(), &mut of_settings)?;
    let mut findings = listing::unread(tree, past, &config.admin.output_folder);
    findings.extend(of_settings);
    let published = Published::read(tree, &config, &options.arena, &mut findings)?;
    // A published mean needs all its tasks, whichever the caller wants to see.
    let everything = Filter::default();
    let wanted =
        Wanted::new(&config, if published.is_empty() { &options.filter } else { &everything });
    let submissions = submission::all(tree, &config, past, &wanted)?;
    let forecast = || forecast_targets(tree, &config, &submissions, &options.filter);
    let truth = Truth::read(
        tree,
        &config,
        past,
        options.arena.target_date.as_ref(),
        &forecast,
        &mut findings,
    )?;

    let mut models: Vec<Name> =
        submissions.iter().map(|submission| submission.model.clone()).collect();
    models.dedup();
    let filing = submissions.iter().filter(|submission| !submission.files.is_empty());
    let baseline = unsigned::baseline(filing.map(|submission| &submission.model), options)?;
    let scorer = Scorer { config: &config, truth: &truth, options, published: &published, models };
    let hub = Hub {
        tree,
        history: past,
        scorer,
        wanted,
        questions: Gathering::default(),
        rows: 0.into(),
    };
    let progress = crate::progress::bar(submissions.len() as u64, "files");
    let read =
        submissions.par_iter().map(|submission| hub.read(submission)).inspect(|_| progress.inc(1));
    let mut tally = Tally::of(read.collect::<Result<Vec<Read>, FileError>>()?);
    drop(progress);

    let mut questions = hub.questions.close();
    findings.append(&mut tally.findings);
    findings.extend(questions.repeats(&hub.scorer));
    let is_partial = findings.iter().any(|finding| finding.code == Code::FileUnreadable);
    report.findings.add_all(findings);
    let evidence = Evidence {
        config: &config,
        truth: &truth,
        baseline: baseline.as_ref(),
        changed: &tally.changed,
        doubt: match &history {
            _ if is_partial => Some("a file could not be read"),
            Err(NoHistory::Shallow | NoHistory::Git(_)) => {
                Some("this clone hides whether the forecasts were changed")
            }
            Ok(_) | Err(NoHistory::NotACheckout) => None,
        },
    };
    published.compare(&questions.take_forecasts(&hub.scorer), &evidence, report);

    let totals = questions.totals(&config, &truth);
    if let Some((id, file)) = totals.unclear.iter().min() {
        report.findings.add(Code::TruthUnjoined.unproven(format!(
            "for {}, one vintage of the truth has two values, and neither is used; such as {id} in {file}",
            count(totals.unclear.len(), "question")
        )));
    }
    if totals.revised > 0 {
        let revised = count(totals.revised, "question");
        report.findings.add(
            Code::AnswerRevised
                .note(format!("the truth of {revised} was revised; see `board --revised`")),
        );
    }
    report.count(["row read", "rows read"], hub.rows.into_inner());
    report.count(["row of truth for no task", "rows of truth for no task"], truth.unasked);
    report.count(["question without truth", "questions without truth"], totals.without_truth);
    report.trust("that the oldest value of each answer in the hub's truth is its first release");
    if truth.gives_shares {
        report.trust("that a share of the oracle's counts is the truth of a share; the hub's own score is not derived");
    }
    let season = SeasonInfo {
        title: "A hubverse hub".into(),
        own_name: config.admin.name.clone(),
        style: Style::Hub(Output::Quantile),
        tags: tally.tags(&config),
        is_relative: true,
        is_dated: !tally.filings.is_empty(),
        baseline: baseline.clone(),
        ..SeasonInfo::default()
    };
    Ok(Arena {
        season,
        cases: questions.into_cases(&hub.scorer, baseline.as_ref()),
        counts: unsigned::Counts {
            questions: totals.questions,
            scored: totals.scored,
            annulled: 0,
            losses: totals.losses,
        },
        timing: tally.timing(&config, history.as_ref().err(), options),
    })
}

impl Hub<'_> {
    fn read(&self, submission: &Submission) -> Result<Read, FileError> {
        let Scorer { config, options, .. } = self.scorer;
        let timeline = self.history.map(|history| (history, submission.timeline(history)));
        let last_change = timeline.as_ref().and_then(|(_, timeline)| timeline.states().last());
        let changed = last_change.map_or(Time::MAX, |state| state.commit.time);
        let reader = Reader { config, wanted: &self.wanted, round: submission.round, changed };

        let mut read = Read::new(submission);
        let mut forecasts = Forecasts::default();
        let mut blobs = Vec::new();
        let mut unread = None;
        for &path in &submission.files {
            let bytes = self.tree.present(path);
            let both = self.history.zip(bytes.as_ref().ok());
            blobs.push(both.and_then(|(history, bytes)| history.committed(path, bytes)));
            match bytes.and_then(|bytes| output::read(path, bytes, config, &self.wanted)) {
                Ok(file) => {
                    self.rows.fetch_add(file.rows, Ordering::Relaxed);
                    reader.add(&mut forecasts, path, &file);
                    read.note_file(path, file);
                }
                Err(error) => {
                    read.findings.push(Code::FileUnreadable.unproven(error.to_string()));
                    unread = Some(error);
                }
            }
        }
        read.note_voids(config, &forecasts);
        let dated = timeline.as_ref().map(|(history, timeline)| {
            let dater = Dater {
                history,
                submission,
                timeline,
                reader,
                scorer: &self.scorer,
                present: &forecasts,
                unread: unread.as_ref(),
                tree: self.tree,
                blobs: blobs.into_iter().collect(),
                grace: options.arena.grace(),
            };
            dater.date()
        });

        let questions = self.questions.add(&self.scorer, submission, forecasts, dated.as_ref());
        read.note_dates(config, dated.unwrap_or_default());
        if questions > MAX_QUESTIONS || self.rows.load(Ordering::Relaxed) > MAX_ROWS {
            let cause = format!(
                "it has more than {MAX_ROWS} rows or {MAX_QUESTIONS} tasks; check out fewer rounds"
            );
            return Err(FileError::new(&config.admin.output_folder, cause));
        }
        Ok(read)
    }
}

/// Up to two of the numeric targets that have forecasts and that the caller wants.
fn forecast_targets(
    tree: &Tree,
    config: &Config,
    submissions: &[Submission],
    filter: &Filter,
) -> Vec<Word> {
    let names: Vec<&str> =
        config.target_ids.iter().map(|place| &config.ids[*place].name[..]).collect();
    let wanted = Wanted::new(config, &filter.on(&names));
    let named = names.first().and_then(|name| filter.single_value(name));
    if let Some(target) = named.filter(|_| names.len() == 1) {
        return vec![config.words.of(target)];
    }
    let mut targets = Vec::new();
    for path in submissions.iter().flat_map(|submission| &submission.files) {
        let Ok(file) =
            tree.present(path).and_then(|bytes| output::read(path, bytes, config, &wanted))
        else {
            continue;
        };
        for key in file.forecasts.keys().filter(|key| key.output != Output::Pmf) {
            let target = config.target(&key.task);
            if !targets.contains(&target)
                && config.rounds.present.misfit(config, &key.task).is_none()
            {
                targets.push(target);
            }
        }
        if targets.len() > 1 {
            break;
        }
    }
    targets
}
