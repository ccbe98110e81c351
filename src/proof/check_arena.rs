//! Checking a proof that is made of the Social Simulation Arena's files.

use super::{
    InArena,
    check::{Checker, altered},
    check_time::Clocks,
};

use crate::{
    arenas::ssa::{Manifest, python},
    evidence::{Code, Finding},
    grade::{Deadline, ProofGrades, authored, timely},
    input::json,
    model::{Bytes, text::excerpt},
};

impl Checker<'_> {
    pub(super) fn in_arena(&mut self, proof: &InArena) -> Result<ProofGrades, Finding> {
        let parse = |bytes: &Bytes, what: &str| {
            json::parse(&bytes.0)
                .map_err(|error| altered(format!("its {what} is damaged: {error}")))
        };
        let (file, manifest) =
            (parse(&proof.forecast, "forecast")?, parse(&proof.manifest, "manifest")?);
        let (round, entrant) = (
            file.get("round_id").as_str().unwrap_or_default(),
            file.get("entrant").as_str().unwrap_or_default(),
        );
        let manifest = Manifest::parse(&manifest, round)
            .map_err(|why| altered(format!("its manifest does not fit: {why}")))?;
        if manifest.forecasts.get(entrant) != Some(&python::hash(&file)) {
            return Err(
                Code::ForecastAltered.failed("the forecast is not the one that the manifest lists")
            );
        }
        self.report.subject =
            format!("the forecast of {entrant} for {round}, in the Social Simulation Arena");
        let answer = ["topline", "profile", "ranking"]
            .into_iter()
            .map(|name| file.get(name))
            .find(|value| !value.is_null());
        self.shows(format!(
            "the forecast: {}",
            excerpt(&python::dumps(answer.unwrap_or(&file), python::Form::Raw), 600)
        ));
        let policy = self.context.policy;
        let authored = match &proof.signed {
            Some((posted, key)) => {
                posted
                    .signs(key, entrant, &python::hash(&file))
                    .map_err(|why| Code::SignatureInvalid.failed(why))?;
                self.shows(format!("the key {key} signed it as {entrant}"));
                self.key_holder(entrant);
                authored::unstamped_key(entrant, key, policy)
            }
            None => {
                let vouched = "only the arena's manifest says whose forecast it is";
                authored::unsigned(entrant, vouched, policy)
            }
        };
        self.report.used.entrant(entrant, policy);
        self.report.used.question(round, policy);
        self.no_log_key();
        let unvouched = &proof.unvouched;
        let deadline = Deadline::of_round(round, unvouched.release, policy);
        let bitcoin = proof.timestamp.as_ref().map(|stamp| (stamp, proof.manifest.0.clone()));
        let existed = self.existence(Clocks { bitcoin, tokens: None }, Some(&deadline))?;
        let answer = unvouched.answer.as_ref().map_or(String::new(), |answer| {
            format!(", or that the answer was {}", excerpt(answer, 200))
        });
        self.lacks(format!("that the question was \"{}\"{answer}", excerpt(&unvouched.text, 300)));
        self.lacks(
            "that this manifest is the one that the arena published; compare it with the arena's",
        );
        Ok(ProofGrades { authored, timely: timely::before(existed, &deadline).into() })
    }
}
