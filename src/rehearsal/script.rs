//! What the maintainer, the entrants and the panel of a rehearsal say, for each kind of season.

use std::sync::Arc;

use super::{
    MAX_WEEKS, Plan, TEAM, World, monday,
    world::{BASE, GROUPS, MARKETS, PAGES, friday},
};
use crate::{
    maintainer::setup::Kind,
    model::{
        Date, Distribution, Forecast, Id, Number, Quantiles, Shape,
        number::round,
        time::{DAY, HOUR},
    },
    record::{Choice, Question},
    score::crps::quantile,
};

/// Beyond this many sources, questions share them.
const MAX_SERIES: usize = 48;
const RESOLVERS: [&str; 4] = ["judge-1", "judge-2", "judge-3", "tiebreaker"];
/// Days by which a retrospective season's dates are moved.
const SHIFT: i64 = 400;

pub(super) struct Script<'a> {
    plan: &'a Plan,
    world: Arc<World>,
    per_week: usize,
}

impl<'a> Script<'a> {
    pub(super) fn new(plan: &'a Plan, world: Arc<World>) -> Self {
        Self { plan, world, per_week: plan.questions.div_ceil(MAX_WEEKS).max(3) }
    }

    pub(super) fn weeks(&self) -> usize {
        self.plan.questions.div_ceil(self.per_week)
    }

    pub(super) fn entrants(&self) -> Vec<Id> {
        (1..=self.plan.entrants).filter_map(|number| format!("bot-{number}").parse().ok()).collect()
    }

    pub(super) fn ids(&self, week: usize) -> Vec<Id> {
        let id = |slot: usize| match self.plan.kind {
            Kind::Scheduled => format!(
                "{}-{}-{}",
                self.family(slot),
                slot / self.families() + 1,
                friday(week as i64)
            ),
            _ => format!("event-{}-{}", week + 1, slot + 1),
        };
        (0..self.per_week.min(self.plan.questions - week * self.per_week))
            .filter_map(|slot| id(slot).parse().ok())
            .collect()
    }

    /// The first question of the second week, unless the panel does the annulling.
    pub(super) fn annulled(&self, week: usize) -> Option<Id> {
        self.ids(week)
            .into_iter()
            .next()
            .filter(|_| week == 1 && !self.plan.uniform && self.plan.kind != Kind::Judged)
    }

    pub(super) fn season(&self) -> String {
        let (plan, kind) = (self.plan, format!("{:?}", self.plan.kind).to_lowercase());
        let mut text = format!(
            "id = \"rehearsal\"\ntitle = \"A simulated season\"\nkind = \"{kind}\"\nsealed = {}\nannul_reasons = [\"ambiguous\"]\n",
            !plan.open
        );
        if plan.entrants >= 4 {
            text += &format!(
                "\n[teams]\n{TEAM} = [\"bot-{}\", \"bot-{}\"]\n",
                plan.entrants - 1,
                plan.entrants
            );
        }
        if plan.kind == Kind::Market {
            text += "\n[gate]\nexcluded_categories = [\"sports\"]\n";
        } else if plan.kind == Kind::Judged {
            text += "\n[panel]\ntiebreaker = \"tiebreaker\"\n\n[panel.resolvers]\n";
            text.extend(
                RESOLVERS.map(|name| format!("{name} = \"{}\"\n", self.world.key(name).public())),
            );
        }
        if plan.open { text } else { format!("{text}\n{}", self.world.drand_table()) }
    }

    pub(super) fn sources(&self) -> Option<String> {
        let source = |id: &str, page: &str, extract: &str| {
            format!(
                "[[source]]\nid = \"{id}\"\nurl = \"{BASE}/source/{page}\"\nextract = {{ {extract} }}\n\n"
            )
        };
        let series = |slot: usize| {
            let cells = GROUPS
                .map(|group| format!("{group} = {{ where = {{ part = \"{group}\" }} }}"))
                .join(", ");
            let more = match self.family(slot) {
                "groups" => format!(", cells = {{ {cells} }}"),
                "pages" => ", ranking = { item = \"part\", top = 4 }".into(),
                _ => String::new(),
            };
            source(
                &self.series(slot),
                &self.series(slot),
                &format!(
                    "version = 2, format = \"csv\", period = \"date\", value = \"value\"{more}"
                ),
            )
        };
        let markets =
            "version = 2, format = \"json\", period = \"id\", dates = \"text\", value = \"price\"";
        match self.plan.kind {
            Kind::Scheduled => Some((0..self.ids(0).len().min(MAX_SERIES)).map(series).collect()),
            Kind::Market => Some(
                source("prices", "markets", markets)
                    + &source(
                        "closed",
                        "markets",
                        &format!("{markets}, where = {{ closed = true }}, allow_empty = true"),
                    ),
            ),
            _ => None,
        }
    }

    pub(super) fn questions(&self, week: usize) -> String {
        let (day, lock) = (friday(week as i64), monday(week).plus(2 * DAY + 5 * HOUR));
        let question = |(slot, id): (usize, Id)| {
            let (series, number, topic) = (
                self.series(slot),
                format!("{}-{}", week + 1, slot + 1),
                ["economy", "science"][slot % 2],
            );
            let (text, rest) = match (self.plan.kind, self.family(slot)) {
                (Kind::Scheduled, family) => {
                    let (what, length) = match family {
                        "groups" => ("approval in each age group", ""),
                        "pages" => ("the four most-read pages, in order", "\nlength = 4"),
                        _ => ("the approval rating", ""),
                    };
                    (
                        format!("{what}, as {series} first publishes it for {day}"),
                        format!("source = \"{series}\"\nperiod = {day}{length}"),
                    )
                }
                (Kind::Market, _) => (
                    format!("will market {number} close as yes?"),
                    format!(
                        "source = \"closed\"\nprice_source = \"prices\"\nperiod = \"m{}-{}\"\nyes_from = 0.99\nno_up_to = 0.01",
                        week + 1,
                        slot % MARKETS + 1
                    ),
                ),
                (Kind::Judged, _) => (
                    format!("will event {number} be reported by {day}?"),
                    "judged = true\ndrawn_from = \"article.txt\"".into(),
                ),
                (Kind::Retrospective, _) => {
                    let (text, window) = if slot % 3 == 2 {
                        ("on which day does", "")
                    } else {
                        ("within 30 days, does", "\nwindow_days = 30")
                    };
                    (
                        format!("{text} Company A take step {number}?"),
                        format!(
                            "answer_key = \"story-{}\"\ncutoff = {}{window}",
                            week + 1,
                            cutoff()
                        ),
                    )
                }
            };
            let release = lock.plus(2 * DAY);
            format!(
                "[[question]]\nid = \"{id}\"\ntext = \"Simulated: {text}\"\nlock = {lock}\nrelease = {release}\n{rest}\ntags = {{ category = \"{topic}\" }}\n\n"
            )
        };
        self.ids(week).into_iter().enumerate().map(question).collect()
    }

    pub(super) fn article(&self, week: usize) -> Option<String> {
        (self.plan.kind == Kind::Judged).then(|| {
            format!(
                "A simulated article, from which the questions of week {} were drawn.\n",
                week + 1
            )
        })
    }

    pub(super) fn answer_key(&self, week: usize) -> Option<String> {
        let entry = |days: i64| {
            format!(
                "  [{}, \"Simulated Works Ltd reports to Exampleland on {}.\"],\n",
                cutoff().plus(days - SHIFT),
                cutoff().plus(days - SHIFT + 1)
            )
        };
        let answer = |(slot, id): (usize, Id)| {
            let happened = if slot % 3 == 2 {
                String::new()
            } else {
                format!("happened = {}, ", self.world.event(week, slot).1)
            };
            format!("{id} = {{ {happened}date = {} }}\n", self.day(week, slot))
        };
        (self.plan.kind == Kind::Retrospective).then(|| {
            let timeline = [-200, -90, -3, 20].map(entry).concat();
            let answers: String = self.ids(week).into_iter().enumerate().map(answer).collect();
            format!(
                "id = \"story-{}\"\nuntil = {}\nshift_days = {SHIFT}\ntimeline = [\n{timeline}]\n\n[names]\n\
                 \"Simulated Works Ltd\" = \"Company A\"\nExampleland = \"Country B\"\n\n[answers]\n{answers}",
                week + 1,
                cutoff()
            )
        })
    }

    /// An entrant's forecasts for a question, oldest first: none if it skips. Later entrants are noisier.
    pub(super) fn forecasts(
        &self,
        week: usize,
        slot: usize,
        place: usize,
        question: &Question,
    ) -> Vec<Forecast> {
        let (world, blur) = (&self.world, 0.6 + 1.8 * place as f64 / self.plan.entrants as f64);
        let forecast = |attempt: usize| {
            let error = |part: &str| {
                blur * world.noise(&format!("error {} {place} {attempt} {part}", question.id))
            };
            let guess =
                |part: &str| world.value(&self.series(slot), part, week as i64) + error(part);
            let normal = |part: &str| Distribution::normal(round(guess(part), 2), round(blur, 2));
            Some(match &question.shape {
                Shape::Number if place % 3 == 2 && !self.plan.uniform => {
                    let levels = [0.05, 0.25, 0.5, 0.75, 0.95]
                        .map(|level| (level, round(quantile(&normal("all"), level), 2)));
                    Forecast::Number(Distribution::Quantiles(Quantiles::new(levels).ok()?))
                }
                Shape::Number => Forecast::Number(normal("all")),
                Shape::Profile(cells) => Forecast::Profile(
                    cells.iter().map(|cell| (cell.clone(), normal(cell))).collect(),
                ),
                Shape::Ranking { length, .. } => {
                    let mut pages = PAGES.map(|page| (guess(page), page));
                    pages.sort_by(|a, b| b.0.total_cmp(&a.0));
                    Forecast::Ranking(
                        pages.into_iter().take(*length).map(|(_, page)| page.into()).collect(),
                    )
                }
                Shape::Date => Forecast::Date(self.day(week, slot).plus((4.0 * error("")) as i64)),
                _ => {
                    let chance = world
                        .event(
                            week,
                            if self.plan.kind == Kind::Market { slot % MARKETS } else { slot },
                        )
                        .0;
                    Forecast::Probability(Number::new(round(
                        (chance + 0.1 * error("")).clamp(0.02, 0.98),
                        2,
                    ))?)
                }
            })
        };
        let attempts = match (place, week + slot) {
            _ if self.plan.uniform => 1,
            (0, 0) => 2,
            (1.., turn) if (turn + 3 * place).is_multiple_of(5) => 0,
            _ => 1,
        };
        (0..attempts).filter_map(forecast).collect()
    }

    /// The panel is mostly of one mind, sometimes split, and once annuls.
    pub(super) fn votes(&self, week: usize, slot: usize) -> Vec<(Id, Choice)> {
        let (truth, other) = if self.world.event(week, slot).1 {
            (Choice::Yes, Choice::No)
        } else {
            (Choice::No, Choice::Yes)
        };
        let choices = match (week, slot % 4) {
            _ if self.plan.kind != Kind::Judged => Vec::new(),
            (1, _) if slot == 0 => vec![Choice::Annul; 3],
            (_, 1) => vec![truth, other, truth, truth],
            _ => vec![truth; 3],
        };
        RESOLVERS.into_iter().filter_map(|name| name.parse().ok()).zip(choices).collect()
    }

    fn families(&self) -> usize {
        if self.plan.uniform { 1 } else { 3 }
    }

    fn family(&self, slot: usize) -> &'static str {
        ["approval", "groups", "pages"][slot % self.families()]
    }

    fn series(&self, slot: usize) -> String {
        format!("{}-{}", self.family(slot), slot % MAX_SERIES / self.families() + 1)
    }

    /// The day, in the disguised calendar, that a retrospective question is about.
    fn day(&self, week: usize, slot: usize) -> Date {
        cutoff().plus((90.0 * self.world.chance(&format!("day {week} {slot}"))) as i64)
    }
}

fn cutoff() -> Date {
    friday(-40)
}
