//! The model's best guess as a recipe for people: the schedule of a skeleton, and then a section for each of its
//! innermost bands. The sections are made apart, and the whole recipe is tried once.

use rayon::prelude::*;

use super::genome::BandGenes;
use super::hardware::Hardware;
use super::section::{self, Section, Test, Trials};
use super::skeleton::{Band, Node, Skeleton, costliest};
use crate::backend::show_statement;
use crate::diagnostic::Result;
use crate::math::isl::Allowance;
use crate::model::StatementId;
use crate::recipe::Template;
use crate::transform::steps::Reschedule;
use crate::transform::{AffineSchedule, Depth, Level, PieceId, PieceSchedule, Plan, Schedule, Step};

/// The most bands that get steps. Each brings some ten parameters, and about 50 statements of code.
const BAND_LIMIT: usize = 64;

/// Gives each statement the rows of the bands around it. Notes the dimension at which each band's rows begin.
fn place(node: &Node, bands: &[Band], pieces: &mut [PieceSchedule], starts: &mut [usize]) {
    match node {
        Node::Band(index, child) => {
            let band = &bands[*index];
            for id in child.statements() {
                starts[*index] = pieces[id].rows.len();
                pieces[id].rows.extend((0..band.rows.len()).map(|row| band.row(row, StatementId(id))));
            }
            place(child, bands, pieces, starts);
        }
        Node::Sequence(children) => {
            for (child, position) in children.iter().zip(0i64..) {
                if children.len() > 1 {
                    child.statements().into_iter().for_each(|id| pieces[id].rows.push(position.into()));
                }
                place(child, bands, pieces, starts);
            }
        }
        Node::Leaf(_) => {}
    }
}

/// What a loop tree is, whatever the numbers of its positions: each piece in order, its loops, and how many of those
/// it shares with every piece.
fn shape(tree: &Schedule) -> Vec<(PieceId, &[Level], Vec<usize>)> {
    let shared = |piece: PieceId| tree.ids().map(|other| tree[piece].shared_depth(&tree[other])).collect();
    tree.in_order().into_iter().map(|id| (id, &tree[id].levels[..], shared(id))).collect()
}

/// The names of the parameters end in `suffix`.
pub fn template(
    skeleton: &Skeleton,
    genes: &[BandGenes],
    hardware: &Hardware,
    suffix: &str,
    is_usable: Test,
) -> Result<Template> {
    let scop = skeleton.region.scop();
    let mut pieces: Vec<_> = scop.ids().map(|statement| PieceSchedule::whole(statement, Vec::new())).collect();
    let mut starts = vec![0; skeleton.bands.len()];
    place(&skeleton.root, &skeleton.bands, &mut pieces, &mut starts);
    let schedule = AffineSchedule(pieces);
    let (tree, dimensions) = schedule.tree_with_dimensions(scop);

    let mut template = Template::default();
    if let Some(step) = hardware.step() {
        template
            .comment("The flags name no vector instructions, so the new loops ask the processor for this machine's.");
        template.steps(&[step]);
    }
    if !skeleton.preparation.is_empty() {
        template.comment("Temporaries get storage of their own, which frees the loops around them.");
        template.steps(&skeleton.preparation);
    }
    // The cut keeps a line within 120 columns.
    let statements: String =
        scop.ids().map(|id| format!("  {}: {:.110}\n", id.0, show_statement(scop, &scop[id]))).collect();
    template.comment(&format!("The statements:\n{statements}"));
    if shape(&tree) != shape(&Schedule::original(scop)) {
        template.comment("Their loops, arranged so that they can be tiled.");
        template.steps(&[Reschedule::new(scop, schedule).into()]);
    }
    let plan = Plan { schedule: tree, ..skeleton.region.unchanged() };
    let (is_feasible, allowance) = Allowance::measuring(|| is_usable(&plan));
    if !is_feasible {
        template.comment("There are no steps, since these loops are too complex to generate.");
        return Ok(template);
    }

    let trials = Trials { is_usable, allowance: &allowance };
    let deepest = skeleton.bands.iter().map(Band::depth).max();
    let is_innermost =
        |&index: &usize| !skeleton.bands[index].is_outer && Some(skeleton.bands[index].depth()) == deepest;
    let innermost: Vec<_> = (0..genes.len()).filter(is_innermost).collect();
    let section = |index: usize| {
        let band = &skeleton.bands[index];
        let Some((lead, _)) = band.hottest() else { return Ok(None) };
        let depth = |row: usize| dimensions[lead.0].iter().position(|&dimension| dimension == starts[index] + row);
        let Some(depths) = (0..band.rows.len()).map(|row| depth(row).map(Depth)).collect() else { return Ok(None) };
        let tag = if innermost.len() > 1 { format!("{}{suffix}", lead.0) } else { suffix.to_owned() };
        let site = section::Site { band, genes: &genes[index], lead, depths, tag };
        Section::of(site, &plan, hardware, trials).map(Some)
    };
    let chosen = costliest(innermost.clone(), BAND_LIMIT, |&index| skeleton.bands[index].cost());
    let sections = chosen.into_par_iter().map(section).collect::<Result<Vec<_>>>()?;
    let mut sections: Vec<_> = sections.into_iter().flatten().collect();

    let mut is_complete = innermost.len() <= BAND_LIMIT;
    let are_usable = |sections: &[Section]| {
        let steps: Vec<Step> = sections.iter().flat_map(|section| section.steps.clone()).collect();
        plan.then(&steps).is_ok_and(|whole| is_usable(&whole))
    };
    while !sections.is_empty() && !are_usable(&sections) {
        let half = sections.len() / 2;
        sections = costliest(sections, half, |section| section.cost);
        is_complete = false;
    }
    sections.into_iter().for_each(|section| template.append(section.template));
    if !is_complete || trials.are_spent() {
        template.comment("Further steps are left out, since the code would be too large or too complex.");
    }
    Ok(template)
}
