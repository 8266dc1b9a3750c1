//! The sets of vector instructions that new loops may use though the user's flags do not name them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstructionSet {
    Avx2,
    Avx512,
}

impl InstructionSet {
    /// The widest first.
    pub const ALL: [InstructionSet; 2] = [InstructionSet::Avx512, InstructionSet::Avx2];

    /// Its name in recipes.
    pub fn name(self) -> &'static str {
        match self {
            InstructionSet::Avx2 => "avx2",
            InstructionSet::Avx512 => "avx512",
        }
    }

    /// What a processor must have for it, as Linux and gcc both name them.
    pub fn features(self) -> &'static [&'static str] {
        match self {
            InstructionSet::Avx2 => &["avx2", "fma"],
            InstructionSet::Avx512 => &["fma", "avx512f", "avx512bw", "avx512dq", "avx512vl"],
        }
    }

    /// The bytes of a vector register, and the number of those.
    pub fn registers(self) -> (i64, i64) {
        match self {
            InstructionSet::Avx2 => (32, 16),
            InstructionSet::Avx512 => (64, 32),
        }
    }
}
