//! Logging how a question turned out, with the loss of the forecast that counts.

use super::{kept_item, reveal};
use crate::{
    input::forecast::{self, Stated},
    model::{Answer, Forecast, text::excerpt},
    record::{Outcome, OwnOutcome, subject},
    season::personal::{self, OwnQuestion, WITHDRAWN},
    writer::{Ledger, Progress, WriteError},
};

/// What the author says of a question.
pub(crate) enum Given {
    /// As it was typed.
    Answer(String),
    /// With the reason.
    Withdrawn(String),
}

/// With `again`, it may correct an outcome that was typed before.
pub(crate) fn resolve(
    ledger: &mut Ledger,
    question: &OwnQuestion,
    given: Given,
    again: bool,
) -> Result<Progress, WriteError> {
    let invalid = |why: String| WriteError::Invalid(format!("{}: {why}", question.name()));
    let (outcome, detail) = match given {
        Given::Withdrawn(reason) => (Outcome::Annulled(WITHDRAWN.into()), Some(reason)),
        Given::Answer(_) if question.sourced.is_some() => {
            return Err(invalid("its source gives the answer, so leave --answer out".into()));
        }
        Given::Answer(text) => {
            let stated = stated(ledger, question)?;
            (Outcome::Answer(answer(question, stated.as_ref(), &text).map_err(invalid)?), None)
        }
    };
    match question.outcome().map(|known| &known.outcome) {
        Some(known) if *known == outcome => {
            Ok(Progress::did(format!("{} is already resolved: {known}", question.name())))
        }
        Some(known) if question.sourced.is_some() => {
            Err(invalid(format!("it is resolved as {known}, and that stands")))
        }
        Some(known) if !again => Err(invalid(format!(
            "it is resolved as {known}; --again logs a correction, which your record will show"
        ))),
        _ => {
            let sealed = question.last.mark.index;
            log_outcome(
                ledger,
                question,
                OwnOutcome { sealed, outcome, detail, snapshot: None, loss: None },
            )
        }
    }
}

/// Reveals every item of a question, and logs its outcome with the loss filled in.
pub(crate) fn log_outcome(
    ledger: &mut Ledger,
    question: &OwnQuestion,
    mut given: OwnOutcome,
) -> Result<Progress, WriteError> {
    let name = question.name();
    let stated = stated(ledger, question)?;
    let mut progress = Progress::default();
    for item in question.items() {
        progress.absorb(reveal(ledger, item.mark.index)?);
    }
    let mut told = format!("resolved {name}: {}", given.outcome);
    if let Outcome::Answer(answer) = &given.outcome {
        given.loss = stated.as_ref().and_then(|stated| personal::loss(stated, answer));
        match stated.zip(given.loss) {
            Some((Stated { shape, forecast, .. }, loss)) => {
                let forecast = excerpt(&forecast.to_string(), 200);
                let rule = crate::board::OwnLoss::of(&shape).title();
                told += &format!("; you said {forecast}, and the {rule} is {loss}");
            }
            None => progress.skipped.push(format!(
                "{name} gets no score, since what was sealed is no forecast of such an answer"
            )),
        }
    }
    ledger.append(given).map_err(|error| match error {
        WriteError::Refused(why) => WriteError::Invalid(format!("{name}: {why}")),
        other => other,
    })?;
    progress.done.push(told);
    Ok(progress)
}

/// The forecast that counts, if what was sealed is one.
fn stated(ledger: &Ledger, question: &OwnQuestion) -> Result<Option<Stated>, WriteError> {
    let invalid = |why: String| WriteError::Invalid(format!("{}: {why}", question.name()));
    let last = &question.last;
    // What this run has revealed is not in the public folder yet.
    let content = match (kept_item(&ledger.log.folder, last), &last.reveal) {
        (Ok(item), _) => item.content.0,
        (Err(_), Some(reveal)) => {
            reveal.content.load(&*ledger.reader().files).map_err(|why| invalid(why.to_string()))?
        }
        (Err(lost), None) => return Err(invalid(lost.to_string())),
    };
    Ok(personal::forecast_in(&content, &last.sealed))
}

/// A file that holds no forecast takes an answer of any kind.
fn answer(question: &OwnQuestion, stated: Option<&Stated>, text: &str) -> Result<Answer, String> {
    let Some(shape) = question.shape().or(stated.map(|stated| &stated.shape)) else {
        return forecast::any_outcome(text).ok_or_else(|| {
            "--answer must be yes, no, a number, a day, or a JSON list or object of them".into()
        });
    };
    let answer = forecast::outcome(text, shape).ok_or_else(|| {
        let form = format!("--answer must be {}", forecast::form_of_outcome(shape));
        let or = "; if what you sealed only looks like such a forecast, withdraw it with --annul";
        if question.shape().is_some() { form } else { form + or }
    })?;
    if let (Some(Forecast::Ranking(said)), Answer::Ranking(given)) =
        (stated.map(|stated| &stated.forecast), &answer)
    {
        check_spelling(said, given)?;
    }
    Ok(answer)
}

/// Items are compared letter by letter, so a slip would turn a hit into a miss.
fn check_spelling(said: &[String], given: &[String]) -> Result<(), String> {
    for item in given.iter().filter(|item| !said.contains(item)) {
        if let Some(own) =
            said.iter().find(|own| subject(own) == subject(item) && !given.contains(own))
        {
            let [item, own] = [item, own].map(|text| excerpt(text, 60));
            return Err(format!(
                "--answer has \"{item}\", which you sealed as \"{own}\"; spell it the same"
            ));
        }
    }
    Ok(())
}
