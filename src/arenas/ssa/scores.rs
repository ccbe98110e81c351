//! A round's published scores, its baselines and its crowd, against what its files give.

use super::round::{Audited, File};
use crate::{
    arenas::ssa::{CROWD, TEST_ACCOUNTS, forecast, python},
    evidence::{Code, Entry, Finding, Role},
    grade::scored::{self, Terms, near},
    input::json::Value,
    model::{Distribution, Forecast, Quantiles, number::round, text::excerpt},
    score::{self, baseline::Baseline, crowd, crps},
};

pub(super) fn is_derived(name: &str) -> bool {
    name == CROWD || baseline(name).is_some()
}

pub(super) fn check(audited: &mut Audited) {
    read_entries(audited);
    if let Err(why) = &audited.round.scoring {
        audited.add(Code::RuleUnknown.unproven(format!("{why}, so its losses are not re-derived")));
    }
    let crowd_stands = check_crowd(audited);
    let skill_doubt = reference(audited);
    audited.case.score();
    let (scores, case) = (
        audited.scores(),
        std::mem::replace(
            &mut audited.case,
            crate::evidence::Case::new("", "", crate::model::Shape::Number),
        ),
    );
    let mut unchecked = 0_u64;
    for entry in &case.entries {
        let (name, Some(file)) = (&*entry.entrant, audited.files.get(&*entry.entrant)) else {
            continue;
        };
        let (present, listed) = (file.content.is_some(), file.stamped.is_some());
        let altered = file.is_altered();
        let scored = scores.is_some_and(|scores| scores.contains_key(name));
        if scored && !listed && audited.manifest.is_some() {
            let finding = Code::NotInManifest
                .failed("it has a published score, and the manifest does not list it");
            match crowd_stands.filter(|_| name == CROWD) {
                Some(Ok(())) => {}
                doubt => audited.add(
                    finding.unless_explained_by(doubt.and_then(Result::err).flatten()).by(name),
                ),
            }
        }
        if scored && entry.published_skill.is_none() && entry.skill.is_some() {
            audited.add(
                Code::SkillUncertain
                    .unproven("its published skill is absent, or not a number")
                    .by(name),
            );
        }
        if scored && entry.published_loss.is_none() {
            audited.add(
                Code::LossUnchecked
                    .unproven("its published score is not one finite, non-negative loss")
                    .by(name),
            );
        } else if scored || (scores.is_some() && listed && present) {
            let doubt = [
                (!present, "its file is absent, and may differ from what is derived"),
                (altered, "its file is not the stamped one"),
            ];
            let loss_doubt = doubt.into_iter().find_map(|(holds, why)| holds.then_some(why));
            let terms = Terms { foreign: true, loss_doubt, skill_doubt: skill_doubt.as_deref() };
            audited.findings.extend(audited.matched.compare(&case, entry, terms));
            unchecked += u64::from(scored && entry.loss.is_none() && case.rule.is_some());
        } else if scores.is_some() && listed && !TEST_ACCOUNTS.contains(&name) {
            audited.add(
                Code::ScoreMissing
                    .unproven(
                        "it is stamped and has no score; without its file, it may be a placeholder",
                    )
                    .by(name),
            );
        }
        if let (
            Some(Forecast::Number(Distribution::Quantiles(quantiles))),
            Some(loss),
            Some(crate::model::Answer::Number(y)),
        ) = (&entry.forecast, entry.loss, &case.answer)
        {
            flattery(quantiles, loss, y.get())
                .into_iter()
                .for_each(|note| audited.add(note.by(name)));
        }
    }
    if unchecked > 0 {
        audited.add(Code::LossUnchecked.unproven(format!(
            "{unchecked} of its published losses lack a valid forecast or the answer"
        )));
    }
    if scores.is_none() && case.entries.iter().any(|entry| entry.loss.is_some()) {
        let claims_scored = audited.published.get("status").as_str() == Some("resolved")
            && audited.published.get("scoreable").as_bool() == Some(true);
        let doubt = (!claims_scored || skill_doubt.is_some() || audited.manifest.is_none())
            .then_some("the scores may predate the answer, or the round may lack a reference");
        audited.add(
            Code::ScoreMissing
                .failed("it has an answer and no published scores")
                .unless_explained_by(doubt),
        );
    }
    if let Some(why) = skill_doubt.filter(|_| {
        scores.is_some()
            && case.rule.is_some()
            && (case.reference.is_none() || has_zero_point(audited))
    }) {
        audited.add(Code::SkillUncertain.unproven(why));
    }
    audited.case = case;
    drop_altered_losses(audited);
}

/// A loss from a file that is not the stamped one must not reach a board. The published one stands.
fn drop_altered_losses(audited: &mut Audited) {
    for entry in &mut audited.case.entries {
        if audited.files.get(&*entry.entrant).is_some_and(File::is_altered) {
            entry.loss = None;
            entry.skill = None;
        }
    }
}

fn baseline(name: &str) -> Option<Baseline> {
    Baseline::ALL.into_iter().find(|baseline| baseline.name() == name)
}

fn read_entries(audited: &mut Audited) {
    let (round, scores) = (audited.round, audited.scores());
    let mut files = std::mem::take(&mut audited.files);
    for (name, file) in &mut files {
        let (score, content) = (
            scores.and_then(|scores| scores.get(name)),
            file.content.as_ref().map(|(value, _)| value),
        );
        let role = match name.as_str() {
            _ if content.is_some_and(forecast::is_placeholder) => Role::Unscored,
            name if TEST_ACCOUNTS.contains(&name) && score.is_none() => Role::Unscored,
            // A file that came after the manifest and has no score claims nothing.
            _ if audited.manifest.is_some() && file.stamped.is_none() && score.is_none() => {
                Role::Unscored
            }
            name if is_derived(name) => Role::Derived,
            _ => Role::Entrant,
        };
        let mut entry = Entry {
            trail: std::mem::take(&mut file.trail),
            ..Entry::new(name.as_str(), role, None)
        };
        match content
            .zip(round.scoring.as_ref().ok())
            .map(|(value, (shape, _))| forecast::parse(value, round.id, name, shape))
        {
            Some(Err(misfit)) if role != Role::Unscored => {
                audited.add(Code::ForecastVoid.note(misfit.0).by(name))
            }
            parsed => entry.forecast = parsed.and_then(Result::ok),
        }
        let derived = baseline(name)
            .zip(audited.lock_file.as_ref())
            .and_then(|(baseline, (lock_file, _))| round.baseline(baseline, lock_file));
        match (derived, &entry.forecast) {
            (Some(derived), None) if content.is_none() => {
                entry.trail.push(("derived", "from the history in the lock file".into()));
                entry.forecast = Some(derived);
                audited.counts.push((["absent baseline derived", "absent baselines derived"], 1));
            }
            (Some(derived), Some(filed)) if !near(&derived, filed, 0.011) => {
                audited.add(
                    Code::BaselineDiffers
                        .attested(format!(
                            "the lock file gives {}",
                            excerpt(&derived.to_string(), 80)
                        ))
                        .by(name),
                );
            }
            _ => {}
        }
        if let Some(score) = score {
            let losses: Vec<&Value> = ["crps", "energy", "loss"]
                .into_iter()
                .map(|name| score.get(name))
                .filter(|loss| !loss.is_null())
                .collect();
            entry.published_loss = if let [loss] = losses[..] {
                loss.as_f64().filter(|loss| (0.0..1e30).contains(loss))
            } else {
                None
            };
            entry.published_skill = score.get("skill").as_f64().filter(|skill| skill.abs() < 1e30);
        }
        audited.case.entries.push(entry);
    }
    audited.files = files;
}

/// Whether the crowd re-derives; if not, why that is no accusation. `None` if there is no crowd.
fn check_crowd(audited: &mut Audited) -> Option<Result<(), Option<&'static str>>> {
    let (case, files, stamped) = (&audited.case, &audited.files, audited.manifest.is_some());
    let place = case
        .entries
        .iter()
        .position(|entry| &*entry.entrant == CROWD && entry.role != Role::Unscored)
        .filter(|_| case.rule.is_some())?;
    let (mut members, mut doubt) = (Vec::new(), None);
    for entry in case
        .entries
        .iter()
        .filter(|entry| entry.role == Role::Entrant && !TEST_ACCOUNTS.contains(&&*entry.entrant))
    {
        let file = files.get(&*entry.entrant)?;
        match (&entry.forecast, &file.content) {
            _ if stamped && file.stamped.is_none() => {}
            (Some(forecast), Some((_, hash)))
                if file.stamped.is_none_or(|stamped| stamped == *hash) =>
            {
                members.push(forecast)
            }
            (_, Some(_)) => doubt = Some("a member's file is invalid, or is not the stamped one"),
            (_, None) => doubt = doubt.or(Some("a member's file is absent")),
        }
    }
    let (pooled, present) = (crowd::pool(&case.shape, &members, None), members.len());
    let rounded = crowd::pool(&case.shape, &members, Some(4));
    let content = files.get(CROWD)?.content.as_ref();
    let (named, filed) =
        (content.and_then(|(value, _)| forecast::crowd_size(value)), content.is_some());
    let entry = audited.case.entries.get_mut(place)?;
    if !filed && doubt.is_none() && stamped {
        entry.forecast = rounded;
        entry.trail.push(("derived", format!("pooled from {present} stamped forecasts")));
        return Some(entry.forecast.as_ref().map(drop).ok_or(Some("it has too few members")));
    }
    if !filed {
        let message = "its file and some of its members are absent";
        audited.add(Code::CrowdUncertain.unproven(message).by(CROWD));
        return Some(Err(doubt));
    }
    let outcome = scored::crowd(entry.forecast.as_ref(), pooled.as_ref(), named, present);
    let stands = outcome.is_proven();
    if stands {
        entry.trail.push(("derived", format!("it re-derives from its {present} members")));
        audited.counts.push((["crowd re-derived", "crowds re-derived"], 1));
    }
    audited.record(outcome.by(CROWD));
    Some(if stands { Ok(()) } else { Err(doubt) })
}

fn has_zero_point(audited: &Audited) -> bool {
    let other = |value: &Value| !value.is_null() && value.as_str() != Some("persistence");
    other(audited.round.definition.get("zero_point"))
}

/// Sets the reference behind the skills, and says why it is not certain, if it is not.
fn reference(audited: &mut Audited) -> Option<String> {
    let (round, lock_file) = (audited.round, audited.lock_file.as_ref());
    if has_zero_point(audited) {
        let stored = lock_file.and_then(|(value, _)| {
            crate::input::forecast::distribution(
                value.get("zero_point_reference").get("reference").get("ranked"),
            )
            .ok()
        });
        audited.case.reference = stored.map(Forecast::Number);
        let name =
            excerpt(&python::dumps(round.definition.get("zero_point"), python::Form::Raw), 60);
        return Some(format!(
            "its skills are measured against the zero point {name}, which Foreseal does not derive"
        ));
    }
    let derived = lock_file.and_then(|(value, _)| round.baseline(Baseline::Persistence, value));
    if derived.is_some() && lock_file.is_some_and(|(_, stamped)| *stamped) {
        audited.case.reference = derived;
        return None;
    }
    audited.case.reference =
        audited.case.entry("persistence").and_then(|entry| entry.forecast.clone()).or(derived);
    Some(
        "no stamped lock file fixes the reference, and the arena recomputes it on each refresh"
            .into(),
    )
}

/// Notes levels on which a calibrated normal forecaster expects under 95% of its true CRPS.
fn flattery(quantiles: &Quantiles, loss: f64, y: f64) -> Option<Finding> {
    let z =
        quantiles.pairs().map(|(level, _)| crps::quantile(&Distribution::normal(0.0, 1.0), level));
    let share = std::f64::consts::SQRT_2 * score::mean(z.map(|z| libm::exp(-z * z / 2.0)));
    let (percent, loss, sound) =
        (100.0 * share, round(loss, 4), round(crps::interpolated(quantiles, y), 4));
    let message = format!(
        "its levels earn {percent:.0}% of an honest CRPS on average; here {loss}, \
         against {sound} for its whole distribution"
    );
    (share < 0.95).then(|| Code::LevelsFlatter.note(message))
}
