//! The questions, entrants and sources of a report, each with the name that its address has.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::{
    audit::Report,
    board::Name,
    evidence::{Case, Finding, Role},
    model::{Grade, Hash, Shape},
};

/// The longest id that names a file as it is.
const MAX_STEM: usize = 100;

pub(super) struct Catalog {
    /// One for each of the report's cases.
    pub(super) questions: Vec<Question>,
    pub(super) entrants: BTreeMap<Name, Entrant>,
    /// The stem of each of the report's sources.
    pub(super) sources: Vec<String>,
    places: HashMap<String, usize>,
}

pub(super) struct Question {
    pub(super) stem: String,
    /// Places in the report's findings, the gravest first.
    findings: Vec<usize>,
}

/// An account, a team, or a forecast that a rule derives.
#[derive(Default)]
pub(super) struct Entrant {
    pub(super) stem: String,
    pub(super) is_derived: bool,
    /// Whether it is a market's price on some questions, and a pool of forecasts on others.
    pub(super) is_price: bool,
    pub(super) is_pool: bool,
    pub(super) members: Vec<Name>,
    pub(super) team: Option<Name>,
    /// A failed finding is about it, or about a question that it answered.
    pub(super) rests_on_failure: bool,
    /// In the order of the report's cases.
    pub(super) turns: Vec<Turn>,
    seasons: BTreeSet<String>,
}

/// A question that an entrant answered or skipped.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) case: usize,
    pub(super) entry: Option<usize>,
}

/// Gives out names of files that are safe on any disk and in any URL, and differ in more than case.
#[derive(Default)]
struct Stems(HashSet<String>);

impl Catalog {
    pub(super) fn new(report: &Report) -> Self {
        let mut places = HashMap::new();
        let mut stems = Stems::default();
        let mut questions = Vec::new();
        for (place, case) in report.cases.iter().enumerate() {
            places.entry(case.id.clone()).or_insert(place);
            questions.push(Question { stem: stems.of(&case.id), findings: Vec::new() });
        }
        for (at, finding) in report.findings.list().iter().enumerate() {
            if let Some(place) = finding.question.as_ref().and_then(|id| places.get(id)) {
                questions[*place].findings.push(at);
            }
        }
        let mut stems = Stems::default();
        let sources = report.sources.iter().map(|source| stems.of(&source.id)).collect();
        let mut catalog = Self { questions, entrants: entrants(report), sources, places };
        catalog.add_turns(report);
        catalog
    }

    /// The place of a question among the report's cases.
    pub(super) fn place(&self, id: &str) -> Option<usize> {
        self.places.get(id).copied()
    }

    pub(super) fn findings<'a>(&self, report: &'a Report, case: usize) -> Vec<&'a Finding> {
        let places = self.questions.get(case).into_iter().flat_map(|question| &question.findings);
        places.filter_map(|at| report.findings.list().get(*at)).collect()
    }

    /// The grade of a question's gravest finding, if that is worse than somebody's word.
    pub(super) fn flag(&self, report: &Report, case: usize) -> Option<Grade> {
        let gravest = self.findings(report, case).into_iter().map(|finding| finding.grade).min();
        gravest.filter(|grade| *grade < Grade::Attested)
    }

    fn add_turns(&mut self, report: &Report) {
        let failed = || report.findings().filter(|finding| finding.grade == Grade::Failed);
        let accused: HashSet<&str> = failed().filter_map(|each| each.entrant.as_deref()).collect();
        let of_nobody = failed().filter(|finding| finding.entrant.is_none());
        let spoilt: HashSet<&str> = of_nobody.filter_map(|each| each.question.as_deref()).collect();
        for (place, case) in report.cases.iter().enumerate() {
            let entries: HashMap<&str, usize> =
                case.entries.iter().map(|entry| &*entry.entrant).zip(0..).collect();
            let can_be_skipped = is_closed(case, report);
            for (name, entrant) in &mut self.entrants {
                let mut accounts = entrant.members.iter().chain([name]);
                let speaks = |at: &usize| {
                    entrant.members.is_empty() || case.entries[*at].role != Role::Unscored
                };
                let entry = accounts.find_map(|it| entries.get(&**it).copied().filter(speaks));
                let can_be_skipped = can_be_skipped && !entrant.is_derived;
                if entry.is_some() || (can_be_skipped && entrant.seasons.contains(&case.season)) {
                    entrant.turns.push(Turn { case: place, entry });
                }
                entrant.rests_on_failure |= entry.is_some() && spoilt.contains(&*case.id);
            }
        }
        for (name, entrant) in &mut self.entrants {
            let mut accounts = entrant.members.iter().chain([name]);
            entrant.rests_on_failure |= accounts.any(|account| accused.contains(&**account));
        }
    }
}

impl Stems {
    /// The id itself if it can be, and else what is plain in it with a hash of the whole.
    fn of(&mut self, id: &str) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let is_fit = id.len() <= MAX_STEM
            && id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(is_plain)
            && !is_device(id);
        let words: Vec<&str> = id.split(|c: char| !c.is_ascii_alphanumeric()).collect();
        let words: Vec<&str> = words.into_iter().filter(|word| !word.is_empty()).collect();
        let mut stem = id.to_owned();
        let mut attempt = 0_u32;
        while (attempt == 0 && !is_fit) || !self.0.insert(stem.to_lowercase()) {
            let hash = Hash::tagged("page", &[id.as_bytes(), &attempt.to_be_bytes()]).to_string();
            let start = format!("{:.80}-{hash:.8}", words.join("-"));
            stem = start.trim_start_matches('-').into();
            attempt += 1;
        }
        stem
    }
}

/// Windows takes these names for devices, whatever follows a dot.
fn is_device(id: &str) -> bool {
    let name = id.split('.').next().unwrap_or_default().to_lowercase();
    let is_port = name.len() == 4 && (name.starts_with("com") || name.starts_with("lpt"));
    ["con", "prn", "aux", "nul"].contains(&&*name) || (is_port && name.ends_with(char::is_numeric))
}

/// Whether it is known who answered, so that the others can be said to have skipped it.
fn is_closed(case: &Case, report: &Report) -> bool {
    let is_locked = case.lock.is_none_or(|lock| lock <= report.as_of);
    let is_entered = case.entries.iter().any(|entry| entry.role == Role::Entrant);
    is_locked && (is_entered || case.answer.is_some())
}

fn entrants(report: &Report) -> BTreeMap<Name, Entrant> {
    let mut all = BTreeMap::<Name, Entrant>::new();
    let mut enter = |name: &Name, case: &Case, change: &dyn Fn(&mut Entrant)| {
        let entrant = all.entry(name.clone()).or_default();
        if !entrant.seasons.contains(&case.season) {
            entrant.seasons.insert(case.season.clone());
        }
        change(entrant);
    };
    for case in &report.cases {
        for entry in &case.entries {
            let is_derived = entry.role == Role::Derived;
            let is_crowd = is_derived && &*entry.entrant == "crowd";
            let team = case.field.teams.iter().find(|team| team.members.contains(&entry.entrant));
            enter(&entry.entrant, case, &|entrant| {
                entrant.is_derived |= is_derived;
                entrant.is_price |= is_crowd && case.shape == Shape::Binary;
                entrant.is_pool |= is_crowd && case.shape != Shape::Binary;
                entrant.team = team.map(|team| team.name.clone()).filter(|it| *it != entry.entrant);
            });
            if let Some(team) = team {
                enter(&team.name, case, &|entrant| entrant.members.clone_from(&team.members));
            }
        }
    }
    let mut stems = Stems::default();
    all.iter_mut().for_each(|(name, entrant)| entrant.stem = stems.of(name));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_names_its_file_unless_that_would_be_unsafe_or_ambiguous() {
        let mut stems = Stems::default();
        for plain in ["bot-1", "CMU-TimeSeries", "approval_2026.01"] {
            assert_eq!(stems.of(plain), plain);
        }
        let long = "x".repeat(300);
        for odd in ["BOT-1", "bot-1", "../../x", ".", "", "a b#?%", "Con.x", "com1", "雨", &long] {
            let stem = stems.of(odd);
            assert!(stem != odd && (8..=MAX_STEM).contains(&stem.len()), "{stem}");
            assert!(stem.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'), "{stem}");
        }
        assert_eq!(stems.0.len(), 13);
    }
}
