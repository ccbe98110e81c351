//! `board` on a generated hub, against a Polars script that only takes each model's mean WIS.

use std::{collections::BTreeMap, fmt::Write, fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use chrono::{Days, NaiveDate};
use serde_json::{Value, json};

use crate::measure::{self, Cost, Finished, Target, row};

const MODELS: u32 = 20;
const PLACES: u32 = 53;
const HORIZONS: u32 = 4;
/// With 23 levels, these make 8.0 million rows.
const ROUNDS: u32 = 82;
const TURNS: usize = 5;

pub fn board() -> Result<()> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hubs");
    for (name, rounds) in [("whole", ROUNDS), ("half", ROUNDS / 2)] {
        generate(&folder.join(name), rounds)?;
    }
    let ours = |name: &str| {
        let (succeeded, ended) =
            measure::quietly(measure::foreseal(&folder, &format!("board {name} --json")))?;
        ensure!(succeeded, "`foreseal board {name}` failed");
        Ok(ended)
    };
    let mut turns = Vec::new();
    for _ in 0..TURNS {
        let whole = ours("whole")?;
        let [streaming, eager] =
            ["streaming", "in-memory"].map(|engine| polars(&folder.join("whole"), engine));
        let (streaming, eager) = (streaming?, eager?);
        check_agreement(&whole, &streaming)?;
        turns.push([whole.cost, streaming.cost, eager.cost, ours("half")?.cost]);
    }
    let [whole, streaming, eager, half] =
        [0, 1, 2, 3].map(|which| Cost::median(turns.iter().map(|turn| turn[which]).collect()));
    row("board, 8 million rows, against Polars", whole, eager, Target::AtMost(0.5));
    row("the same, against its streaming engine", whole, streaming, Target::AtMost(0.5));
    row("the same, against half the rows", whole, half, Target::AtMost(2.2));
    let peak = format!("{} MB", ours("whole")?.peak_bytes / 1_000_000);
    measure::line(["its peak memory", &peak, "", ""], "");
    Ok(())
}

fn polars(hub: &Path, engine: &str) -> Result<Finished> {
    let mut python = Command::new(std::env::var_os("FORESEAL_PYTHON").unwrap_or("python3".into()));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/hub_polars.py")).arg(hub).arg(engine);
    let (succeeded, ended) = measure::quietly(python)?;
    ensure!(
        succeeded,
        "FORESEAL_PYTHON must name a Python with benches/requirements.txt installed"
    );
    Ok(ended)
}

fn check_agreement(ours: &Finished, theirs: &Finished) -> Result<()> {
    let rows: Vec<Value> = serde_json::from_str(&ours.output)?;
    let means: BTreeMap<String, f64> = serde_json::from_str(&theirs.output)?;
    ensure!(rows.len() == means.len(), "the boards have different models");
    for row in rows {
        let (model, wis) =
            row["entrant"].as_str().zip(row["wis"].as_f64()).context("a row has no WIS")?;
        let agrees = means.get(model).is_some_and(|mean| (mean - wis).abs() < 1e-9 * wis);
        ensure!(agrees, "Polars has another WIS than {wis} for {model}");
    }
    Ok(())
}

/// Like the CDC's hubs: half of the models write every digit, and every third quotes its text as R does.
fn generate(hub: &Path, rounds: u32) -> Result<()> {
    let tasks_file = hub.join("hub-config/tasks.json");
    if tasks_file.exists() {
        return Ok(());
    }
    let middle = (1..20).map(|step| f64::from(step) / 20.0);
    let levels: Vec<f64> = [0.01, 0.025].into_iter().chain(middle).chain([0.975, 0.99]).collect();
    let first = NaiveDate::from_ymd_opt(2024, 11, 23).context("no such day")?;
    let weeks: Vec<String> = (0..rounds + HORIZONS)
        .map(|week| (first + Days::new(7 * u64::from(week))).to_string())
        .collect();
    let truth =
        |place: u32, week: u32| f64::from(40 * (place + 1)) * (1.5 + f64::from(week + place).sin());
    for (model, round) in (0..MODELS).flat_map(|model| (0..rounds).map(move |round| (model, round)))
    {
        let mut text = String::from(
            "reference_date,target,horizon,target_end_date,location,output_type,output_type_id,value\n",
        );
        let quote = if model % 3 == 0 { "\"" } else { "" };
        for (place, horizon) in
            (0..PLACES).flat_map(|place| (0..HORIZONS).map(move |horizon| (place, horizon)))
        {
            let (start, end) = (&weeks[round as usize], &weeks[(round + horizon) as usize]);
            let task = format!(
                "{start},{quote}wk inc hosp{quote},{horizon},{end},{quote}{place:02}{quote},{quote}quantile{quote}"
            );
            let miss =
                0.02 * f64::from(model + 1) * f64::from(model * round + place + horizon).cos();
            for level in &levels {
                let value = truth(place, round + horizon) * (1.0 + miss) * (0.5 + level);
                let value = if model % 2 == 0 { value } else { (value * 10.0).round() / 10.0 };
                writeln!(text, "{task},{level},{value}")?;
            }
        }
        write(
            &hub.join(format!(
                "model-output/team{model}-m/{}-team{model}-m.csv",
                weeks[round as usize]
            )),
            &text,
        )?;
    }
    let mut oracle = String::from("target,location,target_end_date,oracle_value\n");
    for (week, day) in (0..).zip(&weeks) {
        (0..PLACES).try_for_each(|place| {
            writeln!(oracle, "wk inc hosp,{place:02},{day},{:.0}", truth(place, week))
        })?;
    }
    write(&hub.join("target-data/oracle-output.csv"), &oracle)?;
    let group = json!({
        "task_ids": {
            "reference_date": {"optional": weeks},
            "target": {"optional": ["wk inc hosp"]},
            "horizon": {"optional": Vec::from_iter(0..HORIZONS)},
            "location": {"optional": Vec::from_iter((0..PLACES).map(|place| format!("{place:02}")))},
            "target_end_date": {"optional": weeks},
        },
        "output_type": {"quantile": {"output_type_id": {"required": levels}}},
    });
    let round = json!({"round_id_from_variable": true, "round_id": "reference_date", "model_tasks": [group]});
    // Last, since it marks the hub as whole.
    write(&tasks_file, &json!({"rounds": [round]}).to_string())
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().context("no folder")?)?;
    Ok(fs::write(path, text)?)
}
