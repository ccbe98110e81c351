//! Who is on a board: teams, a fixed roster, and accounts that do not count.

use std::collections::BTreeSet;

use super::{Name, Score};

#[derive(Clone, Debug, Default)]
pub(crate) struct Field {
    pub(crate) teams: Vec<Team>,
    /// The names in the season view. Without one, everybody is.
    pub(crate) roster: Option<BTreeSet<Name>>,
    /// Accounts that are on no board.
    pub(crate) excluded: BTreeSet<Name>,
}

#[derive(Clone, Debug)]
pub(crate) struct Team {
    pub(crate) name: Name,
    pub(crate) members: Vec<Name>,
    /// The first member with an answer speaks for the team. Otherwise the members are taken to
    /// cover separate subjects, and two answers to one question are an error.
    pub(crate) by_priority: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{first} and {second} both answered for the merged team {team}")]
pub(crate) struct TeamError {
    team: Name,
    first: Name,
    second: Name,
}

impl Field {
    /// Whether everybody counts, under their own name.
    pub(crate) fn is_open(&self) -> bool {
        self.teams.is_empty() && self.roster.is_none() && self.excluded.is_empty()
    }

    /// The name under which `account` competes.
    pub(crate) fn name<'a>(&'a self, account: &'a Name) -> &'a Name {
        self.team(account).map_or(account, |team| &team.name)
    }

    pub(crate) fn is_on_roster(&self, account: &Name) -> bool {
        self.roster.as_ref().is_none_or(|roster| roster.contains(self.name(account)))
    }

    /// Whether the answer of `account` counts, given which accounts answered.
    pub(crate) fn speaks(
        &self,
        account: &Name,
        answered: impl Fn(&Name) -> bool,
    ) -> Result<bool, TeamError> {
        let active = |name: &&Name| !self.excluded.contains(*name);
        let Some(team) = self.team(account) else { return Ok(active(&account)) };
        match team.members.iter().filter(active).find(|member| answered(member)) {
            Some(first) if first != account && active(&account) && !team.by_priority => {
                let (team, first, second) = (team.name.clone(), first.clone(), account.clone());
                Err(TeamError { team, first, second })
            }
            first => Ok(first == Some(account)),
        }
    }

    /// Turns the accounts' scores on one question into one score for each name on the board.
    pub(crate) fn apply(
        &self,
        scores: &[Score],
        roster_only: bool,
    ) -> Result<Vec<Score>, TeamError> {
        let roster = self.roster.as_ref().filter(|_| roster_only);
        let mut kept = Vec::with_capacity(scores.len());
        for score in scores {
            let name = self.name(&score.entrant);
            if self.speaks(&score.entrant, |other| scores.iter().any(|s| s.entrant == *other))?
                && roster.is_none_or(|roster| roster.contains(name))
            {
                kept.push(Score { entrant: name.clone(), ..score.clone() });
            }
        }
        Ok(kept)
    }

    fn team(&self, account: &Name) -> Option<&Team> {
        self.teams.iter().find(|team| team.members.contains(account))
    }
}

#[cfg(test)]
mod tests {
    use super::{super::tests::heat, *};

    #[test]
    fn a_team_has_one_answer() {
        let team =
            Team { name: "t".into(), members: vec!["b".into(), "a".into()], by_priority: true };
        let mut field = Field { teams: vec![team], ..Field::default() };
        let scores = heat(&[("a", 1.0), ("b", 2.0), ("c", 3.0)]).scores;
        let kept = field.apply(&scores, true).unwrap();
        let kept: Vec<_> = kept.iter().map(|score| (&*score.entrant, score.loss)).collect();
        assert_eq!(kept, [("t", 2.0), ("c", 3.0)]);
        field.teams[0].by_priority = false;
        assert!(field.apply(&scores, true).is_err());
    }
}
