//! Shared by the tests of native seasons: a small rehearsal, and its audit.

use std::{path::PathBuf, sync::Arc};

use crate::{
    Code, Grade, Policy, Report, Verdict,
    audit::{Options, Target},
    log::SecretKey,
    maintainer::setup::Kind,
    model::Time,
    net::Network,
    record::Record,
    rehearsal::{self, Hook, Moment, Plan, World},
    remote,
    writer::Ledger,
};

pub(crate) struct Season {
    pub(crate) folder: tempfile::TempDir,
    pub(crate) world: Arc<World>,
    pub(crate) policy: Policy,
}

pub(crate) fn plan(kind: Kind) -> Plan {
    Plan { kind, questions: 3, entrants: 3, seed: 1, open: false, uniform: false }
}

/// The key that every rehearsal here gives to `name`.
pub(crate) fn key(name: &str) -> SecretKey {
    World::new(1, "", PathBuf::new()).key(name)
}

/// Well after every rehearsal has ended.
pub(crate) fn options() -> Options {
    Options { now: "2026-12-01".parse::<Time>().unwrap(), ..Options::default() }
}

impl Season {
    pub(crate) fn run(plan: &Plan, hook: Hook) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let world = rehearsal::rehearse(folder.path(), plan, hook).unwrap();
        Self { policy: Policy::load(folder.path().join("policy.toml")).unwrap(), folder, world }
    }

    pub(crate) fn honest(plan: &Plan) -> Self {
        Self::run(plan, &mut |_, _, _, _| 1)
    }

    /// A season whose operator passes each record through `forge`, and signs whatever comes out.
    pub(crate) fn forged(
        kind: Kind,
        forge: impl FnMut(Record, &mut Ledger) -> Vec<Record> + Send + 'static,
    ) -> Self {
        let mut forge = Some(Box::new(forge) as Box<super::Tamper>);
        Self::run(&plan(kind), &mut |moment, _, _, ledger| {
            if moment == Moment::Ask && forge.is_some() {
                ledger.tamper = forge.take();
            }
            1
        })
    }

    pub(crate) fn ledger(&self) -> PathBuf {
        self.folder.path().join("ledger")
    }

    pub(crate) fn writer(&self) -> Ledger {
        Ledger::open(&self.ledger(), key("log"), self.world.clone()).unwrap()
    }

    pub(crate) fn audit(&self) -> Report {
        self.audit_with(&self.policy, &options())
    }

    pub(crate) fn audit_with(&self, policy: &Policy, options: &Options) -> Report {
        let target = Target::open(self.ledger().to_str().unwrap()).unwrap();
        remote::audit(&target, policy, options, &Network::default()).unwrap()
    }
}

/// Asserts a finding, and the verdict that its grade calls for: nothing fails unless it does.
#[track_caller]
pub(crate) fn finds(report: &Report, grade: Grade, code: Code) {
    let all: Vec<_> = report
        .findings
        .list()
        .iter()
        .map(|f| format!("{} {} {}", f.grade, f.code.name(), f.message))
        .collect();
    assert!(
        report.findings.list().iter().any(|f| (f.grade, f.code) == (grade, code)),
        "no {grade} {} in {all:#?}",
        code.name()
    );
    match grade {
        Grade::Failed => assert_eq!(report.verdict(), Verdict::Failed),
        Grade::Unproven => assert_eq!(report.verdict(), Verdict::Incomplete, "{all:#?}"),
        _ => assert_ne!(report.verdict(), Verdict::Failed, "{all:#?}"),
    }
}
