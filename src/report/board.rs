//! What a reader must know about a board, in sentences: how it ranks, and on which truth.

use std::collections::BTreeSet;

use crate::{
    analysis::view::Selection,
    board::{Board, Style, resample},
    evidence::{Case, Origin},
    model::{
        text::{count, excerpt},
        time::DAY,
    },
};

/// A value that the hub first shows later than this after its day has probably been revised already.
const FIRST_RELEASE_WITHIN: i64 = 28 * DAY;
const MAX_NAMED: usize = 3;

pub(crate) fn about(board: &Board, selection: &Selection) -> Vec<String> {
    let ranking = board.relative.as_ref().filter(|_| !board.rows.is_empty()).map(|relative| {
        let scale = match &relative.baseline {
            Some(name) => format!("{name} is 1"),
            None => "no baseline sets the scale".into(),
        };
        format!(
            "Ranked by relative skill, where lower is better and {scale}. A lead is in mean {}, on \
             the questions that both rows answered.",
            board.style.headline().0
        )
    });
    let overdue = selection.means.iter().filter(|kind| kind.overdue > 0).map(|kind| {
        let (overdue, title) = (count(kind.overdue, "overdue forecast"), kind.loss.title());
        match kind.mean {
            Some(_) => format!("The mean {title} has {overdue} at the worst, 1."),
            None => format!("With {overdue} there is no mean {title}, since that has no limit."),
        }
    });
    let withdrawn = selection.means.iter().filter_map(super::personal::withdrawn);
    ranking.into_iter().chain(truth(selection)).chain(overdue).chain(withdrawn).collect()
}

/// Where the board's rule may mislead: it does not fit the questions, or it takes each mean over the
/// entrant's own questions, and those differ.
pub(crate) fn cautions(board: &Board, selection: &Selection) -> Vec<String> {
    if has_no_axis(board, selection) {
        let why = "This board's rule, calibration-v1, ranks only questions about the past. These are \
                   not, so every row has 50, and the order says nothing.";
        return vec![why.into()];
    }
    if !board.is_uneven() {
        return Vec::new();
    }
    let general = "Entrants answered different questions, and this board's rule takes each mean over \
                   the entrant's own, so skipping hard ones can pay. `--view common` compares like with like.";
    let places = board.style.headline().1 + 1;
    let reversals = resample::reversals(board, &selection.heats);
    let told = reversals.iter().take(MAX_NAMED).map(|reversal| {
        let [(higher, worse), (lower, better)] = &reversal.rows;
        format!(
            "{higher} ranks above {lower}, but on the {} that both answered {lower} is ahead, \
             {better:.places$} to {worse:.places$}.",
            count(reversal.questions, "question")
        )
    });
    [general.into()].into_iter().chain(told).collect()
}

fn has_no_axis(board: &Board, selection: &Selection) -> bool {
    let mut axes = selection.heats.iter().map(|heat| &heat.weight.pool.axis);
    board.style == Style::Calibration && !board.rows.is_empty() && axes.all(String::is_empty)
}

/// Which vintages of a hub's truth the questions were scored on.
fn truth(selection: &Selection) -> Option<String> {
    let is_revised = selection.what_if.revised;
    let origin =
        |case: &Case| if is_revised { case.newest_from.clone() } else { case.answer_from.clone() };
    let origins: Vec<(&Case, Origin)> =
        selection.cases.iter().filter_map(|case| Some((&**case, origin(case)?))).collect();
    let files =
        Vec::from_iter(origins.iter().map(|(_, origin)| &*origin.file).collect::<BTreeSet<_>>());
    let more = files.len().saturating_sub(MAX_NAMED);
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    let files = excerpt(
        &files.get(..files.len().min(MAX_NAMED)).filter(|named| !named.is_empty())?.join(", "),
        400,
    ) + &more;
    let times: BTreeSet<_> = origins.iter().filter_map(|(_, origin)| origin.time).collect();
    let Some((first, last)) = times.first().zip(times.last()) else {
        return Some(if is_revised {
            format!("Truth: the newest value of each answer, from {files}.")
        } else {
            format!(
                "Truth: one undated version of {files}, which may hold revised values and not first releases."
            )
        });
    };
    let when = if first == last {
        format!("the vintage of {}", first.date())
    } else {
        format!("{} vintages from {} to {}", times.len(), first.date(), last.date())
    };
    let which = if is_revised { "newest" } else { "first" };
    let mut sentence = format!("Truth: the {which} value of each answer, from {when}, in {files}.");
    let is_doubtful = |(case, origin): &&(&Case, Origin)| match (origin.time, case.release) {
        (Some(seen), Some(day)) => seen.since(day) > FIRST_RELEASE_WITHIN,
        (seen, _) => seen.is_none(),
    };
    if let doubtful @ 1.. = origins.iter().filter(is_doubtful).count()
        && !is_revised
    {
        sentence += &format!(
            " For {} it is undated, or over four weeks younger than the day in question, and may be a revision.",
            count(doubtful, "question")
        );
    }
    Some(sentence)
}
