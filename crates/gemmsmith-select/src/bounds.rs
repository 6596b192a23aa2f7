//! Lower bounds on the time of a menu's item, from its estimates for a few problems. They need no derivation for the shape.

use gemmsmith_derived::{Derived, Kernel, Shape};

use crate::{Estimate, Selector};

/// On a problem of these sizes every kernel runs at about its best rate. Every tile of the menus divides its sides.
const IDEAL_SIZES: [usize; 3] = [15360, 15360, 4096];
/// A problem of one tile with this many steps shows how long a step takes when nothing else is running.
const LONE_STEPS: usize = 64;
/// Another problem may be a little better than any of those.
const SLACK: f64 = 0.85;

/// What is known of an item before any shape is. The default knows nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Floor {
    /// Its time on the smallest problem, and on the smallest whose k can be split.
    whole: Estimate,
    split: Estimate,
    /// Seconds for each multiply-add of an ideal problem, and for each step of a lone group.
    multiply_add: f64,
    step: f64,
}

/// What an item costs at least on one shape, with k whole and with k split.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub whole: f64,
    pub split: f64,
}

impl Bounds {
    pub fn least(self) -> f64 {
        self.whole.min(self.split)
    }
}

impl Floor {
    /// That of kernels which were derived for the smallest problem.
    pub fn of(template: &Derived, selector: &Selector<'_>) -> Self {
        let selector = selector.clone().reading_c(false);
        let sample = |sizes| Shape::new(&template.class.sample(sizes), selector.profile);
        let estimate = |shape: &Shape, slices| {
            let mut derived = template.clone();
            derived.reshape(shape, slices).ok().map(|()| selector.estimate(&derived))
        };
        let whole = selector.estimate(template);
        let beyond_whole =
            |shape: &Shape| estimate(shape, 1).map_or(0.0, |time| (time.in_graph - whole.in_graph).max(0.0));
        let depth = template.grid.depth;
        let ideal = sample(IDEAL_SIZES);
        Self {
            whole,
            split: estimate(&sample([1, 1, depth + 1]), 2).unwrap_or(whole),
            multiply_add: beyond_whole(&ideal) / padded_work(template, &ideal),
            step: beyond_whole(&sample([1, 1, LONE_STEPS * depth])) / LONE_STEPS as f64,
        }
    }

    /// The bounds for a shape, multiplied by `handicap`.
    pub fn on(&self, template: &Derived, shape: &Shape, handicap: f64) -> Bounds {
        let work = self.multiply_add * padded_work(template, shape);
        let chain =
            self.step * shape.product().k.saturating_sub(template.grid.depth) as f64 / template.grid.depth as f64;
        let cost = |least: Estimate, more: f64| {
            let on_device = least.in_graph + SLACK * more;
            let estimate = Estimate { in_stream: least.in_stream.max(on_device), in_graph: on_device };
            handicap * estimate.overall(template.target.dialect)
        };
        Bounds { whole: cost(self.whole, work.max(chain)), split: cost(self.split, work) }
    }
}

/// The multiply-adds of a problem, with those of the parts of tiles that lie past its edges.
fn padded_work(template: &Derived, shape: &Shape) -> f64 {
    let product = shape.product();
    let [m, n] = product.shape();
    let sides = if template.product.c_transposed { [n, m] } else { [m, n] };
    // The cpu family's blocks shrink to fit.
    let tile = if matches!(template.kernel, Kernel::Cpu(_)) { [1, 1] } else { template.grid.tile };
    let area = sides[0].next_multiple_of(tile[0]) as f64 * sides[1].next_multiple_of(tile[1]) as f64;
    let share = if shape.geometry().is_gram() { 0.5 } else { 1.0 };
    share * area * product.k as f64 * product.batch as f64
}
