//! `season`: the maintainer's steps, one at a time.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use clap::Subcommand;

use super::{
    print::{self, JsonArg},
    writer::{WriterArgs, clock, tell},
};
use crate::{
    entrant::kept::Kept,
    log::{PublicKey, Signature},
    maintainer::{
        answer_key, ask,
        entrants::{self, Registration},
        hand_answer::{self, HandAnswer},
        lifecycle,
        one_step::{self, cosigned},
        setup,
    },
    model::{EntrantKind, Id, Time},
    record::KeyChange,
    writer::{Ledger, Opened, Progress, WriteError},
};

/// Take one step of a season; each can safely be run twice
#[derive(clap::Args)]
#[command(
    after_help = "`foreseal tick` takes lock, open, resolve and score when they are due.\n\nExample:\n  foreseal season start ledger season.toml --key log.key"
)]
pub(super) struct Season {
    #[command(subcommand)]
    step: Step,
}

#[derive(Subcommand)]
enum Step {
    /// Start a season, or amend its rules for later questions
    #[command(after_help = "Example:\n  foreseal season start ledger season.toml --key log.key")]
    Start {
        #[command(flatten)]
        writer: WriterArgs,
        /// The season file
        file: PathBuf,
        /// Why the rules of a running season change
        #[arg(long)]
        reason: Option<String>,
    },
    /// Register an entrant or a file of them, or change how one is shown; teams are in the season file
    #[command(after_help = "Examples:
  foreseal season register ledger ada --public-key \"$(cat ada.pub)\" --name Ada --kind person --key log.key
  foreseal season register ledger --from entrants.csv --key log.key")]
    Register {
        #[command(flatten)]
        writer: WriterArgs,
        /// The entrant's id
        #[arg(required_unless_present = "from")]
        entrant: Option<Id>,
        /// What `foreseal keygen` printed for the entrant
        #[arg(long, value_name = "KEY")]
        public_key: Option<PublicKey>,
        /// For a house entrant: the file with the secret key that you hold; it is made if absent
        #[arg(long, value_name = "FILE", conflicts_with = "public_key")]
        house: Option<PathBuf>,
        /// The name to show [default: the id]
        #[arg(long)]
        name: Option<String>,
        /// model, agent or person
        #[arg(long)]
        kind: Option<EntrantKind>,
        /// A page about the entrant
        #[arg(long, value_name = "URL")]
        link: Option<String>,
        /// A CSV or TOML file of entrants, with id, name, kind, link, and public_key or house
        #[arg(long, value_name = "FILE", conflicts_with_all = ["entrant", "public_key", "house", "name", "kind", "link"])]
        from: Option<PathBuf>,
    },
    /// Replace an entrant's key
    #[command(
        after_help = "The entrant gets both values from `foreseal keygen --replace`.\n\nExample:\n  foreseal season rotate ledger ada --public-key KEY --signature SIG --key log.key"
    )]
    Rotate {
        #[command(flatten)]
        writer: WriterArgs,
        /// The entrant's id
        entrant: Id,
        /// The new key
        #[arg(long, value_name = "KEY")]
        public_key: PublicKey,
        /// By the old key. Without it the old key must be revoked, and later forecasts are only attested
        #[arg(long)]
        signature: Option<Signature>,
    },
    /// Revoke an entrant's key, from now on
    #[command(after_help = "Example:\n  foreseal season revoke ledger ada --key log.key")]
    Revoke {
        #[command(flatten)]
        writer: WriterArgs,
        /// The entrant's id
        entrant: Id,
    },
    /// Commit to a retrospective season's answers, names and date shift
    #[command(
        after_help = "Example:\n  foreseal season commit-key ledger answer-key.toml --key log.key"
    )]
    CommitKey {
        #[command(flatten)]
        writer: WriterArgs,
        /// The answer key; keep it secret
        file: PathBuf,
    },
    /// Freeze the questions in a file: all of them, or none
    #[command(after_help = "Example:\n  foreseal season ask ledger questions.toml --key log.key")]
    Ask {
        #[command(flatten)]
        writer: WriterArgs,
        /// The questions file
        file: PathBuf,
    },
    /// Say whether sealed files would be accepted; needs no key, so a pull request can run it
    #[command(
        after_help = "Exit status 3 says that something would be refused.\n\nExample:\n  foreseal season screen ledger inbox/*.json"
    )]
    Screen {
        /// A ledger's folder or URL
        target: String,
        /// Files from `foreseal seal` or `foreseal vote`
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        output: JsonArg,
    },
    /// Log sealed files, and write FILE.receipts beside each
    #[command(
        after_help = "Exit status 3 says that something was refused.\n\nExample:\n  foreseal season accept ledger sealed.json --key log.key"
    )]
    Accept {
        #[command(flatten)]
        writer: WriterArgs,
        /// Files from `foreseal seal` or `foreseal vote`
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Log the manifest of each question whose lock has come; then run `foreseal stamp`
    #[command(after_help = "Example:\n  foreseal season lock ledger --key log.key")]
    Lock(WriterArgs),
    /// Decrypt the forecasts whose drand round has come
    #[command(after_help = "Example:\n  foreseal season open ledger --key log.key")]
    Open {
        #[command(flatten)]
        writer: WriterArgs,
        /// Only if drand has stopped for good: open this question from its entrants' kept files
        #[arg(long, value_name = "QUESTION", requires = "kept")]
        by_hand: Option<Id>,
        /// Those files, or their folders
        #[arg(long, value_name = "FILE", num_args = 1.., requires = "by_hand")]
        kept: Vec<PathBuf>,
        /// Go on although some are missing; they take the penalty for good, and the audit stays incomplete
        #[arg(long, requires = "by_hand")]
        penalise_missing: bool,
    },
    /// Log each answer that the snapshots, the panel or the answer key now give, or one read by hand
    #[command(after_help = "Examples:
  foreseal season resolve ledger --key log.key
  foreseal season resolve ledger --question seats --answer 218 --document result.pdf --key log.key")]
    Resolve {
        #[command(flatten)]
        writer: WriterArgs,
        /// A question that was frozen with by_hand = true
        #[arg(long, value_name = "ID", requires = "answer")]
        question: Option<Id>,
        /// Its answer: a number, yes or no, a day, or JSON for a profile or a ranking
        #[arg(long, requires = "question", allow_hyphen_values = true)]
        answer: Option<String>,
        /// The file that you read it from, which is published [default: the newest version of its source]
        #[arg(long, value_name = "FILE", requires = "question")]
        document: Option<PathBuf>,
        /// Where in the document it stands, for the public record
        #[arg(long, requires = "question")]
        detail: Option<String>,
        /// When an open-ended question was decided
        #[arg(long, value_name = "TIME", requires = "question")]
        decided: Option<Time>,
    },
    /// Annul a question, for a reason that its frozen rules allow
    #[command(
        after_help = "Example:\n  foreseal season annul ledger q1 --reason ambiguous --key log.key"
    )]
    Annul {
        #[command(flatten)]
        writer: WriterArgs,
        /// The question's id
        question: Id,
        /// One of the season's annul_reasons, no-release, or decided-before-lock
        #[arg(long)]
        reason: String,
        /// More, for the public record
        #[arg(long)]
        detail: Option<String>,
        /// When an open-ended question was decided
        #[arg(long, value_name = "TIME")]
        decided: Option<Time>,
    },
    /// Visibly change a frozen question's release, deadline or period, or rebind it to its source
    #[command(
        after_help = "Example:\n  foreseal season amend ledger q1 --release 2026-01-12T14:00Z --reason postponed --key log.key"
    )]
    Amend {
        #[command(flatten)]
        writer: WriterArgs,
        /// The question's id
        question: Id,
        /// Why, for the public record
        #[arg(long)]
        reason: String,
        /// The new declared release
        #[arg(long, value_name = "TIME")]
        release: Option<Time>,
        /// The new deadline [default: it moves with the release]
        #[arg(long, value_name = "TIME")]
        resolve_by: Option<Time>,
        /// The new period of its source
        #[arg(long)]
        period: Option<String>,
    },
    /// Publish the scores of answered questions, and the board
    #[command(after_help = "Example:\n  foreseal season score ledger --key log.key")]
    Score(WriterArgs),
    /// Close a season whose questions are all finished
    #[command(after_help = "Example:\n  foreseal season close ledger --key log.key")]
    Close {
        #[command(flatten)]
        writer: WriterArgs,
        /// The season; needed if several are running
        #[arg(long, value_name = "ID")]
        season: Option<Id>,
    },
}

impl Season {
    pub(super) fn run(self) -> Result<ExitCode> {
        match self.step {
            Step::Start { writer, file, reason } => {
                writer.write(None, |ledger, _| setup::start_season(ledger, &file, reason))
            }
            Step::Register { writer, entrant: None, from, .. } => {
                let file = from.unwrap_or_default();
                writer.write(None, |ledger, _| entrants::register_all(ledger, &file))
            }
            Step::Register {
                writer,
                entrant: Some(id),
                public_key,
                house,
                name,
                kind,
                link,
                ..
            } => {
                let given = Registration {
                    id,
                    name,
                    kind,
                    link,
                    public_key,
                    house: false,
                    key_file: house,
                };
                writer.write(None, |ledger, _| entrants::register(ledger, given))
            }
            Step::Rotate { writer, entrant, public_key, signature } => {
                writer.write(None, |ledger, _| {
                    entrants::change_key(
                        ledger,
                        KeyChange { entrant, key: Some(public_key), signature },
                    )
                })
            }
            Step::Revoke { writer, entrant } => writer.write(None, |ledger, _| {
                entrants::change_key(ledger, KeyChange { entrant, key: None, signature: None })
            }),
            Step::CommitKey { writer, file } => {
                writer.write(None, |ledger, _| answer_key::commit(ledger, &file))
            }
            Step::Ask { writer, file } => {
                writer.write(None, |ledger, _| ask::freeze_all(ledger, &file, false))
            }
            Step::Screen { target, files, output } => screen(&target, &files, output),
            Step::Accept { writer, files } => {
                let saved =
                    |path: &Path| print::note(format!("give {} to the entrant", path.display()));
                writer.write(None, |ledger, _| one_step::accept(ledger, &files, saved))
            }
            Step::Lock(writer) => after_inbox(&writer, lifecycle::lock),
            Step::Open { writer, by_hand: None, .. } => writer.write(None, lifecycle::open_due),
            Step::Open { mut writer, by_hand: Some(question), kept, penalise_missing } => {
                let secrets = Kept::secrets(&kept, &question)?;
                // A drand that has stopped would otherwise be taken for a fast clock.
                writer.trust_clock = true;
                writer.write(None, |ledger, services| {
                    lifecycle::open_by_hand(ledger, &question, &secrets, services, penalise_missing)
                })
            }
            Step::Resolve { writer, question: None, .. } => {
                writer.write(None, cosigned(lifecycle::resolve))
            }
            Step::Resolve {
                writer,
                question: Some(question),
                answer,
                document,
                detail,
                decided,
            } => {
                let answer = answer.as_deref().unwrap_or_default();
                let given = HandAnswer {
                    question: &question,
                    answer,
                    document: document.as_deref(),
                    detail,
                    decided,
                };
                writer.write(None, cosigned(|ledger| hand_answer::resolve(ledger, given)))
            }
            Step::Annul { writer, question, reason, detail, decided } => {
                after_inbox(&writer, |ledger, _| {
                    lifecycle::annul(ledger, &question, &reason, detail, decided)
                })
            }
            Step::Amend { writer, question, reason, release, resolve_by, period } => {
                writer.write(None, |ledger, _| {
                    lifecycle::amend(ledger, &question, reason, (release, resolve_by), period)
                })
            }
            Step::Score(writer) => writer.write(None, cosigned(lifecycle::score)),
            Step::Close { writer, season } => {
                writer.write(None, cosigned(|ledger| setup::close_season(ledger, season)))
            }
        }
    }
}

/// The user is told what the inbox held, even if the step is then refused.
fn after_inbox(
    writer: &WriterArgs,
    step: impl FnOnce(&mut Ledger, Time) -> Result<Progress, WriteError>,
) -> Result<ExitCode> {
    let mut drained = Progress::default();
    let status = writer.write(None, one_step::after_inbox(&mut drained, step));
    if !drained.is_empty() {
        tell(&drained, writer.output)?;
    }
    status
}

fn screen(target: &str, files: &[PathBuf], output: JsonArg) -> Result<ExitCode> {
    let mut ledger = Opened::at(target)?;
    let mut progress = Progress::default();
    for file in files {
        progress.absorb(one_step::screen(&mut ledger, file, clock()?.now())?);
    }
    tell(&progress, output)
}
