//! Keeping another arena's files in a ledger.

use crate::{
    arenas::Tree,
    audit::{self, AuditError, Context, Options, Target},
    grade::Policy,
    model::{Id, Time, text::count},
    record::Import,
    store::Object,
    writer::{Ledger, WriteError},
};

/// Audits the files once, since what no audit can read would stay in the ledger for good.
pub(crate) fn check_readable(tree: &Tree, now: Time) -> Result<(), AuditError> {
    let options = Options { now, ..Options::default() };
    let context = Context { policy: &Policy::default(), options: &options, headers: None };
    audit::run(&Target::Foreign(tree.clone()), &context).map(drop)
}

/// Logs the files of a foreign arena that differ from its last import, and says what it did.
pub(crate) fn log_changes(
    ledger: &mut Ledger,
    name: &Id,
    tree: &Tree,
) -> Result<String, WriteError> {
    let mut known =
        ledger.state().head.imports.get(name).map(|state| state.files.clone()).unwrap_or_default();
    let mut changed = Vec::new();
    // Every file is read once before any is stored, so that a bad one leaves nothing behind.
    for path in tree.paths("") {
        let Some(bytes) = tree.read(path)? else { continue };
        if known.remove(path) != Some(Object::of(&bytes)) {
            changed.push(path);
        }
    }
    if changed.is_empty() && known.is_empty() {
        return Ok(format!("{name}: nothing has changed since the last import"));
    }
    let (layout, removed) = (tree.layout.name().into(), known.into_keys().collect());
    let mut import = Import {
        name: name.clone(),
        layout,
        from: tree.from.clone(),
        files: Default::default(),
        removed,
    };
    let progress = crate::progress::bar(changed.len() as u64, "files");
    for path in changed {
        import.files.insert(path.into(), ledger.put(&tree.read(path)?.unwrap_or_default())?);
        progress.inc(1);
    }
    let told = format!(
        "{name}: record {} holds {} and drops {}",
        ledger.next(),
        count(import.files.len(), "new or changed file"),
        import.removed.len()
    );
    ledger.append(import).map(|()| told)
}
