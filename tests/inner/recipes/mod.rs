//! The recipes that made the conformance vectors in `tests/vectors/`. A recipe runs once, when its
//! folder is frozen. From then on it says what the expected result must show.

/// A table of recipes. Each row is a name, what it must show, one sentence, and the scenario.
macro_rules! recipes {
    ($($name:literal: $shows:expr, $about:literal, $scenario:expr;)*) => {
        &[$(super::Recipe {
            name: $name,
            shows: $shows,
            about: $about,
            make: || $scenario.into(),
        }),*]
    };
}

mod arenas;
mod calendar;
mod damaged;
mod dishonest;
mod edges;
pub(super) mod forge;
mod grading;
mod honest;
mod lone_faults;
mod mainnet;
mod personal;
mod picking;
mod polling;
mod proofs;
pub(super) mod scenario;
pub(super) mod ssa;
mod tokens;
mod trust;
mod vector;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use serde_json::Value;

use self::vector::Vector;
use crate::Code;

const FAMILIES: &[&[Recipe]] = &[
    honest::RECIPES,
    lone_faults::RECIPES,
    dishonest::RECIPES,
    damaged::RECIPES,
    trust::RECIPES,
    mainnet::RECIPES,
    proofs::RECIPES,
    ssa::ROUNDS,
    ssa::RECIPES,
    arenas::RECIPES,
    grading::RECIPES,
    polling::RECIPES,
    edges::RECIPES,
    calendar::RECIPES,
    picking::RECIPES,
    tokens::RECIPES,
    personal::RECIPES,
];

pub(super) struct Recipe {
    name: &'static str,
    pub(super) shows: Shows,
    about: &'static str,
    make: fn() -> Vector,
}

/// What a vector is for. Blessing cannot take this out of its expected result.
#[derive(Clone, Copy, Debug)]
pub(super) enum Shows {
    /// The verdict is `verified`, with no finding.
    Proven,
    /// This finding, and no failed one.
    Attested(Code),
    /// This finding, and the verdict `incomplete`.
    Unproven(Code),
    /// This finding, and the verdict `failed`.
    Failed(Code),
    /// This note, and no failed finding.
    Note(Code),
    /// The input is refused.
    Unreadable,
    /// This claim is not made, and nothing failed.
    Unclaimed(&'static str),
}

#[test]
fn each_recipe_has_a_frozen_vector_that_shows_what_it_names() {
    let freeze = std::env::var_os("FORESEAL_FREEZE").is_some_and(|value| value == "1");
    let recipes: Vec<&Recipe> = FAMILIES.iter().copied().flatten().collect();
    let problems: Vec<String> = recipes
        .par_iter()
        .filter_map(|recipe| {
            let absent = !recipe.folder().exists();
            let outcome = if freeze && absent { recipe.freeze() } else { recipe.check() };
            outcome.err().map(|why| format!("{}: {why}", recipe.name))
        })
        .collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn each_vector_has_one_recipe() {
    let mut names = BTreeSet::new();
    for recipe in FAMILIES.iter().copied().flatten() {
        assert!(names.insert(recipe.folder()), "two recipes are named {}", recipe.name);
    }
    for path in fs::read_dir("tests/vectors").unwrap().map(|entry| entry.unwrap().path()) {
        assert!(!path.is_dir() || names.contains(&path), "{} has no recipe", path.display());
    }
}

impl Recipe {
    pub(super) fn folder(&self) -> PathBuf {
        Path::new("tests/vectors").join(self.name)
    }

    fn freeze(&self) -> Result<(), String> {
        // One broken scenario must not keep the others from being frozen.
        let vector = std::panic::catch_unwind(self.make).map_err(|_| "its scenario panicked")?;
        vector.write(&self.folder(), self.about);
        Ok(())
    }

    fn check(&self) -> Result<(), String> {
        let bytes = fs::read(self.folder().join("expected.json"));
        let bytes = bytes.map_err(|_| "it is not frozen; run this with FORESEAL_FREEZE=1")?;
        let expected: Value = serde_json::from_slice(&bytes).map_err(|error| error.to_string())?;
        if expected["about"] != self.about {
            return Err("the recipe and expected.json differ in `about`".into());
        }
        if expected["verdict"].is_null() {
            return Err("it has no result; run the cli test with FORESEAL_BLESS=1".into());
        }
        if !self.shows.is_in(&expected) {
            return Err(format!("expected.json does not show {:?}", self.shows));
        }
        Ok(())
    }
}

impl Shows {
    fn is_in(self, expected: &Value) -> bool {
        let verdict = &expected["verdict"];
        let lists = |member: &str, grade: Option<&str>, code: Code| {
            let mut lines = expected[member].as_array().into_iter().flatten();
            lines.any(|line| line["grade"].as_str() == grade && line["code"] == code.name())
        };
        let finds = |grade, code| lists("findings", Some(grade), code);
        match self {
            Self::Proven => verdict == "verified" && expected["findings"][0].is_null(),
            Self::Attested(code) => verdict != "failed" && finds("attested", code),
            Self::Unproven(code) => verdict == "incomplete" && finds("unproven", code),
            Self::Failed(code) => verdict == "failed" && finds("failed", code),
            Self::Note(code) => verdict != "failed" && lists("notes", None, code),
            Self::Unreadable => verdict == "unreadable",
            Self::Unclaimed(claim) => verdict != "failed" && expected["grades"][claim].is_null(),
        }
    }
}
