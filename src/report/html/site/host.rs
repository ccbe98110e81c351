//! What a site says of itself, and what it must not say of the machine that made it.

use crate::{
    audit::{Kind, Report},
    evidence::{Claim, Code},
    model::Time,
    report::html::command::{quoted, trust_flag, without_login},
};

/// `site.js` puts the site's own address in the place of this.
const THIS_SITE: &str = "URL-OF-THIS-SITE";

#[derive(Clone, Default)]
pub(crate) struct Host {
    /// Who made the site.
    pub(crate) by: Option<String>,
    /// The operator's words on how to join.
    pub(crate) enter: Option<String>,
    pub(crate) address: Address,
    /// The flags that a reader needs for the same figures.
    pub(crate) flags: Vec<String>,
    /// The boards leave out what came later.
    pub(crate) as_of: Option<Time>,
    /// Whether `serve` shows it, which also makes proofs and takes forecasts.
    pub(crate) is_server: bool,
    /// Local paths and addresses, each with what the public sees in its place.
    pub(crate) local_names: Vec<(String, String)>,
}

/// Where a reader finds what was audited.
#[derive(Clone, Default)]
pub(crate) enum Address {
    Url(String),
    /// In the site's own folder.
    #[default]
    Beside,
    /// Nowhere that is known. This is the name of its folder.
    Unknown(String),
}

impl Host {
    /// How a command names what was audited.
    pub(in crate::report::html) fn target(&self) -> String {
        match &self.address {
            Address::Url(url) => quoted(&without_login(url)),
            Address::Beside => THIS_SITE.into(),
            Address::Unknown(name) if name.starts_with('-') => quoted(&format!("./{name}")),
            Address::Unknown(name) => quoted(name),
        }
    }

    /// The command with which a reader repeats the audit, under their own trust.
    pub(super) fn audit_command(&self, report: &Report) -> String {
        let has_timestamps = report.kind != Kind::Arena || report.grade(Claim::Unique).is_some();
        let trust = has_timestamps.then(|| trust_flag(report));
        let start = ["foreseal verify".into(), self.target()].into_iter();
        let board = (!report.seasons.is_empty()).then_some("--board");
        let flags =
            self.flags.iter().cloned().chain(trust.into_iter().chain(board).map(String::from));
        start.chain(flags).collect::<Vec<_>>().join(" ")
    }

    /// Notes on the maker's own settings go too, since they say nothing of the ledger.
    pub(super) fn hide_local_names(&self, report: &mut Report) {
        let hide = |text: &mut String| {
            for (local, public) in &self.local_names {
                if text.contains(local) {
                    *text = text.replace(local, public);
                }
            }
        };
        report.findings.drop_notes(&[Code::PolicyUnused, Code::HeaderSourceFailed]);
        report.findings.messages().for_each(hide);
        report.trusted.iter_mut().chain([&mut report.subject]).for_each(hide);
        report.stamped.iter_mut().for_each(|file| hide(&mut file.name));
        report.seasons.iter_mut().for_each(|season| hide(&mut season.title));
    }
}
