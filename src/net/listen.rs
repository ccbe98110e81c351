//! What all our servers share: a runtime, bounded connections and bodies, and a clean stop.

use std::{net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use axum::{
    Router,
    body::Bytes,
    extract::{ConnectInfo, Request},
    http::StatusCode,
    response::IntoResponse,
};
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Semaphore, watch},
    time::{sleep, timeout},
};

use crate::net::Response;

/// How long a connection may go without a whole request head.
const IDLE_TIME: Duration = Duration::from_secs(10);
const BODY_TIME: Duration = Duration::from_secs(30);
/// A connection takes no new request after this long, and has as long again to finish its last.
const CONNECTION_TIME: Duration = Duration::from_secs(5 * 60);
/// How long open requests get to finish after a signal to stop.
const STOP_TIME: Duration = Duration::from_secs(10);
const MAX_CONNECTIONS: u64 = 8_192;
/// The file descriptors that are kept from clients, for the writer and its own requests.
const OWN_FILES: u64 = 256;

/// Serves until SIGINT or SIGTERM, or until `ended` is ready.
pub(crate) fn run(
    listener: std::net::TcpListener,
    router: Router,
    ended: impl Future<Output = ()>,
) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    // The usual queue holds 128. In the rush before a lock, each client past that loses a second.
    #[cfg(unix)]
    rustix::net::listen(&listener, MAX_CONNECTIONS as i32)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let listener = TcpListener::from_std(listener)?;
        // Each connection holds a receiver, so the sender knows when the last has gone.
        let stopping = watch::Sender::new(());
        tokio::select! {
            () = accept(listener, router, &stopping) => {}
            () = stop() => {}
            () = ended => {}
        }
        stopping.send_replace(());
        let _ = timeout(STOP_TIME, stopping.closed()).await;
        Ok(())
    })
}

/// Past the limit, clients wait in the system's queue and take none of our descriptors.
async fn accept(listener: TcpListener, router: Router, stopping: &watch::Sender<()>) {
    let places = Arc::new(Semaphore::new(max_connections() as usize));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, peer)) = listener.accept().await else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let connection = converse(stream, peer, router.clone(), stopping.subscribe());
        tokio::spawn(async move {
            connection.await;
            drop(place);
        });
    }
}

async fn converse(
    stream: TcpStream,
    peer: SocketAddr,
    router: Router,
    mut stopping: watch::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIME);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = &mut connection => return,
        _ = timeout(CONNECTION_TIME, stopping.changed()) => connection.as_mut().graceful_shutdown(),
    }
    let _ = timeout(CONNECTION_TIME, connection).await;
}

fn max_connections() -> u64 {
    #[cfg(unix)]
    if let Some(files) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return files.saturating_sub(OWN_FILES).max(files / 2).clamp(1, MAX_CONNECTIONS);
    }
    MAX_CONNECTIONS
}

/// Serves a plain function of the path and, for a POST, the body.
pub(crate) fn simple(
    listener: std::net::TcpListener,
    limit: u64,
    respond: impl Fn(&str, Option<&[u8]>) -> Response + Send + Sync + 'static,
) -> std::io::Result<()> {
    let respond = Arc::new(respond);
    let handler = move |request: Request| async move {
        let (path, posted) = (request.uri().path().to_owned(), request.method() == "POST");
        let bytes = match body(request, limit).await {
            Ok(bytes) => bytes,
            Err(refusal) => return refusal.into_response(),
        };
        let Response { status, headers, body } =
            tokio::task::block_in_place(|| respond(&path, posted.then_some(&bytes)));
        tracing::info!(status, "{}", crate::model::text::excerpt(&path, 100));
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        (status, axum::response::AppendHeaders(headers), axum::body::Body::from(body))
            .into_response()
    };
    run(listener, Router::new().fallback(handler), std::future::pending())
}

pub(crate) async fn body(request: Request, limit: u64) -> Result<Bytes, (StatusCode, String)> {
    match tokio::time::timeout(BODY_TIME, axum::body::to_bytes(request.into_body(), limit as usize))
        .await
    {
        Ok(Ok(bytes)) => Ok(bytes),
        Ok(Err(_)) => Err((
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is cut short, or over the limit of {limit} bytes"),
        )),
        Err(_) => Err((
            StatusCode::REQUEST_TIMEOUT,
            format!("the body did not come within {} s", BODY_TIME.as_secs()),
        )),
    }
}

async fn stop() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        return tokio::select! { _ = terminate.recv() => (), _ = tokio::signal::ctrl_c() => () };
    }
    let _ = tokio::signal::ctrl_c().await;
}
