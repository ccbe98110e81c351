//! Honest ledgers: each kind of season, and each feature that a season may do without.

use super::{
    Recipe,
    Shows::*,
    forge::*,
    scenario::{Step::*, *},
};
use crate::{
    Code::*,
    model::{Distribution, Forecast, Hash, Quantiles},
    record::{KeyChange, Takedown},
    tests::season::key,
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "honest-scheduled": Proven, "A sealed season on a scheduled release proves all eight claims.",
        scheduled();
    "honest-unsealed": Proven, "A season of signed plaintext makes no claim to be blind.",
        unsealed();
    "honest-market": Attested(EventTimeAttested), "The time at which a market was decided is the operator's word.",
        market();
    "honest-judged": Attested(AnswerAttested), "A panel's signed votes resolve the question.",
        judged();
    "honest-retrospective": Attested(AnswerAttested), "A season about the past makes no claim to be timely.",
        retrospective();
    "honest-profile": Proven, "A profile of two cells is scored by the energy score.",
        profile();
    "honest-ranking": Proven, "A ranking is scored by its overlap with the answer.",
        ranking();
    "honest-threshold": Proven, "A threshold turns the source's number into yes.",
        scheduled().rules("derived = []").asking("yes_from = 42");
    "honest-quantiles": Proven, "An entrant replaces her forecast with quantiles, and the later one counts.",
        scheduled().through(File).file("ada", 2, quartiles());
    "honest-baselines": Proven, "Every baseline is derived from the frozen history.",
        scheduled().rules(&format!("derived = {:?}", crate::score::baseline::Baseline::ALL.map(|each| each.name())));
    "honest-team": Proven, "A team competes with the forecast of its first member.",
        scheduled().rules("teams.duo = ['bob', 'cy']").through(Start).register("cy").through(File).file("cy", 1, guess(43.0));
    "honest-imputation": Attested(EventTimeAttested), "An entrant on the roster files nothing, and a forecast is imputed.",
        market().rules("missing = 'impute-v1'\nroster = ['ada', 'bob', 'cy']").through(Start).register("cy");
    "honest-void-forecast": Note(ForecastVoid), "A ciphertext does not hold what its entrant committed to, and she gets the penalty.",
        two_faced();
    "honest-house-entrant": Attested(OperatorSigned), "The operator holds the key of one entrant.",
        scheduled().through(Start).register("house").through(File).file("house", 1, guess(42.0));
    "honest-spilled-record": Proven, "The question is too large for an entry, so its body is an object.",
        spilled();
    "honest-two-bundles": Proven, "The season runs across the end of the first 256 entries.",
        two_bundles();
    "honest-log-key-rotation": Proven, "The log's key hands over to a new one in mid-season, and the first is pinned.",
        scheduled().through(File).write(|ledger| ledger.rotate_key(key("second log key")));
    "honest-entrant-key-rotation": Proven, "A pinned entrant signs over to a new key, and files with it.",
        rotated().finish().policy(&pin("ada", "ada"));
    "honest-entrant-key-reissued": Attested(OperatorSigned), "An entrant files with a key that the operator issued after revoking hers.",
        reissued();
    "honest-amendment": Unproven(QuestionAmended), "The release is postponed, and the auditor has not accepted that.",
        postponed();
    "honest-amendment-accepted": Proven, "The release is postponed, and the policy accepts that record.",
        postponed().accepting_by_hash("amendment");
    "honest-takedown": Unproven(SnapshotWithheld), "The body with the answer was taken down.",
        scheduled().through(Score).take_down();
    "honest-takedown-supplied": Proven, "The body with the answer was taken down, and the auditor has a copy.",
        scheduled().through(Score).take_down().finish().with_withheld(RELEASE);
    "honest-second-observer": Note(ObserversAgree), "An independent observer saw the same release.",
        scheduled().through(Release).observe(RELEASE);
    "honest-revised-answer": Note(AnswerRevised), "The source revises the answer, and the first release stands.",
        scheduled().through(Score).at("2026-01-12T09:00Z").poll("level", REVISION);
    "honest-unreadable-page": Note(ExtractionFailed), "One poll gets a page that the extractor cannot read.",
        scheduled().through(Open).poll("level", "<html>Back soon</html>");
    "honest-no-release": Proven, "A poll after the deadline still lacks the answer, which annuls the question.",
        scheduled().skip(&[Release]).through(Open).at("2026-01-16T14:05Z").poll("level", HISTORY);
    "honest-annulment": Attested(AnnulmentDiscretionary), "The operator annuls for a reason that the rules allow.",
        scheduled().through(Open).annul("ambiguous");
    "honest-answer-from-file": Attested(SnapshotNotLive), "The answer was captured from a file, and not fetched.",
        scheduled().skip(&[Release]).through(Open).at("2026-01-09T14:05Z").poll_from_file("level", RELEASE);
    "honest-pending": Proven, "The forecasts are locked and anchored, and nothing else is due yet.",
        scheduled().through(Anchor).so_far().audited_at("2026-01-08T09:00Z");
    "honest-archive": Proven, "An archive with no season stamps its first releases.",
        archive().at("2026-01-09T14:05Z").poll("level", RELEASE).take(Anchor);
    "honest-archive-observed": Note(ObserversAgree), "An independent observer agrees with an archive.",
        archive().observe(HISTORY).take(Anchor);
    "honest-archive-private": Unproven(SnapshotWithheld), "An archive keeps its source's bodies private.",
        bare().define(level("private = true")).poll("level", HISTORY).take(Anchor);
    "honest-personal": Attested(NotWitnessed), "A personal ledger stamps an item before its release, and reveals it.",
        revealed();
    "honest-empty": Unproven(LedgerEmpty), "A ledger with only its first record verifies nothing.",
        bare();
};

/// A policy that pins the key named `signer` for `entrant`.
pub(super) fn pin(entrant: &str, signer: &str) -> String {
    format!("entrants.{entrant} = '{}'", key(signer).public())
}

pub(super) fn revealed() -> Scenario {
    personal().take(Anchor).at("2026-01-10T09:00Z").reveal(1)
}

pub(super) fn postponed() -> Scenario {
    scheduled().through(Open).postpone("2026-01-09T14:03Z")
}

pub(super) fn spilled() -> Scenario {
    scheduled().asking(&format!("tags.padding = '{}'", "x".repeat(66_000)))
}

/// The submissions are in the first bundle, and the scores in the second.
pub(super) fn two_bundles() -> Scenario {
    scheduled().through(Anchor).write(|ledger| {
        (ledger.next()..256).try_for_each(|index| {
            ledger
                .append(Takedown { body: Hash::of(&index.to_be_bytes()), reason: "filler".into() })
        })
    })
}

/// ada's last forecast commits to 44, and its ciphertext holds 10.
pub(super) fn two_faced() -> Scenario {
    scheduled().through(File).log(|scenario| {
        let committed = submission(&scenario.ledger, Q, "ada", 2, guess(44.0));
        resealed(&scenario.ledger, committed, guess(10.0), 0)
    })
}

pub(super) fn rotated() -> Scenario {
    scheduled()
        .through(File)
        .log(|scenario| rotation(&scenario.ledger, "ada", "ada's second key", "ada"))
        .file_signed_by("ada's second key", "ada", 2, guess(43.5))
}

/// The operator revokes ada's key and issues another, which signs her last forecast.
pub(super) fn reissued() -> Scenario {
    scheduled()
        .through(File)
        .log(|_| revocation("ada"))
        .log(|_| KeyChange { key: Some(key("issued").public()), ..revocation("ada") })
        .file_signed_by("issued", "ada", 2, guess(60.0))
}

fn quartiles() -> Forecast {
    let levels = Quantiles::new([(0.25, 42.0), (0.5, 43.5), (0.75, 44.0)]).unwrap();
    Forecast::Number(Distribution::Quantiles(levels))
}

fn profile() -> Scenario {
    let cells = "cells = { east.where.part = 'east', west.where.part = 'west' }";
    let forecast = |east, west| {
        let cell = |name: &str, mean| (name.to_owned(), Distribution::normal(mean, 1.0));
        Forecast::Profile([cell("east", east), cell("west", west)].into_iter().collect())
    };
    in_parts(scheduled(), cells, [forecast(5.0, 3.0), forecast(2.0, 2.0)])
}

fn ranking() -> Scenario {
    let forecast = |items: [&str; 2]| Forecast::Ranking(items.map(String::from).into());
    let forecasts = [forecast(["east", "west"]), forecast(["north", "east"])];
    in_parts(scheduled().asking("length = 2"), "ranking = { item = 'part', top = 2 }", forecasts)
}

/// A week on a source with three rows for each day, which `selection` makes one answer of.
fn in_parts(scenario: Scenario, selection: &str, [ada, bob]: [Forecast; 2]) -> Scenario {
    let extract =
        format!("[extract]\nformat = 'csv'\nperiod = 'date'\nvalue = 'value'\n{selection}");
    let page = |day: &str, east: u8| {
        format!("date,part,value\n{day},east,{east}\n{day},west,4\n{day},north,1\n")
    };
    scenario
        .skip(&[Watch, File, Release])
        .through(Start)
        .define(level(&extract))
        .poll("level", &page("2026-01-02", 3))
        .through(Ask)
        .file("ada", 1, ada)
        .file("bob", 1, bob)
        .through(Open)
        .at("2026-01-09T14:05Z")
        .poll("level", &page("2026-01-09", 6))
}
