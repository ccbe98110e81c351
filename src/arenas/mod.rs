//! Other arenas' layouts: telling them apart, listing their files, and parsing those.

pub(crate) mod forecastbench;
pub(crate) mod hub;
pub(crate) mod losses;
#[path = "table/parquet.rs"]
mod parquet;
pub(crate) mod probabilities;
pub(crate) mod societybench;
pub(crate) mod ssa;
mod tree;
mod unsigned;

use std::path::Path;

pub(crate) use tree::{FileError, Tree};

use crate::{
    grade::scored::Figure,
    input::{InputError, Table},
    inquiry::{Context, Report},
    model::Date,
    store::{Folder, ReadError},
};

/// The most entrants in one arena, since some figures are held for each pair of them.
const MAX_ENTRANTS: usize = 1_000;
const MAX_QUESTIONS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Ssa,
    Hub,
    ForecastBench,
    SocietyBench,
    Probabilities,
}

/// Audits a foreign arena as the season `name`. `earlier` are its previous imports, oldest first.
pub(crate) fn audit(
    name: &str,
    tree: &Tree,
    earlier: &[(u64, Tree)],
    context: &Context,
    report: &mut Report,
) -> Result<(), FileError> {
    let arena = match tree.layout {
        Layout::Ssa => return ssa::audit(name, tree, earlier, context, report),
        Layout::Hub => hub::audit::audit(tree, report)?,
        Layout::ForecastBench => forecastbench::audit(tree, report)?,
        Layout::SocietyBench => societybench::audit(tree, context.options, report)?,
        Layout::Probabilities => probabilities::audit(tree, report)?,
    };
    arena.enter(name, tree, context.options, report);
    Ok(())
}

impl Layout {
    const ALL: [Self; 5] =
        [Self::Ssa, Self::Hub, Self::ForecastBench, Self::SocietyBench, Self::Probabilities];

    /// The name in `import` records.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ssa => "ssa",
            Self::Hub => "hubverse",
            Self::ForecastBench => "forecastbench",
            Self::SocietyBench => "societybench",
            Self::Probabilities => "probabilities",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|layout| layout.name() == name)
    }

    /// The layout of a folder or a file, by its content.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let holds = |layout: Self, mark: fn(&str) -> bool| {
            let paths = Folder::open(path).ok().and_then(|folder| layout.files(&folder).ok());
            paths.is_some_and(|paths| paths.iter().any(|path| mark(path)))
        };
        Self::ALL.into_iter().find(|&layout| match layout {
            Self::Ssa => path.join(ssa::QUESTIONS).symlink_metadata().is_ok(),
            Self::Hub => path.join(hub::OUTPUT).is_dir(),
            Self::ForecastBench => holds(layout, |path| path.contains("resolution_set")),
            Self::SocietyBench => holds(layout, |path| societybench::files::place(path).is_some()),
            Self::Probabilities => path.is_file(),
        })
    }

    /// The files that an audit reads, and so those that an import keeps.
    fn files(self, folder: &Folder) -> Result<Vec<String>, ReadError> {
        match self {
            Self::Ssa => ssa::files(folder),
            Self::Hub => hub::files(folder),
            Self::ForecastBench => forecastbench::files::list(folder),
            Self::SocietyBench => societybench::files::list(folder),
            Self::Probabilities => Ok(Vec::new()),
        }
    }
}

/// Reads a listed CSV or Parquet file, and names the file in any error of `parse`.
fn table<T>(
    tree: &Tree,
    path: &str,
    required: &[&[&str]],
    parse: impl FnOnce(&Table) -> Result<T, InputError>,
) -> Result<T, FileError> {
    let bytes = tree.read(path)?.ok_or_else(|| FileError::new(path, "it is not there"))?;
    let table = if bytes.starts_with(parquet::MAGIC) && !path.ends_with(".csv") {
        parquet::read(bytes).and_then(|grid| Table::new(grid, required))
    } else {
        crate::input::warn_unless_unicode(&path, &bytes);
        Table::read(&bytes, required)
    };
    table.and_then(|table| parse(&table)).map_err(|error| FileError::new(path, error))
}

/// The limits of a plain table.
fn check_size(entrants: usize, questions: usize) -> Result<(), String> {
    if entrants > MAX_ENTRANTS || questions > MAX_QUESTIONS {
        return Err(format!(
            "past the limit of {MAX_ENTRANTS} entrants or {MAX_QUESTIONS} questions"
        ));
    }
    Ok(())
}

/// The last day, written like 2026-01-31, in a file's name.
fn day_in_name(path: &str) -> Option<Date> {
    let name = path.rsplit('/').next()?;
    (0..name.len()).rev().find_map(|at| name.get(at..at + 10)?.parse().ok())
}
