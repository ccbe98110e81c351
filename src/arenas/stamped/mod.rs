//! Files with an OpenTimestamps proof beside each, which is how people publish a track record.

pub(crate) mod token;
mod versions;

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{BufReader, ErrorKind},
    path::{Path, PathBuf},
};

pub(crate) use self::versions::Checkouts;
use self::versions::Earlier;
use super::{FileError, tree::refuse_lfs_pointer};
use crate::{
    anchor::{Coverage, Judgement, Proof, judge, still_pending, wire::Algorithm},
    evidence::{Code, Finding},
    grade::{Bound, intact, timely},
    inquiry::{Content, Context, Report, StampedFile},
    model::{Grade, text::count},
    store::{Folder, disk, object::MAX_OBJECT},
};

const DEPTH: usize = 32;
const MAX_FILES: usize = 200_000;

/// What a proof has to do with the file of its name.
pub(crate) struct Fit {
    pub(crate) content: Content,
    /// `None` if the proof is for the file as it is.
    pub(crate) fault: Option<Finding>,
    pub(crate) commit: Option<String>,
}

/// A file, and what the report calls it.
struct Named {
    path: PathBuf,
    name: String,
}

pub(crate) fn holds_proofs(folder: &Path) -> bool {
    let paths = Folder::open(folder).ok().and_then(|folder| folder.walk("", DEPTH).ok());
    paths.is_some_and(|paths| paths.iter().any(|path| is_proof(Path::new(path))))
}

pub(crate) fn is_proof(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ots"))
}

/// Audits folders, proofs, and files whose proofs lie beside them.
pub(crate) fn audit(
    places: &[PathBuf],
    context: &Context,
    report: &mut Report,
) -> Result<(), FileError> {
    let (proofs, others): (Vec<Named>, Vec<Named>) =
        list(places)?.into_iter().partition(|file| is_proof(&file.path));
    let mut checkouts = Checkouts::new(context.options.now);
    let progress = crate::progress::bar(proofs.len() as u64, "proofs");
    let hashed = LazyCell::new(|| by_hash(&others));
    let elsewhere = |digest: &[u8]| (*hashed).get(digest).copied();
    let mut stamped = BTreeSet::new();
    for proof in &proofs {
        let (file, row) = check(proof, elsewhere, &mut checkouts, context, report);
        stamped.extend([file, token::path_beside(&proof.path)]);
        report.stamped.push(row);
        progress.inc(1);
    }

    let digests = report.stamped.iter().filter_map(|file| file.digest.as_deref()).collect();
    let removed = places
        .iter()
        .filter(|place| place.is_dir())
        .flat_map(|folder| checkouts.removed_proofs(folder, &digests));
    let removed: Vec<Finding> = removed.map(|told| Code::StampRemoved.note(told)).collect();
    report.findings.add_all(removed);
    let unstamped: Vec<&Named> =
        others.iter().filter(|file| !stamped.contains(&file.path)).collect();
    if let Some(first) = unstamped.first() {
        let message = format!(
            "no proof lies beside {}, such as {}",
            count(unstamped.len(), "file"),
            first.name
        );
        // In a folder they may be its README. One that was named was meant to have a proof.
        let is_named = unstamped.iter().any(|file| places.contains(&file.path));
        report.findings.add(if is_named {
            Code::StampAbsent.unproven(message)
        } else {
            Code::FileUnstamped.note(message)
        });
    }
    report
        .stamped
        .extend(unstamped.iter().map(|file| StampedFile::new(&file.name, Content::NoProof)));
    report.count(["proof", "proofs"], proofs.len() as u64);
    report.count(["file without a proof", "files without a proof"], unstamped.len() as u64);
    report.subject = match places {
        [folder] => format!("the {} in {}", count(proofs.len(), "timestamp"), folder.display()),
        _ => count(proofs.len(), "timestamp"),
    };
    report.trust("that no other file was stamped and then left out; a timestamp shows only that its own file existed");
    Ok(())
}

/// Holds a proof against a file. Where they differ, git may have the version that was stamped.
pub(crate) fn fit(file: &Path, proof: &Proof, checkouts: &mut Checkouts) -> Fit {
    let short = |content, fault| Fit { content, fault: Some(fault), commit: None };
    let digest =
        File::open(file).and_then(|opened| proof.algorithm().digest(BufReader::new(opened)));
    let is_absent = match digest {
        Ok(digest) if digest == proof.digest() => {
            return Fit { content: Content::Matches, fault: None, commit: None };
        }
        Ok(_) => false,
        Err(error) if error.kind() == ErrorKind::NotFound => true,
        Err(error) => {
            return short(Content::Unreadable, Code::FileUnreadable.unproven(error.to_string()));
        }
    };
    // A pipe cannot be read twice.
    let bytes = file.is_file().then(|| disk::read(file, MAX_OBJECT).ok()).flatten();
    if let Some(Err(pointer)) = bytes.as_ref().map(|bytes| refuse_lfs_pointer("", bytes)) {
        return short(Content::Unreadable, Code::FileUnreadable.unproven(pointer.cause("")));
    }
    if bytes.is_some_and(|bytes| proof.covers(&bytes) == Coverage::LineEndings) {
        let message = "the proof is for this text with other line endings (LF against CRLF), \
                       which git or an editor may have changed: verify the original bytes";
        return short(Content::OtherLineEndings, Code::FileLineEndings.unproven(message));
    }
    let absent = format!(
        "the file is absent, and the proof is for the {} digest {}",
        proof.algorithm(),
        hex::encode(proof.digest())
    );
    match checkouts.find(file, proof) {
        Earlier::Found { commit, path, has_only_grown } => {
            let (content, code, since) = match (is_absent, has_only_grown) {
                (true, _) => {
                    (Content::Absent, Code::FileAbsent, "the file is not beside the proof")
                }
                (_, true) => (
                    Content::Grown,
                    Code::FileChanged,
                    "the file has only grown since, and the proof does not cover what was added",
                ),
                (_, false) => (
                    Content::Changed,
                    Code::FileChanged,
                    "the file has been changed since, and the proof does not cover it as it is",
                ),
            };
            let fault = code.unproven(format!("the proof is for {path} as of {commit}; {since}"));
            Fit { content, fault: Some(fault), commit: Some(commit.id) }
        }
        _ if is_absent => short(Content::Absent, Code::FileAbsent.unproven(absent)),
        Earlier::Unknown(why) => {
            let message = format!("the proof is for other bytes, which git may hold; but {why}");
            short(Content::Differs, Code::FileMismatch.unproven(message))
        }
        Earlier::Nowhere => {
            short(Content::Differs, Code::FileMismatch.failed("the proof is for other bytes"))
        }
    }
}

/// What a proof shows about time. A calendar's promise may be dated by the proof's own commit.
pub(crate) fn judged(
    path: &Path,
    proof: &Proof,
    checkouts: &mut Checkouts,
    context: &Context,
) -> Judgement {
    let now = context.options.now;
    let found = judge(proof, &[], context.headers, &context.policy.bitcoin, now);
    if found.code != Code::StampPending.name() || proof.promised_at(now).is_some() {
        return found;
    }
    still_pending(proof, checkouts.last_change(path), now)
}

/// Gives the file that the proof is about, and its row of the table. `elsewhere` finds a file by its digest.
fn check<'a>(
    named: &Named,
    elsewhere: impl Fn(&[u8]) -> Option<&'a Named>,
    checkouts: &mut Checkouts,
    context: &Context,
    report: &mut Report,
) -> (PathBuf, StampedFile) {
    let file = named.path.with_extension("");
    let name = named.name.rsplit_once('.').map_or(&named.name[..], |(stem, _)| stem);
    let about = |name: &str, finding: Finding| Finding {
        message: format!("{name}: {}", finding.message),
        ..finding
    };
    let read = disk::read(&named.path, Proof::MAX_BYTES).map_err(|error| error.cause.to_string());
    let proof = read.and_then(|bytes| {
        refuse_lfs_pointer("", &bytes).map_err(|pointer| pointer.cause(""))?;
        Proof::parse(&bytes).map_err(|error| error.to_string())
    });
    let proof = match proof {
        Ok(proof) => proof,
        Err(why) => {
            report.findings.add(about(&named.name, Code::FileUnreadable.unproven(why)));
            return (file, StampedFile::new(name, Content::Unreadable));
        }
    };
    let (file, name) = match (!file.exists()).then(|| elsewhere(proof.digest())).flatten() {
        Some(other) => (
            other.path.clone(),
            format!("{} (by {})", other.name, named.path.file_name().unwrap_or_default().display()),
        ),
        None => (file, name.into()),
    };
    let name = &name[..];
    let Fit { content, fault, commit } = fit(&file, &proof, checkouts);
    report.findings.record(intact::checked(fault.map_or(Ok(()), |fault| Err(about(name, fault)))));
    let judgement = judged(&named.path, &proof, checkouts, context);
    let mut existence = Bound::stamped(&judgement).map_err(|why| about(name, why));
    match token::beside(&named.path, &proof, context.policy, &mut report.used) {
        Some(Ok(bound)) if existence.as_ref().is_err_and(|why| why.grade == Grade::Unproven) => {
            existence = Ok(bound)
        }
        Some(Err(why)) => report.findings.add(about(name, Code::TokenSetAside.note(why.message))),
        Some(Ok(_)) | None => {}
    }
    let bound = existence.as_ref().ok().filter(|_| content != Content::Differs).cloned();
    let shortfall = existence.as_ref().err().map(|why| why.code);
    report.findings.record(timely::stamped(existence));
    let row = StampedFile {
        digest: Some(hex::encode(proof.digest())),
        commit,
        block: judgement.anchor.map(|anchor| anchor.height).or(proof.heights().first().copied()),
        existed_by: bound,
        shortfall,
        ..StampedFile::new(name, content)
    };
    (file, row)
}

/// The listed files by their SHA-256. They are hashed only once a proof lacks the file of its name.
fn by_hash(files: &[Named]) -> BTreeMap<Vec<u8>, &Named> {
    let digest = |file: &Named| {
        File::open(&file.path).and_then(|opened| Algorithm::Sha256.digest(BufReader::new(opened)))
    };
    files.iter().rev().filter_map(|file| Some((digest(file).ok()?, file))).collect()
}

fn list(places: &[PathBuf]) -> Result<Vec<Named>, FileError> {
    let mut files = Vec::new();
    for place in places {
        let name = place.display().to_string();
        let found = place.metadata().map_err(|error| FileError::new(&name, error))?;
        if found.is_dir() {
            let folder = Folder::open(place).map_err(|error| FileError::new(&name, error.cause))?;
            for path in folder.walk("", DEPTH).map_err(|error| FileError::new(&name, error))? {
                let whole = place.join(&path);
                // A link to a pipe or a device would never end.
                if whole.is_file() {
                    let name = if places.len() == 1 { path } else { whole.display().to_string() };
                    files.push(Named { path: whole, name });
                }
            }
        } else {
            let proof = PathBuf::from(format!("{name}.ots"));
            if !is_proof(place) && proof.is_file() {
                files.push(Named { name: proof.display().to_string(), path: proof });
            }
            files.push(Named { path: place.clone(), name });
        }
        if files.len() > MAX_FILES {
            return Err(FileError::new(
                &place.display().to_string(),
                format!("there are more than {MAX_FILES} files"),
            ));
        }
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    files.dedup_by(|a, b| a.path == b.path);
    Ok(files)
}
