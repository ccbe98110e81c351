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
    pub(crate) output_folder: String,
    /// Those that it has named before.
    pub(crate) former_folders: Vec<String>,
    /// Each known zone that it has named, with the time since which. The present one is last.
    zones: Vec<(Time, Tz)>,
}

impl Admin {
    pub(super) fn new(
        present: &Value,
        history: Option<&History>,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let mut admin = Self {
            output_folder: output_folder(present),
            former_folders: Vec::new(),
            zones: Vec::new(),
        };
        for (commit, blob) in history.iter().flat_map(|history| history.versions(ADMIN)) {
            let bytes =
                history.and_then(|history| history.read_blob(blob).ok()).unwrap_or_default();
            let version = json::parse_saved(&bytes).unwrap_or(Value::Null);
            admin.former_folders.push(output_folder(&version));
            admin.zones.extend(zone(&version).map(|zone| (commit.time, zone)));
        }
        admin.former_folders.push(output_folder(&Value::Null));
        admin.zones.extend(zone(present).map(|zone| (Time::MAX, zone)));
        if let Some(name) = present.get("timezone").as_str().filter(|_| zone(present).is_none()) {
            let message = format!("{ADMIN}: the time zone \"{}\" is not known", excerpt(name, 60));
            findings.push(Code::FileUnreadable.unproven(message));
        }
        admin
    }

    /// The last second of a day, in the zone of that day. Where clocks are put back at midnight, it
    /// is the later of the two.
    pub(super) fn end_of(&self, day: Date) -> Time {
        let in_utc = day.start().plus(DAY - 1);
        let then = self.zones.iter().rfind(|(since, _)| *since <= in_utc).or(self.zones.first());
        let local = then.zip(day.0.and_hms_opt(23, 59, 59));
        let end = local.and_then(|((_, zone), end)| zone.from_local_datetime(&end).latest());
        end.map_or(in_utc, |end| Time::from_unix(end.timestamp()))
    }

    pub(crate) fn zone_name(&self) -> &'static str {
        self.zones.last().map_or("UTC, for want of a known time zone", |(_, zone)| zone.name())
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
