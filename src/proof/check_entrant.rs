//! Checking the proof of all of an entrant's forecasts in a season.

use std::collections::BTreeSet;

use super::{
    InLedger, Included, OfEntrant,
    check::{Checker, altered},
};
use crate::{
    evidence::{Code, Finding},
    grade::ProofGrades,
    inquiry::Listed,
    log::Checkpoint,
    model::{Id, text::count},
    record::{Outcome, Record},
};

/// One forecast, as its own proof has been checked.
struct Proven {
    question: Id,
    /// The record that gave its answer.
    answered: Option<u64>,
    grades: ProofGrades,
}

impl Checker<'_> {
    pub(super) fn of_entrant(&mut self, proof: &OfEntrant) -> Result<Vec<ProofGrades>, Finding> {
        let OfEntrant { entrant, season, forecasts, .. } = proof;
        let signed = &forecasts.first().ok_or_else(|| altered("it holds no forecast"))?.checkpoint;
        if forecasts.iter().any(|forecast| forecast.checkpoint != *signed) {
            return Err(altered("its forecasts are not all under one checkpoint"));
        }
        let checkpoint = &signed.checkpoint;
        let proven: Vec<Proven> = forecasts
            .iter()
            .map(|each| self.one_forecast(each, proof))
            .collect::<Result<_, _>>()?;
        let listed = Listed {
            proven: proven.iter().map(|each| each.question.clone()).collect(),
            skipped: questions(&proof.skipped, checkpoint, season)?,
            unopened: questions(&proof.unopened, checkpoint, season)?,
            board: self.against_the_board(proof, checkpoint, &proven)?,
        };
        let mut seen = BTreeSet::new();
        let mut all = listed.proven.iter().chain(&listed.skipped).chain(&listed.unopened);
        if let Some(id) = all.find(|id| !seen.insert(*id)) {
            return Err(altered(format!("it lists {id} twice")));
        }
        self.report.subject = format!(
            "{} of {entrant} in {season} on {}",
            count(proven.len(), "forecast"),
            checkpoint.origin
        );
        self.report.existed_by = None;
        let mut said = BTreeSet::new();
        self.report.does_not_show.retain(|line| said.insert(line.clone()));
        for (ids, what) in [(&listed.skipped, "skipped"), (&listed.unopened, "not opened yet")] {
            if !ids.is_empty() {
                let ids: Vec<&str> = ids.iter().map(|id| &**id).collect();
                self.shows(format!("listed by the prover as {what}: {}", ids.join(", ")));
            }
        }
        self.lacks("that no forecast is left out, or wrongly listed as skipped");
        self.report.listed = Some(listed);
        Ok(proven.into_iter().map(|each| each.grades.on(&each.question)).collect())
    }

    /// Leaves one line in place of all that a proof of its own would show.
    fn one_forecast(&mut self, forecast: &InLedger, whole: &OfEntrant) -> Result<Proven, Finding> {
        let shown = self.report.shows.len();
        self.report.existed_by = None;
        let grades = self.in_ledger(forecast)?;
        self.report.shows.truncate(shown);
        let records = forecast.records.iter().map(|each| each.record.decode("a record"));
        let records: Vec<Record> = records.collect::<Result<_, _>>()?;
        let submission = records.iter().find(|record| matches!(record, Record::Submission(_)));
        let own = submission.filter(|record| record.entrant() == Some(&whole.entrant));
        let id = own.and_then(Record::question);
        let id = id.ok_or_else(|| {
            altered(format!("one of its proofs is no forecast of {}", whole.entrant))
        })?;
        let first =
            |kind| records.iter().find(|each| each.kind() == kind && each.question() == Some(id));
        if !matches!(first("question"), Some(Record::Question(asked)) if asked.season == whole.season)
        {
            return Err(altered(format!("{id} is no question of {}", whole.season)));
        }
        if first("manifest").is_none() {
            let message = "it lacks its manifest, so another forecast may have replaced it";
            self.add(Code::ForecastLeftOut.unproven(message).on(id));
        }
        let outcome = match first("resolution") {
            Some(Record::Resolution(resolution)) => Some(&resolution.outcome),
            _ => None,
        };
        let mut line = vec![format!("{id}:")];
        line.extend(forecast.secret.as_ref().map(|secret| format!("{};", secret.forecast)));
        line.extend(outcome.map(|outcome| format!("resolved as {outcome};")));
        let bound =
            self.report.existed_by.as_ref().map(|bound| format!("existed by {}", bound.time));
        line.push(bound.unwrap_or("no time is shown".into()));
        self.shows(line.join(" "));
        let answers = |(_, record): &(&Included, &Record)| {
            matches!(record, Record::Resolution(given)
                if given.question == *id && matches!(given.outcome, Outcome::Answer(_)))
        };
        let answered = forecast.records.iter().zip(&records).find(answers);
        Ok(Proven { question: id.clone(), answered: answered.map(|(each, _)| each.index), grades })
    }

    /// The operator's board says how often the entrant was scored, so a miss that is left out
    /// shows. But the prover chose the board, and could have chosen none. Returns its record.
    fn against_the_board(
        &mut self,
        proof: &OfEntrant,
        checkpoint: &Checkpoint,
        proven: &[Proven],
    ) -> Result<Option<u64>, Finding> {
        let OfEntrant { entrant, season, standings, .. } = proof;
        let mut counted = None;
        if let Some(included) = standings {
            let board = match included.checked(checkpoint)? {
                Record::Standings(board) if board.season == *season => board,
                _ => {
                    return Err(altered(format!(
                        "record {} is no board of {season}",
                        included.index
                    )));
                }
            };
            let row = board.rows.iter().find(|row| row.entrant == **entrant);
            counted = row.map(|row| (included.index, row.answered));
        }
        let Some((index, scored)) = counted else { return Ok(None) };
        let is_counted = |each: &&Proven| each.answered.is_some_and(|answer| answer < index);
        let answered = proven.iter().filter(is_counted).count() as u64;
        let board = format!(
            "the board in record {index} counts {} of {entrant}",
            count(scored, "scored forecast")
        );
        if scored > answered {
            self.add(
                Code::ForecastLeftOut
                    .unproven(format!("{board}, and this file has {answered} of them")),
            );
        } else {
            self.shows(format!("{board}, and this file has no fewer"));
        }
        Ok(Some(index))
    }
}

fn questions(
    listed: &[Included],
    checkpoint: &Checkpoint,
    season: &Id,
) -> Result<Vec<Id>, Finding> {
    let id = |included: &Included| match included.checked(checkpoint)? {
        Record::Question(question) if question.season == *season => Ok(question.id),
        _ => Err(altered(format!("record {} is no question of {season}", included.index))),
    };
    listed.iter().map(id).collect()
}
