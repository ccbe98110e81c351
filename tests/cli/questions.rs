//! Questions and entrants as a maintainer writes them, through to the board.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Scratch, host};

const POLICY: &str = "--policy practice/policy.toml";
const TIMES: &str = "lock = 2026-01-07T14:00:00Z\nrelease = 2026-01-09T14:00:00Z";
const FIGURES: &str = "extract = { version = 2, format = 'csv', period = 'date', value = 'value' }";
const HISTORY: &str = "date,value\n2025-12-19,38\n2025-12-26,39\n2026-01-02,41\n";

/// An open season with the entrants ada and bob, and the source `page`.
struct Arena {
    scratch: Scratch,
    page: Arc<Mutex<String>>,
}

impl std::ops::Deref for Arena {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Arena {
    fn new(rules: &str, extract: &str, page: &str) -> Self {
        let arena =
            Self { scratch: Scratch::with_services(), page: Arc::new(page.to_owned().into()) };
        let shown = arena.page.clone();
        let url = host(move |_| shown.lock().unwrap().clone().into());
        arena.write("sources.toml", &format!("[[source]]\nid = 'page'\nurl = '{url}/'\n{extract}"));
        arena.write("season.toml", &format!("id = 's'\nsealed = false\n{rules}"));
        arena.ok("init arena --key log.key --origin example.org/arena");
        arena.step("season start arena season.toml");
        arena.step("capture arena --sources sources.toml");
        arena.register("ada");
        arena.register("bob");
        arena
    }

    #[track_caller]
    fn step(&self, args: &str) -> String {
        self.ok(&format!("{args} --key log.key"))
    }

    #[track_caller]
    fn refuses(&self, args: &str, cause: &str) {
        let before = self.read("arena/checkpoint");
        let told = self.exits(2, &format!("{args} --key log.key"));
        assert!(told.contains(cause) && self.read("arena/checkpoint") == before, "{told}");
    }

    fn write_questions(&self, all: &[(&str, &str)]) {
        let one = |(id, more): &(_, _)| {
            format!("[[question]]\nid = '{id}'\ntext = 'What?'\n{TIMES}\n{more}\n")
        };
        self.write("questions.toml", &all.iter().map(one).collect::<String>());
    }

    fn ask(&self, all: &[(&str, &str)]) {
        self.write_questions(all);
        self.step("season ask arena questions.toml");
    }

    /// Returns what `seal` said.
    #[track_caller]
    fn answer(&self, status: i32, entrant: &str, answers: Value) -> String {
        self.write("answers.json", &answers.to_string());
        let output =
            self.run(&format!("seal arena --key {entrant}.key --answers answers.json --no-stamp"));
        let told = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{told}");
        if status == 0 {
            self.step("season accept arena sealed.json");
        }
        told
    }

    fn tick(&self, time: &str) -> String {
        self.set_clock(&format!("2026-01-{time}Z"));
        self.step("tick arena")
    }

    fn release(&self, page: &str) {
        self.tick("07T14:01");
        self.tick("07T20:00");
        *self.page.lock().unwrap() = page.into();
        self.tick("09T14:05");
    }

    fn rows(&self, command: &str) -> Vec<Value> {
        serde_json::from_str(&self.ok(&format!("{command} {POLICY} --json"))).unwrap()
    }

    fn column(&self, command: &str, name: &str) -> Value {
        self.rows(command).iter().map(|row| row[name].clone()).collect()
    }
}

fn guess(mean: u32) -> Value {
    json!({ "mean": mean, "sd": 1 })
}

const NUMBER: (&str, &str) = ("q", "source = 'page'\nperiod = 2026-01-09");
const RELEASE: &str = "date,value\n2026-01-02,41\n2026-01-09,43\n";

#[test]
fn status_names_a_near_miss_and_the_next_release_needs_no_help() {
    let arena = Arena::new("derived = []", FIGURES, HISTORY);
    arena.ask(&[NUMBER, ("next", "source = 'page'\nnext_release = true")]);
    arena.answer(0, "ada", json!({ "next": guess(43) }));
    // An old period is revised, and another filled in, before the new one comes a day late.
    arena.release("date,value\n2025-12-30,40\n2026-01-02,42\n");
    assert!(!arena.ok("status arena").contains("has stated"));
    *arena.page.lock().unwrap() = "date,value\n2026-01-02,42\n2026-01-10,43\n".into();
    assert!(arena.tick("10T14:05").contains("resolved next: 43, for 2026-01-10"));
    let status = arena.exits(3, "status arena");
    assert!(
        status.contains("waits for 2026-01-09, and its source has stated 2026-01-10"),
        "{status}"
    );
}

#[test]
fn a_question_takes_the_preliminary_value_unless_it_asks_for_the_final() {
    let arena = Arena::new("", FIGURES, HISTORY);
    arena.ask(&[NUMBER, ("final", &format!("{}\nfinal = true", NUMBER.1))]);
    arena.release("date,value\n2026-01-02,41\n2026-01-09 (P),43\n");
    *arena.page.lock().unwrap() = "date,value\n2026-01-02,41\n2026-01-09,45\n".into();
    arena.tick("10T14:05");
    let scores = "scores arena --details";
    let answers = arena.rows(scores).into_iter().filter(|row| row["entrant"] == "persistence");
    let answers: Vec<_> = answers.map(|row| json!([row["question"], row["answer"]])).collect();
    assert_eq!(answers, [json!(["q", 43.0]), json!(["final", 45.0])]);
}

#[test]
fn an_answer_of_any_kind_is_read_by_hand_and_the_report_has_its_document() {
    let arena = Arena::new("derived = []", "", "%PDF last week");
    let by_hand = |more: &str| format!("by_hand = true\nsource = 'page'\n{more}");
    let kinds = [
        ("number", "kind = 'number'", guess(2), "-1.5"),
        ("binary", "kind = 'binary'", json!(0.5), "yes"),
        (
            "profile",
            "cells = ['a', 'b']",
            json!({ "a": guess(1), "b": guess(2) }),
            r#"{"a":1,"b":2}"#,
        ),
        ("ranking", "length = 2", json!(["Oak", "Elm"]), r#"["Elm","Oak"]"#),
        ("date", "kind = 'date'", json!("2026-01-09"), "2026-01-11"),
    ];
    for (id, more, forecast, _) in &kinds {
        arena.ask(&[(id, &by_hand(more))]);
        arena.answer(0, "ada", json!({ *id: forecast }));
    }
    let resolve = |id, answer| format!("season resolve arena --question {id} --answer {answer}");
    arena.release("%PDF last week");
    arena.refuses(&resolve("number", "1"), "has not changed since the lock");
    *arena.page.lock().unwrap() = "%PDF this week".into();
    arena.tick("09T15:05");
    arena.refuses(&resolve("number", "many"), "must be a number");
    arena.refuses(&resolve("ranking", r#"["Oak","Oak"]"#), "2 items, each once");
    arena.write("other.pdf", "%PDF other");
    arena.refuses(&(resolve("number", "1") + " --document other.pdf"), "no logged version");
    kinds[1..].iter().for_each(|(id, .., answer)| _ = arena.step(&resolve(id, answer)));
    // The document moves on before the last one is read.
    *arena.page.lock().unwrap() = "%PDF next week".into();
    arena.tick("09T15:35");
    arena.write("kept.pdf", "%PDF this week");
    arena.step(&(resolve("number", kinds[0].3) + " --document kept.pdf"));
    arena.tick("09T16:05");

    assert_eq!(arena.rows("scores arena").len(), kinds.len());
    let told = arena.ok(&format!("verify arena {POLICY} --html report.html"));
    assert!(told.contains("5 answer-attested"), "{told}");
    // The document, in base64.
    assert!(arena.read("report.html").contains("JVBERiB0aGlzIHdlZWs="));
}

#[test]
fn a_question_that_was_not_frozen_for_it_takes_no_answer_by_hand() {
    let arena = Arena::new("", FIGURES, HISTORY);
    arena.ask(&[NUMBER]);
    arena.release(HISTORY);
    let resolve = "season resolve arena --question q --answer 43 --document sources.toml";
    arena.refuses(resolve, "not frozen with by_hand");
}

#[test]
fn a_ranking_is_normalised_and_an_item_that_its_source_excludes_is_refused() {
    let ranking = "ranking = { item = 'page', top = 2, exclude = ['Main_Page'], exclude_prefixes = ['Special:'] }";
    let extract = FIGURES.replace(" }", &format!(", {ranking} }}"));
    let day =
        |day| format!("date,page,value\n{day},Main_Page,9\n{day},Silver_birch,5\n{day},Oak,3\n");
    let arena = Arena::new("derived = []", &extract, &day("2026-01-02"));
    let question = format!("{}\nlength = 2", NUMBER.1);
    arena.ask(&[("exact", &question), ("q", &format!("{question}\nnormalise = 'wikipedia'"))]);
    for item in ["Main Page", "special:Search"] {
        let told = arena.answer(2, "ada", json!({ "q": [item, "Oak"] }));
        assert!(told.contains("that its source leaves out"), "{told}");
    }
    assert!(arena.answer(2, "ada", json!({ "q": ["oak", "Oak"] })).contains("twice"));
    let spaced = json!(["silver birch", "Oak"]);
    let told = arena.answer(0, "ada", json!({ "q": spaced, "exact": spaced }));
    assert!(
        told.contains(r#"exact: "silver birch" does not count as its source's "Silver_birch""#)
    );
    arena.release(&day("2026-01-09"));
    let losses = arena.column("scores arena", "loss");
    assert!(losses[0].as_f64() > Some(0.5) && losses[1] == 0.0, "{losses}");
}

#[test]
fn a_change_to_a_recurring_question_is_for_those_not_yet_frozen() {
    let arena = Arena::new("", FIGURES, HISTORY);
    let weekly = "source = 'page'\nnext_release = true\nrepeat = { every_days = 7, count = 2 }";
    arena.ask(&[("q", weekly)]);
    arena.write("questions.toml", &arena.read("questions.toml").replace("What?", "How much?"));
    let settings =
        format!("questions = '../questions.toml'\n{}", arena.read("practice/foreseal.toml"));
    arena.write("practice/foreseal.toml", &settings);
    arena.tick("06T09:00");
    assert!(arena.ok("questions arena").contains("What?"));
    arena.tick("07T14:01");
    let open = arena.ok("questions arena");
    assert!(open.contains("q-2026-01-16") && open.contains("How much?"), "{open}");
}

#[test]
fn the_hour_that_is_lost_in_spring_is_no_short_notice() {
    let arena = Arena::new("", FIGURES, HISTORY);
    let question = |release| {
        format!(
            "time_zone = 'America/New_York'\n[[question]]\nid = 'q'\ntext = 't'\nsource = 'page'\nnext_release = true\nlock = 2026-03-07T09:00:00\nrelease = 2026-03-09T{release}:00"
        )
    };
    arena.write("questions.toml", &question("08:59"));
    arena.refuses("season ask arena questions.toml", "short_notice");
    arena.write("questions.toml", &question("09:00"));
    assert!(arena.step("season ask arena questions.toml").contains("froze q"));
}

#[test]
fn a_season_keeps_its_rules_until_its_file_names_others() {
    let arena = Arena::new("history_at_lock = false\nnotes = false", FIGURES, HISTORY);
    arena.write("season.toml", "id = 's'\nsealed = false");
    assert_eq!(arena.step("season start arena season.toml"), "");
    arena.ask(&[NUMBER]);
    let noted = json!({ "q": { "answer": guess(43), "notes": "Why." } });
    assert!(arena.answer(0, "ada", noted).contains("takes no notes"));

    arena.write("season.toml", "id = 's'\nsealed = false\nhistory_at_lock = true");
    arena.step("season start arena season.toml --reason fresher");
    arena.ask(&[("later", NUMBER.1)]);
    *arena.page.lock().unwrap() = format!("{HISTORY}2026-01-06,42\n");
    arena.tick("06T09:00");
    arena.release(RELEASE);
    let scores = arena.rows("scores arena --details");
    let baselines = scores.iter().filter(|row| row["entrant"] == "persistence");
    let means: Vec<_> =
        baselines.map(|row| json!([row["question"], row["forecast"]["mean"]])).collect();
    assert_eq!(means, [json!(["later", 42.0]), json!(["q", 41.0])]);
}

#[test]
fn repeats_of_one_outcome_are_no_more_evidence_than_one() {
    let lead = |repeats: usize| {
        let arena = Arena::new("derived = []", FIGURES, HISTORY);
        let (mut questions, mut ada, mut bob) = (Vec::new(), json!({}), json!({}));
        for (day, repeat) in (10..14).flat_map(|day| (0..repeats).map(move |n| (day, n))) {
            let id = format!("q-{day}-{repeat}");
            // Ada is nearer on three of the four.
            (ada[&id], bob[&id]) = (guess(if day == 10 { 40 } else { 43 }), guess(42));
            questions.push((id, format!("source = 'page'\nperiod = 2026-01-{day}")));
        }
        arena.ask(&questions.iter().map(|(id, more)| (&**id, &**more)).collect::<Vec<_>>());
        arena.answer(0, "ada", ada);
        arena.answer(0, "bob", bob);
        arena.release(
            &(10..14)
                .fold(HISTORY.into(), |page: String, day| page + &format!("2026-01-{day},43\n")),
        );
        let first = arena.rows("board arena").remove(0);
        json!([first["lead_low"], first["lead_high"], first["tie_with_next"]])
    };
    let once = lead(1);
    assert_eq!((&once[2], &once), (&json!(true), &lead(14)));
}

#[test]
fn a_latecomer_is_only_in_all_history_and_a_merged_team_answers_once() {
    let rules = "derived = ['crowd', 'persistence']\nroster = ['duo']\nlatecomers = true\nteams.duo.merge = ['ada', 'bob']";
    let arena = Arena::new(rules, FIGURES, HISTORY);
    arena.register("late");
    arena.step("season register arena ada --name Duo");
    arena.ask(&[NUMBER, ("other", NUMBER.1)]);
    arena.answer(0, "ada", json!({ "q": guess(40) }));
    assert!(arena.answer(2, "bob", json!({ "q": guess(43) })).contains("ada has already answered"));
    arena.answer(0, "bob", json!({ "other": guess(40) }));
    arena.answer(0, "late", json!({ "q": guess(43), "other": guess(43) }));
    arena.release(RELEASE);
    // A crowd needs two members, and a latecomer is none.
    assert_eq!(arena.column("board arena", "entrant"), json!(["persistence", "duo"]));
    assert_eq!(arena.column("board arena", "name"), json!([null, "Duo"]));
    assert_eq!(arena.column("board arena", "answered"), json!([2, 2]));
    assert_eq!(
        arena.column("board arena --view all", "entrant"),
        json!(["late", "persistence", "duo"])
    );
    arena.ok(&format!("verify arena {POLICY}"));
}

#[test]
fn entrants_are_registered_from_a_file_and_boards_show_and_filter_by_what_it_says() {
    let arena = Arena::new("derived = []", FIGURES, HISTORY);
    let register = "season register arena --from entrants.csv";
    for (rows, cause) in [
        ("cy,,robot,,yes", "line 3"),
        ("cy,,,javascript:x,yes", "https://"),
        ("cy,,,,", "entrant cy: it needs either its public key"),
        ("ada,Again,,,", "ada is there twice"),
    ] {
        arena
            .write("entrants.csv", &format!("id,name,kind,link,house\nada,Ada,person,,\n{rows}\n"));
        arena.refuses(register, cause);
    }
    let saved = "\u{feff}ID;Name;Kind;Link\r\nada;\"=Zoë; <i>\";Person;https://example.org/ada\r\n\r\nbob;;model;\r\n";
    arena.write("entrants.csv", saved);
    arena.step(register);
    assert_eq!(arena.step(register), "");
    arena.write("more.toml", "[[entrant]]\nid = 'cy'\nkind = 'model'\nkey_file = 'cy.key'");
    arena.step("season register arena --from more.toml");
    arena.ask(&[NUMBER]);
    for (entrant, mean) in [("bob", 43), ("ada", 42), ("cy", 40)] {
        arena.answer(0, entrant, json!({ "q": guess(mean) }));
    }
    arena.release(RELEASE);

    assert_eq!(arena.column("board arena", "name"), json!([null, "=Zoë; <i>", null]));
    assert!(arena.ok(&format!("board arena {POLICY} --format csv")).contains("'=Zoë"));
    assert_eq!(arena.column("board arena --where kind=model", "entrant"), json!(["bob", "cy"]));
    assert_eq!(arena.column("scores arena --where kind!=model", "entrant"), json!(["ada"]));
    assert!(arena.exits(2, "board arena --where kind=agent").contains("no entrant is of the kind"));
    let versus = |rivals| arena.rows(&format!("analyze versus arena --rivals {rivals}"));
    assert_eq!(versus("kind=model"), versus("bob,cy"));
    arena.ok(&format!("verify arena {POLICY} --html report.html"));
    let page = arena.read("report.html");
    assert!(page.contains(r#"href="https://example.org/ada""#) && !page.contains("; <i>"));
}
