//! Whether a question may be frozen.

use std::collections::BTreeSet;

use super::{
    State,
    admit::{Admission, check_text, require},
    scoring,
};
use crate::{
    evidence::Code,
    model::{
        Shape, Time,
        forecast::MAX_PARTS,
        time::{DAY, HOUR, span},
    },
    record::{Feed, Oracle, Question, Rules, Timing},
    source::extract::Kind,
};

const MAX_WAIT_DAYS: i64 = 90;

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
        check_shape(&question.shape)?;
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
        match &question.oracle {
            Oracle::Source(feed) => {
                self.check_feed(feed, &question.shape)?;
                require(self.archive(&feed.source)?.own.first(&feed.period).is_none(), || {
                    format!("{} has already released {}", feed.source, feed.period)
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
        self.check_history(question)
    }

    pub(super) fn check_feed(&self, feed: &Feed, shape: &Shape) -> Admission {
        let archive = self.archive(&feed.source)?;
        require(archive.version == feed.version, || {
            format!("it names an old version of {}", feed.source)
        })?;
        let extractor = archive.source.extract.as_ref().ok_or_else(|| {
            Code::RecordRefused
                .failed(format!("{} has no extractor, so it gives no answer", feed.source))
        })?;
        let suits = match (shape, extractor.kind()) {
            (Shape::Number | Shape::Binary, Kind::Number)
            | (Shape::Ranking { .. }, Kind::Ranking) => true,
            (Shape::Profile(cells), Kind::Profile) => {
                cells.iter().all(|cell| extractor.cells().contains(cell))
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

    fn check_market(&self, question: &Question, rules: &Rules, now: Time) -> Admission {
        if let Some(feed) = &question.price {
            require(question.shape == Shape::Binary, || {
                "only a binary question has a price".into()
            })?;
            self.check_feed(feed, &Shape::Number)?;
        }
        let Some(gate) = &rules.gate else { return Ok(()) };
        let refuse = |why: String| Err(Code::GateViolated.failed(why));
        let Some(feed) = &question.price else { return refuse("the gate needs a price".into()) };
        let left = question.release.since(question.lock);
        if !(i64::from(gate.min_days) * DAY..=i64::from(gate.max_days) * DAY).contains(&left) {
            let (low, high) = (gate.min_days, gate.max_days);
            return refuse(format!(
                "it ends {} after its lock; the gate is {low} to {high} days",
                span(left)
            ));
        }
        let category = question.tags.get("category").map(|name| name.trim().to_lowercase());
        match category {
            None if !gate.excluded_categories.is_empty() => {
                return refuse("the gate needs a category tag".into());
            }
            Some(name)
                if gate.excluded_categories.iter().any(|other| other.to_lowercase() == name) =>
            {
                return refuse(format!("the gate excludes the category {name}"));
            }
            _ => {}
        }
        let archive = self.archive(&feed.source)?;
        let why = match archive.price(&feed.period, now).map(|price| price.value) {
            Some(price) if gate.min_price <= price && price <= gate.max_price => {
                return Ok(());
            }
            Some(price) => format!(
                "its price is {price}; the gate is {} to {}",
                gate.min_price, gate.max_price
            ),
            None => format!("{} has given no price from 0 to 1 for {}", feed.source, feed.period),
        };
        refuse(why).map_err(|finding| finding.unless_explained_by(archive.doubt()))
    }

    fn check_history(&self, question: &Question) -> Admission {
        let Some(history) = &question.history else { return Ok(()) };
        let feed = question
            .feed()
            .ok_or_else(|| Code::RecordRefused.failed("only a source has a history"))?;
        let archive = self.archive(&feed.source)?;
        if history.typed {
            return require(
                history.points.is_sorted_by(|a, b| a.0 < b.0) && history.points.len() <= 1000,
                || "a typed history is at most 1000 points with rising dates".into(),
            );
        }
        let due = archive.history(&feed.period, &question.shape);
        let message = match due.iter().zip(&history.points).find(|(due, given)| due != given) {
            Some((due, given)) => format!(
                "it has {} for {}; the archive has {} for {}",
                given.1, given.0, due.1, due.0
            ),
            None if due.len() == history.points.len() => return Ok(()),
            None => {
                format!("it has {} points; the archive gives {}", history.points.len(), due.len())
            }
        };
        Err(Code::HistoryDoctored.failed(message).unless_explained_by(archive.doubt()))
    }
}

impl Rules {
    /// The round that opens a question: an anchoring window after the lock, never past the release.
    pub(crate) fn opening_round(&self, lock: Time, release: Time) -> Option<u64> {
        let chain = self.beacon.as_ref()?;
        let latest = chain.round_at(release.plus(1)).saturating_sub(1);
        Some(chain.round_at(lock.plus(i64::from(self.window_hours) * HOUR)).min(latest))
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
    let after_lock = rules
        .beacon
        .as_ref()
        .zip(question.round)
        .is_none_or(|(chain, round)| chain.time_of(round) > lock);
    require(question.round == rules.opening_round(lock, release) && after_lock, || {
        "its opening round is not the one that the rules give, or is not after the lock".into()
    })
}

fn check_shape(shape: &Shape) -> Admission {
    let distinct = |names: &[String]| names.iter().collect::<BTreeSet<_>>().len() == names.len();
    let fits = match shape {
        Shape::Profile(cells) => (2..=MAX_PARTS).contains(&cells.len()) && distinct(cells),
        Shape::Ranking { length, items } => {
            (2..=MAX_PARTS).contains(length)
                && distinct(items)
                && (items.is_empty() || items.len() >= *length)
        }
        _ => true,
    };
    require(fits, || format!("a profile or ranking has 2 to {MAX_PARTS} distinct parts"))
}
