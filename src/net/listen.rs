//! What all our servers share: a runtime, bounded request bodies, and a clean stop.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use axum::{Router, body::Bytes, extract::Request, http::StatusCode, response::IntoResponse};

use crate::net::Response;

const BODY_TIME: Duration = Duration::from_secs(30);
/// How long open requests get to finish after a signal to stop.
const STOP_TIME: Duration = Duration::from_secs(10);

/// Serves until SIGINT or SIGTERM.
pub(crate) fn run(listener: std::net::TcpListener, router: Router) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let listener = axum::serve::ListenerExt::tap_io(
            tokio::net::TcpListener::from_std(listener)?,
            |stream| _ = stream.set_nodelay(true),
        );
        let service = router.into_make_service_with_connect_info::<SocketAddr>();
        tokio::select! {
            served = axum::serve(listener, service).with_graceful_shutdown(stop()) => served,
            () = async { stop().await; tokio::time::sleep(STOP_TIME).await } => Ok(()),
        }
    })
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
    run(listener, Router::new().fallback(handler))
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
