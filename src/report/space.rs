//! The output of `space`.

use serde_json::{Map, Value, json};

use super::{count, table};
use crate::math::Count;
use crate::space::{Sizes, Space};

/// What was asked for about one region.
pub struct Facts<'a> {
    pub space: &'a Space,
    /// Of each dimension. Empty if counting was left out.
    pub sizes: Vec<Sizes>,
    pub fusions: Option<(Count, Vec<String>)>,
    pub programs: Option<usize>,
    pub points: Vec<String>,
}

const KEYS: [&str; 3] = ["all", "legal", "iterators"];

fn each(sizes: &Sizes) -> [&Count; 3] {
    [&sizes.all, &sizes.legal, &sizes.iterators]
}

pub fn text(facts: &Facts, number: usize) -> String {
    let Facts { space, sizes, .. } = facts;
    let counts = [
        (space.coefficients.counters.len(), "statement"),
        (space.dependences, "dependence"),
        (space.dimensions.len(), "dimension"),
    ];
    let mut text = format!(
        "region {number}: {} of {}\n",
        counts.map(|(number, noun)| count(number, noun)).join(", "),
        count(space.coefficients.len(), "coefficient")
    );
    let row = |name: String, satisfied: usize, sizes: &Sizes| {
        [name, satisfied.to_string()].into_iter().chain(each(sizes).map(Count::to_string)).collect()
    };
    let mut rows = vec![["dimension", "satisfies"].into_iter().chain(KEYS).map(String::from).collect()];
    rows.extend(
        sizes
            .iter()
            .zip(&space.dimensions)
            .zip(1..)
            .map(|((sizes, dimension), number)| row(format!("{number}"), dimension.satisfied, sizes)),
    );
    rows.extend((sizes.len() > 1).then(|| row("total".into(), space.dependences, &Sizes::total(sizes))));
    text.extend((!sizes.is_empty()).then(|| table(&rows, 1)));
    text.extend(
        space.narrowed.then_some(
            "  Some dependences were widened to keep them tractable, so some legal schedules are left out.\n",
        ),
    );
    text.extend(facts.programs.map(|count| format!("  different programs: {count}\n")));
    if let Some((count, first)) = &facts.fusions {
        text += &format!("  fusion structures: {count}\n");
        text.extend(first.iter().map(|structure| format!("    {structure}\n")));
    }
    text.extend(facts.points.iter().map(|point| format!("{point}\n")));
    text
}

fn fields(sizes: &Sizes) -> Map<String, Value> {
    let by_key = |value: fn(&Count) -> Value| {
        KEYS.into_iter().map(String::from).zip(each(sizes).map(value)).collect::<Map<_, _>>()
    };
    let mut fields = by_key(|count| count.value.to_string().into());
    fields.insert("exact".into(), by_key(|count| count.relative_error.is_none().into()).into());
    fields.insert("relative_error".into(), by_key(|count| count.relative_error.unwrap_or(0.0).into()).into());
    fields
}

pub fn json(facts: &Facts) -> Value {
    let Facts { space, sizes, .. } = facts;
    let mut region = json!({"statements": space.coefficients.counters.len(), "dependences": space.dependences, "dimensions": space.dimensions.len()});
    if !sizes.is_empty() {
        fields(&Sizes::total(sizes)).into_iter().for_each(|(key, value)| region[key] = value);
        let dimension = |(sizes, dimension): (&Sizes, &crate::space::Dimension)| {
            fields(sizes).into_iter().chain([("satisfies".into(), dimension.satisfied.into())]).collect::<Map<_, _>>()
        };
        region["each_dimension"] = sizes.iter().zip(&space.dimensions).map(dimension).collect();
    }
    region["coefficients"] = space.coefficients.len().into();
    region["narrowed"] = space.narrowed.into();
    if let Some((count, first)) = &facts.fusions {
        region["fusions"] =
            json!({"count": count.value.to_string(), "exact": count.relative_error.is_none(), "first": first});
    }
    facts.programs.into_iter().for_each(|count| region["programs"] = count.into());
    if !facts.points.is_empty() {
        region["points"] = json!(facts.points);
    }
    region
}
