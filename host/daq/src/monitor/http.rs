//! `/metrics` and `/healthz`. No request changes anything.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::body::Incoming;
use hyper::header::{ALLOW, AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use super::Monitor;
use crate::Token;
use crate::lobby::{Lobby, accept};

const CONNECTIONS: usize = 64;
/// For one request and its response.
const PATIENCE: Duration = Duration::from_secs(10);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) async fn serve(listener: TcpListener, monitor: Arc<Monitor>, token: Option<Token>) {
    let mut lobby = Lobby::new(CONNECTIONS);
    loop {
        let (stream, _) = accept(&listener).await;
        let (monitor, token) = (monitor.clone(), token.clone());
        let answer = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(respond(
                &request,
                &monitor,
                token.as_ref(),
            )))
        });
        let mut builder = http1::Builder::new();
        builder
            .keep_alive(false)
            .half_close(true)
            .max_buf_size(16 << 10);
        let exchange = builder.serve_connection(TokioIo::new(stream), answer);
        lobby.enter(async { _ = tokio::time::timeout(PATIENCE, exchange).await });
    }
}

fn respond(
    request: &Request<Incoming>,
    monitor: &Monitor,
    token: Option<&Token>,
) -> Response<String> {
    let credentials = request.headers().get(AUTHORIZATION);
    let offered = credentials.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let plain = (CONTENT_TYPE, "text/plain; charset=utf-8");
    let (status, (header, value), body) = match request.uri().path() {
        _ if token.is_some_and(|token| !token.admits(offered)) => (
            StatusCode::UNAUTHORIZED,
            (WWW_AUTHENTICATE, "Bearer"),
            "send the shared token as `Authorization: Bearer TOKEN`\n".into(),
        ),
        _ if !matches!(*request.method(), Method::GET | Method::HEAD) => (
            StatusCode::METHOD_NOT_ALLOWED,
            (ALLOW, "GET, HEAD"),
            "nothing can be changed here\n".into(),
        ),
        "/metrics" => (
            StatusCode::OK,
            (CONTENT_TYPE, OPEN_METRICS),
            monitor.exposition(),
        ),
        "/healthz" => match monitor.health.report(Instant::now()) {
            (true, report) => (StatusCode::OK, plain, report),
            (false, report) => (StatusCode::SERVICE_UNAVAILABLE, plain, report),
        },
        _ => (
            StatusCode::NOT_FOUND,
            plain,
            "there are /metrics and /healthz\n".into(),
        ),
    };
    let response = Response::builder().status(status).header(header, value);
    response.body(body).expect("the headers are constants")
}
