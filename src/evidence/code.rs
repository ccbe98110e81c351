//! The eight claims, and the catalogue of causes that a finding can have.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One of the things that a season asks the public to believe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Claim {
    /// Every record and object is the one that the checkpoint commits to.
    Intact,
    /// The entrant's key signed each forecast.
    Authored,
    /// Each forecast existed before its answer.
    Timely,
    /// Each forecast was fixed before anyone could read a rival's.
    Blind,
    /// The operator did not keep rival histories.
    Unique,
    /// Every question is settled or not yet due, and every eligible forecast is scored.
    Complete,
    /// Each answer is the source's first release.
    Extracted,
    /// Each published loss and board follows from the above.
    Scored,
}

impl Claim {
    /// All eight, in the order of a report.
    pub(crate) const ALL: [Self; 8] = [
        Self::Intact,
        Self::Authored,
        Self::Timely,
        Self::Blind,
        Self::Unique,
        Self::Complete,
        Self::Extracted,
        Self::Scored,
    ];

    pub(crate) fn says(self) -> &'static str {
        match self {
            Self::Intact => "files match their hashes",
            Self::Authored => "entrants signed their forecasts",
            Self::Timely => "forecasts came before the answers",
            Self::Blind => "nobody could copy a rival",
            Self::Unique => "there is only one history",
            Self::Complete => "nothing was dropped or stalled",
            Self::Extracted => "answers are first releases",
            Self::Scored => "losses and boards follow",
        }
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

macro_rules! codes {
    ($($variant:ident $name:literal $claim:expr, $title:literal, $advice:literal;)*) => {
        /// The cause of a finding. Its name is stable.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $title] #[serde(rename = $name)] $variant,)*
        }

        impl Code {
            #[cfg(test)]
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in reports, such as `stamp-after-release`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub(crate) fn named(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            /// The claim that it bears on. A note has none.
            pub fn claim(self) -> Option<Claim> {
                use Claim::*;
                match self { $(Self::$variant => $claim,)* }
            }

            pub(crate) fn title(self) -> &'static str {
                match self { $(Self::$variant => $title,)* }
            }

            /// What to do next.
            pub(crate) fn advice(self) -> &'static str {
                match self { $(Self::$variant => $advice,)* }
            }
        }
    };
}

codes! {
    CheckpointInvalid "checkpoint-invalid" Some(Intact),
        "the checkpoint is malformed or not signed by the log's key",
        "Get the ledger again, byte for byte, from its publisher.";
    LogKeyMismatch "log-key-mismatch" Some(Intact),
        "the ledger's key is not the one that you pinned, or that signed another checkpoint",
        "Check that this is the ledger you meant. If its key has been changed, pin the first one.";
    FileMissing "file-missing" Some(Intact),
        "a file of the ledger is missing",
        "Get a complete copy, or mirror into a new folder; a mirror may be stale or cut short.";
    FileAltered "file-altered" Some(Intact),
        "a file differs from its hash",
        "Get the file again, or mirror into a new folder; if it still differs, the publisher changed it.";
    FileUnreadable "file-unreadable" Some(Intact),
        "a file cannot be read",
        "Look at the named file; nothing that rests on it was checked.";
    RecordAltered "record-altered" Some(Intact),
        "a record differs from the checkpoint",
        "Get the ledger again; if it still differs, the publisher changed it.";
    RecordMalformed "record-malformed" Some(Intact),
        "a record breaks the format",
        "Ask the operator which program wrote it.";
    RecordUnknown "record-unknown" Some(Intact),
        "a record is of a type or version that this build lacks",
        "Use a newer Foreseal.";
    RecordRefused "record-refused" Some(Intact),
        "a record breaks the rules of the ledger",
        "Ask the operator why it was logged.";
    QuestionChanged "question-changed" Some(Intact),
        "a frozen question was logged again",
        "The first one stands; ask the operator why.";
    RulesChanged "rules-changed" Some(Intact),
        "a question or season does not follow the rules in force",
        "Ask the operator why; an amendment binds only later questions.";
    ClockAhead "clock-ahead" Some(Intact),
        "records are dated later than they can have been made",
        "Check your own clock and --as-of; deadlines that the operator says have passed may not have.";
    HistoryRewritten "history-rewritten" Some(Intact),
        "the ledger contradicts a checkpoint that its key signed",
        "Keep the evidence file that --evidence writes, and publish it.";
    LogTruncated "log-truncated" Some(Intact),
        "the ledger is shorter than a checkpoint that you hold",
        "Try another mirror; this one may only be stale.";
    ForecastAltered "forecast-altered" Some(Intact),
        "a forecast differs from its manifest",
        "Find the stamped version in the arena's history, and score that.";
    LockAltered "lock-altered" Some(Intact),
        "a lock file differs from its manifest",
        "Find the stamped version in the arena's history.";
    ManifestAltered "manifest-altered" Some(Intact),
        "a manifest changed after it was stamped",
        "Find the stamped version in the arena's history.";
    EditedAfterStamp "edited-after-stamp" Some(Intact),
        "a stamped file changed between two imports or commits",
        "Compare both versions with `foreseal show` or `git show`.";
    ForecastAbsent "forecast-absent" Some(Intact),
        "a stamped or scored forecast is absent",
        "Get a full checkout.";
    LockAbsent "lock-absent" Some(Intact),
        "a stamped lock file is absent",
        "Get a full checkout.";
    ManifestAbsent "manifest-absent" Some(Intact),
        "a locked round has no manifest",
        "Get a full checkout, or ask the arena for it.";
    NoProofs "no-proofs" Some(Intact),
        "the files carry no hashes or signatures",
        "Nothing can show that they are the originals; only the arithmetic was checked.";
    FileMismatch "file-mismatch" Some(Intact),
        "a timestamp is not for the file beside it",
        "Ask for the bytes that were stamped.";
    FileChanged "file-changed" Some(Intact),
        "a timestamp is for an earlier version of its file",
        "See what changed with `git diff COMMIT -- FILE`; the present version needs a stamp of its own.";
    FileLineEndings "file-line-endings" Some(Intact),
        "a timestamp is for its file with other line endings",
        "Get the original bytes; `git -c core.autocrlf=false clone` keeps them.";
    FileAbsent "file-absent" Some(Intact),
        "a timestamp's file is not beside it",
        "Ask for the file; until then the timestamp shows only that some bytes existed.";
    SignatureInvalid "signature-invalid" Some(Authored),
        "a signature does not verify",
        "Treat the record as nobody's, and ask the operator why it was accepted.";
    KeyRevoked "key-revoked" Some(Authored),
        "a forecast was signed with a key that was not in force",
        "Ask the operator why it was accepted.";
    EntrantKeyMismatch "entrant-key-mismatch" Some(Authored),
        "an entrant's key is not the one that you pinned",
        "Ask the entrant which key is theirs.";
    PinUnused "pin-unused" Some(Authored),
        "a key that you pinned is for no entrant here",
        "Mend its name in the policy, or take it out; a team or a look-alike name is not that entrant.";
    KeyUnknown "key-unknown" Some(Authored),
        "the key of a signature is not to be had, or is only the arena's word",
        "Get the entrant's registration, or pin the key in the policy.";
    OperatorSigned "operator-signed" Some(Authored),
        "only the operator vouches for who made a forecast",
        "Ask the entrant to confirm it. A house entrant is the operator's own.";
    EnvelopeAbsent "envelope-absent" Some(Authored),
        "a receipt's sealed envelope is absent",
        "Copy `sealed/` from the arena's branch of that name into the checkout.";
    StampAbsent "stamp-absent" Some(Timely),
        "no timestamp covers it",
        "Ask for the proof, or run `foreseal stamp` if the ledger is yours.";
    StampPending "stamp-pending" Some(Timely),
        "the timestamp has not reached Bitcoin yet",
        "The proof needs to be upgraded, which a calendar allows some hours after the stamp.";
    StampMismatch "stamp-mismatch" Some(Timely),
        "a timestamp does not lead to its block",
        "Check the block with a second source, then ask for the real proof.";
    StampWeakHash "stamp-weak-hash" Some(Timely),
        "a timestamp rests on a hash that can collide",
        "Ask for a proof that uses SHA-256 alone.";
    StampAfterRelease "stamp-after-release" Some(Timely),
        "not shown to predate the answer",
        "Leave it out with `board --only-timely`; a late stamp does not show a late forecast.";
    StampUnanchored "stamp-unanchored" Some(Timely),
        "a timestamp names no Bitcoin block and awaits no calendar",
        "Ask for a new stamp.";
    HeaderMismatch "header-mismatch" Some(Timely),
        "a supplied header is not the timestamp's block",
        "Give --headers, --node or --online.";
    HeaderStale "header-stale" Some(Timely),
        "a timestamp leads to a block that lost a race",
        "Ask for the proof to be upgraded again.";
    HeaderUnavailable "header-unavailable" Some(Timely),
        "the block header of a timestamp is not to be had",
        "Give --headers, --node or --online.";
    HeaderLowWork "header-low-work" Some(Timely),
        "a supplied header shows too little work",
        "Give your own headers; a test chain counts only where the policy names it.";
    HeaderAttested "header-attested" Some(Timely),
        "block headers come from the ledger or proof itself",
        "Give --headers, --node or --online to check them against the chain.";
    WitnessTime "witness-time" Some(Timely),
        "only witnesses vouch for the time",
        "Wait for the Bitcoin timestamp.";
    TokenTime "token-time" Some(Timely),
        "only a time-stamp authority vouches for the time",
        "Bitcoin proves it where its block came before the release; give --headers, --node or --online.";
    TokenInvalid "token-invalid" Some(Timely),
        "a token cannot be read, or is not what its authority signed",
        "Ask for the token as the authority sent it, or wait for the Bitcoin timestamp.";
    TokenUntrusted "token-untrusted" Some(Timely),
        "a token leads to no root that you trust",
        "Get the root from the authority itself, never from the ledger, and give it with --authority-root.";
    TokenCertificate "token-certificate" Some(Timely),
        "a token's certificate is not for time-stamping, or was out of date",
        "Wait for the Bitcoin timestamp.";
    EventTimeAttested "event-time-attested" Some(Timely),
        "when the answer came out is the audited party's word",
        "Check it against the news, and give a release that you know under [releases] in the policy.";
    ReleaseUnused "release-unused" Some(Timely),
        "a release that you gave is for no question here",
        "Mend its name in the policy, or take it out.";
    FiledLate "filed-late" Some(Timely),
        "a forecast reached the main branch after its deadline",
        "It may have been sent in time and merged late. `board --at-deadline` leaves it out.";
    EditedAfterDeadline "edited-after-deadline" Some(Timely),
        "a forecast was changed after its deadline",
        "Most such changes are corrections. `board --at-deadline` scores the earlier version.";
    CommitTime "commit-time" Some(Timely),
        "only commit dates vouch for the time",
        "Whoever hosts the repository can set them; compare an independent clone or archive.";
    HistoryAbsent "history-absent" Some(Timely),
        "the checkout's git history is not to be had",
        "Audit a whole clone, with git installed.";
    WrongRound "wrong-round" Some(Blind),
        "a ciphertext is not sealed to the question's round",
        "Ask the operator why it was accepted.";
    AnchorAfterOpening "anchor-after-opening" Some(Blind),
        "not shown to be fixed before forecasts could be read",
        "A late stamp does not show copying; look for a witness's cosignature.";
    AnchorAttested "anchor-attested" Some(Blind),
        "the anchor before the opening is itself only attested",
        "Give your own headers. Bitcoin proves it where its block came before the opening.";
    BeaconUntrusted "beacon-untrusted" Some(Blind),
        "forecasts are sealed to a drand chain that you do not trust",
        "Name the chain in the policy only if you know who runs it.";
    NotWitnessed "not-witnessed" Some(Unique),
        "only the operator vouches that there is one history",
        "Name the ledger's witnesses; over half of all that you name must cosign. Or ask the operator to have the newest checkpoint cosigned.";
    QuestionSealedTwice "question-sealed-twice" Some(Unique),
        "a question was sealed more than once",
        "Ask the author to reveal all of them.";
    LedgerEmpty "ledger-empty" Some(Complete),
        "there is nothing to verify",
        "Check the target, and --season.";
    SubmissionRefused "submission-refused" Some(Complete),
        "a submission that the rules refuse was logged",
        "It was not counted; ask the operator why it was accepted.";
    SubmissionLate "submission-late" Some(Complete),
        "a submission was logged after the manifest",
        "It was not counted; ask the operator why it was accepted.";
    ManifestEarly "manifest-early" Some(Complete),
        "a question was locked before its lock",
        "Ask the operator why.";
    ManifestOmits "manifest-omits" Some(Complete),
        "a manifest leaves out an eligible forecast",
        "The re-derived scores include it; ask the operator why.";
    ManifestSuperseded "manifest-superseded" Some(Complete),
        "a manifest counts an older forecast",
        "The re-derived scores use the newest; ask the operator why.";
    ManifestWrong "manifest-wrong" Some(Complete),
        "a manifest does not match the submissions",
        "Ask the operator why.";
    NotInManifest "not-in-manifest" Some(Complete),
        "a scored entrant is not in the manifest",
        "Its forecast may have come after the answer; leave it off the board.";
    BeaconInvalid "beacon-invalid" Some(Complete),
        "a logged beacon is not the round's",
        "Fetch the round from any drand relay, and ask the operator why.";
    OpeningWrong "opening-wrong" Some(Complete),
        "an opening is not what the ciphertext holds",
        "The re-derived scores use the ciphertext; ask the operator why.";
    OpeningWithheld "opening-withheld" Some(Complete),
        "a forecast was not opened, and no beacon shows why",
        "Ask the operator why, and the entrants for their kept forecasts.";
    QuestionOverdue "question-overdue" Some(Complete),
        "a question is past its deadline without a result",
        "Ask the operator; the ledger may be stalled or cut short.";
    GateViolated "gate-violated" Some(Complete),
        "a market does not pass the season's gate",
        "Ask the operator why it was asked.";
    PickWrong "pick-wrong" Some(Complete),
        "the markets that were asked are not those that the listing gives",
        "The operator chose these questions; ask why.";
    ScoreMissing "score-missing" Some(Complete),
        "an eligible forecast has no published score",
        "Ask the operator why it was dropped.";
    AnswersMissing "answers-missing" Some(Complete),
        "published results rest on answers that were not released",
        "Ask the authors for the rest.";
    ReceiptBroken "receipt-broken" Some(Complete),
        "the ledger contradicts a receipt",
        "Keep the evidence file that --evidence writes, and publish it.";
    ReceiptUnconfirmed "receipt-unconfirmed" Some(Complete),
        "a receipt cannot be checked against this ledger",
        "Try a newer copy of the ledger that gave it.";
    ItemUnrevealed "item-unrevealed" Some(Complete),
        "a sealed item has not been revealed",
        "Ask its author; count it as a miss until then.";
    ForecastLeftOut "forecast-left-out" Some(Complete),
        "an entrant's proof may lack a forecast that counted",
        "Ask for a new proof, or look the entrant up with `foreseal scores`.";
    ItemUnresolved "item-unresolved" Some(Complete),
        "a revealed forecast has no outcome",
        "Ask its author; once its release has passed it counts as a miss.";
    SnapshotWithheld "snapshot-withheld" Some(Extracted),
        "a snapshot's body is withheld",
        "Ask the maintainer for the bytes, and give them with --withheld.";
    SnapshotNotKept "snapshot-not-kept" Some(Extracted),
        "a changed body was not kept",
        "What it held is the observer's word.";
    SnapshotNotLive "snapshot-not-live" Some(Extracted),
        "a value was not fetched live",
        "Check the value against the publisher's own record; the ledger has only the maintainer's word.";
    ObserverDisagrees "observer-disagrees" Some(Extracted),
        "an independent observer saw another value",
        "Compare both with `foreseal snapshot diff`.";
    NotFirstRelease "not-first-release" Some(Extracted),
        "the answer is not what the evidence first shows",
        "The re-derived scores use the first release; ask the operator why.";
    NextReleaseAttested "next-release-attested" Some(Extracted),
        "which release was the next rests on when the operator polled",
        "Check the publisher's own calendar for a release that was passed over.";
    PickAttested "pick-attested" Some(Extracted),
        "the operator had a say in which markets were asked",
        "An outage skips rounds too; compare the boards of the rounds before and after.";
    AnnulmentContradicted "annulment-contradicted" Some(Extracted),
        "the evidence contradicts an annulment",
        "Put it back with `board --restore-annulled`.";
    AnnulmentDiscretionary "annulment-discretionary" Some(Extracted),
        "a question was annulled on the operator's word",
        "See what it changes with `board --restore-annulled`.";
    QuestionAmended "question-amended" Some(Extracted),
        "a frozen question or its source was amended",
        "Read the record with `foreseal show`, and list its hash under accept_amendments if you agree.";
    AnswerAttested "answer-attested" Some(Extracted),
        "the answer is somebody's word",
        "Check it against the source.";
    AnswerEdited "answer-edited" Some(Extracted),
        "an answer was changed after it was published",
        "Check both values against the source.";
    TruthUnjoined "truth-unjoined" Some(Extracted),
        "some of a hub's truth cannot be tied to its tasks",
        "The message says what is lacking; nothing was scored on it.";
    AnswerKeyWrong "answer-key-wrong" Some(Extracted),
        "a disclosed key differs from its commitment or its timeline",
        "Ask the operator why.";
    NameLeaked "name-leaked" Some(Extracted),
        "a real name is left in the disguised text",
        "Entrants could look the event up; discount these questions.";
    HistoryDoctored "history-doctored" Some(Scored),
        "a question's history is not what the archive shows",
        "Its baselines and skills are wrong; ask the operator why.";
    HistoryTyped "history-typed" Some(Scored),
        "a question's history was not fetched live",
        "Check it against the source; baselines and skill rest on it.";
    HistoryStale "history-stale" Some(Scored),
        "a question's history may lack a value that was out by its lock",
        "Its baselines may be too easy to beat; rank by loss, or check when that value came out.";
    RuleUnknown "rule-unknown" Some(Scored),
        "a rule is not known to this build",
        "Use a newer Foreseal.";
    LossWrong "loss-wrong" Some(Scored),
        "a published loss does not follow from the forecast",
        "Use the loss from `foreseal scores`. If the forecast is altered, get the stamped one first.";
    SkillWrong "skill-wrong" Some(Scored),
        "a published skill does not follow from the reference",
        "Use the skill from `foreseal scores`.";
    LossUnchecked "loss-unchecked" Some(Scored),
        "a published loss cannot be re-derived",
        "Get the forecast and the answer.";
    SkillUncertain "skill-uncertain" Some(Scored),
        "the reference behind a skill is uncertain",
        "Get the round's lock file, or rank by loss alone.";
    BaselineDiffers "baseline-differs" Some(Scored),
        "a filed baseline is not what the history gives",
        "Its own row is scored as filed; skills use the history.";
    CrowdWrong "crowd-wrong" Some(Scored),
        "the crowd does not follow from its members",
        "Leave the crowd off the board.";
    CrowdUncertain "crowd-uncertain" Some(Scored),
        "the crowd's members are not all to be had",
        "Get a full checkout.";
    BoardWrong "board-wrong" Some(Scored),
        "a published board does not follow from the losses",
        "Use `foreseal board`.";
    OpeningAttested "opening-attested" Some(Scored),
        "openings were checked by hash, not decrypted",
        "Run without --quick; an opening by hand stays attested.";
    LogKeyUnpinned "log-key-unpinned" None,
        "the log key is the ledger's own word",
        "Pin it with --log-key or in the policy.";
    LockGap "lock-gap" None,
        "filing before the lock is the operator's word",
        "Only a witness's cosignature before the lock can prove it.";
    LevelsFlatter "levels-flatter" None,
        "a forecast's quantile levels flatter its loss",
        "Compare it with the true CRPS in the message.";
    ForecastVoid "forecast-void" None,
        "a forecast is invalid or does not open",
        "It takes the season's penalty, or is left out where the arena has none.";
    RoundVoided "round-voided" None,
        "a round was withdrawn or voided, or counts on no board",
        "Check whether its result was known by then.";
    EntrantRetired "entrant-retired" None,
        "the arena has taken an account off its boards",
        "Its losses are still in `foreseal scores`.";
    AnswerRevised "answer-revised" None,
        "the source revised the answer later",
        "See what it changes with `board --revised`.";
    FileUnread "file-unread" None,
        "a file, or a version of one, was not used",
        "Check that it holds no forecast or truth that should count.";
    FileUnstamped "file-unstamped" None,
        "a file has no timestamp beside it",
        "Nothing is shown of it.";
    StampRemoved "stamp-removed" None,
        "git has a timestamp that the folder no longer has",
        "It may have been stamped again, or withdrawn; look at it with `git show`.";
    VintageMatched "vintage-matched" None,
        "which truth a published table was scored on",
        "Compare it with the first releases, which `foreseal board` scores.";
    ExtractionFailed "extraction-failed" None,
        "a snapshot could not be read by the extractor",
        "Look at it with `foreseal show`; it released nothing.";
    ObserversAgree "observers-agree" None,
        "independent observers saw the same values",
        "Check who holds their keys.";
    StampSetAside "stamp-set-aside" None,
        "a logged timestamp does not lead to its block, and is not used",
        "Ask the operator which calendar gave it; nothing rests on it.";
    PollGap "poll-gap" None,
        "a source went unpolled while an answer may have been out",
        "An earlier value could have been missed; ask an independent observer.";
    RulesAmended "rules-amended" None,
        "a season's rules were changed while it ran",
        "Read the record with `foreseal show`; it binds only the questions frozen after it.";
    PolicyUnused "policy-unused" None,
        "something that you supplied was not used",
        "Check it for a typo. A witness that cosigned nothing still raises the quorum that is needed.";
    HeaderSourceFailed "header-source-failed" None,
        "one of your sources of block headers failed",
        "Run the audit again later, or name another source. The ledger is not at fault.";
    PriceAge "price-age" None,
        "a market price was taken before the lock",
        "A stale price flatters whoever reads the news.";
    PanelReport "panel-report" None,
        "how the panel's questions went",
        "Read the votes with `foreseal explain`.";
    QuestionRepeated "question-repeated" None,
        "a question repeats an earlier one",
        "Its results are not independent.";
    ReceiptHonoured "receipt-honoured" None,
        "the ledger honoured a receipt",
        "Nothing to do.";
    TokenSetAside "token-set-aside" None,
        "a token of a time-stamp authority is not used",
        "If you trust that authority, give its root with --authority-root.";
}
