//! The test on entry that the model's assumptions hold. Where it fails, the user's own loops run.

use std::collections::BTreeSet;

use super::node::{Addresses, Node};
use crate::math::{QuasiAffine, Var};
use crate::model::{ArrayId, Fact, InstructionSet, Scalar, TypeName};

/// Its parts are tested in the order of these fields.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    /// What a rebuild with other macros could change.
    pub facts: BTreeSet<Fact>,
    /// The types that vector code and the guard's own reasoning were made for.
    pub types: Vec<TypeCheck>,
    /// What the processor must have, and the loops are compiled for, beyond what the user's flags name.
    pub instructions: Option<InstructionSet>,
    pub clauses: Vec<Clause>,
    pub measurements: Vec<Measurement>,
    /// If there are any, a quicker form of `stages` that measures some spans too wide. If it passes, those are skipped.
    pub rough_stages: Vec<Stage>,
    /// The test that written memory is apart from all other.
    pub stages: Vec<Stage>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TypeCheck {
    pub subject: Typed,
    pub ty: Scalar,
}

/// Something whose type a rebuild could change.
#[derive(Clone, Debug, PartialEq)]
pub enum Typed {
    Element(ArrayId),
    /// A constant, in the user's own text.
    Constant(String),
    Cast(TypeName),
    /// A temporary that is declared with this type.
    Local(TypeName),
    /// A call of the function with arguments of these types.
    Result(String, Vec<Scalar>),
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub test: Test,
    /// If there is one, the test matters only where this holds.
    pub only_if: Option<QuasiAffine>,
}

impl Clause {
    pub fn indices(&self) -> impl Iterator<Item = &QuasiAffine> {
        let tested = match &self.test {
            Test::Holds(index, _) | Test::InRow { greatest: index, .. } => Some(vec![index]),
            Test::InBounds { least, greatest, .. } => Some(vec![least, greatest]),
            Test::IsArray { .. } => None,
        };
        self.only_if.iter().chain(tested.into_iter().flatten())
    }
}

/// Sets a parameter, which is 0 until then, to the greatest trip count of a loop. Then it tests more clauses.
#[derive(Clone, Debug)]
pub struct Measurement {
    pub parameter: usize,
    /// Two indices that begin as 0, if it also counts the entries to the loop and their passes.
    pub sums: Option<[Var; 2]>,
    pub loops: Vec<Node>,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug)]
pub enum Test {
    /// A condition on the parameters, and what it rules out.
    Holds(QuasiAffine, Risk),
    /// The subscript at this step of the array's path is less than the length that its type has there.
    InRow { array: ArrayId, step: usize, greatest: QuasiAffine },
    /// The subscripts at this step lie within the bounds that the array has there, which need not begin at 0.
    InBounds { array: ArrayId, step: usize, least: QuasiAffine, greatest: QuasiAffine },
    /// What is subscripted at this step is an array, and not a pointer.
    IsArray { array: ArrayId, step: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Risk {
    /// A loop has no iteration, or a fact given as known is false.
    Size,
    Overflow,
    /// A few trip counts are far greater than the others.
    IdlePasses,
    /// A subscript of the array runs from one row into another.
    RowCrossing(ArrayId),
}

/// Measures more spans, and tests them against all so far. It runs only if the stages before it found no overlap.
/// Spans are numbered through all stages.
#[derive(Clone, Debug)]
pub struct Stage {
    pub spans: Vec<Span>,
    /// The rows of a written table must also be apart from each other.
    pub pairs: Vec<Pair>,
}

/// Two spans that must share no memory.
#[derive(Clone, Debug)]
pub struct Pair {
    pub spans: [usize; 2],
    /// If there are any and all hold, the one that is only read lies exactly on the other, which does no harm.
    pub in_place: Vec<Coincidence>,
}

/// The last `steps` of both paths begin at one address, and take the same subscripts to the same element.
#[derive(Clone, Debug)]
pub struct Coincidence {
    pub arrays: [ArrayId; 2],
    pub steps: usize,
    pub same_strides: QuasiAffine,
}

/// The memory of the arrays that lie in one object, behind one pointer, or behind the pointers of one table.
#[derive(Clone, Debug)]
pub struct Span {
    /// The first of those arrays.
    pub array: ArrayId,
    pub is_written: bool,
    pub inspection: Option<Inspection>,
    /// An index for each subscript before the last pointer.
    pub row: Vec<Var>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Place {
    Contiguous(Addresses),
    /// Loops that set [`Span::row`] to each row in turn, and visit it.
    Rows(Vec<Node>),
}

/// Finds the range of subscripts that data decides. Two indices begin with these values, and `loops` widen them.
#[derive(Clone, Debug)]
pub struct Inspection {
    pub least: (Var, QuasiAffine),
    pub greatest: (Var, QuasiAffine),
    pub loops: Vec<Node>,
}
