//! One question as a forecaster needs it: what a program is told, and what counts as an answer.

use std::sync::Arc;

use serde_json::json;

use super::answers;
use crate::{
    input::{forecast, json::Value},
    model::{
        Answer, Date, Forecast, Hash, Id, Normalisation, Shape, forecast::Misfit, text::excerpt,
    },
    progress::warn,
    record::{Oracle, Rules},
    season::{QuestionState, State},
};

/// In bytes. It leaves room for the largest usual forecast in one submission.
const MAX_NOTES: usize = 20_000;

/// It borrows nothing, so that a slow program can work on it while the ledger moves on.
pub(crate) struct OpenQuestion {
    pub(crate) ledger: Hash,
    pub(crate) state: QuestionState,
    pub(crate) rules: Arc<Rules>,
    /// The items that its source never ranks, and how the names of others start.
    excluded: Vec<String>,
    excluded_prefixes: Vec<String>,
    timeline: Option<Vec<(Date, String)>>,
}

/// A valid answer to a question.
pub(crate) struct Checked {
    pub(crate) forecast: Forecast,
    pub(crate) notes: Option<String>,
}

impl OpenQuestion {
    pub(crate) fn of(all: &State, id: &Id) -> Option<Self> {
        let state = all.questions.get(id)?;
        let question = &state.question;
        let archive = question.feed().and_then(|feed| all.sources.get(&feed.source));
        let exclusions = archive.and_then(|archive| archive.source.extract.as_ref()?.exclusions());
        let (names, prefixes) = exclusions.unwrap_or_default();
        let normal = |texts: &[String], apply: fn(Normalisation, &str) -> String| {
            let one =
                |text: &String| question.normalise.map_or(text.clone(), |form| apply(form, text));
            texts.iter().map(one).collect()
        };
        let key = match &question.oracle {
            Oracle::Key { id, .. } => all.head.answer_keys.get(id),
            _ => None,
        };
        Some(Self {
            ledger: all.head.ledger,
            state: QuestionState { filed: Default::default(), ..QuestionState::clone(state) },
            rules: all.head.rules.get(&question.rules)?.clone(),
            excluded: normal(names, Normalisation::apply),
            excluded_prefixes: normal(prefixes, Normalisation::apply_to_prefix),
            timeline: key.map(|key| key.key.timeline.clone()),
        })
    }

    /// The question in plain JSON, as `docs/reference/programs.md` describes it. It has neither a market's
    /// price nor its id.
    pub(crate) fn for_program(&self) -> serde_json::Value {
        let question = &self.state.question;
        let points = question.history.iter().flat_map(|history| &history.points);
        let history =
            points.map(|(date, answer)| json!({ "date": date, "value": self.plain(answer) }));
        let mut plain = json!({
            "id": question.id,
            "text": question.text,
            "kind": question.shape.name(),
            "population": question.population,
            "unit": question.unit,
            "lock": question.lock.to_string(),
            "release": question.release.to_string(),
            "history": history.collect::<Vec<_>>(),
        });
        match &question.shape {
            Shape::Profile(cells) => plain["cells"] = json!(cells),
            Shape::Ranking { length, items } => {
                plain["length"] = json!(length);
                plain["items"] = json!(Some(items).filter(|items| !items.is_empty()));
                plain["excluded"] = json!(self.excluded);
                plain["excluded_prefixes"] = json!(self.excluded_prefixes);
            }
            Shape::Number | Shape::Binary | Shape::Date => {}
        }
        if let Oracle::Key { cutoff, window_days, .. } = &question.oracle {
            let entries = self.timeline.iter().flatten();
            plain["timeline"] =
                entries.map(|(date, text)| json!({ "date": date, "text": text })).collect();
            plain["cutoff"] = json!(cutoff);
            plain["window_days"] = json!(window_days);
        }
        plain
    }

    /// Reads an answer, alone or as `{"answer": ..., "notes": "..."}`.
    pub(crate) fn check(&self, given: &Value) -> Result<Checked, Misfit> {
        let question = &self.state.question;
        let (answer, notes) = answers::without_notes(given);
        let explained = |misfit| match answers::stray_member(&answer).map(|name| excerpt(name, 40))
        {
            Some(name) => {
                Misfit(format!("only \"notes\" can stand beside \"answer\", and not \"{name}\""))
            }
            None => misfit,
        };
        let forecast = forecast::read(&answer, &question.shape).map_err(explained)?;
        let forecast = question.normalised(forecast);
        question.shape.check(&forecast)?;
        if let Forecast::Ranking(items) = &forecast {
            items.iter().try_for_each(|item| self.check_item(item))?;
        }
        Ok(Checked { forecast, notes: notes.and_then(|notes| self.fit(notes)) })
    }

    fn check_item(&self, item: &str) -> Result<(), Misfit> {
        let question = &self.state.question;
        let shown = excerpt(item, 60);
        if self.excluded.iter().any(|name| name == item)
            || self.excluded_prefixes.iter().any(|prefix| item.starts_with(prefix))
        {
            return Err(Misfit(format!("\"{shown}\" is an item that its source leaves out")));
        }
        let last = question.history.as_ref().and_then(|history| history.points.last());
        let Some(Answer::Ranking(known)) = last.map(|(_, answer)| self.normal(answer)) else {
            return Ok(());
        };
        let loosely = |text: &str| Normalisation::Caseless.apply(text);
        let twin = known.iter().find(|known| loosely(known) == loosely(item));
        if let Some(twin) = twin.filter(|_| !known.iter().any(|known| known == item)) {
            let twin = excerpt(twin, 60);
            warn(&format!(
                "{}: \"{shown}\" does not count as its source's \"{twin}\"",
                question.id
            ));
        }
        Ok(())
    }

    /// Notes never cost a forecast, so those that do not fit are cut or dropped, with a warning.
    fn fit(&self, mut notes: String) -> Option<String> {
        let id = &self.state.question.id;
        if !self.state.takes_notes {
            warn(&format!("{id}: its season takes no notes, so they are left out"));
            return None;
        }
        if notes.len() > MAX_NOTES {
            warn(&format!("{id}: its notes are cut to {MAX_NOTES} bytes"));
            notes.truncate((0..=MAX_NOTES).rfind(|end| notes.is_char_boundary(*end)).unwrap_or(0));
        }
        Some(notes)
    }

    fn normal(&self, answer: &Answer) -> Answer {
        match (answer, self.state.question.normalise) {
            (Answer::Ranking(items), Some(form)) => {
                Answer::Ranking(items.iter().map(|item| form.apply(item)).collect())
            }
            _ => answer.clone(),
        }
    }

    fn plain(&self, answer: &Answer) -> serde_json::Value {
        match (self.normal(answer), &self.state.question.shape) {
            (Answer::Number(number), _) => json!(number.get()),
            (Answer::Profile(values), Shape::Profile(cells)) => {
                let asked = values.into_iter().filter(|(cell, _)| cells.contains(cell));
                asked.map(|(cell, value)| (cell, value.get())).collect()
            }
            (Answer::Ranking(items), _) => json!(items),
            (other, _) => json!(other.to_string()),
        }
    }
}
