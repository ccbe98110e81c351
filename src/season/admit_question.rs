//! Whether a question may be frozen.

use super::{
    State,
    admit::{Admission, check_text, require},
    release::released,
    scoring,
};
use crate::{
    evidence::Code,
    model::{
        Date, Number, Shape, Time,
        time::{DAY, HOUR, span},
    },
    record::{Feed, Gate, Oracle, Question, Rules, Timing},
    source::extract::{Extractor, Kind},
};

pub(crate) const MAX_WAIT_DAYS: i64 = 90;

impl State {
    pub(super) fn check_question(&self, question: &Question, now: Time) -> Admission {
        if self.questions.contains_key(&question.id) {
            let message =
                format!("{} is already frozen; `season amend` makes a visible change", question.id);
            return Err(Code::QuestionChanged.failed(message));
        }
        let season = self.head.running(&question.season)?;
        let rules = self.head.rules.get(&question.rules).filter(|_| season.rules == question.rules);
        let rules = rules
            .ok_or_else(|| Code::RulesChanged.failed("it names rules that are not in force"))?;
        check_text("text", &question.text)?;
        check_shape(question)?;
        check_times(question, rules, now)?;
        let (kind, rule) = (question.shape.name(), scoring::rule(rules, question));
        let known = scoring::unknown_rule(rules).is_none();
        require(!known || rule.is_some_and(|rule| rule.suits(&question.shape)), || {
            format!("the season has no loss that suits this {kind} question")
        })?;
        // A board over both kinds would borrow the proven timing of some questions for the others.
        require(
            season
                .retrospective
                .is_none_or(|all| all == (question.timing == Timing::Retrospective)),
            || "a season's questions are all retrospective, or none is".into(),
        )?;
        let keyed = matches!(question.oracle, Oracle::Key { .. });
        require(keyed == (question.timing == Timing::Retrospective), || {
            "retrospective questions, and only they, take their answer from an answer key".into()
        })?;
        if let Some(pick) = &rules.pick {
            return self.check_picked(question, pick);
        }
        match &question.oracle {
            Oracle::Source(feed) => {
                self.check_feed(feed, &question.shape)?;
                self.check_unreleased(feed)?;
            }
            Oracle::Hand { source: None } => {}
            Oracle::Hand { source: Some(id) } => {
                let source = &self.archive(id)?.source;
                require(source.is_document() && !source.private, || {
                    format!("an answer is read by hand from a public document, and {id} is none")
                })?;
            }
            Oracle::Panel => {
                require(rules.panel.is_some() && question.shape == Shape::Binary, || {
                    "a judged question is binary, and needs a panel in the season's rules".into()
                })?
            }
            Oracle::Key { id, window_days, .. } => {
                let key = self.head.answer_keys.get(id);
                require(key.is_some_and(|key| key.disclosure.is_none()), || {
                    format!("there is no committed, undisclosed answer key {id}")
                })?;
                let binary =
                    question.shape == Shape::Binary && window_days.is_some_and(|days| days > 0);
                require(binary || question.shape == Shape::Date, || {
                    "a retrospective question is a date, or binary with window_days".into()
                })?;
            }
        }
        self.check_market(question, rules, now)?;
        self.check_frozen_history(question)
    }

    pub(super) fn check_feed(&self, feed: &Feed, shape: &Shape) -> Admission {
        let archive = self.archive(&feed.source)?;
        require(archive.version == feed.version, || {
            format!("it names an old version of {}", feed.source)
        })?;
        let kind = archive.source.kind().ok_or_else(|| {
            Code::RecordRefused
                .failed(format!("{} has no extractor, so it gives no answer", feed.source))
        })?;
        let suits = match (shape, kind) {
            (Shape::Number | Shape::Binary, Kind::Number)
            | (Shape::Ranking { .. }, Kind::Ranking) => true,
            (Shape::Profile(cells), Kind::Profile) => {
                let known = archive.source.extract.iter().flat_map(Extractor::cells);
                let known: Vec<String> = known.collect();
                cells.iter().all(|cell| known.contains(cell))
            }
            _ => false,
        };
        require(suits, || {
            format!("{} does not give what this {} question needs", feed.source, shape.name())
        })?;
        require(feed.threshold.is_some() == (*shape == Shape::Binary), || {
            "a binary question on a source, and only that, needs yes_from".into()
        })?;
        require(feed.threshold.is_none_or(|t| t.no_up_to.is_none_or(|no| no < t.yes_from)), || {
            "no_up_to must be below yes_from".into()
        })
    }

    pub(super) fn check_unreleased(&self, feed: &Feed) -> Admission {
        let archive = self.archive(&feed.source)?;
        let is_out = |period: &String| !released(feed, &archive.own, period).is_empty();
        let Some(period) = &feed.period else {
            // Otherwise the oldest period of the first poll would pass for new.
            let mut days = archive.own.periods.keys().filter(|day| day.parse::<Date>().is_ok());
            let why = || {
                format!("{} has released no dated period yet, so none can be the next", feed.source)
            };
            return require(days.any(is_out), why)
                .map_err(|finding| finding.unless_explained_by(archive.doubt()));
        };
        require(!is_out(period), || format!("{} has already released {period}", feed.source))
    }

    fn check_market(&self, question: &Question, rules: &Rules, now: Time) -> Admission {
        if let Some(feed) = &question.price {
            require(question.shape == Shape::Binary, || {
                "only a binary question has a price".into()
            })?;
            require(feed.period.is_some() && feed.provisional.is_empty(), || {
                "a price is that of one named market".into()
            })?;
            self.check_feed(feed, &Shape::Number)?;
        }
        let Some(gate) = &rules.gate else { return Ok(()) };
        let refuse = |why: String| Err(Code::GateViolated.failed(why));
        let Some(feed) = &question.price else { return refuse("the gate needs a price".into()) };
        let category = question.tags.get("category").map(String::as_str);
        if let Some(why) = gate.refusal(question.release.since(question.lock), category) {
            return refuse(why);
        }
        let market = feed.period.as_deref().unwrap_or_default();
        let archive = self.archive(&feed.source)?;
        let why = match archive.price(market, now).map(|price| price.value) {
            Some(price) if gate.admits_price(price) => return Ok(()),
            Some(price) => format!(
                "its price is {price}; the gate is {} to {}",
                gate.min_price, gate.max_price
            ),
            None => format!("{} has given no price from 0 to 1 for {market}", feed.source),
        };
        refuse(why).map_err(|finding| finding.unless_explained_by(archive.doubt()))
    }
}

impl Gate {
    pub(super) fn admits_price(&self, price: Number) -> bool {
        self.min_price <= price && price <= self.max_price
    }

    /// Why it keeps out a market of this category that ends `left` seconds after the lock.
    pub(super) fn refusal(&self, left: i64, category: Option<&str>) -> Option<String> {
        let Self { min_days, max_days, excluded_categories: excluded, .. } = self;
        if !(i64::from(*min_days) * DAY..=i64::from(*max_days) * DAY).contains(&left) {
            let left = span(left);
            return Some(format!(
                "it ends {left} after its lock; the gate is {min_days} to {max_days} days"
            ));
        }
        match category.map(|name| name.trim().to_lowercase()) {
            None if !excluded.is_empty() => Some("the gate needs a category tag".into()),
            Some(name) if excluded.iter().any(|other| other.to_lowercase() == name) => {
                Some(format!("the gate excludes the category {name}"))
            }
            _ => None,
        }
    }
}

impl Rules {
    /// The round that opens a question: an anchoring window after the lock, never past the release.
    pub(crate) fn opening_round(&self, lock: Time, release: Time) -> Option<u64> {
        let chain = self.beacon.as_ref()?;
        let latest = chain.round_at(release.plus(1)).saturating_sub(1);
        Some(chain.round_at(lock.plus(i64::from(self.window_hours) * HOUR)).min(latest))
    }

    pub(super) fn opens_after_lock(&self, round: Option<u64>, lock: Time) -> bool {
        self.beacon.as_ref().zip(round).is_none_or(|(chain, round)| chain.time_of(round) > lock)
    }
}

pub(super) fn check_order(lock: Time, release: Time, resolve_by: Time) -> Admission {
    require(lock < release && release <= resolve_by, || {
        "the order must be lock, release, resolve_by".into()
    })?;
    // Otherwise a question that goes badly for the operator need never be looked at again.
    require(resolve_by.since(release) <= MAX_WAIT_DAYS * DAY, || {
        format!("resolve_by is at most {MAX_WAIT_DAYS} days after the release")
    })
}

fn check_times(question: &Question, rules: &Rules, now: Time) -> Admission {
    let Question { lock, release, resolve_by, .. } = *question;
    require(now < lock, || format!("its lock, {lock}, has passed"))?;
    check_order(lock, release, resolve_by)?;
    let lead = i64::from(rules.lead_hours) * HOUR;
    let excused = question.timing != Timing::Scheduled
        || question.short_notice.as_ref().is_some_and(|why| !why.trim().is_empty());
    require(release.since(lock) >= lead || excused, || {
        let (gap, hours) = (span(release.since(lock)), rules.lead_hours);
        format!(
            "it locks {gap} before its release, under the lead time of {hours} \
             hours; say why in short_notice"
        )
    })?;
    let after_lock = rules.opens_after_lock(question.round, lock);
    require(question.round == rules.opening_round(lock, release) && after_lock, || {
        "its opening round is not the one that the rules give, or is not after the lock".into()
    })
}

fn check_shape(question: &Question) -> Admission {
    question.shape.check_parts().map_err(|misfit| Code::RecordRefused.failed(misfit.0))?;
    let is_normal = question.normalise.is_none_or(|form| match &question.shape {
        Shape::Ranking { items, .. } => items.iter().all(|item| form.apply(item) == *item),
        _ => false,
    });
    require(is_normal, || "only a ranking is normalised, and its items are in that form".into())
}
