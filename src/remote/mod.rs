//! The clients of outside services, and the audits that may need them. What they fetch is checked
//! below this module, so the code that decides a verdict never opens a connection itself.

pub(crate) mod authority;
mod calendar;
mod header_servers;
mod headers;
mod relay;
mod site;
mod target;

pub(crate) use self::{
    calendar::{Calendars, Promised, StampError},
    headers::HeaderSources,
    relay::DEFAULT_RELAYS,
    site::Site,
    target::TargetError,
};
use crate::{
    audit::{AuditError, Context, Options, Report, Target},
    grade::Policy,
    model::Time,
    net::Http,
    proof::ProofFile,
};

/// Audits a ledger or an arena, with the block headers that the policy names.
pub(crate) fn audit(
    target: &Target,
    policy: &Policy,
    options: &Options,
    http: &dyn Http,
) -> Result<Report, AuditError> {
    let headers = HeaderSources::open(&policy.bitcoin, http)?;
    crate::audit::run(target, &Context { policy, options, headers: headers.as_deref() })
}

/// Checks a proof file in the same way.
pub(crate) fn check(
    file: &ProofFile,
    policy: &Policy,
    now: Time,
    http: &dyn Http,
) -> Result<Report, AuditError> {
    let headers = HeaderSources::open(&policy.bitcoin, http)?;
    let options = &Options { now, ..Options::default() };
    crate::proof::check::run(file, &Context { policy, options, headers: headers.as_deref() })
}
