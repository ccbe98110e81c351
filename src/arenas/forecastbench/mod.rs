//! ForecastBench's rounds, scored as its board was until September 2025.

mod deadlines;
mod edits;
pub(super) mod files;

use std::collections::{BTreeMap, BTreeSet};

use self::files::{Forecasts, Key, Published, Resolution, Resolutions, Round};
use super::unsigned::{Arena, Timing, board, compare_cell, unreadable};
use crate::{
    arenas::{FileError, Tree, history::History},
    board::{Name, Pool, Style, Weight},
    evidence::{Annulment, Case, Code, Entry, Role},
    grade::{
        Findings,
        scored::{Cell, Digits},
    },
    inquiry::{Options, Report},
    model::{Answer, Date, Forecast, Number, Shape},
    score::Rule,
};

const ARENA: &str = "ForecastBench";
const CONSTANTS: [(&str, f64); 3] = [("Always 0", 0.0), ("Always 0.5", 0.5), ("Always 1", 1.0)];
/// Resolution rows times forecast sets, which imputation fills.
const MAX_ANSWERS: usize = 1_500_000;

struct Rounds {
    rounds: BTreeMap<Date, Round>,
    /// The models' names that more than one organization uses.
    shared: BTreeSet<String>,
}

pub(super) fn audit(
    tree: &Tree,
    options: &Options,
    report: &mut Report,
) -> Result<Arena, FileError> {
    let (rounds, errors) = files::rounds(tree);
    let doubt = unreadable(errors, &mut report.findings);
    let size = |round: &Round| {
        let rows: usize = round.resolutions.iter().map(|set| set.rows.len()).max().unwrap_or(0);
        rows * (round.forecasts.len() + 10)
    };
    if rounds.values().map(size).sum::<usize>() > MAX_ANSWERS {
        return Err(FileError::new(ARENA, "the sets are past the limit of 1,500,000 forecasts"));
    }
    let sets = rounds.values().flat_map(|round| &round.forecasts);
    let names = sets.map(|set| (set.model.as_str(), set.organization.as_str()));
    let names: BTreeSet<_> = names.chain(CONSTANTS.map(|(name, _)| (name, ARENA))).collect();
    let pairs = names.iter().zip(names.iter().skip(1));
    let shared = pairs.filter(|(a, b)| a.0 == b.0).map(|(a, _)| a.0.to_owned()).collect();
    let (all, mut cases) = (Rounds { rounds, shared }, Vec::new());
    for (&due, round) in &all.rounds {
        for set in round.forecasts.iter().filter(|set| !set.dropped.is_empty()) {
            let message = format!(
                "in the round of {due}, rows dropped: {}; {}",
                set.dropped.len(),
                set.dropped[0]
            );
            report
                .findings
                .add(Code::ForecastVoid.note(message).by(&all.name(&set.organization, &set.model)));
        }
        let Some((first, last)) = round.resolutions.first().zip(round.resolutions.last()) else {
            continue;
        };
        cases.extend(all.cases(due, &round.forecasts, [first, last], &mut report.findings));
        round
            .resolutions
            .windows(2)
            .for_each(|pair| changes(due, &pair[0], &pair[1], &mut report.findings));
    }
    for path in tree.paths("").filter(|path| files::is_board(path)) {
        match files::board(tree, path) {
            Ok((_, rows)) if rows.is_empty() => {
                report.findings.add(Code::LossUnchecked.unproven(format!(
                    "{path} is published and was not checked: it is not a board of mean Brier \
                     scores, and the difficulty-adjusted board is out of scope"
                )))
            }
            Ok((day, rows)) => all.compare(path, day, &rows, doubt, report),
            Err(error) => _ = unreadable([error], &mut report.findings),
        }
    }
    let mut arena = Arena::of(ARENA, Style::MeanOfMeans, cases);
    match tree.history(options.now) {
        Ok(history) => all.add_history(tree, &history, options, &mut arena, report),
        Err(why) => arena.timing = Timing::without(&why),
    }
    Ok(arena)
}

impl Rounds {
    /// Dates the forecast sets, and looks for outcomes that were changed.
    fn add_history(
        &self,
        tree: &Tree,
        history: &History,
        options: &Options,
        arena: &mut Arena,
        report: &mut Report,
    ) {
        let grace = options.arena.grace();
        let mut filings = Vec::new();
        let mut at_deadline = BTreeMap::new();
        for (&due, round) in &self.rounds {
            let mut sets = Vec::new();
            for set in &round.forecasts {
                let (filing, then) = deadlines::date(tree, history, (due, round), set, grace);
                filings.push((self.name(&set.organization, &set.model), filing));
                sets.extend(then);
            }
            let resolutions = round.resolutions.first().zip(round.resolutions.last());
            if let Some((first, last)) = resolutions.filter(|_| options.rescoring.at_deadline) {
                let cases = self.cases(due, &sets, [first, last], &mut Findings::default());
                at_deadline.extend(cases.into_iter().map(|case| (case.id.clone(), Box::new(case))));
            }
        }
        arena.cases.iter_mut().for_each(|case| case.rescored = at_deadline.remove(&case.id));
        arena.season.is_dated = !filings.is_empty();
        arena.timing = Timing::Commits { filings, undated: None, zone: "UTC".into(), grace };
        if !options.figures_only {
            let (findings, versions) = edits::find(history, &self.rounds);
            report.findings.add_all(findings);
            report.count(["version of a resolution set", "versions of resolution sets"], versions);
        }
    }

    fn name(&self, organization: &str, model: &str) -> Name {
        let plain = organization == ARENA || !self.shared.contains(model);
        if plain { model.into() } else { format!("{model} ({organization})").into() }
    }

    /// A round with these forecast sets, scored on its `first` resolution set and revised by its `last`.
    fn cases(
        &self,
        due: Date,
        sets: &[Forecasts],
        [first, last]: [&Resolutions; 2],
        findings: &mut Findings,
    ) -> Vec<Case> {
        let round = &self.rounds[&due];
        let asked = |set: &Forecasts, key: &Key| {
            round
                .questions
                .get(&set.question_set)
                .is_none_or(|asked| asked.contains_key(&key.undated()))
        };
        let keys = first.rows.keys().chain(last.rows.keys());
        let keys = keys.filter(|key| round.forecasts.iter().any(|set| asked(set, key)));
        let mut cases: BTreeMap<&Key, Case> = keys
            .map(|key| (key, case(due, round, key, [first, last].map(|set| set.rows.get(key)))))
            .collect();
        for set in sets {
            let name = self.name(&set.organization, &set.model);
            // Imputed and all scored questions, among dataset questions and among markets.
            let mut counts = [(0, 0); 2];
            for (key, _) in
                cases.iter().filter(|(key, case)| case.answer.is_some() && asked(set, key))
            {
                let (imputed, all) = &mut counts[usize::from(key.is_market())];
                (*imputed, *all) = (*imputed + usize::from(!set.rows.contains_key(key)), *all + 1);
            }
            let over = counts
                .into_iter()
                .zip(["dataset questions", "markets"])
                .find(|(c, _)| 20 * c.0 > c.1);
            if let Some(((imputed, all), kind)) = over {
                let message = format!(
                    "it stays off the board for {due}: {imputed} of {all} {kind} are imputed, over 5%"
                );
                findings.add(Code::ForecastVoid.note(message).by(&name));
            }
            let role = if over.is_some() { Role::Unscored } else { Role::Entrant };
            for (key, case) in cases.iter_mut().filter(|(key, _)| asked(set, key)) {
                let given = set.rows.get(*key).copied();
                let forecast = given.or(Number::new(0.5)).map(Forecast::Probability);
                case.entries.push(Entry {
                    imputed: given.is_none(),
                    ..Entry::new(name.clone(), role, forecast)
                });
            }
        }
        for case in cases.values_mut() {
            for (name, p) in CONSTANTS {
                if case.entry(name).is_none() {
                    case.entries.push(Entry::new(
                        name,
                        Role::Derived,
                        Number::new(p).map(Forecast::Probability),
                    ));
                }
            }
            case.score();
        }
        cases.into_values().collect()
    }

    /// Resolution sets are rewritten in place, so a board is held only against those of its day.
    fn compare(
        &self,
        path: &str,
        day: Option<Date>,
        rows: &[Published],
        doubt: Option<&str>,
        report: &mut Report,
    ) {
        let mut cases = Vec::new();
        for (&due, round) in &self.rounds {
            if let Some(set) = round.resolutions.iter().find(|set| day.is_some() && set.day == day)
            {
                cases.extend(self.cases(
                    due,
                    &round.forecasts,
                    [set, set],
                    &mut Findings::default(),
                ));
            }
        }
        if cases.is_empty() {
            let message =
                format!("{path}: no forecasts have a resolution set of the day in its name");
            return report.findings.add(Code::LossUnchecked.unproven(message));
        }
        let derived = board(Style::MeanOfMeans, &cases);
        for row in rows {
            let entrant = &self.name(&row.organization, &row.model);
            let scored =
                |case: &&Case| case.entry(entrant).is_some_and(|entry| entry.loss.is_some());
            let own: Vec<&Case> = cases.iter().filter(scored).collect();
            if own.is_empty() {
                let message = format!(
                    "{path}: its row rests on a forecast set that is not here, or not scored"
                );
                report.findings.add(Code::AnswersMissing.unproven(message).by(entrant));
                continue;
            }
            let is_theirs =
                |set: &Forecasts| set.organization == row.organization && set.model == row.model;
            let known = row.organization == ARENA
                || self.rounds.values().flat_map(|r| &r.forecasts).any(is_theirs);
            for &(column, count, published) in &row.cells {
                let ours = own.iter().filter(|case| counts_in(column, case)).count();
                let doubt = doubt
                    .or((count != Some(ours)).then_some("it is over another number of questions"))
                    .or((!known).then_some("the forecast set is another organization's"));
                let derived = derived.value(entrant, column).unwrap_or(f64::NAN);
                let cell = Cell {
                    place: path,
                    entrant,
                    column,
                    published,
                    derived,
                    digits: Digits::Rounded,
                };
                compare_cell(&cell, doubt, report);
            }
        }
    }
}

fn counts_in(column: &str, case: &Case) -> bool {
    let (market, open) =
        (case.rule == Some(Rule::MarketBrier), matches!(case.answer, Some(Answer::Number(_))));
    match column {
        "dataset" => !market,
        "market" => market,
        "market_resolved" => market && !open,
        "market_open" => open,
        "overall_resolved" => !open,
        _ => true,
    }
}

fn case(due: Date, round: &Round, key: &Key, rows: [Option<&Resolution>; 2]) -> Case {
    let [first, last] = rows.map(|row| answer(due, key, row?));
    let kind = if key.is_market() { "market" } else { "dataset" };
    let horizon = key.date.map(|date| ("horizon", date.since(due).to_string()));
    let tags = [("source", key.source.into()), ("type", kind.into()), ("round", due.to_string())];
    let nullified = first.is_none() && last.is_none() && rows[0].is_some_and(|row| row.resolved);
    let reason = "it resolved by the due date, or to neither 0 nor 1".into();
    Case {
        text: round
            .questions
            .values()
            .find_map(|set| set.get(&key.undated()))
            .cloned()
            .unwrap_or_default(),
        tags: tags.into_iter().chain(horizon).map(|(name, value)| (name.into(), value)).collect(),
        lock: Some(due.start()),
        resolved: rows[0].or(rows[1]).map(|row| row.date.start()),
        rule: Some(if key.is_market() { Rule::MarketBrier } else { Rule::Brier }),
        weight: Weight { pool: Pool { axis: kind.into(), ..Pool::default() }, ..Weight::default() },
        withdrawn: first.is_some() && last.is_none(),
        revised: last.filter(|last| first.as_ref() != Some(last)),
        answer: first,
        annulled: nullified.then_some(Annulment { reason, discretionary: false }),
        reference: round.prices.get(key).copied().map(Forecast::Probability),
        ..Case::new(id(due, key), "", Shape::Binary)
    }
}

/// An open market is scored against its price.
fn answer(due: Date, key: &Key, row: &Resolution) -> Option<Answer> {
    match (row.resolved, row.value?) {
        (true, _) if key.is_market() && row.date <= due => None,
        (true, y @ (0.0 | 1.0)) => Some(Answer::Binary(y == 1.0)),
        (false, price @ 0.0..=1.0) if key.is_market() => Number::new(price).map(Answer::Number),
        _ => None,
    }
}

/// Reports outcomes that flipped from one resolution set to the next, and rows that went.
fn changes(due: Date, before: &Resolutions, after: &Resolutions, findings: &mut Findings) {
    for (key, old) in &before.rows {
        let Some(was) = answer(due, key, old) else { continue };
        let (from, to) = (&before.path, &after.path);
        let finding = match (&was, after.rows.get(key).and_then(|new| answer(due, key, new))) {
            (Answer::Binary(_), Some(now)) if now != was => Code::AnswerEdited
                .unproven(format!("the outcome is {was} in {from}, and {now} in {to}")),
            (_, None) => Code::RoundVoided.note(format!("it is scored in {from}, and not in {to}")),
            _ => continue,
        };
        findings.add(finding.on(&id(due, key)));
    }
}

fn id(due: Date, key: &Key) -> String {
    let date = key.date.map_or_else(String::new, |date| format!("/{date}"));
    format!("{due}/{}/{}{date}", key.source, key.id)
}
