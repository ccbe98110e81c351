//! RFC 6962 hashing, and the checks of inclusion and consistency proofs.

use std::ops::Range;

use crate::model::Hash;

pub(crate) fn leaf(entry: &[u8]) -> Hash {
    Hash::of_parts(&[&[0], entry])
}

pub(crate) fn node(left: &Hash, right: &Hash) -> Hash {
    Hash::of_parts(&[&[1], &left.0, &right.0])
}

/// The root over hashes of equal height.
pub(crate) fn root(hashes: &[Hash]) -> Hash {
    match hashes {
        [] => Hash::of(b""),
        [only] => *only,
        _ => {
            let (left, right) = hashes.split_at(split(hashes.len() as u64) as usize);
            node(&root(left), &root(right))
        }
    }
}

/// The largest power of two below `count`, which is at least 2.
pub(crate) fn split(count: u64) -> u64 {
    1 << (count - 1).ilog2()
}

/// The runs of entries whose roots prove that `index` is in a tree of `size`, leaf end first.
pub(crate) fn inclusion_runs(index: u64, size: u64) -> Vec<Range<u64>> {
    descend(index, size, |run| run.end - run.start <= 1).1
}

/// The runs whose roots prove that a tree of `size` extends one of `old`.
pub(crate) fn consistency_runs(old: u64, size: u64) -> Vec<Range<u64>> {
    if old == 0 || old >= size {
        return Vec::new();
    }
    let (last, mut runs) = descend(old - 1, size, |run| run.end == old);
    if last.start > 0 {
        runs.insert(0, last);
    }
    runs
}

pub(crate) fn includes(root: &Hash, size: u64, index: u64, leaf: &Hash, proof: &[Hash]) -> bool {
    let runs = inclusion_runs(index, size);
    let join = |hash: Hash, (run, sibling): (&Range<u64>, &Hash)| {
        if run.start > index { node(&hash, sibling) } else { node(sibling, &hash) }
    };
    index < size && runs.len() == proof.len() && runs.iter().zip(proof).fold(*leaf, join) == *root
}

/// Whether the tree `new` extends `old`. Each is a size and a root.
pub(crate) fn extends(new: (u64, Hash), old: (u64, Hash), proof: &[Hash]) -> bool {
    if old.0 == 0 || old.0 >= new.0 {
        return proof.is_empty() && (old == new || (new.0 > 0 && old == (0, root(&[]))));
    }
    let runs = consistency_runs(old.0, new.0);
    let (mut was, mut is) = (old.1, old.1);
    for (place, (run, hash)) in runs.iter().zip(proof).enumerate() {
        (was, is) = match run.end {
            end if end == old.0 && place == 0 => (*hash, *hash),
            end if end <= old.0 => (node(hash, &was), node(hash, &is)),
            _ => (was, node(&is, hash)),
        };
    }
    runs.len() == proof.len() && was == old.1 && is == new.1
}

/// Walks from the root towards `index` until `stop`, collecting the siblings on the way.
fn descend(
    index: u64,
    size: u64,
    stop: impl Fn(&Range<u64>) -> bool,
) -> (Range<u64>, Vec<Range<u64>>) {
    let (mut run, mut siblings) = (0..size, Vec::new());
    while !stop(&run) {
        let middle = run.start + split(run.end - run.start);
        let (left, right) = (run.start..middle, middle..run.end);
        let (inner, sibling) = if index < middle { (left, right) } else { (right, left) };
        siblings.push(sibling);
        run = inner;
    }
    siblings.reverse();
    (run, siblings)
}
