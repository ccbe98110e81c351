//! By when the subject of a proof file existed, going by Bitcoin or by an authority's token.

use super::{
    Timestamp,
    check::{Checker, altered},
};
use crate::{
    anchor::{Coverage, Proof, ProofError, Run, token::Token},
    evidence::{Code, Finding},
    grade::{Bound, Deadline, Existence, Timeline, token},
    model::{Bytes, Grade, Time, time::span},
};

/// A writer asks at most half as many authorities.
const MAX_TOKENS: usize = 16;

/// What a proof has from each of the two clocks, with the bytes that it must be of.
#[derive(Default)]
pub(super) struct Clocks<'a> {
    pub(super) bitcoin: Option<(&'a Timestamp, Vec<u8>)>,
    pub(super) tokens: Option<(&'a [Bytes], Vec<u8>)>,
}

impl Checker<'_> {
    /// The outer error is a false timestamp or token, which fails the proof.
    pub(super) fn existence(
        &mut self,
        clocks: Clocks,
        deadline: Option<&Deadline>,
    ) -> Result<Existence, Finding> {
        let mut evidence = Vec::new();
        if let Some((tokens, stamped)) = &clocks.tokens {
            if tokens.len() > MAX_TOKENS {
                return Err(
                    Code::FileUnreadable.unproven(format!("it has over {MAX_TOKENS} tokens"))
                );
            }
            for bytes in *tokens {
                evidence.push(self.by_token(&bytes.0, stamped)?);
            }
        }
        let set_aside: Vec<Finding> =
            evidence.iter().filter_map(|each| each.clone().err()).collect();
        if let Some((timestamp, stamped)) = &clocks.bitcoin {
            evidence.push(self.by_bitcoin(timestamp, stamped)?);
        }
        if evidence.is_empty() {
            let message = "the proof has no timestamp; make it again once one covers the forecast";
            return Ok(Err(Code::StampAbsent.unproven(message)));
        }
        let timeline = Timeline::new(evidence.into_iter().map(|each| (1, each)).collect());
        let existence = timeline.existence(0, deadline.map_or(Time::MAX, |deadline| deadline.time));
        if let Ok(bound) = &existence {
            self.tell(bound, deadline);
        }
        for why in set_aside.into_iter().filter(|why| existence.as_ref().err() != Some(why)) {
            // Where nothing gives a bound, a root that the auditor could add may be all that lacks.
            self.add(if existence.is_ok() { Code::TokenSetAside.note(why.message) } else { why });
        }
        Ok(existence)
    }

    fn by_token(&mut self, bytes: &[u8], stamped: &[u8]) -> Result<Existence, Finding> {
        let existence = match Token::parse(bytes) {
            Ok(token) if !token.covers(stamped) => {
                Err(Code::StampMismatch.failed("its token is of something else"))
            }
            Ok(token) => token::existence(&token, self.context.policy, &mut self.report.used),
            Err(error) => Err(token::fault(&error)),
        };
        match existence {
            Err(finding) if finding.grade == Grade::Failed => Err(finding),
            existence => Ok(existence),
        }
    }

    fn by_bitcoin(&mut self, timestamp: &Timestamp, stamped: &[u8]) -> Result<Existence, Finding> {
        let Timestamp { ots, headers } = timestamp;
        let proof = Proof::parse(&ots.0).map_err(|error| match error {
            ProofError::Version(_) => Code::RecordUnknown.unproven(error.to_string()),
            _ => altered(format!("its timestamp is damaged: {error}")),
        })?;
        if proof.covers(stamped) != Coverage::Exact {
            return Err(Code::StampMismatch.failed("its timestamp is of something else"));
        }
        let bound = match self.context.existence(&proof, headers) {
            Ok(bound) => bound,
            Err(finding) if finding.grade == Grade::Failed => return Err(finding),
            Err(mut finding) => {
                if finding.code == Code::StampPending {
                    let again = self.context.options.now.plus(6 * 3_600);
                    finding.message = format!(
                        "its timestamp has not reached Bitcoin, which takes some \
                         hours; make the proof again after {again}"
                    );
                }
                return Ok(Err(finding));
            }
        };
        // The carried headers are what others will go by, so they must be the chain's too.
        let foreign = |run: &Run| {
            let own = self.context.headers.and_then(|source| source.run(run.height).ok());
            !proof.heights().contains(&run.height)
                || own.is_some_and(|own| own.headers.iter().zip(&run.headers).any(|(a, b)| a != b))
        };
        if headers.iter().any(foreign) {
            self.add(
                Code::HeaderMismatch
                    .unproven("the headers that it carries are not those of your chain"),
            );
        }
        Ok(Ok(bound))
    }

    fn tell(&mut self, bound: &Bound, deadline: Option<&Deadline>) {
        let margin = deadline.filter(|deadline| bound.time < deadline.time).map(|deadline| {
            let Deadline { time, name, .. } = deadline;
            format!(", {} before {name} ({time})", span(time.since(bound.time)))
        });
        let margin = margin.unwrap_or_default();
        self.shows(format!("it existed by {}{margin}, going by {}", bound.time, bound.shown_by));
        if bound.is_by_authority() {
            self.lacks(
                "that the authority's clock was right and its key its own; only a Bitcoin block \
                 before the release, checked with your own headers, needs nobody's word",
            );
        } else if bound.grade() < Grade::Proven {
            self.lacks(
                "that this block is in Bitcoin's best chain; look its hash up, or use --online",
            );
        }
        self.report.existed_by = Some(bound.clone());
    }
}
