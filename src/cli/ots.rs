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
    anchor::{ChainSettings, Judgement, Network, Proof, is_overdue, wire::Algorithm},
    arenas::stamped::{self, Checkouts},
    audit::{self, Options, Target},
    clock::{Clock, ProcessClock},
    evidence::{Code, Finding},
    grade::{Policy, timely},
    model::{Grade, Hash, Verdict, text::printable},
    net,
    remote::{Calendars, HeaderSources},
    report,
    store::disk,
};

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
    /// Check by what time files existed
    #[command(after_help = "Exit status: 0 verified, 1 failed, 2 unreadable, 3 incomplete.\n\n\
                            Examples:\n  foreseal ots verify manifest.json.ots --online\n  \
                            foreseal ots verify forecasts/ --online")]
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
    /// An .ots file. Several, or a folder, give one table
    #[arg(required = true, value_name = "PROOF")]
    proofs: Vec<PathBuf>,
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
    /// In a table, list every file and finding
    #[arg(long, conflicts_with = "json")]
    all: bool,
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
    let mut policy = Policy::default();
    policy.bitcoin = args.policy.as_deref().map(chain_settings).transpose()?.unwrap_or_default();
    args.chain.apply(&mut policy.bitcoin);
    let http = net::Network::default();
    let headers = HeaderSources::open(&policy.bitcoin, &http)?;
    let options = Options { now: ProcessClock::new()?.now(), ..Options::default() };
    let context =
        audit::Context { policy: &policy, options: &options, headers: headers.as_deref() };
    match &args.proofs[..] {
        [path] if !path.is_dir() => verify_one(args, path, &context),
        places => {
            ensure!(
                args.file.is_none() && args.digest.is_none(),
                "--file and --digest go with one proof"
            );
            let report = audit::run(&Target::Stamped(places.into()), &context)?;
            if args.json {
                print::json(&report::json::render(&report))?;
            } else {
                print::result(report::terminal::render(&report, args.all))?;
            }
            Ok(report.verdict())
        }
    }
}

fn verify_one(args: &Verify, path: &Path, context: &audit::Context) -> Result<Verdict> {
    let proof = read(path)?;
    let settings = &context.policy.bitcoin;
    let now = context.options.now;
    let mut checkouts = Checkouts::new(now);
    let (subject, fault) = subject(args, path, &proof, &mut checkouts)?;
    let mut found = stamped::judged(path, &proof, &mut checkouts, context);
    let promised = proof.promised_at(now).or_else(|| checkouts.last_change(path));
    if let Some(Finding { grade, code, mut message, .. }) =
        fault.filter(|fault| fault.grade == Grade::Failed || found.grade != Grade::Failed)
    {
        if code == Code::FileChanged {
            message += &format!(". Of that version: {}", found.message);
        }
        found =
            Judgement { grade, code: code.name().into(), message, anchor: None, weak_hash: false };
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
        let advice = match promised {
            Some(since) if !is_overdue(since, now) => "Try again in a few hours",
            _ => "To upgrade it",
        };
        lines.push(format!("{advice}: foreseal ots upgrade {}", name(path)));
    }
    print::result(lines.join("\n"))?;
    Ok(verdict)
}

/// What is being verified, and the fault if the proof is not about it.
fn subject(
    args: &Verify,
    path: &Path,
    proof: &Proof,
    checkouts: &mut Checkouts,
) -> Result<(String, Option<Finding>)> {
    let algorithm = proof.algorithm();
    if let Some(text) = &args.digest {
        let length = proof.digest().len();
        let digest = hex::decode(text.trim()).ok().filter(|digest| digest.len() == length);
        let digest = digest.with_context(|| {
            format!("--digest must be a {algorithm} digest of {} hex digits", 2 * length)
        })?;
        let fault = (digest != proof.digest())
            .then(|| Code::FileMismatch.failed("the proof is for other bytes"));
        return Ok((format!("{algorithm} {}", hex::encode(digest)), fault));
    }
    let hint = "name the stamped file with --file, or its digest with --digest";
    let file =
        args.file.clone().or_else(|| stamped::is_proof(path).then(|| path.with_extension("")));
    let file = file.with_context(|| format!("{} does not end in .ots: {hint}", name(path)))?;
    match stamped::fit(&file, proof, checkouts).fault {
        Some(fault) if matches!(fault.code, Code::FileAbsent | Code::FileUnreadable) => {
            Err(anyhow!("{}: {fault}; {hint}", name(&file)))
        }
        fault => Ok((name(&file), fault)),
    }
}

fn chain_settings(path: &Path) -> Result<ChainSettings> {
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
    let now = ProcessClock::new()?.now();
    let is_worth_waiting = std::cell::Cell::new(false);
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
        let overdue = proof
            .promised_at(now)
            .filter(|since| is_overdue(*since, now) && proof.heights().is_empty());
        parts.extend(
            overdue.map(|since| format!("since {}, so waiting will not help", since.date())),
        );
        is_worth_waiting
            .set(is_worth_waiting.get() || (proof.heights().is_empty() && overdue.is_none()));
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
    if is_worth_waiting.get() {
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
