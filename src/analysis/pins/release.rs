//! The link to mark for an entry that is cut itself, because it has too many holders to name.

use super::Path;
use super::region::Region;
use crate::analysis::link::Link;
use crate::graph::Node;
use crate::java::Role;
use rustc_hash::FxHashSet;

/// An object that more than this many lead to is taken to have another holder.
const MOST_VISITS: usize = 64;

/// Its collection if that is what so many hold, or else the last field with a name. A field of the
/// JDK's is private, so one of the host's is preferred.
pub fn nearest_release(region: &Region, entry: Link) -> Link {
    let cx = region.cx;
    let links = region.path_through(entry).links;
    let role = |link: &Link| link.from().map(|from| cx.roles.of(from));
    let last_inside = links.iter().rposition(|link| role(link).is_some_and(Role::is_collection));
    let (before, after) = links.split_at(last_inside.unwrap_or(0));
    let last_named = |links: &[Link], of_jdk: bool| {
        links
            .iter()
            .rev()
            .copied()
            .find(|link| role(link) == Some(Role::Plain) && (of_jdk || !cx.is_jdk_link(*link)))
    };
    let is_crowded = last_inside.is_some()
        && region.holders_of(after[0]).is_none()
        && !needs_own_field(region, entry);
    let own = if is_crowded { None } else { last_named(after, false).or(last_named(after, true)) };
    own.or(last_named(before, true)).unwrap_or(links[0])
}

/// Whether the entry is behind a field of the host's, in a member of a collection, and that field
/// is the thing to release: few hold the collection, or something else holds the member too.
pub fn needs_own_field(region: &Region, entry: Link) -> bool {
    let cx = region.cx;
    let upwards = std::iter::successors(region.continued(entry), |&node| region.parent(node));
    let (mut below, mut member) = (None, None);
    for node in upwards.take(2 * Path::KEPT) {
        let role = cx.roles.of(node);
        if role.is_collection() {
            let has_few_holders = region.holders(region.label(node)).is_some();
            return member.is_some_and(|it| has_few_holders || has_way_round(region, it, node));
        }
        if role == Role::Plain && member.is_none() {
            let link = below.map_or(Some(entry), |to| cx.first_link(node, to, region.reach.soft));
            member = link.filter(|&link| !cx.is_jdk_link(link)).map(|_| node);
        }
        below = Some(node);
    }
    false
}

/// Whether a path reaches the member without this collection, or another at its place in the program.
fn has_way_round(region: &Region, member: Node, collection: Node) -> bool {
    let (cx, place) = (region.cx, region.route(collection));
    let (mut seen, mut waiting) = (FxHashSet::from_iter([member]), vec![member]);
    let mut is_found = false;
    while let Some(node) = waiting.pop().filter(|_| !is_found) {
        if seen.len() + cx.referrers(node).len() > MOST_VISITS {
            return true;
        }
        region.reach.incoming(cx, node, |link| match region.continued(link) {
            Some(from) if cx.roles.of(from).is_collection() && region.route(from) == place => {}
            Some(from) => waiting.extend(seen.insert(from).then_some(from)),
            None => is_found = true,
        });
    }
    is_found
}
