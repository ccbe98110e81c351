//! Choosing among a body's sheets or tables. Both versions use this, so it is frozen.

use crate::input::{Grid, InputError, Table};

/// How a grid becomes a table.
pub(super) trait Shape {
    /// The row at which the table starts.
    fn find(&self, grid: &Grid) -> Option<usize>;

    fn of(&self, grid: Grid) -> Result<Table, InputError>;

    /// The table in the one grid that has one, and that grid's name.
    fn only(
        &self,
        noun: &str,
        grids: impl Iterator<Item = Result<(String, Grid), InputError>>,
    ) -> Result<(String, Table), InputError> {
        let (mut found, mut faults) = (None::<(String, Table)>, Vec::new());
        for grid in grids {
            let (name, grid) = grid?;
            let fits = self.find(&grid).is_some();
            match (self.of(grid), &found) {
                (Ok(table), None) => found = Some((name, table)),
                (Ok(_), Some((first, _))) => {
                    return Err(InputError::new(format!(
                        "{noun}s {first} and {name} both have these columns; set {noun} to choose"
                    )));
                }
                // A damaged match must not leave the field to another table.
                (Err(error), _) if fits => {
                    return Err(InputError::new(format!("{noun} {name}: {error}")));
                }
                (Err(error), _) if faults.len() < 3 => {
                    faults.push(format!("{noun} {name}: {error}"))
                }
                (Err(_), _) => {}
            }
        }
        if faults.is_empty() {
            faults.push(format!("the body has no such {noun}; is it an error page?"));
        }
        found.ok_or_else(|| InputError::new(faults.join("; ")))
    }
}
