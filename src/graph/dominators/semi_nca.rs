//! Semi-NCA over the regions, without recursion.
//!
//! A search of the regions that takes exits in their order is a depth-first search of the whole
//! graph. So a semidominator can be named by an exit: of two exits from one region, the later one
//! branches off higher above the search's path. Exits are *ranked* by their region's place in the
//! search and then latest first, and the algorithm minimises ranks where it would node numbers.

use crate::graph::zeros;
use std::hint::black_box;

const NONE: u32 = u32::MAX;
/// So many cache misses are asked for at once, which lets them overlap.
const AHEAD: usize = 32;
/// Set in the first cell of a record until the search comes to it.
const UNVISITED: u32 = 1 << 31;

/// A record for each region, the root's last: its number, where the record ends, and for each exit
/// where its target's record starts. So one cache miss brings all that the search needs of a
/// region. An exit is known by its position here.
pub struct Folded {
    pub cells: Vec<u32>,
    pub root: u32,
    pub regions: usize,
}

impl Folded {
    /// The cells before a record's exits.
    pub const HEADER: u32 = 2;

    pub fn header(region: u32, end: u32) -> [u32; Folded::HEADER as usize] {
        [UNVISITED | region, end]
    }

    /// After the search: each edge that leads back, as the places of its source and its target.
    /// They come in batches, so that the cache misses of `visit` overlap.
    #[inline(always)]
    fn for_each_backward(&self, mut visit: impl FnMut(u32, usize)) {
        let (mut start, mut batch, mut len) = (0, [(0, 0); 512], 0);
        while let [place, end, ..] = self.cells[start..] {
            for &target in &self.cells[start + Folded::HEADER as usize..end as usize] {
                batch[len] = (place, target);
                len += usize::from(target != NONE);
                if len == batch.len() {
                    batch.iter().for_each(|edge| visit(edge.0, edge.1 as usize));
                    len = 0;
                }
            }
            start = end as usize;
        }
        batch[..len].iter().for_each(|edge| visit(edge.0, edge.1 as usize));
    }
}

/// A region's head, and the exits of its dominating region between which all ways to it leave.
pub struct Adoption {
    pub head: u32,
    pub first_exit: u32,
    pub last_exit: u32,
}

/// A region, at its place in the search.
#[derive(Clone, Copy)]
struct Vertex {
    region: u32,
    /// Where its record ends.
    end: u32,
    /// Its parent in the search, and in the end its dominator.
    above: u32,
    /// The lowest rank among its own exits.
    ranks: u32,
    /// The rank of the exit of `above` by which the search came.
    entry: u32,
    /// The lowest rank from which a way leads here.
    semi: u32,
}

/// The regions in the order of the search, each with its semidominator.
pub struct Searched(Vec<Vertex>);

pub fn semidominators(mut folded: Folded) -> Searched {
    let mut vertices = search(&mut folded);
    lower_semidominators(folded, &mut vertices);
    Searched(vertices)
}

/// Turns each region's size into its retained size. Calls `on_top` with each region that nothing
/// dominates, and returns the others' adoptions.
pub fn adoptions(
    Searched(mut vertices): Searched,
    sizes: &mut [u64],
    mut on_top: impl FnMut(u32),
) -> Vec<Adoption> {
    for place in 1..vertices.len() {
        let mut vertex = vertices[place];
        while vertices[vertex.above as usize].ranks > vertex.semi {
            let passed = vertices[vertex.above as usize];
            (vertex.above, vertex.entry) = (passed.above, passed.entry);
            if vertices[passed.above as usize].ranks <= vertex.semi {
                vertex.semi = vertex.semi.min(passed.semi);
            }
        }
        vertices[place] = vertex;
    }
    let adopt = |vertex: &Vertex| {
        if vertex.above == 0 {
            on_top(vertex.region);
            return None;
        }
        let above = vertices[vertex.above as usize];
        sizes[above.region as usize] += sizes[vertex.region as usize];
        let exit = |rank: u32| above.end - 1 - (rank - above.ranks);
        Some(Adoption {
            head: vertex.region,
            first_exit: exit(vertex.entry),
            last_exit: exit(vertex.semi),
        })
    };
    vertices[1..].iter().rev().filter_map(adopt).collect()
}

/// Leaves in each record its region's place, and in each exit the place that it leads back to, or
/// `NONE` if it leads forward.
fn search(Folded { cells, root, regions }: &mut Folded) -> Vec<Vertex> {
    let mut vertices = Vec::with_capacity(*regions);
    let (mut place, mut exit, mut end) = (0, *root + Folded::HEADER, cells.len() as u32);
    vertices.push(Vertex {
        region: *regions as u32 - 1,
        end,
        above: 0,
        ranks: 0,
        entry: 0,
        semi: 0,
    });
    let mut next_rank = end - exit;
    loop {
        if exit == end {
            if place == 0 {
                return vertices;
            }
            let Vertex { above, entry, .. } = vertices[place as usize];
            let parent = vertices[above as usize];
            (place, exit, end) = (above, parent.end - (entry - parent.ranks), parent.end);
            continue;
        }
        if ((end - exit) as usize).is_multiple_of(AHEAD) {
            for &next in &cells[exit as usize..][..AHEAD] {
                black_box(vertices.get(cells[next as usize] as usize).map(|it: &Vertex| it.semi));
            }
        }
        let record = cells[exit as usize];
        let (target, rank) =
            (cells[record as usize], vertices[place as usize].ranks + (end - 1 - exit));
        cells[exit as usize] = if target < place { target } else { NONE };
        exit += 1;
        if target >= UNVISITED {
            (exit, end) = (record + Folded::HEADER, cells[record as usize + 1]);
            let (region, ranks) = (target - UNVISITED, next_rank);
            vertices.push(Vertex { region, end, above: place, ranks, entry: rank, semi: rank });
            place = vertices.len() as u32 - 1;
            cells[record as usize] = place;
            next_rank += end - exit;
            let next = cells[exit as usize..end as usize].iter().take(8);
            next.for_each(|&record| _ = black_box(cells[record as usize]));
        } else if target > place {
            let semi = &mut vertices[target as usize].semi;
            *semi = rank.min(*semi);
        }
    }
}

fn lower_semidominators(folded: Folded, vertices: &mut [Vertex]) {
    let mut firsts: Vec<u32> = zeros(vertices.len() + 1);
    folded.for_each_backward(|_, target| firsts[target] += 1);
    (1..firsts.len()).for_each(|place| firsts[place] += firsts[place - 1]);
    let mut sources = vec![0u32; firsts[vertices.len()] as usize];
    folded.for_each_backward(|source, target| {
        firsts[target] -= 1;
        sources[firsts[target] as usize] = source;
    });
    drop(folded);

    // For each place, an ancestor and the lowest rank on the way there.
    let mut forest: Vec<(u32, u32)> = vertices.iter().map(|it| (it.above, it.semi)).collect();
    let mut path = Vec::new();
    for place in (1..vertices.len()).rev() {
        let mut semi = vertices[place].semi;
        for edge in (firsts[place] as usize..firsts[place + 1] as usize).rev() {
            if edge % AHEAD == 0 {
                for &source in &sources[edge.saturating_sub(AHEAD)..edge] {
                    black_box(forest[forest[source as usize].0 as usize]);
                }
            }
            let mut at = sources[edge] as usize;
            while forest[at].0 as usize > place {
                path.push(at);
                at = forest[at].0 as usize;
            }
            let (ancestor, mut lowest) = forest[at];
            while let Some(below) = path.pop() {
                lowest = lowest.min(forest[below].1);
                forest[below] = (ancestor, lowest);
            }
            semi = semi.min(lowest);
        }
        (vertices[place].semi, forest[place].1) = (semi, semi);
    }
}
