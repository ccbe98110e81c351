//! The readers of other arenas, and `analyze`.

mod analyze;
mod fairness;
pub(super) mod forecastbench;
mod history;
pub(super) mod hub;
mod layouts;
mod parquet;
mod probabilities;
mod real;
mod societybench;
pub(super) mod stamped;
pub(super) mod weekly;

use std::path::Path;

use tempfile::TempDir;

use crate::{
    Code, Finding, Grade, Policy, Report,
    analysis::view::View,
    audit::{Keep, Options, Target},
    board::Board,
    net::Network,
    remote,
};

fn write(folder: &TempDir, path: &str, content: impl AsRef<[u8]>) {
    let path = folder.path().join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

fn edit(folder: &TempDir, path: &str, from: &str, to: &str) {
    let text = std::fs::read_to_string(folder.path().join(path)).unwrap();
    assert!(text.contains(from), "{path} lacks {from}");
    write(folder, path, text.replacen(from, to, 1));
}

fn audit_with(path: &Path, options: Options) -> Result<Report, String> {
    let target = Target::open(path.to_str().unwrap()).map_err(|error| error.to_string())?;
    let options = Options { keep: Keep::Forecasts, ..options };
    remote::audit(&target, &Policy::default(), &options, &Network::default())
        .map_err(|e| e.to_string())
}

fn audit(path: impl AsRef<Path>) -> Report {
    audit_with(path.as_ref(), Options::default()).unwrap()
}

fn table(text: impl AsRef<[u8]>) -> Result<Report, String> {
    let folder = TempDir::new().unwrap();
    write(&folder, "table.csv", text);
    audit_with(&folder.path().join("table.csv"), Options::default())
}

fn view(tags: &[(&str, &str)], revised: bool) -> View {
    let tests: Vec<String> = tags.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let mut view =
        View { filter: crate::inquiry::Filter::parse(&tests).unwrap(), ..View::default() };
    view.what_if.revised = revised;
    view
}

fn board(report: &Report, view: &View) -> Board {
    let selection = report.select(view).unwrap();
    selection.board(&selection.heats)
}

fn found(report: &Report, code: Code) -> Vec<&Finding> {
    report.findings.list().iter().filter(|finding| finding.code == code).collect()
}

fn grades(report: &Report, code: Code) -> Vec<Grade> {
    found(report, code).iter().map(|finding| finding.grade).collect()
}

fn checked(report: &Report, what: &str) -> u64 {
    report.checked.iter().find(|(names, _)| names[1] == what).map_or(0, |(_, count)| *count)
}

#[track_caller]
fn near(ours: impl Into<Option<f64>>, expected: f64) {
    let ours = ours.into().unwrap();
    assert!((ours - expected).abs() <= 1e-12 * expected.abs().max(1.0), "{ours} is not {expected}");
}
