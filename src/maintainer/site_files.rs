//! Putting a site into a folder or a bucket. A list of its files lies beside them, so that the next
//! run writes only what has changed, and removes what the site no longer has.

use std::{collections::BTreeMap, path::Path};

use rayon::prelude::*;

use super::publish::PublishError;
use crate::{
    input::json,
    model::Hash,
    report::html::site::{self, Site},
    store::disk,
};

const FILE_LIST: &str = "site-files.json";
const MAX_FILE_LIST: u64 = 256 << 20;
/// Files that are in memory at a time.
const AT_ONCE: usize = 256;

/// Each path with the hash of what was written there, or `None` while that is under way.
type FileList = BTreeMap<String, Option<Hash>>;

/// Where a site's files go.
pub(crate) trait Destination: Sync {
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, PublishError>;
    /// Whether something lies where a new file would go.
    fn is_taken(&self, path: &str) -> Result<bool, PublishError>;
    /// Whether a file that was written earlier may be taken to be there still.
    fn keeps(&self, path: &str, length: usize) -> bool;
    fn write(&self, files: Vec<(&str, Vec<u8>)>) -> Result<(), PublishError>;
    fn remove(&self, path: &str) -> Result<(), PublishError>;
}

#[derive(Debug, Default, PartialEq, serde::Serialize)]
pub(crate) struct Counts {
    pub(crate) files: usize,
    pub(crate) written: usize,
    pub(crate) removed: usize,
}

pub(crate) struct InFolder<'a>(pub(crate) &'a Path);

pub(crate) fn put(site: &Site, destination: &dyn Destination) -> Result<Counts, PublishError> {
    let before = read_list(destination)?;
    for path in site.paths().filter(|path| !before.contains_key(*path)) {
        if destination.is_taken(path)? {
            return Err(PublishError::Taken(path.into()));
        }
    }
    // The pages that lead to the others come last, so that no link is ever broken.
    let mut paths: Vec<&str> = site.paths().collect();
    paths.sort_by_key(|path| !path.contains('/'));
    // If this run is cut short, the next one knows that all these are ours, and trusts none.
    let all = before.keys().map(String::as_str).chain(paths.iter().copied());
    write_list(destination, &all.map(|path| (path.into(), None)).collect())?;

    let mut after = FileList::new();
    let mut counts = Counts { files: paths.len(), ..Counts::default() };
    let bar = crate::progress::bar(paths.len() as u64, "pages");
    for batch in paths.chunks(AT_ONCE) {
        let make = |path: &&str| {
            let bytes = site.file(path)?.unwrap_or_default();
            let hash = Some(Hash::of(&bytes));
            let is_kept = before.get(*path) == Some(&hash) && destination.keeps(path, bytes.len());
            Ok((hash, (!is_kept).then_some(bytes)))
        };
        let made: Vec<_> = batch.par_iter().map(make).collect::<Result<_, askama::Error>>()?;
        let mut changed = Vec::new();
        for (path, (hash, bytes)) in batch.iter().zip(made) {
            after.insert((*path).into(), hash);
            changed.extend(bytes.map(|bytes| (*path, bytes)));
        }
        counts.written += changed.len();
        destination.write(changed)?;
        bar.inc(batch.len() as u64);
    }
    for path in before.keys().filter(|path| !after.contains_key(*path) && site::is_passing(path)) {
        destination.remove(path)?;
        counts.removed += 1;
    }
    write_list(destination, &after)?;
    Ok(counts)
}

fn read_list(destination: &dyn Destination) -> Result<FileList, PublishError> {
    let Some(bytes) = destination.read(FILE_LIST, MAX_FILE_LIST)? else {
        return Ok(FileList::new());
    };
    json::typed(&bytes).map_err(|_| PublishError::FileList(FILE_LIST))
}

fn write_list(destination: &dyn Destination, list: &FileList) -> Result<(), PublishError> {
    let bytes = serde_json::to_vec_pretty(list).map_err(std::io::Error::from)?;
    destination.write(vec![(FILE_LIST, bytes)])
}

impl Destination for InFolder<'_> {
    fn is_taken(&self, path: &str) -> Result<bool, PublishError> {
        Ok(self.0.join(path).symlink_metadata().is_ok())
    }

    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, PublishError> {
        Ok(disk::read_if_present(&self.0.join(path), limit)?)
    }

    fn keeps(&self, path: &str, length: usize) -> bool {
        self.0.join(path).metadata().is_ok_and(|found| found.len() == length as u64)
    }

    fn write(&self, files: Vec<(&str, Vec<u8>)>) -> Result<(), PublishError> {
        let write = |(path, bytes): &(&str, Vec<u8>)| disk::replace(&self.0.join(path), bytes);
        Ok(files.par_iter().try_for_each(write)?)
    }

    fn remove(&self, path: &str) -> Result<(), PublishError> {
        let path = self.0.join(path);
        Ok(if path.is_dir() { Ok(()) } else { disk::remove(&path) }?)
    }
}
