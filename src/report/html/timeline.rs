//! A question's events against the moment after which a timestamp proves nothing.

use super::{
    glossary::step,
    minute,
    scale::Scale,
    table::{Strip, Table},
};
use crate::{
    evidence::{Case, Event},
    model::{Grade, Time, time::span},
    sheet::{Cell, Sheet},
};

/// Of more revisions than this, the first ones and the last are shown.
const MAX_REVISIONS: usize = 8;

pub(super) fn table(case: &Case) -> Option<Table> {
    let mut events = case.timeline.clone();
    events.sort();
    let revisions = events.iter().filter(|(_, event)| *event == Event::Revision).count();
    let mut seen = 0;
    events.retain(|(_, event)| {
        seen += usize::from(*event == Event::Revision);
        *event != Event::Revision || seen < MAX_REVISIONS || seen == revisions
    });
    let &(start, _) = events.first()?;
    let at = |time: Time| time.since(start) as f64;
    let scale = Scale::over(events.iter().map(|(time, _)| at(*time)));
    let unanchored = case.timely.is_some() && time_of(case, Event::Anchor).is_none();
    let rows = events.len() + usize::from(unanchored);
    let mut sheet = Sheet::new(["step", "UTC"]);
    let mut strip = Strip::new(1, "timeline", Default::default());
    if let Some((deadline, _)) = deadline(case) {
        strip.shade(rows, scale, at(deadline));
        strip.rule(0..rows, scale, at(deadline));
    }
    let mut classes = Vec::new();
    let mut remarks = Vec::new();
    for (row, &(time, event)) in events.iter().enumerate() {
        let late = is_late(case, time, event);
        remarks.push(match (deadline(case), event) {
            (Some((deadline, what)), Event::Anchor | Event::Manifest) => {
                let side = if time < deadline { "before" } else { "after" };
                let was = if what == Event::Release { "due" } else { "seen" };
                Some(format!("{} {side} the answer was {was}", span(time.since(deadline))))
            }
            _ => None,
        });
        let name = format!("{}{}", step(event).0, if late { ": late" } else { "" });
        sheet.rows.push(vec![Cell::text(name), Cell::text(minute(time))]);
        strip.span("faint", row, scale, [0.0, at(time)]);
        strip.dot(if late { "alarm" } else { "dot" }, row, scale, at(time));
        classes.push(if late { "flagged" } else { "" });
    }
    if unanchored {
        sheet.rows.push(vec![Cell::text(step(Event::Anchor).0), Cell::text("no timestamp")]);
        classes.push("aside");
    }
    Some(Table::new("events", sheet).classed(classes).remarked(1, remarks).beside(Some(strip)))
}

/// Whether the anchor, or the manifest that it would cover, came too late to prove anything.
pub(super) fn has_late_event(case: &Case) -> bool {
    case.timeline.iter().any(|&(time, event)| is_late(case, time, event))
}

/// The audit's grade decides, since a witness can prove what a late anchor cannot.
fn is_late(case: &Case, time: Time, event: Event) -> bool {
    matches!(event, Event::Anchor | Event::Manifest)
        && case.timely.is_some_and(|grade| grade < Grade::Attested)
        && deadline(case).is_some_and(|(deadline, _)| time >= deadline)
}

/// `None` where the season does not claim that forecasts came first.
fn deadline(case: &Case) -> Option<(Time, Event)> {
    let ends = [Event::Release, Event::FirstSighting].into_iter();
    case.timely.and(ends.filter_map(|event| Some((time_of(case, event)?, event))).min())
}

fn time_of(case: &Case, wanted: Event) -> Option<Time> {
    case.timeline.iter().find(|(_, event)| *event == wanted).map(|(time, _)| *time)
}
