//! Code that allocates and fills a region's arrays, for timing it without a program around it.

use super::macros::enclose;
use super::printer::Printer;
use super::trips;
use crate::diagnostic::Result;
use crate::frontend::designate;
use crate::lower::Extent;
use crate::math::isl::Set;
use crate::math::{Op, QuasiAffine, Var};
use crate::model::{ArrayId, Home, Scop, Step, Trips};

/// C that gives each element of `arrays` a value. Integers are below `integer_limit`, so that they
/// can serve as subscripts, and a dimension with such subscripts gets `unknown_extent` elements.
pub fn fill_inputs(scop: &Scop, arrays: &[ArrayId], integer_limit: i64, unknown_extent: i64) -> Result<String> {
    let mut printer = Printer::new(scop);
    // A trip count that is data is not there yet, and will be less than this.
    let reads_no_array =
        |trips: &Trips| scop.entry[trips.entry].accesses.iter().all(|access| scop[access.array].path.is_empty());
    for (parameter, _) in scop.trips().filter(|(_, trips)| !reads_no_array(trips)) {
        printer.line(format!("{} = {integer_limit};", printer.names.of(Var::Parameter(parameter))));
    }
    trips::measure_where(&mut printer, |trips| {
        let outer = scop.trips_around(&scop.entry[trips.entry]).map(|(.., outer)| outer);
        outer.chain([trips]).all(reads_no_array)
    })?;
    let outside = scop.array_ids().filter(|&id| matches!(scop[id].home, Home::Outside { .. }));
    let extents = outside.map(|id| Ok((id, Extent::of(scop, id, &Set::universe())?))).collect::<Result<Vec<_>>>()?;
    for (id, extent) in extents.iter().filter(|(id, _)| arrays.contains(id)) {
        let array = &scop[*id];
        let index = |at: usize| format!("polyseek_{at}");
        printer.line(format!("if ({}) {{", printer.names.show(&extent.used)));
        for (at, step) in array.path.iter().enumerate() {
            let Step::Index { pointer, .. } = step else { continue };
            let holder = designate(array, at, &index);
            let is_unknown = |id: ArrayId| {
                scop.accesses_to(id)
                    .flat_map(|(_, access)| &access.cases)
                    .any(|case| case.subscripts[array.dimensions_of(at)].contains(&None))
            };
            let sharing = extents.iter().filter(|(other, _)| {
                scop[*other].name == array.name && scop[*other].path.get(..=at) == array.path.get(..=at)
            });
            let ranges: Vec<_> = sharing
                .flat_map(|(other, extent)| {
                    extent.offsets[at]
                        .clone()
                        .into_iter()
                        .chain(is_unknown(*other).then(|| (0.into(), unknown_extent.into())))
                })
                .collect();
            let end = |op, pick: fn(&(QuasiAffine, QuasiAffine)) -> QuasiAffine| {
                printer.names.operand(&QuasiAffine::apply(op, ranges.iter().map(pick).collect()))
            };
            let mut low = "0".to_owned();
            let mut high = format!("{}length({holder}) - 1", printer.names.prefix);
            if *pointer {
                low = end(Op::Min, |range| range.0.clone());
                high = end(Op::Max, |range| range.1.clone());
                if let Some(input) = scop.fortran().and_then(|fortran| fortran.input(&array.name)) {
                    // The quicker subscripts begin at their lower bounds, and so reach into other rows.
                    let beyond = format!("__builtin_labs({})", input.offset(input.dimensions.len() - 1));
                    let rows = format!("(1 + {beyond} * {} / (long)sizeof {holder}[0])", input.ty.bytes());
                    (low, high) = (format!("{low} - {rows}"), format!("{high} + {rows}"));
                }
                let is_cast = at > 0 && matches!(array.path[at - 1], Step::Cast(_));
                let pointer = designate(array, at - usize::from(is_cast), &index);
                printer.line(format!("polyseek_allocate((void *)&{pointer}, {low}, {high}, sizeof {holder}[0]);"));
            }
            printer.line(format!("long {0}; for ({0} = {low}; {0} <= {high}; {0}++) {{", index(at)));
        }
        let value = if array.element.is_integer() {
            format!("1 + (long)(polyseek_random() * {})", integer_limit - 1)
        } else {
            "0.5 + polyseek_random()".into()
        };
        printer.line(format!(
            "*({} *)&{} = {value};",
            array.element.spelling(),
            designate(array, array.path.len(), &index)
        ));
        printer.line("}".repeat(1 + array.path.iter().filter(|step| !step.strides().is_empty()).count()));
    }
    Ok(enclose(&printer).join("\n"))
}
