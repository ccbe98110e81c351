//! Random honest ledgers. A seed fixes a plan of two weeks at most, and the real writer plays it.
//! Ciphertexts and nonces differ from run to run, but who does what, and when, does not.

use std::{collections::BTreeMap, fs, ops::Range, sync::Arc};

use crate::{
    board::resample::SplitMix,
    entrant::{kept::Kept, prove::Wanted, sealed_file::SealedFile},
    log::Verifier,
    maintainer::{
        entrants, intake, lifecycle,
        setup::{self, Kind},
        tick,
    },
    model::{
        Bytes, Forecast, Hash, Time,
        time::{DAY, HOUR},
    },
    net::{Http, HttpError, Request, Response},
    proof::{Carried, Evidence, ProofFile},
    record::{Choice, KeyChange, Record, Submission, Takedown},
    rehearsal::World,
    store::Folder,
    tests::{
        recipes::{
            forge::{self, id},
            scenario::{self, JUDGES, ORIGIN, Scenario, Step},
        },
        season::key,
    },
    writer::{Config, Ledger, Opened, Services},
};

const KINDS: [Kind; 4] = [Kind::Scheduled, Kind::Market, Kind::Judged, Kind::Retrospective];
/// The operator holds the key of the last.
const ENTRANTS: [&str; 4] = ["ada", "bob", "cy", "house"];
const MINUTE: i64 = 60;
const WEEK: i64 = 7 * DAY;
/// Wednesday 14:00 and Friday 14:00, from the start of a week on Monday at 09:00.
const LOCK: i64 = 2 * DAY + 5 * HOUR;
const RELEASE: i64 = 4 * DAY + 5 * HOUR;

/// The services that can be down. The calendar and the writer's headers are one service.
pub(super) const CALENDAR: &str = "bitcoin";
pub(super) const WITNESS: &str = "witness";
pub(super) const SOURCE: &str = "source";
pub(super) const BEACON: &str = "drand";

pub(crate) struct Dice(SplitMix);

#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub(super) questions: Vec<Question>,
    pub(super) outages: Vec<Outage>,
    /// In order of time.
    pub(super) actions: Vec<(Time, Action)>,
}

/// A ledger has at most one season of each kind, and a season one question in each week.
#[derive(Clone, Copy, Debug)]
pub(super) struct Question {
    pub(super) kind: Kind,
    sealed: bool,
    week: i64,
    /// When its source shows the answer or its panel votes, if that ever happens.
    answered: Option<Time>,
}

#[derive(Clone, Debug)]
pub(super) struct Outage {
    pub(super) service: &'static str,
    pub(super) during: Range<Time>,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Register(&'static str),
    Ask(Question),
    File {
        question: Question,
        entrant: &'static str,
        percent: u8,
    },
    Tick,
    Vote {
        question: Question,
        dissent: bool,
    },
    Annul(Question),
    Postpone(Question),
    /// Takes down nothing until the first bundle is full, so that the ledger has two.
    FillBundle,
    RotateLogKey,
    RotateKey(&'static str),
    ReissueKey(&'static str),
    Close,
}

/// A record that has nothing to do with the seasons of a plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unrelated {
    Entrant,
    Source,
    /// With the source that it is of.
    Snapshot,
    SealedItem,
    EmptySeason,
    /// With the season that it is in.
    DistantQuestion,
    Takedown,
}

/// All that an auditor has of a ledger at one moment.
#[derive(Clone)]
pub(super) struct Stage {
    pub(super) now: Time,
    pub(super) files: BTreeMap<String, Bytes>,
    /// Trusts the ledger's key, witness and beacon, and names no source of headers.
    pub(super) policy: String,
    pub(super) headers: String,
    pub(super) seasons: Vec<String>,
    pub(super) has_questions: bool,
}

/// What `prove` makes of a forecast that counts, and what the whole ledger knows beyond that.
pub(super) struct Proved {
    pub(super) question: String,
    pub(super) entrant: String,
    pub(super) file: ProofFile,
    pub(super) has_manifest: bool,
    pub(super) stamp_covers_manifest: bool,
    pub(super) key_revoked_later: bool,
}

/// A plan that is being played.
pub(super) struct Player<'a> {
    plan: &'a Plan,
    scenario: Scenario,
    /// The name of the key in force, for each entrant who has changed keys.
    signers: BTreeMap<&'static str, String>,
    /// Every forecast so far, as its entrant keeps it.
    kept: Vec<Kept>,
}

/// The simulated services, and the sources of a plan.
struct Outside<'a> {
    plan: &'a Plan,
    world: Arc<World>,
    now: Time,
}

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(SplitMix(seed))
    }

    pub(crate) fn below(&mut self, count: usize) -> usize {
        self.0.below(count)
    }

    pub(crate) fn shuffled<T>(&mut self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        items.sort_by_cached_key(|_| self.0.next());
        items
    }

    pub(crate) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub(crate) fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

/// Drawing a plan.
impl Plan {
    /// What chance would bring too seldom goes by the seed, so that any twelve in a row have it:
    /// each kind of season, no bad luck, a season that can prove every claim, no release, and
    /// a second bundle.
    pub(super) fn draw(seed: u64, dice: &mut Dice) -> Self {
        let unlucky = !seed.is_multiple_of(3);
        let mut plan = Self { questions: Vec::new(), outages: Vec::new(), actions: Vec::new() };
        let flawless = seed.is_multiple_of(12);
        let most = ENTRANTS.len() - usize::from(flawless);
        let entrants = &ENTRANTS[..1 + dice.below(most)];
        entrants.iter().for_each(|name| plan.add(monday(0), Action::Register(name)));
        let first = seed as usize % KINDS.len();
        plan.add_season(KINDS[first], unlucky, dice);
        if seed % 12 == 4 {
            plan.questions[0].answered = None;
        }
        if flawless {
            plan.questions.iter_mut().for_each(|question| question.sealed = true);
        } else if dice.one_in(2) {
            let second = (first + 1 + dice.below(KINDS.len() - 1)) % KINDS.len();
            plan.add_season(KINDS[second], unlucky, dice);
        }
        for question in plan.questions.clone() {
            plan.add_question(question, entrants, unlucky, dice);
        }
        let weeks = plan.questions.iter().map(|question| question.week + 1).max().unwrap();
        (0..weeks).for_each(|week| plan.add_week(week, entrants, unlucky, dice));
        plan.add_ending(weeks);
        if seed % 12 == 5 {
            let time = plan.actions[dice.below(plan.actions.len())].0;
            plan.add(time, Action::FillBundle);
        }
        plan.actions.sort_by_key(|(time, _)| *time);
        plan
    }

    /// The same plan with a service down from one action until another, or for good.
    pub(super) fn without(&self, service: &'static str, dice: &mut Dice) -> Self {
        let from = self.actions[dice.below(self.actions.len())].0;
        let until = from.plus(dice.pick(&[DAY, 3 * DAY, 100 * DAY]));
        let mut plan = self.clone();
        plan.outages.push(Outage { service, during: from..until });
        plan
    }

    fn add_season(&mut self, kind: Kind, unlucky: bool, dice: &mut Dice) {
        let sealed = !dice.one_in(3);
        let weeks: &[i64] = match dice.below(4) {
            0 if !self.questions.is_empty() => &[1],
            // An answer key is disclosed with its first answer.
            1 if kind != Kind::Retrospective => &[0, 1],
            _ => &[0],
        };
        for &week in weeks {
            let delays = [Some(0), Some(-3 * HOUR), Some(DAY), None];
            let delay = if unlucky { dice.pick(&delays) } else { Some(0) };
            let answered = delay.map(|delay| monday(week).plus(RELEASE + delay));
            self.questions.push(Question { kind, sealed, week, answered });
        }
    }

    fn add_question(
        &mut self,
        question: Question,
        entrants: &[&'static str],
        unlucky: bool,
        dice: &mut Dice,
    ) {
        let start = monday(question.week);
        self.add(start, Action::Ask(question));
        for &entrant in entrants {
            for filing in 0..dice.pick(&[0, 1, 1, 1, 2]) {
                let percent = 1 + dice.below(99) as u8;
                let time = start.plus(DAY + filing * 6 * HOUR);
                self.add(time, Action::File { question, entrant, percent });
            }
        }
        if let (Kind::Judged, Some(time)) = (question.kind, question.answered) {
            self.add(time, Action::Vote { question, dissent: dice.one_in(2) });
        }
        let before_or_after_lock = start.plus(dice.pick(&[LOCK - 3 * HOUR, LOCK + DAY + HOUR]));
        match dice.below(5) {
            0 if unlucky && question.answered.is_some() => {
                self.add(before_or_after_lock, Action::Annul(question))
            }
            1 if unlucky => self.add(before_or_after_lock, Action::Postpone(question)),
            _ => {}
        }
    }

    fn add_week(&mut self, week: i64, entrants: &[&'static str], unlucky: bool, dice: &mut Dice) {
        let start = monday(week);
        let ticks = [
            DAY + HOUR,
            LOCK - 5 * MINUTE,
            LOCK + MINUTE,
            LOCK + 4 * HOUR,
            LOCK + DAY + MINUTE,
            RELEASE + 5 * MINUTE,
            RELEASE + 2 * DAY,
        ];
        // A scheduler that stalls runs once when it is back.
        let stall = start.plus(dice.pick(&ticks));
        let length = if unlucky { dice.pick(&[0, 0, 2 * HOUR, 30 * HOUR, 50 * HOUR]) } else { 0 };
        let stalled = stall..stall.plus(length);
        let times = ticks.map(|offset| start.plus(offset));
        let times = times.into_iter().filter(|time| !stalled.contains(time));
        times.chain((length > 0).then_some(stalled.end)).for_each(|at| self.add(at, Action::Tick));

        for service in [CALENDAR, WITNESS, SOURCE, BEACON] {
            if unlucky && dice.one_in(3) {
                let from = start.plus(dice.pick(&ticks));
                let until = from.plus(dice.pick(&[HOUR, DAY, 3 * DAY]));
                self.outages.push(Outage { service, during: from..until });
            }
        }
        let between_filings = start.plus(DAY + 3 * HOUR);
        match dice.below(4) {
            0 => self.add(between_filings, Action::RotateKey(dice.pick(entrants))),
            1 if unlucky => self.add(between_filings, Action::ReissueKey(dice.pick(entrants))),
            _ => {}
        }
        if week == 0 && dice.one_in(3) {
            self.add(start.plus(dice.pick(&ticks)), Action::RotateLogKey);
        }
    }

    /// The ending waits a week for an answer that never comes.
    fn add_ending(&mut self, weeks: i64) {
        let waits = self.questions.iter().any(|question| question.answered.is_none());
        let end = monday(weeks + i64::from(waits));
        if waits || !self.outages.is_empty() {
            self.add(end, Action::Tick);
        }
        self.add(end, Action::Close);
        self.add(end, Action::Tick);
    }

    fn add(&mut self, time: Time, action: Action) {
        self.actions.push((time, action));
    }
}

impl Question {
    /// The retrospective one has the name that the scenario's answer key gives it.
    pub(super) fn id(&self) -> String {
        match self.kind {
            Kind::Retrospective => "q".into(),
            _ => format!("{}-{}", self.season(), self.week),
        }
    }

    fn season(&self) -> String {
        format!("{:?}", self.kind).to_lowercase()
    }

    fn release(&self) -> Time {
        monday(self.week).plus(RELEASE)
    }

    /// What its source calls it.
    fn period(&self) -> String {
        match self.kind {
            Kind::Market => format!("m{}", self.week),
            _ => self.release().date().to_string(),
        }
    }

    fn scenario(&self) -> Scenario {
        let period = format!("period = '{}'", self.period());
        let scenario = match self.kind {
            Kind::Scheduled => scenario::scheduled().asking(&period),
            Kind::Market => scenario::market().asking(&period),
            Kind::Judged => scenario::judged(),
            Kind::Retrospective => scenario::retrospective(),
        };
        let lock = monday(self.week).plus(LOCK);
        scenario
            .rules(&format!("id = '{}'\nsealed = {}", self.season(), self.sealed))
            .asking(&format!("id = '{}'\nlock = {lock}\nrelease = {}", self.id(), self.release()))
    }

    fn forecast(&self, percent: u8) -> Forecast {
        match self.kind {
            Kind::Scheduled => forge::guess(38.0 + f64::from(percent) / 10.0),
            _ => forge::chance(f64::from(percent) / 100.0),
        }
    }
}

impl Unrelated {
    pub(super) const ALL: [Self; 7] = [
        Self::Entrant,
        Self::Source,
        Self::Snapshot,
        Self::SealedItem,
        Self::EmptySeason,
        Self::DistantQuestion,
        Self::Takedown,
    ];
}

/// Writing.
impl<'a> Player<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        Self { plan, scenario: scenario::bare(), signers: BTreeMap::new(), kept: Vec::new() }
    }

    pub(super) fn act(mut self, (time, action): &(Time, Action)) -> Self {
        self.set_clock(*time);
        match *action {
            Action::Register(name) => self.with(|scenario| scenario.register(name)),
            Action::Ask(question) => self.ask(question),
            Action::File { question, entrant, percent } => self.file(question, entrant, percent),
            Action::Tick => self.tick(),
            Action::Vote { question, dissent } => self.vote(question, dissent),
            Action::Annul(question) => self.write(|ledger| {
                lifecycle::annul(ledger, &id(&question.id()), "ambiguous", None, None)
            }),
            Action::Postpone(question) => {
                let times = (Some(question.release().plus(DAY)), None);
                self.write(|ledger| {
                    lifecycle::amend(ledger, &id(&question.id()), "put off".into(), times, None)
                })
            }
            Action::FillBundle => self.write(|ledger| {
                (ledger.next()..256).try_for_each(|index| ledger.append(empty_takedown(index)))
            }),
            Action::RotateLogKey => self.write(|ledger| ledger.rotate_key(key("second log key"))),
            Action::RotateKey(entrant) => {
                let old = self.signer(entrant);
                let new = self.next_signer(entrant);
                self.write(|ledger| {
                    entrants::change_key(ledger, forge::rotation(ledger, entrant, &new, &old))
                })
            }
            Action::ReissueKey(entrant) => {
                let new = key(&self.next_signer(entrant)).public();
                let issued = KeyChange { key: Some(new), ..forge::revocation(entrant) };
                self.write(|ledger| entrants::change_key(ledger, forge::revocation(entrant)))
                    .write(|ledger| entrants::change_key(ledger, issued))
            }
            Action::Close => self.close(),
        }
    }

    pub(super) fn append(self, record: Unrelated) -> Self {
        let source = |name| scenario::level(&format!("id = '{name}'"));
        let season = |name| scenario::judged().rules(&format!("id = '{name}'"));
        self.with(|scenario| match record {
            Unrelated::Entrant => scenario.register("newcomer"),
            Unrelated::Source => scenario.define(source("idle")),
            Unrelated::Snapshot => {
                scenario.define(source("other")).poll("other", "date,value\n2025-11-07,7\n")
            }
            Unrelated::SealedItem => scenario.seal("yes", Some("2030-01-09T14:00Z")),
            Unrelated::EmptySeason => scenario.turning_to(season("empty")).start_season(None),
            Unrelated::DistantQuestion => scenario
                .turning_to(season("distant"))
                .start_season(None)
                .asking("id = 'distant'\ntext = 'Will the tunnel open?'")
                .asking("lock = 2030-01-07T14:00:00Z\nrelease = 2030-01-09T14:00:00Z")
                .ask(),
            Unrelated::Takedown => scenario.write(|ledger| ledger.append(empty_takedown(0))),
        })
    }

    fn set_clock(&self, now: Time) {
        let world = &self.scenario.world;
        let outages = self.plan.outages.iter().filter(|outage| outage.during.contains(&now));
        world.set(now);
        world.weather().down = outages.map(|outage| outage.service).collect();
    }

    fn ask(self, question: Question) -> Self {
        let started = self.scenario.ledger.state().head.seasons.contains_key(&*question.season());
        let outside = self.outside();
        self.with(|scenario| {
            let mut scenario = scenario.turning_to(question.scenario());
            if !started {
                scenario = scenario.start_season(None).take(Step::Watch);
            }
            if question.kind == Kind::Market {
                scenario = scenario.poll("prices", &outside.prices());
            }
            scenario.ask()
        })
    }

    fn file(mut self, question: Question, entrant: &str, percent: u8) -> Self {
        let name = question.id();
        let forecast = question.forecast(percent);
        let signer = self.signer(entrant);
        let sequence = self.kept.len() as u32 + 1;
        self.scenario = self.scenario.asking(&format!("id = '{name}'"));
        self.scenario = self.scenario.file_signed_by(&signer, entrant, sequence, forecast.clone());
        let ledger = &self.scenario.ledger;
        let Record::Submission(submission) = self.scenario.record(ledger.next() - 1) else {
            panic!("the newest record is not the submission");
        };
        let asked = ledger.state().questions[&*name].index;
        let kept = serde_json::json!({
            "format": "foreseal-kept-v1",
            "ledger": ledger.state().head.ledger,
            "question": Carried::read(ledger.reader(), asked).unwrap(),
            "submission": submission,
            "secret": forge::secret(forecast),
        });
        self.kept.push(serde_json::from_str(&kept.to_string()).unwrap());
        self
    }

    /// The world's witness does not know this ledger, so the scenario cosigns in its place.
    fn tick(self) -> Self {
        let outside = self.outside();
        let config = format!("poll_minutes = 1\n{}", outside.world.config());
        let config: Config = toml::from_str(&config).unwrap();
        let services = Services { config: &config, http: &outside };
        let player =
            self.write(|ledger| tick::run(ledger, services, Default::default(), |_| Ok(())));
        let is_due = player.scenario.ledger.state().head.unwitnessed.is_some();
        if is_due && !outside.is_down(WITNESS) {
            return player.with(|scenario| scenario.take(Step::Cosign));
        }
        player
    }

    fn vote(self, question: Question, dissent: bool) -> Self {
        let state = self.scenario.ledger.state();
        let Some(frozen) = state.questions.get(&*question.id()).filter(|q| q.resolution.is_none())
        else {
            return self;
        };
        let mut sealed_file = SealedFile::new(state.head.ledger);
        for judge in JUDGES {
            let choice = if dissent && judge == JUDGES[0] { Choice::No } else { Choice::Yes };
            let evidence = vec![b"A made-up report.\n".to_vec()];
            sealed_file.add_vote(frozen, id(judge), choice, evidence, &key(judge));
        }
        let delivery = sealed_file.deliver(self.scenario.now());
        self.write(|ledger| intake::accept(ledger, vec![delivery]))
    }

    /// Closes each season whose questions are all finished.
    fn close(self) -> Self {
        let live = &self.scenario.ledger.state().head.live;
        let questions = &self.plan.questions;
        let is_running =
            |kind| questions.iter().any(|other| other.kind == kind && live.contains(&*other.id()));
        let finished = questions.iter().filter(|question| !is_running(question.kind));
        let seasons: Vec<_> = finished.map(|question| id(&question.season())).collect();
        seasons.into_iter().fold(self, |player, season| {
            player.write(|ledger| setup::close_season(ledger, Some(season)))
        })
    }

    fn signer(&self, entrant: &str) -> String {
        self.signers.get(entrant).map_or(entrant, String::as_str).into()
    }

    fn next_signer(&mut self, entrant: &'static str) -> String {
        let next = format!("after {}", self.signer(entrant));
        self.signers.insert(entrant, next.clone());
        next
    }

    fn outside(&self) -> Outside<'a> {
        Outside { plan: self.plan, world: self.scenario.world.clone(), now: self.scenario.now() }
    }

    fn write<T, E: std::fmt::Debug>(self, call: impl FnOnce(&mut Ledger) -> Result<T, E>) -> Self {
        self.with(|scenario| scenario.write(call))
    }

    fn with(self, step: impl FnOnce(Scenario) -> Scenario) -> Self {
        Self { scenario: step(self.scenario), ..self }
    }
}

/// Reading the ledger as it stands.
impl Player<'_> {
    pub(super) fn stage(&self) -> Stage {
        let Scenario { ledger, world, .. } = &self.scenario;
        let now = self.scenario.now();
        let folder = self.scenario.path();
        ledger.tidy().unwrap();
        world.bitcoin.advance(now);
        let paths = Folder::open(&folder).unwrap().walk("", 6).unwrap();
        let read = |path: String| (path.clone(), Bytes(fs::read(folder.join(path)).unwrap()));
        let log_key = format!("log_key = '{}'", Verifier::log(ORIGIN, key("log").public()));
        Stage {
            now,
            files: paths.into_iter().filter(|path| !path.starts_with('.')).map(read).collect(),
            policy: world.policy(&(log_key + &world.witness_table()), ""),
            headers: world.bitcoin.headers_csv(),
            seasons: ledger.state().head.seasons.keys().map(ToString::to_string).collect(),
            has_questions: ledger.state().head.seasons.values().any(|each| each.has_questions()),
        }
    }

    pub(super) fn records(&self) -> Vec<Record> {
        (0..self.scenario.ledger.next()).map(|index| self.scenario.record(index)).collect()
    }

    /// A proof of each entrant's last forecast for each question.
    pub(super) fn proofs(&self) -> Vec<Proved> {
        let folder = self.scenario.path();
        let records = self.records();
        let mut opened = Opened::at(folder.to_str().unwrap()).unwrap();
        let filed = self.kept.iter().map(|kept| &kept.submission);
        let counted: BTreeMap<_, _> =
            filed.map(|last| ((&*last.question, &*last.entrant), last)).collect();
        let prove = |((question, entrant), last): ((&str, &str), &Submission)| {
            let wanted = Wanted {
                question: Some(question),
                entrant: Some(entrant),
                record: None,
                kept: self.kept.clone(),
                services: Services { config: &Config::default(), http: &*self.scenario.world },
                now: self.scenario.now(),
            };
            let evidence = wanted.in_ledger(&mut opened, Some(&folder)).unwrap();
            let Evidence::Ledger(proof) = &evidence else { panic!("it is not of a ledger") };
            let manifest = opened.cache.state.questions[question].manifest;
            let stamp = proof.stamped.as_ref().zip(manifest);
            let is_last = |record: &Record| matches!(record, Record::Submission(s) if **s == *last);
            let revokes = |record: &Record| match record {
                Record::KeyChange(change) => *change.entrant == *entrant && change.key.is_none(),
                _ => false,
            };
            Proved {
                question: question.into(),
                entrant: entrant.into(),
                has_manifest: manifest.is_some(),
                stamp_covers_manifest: stamp.is_some_and(|(stamp, mark)| stamp.size > mark.index),
                key_revoked_later: records.iter().skip_while(|each| !is_last(each)).any(revokes),
                file: ProofFile::new(evidence),
            }
        };
        counted.into_iter().map(prove).collect()
    }
}

impl Stage {
    /// The checkpoint, tiles and bundles.
    pub(super) fn log_files(&self) -> impl Iterator<Item = &String> {
        self.files.keys().filter(|path| !path.starts_with("objects/"))
    }

    /// In the order in which the log names them, since their hashes differ from run to run.
    pub(super) fn objects(&self) -> Vec<&String> {
        let bundles = self.files.iter().filter(|(path, _)| path.starts_with("tile/entries/"));
        let entries: String = bundles.map(|(_, bytes)| String::from_utf8_lossy(&bytes.0)).collect();
        let mut paths: Vec<_> = self.files.keys().filter(|p| p.starts_with("objects/")).collect();
        paths.sort_by_cached_key(|path| entries.find(path.rsplit(['/', '.']).nth(1).unwrap()));
        paths
    }
}

impl Outside<'_> {
    fn is_down(&self, service: &str) -> bool {
        self.world.weather().down.contains(&service)
    }

    /// Each value is revised a day after its release.
    fn level(&self) -> String {
        let row = |question: &Question| {
            let revised = self.now > question.release().plus(DAY + HOUR);
            format!("{},{}\n", question.period(), if revised { 47 } else { 43 })
        };
        let rows: String = self.answered(Kind::Scheduled).map(row).collect();
        format!("date,value\n2026-01-02,41\n{rows}")
    }

    fn prices(&self) -> String {
        format!("market,price\nm0,0.7\nm1,0.{}\n", 30 + self.now.since(monday(0)) / DAY)
    }

    fn closed(&self) -> String {
        let row = |question: &Question| format!("{},{}\n", question.period(), 1 - question.week);
        let rows: String = self.answered(Kind::Market).map(row).collect();
        format!("market,price\nold,0\n{rows}")
    }

    fn answered(&self, kind: Kind) -> impl Iterator<Item = &Question> {
        let of_kind = self.plan.questions.iter().filter(move |question| question.kind == kind);
        of_kind.filter(|question| question.answered.is_some_and(|time| time <= self.now))
    }
}

impl Http for Outside<'_> {
    fn send(&self, request: &Request) -> Result<Response, HttpError> {
        Ok(match request.url.strip_prefix("https://source.invalid/") {
            None => return self.world.send(request),
            Some(_) if self.is_down(SOURCE) => Response::new(503, "down"),
            Some("level.csv") => Response::new(200, self.level()),
            Some("prices.csv") => Response::new(200, self.prices()),
            Some("closed.csv") => Response::new(200, self.closed()),
            Some(_) => Response::new(404, "not found"),
        })
    }

    fn pause(&self, _: std::time::Duration) {}
}

fn empty_takedown(number: u64) -> Takedown {
    Takedown { body: Hash::of(&number.to_be_bytes()), reason: "a mistake".into() }
}

fn monday(week: i64) -> Time {
    forge::time("2026-01-05T09:00Z").plus(week * WEEK)
}
