//! Ledgers for the benchmarks that a rehearsal does not make: old ones, and one that is open today.

use std::{path::Path, sync::Arc};

use anyhow::Result;

use crate::{
    clock::{Clock, ProcessClock},
    fetch::SourceFile,
    maintainer::{
        ask, capture,
        serve::{Settings, site::ServedSite},
        setup,
    },
    model::{Hash, Time, time::DAY},
    record::{Entrant, Method, Poll},
    rehearsal::{START, World, world::BASE},
    source::Source,
    store::{Files, Folder, disk},
    writer::{Config, Ledger, Services, upgrade},
};

const POLL_EVERY: i64 = 5 * 60;
const POLLS_A_DAY: u64 = 288;

/// A ledger in `ledger/` of a folder, with its `log.key`, `sources.toml` and `clock` beside it.
struct Writer<'a> {
    folder: &'a Path,
    world: Arc<World>,
    config: Config,
    ledger: Ledger,
    sources: Vec<Source>,
}

/// `sources` sources that each gain a figure a day and are polled every five minutes. At the end 25
/// entrants, of whom the first has `ada.key`, can answer the questions `q1` and so on.
pub fn archive(folder: &Path, sources: u64, days: u64) -> Result<()> {
    let mut writer = Writer::of_season(folder, sources, Time::from_unix(START))?;
    for day in 0..days {
        let page = writer.daily_page(day);
        for poll in 0..POLLS_A_DAY {
            writer.poll_all(page.as_bytes())?;
            if poll == 0 {
                writer.stamp()?;
            }
        }
        // They are spread over the log, as they would be.
        if day % (days / 25).max(1) == 0 && writer.ledger.state().head.entrants.len() < 25 {
            writer.register(if day == 0 { "ada".into() } else { format!("entrant-{day}") })?;
        }
        if let Some(number) = (day + 11).checked_sub(days).filter(|number| *number > 0) {
            writer.ask(number)?;
        }
    }
    writer.key_file("ada")?;
    writer.finish()
}

/// A season whose questions are open by the system's clock. A server that reads its time from a
/// file pays for that with each request.
pub fn open_now(folder: &Path, questions: u64, entrants: u64) -> Result<()> {
    let mut writer = Writer::of_season(folder, 1, ProcessClock::new()?.now().plus(-POLL_EVERY))?;
    writer.poll_all(writer.daily_page(0).as_bytes())?;
    (1..=entrants).try_for_each(|number| writer.register(format!("entrant-{number}")))?;
    (1..=questions).try_for_each(|number| writer.ask(number))?;
    writer.ledger.save()?;
    writer.key_file("log")
}

/// A feed at `url` that has been polled, and stamped, `polls` times. `page` gives each poll's body.
pub fn price_feed(
    folder: &Path,
    url: &str,
    polls: u64,
    page: impl Fn(u64) -> String,
) -> Result<()> {
    let extract = "{ format = 'json', period = 'id', dates = 'text', value = 'price' }";
    let source = format!("[[source]]\nid = 's'\nurl = '{url}'\nextract = {extract}");
    let mut writer = Writer::new(folder, &source, Time::from_unix(START))?;
    for poll in 0..polls {
        writer.poll_all(page(poll).as_bytes())?;
        writer.stamp()?;
        if poll % 100 == 0 {
            writer.ledger.save()?;
        }
    }
    writer.finish()
}

/// Lends `run` the making of the server's report page, which goes on from its last audit.
pub fn with_report<T>(
    ledger: &Path,
    run: impl FnOnce(&mut dyn FnMut() -> Result<usize>) -> Result<T>,
) -> Result<T> {
    let world = Arc::new(World::new(1, BASE, "".into()));
    world.set("2028-01-01".parse()?);
    let settings = Settings {
        folder: ledger.into(),
        key: world.key("log"),
        config: Config::default(),
        clock: world.clone(),
        policy: toml::from_str(&world.policy("", ""))?,
        http: world,
        tick: None,
        rate: None,
        host: Default::default(),
    };
    let files: Arc<dyn Files> = Arc::new(Folder::open(ledger)?);
    let mut served = ServedSite::default();
    run(&mut || Ok(served.renew(&files, &settings)?.file("index.html")?.unwrap_or_default().len()))
}

impl<'a> Writer<'a> {
    fn new(folder: &'a Path, sources: &str, start: Time) -> Result<Self> {
        let world = Arc::new(World::new(1, BASE, folder.join("witness")));
        world.set(start);
        disk::write(&folder.join("sources.toml"), sources.as_bytes())?;
        let watched = SourceFile::read(&folder.join("sources.toml"))?;
        let sources: Vec<_> = watched.into_iter().map(|each| each.source).collect();
        let origin = "rehearsal.invalid/aged";
        let key = world.key("log");
        let mut ledger =
            Ledger::create(&folder.join("ledger"), key, origin, Hash::default(), world.clone())?;
        capture::define_sources(&mut ledger, &sources)?;
        Ok(Self { folder, config: toml::from_str(&world.config())?, world, ledger, sources })
    }

    /// With a season, and the sources `s1` and so on.
    fn of_season(folder: &'a Path, sources: u64, start: Time) -> Result<Self> {
        let extract = "{ format = 'csv', period = 'date', value = 'value' }";
        let define =
            |n| format!("[[source]]\nid = 's{n}'\nurl = '{BASE}/{n}'\nextract = {extract}\n");
        let mut writer = Self::new(folder, &(1..=sources).map(define).collect::<String>(), start)?;
        let season =
            writer.write("season.toml", &format!("id = 's'\n{}", writer.world.drand_table()))?;
        setup::start_season(&mut writer.ledger, &season, None)?;
        Ok(writer)
    }

    /// The figures of the last 30 days.
    fn daily_page(&self, day: u64) -> String {
        let today = self.ledger.now().date();
        let row = |back: i64| format!("{},{}\n", today.plus(-back), (day as i64 - back) % 97);
        format!("date,value\n{}", (0..30).map(row).collect::<String>())
    }

    fn register(&mut self, name: String) -> Result<()> {
        let key = self.world.key(&name).public();
        let entrant = Entrant { id: name.parse()?, name, key, house: false };
        Ok(self.ledger.append(entrant)?)
    }

    fn ask(&mut self, number: u64) -> Result<()> {
        let lock = self.ledger.now().plus(30 * DAY);
        let release = lock.plus(2 * DAY);
        let times = format!("period = {}\nlock = {lock}\nrelease = {release}", release.date());
        let text = format!("[[question]]\nid = 'q{number}'\ntext = '?'\nsource = 's1'\n{times}");
        let file = self.write("questions.toml", &text)?;
        Ok(ask::freeze_all(&mut self.ledger, &file, false).map(drop)?)
    }

    fn poll_all(&mut self, body: &[u8]) -> Result<()> {
        self.world.set(self.ledger.now().plus(POLL_EVERY));
        for source in &self.sources {
            let blank = capture::blank(source.id.clone(), self.ledger.now(), Method::Live);
            let poll = Poll { url: source.url.clone(), status: Some(200), ..blank };
            capture::log_poll(&mut self.ledger, poll, Some(body))?;
        }
        Ok(())
    }

    fn stamp(&mut self) -> Result<()> {
        let services = Services { config: &self.config, http: &*self.world };
        Ok(upgrade::on_the_way(&mut self.ledger, services).map(drop)?)
    }

    fn finish(mut self) -> Result<()> {
        self.ledger.save()?;
        self.key_file("log")?;
        self.write("clock", &self.ledger.now().to_string()).map(drop)
    }

    fn key_file(&self, name: &str) -> Result<()> {
        let text = format!("foreseal-secret-key-v1:{}\n", self.world.secret(name).base64());
        self.write(&format!("{name}.key"), &text).map(drop)
    }

    fn write(&self, name: &str, text: &str) -> Result<std::path::PathBuf> {
        let path = self.folder.join(name);
        Ok(disk::write(&path, text.as_bytes()).map(|()| path)?)
    }
}
