//! What must hold of every honest ledger, tried on random ones. `FORESEAL_SEEDS=0..200` tries more
//! seeds, and `FORESEAL_SEEDS=17..18` repeats the one that a failure names.

pub(super) mod generator;

use std::{
    collections::BTreeSet,
    fs,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, LazyLock},
};

use rayon::prelude::*;

use self::generator::{
    Action, BEACON, CALENDAR, Dice, Plan, Player, Proved, SOURCE, Stage, Unrelated, WITNESS,
};
use crate::{
    Code, Grade, Policy, Report, Verdict,
    anchor::HeaderSource,
    audit::{self, Context, Keep, Options, Target},
    evidence::{Claim, Finding},
    model::time::DAY,
    net::{Http, HttpError, Request, Response},
    proof,
    record::{Outcome, Payload, Record},
    remote::HeaderSources,
};

const SEEDS: Range<u64> = 0..12;

/// Each seed is played once, for all the properties.
static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let seeds = chosen_seeds().unwrap_or(SEEDS);
    seeds.into_par_iter().map(|seed| naming(seed, || Sample::play(seed))).collect()
});

struct Sample {
    seed: u64,
    plan: Plan,
    /// The ledger before the first action, and after each.
    stages: Vec<Stage>,
    records: Vec<Record>,
    /// At a random stage and at the last, by the number of that stage.
    proofs: Vec<(usize, Vec<Proved>)>,
}

/// Whom an audit trusts.
#[derive(Clone, Copy, Debug)]
enum Trust {
    /// The ledger's key, witness, beacon and chain.
    Own,
    NoWitness,
    NoHeaders,
    Default,
}

struct Auditor {
    policy: Policy,
    headers: Option<Box<dyn HeaderSource>>,
    options: Options,
}

struct Offline;

/// Each step is audited in one way. Two steps of each ledger are audited in all ways, and so is
/// every step of a seed that is asked for.
#[test]
fn no_honest_ledger_is_ever_failed() {
    for_each_sample(|sample| {
        let mut dice = Dice::new(sample.seed);
        let mut faults = Vec::new();
        for (step, stage) in sample.stages.iter().enumerate() {
            let seasons = stage.seasons.iter().cloned().map(Some).chain([None]);
            let ways = seasons.flat_map(|id| [(Trust::Own, id.clone()), (Trust::Default, id)]);
            let mut ways = dice.shuffled(ways);
            let days_later = dice.pick(&[0, 0, 90]);
            if chosen_seeds().is_none() && sample.some_stages().all(|(other, _)| other != step) {
                ways.truncate(1);
            }
            for (trust, season) in ways {
                let case = format!("step {step}, {trust:?}, {season:?}, {days_later} days later");
                let mut auditor = Auditor::new(stage, trust);
                auditor.options.now = stage.now.plus(days_later * DAY);
                auditor.options.season = season;
                let fault = failure(&auditor.verify(stage));
                faults.extend(fault.map(|fault| format!("{case}: {fault}")));
            }
        }
        faults
    });
}

#[test]
fn a_missing_checkpoint_tile_or_bundle_raises_nothing() {
    for_each_sample(|sample| {
        let lose = |(step, stage): (usize, &Stage)| losing(step, stage, stage.log_files());
        sample.some_stages().flat_map(lose).collect()
    });
}

#[test]
fn a_missing_object_raises_nothing() {
    let most = if chosen_seeds().is_some() { usize::MAX } else { 5 };
    for_each_sample(|sample| {
        let lose = |(step, stage): (usize, &Stage)| {
            let objects = Dice::new(sample.seed).shuffled(stage.objects());
            losing(step, stage, objects.into_iter().take(most))
        };
        sample.some_stages().flat_map(lose).collect()
    });
}

#[test]
fn a_missing_trust_root_raises_nothing() {
    for_each_sample(|sample| {
        let mut faults = Vec::new();
        for (step, stage) in sample.some_stages() {
            let before = verify(stage, Trust::Own);
            for trust in [Trust::NoWitness, Trust::NoHeaders] {
                let case = format!("step {step}, {trust:?}");
                faults.extend(after_a_loss(&case, &before, &verify(stage, trust)));
            }
        }
        faults
    });
}

#[test]
fn missing_stamps_or_cosignatures_raise_nothing() {
    for_each_sample(|sample| {
        let mut dice = Dice::new(sample.seed);
        let service = dice.pick(&[CALENDAR, WITNESS]);
        let plan = sample.plan.without(service, &mut dice);
        let outage = plan.outages.last().unwrap();
        let mut player = Player::new(&plan);
        let mut faults = Vec::new();
        for (step, timed) in (1..).zip(&plan.actions) {
            player = player.act(timed);
            if matches!(timed, (time, Action::Tick) if *time >= outage.during.start) {
                let before = verify(&sample.stages[step], Trust::Own);
                let after = verify(&player.stage(), Trust::Own);
                faults.extend(after_a_loss(&format!("step {step}, {outage:?}"), &before, &after));
            }
        }
        faults
    });
}

#[test]
fn an_unrelated_record_raises_nothing() {
    for_each_sample(|sample| {
        let mut dice = Dice::new(sample.seed);
        let actions = &sample.plan.actions;
        let step = dice.below(actions.len() + 1);
        let player = actions[..step].iter().fold(Player::new(&sample.plan), Player::act);
        let faults = appending(player, &dice.shuffled(Unrelated::ALL));
        faults.into_iter().map(|fault| format!("step {step}, {fault}")).collect()
    });
}

#[test]
fn the_first_subjects_of_a_ledger_make_only_their_own_claims() {
    let plan = Plan { questions: Vec::new(), outages: Vec::new(), actions: Vec::new() };
    let mut faults = Vec::new();
    for first in Unrelated::ALL {
        for second in Unrelated::ALL.into_iter().filter(|second| *second != first) {
            faults.extend(appending(Player::new(&plan), &[first, second]));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_proof_is_graded_no_higher_than_its_ledger_except_for_what_it_does_not_show() {
    for_each_sample(|sample| {
        let mut faults = Vec::new();
        for (step, proofs) in &sample.proofs {
            let stage = &sample.stages[*step];
            for trust in [Trust::Own, Trust::NoHeaders] {
                let auditor = Auditor::new(stage, trust);
                let whole = auditor.verify(stage);
                for proved in proofs {
                    let Proved { entrant, question, .. } = proved;
                    let case = format!("step {step}, {trust:?}, {entrant} on {question}");
                    let found = overstatements(proved, &auditor.check(proved), &whole);
                    faults.extend(found.into_iter().map(|fault| format!("{case}: {fault}")));
                }
            }
        }
        faults
    });
}

/// Without this, the properties could hold of ledgers in which nothing happens.
#[test]
fn the_ledgers_reach_every_feature() {
    // One seed on its own is being repeated, and cannot reach them all.
    if SAMPLES.len() < SEEDS.count() {
        return;
    }
    let reached: BTreeSet<String> = SAMPLES.par_iter().flat_map(Sample::features).collect();
    let wanted = "Scheduled scored, Market scored, Judged scored, Retrospective scored, \
        two seasons, ciphertext, plaintext, skip, resubmission, vote, cosigned, close, \
        bitcoin down, witness down, source down, drand down, late lock, answer-revised, \
        annulled as ambiguous, annulled as no-release, amendment, log-key, key rotated, \
        key revoked, verified part-way, verified at the end, all proven, incomplete, \
        two bundles, proof proven, proof above its ledger";
    let lacking: Vec<_> = wanted.split(", ").filter(|name| !reached.contains(*name)).collect();
    assert!(lacking.is_empty(), "no ledger has {lacking:?}; they have {reached:?}");
}

/// Whether a claim stands better than it did. `None` is a claim that is not made. It is below
/// attested, since to make a claim is a gain, and above unproven, since to be rid of a doubt is one
/// too. So neither unproven nor failed may become `None`, and `None` may become only one of them.
fn raises(before: Option<Grade>, after: Option<Grade>) -> bool {
    match (before, after) {
        (Some(before), Some(after)) => after > before,
        (None, Some(after)) => after >= Grade::Attested,
        (Some(before), None) => before <= Grade::Unproven,
        (None, None) => false,
    }
}

/// Each claim that is raised, but for those in `allowed`.
fn raised(before: &Report, after: &Report, allowed: &[Claim]) -> Vec<String> {
    let claims = Claim::ALL.into_iter().filter(|claim| !allowed.contains(claim));
    claims
        .filter(|claim| raises(before.grade(*claim), after.grade(*claim)))
        .map(|claim| {
            format!("{claim} went from {:?} to {:?}", before.grade(claim), after.grade(claim))
        })
        .collect()
}

fn newly_verified(before: &Report, after: &Report) -> Option<String> {
    let turned = before.verdict() != Verdict::Verified && after.verdict() == Verdict::Verified;
    turned.then(|| "it became verified".into())
}

fn failure(report: &Report) -> Option<String> {
    let failed = || report.findings().filter(|finding| finding.grade == Grade::Failed);
    (report.verdict() == Verdict::Failed)
        .then(|| format!("it failed: {:?}", failed().collect::<Vec<_>>()))
}

/// Takes away each file on its own, and says what is wrong with the reports.
fn losing<'a>(step: usize, stage: &Stage, paths: impl Iterator<Item = &'a String>) -> Vec<String> {
    let auditor = Auditor::new(stage, Trust::Own);
    let before = auditor.verify(stage);
    let lose = |path: &String| {
        let mut lacking = stage.clone();
        lacking.files.remove(path);
        after_a_loss(&format!("step {step} without {path}"), &before, &auditor.verify(&lacking))
    };
    paths.flat_map(lose).collect()
}

/// What is wrong with the report on a ledger from which evidence was taken.
fn after_a_loss(case: &str, before: &Report, after: &Report) -> Vec<String> {
    let faults = raised(before, after, &[]).into_iter();
    let faults = faults.chain(newly_verified(before, after)).chain(failure(after));
    faults.map(|fault| format!("{case}: {fault}")).collect()
}

/// Appends each record in turn, and says what is wrong with the reports.
fn appending(mut player: Player, records: &[Unrelated]) -> Vec<String> {
    let mut faults = Vec::new();
    let mut stage = player.stage();
    let mut before = verify(&stage, Trust::Own);
    for &record in records {
        let was_empty = before.findings().any(|finding| finding.code == Code::LedgerEmpty);
        let mut allowed = own_claims(record, &stage).to_vec();
        let fills_it = was_empty && !allowed.is_empty();
        allowed.retain(|claim| before.grade(*claim).is_none());
        // The first subject answers the one objection that there was nothing to grade.
        allowed.extend(Code::LedgerEmpty.claim().filter(|_| fills_it));

        player = player.append(record);
        stage = player.stage();
        let after = verify(&stage, Trust::Own);
        let verified = newly_verified(&before, &after).filter(|_| !fills_it);
        let found = raised(&before, &after, &allowed).into_iter();
        let found = found.chain(verified).chain(failure(&after));
        faults.extend(found.map(|fault| format!("{record:?} of {records:?}: {fault}")));
        before = after;
    }
    faults
}

/// The claims that a record rightly starts to make, as a subject of its own. Once a ledger has a
/// question its claims are those of its seasons, and no such record may lend them one.
fn own_claims(record: Unrelated, before: &Stage) -> &'static [Claim] {
    match record {
        _ if before.has_questions => &[],
        Unrelated::DistantQuestion => &[Claim::Complete],
        Unrelated::Snapshot => &[Claim::Extracted],
        Unrelated::SealedItem => &[Claim::Authored, Claim::Unique],
        Unrelated::Entrant | Unrelated::Source | Unrelated::EmptySeason | Unrelated::Takedown => {
            &[]
        }
    }
}

/// Where the check of a proof says more than the audit of the whole ledger, and does not own up.
fn overstatements(proved: &Proved, checked: &Report, whole: &Report) -> Vec<String> {
    let mut faults: Vec<String> = failure(checked).into_iter().collect();
    for claim in [Claim::Authored, Claim::Timely] {
        let ours = checked.grade(claim);
        let theirs = grade_in_ledger(claim, proved, whole);
        let lists = |cause| checked.does_not_show().iter().any(|line| line.contains(cause));
        if raises(theirs, ours) && !cause(claim, proved).is_some_and(lists) {
            faults.push(format!(
                "{claim} is {ours:?} in the proof and {theirs:?} in the ledger. It does not show {:?}",
                checked.does_not_show()
            ));
        }
    }
    faults
}

/// How `verify` grades one entrant's authorship, or one question's timeliness. No finding names a
/// question of which nothing is claimed, so the grade of its case counts as well.
fn grade_in_ledger(claim: Claim, proved: &Proved, whole: &Report) -> Option<Grade> {
    let names_it = |finding: &&Finding| match claim {
        Claim::Authored => finding.entrant.as_ref() == Some(&proved.entrant),
        _ => finding.question.as_ref() == Some(&proved.question),
    };
    let findings = whole.findings().filter(|finding| finding.code.claim() == Some(claim));
    let lowest = findings.filter(names_it).map(|finding| finding.grade).min();
    lowest.or_else(|| match claim {
        Claim::Authored => Some(Grade::Proven),
        _ => whole.cases.iter().find(|case| case.id == proved.question).unwrap().timely,
    })
}

/// Why this proof may be graded higher than its ledger, in the words in which it must say so. The
/// cause is taken from the ledger, since a line that every proof prints would excuse anything.
fn cause(claim: Claim, proved: &Proved) -> Option<&'static str> {
    match claim {
        Claim::Authored => proved.key_revoked_later.then_some("that the key was revoked"),
        _ if !proved.has_manifest => Some("that it is the forecast that counted"),
        _ => (!proved.stamp_covers_manifest).then_some("the timestamp predates the manifest"),
    }
}

fn for_each_sample(property: impl Fn(&Sample) -> Vec<String> + Sync) {
    let faults_of = |sample: &Sample| {
        let faults = naming(sample.seed, || property(sample));
        faults.iter().map(|fault| format!("seed {}: {fault}", sample.seed)).collect::<Vec<_>>()
    };
    let faults: Vec<String> = SAMPLES.par_iter().flat_map(faults_of).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Names the seed if `work` panics.
pub(super) fn naming<T>(seed: u64, work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| panic!("seed {seed} panicked"))
}

pub(super) fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("FORESEAL_SEEDS").ok()?;
    let (first, end) = text.split_once("..").expect("FORESEAL_SEEDS is a range, such as 0..200");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

fn verify(stage: &Stage, trust: Trust) -> Report {
    Auditor::new(stage, trust).verify(stage)
}

impl Sample {
    fn play(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let plan = Plan::draw(seed, &mut dice);
        let last = plan.actions.len();
        let part_way = 1 + dice.below(last - 1);
        let mut player = Player::new(&plan);
        let mut stages = vec![player.stage()];
        let mut proofs = Vec::new();
        for (step, timed) in (1..).zip(&plan.actions) {
            player = player.act(timed);
            stages.push(player.stage());
            if step == part_way || step == last {
                proofs.push((step, player.proofs()));
            }
        }
        let records = player.records();
        Self { seed, plan, stages, records, proofs }
    }

    /// A random stage and the last, each with its number.
    fn some_stages(&self) -> impl Iterator<Item = (usize, &Stage)> {
        self.proofs.iter().map(|(step, _)| (*step, &self.stages[*step]))
    }

    fn features(&self) -> Vec<String> {
        let mut features: Vec<String> = self.records.iter().map(record_feature).collect();
        features.extend(self.luck());
        for (step, proofs) in &self.proofs {
            let stage = &self.stages[*step];
            let auditor = Auditor::new(stage, Trust::Own);
            let report = auditor.verify(stage);
            let is_last = *step == self.plan.actions.len();
            let verified = report.verdict() == Verdict::Verified;
            let is_proven = |claim| report.grade(claim) == Some(Grade::Proven);
            let is_timely =
                |proved| auditor.check(proved).grade(Claim::Timely) == Some(Grade::Proven);
            let is_above = |proved| {
                let in_ledger = grade_in_ledger(Claim::Timely, proved, &report);
                raises(in_ledger, auditor.check(proved).grade(Claim::Timely))
            };
            features.extend(report.notes().map(|note| note.code.name().to_owned()));
            features.extend(named([
                ("verified part-way", verified && !is_last),
                ("verified at the end", verified && is_last),
                ("all proven", Claim::ALL.into_iter().all(is_proven)),
                ("incomplete", report.verdict() == Verdict::Incomplete && is_last),
                ("two seasons", stage.seasons.len() == 2),
                ("proof proven", proofs.iter().any(is_timely)),
                ("proof above its ledger", proofs.iter().any(is_above)),
                ("two bundles", stage.files.contains_key("tile/entries/000")),
            ]));
        }
        features
    }

    /// What the records show only when they are held against the plan.
    fn luck(&self) -> Vec<String> {
        let Plan { questions, outages, actions } = &self.plan;
        let count = |kind| self.records.iter().filter(|record| record.kind() == kind).count();
        let counted = self.proofs.last().unwrap().1.len();
        let ticks = actions.iter().filter(|(_, action)| matches!(action, Action::Tick));
        let ticks: Vec<_> = ticks.map(|(time, _)| *time).collect();
        let is_late = |record: &Record| match record {
            Record::Question(question) => {
                !ticks.iter().any(|tick| (0..DAY).contains(&tick.since(question.lock)))
            }
            _ => false,
        };
        let mut features = named([
            ("skip", counted < count("entrant") * count("question")),
            ("resubmission", counted < count("submission")),
            ("late lock", self.records.iter().any(is_late)),
        ]);
        for service in [CALENDAR, WITNESS, SOURCE, BEACON] {
            let mut own = outages.iter().filter(|outage| outage.service == service);
            if own.any(|outage| ticks.iter().any(|tick| outage.during.contains(tick))) {
                features.push(format!("{service} down"));
            }
        }
        let scored = questions.iter().filter(|question| {
            let id = question.id();
            self.records
                .iter()
                .any(|r| matches!(r, Record::Scores(scores) if *scores.question == id))
        });
        features.extend(scored.map(|question| format!("{:?} scored", question.kind)));
        features
    }
}

fn record_feature(record: &Record) -> String {
    match record {
        Record::Submission(submission) => match submission.payload {
            Payload::Plaintext(_) => "plaintext".into(),
            _ => "ciphertext".into(),
        },
        Record::Resolution(resolution) => match &resolution.outcome {
            Outcome::Annulled(reason) => format!("annulled as {reason}"),
            Outcome::Answer(_) => "answered".into(),
        },
        Record::KeyChange(change) if change.key.is_none() => "key revoked".into(),
        Record::KeyChange(change) if change.signature.is_some() => "key rotated".into(),
        other => other.kind().into(),
    }
}

/// The names of the conditions that hold.
fn named<const N: usize>(conditions: [(&str, bool); N]) -> Vec<String> {
    conditions.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name.into()).collect()
}

impl Auditor {
    fn new(stage: &Stage, trust: Trust) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut policy: Policy = toml::from_str(&stage.policy).unwrap();
        fs::write(&file, &stage.headers).unwrap();
        policy.bitcoin.headers = Some(file.path().into());
        match trust {
            Trust::Own => {}
            Trust::NoWitness => policy.witnesses = Default::default(),
            Trust::NoHeaders => policy.bitcoin.headers = None,
            Trust::Default => policy = Policy::default(),
        }
        Self {
            headers: HeaderSources::open(&policy.bitcoin, &Offline).unwrap(),
            options: Options { now: stage.now, keep: Keep::Scores, ..Options::default() },
            policy,
        }
    }

    fn verify(&self, stage: &Stage) -> Report {
        audit::run(&Target::Ledger(Arc::new(stage.files.clone())), &self.context()).unwrap()
    }

    fn check(&self, proved: &Proved) -> Report {
        proof::check::run(&proved.file, &self.context()).unwrap()
    }

    fn context(&self) -> Context<'_> {
        Context { policy: &self.policy, options: &self.options, headers: self.headers.as_deref() }
    }
}

impl Http for Offline {
    fn send(&self, request: &Request) -> Result<Response, HttpError> {
        panic!("an audit asked for {}", request.url)
    }
}
