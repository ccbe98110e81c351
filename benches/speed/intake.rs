//! Receipted submissions a second, from `foreseal serve` on loopback.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use foreseal::internals::{aged, bench::Season};
use tempfile::TempDir;
use tokio::{net::TcpStream, task::JoinSet};

use crate::{
    floor,
    ledger::{Rehearsal, kept},
    measure::{Cost, Target, foreseal, reap, row},
};

const QUESTIONS: u64 = 100;
const ENTRANTS: u64 = 25;
/// For each question and entrant.
const SUBMISSIONS_EACH: u32 = 16;
const TURNS: u32 = 5;
const PATIENCE: Duration = Duration::from_secs(120);

pub fn serve() -> Result<()> {
    let sealed = Rehearsal::of("sealed", 100_000)?;
    // Deleted only at the end: ext4 makes files slowly for some minutes after many are deleted.
    let ledgers = TempDir::new_in(kept())?;
    for (per_request, connections) in [(1, 500), (25, 100)] {
        // They take turns, since shared cores change speed from one minute to the next.
        let (mut floors, mut runs) = (Vec::new(), Vec::new());
        for turn in 0..TURNS {
            floors.push(floor::signatures(&sealed.season, 100_000)?.times(1e-5));
            let folder = ledgers.path().join(format!("{per_request}-{turn}"));
            runs.push(submission(&folder, per_request, connections)?);
        }
        let (floor, ours) = (Cost::median(floors), Cost::median(runs));
        let name = format!("serve, {per_request} a request, {connections} connections");
        row(&name, ours, floor, Target::Faster(0.25));
        println!("  {:.0} receipts a second; {:.0} checks", 1.0 / ours.wall, 1.0 / floor.wall);
    }
    Ok(())
}

/// The cost of one submission. The clients share the cores, and their CPU time is counted too.
fn submission(folder: &Path, per_request: usize, connections: usize) -> Result<Cost> {
    aged::open_now(folder, QUESTIONS, ENTRANTS)?;
    let ledger = folder.join("ledger");
    let before = Season::open(&ledger)?;
    let parcels = before.parcels(&ledger, SUBMISSIONS_EACH, per_request)?;
    let (count, mut replies) = (parcels.len() * per_request, Vec::new());
    let line = "serve ledger --key log.key --listen 127.0.0.1:0 --rate 0 --tick-every 0";
    let mut command = foreseal(folder, line);
    let mut server = command.stderr(Stdio::null()).spawn()?;
    let clients = address(&mut server).and_then(|address| {
        let share = |first| parcels.iter().skip(first).step_by(connections);
        let requests = |first| share(first).map(|body| request(&address, body)).collect();
        let requests = (0..connections).map(requests).collect();
        Cost::of(|| post_all(&address, requests).map(|all| replies = all))
    });
    // It is killed, not asked to stop, so the receipts below rest on what it had committed.
    server.kill()?;
    let ((_, cpu, _), clients) = (reap(&mut server)?, clients?);
    let after = Season::open(&ledger)?;
    let honoured = replies.iter().map(|reply| after.honoured(reply)).sum::<Result<usize>>()?;
    ensure!(honoured == count, "{honoured} of {count} submissions have a true receipt");
    ensure!(after.size() == before.size() + count as u64, "some submissions were repeats");
    Ok((clients + Cost { wall: 0.0, cpu }).times(1.0 / count as f64))
}

fn address(server: &mut Child) -> Result<String> {
    let mut line = String::new();
    BufReader::new(server.stdout.as_mut().context("no output")?).read_line(&mut line)?;
    Ok(line.trim().split_once("http://").context("the server did not start")?.1.into())
}

/// Each list of requests has a connection, which sends the next when it has the reply to the last.
fn post_all(address: &str, requests: Vec<Vec<Vec<u8>>>) -> Result<Vec<Bytes>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let all = async {
        let (mut clients, mut replies) = (JoinSet::new(), Vec::new());
        // All connect first. Else the early ones run alone at the start, and the late ones at the end.
        let mut streams = Vec::new();
        for _ in &requests {
            streams.push(TcpStream::connect(address).await?);
        }
        for (stream, requests) in streams.into_iter().zip(requests) {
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
