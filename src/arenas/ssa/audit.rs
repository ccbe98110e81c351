//! The audit of a Social Simulation Arena checkout.

use std::{collections::BTreeMap, sync::Arc};

use rayon::prelude::*;

use super::{edits, round};
use crate::{
    arenas::{
        FileError, Tree,
        history::NoHistory,
        ssa::{self, DATA, QUESTIONS, RESOLVED, definition::Round},
    },
    board::{Field, Style},
    evidence::Code,
    grade::Findings,
    input::json::Value,
    inquiry::{Context, Report, SeasonInfo},
    model::text::excerpt,
};

/// The files that all rounds share.
pub(super) struct Checkout<'a> {
    pub(super) name: &'a str,
    pub(super) tree: &'a Tree,
    pub(super) earlier: &'a [(u64, Tree)],
    pub(super) context: &'a Context<'a>,
    pub(super) data: &'a Value,
    pub(super) published: BTreeMap<&'a str, &'a Value>,
    pub(super) resolved: Value,
    pub(super) keys: Value,
    pub(super) registry: Value,
    pub(super) field: Arc<Field>,
}

pub(crate) fn audit(
    name: &str,
    tree: &Tree,
    earlier: &[(u64, Tree)],
    context: &Context,
    report: &mut Report,
) -> Result<(), FileError> {
    let questions = tree.json(QUESTIONS)?.unwrap_or(Value::Null);
    let listed = questions
        .get("rounds")
        .as_array()
        .ok_or_else(|| FileError::new(QUESTIONS, "it has no list of rounds"))?;
    let (mut definitions, findings) = (ssa::rounds(&questions), &mut report.findings);
    if definitions.len() != listed.len() {
        findings.add(
            Code::FileUnreadable
                .unproven(format!("{QUESTIONS}: a round has no id, or two have the same")),
        );
    }
    let data = read(tree, DATA, findings);
    if data.get("rounds").as_array().is_some_and(|rounds| rounds.len() != ssa::rounds(&data).len())
    {
        findings.add(
            Code::FileUnreadable
                .unproven(format!("{DATA}: a round has no id, or two have the same")),
        );
    }
    if data.get("rounds").as_array().is_none() {
        findings.add(Code::LossUnchecked.unproven(format!("{DATA} gives no published scores")));
    }
    let checkout = Checkout {
        name,
        tree,
        earlier,
        context,
        data: &data,
        published: ssa::rounds(&data),
        resolved: read(tree, RESOLVED, findings),
        keys: read(tree, "site/keys.json", findings),
        registry: read(tree, "registry/season0.json", findings),
        field: Arc::new(ssa::field()),
    };
    for (id, round) in checkout
        .published
        .iter()
        .filter(|(_, round)| round.get("scores").as_object().is_some_and(|s| !s.is_empty()))
    {
        definitions.entry(id).or_insert_with(|| {
            findings.add(
                Code::QuestionAmended
                    .unproven(format!("it has published scores and is not in {QUESTIONS}"))
                    .on(id),
            );
            round
        });
    }
    let legacy = ssa::stems(tree, "questions/legacy/").filter(|id| !definitions.contains_key(id));
    let legacy: Vec<(&str, Value)> = legacy
        .map(|id| (id, read(tree, &format!("questions/legacy/{id}.json"), findings)))
        .collect();
    for id in ssa::stems(tree, "stamps/")
        .filter(|id| !definitions.contains_key(id) && legacy.iter().all(|(old, _)| old != id))
    {
        findings.add(
            Code::ScoreMissing
                .unproven("it was stamped, and is now neither a round nor a withdrawn one")
                .on(id),
        );
    }
    let all = definitions
        .into_iter()
        .map(|(id, value)| (id, value, false))
        .chain(legacy.iter().map(|(id, value)| (*id, value, true)));
    let mut rounds = Vec::new();
    for (id, definition, withdrawn) in all {
        match Round::parse(id, definition) {
            Ok(round) => rounds.push((round, withdrawn)),
            Err(why) => findings.add(
                Code::FileUnreadable
                    .unproven(format!("the definition of \"{}\": {why}", excerpt(id, 80)))
                    .on(id),
            ),
        }
    }
    let progress = crate::progress::bar(rounds.len() as u64, "rounds");
    let audited = rounds
        .par_iter()
        .map(|(round, withdrawn)| round::audit(&checkout, round, *withdrawn))
        .inspect(|_| progress.inc(1));
    for audited in audited.collect::<Vec<_>>() {
        report.questions.add(audited.case.annulled.is_some(), audited.scores().is_some());
        report.used.question(audited.round.id, context.policy);
        audited.signers.iter().for_each(|name| report.used.entrant(name, context.policy));
        report.findings.absorb(audited.findings);
        audited.counts.into_iter().for_each(|(names, count)| report.count(names, count));
        audited.matched.report(report);
        report.cases.extend(context.options.keep.trim(audited.case));
    }
    edits::between_imports(earlier, tree, &mut report.findings);
    match tree.history(context.options.now) {
        Ok(_) if context.options.figures_only => {}
        Ok(history) => edits::in_git(&Arc::new(history), &mut report.findings),
        Err(NoHistory::NotACheckout) => {}
        Err(why) => {
            let message = format!("no earlier version of a stamped file was read, since {why}");
            report.findings.add(Code::FileUnread.note(message));
        }
    }
    report.subject = format!("the Social Simulation Arena ({})", tree.from);
    let season = season(&checkout);
    for (name, since) in &season.retired {
        report.findings.add(
            Code::EntrantRetired
                .note(since.map_or("with no date".into(), |since| format!("since {since}")))
                .by(name),
        );
    }
    report.seasons.push(season);
    report.trust("the wording of the arena's questions, which is not under its stamps");
    report.trust(
        "that the arena, which can read forecasts early, dropped none before it made a manifest",
    );
    report.trust(
        "the arena's own summary boards, which are not compared; `foreseal board` \
         ranks from the losses",
    );
    Ok(())
}

/// A shared file. One that is absent, or unreadable and reported as such, is null.
fn read(tree: &Tree, path: &str, findings: &mut Findings) -> Value {
    let value = tree
        .json(path)
        .map_err(|error| findings.add(Code::FileUnreadable.unproven(error.to_string())));
    value.ok().flatten().unwrap_or(Value::Null)
}

fn season(checkout: &Checkout) -> SeasonInfo {
    let listed = checkout.data.get("retired").as_object().into_iter().flatten();
    let mut retired: BTreeMap<_, _> = listed
        .map(|(name, entry)| (name.as_str().into(), ssa::time(entry.get("retired_at"))))
        .collect();
    for name in ssa::stems(checkout.tree, "entrants/") {
        let registration = checkout
            .tree
            .json(&format!("entrants/{name}.json"))
            .ok()
            .flatten()
            .unwrap_or(Value::Null);
        if matches!(registration.get("status").as_str(), Some("retired" | "revoked")) {
            retired.insert(name.into(), ssa::time(registration.get("retired_at")));
        }
    }
    let title = "Social Simulation Arena, Season 0".into();
    SeasonInfo {
        id: checkout.name.into(),
        title,
        style: Style::Pairwise,
        retire_after_days: Some(14),
        retired,
        ..SeasonInfo::default()
    }
}
