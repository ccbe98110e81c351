//! What a stranger's query or body may not do to an auditor.

use std::io::Write;

use super::{read, refused};

const BODY: &str = "2026-01-01,1\n2026-01-02,2\n";

fn query(sql: &str) -> String {
    format!("version = 2\nformat = 'csv'\nquery = '''{sql} '''")
}

fn value(expression: &str) -> String {
    query(&format!("SELECT '2026-01-01' AS period, {expression} AS value"))
}

#[test]
fn the_bundled_sqlite_is_the_one_that_the_spec_names() {
    let spec = std::fs::read_to_string("specs/extraction.md").unwrap();
    assert!(spec.contains(&format!("SQLite {}", rusqlite::version())));
}

#[test]
fn a_query_has_no_clock_chance_files_or_view_of_its_build() {
    for expression in [
        "random()",
        "unixepoch()",
        "current_date",
        "sqlite_version()",
        "load_extension('x')",
        "zeroblob(9)",
        "(SELECT group_concat(b) FROM rows)",
        "(SELECT count(*) FROM sqlite_master)",
        "(SELECT count(*) FROM pragma_compile_options)",
        "(SELECT count(*) FROM dbstat)",
        "(SELECT max(pgsize) FROM dbstat)",
    ] {
        refused(&value(expression), BODY, "the query failed");
    }
    for statement in ["ATTACH 'f' AS f", "PRAGMA page_size", "DELETE FROM cells", "VACUUM INTO 'f'"]
    {
        refused(&query(statement), BODY, "query");
    }
    refused(&query("EXPLAIN SELECT 1"), BODY, "one SELECT");
    refused(&query("SELECT 1;SELECT 2"), BODY, "more than one statement");
    refused(&query("SELECT a AS period, \"typo\" AS value FROM rows"), BODY, "no such column");
    assert!(!std::path::Path::new("f").exists());
}

#[test]
fn the_listed_functions_work_as_sqlite_defines_them() {
    for (expression, wanted) in [
        ("length(replace(upper(trim(' ab ')), 'A', 'xyz'))", "4"),
        ("instr('abc', 'c') + ('abc' LIKE 'A%') + ('abc' GLOB 'A*')", "4"),
        ("printf('%02d', 7) || substr('a.5', 2)", "7.5"),
        ("'[\"0.25\", 1]' ->> 0", "0.25"),
        ("(WITH t AS (SELECT b FROM rows) SELECT count(*) FROM t)", "2"),
        ("(SELECT max(step) FROM (SELECT b - lag(b) OVER (ORDER BY row) AS step FROM rows))", "1"),
    ] {
        assert_eq!(read(&value(expression), BODY), format!("2026-01-01={wanted}"), "{expression}");
    }
}

#[test]
fn a_result_that_depends_on_the_order_of_rows_is_refused() {
    for expression in [
        "(SELECT b FROM rows)",
        "(SELECT text FROM cells WHERE col = 2)",
        "(SELECT b FROM rows ORDER BY sheet LIMIT 1)",
        "(SELECT b FROM rows GROUP BY sheet)",
        "(SELECT first_value(b) OVER () FROM rows ORDER BY row LIMIT 1)",
    ] {
        refused(&value(expression), BODY, "depends on the order");
    }
}

#[test]
fn an_endless_query_is_stopped_by_a_count() {
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
    let long = "printf('%.2000c', 'a')";
    for (rest, cause) in [
        ("SELECT max(i) AS value FROM n".into(), "steps"),
        (format!("SELECT max(instr({long}, printf('%.999c', 'a') || i)) FROM n"), "steps"),
        ("SELECT 2026 AS period, i AS value FROM n".into(), "200000 rows"),
        (format!("SELECT {long} || i AS long FROM n ORDER BY long"), "memory"),
    ] {
        refused(&query(&format!("{endless} {rest}")), BODY, cause);
    }
    refused(&value("printf('%.2000c', 'a') || printf('%.2000c', 'a')"), BODY, "too big");
}

#[test]
fn bombs_are_refused_by_their_limits() {
    let settings = |format| format!("version = 2; format = '{format}'; period = 'd'; value = 'v'");
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    member.write_all(&[b' '; 1 << 20]).unwrap();
    refused(&settings("csv"), member.finish().unwrap().repeat(65), "unpacks to more than");

    let entities =
        (1..10).map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10)));
    let doctype = format!("<!DOCTYPE a [<!ENTITY e0 '1'>{}]>", entities.collect::<String>());
    refused(&settings("xml"), format!("{doctype}<obs d='2026'><v>&e9;</v></obs>"), "entity");
    refused(&settings("xml"), format!("{doctype}<obs d='2026' v='&e9;'/>"), "entity");
    refused(&settings("xml"), "<a>".repeat(65), "nested deeper");

    let pattern = format!("{}; pattern = '(?<d>a)(?<v>.*z)?'", settings("text"));
    refused(&pattern, "a".repeat(3000), "would search over");
}
