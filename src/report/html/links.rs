//! Which form a part is made for, and so where its links lead.

use std::collections::HashSet;

use super::{
    catalog::{Catalog, Entrant},
    site::Host,
};
use crate::{audit::Report, board::Name, evidence::Code, model::text::excerpt};

/// What each part of a page is made from.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) report: &'a Report,
    pub(super) catalog: &'a Catalog,
    pub(super) form: Form<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    OneFile(&'a Listed),
    /// `root` leads from the page to the site's top folder.
    Site {
        host: &'a Host,
        root: &'static str,
    },
}

/// What the one file has room for.
pub(super) struct Listed {
    pub(super) cases: HashSet<usize>,
    pub(super) entrants: HashSet<Name>,
}

impl<'a> Context<'a> {
    pub(super) fn is_on_site(self) -> bool {
        matches!(self.form, Form::Site { .. })
    }

    /// What leads from the page to the site's top folder.
    pub(super) fn root(self) -> &'static str {
        if let Form::Site { root, .. } = self.form { root } else { "" }
    }

    pub(super) fn question(self, case: usize) -> Option<String> {
        let stem = &self.catalog.questions.get(case)?.stem;
        match self.form {
            Form::OneFile(listed) => listed.cases.contains(&case).then(|| format!("#q-{stem}")),
            Form::Site { root, .. } => Some(format!("{root}questions/{stem}.html")),
        }
    }

    pub(super) fn question_with(self, id: &str) -> Option<String> {
        self.question(self.catalog.place(id)?)
    }

    pub(super) fn entrant(self, name: &str) -> Option<String> {
        let stem = &self.catalog.entrants.get(name)?.stem;
        match self.form {
            Form::OneFile(listed) => listed.entrants.contains(name).then(|| format!("#e-{stem}")),
            Form::Site { root, .. } => Some(format!("{root}entrants/{stem}.html")),
        }
    }

    pub(super) fn source(self, id: &str) -> Option<String> {
        let place = self.report.sources.iter().position(|source| source.id == id)?;
        let stem = self.catalog.sources.get(place)?;
        Some(match self.form {
            Form::OneFile(_) => format!("#s-{stem}"),
            Form::Site { root, .. } => format!("{root}sources/{stem}.html"),
        })
    }

    /// The findings of one kind, such as `failed`, and one cause.
    pub(super) fn cause(self, kind: &str, code: Code) -> String {
        self.evidence(&format!("f-{kind}-{}", code.name()))
    }

    /// A place among the claims and findings.
    pub(super) fn evidence(self, id: &str) -> String {
        match self.form {
            Form::OneFile(_) => format!("#{id}"),
            Form::Site { root, .. } => format!("{root}evidence.html#{id}"),
        }
    }

    /// How a command names what was audited.
    pub(super) fn target(self) -> String {
        match self.form {
            Form::OneFile(_) => "LEDGER".into(),
            Form::Site { host, .. } => host.target(),
        }
    }

    /// An account's name beside its id. A team has none, whatever its first member is called.
    pub(super) fn full_name(self, id: &str) -> Option<&'a str> {
        self.catalog.entrants.get(id).filter(|entrant| entrant.members.is_empty())?;
        self.report.entrants.get(id)?.name.as_deref()
    }

    /// What a page calls an entrant: its id, except that a market's price is called that.
    pub(super) fn label(self, name: &str) -> String {
        match self.catalog.entrants.get(name) {
            Some(Entrant { is_price: true, is_pool: false, .. }) => "market price".into(),
            _ => excerpt(name, 80),
        }
    }
}
