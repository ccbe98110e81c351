//! `log` and `show`: looking inside a ledger, with no verdict on it.

use std::{path::Path, process::ExitCode};

use anyhow::{Context, Result, anyhow, bail};

use super::{board::FormatArgs, print};

use crate::{
    audit::Target,
    log::writer::beside,
    log::{Reader, reader::read_checkpoint},
    model::text::excerpt,
    model::{Hash, Id},
    record::{
        Record,
        stream::{self, Gap, Signatures},
    },
    report::records,
    sheet::Sheet,
    source::{fetches, route::MAX_FETCHES},
    store::disk,
    store::object::{self, MAX_OBJECT},
};

/// List a ledger's records
#[derive(clap::Args)]
#[command(after_help = "Example:\n  foreseal log ledger --type resolution")]
pub(super) struct Log {
    /// A ledger's folder or URL
    target: String,
    /// Only records of this type
    #[arg(long = "type", value_name = "TYPE", value_parser = clap::builder::PossibleValuesParser::new(Record::KINDS))]
    kind: Option<String>,
    /// Only records about this question
    #[arg(long, value_name = "ID")]
    question: Option<Id>,
    /// Start at this record
    #[arg(long, value_name = "INDEX", default_value_t = 0)]
    from: u64,
    #[command(flatten)]
    output: FormatArgs,
}

/// Print one record, or an object's exact bytes
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  foreseal show ledger 0\n  foreseal show ledger 12 --body > snapshot.csv"
)]
pub(super) struct Show {
    /// A ledger's folder or URL
    target: String,
    /// A record's index, or an object's SHA-256
    what: String,
    /// Print the bytes that the record refers to: a snapshot's body, a proof, a revealed item
    #[arg(long)]
    body: bool,
    /// Of a poll that followed links or pages, only the reply to this request, counted from 1
    #[arg(long, value_name = "NUMBER", value_parser = clap::value_parser!(u16).range(1..))]
    fetch: Option<u16>,
    /// Print JSON, which a record always is
    #[arg(long = "json", conflicts_with_all = ["body", "fetch"])]
    _json: bool,
}

impl Log {
    pub(super) fn run(self) -> Result<ExitCode> {
        let mut sheet = Sheet::new(records::HEADER);
        stream::each(&reader(&self.target)?, self.from, Signatures::Assume, |logged| {
            let logged = logged?;
            let about =
                self.question.as_ref().is_none_or(|id| logged.record.question() == Some(id));
            if about && self.kind.as_ref().is_none_or(|kind| kind == logged.record.kind()) {
                sheet.rows.push(records::row(&logged));
            }
            Ok::<(), Gap>(())
        })?;
        print::result(sheet.render(self.output.format()))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Show {
    pub(super) fn run(self) -> Result<ExitCode> {
        let reader = reader(&self.target)?;
        let hash = match (self.what.parse::<Hash>(), self.what.parse::<u64>()) {
            (Ok(hash), _) => hash,
            (_, Ok(index)) => {
                let logged = stream::one(&reader, index)?;
                if !self.body && self.fetch.is_none() {
                    print::json(&serde_json::json!({
                        "index": index,
                        "hash": logged.hash,
                        "time": logged.time.to_string(),
                        "type": logged.record.kind(),
                        "body": logged.record,
                    }))?;
                    return Ok(ExitCode::SUCCESS);
                }
                let snapshot = if let Record::Snapshot(snapshot) = &logged.record {
                    snapshot.poll.body
                } else {
                    None
                };
                match (snapshot, &logged.record.objects()[..]) {
                    (Some(object), _) | (_, &[object]) => object.sha256,
                    _ => bail!(
                        "record {index} does not refer to exactly one object; name one by its SHA-256"
                    ),
                }
            }
            _ => bail!("{} is neither a record's index nor an object's SHA-256", self.what),
        };
        // A maintainer has their own private bodies beside the ledger.
        let private = beside(Path::new(&self.target), "private").join(hash.to_string());
        let kept = |error| {
            disk::read(&private, MAX_OBJECT)
                .ok()
                .filter(|bytes| Hash::of(bytes) == hash)
                .ok_or(error)
        };
        let bytes =
            object::load(&*reader.files, &hash, MAX_OBJECT).or_else(kept).map_err(|error| {
                anyhow!("{error}; a private, taken-down or unchanged body is not stored")
            })?;
        let all = fetches::decode(&bytes, MAX_FETCHES).unwrap_or_default();
        match self.fetch {
            Some(number) => {
                let found = all.get(usize::from(number) - 1);
                let none = || anyhow!("there is no fetch {number}; the body lists {}", all.len());
                print::evidence(&found.ok_or_else(none)?.body)?;
            }
            None => {
                for (number, fetch) in (1..).zip(&all) {
                    print::note(format!("--fetch {number}: {}", excerpt(&fetch.url, 300)));
                }
                print::evidence(&bytes)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub(super) fn reader(target: &str) -> Result<Reader> {
    let files = Target::ledger(target)?;
    read_checkpoint(&*files)
        .and_then(|signed| Reader::open(files.clone(), signed.checkpoint))
        .context(target.to_owned())
}
