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
    let owner = last_named(before, true).unwrap_or(links[0]);
    let marks_collection = last_inside.is_some()
        && region.holders_of(after[0]).is_none()
        && match wrapper_to_release(region, entry) {
            Some(Wrapper::Hosts) => false,
            // What takes a member out of the JDK's own collections also undoes its other links.
            Some(Wrapper::Jdks) => cx.is_jdk_link(owner),
            None => true,
        };
    let own = last_named(after, false).or(last_named(after, true));
    own.filter(|_| !marks_collection).unwrap_or(owner)
}

/// Whose field leads from a member of a collection towards an entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Wrapper {
    Hosts,
    Jdks,
}

/// The entry's wrapper, if its field may be the thing to release: few hold the collection that it is
/// in, or something else holds the wrapper too.
pub fn wrapper_to_release(region: &Region, entry: Link) -> Option<Wrapper> {
    let cx = region.cx;
    let upwards = std::iter::successors(region.continued(entry), |&node| region.parent(node));
    let (mut below, mut hosts, mut jdks) = (None, None, None);
    for node in upwards.take(2 * Path::KEPT) {
        let role = cx.roles.of(node);
        if role.is_collection() {
            let (wrapper, member) = hosts.or(jdks)?;
            let has_few_holders = region.holders(region.label(node)).is_some();
            return (has_few_holders || has_way_round(region, member, node)).then_some(wrapper);
        }
        if role == Role::Plain && hosts.is_none() {
            let link = below.map_or(Some(entry), |to| cx.first_link(node, to, region.reach.soft));
            hosts = link.filter(|&link| !cx.is_jdk_link(link)).map(|_| (Wrapper::Hosts, node));
            jdks.get_or_insert((Wrapper::Jdks, node));
        }
        below = Some(node);
    }
    None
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
