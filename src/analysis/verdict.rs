//! Decides each stale loader's fate, by looking for ever weaker holds on it: strong, soft, a
//! pending finalizer, and last the ones that a dump does not show.

use super::collection::Collection;
use super::context::Context;
use super::link::Link;
use super::owners::{Owner, Owners};
use super::pins::chain::Chains;
use super::pins::{self, Evidence, Pins, RawPin, invisible};
use super::reach::{Follow, Reach};
use super::stale::Roster;
use super::territory::Territory;
use super::{LeakError, LeakOptions};
use crate::graph::Node;
use crate::heap::{LEAKS_PER_OBJECT, Strength, with_later};
use crate::hprof::ReadError;
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

/// What has become of a class loader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// About what a stale loader takes before its pins are worded.
const BYTES_PER_TERRITORY: usize = 700;
/// About what it takes to list the links to one object of a territory.
const BYTES_PER_TARGET: usize = 70;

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

pub fn judge(cx: &Context, options: &LeakOptions) -> Result<Judged, LeakError> {
    let mut roster = Roster::new(cx, options, &|_| false)?;
    if roster.territories.len() == 0 {
        return Ok(Judged { roster, fates: Vec::new(), shared_bytes: 0, collection: None });
    }
    let stale = roster.territories.len();
    let room =
        cx.budget.reserve(cx.heap.graph.len() * LEAKS_PER_OBJECT + stale * BYTES_PER_TERRITORY);
    room.map_err(|error| with_later(error, stale * super::BYTES_PER_PIN))?;
    let (mut strong, _) =
        rayon::join(|| Reach::from_roots(cx, &roster.territories), || cx.index_referrers());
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
    let (fates, shared_bytes, collection) = Judge { cx, roster: &roster, strong: &strong }.run()?;
    Ok(Judged { roster, fates, shared_bytes, collection })
}

struct Judge<'a> {
    cx: &'a Context<'a>,
    roster: &'a Roster,
    strong: &'a Reach,
}

/// How each territory is held, directly or through other territories.
struct Holds {
    /// The objects of territories that are held for good, and that are held softly.
    pinned: Vec<Node>,
    softly_entered: Vec<Node>,
    proven: Vec<bool>,
    leaked: Vec<bool>,
    /// A suspect is taken to be its pin, as nothing else explains it.
    inferred: Vec<bool>,
    unexplained: Vec<bool>,
    suspected: Vec<bool>,
    soft: Vec<bool>,
    visible: Vec<bool>,
    collection: Option<Collection>,
}

impl Holds {
    fn verdict(&self, territory: usize, is_damaged: bool) -> (Verdict, Option<&'static str>) {
        match self.collection {
            _ if self.leaked[territory] => (Verdict::Leaked, None),
            _ if is_damaged => (Verdict::Unknown, Some(CUT_OFF)),
            _ if self.suspected[territory] => (Verdict::Unknown, Some(MAYBE_CLASS_VALUE)),
            _ if self.soft[territory] => (Verdict::Soft, None),
            _ if self.visible[territory] => (Verdict::Collectable, Some(AWAITS_FINALIZER)),
            Some(Collection::None) => (Verdict::Collectable, Some(GARBAGE)),
            _ => (Verdict::Unknown, Some(UNCLEAR_COLLECTION)),
        }
    }
}

fn with_evidence(
    pins: impl IntoIterator<Item = RawPin>,
    evidence: Evidence,
) -> impl Iterator<Item = RawPin> {
    pins.into_iter().map(move |pin| RawPin { evidence, ..pin })
}

impl Judge<'_> {
    fn run(&self) -> Result<(Vec<Fate>, u64, Option<Collection>), ReadError> {
        let (cx, territories) = (self.cx, &self.roster.territories);
        let strong_pins = self.pins(self.strong, |_, _| true)?;

        let owners = Owners::new(cx, territories, &self.strong.outside);
        owners.claim_from(territories.loaders.iter().copied().chain(self.strong.entered.iter()));
        let (soft, dying) = self.lingering(&owners);
        let visible = dying.as_ref().unwrap_or(self.strong);
        let suspected = self.suspected(visible);
        owners.claim_from(suspected.as_ref().unwrap_or(visible).entered.iter());
        let mut tally = owners.tally();
        let chains = Chains::new(cx, territories, &self.strong.outside, &owners, &tally.crossings);
        drop(owners);

        let is_unseen =
            |_, link: Link| link.from().is_some_and(|from| !visible.outside.contains(from));
        let suspect_pins = self.pins_if(&suspected, is_unseen)?;
        let holds =
            self.holds(&chains, soft.as_ref().unwrap_or(self.strong), visible, &suspect_pins);
        let soft_pins = self.pins_if(&soft, |territory, _| !holds.leaked[territory.index()])?;
        let is_soft = izip!(&holds.soft, &holds.leaked).any(|(&soft, &leaked)| soft && !leaked);
        let soft_chains = chains.pins(if is_soft { &holds.softly_entered } else { &[] });

        let is_damaged = cx.heap.facts.damage.is_some();
        let all_pins =
            izip!(strong_pins, chains.pins(&holds.pinned), soft_pins, soft_chains, suspect_pins);
        let fate = |(index, (strong, strong_chain, soft, soft_chain, suspects)): (
            usize,
            (_, _, _, _, Pins),
        )| {
            let (verdict, remark) = holds.verdict(index, is_damaged);
            let (Pins { mut pins, has_gaps }, chain) =
                if verdict == Verdict::Soft { (soft, soft_chain) } else { (strong, strong_chain) };
            let is_proven = verdict == Verdict::Soft || holds.proven[index];
            pins.extend(with_evidence(
                chain,
                if is_proven { Evidence::Proven } else { Evidence::Inferred },
            ));
            let suspects = suspects.pins.into_iter().filter(|pin| {
                holds.unexplained[index] || invisible::is_likely(cx, territories, pin)
            });
            pins.extend(with_evidence(
                suspects,
                if holds.inferred[index] { Evidence::Inferred } else { Evidence::Possible },
            ));
            pins.extend(holds.unexplained[index].then(invisible::unexplained));
            Fate {
                verdict,
                remark,
                retained_bytes: tally.bytes[index],
                complete: !has_gaps && !is_damaged,
                pins,
            }
        };
        let mut fates = all_pins.enumerate().map(fate).collect_vec();
        // What a leaked loader shares with one that is about to go is its own.
        if holds.leaked.contains(&false) {
            let owners = Owners::new(cx, territories, &self.strong.outside);
            owners.claim_from(holds.pinned.iter().copied());
            tally = owners.tally();
            holds
                .leaked
                .iter()
                .positions(|&is| is)
                .for_each(|index| fates[index].retained_bytes = tally.bytes[index]);
        }
        Ok((fates, tally.shared_bytes, holds.collection))
    }

    fn holds(
        &self,
        chains: &Chains,
        soft: &Reach,
        visible: &Reach,
        suspect_pins: &[Pins],
    ) -> Holds {
        let (cx, territories) = (self.cx, &self.roster.territories);
        let entered = |reach: &Reach| reach.entered.iter().collect_vec();
        let likely = |pins: &Pins| {
            let likely = pins.pins.iter().filter(|pin| invisible::is_likely(cx, territories, pin));
            likely.filter_map(|pin| pin.path.target()).collect_vec()
        };
        let suspects = suspect_pins.iter().map(likely).collect_vec();
        let visible = chains.held_from(&entered(visible));

        // After a full collection, a loader with no visible holder has an invisible one.
        let collection = visible.contains(&false).then(|| Collection::before(cx));
        let survived =
            visible.iter().map(|&held| !held && collection == Some(Collection::Full)).collect_vec();
        let inferred = izip!(&survived, &suspects)
            .map(|(&survived, suspects)| survived && !suspects.is_empty())
            .collect_vec();
        let mut pinned = entered(self.strong);
        let proven = chains.held_from(&pinned);
        pinned.extend(inferred.iter().positions(|&is| is).flat_map(|index| &suspects[index]));
        let mysteries = izip!(survived, chains.held_from(&pinned))
            .map(|(survived, explained)| survived && !explained);
        let unexplained = chains.heads_among(&mysteries.collect_vec());
        pinned
            .extend(unexplained.iter().positions(|&is| is).map(|index| territories.loaders[index]));

        let softly_entered = entered(soft);
        Holds {
            leaked: chains.held_from(&pinned),
            suspected: chains.held_from(&suspects.concat()),
            soft: chains.held_from(&softly_entered),
            pinned,
            softly_entered,
            proven,
            inferred,
            unexplained,
            visible,
            collection,
        }
    }

    fn pins(
        &self,
        reach: &Reach,
        wanted: impl Fn(Territory, Link) -> bool + Sync,
    ) -> Result<Vec<Pins>, ReadError> {
        self.cx.budget.check(reach.entered.len() * BYTES_PER_TARGET)?;
        pins::find(
            self.cx,
            self.roster,
            reach,
            reach.entries(self.cx, &self.roster.territories, wanted),
        )
    }

    fn pins_if(
        &self,
        reach: &Option<Reach>,
        wanted: impl Fn(Territory, Link) -> bool + Sync,
    ) -> Result<Vec<Pins>, ReadError> {
        match reach {
            Some(reach) => self.pins(reach, wanted),
            None => Ok(self.roster.territories.all().map(|_| Pins::default()).collect()),
        }
    }

    /// The reach through soft references, and then through pending finalizers too. Neither is
    /// needed if the roots enter every territory.
    fn lingering(&self, owners: &Owners) -> (Option<Reach>, Option<Reach>) {
        let (cx, territories) = (self.cx, &self.roster.territories);
        let strongly = self.strong.entered_territories(cx, territories);
        if !strongly.contains(&false) {
            return (None, None);
        }
        let references = cx
            .heap
            .instances(|class| class.strength.is_some_and(|strength| strength != Strength::Weak));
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
