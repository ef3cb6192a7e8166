//! Semi-NCA over the regions, without recursion.
//!
//! A search of the regions that takes exits in their order is a depth-first search of the whole
//! graph. So a semidominator can be named by an exit: of two exits from one region, the later one
//! branches off higher above the search's path. Exits are *ranked* by their region's place in the
//! search and then latest first, and the algorithm minimises ranks where it would node numbers.

use crate::graph::zeros;

const NONE: u32 = u32::MAX;

/// The exits of each region. The last region is the root.
pub struct Folded {
    pub starts: Vec<u32>,
    pub exits: Vec<u32>,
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
    /// Its parent in the search, and in the end its dominator.
    above: u32,
    /// The lowest rank among its own exits.
    ranks: u32,
    /// The rank of the exit of `above` by which the search came.
    entry: u32,
    /// The lowest rank from which a way leads here.
    semi: u32,
}

/// Turns each region's size into its retained size. Returns `starts`, and every head's adoption.
pub fn solve(folded: Folded, sizes: &mut [u64]) -> (Vec<u32>, Vec<Adoption>) {
    let Folded { starts, mut exits } = folded;
    let (mut vertices, places) = search(&starts, &mut exits);
    lower_semidominators(&starts, exits, places, &mut vertices);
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
        let above = vertices[vertex.above as usize];
        sizes[above.region as usize] += sizes[vertex.region as usize];
        let exit = |rank: u32| starts[above.region as usize + 1] - 1 - (rank - above.ranks);
        Adoption {
            head: vertex.region,
            first_exit: exit(vertex.entry),
            last_exit: exit(vertex.semi),
        }
    };
    let adoptions = vertices[1..].iter().rev().map(adopt).collect();
    (starts, adoptions)
}

/// Also returns each region's place. Leaves in each exit the place that it leads back to, or `NONE` if it leads forward.
fn search(starts: &[u32], exits: &mut [u32]) -> (Vec<Vertex>, Vec<u32>) {
    let root = starts.len() - 2;
    let mut places = vec![NONE; root + 1];
    let mut vertices = Vec::with_capacity(root + 1);
    vertices.push(Vertex { region: root as u32, above: 0, ranks: 0, entry: 0, semi: 0 });
    let (mut place, mut exit, mut end) = (0, starts[root], starts[root + 1]);
    let mut next_rank = end - exit;
    loop {
        if exit == end {
            if place == 0 {
                return (vertices, places);
            }
            let Vertex { above, entry, .. } = vertices[place as usize];
            let parent = vertices[above as usize];
            end = starts[parent.region as usize + 1];
            (place, exit) = (above, end - (entry - parent.ranks));
            continue;
        }
        let region = exits[exit as usize];
        let (target, rank) =
            (places[region as usize], vertices[place as usize].ranks + (end - 1 - exit));
        exits[exit as usize] = if target < place { target } else { NONE };
        exit += 1;
        if target == NONE {
            vertices.push(Vertex {
                region,
                above: place,
                ranks: next_rank,
                entry: rank,
                semi: rank,
            });
            place = vertices.len() as u32 - 1;
            places[region as usize] = place;
            (exit, end) = (starts[region as usize], starts[region as usize + 1]);
            next_rank += end - exit;
            // Its targets' cache misses overlap if they are all asked for now.
            for &next in exits[exit as usize..end as usize].iter().take(8) {
                std::hint::black_box((places[next as usize], starts[next as usize]));
            }
        } else if target > place {
            let semi = &mut vertices[target as usize].semi;
            *semi = rank.min(*semi);
        }
    }
}

fn lower_semidominators(
    starts: &[u32],
    exits: Vec<u32>,
    places: Vec<u32>,
    vertices: &mut [Vertex],
) {
    let mut firsts: Vec<u32> = zeros(vertices.len() + 1);
    exits.iter().filter(|&&target| target != NONE).for_each(|&target| firsts[target as usize] += 1);
    (1..firsts.len()).for_each(|place| firsts[place] += firsts[place - 1]);
    let mut sources = vec![0u32; firsts[vertices.len()] as usize];
    for (region, place) in places.into_iter().enumerate() {
        for &target in &exits[starts[region] as usize..starts[region + 1] as usize] {
            if target != NONE {
                let first: &mut u32 = &mut firsts[target as usize];
                *first -= 1;
                sources[*first as usize] = place;
            }
        }
    }
    drop(exits);

    // For each place, an ancestor and the lowest rank on the way there.
    let mut forest: Vec<(u32, u32)> = vertices.iter().map(|it| (it.above, it.semi)).collect();
    let mut path = Vec::new();
    for place in (1..vertices.len()).rev() {
        if place % 32 == 0 {
            let coming = &sources[firsts[place - 31] as usize..firsts[place + 1] as usize];
            coming
                .iter()
                .take(512)
                .for_each(|&source| _ = std::hint::black_box(forest[source as usize]));
        }
        let mut semi = vertices[place].semi;
        for &source in &sources[firsts[place] as usize..firsts[place + 1] as usize] {
            let mut at = source as usize;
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
