//! Finds the way through a kernel's main loop that a whole, aligned tile takes.

use std::{cmp::Reverse, collections::HashMap};

/// A line of assembly, as far as it matters here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line<'a> {
    Label(&'a str),
    /// To a label, if some condition holds.
    Branch(&'a str),
    Jump(&'a str),
    End,
    Multiply,
    /// Of 16 bytes from global memory.
    WideLoad,
    Other,
}

/// What lies on a path. The greatest has the most multiplies, then the most wide loads, and then is the shortest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Tally {
    multiplies: usize,
    wide_loads: usize,
    instructions: Reverse<usize>,
}

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self {
            multiplies: self.multiplies + other.multiplies,
            wide_loads: self.wide_loads + other.wide_loads,
            instructions: Reverse(self.instructions.0 + other.instructions.0),
        }
    }
}

/// Instructions that are run together.
struct Block {
    tally: Tally,
    successors: Vec<usize>,
}

/// The share of multiplies on the best cycle through the block that has most of them, among those in loops.
pub fn multiplying_share(lines: &[Line<'_>]) -> f64 {
    let blocks = blocks(lines);
    let mut hottest_first: Vec<_> = (0..blocks.len()).collect();
    hottest_first.sort_by_key(|&block| Reverse(blocks[block].tally.multiplies));
    let cycle = hottest_first.into_iter().find_map(|block| best_path(&blocks, block, block, &mut HashMap::new()));
    cycle.map_or(0.0, |tally| tally.multiplies as f64 / tally.instructions.0 as f64)
}

fn blocks(lines: &[Line<'_>]) -> Vec<Block> {
    let is_exit = |line: &Line<'_>| matches!(line, Line::Branch(_) | Line::Jump(_) | Line::End);
    let runs: Vec<_> = lines.chunk_by(|line, next| !is_exit(line) && !matches!(next, Line::Label(_))).collect();
    let labelled = |label| runs.iter().position(|run| run[0] == Line::Label(label));
    let block = |(index, run): (usize, &&[Line<'_>])| {
        let count = |kind| run.iter().filter(|&&line| line == kind).count();
        let instructions = Reverse(run.iter().filter(|line| !matches!(line, Line::Label(_))).count());
        Block {
            tally: Tally { multiplies: count(Line::Multiply), wide_loads: count(Line::WideLoad), instructions },
            successors: Some(index + 1)
                .filter(|&next| next < runs.len() && !matches!(run.last(), Some(Line::Jump(_) | Line::End)))
                .into_iter()
                .collect(),
        }
    };
    let mut blocks: Vec<_> = runs.iter().enumerate().map(block).collect();
    for (block, run) in blocks.iter_mut().zip(&runs) {
        if let Some(Line::Branch(label) | Line::Jump(label)) = run.last() {
            block.successors.extend(labelled(label));
        }
    }
    blocks
}

/// From the start of one block to the start of `goal`. `known` also holds the blocks on the way here, as dead ends.
fn best_path(blocks: &[Block], from: usize, goal: usize, known: &mut HashMap<usize, Option<Tally>>) -> Option<Tally> {
    if let Some(&tally) = known.get(&from) {
        return tally;
    }
    known.insert(from, None);
    let onward =
        |&next: &usize| if next == goal { Some(Tally::default()) } else { best_path(blocks, next, goal, known) };
    let best = blocks[from].successors.iter().filter_map(onward).max().map(|rest| rest.plus(blocks[from].tally));
    known.insert(from, best);
    best
}
