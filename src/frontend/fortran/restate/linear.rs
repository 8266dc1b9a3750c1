//! Integer sums of C expressions, so that the bounds of sections can be compared and simplified.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Linear {
    /// No factor is 0.
    terms: BTreeMap<String, i64>,
    constant: i64,
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Linear {
        Linear { terms: BTreeMap::new(), constant }
    }
}

impl Linear {
    /// Of C that needs no further parentheses.
    pub fn of(text: &str) -> Linear {
        Linear { terms: [(text.to_owned(), 1)].into(), constant: 0 }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Only a program whose own arithmetic overflows can saturate it.
    pub fn plus(&self, factor: i64, other: &Linear) -> Linear {
        let mut sum = self.clone();
        for (text, own) in &other.terms {
            let total = sum.terms.entry(text.clone()).or_default();
            *total = total.saturating_add(factor.saturating_mul(*own));
        }
        sum.terms.retain(|_, factor| *factor != 0);
        Linear { constant: sum.constant.saturating_add(factor.saturating_mul(other.constant)), ..sum }
    }

    pub fn times(&self, other: &Linear) -> Linear {
        match (self.as_constant(), other.as_constant()) {
            (Some(factor), _) => Linear::default().plus(factor, other),
            (_, Some(factor)) => Linear::default().plus(factor, self),
            _ => Linear::of(&format!("({self} * {other})")),
        }
    }

    /// The number of values from `self` to `last`. It is 0 or less if there are none.
    pub fn count(&self, last: &Linear, step: &Linear) -> Linear {
        let span = last.plus(-1, self).plus(1, step);
        match (span.as_constant(), step.as_constant()) {
            (_, Some(unit @ (1 | -1))) => span.times(&unit.into()),
            (Some(span), Some(step)) if step != 0 => (span / step).into(),
            (_, Some(step)) if step < 0 => {
                Linear::of(&format!("({} / {})", span.times(&(-1).into()), step.unsigned_abs()))
            }
            _ => Linear::of(&format!("({span} / {step})")),
        }
    }
}

/// As C that needs no further parentheses.
impl fmt::Display for Linear {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let term = |(text, &factor): (&String, &i64)| match factor.unsigned_abs() {
            1 => (factor < 0, text.clone()),
            size => (factor < 0, format!("{size} * {text}")),
        };
        let mut parts: Vec<_> = self.terms.iter().map(term).collect();
        parts.extend(
            (self.constant != 0 || parts.is_empty())
                .then(|| (self.constant < 0, self.constant.unsigned_abs().to_string())),
        );
        parts.sort_by_key(|(is_negative, _)| *is_negative);
        let signed = |(is_negative, text): &(bool, String)| format!(" {} {text}", if *is_negative { '-' } else { '+' });
        let sum: String = parts.iter().map(signed).collect();
        match &parts[..] {
            [(false, only)] if self.terms.values().all(|&factor| factor == 1) => write!(out, "{only}"),
            _ => write!(out, "({})", sum.trim_start_matches([' ', '+'])),
        }
    }
}
