//! Contraction: a temporary gets only the storage that its live values need.
//!
//! If no value passes between the iterations of a loop, the elements of one pass of its body are enough: one for each
//! copy and lane. They become registers, or a small array whose last dimension runs along the lanes. If values pass only
//! between neighbouring iterations, the array becomes a ring.
//!
//! ```text
//! source: for (int i = 0; i < 8; i++) { double t = 0; for (int j = 0; j < n; j++) t += A[j][i]; x[i] = t; }
//! recipe: expand("t_1"); contract("t_1_each1"); vectorize(0, 1, 4)
//! loops before:
//!   for i from 0 to 7 by 4
//!     t_1_each1[i] := 0 in 4 lanes of i
//!     for j from 0 to n - 1
//!       t_1_each1[i] +:= A[j, i] in 4 lanes of i
//!     x[i] := t_1_each1[i] in 4 lanes of i
//! loops after:
//!   for i from 0 to 7 by 4
//!     var %t_1_each10: double := 0 in 4 lanes of i
//!     %t_1_each10 := 0 in 4 lanes of i
//!     for j from 0 to n - 1
//!       %t_1_each10 +:= A[j, i] in 4 lanes of i
//!     x[i] := %t_1_each10 in 4 lanes of i
//! ```

use super::buffer::{STACK_BYTES, constant_bytes};
use super::state::Lowering;
use super::window::{Use, Window, uses};
use crate::diagnostic::Result;
use crate::lir::{self, Declare, Directive, Element, Expr, Kind, Loop, Node, Register, each_node};
use crate::math::{Op, QuasiAffine};
use crate::model::{Array, ArrayId, Home, Step, TypeName};
use crate::transform::{Lifetime, Ring};

/// One temporary, and what it has been given so far.
struct Contraction<'a, 'b> {
    lowering: &'a mut Lowering<'b>,
    lifetime: &'a Lifetime,
    /// The first subscript and the extent in each dimension, over the whole region.
    origins: Vec<QuasiAffine>,
    extents: Vec<QuasiAffine>,
    /// The most bytes that it may take of the stack.
    room: i64,
}

pub fn run(lowering: &mut Lowering) -> Result<()> {
    let legal = lowering.legal;
    let scop = legal.scop();
    let mut loops = std::mem::take(&mut lowering.program.loops);
    for lifetime in legal.lifetimes() {
        let accesses = scop.statements.iter().flat_map(|statement| &statement.accesses);
        let of_array = accesses.filter(|access| access.array == lifetime.array);
        let (origins, extents) = match &scop[lifetime.array].home {
            Home::Heap { origins, extents, .. } => (origins.clone(), extents.clone()),
            _ => match scop.bounding_box(&of_array.flat_map(|access| access.cases.clone()).collect::<Vec<_>>())? {
                Some(bounds) => bounds,
                None => continue,
            },
        };
        let room = STACK_BYTES / legal.lifetimes().len() as i64;
        let mut contraction = Contraction { lowering, lifetime, origins, extents, room };
        drop_alignment(&mut loops, lifetime.array);
        match lifetime.ring {
            Some(ring) => contraction.fold(&mut loops, ring),
            None => contraction.within(&mut loops, 0),
        }
        if uses(&loops, lifetime.array).is_empty() {
            lowering.unused.insert(lifetime.array);
            lowering.program.prologue.retain(|node| !matches!(node, Node::DeclareArray(id) if *id == lifetime.array));
        }
    }
    lowering.program.loops = loops;
    Ok(())
}

/// A loop cannot be aligned to elements that are about to move.
fn drop_alignment(nodes: &mut [Node], array: ArrayId) {
    each_node(nodes, &mut |node| {
        if let Node::Gap { gap, element, body, .. } = node
            && element.element().is_some_and(|element| element.array == array)
        {
            let none = lir::Binding { var: *gap, hint: "gap".into(), value: 0.into() };
            *node = Node::Let(vec![none], std::mem::take(body));
        }
    });
}

/// Replaces each element of `array`, given its subscripts.
fn redirect(nodes: &mut [Node], array: ArrayId, place: &dyn Fn(&[&QuasiAffine]) -> Kind) {
    each_node(nodes, &mut |node| {
        let Node::Run(run) = node else { return };
        run.statement.change(&mut |expr| {
            if let Some(subscripts) = expr.element().filter(|element| element.array == array).and_then(Element::affine)
            {
                expr.kind = place(&subscripts);
            }
        });
    });
}

impl Contraction<'_, '_> {
    /// Adds an array with the temporary's elements, or finds the same one that an earlier loop has been given.
    fn array(&mut self, extents: Vec<QuasiAffine>, on_stack: bool) -> ArrayId {
        let source = self.lifetime.array;
        let program = &mut self.lowering.program;
        let element = TypeName::ElementOf(source);
        let name = format!("{}_kept", program.arrays[source.0].name);
        let mut array =
            Array::on_heap(name, (element.clone(), program.arrays[source.0].element), extents.clone(), Vec::new());
        if on_stack {
            array.home = Home::Stack { element, extents: extents.iter().map(|extent| extent.constant).collect() };
            array.path = vec![Step::plain(false); extents.len()];
        }
        let mut earlier = program.buffers.iter().filter(|buffer| buffer.source == source).map(|buffer| buffer.array);
        if let Some(same) = earlier.find(|id| program.arrays[id.0].home == array.home) {
            return same;
        }
        let id = ArrayId(program.arrays.len());
        program.arrays.push(array);
        program.buffers.push(lir::Buffer { array: id, source, origins: Vec::new() });
        id
    }

    fn fold(&mut self, nodes: &mut [Node], Ring { dimension, length }: Ring) {
        let mut extents = self.extents.clone();
        extents[dimension] = length.into();
        let ring = self.array(extents, false);
        redirect(nodes, self.lifetime.array, &|subscripts| {
            let mut place: Vec<_> =
                subscripts.iter().zip(&self.origins).map(|(&at, origin)| at.clone() - origin).collect();
            place[dimension] = QuasiAffine::apply(Op::Remainder(length), vec![place[dimension].clone()]);
            Kind::element(ring, place)
        });
    }

    /// Whether no value of the temporary passes between the iterations of this loop.
    fn is_scope(&self, nest: &Loop) -> bool {
        nest.origin.as_ref().is_some_and(|origin| origin.depth < self.lifetime.loops)
    }

    /// Whether each use in `nodes` lies in such a loop.
    fn has_scopes(&self, nodes: &[Node]) -> bool {
        nodes.iter().all(|node| match node {
            Node::Loop(nest) if self.is_scope(nest) => true,
            Node::Run(_) => uses(std::slice::from_ref(node), self.lifetime.array).is_empty(),
            _ => node.children().all(|list| self.has_scopes(list)),
        })
    }

    /// Contracts the temporary in the deepest loops that hold whole lifetimes. `teams` parallel loops are around.
    fn within(&mut self, nodes: &mut [Node], teams: usize) {
        for node in nodes {
            match node {
                Node::Loop(nest) => {
                    let teams = teams + usize::from(nest.is_parallel());
                    if self.is_scope(nest) && !self.has_scopes(&nest.body) {
                        self.localise(nest, teams);
                    } else {
                        self.within(&mut nest.body, teams);
                    }
                }
                _ => node.children_mut().for_each(|list| self.within(list, teams)),
            }
        }
    }

    /// Gives one pass of a loop's body storage of its own.
    fn localise(&mut self, nest: &mut Loop, teams: usize) {
        let body = &mut nest.body;
        let source = self.lifetime.array;
        let uses = uses(body, source);
        let mut window = Window::of(&uses, &self.origins, &self.extents);
        if let Some(registers) = window.as_registers(&uses) {
            return self.in_registers(body, &registers);
        }
        let scalar = self.lowering.program.arrays[source.0].element;
        let on_stack = constant_bytes(scalar, &window.extents()).is_some_and(|bytes| bytes <= self.room);
        // A thread's number tells it apart only within one team.
        if window.is_whole() || (!on_stack && teams > 1) {
            return;
        }
        let array = self.array(window.extents(), on_stack);
        let anchors = window.anchor(&mut self.lowering.temporaries);
        redirect(body, source, &|subscripts| Kind::element(array, window.place(subscripts)));
        if !anchors.is_empty() {
            *body = vec![Node::Let(anchors, std::mem::take(body))];
        }
        // Its iterations now share memory.
        if nest.directive == Directive::Independent {
            nest.directive = Directive::None;
        }
        if on_stack {
            body.insert(0, Node::DeclareArray(array));
        } else if teams > 0 {
            self.lowering.sliced.insert(array);
            body.insert(0, Node::ThreadSlice(array));
        }
    }

    fn in_registers(&self, body: &mut Vec<Node>, cells: &[&Use]) {
        let array = self.lifetime.array;
        let scalar = self.lowering.program.arrays[array.0].element;
        let register = |number: usize| {
            Kind::Register(Register::Element { array, number, per_lane: cells[number].lanes.is_some() })
        };
        redirect(body, array, &|subscripts| {
            let is_same = |cell: &&Use| cell.subscripts.iter().eq(subscripts.iter().copied());
            register(cells.iter().position(is_same).expect("each use has a register"))
        });
        let declare = |(number, cell): (usize, &&Use)| {
            let value = Expr::leaf(Kind::Zero, scalar);
            let register = Expr::leaf(register(number), scalar);
            Node::Declare(Declare { register, ty: TypeName::ElementOf(array), value, lanes: cell.lanes })
        };
        body.splice(0..0, cells.iter().enumerate().map(declare));
    }
}
