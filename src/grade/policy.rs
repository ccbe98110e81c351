//! The auditor's trust roots. None of them ever comes from the ledger.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    str::FromStr,
};

use serde::Deserialize;

use crate::{
    anchor::{ChainSettings, Network, token::Roots},
    evidence::Claim,
    input::toml::When,
    log::{PublicKey, SignedCheckpoint, Verifier, note::Role},
    model::{Grade, Hash, ParseError, Time},
    record::Sealed,
    seal::timelock::Chain,
    season::Change,
};

/// Whom and what an auditor trusts, and which grades they require. The default is Bitcoin mainnet,
/// drand quicknet and the built-in time-stamp authorities, with no use of the network.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub(crate) log_key: Option<Verifier>,
    /// The records of amendments and of sources' new versions. Naming a question would accept its
    /// later amendments too, unread.
    pub(crate) accept_amendments: BTreeSet<Accepted>,
    pub(crate) require: BTreeMap<Claim, Grade>,
    pub(crate) entrants: BTreeMap<String, PublicKey>,
    /// Release times that the auditor knows better than the ledger does.
    pub(crate) releases: BTreeMap<String, When>,
    pub(crate) witnesses: Witnesses,
    pub(crate) bitcoin: ChainSettings,
    pub(crate) authorities: Roots,
    pub(crate) drand: Chain,
    /// The grade required of every claim that the season makes.
    #[serde(skip)]
    pub(crate) require_all: Option<Grade>,
}

/// An amendment that the auditor has read and agrees with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(untagged, expecting = "an amendment is named by its hash in quotes, or by its index")]
pub(crate) enum Accepted {
    /// Another history can have another amendment in this place.
    Index(u64),
    Hash(Hash),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "WrittenWitnesses")]
pub(crate) struct Witnesses {
    keys: Vec<Verifier>,
    quorum: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenWitnesses {
    keys: Vec<Verifier>,
    quorum: Option<usize>,
}

/// `proven`, or `timely=proven`, or `timely`, which means the same.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Requirement(Option<Claim>, Grade);

impl Policy {
    pub(crate) fn raise(&mut self, Requirement(claim, grade): Requirement) {
        match claim {
            Some(claim) => {
                _ = self.require.entry(claim).and_modify(|g| *g = grade.max(*g)).or_insert(grade)
            }
            None => self.require_all = self.require_all.max(Some(grade)),
        }
    }

    /// A policy can raise the default, and never lower it.
    pub(crate) fn required(&self, claim: Claim) -> Grade {
        let default = if matches!(claim, Claim::Intact | Claim::Complete) {
            Grade::Proven
        } else {
            Grade::Attested
        };
        self.require
            .get(&claim)
            .copied()
            .max(self.require_all)
            .map_or(default, |grade| grade.max(default))
    }

    /// The release that the auditor gives for a question.
    pub(crate) fn release(&self, question: &str) -> Option<Time> {
        self.releases.get(question).map(|when| when.0)
    }

    /// The release that the auditor gives for a personal ledger's item, however its author spelled the question.
    pub(crate) fn item_release(&self, item: &Sealed) -> Option<Time> {
        self.item_releases(item).map(|(_, time)| time).min()
    }

    /// The entries of `[releases]` that name an item's question.
    pub(crate) fn item_releases(&self, item: &Sealed) -> impl Iterator<Item = (&String, Time)> {
        let matching = self.releases.iter().filter(|(question, _)| item.answers(question));
        matching.map(|(question, when)| (question, when.0))
    }

    /// How the auditor accepts an amendment, if they do.
    pub(crate) fn accepts(&self, change: &Change) -> Option<Accepted> {
        let names = [Accepted::Hash(change.hash), Accepted::Index(change.index)];
        names.into_iter().find(|name| self.accept_amendments.contains(name))
    }

    /// The words for a report's first line, if any trust root is not the real one.
    pub(crate) fn test_roots(&self) -> Option<&'static str> {
        let cheap = self.bitcoin.min_work_bits < ChainSettings::default().min_work_bits;
        match (self.bitcoin.network != Network::Mainnet, self.drand != Chain::quicknet()) {
            (true, true) => Some("on a TEST chain and a TEST beacon"),
            (true, false) => Some("on a TEST chain"),
            (false, true) => Some("on a TEST beacon"),
            (false, false) => cheap.then_some("with a LOWERED floor of work for headers"),
        }
    }
}

impl Witnesses {
    /// Each key counts once. The quorum is by default, and at least, more than half, since two
    /// rival histories could otherwise each have one.
    pub(crate) fn new(mut keys: Vec<Verifier>, quorum: Option<usize>) -> Result<Self, String> {
        if let Some(key) = keys.iter().find(|key| key.role != Role::Witness) {
            return Err(format!("{key} is a log's key, not a witness's"));
        }
        keys.sort_by_key(|verifier| verifier.key);
        keys.dedup_by_key(|verifier| verifier.key);
        let (least, most) = (keys.len() / 2 + 1, keys.len());
        match quorum {
            Some(quorum) if !(least..=most).contains(&quorum) => Err(format!(
                "the quorum must be more than half of the {most} distinct witnesses, and at most all"
            )),
            _ => Ok(Self { keys, quorum: quorum.unwrap_or(least) }),
        }
    }

    /// These and `more`, with a quorum that is no lower than it was.
    pub(crate) fn with(&self, more: &[Verifier]) -> Result<Self, String> {
        let all = Self::new([&self.keys, more].concat(), None)?;
        Ok(Self { quorum: all.quorum.max(self.quorum), ..all })
    }

    pub(crate) fn keys(&self) -> &[Verifier] {
        &self.keys
    }

    /// The time by which a quorum had cosigned.
    pub(crate) fn cosigned(&self, checkpoint: &SignedCheckpoint) -> Option<Time> {
        let mut times: Vec<Time> =
            self.keys.iter().filter_map(|key| checkpoint.cosigned_at(key)).collect();
        times.sort();
        times.get(self.quorum.checked_sub(1)?).copied()
    }
}

impl fmt::Display for Accepted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => index.fmt(f),
            Self::Hash(hash) => hash.fmt(f),
        }
    }
}

impl TryFrom<WrittenWitnesses> for Witnesses {
    type Error = String;

    fn try_from(written: WrittenWitnesses) -> Result<Self, String> {
        Self::new(written.keys, written.quorum)
    }
}

impl FromStr for Requirement {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let claim = |name: &str| Claim::ALL.into_iter().find(|claim| claim.to_string() == name);
        let grade = |name: &str| {
            [Grade::Attested, Grade::Proven].into_iter().find(|grade| grade.to_string() == name)
        };
        let parsed = match text.split_once('=') {
            Some((name, level)) => {
                claim(name).zip(grade(level)).map(|(claim, grade)| Self(Some(claim), grade))
            }
            None => grade(text)
                .map(|grade| Self(None, grade))
                .or(claim(text).map(|c| Self(Some(c), Grade::Proven))),
        };
        parsed.ok_or_else(|| {
            ParseError::new(text, "`proven`, or a claim and a grade such as timely=proven")
        })
    }
}
