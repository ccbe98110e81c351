//! Reading every version of every file of truth, and saying which were not used.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Mutex, PoisonError},
};

use rayon::prelude::*;

use super::{
    Truth,
    files::{self, Kind, Targets, TruthFile},
    join::Unused,
    rows::{Observations, Read, Reading, Version},
};
use crate::{
    arenas::{
        FileError, Tree,
        history::{Blob, History},
        hub::{
            config::{Config, TaskId},
            words::Word,
        },
    },
    board::Name,
    evidence::{Code, Finding},
    input::InputError,
    inquiry::DayRule,
    model::{Time, text::count},
};

/// A file's versions in git, oldest first.
#[derive(Default)]
struct Past {
    blobs: Vec<Blob>,
    times: Vec<Time>,
}

/// What came of reading a file as it is in the folder.
struct Present {
    assumed: Option<Word>,
    unasked: u64,
    /// How many of its versions in git, from the oldest on, are still to be read.
    earlier: usize,
}

impl<'a> Truth<'a> {
    /// `forecast` gives up to two of the numeric targets that have forecasts.
    pub(crate) fn read(
        tree: &'a Tree,
        config: &'a Config,
        history: Option<&History>,
        day_rule: Option<&DayRule>,
        forecast: &(dyn Fn() -> Vec<Word> + Sync),
        findings: &mut Vec<Finding>,
    ) -> Result<Self, FileError> {
        let mut truth = Self::empty(config, day_rule)?;
        let share_place = share_place(config);
        let files = chosen(files::all(tree), share_place.is_some(), findings);
        let listed = |id: &TaskId| {
            // A share needs the counts of all its parts, asked for or not.
            id.spelling
                .values()
                .filter(|_| share_place.is_none())
                .map(|value| config.words.of(value))
                .collect()
        };
        let reading = Reading {
            config,
            targets: Targets::new(config, &files, forecast),
            day_place: truth.day_place(),
            listed: config.ids.iter().map(listed).collect(),
            share_place,
        };
        let gone = history.iter().flat_map(|history| history.gone()).map(|(path, _)| path);
        let gone: Vec<&str> = gone.filter(|path| files::is_truth(path)).collect();
        let pasts: Vec<Past> = files.iter().map(|file| Past::of(history, &gone, file)).collect();
        let gathered = Gathered { reading, files: &files, pasts: &pasts, all: Mutex::default() };

        let progress = crate::progress::bar(files.len() as u64, "files of truth");
        let present =
            (0..files.len()).into_par_iter().map(|file| gathered.present(tree, history, file));
        let present: Vec<_> = present.inspect(|_| progress.inc(1)).collect();
        drop(progress);
        if let Some(history) = history {
            findings.extend(gathered.earlier(history, &present));
            findings.extend(removed(history, &gone, &files));
        }
        findings.extend(unused(&files, &present));

        let assumed = present.iter().map(|read| read.as_ref().ok().and_then(|read| read.assumed));
        truth.labels = files
            .iter()
            .zip(assumed)
            .map(|(file, assumed)| match assumed {
                Some(target) => {
                    format!("{} (taken to be of \"{}\")", file.family, config.words.text(target))
                        .into()
                }
                None => file.family.clone(),
            })
            .collect();
        truth.settle(
            gathered.all.into_inner().unwrap_or_else(PoisonError::into_inner),
            &files,
            findings,
        );
        truth.unasked = present.iter().flatten().map(|read| read.unasked).sum();
        truth.gives_shares = share_place.is_some();
        Ok(truth)
    }
}

struct Gathered<'a> {
    reading: Reading<'a>,
    files: &'a [TruthFile<'a>],
    pasts: &'a [Past],
    all: Mutex<Observations>,
}

impl Gathered<'_> {
    fn present(
        &self,
        tree: &Tree,
        history: Option<&History>,
        file: usize,
    ) -> Result<Present, Unused> {
        let path = self.files[file].path;
        let bytes = tree.present(path).map_err(|error| InputError::new(error.cause(path)))?;
        let blobs = &self.pasts[file].blobs;
        let earlier = blobs.len()
            - usize::from(
                history
                    .zip(blobs.last())
                    .is_some_and(|(history, last)| history.holds(*last, &bytes)),
            );
        let read = self.reading.read(self.version(file, earlier, true), bytes)?;
        // A file with several vintages of one observation is its own history. Counts are partial
        // until the hub's last version of them.
        let mut all = read.observations.iter().flat_map(|observations| observations.values());
        let has_vintages =
            all.any(|vintages| vintages.iter().any(|other| other.stated != vintages[0].stated));
        let earlier = if has_vintages || self.reading.share_place.is_some() { 0 } else { earlier };
        let Read { assumed, unasked, .. } = read;
        self.add(read);
        Ok(Present { assumed, unasked, earlier })
    }

    fn earlier(&self, history: &History, present: &[Result<Present, Unused>]) -> Vec<Finding> {
        let versions = present.iter().enumerate().flat_map(|(file, read)| {
            (0..read.as_ref().map_or(0, |read| read.earlier)).map(move |version| (file, version))
        });
        let versions: Vec<(usize, usize)> = versions.collect();
        let progress = crate::progress::bar(versions.len() as u64, "vintages of truth");
        let read = |&(file, version): &(usize, usize)| {
            progress.inc(1);
            let bytes = history
                .read_blob(self.pasts[file].blobs[version])
                .map_err(|error| error.to_string());
            let read = bytes.and_then(|bytes| {
                self.reading
                    .read(self.version(file, version, false), bytes)
                    .map_err(|why| why.cause())
            });
            read.map(|read| self.add(read)).err().map(|why| (file, version, why))
        };
        let failed: Vec<_> = versions.par_iter().filter_map(read).collect();
        let note = |failed: &[(usize, usize, String)]| {
            let (file, version, why) = &failed[0];
            Code::FileUnread.note(format!(
                "{}: {} in git cannot be used, such as that of {}: {why}",
                self.files[*file].path,
                count(failed.len(), "earlier version"),
                self.pasts[*file].times[*version]
            ))
        };
        failed.chunk_by(|a, b| a.0 == b.0).map(note).collect()
    }

    fn version(&self, file: usize, version: usize, is_present: bool) -> Version<'_> {
        let commits = &self.pasts[file].times;
        Version {
            file: &self.files[file],
            numbers: (file as u32, version as u32),
            is_present,
            committed: commits.get(version).copied(),
            commits,
        }
    }

    fn add(&self, read: Read) {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        for (all, more) in all.iter_mut().zip(read.observations) {
            for (key, vintages) in more {
                all.entry(key).or_default().extend(vintages);
            }
        }
    }
}

impl Past {
    /// `gone` are the files of truth that the branch no longer has.
    fn of(history: Option<&History>, gone: &[&str], file: &TruthFile) -> Self {
        let Some(history) = history else { return Self::default() };
        let former = gone.iter().copied().filter(|path| is_other_format(path, file.path));
        let mut versions: Vec<_> =
            former.chain([file.path]).flat_map(|path| history.versions(path)).collect();
        versions.sort_by_key(|(commit, _)| commit.time);
        let (times, blobs) = versions.into_iter().map(|(commit, blob)| (commit.time, blob)).unzip();
        Self { blobs, times }
    }
}

impl Unused {
    fn cause(&self) -> String {
        match self {
            Self::NotTruth(why) | Self::Unjoined(why) => why.clone(),
            Self::Unreadable(error) => error.to_string(),
        }
    }
}

/// In a hub whose targets are all shares, the one task id beside the place that the truth differs by.
fn share_place(config: &Config) -> Option<usize> {
    let targets = &config.rounds.present.targets;
    let mut places = (0..config.ids.len()).filter(|place| {
        let is_the_whole = Some(*place) == config.date_id || config.target_ids.contains(place);
        config.ids[*place].is_observed && !is_the_whole && config.ids[*place].name != "location"
    });
    let are_shares = !targets.is_empty() && targets.values().all(|target| target.is_compositional);
    places.next().filter(|_| are_shares && places.next().is_none())
}

fn chosen<'a>(
    files: Vec<TruthFile<'a>>,
    are_shares: bool,
    findings: &mut Vec<Finding>,
) -> Vec<TruthFile<'a>> {
    let has_final_counts = are_shares && files.iter().any(|file| file.kind == Kind::Oracle);
    let mut passed_over = BTreeMap::<_, Vec<&str>>::new();
    let mut chosen = Vec::new();
    for file in files {
        if has_final_counts && file.kind != Kind::Oracle {
            let why = "its counts are partial, so shares are taken from the oracle output alone";
            passed_over.entry((file.family, why)).or_default().push(file.path);
        } else if file.path.starts_with(files::AUXILIARY) && file.day.is_none() {
            passed_over
                .entry((file.family, "it is archived, and its name gives no day"))
                .or_default()
                .push(file.path);
        } else {
            chosen.push(file);
        }
    }
    findings.extend(passed_over.into_iter().map(|((family, why), paths)| {
        Code::FileUnread.note(format!("{}: {why}", several(&family, &paths)))
    }));
    chosen
}

/// As `time-series.csv` is to `time-series.parquet`.
fn is_other_format(former: &str, present: &str) -> bool {
    let stem = |path| str::rsplit_once(path, '.').map(|(stem, _)| stem);
    stem(former) == stem(present)
}

/// Names the files of truth that the branch no longer has. They may be trials, or in other units.
fn removed(history: &History, gone: &[&str], files: &[TruthFile]) -> Option<Finding> {
    let moved: BTreeSet<&str> = files.iter().flat_map(|file| history.names(file.path)).collect();
    let gone = gone.iter().copied().filter(|path| !files::is_archived(path));
    let unread = gone.filter(|path| {
        !moved.contains(path) && files.iter().all(|file| !is_other_format(path, file.path))
    });
    let paths = Some(unread.collect::<Vec<_>>()).filter(|paths| !paths.is_empty())?;
    Some(
        Code::FileUnread.note(format!(
            "removed from the hub, so no vintage is taken from: {}",
            paths.join(", ")
        )),
    )
}

/// One finding for each family of files and cause.
fn unused(files: &[TruthFile], read: &[Result<Present, Unused>]) -> Vec<Finding> {
    let mut causes = BTreeMap::<_, Vec<&str>>::new();
    for (file, why) in
        files.iter().zip(read).filter_map(|(file, read)| Some((file, read.as_ref().err()?)))
    {
        let code = match why {
            Unused::NotTruth(_) => Code::FileUnread,
            Unused::Unjoined(_) => Code::TruthUnjoined,
            Unused::Unreadable(_) => Code::FileUnreadable,
        };
        causes.entry((code, &file.family, why.cause())).or_default().push(file.path);
    }
    let finding = |((code, family, why), paths): ((Code, &Name, String), Vec<&str>)| {
        let message = format!("{}: {why}", several(family, &paths));
        if code == Code::FileUnread { code.note(message) } else { code.unproven(message) }
    };
    causes.into_iter().map(finding).collect()
}

fn several(family: &str, paths: &[&str]) -> String {
    match paths {
        [only] => (*only).into(),
        _ => format!("{} like {family}", count(paths.len(), "file")),
    }
}
