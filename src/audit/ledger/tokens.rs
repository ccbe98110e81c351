//! A ledger's RFC 3161 tokens. A replay checks their signatures, and the policy then says whose count.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    anchor::token::{Signer, Token},
    audit::{Context, Report},
    evidence::{Code, Finding},
    grade::{Bound, Existence, intact, token},
    log::Checkpoint,
    model::Time,
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Tokens {
    /// Nearly all of a token is its certificates, and those seldom change.
    signers: IndexSet<Signer>,
    all: Vec<Read>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Read {
    index: u64,
    size: u64,
    /// Its time and the place of its signer, or why it gives no bound to anybody.
    signed: Result<(Time, usize), Finding>,
}

impl Tokens {
    /// Takes in the token of record `index`. The last record under its checkpoint is `dated` so.
    /// The error is the operator's own fault, and any other may be the authority's.
    pub(super) fn take(
        &mut self,
        bytes: &[u8],
        index: u64,
        checkpoint: &Checkpoint,
        dated: Time,
    ) -> Result<(), Finding> {
        let size = checkpoint.size;
        let parsed = Token::parse(bytes);
        if parsed.as_ref().is_ok_and(|token| !token.covers(checkpoint.text().as_bytes())) {
            let message = format!("it is not a token of this log at size {size}");
            return Err(Code::StampMismatch.failed(message));
        }
        let signed = match parsed.and_then(|token| Ok((token.time(), token.signer(&[])?))) {
            Ok((time, _)) if intact::is_ahead(dated, time) => Err(Code::TokenInvalid.unproven(
                "the token is dated over an hour before its records, so one of the clocks was wrong",
            )),
            Ok((time, signer)) => Ok((time, self.signers.insert_full(signer).0)),
            Err(error) => Err(token::fault(&error)),
        };
        self.all.push(Read { index, size, signed });
        Ok(())
    }

    /// What each token shows, with the size of the log that it stamps.
    pub(super) fn judge(&self, context: &Context, report: &mut Report) -> Vec<(u64, Existence)> {
        let progress = crate::progress::bar(self.all.len() as u64, "tokens");
        let vouch = |read: &Read| {
            progress.inc(1);
            let (time, place) = read.signed.clone()?;
            let unknown = || Code::TokenInvalid.unproven("the saved state lacks its signer");
            let signer = self.signers.get_index(place).ok_or_else(unknown)?;
            Ok((context.policy.authorities.vouch(signer, time), time))
        };
        let vouched: Vec<Result<_, Finding>> = self.all.par_iter().map(vouch).collect();
        // For each cause, the first record and how many there are.
        let mut set_aside = BTreeMap::<String, (u64, u64)>::new();
        let mut evidence = Vec::new();
        for (read, by) in self.all.iter().zip(vouched) {
            let existence = by.and_then(|(by, time)| token::vouched(by, time, &mut report.used));
            match &existence {
                Ok(_) => report.count(["token", "tokens"], 1),
                Err(why) => set_aside.entry(why.message.clone()).or_insert((read.index, 0)).1 += 1,
            }
            evidence.push((read.size, Bound::kept(existence)));
        }
        for (why, (index, count)) in set_aside {
            let more = if count > 1 { format!(" ({count} tokens in all)") } else { String::new() };
            report.findings.add(Code::TokenSetAside.note(why + &more).at(index));
        }
        evidence
    }
}
