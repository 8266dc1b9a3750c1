//! Connects a strategy on any space to the driver.

use rayon::prelude::*;

use super::driver::Driver;
use super::job::Settings;
use crate::diagnostic::Result;
use crate::evaluate::{Lowerer, Proposal};
use crate::os::interrupted;
use crate::search::{Climb, ClimbFrom, Judge, Ranking, Score, Stop, Strategy};
use crate::space::{Affine, Schedules, Searchable};

/// The best candidates of the reduced sizes, with which the search begins anew at full size.
const PROMOTED: usize = 6;

/// The proposal for a point, if it has one.
type Propose<'a, P> = &'a (dyn Fn(&P) -> Result<Option<Proposal>> + Sync);

struct Measured<'a, 'b, 'c, P> {
    driver: &'a mut Driver<'b, 'c>,
    propose: Propose<'a, P>,
}

impl<P: Sync> Judge<P> for Measured<'_, '_, '_, P> {
    fn judge(&mut self, points: &[P]) -> Result<Vec<Score>, Stop> {
        let propose = self.propose;
        let proposals = points.par_iter().map(|point| if interrupted() { Ok(None) } else { propose(point) });
        let proposals = proposals.collect::<Result<Vec<_>>>()?;
        let mut scores = self.driver.evaluate(&proposals.iter().flatten().collect::<Vec<_>>())?.into_iter();
        Ok(proposals.iter().map(|proposal| proposal.as_ref().and_then(|_| scores.next()?)).collect())
    }

    fn judged(&self) -> usize {
        self.driver.judged()
    }
}

/// A judge that remembers the best points, and ends the search once that should go to the full size.
struct Screened<'a, 'b, 'c, P> {
    measured: Measured<'a, 'b, 'c, P>,
    best: Ranking<P>,
}

impl<P: Clone + Sync> Judge<P> for Screened<'_, '_, '_, P> {
    fn judge(&mut self, points: &[P]) -> Result<Vec<Score>, Stop> {
        let scores = self.measured.judge(points)?;
        self.best.add(points.iter().cloned(), scores.clone());
        if self.measured.driver.is_due_for_full_size() { Err(Stop::Finished) } else { Ok(scores) }
    }

    fn judged(&self) -> usize {
        self.measured.judged()
    }
}

/// The search of `tune`. Smaller sizes fit other caches than the real ones, so it leaves them as soon as it can afford to.
pub fn climb<S: Searchable>(
    driver: &mut Driver,
    settings: &Settings,
    space: &S,
    propose: Propose<S::Point>,
) -> Result<(), Stop> {
    let mut screened = Screened { measured: Measured { driver, propose }, best: Ranking::new(PROMOTED) };
    let ended = Climb.search(space, &mut screened, settings.seed, settings.shard);
    match ended {
        Err(Stop::Finished) => {}
        Ok(()) if screened.measured.driver.ledger.has_gone_to_full_size() => {}
        _ => return ended,
    }
    let promoted = screened.best.entries.into_iter().map(|(_, point)| point).collect();
    driver.go_to_full_size()?;
    search(driver, settings, &ClimbFrom(promoted), space, propose)
}

/// Times the points that a strategy chooses.
pub fn search<S: Searchable>(
    driver: &mut Driver,
    settings: &Settings,
    strategy: &dyn Strategy<S>,
    space: &S,
    propose: Propose<S::Point>,
) -> Result<(), Stop> {
    strategy.search(space, &mut Measured { driver, propose }, settings.seed, settings.shard)
}

/// The same for an affine space, at the sizes that the driver has captured.
pub fn search_affine(
    driver: &mut Driver,
    settings: &Settings,
    strategy: &dyn for<'a> Strategy<Schedules<'a>>,
    affine: &Affine,
    lowerer: &Lowerer,
) -> Result<(), Stop> {
    let space = Schedules::new(affine, lowerer.prepared.region.scop(), &driver.bench.parameters)?;
    let propose = |point: &_| Proposal::of_point(affine.coefficients(), lowerer, &space.orders, point).map(Some);
    search(driver, settings, strategy, &space, &propose)
}
