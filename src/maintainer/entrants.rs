//! Registering entrants, one or a file of them, and changing their keys.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::house;
use crate::{
    input::{self, InputError, Row, Table, toml},
    log::{PublicKey, SecretKey},
    model::{EntrantKind, Id},
    record::{Description, Entrant, KeyChange},
    store::disk,
    writer::{Ledger, Progress, WriteError, check_outside},
};

const MAX_FILE: u64 = 8 << 20;

/// An entrant as a maintainer gives it. What is left out of a registered one stays as it is.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Registration {
    pub(crate) id: Id,
    pub(crate) name: Option<String>,
    pub(crate) kind: Option<EntrantKind>,
    pub(crate) link: Option<String>,
    pub(crate) public_key: Option<PublicKey>,
    #[serde(default)]
    pub(crate) house: bool,
    /// Where a house entrant's secret key is, if not in the ledger's private folder.
    pub(crate) key_file: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EntrantsFile {
    entrant: Vec<Registration>,
}

/// Registers each entrant of a file in TOML, or of a table with a row for each.
pub(crate) fn register_all(ledger: &mut Ledger, path: &Path) -> Result<Progress, WriteError> {
    let invalid =
        |why: &dyn std::fmt::Display| WriteError::Invalid(format!("{}: {why}", path.display()));
    let is_toml = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
    let all = match is_toml {
        true => toml::read::<EntrantsFile>(path)?.entrant,
        false => from_table(&input::read(path, MAX_FILE)?).map_err(|why| invalid(&why))?,
    };
    let mut seen = BTreeSet::new();
    if let Some(twin) = all.iter().find(|each| !seen.insert(&each.id)) {
        return Err(invalid(&format!("{} is there twice", twin.id)));
    }
    let mut progress = Progress::default();
    for each in all {
        let id = each.id.clone();
        let key_file = each.key_file.as_ref().map(|file| disk::parent(path).join(file));
        let registered = register(ledger, Registration { key_file, ..each });
        progress.absorb(registered.map_err(|error| match error.stops_the_writer() {
            true => error,
            false => invalid(&format!("entrant {id}: {error}")),
        })?);
    }
    Ok(progress)
}

pub(crate) fn register(ledger: &mut Ledger, given: Registration) -> Result<Progress, WriteError> {
    let id = given.id.clone();
    let mut progress = Progress::default();
    match ledger.state().head.entrants.get(&id) {
        None => {
            let (key, house) = key_of(ledger, &given)?;
            let name = given.name.clone().unwrap_or_else(|| id.to_string());
            ledger.append(Entrant { id: id.clone(), name, key, house })?;
            let role = if house { " as a house entrant" } else { "" };
            progress.done.push(format!("registered {id}{role}"));
        }
        Some(_) if given.public_key.is_none() && !given.house && given.key_file.is_none() => {}
        Some(known) => {
            let (key, house) = key_of(ledger, &given)?;
            if !known.keys.contains(&key) || known.entrant.house != house {
                return Err(WriteError::Invalid(format!(
                    "{id} is already registered with another key; `season rotate` replaces one"
                )));
            }
        }
    }
    let Some(known) = ledger.state().head.entrants.get(&id) else { return Ok(progress) };
    let before = &known.description;
    let description = Description {
        entrant: id.clone(),
        name: given.name.unwrap_or_else(|| before.name.clone()),
        kind: given.kind.or(before.kind),
        link: given.link.or_else(|| before.link.clone()),
    };
    if description != *before {
        ledger.append(description)?;
        progress.done.extend(progress.is_empty().then(|| format!("changed how {id} is shown")));
    }
    Ok(progress)
}

/// Gives an entrant a new key or, with none, revokes the one in force.
pub(crate) fn change_key(ledger: &mut Ledger, change: KeyChange) -> Result<Progress, WriteError> {
    let known = ledger.state().head.entrants.get(&change.entrant);
    if known.is_some_and(|known| known.key == change.key) {
        return Ok(Progress::default());
    }
    let verb = if change.key.is_some() { "replaced" } else { "revoked" };
    let told = format!("{verb} the key of {}", change.entrant);
    ledger.append(change).map(|()| Progress::did(told))
}

/// An entrant's public key, and whether the operator holds its secret half. That is made if absent.
fn key_of(ledger: &Ledger, given: &Registration) -> Result<(PublicKey, bool), WriteError> {
    let path = match (given.public_key, given.house, &given.key_file) {
        (Some(key), false, None) => return Ok((key, false)),
        (None, _, Some(path)) => path.clone(),
        (None, true, None) => {
            let path = house::usual_key(ledger, &given.id);
            disk::make_private_folder(&ledger.private(""))?;
            disk::make_private_folder(disk::parent(&path))?;
            path
        }
        _ => {
            let why = "it needs either its public key, or to be marked as a house entrant";
            return Err(WriteError::Invalid(why.into()));
        }
    };
    check_outside(&path, &ledger.log.folder)?;
    Ok((SecretKey::read_or_create(&path)?.public(), true))
}

fn from_table(bytes: &[u8]) -> Result<Vec<Registration>, InputError> {
    const ID: &[&str] = &["id", "entrant"];
    const COLUMNS: [&[&str]; 7] = [
        ID,
        &["name"],
        &["kind"],
        &["link", "url"],
        &["public_key", "key"],
        &["house"],
        &["key_file"],
    ];
    let table = Table::read(bytes, &[ID])?;
    let columns = COLUMNS.map(|names| table.column(names));
    let unused = table
        .header()
        .iter()
        .enumerate()
        .filter(|(at, name)| !columns.contains(&Some(*at)) && !name.is_empty());
    unused
        .for_each(|(_, name)| crate::progress::warn(&format!("the column \"{name}\" is not read")));
    let [_, name, kind, link, public_key, house, key_file] = columns;
    let id = table.find(ID)?;
    let registration = |row: Row| {
        let is_house = match cell::<String>(row, house)?.map(|word| word.to_lowercase()).as_deref()
        {
            Some("yes" | "true" | "1") => true,
            None | Some("no" | "false" | "0") => false,
            Some(_) => return Err(row.refuse(house.unwrap_or(id), "is neither yes nor no")),
        };
        let kind = kind
            .filter(|at| !row.text(*at).is_empty())
            .map(|at| row.text(at).to_lowercase().parse().map_err(|error| row.error(at, error)));
        Ok(Registration {
            id: cell(row, Some(id))?.ok_or_else(|| row.error(id, "a row needs an id"))?,
            name: cell(row, name)?,
            kind: kind.transpose()?,
            link: cell(row, link)?,
            public_key: cell(row, public_key)?,
            house: is_house,
            key_file: cell(row, key_file)?,
        })
    };
    let all: Vec<_> = table.rows().map(registration).collect::<Result<_, _>>()?;
    if all.is_empty() { Err(InputError::new("it has no entrants")) } else { Ok(all) }
}

/// `None` if the table lacks the column, or the cell is blank.
fn cell<T>(row: Row, column: Option<usize>) -> Result<Option<T>, InputError>
where
    T: std::str::FromStr<Err: std::fmt::Display>,
{
    let column = column.filter(|at| !row.text(*at).is_empty());
    column.map(|at| row.text(at).parse().map_err(|error| row.error(at, error))).transpose()
}
