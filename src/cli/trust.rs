//! The flags that every auditing command shares: what to trust, and what to look at.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};

use super::{bitcoin::ChainArgs, print};
use crate::{
    audit::{Keep, Options, Report, Target},
    board::Style,
    clock::{Clock, ProcessClock},
    evidence::Code,
    grade::{Policy, Requirement},
    inquiry::{ArenaOptions, DayRule, Filter, Missing, Temporal},
    log::Verifier,
    model::{Hash, Time, Verdict, text::excerpt, time::HOUR},
    net::Network,
    remote,
    report::terminal,
    store::{disk, object::MAX_OBJECT},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Trust")]
pub(super) struct TrustArgs {
    /// Your trust roots and required grades, in TOML; the flags below add to it
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The ledger's verifier key, as you got it from its operator
    #[arg(long, value_name = "KEY")]
    log_key: Option<Verifier>,
    /// A witness's verifier key; may be repeated. Cosignatures of over half prove `unique`
    #[arg(long, value_name = "KEY")]
    witness: Vec<Verifier>,
    /// A time-stamp authority's root certificate, in PEM, to trust beside the built-in ones; may be repeated
    #[arg(long, value_name = "FILE")]
    authority_root: Vec<PathBuf>,
    /// Require more: `proven` for every claim made, or one such as timely=proven
    #[arg(long, value_name = "GRADE", value_delimiter = ',')]
    require: Vec<Requirement>,
    #[command(flatten)]
    chain: ChainArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Audit")]
pub(super) struct AuditArgs {
    /// Only this season [default: all, and the newest for a board]
    #[arg(long, value_name = "ID")]
    season: Option<String>,
    /// Take this as the present; a bare day means its end [default: now]
    #[arg(long, value_name = "TIME", value_parser = Time::parse_inclusive)]
    pub(super) as_of: Option<Time>,
    /// Check openings by hash instead of decrypting, which grades them attested
    #[arg(long)]
    quick: bool,
    /// A file, or a folder of files, with the bodies of private or taken-down snapshots
    #[arg(long, value_name = "PATH")]
    pub(super) withheld: Vec<PathBuf>,
    /// For SocietyBench: how dates are scored [default: day-miss-v1]
    #[arg(long, value_enum, value_name = "RULE")]
    temporal: Option<TemporalFlag>,
    /// For SocietyBench: what a missing answer counts as [default: skip-v1]
    #[arg(long, value_enum, value_name = "RULE")]
    missing: Option<MissingFlag>,
    #[command(flatten)]
    hub: HubArgs,
    #[command(flatten)]
    pub(super) trust: TrustArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Hubs")]
struct HubArgs {
    /// A commit so many hours after a deadline is still in time [default: 24]
    #[arg(long, value_name = "HOURS", value_parser = hours)]
    grace: Option<i64>,
    /// The model that skill is measured against [default: the one named *baseline]
    #[arg(long, value_name = "MODEL")]
    baseline: Option<String>,
    /// Score log(1 + x) in place of x, as FluSight does
    #[arg(long)]
    log_scale: bool,
    /// The day of each answer, where tasks name none: "origin_date + 7*horizon - 1"
    #[arg(long, value_name = "SUM")]
    target_date: Option<DayRule>,
    /// A table of published scores to check, or a dashboard's folder of them; may be repeated
    #[arg(long, value_name = "PATH")]
    published: Vec<PathBuf>,
    /// The tasks that the published tables cover, such as location!=US; may be repeated
    #[arg(long, value_name = "TAG=VALUE")]
    published_where: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TemporalFlag {
    /// The leaderboard's: how much of the bucket is as near as the guess
    #[value(name = "day-miss-v1", alias = "day-miss")]
    DayMiss,
    /// The project page's: the error in days against that of the bucket's midpoint
    #[value(name = "day-error-v1", alias = "day-error")]
    DayError,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MissingFlag {
    /// The leaderboard's: it is left out
    #[value(name = "skip-v1", alias = "skip")]
    Skip,
    /// It counts as 0.5, or as the midpoint of the answer's bucket
    #[value(name = "impute-v1", alias = "impute")]
    Impute,
}

impl TrustArgs {
    pub(super) fn policy(&self) -> Result<Policy> {
        let mut policy = self.policy.as_deref().map(Policy::read).transpose()?.unwrap_or_default();
        if let Some((flag, file)) = self.log_key.as_ref().zip(policy.log_key.as_ref())
            && flag != file
        {
            print::note(format!("note: --log-key takes the place of the policy's key, {file}"));
        }
        policy.log_key = self.log_key.clone().or(policy.log_key);
        if !self.witness.is_empty() {
            policy.witnesses = policy.witnesses.with(&self.witness).map_err(|why| anyhow!(why))?;
        }
        self.authority_root.iter().try_for_each(|file| policy.authorities.add(file))?;
        self.require.iter().for_each(|requirement| policy.raise(*requirement));
        self.chain.apply(&mut policy.bitcoin);
        Ok(policy)
    }
}

impl HubArgs {
    fn options(&self) -> Result<ArenaOptions> {
        Ok(ArenaOptions {
            grace: self.grace,
            baseline: self.baseline.clone(),
            log_scale: self.log_scale,
            target_date: self.target_date.clone(),
            published: self.published.clone(),
            published_where: Filter::parse(&self.published_where).context("--published-where")?,
        })
    }
}

/// In seconds.
fn hours(text: &str) -> Result<i64> {
    let hours =
        text.trim().trim_end_matches('h').parse().ok().filter(|hours| (0.0..=1e6).contains(hours));
    hours
        .map(|hours: f64| (hours * HOUR as f64) as i64)
        .context("give a number of hours, such as 0 or 48")
}

impl AuditArgs {
    pub(super) fn options(&self, keep: Keep) -> Result<Options> {
        let now = self.as_of.map_or_else(|| ProcessClock::new().map(|clock| clock.now()), Ok)?;
        let mut options = Options {
            now,
            season: self.season.clone(),
            quick: self.quick,
            keep,
            temporal: self.temporal.map(|flag| match flag {
                TemporalFlag::DayMiss => Temporal::DayMiss,
                TemporalFlag::DayError => Temporal::DayError,
            }),
            missing: self.missing.map(|flag| match flag {
                MissingFlag::Skip => Missing::Skip,
                MissingFlag::Impute => Missing::Impute,
            }),
            arena: self.hub.options()?,
            ..Options::default()
        };
        for path in &self.withheld {
            let files = if path.is_dir() { disk::list(path)? } else { vec![path.clone()] };
            for file in
                files.into_iter().filter(|file| !file.is_dir() && !file.ends_with(".gitignore"))
            {
                options.withheld.insert(Hash::of(&disk::read(&file, MAX_OBJECT)?), file);
            }
        }
        Ok(options)
    }

    pub(super) fn run(&self, target: &str, options: &Options) -> Result<Report> {
        let (policy, opened) = (self.trust.policy()?, Target::open(target)?);
        let report = remote::audit(&opened, &policy, options, &Network::default());
        // A single file is already named in its errors.
        let report = if std::path::Path::new(target).is_file() {
            report?
        } else {
            report.context(target.to_owned())?
        };
        if self.as_of.is_some()
            && report.seasons.iter().any(|season| matches!(season.style, Style::Hub(_)))
        {
            print::note(
                "note: --as-of only leaves a hub's questions about later days off the board; to see \
                 the hub as it stood, check out a commit of that day",
            );
        }
        Ok(report)
    }

    /// An audit for a command that shows results and gives no verdict. Figures from a season that
    /// does not verify must not pass for checked ones, so that is said on stderr.
    pub(super) fn results(&self, target: &str, options: &Options) -> Result<Report> {
        let report = self.run(target, options)?;
        ensure!(
            report.stamped.is_empty(),
            "{target} holds timestamped files and no scores; `foreseal verify` checks it"
        );
        if report.verdict() != Verdict::Verified {
            print::note(format!(
                "note: the verdict on {target} is {}; `foreseal verify` says why",
                report.verdict()
            ));
        }
        // What was left out changes the figures, so it is not left for `verify` to say.
        for code in [Code::FileUnreadable, Code::TruthUnjoined, Code::ForecastVoid] {
            let mut found = report.findings.list().iter().filter(|finding| finding.code == code);
            if let Some(first) = found.next() {
                let (name, count, first) = (code.name(), 1 + found.count(), terminal::line(first));
                print::note(format!("note: {count} {name}, such as {}", excerpt(&first, 400)));
            }
        }
        let count = |code: Code| {
            report.findings.list().iter().filter(|finding| finding.code == code).count()
        };
        let [late, edited] = [Code::FiledLate, Code::EditedAfterDeadline].map(count);
        if late + edited > 0 && !options.rescoring.at_deadline {
            print::note(format!(
                "note: {late} filed-late and {edited} edited-after-deadline count as they are now; \
                 see `board --at-deadline`"
            ));
        }
        Ok(report)
    }
}
