//! The small server: takes submissions, serves the ledger, and ticks. `specs/http.md` has its routes.

mod writer_thread;

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    path::PathBuf,
    sync::{
        Arc, Mutex, PoisonError,
        mpsc::{SyncSender, sync_channel},
    },
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::{ConnectInfo, Request, State},
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::json;
use tokio::sync::oneshot;

use self::writer_thread::{Job, WriterThread};
use super::publish::headers;
use crate::{
    clock::Clock,
    entrant::sealed_file::{MAX_SEALED_FILE, Reply, SealedFile},
    log::{CHECKPOINT, SecretKey, tile::MAX_BUNDLE},
    net::listen,
    store::{Files, Folder, object::MAX_STORED},
    writer::{Config, WriteError},
};

/// Requests that may wait for the writer. More are told to try again.
const QUEUE: usize = 4_096;
/// How long a rendered report is served before the audit is run again.
const REPORT_AGE: Duration = Duration::from_secs(60);

pub(crate) struct Settings {
    pub(crate) folder: PathBuf,
    pub(crate) key: SecretKey,
    pub(crate) config: Config,
    pub(crate) clock: Arc<dyn Clock + Send>,
    /// `None` leaves ticking to cron.
    pub(crate) tick: Option<Duration>,
    /// Requests a second from one address; 0 for no limit.
    pub(crate) rate: u32,
    /// Audits the ledger and renders the HTML report.
    pub(crate) report: Box<dyn Fn() -> Result<String, String> + Send + Sync>,
}

struct Shared {
    settings: Settings,
    files: Folder,
    /// Why the last commit or tick failed, if it did.
    trouble: Mutex<Option<String>>,
    allowances: Mutex<HashMap<IpAddr, (Instant, f64)>>,
    report: tokio::sync::Mutex<Option<(Instant, Result<String, String>)>>,
}

#[derive(Clone)]
struct App {
    shared: Arc<Shared>,
    jobs: SyncSender<Job>,
}

/// Serves until a signal to stop, and then finishes what it has taken on.
pub(crate) fn serve(listener: std::net::TcpListener, settings: Settings) -> Result<(), WriteError> {
    let (files, place) = (Folder::open(&settings.folder)?, settings.folder.clone());
    let shared = Arc::new(Shared {
        settings,
        files,
        trouble: Mutex::default(),
        allowances: Mutex::default(),
        report: tokio::sync::Mutex::default(),
    });
    let (writer_thread, (jobs, queue)) = (WriterThread::open(shared.clone())?, sync_channel(QUEUE));
    let writer = std::thread::spawn(move || writer_thread.run(&queue));
    let app = App { shared, jobs };
    let router = Router::new()
        .route("/submissions", post(submissions))
        .route("/questions", get(questions))
        .route("/", get(report_page))
        .route("/report", get(report_page))
        .fallback(get(file))
        .layer(axum::middleware::from_fn_with_state(app.clone(), limit))
        .route("/health", get(health))
        .with_state(app);
    let served = listen::run(listener, router);
    let _ = writer.join();
    tracing::info!("stopped");
    Ok(served.map_err(crate::store::disk::DiskError::at(&place))?)
}

async fn submissions(State(app): State<App>, request: Request) -> Response {
    let body = match listen::body(request, MAX_SEALED_FILE).await {
        Ok(body) => body,
        Err((status, why)) => return reply(status, &Reply::refusing(why)),
    };
    let (received, large) = (app.shared.settings.clock.now(), body.len() > 1 << 14);
    let check = move || SealedFile::parse(&body).map(|sealed_file| sealed_file.deliver(received));
    // One signature takes less time than handing it to another thread.
    let delivery = if large { tokio::task::block_in_place(check) } else { check() };
    let delivery = match delivery {
        Ok(delivery) => delivery,
        Err(why) => return reply(StatusCode::BAD_REQUEST, &Reply::refusing(why)),
    };
    match ask(&app, |answer| Job::Deliver(delivery, answer)).await {
        Some(answer) => reply(
            if answer.refused.is_empty() {
                StatusCode::OK
            } else {
                StatusCode::UNPROCESSABLE_ENTITY
            },
            &answer,
        ),
        None => later(StatusCode::SERVICE_UNAVAILABLE),
    }
}

async fn questions(State(app): State<App>) -> Response {
    ask(&app, Job::Questions).await.map_or_else(
        || later(StatusCode::SERVICE_UNAVAILABLE),
        |questions| reply(StatusCode::OK, &questions),
    )
}

async fn health(State(app): State<App>) -> Response {
    // The cause may name local paths, so it goes to the log alone.
    let well = app.shared.trouble.lock().unwrap_or_else(PoisonError::into_inner).is_none();
    reply(
        if well { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE },
        &json!({ "ok": well }),
    )
}

async fn report_page(State(app): State<App>) -> Response {
    let mut cached = app.shared.report.lock().await;
    cached.take_if(|(made, _)| made.elapsed() > REPORT_AGE);
    let render = || {
        tokio::task::block_in_place(|| (app.shared.settings.report)())
            .inspect_err(|why| tracing::error!("no report: {why}"))
    };
    match cached.get_or_insert_with(|| {
        let page = render();
        (Instant::now(), page)
    }) {
        (_, Ok(page)) => (
            [
                (header::CONTENT_TYPE, "text/html; charset=utf-8"),
                (header::CACHE_CONTROL, "no-cache"),
            ],
            page.clone(),
        )
            .into_response(),
        (_, Err(_)) => later(StatusCode::SERVICE_UNAVAILABLE),
    }
}

async fn file(State(app): State<App>, uri: Uri) -> Response {
    let path = uri.path().trim_start_matches('/');
    let ours = (path == CHECKPOINT || path.starts_with("tile/") || path.starts_with("objects/"))
        && !path.contains("/.");
    let read = || app.shared.files.read(path, MAX_BUNDLE.max(MAX_STORED)).ok().flatten();
    let (content_type, cache) = headers(path);
    match ours.then(|| tokio::task::block_in_place(read)).flatten() {
        Some(bytes) => (
            [
                (header::CONTENT_TYPE, content_type),
                (header::CACHE_CONTROL, cache),
                (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            ],
            bytes,
        )
            .into_response(),
        None => (StatusCode::NOT_FOUND, [(header::CACHE_CONTROL, "no-store")], "not found\n")
            .into_response(),
    }
}

/// A bucket of five seconds' requests for each address. The ledger's own files are not counted,
/// since one audit reads thousands.
async fn limit(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: axum::middleware::Next,
) -> Response {
    let (rate, path) = (f64::from(app.shared.settings.rate), request.uri().path());
    if rate > 0.0 && !path.starts_with("/tile/") && !path.starts_with("/objects/") {
        let mut allowances = app.shared.allowances.lock().unwrap_or_else(PoisonError::into_inner);
        if allowances.len() > 100_000 {
            allowances.clear();
        }
        let (last, left) = allowances.entry(peer.ip()).or_insert((Instant::now(), 5.0 * rate));
        *left = (*left + std::mem::replace(last, Instant::now()).elapsed().as_secs_f64() * rate)
            .min(5.0 * rate);
        if *left < 1.0 {
            return later(StatusCode::TOO_MANY_REQUESTS);
        }
        *left -= 1.0;
    }
    next.run(request).await
}

/// The writer's answer; `None` if it is too busy, or could not commit.
async fn ask<T>(app: &App, job: impl FnOnce(oneshot::Sender<T>) -> Job) -> Option<T> {
    let (sender, answer) = oneshot::channel();
    app.jobs.try_send(job(sender)).ok()?;
    answer.await.ok()
}

fn reply(status: StatusCode, body: &impl serde::Serialize) -> Response {
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    (status, headers, serde_json::to_vec(body).unwrap_or_default()).into_response()
}

fn later(status: StatusCode) -> Response {
    (status, [(header::RETRY_AFTER, "1"), (header::CACHE_CONTROL, "no-store")], "try again\n")
        .into_response()
}
