//! Made-up files of the arenas that publish no hashes or signatures, and of timestamped folders.

use super::{Recipe, Shows::*, vector::Vector};
use crate::{
    Code::*,
    tests::arenas::{
        forecastbench::bench,
        hub::hub,
        stamped::pending,
        weekly::{self, ADMIN, ORACLE, ROUND, TASKS},
    },
};

const HUB_SCORES: &str = "arena/published/scores-06.csv";
const BENCH_BOARD: &str = "arena/published/leaderboard.2025-09-05.csv";
const ROW: &str = "row 1\n";
const TABLE: &str = "question,entrant,probability,outcome\nq,ada,0.8,1\nq,bob,0.3,1\n";

pub(super) const RECIPES: &[Recipe] = recipes! {
    "arena-hub": Unproven(NoProofs), "A forecast hub's scores follow from its files, which prove nothing.",
        copy(hub());
    "arena-hub-score-wrong": Failed(BoardWrong), "A hub's published score does not follow from its files.",
        copy(hub()).replace(HUB_SCORES, "5.333", "4.333");
    "arena-hub-forecasts-absent": Unproven(AnswersMissing), "A hub publishes a score for a model whose forecasts are absent.",
        copy(hub()).replace(HUB_SCORES, "team-a", "team-z");
    "arena-hub-quantiles-cross": Note(ForecastVoid), "A hub's forecast has a median below its lower quartile.",
        copy(hub()).replace("arena/model-output/team-a/", "0.5,10", "0.5,7");
    "arena-hub-truth-undated": Unproven(TruthUnjoined), "A hub's truth does not say which day it is of.",
        copy(hub()).file("arena/target-data/time-series.csv", "target,location,observation\ncases,06,10\n");
    "arena-hub-file-unread": Note(FileUnread), "A file among a hub's truth is in a format that is not read.",
        copy(hub()).file("arena/target-data/old.zip", "x");
    "arena-hub-in-time": Attested(CommitTime), "A hub's forecast was committed before its deadline.",
        answered();
    "arena-hub-filed-late": Unproven(FiledLate), "A hub's forecast was first committed after its answer.",
        filing(answered(), "2026-02-01", "b", 100.0);
    "arena-hub-edited-late": Unproven(EditedAfterDeadline), "A hub's forecast was changed after its answer.",
        filing(answered(), "2026-02-01", "a", 100.0);
    "arena-hub-shallow": Unproven(HistoryAbsent), "A shallow clone hides that a forecast was changed.",
        filing(answered(), "2026-02-01", "a", 100.0).input("shallow", true);
    "arena-stamped-mismatch": Failed(FileMismatch), "A file is not the one that was timestamped.",
        stamped().file("arena/a.txt", "row 2\n");
    "arena-stamped-line-endings": Unproven(FileLineEndings), "A timestamped file was saved with other line endings.",
        stamped().file("arena/a.txt", "row 1\r\n");
    "arena-stamped-absent": Unproven(FileAbsent), "A timestamp's file is not published.",
        stamped();
    "arena-stamped-and-not": Note(FileUnstamped), "One of two files has no timestamp.",
        stamped().file("arena/a.txt", ROW).file("arena/b.txt", "");
    "arena-stamped-grown": Unproven(FileChanged), "A file has grown since the commit that was timestamped.",
        Vector::empty("arena")
            .commit("2026-01-01", &[("a.txt", ROW.as_bytes()), ("a.txt.ots", &pending(ROW, None))])
            .commit("2026-01-02", &[("a.txt", b"row 1\nrow 2\n")]);
    "arena-stamped-removed": Note(StampRemoved), "A commit removed one of two timestamps.",
        Vector::empty("arena")
            .commit("2026-01-01", &[("a.txt.ots", &pending(ROW, None)), ("b.txt.ots", &pending("a miss", None))])
            .commit("2026-01-02", &[("a.txt", ROW.as_bytes())])
            .removing("b.txt.ots");
    "arena-forecastbench": Unproven(NoProofs), "A ForecastBench board follows from its files, which prove nothing.",
        copy(bench());
    "arena-forecastbench-board-wrong": Failed(BoardWrong), "A figure on a ForecastBench board does not follow from its files.",
        copy(bench()).replace(BENCH_BOARD, "0.055", "0.045");
    "arena-forecastbench-other-board": Unproven(LossUnchecked), "A ForecastBench board has figures that cannot be re-derived.",
        copy(bench()).file(BENCH_BOARD, "Model,Dataset,Market,Overall\nm,63.7,75.6,69.1\n");
    "arena-table": Unproven(NoProofs), "A table of probabilities is scored, and proves nothing.",
        Vector::empty("table.csv").file("table.csv", TABLE);
    "arena-table-ensemble-differs": Unproven(CrowdUncertain), "A table's ensemble is not the pool of its entrants.",
        Vector::empty("table.csv").file("table.csv", format!("{TABLE}q,ensemble,0.99,1\n"));
};

fn copy(folder: tempfile::TempDir) -> Vector {
    Vector::verifying("arena", folder.path())
}

/// A weekly hub in git, where `a` has filed in time and the answer has come out.
fn answered() -> Vector {
    let tasks = weekly::tasks().to_string();
    let start = [(TASKS, tasks.as_bytes()), (ADMIN.0, ADMIN.1.as_bytes())];
    let filed =
        filing(Vector::empty("arena").commit("2026-01-01", &start), "2026-01-07", "a", 50.0);
    filed.commit("2026-01-14", &[(ORACLE, weekly::truth(&[(ROUND, "US", 100.0)]).as_bytes())])
}

fn filing(hub: Vector, day: &str, model: &str, value: f64) -> Vector {
    let rows = weekly::forecasts(ROUND, &[("US", value)]);
    hub.commit(day, &[(&weekly::path(model, ROUND), rows.as_bytes())])
}

fn stamped() -> Vector {
    Vector::empty("arena").file("arena/a.txt.ots", pending(ROW, None))
}
