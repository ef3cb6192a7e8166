//! A running thread holds a loader in several ways at once, and is one pin.

use super::region::Region;
use super::release::nearest_release;
use super::{Path, RawPin, is_instance};
use crate::analysis::context::Context;
use crate::analysis::link::{Anchor, Link, Source};
use crate::analysis::stale::Roster;
use crate::causes::Mechanism;
use crate::graph::Node;
use crate::heap::{Hold, Object};
use crate::java::{Role, THREAD, executor_of};
use itertools::Itertools;
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The fields by which a thread, platform or virtual, keeps what it runs.
const TASK_FIELDS: [&str; 6] = ["target", "holder", "task", "cont", "runContinuation", "val$task"];
/// How far an executor may be wrapped before the field that owns it.
const DEEPEST_WRAPPING: usize = 3;

/// If the link is one of the JDK's own to a running thread of the app, as from its group, the
/// root of that thread.
pub fn root_if_ends_with_it(region: &Region, entry: Link) -> Option<Link> {
    let cx = region.cx;
    if !cx.threads.is_running(entry.to) {
        return None;
    }
    let root =
        cx.roots_of(entry.to).find(|&root| cx.heap.roots[root as usize].hold == Hold::Thread)?;
    let is_jdk = match region.holders_of(entry) {
        Some(holders) => holders.iter().all(|&holder| {
            cx.is_jdk_link(holder) && !matches!(cx.anchor(holder), Some(Anchor::ThreadLocal(_)))
        }),
        None => cx.is_jdk_link(nearest_release(region, entry)),
    };
    is_jdk.then_some(Link { source: Source::Root(root), to: entry.to })
}

/// For a path that starts at a running thread.
pub fn mechanism_of(cx: &Context, path: &Path, release: usize) -> Mechanism {
    let first = path.links[0];
    if let Source::Root(root) = first.source {
        return match cx.heap.roots[root as usize].hold {
            Hold::Thread => Mechanism::OwnThread,
            Hold::Code => Mechanism::RunningCode,
            _ if release > 0 => Mechanism::StackObject,
            _ => Mechanism::StackLocal,
        };
    }
    let fields = || {
        path.links.iter().map(|&link| cx.field_of(link).filter(|field| cx.roles.is_jdk(field.0)))
    };
    let is_task =
        |field: Option<(_, &str)>| field.is_some_and(|(_, name)| TASK_FIELDS.contains(&name));
    match fields().next().flatten() {
        _ if fields().all(is_task) => Mechanism::OwnThread,
        Some((_, "contextClassLoader")) => Mechanism::ContextLoader,
        Some((_, "inheritedAccessControlContext")) => Mechanism::AccessContext,
        Some((class, name)) if *class.name != *THREAD || TASK_FIELDS.contains(&name) => {
            Mechanism::ThreadTask
        }
        _ => Mechanism::ThreadField,
    }
}

pub fn merge(cx: &Context, roster: &Roster, pins: Vec<RawPin>) -> Vec<RawPin> {
    let mut by_thread: BTreeMap<Node, Vec<RawPin>> = BTreeMap::new();
    let mut others = Vec::new();
    let thread_of = |pin: &RawPin| match cx.anchor(pin.path.links[0])? {
        // Past an object of the host, the path is about that object and not about the thread.
        Anchor::Thread(thread) => {
            pin.path.links[1..].iter().all(|&link| cx.is_jdk_link(link)).then_some(thread)
        }
        _ => None,
    };
    for (thread, pin) in pins.par_iter().map(thread_of).collect::<Vec<_>>().into_iter().zip(pins) {
        thread.map_or(&mut others, |thread| by_thread.entry(thread).or_default()).push(pin);
    }
    let mut threads: BTreeMap<Node, RawPin> = by_thread
        .into_iter()
        .filter_map(|(thread, pins)| {
            Some((thread, one_pin(cx, roster, thread, pins, &mut others)?))
        })
        .collect();
    let ends =
        |own: &RawPin| matches!(own.mechanism, Mechanism::OwnThread | Mechanism::OwnExecutor);
    let some_end = threads.values().any(ends);
    // A thread that has to end takes its thread-locals and its pool's queue with it.
    others.retain_mut(|pin| {
        let anchor = some_end.then(|| cx.anchor(pin.path.links[0])).flatten();
        let Some(Anchor::ThreadLocal(thread) | Anchor::Thread(thread)) = anchor else {
            return true;
        };
        let own = threads.get_mut(&thread).filter(|own| ends(own));
        own.map(|own| absorb(own, pin)).is_none()
    });
    threads.into_values().chain(others).collect()
}

fn absorb(pin: &mut RawPin, other: &mut RawPin) {
    pin.cuts.append(&mut other.cuts);
    pin.also.push(std::mem::take(&mut other.path));
}

/// What the thread only leads to, such as a second task in a shared timer, is left in `apart`.
fn one_pin(
    cx: &Context,
    roster: &Roster,
    thread: Node,
    pins: Vec<RawPin>,
    apart: &mut Vec<RawPin>,
) -> Option<RawPin> {
    let is_of_pool = |pin: &RawPin| {
        matches!(
            pin.mechanism,
            Mechanism::ContextLoader | Mechanism::AccessContext | Mechanism::ThreadTask
        )
    };
    let is_own_pool = pins.iter().any(is_of_pool) && is_executor_of_app(cx, roster, thread);
    let order = |pin: &RawPin| {
        let leads_to_instance = pin.path.target().is_some_and(|target| is_instance(cx, target));
        let rank = match pin.mechanism {
            // What a pool's thread is doing at the moment is no part of the cause.
            Mechanism::ContextLoader if is_own_pool => 0,
            Mechanism::AccessContext if is_own_pool => 1,
            Mechanism::ThreadTask if is_own_pool => 2,
            Mechanism::OwnThread => 2,
            Mechanism::RunningCode => 3,
            Mechanism::ThreadTask if leads_to_instance => 4,
            Mechanism::ContextLoader => 5,
            Mechanism::AccessContext => 6,
            Mechanism::StackLocal | Mechanism::StackObject => 8,
            _ => 7,
        };
        // The outermost frame is where the thread came into the app, wherever it is now.
        let depth = match pin.path.links[0].source {
            Source::Root(root) => cx.heap.roots[root as usize].depth,
            Source::Field(..) => None,
        };
        (rank, Reverse(depth), pin.path.target().map(|target| super::target_order(cx, target)))
    };
    let mut pins = pins.into_iter().sorted_by_cached_key(order);
    let mut main = pins.next()?;
    for mut other in pins {
        if other.release == 0 { absorb(&mut main, &mut other) } else { apart.push(other) }
    }
    if is_own_pool {
        main.mechanism = Mechanism::OwnExecutor;
    }
    Some(main)
}

fn is_wrapper(object: Object) -> bool {
    object.class().name.starts_with("java.util.concurrent.Executors$")
}

/// The executor that a thread works for, if any, and the JDK's wrappers around it.
pub fn executor_and_wrappers(cx: &Context, thread: Node) -> Vec<Node> {
    let executor = executor_of(cx.heap.object(thread)).map(|executor| vec![executor.node]);
    let wrappers = |layer: &Vec<Node>| {
        let referrers = layer.iter().flat_map(|&node| cx.referrers(node)).copied();
        Some(referrers.filter(|&node| is_wrapper(cx.heap.object(node))).collect())
    };
    std::iter::successors(executor, wrappers).take(DEEPEST_WRAPPING).flatten().collect()
}

/// Whether the thread works for an executor that only stale code, or no code, can shut down.
fn is_executor_of_app(cx: &Context, roster: &Roster, thread: Node) -> bool {
    let executor = executor_and_wrappers(cx, thread);
    let is_no_owner = |holder: Object| {
        roster.territories.of(&holder.entry()).is_some()
            || is_wrapper(holder)
            || holder.class().strength.is_some()
            || (holder.class().name.starts_with("java.util.concurrent.")
                && cx.roles.of(holder.node) == Role::Plain)
    };
    !executor.is_empty()
        && executor
            .iter()
            .flat_map(|&node| cx.referrers(node))
            .all(|&node| is_no_owner(cx.heap.object(node)))
}
