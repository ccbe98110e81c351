//! Taking a record into the state. It is total: a record that names something unknown, or repeats
//! a step, changes nothing.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Archive, Change, EntrantState, KeyState, Provenance, QuestionState, SeasonState, StampState,
    State,
    archive::Reading,
    change,
    question::{Filed, Inputs, Mark, Setting},
    scoring,
};
use crate::{
    board::{Heat, Pool, Score, Style, Tally},
    model::{Hash, Id, Shape, Time},
    record::{
        Amendment, Description, Feed, Logged, Oracle, Outcome, Question, Record, Rules, ScoreRow,
        Scores, Submission, Timing,
    },
    store::Object,
};

impl State {
    /// Takes `logged` in. For a snapshot, `load` fetches the body, and what it held is returned.
    pub(crate) fn apply(
        &mut self,
        logged: Logged,
        load: impl FnMut(&Object) -> Option<Vec<u8>>,
    ) -> Option<Reading> {
        let Logged { index, hash, time, record, .. } = logged;
        let (head, mut reading) = (&mut self.head, None);
        head.time = head.time.max(time);
        let mut worth_stamping = !matches!(
            record,
            Record::Stamp(_) | Record::Token(_) | Record::Cosigned(_) | Record::Genesis(_)
        );
        if is_worth_cosigning(&record) {
            head.unwitnessed = Some(index + 1);
        }
        match record {
            Record::Genesis(genesis) => {
                (head.ledger, head.origin, head.log_keys) =
                    (hash, genesis.origin, vec![(0, genesis.key)]);
            }
            Record::LogKey(change) => head.log_keys.push((index, change.key)),
            Record::Stamp(stamp) => {
                let known = head.stamps.remove(&stamp.size);
                let (since, mut records) =
                    known.map_or((time, Vec::new()), |known| (known.since, known.records));
                let run = stamp.headers.first().map(|run| (run.height, run.headers.len()));
                records.push(index);
                let state = StampState { index, since, proof: stamp.proof, run, records };
                head.stamps.insert(stamp.size, state);
            }
            Record::Token(token) => head.with_token = head.with_token.max(token.size),
            Record::Cosigned(kept) => {
                head.unwitnessed.take_if(|size| *size <= kept.checkpoint.checkpoint.size);
            }
            Record::Import(import) => {
                let known = head.imports.entry(import.name).or_default();
                import.removed.iter().for_each(|path| _ = known.files.remove(path));
                known.files.extend(import.files);
                (known.layout, known.from) = (import.layout, import.from);
            }
            Record::Sealed(sealed) => self.take_sealed(*sealed, Mark { index, time }, hash),
            Record::Reveal(reveal) => self.take_reveal(*reveal)?,
            Record::OwnOutcome(outcome) => self.take_outcome(*outcome, Mark { index, time })?,
            Record::Source(source) => match self.sources.get_mut(&source.id) {
                Some(archive) => {
                    let id = source.id.clone();
                    archive.redefine(index, *source, hash, load);
                    self.note_new_listing(&id, index);
                }
                None => {
                    head.sources.extend(source.market.is_none().then(|| source.id.clone()));
                    self.sources.insert(source.id.clone(), Archive::new(index, *source, hash));
                }
            },
            Record::Snapshot(snapshot) => {
                let (poll, observer) = (&snapshot.poll, head.outsider(&snapshot.observer));
                reading =
                    Some(self.sources.get_mut(&poll.source)?.observe(index, observer, poll, load));
                worth_stamping = matches!(reading, Some(Reading::Read { .. } | Reading::Withheld));
                self.take_listing(&poll.source, index, time);
            }
            Record::Takedown(takedown) => _ = head.takedowns.insert(takedown.body, takedown.reason),
            Record::Season(season) => {
                let tally = Tally::new(Style::named(&season.rules.board).unwrap_or_default());
                let title = String::new();
                let new = SeasonState {
                    index,
                    title,
                    rules: hash,
                    tally,
                    stale: None,
                    live: 0,
                    retrospective: None,
                    closed: false,
                    amendments: Vec::new(),
                    last_result: None,
                    rounds: Default::default(),
                };
                let state = head.seasons.entry(season.id).or_insert(new);
                let old = head.rules.get(&state.rules).map(Arc::as_ref);
                state.change_pick(old, &season.rules, index, time);
                if let Some(old) = old {
                    let what = change::describe(old, &season.rules, season.reason.as_deref());
                    state.amendments.push(Change { index, hash, what });
                }
                (state.title, state.rules) = (season.title, hash);
                head.rules.insert(hash, season.rules);
            }
            Record::Close(close) => {
                let season = head.seasons.get_mut(&close.season)?;
                if let Some(pick) = head.rules.get(&season.rules).and_then(|r| r.pick.as_ref()) {
                    season.rounds.count_until(pick, time);
                }
                season.closed = true;
                season.last_result = Some(index);
            }
            Record::Standings(standings) => {
                let season = head.seasons.get_mut(&standings.season)?;
                season.stale = None;
                season.last_result = Some(index);
            }
            Record::Entrant(entrant) => {
                let (id, key) = (entrant.id.clone(), entrant.key);
                let state = EntrantState {
                    description: Description {
                        entrant: id.clone(),
                        name: entrant.name.clone(),
                        kind: None,
                        link: None,
                    },
                    entrant: *entrant,
                    key: Some(key),
                    keys: vec![key],
                    reissued: false,
                    records: vec![index],
                };
                head.entrants.entry(id).or_insert(state);
            }
            Record::Description(description) => {
                let entrant = head.entrants.get_mut(&description.entrant)?;
                entrant.description = *description;
            }
            Record::KeyChange(change) => {
                let entrant = head.entrants.get_mut(&change.entrant)?;
                entrant.reissued |= change.key.is_some() && change.signature.is_none();
                entrant.key = change.key;
                entrant.keys.extend(change.key);
                entrant.records.push(index);
            }
            Record::AnswerKey(key) => {
                let id = key.id.clone();
                let state = KeyState {
                    index,
                    key: *key,
                    questions: Default::default(),
                    unlocked: 0,
                    disclosure: None,
                    disclosed: None,
                };
                head.answer_keys.entry(id).or_insert(state);
            }
            Record::Disclosure(disclosure) => {
                let state = head.answer_keys.get_mut(&disclosure.id)?;
                if disclosure.commitment(&head.ledger) == state.key.commitment {
                    state.disclosure = Some(*disclosure);
                    state.disclosed = Some(time);
                }
            }
            Record::Question(question) => self.freeze(*question, index, hash, time)?,
            other => self.play(other, Mark { index, time }, hash)?,
        }
        if worth_stamping {
            if self.head.stamped() >= self.head.unstamped {
                self.head.owed_since = time;
            }
            self.head.unstamped = index + 1;
        }
        reading
    }

    fn freeze(&mut self, question: Question, index: u64, hash: Hash, frozen: Time) -> Option<()> {
        let id = question.id.clone();
        let rules = self.head.rules.get(&question.rules)?.clone();
        if self.questions.contains_key(&id) {
            return None;
        }
        let season = self.head.seasons.get_mut(&question.season)?;
        season.live += 1;
        season.rounds.ask();
        // What an earlier source of that name has stated could decide a picked market.
        let page = question.answer_source().and_then(|id| self.sources.get(id));
        let changed = page.filter(|page| rules.pick.is_some() && page.has_changed());
        season.rounds.changes.extend(changed.map(|page| page.defined));
        season.retrospective.get_or_insert(question.timing == Timing::Retrospective);
        self.head.live.insert(id.clone());
        for source in question.sources() {
            if let Some(archive) = self.sources.get_mut(source) {
                archive.waiting += 1;
            }
        }
        let mut setting = None;
        if let Oracle::Key { id: key, .. } = &question.oracle
            && let Some(state) = self.head.answer_keys.get_mut(key)
        {
            state.questions.insert(id.clone(), question.text.clone());
            state.unlocked += 1;
            let axis =
                if question.shape == Shape::Date { "temporal" } else { "calibration" }.into();
            let pool =
                Pool { axis, event: state.key.event.clone(), edition: state.key.edition.clone() };
            let context = state.key.timeline.iter().map(|(date, _)| *date).collect();
            setting = Some(Box::new(Setting { pool, context, date: None }));
        }
        let state = QuestionState {
            setting,
            takes_notes: rules.notes,
            inputs: self.inputs_at_freeze(&question, &rules, frozen),
            ..QuestionState::new(question, Mark { index, time: frozen }, hash)
        };
        self.questions.insert(id, Box::new(state));
        Some(())
    }

    fn inputs_at_freeze(&self, question: &Question, rules: &Rules, now: Time) -> Inputs {
        let history = question.history.as_ref().map(|history| {
            let derived = question.feed().filter(|_| !history.typed).and_then(|feed| {
                let archive = self.sources.get(&feed.source)?;
                Some(archive.history_provenance(feed, &question.shape, Time::MAX))
            });
            derived.unwrap_or(Provenance::Typed)
        });
        // A picked market has passed the gate in a live poll of its listing.
        let gate = question.price.as_ref().filter(|_| rules.gate.is_some() && rules.pick.is_none());
        let gate = gate.map(|feed| price_provenance(&self.sources, feed, now));
        Inputs { history, gate, price: None }
    }

    fn play(&mut self, record: Record, mark: Mark, hash: Hash) -> Option<()> {
        let lapse = match &record {
            Record::Resolution(given) => self.lapse(self.questions.get(&given.question)?),
            _ => None,
        };
        let history = match &record {
            Record::Manifest(manifest) => {
                let (state, rules) = self.frozen(&manifest.question)?;
                self.history_at_lock(state, rules)
            }
            _ => None,
        };
        let state =
            self.questions.get_mut(record.question()?).filter(|state| !state.is_finished())?;
        let (head, was_taking) = (&mut self.head, state.is_taking());
        let mut key = match &state.question.oracle {
            Oracle::Key { id, .. } => head.answer_keys.get_mut(id),
            _ => None,
        };
        match record {
            Record::Amendment(amendment) => amend(state, *amendment, mark.index, hash),
            Record::NewHistory(new) if was_taking => {
                state.question.history.as_mut()?.points = new.points;
                state.history = Some(mark.index);
            }
            Record::Submission(submission) if was_taking => file(state, submission, mark, hash),
            Record::Manifest(_) if was_taking => {
                state.manifest = Some(mark);
                if let Some((provenance, fault)) = history {
                    state.inputs.history = Some(provenance);
                    state.history_fault = fault.map(Box::new);
                }
                let price = |feed: &Feed| {
                    self.sources
                        .get(&feed.source)?
                        .price(feed.period.as_ref()?, state.question.lock)
                };
                let feed = state.question.price.as_ref();
                state.price = feed.and_then(price);
                state.inputs.price =
                    feed.map(|feed| price_provenance(&self.sources, feed, state.question.lock));
            }
            Record::Opening(opening) if state.manifest.is_some() && state.opening.is_none() => {
                let mut opened: BTreeMap<_, _> = opening
                    .forecasts
                    .into_iter()
                    .map(|opened| (opened.submission, opened))
                    .collect();
                for filed in state.filed.values_mut().filter_map(|filed| filed.last_mut()) {
                    filed.opened = opened.remove(&filed.mark.index).map(Box::new);
                }
                state.opening = Some((mark, opening.beacon));
            }
            Record::Vote(vote) => {
                state.votes.entry(vote.resolver).or_insert(vote.choice);
                state.voted.get_or_insert(mark.time);
            }
            Record::Resolution(resolution) if state.resolution.is_none() => {
                for source in state.question.sources() {
                    if let Some(archive) = self.sources.get_mut(source) {
                        archive.waiting = archive.waiting.saturating_sub(1);
                    }
                }
                if let (Some(setting), Some(secret)) =
                    (&mut state.setting, key.as_ref().and_then(|k| k.disclosure.as_ref()))
                {
                    setting.date =
                        secret.answers.get(&state.question.id).and_then(|entry| entry.date);
                }
                (state.resolution, state.lapse) = (Some((mark, *resolution)), lapse);
            }
            Record::Scores(scores) => {
                state.scores = Some(mark);
                let season = head.seasons.get_mut(&state.question.season)?;
                season.tally.add(&published_heat(
                    state,
                    head.rules.get(&state.question.rules)?,
                    &scores,
                ));
                season.stale.get_or_insert(mark.time);
            }
            _ => return None,
        }
        if let Some(key) = key.as_mut().filter(|_| was_taking && !state.is_taking()) {
            key.unlocked = key.unlocked.saturating_sub(1);
        }
        if state.is_finished() && head.live.remove(&state.question.id) {
            head.seasons.get_mut(&state.question.season)?.live -= 1;
        }
        Some(())
    }
}

/// Forecasts and manifests must be seen in time. Results must be seen too, or the operator could
/// give one witnessed start two endings.
fn is_worth_cosigning(record: &Record) -> bool {
    use Record::*;
    matches!(
        record,
        Submission(_) | Manifest(_) | Resolution(_) | Scores(_) | Standings(_) | Close(_)
    )
}

fn price_provenance(sources: &BTreeMap<Id, Archive>, feed: &Feed, time: Time) -> Provenance {
    let market = sources.get(&feed.source).zip(feed.period.as_ref());
    market.map_or(Provenance::Unpolled, |(archive, id)| archive.price_provenance(id, time))
}

fn amend(state: &mut QuestionState, amendment: Amendment, index: u64, hash: Hash) {
    let terms = |question: &Question| {
        serde_json::json!({
            "release": question.release.to_string(),
            "resolve_by": question.resolve_by.to_string(),
            "feed": question.feed(),
        })
    };
    let question = &mut state.question;
    let before = terms(question);
    question.release = amendment.release;
    question.resolve_by = amendment.resolve_by;
    if let Some(feed) = amendment.feed {
        question.oracle = Oracle::Source(feed);
    }
    let what = change::describe(&before, &terms(question), Some(&amendment.reason));
    state.amendments.push(Change { index, hash, what });
}

fn file(state: &mut QuestionState, submission: Box<Submission>, mark: Mark, hash: Hash) {
    state.payload += submission.payload.size();
    let filed =
        state.filed.entry(submission.entrant.clone()).or_insert_with(|| Vec::with_capacity(1));
    let (sequence, commitment) = (submission.sequence, submission.commitment);
    let place = filed.partition_point(|earlier| earlier.sequence < sequence);
    filed.insert(
        place,
        Filed { sequence, mark, hash, commitment, submission: Some(submission), opened: None },
    );
    let superseded = filed.iter_mut().rev().skip(1).filter_map(|filed| filed.submission.take());
    state.payload -= superseded.map(|submission| submission.payload.size()).sum::<usize>();
}

fn published_heat(state: &QuestionState, rules: &Rules, scores: &Scores) -> Heat {
    let score = |row: &ScoreRow| Score {
        entrant: row.entrant.name(),
        loss: row.loss.get(),
        skill: row.skill.map(|skill| skill.get()),
        extras: Vec::new(),
    };
    let answer =
        if let Some(Outcome::Answer(answer)) = state.outcome() { Some(answer) } else { None };
    let scores: Vec<Score> = scores.rows.iter().map(score).collect();
    Heat {
        group: None,
        weight: scoring::weight(state, scoring::rule(rules, &state.question), answer),
        scores: scoring::field(rules).apply(&scores, true).unwrap_or_default(),
    }
}
