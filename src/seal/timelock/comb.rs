//! Powers of a fixed base by the comb method of Lim and Lee. Its time depends on the exponent, so
//! it is only for exponents that are already public.

use blst::blst_fp12;
use blstrs::{G2Projective, Scalar};
use group::Group;

/// A group, written as a product.
pub(super) trait Element: Copy {
    fn one() -> Self;
    fn times(self, other: &Self) -> Self;
}

impl Element for blst_fp12 {
    fn one() -> Self {
        Self::default()
    }

    fn times(self, other: &Self) -> Self {
        self * *other
    }
}

impl Element for G2Projective {
    fn one() -> Self {
        Self::identity()
    }

    fn times(self, other: &Self) -> Self {
        self + other
    }
}

/// The 256 bits of an exponent are cut into `8 * TABLES` rows, and a table holds every product of
/// the bases of eight rows. Building takes about `256 + 250 * TABLES` products, and a power
/// `32 + 32 / TABLES`. `TABLES` must divide 32.
pub(super) struct Comb<T, const TABLES: usize>(Vec<Vec<T>>);

impl<T: Element, const TABLES: usize> Comb<T, TABLES> {
    const ROW: usize = 32 / TABLES;

    pub(super) fn new(mut base: T) -> Self {
        let table = |_| {
            let mut table = Vec::with_capacity(256);
            table.push(T::one());
            for _ in 0..8 {
                for index in 0..table.len() {
                    table.push(table[index].times(&base));
                }
                base = (0..Self::ROW).fold(base, |power, _| power.times(&power));
            }
            table
        };
        Self((0..TABLES).map(table).collect())
    }

    pub(super) fn power(&self, exponent: &Scalar) -> T {
        let bytes = exponent.to_bytes_le();
        let bit = |at: usize| usize::from(bytes[at / 8] >> (at % 8) & 1);
        let mut power = None::<T>;
        for column in (0..Self::ROW).rev() {
            power = power.map(|power| power.times(&power));
            for (number, table) in self.0.iter().enumerate() {
                let tooth = |row| bit((8 * number + row) * Self::ROW + column) << row;
                let entry = &table[(0..8).map(tooth).sum::<usize>()];
                power = Some(power.map_or(*entry, |power| power.times(entry)));
            }
        }
        power.unwrap_or_else(T::one)
    }
}
