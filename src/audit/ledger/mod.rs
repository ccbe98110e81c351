//! The audit of a ledger: one pass over its records, then the grades that depend on later
//! records, on the policy or on the clock.

mod archive;
mod describe;
mod examine;
mod history;
mod items;
mod questions;
mod replay;
mod saved;
mod stamps;
mod summary;
mod tokens;

use std::sync::Arc;

use self::{history::Seen, replay::Replay, saved::Resumed};
use super::{AuditError, Context, Report, SeasonInfo};
use crate::{
    arenas::{self, Layout, Tree},
    board::Style,
    evidence::{Claim, Code, Finding},
    grade::{Findings, LedgerFacts, Timeline, intact, unused},
    log::{LogError, Reader, SignedCheckpoint, reader::read_checkpoint},
    model::{Time, text::count},
    store::Files,
};

/// A replayed ledger with what is known of its timing.
struct Audited<'a> {
    replay: &'a Replay,
    context: &'a Context<'a>,
    facts: LedgerFacts<'a>,
}

pub(super) fn audit(
    files: &Arc<dyn Files>,
    context: &Context,
    report: &mut Report,
) -> Result<(), AuditError> {
    report.subject = "a ledger that cannot be opened".into();
    let mut lacks_pinned_key = false;
    let opened = read_checkpoint(&**files).and_then(|signed| {
        let pinned = context.policy.log_key.as_ref();
        lacks_pinned_key = pinned.is_some_and(|key| !signed.is_signed_by(key));
        let checkpoint = signed.checkpoint.clone();
        report.subject = format!(
            "{} at {} (root {})",
            checkpoint.origin,
            count(checkpoint.size, "record"),
            checkpoint.root.base64()
        );
        Ok((Reader::open(files.clone(), checkpoint)?, signed))
    });
    let (reader, signed) = match opened {
        Ok(opened) => opened,
        Err(error @ LogError::Unreadable(_)) => return Err(error.into()),
        Err(error) => {
            let mut fault = intact::log_fault(&error);
            // That is no fault by itself, since the records that were not read may change the key.
            if lacks_pinned_key {
                fault.message += ". The checkpoint is not signed by the key that you pinned, so it \
                                  may be the checkpoint that is wrong";
            }
            report.findings.add(fault);
            report.findings.leave_unproven(&Claim::ALL);
            return Ok(());
        }
    };
    let Resumed { mut replay, earlier } = saved::resume(&reader, &signed, context, report)?;
    report.cases = replay.finish(context);
    report.findings.absorb(std::mem::take(&mut replay.findings));
    // A record that was not read could be the subject of any claim.
    if replay.gap {
        report.findings.leave_unproven(&Claim::ALL);
        report.is_partial = true;
    }
    report.count(["record", "records"], replay.read);
    check_signer(&signed, &replay, context, report);
    let newest = replay.state.head.time;
    let now = context.options.now;
    if intact::is_ahead(newest, now) {
        let message = format!("its newest record is dated {newest}, and your clock says {now}");
        report.findings.add(Code::ClockAhead.unproven(message));
    }
    let Seen { bounds: seen, cosigned } =
        history::check(&reader, &signed, earlier.as_ref(), &replay, context, report);
    let mut stamped = replay.tokens.judge(context, report);
    stamped.extend(stamps::judge(&replay, context, report));
    let facts = LedgerFacts {
        state: &replay.state,
        policy: context.policy,
        now,
        anchors: Timeline::new([&stamped[..], &seen].concat()),
        seen: Timeline::new(seen),
        cosigned,
        doubt: replay.doubt(),
    };
    let audited = Audited { replay: &replay, context, facts };
    archive::grade(&audited, report);
    questions::grade(&audited, &**files, report);
    summary::grade(&audited, report);
    items::grade(&audited, report);
    mark_used(&replay, context, report);
    imports(files, &replay, context, report);
    let head = &replay.state.head;
    report.entrants = describe::entrants(head);
    for (id, season) in &head.seasons {
        let rules = head.rules.get(&season.rules);
        let info = SeasonInfo {
            id: id.to_string(),
            title: season.title.clone(),
            style: rules.and_then(|rules| Style::named(&rules.board)).unwrap_or_default(),
            takes_entries: !season.closed,
            retire_after_days: rules.and_then(|rules| rules.retire_after_days),
            ..SeasonInfo::default()
        };
        report.seasons.push(info);
    }
    report
        .seasons
        .sort_by_key(|season| head.seasons.get(season.id.as_str()).map(|season| season.index));
    Ok(())
}

impl Audited<'_> {
    /// Whether the archive and the sealed items are part of the audit. They belong to no season.
    fn is_whole(&self) -> bool {
        self.context.options.season.is_none()
    }

    /// Adds the findings on the archive or the items, which lend no grade to a season beside them.
    fn enter_beside_seasons(&self, findings: Findings, report: &mut Report) {
        let state = &self.replay.state;
        if state.questions.is_empty() && state.head.imports.is_empty() {
            report.findings.absorb(findings);
        } else {
            report.findings.absorb_beside(findings);
        }
    }
}

/// Marks what the policy names in any of the ledger's seasons, whichever of them is being audited.
fn mark_used(replay: &Replay, context: &Context, report: &mut Report) {
    let Context { policy, options, .. } = context;
    let state = &replay.state;
    let used = &mut report.used;
    state.head.entrants.keys().for_each(|id| used.entrant(id, policy));
    state.questions.keys().for_each(|id| used.question(id, policy));
    for item in state.personal.questions.values().map(|question| &question.last) {
        used.releases.extend(policy.item_releases(&item.sealed).map(|(name, _)| name.clone()));
    }
    let amended = state.questions.values().flat_map(|question| &question.amendments);
    let redefined = state.sources.values().flat_map(|archive| &archive.redefined);
    used.amendments.extend(amended.chain(redefined).filter_map(|change| policy.accepts(change)));
    used.drand = state.head.rules.values().any(|rules| rules.beacon.is_some());
    let strays = options.withheld.iter().filter(|(hash, _)| !replay.fetched.contains_key(hash));
    report.note_unused_files(strays.map(|(_, path)| path));
    if options.season.is_some() {
        let is_audited = |name: &&String| {
            state.questions.get(name.as_str()).is_some_and(|q| options.wants(&q.question.season))
        };
        let elsewhere = report.used.releases.iter().filter(|name| !is_audited(name));
        report.findings.add_all(elsewhere.map(|name| unused::idle_release(name)));
    }
}

fn check_signer(
    signed: &SignedCheckpoint,
    replay: &Replay,
    context: &Context,
    report: &mut Report,
) {
    let head = &replay.state.head;
    report.findings.record(intact::signer(signed, head, context.policy, replay.doubt()));
    report.checkpoint = head.verifier().map(|key| (signed.checkpoint.clone(), key));
    // Every copy and every proof, however old, has the first key in its chain.
    if let (None, Some(first)) = (&context.policy.log_key, head.verifiers().next()) {
        report.findings.add(Code::LogKeyUnpinned.note(format!("--log-key {first}")));
        report.trust("that this is the ledger you meant, since its key is not pinned");
    }
}

/// The last record under `size` must not be dated after somebody else had seen it.
fn check_clock(size: u64, dated: Time, existed_by: Time, record: Option<u64>, report: &mut Report) {
    if intact::is_ahead(dated, existed_by) {
        let last = size.saturating_sub(1);
        let message = format!("record {last} is dated {dated}, and existed by {existed_by}");
        report.findings.add(Finding { record, ..Code::ClockAhead.unproven(message) });
    }
}

/// Audits each imported arena from its newest files, as if it were a checkout.
fn imports(files: &Arc<dyn Files>, replay: &Replay, context: &Context, report: &mut Report) {
    let subject = report.subject.clone();
    for (name, state) in &replay.state.head.imports {
        let Some(layout) = Layout::named(&state.layout) else {
            report.findings.add(
                Code::RecordUnknown
                    .unproven(format!("the import {name} has the layout \"{}\"", state.layout)),
            );
            report.findings.leave_unproven(&Claim::ALL);
            continue;
        };
        if !context.options.wants(name) {
            report.seasons.push(SeasonInfo { id: name.to_string(), ..SeasonInfo::default() });
            continue;
        }
        let imports = replay.imports.iter().filter(|(_, import)| import.name == *name);
        let changes =
            imports.clone().map(|(_, import)| (&*import.from, &import.files, &import.removed[..]));
        let indexes = imports.map(|(index, _)| *index);
        let trees: Vec<_> = indexes.zip(Tree::imported(layout, files, changes)).collect();
        let Some(((_, newest), earlier)) = trees.split_last() else { continue };
        if let Err(error) = arenas::audit(name, newest, earlier, context, report) {
            report.findings.add(Code::FileUnreadable.unproven(error.to_string()));
            report.findings.leave_unproven(&Claim::ALL);
        }
    }
    report.subject = subject;
}
