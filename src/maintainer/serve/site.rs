//! The site that the server shows. Each audit goes on from the last, so it costs only what is new,
//! and a page is made when it is asked for.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::body::Bytes;

use super::Settings;
use crate::{
    audit::{AuditError, Keep, LastReplay, Options, Report, Target},
    entrant::prove::{ProveError, Wanted},
    proof::ProofFile,
    remote,
    report::html::site::Site,
    store::Files,
    writer::Opened,
};

/// The path of the report as one page.
pub(super) const REPORT: &str = "report";
/// How long a site is served before the audit is run again.
const SITE_AGE: Duration = Duration::from_secs(60);
/// An audit that goes on from the last does not notice that an old file has been damaged.
const WHOLE_AUDIT_EVERY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, thiserror::Error)]
pub(crate) enum SiteError {
    #[error("no site, since the last audit could not be made")]
    Absent,
    #[error("no site: {0}")]
    Audit(#[from] AuditError),
    #[error("no page: {0}")]
    Page(#[from] askama::Error),
    #[error("no proof: {0}")]
    Proof(#[from] ProveError),
}

pub(super) enum Found {
    /// `None` if the site has nothing there.
    File(Option<Bytes>),
    /// It is still to be made, which may wait for a header server, and must not hold up the pages.
    Proof { question: String, entrant: String },
}

#[derive(Default)]
pub(crate) struct ServedSite {
    made: Option<Instant>,
    site: Option<Site>,
    /// The few files in the top folder, which take longest to make.
    kept: HashMap<String, Bytes>,
    replay: Option<(Instant, Arc<LastReplay>)>,
}

impl ServedSite {
    pub(super) fn get(
        &mut self,
        path: &str,
        files: &Arc<dyn Files>,
        settings: &Settings,
    ) -> Result<Found, SiteError> {
        if self.made.is_none_or(|made| made.elapsed() > SITE_AGE) {
            let renewed = self.renew(files, settings).map(drop);
            self.made = Some(Instant::now());
            renewed?;
        }
        let site = self.site.as_ref().ok_or(SiteError::Absent)?;
        if let Some(bytes) = self.kept.get(path) {
            return Ok(Found::File(Some(bytes.clone())));
        }
        if let Some((question, entrant)) = site.proof_at(path) {
            return Ok(Found::Proof { question: question.into(), entrant: entrant.into() });
        }
        let bytes =
            if path == REPORT { Some(site.one_file()?.into_bytes()) } else { site.file(path)? };
        let bytes = bytes.map(Bytes::from);
        self.kept.extend(bytes.clone().filter(|_| !path.contains('/')).map(|it| (path.into(), it)));
        Ok(Found::File(bytes))
    }

    pub(crate) fn renew(
        &mut self,
        files: &Arc<dyn Files>,
        settings: &Settings,
    ) -> Result<&Site, SiteError> {
        self.site = None;
        self.kept.clear();
        let report = self.audit(files, settings)?;
        Ok(self.site.insert(Site::new(report, settings.host.clone())?))
    }

    pub(crate) fn audit(
        &mut self,
        files: &Arc<dyn Files>,
        settings: &Settings,
    ) -> Result<Report, AuditError> {
        self.replay.take_if(|(started, _)| started.elapsed() > WHOLE_AUDIT_EVERY);
        let (_, last) = self.replay.get_or_insert_with(|| (Instant::now(), Arc::default()));
        let options = Options {
            now: settings.clock.now(),
            keep: Keep::Forecasts,
            last_replay: Some(last.clone()),
            ..Options::default()
        };
        remote::audit(&Target::Ledger(files.clone()), &settings.policy, &options, &*settings.http)
    }
}

/// From the public ledger alone, so that nothing sealed can be in it.
pub(super) fn proof(
    question: &str,
    entrant: &str,
    files: &Arc<dyn Files>,
    settings: &Settings,
) -> Result<Option<Bytes>, ProveError> {
    let wanted = Wanted {
        question: Some(question),
        entrant: Some(entrant),
        record: None,
        kept: Vec::new(),
        services: settings.services(),
        now: settings.clock.now(),
    };
    let mut ledger = Opened::of(files.clone(), &settings.folder.to_string_lossy())?;
    match wanted.in_ledger(&mut ledger, None) {
        Ok(evidence) => Ok(serde_json::to_vec(&ProofFile::new(evidence)).ok().map(Bytes::from)),
        Err(ProveError::Unopened | ProveError::Missing(_)) => Ok(None),
        Err(error) => Err(error),
    }
}
