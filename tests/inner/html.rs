//! The report and the site, from reports made by hand. `tests/browser` drives them in a browser.

use std::collections::BTreeMap;

use crate::{
    Code, Grade, Policy, Report,
    anchor::Network,
    audit::{Item, Release, SeasonInfo, SourceReport},
    board::Style,
    evidence::{Annulment, Case, Entry, Event, Role},
    inquiry::Stage,
    model::{
        Answer, Date, Distribution, Forecast, Number, Shape, Time,
        time::{DAY, HOUR},
    },
    record::Method,
    report::html::{
        self,
        site::{Host, Site},
    },
    score::Rule,
    season::archive::Sighting,
};

const MARKUP: &str = "\"'><x-y z=1>`<x-y>`\u{202e}";

fn day(number: usize) -> Time {
    Time::from_unix(1_790_000_000 + number as i64 * DAY)
}

fn number(value: f64) -> Number {
    Number::saturating(value)
}

fn season(id: &str, style: Style, cases: impl IntoIterator<Item = Case>) -> Report {
    let mut report = Report::new(crate::Kind::Ledger, &Policy::default(), day(9_000));
    let info = SeasonInfo { id: id.into(), title: id.into(), style, ..SeasonInfo::default() };
    report.seasons.push(info);
    report.cases.extend(cases.into_iter().map(|case| Case { season: id.into(), ..case }));
    report
}

/// Question `at`, resolved on that day, with one entrant for each forecast.
fn case(at: usize, (shape, rule): (Shape, Rule), answer: Answer, given: Vec<Forecast>) -> Case {
    let entry = |(n, given)| Entry::new(format!("bot-{n}"), Role::Entrant, Some(given));
    let mut case = Case::new(format!("question-{at}"), "", shape);
    case.entries = given.into_iter().enumerate().map(entry).collect();
    (case.rule, case.answer, case.resolved) = (Some(rule), Some(answer), Some(day(at)));
    case.score();
    case
}

fn numeric(at: usize, means: impl IntoIterator<Item = f64>) -> Case {
    let given = means.into_iter().map(|mean| Forecast::Number(Distribution::normal(mean, 1.0)));
    case(at, (Shape::Number, Rule::SsaCrps), Answer::Number(number(0.0)), given.collect())
}

fn binary(at: usize) -> Case {
    let given = [0.1, 0.45, 0.8].map(|p| Forecast::Probability(number(p)));
    case(at, (Shape::Binary, Rule::Brier), Answer::Binary(at.is_multiple_of(3)), given.into())
}

fn source(name: &str, periods: &[&[f64]]) -> SourceReport {
    let sighting = |value: &f64| Sighting {
        value: Answer::Number(number(*value)),
        flags: Default::default(),
        arrival: crate::season::sighting::Arrival::Appeared,
        index: 1,
        seen: day(1),
        until: day(2),
        absent_at: None,
        shown_absent_at: None,
        method: Method::Live,
        body: Default::default(),
        after_unkept: None,
        stated: crate::season::sighting::Stated::first_by(0),
        provenance: crate::season::Provenance::Live,
        confirmed: None,
        denied_by: None,
        preceded_by: None,
        missed_day: None,
        out_by: None,
    };
    let releases = periods.iter().enumerate().map(|(at, values)| Release {
        period: format!("{name}{at}"),
        values: values.iter().map(sighting).collect(),
        existed_by: None,
    });
    SourceReport { id: name.into(), url: name.into(), withheld: 0, releases: releases.collect() }
}

/// The page after its style, which names classes whether they are used or not.
fn body(report: &Report) -> String {
    let page = html::render(report, MARKUP).unwrap();
    page.split_once("<body>").unwrap().1.split_once("<script>").unwrap().0.into()
}

/// Each page of the site, but for the checker.
fn pages(report: Report) -> BTreeMap<String, String> {
    let markup = || Some(MARKUP.to_owned());
    let site =
        Site::new(report, Host { by: markup(), enter: markup(), ..Host::default() }).unwrap();
    let paths = site.paths().filter(|path| path.ends_with(".html") && *path != "checker.html");
    let page = |path| String::from_utf8(site.file(path).unwrap().unwrap()).unwrap();
    paths.map(|path| (path.into(), page(path))).collect()
}

#[test]
fn other_peoples_text_stays_text_wherever_it_appears() {
    let list = || vec![MARKUP.to_owned(), "b".into()];
    let ranking = (Shape::Ranking { length: 2, items: list() }, Rule::Kendall);
    let cell = Forecast::Profile([(MARKUP.into(), Distribution::normal(1.0, 1.0))].into());
    let cells = Answer::Profile([(MARKUP.into(), number(2.0))].into());
    let mut cases = vec![
        case(0, ranking, Answer::Ranking(list()), vec![Forecast::Ranking(list()); 2]),
        case(9, (Shape::Profile(vec![MARKUP.into()]), Rule::Energy), cells, vec![cell; 2]),
        binary(18),
        binary(27),
    ];
    for case in &mut cases {
        (case.text, case.entries[0].entrant) = (MARKUP.into(), MARKUP.into());
        case.revised = Some(Answer::Category(MARKUP.into()));
    }
    cases[3].id = MARKUP.into();
    cases[3].annulled = Some(Annulment { reason: MARKUP.into(), discretionary: true });
    let mut report = season(MARKUP, Style::Pairwise, cases);
    (report.subject, report.trusted) = (MARKUP.into(), vec![MARKUP.into()]);
    report.findings.add(Code::LossWrong.failed(MARKUP).on(MARKUP).by(MARKUP));
    report.sources.push(source(MARKUP, &[&[1.0], &[2.0]]));
    let text = || Some(MARKUP.to_owned());
    report.items.push(Item {
        timely: None,
        release: None,
        record: 1,
        question: text(),
        name: text(),
        existed_by: None,
        stage: Stage::Annulled,
        forecast: None,
        text: text(),
        feed: None,
        outcome: text().map(crate::record::Outcome::Annulled),
        loss: None,
    });
    let page = html::render(&report, MARKUP).unwrap();
    assert!(page.matches("&#60;x-y z=1&#62;").count() > 30);
    let page = page.split_once("<script>").unwrap().0.to_owned();
    for (path, page) in pages(report).into_iter().chain([("one.html".into(), page)]) {
        assert!(path.chars().all(|c| c.is_ascii_alphanumeric() || "-./".contains(c)), "{path}");
        for raw in ["<x-y", "\"'", "\u{202e}"] {
            assert!(
                !page.contains(raw),
                "{path}: {}",
                page.split(raw).next().unwrap().lines().last().unwrap()
            );
        }
    }
}

#[test]
fn a_late_anchor_is_marked_only_where_it_leaves_the_timing_unproven() {
    let page = |hours: i64, timely| {
        let mut case = numeric(5, [1.0, 2.0]);
        let anchor = (day(5).plus(hours * HOUR), Event::Anchor);
        case.timeline = vec![(day(1), Event::Lock), (day(5), Event::Release), anchor];
        body(&season("s", Style::Pairwise, [Case { timely, ..case }]))
    };
    let late = page(3, Some(Grade::Unproven));
    assert!(
        late.contains("timestamped: late") && late.contains("3.0 hours after the answer was due")
    );
    assert!(page(-3, Some(Grade::Proven)).contains("3.0 hours before the answer was due"));
    for fine in [page(-3, Some(Grade::Unproven)), page(3, Some(Grade::Proven)), page(3, None)] {
        assert!(!fine.contains("timestamped: late") && !fine.contains("stamped late"));
    }
}

#[test]
fn only_a_lead_that_could_be_luck_is_drawn_as_a_tie() {
    let cases = (0..41).map(|at| numeric(at, [(at % 2) as f64, 0.5, 9.0]));
    let page = body(&season("s", Style::Pairwise, cases));
    let leads =
        page.split("<td class=\"lead\">").skip(1).map(|rest| rest.split('<').next().unwrap());
    assert_eq!(leads.collect::<Vec<_>>(), ["≈ tie", "clear", ""]);
    assert!(page.contains("First is bot-0, but it is a tie with bot-1"));
}

#[test]
fn a_row_is_marked_if_a_failure_is_about_it_or_about_a_question_that_it_answered() {
    let marked = |finding: crate::Finding| {
        let mut report =
            season("s", Style::Pairwise, [numeric(0, [1.0, 2.0, 3.0]), numeric(1, [1.0, 2.0])]);
        report.findings.add(finding);
        let front = pages(report).remove("index.html").unwrap();
        ["bot-0", "bot-1", "bot-2"].map(|name| front.contains(&format!(">✕ {name}</a>")))
    };
    let wrong = || Code::LossWrong.failed("it differs");
    assert_eq!(marked(wrong().on("question-0").by("bot-1")), [false, true, false]);
    assert_eq!(marked(wrong().on("question-1")), [true, true, false]);
    assert_eq!(marked(Code::StampAbsent.unproven("none").on("question-0")), [false; 3]);
}

#[test]
fn a_markets_price_is_called_that_and_is_drawn_beside_the_ensemble() {
    let priced = |at| {
        let mut case = binary(at);
        case.reference = Some(Forecast::Probability(number(0.5)));
        case.entries.push(Entry::new("crowd", Role::Derived, case.reference.clone()));
        case.score();
        case
    };
    let pages = pages(season("s", Style::Brier, (0..6).map(priced)));
    let front = &pages["index.html"];
    assert!(front.contains("<a href=\"entrants/crowd.html\">market price</a>"));
    let ensemble = front.split_once("id=\"chart-ensemble\"").unwrap().1;
    assert!(
        ensemble.contains("<title>market price</title>") && front.contains("on only 6 questions")
    );
    assert!(pages["entrants/crowd.html"].contains("price when entries closed"));
}

#[test]
fn a_default_counts_as_a_skip_and_a_baseline_skips_nothing() {
    let mut first = numeric(0, [1.0, 2.0]);
    first.entries[1].imputed = true;
    first.entries.push(Entry {
        role: Role::Derived,
        entrant: "trend".into(),
        ..first.entries[0].clone()
    });
    let pages = pages(season("s", Style::Pairwise, [first, numeric(1, [1.0, 2.0])]));
    assert!(pages["entrants/bot-1.html"].contains("<h2>1 forecast, 1 skipped</h2>"));
    assert!(pages["entrants/trend.html"].contains("<h2>1 forecast</h2>"));
    let two = season("s", Style::Pairwise, (0..2).map(|at| numeric(at, [1.0, 2.0])));
    assert!(body(&two).contains("but over only 2 questions"));
}

#[test]
fn a_board_whose_rule_fits_none_of_its_questions_says_so() {
    assert!(
        body(&season("s", Style::Calibration, (0..3).map(binary)))
            .contains("the order says nothing")
    );
}

#[test]
fn a_site_says_when_an_earlier_audit_stands_in_for_part_of_its_own() {
    let mut report = season("s", Style::Pairwise, [numeric(0, [1.0, 2.0])]);
    report.resumed = 5;
    assert!(pages(report)["index.html"].contains("stands in for the first 5 records"));
}

#[test]
fn an_empty_view_says_why() {
    let unproven = Case { timely: Some(Grade::Unproven), ..numeric(0, [1.0, 2.0]) };
    assert!(
        body(&season("s", Style::Pairwise, [unproven]))
            .contains("No scored forecast has that proof")
    );
    assert!(body(&season("s", Style::Pairwise, [])).contains("No question has been scored yet"));
}

#[test]
fn a_long_site_lists_every_question_once_and_one_more_changes_few_pages() {
    // bot-1 skips every other question.
    let site = |count| {
        let cases = (0..count).map(|at| numeric(at, [1.0, 2.0].into_iter().take(1 + at % 2)));
        pages(season("s", Style::Pairwise, cases))
    };
    let (before, after) = (site(650), site(651));
    let lists = after.iter().filter(|(path, _)| path.contains("bot-1"));
    let listed: String = lists.map(|(_, page)| page.as_str()).collect();
    assert!((0..651).all(|at| listed.matches(&format!("/question-{at}.html")).count() == 1));
    assert_eq!(listed.matches("<td>skipped").count(), 326);
    let changed = after.iter().filter(|(path, page)| before.get(*path) != Some(page));
    let changed: Vec<&str> = changed.map(|(path, _)| path.as_str()).collect();
    let expected = "entrants.html entrants/bot-0.html entrants/bot-1.html index.html questions.html questions/question-650.html";
    assert_eq!(changed.join(" "), expected);
}

#[test]
fn no_page_of_a_site_is_over_1_mb() {
    let wide = |at| {
        let mut case = numeric(at, (0..400).map(f64::from));
        case.entries.iter_mut().for_each(|entry| entry.notes = Some("<".repeat(3_000).into()));
        case
    };
    let long = |at| Case {
        text: "<".repeat(5_000),
        id: format!("{}{at}", "&".repeat(200)),
        ..numeric(at, [1.0])
    };
    let mut report = season("s", Style::Pairwise, (0..2).map(wide).chain((2..399).map(long)));
    for _ in 0..3_000 {
        report.findings.add(Code::StampAbsent.unproven("&".repeat(900)).on("question-0"));
    }
    for (path, page) in pages(report) {
        assert!(page.len() < 1_000_000, "{path}: {}", page.len());
    }
}

#[test]
fn each_kind_of_season_gets_the_charts_and_views_that_it_supports() {
    let has = |page: &str, name: &str| page.contains(&format!("<h3>{name}</h3>"));
    let mut report = season("old", Style::Brier, (0..20).map(binary));
    let page = body(&report);
    for name in ["Over time", "Week by week", "Head to head", "Calibration", "Ensemble"] {
        assert!(has(&page, name), "{name}");
    }
    let revised = Case { revised: Some(Answer::Number(number(2.0))), ..numeric(30, [1.0, 2.0]) };
    let mut new = season("new", Style::Pairwise, [revised]);
    report.seasons.append(&mut new.seasons);
    report.cases.append(&mut new.cases);
    let page = body(&report);
    assert!(has(&page, "old") && has(&page, "Revised answers") && has(&page, "Head to head"));
    assert!(!has(&page, "Calibration") && !has(&page, "Over time") && !has(&page, "All history"));
}

#[test]
fn extreme_values_and_dates_stay_inside_their_plots() {
    let date: Date = "2026-10-07".parse().unwrap();
    let dates = vec![Forecast::Date(date.plus(-3)), Forecast::Date(date.plus(4))];
    let dated = case(3, (Shape::Date, Rule::Brier), Answer::Date(date), dates);
    let cases = [numeric(0, [1e30, -1e30]), numeric(1, [1e-300, 0.0]), numeric(2, []), dated];
    let mut report = season("s", Style::Pairwise, cases);
    let values: [&[&[f64]]; 4] = [&[], &[&[0.0]], &[&[1e30], &[1e30]], &[&[5e-324], &[0.0]]];
    report.sources.extend(values.map(|periods| source("s", periods)));
    let page = body(&report);
    assert!(page.contains("<span>2026-10-04</span> <span>2026-10-11</span>"));
    assert!(!page.contains("NaN") && !page.contains(">inf"));
}

#[test]
fn a_ledger_without_a_season_shows_what_it_has_and_names_a_test_chain_first() {
    let mut policy = Policy::default();
    policy.bitcoin.network = Network::Regtest;
    let mut report = Report::new(crate::Kind::Ledger, &policy, day(9));
    let page = body(&report);
    let first = page.split_once("</p>").unwrap().0;
    assert!(first.contains("Incomplete") && first.contains("on a TEST chain"));
    assert!(
        ["board", "questions", "sources", "items"]
            .iter()
            .all(|id| !page.contains(&format!("id=\"{id}\"")))
    );
    report.sources.push(source("week-", &[&[41.5, 43.25], &[40.0]]));
    report.items.push(Item {
        timely: None,
        release: None,
        record: 7,
        question: None,
        name: Some("a.txt".into()),
        existed_by: None,
        stage: Stage::Revealed,
        forecast: None,
        text: None,
        feed: None,
        outcome: None,
        loss: None,
    });
    let page = body(&report);
    for part in ["2 periods, 1 revised", "against revisions", "<td>41.5<td>43.25", "<td>a.txt"] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn a_huge_season_stays_under_10_mb_keeps_its_failure_and_says_what_is_left_out() {
    let open =
        |at| Case { text: "<".repeat(5_000), ..Case::new(format!("q{at}"), "", Shape::Date) };
    let mut report = season("s", Style::Pairwise, (0..6_000).map(open));
    report.findings.add(Code::LossWrong.failed("it differs").on("q0"));
    for at in 1..6_000 {
        report.findings.add(Code::StampAbsent.unproven("&".repeat(900)).on(&format!("q{at}")));
    }
    let page = html::render(&report, "foreseal").unwrap();
    assert!(page.len() < 10_000_000, "{}", page.len());
    assert!(page.contains("of 6000 questions") && page.contains("more are left out"));
    assert!(page.contains("<div id=\"q-q0\"><p class=\"text\">"));
    for link in page.split("href=\"#").skip(1).filter_map(|rest| rest.split('"').next()).take(300) {
        assert!(page.contains(&format!("id=\"{link}\"")), "{link}");
    }
}

#[test]
fn the_command_is_quoted_dated_and_free_of_passwords() {
    let given = "verify|https://me:p@ss@example.org/a@b|--node|http://u:secret@h|--node=http://u:secret@h|--as-of|2026-01-01|--html|it's $x.html";
    assert_eq!(
        html::command(given.split('|').map(String::from), Time::from_unix(0)),
        r"foreseal verify https://example.org/a@b --html 'it'\''s $x.html' --as-of 1970-01-01T00:00:00Z"
    );
}
