//! The rules of `grade/` at their edges, where a whole ledger would be a clumsy way to get there.

use super::{
    recipes::{forge::id, scenario},
    season::key,
};
use crate::{
    Code,
    Grade::{self, Attested, Failed, Proven, Unproven},
    Policy,
    evidence::{Case, Claim, Entry, Role},
    grade::scored::Figure,
    grade::{
        Bound, Deadline, Findings, Outcome, Timeline, Witnesses, authored, complete, extracted,
        intact,
        scored::{self, Cell, Digits, Terms},
        timely,
    },
    log::{Verifier, note},
    model::{
        Answer, Distribution, Forecast, Number, Shape, Time,
        time::{DAY, HOUR},
    },
    record::{Method, StandingRow, Standings},
    season::{
        Provenance,
        sighting::{Confirmation, Sighting, Stated},
    },
};

fn at(second: i64) -> Time {
    Time::from_unix(1_790_000_000 + second)
}

fn policy(text: &str) -> Policy {
    toml::from_str(text).unwrap()
}

#[test]
fn a_fault_fails_its_own_claim_and_only_leaves_another_unproven() {
    let graded = |code: Code| authored::faulty(code.failed("")).grade();
    assert_eq!(graded(Code::SignatureInvalid), Some(Failed));
    assert_eq!(graded(Code::FileAltered), Some(Unproven));
}

#[test]
fn the_deadlines_own_second_is_too_late() {
    let deadline = Deadline::declared(at(10));
    let graded = |made, bound| timely::manifest(at(made), Ok(Bound::held(at(bound))), &deadline);
    assert_eq!(graded(9, 9).grade(), Some(Proven));
    assert_eq!(graded(9, 10).grade(), Some(Unproven));
    assert_eq!(graded(10, 9).grade(), Some(Unproven));
}

#[test]
fn a_proven_bound_is_preferred_only_while_it_is_in_time() {
    let timeline =
        Timeline::new(vec![(1, Ok(Bound::cosigned(at(5)))), (1, Ok(Bound::held(at(9))))]);
    let grade = |deadline| timeline.bound(0, at(deadline)).unwrap().grade();
    assert_eq!((grade(9), grade(10)), (Attested, Proven));
}

#[test]
fn an_item_with_no_release_can_fall_short_but_is_never_timely() {
    let unstamped = || Err(Code::StampAbsent.unproven(""));
    let held = || Ok(Bound::held(at(0)));
    assert_eq!(timely::item(held(), None).grade(), None);
    assert_eq!(timely::item(Ok(Bound::cosigned(at(0))), None).grade(), None);
    assert_eq!(timely::item(unstamped(), None).grade(), Some(Unproven));
    assert_eq!(timely::item(held(), Some(&Deadline::declared(at(1)))).grade(), Some(Proven));
}

#[test]
fn an_item_may_stay_sealed_only_until_the_auditors_release() {
    let graded = |release: Option<i64>| complete::item(false, release.map(at), at(10)).grade();
    assert_eq!(graded(Some(10)), Some(Proven));
    assert_eq!(graded(Some(9)), Some(Unproven));
    assert_eq!(graded(None), Some(Unproven));
}

#[test]
fn only_the_auditor_can_put_a_rounds_release_off_for_long() {
    let release = at(200 * DAY);
    let graded = |policy: &Policy, now| {
        let release = Deadline::of_round("round", release, policy);
        complete::round(true, &release, Some(at(0)), at(now)).grade()
    };
    assert_eq!(graded(&Policy::default(), 104 * DAY), Some(Proven));
    assert_eq!(graded(&Policy::default(), 104 * DAY + 1), Some(Unproven));
    let given = policy(&format!("releases.round = {release}"));
    assert_eq!(graded(&given, 214 * DAY), Some(Proven));
    assert_eq!(graded(&given, 214 * DAY + 1), Some(Unproven));
}

#[test]
fn a_writers_clock_may_be_an_hour_ahead() {
    assert!(!intact::is_ahead(at(HOUR), at(0)));
    assert!(intact::is_ahead(at(HOUR + 1), at(0)));
}

/// A value that live polls stated from one second until another.
fn seen(value: f64, from: i64, until: i64) -> Sighting {
    Sighting {
        value: Answer::Number(Number::saturating(value)),
        flags: Default::default(),
        arrival: crate::season::sighting::Arrival::Appeared,
        index: from.unsigned_abs(),
        seen: at(from),
        until: at(until),
        stated: Stated::first_by(0),
        absent_at: None,
        shown_absent_at: None,
        after_unkept: None,
        method: Method::Live,
        provenance: Provenance::Live,
        confirmed: Some(Confirmation { time: at(from), edition: 0 }),
        denied_by: None,
        preceded_by: None,
        missed_day: None,
        out_by: None,
        body: Default::default(),
    }
}

#[test]
fn an_observer_agrees_only_with_a_value_that_was_ours_or_came_next() {
    let ours = [seen(1.0, 10, 15), seen(2.0, 20, 25), seen(3.0, 30, 35)];
    for (value, time, agrees) in [
        (1.0, 5, true),
        (2.0, 5, false),
        (1.0, 12, true),
        (2.0, 12, true),
        (3.0, 12, false),
        (1.0, 20, false),
        (9.0, 35, false),
        (9.0, 36, true),
    ] {
        let disputed = extracted::disputed("", &ours.each_ref(), None, &[seen(value, time, time)]);
        assert_eq!(disputed.is_none(), agrees, "{value} at {time}");
    }
}

#[test]
fn an_observer_who_still_saw_nothing_must_share_our_first_value() {
    let ours = [seen(1.0, 10, 10)];
    for (value, nothing_at, agrees) in [(9.0, 9, true), (9.0, 10, false), (1.0, 10, true)] {
        let theirs = Sighting { shown_absent_at: Some(at(nothing_at)), ..seen(value, 50, 50) };
        let disputed = extracted::disputed("", &ours.each_ref(), None, &[theirs]);
        assert_eq!(disputed.is_none(), agrees, "{value}, after nothing at {nothing_at}");
    }
}

/// A question that is scored to four decimals.
fn case() -> Case {
    Case { precision: Some(4), ..Case::new("q", "", Shape::Number) }
}

fn grade_of(outcome: Option<Outcome>) -> Option<Grade> {
    outcome?.grade()
}

#[test]
fn a_foreign_loss_may_round_the_other_way_only_at_a_half() {
    for (derived, published, foreign, grade) in [
        (2.000_050_000_5, 2.0, true, Proven),
        (2.000_050_000_5, 2.0, false, Failed),
        (2.000_050_002, 2.0, true, Failed),
        (2.000_05, 2.000_04, true, Failed),
        (2e6 + 0.000_065, 2e6, true, Proven),
        (2e6 + 0.000_075, 2e6, true, Failed),
    ] {
        let entry = Entry {
            loss: Some(derived),
            published_loss: Some(published),
            ..Entry::new("ada", Role::Entrant, None)
        };
        let outcome = scored::loss(&case(), &entry, Terms { foreign, ..Terms::default() });
        assert_eq!(grade_of(outcome), Some(grade), "{derived} as {published}");
    }
}

#[test]
fn only_an_unscored_account_may_lack_a_published_loss() {
    let graded = |role| {
        let entry = Entry { loss: Some(1.0), ..Entry::new("ada", role, None) };
        grade_of(scored::loss(&case(), &entry, Terms::default()))
    };
    assert_eq!((graded(Role::Unscored), graded(Role::Entrant)), (None, Some(Unproven)));
}

#[test]
fn a_skill_that_only_one_side_has_is_wrong_unless_that_is_explained() {
    let foreign = Terms { foreign: true, ..Terms::default() };
    let in_doubt = Terms { skill_doubt: Some("no reference"), ..Terms::default() };
    for (skill, published_skill, terms, grade) in [
        (Some(0.5), None, Terms::default(), Some(Failed)),
        (Some(0.5), None, foreign, None),
        (None, Some(0.5), Terms::default(), Some(Failed)),
        (None, Some(0.5), in_doubt, None),
    ] {
        let entry = Entry { skill, published_skill, ..Entry::new("ada", Role::Entrant, None) };
        assert_eq!(grade_of(scored::skill(&case(), &entry, terms)), grade, "{entry:?}");
    }
}

#[test]
fn an_empty_board_proves_nothing() {
    let row =
        StandingRow { rank: 1, entrant: "ada".into(), figure: Number::default(), answered: 1 };
    let graded = |rows| grade_of(scored::admitted_board(&Standings { season: id("s"), rows }));
    assert_eq!((graded(vec![]), graded(vec![row])), (None, Some(Proven)));
}

#[test]
fn forecasts_are_near_only_if_every_part_is() {
    let normal = |mean| Distribution::normal(mean, 1.0);
    let number = |mean| Forecast::Number(normal(mean));
    let profile = |cell: &str, mean| Forecast::Profile([(cell.into(), normal(mean))].into());
    let chance = |p| Forecast::Probability(Number::saturating(p));
    for (a, b, near) in [
        (number(5.0), number(5.05), true),
        (number(5.0), number(5.2), false),
        (number(1e9), number(1e9 + 1.0), true),
        (number(1e9), number(1e9 + 2.0), false),
        (number(1e-9), number(0.5), false),
        (profile("east", 5.0), profile("east", 5.05), true),
        (profile("east", 5.0), profile("east", 6.0), false),
        (profile("east", 5.0), profile("west", 5.0), false),
        (chance(0.5), chance(0.5), true),
        (chance(0.5), chance(0.9), false),
    ] {
        assert_eq!(scored::near(&a, &b, 0.1), near, "{a:?} and {b:?}");
    }
}

#[test]
fn a_published_figure_must_be_right_to_the_digits_that_it_claims() {
    for (derived, value, places, digits, grade) in [
        (0.123_4, 0.12, 2, Digits::Rounded, Proven),
        (0.126, 0.12, 2, Digits::Rounded, Unproven),
        (0.14, 0.12, 2, Digits::Rounded, Failed),
        (0.123_4, 0.12, 2, Digits::Full, Unproven),
        (1_000.000_000_000_1, 1_000.0, 15, Digits::Full, Proven),
        (1_000.000_1, 1_000.0, 3, Digits::Full, Proven),
        (1_000.000_01, 1_000.0, 9, Digits::Full, Unproven),
        (1_000.000_5, 1_000.0, 9, Digits::Full, Failed),
        (0.001_000_01, 0.001, 3, Digits::Full, Unproven),
    ] {
        let published = Figure { value, places };
        let cell = Cell { place: "", entrant: "ada", column: "", published, derived, digits };
        assert_eq!(cell.grade(None).grade(), Some(grade), "{derived} as {value}");
    }
}

#[test]
fn checks_are_counted_and_the_gravest_finding_comes_first() {
    let mut findings = Findings::default();
    findings.extend([
        authored::item(),
        authored::item(),
        authored::item(),
        authored::arenas_word(""),
    ]);
    findings.absorb(findings.clone());
    findings.add(Code::FileAltered.failed(""));
    findings.sort();
    assert_eq!((findings.passed(), findings.list()[0].grade), (6, Failed));
}

#[test]
fn a_flag_raises_what_is_required_and_never_lowers_it() {
    let required = |flag: &str| {
        let mut policy = policy("require.blind = 'proven'");
        policy.raise(flag.parse().unwrap());
        [Claim::Timely, Claim::Blind, Claim::Unique].map(|claim| policy.required(claim))
    };
    assert_eq!(required("timely=proven"), [Proven, Proven, Attested]);
    assert_eq!(required("timely"), [Proven, Proven, Attested]);
    assert_eq!(required("blind=attested"), [Attested, Proven, Attested]);
    assert_eq!(required("proven"), [Proven; 3]);
}

#[test]
fn every_test_root_is_named() {
    let roots = |text: &str| policy(text).test_roots().unwrap_or("none");
    let beacon = crate::rehearsal::World::new(1, "https://services.invalid", Default::default());
    assert_eq!(roots(""), "none");
    assert_eq!(roots("bitcoin.network = 'regtest'"), "on a TEST chain");
    assert_eq!(roots(&beacon.drand_table()), "on a TEST beacon");
    assert!(roots("bitcoin.min_work_bits = 1").contains("LOWERED"));
}

#[test]
fn one_more_witness_does_not_lower_the_quorum() {
    let witness = |name: &str| Verifier {
        name: name.into(),
        role: note::Role::Witness,
        key: key(name).public(),
    };
    let all_four = Witnesses::new(["a", "b", "c", "d"].map(witness).into(), Some(4)).unwrap();
    let five = all_four.with(&[witness("e")]).unwrap();
    let cosigned_by = |names: &[&str]| {
        let signed = scenario::bare().checkpoint();
        let line = |name: &&str| signed.cosignature(name, &key(name), at(0)).to_string();
        let lines: String = names.iter().map(line).collect();
        five.cosigned(&format!("{signed}{lines}").parse().unwrap())
    };
    assert_eq!(cosigned_by(&["a", "b", "c"]), None);
    assert_eq!(cosigned_by(&["a", "b", "c", "e"]), Some(at(0)));
}
