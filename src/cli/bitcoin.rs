//! The flags that choose a source of Bitcoin headers, calendars and time-stamp authorities.

use std::path::PathBuf;

use crate::{
    anchor::{ChainSettings, Network},
    remote::Calendars,
    writer::Config,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Bitcoin")]
pub(super) struct ChainArgs {
    /// Your own block headers: `height,header_hex` CSV, or raw 80-byte headers
    #[arg(long, value_name = "FILE")]
    headers: Option<PathBuf>,
    /// The height of the first header in a raw file
    #[arg(long, value_name = "HEIGHT")]
    headers_start: Option<u32>,
    /// Your Bitcoin Core node, such as http://user:password@127.0.0.1:8332
    #[arg(long, value_name = "URL", env = "FORESEAL_NODE", hide_env_values = true)]
    node: Option<String>,
    /// The node's .cookie file, in place of a password
    #[arg(long, value_name = "FILE")]
    cookie: Option<PathBuf>,
    /// An Esplora server that you trust; repeat it, and all must agree
    #[arg(long, value_name = "URL")]
    esplora: Vec<String>,
    /// Ask blockstream.info and mempool.space for headers; the two must agree
    #[arg(long)]
    online: bool,
    /// mainnet, or regtest for a test chain [default: mainnet]
    #[arg(long, value_name = "NAME")]
    network: Option<Network>,
}

impl ChainArgs {
    /// Each flag that was given replaces the setting of the same name.
    pub(super) fn apply(&self, settings: &mut ChainSettings) {
        settings.headers = self.headers.clone().or(settings.headers.take());
        settings.headers_start = self.headers_start.or(settings.headers_start);
        settings.node = self.node.clone().or(settings.node.take());
        settings.cookie = self.cookie.clone().or(settings.cookie.take());
        settings.network = self.network.unwrap_or(settings.network);
        settings.online |= self.online;
        if !self.esplora.is_empty() {
            settings.esplora.clone_from(&self.esplora);
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Calendars")]
pub(super) struct CalendarArgs {
    /// An OpenTimestamps calendar to use in place of the public ones; may be repeated
    #[arg(long, value_name = "URL")]
    calendar: Vec<String>,
    /// How many calendars must answer [default: 2, or 1 if there is only one]
    #[arg(long, value_name = "N")]
    min_calendars: Option<usize>,
    /// One more calendar that may be asked for upgrades, such as https://*.example.org
    #[arg(long, value_name = "URL")]
    allow_calendar: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Time-stamp authorities")]
pub(super) struct AuthorityArgs {
    /// An RFC 3161 authority to ask; may be repeated [default: DigiCert and FreeTSA, but only with
    /// the public calendars]
    #[arg(long, value_name = "URL")]
    authority: Vec<String>,
    /// Ask no authority
    #[arg(long, conflicts_with = "authority")]
    no_authority: bool,
}

impl AuthorityArgs {
    pub(super) fn apply(&self, config: &mut Config) {
        if self.no_authority || !self.authority.is_empty() {
            config.authorities = Some(self.authority.clone());
        }
    }
}

impl CalendarArgs {
    pub(super) fn apply(&self, calendars: &mut Calendars) {
        if !self.calendar.is_empty() {
            *calendars = Calendars::custom(self.calendar.clone(), None, Vec::new());
        }
        calendars.quorum = self.min_calendars.unwrap_or(calendars.quorum);
        calendars.allowed.extend_from_slice(&self.allow_calendar);
    }
}
