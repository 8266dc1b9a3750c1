//! Walks a region's statements in order, keeping the domain and what is known of integer variables.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use super::draft::{Draft, DraftParameter, FlatAccess, OpaqueLoop};
use crate::diagnostic::Result;
use crate::frontend::c::resolve::site::Site;
use crate::frontend::c::resolve::statement::PARTS_LIMIT;
use crate::frontend::c::resolve::symbols::VariableId;
use crate::frontend::c::resolve::term::{Form, Route, Stmt, Term};
use crate::frontend::c::resolve::unit::Unit;
use crate::math::Polyhedron;
use crate::math::isl::Set;
use crate::model::{Array, ArrayId, Body, Expr, Fact, Loop};

/// The fields on a route. `p = p->next` would make them endless, and the guard finds a store that a longer one hides.
const FIELD_LIMIT: usize = 8;

/// What one walk has learned, which the next knows from its start.
#[derive(Clone, Default, PartialEq)]
pub struct Findings {
    /// Names that are treated as constants, because a stride or a divisor needs them to be.
    pub pinned: BTreeMap<String, i64>,
    /// What a store under another name may change, in a way that no guard can rule out.
    pub clobbered: BTreeSet<Route>,
    /// The pointers whose values after the region have to be found from each assignment.
    pub traced: BTreeSet<VariableId>,
    /// Locals whose assignments inside other statements can go, since no statement reads them.
    pub unneeded: BTreeSet<VariableId>,
}

pub struct Walker<'u, 'a> {
    pub unit: &'u mut Unit<'a>,
    /// The variables and fields through which the region stores.
    pub written: BTreeSet<Route>,
    /// The variables whose memory the region may leave an outside pointer pointing into.
    pub passed_on: BTreeSet<VariableId>,
    pub clobbered: BTreeSet<Route>,
    pub traced: BTreeSet<VariableId>,
    pub unneeded: BTreeSet<VariableId>,
    /// The values of counters, other integers and pointers at this point.
    pub bindings: HashMap<VariableId, Term>,
    /// The pointer variables that the region assigns. New code changes none of them before its end.
    pub moved: BTreeSet<VariableId>,
    /// For each pointer that data moves, the variable that holds its offset.
    pub offsets: HashMap<VariableId, Term>,
    /// Those variables, and the others that hold a part of a pointer. They get no binding.
    pub held: BTreeSet<VariableId>,
    /// For each moved pointer that later code may read: the variables for its last value, and for whether it has one.
    pub last_values: BTreeMap<VariableId, [Term; 2]>,
    pub opaque_loops: Vec<OpaqueLoop>,
    /// The region, and the last statement of it that was reached. An inlined statement is reported there, at its call.
    pub span: Range<usize>,
    pub last_offset: usize,
    /// Whether a body is walked only to see what it adds to its variables.
    pub is_measuring: bool,
    pub loops: Vec<Loop>,
    pub loop_count: usize,
    /// Where the code being read is executed.
    pub here: Set,
    /// Whether data decides that too.
    pub uncertain: bool,
    /// The flag of the branches on data around a loop.
    pub predicate: Option<Term>,
    pub parameters: Vec<DraftParameter>,
    pub formulas: BTreeMap<String, Expr>,
    /// The last term that was no parameter only because it might trap if evaluated on entry.
    pub too_early: Option<Range<usize>>,
    pub pinned: BTreeMap<String, i64>,
    /// Points at which the model would differ from C.
    pub violations: Vec<Set>,
    pub sizes: Polyhedron,
    /// The number of `if` statements around this point.
    pub branches: usize,
    pub facts: BTreeSet<Fact>,
    pub arrays: Vec<(VariableId, Array)>,
    /// The accesses of the statement being read.
    pub flat_accesses: Vec<FlatAccess>,
    /// The scalars that it has assigned, whichever way its branches have gone so far.
    pub assigned: BTreeSet<ArrayId>,
    /// The variables that some statement reads, and the locals that are defined inside a larger statement.
    pub read: BTreeSet<VariableId>,
    pub defined_inside: BTreeSet<VariableId>,
    pub drafts: Vec<Draft>,
    pub entry: Vec<Draft>,
}

impl<'u, 'a> Walker<'u, 'a> {
    pub fn new(unit: &'u mut Unit<'a>, region: &[Stmt], findings: Findings) -> Walker<'u, 'a> {
        Walker {
            passed_on: passed_on(unit, region),
            unit,
            written: written(region),
            clobbered: findings.clobbered,
            traced: findings.traced,
            unneeded: findings.unneeded,
            bindings: HashMap::new(),
            moved: BTreeSet::new(),
            offsets: HashMap::new(),
            held: BTreeSet::new(),
            last_values: BTreeMap::new(),
            opaque_loops: Vec::new(),
            span: 0..0,
            last_offset: 0,
            is_measuring: false,
            loops: Vec::new(),
            loop_count: 0,
            here: Set::universe(),
            uncertain: false,
            predicate: None,
            parameters: Vec::new(),
            formulas: BTreeMap::new(),
            too_early: None,
            pinned: findings.pinned,
            violations: Vec::new(),
            sizes: Polyhedron::default(),
            branches: 0,
            facts: BTreeSet::new(),
            arrays: Vec::new(),
            flat_accesses: Vec::new(),
            assigned: BTreeSet::new(),
            read: BTreeSet::new(),
            defined_inside: BTreeSet::new(),
            drafts: Vec::new(),
            entry: Vec::new(),
        }
    }

    /// Runs `work` with the domain narrowed to `part`.
    pub fn within<T>(&mut self, part: &Set, work: impl FnOnce(&mut Self) -> T) -> T {
        let narrowed = self.here.intersect(part);
        let outer = std::mem::replace(&mut self.here, narrowed);
        let result = work(self);
        self.here = outer;
        result
    }

    /// Runs `work` for code that data may skip.
    pub fn perhaps<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.uncertain, true);
        let result = work(self);
        self.uncertain = outer;
        result
    }

    pub fn walk_region(&mut self, region: &[Stmt], site: &Site) -> Result<()> {
        self.span = site.active.span.clone();
        self.last_offset = self.span.start;
        let assigned: BTreeSet<_> = region.iter().flat_map(Stmt::assigned).collect();
        if let Some(&(variable, offset)) = self.unit.reading.lengths.iter().find(|length| assigned.contains(&length.0))
        {
            let message =
                format!("the region changes `{}`, which gives this array its size", self.unit.variable(variable).name);
            return Err(self.unit.refuse(offset, message, "copy the size to a variable before the region"));
        }
        self.distrust_shared(&assigned, site)?;
        for variable in assigned {
            let term = self.unit.term_of(variable, &site.active.span);
            let stays_set = term.ty.integer().is_some() && !self.clobbered.contains(&(variable, Vec::new()));
            if (stays_set || term.is_pointer()) && !self.unit.is_local(variable) {
                self.bindings.insert(variable, Term { form: Form::Entry(variable), ..term.clone() });
            }
            if term.is_pointer() {
                self.moved.insert(variable);
                self.expect_last_value(variable, site);
            }
        }
        self.walk(region)?;
        self.leave_last_values()
    }

    pub fn walk(&mut self, list: &[Stmt]) -> Result<()> {
        for stmt in list {
            if self.span.contains(&stmt.offset()) {
                self.last_offset = stmt.offset();
            }
            let split = self.split_by_pointer(stmt);
            match split.as_ref().unwrap_or(stmt) {
                whole @ Stmt::For(for_loop) => self.walk_loop(whole, for_loop)?,
                whole @ Stmt::If(test, then, otherwise) => self.walk_branch(whole, test, [then, otherwise])?,
                Stmt::Alias(pointer, value) => {
                    self.point(*pointer, value)?.iter().try_for_each(|held| self.emit(held))?
                }
                // The original loops fail in the same way, and at the same point.
                Stmt::Fail(_) if !self.uncertain => self.violations.push(self.here.clone()),
                other => self.emit(other)?,
            }
            self.trace(stmt)?;
        }
        Ok(())
    }

    /// Makes `stmt` one statement of the model.
    pub fn emit(&mut self, stmt: &Stmt) -> Result<()> {
        let offset = stmt.offset();
        if self.drafts.len() >= PARTS_LIMIT {
            return Err(self.unit.too_many_statements(offset));
        }
        self.assigned.clear();
        let test = self.predicate.clone().map(|predicate| self.expr(&predicate)).transpose()?;
        let mut bodies = self.bodies(stmt, true)?;
        let body = match bodies.pop() {
            None => {
                self.flat_accesses.clear();
                return Ok(());
            }
            Some(only) if bodies.is_empty() => only,
            Some(last) => Body::Block(Vec::new(), [bodies, vec![last]].concat()),
        };
        self.mark_certain_writes();
        let target = if let Stmt::Expr(term) = stmt { term.target().and_then(Term::variable) } else { None };
        let defines = target.filter(|variable| self.bindings.contains_key(variable));
        let body = if let Some(test) = test { Body::If(test, vec![body], Vec::new()) } else { body };
        self.add_draft(offset, body, defines);
        Ok(())
    }

    /// Adds a statement at this point, with the accesses that have been collected.
    pub fn add_draft(&mut self, offset: usize, body: Body, defines: Option<VariableId>) {
        let flat_accesses = std::mem::take(&mut self.flat_accesses);
        let offset = if self.span.contains(&offset) { offset } else { self.last_offset };
        self.drafts.push(Draft {
            offset,
            loops: self.loops.clone(),
            domain: self.here.clone(),
            body,
            flat_accesses,
            defines,
        });
    }
}

/// The routes of all stores, and those of the objects that the pointers on the way may lead to.
fn written(region: &[Stmt]) -> BTreeSet<Route> {
    let mut aliases = HashMap::<VariableId, BTreeSet<Route>>::new();
    for stmt in region {
        stmt.each(&mut |stmt| {
            let Stmt::Alias(pointer, value) = stmt else { return };
            let mut values = vec![value];
            while let Some(value) = values.pop() {
                values.extend(value.operands.iter().skip(1).filter(|_| matches!(value.form, Form::Conditional)));
                aliases.entry(*pointer).or_default().extend(value.route());
            }
        });
    }
    let mut written = BTreeSet::new();
    let mut pending: Vec<_> = region.iter().flat_map(Stmt::targets).filter_map(Term::route).collect();
    while let Some((root, fields)) = pending.pop() {
        if fields.len() <= FIELD_LIMIT && written.insert((root, fields.clone())) {
            let sources = aliases.get(&root).into_iter().flatten();
            pending.extend(sources.map(|(source, before)| (*source, [before.clone(), fields.clone()].concat())));
        }
    }
    written
}

/// The outside pointers that the region assigns, and the variables that their values may come from.
fn passed_on(unit: &Unit, region: &[Stmt]) -> BTreeSet<VariableId> {
    let mut sources = BTreeMap::<VariableId, Vec<VariableId>>::new();
    for stmt in region {
        stmt.each(&mut |stmt| {
            if let Stmt::Alias(pointer, value) = stmt {
                value.each(&mut |term| sources.entry(*pointer).or_default().extend(term.variable()));
            }
        });
    }
    let mut reached = BTreeSet::new();
    let mut pending: Vec<_> = sources.keys().copied().filter(|&pointer| !unit.is_local(pointer)).collect();
    while let Some(variable) = pending.pop() {
        if reached.insert(variable) {
            pending.extend(sources.get(&variable).into_iter().flatten());
        }
    }
    reached
}
