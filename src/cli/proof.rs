//! `prove` and `check`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};

use super::{
    bitcoin::CalendarArgs,
    print::{self, JsonArg},
    trust::TrustArgs,
    writer::{ConfigArg, clock},
};
use crate::{
    arenas::Layout,
    audit::{Report, Target},
    entrant::{kept::Kept, plain, prove::Wanted},
    input::json,
    inquiry::Listed,
    log::conflict::Conflict,
    model::{Id, Verdict, text::count},
    net::Network,
    proof::{Evidence, MAX_PROOF, ProofFile},
    remote, report,
    store::disk,
    writer::{Opened, Services, check_outside},
};

/// Write one file that shows a forecast, or all of an entrant's in a season, to have come first
#[derive(clap::Args)]
#[command(
    after_help = "The file holds the forecast itself, also if that is still sealed in the ledger.

Examples:
  foreseal prove ledger --question q1 --entrant ada -o q1.proof.json
  foreseal prove ledger --entrant ada -o season.proof.json
  foreseal prove ada.key.kept --question q1 -o q1.proof.json"
)]
pub(super) struct Prove {
    /// A ledger's folder or URL, an SSA checkout, or the folder in which `seal` keeps your salts
    target: String,
    /// The question's id, or the question of a personal ledger's item [default: all of the entrant's]
    #[arg(long, value_name = "ID", required_unless_present_any = ["record", "entrant"], allow_hyphen_values = true)]
    question: Option<String>,
    /// The entrant's id; a personal ledger has none
    #[arg(long, value_name = "ID")]
    entrant: Option<String>,
    /// The season, for all of an entrant's forecasts [default: the newest]
    #[arg(long, value_name = "ID", conflicts_with_all = ["question", "record"])]
    season: Option<Id>,
    /// A personal ledger's item, by its record
    #[arg(long, value_name = "INDEX")]
    record: Option<u64>,
    /// The proof file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Your kept salts, to prove a forecast that the ledger has not opened
    #[arg(long, value_name = "DIR")]
    kept: Option<PathBuf>,
    /// Which of several kept seals to prove [default: the newest]
    #[arg(long, value_name = "N")]
    sequence: Option<u32>,
    /// Also write the stamped files into this folder, with an .ots for the stock `ots` client and
    /// .tsr files for `openssl ts`
    #[arg(long, value_name = "DIR")]
    plain: Option<PathBuf>,
    #[command(flatten)]
    form: JsonArg,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    calendars: CalendarArgs,
    #[command(flatten)]
    trust: TrustArgs,
}

/// Check a proof file, with no ledger and no network
#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 verified, 1 failed, 2 unreadable, 3 incomplete.\n\nExample:\n  foreseal check q1.proof.json --online"
)]
pub(super) struct Check {
    /// A forecast's proof, a track record, or evidence of two histories
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    trust: TrustArgs,
}

impl Prove {
    pub(super) fn run(self) -> Result<ExitCode> {
        let (policy, mut config, http, now) =
            (self.trust.policy()?, self.config.read(None)?, Network::default(), clock()?.now());
        self.calendars.apply(&mut config.calendars);
        if policy.bitcoin != Default::default() {
            config.bitcoin = policy.bitcoin.clone();
        }
        let place = Path::new(&self.target);
        let public = place.join(crate::log::CHECKPOINT).exists();
        self.plain
            .iter()
            .chain([&self.output])
            .filter(|_| public)
            .try_for_each(|path| check_outside(path, place))?;
        let question = self.question.as_deref();
        let whole = self.entrant.as_ref().filter(|_| question.is_none() && self.record.is_none());
        let whole: Option<Id> = whole.map(|id| id.parse()).transpose().context("--entrant")?;
        ensure!(whole.is_none() || self.plain.is_none(), "--plain goes with one --question");
        let services = Services { config: &config, http: &http };
        let own = Kept::if_folder_of_kept(place, question)?;
        let alone = own.is_some();
        ensure!(!alone || question.is_some(), "name the kept forecast with --question");
        let mut kept = match (own, &self.kept) {
            (Some(own), _) => own,
            (None, Some(folder)) => Kept::all(folder, question)?,
            (None, None) => Vec::new(),
        };
        kept.retain(|kept| {
            self.sequence.is_none_or(|sequence| sequence == kept.submission.sequence)
        });
        if !alone && self.sequence.is_some() {
            print::note("note: a ledger proves the forecast that counts, whatever --sequence says");
        }
        if alone && kept.len() > 1 {
            print::note(format!(
                "note: {} seals of it are kept; this proves the newest, and --sequence chooses another",
                kept.len()
            ));
        }
        let wanted = Wanted {
            question: self.question.as_deref(),
            entrant: self.entrant.as_deref(),
            record: self.record,
            kept,
            services,
            now,
        };
        let evidence = match (!alone).then(|| Target::open(&self.target)).transpose()? {
            None => wanted.by_own_stamp(place)?,
            Some(Target::Ledger(files)) => {
                let mut ledger = Opened::of(files, &self.target)?;
                match &whole {
                    Some(entrant) => {
                        wanted.whole_season(&mut ledger, entrant, self.season.clone())?
                    }
                    None => wanted.in_ledger(&mut ledger, Some(place))?,
                }
            }
            Some(Target::Foreign(tree)) if tree.layout == Layout::Ssa => wanted.in_arena(&tree)?,
            Some(Target::Foreign(_) | Target::Stamped(_)) => {
                bail!("{} has no hashes or timestamps, so nothing in it can be proven", self.target)
            }
        };
        let plain = self.plain.as_ref().map(|folder| (folder, plain::files(&evidence)));
        if plain.as_ref().is_some_and(|(_, files)| files.is_empty()) {
            bail!("there is no timestamp to write for --plain yet");
        }
        let file = ProofFile::new(evidence);
        let report = remote::check(&file, &policy, now, &http)?;
        if let Some(finding) =
            report.findings().find(|finding| finding.grade == crate::Grade::Failed)
        {
            print::note(format!(
                "error: no proof is written, since it would fail: {}",
                report::terminal::line(finding)
            ));
            return Ok(Verdict::Failed.exit_status().into());
        }
        let bytes = write(&self.output, &file)?;
        for (folder, files) in plain.iter() {
            files.iter().try_for_each(|(name, bytes)| print::file(&folder.join(name), bytes))?;
        }
        let name = self.output.display().to_string();
        let mut told = format!("wrote {name} ({bytes} bytes)");
        if let Some(Listed { proven, skipped, unopened, .. }) = &report.listed {
            let proven = count(proven.len(), "forecast");
            told +=
                &format!(": {proven}, {} skipped, {} not opened", skipped.len(), unopened.len());
        }
        let checked = report::proof::json(&report);
        self.form
            .print(serde_json::json!({ "file": name, "bytes": bytes, "check": checked }), told)?;
        // A whole season can fall short in the same way for each of its questions.
        let mut told = BTreeSet::new();
        let short = report.findings().filter(|finding| finding.grade == crate::Grade::Unproven);
        for finding in short.filter(|finding| told.insert(finding.code)) {
            print::note(format!("note: it is not enough yet: {}", report::terminal::line(finding)));
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Check {
    pub(super) fn run(self) -> Result<ExitCode> {
        let file = ProofFile::parse(&disk::read(&self.file, MAX_PROOF)?)
            .context(self.file.display().to_string())?;
        tell(
            &remote::check(&file, &self.trust.policy()?, clock()?.now(), &Network::default())?,
            self.json,
        )
    }
}

pub(super) fn tell(report: &Report, json: bool) -> Result<ExitCode> {
    if json {
        print::json(&report::proof::json(report))
    } else {
        print::result(report::proof::text(report))
    }?;
    Ok(report.verdict().exit_status().into())
}

/// Returns its size. One that `check` would refuse as too large is not written.
pub(super) fn write(path: &Path, file: &ProofFile) -> Result<usize> {
    let bytes = json::pretty(file);
    ensure!(
        bytes.len() as u64 <= MAX_PROOF,
        "that would be {} bytes, and a proof file has at most {MAX_PROOF}; publish the ledger, or \
         prove single forecasts",
        bytes.len()
    );
    print::file(path, &bytes).map(|()| bytes.len())
}

pub(super) fn write_conflict(path: &Path, conflict: Conflict) -> Result<()> {
    print::file(path, &json::pretty(&ProofFile::new(Evidence::Conflict(conflict.into()))))?;
    print::note(format!(
        "wrote the two signed statements to {}; anyone can `foreseal check` it",
        path.display()
    ));
    Ok(())
}
