//! The `ots` command: OpenTimestamps proofs of any file.

use std::{
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;

use super::{
    bitcoin::{CalendarArgs, ChainArgs},
    print,
    writer::ConfigArg,
};
use crate::{
    anchor::{ChainSettings, Coverage, Judgement, Network, Proof, judge, wire::Algorithm},
    clock::{Clock, ProcessClock},
    grade::{Policy, timely},
    model::{Grade, Hash, Verdict, text::printable},
    net,
    remote::{Calendars, HeaderSources},
    store::disk,
};

/// A larger file is hashed, but not searched for changed line endings.
const MAX_TEXT: u64 = 64 << 20;

/// Make, upgrade, read and verify OpenTimestamps proofs of any file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  foreseal ots verify manifest.json.ots --online")]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show what a proof claims, without checking it
    #[command(after_help = "Example:\n  foreseal ots info manifest.json.ots --steps")]
    Info {
        /// The .ots file
        proof: PathBuf,
        /// List every operation on the way to each attestation
        #[arg(long, conflicts_with = "json")]
        steps: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check by what time a file existed
    #[command(after_help = "Exit status: 0 verified, 1 failed, 2 unreadable, 3 incomplete.\n\n\
                            Example:\n  foreseal ots verify manifest.json.ots --online")]
    Verify(Verify),
    /// Send files' salted hashes to calendars, and write FILE.ots beside each
    #[command(after_help = "Example:\n  foreseal ots stamp forecasts.csv")]
    Stamp {
        /// The files to stamp
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        config: ConfigArg,
        #[command(flatten)]
        calendars: CalendarArgs,
    },
    /// Complete proofs with the calendars' paths to Bitcoin
    #[command(after_help = "Exit status: 0 every proof names a block, 2 one is unreadable, \
                            3 one is still pending.\n\n\
                            Example:\n  foreseal ots upgrade forecasts.csv.ots")]
    Upgrade {
        /// The .ots files, which are replaced in place
        #[arg(required = true)]
        proofs: Vec<PathBuf>,
        #[command(flatten)]
        config: ConfigArg,
        #[command(flatten)]
        calendars: CalendarArgs,
    },
}

#[derive(clap::Args)]
struct Verify {
    /// The .ots file
    proof: PathBuf,
    /// The stamped file [default: PROOF without .ots]
    #[arg(long, conflicts_with = "digest")]
    file: Option<PathBuf>,
    /// The stamped file's digest, if you do not have the file
    #[arg(long, value_name = "HEX")]
    digest: Option<String>,
    /// A policy file, whose [bitcoin] table is used
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    chain: ChainArgs,
}

impl Args {
    pub(super) fn run(self) -> Result<ExitCode> {
        let chosen = |config: ConfigArg, args: CalendarArgs| {
            let mut calendars = config.read(None)?.calendars;
            args.apply(&mut calendars);
            anyhow::Ok(calendars)
        };
        let status = match self.command {
            Command::Info { proof, steps, json } => info(&read(&proof)?, steps, json).map(|()| 0),
            Command::Verify(args) => verify(&args).map(Verdict::exit_status),
            Command::Stamp { files, config, calendars } => {
                stamp(files, &chosen(config, calendars)?).map(|()| 0)
            }
            Command::Upgrade { proofs, config, calendars } => {
                upgrade(&proofs, &chosen(config, calendars)?)
            }
        };
        status.map(ExitCode::from)
    }
}

fn info(proof: &Proof, steps: bool, json: bool) -> Result<()> {
    let (algorithm, digest) = (proof.algorithm().to_string(), hex::encode(proof.digest()));
    let (mut lines, mut attestations) = (vec![format!("{algorithm} {digest}")], Vec::new());
    for (leaf, path) in proof.leaves().iter().zip(proof.paths()) {
        let reversed = || hex::encode(leaf.message.iter().rev().copied().collect::<Vec<_>>());
        let (name, root) =
            (leaf.attestation.to_string(), leaf.attestation.height().map(|_| reversed()));
        let detail = root.as_ref().map(|root| format!(", Merkle root {root}")).unwrap_or_default();
        let weak = if leaf.weak { " (through a 160-bit hash)" } else { "" };
        lines.push(format!("{name}{detail}{weak}"));
        lines.extend(path.iter().filter(|_| steps).map(|step| format!("  {step}")));
        attestations
            .push(json!({ "attestation": name, "merkle_root": root, "weak_hash": leaf.weak }));
    }
    let pending = proof.pending();
    if json {
        return Ok(print::json(&json!({
            "digest_op": algorithm, "digest": digest, "attestations": attestations,
            "heights": proof.heights(), "pending": pending,
        }))?);
    }
    lines.extend(pending.iter().map(|uri| format!("not yet answered by {uri}")));
    Ok(print::result(lines.join("\n"))?)
}

fn verify(args: &Verify) -> Result<Verdict> {
    let proof = read(&args.proof)?;
    let mut settings = args.policy.as_deref().map(policy).transpose()?.unwrap_or_default();
    args.chain.apply(&mut settings);
    let http = net::Network::default();
    let own = HeaderSources::open(&settings, &http)?;
    let (subject, coverage) = subject(args, &proof)?;

    let mut found = judge(&proof, &[], own.as_deref(), &settings, ProcessClock::new()?.now());
    let uncovered = |grade, code: &str, message: &str| {
        let (code, message) = (code.to_owned(), message.to_owned());
        Judgement { grade, code, message, anchor: None, weak_hash: false }
    };
    if coverage == Coverage::No {
        found = uncovered(Grade::Failed, "file-mismatch", "the proof is for other bytes");
    } else if coverage == Coverage::LineEndings && found.grade != Grade::Failed {
        let message = "the proof is for this text with other line endings (LF against CRLF), \
                       which git or an editor may have changed: verify the original bytes";
        found = uncovered(Grade::Unproven, "file-line-endings", message);
    }
    let verdict = timely::lone_file(&found);
    let Judgement { grade, code, message, anchor, weak_hash } = found;
    if args.json {
        let anchor = anchor.map(|at| {
            json!({
                "height": at.height, "block_hash": at.block_hash, "lone": at.lone,
                "block_time": at.block_time.to_string(), "bound": at.bound.to_string(),
            })
        });
        print::json(&json!({
            "verdict": verdict, "network": settings.network, "grade": grade, "code": code,
            "message": message, "anchor": anchor, "weak_hash": weak_hash,
            "digest": hex::encode(proof.digest()), "pending": proof.pending(),
        }))?;
        return Ok(verdict);
    }
    let chain =
        if settings.network == Network::Regtest { " on a TEST CHAIN (regtest)" } else { "" };
    let mut lines =
        vec![format!("{verdict}{chain}: {subject}"), format!("{grade} [{code}] {message}")];
    lines.extend(anchor.map(|at| format!("block {}, dated {}", at.block_hash, at.block_time)));
    if weak_hash {
        let note = "note [stamp-weak-hash] the proof passes through SHA-1 or RIPEMD-160, so its \
                    maker could have prepared it to fit two files";
        lines.push(note.to_owned());
    }
    if code == "stamp-pending" {
        lines.push(format!("Try again in a few hours: foreseal ots upgrade {}", name(&args.proof)));
    }
    print::result(lines.join("\n"))?;
    Ok(verdict)
}

/// What is being verified, and whether the proof is about it.
fn subject(args: &Verify, proof: &Proof) -> Result<(String, Coverage)> {
    let algorithm = proof.algorithm();
    if let Some(text) = &args.digest {
        let length = proof.digest().len();
        let digest = hex::decode(text.trim()).ok().filter(|digest| digest.len() == length);
        let digest = digest.with_context(|| {
            format!("--digest must be a {algorithm} digest of {} hex digits", 2 * length)
        })?;
        let coverage = if digest == proof.digest() { Coverage::Exact } else { Coverage::No };
        return Ok((format!("{algorithm} {}", hex::encode(digest)), coverage));
    }
    let hint = "name the stamped file with --file, or its digest with --digest";
    let named = args.proof.extension().is_some_and(|end| end.eq_ignore_ascii_case("ots"));
    let file = args.file.clone().or_else(|| named.then(|| args.proof.with_extension("")));
    let file =
        file.with_context(|| format!("{} does not end in .ots: {hint}", name(&args.proof)))?;
    if digest(&file, algorithm).map_err(|error| anyhow!("{error:#}; {hint}"))? == proof.digest() {
        return Ok((name(&file), Coverage::Exact));
    }
    // A pipe cannot be read twice.
    let text = file.is_file().then(|| disk::read(&file, MAX_TEXT).ok()).flatten();
    Ok((name(&file), text.map_or(Coverage::No, |text| proof.covers(&text))))
}

fn policy(path: &Path) -> Result<ChainSettings> {
    Ok(Policy::read(path)?.bitcoin)
}

fn stamp(mut files: Vec<PathBuf>, calendars: &Calendars) -> Result<()> {
    files.sort();
    files.dedup();
    let mut digests = Vec::new();
    for file in &files {
        let proof = proof_of(file);
        ensure!(!proof.exists(), "{} exists, and a proof is never overwritten", name(&proof));
        digests.push(Hash(digest(file, Algorithm::Sha256)?[..].try_into()?));
    }
    let proofs = calendars.stamp(&net::Network::default(), &digests, Hash::random()?)?;
    for (file, proof) in files.iter().zip(proofs) {
        let path = proof_of(file);
        disk::write(&path, &proof.to_bytes())?;
        print::result(format!("{}: pending at {}", name(&path), proof.pending().join(", ")))?;
    }
    print::note("Keep the .ots files, and run `foreseal ots upgrade` on them in a few hours.");
    Ok(())
}

fn upgrade(paths: &[PathBuf], calendars: &Calendars) -> Result<u8> {
    let http = net::Network::default();
    let upgrade = |path: &Path| -> Result<bool> {
        let mut proof = read(path)?;
        let upgrade = calendars.upgrade(&http, &mut proof);
        if upgrade.changed {
            disk::write(path, &proof.to_bytes())?;
        }
        upgrade.errors.iter().for_each(|error| print::note(format!("{}: {error}", name(path))));
        let mut parts = vec![if upgrade.changed { "upgraded" } else { "unchanged" }.to_owned()];
        parts.extend(proof.heights().iter().map(|height| format!("names block {height}")));
        parts.extend(proof.pending().iter().map(|uri| format!("pending at {uri}")));
        print::result(format!("{}: {}", name(path), parts.join(", ")))?;
        Ok(!proof.heights().is_empty())
    };
    let (mut unreadable, mut pending) = (false, false);
    for path in paths {
        match upgrade(path) {
            Ok(anchored) => pending |= !anchored,
            Err(error) => {
                print::note(format!("error: {error:#}"));
                unreadable = true;
            }
        }
    }
    if pending {
        print::note("Calendars take some hours to reach Bitcoin. Try again later.");
    }
    Ok(if unreadable { 2 } else { 3 * u8::from(pending) })
}

fn read(path: &Path) -> Result<Proof> {
    Proof::parse(&disk::read(path, Proof::MAX_BYTES)?).with_context(|| name(path))
}

fn digest(path: &Path, algorithm: Algorithm) -> Result<Vec<u8>> {
    let digest = File::open(path).and_then(|file| algorithm.digest(BufReader::new(file)));
    digest.with_context(|| name(path))
}

fn proof_of(file: &Path) -> PathBuf {
    let mut path = file.as_os_str().to_owned();
    path.push(".ots");
    path.into()
}

fn name(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::tests::anchor::{START, Services, expected};

    fn ots(words: &[&str]) -> u8 {
        #[derive(Parser)]
        struct Line {
            #[command(flatten)]
            args: Args,
        }
        let Ok(status) = Args::run(Line::parse_from([&["ots"], words].concat()).args) else {
            return 2;
        };
        (0..4).find(|number| ExitCode::from(*number) == status).unwrap()
    }

    #[test]
    fn a_file_goes_from_stamp_to_verified_and_each_other_outcome_has_its_status() {
        let (services, folder) = (Services::start(), tempfile::tempdir().unwrap());
        let path = |file: &str| name(&folder.path().join(file));
        let (file, proof, policy, url) = (path("f"), path("f.ots"), path("p.toml"), &services.url);
        let verify = || ots(&["verify", &proof, "--policy", &policy]);
        std::fs::write(&policy, "[bitcoin]\nnetwork = 'regtest'\nheaders = 'h.csv'").unwrap();
        std::fs::write(path("h.csv"), services.bitcoin.headers_csv()).unwrap();
        std::fs::write(&file, "a\nb\n").unwrap();

        assert_eq!(ots(&["stamp", &file, "--calendar", url]), 0);
        assert_eq!(ots(&["stamp", &file, "--calendar", url]), 2, "never overwrites");
        assert_eq!((ots(&["upgrade", &proof, "--calendar", url]), verify()), (3, 3));
        services.set(START + 86_400);
        assert_eq!(ots(&["upgrade", &path("absent"), &proof, "--calendar", url]), 2);
        assert_eq!((ots(&["upgrade", &proof, "--calendar", url]), verify()), (0, 3));
        std::fs::write(path("h.csv"), services.bitcoin.headers_csv()).unwrap();
        assert_eq!(verify(), 0);
        assert_eq!(
            ots(&["verify", &proof, "--headers", &path("h.csv")]),
            2,
            "an unnamed test chain"
        );
        for (text, status) in [("a\r\nb\r\n", 3), ("a\nc\n", 1)] {
            std::fs::write(&file, text).unwrap();
            assert_eq!(verify(), status);
        }
    }

    #[test]
    #[ignore = "needs FORESEAL_DATA"]
    fn real_proofs_exit_as_their_verdicts_say() {
        let data = |path: &str| name(&crate::tests::support::data(&format!("ots/{path}")));
        for row in expected() {
            let subject = match &row["stamped_file"][..] {
                "" => format!("--digest={}", row["digest"]),
                file => format!("--file={}", data(file)),
            };
            let status =
                ots(&["verify", &data(&row["file"]), &subject, "--headers", &data("headers.csv")]);
            let verdicts = ["verified", "merkle_mismatch", "malformed"];
            let wanted = verdicts.iter().position(|each| *each == row["verdict"]).unwrap_or(3);
            assert_eq!(usize::from(status), wanted, "{}", row["file"]);
        }
    }
}
