//! A small arena on a simulated machine: its settings files, its clock, and all that it sends.

use std::{
    fs,
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicI64, Ordering::SeqCst},
    },
    time::{Duration, UNIX_EPOCH},
};

use tokio::sync::oneshot;

use crate::{
    Policy, Report,
    audit::{Options, Target},
    clock::Clock,
    entrant::{
        seal,
        sealed_file::{Reply, SealedFile},
    },
    input::json,
    log::writer::beside,
    maintainer::{
        alert,
        current::SLOW,
        door::Door,
        serve::{
            Settings,
            writer_thread::{Job, WriterThread},
        },
        setup,
        status::{self, Task},
        tick::{self, Ticked},
    },
    model::{Distribution, Forecast, Hash, Id, Time},
    net::{Http, HttpError, Request, Response},
    record::{Entrant, Receipt},
    rehearsal::{World, chain::Bitcoin},
    writer::{Config, Ledger, Opened, Services, WriteError},
};

pub(super) const BASE: &str = "http://rehearsal.invalid";
/// A second calendar, which takes stamps while it is up and never reaches Bitcoin.
pub(super) const STALLED: &str = "http://stalled.invalid";
pub(super) const HOOK: &str = "http://hook.invalid/secret";
pub(super) const ENTRANTS: [&str; 3] = ["ada", "bob", "cy"];
/// It locks on 7 January at 14:00, opens a day later, and is released a day after that.
pub(super) const FIRST: &str = "q-2026-01-09";

pub(super) struct Arena {
    folder: tempfile::TempDir,
    pub(super) machine: Arc<Machine>,
    pub(super) config: Config,
}

/// The machine's clock and network.
pub(super) struct Machine {
    pub(super) world: World,
    /// How many seconds its clock is fast.
    pub(super) skew: AtomicI64,
    stalled: Bitcoin,
    sent: Mutex<Vec<Request>>,
}

impl Arena {
    /// A season of two weekly questions, after its first tick.
    pub(super) fn new(sealed: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let machine = Arc::new(Machine {
            world: World::new(1, BASE, folder.path().join("witness")),
            skew: AtomicI64::new(0),
            stalled: Bitcoin::new(Hash::default(), STALLED),
            sent: Mutex::default(),
        });
        let world = &machine.world;
        let write = |name: &str, text: String| {
            fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name)
        };
        let extract = "{ format = 'csv', period = 'date', value = 'value' }";
        let url = format!("{BASE}/source/approval-1");
        write("sources.toml", format!("[[source]]\nid = 's'\nurl = '{url}'\nextract = {extract}"));
        let question = "[[question]]\nid = 'q'\ntext = 'How high?'\nsource = 's'\n\
            period = 2026-01-09\nlock = 2026-01-07T14:00:00Z\nrelease = 2026-01-09T14:00:00Z\n\
            repeat = { count = 2, every_days = 7 }";
        write("questions.toml", question.into());
        let files = "inbox = 'inbox'\nsources = 'sources.toml'\nquestions = 'questions.toml'";
        let settings = format!("{files}\npublish = 'mnt/public'\nwebhook = '{HOOK}'\n");
        let config = Config::read(&write("foreseal.toml", settings + &world.config())).unwrap();
        let season = format!("id = 'winter'\nsealed = {sealed}\n{}", world.drand_table());
        fs::create_dir(folder.path().join("inbox")).unwrap();

        let origin = "rehearsal.invalid/simulated-season";
        let place = folder.path().join("ledger");
        let mut ledger =
            Ledger::create(&place, world.key("log"), origin, Hash::default(), machine.clone())
                .unwrap();
        setup::start_season(&mut ledger, &write("season.toml", season), None).unwrap();
        for name in ENTRANTS {
            let key = world.key(name).public();
            let entrant = Entrant { id: id(name), name: name.into(), key, house: false };
            ledger.append(entrant).unwrap();
        }
        ledger.save().unwrap();
        drop(ledger);
        let arena = Self { folder, machine, config };
        assert_eq!(arena.tick().unwrap().progress.problems, [""; 0]);
        arena
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Sets the world's time to a day of January 2026, such as `07T14:01`.
    pub(super) fn at(&self, time: &str) -> &Self {
        self.machine.world.set(format!("2026-01-{time}Z").parse().unwrap());
        self
    }

    pub(super) fn down(&self, services: &[&'static str]) {
        self.machine.world.weather().down = services.into();
    }

    pub(super) fn services(&self) -> Services<'_> {
        Services { config: &self.config, http: &*self.machine }
    }

    pub(super) fn writer(&self) -> Result<Ledger, WriteError> {
        Ledger::open(&self.path("ledger"), self.machine.world.key("log"), self.machine.clone())
    }

    /// As `foreseal tick` does.
    pub(super) fn tick(&self) -> Result<Ticked, WriteError> {
        self.tick_with(tick::Options::default())
    }

    pub(super) fn tick_with(&self, options: tick::Options) -> Result<Ticked, WriteError> {
        let now = self.machine.now();
        self.writer()
            .and_then(|mut ledger| tick::run(&mut ledger, self.services(), options, |_| Ok(())))
            .inspect_err(|error| {
                alert::tick_failed(&self.path("ledger"), error, now, self.services())
            })
    }

    pub(super) fn opened(&self) -> Opened {
        Opened::at(self.path("ledger").to_str().unwrap()).unwrap()
    }

    /// What `foreseal status` exits 3 for.
    pub(super) fn overdue(&self) -> Vec<Task> {
        let tasks = status::of(&mut self.opened(), &self.path("ledger"), self.machine.now());
        tasks.unwrap().into_iter().filter(|task| task.overdue.is_some()).collect()
    }

    pub(super) fn overdue_steps(&self) -> Vec<String> {
        self.overdue().into_iter().map(|task| task.step).collect()
    }

    pub(super) fn server_settings(&self) -> Settings {
        Settings {
            folder: self.path("ledger"),
            key: self.machine.world.key("log"),
            config: self.config.clone(),
            clock: self.machine.clone(),
            http: self.machine.clone(),
            tick: None,
            rate: None,
            policy: self.policy(),
            host: Default::default(),
        }
    }

    /// The writer of `serve`, which has let go of the ledger again.
    pub(super) fn server(&self) -> Result<WriterThread, WriteError> {
        let mut server = WriterThread::open(self.server_settings().into(), Arc::default())?;
        server.let_go();
        Ok(server)
    }

    /// `None` unless the ledger has the question.
    pub(super) fn sealed(
        &self,
        entrant: &str,
        question: &str,
        sequence: u32,
    ) -> Option<SealedFile> {
        let mut ledger = self.opened();
        ledger.cache.recall(&id(question)).unwrap()?;
        let state = &ledger.cache.state;
        let forecast = Forecast::Number(Distribution::normal(40.0 + f64::from(sequence), 2.0));
        let signer = (&id(entrant), &self.machine.world.key(entrant));
        let frozen = state.frozen(&id(question))?;
        let salt = Hash::of(entrant.as_bytes());
        let sealed = seal::submission(
            &state.head.ledger,
            frozen,
            signer,
            sequence,
            &crate::record::Secret { forecast, notes: None, salt },
        );
        Some(SealedFile {
            submissions: vec![sealed.unwrap()],
            ..SealedFile::new(state.head.ledger)
        })
    }

    /// A file that has reached the server now, and where its answer will come.
    pub(super) fn posted(&self, file: SealedFile) -> (Job, impl FnOnce() -> Option<Reply> + use<>) {
        let ticket = Door::new(&beside(&self.path("ledger"), "work")).enter(&*self.machine);
        let (sender, mut answer) = oneshot::channel();
        let key = self.machine.world.key("log");
        let job = Job::Deliver(file.deliver(ticket.arrived), ticket, sender);
        (job, move || Some(answer.try_recv().ok()?.sign(&key)))
    }

    pub(super) fn put_in_inbox(&self, name: &str, file: &SealedFile) {
        let path = self.path("inbox").join(name);
        fs::write(&path, json::pretty(file)).unwrap();
        let now = UNIX_EPOCH + Duration::from_secs(self.machine.world.now().unix() as u64);
        fs::File::options().write(true).open(path).unwrap().set_modified(now).unwrap();
    }

    pub(super) fn policy(&self) -> Policy {
        let world = &self.machine.world;
        let text = world.policy(&world.witness_table(), &format!("esplora = ['{BASE}/bitcoin']"));
        toml::from_str(&text).unwrap()
    }

    pub(super) fn audit(&self, receipts: Vec<Receipt>) -> Report {
        let options = Options { now: self.machine.world.now(), receipts, ..Options::default() };
        let target = Target::open(self.path("ledger").to_str().unwrap()).unwrap();
        crate::remote::audit(&target, &self.policy(), &options, &*self.machine).unwrap()
    }

    /// The requests since the last call whose URLs hold `part`.
    pub(super) fn sent(&self, part: &str) -> Vec<Request> {
        let all = std::mem::take(&mut *self.machine.sent.lock().unwrap());
        all.into_iter().filter(|request| request.url.contains(part)).collect()
    }
}

pub(super) fn id(text: &str) -> Id {
    text.parse().unwrap()
}

impl Clock for Machine {
    fn now(&self) -> Time {
        self.world.now().plus(self.skew.load(SeqCst))
    }
}

impl Http for Machine {
    fn send(&self, request: &Request) -> Result<Response, HttpError> {
        self.sent.lock().unwrap().push(request.clone());
        let is_down = |name| self.world.weather().down.contains(&name);
        match (request.url.strip_prefix(STALLED), request.body.as_deref()) {
            _ if request.url == HOOK => {
                Ok(Response::new(if is_down("hook") { 503 } else { 204 }, ""))
            }
            _ if is_down("conflict") && request.url.ends_with("/add-checkpoint") => {
                Ok(Response::new(409, "Conflict"))
            }
            (Some(_), _) if is_down("slowly") => {
                std::thread::sleep(SLOW + Duration::from_millis(10));
                Err(HttpError::Timeout(SLOW.as_secs()))
            }
            (Some(_), _) if is_down("stalled") => Err(HttpError::Timeout(15)),
            (Some(path), body @ Some(_)) => {
                Ok(self.stalled.respond(path, body, self.now()).unwrap())
            }
            (Some(_), None) => Ok(Response::new(404, "Pending confirmation")),
            (None, _) => self.world.send(request),
        }
    }

    fn pause(&self, _: Duration) {}
}
