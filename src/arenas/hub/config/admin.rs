//! What `admin.json` says, and has said: where the forecasts are, and the time zone of the deadlines.

use chrono::TimeZone;
use chrono_tz::Tz;

use super::ADMIN;
use crate::{
    arenas::history::History,
    evidence::{Code, Finding},
    input::json::{self, Value},
    model::{Date, Time, text::excerpt, time::DAY},
};

pub(crate) struct Admin {
    pub(crate) name: Option<String>,
    pub(crate) output_folder: String,
    /// Those that it has named before.
    pub(crate) former_folders: Vec<String>,
    /// Each zone from the first that it named on, with the time since which. The present one is last.
    zones: Vec<(Time, Tz)>,
}

impl Admin {
    pub(super) fn new(
        present: &Value,
        history: Option<&History>,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let mut admin = Self {
            name: present.get("name").as_str().map(String::from),
            output_folder: output_folder(present),
            former_folders: Vec::new(),
            zones: Vec::new(),
        };
        for (commit, blob) in history.iter().flat_map(|history| history.versions(ADMIN)) {
            let bytes =
                history.and_then(|history| history.read_blob(blob).ok()).unwrap_or_default();
            let version = json::parse_saved(&bytes).unwrap_or(Value::Null);
            admin.former_folders.push(output_folder(&version));
            admin.add_zone(commit.time, &version);
        }
        admin.former_folders.push(output_folder(&Value::Null));
        admin.add_zone(Time::MAX, present);
        if let Some(name) = present.get("timezone").as_str().filter(|_| zone(present).is_none()) {
            let message = format!("{ADMIN}: the time zone \"{}\" is not known", excerpt(name, 60));
            findings.push(Code::FileUnreadable.unproven(message));
        }
        admin
    }

    /// The last second of a day. A change of zone counts as one of `tasks.json` does: until the grace is over.
    pub(super) fn end_of(&self, day: Date, grace: i64) -> Time {
        let first = self.zones.first().map_or(Tz::UTC, |(_, zone)| *zone);
        self.zones.iter().fold(last_second(day, first), |due, (since, zone)| {
            if *since <= due.plus(grace) { last_second(day, *zone) } else { due }
        })
    }

    pub(crate) fn zone_name(&self) -> &'static str {
        self.zones.last().map_or("UTC, for want of a known time zone", |(_, zone)| zone.name())
    }

    fn add_zone(&mut self, since: Time, version: &Value) {
        let is_dropped = !self.zones.is_empty() && version.as_object().is_some();
        self.zones
            .extend(zone(version).or(is_dropped.then_some(Tz::UTC)).map(|zone| (since, zone)));
    }
}

pub(crate) fn output_folder(admin: &Value) -> String {
    let named = admin.get("model_output_dir").as_str().unwrap_or_default();
    let steps: Vec<&str> = named.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
    if steps.is_empty() { "model-output".into() } else { steps.join("/") }
}

fn zone(admin: &Value) -> Option<Tz> {
    admin.get("timezone").as_str()?.trim().parse().ok()
}

/// Where clocks are put back at midnight, it is the later of the two.
fn last_second(day: Date, zone: Tz) -> Time {
    let local =
        day.0.and_hms_opt(23, 59, 59).and_then(|end| zone.from_local_datetime(&end).latest());
    local.map_or(day.start().plus(DAY - 1), |end| Time::from_unix(end.timestamp()))
}
