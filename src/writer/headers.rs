//! The block headers that a writer or a prover puts with a timestamp.

use crate::{
    anchor::{ChainSettings, HeaderSource, Judgement, Proof, Run, judge},
    model::{Grade, Time},
    net::Http,
    remote::HeaderSources,
};

/// The writer's source of the headers that go with a proof.
pub(crate) struct Headers<'a> {
    source: Option<Box<dyn HeaderSource + 'a>>,
    pub(crate) settings: &'a ChainSettings,
    now: Time,
}

impl<'a> Headers<'a> {
    pub(crate) fn open(
        settings: &'a ChainSettings,
        http: &'a dyn Http,
        now: Time,
    ) -> Result<Self, String> {
        let source = HeaderSources::open(settings, http).map_err(|error| error.to_string())?;
        Ok(Self { source, settings, now })
    }

    /// Why the source cannot show any block that the proof names, if it cannot.
    pub(super) fn outage(&self, proof: &Proof) -> Option<String> {
        let source = self.source.as_deref()?;
        let mut why = None;
        for height in proof.heights() {
            why = match source.run(height) {
                Ok(run) if run.headers.is_empty() => {
                    Some(format!("block {height} is not in {} yet", source.describe()))
                }
                Ok(_) => return None,
                Err(error) => return Some(error.to_string()),
            };
        }
        why
    }

    /// What this source, or else the headers that were logged with it, make of a proof.
    pub(crate) fn judge(&self, proof: &Proof, logged: &[Run]) -> Judgement {
        judge(proof, logged, self.source.as_deref(), self.settings, self.now)
    }

    /// The headers of the proof's best block, if they are to be had. A proof that contradicts its
    /// block is an error: a lying calendar must not make an honest ledger fail.
    pub(crate) fn for_proof(&self, proof: &Proof) -> Result<Option<Run>, String> {
        let Some(source) = self.source.as_deref() else { return Ok(None) };
        let judgement = self.judge(proof, &[]);
        match judgement.anchor {
            None if judgement.grade == Grade::Failed => Err(judgement.message),
            anchor => Ok(anchor.and_then(|anchor| source.run(anchor.height).ok())),
        }
    }
}
