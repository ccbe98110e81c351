//! Other arenas, each in a folder that reads its files and gathers its facts. This file tells their
//! layouts apart.

mod forecastbench;
pub(crate) mod history;
mod hub;
pub(crate) mod losses;
mod probabilities;
pub(crate) mod societybench;
pub(crate) mod ssa;
pub(crate) mod stamped;
mod table;
mod tree;
mod unsigned;

use std::path::Path;

use tree::Listing;
pub(crate) use tree::{FileError, Tree};

use crate::{
    inquiry::{Context, Report},
    model::Date,
    store::{Folder, ReadError},
};

/// The largest table that is read from a folder or from git. GitHub takes none over 100 MiB.
const MAX_FILE: u64 = 1 << 30;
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
        Layout::Hub => hub::audit(tree, context.options, report)?,
        Layout::ForecastBench => forecastbench::audit(tree, context.options, report)?,
        Layout::SocietyBench => societybench::audit(tree, context.options, report)?,
        Layout::Probabilities => probabilities::audit(tree, context.options, report)?,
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
            paths.is_some_and(|paths| paths.read.iter().any(|path| mark(path)))
        };
        Self::ALL.into_iter().find(|&layout| match layout {
            Self::Ssa => path.join(ssa::QUESTIONS).symlink_metadata().is_ok(),
            Self::Hub => hub::is_hub(path),
            Self::ForecastBench => holds(layout, |path| path.contains("resolution_set")),
            Self::SocietyBench => holds(layout, |path| societybench::files::place(path).is_some()),
            Self::Probabilities => path.is_file(),
        })
    }

    /// The files that an audit reads, and so those that an import keeps.
    fn files(self, folder: &Folder) -> Result<Listing, ReadError> {
        match self {
            Self::Ssa => ssa::files(folder).map(Listing::from),
            Self::Hub => hub::files(folder),
            Self::ForecastBench => forecastbench::files::list(folder).map(Listing::from),
            Self::SocietyBench => societybench::files::list(folder).map(Listing::from),
            Self::Probabilities => Ok(Listing::default()),
        }
    }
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
    let name = file_name(path);
    (0..name.len()).rev().find_map(|at| name.get(at..at + 10)?.parse().ok())
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
