//! One forecast's way from its bytes to its points.

use crate::{
    audit::Report,
    board::Style,
    evidence::{Case, Code, Entry, Finding, Origin, Role, Step},
    model::{
        Forecast,
        number::decimal,
        text::{count, one_line},
    },
    score::Rule,
};

pub(crate) fn steps(report: &Report, case: &Case, entry: &Entry) -> Vec<Step> {
    let shown = |value: f64| decimal(case.rounded(value));
    let versus = |derived: Option<f64>, published: Option<f64>| {
        let derived = derived.map_or("cannot be derived".into(), |value| {
            format!("{} (exactly {})", shown(value), decimal(value))
        });
        derived
            + &published.map_or("; none is published".into(), |value| {
                format!("; published as {}", decimal(value))
            })
    };
    let mut steps = vec![("question", format!("{}: {}", case.id, one_line(&case.text)))];
    steps.extend(case.lock.map(|lock| ("lock", lock.to_string())));
    // A hub declares no release. Its questions are dated by the day that they are about.
    let is_a_hubs = matches!(case.rule, Some(Rule::Hub(_)));
    steps.extend(case.release.map(|release| {
        if is_a_hubs {
            ("day", release.date().to_string())
        } else {
            ("release", release.to_string())
        }
    }));
    steps.extend(entry.trail.iter().cloned());
    let origin = if entry.role == Role::Derived { " (derived, not sent in)" } else { "" };
    let absent = if entry.void { "void: it takes the season's penalty" } else { "not to be had" };
    steps.push((
        "forecast",
        entry.forecast.as_ref().map_or(absent.into(), |forecast| format!("{forecast}{origin}")),
    ));
    steps.extend(entry.notes.as_ref().map(|notes| ("notes", one_line(notes))));
    let rows = entry
        .forecast
        .iter()
        .flat_map(Forecast::hub_values)
        .filter(|(label, _)| is_a_hubs && !label.is_empty());
    let rows: Vec<String> =
        rows.map(|(label, value)| format!("{label}: {}", decimal(value))).collect();
    steps.extend((!rows.is_empty()).then(|| ("as filed", rows.join("; "))));
    steps.extend(case.trail.iter().cloned());
    steps.extend(case.answer_from.as_ref().map(|Origin { file, time }| {
        ("truth", time.map_or(format!("{file}, undated"), |time| format!("{file}, as of {time}")))
    }));
    steps.push(("answer", case.answer.as_ref().map_or("none yet".into(), ToString::to_string)));
    steps.extend(
        case.revised
            .as_ref()
            .map(|revised| ("revised to", format!("{revised}, which is not scored"))),
    );
    steps.extend(case.annulled.as_ref().map(|annulled| ("annulled", annulled.reason.clone())));
    if entry.role == Role::Unscored {
        steps.push(("loss", "none: a test account, a placeholder or a late file".into()));
    } else if case.answer.is_some() && (case.annulled.is_none() || entry.published_loss.is_some()) {
        let rule = case.rule.map_or(String::new(), |rule| format!("by {}, ", rule.name()));
        steps.push(("loss", rule + &versus(entry.loss, entry.published_loss)));
        if let Some(reference) = &case.reference {
            steps.push(("reference", reference.to_string()));
            steps.push(("skill", versus(entry.skill, entry.published_skill)));
        }
        let style = report
            .seasons
            .iter()
            .find(|season| season.id == case.season)
            .map(|season| season.style);
        steps.push(if style == Some(Style::Pairwise) {
            ("points", points(case, entry))
        } else {
            ("weight", decimal(case.weight.weight))
        });
    }
    let about =
        |name: &Option<String>, wanted: &str| name.as_deref().is_none_or(|name| name == wanted);
    let is_of_another_round = |finding: &Finding| {
        let is_late = matches!(finding.code, Code::FiledLate | Code::EditedAfterDeadline);
        is_late
            && case
                .round
                .as_ref()
                .is_some_and(|round| !finding.message.contains(&format!("round {round} (")))
    };
    let findings = report.findings().filter(|f| {
        about(&f.question, &case.id)
            && about(&f.entrant, &entry.entrant)
            && (f.question.is_some() || f.entrant.is_some())
            && !is_of_another_round(f)
    });
    steps.extend(findings.map(|finding| {
        ("finding", format!("{}, {}: {}", finding.grade, finding.code.name(), finding.message))
    }));
    steps
}

fn points(case: &Case, entry: &Entry) -> String {
    let name = case.field.name(&entry.entrant);
    let answered = |other: &_| {
        case.entries
            .iter()
            .any(|entry| entry.entrant == *other && entry.loss.or(entry.published_loss).is_some())
    };
    let on_roster = case.field.roster.as_ref().is_none_or(|roster| roster.contains(name));
    let heat = case.heat(&case.field, on_roster).unwrap_or_default();
    let place = heat
        .scores
        .iter()
        .position(|score| score.entrant == *name)
        .filter(|_| case.field.speaks(&entry.entrant, answered).unwrap_or(false));
    let Some((place, points)) = place.zip(heat.points()) else {
        return "none: it has no score or no rival, or a teammate's answer counts".into();
    };
    let (loss, team) = (
        heat.scores[place].loss,
        if *name == entry.entrant { String::new() } else { format!(", for {name}") },
    );
    let beaten = heat.scores.iter().filter(|score| score.loss > loss).count();
    let tied = heat.scores.iter().filter(|score| score.loss == loss).count().saturating_sub(1);
    format!(
        "{:.2} of 100{team}: it beat {beaten} and tied {tied} of {}, before any retirement",
        points[place],
        count(heat.scores.len() - 1, "rival")
    )
}
