//! The server's report page. Each audit goes on from the last, so it costs only what is new.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::Settings;
use crate::{
    audit::{Keep, LastReplay, Options, Report, Target},
    remote,
    store::Files,
};

/// How long a page is served before the audit is run again.
const PAGE_AGE: Duration = Duration::from_secs(60);
/// An audit that goes on from the last does not notice that an old file has been damaged.
const WHOLE_AUDIT_EVERY: Duration = Duration::from_secs(24 * 60 * 60);

/// Turns a report into HTML. The server is handed this, since templates lie above it.
pub(crate) type Render = fn(&Report) -> Result<String, String>;

#[derive(Default)]
pub(crate) struct ReportPage {
    page: Option<(Instant, Result<String, String>)>,
    replay: Option<(Instant, Arc<LastReplay>)>,
}

impl ReportPage {
    pub(super) fn get(&mut self, files: &Arc<dyn Files>, settings: &Settings) -> Option<String> {
        if self.page.as_ref().is_none_or(|(made, _)| made.elapsed() > PAGE_AGE) {
            let page =
                self.make(files, settings).inspect_err(|why| tracing::error!("no report: {why}"));
            self.page = Some((Instant::now(), page));
        }
        self.page.as_ref()?.1.clone().ok()
    }

    pub(crate) fn make(
        &mut self,
        files: &Arc<dyn Files>,
        settings: &Settings,
    ) -> Result<String, String> {
        self.replay.take_if(|(started, _)| started.elapsed() > WHOLE_AUDIT_EVERY);
        let (_, last) = self.replay.get_or_insert_with(|| (Instant::now(), Arc::default()));
        let options = Options {
            now: settings.clock.now(),
            keep: Keep::Forecasts,
            last_replay: Some(last.clone()),
            ..Options::default()
        };
        let target = Target::Ledger(files.clone());
        let report = remote::audit(&target, &settings.policy, &options, &*settings.http);
        (settings.render)(&report.map_err(|error| error.to_string())?)
    }
}
