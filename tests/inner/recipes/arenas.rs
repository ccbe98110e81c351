//! Made-up files of the arenas that publish no hashes or signatures.

use super::{Recipe, Shows::*, vector::Vector};
use crate::{
    Code::*,
    tests::arenas::{forecastbench::bench, hub::hub},
};

const HUB_SCORES: &str = "arena/published/scores-06.csv";
const BENCH_BOARD: &str = "arena/published/leaderboard.2025-09-05.csv";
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
