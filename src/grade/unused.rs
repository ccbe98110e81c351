//! Whatever the auditor supplies is used, or reported as unused. A pin with a typo, or one that an
//! operator sidesteps with a team or a look-alike name, must not pass for a check that was made.

use std::{collections::BTreeSet, path::PathBuf};

use super::{Policy, policy::Accepted};
use crate::{
    evidence::{Code, Finding},
    log::Verifier,
    model::text::excerpt,
    seal::timelock::Chain,
};

/// The entries of the policy that met something in the evidence.
#[derive(Default)]
pub(crate) struct Used {
    pub(crate) entrants: BTreeSet<String>,
    pub(crate) releases: BTreeSet<String>,
    pub(crate) amendments: BTreeSet<Accepted>,
    pub(crate) witnesses: Vec<Verifier>,
    /// The files of roots that vouched for a token, and the authorities that any root vouched for.
    pub(crate) roots: BTreeSet<PathBuf>,
    pub(crate) authorities: BTreeSet<String>,
    pub(crate) drand: bool,
}

/// Whether the evidence is all that there is to a season, so that every pin should find its entrant
/// and every release its question. One policy serves many proofs and personal ledgers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    Seasons,
    Other,
}

impl Used {
    pub(crate) fn entrant(&mut self, id: &str, policy: &Policy) {
        self.entrants.extend(policy.entrants.contains_key(id).then(|| id.into()));
    }

    pub(crate) fn question(&mut self, id: &str, policy: &Policy) {
        self.releases.extend(policy.releases.contains_key(id).then(|| id.into()));
    }

    /// What is left over. An entry that could have lowered a grade leaves that claim unproven.
    pub(crate) fn remainder(&self, policy: &Policy, extent: Extent) -> Vec<Finding> {
        let pins = policy.entrants.keys().filter(|id| !self.entrants.contains(*id));
        let releases = policy.releases.keys().filter(|id| !self.releases.contains(*id));
        let mut findings = Vec::new();
        let mut idle = Vec::new();
        if extent == Extent::Seasons {
            let pin = "you pinned its key, and there is no such entrant here";
            let release = "you gave its release, and there is no such question here";
            findings.extend(pins.map(|id| Code::PinUnused.unproven(pin).by(id)));
            findings.extend(releases.map(|id| Code::ReleaseUnused.unproven(release).on(id)));
        } else {
            findings.extend(pins.map(|id| idle_entry("the key of", id).by(id)));
            findings.extend(releases.map(|id| idle_release(id)));
        }
        let amendments = policy.accept_amendments.difference(&self.amendments);
        idle.extend(amendments.map(|accepted| format!("the accepted amendment {accepted}")));
        let witnesses = policy.witnesses.keys().iter().filter(|key| !self.witnesses.contains(key));
        idle.extend(witnesses.map(|key| format!("the witness {}", key.name)));
        let roots =
            policy.authorities.files().into_iter().filter(|file| !self.roots.contains(*file));
        let names = roots.filter_map(|file| file.file_name());
        idle.extend(names.map(|name| format!("the root in {}", name.display())));
        if policy.drand != Chain::quicknet() && !self.drand {
            idle.push("the drand chain".into());
        }
        findings.extend(idle.into_iter().map(|entry| Code::PolicyUnused.note(entry)));
        findings
    }
}

/// The note on a release that names nothing in what was audited.
pub(crate) fn idle_release(id: &str) -> Finding {
    idle_entry("the release of", id).on(id)
}

fn idle_entry(entry: &str, id: &str) -> Finding {
    Code::PolicyUnused.note(format!("{entry} \"{}\"", excerpt(id, 96)))
}
