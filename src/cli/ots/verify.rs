//! `ots verify`: by what time a file existed, going by its proof or its token.

use std::{
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;

use super::{name, read};
use crate::{
    anchor::{Judgement, Network, Proof, is_overdue, token::Token},
    arenas::stamped::{self, Checkouts},
    audit::{self, Options, Target},
    cli::{bitcoin::ChainArgs, print},
    clock::{Clock, ProcessClock},
    evidence::{Code, Finding},
    grade::{Bound, Existence, Policy, timely, token, unused::Used},
    model::{Grade, Verdict},
    net,
    remote::HeaderSources,
    report,
    store::disk,
};

const HINT: &str = "name the stamped file with --file, or its digest with --digest";

#[derive(clap::Args)]
pub(super) struct Verify {
    /// An .ots file, or an RFC 3161 token in a .tsr file. Several .ots files, or a folder, give one table
    #[arg(required = true, value_name = "PROOF")]
    proofs: Vec<PathBuf>,
    /// The stamped file [default: PROOF without its ending]
    #[arg(long, conflicts_with = "digest")]
    file: Option<PathBuf>,
    /// The stamped file's digest, if you do not have the file
    #[arg(long, value_name = "HEX")]
    digest: Option<String>,
    /// A policy file, whose [bitcoin] and [authorities] tables are used
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// A time-stamp authority's root certificate, in PEM, to trust beside the built-in ones; may be repeated
    #[arg(long, value_name = "FILE")]
    authority_root: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// In a table, list every file and finding
    #[arg(long, conflicts_with = "json")]
    all: bool,
    #[command(flatten)]
    chain: ChainArgs,
}

pub(super) fn run(args: &Verify) -> Result<Verdict> {
    let Policy { bitcoin, authorities, .. } =
        args.policy.as_deref().map(Policy::read).transpose()?.unwrap_or_default();
    let mut policy = Policy { bitcoin, authorities, ..Policy::default() };
    args.authority_root.iter().try_for_each(|file| policy.authorities.add(file))?;
    args.chain.apply(&mut policy.bitcoin);
    let http = net::Network::default();
    let headers = HeaderSources::open(&policy.bitcoin, &http)?;
    let options = Options { now: ProcessClock::new()?.now(), ..Options::default() };
    let context =
        audit::Context { policy: &policy, options: &options, headers: headers.as_deref() };
    match &args.proofs[..] {
        [path] if !path.is_dir() => {
            let checked = match stamped::token::is_token(path) {
                true => check_token(args, path, &policy)?,
                false => check_proof(args, path, &context)?,
            };
            tell(checked, policy.bitcoin.network, args.json)
        }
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

/// What one proof or token shows.
struct Checked {
    subject: String,
    found: Judgement,
    existence: Existence,
    digest: String,
    pending: Vec<String>,
    /// Lines for people, below the result.
    remarks: Vec<String>,
}

fn check_proof(args: &Verify, path: &Path, context: &audit::Context) -> Result<Checked> {
    let proof = read(path)?;
    let now = context.options.now;
    let mut checkouts = Checkouts::new(now);
    let (subject, fault) = subject(args, path, &proof, &mut checkouts)?;
    let mut found = stamped::judged(path, &proof, &mut checkouts, context);
    let mut existence = Bound::stamped_by_any_hash(&found);
    let mut remarks = Vec::new();
    if let Some(mut fault) =
        fault.filter(|fault| fault.grade == Grade::Failed || found.grade != Grade::Failed)
    {
        if fault.code == Code::FileChanged {
            fault.message += &format!(". Of that version: {}", found.message);
        }
        existence = Err(fault);
        found = without_a_block(&existence);
    } else if found.grade == Grade::Unproven {
        let bitcoin = format!("{} [{}] {}", found.grade, found.code, found.message);
        if found.code == Code::StampPending.name() {
            let advice = match proof.promised_at(now).or_else(|| checkouts.last_change(path)) {
                Some(since) if !is_overdue(since, now) => "Try again in a few hours",
                _ => "To upgrade it",
            };
            remarks.push(format!("{advice}: foreseal ots upgrade {}", name(path)));
        }
        match stamped::token::beside(path, &proof, context.policy, &mut Used::default()) {
            Some(Ok(bound)) => {
                remarks.insert(0, format!("By Bitcoin it is still {bitcoin}"));
                existence = Ok(bound);
                found = without_a_block(&existence);
            }
            Some(Err(why)) => remarks.push(format!("note [token-set-aside] {why}")),
            None => {}
        }
    }
    let digest = hex::encode(proof.digest());
    Ok(Checked { subject, found, existence, digest, pending: proof.pending(), remarks })
}

fn check_token(args: &Verify, path: &Path, policy: &Policy) -> Result<Checked> {
    let token = Token::parse(&disk::read(path, Token::MAX_BYTES)?).with_context(|| name(path))?;
    let (subject, is_covered) = match given_digest(args, token.digest().len())? {
        Some(digest) => (hex::encode(&digest), digest == token.digest()),
        None => {
            let file = args.file.clone().unwrap_or_else(|| path.with_extension(""));
            let covered =
                File::open(&file).and_then(|file| token.covers_stream(BufReader::new(file)));
            (name(&file), covered.map_err(|why| anyhow!("{}: {why}; {HINT}", name(&file)))?)
        }
    };
    let existence = match is_covered {
        true => token::existence(&token, policy, &mut Used::default()),
        false => Err(Code::FileMismatch.failed("the token is for other bytes")),
    };
    let advice = existence.as_ref().err().filter(|why| why.code == Code::TokenUntrusted);
    Ok(Checked {
        subject,
        found: without_a_block(&existence),
        digest: hex::encode(token.digest()),
        pending: Vec::new(),
        remarks: advice.map(|why| why.code.advice().into()).into_iter().collect(),
        existence,
    })
}

/// The result of a token or a fault, in the form of a proof's.
fn without_a_block(existence: &Existence) -> Judgement {
    let outcome = timely::stamped(existence.clone());
    let (grade, code, message) = match outcome.findings().next() {
        Some(Finding { grade, code, message, .. }) => (*grade, code.name().into(), message.clone()),
        None => (Grade::Unproven, String::new(), String::new()),
    };
    Judgement { grade, code, message, anchor: None, weak_hash: false }
}

fn tell(checked: Checked, network: Network, json: bool) -> Result<Verdict> {
    let Checked { subject, found, existence, digest, pending, remarks } = checked;
    let Judgement { grade, code, message, anchor, weak_hash } = found;
    let existed_by = existence.as_ref().ok().map(|bound| bound.time.to_string());
    let verdict = timely::lone_file(existence);
    if json {
        let anchor = anchor.map(|at| {
            json!({
                "height": at.height, "block_hash": at.block_hash, "lone": at.lone,
                "block_time": at.block_time.to_string(), "bound": at.bound.to_string(),
            })
        });
        print::json(&json!({
            "verdict": verdict, "network": network, "grade": grade, "code": code,
            "message": message, "anchor": anchor, "weak_hash": weak_hash,
            "digest": digest, "pending": pending, "existed_by": existed_by,
        }))?;
        return Ok(verdict);
    }
    let chain = if network == Network::Regtest { " on a TEST CHAIN (regtest)" } else { "" };
    let mut lines =
        vec![format!("{verdict}{chain}: {subject}"), format!("{grade} [{code}] {message}")];
    lines.extend(anchor.map(|at| format!("block {}, dated {}", at.block_hash, at.block_time)));
    if weak_hash {
        let note = "note [stamp-weak-hash] the proof passes through SHA-1 or RIPEMD-160, so its \
                    maker could have prepared it to fit two files";
        lines.push(note.to_owned());
    }
    print::result([lines, remarks].concat().join("\n"))?;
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
    if let Some(digest) = given_digest(args, proof.digest().len())? {
        let fault = (digest != proof.digest())
            .then(|| Code::FileMismatch.failed("the proof is for other bytes"));
        return Ok((format!("{algorithm} {}", hex::encode(digest)), fault));
    }
    let file =
        args.file.clone().or_else(|| stamped::is_proof(path).then(|| path.with_extension("")));
    let file = file.with_context(|| format!("{} does not end in .ots: {HINT}", name(path)))?;
    match stamped::fit(&file, proof, checkouts).fault {
        Some(fault) if matches!(fault.code, Code::FileAbsent | Code::FileUnreadable) => {
            Err(anyhow!("{}: {fault}; {HINT}", name(&file)))
        }
        fault => Ok((name(&file), fault)),
    }
}

fn given_digest(args: &Verify, length: usize) -> Result<Option<Vec<u8>>> {
    let Some(text) = &args.digest else { return Ok(None) };
    let digest = hex::decode(text.trim()).ok().filter(|digest| digest.len() == length);
    digest
        .map(Some)
        .with_context(|| format!("--digest must be a digest of {} hex digits", 2 * length))
}
