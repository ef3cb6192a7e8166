//! Decides each stale loader's fate, by looking for ever weaker holds on it: strong, soft, a
//! pending finalizer, and last the ones that a dump does not show.

use super::LeakOptions;
use super::collection::Collection;
use super::context::Context;
use super::link::Link;
use super::owners::{Owner, Owners};
use super::pins::chain::Chains;
use super::pins::{self, Evidence, Pins, RawPin, invisible};
use super::reach::{Follow, Reach};
use super::stale::{Roster, UnknownLoader};
use super::territory::Territory;
use crate::graph::Node;
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

/// What has become of a class loader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Stale and strongly held; or stale, without a path, and it survived a full collection.
    Leaked,
    /// Stale, and the dump cannot tell whether it is held.
    Unknown,
    /// Stale and held only softly: it lingers until memory runs short.
    Soft,
    /// Stale, and only waiting for a collection or a finalizer.
    Collectable,
    /// There is no evidence that it is stale.
    Live,
}

const AWAITS_FINALIZER: &str = "One of the app's objects is waiting to be finalized. If the loader is still there in a later dump, see what the Finalizer thread is stuck on.";
const GARBAGE: &str = "No path leads there, and no collection ran before this dump. Some pins leave no trace in a dump, so confirm with one taken without -all.";
const CUT_OFF: &str =
    "The part of the dump that could hold its pins is missing. Take the dump again.";
const UNCLEAR_COLLECTION: &str = "No path leads there, but the dump does not show that a full collection came first, so the loader may be garbage or be held by something that dumps leave out. Run `jcmd PID GC.run`, then dump again; under ZGC or Shenandoah, a loader that is still there after that is leaked.";
const MAYBE_CLASS_VALUE: &str = "The loader is leaked if the entry shown above belongs to a longer-lived class, which a dump does not record. Dump again after a full collection that clears soft references, as one for an OutOfMemoryError does.";

pub struct Judged {
    pub roster: Roster,
    /// By territory.
    pub fates: Vec<Fate>,
    pub shared_bytes: u64,
    pub collection: Option<Collection>,
}

pub struct Fate {
    pub verdict: Verdict,
    pub remark: Option<&'static str>,
    pub retained_bytes: u64,
    pub complete: bool,
    pub pins: Vec<RawPin>,
}

pub fn judge(cx: &Context, options: &LeakOptions) -> Result<Judged, UnknownLoader> {
    let mut roster = Roster::new(cx, options, &|_| false)?;
    if roster.territories.len() == 0 {
        return Ok(Judged { roster, fates: Vec::new(), shared_bytes: 0, collection: None });
    }
    let mut strong = Reach::from_roots(cx, &roster.territories);
    // A throwaway copy of an app, not yet collected, must not make the real one stale.
    let was_entered = strong.entered_territories(cx, &roster.territories);
    let is_garbage = |loader: usize| {
        let loader = cx.loaders.all[loader].object;
        let is_entered = |territory: Territory| was_entered[territory.index()];
        !strong.outside.contains(loader.node)
            && !roster.territories.of(&loader.entry()).is_some_and(is_entered)
    };
    if roster.successors.iter().any(|&loader| is_garbage(loader))
        && Collection::before(cx) != Collection::Full
    {
        roster = Roster::new(cx, options, &is_garbage)?;
        strong = Reach::from_roots(cx, &roster.territories);
    }
    cx.index_referrers();
    let (fates, shared_bytes, collection) = Judge { cx, roster: &roster, strong: &strong }.run();
    Ok(Judged { roster, fates, shared_bytes, collection })
}

struct Judge<'a> {
    cx: &'a Context<'a>,
    roster: &'a Roster,
    strong: &'a Reach,
}

fn either(a: &[bool], b: &[bool]) -> Vec<bool> {
    a.iter().zip(b).map(|(a, b)| a | b).collect()
}

impl Judge<'_> {
    fn run(&self) -> (Vec<Fate>, u64, Option<Collection>) {
        let (cx, territories) = (self.cx, &self.roster.territories);
        let strongly = self.strong.entered_territories(cx, territories);
        let strong_pins = self.pins(self.strong, |_, _| true);

        let owners = Owners::new(cx, territories, &self.strong.outside);
        owners.claim_from(territories.loaders.iter().copied().chain(self.strong.entered.iter()));
        let (soft, dying) = self.lingering(&owners, &strongly);
        let suspected = self.suspected(dying.as_ref().unwrap_or(self.strong));
        for reach in [&soft, &dying, &suspected].into_iter().flatten() {
            owners.claim_from(reach.entered.iter());
        }
        let mut tally = owners.tally();
        let chains = Chains::new(cx, territories, &owners, &tally.crossings);
        let entered = |reach: &Option<Reach>| {
            reach
                .as_ref()
                .map_or(strongly.clone(), |reach| reach.entered_territories(cx, territories))
        };
        let (softly, visibly) = (entered(&soft), chains.held_from(&entered(&dying)));

        let is_new = |link: Link| {
            link.from()
                .is_some_and(|from| !dying.as_ref().unwrap_or(self.strong).outside.contains(from))
        };
        let mut suspect_pins = self.pins_if(&suspected, |_, link| is_new(link));
        let is_likely = |pin: &RawPin| invisible::is_likely(cx, territories, pin);
        let likely =
            suspect_pins.iter().map(|found| found.pins.iter().any(is_likely)).collect_vec();

        // After a full collection, a loader with no visible holder has an invisible one.
        let collection = visibly.contains(&false).then(|| Collection::before(cx));
        let survived =
            visibly.iter().map(|&held| !held && collection == Some(Collection::Full)).collect_vec();
        let inferred =
            izip!(&survived, &likely).map(|(survived, likely)| survived & likely).collect_vec();
        let explained = chains.held_from(&inferred);
        let unexplained = chains.heads_among(
            &izip!(&survived, explained)
                .map(|(&survived, explained)| survived && !explained)
                .collect_vec(),
        );
        let pinned = either(&strongly, &either(&inferred, &unexplained));
        let (leaked, proven, held_softly) =
            (chains.held_from(&pinned), chains.held_from(&strongly), chains.held_from(&softly));
        let maybe_leaked = chains.held_from(&likely);

        let mut soft_pins = self.pins_if(&soft, |territory, _| !leaked[territory.index()]);
        let mut leak_chains = chains.pins(&pinned);
        let mut soft_chains = chains.pins(&either(&pinned, &softly));
        let is_damaged = cx.heap.facts.damage.is_some();
        let mut fates = Vec::new();
        for (index, strong_pins) in strong_pins.into_iter().enumerate() {
            let (verdict, remark) = match collection {
                _ if leaked[index] => (Verdict::Leaked, None),
                _ if is_damaged => (Verdict::Unknown, Some(CUT_OFF)),
                _ if maybe_leaked[index] => (Verdict::Unknown, Some(MAYBE_CLASS_VALUE)),
                _ if held_softly[index] => (Verdict::Soft, None),
                _ if visibly[index] => (Verdict::Collectable, Some(AWAITS_FINALIZER)),
                Some(Collection::None) => (Verdict::Collectable, Some(GARBAGE)),
                _ => (Verdict::Unknown, Some(UNCLEAR_COLLECTION)),
            };
            let (Pins { mut pins, has_gaps }, chained) = match verdict {
                Verdict::Soft => (std::mem::take(&mut soft_pins[index]), &mut soft_chains[index]),
                _ => (strong_pins, &mut leak_chains[index]),
            };
            let evidence = if verdict == Verdict::Soft || proven[index] {
                Evidence::Proven
            } else {
                Evidence::Inferred
            };
            pins.extend(chained.drain(..).map(|pin| RawPin { evidence, ..pin }));
            let evidence = if inferred[index] { Evidence::Inferred } else { Evidence::Possible };
            let suspects = suspect_pins[index]
                .pins
                .drain(..)
                .filter(|pin| unexplained[index] || is_likely(pin));
            pins.extend(suspects.map(|pin| RawPin { evidence, ..pin }));
            pins.extend(unexplained[index].then(invisible::unexplained));
            let complete = !has_gaps && !is_damaged;
            fates.push(Fate {
                verdict,
                remark,
                retained_bytes: tally.bytes[index],
                complete,
                pins,
            });
        }
        // What a leaked loader shares with one that is about to go is its own.
        if leaked.contains(&false) {
            let owners = Owners::new(cx, territories, &self.strong.outside);
            let is_leaked = |&node: &Node| {
                territories.of(&cx.heap.graph.entry(node)).is_some_and(|own| leaked[own.index()])
            };
            let unseen = suspected.iter().flat_map(|reach| reach.entered.iter());
            owners.claim_from(
                territories
                    .loaders
                    .iter()
                    .copied()
                    .chain(self.strong.entered.iter())
                    .chain(unseen)
                    .filter(is_leaked),
            );
            tally = owners.tally();
            leaked
                .iter()
                .positions(|&is| is)
                .for_each(|index| fates[index].retained_bytes = tally.bytes[index]);
        }
        (fates, tally.shared_bytes, collection)
    }

    fn pins(&self, reach: &Reach, wanted: impl Fn(Territory, Link) -> bool) -> Vec<Pins> {
        pins::find(
            self.cx,
            self.roster,
            reach,
            &reach.entries(self.cx, &self.roster.territories, wanted),
        )
    }

    fn pins_if(
        &self,
        reach: &Option<Reach>,
        wanted: impl Fn(Territory, Link) -> bool,
    ) -> Vec<Pins> {
        match reach {
            Some(reach) => self.pins(reach, wanted),
            None => self.roster.territories.all().map(|_| Pins::default()).collect(),
        }
    }

    /// The reach through soft references, and then through pending finalizers too. Neither is
    /// needed if the roots enter every territory.
    fn lingering(&self, owners: &Owners, strongly: &[bool]) -> (Option<Reach>, Option<Reach>) {
        if !strongly.contains(&false) {
            return (None, None);
        }
        let (cx, territories) = (self.cx, &self.roster.territories);
        let references = cx.heap.instances(|class| {
            class.strength.is_some_and(|strength| strength != crate::heap::Strength::Weak)
        });
        let reached = |reach: &Reach| {
            references.iter().copied().filter(|&node| reach.outside.contains(node)).collect_vec()
        };
        let is_in_leak = |&node: &Node| matches!(owners.of(&cx.heap.graph.entry(node)), Some(Owner::One(owner)) if strongly[owner.index()]);
        let assumed = references.iter().copied().filter(is_in_leak).collect_vec();
        let seeds = [reached(self.strong), assumed.clone()].concat();
        let soft =
            self.strong.clone().assuming(assumed).extended(cx, territories, seeds, Follow::Soft);
        let dying = soft.clone().extended(cx, territories, reached(&soft), Follow::Dying);
        (Some(soft), Some(dying))
    }

    fn suspected(&self, visible: &Reach) -> Option<Reach> {
        let suspects =
            Some(invisible::suspects(self.cx, visible)).filter(|suspects| !suspects.is_empty())?;
        Some(visible.clone().assuming(suspects.clone()).extended(
            self.cx,
            &self.roster.territories,
            suspects,
            Follow::Nothing,
        ))
    }
}
