//! The `ots` command: OpenTimestamps proofs and RFC 3161 tokens of any file.

mod verify;

use std::{
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use self::verify::Verify;
use super::{
    bitcoin::{AuthorityArgs, CalendarArgs},
    print,
    writer::ConfigArg,
};
use crate::{
    anchor::{Proof, is_overdue, wire::Algorithm},
    arenas::stamped,
    clock::{Clock, ProcessClock},
    model::{Hash, Verdict, text::printable},
    net::{self, Impatient},
    remote::{Calendars, authority},
    store::disk,
    writer::Config,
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
                            foreseal ots verify forecasts/ --online\n  \
                            foreseal ots verify reply.tsr --file manifest.json")]
    Verify(Verify),
    /// Timestamp files, and write FILE.ots and FILE.tsr beside each
    #[command(after_help = "Calendars get salted hashes. An authority gets each file's plain \
                            SHA-256, so give --no-authority\nfor a secret that could be guessed.\n\n\
                            Example:\n  foreseal ots stamp forecasts.csv")]
    Stamp {
        /// The files to stamp
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        config: ConfigArg,
        #[command(flatten)]
        calendars: CalendarArgs,
        #[command(flatten)]
        authorities: AuthorityArgs,
    },
    /// Complete proofs with the calendars' paths to Bitcoin
    #[command(after_help = "Exit status: 0 every proof names a block, 2 one is unreadable, \
                            3 one is still pending.\n\n\
                            Example:\n  foreseal ots upgrade forecasts.csv.ots")]
    Upgrade {
        /// The .ots files, which are replaced in place
        #[arg(required = true)]
        proofs: Vec<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        config: ConfigArg,
        #[command(flatten)]
        calendars: CalendarArgs,
    },
}

impl Args {
    pub(super) fn run(self) -> Result<ExitCode> {
        let chosen = |config: ConfigArg, args: CalendarArgs| {
            let mut config = config.read(None)?;
            args.apply(&mut config.calendars);
            anyhow::Ok(config)
        };
        let status = match self.command {
            Command::Info { proof, steps, json } => info(&read(&proof)?, steps, json).map(|()| 0),
            Command::Verify(args) => verify::run(&args).map(Verdict::exit_status),
            Command::Stamp { files, json, config, calendars, authorities } => {
                let mut config = chosen(config, calendars)?;
                authorities.apply(&mut config);
                stamp(files, &config, json).map(|()| 0)
            }
            Command::Upgrade { proofs, json, config, calendars } => {
                upgrade(&proofs, &chosen(config, calendars)?.calendars, json)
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

fn stamp(mut files: Vec<PathBuf>, config: &Config, json: bool) -> Result<()> {
    files.sort();
    files.dedup();
    let mut digests = Vec::new();
    for file in &files {
        let proof = proof_of(file);
        ensure!(!proof.exists(), "{} exists, and a proof is never overwritten", name(&proof));
        digests.push(Hash(digest(file, Algorithm::Sha256)?[..].try_into()?));
    }
    let network = net::Network::default();
    let proofs = config.calendars.stamp(&network, &digests, Hash::random()?)?;
    let http = Impatient::new(&network);
    let mut authorities = config.authorities();
    let mut stamped = Vec::new();
    for ((file, digest), proof) in files.iter().zip(&digests).zip(proofs) {
        let path = proof_of(file);
        disk::write(&path, &proof.to_bytes())?;
        let token = write_token(&path, digest, &mut authorities, &http)?;
        if !json {
            print::result(format!("{}: pending at {}", name(&path), proof.pending().join(", ")))?;
            token
                .iter()
                .try_for_each(|token| print::result(format!("{}: written", name(token))))?;
        }
        let [path, token] = [Some(path), token].map(|path| Some(path?.display().to_string()));
        stamped.push(json!({ "proof": path, "token": token, "pending": proof.pending() }));
    }
    print::note("Keep the .ots files, and run `foreseal ots upgrade` on them in a few hours.");
    if json {
        print::json(&stamped)?;
    }
    Ok(())
}

/// Puts the token of the first authority that answers beside a proof. One that fails is dropped
/// from the list.
fn write_token(
    proof: &Path,
    digest: &Hash,
    authorities: &mut Vec<String>,
    http: &Impatient,
) -> Result<Option<PathBuf>> {
    let path = stamped::token::path_beside(proof);
    if !authorities.is_empty() && path.exists() {
        print::note(format!("warning: {} exists, and a token is never overwritten", name(&path)));
        return Ok(None);
    }
    while let Some(first) = authorities.get(..1) {
        let issued = authority::ask_all(http, first, digest);
        if let Some(token) = issued.tokens.first() {
            disk::write(&path, token)?;
            return Ok(Some(path));
        }
        issued.errors.iter().for_each(|error| print::note(format!("warning: {error}")));
        authorities.remove(0);
    }
    Ok(None)
}

fn upgrade(paths: &[PathBuf], calendars: &Calendars, json: bool) -> Result<u8> {
    let http = net::Network::default();
    let now = ProcessClock::new()?.now();
    let is_worth_waiting = std::cell::Cell::new(false);
    let mut upgraded = Vec::new();
    let mut upgrade = |path: &Path| -> Result<bool> {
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
        upgraded.push(json!({
            "proof": path.display().to_string(), "changed": upgrade.changed,
            "heights": proof.heights(), "pending": proof.pending(),
        }));
        if !json {
            print::result(format!("{}: {}", name(path), parts.join(", ")))?;
        }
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
    if json {
        print::json(&upgraded)?;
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
