//! A resolver's vote on a judged question.

use super::{seal::SealError, sealed_file::SealedFile};
use crate::{log::SecretKey, model::Id, record::Choice, writer::Opened};

/// Signs the vote of whichever member of the panel holds `key`. Returns that member, and the file to
/// hand in.
pub(crate) fn sign(
    ledger: &mut Opened,
    question: &Id,
    choice: Choice,
    evidence: Vec<Vec<u8>>,
    key: &SecretKey,
) -> Result<(Id, SealedFile), SealError> {
    ledger.cache.question(question)?;
    let seat = ledger.cache.state.frozen(question).and_then(|(state, rules)| {
        let mut resolvers = rules.panel.as_ref()?.resolvers.iter();
        Some((state, resolvers.find(|(_, known)| **known == key.public())?.0))
    });
    let (state, resolver) =
        seat.ok_or(SealError::Invalid(format!("this key is not on the panel of {question}")))?;
    let mut file = SealedFile::new(ledger.cache.state.head.ledger);
    file.add_vote(state, resolver.clone(), choice, evidence, key);
    Ok((resolver.clone(), file))
}
