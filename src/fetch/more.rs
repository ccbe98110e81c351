//! Noticing that a reply is only one page of several. This decides no reading, and only warns.

use crate::{
    input::json::{self, Value},
    net::Response,
    source::next_link,
};

const MAX_BYTES: usize = 16 << 20;
/// In lower case, and with only their letters.
const NEXT: [&str; 10] = [
    "next",
    "nexturl",
    "nextlink",
    "nextpage",
    "nextpageurl",
    "nextpagetoken",
    "nextcursor",
    "cursor",
    "odatanextlink",
    "hasmore",
];
const TOTALS: [&str; 4] = ["total", "totalcount", "totalresults", "count"];
const HOLDERS: [&str; 6] = ["links", "meta", "paging", "pagination", "pageinfo", "metadata"];

/// What in the reply speaks of another page, if anything does. Of a source that `is_paged`, any
/// page has fewer rows than the total.
pub(super) fn sign_of_more(reply: &Response, is_paged: bool) -> Option<String> {
    if reply.headers.iter().any(|(name, value)| name == "link" && next_link(value).is_some()) {
        return Some("its Link header".into());
    }
    let root = json::parse(Some(&*reply.body).filter(|body| body.len() <= MAX_BYTES)?).ok()?;
    if !is_paged && is_cut_short(&root) {
        return Some("its number of rows".into());
    }
    // The World Bank puts its counts in the first item of an array.
    let top = root.as_array().map_or(Some(&root), <[Value]>::first)?;
    let members = || top.as_object().into_iter().flatten();
    let holders = members().filter(|(name, _)| HOLDERS.contains(&&*letters(name)));
    let holders = holders.map(|(name, holder)| (format!("/{name}"), holder));
    [(String::new(), top)].into_iter().chain(holders).find_map(|(path, holder)| {
        let count = |name| holder.get(name).as_f64();
        let pages = count("pages").or(count("total_pages")).or(count("totalPages"));
        if count("page").zip(pages).is_some_and(|(page, pages)| page < pages) {
            return Some("its count of pages".into());
        }
        let mut members = holder.as_object().filter(|_| root.as_object().is_some())?.iter();
        let (name, _) =
            members.find(|(name, value)| NEXT.contains(&&*letters(name)) && is_set(value))?;
        Some(format!("{path}/{name}"))
    })
}

/// Whether the reply has fewer rows than its own total, or just as many as Socrata sends at a time.
fn is_cut_short(root: &Value) -> bool {
    let Some(members) = root.as_object() else {
        return root.as_array().is_some_and(|rows| rows.len() == 1000);
    };
    let rows = members.values().filter_map(Value::as_array).map(<[Value]>::len).max();
    let mut totals = members.iter().filter(|(name, _)| TOTALS.contains(&&*letters(name)));
    totals
        .any(|(_, total)| total.as_f64().zip(rows).is_some_and(|(total, rows)| total > rows as f64))
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        _ => true,
    }
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
}
