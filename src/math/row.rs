//! One row of an elimination, with exact arithmetic.

use super::gcd;
use crate::diagnostic::{Error, Result};

/// The affine form `coefficients . x + constant`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Row {
    pub coefficients: Vec<i64>,
    pub constant: i64,
}

pub fn overflow() -> Error {
    Error::too_hard("a coefficient does not fit in 64 bits").remedy("use smaller constants in bounds and subscripts")
}

impl Row {
    pub fn zero(width: usize) -> Row {
        Row { coefficients: vec![0; width], constant: 0 }
    }

    /// `a * self + b * other`, exactly.
    pub fn combine(&self, a: i64, other: &Row, b: i64) -> Result<Row> {
        let mix = |x: i64, y: i64| {
            let sum = (i128::from(a) * i128::from(x)).checked_add(i128::from(b) * i128::from(y));
            sum.and_then(|sum| i64::try_from(sum).ok()).filter(|&sum| sum != i64::MIN).ok_or_else(overflow)
        };
        let coefficients = self.coefficients.iter().zip(&other.coefficients).map(|(&x, &y)| mix(x, y));
        Ok(Row { coefficients: coefficients.collect::<Result<_>>()?, constant: mix(self.constant, other.constant)? })
    }

    /// A positive multiple of `self`, plus a multiple of `pivot`, with a 0 in `column`.
    /// If their signs there are opposite, both multiples are positive.
    pub fn cancel(&self, pivot: &Row, column: usize) -> Result<Row> {
        let entry = self.coefficients[column];
        let pivot_entry = pivot.coefficients[column];
        let divisor = gcd(entry, pivot_entry).max(1);
        self.combine(pivot_entry.abs() / divisor, pivot, -pivot_entry.signum() * (entry / divisor))
    }

    /// The inequality with coprime coefficients and the same integer solutions.
    pub fn tightened(mut self) -> Row {
        let divisor = self.coefficients.iter().fold(0, |divisor, &value| gcd(divisor, value));
        if divisor > 1 {
            self.coefficients.iter_mut().for_each(|value| *value /= divisor);
            self.constant = self.constant.div_euclid(divisor);
        }
        self
    }

    pub fn is_constant(&self) -> bool {
        self.coefficients.iter().all(|&value| value == 0)
    }
}

/// Independent linear forms, each reduced by the earlier ones so that it is 0 in their leading columns.
#[derive(Default)]
pub struct Echelon {
    pub rows: Vec<Row>,
    pub leading: Vec<usize>,
}

impl Echelon {
    /// Adds a form unless it is a combination of those that are there, and says whether it did.
    pub fn add(&mut self, coefficients: Vec<i64>) -> Result<bool> {
        let reduce = |row: Row, (pivot, &column)| row.cancel(pivot, column).map(Row::tightened);
        let row =
            self.rows.iter().zip(&self.leading).try_fold(Row { coefficients, constant: 0 }.tightened(), reduce)?;
        let Some(column) = row.coefficients.iter().position(|&factor| factor != 0) else { return Ok(false) };
        self.rows.push(row);
        self.leading.push(column);
        Ok(true)
    }
}
