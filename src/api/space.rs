//! The legal affine schedules of a region.

use super::{Error, Region};
use crate::diagnostic;
use crate::evaluate::coefficient_columns;
use crate::search::Shard;
use crate::space::{self, Bounds, Prepared, Shape, Sizes};

/// The legal affine schedules of a [`Region`], within bounds on their coefficients.
pub struct Space<'a> {
    pub(super) region: Region<'a>,
    pub(super) shape: Shape,
    pub(super) inner: space::Space,
}

/// One schedule of a [`Space`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point(pub(super) space::Point);

impl Point {
    /// The values of [`Space::coefficients`].
    pub fn coefficients(&self) -> Vec<i64> {
        self.0.concat()
    }
}

impl<'a> Region<'a> {
    /// The space with every coefficient from -1 to 1.
    pub fn space(self) -> Result<Space<'a>, Error> {
        self.space_within(Bounds::default().0)
    }

    /// The space with these least and greatest coefficients for iterators, parameters and constants.
    pub fn space_within(self, bounds: [(i64, i64); 3]) -> Result<Space<'a>, Error> {
        let checked = Bounds(bounds).to_string().parse().map_err(|why: String| Error(diagnostic::Error::refused(why)));
        let shape = Shape { bounds: checked?, ..Shape::default() };
        let region = self.inner();
        let inner = self.kernel.work(|| space::Space::build(region.scop(), region.dependences(), &shape))?;
        Ok(Space { region: self, shape, inner })
    }
}

impl Space<'_> {
    /// The names of the coefficients. `t1.S0.i` is that of `i` for statement `S0` in time dimension 1.
    pub fn coefficients(&self) -> Vec<String> {
        coefficient_columns(&self.inner.coefficients, self.inner.dimensions.len())
    }

    /// The number of points. For a large space it is an estimate.
    pub fn size(&self) -> f64 {
        Sizes::total(&self.inner.sizes()).legal.value.to_f64()
    }

    /// Every point, in lexicographic order and in constant memory.
    pub fn points(&self) -> impl Iterator<Item = Point> + '_ {
        self.inner.points().map(Point)
    }

    /// Points drawn nearly uniformly, without end. A seed always gives the same ones.
    pub fn random_points(&self, seed: u64) -> impl Iterator<Item = Point> + '_ {
        let mut random = Shard::WHOLE.random(seed);
        std::iter::repeat_with(move || Point(self.inner.draw(&mut random)))
    }

    /// The point with these coefficients, if it is legal and within the bounds.
    pub fn point(&self, coefficients: &[i64]) -> Option<Point> {
        let point = Point(coefficients.chunks(self.inner.coefficients.len().max(1)).map(Vec::from).collect());
        self.check(&point).ok().map(|()| point)
    }

    pub(super) fn check(&self, point: &Point) -> diagnostic::Result<()> {
        let is_bounded = |value: &i64| value.unsigned_abs() <= crate::math::Polytope::BOUND_LIMIT.unsigned_abs();
        match point.0.iter().flatten().all(is_bounded) && self.inner.contains(&point.0) {
            true => Ok(()),
            false => {
                Err(diagnostic::Error::refused("the point is not in this space")
                    .remedy("use the space that it came from"))
            }
        }
    }

    /// The point as `polyseek apply --schedule` takes it. A point of another space is refused.
    pub fn schedule(&self, point: &Point) -> Result<String, Error> {
        self.check(point).map(|()| self.inner.coefficients.show(&point.0)).map_err(Error)
    }

    /// The whole file, with the region under this schedule.
    ///
    /// ```
    /// # let kernel = polyseek::Kernel::parse("bench_kernels/matmult.c", &Default::default())?;
    /// let space = kernel.regions()[0].space()?;
    /// let point = space.random_points(7).next().unwrap();
    /// let file = String::from_utf8(space.apply(&point)?).unwrap();
    /// assert!(space.schedule(&point)?.split("; ").all(|time| file.contains(time)));
    /// assert_eq!(space.point(&point.coefficients()), Some(point));
    /// assert_eq!(space.point(&[0; 9]), None);
    /// # Ok::<(), polyseek::Error>(())
    /// ```
    pub fn apply(&self, point: &Point) -> Result<Vec<u8>, Error> {
        let Region { kernel, index } = self.region;
        self.check(point).map_err(Error)?;
        let steps = Prepared::plain(self.region.inner()).scheduled(self.inner.coefficients.schedule(&point.0));
        kernel.work(|| kernel.loaded.stepped(index, &steps, &mut Vec::new()).map(|done| done.file))
    }
}
