//! A season whose questions follow from a listing of markets. The first live poll of the listing in
//! a round fixes that round's markets, and the season then admits their questions and no others.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::{
    Provenance, SeasonState, State,
    admit::{Admission, MAX_TEXT, require},
    admit_question::MAX_WAIT_DAYS,
};
use crate::{
    evidence::Code,
    model::{
        Hash, Id, Shape, Time,
        text::excerpt,
        time::{DAY, HOUR},
    },
    record::{Feed, Oracle, Pick, Question, Rules, Timing},
    source::{
        Source,
        extract::{Market, OPEN},
    },
};

const MAX_TOP: u32 = 99;
const MAX_LOCKS: usize = 24;
/// Leaves room in an id for a round and a place, or for a market.
const MAX_PREFIX: usize = 64;

/// How a season's rounds have gone so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Rounds {
    /// The rounds that lock by this time have been counted.
    counted_until: Time,
    /// The newest round whose listing was polled.
    pub(crate) newest: Option<Round>,
    pub(crate) count: u64,
    /// How many had no poll of the listing, or none of their questions.
    pub(crate) skipped: u64,
    /// Earlier rounds of which only some questions were asked.
    pub(crate) cut_short: Vec<Round>,
    /// The records that changed which markets are picked, once the season had started.
    pub(crate) changes: BTreeSet<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Round {
    pub(crate) lock: Time,
    /// The record of the listing's poll.
    pub(crate) snapshot: u64,
    pub(crate) asked: u32,
    /// The markets that are still to be asked, the largest first.
    pub(crate) owed: VecDeque<Market>,
}

impl State {
    /// The next market that a season must ask, with the source that polls it.
    pub(crate) fn owed_market(&self, season: &Id) -> Option<(&Round, &Market, Source)> {
        let state = self.head.seasons.get(season)?;
        let pick = self.head.rules.get(&state.rules)?.pick.as_ref()?;
        let round = state.rounds.newest.as_ref()?;
        let market = round.owed.front()?;
        Some((round, market, self.sources.get(&pick.source)?.source.page_of(&market.id)?))
    }

    /// The question of that market, once its source is logged.
    pub(crate) fn owed_question(&self, season: &Id) -> Option<Question> {
        let (round, market, page) = self.owed_market(season)?;
        let archive = self.sources.get(&page.id).filter(|archive| archive.source == page)?;
        let hash = self.head.seasons.get(season)?.rules;
        question(
            season,
            (hash, self.head.rules.get(&hash)?),
            round,
            market,
            (page.id, archive.version),
        )
    }

    pub(super) fn check_picked(&self, question: &Question, pick: &Pick) -> Admission {
        let owed = self.owed_market(&question.season);
        let why = match (owed, self.owed_question(&question.season)) {
            (_, Some(due)) if due == *question => return Ok(()),
            (None, _) => {
                format!("the season picks its markets from {}, which gives none now", pick.source)
            }
            (Some((round, market, _)), due) => {
                let id = excerpt(&market.id, 80);
                let is_same =
                    question.feed().is_some_and(|feed| feed.period.as_ref() == Some(&market.id));
                let fault = match (is_same, due) {
                    (false, _) => format!("gives the market {id} next, and not this one"),
                    (true, None) => format!("gives another source for the market {id}"),
                    (true, Some(_)) => {
                        format!("gives another text, time or tag for the market {id}")
                    }
                };
                format!("the listing in record {} {fault}", round.snapshot)
            }
        };
        let doubt = self.sources.get(&pick.source).and_then(|listing| listing.doubt());
        Err(Code::PickWrong.failed(why).unless_explained_by(doubt))
    }

    /// Starts the round of each season that waits for this poll of its listing.
    pub(super) fn take_listing(&mut self, source: &Id, snapshot: u64, now: Time) {
        let Some(archive) = self.sources.get(source).filter(|each| each.source.is_listing()) else {
            return;
        };
        let live = archive.live();
        let is_read = live.last_read.is_some_and(|(_, digest)| digest.is_some());
        let poll = live.polls.last().filter(|poll| {
            is_read
                && poll.index == snapshot
                && poll.provenance == Provenance::Live
                && live.unkept.last() != Some(&snapshot)
        });
        let Some(poll) = poll else { return };
        for season in self.head.seasons.values_mut().filter(|season| !season.closed) {
            let Some(rules) = self.head.rules.get(&season.rules) else { continue };
            let Some(pick) = rules.pick.as_ref().filter(|pick| pick.source == *source) else {
                continue;
            };
            // A poll that is logged late must not bring back an older list.
            let is_in_round = |lock: &Time| pick.opens(*lock) <= poll.time;
            let Some(lock) = season.rounds.awaited(pick, now).filter(is_in_round) else { continue };
            let passes = |market: &&Market| {
                can_be_asked(market, rules, lock) && archive.source.page_of(&market.id).is_some()
            };
            let owed = live.listed.iter().filter(passes).take(pick.top as usize).cloned().collect();
            season.rounds.start(pick, Round { lock, snapshot, asked: 0, owed });
        }
    }

    /// Notes a new version of a listing in each season that has begun to pick from it.
    pub(super) fn note_new_listing(&mut self, source: &Id, index: u64) {
        for season in self.head.seasons.values_mut().filter(|season| !season.closed) {
            let pick = self.head.rules.get(&season.rules).and_then(|rules| rules.pick.as_ref());
            if pick.is_some_and(|pick| pick.source == *source) && season.rounds.newest.is_some() {
                season.rounds.changes.insert(index);
            }
        }
    }
}

impl SeasonState {
    /// Takes in the `season` record at `index`, which replaces the `old` rules if there were any.
    pub(super) fn change_pick(&mut self, old: Option<&Rules>, new: &Rules, index: u64, now: Time) {
        let terms = |rules: &Rules| rules.pick.clone().map(|pick| (pick, rules.gate.clone()));
        if old.is_some_and(|old| terms(old) == terms(new)) {
            return;
        }
        let old_pick = old.and_then(|old| old.pick.as_ref());
        if let Some(pick) = old_pick {
            self.rounds.count_until(pick, now);
        }
        self.rounds.counted_until = self.rounds.counted_until.max(now);
        let has_questions = self.retrospective.is_some();
        let changes_the_markets = match old {
            Some(old) if old_pick.is_some() => !only_moves_the_end(old, new, now),
            _ => has_questions,
        };
        self.rounds.changes.extend(changes_the_markets.then_some(index));
    }
}

impl Rounds {
    /// The lock of the round that is open at `now`, if its listing has not been polled yet.
    pub(crate) fn awaited(&self, pick: &Pick, now: Time) -> Option<Time> {
        pick.open_round(now).filter(|lock| *lock > self.counted_until)
    }

    /// Counts the rounds that lock by `time`, and ends the newest.
    pub(crate) fn count_until(&mut self, pick: &Pick, time: Time) {
        let unpolled = pick.rounds_between(self.counted_until, time);
        self.count += unpolled;
        self.skipped += unpolled;
        self.counted_until = self.counted_until.max(time);
        let Some(round) = self.newest.as_mut().filter(|round| !round.owed.is_empty()) else {
            return;
        };
        match round.asked {
            0 => self.skipped += 1,
            _ => self.cut_short.push(round.clone()),
        }
        round.owed.clear();
    }

    /// Takes a question for the next one that is owed, whatever it is, so that one fault gives one
    /// finding.
    pub(super) fn ask(&mut self) {
        if let Some(round) = &mut self.newest {
            round.asked += u32::from(round.owed.pop_front().is_some());
        }
    }

    fn start(&mut self, pick: &Pick, round: Round) {
        self.count_until(pick, round.lock.plus(-1));
        self.count += 1;
        self.counted_until = round.lock;
        self.newest = Some(round);
    }
}

/// Any season may end when its operator likes. To go on after its end would skip rounds unseen.
fn only_moves_the_end(old: &Rules, new: &Rules, now: Time) -> bool {
    let Some((before, after)) = old.pick.as_ref().zip(new.pick.as_ref()) else { return false };
    old.gate == new.gate
        && *before == Pick { until: before.until, ..after.clone() }
        && before.next_lock(now).is_some()
}

/// Whether a season's rule for picking can be followed.
pub(super) fn check_rule(season: &Id, rules: &Rules) -> Admission {
    let Some(pick) = &rules.pick else { return Ok(()) };
    require(rules.gate.is_some() && rules.losses.contains_key("binary"), || {
        "a season that picks markets needs a gate, and a loss for probabilities".into()
    })?;
    require(season.len().max(pick.source.len()) <= MAX_PREFIX, || {
        format!("the ids of a season that picks and of its listing have at most {MAX_PREFIX} bytes")
    })?;
    require((1..=MAX_TOP).contains(&pick.top), || format!("a round has 1 to {MAX_TOP} markets"))?;
    let locks = || pick.locks.iter().map(|at| i64::from(*at));
    require((1..=MAX_LOCKS).contains(&pick.locks.len()) && locks().all(|at| at < DAY), || {
        format!("a day has 1 to {MAX_LOCKS} locks")
    })?;
    let next_locks = locks().skip(1).chain(locks().take(1).map(|first| first + DAY));
    let open = i64::from(pick.open_hours) * HOUR;
    require(open > 0 && locks().zip(next_locks).all(|(lock, next)| next - lock >= open), || {
        "open_hours is at least 1, and at most the time from one lock to the next".into()
    })?;
    require(pick.threshold.no_up_to.is_none_or(|no| no < pick.threshold.yes_from), || {
        "no_up_to must be below yes_from".into()
    })
}

fn can_be_asked(market: &Market, rules: &Rules, lock: Time) -> bool {
    let left = market.ends.since(lock);
    let passes_gate = rules.gate.as_ref().is_some_and(|gate| {
        gate.admits_price(market.price) && gate.refusal(left, market.category.as_deref()).is_none()
    });
    // Forecasts must open after the lock and by the end.
    let opens_in_time = rules.opens_after_lock(rules.opening_round(lock, market.ends), lock);
    passes_gate && left > 0 && opens_in_time && market.text.len() <= MAX_TEXT
}

fn question(
    season: &Id,
    (hash, rules): (Hash, &Rules),
    round: &Round,
    market: &Market,
    (source, version): (Id, Hash),
) -> Option<Question> {
    let pick = rules.pick.as_ref()?;
    let lock = round.lock;
    let name = lock.utc().format("%Y-%m-%d-%H%M").to_string();
    let period = Some(market.id.clone());
    let price = Feed { source, version, period, provisional: Vec::new(), threshold: None };
    let outcome =
        Feed { provisional: vec![OPEN.into()], threshold: Some(pick.threshold), ..price.clone() };
    let tags = [("source", &*pick.source), ("market", &market.id), ("round", &name)];
    let tags = tags.into_iter().chain(market.category.as_deref().map(|name| ("category", name)));
    let wait = rules.wait_days.map_or(MAX_WAIT_DAYS, i64::from);
    Some(Question {
        id: format!("{season}-{name}-{:02}", round.asked + 1).parse().ok()?,
        season: season.clone(),
        rules: hash,
        text: market.text.clone(),
        population: None,
        unit: None,
        shape: Shape::Binary,
        normalise: None,
        timing: Timing::OpenEnded,
        lock,
        round: rules.opening_round(lock, market.ends),
        release: market.ends,
        resolve_by: market.ends.plus(wait * DAY),
        short_notice: None,
        oracle: Oracle::Source(outcome),
        history: None,
        price: Some(price),
        drawn_from: None,
        tags: tags.map(|(name, value)| (name.into(), value.into())).collect(),
    })
}
