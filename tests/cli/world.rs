//! Stand-ins for the publishers that `examples/` polls, in January 2027. The layouts are theirs,
//! and the figures are made up.

use std::{fs, path::Path};

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::{NOT_FOUND, Scratch, host, repository};

pub const START: &str = "2027-01-04T09:05:00Z";
/// The id of the one market that closes with no winner.
pub const VOID_MARKET: &str = "511";

type Time = DateTime<Utc>;

pub fn time(text: &str) -> Time {
    text.parse().unwrap()
}

/// Copies `examples/` into the folder, with its sources and services pointed at loopback.
pub fn stage(scratch: &Scratch) {
    let clock = scratch.path("practice/clock");
    let url = host(move |path| page(path, time(fs::read_to_string(&clock).unwrap().trim())).into());
    scratch.set_clock(START);
    // It is started thousands of times, so no launcher and no site packages may slow it.
    let python =
        scratch.program("python3").args(["-c", "import sys; print(sys.executable, '-S')"]).output();
    let python = String::from_utf8(python.unwrap().stdout).unwrap().trim().to_owned();
    let copy = |path: &str, change: &dyn Fn(String) -> String| {
        fs::create_dir_all(scratch.path(path).parent().unwrap()).unwrap();
        scratch.write(path, &change(fs::read_to_string(repository(path)).unwrap()));
    };
    copy("examples/stand_in_model.py", &|text| text);
    for season in ["examples/poll-season", "examples/market-season"] {
        for entry in fs::read_dir(repository(season)).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            copy(&format!("{season}/{name}"), &|text| match name.as_str() {
                "sources.toml" => text.replace("url = \"https://", &format!("url = \"{url}/")),
                "season.toml" => text + &scratch.read("practice/drand.toml"),
                "foreseal.toml" => merged(
                    &text.replace("python3", &python),
                    &scratch.read("practice/foreseal.toml"),
                ),
                _ => text,
            });
        }
    }
}

/// The lines of an example's TOML files that are neither blank nor comments.
pub fn lines_of_toml(example: &str) -> usize {
    let files = fs::read_dir(repository(example)).unwrap().map(|entry| entry.unwrap().path());
    let toml = files.filter(|path| path.extension() == Some(Path::new("toml").as_os_str()));
    let text: String = toml.map(|path| fs::read_to_string(path).unwrap()).collect();
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).count()
}

fn merged(one: &str, other: &str) -> String {
    let [(keys, tables), (more_keys, more_tables)] =
        [one, other].map(|text| text.split_at(text.find("\n[").unwrap_or(text.len())));
    [keys, more_keys, tables, more_tables].join("\n")
}

fn page(path: &str, now: Time) -> String {
    let after = |mark: &str| path.split_once(mark).map(|(_, rest)| rest);
    if let Some(query) = after("fredgraph.csv?id=") {
        fred(query.split('&').next().unwrap(), now)
    } else if let Some(day) = after("all-access/") {
        let day = NaiveDate::parse_from_str(day, "%Y/%m/%d").unwrap();
        // A day's page comes at two on the next morning.
        let is_out = day < (now - TimeDelta::hours(2)).date_naive();
        if is_out { most_read(day) } else { NOT_FOUND.into() }
    } else if path.contains("/markets/keyset") {
        let all = (500..600).map(|id| market(id, now));
        json!({ "markets": all.filter(|market| market["closed"] == false).collect::<Vec<_>>() })
            .to_string()
    } else if let Some(id) = after("/markets/") {
        market(id.parse().unwrap(), now).to_string()
    } else {
        michigan(now)
    }
}

/// A holiday brings one week's mortgage rate a day earlier, and one week's gasoline a day later.
fn fred(series: &str, now: Time) -> String {
    let (first, lag, holiday, shift) = match series {
        "MORTGAGE30US" => (time("2026-10-01T17:00:00Z"), 0, "2027-01-14", -1),
        _ => (time("2026-10-05T15:00:00Z"), 1, "2027-01-18", 1),
    };
    let row = |week: i64| {
        let usual = first + TimeDelta::weeks(week);
        let is_shifted = usual.date_naive().to_string() == holiday;
        let dated = usual + TimeDelta::days(if is_shifted { shift } else { 0 });
        let value = 300 + 3 * week + noise(&format!("{series} {week}"), 5);
        (dated + TimeDelta::days(lag) <= now)
            .then(|| format!("{},{}\n", dated.date_naive(), value as f64 / 100.0))
    };
    format!("observation_date,{series}\n{}", (0..30).filter_map(row).collect::<String>())
}

fn michigan(now: Time) -> String {
    let january = match now {
        _ if now >= time("2027-01-22T15:00:00Z") => "January,2027,,,56.4\n",
        _ if now >= time("2027-01-08T15:00:00Z") => "January (P),2027,,,54.0\n",
        _ => "",
    };
    format!(
        "Table 1: The Index of Consumer Sentiment,,,,\nOctober,2026,,,53.6\nNovember,2026,,,51.0\n\
         December,2026,,,52.9\n{january}"
    )
}

fn most_read(day: NaiveDate) -> String {
    let titles = ["Main_Page", "Special:Search", "Oak", "Silver_birch", "Scots_pine", "Elm", "Ash"];
    let articles = titles.iter().zip(0..).map(|(title, place)| {
        let views = 9_000 - 500 * place + noise(&format!("{title} {day}"), 2_000);
        json!({ "article": title, "views": views })
    });
    let [year, month, day] = ["%Y", "%m", "%d"].map(|part| day.format(part).to_string());
    let articles: Vec<Value> = articles.collect();
    json!({ "items": [{ "year": year, "month": month, "day": day, "articles": articles }] })
        .to_string()
}

/// Five end on each day. Most close hours late, some three days late, and some a day early.
fn market(id: i64, now: Time) -> Value {
    let ends = time("2027-01-06T12:00:00Z") + TimeDelta::days((id - 500) / 5);
    let closes = ends + TimeDelta::hours([2, 9, 72, -20, 30][id as usize % 5]);
    let is_closed = closes <= now;
    let price = match is_closed {
        true if id.to_string() == VOID_MARKET => 50,
        true => id % 2 * 100,
        // The gate keeps these out.
        false if id % 10 == 7 => 98,
        false => 25 + id % 2 * 30 + noise(&format!("{id} {}", now.timestamp() / 14_400), 20),
    };
    let prices = [price, 100 - price].map(|cents| (cents as f64 / 100.0).to_string());
    json!({
        "id": id.to_string(),
        "question": format!("Will simulated event {id} happen?"),
        "description": "It resolves to Yes if it does.",
        "endDate": ends.to_rfc3339(),
        "outcomes": r#"["Yes", "No"]"#,
        "outcomePrices": json!(prices).to_string(),
        // Trade is heaviest near the end.
        "volume24hr": 100_000 - 100 * id + noise(&format!("{id} {}", now.date_naive()), 400),
        "closed": is_closed,
        "closedTime": is_closed.then(|| closes.format("%Y-%m-%d %H:%M:%S+00").to_string()),
    })
}

/// From 0 to below `range`, and the same for the same seed.
fn noise(seed: &str, range: i64) -> i64 {
    seed.bytes().fold(7, |sum, byte| (sum * 131 + i64::from(byte)) % 1_000_003) % range
}
