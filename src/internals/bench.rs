//! The benchmark's inputs, and the work that no command does alone.

use std::{hint::black_box, path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};

use crate::{
    anchor::{ChainSettings, Proof, judge},
    entrant::{
        seal,
        sealed_file::{Reply, SealedFile},
    },
    log::{
        CHECKPOINT, Reader, SecretKey,
        reader::read_checkpoint,
        tile::{self, Tile, WIDTH},
        writer::Writer,
    },
    model::{Distribution, Forecast, Grade, Hash, Time},
    net::Network,
    record::{Record, Secret, Submission, canonical, stream},
    rehearsal::{World, beacon::Drand},
    remote::HeaderSources,
    seal::timelock::{self, Opener},
    store::{Folder, disk},
    writer::Opened,
};

/// A rehearsal of seed 1, whose keys are therefore known.
pub struct Season {
    reader: Reader,
    world: World,
}

/// A public key, a message and its signature.
pub type Signed = ([u8; 32], Vec<u8>, [u8; 64]);

impl Season {
    /// Opens the rehearsal's ledger.
    pub fn open(ledger: &Path) -> Result<Self> {
        let files = Arc::new(Folder::open(ledger)?);
        let checkpoint = read_checkpoint(&*files)?.checkpoint;
        Ok(Self { reader: Reader::open(files, checkpoint)?, world: World::new(1, "", "".into()) })
    }

    /// The number of records.
    pub fn size(&self) -> u64 {
        self.reader.size()
    }

    /// The text of the log's key file.
    pub fn key_file(&self) -> String {
        format!("foreseal-secret-key-v1:{}\n", self.world.secret("log").base64())
    }

    /// What the first `count` submissions sign.
    pub fn signed(&self, count: usize) -> Result<Vec<Signed>> {
        let ledger = self.reader.leaf(0)?;
        let signed = |s: Submission| (s.key.0, s.message(&ledger), s.signature.0);
        Ok(self.submissions(count).into_iter().map(signed).collect())
    }

    /// The id of the question of the last submission.
    pub fn last_question(&self) -> Result<String> {
        let mut last = None;
        let from = self.size() - self.size() / 20;
        stream::each(&self.reader, from, stream::Signatures::Assume, |logged| {
            if let Record::Submission(submission) = logged?.record {
                last = Some(submission.question.to_string());
            }
            anyhow::Ok(())
        })?;
        last.context("no submission")
    }

    /// Turns `copy`, a copy of this ledger, into what it was at `size` records.
    pub fn rewind(&self, copy: &Path, size: u64) -> Result<()> {
        for tile in Tile::edge(size).filter(|tile| tile.width > 0) {
            let (hashes, width) = (self.reader.tile(tile.level, tile.number)?, tile.width as usize);
            disk::write(&copy.join(tile.path()), &tile::encode_hashes(&hashes[..width]))?;
            if tile.level == 0 {
                let entries = self.reader.entries(size / WIDTH)?;
                disk::write(
                    &copy.join(tile.bundle_path()),
                    &tile::encode_bundle(&entries[..width]),
                )?;
            }
        }
        let signed = self.reader.at(size)?.sign(&self.world.key("log"));
        Ok(disk::write(&copy.join(CHECKPOINT), signed.to_string().as_bytes())?)
    }

    /// For each live question of `ledger` and each entrant, `each` signed submissions. They share
    /// one ciphertext of the usual size, which a server cannot tell before the opening.
    pub fn parcels(&self, ledger: &Path, each: u32, per_parcel: usize) -> Result<Vec<Vec<u8>>> {
        let mut cache = Opened::at(&ledger.to_string_lossy())?.cache;
        let (live, state) = (cache.live()?, &cache.state);
        let (id, mut all, mut first) = (state.head.ledger, Vec::new(), None::<Submission>);
        for sequence in 1..=each {
            for entrant in state.head.entrants.keys() {
                let key: SecretKey = self.world.key(entrant);
                for frozen in live.iter().filter_map(|question| state.frozen(question)) {
                    let forecast = Forecast::Number(Distribution::normal(42.5, 1.25));
                    let model = match first.take() {
                        Some(model) => model,
                        None => seal::submission(
                            &id,
                            frozen,
                            (entrant, &key),
                            1,
                            &Secret { forecast, notes: None, salt: id },
                        )?,
                    };
                    let mut submission = Submission {
                        question: frozen.0.question.id.clone(),
                        question_hash: frozen.0.hash,
                        entrant: entrant.clone(),
                        sequence,
                        commitment: Hash::of(&all.len().to_be_bytes()),
                        key: key.public(),
                        ..first.insert(model).clone()
                    };
                    submission.signature = key.sign(&submission.message(&id));
                    all.push(submission);
                }
            }
        }
        let sealed_file =
            |some: &[Submission]| SealedFile { submissions: some.into(), ..SealedFile::new(id) };
        Ok(all.chunks(per_parcel).map(|some| canonical::encode(&sealed_file(some))).collect())
    }

    /// How many receipts in a server's reply are for entries that this ledger holds.
    pub fn honoured(&self, reply: &[u8]) -> Result<usize> {
        let reply: Reply = serde_json::from_slice(reply)?;
        let held = reply.receipts.iter().filter(|receipt| {
            self.reader.leaf(receipt.index).is_ok_and(|leaf| leaf == receipt.leaf())
        });
        Ok(held.count())
    }

    fn submissions(&self, count: usize) -> Vec<Submission> {
        let mut found = Vec::new();
        let _ = stream::each(&self.reader, 0, stream::Signatures::Assume, |logged| {
            if let Record::Submission(submission) = logged.map_err(drop)?.record {
                found.push(*submission);
            }
            if found.len() < count { Ok(()) } else { Err(()) }
        });
        found
    }
}

/// Signs entries that no writer would. `entries` is handed the reference to `object`, which is stored.
pub fn append_unchecked(
    ledger: &Path,
    key: &Path,
    object: &[u8],
    entries: impl FnOnce(&str) -> Vec<String>,
) -> Result<()> {
    let mut log = Writer::open(ledger, "")?;
    let reference = serde_json::to_string(&log.put(object)?)?;
    let entries: Vec<_> = entries(&reference).into_iter().map(String::into_bytes).collect();
    Ok(log.commit(&entries, &SecretKey::read(key)?)?)
}

/// Files sealed to one round, with their hints.
pub struct Round {
    new_opener: Box<dyn Fn() -> Opener>,
    files: Vec<(Vec<u8>, Hash)>,
}

impl Round {
    /// Seals `count` files of a forecast's size.
    pub fn new(count: usize) -> Result<Self> {
        let drand = Drand::new(Hash::default());
        let (chain, plaintext) = (drand.chain(), [b' '; 256]);
        let beacon = chain.verify(7, &drand.signature(7))?;
        let opener = Opener::new(&chain, &beacon);
        let file = |_| {
            let sealed = timelock::seal(&chain, 7, &plaintext)?;
            let hint = opener.open(&sealed, None)?.hint;
            Ok((sealed, hint))
        };
        let files = (0..count).map(file).collect::<Result<_>>()?;
        Ok(Self { files, new_opener: Box::new(move || Opener::new(&chain, &beacon)) })
    }

    /// Opens them all from a cold start, so that the round's table is paid for.
    pub fn open(&self, hinted: bool) -> Result<()> {
        let opener = (self.new_opener)();
        for (file, hint) in &self.files {
            black_box(opener.open(file, Some(hint).filter(|_| hinted))?);
        }
        Ok(())
    }
}

/// The energy score of points that are given as one column for each cell.
pub fn energy(columns: &[Vec<f64>], truth: &[f64]) -> f64 {
    crate::score::energy::of_sample(columns, truth)
}

/// Reads a header file, and lends `run` the work of parsing and verifying one `.ots` proof.
pub fn with_ots<T>(
    headers: &Path,
    run: impl FnOnce(&dyn Fn(&[u8]) -> Result<()>) -> Result<T>,
) -> Result<T> {
    let settings = ChainSettings { headers: Some(headers.into()), ..ChainSettings::default() };
    let http = Network::default();
    let source = HeaderSources::open(&settings, &http)?;
    run(&|bytes| {
        let judged = judge(&Proof::parse(bytes)?, &[], source.as_deref(), &settings, Time::MAX);
        ensure!(judged.grade == Grade::Proven, judged.message);
        Ok(())
    })
}
