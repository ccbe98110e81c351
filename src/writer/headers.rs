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
        let source = HeaderSources::open_any(settings, http).map_err(|error| error.to_string())?;
        Ok(Self { source, settings, now })
    }

    pub(super) fn has_source(&self) -> bool {
        self.source.is_some()
    }

    /// The headers of the proof's best block, or `None` if there is no source. A proof that cannot be
    /// held against its block is an error, since it might be false.
    pub(super) fn of_best_block(&self, proof: &Proof) -> Result<Option<Run>, String> {
        let Some(source) = self.source.as_deref() else { return Ok(None) };
        let judgement = self.judge(proof, &[]);
        let anchor = judgement.anchor.ok_or(judgement.message)?;
        source.run(anchor.height).map(Some).map_err(|error| error.to_string())
    }

    /// What this source, or else the headers that were logged with it, make of a proof.
    pub(crate) fn judge(&self, proof: &Proof, logged: &[Run]) -> Judgement {
        judge(proof, logged, self.source.as_deref(), self.settings, self.now)
    }

    /// The headers of the proof's best block, if they are to be had. A proof that contradicts its
    /// block is an error: a lying calendar must not make an honest proof file fail.
    pub(crate) fn for_proof(&self, proof: &Proof) -> Result<Option<Run>, String> {
        match self.of_best_block(proof) {
            Err(_) if self.judge(proof, &[]).grade != Grade::Failed => Ok(None),
            found => found,
        }
    }
}
