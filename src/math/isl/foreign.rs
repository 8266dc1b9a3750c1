//! Schedules that other tools have written in isl's notation.

use std::ffi::{CString, c_int};

use super::convert;
use super::ffi::{self, DIM_IN, DIM_PARAM, DIM_SET, Owned, Raw, c_text, context, size, truth};
use crate::diagnostic::{Error, Result};
use crate::math::{Polyhedron, QuasiAffine, Var, isl_name};

/// isl's parser recurses once for each bracket. A tree has two for each loop.
const NESTING_LIMIT: usize = 400;
/// The most dimensions of a statement and its time together, and the most parameters. isl's work grows with their cube.
const DIMENSION_LIMIT: c_int = 256;

/// The position of the parameter that has this position and name in a file, or why there is none.
pub type Parameters<'a> = &'a dyn Fn(usize, &str) -> Result<usize>;

/// One statement's instances, each with its time.
pub struct Relation(Owned);

/// The same over `Var::Counter` and `Var::Parameter`.
pub struct Times {
    pub domain: Vec<Polyhedron>,
    /// Filters that part the domain, each with its rows.
    pub pieces: Vec<(Polyhedron, Vec<QuasiAffine>)>,
}

fn checked(text: &str) -> Result<CString> {
    let mut depth = 0usize;
    let is_too_deep = |letter: char| {
        depth = if "([{".contains(letter) { depth + 1 } else { depth.saturating_sub(")]}".contains(letter).into()) };
        depth > NESTING_LIMIT
    };
    if text.chars().any(is_too_deep) {
        return Err(Error::refused(format!("its brackets nest more than {NESTING_LIMIT} deep")));
    }
    CString::new(text).map_err(|_| Error::refused("it has a zero byte"))
}

/// isl's reader of trees crashes on a number where it expects a word or a string. Only two of its keys take numbers.
fn ensure_numbers_in_place(tree: &str) -> Result<()> {
    let mut before = String::new();
    for (number, line) in (1..).zip(tree.lines()) {
        // No string goes on in another line, and a comment runs to the end of its own.
        let mut is_quoted = false;
        for letter in line.chars() {
            is_quoted ^= letter == '"';
            match letter {
                '#' if !is_quoted => break,
                _ if is_quoted || letter.is_whitespace() => continue,
                '0'..='9' => {
                    let in_list = before.rsplit_once('[').is_some_and(|(key, list)| {
                        key.ends_with("coincident:") && list.chars().all(|letter| "01,".contains(letter))
                    });
                    if !(in_list || before.ends_with("permutable:")) {
                        return Err(Error::refused(format!("line {number} has a number outside its quotes")));
                    }
                }
                _ => {}
            }
            before.push(if letter.is_ascii() { letter } else { '?' });
            // A band's list has two letters for each dimension.
            before.drain(..before.len().saturating_sub(4 * DIMENSION_LIMIT as usize));
        }
        if is_quoted {
            return Err(Error::refused(format!("line {number} has a string that does not end")));
        }
    }
    Ok(())
}

fn unreadable(what: &str) -> Error {
    Error::refused(format!("isl cannot read {what}"))
}

// SAFETY, for this whole file: each call gets null or live objects of the types that it expects.

impl Relation {
    /// From a set and a map.
    pub fn read(domain: &str, schedule: &str) -> Result<Relation> {
        let (domain, schedule) = (checked(domain)?, checked(schedule)?);
        unsafe {
            let domain = Owned(ffi::isl_set_read_from_str(context(), domain.as_ptr()), ffi::isl_set_free);
            let map = Owned(ffi::isl_map_read_from_str(context(), schedule.as_ptr()), ffi::isl_map_free);
            for (object, what) in [(&domain, "a statement's domain"), (&map, "a statement's schedule")] {
                if object.0.is_null() {
                    return Err(unreadable(what));
                }
            }
            let both = ffi::isl_map_intersect_domain(ffi::isl_map_copy(map.0), ffi::isl_set_copy(domain.0));
            (!both.is_null()).then(|| Relation(Owned(both, ffi::isl_map_free)))
        }
        .ok_or_else(|| Error::refused("a statement's schedule has another name or other counters than its domain"))
    }

    /// Those of a schedule tree, in no order.
    pub fn of_tree(text: &str) -> Result<Vec<Relation>> {
        ensure_numbers_in_place(text)?;
        let text = checked(text)?;
        unsafe {
            let tree = Owned(ffi::isl_schedule_read_from_str(context(), text.as_ptr()), ffi::isl_schedule_free);
            let all = ffi::isl_union_map_intersect_domain(
                ffi::isl_schedule_get_map(tree.0),
                ffi::isl_schedule_get_domain(tree.0),
            );
            let all = Owned(all, ffi::isl_union_map_free);
            let list = Owned(ffi::isl_union_map_get_map_list(all.0), ffi::isl_map_list_free);
            let count = size(ffi::isl_map_list_size(list.0)).map_err(|_| unreadable("it as a schedule tree"))?;
            Ok((0..count).map(|at| Relation(Owned(ffi::isl_map_list_get_at(list.0, at), ffi::isl_map_free))).collect())
        }
    }

    pub fn name(&self) -> String {
        unsafe { ffi::rust_text(ffi::isl_map_get_tuple_name(self.0.0, DIM_IN)).unwrap_or_default() }
    }

    /// The map with our names for the parameters, and without those that it does not need.
    fn renamed(&self, parameters: Parameters) -> Result<Owned> {
        unsafe {
            let mut map = Owned(ffi::isl_map_copy(self.0.0), ffi::isl_map_free);
            let mut used = Vec::new();
            for at in (0..size(ffi::isl_map_dim(map.0, DIM_PARAM))? as u32).rev() {
                let name = ffi::rust_text(ffi::isl_map_get_dim_name(map.0, DIM_PARAM, at))?;
                let changed = match parameters(at as usize, &name) {
                    Ok(index) if !used.contains(&index) => {
                        used.push(index);
                        ffi::isl_map_set_dim_name(
                            ffi::isl_map_copy(map.0),
                            DIM_PARAM,
                            at,
                            c_text(&isl_name(Var::Parameter(index))).as_ptr(),
                        )
                    }
                    _ if !truth(ffi::isl_map_involves_dims(map.0, DIM_PARAM, at, 1))? => {
                        ffi::isl_map_project_out(ffi::isl_map_copy(map.0), DIM_PARAM, at, 1)
                    }
                    Ok(_) => {
                        return Err(Error::refused(format!(
                            "the parameter `{name:.40}` stands for the same as another"
                        )));
                    }
                    Err(error) => return Err(error),
                };
                map = Owned(changed, ffi::isl_map_free);
            }
            Ok(map)
        }
    }

    /// For a statement with `depth` counters. Pluto puts the numbers of its tiles before those, and they are projected away.
    pub fn times(&self, depth: usize, parameters: Parameters) -> Result<Times> {
        context();
        unsafe {
            let [given, inputs, outputs] = [DIM_PARAM, DIM_IN, DIM_SET].map(|kind| ffi::isl_map_dim(self.0.0, kind));
            if given.max(inputs + outputs) > DIMENSION_LIMIT {
                return Err(Error::refused(format!("it has more than {DIMENSION_LIMIT} dimensions")));
            }
            let tiles = (size(inputs)? as usize).checked_sub(depth);
            let tiles = tiles
                .ok_or_else(|| Error::refused(format!("it has {inputs} counters, and the region's has {depth}")))?;
            let renamed = self.renamed(parameters)?;
            let map = Owned(
                ffi::isl_map_project_out(ffi::isl_map_copy(renamed.0), DIM_IN, 0, tiles as u32),
                ffi::isl_map_free,
            );
            if !truth(ffi::isl_map_is_single_valued(map.0))? {
                return Err(Error::refused("it gives an instance more than one time"));
            }
            let domain = Owned(ffi::isl_map_domain(ffi::isl_map_copy(map.0)), ffi::isl_set_free);
            let function = ffi::isl_pw_multi_aff_coalesce(ffi::isl_pw_multi_aff_from_map(ffi::isl_map_copy(map.0)));
            let function =
                Owned(ffi::isl_pw_multi_aff_gist(function, ffi::isl_set_copy(domain.0)), ffi::isl_pw_multi_aff_free);
            let mut parts: Vec<[Owned; 2]> = Vec::new();
            size(ffi::isl_pw_multi_aff_foreach_piece(function.0, keep, (&raw mut parts).cast()))?;
            let mut pieces = Vec::new();
            for [set, rows] in &parts {
                let rows = (0..outputs)
                    .map(|at| convert::aff(ffi::isl_multi_aff_get_aff(rows.0, at)))
                    .collect::<Result<Vec<_>>>()?;
                pieces.extend(over_counters(set, depth)?.into_iter().map(|filter| (filter, rows.clone())));
            }
            Ok(Times { domain: over_counters(&domain, depth)?, pieces })
        }
    }
}

unsafe extern "C" fn keep(domain: Raw, rows: Raw, user: Raw) -> c_int {
    unsafe {
        (*user.cast::<Vec<[Owned; 2]>>()).push([Owned(domain, ffi::isl_set_free), Owned(rows, ffi::isl_multi_aff_free)])
    };
    0
}

/// Disjoint pieces of a set whose dimensions are counters.
unsafe fn over_counters(set: &Owned, depth: usize) -> Result<Vec<Polyhedron>> {
    unsafe {
        let name = |set, at: usize| {
            ffi::isl_set_set_dim_name(set, DIM_SET, at as u32, c_text(&isl_name(Var::Counter(at))).as_ptr())
        };
        let named = (0..depth).fold(ffi::isl_set_copy(set.0), name);
        let moved = ffi::isl_set_move_dims(named, DIM_PARAM, 0, DIM_SET, 0, depth as u32);
        convert::set(ffi::isl_set_make_disjoint(ffi::isl_set_compute_divs(moved)))
    }
}
