//! Other arenas' layouts: telling them apart, listing their files, and parsing those.

pub(crate) mod losses;
pub(crate) mod ssa;
mod tree;

use std::path::Path;

pub(crate) use tree::{FileError, Tree};

use crate::store::{Folder, ReadError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Ssa,
}

impl Layout {
    const ALL: [Self; 1] = [Self::Ssa];

    /// The name in `import` records.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ssa => "ssa",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|layout| layout.name() == name)
    }

    /// The layout of a folder or a file, by its content.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|layout| match layout {
            Self::Ssa => path.join(ssa::QUESTIONS).symlink_metadata().is_ok(),
        })
    }

    /// The files that an audit reads, and so those that an import keeps.
    fn files(self, folder: &Folder) -> Result<Vec<String>, ReadError> {
        match self {
            Self::Ssa => ssa::files(folder),
        }
    }
}
