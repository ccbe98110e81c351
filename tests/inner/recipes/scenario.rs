//! The smallest season that has every step: one question, and the entrants ada and bob. A recipe
//! runs it up to some step, does what it is about, and lets the rest run.

use std::{collections::VecDeque, fs, path::PathBuf, sync::Arc};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    forge::{self, Body, chance, guess, id, time},
    vector::Vector,
};
use crate::{
    anchor::Proof,
    entrant::{
        sealed_file::SealedFile,
        solo::{self, Content, Terms},
    },
    log::{SignedCheckpoint, Verifier, writer::Writer},
    maintainer::{
        answer_key, ask, capture, intake, lifecycle,
        setup::{self, Kind},
    },
    model::{Forecast, Hash, Time, time::HOUR},
    net::{Http, HttpError, Request, Response},
    record::*,
    rehearsal::World,
    source::Source,
    tests::season::key,
    writer::{Config, Ledger, Pace, Services, stamp, upgrade},
};

pub(crate) const ORIGIN: &str = "vectors.invalid/ledger";
pub(super) const WITNESS: &str = "rehearsal.invalid/witness";
/// The id of the question.
pub(super) const Q: &str = "q";
/// What the source `level` shows before the release, at it, and once it is revised.
pub(super) const HISTORY: &str = "date,value\n2025-12-19,38\n2025-12-26,39.5\n2026-01-02,41\n";
pub(super) const RELEASE: &str = "date,value\n2026-01-02,41\n2026-01-09,43\n";
pub(super) const REVISION: &str = "date,value\n2026-01-02,41\n2026-01-09,47\n";
/// What the source `prices` shows while the market is open.
pub(super) const PRICE: &str = "market,price\nm,0.7\n";

pub(crate) const JUDGES: [&str; 3] = ["judge-1", "judge-2", "judge-3"];
const ANSWER_KEY: &str = r#"
id = "story"
until = 2025-06-01
shift_days = 100
timeline = [[2025-01-15, "Exampleland opens a bridge."]]
names = { Exampleland = "Country A" }
answers.q = { happened = true, date = 2025-06-10 }
answers.q2 = { happened = false, date = 2025-06-12 }
"#;

/// The steps of the week from Monday 5 January 2026, in order.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Step {
    /// Monday 09:00: the season and its entrants.
    Start,
    /// The sources, and their first poll.
    Watch,
    Ask,
    /// Tuesday 09:00: ada files, and then bob.
    File,
    /// Wednesday 14:01: the manifest.
    Lock,
    Cosign,
    /// A stamp, which is in a block by 18:00.
    Anchor,
    /// Thursday 14:01.
    Open,
    /// Friday: polls at 13:55 and 14:05, or the votes.
    Release,
    Resolve,
    Score,
    Close,
    CosignResult,
}

pub(crate) struct Scenario {
    pub(crate) ledger: Ledger,
    pub(crate) world: Arc<World>,
    /// Those of the submissions so far.
    pub(super) receipts: Vec<Receipt>,
    folder: TempDir,
    config: Config,
    kind: Kind,
    season: toml::Table,
    question: toml::Table,
    steps: VecDeque<Step>,
}

/// A source that answers every request with one body.
struct Page<'a>(&'a str);

pub(crate) fn scheduled() -> Scenario {
    of_level().asking("period = '2026-01-09'")
}

/// The same before its question has a period.
pub(super) fn of_level() -> Scenario {
    Scenario::new(Kind::Scheduled)
        .rules("derived = ['persistence', 'crowd']")
        .asking("source = 'level'")
}

/// A scheduled season with signed plaintext in place of the timelock.
pub(super) fn unsealed() -> Scenario {
    scheduled().rules("sealed = false")
}

pub(crate) fn market() -> Scenario {
    Scenario::new(Kind::Market)
        .rules("kind = 'market'\ngate.excluded_categories = ['sports']")
        .asking("source = 'closed'\nprice_source = 'prices'\nperiod = 'm'")
        .asking("yes_from = 0.99\nno_up_to = 0.01\ntags.category = 'science'")
}

pub(crate) fn judged() -> Scenario {
    let panel = JUDGES.map(|name| format!("panel.resolvers.{name} = '{}'\n", key(name).public()));
    Scenario::new(Kind::Judged)
        .rules("kind = 'judged'")
        .rules(&panel.concat())
        .asking("judged = true")
}

pub(crate) fn retrospective() -> Scenario {
    Scenario::new(Kind::Retrospective)
        .rules("kind = 'retrospective'")
        .asking("answer_key = 'story'\ncutoff = 2025-06-01\nwindow_days = 30")
}

/// A ledger with only its first record, and no steps to come.
pub(crate) fn bare() -> Scenario {
    scheduled().stop()
}

/// An archive with no season, after its first poll.
pub(super) fn archive() -> Scenario {
    bare().define(level("")).poll("level", HISTORY)
}

/// A personal ledger with one item, which is record 1.
pub(super) fn personal() -> Scenario {
    bare().seal("yes", Some("2026-01-09T14:00Z"))
}

/// The source `level`, with the keys in `changes` in place of its own.
pub(crate) fn level(changes: &str) -> Source {
    let text = "id = 'level'\nurl = 'https://source.invalid/level.csv'\n\
                extract = { format = 'csv', period = 'date', value = 'value' }";
    let mut table: toml::Table = text.parse().unwrap();
    table.extend(changes.parse::<toml::Table>().unwrap());
    toml::from_str(&table.to_string()).unwrap()
}

/// A source of markets and their prices.
pub(super) fn markets(name: &str, page: &str) -> Source {
    level(&format!(
        "id = '{name}'\nurl = 'https://source.invalid/{page}.csv'\n\
         extract = {{ format = 'csv', period = 'market', dates = 'text', value = 'price' }}"
    ))
}

fn new_world() -> Arc<World> {
    Arc::new(World::new(1, "https://services.invalid", PathBuf::new()))
}

/// Choosing what happens.
impl Scenario {
    fn new(kind: Kind) -> Self {
        use Step::*;
        let folder = tempfile::tempdir().unwrap();
        let world = new_world();
        let path = folder.path().join("ledger");
        let ledger = Ledger::create(&path, key("log"), ORIGIN, Hash::default(), world.clone());
        let steps = [Start, Watch, Ask, File, Lock, Cosign, Anchor, Open, Release, Resolve];
        let scenario = Self {
            ledger: ledger.unwrap(),
            config: toml::from_str(&world.config()).unwrap(),
            season: world.drand_table().parse().unwrap(),
            question: toml::Table::new(),
            steps: steps.into_iter().chain([Score, Close, CosignResult]).collect(),
            receipts: Vec::new(),
            world,
            folder,
            kind,
        };
        scenario
            .rules("id = 'first'\nannul_reasons = ['ambiguous']")
            .asking("id = 'q'\ntext = 'What will be reported?'")
            .asking("lock = 2026-01-07T14:00:00Z\nrelease = 2026-01-09T14:00:00Z")
    }

    /// Sets keys of the season file.
    pub(crate) fn rules(mut self, text: &str) -> Self {
        self.season.extend(text.parse::<toml::Table>().unwrap());
        self
    }

    /// Sets keys of the question.
    pub(crate) fn asking(mut self, text: &str) -> Self {
        self.question.extend(text.parse::<toml::Table>().unwrap());
        self
    }

    /// From now on each stamp goes to the simulated authority too.
    pub(super) fn with_authority(mut self) -> Self {
        let Config { authorities, .. } = toml::from_str(&self.world.authority_setting()).unwrap();
        self.config.authorities = authorities;
        self
    }

    /// From now on the season and the question are those of `other`, in this ledger.
    pub(crate) fn turning_to(self, other: Self) -> Self {
        Self { kind: other.kind, season: other.season, question: other.question, ..self }
    }

    /// Takes the steps that are still to come, up to and including `last`.
    pub(super) fn through(mut self, last: Step) -> Self {
        while self.steps.front().is_some_and(|step| *step <= last) {
            let step = self.steps.pop_front().unwrap();
            self = self.take(step);
        }
        self
    }

    pub(super) fn skip(mut self, steps: &[Step]) -> Self {
        self.steps.retain(|step| !steps.contains(step));
        self
    }

    pub(super) fn stop(mut self) -> Self {
        self.steps.clear();
        self
    }

    /// Moves the clock on. It never runs back, so a step that comes late is just late.
    pub(super) fn at(self, when: &str) -> Self {
        self.world.set(time(when).max(self.now()));
        self
    }

    pub(crate) fn now(&self) -> Time {
        crate::clock::Clock::now(&*self.world)
    }
}

/// What an honest operator does.
impl Scenario {
    /// Takes one step now, whether or not it is among those to come.
    pub(crate) fn take(self, step: Step) -> Self {
        let config = self.config.clone();
        let world = self.world.clone();
        let services = Services { config: &config, http: &*world };
        match step {
            Step::Start => self.start_season(None).register("ada").register("bob"),
            Step::Watch => self.watch(),
            Step::Ask => self.ask(),
            Step::File => self.at("2026-01-06T09:00Z").file_both(),
            Step::Lock => self
                .poll_price()
                .at("2026-01-07T14:01Z")
                .write(|ledger| lifecycle::lock(ledger, Time::MAX)),
            Step::Cosign | Step::CosignResult => self.cosign(),
            Step::Anchor => self.stamp().upgrade(),
            Step::Open => {
                self.at("2026-01-08T14:01Z").write(|ledger| lifecycle::open_due(ledger, services))
            }
            Step::Release => self.release(),
            Step::Resolve => self.write(lifecycle::resolve),
            Step::Score => self.write(lifecycle::score),
            Step::Close if self.ledger.state().head.live.is_empty() => {
                self.write(|ledger| setup::close_season(ledger, None))
            }
            Step::Close => self,
        }
    }

    /// From now on the best chain is one that has other blocks at every height so far.
    pub(super) fn reorganise(mut self) -> Self {
        let now = self.now();
        let path = self.path();
        // The rival chain is mined over the same four hours, and anchors something else.
        self.world = new_world();
        self.world.set(now.plus(-4 * HOUR));
        self.timestamp(Hash::default());
        drop(self.ledger);
        self.ledger = Ledger::open(&path, key("log"), self.world.clone()).unwrap();
        self
    }

    /// Calls the writer, which must not refuse.
    pub(crate) fn write<T, E: std::fmt::Debug>(
        mut self,
        call: impl FnOnce(&mut Ledger) -> Result<T, E>,
    ) -> Self {
        call(&mut self.ledger).unwrap();
        self.ledger.commit().unwrap();
        self
    }

    /// Starts the season as its rules now stand, or with a reason amends it.
    pub(crate) fn start_season(self, reason: Option<&str>) -> Self {
        let path = self.scratch("season.toml", &self.season.to_string());
        self.write(|ledger| setup::start_season(ledger, &path, reason.map(String::from)))
    }

    pub(crate) fn register(self, name: &str) -> Self {
        let key = key(name).public();
        let entrant = Entrant { id: id(name), name: name.into(), key, house: name == "house" };
        self.write(|ledger| ledger.append(entrant))
    }

    pub(crate) fn define(self, source: Source) -> Self {
        self.write(|ledger| capture::define_sources(ledger, [&source]))
    }

    pub(crate) fn poll(self, source: &str, body: &str) -> Self {
        self.write(|ledger| capture::poll(ledger, &[id(source)], &Page(body)))
    }

    pub(super) fn poll_from_file(self, source: &str, body: &str) -> Self {
        let path = self.scratch("typed.csv", body);
        let source = self.ledger.state().sources[source].source.clone();
        self.write(|ledger| capture::log_file(ledger, &source, &path))
    }

    /// Logs an independent observer's poll of `level`.
    pub(super) fn observe(self, body: &str) -> Self {
        self.observe_source("level", body)
    }

    pub(super) fn observe_source(mut self, source: &str, body: &str) -> Self {
        let poll = self.live_poll_of(source, body);
        self.write(|ledger| ledger.append(Snapshot::sign(poll, &key("observer"))))
    }

    /// Stores `body`, and returns a poll of `level` that got it just now.
    pub(super) fn live_poll(&mut self, body: &str) -> Poll {
        self.live_poll_of("level", body)
    }

    fn live_poll_of(&mut self, source: &str, body: &str) -> Poll {
        Poll {
            source: id(source),
            url: self.ledger.state().sources[source].source.url_at(self.now()),
            fetched: self.now(),
            method: Method::Live,
            label: None,
            status: Some(200),
            headers: Default::default(),
            body: Some(self.ledger.put(body.as_bytes()).unwrap()),
            storage: Storage::Public,
            error: None,
        }
    }

    /// Takes down the body of the newest snapshot.
    pub(super) fn take_down(self) -> Self {
        let index = self.last("snapshot");
        self.write(|ledger| {
            crate::maintainer::snapshots::take_down(ledger, index, "the publisher asked")
        })
    }

    /// Freezes the question as it now stands.
    pub(crate) fn ask(self) -> Self {
        let file = toml::Table::from_iter([
            ("season".into(), self.season["id"].clone()),
            ("question".into(), vec![self.question.clone()].into()),
        ]);
        let path = self.scratch("questions.toml", &file.to_string());
        self.write(|ledger| ask::freeze_all(ledger, &path, false))
    }

    pub(super) fn file(self, entrant: &str, sequence: u32, forecast: Forecast) -> Self {
        self.file_signed_by(entrant, entrant, sequence, forecast)
    }

    pub(crate) fn file_signed_by(
        mut self,
        signer: &str,
        entrant: &str,
        sequence: u32,
        forecast: Forecast,
    ) -> Self {
        let question = self.question["id"].as_str().unwrap();
        let submission = forge::submission(&self.ledger, question, entrant, sequence, forecast);
        let submission = forge::signed(&self.ledger, submission, signer);
        self.ledger.append(submission).unwrap();
        let receipt = self.receipt();
        self.receipts.push(receipt);
        self
    }

    pub(super) fn annul(self, reason: &str) -> Self {
        self.write(|ledger| lifecycle::annul(ledger, &id(Q), reason, None, None))
    }

    pub(super) fn postpone(self, release: &str) -> Self {
        let times = (Some(time(release)), None);
        self.write(|ledger| lifecycle::amend(ledger, &id(Q), "postponed".into(), times, None))
    }

    pub(crate) fn seal(self, content: &str, release: Option<&str>) -> Self {
        let terms = Terms { release: release.map(time), again: true, ..Terms::default() };
        let question = Some("Will the bridge open?".into());
        self.write(|ledger| {
            solo::seal(ledger, Content::file(question, "answer.txt".into(), content.into()), &terms)
        })
    }

    pub(super) fn reveal(self, index: u64) -> Self {
        self.write(|ledger| solo::reveal(ledger, index))
    }

    pub(super) fn stamp(self) -> Self {
        let config = self.config.clone();
        let world = self.world.clone();
        self.write(|ledger| {
            stamp::request_anyway(ledger, Services { config: &config, http: &*world })
        })
    }

    /// Waits until each stamp has its block and ten more, and logs them.
    pub(super) fn upgrade(self) -> Self {
        let config = self.config.clone();
        let world = self.world.clone();
        world.set(self.now().plus(4 * HOUR));
        self.write(|ledger| {
            upgrade::run(ledger, Services { config: &config, http: &*world }, Pace::Now)
        })
    }

    /// A timestamp of any digest. It takes four hours.
    pub(super) fn timestamp(&self, digest: Hash) -> Proof {
        let calendars = &self.config.calendars;
        let mut proof = calendars.stamp(&*self.world, &[digest], digest).unwrap().remove(0);
        self.world.set(self.now().plus(4 * HOUR));
        calendars.upgrade(&*self.world, &mut proof);
        proof
    }

    fn watch(self) -> Self {
        match self.kind {
            Kind::Scheduled => self.define(level("")).poll("level", HISTORY),
            Kind::Market => self
                .define(markets("prices", "prices"))
                .define(markets("closed", "closed"))
                .poll("prices", PRICE)
                .poll("closed", "market,price\nold,0\n"),
            Kind::Judged => self,
            Kind::Retrospective => {
                let path = self.scratch("answer-key.toml", ANSWER_KEY);
                self.write(|ledger| answer_key::commit(ledger, &path))
            }
        }
    }

    fn file_both(self) -> Self {
        let binary = self.kind != Kind::Scheduled || self.question.contains_key("yes_from");
        let good = if binary { chance(0.8) } else { guess(44.0) };
        let poor = if binary { chance(0.3) } else { guess(48.0) };
        self.file("ada", 1, good).file("bob", 1, poor)
    }

    /// A market's last price before the lock, unless the recipe has already gone past that time.
    fn poll_price(self) -> Self {
        let due = "2026-01-07T13:55Z";
        if self.kind == Kind::Market && self.now() < time(due) {
            return self.at(due).poll("prices", PRICE);
        }
        self
    }

    fn cosign(self) -> Self {
        let signed = self.checkpoint();
        self.cosign_checkpoint(&signed)
    }

    pub(super) fn cosign_checkpoint(self, signed: &SignedCheckpoint) -> Self {
        let line = signed.cosignature(WITNESS, &key("witness"), self.now());
        let checkpoint = format!("{signed}{line}").parse().unwrap();
        self.write(|ledger| ledger.append(Cosigned { checkpoint }))
    }

    fn release(self) -> Self {
        let before = self.at("2026-01-09T13:55Z");
        let after = "2026-01-09T14:05Z";
        match before.kind {
            Kind::Scheduled => before.poll("level", HISTORY).at(after).poll("level", RELEASE),
            Kind::Market => before.at(after).poll("closed", "market,price\nold,0\nm,1\n"),
            Kind::Judged => before.at(after).vote(),
            Kind::Retrospective => before.at(after),
        }
    }

    fn vote(self) -> Self {
        let state = self.ledger.state();
        let mut sealed_file = SealedFile::new(state.head.ledger);
        for question in state.questions.values() {
            for judge in JUDGES {
                let evidence = vec![b"A made-up report.\n".to_vec()];
                sealed_file.add_vote(question, id(judge), Choice::Yes, evidence, &key(judge));
            }
        }
        let delivery = sealed_file.deliver(self.now());
        self.write(|ledger| intake::accept(ledger, vec![delivery]))
    }

    fn scratch(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, text).unwrap();
        path
    }
}

/// What a dishonest operator does.
impl Scenario {
    /// From now on each record is replaced by what `forge` returns, and the rules refuse nothing.
    pub(super) fn forge(
        mut self,
        forge: impl FnMut(Record, &mut Ledger) -> Vec<Record> + Send + 'static,
    ) -> Self {
        self.ledger.tamper = Some(Box::new(forge));
        self
    }

    /// From now on changes each record of one type.
    pub(super) fn edit<T: Body>(
        self,
        change: impl Fn(&mut T, &mut Ledger) + Send + 'static,
    ) -> Self {
        self.forge(move |mut record, ledger| {
            if let Some(body) = T::of(&mut record) {
                change(body, ledger);
            }
            vec![record]
        })
    }

    /// Logs a record that the rules may refuse.
    pub(super) fn log<T: Into<Record>>(mut self, make: impl FnOnce(&mut Self) -> T) -> Self {
        let record = make(&mut self);
        let tamper = self.ledger.tamper.replace(Box::new(|record, _| vec![record]));
        self.ledger.append(record).unwrap();
        self.ledger.tamper = tamper;
        self.write(Ledger::commit)
    }

    /// Starts the season, logs other rules whether or not they can be admitted, and stops.
    pub(super) fn changed_to(self, change: fn(&mut Rules)) -> Self {
        let started = self.through(Step::Start);
        started.log(|scenario| forge::rules(&scenario.ledger, Some("a change"), change)).stop()
    }

    /// Logs a timestamp of the present checkpoint, as `make` gives it for that checkpoint's digest.
    pub(super) fn log_stamp(self, make: impl FnOnce(&Self, Hash) -> Vec<u8>) -> Self {
        let checkpoint = self.checkpoint().checkpoint;
        let bytes = make(&self, Hash::of(checkpoint.text().as_bytes()));
        self.log(|scenario| Stamp {
            size: checkpoint.size,
            proof: scenario.ledger.put(&bytes).unwrap(),
            headers: Vec::new(),
        })
    }

    /// Finishes, and then logs bytes that need not be a record.
    pub(super) fn ending_in(self, entry: &str) -> Vector {
        let finished = self.through(Step::CosignResult);
        let path = finished.path();
        drop(finished.ledger);
        let mut writer = Writer::open(&path, "").unwrap();
        writer.commit(&[entry.into()], &key("log")).unwrap();
        writer.prune(0, true).unwrap();
        trusting(Vector::verifying("ledger", &path), &finished.world)
    }
}

/// Reading the ledger as it stands.
impl Scenario {
    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path().join("ledger")
    }

    pub(crate) fn checkpoint(&self) -> SignedCheckpoint {
        SignedCheckpoint::parse(&fs::read(self.path().join("checkpoint")).unwrap()).unwrap()
    }

    pub(crate) fn record(&self, index: u64) -> Record {
        stream::one(self.ledger.reader(), index).unwrap().record
    }

    /// The indexes of the records of one type.
    pub(super) fn all(&self, kind: &str) -> Vec<u64> {
        (0..self.ledger.reader().size())
            .filter(|index| self.record(*index).kind() == kind)
            .collect()
    }

    pub(super) fn last(&self, kind: &str) -> u64 {
        self.all(kind).pop().unwrap()
    }

    /// A record as a proof file carries it.
    pub(super) fn carried(&self, index: u64) -> Value {
        json!({ "entry": String::from_utf8(self.ledger.reader().entry(index).unwrap()).unwrap() })
    }

    /// Commits, and gives the receipt for the newest record.
    fn receipt(&mut self) -> Receipt {
        self.ledger.commit().unwrap();
        let reader = self.ledger.reader();
        let index = reader.size() - 1;
        Receipt {
            index,
            entry: String::from_utf8(reader.entry(index).unwrap()).unwrap(),
            path: reader.inclusion(index, reader.size()).unwrap(),
            checkpoint: self.checkpoint(),
        }
    }

    /// An audit of the ledger so far, by somebody who trusts its key, witness, chain and beacon.
    pub(super) fn so_far(&self) -> Vector {
        self.ledger.tidy().unwrap();
        trusting(Vector::verifying("ledger", &self.path()), &self.world)
    }

    /// Takes the remaining steps.
    pub(super) fn finish(self) -> Vector {
        self.through(Step::CosignResult).so_far()
    }

    /// Finishes, for an auditor who accepts the newest record of one type as an amendment.
    pub(super) fn accepting_by_hash(self, kind: &str) -> Vector {
        let hash = self.ledger.reader().leaf(self.last(kind)).unwrap();
        self.finish().policy(&format!("accept_amendments = [\"{hash}\"]"))
    }

    /// The same by its index.
    pub(super) fn accepting(self, kind: &str) -> Vector {
        let index = self.last(kind);
        self.finish().policy(&format!("accept_amendments = [{index}]"))
    }
}

fn trusting(vector: Vector, world: &World) -> Vector {
    let log_key = format!("log_key = '{}'", Verifier::log(ORIGIN, key("log").public()));
    let policy = world.policy(&(log_key + &world.witness_table()), "headers = 'headers.csv'");
    vector.policy(&policy).file("headers.csv", world.bitcoin.headers_csv())
}

impl From<Scenario> for Vector {
    fn from(scenario: Scenario) -> Self {
        scenario.finish()
    }
}

impl Http for Page<'_> {
    fn send(&self, _: &Request) -> Result<Response, HttpError> {
        Ok(Response::new(200, self.0))
    }
}
