//! What a maintainer does: archiving sources, and taking a season through its steps by hand, by
//! `tick` or by `serve`. No verdict rests on this folder, since an audit checks all that it writes.

pub(crate) mod alert;
pub(crate) mod answer_key;
pub(crate) mod ask;
pub(crate) mod bucket;
pub(crate) mod capture;
pub(crate) mod clock_check;
pub(crate) mod cosign;
pub(crate) mod current;
pub(crate) mod door;
pub(crate) mod entrants;
pub(crate) mod hand_answer;
mod history;
pub(crate) mod house;
pub(crate) mod import;
pub(crate) mod inbox;
pub(crate) mod intake;
pub(crate) mod lifecycle;
pub(crate) mod markets;
pub(crate) mod one_step;
pub(crate) mod own_source;
pub(crate) mod publish;
pub(crate) mod schedule;
pub(crate) mod serve;
pub(crate) mod setup;
pub(crate) mod site_files;
pub(crate) mod snapshots;
pub(crate) mod status;
pub(crate) mod tick;
