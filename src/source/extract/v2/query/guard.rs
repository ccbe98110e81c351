//! What a query may do, and how much. Every bound is a count, so that no machine is too slow.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicU64, Ordering},
};

use rusqlite::{
    Connection,
    config::DbConfig,
    functions::{Context, FunctionFlags},
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
    params_from_iter,
    types::{Value, ValueRef},
};

use super::Spent;
use crate::input::InputError;

pub(super) const MAX_MEMORY: u64 = 192 << 20;
/// For both runs together.
const BASE_STEPS: u64 = 10_000_000;
const STEPS_PER_CELL: u64 = 50;
const STEPS_PER_CHECK: u16 = 1000;
const MAX_STRING: i32 = 2048;

const TABLES: [&str; 4] = ["cells", "rows", "lines", "nodes"];
/// How the names of SQLite's own tables start. They would tell one build from another.
const BUILT_IN: [&str; 6] = ["sqlite_", "pragma_", "dbstat", "json", "fts", "rtree"];
const FUNCTIONS: [&str; 22] = [
    "abs",
    "avg",
    "coalesce",
    "count",
    "dense_rank",
    "first_value",
    "ifnull",
    "iif",
    "lag",
    "last_value",
    "lead",
    "max",
    "min",
    "nth_value",
    "nullif",
    "rank",
    "round",
    "row_number",
    "sign",
    "sum",
    "total",
    "typeof",
];
/// To SQLite a call is one step, however long its texts are. These are charged by length.
const TEXT_FUNCTIONS: [&str; 16] = [
    "->>",
    "format",
    "glob",
    "instr",
    "json_array_length",
    "json_extract",
    "length",
    "like",
    "lower",
    "ltrim",
    "printf",
    "replace",
    "rtrim",
    "substr",
    "trim",
    "upper",
];

#[derive(Clone)]
pub(super) struct Meter {
    steps: Arc<AtomicU64>,
    limit: u64,
}

impl Meter {
    pub(super) fn new(spent: &Spent) -> Self {
        let limit = BASE_STEPS + STEPS_PER_CELL * spent.cells as u64;
        Self { steps: Arc::new(AtomicU64::new(spent.steps)), limit }
    }

    /// Whether the limit is now passed.
    fn charge(&self, steps: u64) -> bool {
        self.steps.fetch_add(steps, Ordering::Relaxed) + steps > self.limit
    }

    /// The steps so far, unless they are too many.
    pub(super) fn finish(self) -> Result<u64, InputError> {
        let steps = self.steps.load(Ordering::Relaxed);
        if steps > self.limit {
            let limit = self.limit;
            return Err(InputError::new(format!("the query takes over {limit} steps, its limit")));
        }
        Ok(steps)
    }
}

pub(super) fn open() -> rusqlite::Result<Connection> {
    let database = Connection::open_in_memory()?;
    // Otherwise a mistyped name in double quotes would pass for a string.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    database.pragma_update(None, "temp_store", "memory")?;
    database.query_row(&format!("PRAGMA hard_heap_limit = {MAX_MEMORY}"), [], |_| Ok(()))?;
    Ok(database)
}

/// Makes a loaded database fit for a stranger's query.
pub(super) fn restrict(database: &mut Connection, meter: &Meter) -> rusqlite::Result<()> {
    // SQLite's own functions still do the work, in a database where they are not replaced.
    let helper = Connection::open_in_memory()?;
    helper.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_STRING)?;
    let helper = Arc::new(Mutex::new(helper));
    for name in TEXT_FUNCTIONS {
        let helper = helper.clone();
        let meter = meter.clone();
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
        database.create_scalar_function(name, -1, flags, move |call| {
            call_metered(name, call, &helper.lock().unwrap_or_else(PoisonError::into_inner), &meter)
        })?;
    }
    database.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_STRING)?;
    database.set_limit(Limit::SQLITE_LIMIT_EXPR_DEPTH, 100)?;
    database.set_limit(Limit::SQLITE_LIMIT_COMPOUND_SELECT, 100)?;
    database.set_limit(Limit::SQLITE_LIMIT_FUNCTION_ARG, 16)?;
    database.set_limit(Limit::SQLITE_LIMIT_CTES, 32)?;
    let meter = meter.clone();
    let check = move || meter.charge(STEPS_PER_CHECK.into());
    database.progress_handler(STEPS_PER_CHECK.into(), Some(check))?;
    database.authorizer(Some(authorize))
}

fn authorize(context: AuthContext) -> Authorization {
    let is_allowed = match context.action {
        AuthAction::Select | AuthAction::Recursive => true,
        // The query's own tables are named here only when none of their columns is read.
        AuthAction::Read { table_name, column_name } => {
            let name = table_name.to_lowercase();
            TABLES.contains(&&*name)
                || column_name.is_empty() && !BUILT_IN.iter().any(|start| name.starts_with(start))
        }
        AuthAction::Function { function_name } => {
            let name = function_name.to_lowercase();
            FUNCTIONS.contains(&&*name) || TEXT_FUNCTIONS.contains(&&*name)
        }
        _ => false,
    };
    if is_allowed { Authorization::Allow } else { Authorization::Deny }
}

fn call_metered(
    name: &str,
    call: &Context,
    helper: &Connection,
    meter: &Meter,
) -> rusqlite::Result<Value> {
    let arguments = || (0..call.len()).map(|index| call.get_raw(index));
    let length = |value: ValueRef| match value {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.len() as u64,
        _ => 0,
    };
    // A search can compare each place of one text with each place of another.
    let search: u64 = arguments().take(2).map(length).product();
    if meter.charge(16 + arguments().map(length).sum::<u64>() / 8 + search / 64) {
        return Err(rusqlite::Error::UserFunctionError("too many steps".into()));
    }
    let places = vec!["?"; call.len()].join(", ");
    let mut statement = helper.prepare_cached(&format!("SELECT \"{name}\"({places})"))?;
    let bound = params_from_iter(arguments());
    let result: Value = statement.query_row(bound, |row| Ok(row.get_ref(0)?.try_into()?))?;
    // A short format can ask for a long text.
    meter.charge(length((&result).into()) / 8);
    Ok(result)
}
