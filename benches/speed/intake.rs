//! Receipted submissions a second, from `foreseal serve` on loopback.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use foreseal::internals::bench::Season;
use tokio::{net::TcpStream, task::JoinSet};

use crate::{
    floor,
    ledger::Rehearsal,
    measure::{Cost, Target, foreseal, reap, row},
};

/// For each of 100 questions and 25 entrants.
const SUBMISSIONS_EACH: u32 = 16;
const PATIENCE: Duration = Duration::from_secs(120);

pub fn serve() -> Result<()> {
    let sealed = Rehearsal::of("sealed", 100_000)?;
    for (per_request, connections) in [(1, 500), (25, 100)] {
        let floor = floor::signatures(&sealed.season, 100_000)?.times(1e-5);
        let ours = submission(&sealed, per_request, connections)?;
        let name = format!("serve, {per_request} a request, {connections} connections");
        row(&name, ours, floor, Target::Faster(0.25));
        println!("  {:.0} receipts a second; {:.0} checks", 1.0 / ours.wall, 1.0 / floor.wall);
    }
    Ok(())
}

/// The cost of one submission. The clients share the cores, and their CPU time is counted too.
fn submission(sealed: &Rehearsal, per_request: usize, connections: usize) -> Result<Cost> {
    let (copy, (size, time)) = (sealed.copy()?, sealed.season.first_submission()?);
    let ledger = copy.path().join("ledger");
    sealed.season.rewind(&ledger, size)?;
    std::fs::write(copy.path().join("clock"), time)?;
    let parcels = sealed.season.parcels(&ledger, SUBMISSIONS_EACH, per_request)?;
    let (count, mut replies) = (parcels.len() * per_request, Vec::new());
    let line = "serve ledger --key log.key --listen 127.0.0.1:0 --rate 0 --tick-every 0";
    let mut command = foreseal(copy.path(), line);
    let mut server = command.stderr(Stdio::null()).spawn()?;
    let clients = address(&mut server).and_then(|address| {
        Cost::of(|| post_all(&address, &parcels, connections).map(|all| replies = all))
    });
    // It is killed, not asked to stop, so the receipts below rest on what it had committed.
    server.kill()?;
    let ((_, cpu, _), clients) = (reap(&mut server)?, clients?);
    let after = Season::open(&ledger)?;
    let honoured = replies.iter().map(|reply| after.honoured(reply)).sum::<Result<usize>>()?;
    ensure!(honoured == count, "{honoured} of {count} submissions have a true receipt");
    ensure!(after.size() == size + count as u64, "some submissions were repeats");
    Ok((clients + Cost { wall: 0.0, cpu }).times(1.0 / count as f64))
}

fn address(server: &mut Child) -> Result<String> {
    let mut line = String::new();
    BufReader::new(server.stdout.as_mut().context("no output")?).read_line(&mut line)?;
    Ok(line.trim().split_once("http://").context("the server did not start")?.1.into())
}

/// Each connection sends its next request when it has the reply to its last.
fn post_all(address: &str, parcels: &[Vec<u8>], connections: usize) -> Result<Vec<Bytes>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let all = async {
        let (mut clients, mut replies) = (JoinSet::new(), Vec::new());
        for first in 0..connections {
            let own = parcels.iter().skip(first).step_by(connections);
            let requests: Vec<_> = own.map(|body| request(address, body)).collect();
            let stream = TcpStream::connect(address).await?;
            clients.spawn(async move {
                let mut replies = Vec::new();
                for request in requests {
                    replies.push(exchange(&stream, &request).await?);
                }
                anyhow::Ok(replies)
            });
        }
        for some in clients.join_all().await {
            replies.extend(some?);
        }
        Ok(replies)
    };
    runtime.block_on(async { tokio::time::timeout(PATIENCE, all).await? })
}

fn request(address: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("POST /submissions HTTP/1.1\r\nhost: {address}\r\ncontent-length: ");
    [format!("{head}{}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

/// The least of HTTP/1.1, to leave the cores to the server.
async fn exchange(stream: &TcpStream, mut request: &[u8]) -> Result<Bytes> {
    let unless_blocked = |done: std::io::Result<usize>| match done {
        Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => Ok(None),
        other => other.map(Some),
    };
    while !request.is_empty() {
        stream.writable().await?;
        request = &request[unless_blocked(stream.try_write(request))?.unwrap_or(0)..];
    }
    let (mut reply, mut piece) = (Vec::new(), [0; 8_192]);
    loop {
        stream.readable().await?;
        let Some(length) = unless_blocked(stream.try_read(&mut piece))? else { continue };
        ensure!(length > 0, "the server hung up");
        reply.extend(&piece[..length]);
        let Some(end) = reply.windows(4).position(|four| four == b"\r\n\r\n") else { continue };
        let head = str::from_utf8(&reply[..end])?;
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        if reply.len() >= end + 4 + length.context("no length")?.parse::<usize>()? {
            ensure!(head.starts_with("HTTP/1.1 200"), "{}", String::from_utf8_lossy(&reply));
            return Ok(Bytes::from(reply).slice(end + 4..));
        }
    }
}
