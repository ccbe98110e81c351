//! A personal ledger's questions. Each has the items that were sealed under it and their outcome.
//! One that names a source is resolved by the rules of a season, as a question that locked when it
//! was first sealed.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::{Deserialize, Serialize};

use super::{MAX_WAIT_DAYS, QuestionState, State, question::Mark};
use crate::{
    input::{
        forecast::{self, Stated},
        json,
    },
    model::{Answer, Hash, Number, Shape, Time, number::round, time::DAY},
    record::{Oracle, OwnOutcome, Question, Reveal, Rules, Sealed, Timing},
    score::Rule,
};

/// The only reason for which an author annuls at will.
pub(crate) const WITHDRAWN: &str = "withdrawn";
/// The decimals of a loss.
pub(crate) const PRECISION: u8 = 6;
/// Larger content is never read as a forecast.
pub(crate) const MAX_FORECAST: u64 = 1 << 20;

/// All that the rules of a season have to say to a question with a source.
pub(crate) static RULES: LazyLock<Rules> = LazyLock::new(|| Rules {
    annul_reasons: WITHDRAWN.parse().into_iter().collect(),
    ..Rules::default()
});

/// A writer holds only the questions that it is working on, and a verifier holds them all.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Personal {
    pub(crate) questions: BTreeMap<Key, OwnQuestion>,
    /// The question of each item, by the index of its record.
    pub(crate) keys: BTreeMap<u64, Key>,
}

/// Stands for a question however it is spelled. An item that names none has one of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key(pub(crate) Hash);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OwnQuestion {
    /// The one that counts.
    pub(crate) last: ItemState,
    /// Oldest first.
    pub(crate) replaced: Vec<ItemState>,
    /// Each corrects the one before.
    pub(crate) outcomes: Vec<(Mark, OwnOutcome)>,
    pub(crate) sourced: Option<Box<QuestionState>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ItemState {
    pub(crate) mark: Mark,
    pub(crate) sealed: Sealed,
    pub(crate) reveal: Option<Reveal>,
}

impl Key {
    pub(crate) fn of_question(question: &str) -> Self {
        Self(Hash::tagged("question", &[crate::record::subject(question).as_bytes()]))
    }

    pub(crate) fn of_item(sealed: &Sealed, index: u64) -> Self {
        let alone = || Self(Hash::tagged("item", &[&index.to_be_bytes()]));
        sealed.question.as_deref().map_or_else(alone, Self::of_question)
    }
}

impl Personal {
    /// The question of the item in record `index`.
    pub(crate) fn question_of(&self, index: u64) -> Option<&OwnQuestion> {
        self.questions.get(self.keys.get(&index)?)
    }

    pub(crate) fn item(&self, index: u64) -> Option<&ItemState> {
        let question = self.question_of(index)?;
        match question.replaced.binary_search_by_key(&index, |item| item.mark.index) {
            Ok(place) => question.replaced.get(place),
            Err(_) => Some(&question.last),
        }
    }

    fn item_mut(&mut self, index: u64) -> Option<&mut ItemState> {
        let question = self.questions.get_mut(self.keys.get(&index)?)?;
        match question.replaced.binary_search_by_key(&index, |item| item.mark.index) {
            Ok(place) => question.replaced.get_mut(place),
            Err(_) => Some(&mut question.last),
        }
    }
}

impl OwnQuestion {
    /// Oldest first.
    pub(crate) fn items(&self) -> impl Iterator<Item = &ItemState> {
        self.replaced.iter().chain([&self.last])
    }

    /// As its first item spells it.
    pub(crate) fn text(&self) -> Option<&str> {
        self.replaced.first().unwrap_or(&self.last).sealed.question.as_deref()
    }

    /// What a table or a message calls it.
    pub(crate) fn name(&self) -> String {
        self.text().map_or_else(|| format!("record {}", self.last.mark.index), String::from)
    }

    /// Set if it was sealed as a forecast, and not as a file.
    pub(crate) fn shape(&self) -> Option<&Shape> {
        self.last.sealed.shape.as_ref()
    }

    pub(crate) fn outcome(&self) -> Option<&OwnOutcome> {
        self.outcomes.last().map(|(_, outcome)| outcome)
    }
}

impl State {
    /// The questions at hand that wait for their source.
    pub(crate) fn awaited_own(&self) -> impl Iterator<Item = &QuestionState> {
        let awaited = self.head.awaited.iter().filter_map(|key| self.personal.questions.get(key));
        awaited.filter_map(|question| question.sourced.as_deref())
    }

    pub(super) fn take_sealed(&mut self, sealed: Sealed, mark: Mark, hash: Hash) {
        let key = Key::of_item(&sealed, mark.index);
        let opens = sealed.timelock.as_ref().map(|lock| lock.chain.time_of(lock.round));
        self.head.timelocked.extend(opens.map(|time| (mark.index, time)));
        self.personal.keys.insert(mark.index, key);
        let last = ItemState { mark, sealed, reveal: None };
        if let Some(question) = self.personal.questions.get_mut(&key) {
            return question.replaced.push(std::mem::replace(&mut question.last, last));
        }
        let sourced = as_question(&last).map(|question| {
            Box::new(QuestionState {
                manifest: Some(mark),
                ..QuestionState::new(question, mark, hash)
            })
        });
        if let Some(archive) =
            last.sealed.feed.as_ref().and_then(|f| self.sources.get_mut(&f.source))
        {
            archive.waiting += 1;
            self.head.awaited.insert(key);
        }
        let question = OwnQuestion { last, replaced: Vec::new(), outcomes: Vec::new(), sourced };
        self.personal.questions.insert(key, question);
    }

    pub(super) fn take_reveal(&mut self, reveal: Reveal) -> Option<()> {
        self.head.timelocked.remove(&reveal.sealed);
        let item = self.personal.item_mut(reveal.sealed)?;
        item.reveal = Some(reveal);
        Some(())
    }

    pub(super) fn take_outcome(&mut self, outcome: OwnOutcome, mark: Mark) -> Option<()> {
        let key = *self.personal.keys.get(&outcome.sealed)?;
        let sourced = self.personal.questions.get(&key)?.sourced.as_deref();
        let lapse = sourced.and_then(|state| self.lapse(state));
        let question = self.personal.questions.get_mut(&key)?;
        if let Some(state) = &mut question.sourced {
            state.resolution = Some((mark, outcome.resolution(state.question.id.clone())));
            state.lapse = lapse;
            self.head.awaited.remove(&key);
            if let Some(archive) =
                state.question.feed().and_then(|f| self.sources.get_mut(&f.source))
            {
                archive.waiting = archive.waiting.saturating_sub(1);
            }
        }
        question.outcomes.push((mark, outcome));
        Some(())
    }
}

/// The valid forecast in an item's content, if there is one.
pub(crate) fn forecast_in(content: &[u8], sealed: &Sealed) -> Option<Stated> {
    let content = Some(content).filter(|content| content.len() as u64 <= MAX_FORECAST)?;
    forecast::stated(&json::parse(content).ok()?, sealed.shape.as_ref())?.ok()
}

/// The author chooses no rule, so that all personal records can be compared.
pub(crate) fn rule(shape: &Shape) -> Rule {
    match shape {
        Shape::Binary => Rule::Brier,
        Shape::Number => Rule::Crps,
        Shape::Profile(_) => Rule::Energy,
        Shape::Ranking { .. } => Rule::RankOverlap { p: 0.9 },
        Shape::Date => Rule::DaysOff,
    }
}

/// The loss that an `outcome` record states.
pub(crate) fn loss(stated: &Stated, answer: &Answer) -> Option<Number> {
    let Stated { shape, forecast, .. } = stated;
    let loss = rule(shape).loss(shape, forecast, answer).filter(|_| shape.admits(answer))?;
    Some(Number::saturating(round(loss, PRECISION)))
}

/// Nobody polls for a lone forecaster, so a late release is waited for as long as any season could.
fn as_question(item: &ItemState) -> Option<Question> {
    let Sealed { question, release, shape, feed, .. } = item.sealed.clone();
    let release: Time = release?;
    Some(Question {
        id: format!("record-{}", item.mark.index).parse().ok()?,
        season: "personal".parse().ok()?,
        rules: Hash::default(),
        text: question?,
        population: None,
        unit: None,
        shape: shape?,
        normalise: None,
        timing: Timing::Scheduled,
        lock: item.mark.time,
        round: None,
        release,
        resolve_by: release.plus(MAX_WAIT_DAYS * DAY),
        short_notice: None,
        oracle: Oracle::Source(feed?),
        history: None,
        price: None,
        drawn_from: None,
        tags: BTreeMap::new(),
    })
}
