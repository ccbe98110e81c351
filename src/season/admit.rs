//! Whether a record may follow those before it: the entry point, and the records that are not
//! about one question.

use std::collections::BTreeSet;

use super::{Head, State, admit_question::MAX_WAIT_DAYS, disguise, picking, scoring};
use crate::{
    evidence::{Code, Finding},
    log::note::is_name,
    model::{
        Id, Time,
        text::{count, excerpt},
        time::DAY,
    },
    record::{
        Description, Disclosure, Entrant, KeyChange, LogKey, Logged, Method, Record, Season,
        Snapshot, Storage,
    },
    source::{MAX_CATCH_UP_DAYS, MAX_URL},
};

pub(super) type Admission = Result<(), Finding>;

/// The longest text that a person types into a record.
pub(super) const MAX_TEXT: usize = 20_000;
const MAX_ENTRANTS: usize = 10_000;

impl State {
    /// The objection to `logged`, if there is one. A writer refuses on any, and a verifier reports it.
    pub(crate) fn check(&self, logged: &Logged) -> Admission {
        self.objection(logged).map_err(|mut finding| {
            let name = |id: Option<&Id>| id.map(Id::to_string);
            finding.question = finding.question.or(name(logged.record.question()));
            finding.entrant = finding.entrant.or(name(logged.record.entrant()));
            finding.at(logged.index)
        })
    }

    /// Whether a record takes effect although it is objected to. A step that was taken wrongly
    /// still counts as taken, so that one fault gives one finding.
    pub(crate) fn stands_despite(objection: &Finding, record: &Record) -> bool {
        use Record::*;
        match record {
            Question(_) => objection.code != Code::QuestionChanged,
            NewHistory(_) => objection.code == Code::HistoryDoctored,
            Manifest(_) | Opening(_) | Resolution(_) | Standings(_) | Disclosure(_) => {
                !matches!(objection.code, Code::RecordRefused | Code::SignatureInvalid)
            }
            Genesis(_) | LogKey(_) | Stamp(_) | Cosigned(_) | Import(_) | Sealed(_) | Reveal(_)
            | Source(_) | Snapshot(_) | Takedown(_) | Season(_) | Close(_) | Entrant(_)
            | Description(_) | KeyChange(_) | AnswerKey(_) | Amendment(_) | Submission(_)
            | Vote(_) | Scores(_) | Token(_) | OwnOutcome(_) => false,
        }
    }

    fn objection(&self, logged: &Logged) -> Admission {
        let head = &self.head;
        if !logged.authentic {
            let kind = logged.record.kind();
            return Err(
                Code::SignatureInvalid.failed(format!("the {kind} is not what its key signed"))
            );
        }
        let first = matches!(logged.record, Record::Genesis(_));
        require(first == (logged.index == 0), || {
            "a ledger has one `ledger` record, its first".into()
        })?;
        require(logged.time >= head.time, || {
            format!("it is dated before its predecessor, {}", head.time)
        })?;
        match &logged.record {
            Record::Genesis(genesis) => require(is_name(&genesis.origin), || {
                "an origin is 1 to 255 bytes with no space and no +, such as example.org/arena"
                    .into()
            }),
            Record::LogKey(change) => head.check_log_key(change, logged.index),
            Record::Stamp(stamp) => check_stamped_size(stamp.size, logged.index),
            Record::Token(token) => check_stamped_size(token.size, logged.index),
            Record::Cosigned(kept) => {
                require(kept.checkpoint.checkpoint.size <= logged.index, || {
                    "it keeps a checkpoint that the log had not reached".into()
                })
            }
            Record::Import(import) => {
                let known = head.imports.get(&import.name);
                require(known.is_none_or(|known| known.layout == import.layout), || {
                    format!("the import {} has another layout; choose another --name", import.name)
                })
            }
            Record::Sealed(sealed) => self.check_sealed(sealed, logged.index, logged.time),
            Record::Reveal(reveal) => self.check_reveal(reveal),
            Record::OwnOutcome(outcome) => self.check_outcome(outcome, logged.time),
            // Its dates are filled in for each snapshot.
            Record::Source(source) => {
                require(source.url.len() <= MAX_URL, || format!("a URL is at most {MAX_URL} bytes"))
            }
            Record::Snapshot(snapshot) => self.check_snapshot(snapshot, logged.time),
            Record::Takedown(takedown) => check_text("reason", &takedown.reason),
            Record::Season(season) => head.check_season(season),
            Record::Close(close) => {
                let season = head.running(&close.season)?;
                require(season.live == 0, || {
                    format!(
                        "it has {}; `foreseal status` shows what is left",
                        count(season.live, "unfinished question")
                    )
                })?;
                require(season.stale.is_none(), || "the last scores have no standings yet".into())
            }
            Record::Entrant(entrant) => head.check_entrant(entrant),
            Record::Description(description) => head.check_description(description),
            Record::KeyChange(change) => head.check_key(change),
            Record::AnswerKey(key) => require(!head.answer_keys.contains_key(&key.id), || {
                format!("the answer key {} is already committed", key.id)
            }),
            Record::Disclosure(disclosure) => head.check_disclosure(disclosure),
            Record::Standings(standings) => {
                let due = head.running(&standings.season)?.standings(&standings.season);
                let wrong = due.rows.iter().zip(&standings.rows).find(|(due, given)| due != given);
                let message = match wrong {
                    Some((due, given)) => format!(
                        "the board has {} at rank {} with {}; the published losses \
                         give {} at rank {} with {}",
                        excerpt(&given.entrant, 96),
                        given.rank,
                        given.figure,
                        due.entrant,
                        due.rank,
                        due.figure
                    ),
                    None if due == **standings => return Ok(()),
                    None => format!(
                        "the board has {} rows, not {}",
                        standings.rows.len(),
                        due.rows.len()
                    ),
                };
                let rules =
                    head.seasons.get(&standings.season).and_then(|s| head.rules.get(&s.rules));
                let unknown = rules.and_then(|rules| scoring::unknown_rule(rules));
                Err(Code::BoardWrong.failed(message).unless_explained_by(unknown.as_deref()))
            }
            Record::Question(question) => self.check_question(question, logged.time),
            Record::Amendment(amendment) => self.check_amendment(amendment),
            Record::NewHistory(history) => self.check_new_history(history),
            Record::Submission(submission) => self.check_submission(submission, logged.spill),
            Record::Manifest(manifest) => self.check_manifest(manifest, logged.time),
            Record::Opening(opening) => self.check_opening(opening, logged.time),
            Record::Vote(vote) => self.check_vote(vote),
            Record::Resolution(resolution) => self.check_resolution(resolution, logged.time),
            Record::Scores(scores) => self.check_scores(scores),
        }
    }

    fn check_snapshot(&self, snapshot: &Snapshot, now: Time) -> Admission {
        let poll = &snapshot.poll;
        require(poll.fetched <= now, || {
            format!("it is dated {}, after it was logged", poll.fetched)
        })?;
        let archive = self.archive(&poll.source)?;
        let observer = self.head.outsider(&snapshot.observer);
        require(observer.is_none() || poll.method == Method::Live, || {
            "an independent observer's snapshot must be a live fetch".into()
        })?;
        if poll.method == Method::Live {
            // `fetched` is when the reply came, and the request may have left the day before.
            let mut days = [poll.fetched, poll.fetched.plus(-DAY)].into_iter();
            require(days.any(|time| archive.source.url_at(time) == poll.url), || {
                format!(
                    "it is of {}, which is not the URL of {}",
                    excerpt(&poll.url, 200),
                    poll.source
                )
            })?;
            require(poll.body.is_none() || matches!(poll.status, Some(200 | 304)), || {
                "it has a body, and a status other than 200 or 304".into()
            })?;
        }
        if poll.method == Method::CatchUp {
            require(
                poll.day(&archive.source).is_some_and(|day| day < poll.fetched.date()),
                || {
                    format!(
                        "it catches up on {}, which {} has for none of the {MAX_CATCH_UP_DAYS} days before",
                        excerpt(&poll.url, 200),
                        poll.source
                    )
                },
            )?;
            let is_kept = poll.status == Some(200) && poll.storage != Storage::None;
            require(poll.body.is_none() || is_kept, || {
                "a catch-up with a body has the status 200, and keeps that body".into()
            })?;
        }
        let track = archive.track(observer.as_ref(), poll.method);
        let last = track.and_then(|track| track.last_poll.max(track.last_catch_up));
        require(last.is_none_or(|last| last <= poll.fetched), || {
            format!(
                "it is dated {}, before the same observer's last poll of {}",
                poll.fetched, poll.source
            )
        })
    }

    pub(super) fn archive(&self, source: &Id) -> Result<&super::Archive, Finding> {
        let unknown = || format!("there is no source {source}; `foreseal capture` logs one");
        self.sources.get(source).ok_or_else(|| Code::RecordRefused.failed(unknown()))
    }
}

impl Head {
    /// `observer`, unless that is the operator.
    pub(crate) fn outsider(
        &self,
        observer: &crate::log::PublicKey,
    ) -> Option<crate::log::PublicKey> {
        Some(*observer)
            .filter(|observer| self.log_keys.last().is_none_or(|(_, key)| key != observer))
    }

    pub(super) fn running(&self, id: &Id) -> Result<&super::SeasonState, Finding> {
        match self.seasons.get(id) {
            Some(season) if !season.closed => Ok(season),
            Some(_) => Err(Code::RecordRefused.failed(format!("the season {id} is closed"))),
            None => Err(Code::RecordRefused.failed(format!("there is no season {id}"))),
        }
    }

    fn check_log_key(&self, change: &LogKey, index: u64) -> Admission {
        let earlier: Vec<_> = self.log_keys.iter().map(|(_, key)| *key).collect();
        change.check(&self.ledger, index, &earlier).map_err(|why| Code::RecordRefused.failed(why))
    }

    fn check_season(&self, season: &Season) -> Admission {
        let rules = &season.rules;
        check_text("title", &season.title)?;
        if self.seasons.contains_key(&season.id) {
            let before = self.rules.get(&self.running(&season.id)?.rules);
            if season.reason.is_none()
                || before.is_some_and(|before| {
                    (&before.board, before.beacon.is_some())
                        != (&rules.board, rules.beacon.is_some())
                })
            {
                let message = "a running season's rules change only with a reason, and never \
                     its board or whether it is sealed";
                return Err(Code::RulesChanged.failed(message));
            }
        }
        require(rules.precision <= 12, || "precision is at most 12 decimals".into())?;
        require(rules.window_hours > 0, || "window_hours must be at least 1".into())?;
        require(rules.missing != scoring::IMPUTE || rules.roster.is_some(), || {
            "missing answers can be imputed only for a fixed roster".into()
        })?;
        require(
            rules.derived.iter().collect::<BTreeSet<_>>().len() == rules.derived.len(),
            || "a derived entrant is listed twice".into(),
        )?;
        let in_teams = rules.teams.values().map(|members| members.len().max(1)).sum();
        let lists =
            [rules.roster.as_ref().map_or(0, Vec::len), rules.test_accounts.len(), in_teams];
        require(lists.into_iter().all(|length| length <= MAX_ENTRANTS), || {
            format!(
                "a roster, the test accounts and the teams each name at most {MAX_ENTRANTS} entrants"
            )
        })?;
        let mut members = BTreeSet::new();
        for (team, listed) in &rules.teams {
            let taken = self.entrants.contains_key(team) || scoring::DERIVED.contains(&&**team);
            require(!taken, || {
                format!("the team {team} has the name of an entrant or a baseline")
            })?;
            for member in listed {
                let nested =
                    rules.teams.contains_key(member) || scoring::DERIVED.contains(&&**member);
                require(members.insert(member) && !nested, || {
                    format!(
                        "{member} cannot join {team}: it is in a team already, or is no entrant"
                    )
                })?;
            }
        }
        require(rules.merged.iter().all(|team| rules.teams.contains_key(team)), || {
            "only a team can be merged".into()
        })?;
        require(!rules.latecomers || rules.roster.is_some(), || {
            "latecomers needs a roster; without one, everybody plays".into()
        })?;
        require(rules.wait_days.is_none_or(|days| i64::from(days) <= MAX_WAIT_DAYS), || {
            format!("wait_days is at most {MAX_WAIT_DAYS}")
        })?;
        picking::check_rule(&season.id, rules)?;
        let Some(panel) = &rules.panel else { return Ok(()) };
        let keys: BTreeSet<_> = panel.resolvers.values().collect();
        let needed = 1 + usize::from(panel.tiebreaker.is_some());
        require(keys.len() == panel.resolvers.len() && keys.len() >= needed, || {
            "a panel needs resolvers besides its tiebreaker, each with a key of its own".into()
        })?;
        require(panel.tiebreaker.as_ref().is_none_or(|id| panel.resolvers.contains_key(id)), || {
            "the tiebreaker must be one of the resolvers".into()
        })
    }

    fn check_entrant(&self, entrant: &Entrant) -> Admission {
        let id = &entrant.id;
        check_text("name", &entrant.name)?;
        require(!self.entrants.contains_key(id), || format!("{id} is already registered"))?;
        require(self.entrants.len() < MAX_ENTRANTS, || {
            format!("a ledger holds at most {MAX_ENTRANTS} entrants")
        })?;
        let taken = scoring::DERIVED.contains(&&**id)
            || self.rules.values().any(|rules| rules.teams.contains_key(id));
        require(!taken, || format!("{id} is the name of a team or a baseline"))?;
        require(entrant.key.is_usable(), || "the key is not a usable Ed25519 key".into())?;
        let operators = self.log_keys.iter().any(|(_, key)| *key == entrant.key);
        require(entrant.house || !operators, || {
            "an entrant with the log's key is a house entrant".into()
        })
    }

    fn check_description(&self, description: &Description) -> Admission {
        let id = &description.entrant;
        require(self.entrants.contains_key(id), || format!("{id} is not registered"))?;
        check_text("name", &description.name)?;
        let is_web = |link: &String| {
            (link.starts_with("https://") || link.starts_with("http://"))
                && link.len() <= MAX_URL
                && !link.contains(|c: char| c.is_whitespace() || c.is_control())
        };
        require(description.link.iter().all(is_web), || {
            format!(
                "a link starts with https:// or http://, and has no space and at most {MAX_URL} bytes"
            )
        })
    }

    fn check_key(&self, change: &KeyChange) -> Admission {
        let id = &change.entrant;
        let entrant = self.entrants.get(id);
        let entrant =
            entrant.ok_or_else(|| Code::RecordRefused.failed(format!("{id} is not registered")))?;
        // Refusing an old key is also what stops a signed rotation from being played again.
        require(
            change.key.is_none_or(|key| key.is_usable() && !entrant.keys.contains(&key)),
            || "the new key is weak, or was used before".into(),
        )?;
        match (entrant.key, change.key, change.signature) {
            (Some(_), None, None) | (None, Some(_), None) => Ok(()),
            (Some(old), Some(new), Some(signature))
                if old.verifies(&KeyChange::message(&self.ledger, id, &new), &signature) =>
            {
                Ok(())
            }
            (Some(_), ..) => {
                Err(Code::SignatureInvalid.failed("the key in force did not sign this rotation"))
            }
            (None, ..) => {
                Err(Code::KeyRevoked.failed(format!("the key of {id} is already revoked")))
            }
        }
    }

    fn check_disclosure(&self, disclosure: &Disclosure) -> Admission {
        let id = &disclosure.id;
        let state = self.answer_keys.get(id).filter(|state| state.disclosure.is_none());
        let state = state.ok_or_else(|| {
            Code::RecordRefused.failed(format!("there is no undisclosed key {id}"))
        })?;
        if disclosure.commitment(&self.ledger) != state.key.commitment {
            return Err(Code::AnswerKeyWrong
                .failed(format!("this is not the key that was committed as {id}")));
        }
        require(state.unlocked == 0, || {
            format!("{} of its questions are not locked yet", state.unlocked)
        })?;
        disguise::check(disclosure, &state.key, &state.questions)
    }
}

fn check_stamped_size(size: u64, index: u64) -> Admission {
    require((1..=index).contains(&size), || {
        format!("it stamps size {size}, which the log had not reached")
    })
}

/// The objection that has no code of its own.
pub(super) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Admission {
    if holds { Ok(()) } else { Err(Code::RecordRefused.failed(otherwise())) }
}

pub(super) fn check_text(field: &str, text: &str) -> Admission {
    require(!text.trim().is_empty() && text.len() <= MAX_TEXT, || {
        format!("the {field} must be 1 to {MAX_TEXT} bytes of text")
    })
}
