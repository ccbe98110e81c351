//! The seasons of `examples/`, run by `tick` alone.

use std::{collections::BTreeSet, ops::RangeInclusive};

use chrono::{TimeDelta, Timelike};
use serde_json::Value;

use crate::{
    support::{BINARY, Scratch},
    world::{self, START, VOID_MARKET, time},
};

/// On this day nothing runs.
const MISSED_DAY: &str = "2027-01-14";
const POLICY: &str = "--policy ../../practice/policy.toml";

struct Example {
    scratch: Scratch,
    folder: &'static str,
}

impl Example {
    /// With the first `tick`, these are all the commands that an operator gives.
    fn start(folder: &'static str, outside_entrants: &[&str]) -> Self {
        assert!(world::lines_of_toml(folder) <= 85);
        let example = Self { scratch: Scratch::with_services(), folder };
        world::stage(&example.scratch);
        let mut entrants = example.scratch.read(&format!("{folder}/entrants.csv"));
        for id in outside_entrants {
            entrants += &format!("{id},,agent,,,{}", example.ok(&format!("keygen {id}.key")));
        }
        example.scratch.write(&format!("{folder}/entrants.csv"), &entrants);
        example.ok("init arena --origin example.org/arena");
        example.ok("season start arena season.toml");
        example.ok("season register arena --from entrants.csv");
        example
    }

    /// Ticks each hour up to `end`, but for the missed day, and calls `others` before each.
    fn run_until(&self, end: &str, others: impl Fn(&str)) {
        let hours = (0..).map(|hour| time(START) + TimeDelta::hours(hour));
        for now in hours.take_while(|now| *now <= time(end)) {
            if now.date_naive().to_string() != MISSED_DAY {
                self.scratch.set_clock(&now.to_rfc3339());
                if now.hour() == 12 {
                    others(&now.format("%a").to_string());
                }
                self.ok("tick arena");
            }
        }
    }

    #[track_caller]
    fn ok(&self, args: &str) -> String {
        self.run(&args.split(' ').collect::<Vec<_>>(), 0..=0)
    }

    #[track_caller]
    fn run(&self, args: &[&str], statuses: RangeInclusive<i32>) -> String {
        let mut command = self.scratch.program(BINARY);
        command.current_dir(self.scratch.path(self.folder)).args(args);
        command.env("FORESEAL_CONFIG", "foreseal.toml").env("FORESEAL_KEY", "log.key");
        let output = command.output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        let now = self.scratch.read("practice/clock");
        assert!(statuses.contains(&output.status.code().unwrap()), "{now} {args:?}\n{out}{err}");
        out
    }

    fn json(&self, command: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{command} {POLICY} --json"))).unwrap()
    }

    fn rows(&self, command: &str) -> Vec<Value> {
        self.json(command).as_array().unwrap().clone()
    }
}

fn texts(rows: &[Value], column: &str) -> BTreeSet<String> {
    rows.iter().map(|row| row[column].as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs Python"]
fn the_poll_season_runs_through_two_holidays_and_a_missed_day() {
    let teams = ["north-main", "north-spare", "south-prices", "south-pages"];
    let season = Example::start("examples/poll-season", &teams);
    season.run_until("2027-01-23T09:05:00Z", |weekday| {
        for id in teams.iter().filter(|_| ["Tue", "Fri"].contains(&weekday)) {
            let (key, file) = (format!("{id}.key"), format!("inbox/{id}.json"));
            let model = "python3 ../stand_in_model.py 2";
            // A question that has no history yet gets no answer.
            let seal = ["seal", "arena", "--key", &key, "--run", model, "--retries", "0"];
            season.run(&[&seal[..], &["--no-stamp", "-o", &file]].concat(), 0..=3);
            season.ok("tick arena");
        }
    });
    season.ok("status arena");

    let audit = season.json("verify arena");
    assert_eq!(audit["verdict"], "verified");
    assert_eq!(
        (&audit["questions"]["scored"], &audit["questions"]["annulled"]),
        (&7.into(), &0.into())
    );
    let scores = season.rows("scores arena --details");
    let row = |question: &str, entrant: &str| {
        let is_it = |row: &&Value| row["question"] == question && row["entrant"] == entrant;
        scores.iter().find(is_it).unwrap_or_else(|| panic!("{question} {entrant}"))
    };
    // It copies the last value, and so does the baseline, whose history is as of the lock.
    for week in ["mortgage-2027-01-07", "mortgage-2027-01-14", "mortgage-2027-01-21"] {
        let [copied, baseline] = ["last-value", "persistence"].map(|id| &row(week, id)["forecast"]);
        assert_eq!(copied["mean"], baseline["mean"], "{week}");
    }
    assert_eq!(row("sentiment-2027-01-01", "last-value")["answer"], 56.4);
    assert_eq!(row("sentiment-2027-01-01", "persistence")["forecast"]["mean"], 54.0);
    assert_eq!(row("pages-2027-01-17", "last-value")["skill"], 0.0);
    assert!(
        row("gasoline-2027-01-19", "south-prices")["notes"].as_str().unwrap().contains("back 2")
    );
    for (question, period) in [("mortgage-2027-01-14", "01-13"), ("gasoline-2027-01-19", "01-19")] {
        let told = season
            .ok(&format!("explain arena --question {question} --entrant last-value {POLICY}"));
        assert!(told.contains(&format!("2027-{period}, the first new one")), "{told}");
    }
    let agents = season.rows("board arena --where kind=agent");
    assert_eq!(texts(&agents, "entrant"), ["north".into(), "south".into()].into());
}

#[test]
#[ignore = "needs Python"]
fn the_market_season_runs_through_late_closes_and_a_missed_day() {
    let season = Example::start("examples/market-season", &[]);
    // By the evening, the morning's lock is in Bitcoin.
    season.run_until("2027-01-18T19:05:00Z", |_| {});
    season.ok("status arena");

    let audit = season.json("verify arena");
    assert_eq!(audit["verdict"], "verified");
    let findings = audit["findings"].as_array().unwrap();
    assert!(texts(findings, "message").contains("2 of the 29 rounds of markets had no questions"));
    let counts =
        ["scored", "pending", "annulled"].map(|name| audit["questions"][name].as_u64().unwrap());
    assert!(counts.iter().sum::<u64>() == 27 * 12 && counts[0] > 200, "{counts:?}");

    let log: Vec<Value> = serde_json::from_str(&season.ok("log arena --json")).unwrap();
    let annulled = log.iter().filter(|row| row["summary"].as_str().unwrap().contains("annulled"));
    let market_of = |row: &Value| {
        let asked = log.iter().find(|other| other["question"] == row["question"]).unwrap();
        let record = season.ok(&format!("show arena {}", asked["index"]));
        serde_json::from_str::<Value>(&record).unwrap()["body"]["tags"]["market"].clone()
    };
    assert_eq!(annulled.map(market_of).collect::<Vec<_>>(), vec![VOID_MARKET; counts[2] as usize]);
    assert!(counts[2] > 0);

    let scores = season.rows("scores arena --details");
    let markets = texts(&scores, "market");
    // The first closed three days late, and the second never passed the gate.
    assert!(markets.contains("502") && !markets.contains("507"), "{markets:?}");
    let board = season.rows("board arena --where kind=model --where price_age=0-1h");
    assert!(board.len() == 6 && board.iter().all(|row| row["answered"] == counts[0]), "{board:?}");
}
