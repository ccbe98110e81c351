//! Evidence on either side of a rule's edge. A verifier that has `<` for `<=` gets one of them wrong.

use super::{
    Recipe,
    Shows::*,
    dishonest::{distant_deadline, lapsed, unreleased},
    forge::*,
    honest::pin,
    polling::early_poll,
    scenario::{Step::*, *},
    vector::Vector,
};
use crate::{
    Code::*,
    record::{KeyChange, Method, Poll, Snapshot},
    tests::season::key,
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "held-at-the-opening": Unproven(AnchorAfterOpening), "The manifest's only bound is the very second of the opening; it shows neither `blind` nor `unique`.",
        held_at(scheduled().skip(&[Cosign, Anchor]).through(Lock), "2026-01-08T14:00:00Z");
    "cosigned-up-to-the-close": Attested(NotWitnessed), "The witness cosigned every record before the close, and not the close.",
        cosigned_before_close();
    "season-with-board-not-yet-due": Proven, "The scores are a minute old, and no board follows them yet.",
        scheduled().skip(&[Close]).forge(|record, _| Vec::from_iter((record.kind() != "standings").then_some(record))).finish().audited_at("2026-01-09T14:06Z");
    "season-without-questions": Unproven(LedgerEmpty), "A season has entrants and no question; it verifies nothing.",
        scheduled().through(Start).stop();
    "release-a-week-before-the-end": Unproven(StampAbsent), "The ledger goes on for exactly a week after a first release, and never stamps it.",
        scheduled().skip(&[CosignResult]).through(Score).at("2026-01-16T14:05Z");
    "overdue-not-yet-weeks-after-opening": Proven, "No answer is known weeks after the opening, and a distant deadline is still to come.",
        distant_deadline().through(Open).so_far().audited_at("2026-02-14T00:00Z");
    "policy-with-replaced-key-unused": Proven, "The operator replaced the pinned key, and the new one signed nothing.",
        scheduled().through(File).log(|_| revocation("ada")).log(|_| KeyChange { key: Some(key("issued").public()), ..revocation("ada") })
            .finish().policy(&pin("ada", "ada"));

    "decided-early": Proven, "An open-ended question is decided before its lock, which a timestamp shows; the annulment is forced.",
        decided_early();
    "decided-early-by-witness-clock": Attested(AnnulmentDiscretionary), "Only a witness's clock shows that the early answer was logged before the opening.",
        decided_early().finish().without("bitcoin");
    "decided-early-bound-at-opening": Attested(AnnulmentDiscretionary), "The early answer's only bound is the very second of the opening.",
        held_at(decided_early().skip(&[Cosign, Anchor]).through(Lock), "2026-01-08T14:00:00Z");
    "decided-early-logged-after-manifest": Attested(AnnulmentDiscretionary), "A poll dated before the lock is logged after the manifest, and stamped in time.",
        open_ended().through(Lock).log(early_poll);

    "answer-disputed-by-backfill": Unproven(ObserverDisagrees), "The operator's own backfill has another first value than the answer.",
        scheduled().through(Release).log(|scenario| {
            let poll = Poll { method: Method::Backfill, status: None, ..scenario.live_poll(REVISION) };
            Snapshot::sign(poll, &key("log"))
        });
    "lapse-disputed-by-observer": Unproven(ObserverDisagrees), "An observer has the answer in the second in which the operator's poll lacks it.",
        lapsed().observe(RELEASE);
    "annulment-in-second-of-release": Attested(AnnulmentDiscretionary), "A question is annulled unpolled, and the answer is logged afterwards in the same second; that does not fail.",
        unreleased().at("2026-01-17T09:00Z").annul("no-release").poll("level", RELEASE);
    "lapse-before-observers-release": Proven, "An observer has the answer only after the lapse.",
        lapsed().at("2026-01-09T14:06Z").observe(RELEASE);
};

/// Finishes, for an auditor who has held the present checkpoint since `time`.
fn held_at(scenario: Scenario, time: &str) -> Vector {
    let held = scenario.checkpoint();
    scenario.finish().holding(&held).input("held_at", time)
}

fn cosigned_before_close() -> Scenario {
    let scored = scheduled().skip(&[CosignResult]).through(Score);
    let before_close = scored.checkpoint();
    scored.through(Close).cosign_checkpoint(&before_close)
}

fn open_ended() -> Scenario {
    scheduled().asking("timing = 'open-ended'").skip(&[Release])
}

fn decided_early() -> Scenario {
    open_ended().through(File).at("2026-01-07T13:00Z").poll("level", RELEASE)
}
