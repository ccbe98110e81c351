//! The small server: takes submissions, serves the ledger and its site, and ticks. `specs/http.md` has its routes.

pub(crate) mod site;
pub(crate) mod writer_thread;

use std::{
    net::{IpAddr, SocketAddr},
    num::NonZeroU32,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{SyncSender, sync_channel},
    },
    time::Duration,
};

use axum::{
    Router,
    body::Bytes,
    extract::{ConnectInfo, FromRequestParts, Request, State},
    http::{StatusCode, Uri, header, request::Parts},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use serde_json::json;
use tokio::sync::oneshot;

use self::{
    site::{Found, REPORT, ServedSite, SiteError},
    writer_thread::{Job, WriterThread},
};
use super::{alert, door::Door, publish::headers};
use crate::{
    clock::Clock,
    entrant::sealed_file::{MAX_SEALED_FILE, Reply, SealedFile},
    grade::Policy,
    log::{CHECKPOINT, SecretKey, tile::MAX_BUNDLE, writer::beside},
    net::{Http, listen},
    report::html::site::Host,
    store::{Files, Folder, disk::DiskError, object::MAX_STORED},
    writer::{Config, WriteError, listing::LISTING},
};

/// Requests that may wait for the writer. More are told to try again.
const QUEUE: usize = 4_096;
/// An address may send this many seconds' requests at once.
const BURST: NonZeroU32 = NonZeroU32::MIN.saturating_add(4);
const MAX_ADDRESSES: usize = 100_000;
/// Room for one receipt, in bytes.
const USUAL_REPLY: usize = 4_096;

pub(crate) struct Settings {
    pub(crate) folder: PathBuf,
    pub(crate) key: SecretKey,
    pub(crate) config: Config,
    pub(crate) clock: Arc<dyn Clock + Send>,
    pub(crate) http: Arc<dyn Http + Send>,
    /// `None` leaves ticking to cron.
    pub(crate) tick: Option<Duration>,
    /// Requests a second from one address.
    pub(crate) rate: Option<NonZeroU32>,
    /// The policy under which the site is made.
    pub(crate) policy: Policy,
    pub(crate) host: Host,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ServeError {
    #[error("the writer has stopped, so nothing more can be logged; start the server again")]
    WriterStopped,
    #[error("cannot serve: {0}")]
    Listen(#[from] std::io::Error),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

struct Shared {
    settings: Arc<Settings>,
    files: Arc<dyn Files>,
    door: Arc<Door>,
    jobs: SyncSender<Job>,
    is_well: Arc<AtomicBool>,
    limiter: Option<DefaultKeyedRateLimiter<IpAddr>>,
    site: tokio::sync::Mutex<ServedSite>,
    /// One proof is made at a time.
    proving: tokio::sync::Mutex<()>,
}

type App = Arc<Shared>;

/// Serves until a signal to stop, and then finishes what it has taken on.
pub(crate) fn serve(listener: std::net::TcpListener, settings: Settings) -> Result<(), ServeError> {
    let settings = Arc::new(settings);
    let is_well = Arc::new(AtomicBool::new(true));
    let writer = WriterThread::open(settings.clone(), is_well.clone())
        .inspect_err(|error| alert::note_refusal(&settings.folder, error, settings.clock.now()))?;
    let (jobs, queue) = sync_channel(QUEUE);
    let quota = |rate| Quota::per_second(rate).allow_burst(rate.saturating_mul(BURST));
    let app = Arc::new(Shared {
        files: Arc::new(Folder::open(&settings.folder)?),
        door: Door::new(&beside(&settings.folder, "work")),
        jobs,
        is_well,
        limiter: settings.rate.map(|rate| RateLimiter::keyed(quota(rate))),
        site: tokio::sync::Mutex::default(),
        proving: tokio::sync::Mutex::default(),
        settings,
    });
    // The sender is dropped when the thread ends, however it does.
    let (alive, writer_ended) = oneshot::channel::<()>();
    let writer = std::thread::spawn(move || {
        let _alive = alive;
        writer.run(&queue)
    });
    let served = listen::run(listener, router(app), async { _ = writer_ended.await });
    writer.join().map_err(|_| ServeError::WriterStopped)?;
    tracing::info!("stopped");
    Ok(served?)
}

fn router(app: App) -> Router {
    Router::new()
        .route("/submissions", post(submissions))
        .route("/questions", get(questions))
        .fallback(get(file))
        .route("/health", get(health))
        .with_state(app)
}

async fn submissions(State(app): State<App>, _: WithinRate, request: Request) -> Response {
    let body = match listen::body(request, MAX_SEALED_FILE).await {
        Ok(body) => body,
        Err((status, why)) => return reply(status, &Reply::refusing(why)),
    };
    let ticket = app.door.enter(&*app.settings.clock);
    let received = ticket.arrived;
    let is_large = body.len() > 1 << 14;
    let check = || SealedFile::parse(&body).map(|sealed_file| sealed_file.deliver(received));
    let delivery = match compute(is_large, check) {
        Ok(delivery) => delivery,
        Err(why) => return reply(StatusCode::BAD_REQUEST, &Reply::refusing(why)),
    };
    let Some(accepted) = ask(&app, |answer| Job::Deliver(delivery, ticket, answer)).await else {
        return later(StatusCode::SERVICE_UNAVAILABLE);
    };
    let status = match accepted.refused() {
        0 => StatusCode::OK,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    };
    compute(is_large, || reply(status, &accepted.sign(&app.settings.key)))
}

/// A few signatures take less time than handing the other requests to another thread.
fn compute<T>(is_large: bool, work: impl FnOnce() -> T) -> T {
    if is_large { tokio::task::block_in_place(work) } else { work() }
}

async fn questions(State(app): State<App>, _: WithinRate) -> Response {
    ask(&app, Job::Questions).await.map_or_else(
        || later(StatusCode::SERVICE_UNAVAILABLE),
        |questions| reply(StatusCode::OK, &questions),
    )
}

async fn health(State(app): State<App>) -> Response {
    // The cause may name local paths, so it goes to the log alone.
    let well = app.is_well.load(Ordering::Relaxed);
    reply(
        if well { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE },
        &json!({ "ok": well }),
    )
}

async fn file(State(app): State<App>, _: WithinRate, uri: Uri) -> Response {
    let path = Some(uri.path().trim_start_matches('/')).filter(|path| !path.is_empty());
    let path = path.unwrap_or("index.html");
    let is_of_the_ledger = [CHECKPOINT, LISTING].contains(&path)
        || path.starts_with("tile/")
        || path.starts_with("objects/");
    let found = if is_of_the_ledger {
        let read = || app.files.read(path, MAX_BUNDLE.max(MAX_STORED)).ok().flatten();
        (!path.contains("/.")).then(|| tokio::task::block_in_place(read)).flatten().map(Into::into)
    } else {
        match of_the_site(&app, path).await {
            Ok(found) => found,
            Err(why) => {
                tracing::error!("{why}");
                return later(StatusCode::SERVICE_UNAVAILABLE);
            }
        }
    };
    let Some(bytes) = found else {
        let headers = [(header::CACHE_CONTROL, "no-store")];
        return (StatusCode::NOT_FOUND, headers, "not found\n").into_response();
    };
    let (content_type, cache) = headers(if path == REPORT { "report.html" } else { path });
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, cache),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, bytes).into_response()
}

async fn of_the_site(app: &App, path: &str) -> Result<Option<Bytes>, SiteError> {
    let mut site = app.site.lock().await;
    let found = tokio::task::block_in_place(|| site.get(path, &app.files, &app.settings))?;
    drop(site);
    match found {
        Found::File(bytes) => Ok(bytes),
        Found::Proof { question, entrant } => {
            let _turn = app.proving.lock().await;
            let prove = || site::proof(&question, &entrant, &app.files, &app.settings);
            Ok(tokio::task::block_in_place(prove)?)
        }
    }
}

/// A request whose address has not sent too many. The ledger's own files are not counted, since one
/// audit reads thousands.
struct WithinRate;

impl FromRequestParts<App> for WithinRate {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Response> {
        let path = request.uri.path();
        let is_counted = !path.starts_with("/tile/") && !path.starts_with("/objects/");
        let Some(limiter) = app.limiter.as_ref().filter(|_| is_counted) else { return Ok(Self) };
        if limiter.len() > MAX_ADDRESSES {
            limiter.retain_recent();
        }
        match request.extensions.get::<ConnectInfo<SocketAddr>>() {
            Some(peer) if limiter.check_key(&peer.ip()).is_ok() => Ok(Self),
            _ => Err(later(StatusCode::TOO_MANY_REQUESTS)),
        }
    }
}

/// The writer's answer; `None` if it is too busy, or could not commit.
async fn ask<T>(app: &App, job: impl FnOnce(oneshot::Sender<T>) -> Job) -> Option<T> {
    let (sender, answer) = oneshot::channel();
    app.jobs.try_send(job(sender)).ok()?;
    answer.await.ok()
}

fn reply(status: StatusCode, body: &impl serde::Serialize) -> Response {
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    let mut bytes = Vec::with_capacity(USUAL_REPLY);
    let _ = serde_json::to_writer(&mut bytes, body);
    (status, headers, bytes).into_response()
}

fn later(status: StatusCode) -> Response {
    (status, [(header::RETRY_AFTER, "1"), (header::CACHE_CONTROL, "no-store")], "try again\n")
        .into_response()
}
