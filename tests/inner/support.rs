//! Shared by the tests: the outside data, and an HTTP server on loopback.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::PathBuf,
    sync::Arc,
};

/// A path in the outside data. A test that calls this is `#[ignore]`d, and fails without the data.
pub(crate) fn data(path: &str) -> PathBuf {
    let root = std::env::var_os("FORESEAL_DATA").expect("set FORESEAL_DATA to the data folder");
    let path = PathBuf::from(root).join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

pub(crate) struct Seen {
    pub(crate) path: String,
    /// Names are in lower case.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
}

/// Serves on a free loopback port until the process ends, and returns the base URL. The handler
/// gets the raw stream, so that it can misbehave.
pub(crate) fn serve(handler: impl Fn(Seen, &mut TcpStream) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, handler) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(handler));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let handler = handler.clone();
            std::thread::spawn(move || read(&stream).map(|seen| handler(seen, &mut stream)));
        }
    });
    url
}

pub(crate) fn reply(stream: &mut TcpStream, status: u16, headers: &[(&str, &str)], body: &[u8]) {
    let headers: String = headers.iter().map(|(k, v)| format!("{k}: {v}\r\n")).collect();
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n"
    );
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
}

fn read(stream: &TcpStream) -> Option<Seen> {
    let mut input = BufReader::new(stream);
    let lines = input.by_ref().lines().map_while(Result::ok);
    let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = lines.first()?.split(' ').nth(1)?.to_owned();
    let headers = lines.iter().filter_map(|line| line.split_once(": "));
    let headers: Vec<_> = headers.map(|(k, v)| (k.to_lowercase(), v.to_owned())).collect();
    let length = headers.iter().find(|(name, _)| name == "content-length");
    let mut body = vec![0; length.map_or(Some(0), |(_, value)| value.parse().ok())?];
    input.read_exact(&mut body).ok()?;
    Some(Seen { path, headers, body })
}
