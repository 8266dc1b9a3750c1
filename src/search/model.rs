//! A search that learns. A random forest is fitted to the run's own timings, from the features of their schedules, and
//! picks each batch among the untried classes and the children of the best points.
//!
//! It learns by what factor the estimate is wrong. So with few timings it follows the estimate, and later corrects it.

use rand::Rng;
use rayon::prelude::*;
use smartcore::ensemble::random_forest_regressor::{RandomForestRegressor, RandomForestRegressorParameters};
use smartcore::linalg::basic::matrix::DenseMatrix;

use super::genetic::brood;
use super::programs::Programs;
use super::shard::Shard;
use super::strategy::{Judge, Score, Stop, Strategy, until_stale};
use crate::diagnostic::{Error, Result};
use crate::space::{Estimate, Point, Schedules};

/// The classes that are timed before there is a forest.
const FIRST_CLASSES: usize = 5;
/// Of a batch, so many are the forest's choice. One more is the next class, which keeps it learning.
const CHOSEN: usize = 4;
/// The untried classes among which it may choose.
const CLASSES_OFFERED: usize = 64;
const TREES: usize = 24;
/// The latest timings that it is fitted to. Fitting then takes far less than compiling a batch.
const EXAMPLES: usize = 200;
/// Fewer leave a tree nothing to split.
const LEAST_EXAMPLES: usize = 3;
/// A point that failed or was cut off counts as this many times slower than the slowest.
const FAILURE_FACTOR: f64 = 2.0;
/// Rounds without a new program, after which the space counts as used up.
const PATIENCE: usize = 20;

pub struct Model;

/// The logarithm of the score that the `examples` foretell for each of the `estimates`.
fn predictions(examples: &[(Estimate, Score)], estimates: &[Estimate], seed: u64) -> Result<Vec<f64>> {
    if examples.len() < LEAST_EXAMPLES {
        return Ok(estimates.iter().map(|estimate| estimate.cycles.ln()).collect());
    }
    let slowest = examples.iter().filter_map(|example| example.1).fold(f64::MIN_POSITIVE, f64::max);
    let error = |(estimate, score): &(Estimate, Score)| {
        (score.unwrap_or(FAILURE_FACTOR * slowest).max(f64::MIN_POSITIVE) / estimate.cycles).ln()
    };
    let matrix = |estimates: &mut dyn Iterator<Item = &Estimate>| {
        DenseMatrix::from_2d_vec(&estimates.map(|estimate| estimate.features.clone()).collect())
            .map_err(Error::internal)
    };
    let features = examples.first().map_or(1, |example| example.0.features.len());
    let parameters =
        RandomForestRegressorParameters::default().with_n_trees(TREES).with_m(features.div_ceil(3)).with_seed(seed);
    let errors: Vec<_> = examples.iter().map(error).collect();
    let forest =
        RandomForestRegressor::fit(&matrix(&mut examples.iter().map(|example| &example.0))?, &errors, parameters);
    let errors: Vec<f64> =
        forest.map_err(Error::internal)?.predict(&matrix(&mut estimates.iter())?).map_err(Error::internal)?;
    Ok(estimates.iter().zip(errors).map(|(estimate, error)| estimate.cycles.ln() + error).collect())
}

impl Strategy<Schedules<'_>> for Model {
    /// Shards share the classes out.
    fn search(&self, space: &Schedules, judge: &mut dyn Judge<Point>, seed: u64, shard: Shard) -> Result<(), Stop> {
        let random = &mut shard.random(seed);
        let Some(start) = space.start() else { return Ok(()) };
        let mut programs = Programs::new(space);
        let levels: Vec<_> = (0..space.affine.loops().len()).collect();
        let mut classes = programs.classes(&start, &levels, seed, shard);
        let mut batch = [programs.claim([start.clone()], 1), programs.claim(&mut classes, FIRST_CLASSES)].concat();
        let mut examples = Vec::new();
        until_stale(judge, PATIENCE, |judge| {
            let scores = programs.time(&batch, judge)?;
            examples.extend(batch.iter().map(|point| space.estimate(point)).zip(scores));
            let mut offered = brood(space, &programs.parents(&start), random);
            offered.extend(classes.as_slice().iter().take(CLASSES_OFFERED).chain([&start]).cloned());
            let estimates: Vec<_> = offered.par_iter().map(|point| space.estimate(point)).collect();
            let foretold =
                predictions(&examples[examples.len().saturating_sub(EXAMPLES)..], &estimates, random.random())?;
            let mut ranked: Vec<_> = foretold.into_iter().zip(offered).collect();
            ranked.sort_by(|one, other| one.0.total_cmp(&other.0));
            batch = programs.claim(ranked.into_iter().map(|(_, point)| point), CHOSEN);
            batch.extend(programs.claim(&mut classes, 1));
            Ok(())
        })
    }
}
