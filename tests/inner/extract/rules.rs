//! What an extractor selects and computes.

use super::reading;
use super::{parse, read, refused, show};
use crate::source::extract::Window;

const CSV: &str = "format = 'csv'; period = 'd'; value = 'v'";

fn csv(more: &str) -> String {
    format!("{CSV}; {more}")
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    for (more, cause) in [
        ("colour = 1", "unknown field `colour`"),
        ("version = 3", "version 3 is unknown"),
        ("where = { a = { has = 'x' } }", "unknown field `has`"),
        ("where = { a = [] }", "is empty"),
        ("sheet = 'a'", "XLSX"),
        ("sum_days = 99", "2 to 31"),
        ("dates = 'text'; shift_days = 1", "text periods"),
        ("ranking = { top = 3 }", "item or cells"),
        ("cells.a.value = { add = 'v', over = 'w' }", "needs round"),
        ("since = 'spring'", "since is a day"),
    ] {
        let error = parse(&csv(more)).unwrap_err();
        assert!(error.contains(cause), "{more}: {error}");
    }
    assert!(parse("format = 'csv'; period = 'd'").unwrap_err().contains("value is missing"));
    let bare = parse(&csv("scale = 0.001; since = 2026-01-01; where = { a = [1, 2026-01-02] }"));
    assert_eq!(
        bare,
        parse(&csv("scale = '1e-3'; since = '2026-01-01'; where.a.is = ['1', '2026-01-02']"))
    );
}

#[test]
fn two_rows_for_a_period_must_agree_unless_a_rule_settles_it() {
    let body =
        "d,v,seen\n2026-01-03,1,2026-01-05\n2026-01-03,4,2026-01-09\n2026-01-03,2,2026-01-05\n";
    refused(CSV, body, "rows 2 and 3 give different values");
    for (rule, value) in [
        ("duplicates = 'first'", 1),
        ("duplicates = 'last'", 2),
        ("duplicates = 'sum'", 7),
        ("newest = 'seen'", 4),
    ] {
        assert_eq!(read(&csv(rule), body), format!("2026-01-03={value}"));
    }
    assert_eq!(read(CSV, "d,v\n2026-01-03,1\n2026-01-03,1.0\n"), "2026-01-03=1");
    refused(&csv("duplicates = 'sum'"), "d,v\n2026-01-03,1\n2026-01-03,NA\n", "nothing matches");
}

#[test]
fn polls_are_filtered_and_dated_by_their_midpoint() {
    let settings = "format = 'csv'; period = ['start', 'end']; midpoint = true; value = 'net'; \
        since = 2026-01-02; where = { who = { contains = 'acme', not = 'Acme Labs' }, n = 1, \
        group = { prefix = 'all' } }";
    let body = "who,group,n,start,end,net\nThe ACME poll,All polls,1.0,1/13/2026,1/16/2026,-3\n\
        Acme Labs,All,1,1/13/2026,1/16/2026,9\nAcme,Voters,1,1/13/2026,1/16/2026,9\n\
        Acme,All,10,1/13/2026,1/16/2026,9\nAcme,All,1,1/1/2026,1/1/2026,9\n";
    assert_eq!(read(settings, body), "2026-01-14=-3");
}

#[test]
fn options_settle_what_a_body_leaves_open() {
    let body = "d;v\n01/02/2026;1.234\n";
    refused(CSV, body, "ambiguous");
    assert_eq!(read(&csv("dates = 'day-first'; decimal = ','"), body), "2026-02-01=1234");
    assert_eq!(read(&csv("dates = 'month-first'; decimal = '.'"), body), "2026-01-02=1.234");
    for (dates, cell) in [("serial", "46025"), ("unix", "1767441600"), ("unix-ms", "1767441600000")]
    {
        let body = format!("d,v\n{cell},1\n");
        assert_eq!(read(&csv(&format!("dates = '{dates}'")), &body), "2026-01-03=1");
        refused(CSV, body, "not a date");
    }
    refused(&csv("dates = 'unix-ms'"), "d,v\n1767441600,1\n", "not a date");
    refused(&csv("dates = 'unix'"), "d,v\n1767441600000,1\n", "not a date");
    let body = "d,v\n2026-01,Yes\n2026-02,(S)\nSource: a survey,\n";
    refused(CSV, body, "not a number");
    assert_eq!(read(&csv("missing = '(s)'; words = { yes = 1 }"), body), "2026-01-01=1");
    refused(CSV, "d,v\n2026-01,1\nTotal,1\n", "\"Total\" is not a date");
    refused(CSV, "d,v\n2026-01,1%\n", "set unit");
    refused(&csv("unit = '%'"), "d,v\n2026-01,0.01\n", "lacks the unit");
    refused(CSV, "d,v\n", "nothing matches");
    assert_eq!(read(&csv("allow_empty = true"), "d,v\n"), "");
}

#[test]
fn a_date_without_a_year_must_keep_to_its_weekday() {
    let settings = csv("first_year = 2025; weekday = 'wednesday'");
    assert_eq!(read(&settings, "d,v\nJan 7,1\n31 Dec,2\n"), "2025-12-31=2 2026-01-07=1");
    refused(&settings, "d,v\nJan 6,1\nDec 31,2\n", "off its weekday");
}

#[test]
fn arithmetic_is_decimal() {
    let of = |value: &str, more: &str| {
        let settings = format!("format = 'csv'; period = 'd'; value = {value}; {more}");
        read(&settings, "d,a,b,zero,big\n2026-01-03,0.1,0.2,0,7e28\n").replace("2026-01-03=", "")
    };
    assert_eq!(of("['a', 'b']", ""), "0.3");
    assert_eq!(of("'a'", "scale = 26.75; round = 2"), "2.68");
    assert_eq!(of("'a'", "scale = 1.25; round = 2"), "0.12");
    assert_eq!(of("{ add = 'a', over = ['a', 'b'] }", "scale = 100; round = 2"), "33.33");
    assert!(of("{ add = 'a', over = 'zero' }", "round = 2").contains("total of zero"));
    assert!(of("'big'", "scale = 10").contains("out of range"));
    assert!(of("'a'", "check = { add = ['a', 'b'], total = 1 }").contains("add up to 0.3"));
}

#[test]
fn cells_make_a_profile_or_a_ranking() {
    let settings = csv("cells = { a.where.who = 'a', b.where.who = 'b' }");
    let body = "d,who,v\n2026-01,a,1\n2026-01,b,1\n2026-02,a,3\n";
    assert_eq!(read(&settings, body), "2026-01-01=a:1,b:1");
    assert_eq!(read(&format!("{settings}; ranking.top = 2"), body), "2026-01-01=a>b");
    let ties = format!("{settings}; ranking = {{ top = 2, ties = 'b' }}");
    assert_eq!(read(&ties, body), "2026-01-01=b>a");
    refused(&csv("ranking = { top = 3, item = 'who' }"), body, "nothing matches");
}

#[test]
fn the_digest_follows_the_values_and_not_their_spelling() {
    let digest = |body: &str| reading(&parse(CSV).unwrap(), body.as_bytes()).unwrap().digest();
    let clean = digest("d,v\n2026-01-03,1.5\n");
    assert_eq!(clean, digest("nonce 81\nV;D\n1,50;3 Jan 2026\n"));
    assert_ne!(clean, digest("d,v\n2026-01-03,1.6\n"));
    assert_ne!(clean, digest("d,v\n2026-01-04,1.5\n"));
}

#[test]
fn a_sum_waits_for_every_day_and_its_state_stays_small() {
    let extractor = parse(&csv("sum_days = 2; weekday = 'sunday'")).unwrap();
    let mut window = Window::default();
    let mut add = |rows: &str| {
        let reading = reading(&extractor, format!("d,v\n{rows}\n").as_bytes()).unwrap();
        show(&window.add(Some(&extractor), reading).unwrap())
    };
    assert_eq!(add("2026-01-02,100\n2026-01-03,1\n2026-01-04,NA"), "");
    assert_eq!(add("2026-01-04,2"), "2026-01-04=3");
    assert_eq!(add("2026-01-05,9"), "");
    assert_eq!(add("2026-01-03,5"), "2026-01-04=7");
    (1..=28).for_each(|day| drop(add(&format!("2026-02-{day:02},1"))));
    assert_eq!(serde_json::to_value(&window).unwrap()["days"].as_object().unwrap().len(), 4);
}
