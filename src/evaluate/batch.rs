//! Generates and compiles proposals on all cores. Nothing is timed meanwhile.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::bench::{Bench, Candidate};
use super::build::Built;
use super::limits::Limits;
use super::proposal::{GENERATION_LIMIT, Proposal};
use super::steps::Code;
use crate::diagnostic::Result;
use crate::math::isl::with_deadline;
use crate::os::interrupted;
use crate::space::Order;
use crate::transform::Region;

/// What tells candidates with the same code apart from others.
fn digest(code: &Code) -> Order {
    Sha256::digest(code.timed().around("")).into()
}

/// What is needed to build proposals.
pub struct Build<'a, 'b> {
    pub bench: &'a Bench<'b>,
    pub region: &'a Region,
    /// Their deadline is that for the batch.
    pub limits: Limits,
    pub compile_limit: Duration,
    /// Whether to leave out the loops that seem idle.
    pub abridges: bool,
    /// Whether code with this digest has been measured before.
    pub is_known: &'a (dyn Fn(&Order) -> bool + Sync),
}

#[derive(Default)]
pub struct Batch {
    /// The code of each proposal, with its digest. `None` if it was not wanted, or the time was over.
    pub codes: Vec<Option<Result<(Code, Order)>>>,
    /// By digest, each with the time that it took. Known code is absent, and so is any for which the time was over.
    pub built: HashMap<Order, (Built<Candidate>, Duration)>,
    pub generating: Duration,
    pub compiling: Duration,
}

/// The work that the cores share.
#[derive(Default)]
struct Queue {
    batch: Batch,
    /// The position of the next proposal to generate.
    next: usize,
    claimed: HashSet<Order>,
    ready: Vec<(Code, Order)>,
}

impl Queue {
    fn take_position(&mut self) -> usize {
        self.next += 1;
        self.next - 1
    }

    /// The longest code goes first, so that the cores finish at about the same time.
    fn take_longest(&mut self) -> Option<(Code, Order)> {
        let longest = (0..self.ready.len()).max_by_key(|&at| self.ready[at].0.timed().around("").len())?;
        Some(self.ready.remove(longest))
    }
}

/// A panic on another core ends the run, so what that leaves is of no account.
fn lock(queue: &Mutex<Queue>) -> MutexGuard<'_, Queue> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Build<'_, '_> {
    /// The batch of those proposals that are wanted.
    pub fn batch(&self, proposals: &[Option<&Proposal>]) -> Result<Batch> {
        if self.limits.impatient { self.one_by_one(proposals) } else { self.in_stages(proposals) }
    }

    fn is_over(&self) -> bool {
        interrupted() || self.limits.time_left().is_zero()
    }

    fn generate(&self, proposal: Option<&Proposal>) -> Option<Result<(Code, Order)>> {
        let proposal = proposal.filter(|_| !self.is_over())?;
        let patience = if self.limits.impatient { GENERATION_LIMIT } else { Duration::MAX };
        let seen = self.abridges.then(|| self.bench.present_integers());
        let code = with_deadline(patience.min(self.limits.time_left()), || proposal.code(self.region, seen.as_ref()));
        let with_digest = |code: Code| {
            let digest = digest(&code);
            (code, digest)
        };
        Some(code.map(with_digest)).filter(|code| code.is_ok() || !self.is_over())
    }

    /// What the deadline has cut short is left out, since that is no failure of the candidate's.
    fn compile(&self, codes: &[&(Code, Order)]) -> Result<HashMap<Order, (Built<Candidate>, Duration)>> {
        if self.is_over() {
            return Ok(HashMap::new());
        }
        let start = Instant::now();
        let (codes, digests): (Vec<_>, Vec<_>) = codes.iter().map(|(code, digest)| (code.timed(), *digest)).unzip();
        let built = self.bench.compile(&codes, self.compile_limit.min(self.limits.time_left()))?;
        let timed = built.into_iter().map(|built| (built, start.elapsed()));
        Ok(digests.into_iter().zip(timed).filter(|(_, (built, _))| built.is_ok() || !self.is_over()).collect())
    }

    /// For the many short candidates of a survey, which share the start of a compiler.
    fn in_stages(&self, proposals: &[Option<&Proposal>]) -> Result<Batch> {
        let start = Instant::now();
        let codes: Vec<_> = proposals.par_iter().with_max_len(1).map(|&proposal| self.generate(proposal)).collect();
        let generating = start.elapsed();
        let mut claimed = HashSet::new();
        let is_new = |(_, digest): &&(Code, Order)| !(self.is_known)(digest) && claimed.insert(*digest);
        let built = self.compile(&codes.iter().flatten().flatten().filter(is_new).collect::<Vec<_>>())?;
        Ok(Batch { codes, built, generating, compiling: start.elapsed() - generating })
    }

    /// For the few candidates of a race, whose costs differ widely. A core that finds nothing more to generate begins
    /// to compile.
    fn one_by_one(&self, proposals: &[Option<&Proposal>]) -> Result<Batch> {
        let start = Instant::now();
        let mut queue = Queue::default();
        queue.batch.codes.resize_with(proposals.len(), || None);
        let queue = Mutex::new(queue);
        let cores = rayon::current_num_threads().min(proposals.len());
        (0..cores).into_par_iter().with_max_len(1).try_for_each(|_| {
            self.generate_from(&queue, proposals, start);
            std::iter::from_fn(|| lock(&queue).take_longest()).try_for_each(|code| {
                let built = self.compile(&[&code])?;
                lock(&queue).batch.built.extend(built);
                Result::<()>::Ok(())
            })
        })?;
        let batch = std::mem::take(&mut lock(&queue).batch);
        Ok(Batch { compiling: start.elapsed() - batch.generating, ..batch })
    }

    /// Generates proposals until each has been taken by some core. The batch was begun at `start`.
    fn generate_from(&self, queue: &Mutex<Queue>, proposals: &[Option<&Proposal>], start: Instant) {
        for at in std::iter::repeat_with(|| lock(queue).take_position()).take_while(|&at| at < proposals.len()) {
            let code = self.generate(proposals[at]);
            let mut queue = lock(queue);
            if let Some(Ok(code)) = &code
                && !(self.is_known)(&code.1)
                && queue.claimed.insert(code.1)
            {
                queue.ready.push(code.clone());
            }
            queue.batch.codes[at] = code;
            queue.batch.generating = start.elapsed();
        }
    }
}
