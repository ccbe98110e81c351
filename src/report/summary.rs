//! What an audit found, in plain sentences for a reader who knows none of the codes. Each sentence
//! is made from the same outcomes as the grades, so it says no more than was checked.

use std::collections::{BTreeMap, BTreeSet};

use super::personal;
use crate::{
    audit::{Kind, Questions, Report},
    evidence::{Claim, Code, Finding},
    grade::Exemption,
    model::{
        Grade, Verdict,
        text::{count, excerpt, with_capital},
    },
};

/// Causes beyond this many are left to the list of findings.
const MAX_CAUSES: usize = 4;
/// A newcomer gets only the title of a cause whose example is longer than this.
const MAX_PLAIN: usize = 160;
/// Names beyond this many are only counted.
const MAX_NAMES: usize = 3;

/// How a sentence names a claim.
#[derive(Clone, Copy)]
enum Wording {
    /// By its name, which a table beside the sentences explains.
    Terms,
    Plain,
}

/// The most important comes first.
pub(crate) fn sentences(report: &Report) -> Vec<String> {
    worded(report, Wording::Terms)
}

/// The same for a reader who has no table of the claims at hand.
pub(super) fn for_newcomers(report: &Report) -> Vec<String> {
    worded(report, Wording::Plain)
}

fn worded(report: &Report, wording: Wording) -> Vec<String> {
    let mut sentences = match report.verdict() {
        Verdict::Failed => causes(report, Grade::Failed, wording),
        Verdict::Incomplete => shortfall(report, wording),
        Verdict::Verified => verified(report, wording),
    };
    if report.is_personal() {
        sentences.push(personal::progress(report));
        sentences.extend(personal::score(report));
    } else {
        sentences.extend(progress(report));
    }
    sentences.extend(report.listed.as_ref().map(|listed| {
        let checked = match listed.board {
            Some(index) => format!("checked only against the board in record {index}"),
            None => "and NOT checked against any board".into(),
        };
        format!(
            "It lists {} as skipped and {} as not opened. That it leaves no forecast out is the \
             prover's word, {checked}.",
            count(listed.skipped.len(), "question"),
            listed.unopened.len()
        )
    }));
    // Beside a failure these would read as if the rest were in order.
    if report.verdict() != Verdict::Failed {
        sentences.extend(somebodys_word(report));
        sentences.extend(not_claimed(report, wording));
    }
    sentences.extend(remarks(report));
    sentences
}

fn verified(report: &Report, wording: Wording) -> Vec<String> {
    let timely = report.grade(Claim::Timely).is_some();
    let main = match report.kind {
        Kind::Conflict => {
            return vec!["One key signed two histories that cannot both be true.".into()];
        }
        Kind::LedgerProof | Kind::OwnProof | Kind::SsaProof => {
            report.existed_by.as_ref().map(|bound| {
                let before = if timely { ", before the stated release of its answer" } else { "" };
                format!("It existed by {}{before}.", bound.time)
            })
        }
        Kind::EntrantProof => timely.then(|| {
            "Each forecast in this file existed before the stated release of its answer.".into()
        }),
        Kind::StampedFiles => Some(
            "Each proof is for its file as it is, which existed by the time in the table.".into(),
        ),
        Kind::Ledger | Kind::Arena | Kind::TrackRecord => match report.losses {
            _ if report.grade(Claim::Scored).is_none() => None,
            0 => None,
            1 => Some("The one published score follows from the evidence.".into()),
            losses => Some(format!("All {losses} published scores follow from the evidence.")),
        },
    };
    let proven = claims(report, wording, |claim| report.grade(claim) == Some(Grade::Proven));
    let strength = match report.findings().next() {
        None => format!("Every claim made is proven: {proven}."),
        Some(_) => format!("Proven: {proven}."),
    };
    main.into_iter().chain([strength]).collect()
}

fn shortfall(report: &Report, wording: Wording) -> Vec<String> {
    let short = |wanted: Option<Grade>| {
        claims(report, wording, |claim| report.falls_short(claim) && report.grade(claim) == wanted)
    };
    let mut sentences = vec!["Nothing is shown to be false, but the evidence falls short.".into()];
    sentences.extend(causes(report, Grade::Unproven, wording));
    let attested = short(Some(Grade::Attested));
    if !attested.is_empty() {
        sentences.push(match wording {
            Wording::Terms => {
                format!("You require proof of {attested}, and have only somebody's word.")
            }
            Wording::Plain => {
                format!("This audit requires proof, and has only somebody's word: {attested}.")
            }
        });
    }
    let unmade = short(None);
    if !unmade.is_empty() {
        sentences.push(match wording {
            Wording::Terms => format!("You require {unmade}, and that is not claimed here."),
            Wording::Plain => format!("This audit requires what is not claimed here: {unmade}."),
        });
    }
    if report.losses > 0 {
        sentences.push(format!("Re-derived: {}.", count(report.losses, "published score")));
    }
    sentences
}

/// One sentence for each of a few causes with this grade. Each claim gets one before any gets two.
fn causes(report: &Report, grade: Grade, wording: Wording) -> Vec<String> {
    let mut groups = report.groups();
    groups.retain(|group| group.first().is_some_and(|first| first.grade == grade));
    let mut named = BTreeSet::new();
    let (firsts, others): (Vec<_>, Vec<_>) = groups
        .into_iter()
        .partition(|group| named.insert(group.first().and_then(|first| first.code.claim())));
    let groups = [firsts, others].concat();
    let sentence = |group: &Vec<&Finding>| {
        let (first, more) = group.split_first()?;
        let more = match more.len() {
            0 => String::new(),
            1 => " There is 1 more like it.".into(),
            more => format!(" There are {more} more like it."),
        };
        let example = describe(first, report);
        Some(match wording {
            Wording::Terms => example + &more,
            Wording::Plain if example.len() > MAX_PLAIN => {
                format!("{} ({}).", capitalised(first.code.title()), count(group.len(), "finding"))
            }
            Wording::Plain => {
                let arena = format!("{}: ", report.season().id);
                example.strip_prefix(&arena).map_or(example.clone(), capitalised) + &more
            }
        })
    };
    let mut sentences: Vec<String> = groups.iter().take(MAX_CAUSES).filter_map(sentence).collect();
    if let Some(left @ 1..) = groups.len().checked_sub(MAX_CAUSES) {
        sentences.push(format!("The findings give {}.", count(left, "more cause")));
    }
    sentences
}

fn describe(finding: &Finding, report: &Report) -> String {
    let question = finding.question.as_deref().map(named);
    let entrant = finding.entrant.as_deref().map(named);
    let message = excerpt(&finding.message, 400);
    let subject = match (&entrant, &question, finding.record) {
        (Some(entrant), Some(question), _) => format!("The forecast of {entrant} for {question}"),
        (Some(entrant), None, _) => format!("Entrant {entrant}"),
        (None, Some(question), _) => format!("Question {question}"),
        (None, None, Some(record)) if !message.starts_with("record ") => format!("Record {record}"),
        _ if !["it ", "its "].iter().any(|word| message.starts_with(word)) => {
            return format!("{}.", capitalised(&message));
        }
        _ if matches!(report.kind, Kind::Ledger | Kind::TrackRecord) => "The ledger".into(),
        _ => "This file".into(),
    };
    let unstamped = |other: &Finding| {
        other.question == finding.question
            && other.code.claim() == Some(Claim::Timely)
            && other.grade < Grade::Attested
    };
    match finding.code {
        _ if entrant.is_none() || question.is_none() => format!("{subject}: {message}."),
        Code::ForecastAltered if report.findings().any(unstamped) => {
            format!("{subject} is not the one that its manifest lists.")
        }
        Code::ForecastAltered => format!("{subject} is not the one that was timestamped."),
        Code::ManifestOmits => format!("{subject} is left out of the manifest."),
        _ => format!("{subject}: {message}."),
    }
}

fn progress(report: &Report) -> Option<String> {
    let Questions { scored, pending, annulled } = report.questions;
    let are = if scored == 1 { "is" } else { "are" };
    let within = if report.is_partial { "In the records that could be read, " } else { "" };
    (scored + pending + annulled > 0).then(|| {
        let scored = count(scored, "question");
        format!("{within}{scored} {are} scored, {pending} pending and {annulled} annulled.")
    })
}

/// One sentence for each party, with all that rests on its word.
fn somebodys_word(report: &Report) -> Vec<String> {
    let mut parties: Vec<(String, Vec<String>)> = Vec::new();
    for group in report.groups() {
        let Some(first) = group.first().filter(|first| first.grade == Grade::Attested) else {
            continue;
        };
        let (party, thing) = rests_on(first.code, &group, report);
        let party = match names(report.used.authorities.iter().cloned(), "name") {
            Some(names) if first.code == Code::TokenTime => format!("{party} ({names})"),
            _ => party.into(),
        };
        match parties.iter_mut().find(|(known, _)| *known == party) {
            Some((_, things)) if things.contains(&thing) => {}
            Some((_, things)) => things.push(thing),
            None => parties.push((party, vec![thing])),
        }
    }
    let sentence = |(party, things): (String, Vec<String>)| match &things[..] {
        [thing] => format!("One thing rests on {party}: {thing}."),
        _ => format!("{} things rest on {party}: {}.", things.len(), things.join("; ")),
    };
    parties.into_iter().map(sentence).collect()
}

/// Whose word the attested findings of one cause are, and for what.
fn rests_on(code: Code, group: &[&Finding], report: &Report) -> (&'static str, String) {
    let keeper = match report.kind {
        Kind::Arena | Kind::SsaProof => "the arena's word",
        Kind::OwnProof | Kind::TrackRecord | Kind::StampedFiles => "the author's word",
        Kind::Ledger if report.is_personal() => "the author's word",
        Kind::LedgerProof | Kind::EntrantProof => "the word of the ledger's keeper",
        Kind::Ledger | Kind::Conflict => "the operator's word",
    };
    let questions = names(
        group.iter().filter_map(|finding| finding.question.as_deref().map(named)),
        "question",
    );
    let entrants =
        names(group.iter().filter_map(|finding| finding.entrant.as_deref().map(named)), "entrant");
    let of = |thing: &str, names: &Option<String>| match names {
        Some(names) => format!("{thing} of {names}"),
        None => thing.to_owned(),
    };
    let anonymous = group.iter().any(|finding| finding.entrant.is_none());
    match code {
        Code::OperatorSigned if anonymous => (keeper, "who made the unsigned forecasts".into()),
        Code::OperatorSigned => (keeper, of("who made the forecasts", &entrants)),
        Code::KeyUnknown | Code::KeyRevoked => (keeper, of("the key", &entrants)),
        Code::EventTimeAttested => {
            let to = questions.map(|names| format!(" to {names}")).unwrap_or_default();
            (keeper, format!("when the answer{to} came out"))
        }
        Code::NotWitnessed => (keeper, "that there is no rival history".into()),
        Code::AnnulmentDiscretionary => (keeper, of("the annulment", &questions)),
        Code::QuestionAmended => (keeper, of("the amendment", &questions)),
        Code::AnswerEdited => (keeper, of("the corrected answer", &questions)),
        Code::HistoryTyped | Code::BaselineDiffers => (keeper, of("the baselines", &questions)),
        Code::SnapshotNotLive => (keeper, of("the values that were not fetched live", &questions)),
        Code::SnapshotNotKept => (keeper, "what the polls held whose bodies were not kept".into()),
        Code::OpeningAttested => {
            (keeper, "that the forecasts are what the ciphertexts hold".into())
        }
        Code::AnswerAttested if group.iter().all(|finding| is_judged(finding, report)) => {
            ("the panel's word", of("the answer", &questions))
        }
        Code::AnswerAttested if group.iter().any(|finding| is_judged(finding, report)) => {
            ("the panel's or the operator's word", of("the answer", &questions))
        }
        Code::AnswerAttested => (keeper, of("the answer", &questions)),
        Code::HeaderAttested => (keeper, "that its block headers are Bitcoin's".into()),
        Code::CommitTime => ("the dates of its commits", "when the forecasts were filed".into()),
        Code::WitnessTime => ("your witnesses' clocks", "when the records existed".into()),
        Code::TokenTime => ("a time-stamp authority's word", "the time of stamping".into()),
        Code::AnchorAttested => {
            ("a time that is only attested", "that forecasts were fixed before the opening".into())
        }
        other => (keeper, other.title().into()),
    }
}

fn is_judged(finding: &Finding, report: &Report) -> bool {
    finding.question.as_ref().is_some_and(|id| report.judged.contains(id))
}

/// One sentence for each reason why some claims are not made.
fn not_claimed(report: &Report, wording: Wording) -> Vec<String> {
    let mut reasons: BTreeMap<Exemption, Vec<Claim>> = BTreeMap::new();
    for claim in Claim::ALL.into_iter().filter(|claim| report.grade(*claim).is_none()) {
        if let Some(exemption) = report.findings.exemption(claim) {
            reasons.entry(exemption).or_default().push(claim);
        }
    }
    let sentence = |(exemption, excused): (Exemption, Vec<Claim>)| {
        let why = match exemption {
            Exemption::OpenSeason => "forecasts were not sealed from everybody",
            Exemption::Retrospective => "there are questions about the past",
            Exemption::NoDeadline => "an item names no release",
            Exemption::Unrecorded => "the files keep no record of it",
            Exemption::NotYetDue if report.kind == Kind::Arena && excused == [Claim::Scored] => {
                "there is no published score to check"
            }
            Exemption::NotYetDue => "nothing has come that far yet",
            Exemption::Annulled => "the questions were annulled",
        };
        format!(
            "Not claimed, since {why}: {}.",
            claims(report, wording, |claim| excused.contains(&claim))
        )
    };
    reasons.into_iter().map(sentence).collect()
}

/// The notes that change how a verdict should be read.
fn remarks(report: &Report) -> Vec<String> {
    let notes = |code: Code| report.notes().filter(move |note| note.code == code);
    let mut sentences: Vec<String> = notes(Code::PollGap)
        .chain(notes(Code::FileUnstamped))
        .map(|note| describe(note, report))
        .collect();
    if let removed @ 1.. = notes(Code::StampRemoved).count() {
        sentences.push(format!(
            "Git has {} that the folder no longer has.",
            count(removed, "timestamp")
        ));
    }
    let failed = |note: &Finding| format!("A source of block headers failed: {}.", note.message);
    sentences.extend(notes(Code::HeaderSourceFailed).map(failed));
    sentences.extend((report.resumed > 0).then(|| {
        let records = count(report.resumed, "record");
        format!(
            "An earlier audit stands in for the first {records}, whose files were not read again."
        )
    }));
    let amended: Vec<&Finding> = notes(Code::RulesAmended).collect();
    match amended[..] {
        [] => {}
        [note] => sentences.push(format!("{}.", capitalised(&excerpt(&note.message, 300)))),
        _ => sentences.push(format!("The rules were amended {} times.", amended.len())),
    }
    // A key or a release that is misspelled would have mattered, so those get a sentence of their own.
    let (named_ones, others): (Vec<_>, Vec<_>) = notes(Code::PolicyUnused)
        .partition(|note| note.question.is_some() || note.entrant.is_some());
    let unused =
        |notes: Vec<&Finding>| names(notes.iter().map(|note| note.message.clone()), "thing");
    sentences.extend(unused(named_ones).map(|unused| {
        format!("Your policy gives {unused}, which matched no forecast here. If it should have, check it for a typo.")
    }));
    sentences.extend(
        unused(others).map(|unused| format!("You supplied {unused}, which played no part.")),
    );
    sentences
}

/// `a and b`, or `12 questions` where there are too many to name.
fn names(all: impl Iterator<Item = String>, noun: &str) -> Option<String> {
    let distinct: BTreeSet<String> = all.collect();
    match distinct.len() {
        0 => None,
        1..=MAX_NAMES => Some(listed(&Vec::from_iter(distinct))),
        many => Some(count(many, noun)),
    }
}

/// An id as it is. A personal ledger's question is any text, and is quoted.
fn named(name: &str) -> String {
    let short = excerpt(name, 96);
    if short.contains(' ') { format!("\"{short}\"") } else { short }
}

fn claims(report: &Report, wording: Wording, chosen: impl Fn(Claim) -> bool) -> String {
    let names = Claim::ALL.into_iter().filter(|claim| chosen(*claim)).map(|claim| match wording {
        Wording::Terms => claim.to_string(),
        Wording::Plain => format!("that {}", super::statement(report, claim)),
    });
    listed(&names.collect::<Vec<_>>())
}

fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// A path or an id at the start stays as it is.
fn capitalised(text: &str) -> String {
    if !text.split(' ').next().is_some_and(|word| word.chars().all(char::is_alphabetic)) {
        return text.into();
    }
    with_capital(text)
}
