//! The pin graph and the loader tree as small graphs, for DOT and for the HTML page.

use super::text::{blocks, bytes, count, escape, spell, which};
use super::{LeakReport, LoaderTree};
use crate::analysis::{Step, Verdict};
use itertools::Itertools;
use petgraph::dot::{Config, Dot};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::io::{self, Write};

const MOST_FINDINGS: usize = 30;
/// The loaders of a finding that holds more are drawn as one.
const MOST_LOADERS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Root,
    Holder,
    Target,
    Loader,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Spot {
    part: Part,
    label: String,
    note: String,
    verdict: Option<Verdict>,
}

/// An edge's weight says whether it is the link to cut.
pub struct Diagram(pub DiGraph<Spot, bool>);

impl LeakReport {
    /// Root, holder, the app's object, loader.
    pub(super) fn diagram(&self) -> Diagram {
        let (mut graph, mut known) =
            (DiGraph::new(), FxHashMap::<(Spot, usize), NodeIndex>::default());
        for (position, block) in blocks(self, true).iter().take(MOST_FINDINGS).enumerate() {
            // Only roots and loaders are shared between findings.
            let mut spot = |part, label: String, note: String, verdict| {
                let own = if matches!(part, Part::Root | Part::Loader) { 0 } else { position };
                let spot = Spot { part, label, note, verdict };
                *known.entry((spot.clone(), own)).or_insert_with(|| graph.add_node(spot))
            };
            let pin = block.pin();
            let released = pin.path.iter().find(|step| step.release).or(pin.path.last());
            let (root, kind) = match pin.path.first().map(|step| step.via.split_once(' ')) {
                _ if pin.held_by.is_some() => ("another stale loader", ""),
                Some(Some(("static", _))) => {
                    (pin.holder.rsplit_once('.').map_or("", |it| it.0), "class")
                }
                _ => (&*pin.holder, ""),
            };
            let brief = |step: &Step| {
                spell(step)
                    .trim_start_matches("static ")
                    .trim_start_matches(&format!("{root}."))
                    .into()
            };
            let chain = [
                spot(Part::Root, root.into(), kind.into(), None),
                spot(
                    Part::Holder,
                    released.map_or("unknown".into(), brief),
                    format!("{}. {}", position + 1, pin.title),
                    None,
                ),
                spot(
                    Part::Target,
                    pin.target.clone(),
                    pin.source.clone().unwrap_or_default(),
                    None,
                ),
            ];
            let loaders = block.loaders();
            let groups =
                loaders.chunks(if loaders.len() > MOST_LOADERS { loaders.len() } else { 1 });
            let ends = groups.map(|group| {
                let (retained, classes) = group
                    .iter()
                    .fold((0, 0), |sum, it| (sum.0 + it.retained_bytes, sum.1 + it.classes));
                let id =
                    group.iter().exactly_one().map_or(String::new(), |it| format!(", {}", it.id));
                spot(
                    Part::Loader,
                    which(group, false),
                    format!("{}, {}{id}", bytes(retained), count(classes, "class")),
                    Some(block.verdict),
                )
            });
            let edges = ends.map(|end| (chain[2], end, false)).collect_vec();
            for (from, to, is_cut) in
                [(chain[0], chain[1], false), (chain[1], chain[2], true)].into_iter().chain(edges)
            {
                graph.update_edge(from, to, is_cut);
            }
        }
        Diagram(graph)
    }

    /// The first 30 findings as a Graphviz graph, with the links to cut in red.
    pub fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
        self.diagram().write_dot(out, &self.headline(&blocks(self, true)).1)
    }
}

impl LoaderTree {
    /// The tree as a Graphviz graph, with edges from parents to children.
    pub fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
        let (mut graph, mut places) = (DiGraph::new(), FxHashMap::default());
        for loader in &self.loaders {
            let note = format!(
                "{}, {}, {}",
                loader.verdict,
                count(loader.classes, "class"),
                bytes(loader.retained_bytes)
            );
            let place = graph.add_node(Spot {
                part: Part::Loader,
                label: loader.name.clone(),
                note,
                verdict: Some(loader.verdict),
            });
            if let Some(&parent) = loader.parent.as_ref().and_then(|parent| places.get(parent)) {
                graph.add_edge(parent, place, false);
            }
            places.insert(&loader.id, place);
        }
        let partial = if self.dump.damage.is_some() { " (the dump is incomplete)" } else { "" };
        Diagram(graph).write_dot(out, &format!("Class loaders{partial}"))
    }
}

/// Graphviz reads backslashes and HTML entities inside quotes.
fn quoted(lines: &[&str]) -> String {
    let line =
        |text: &&str| escape(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.iter().filter(|text| !text.is_empty()).map(line).join("\\n"))
}

impl Diagram {
    fn write_dot(&self, out: &mut dyn Write, title: &str) -> io::Result<()> {
        let edge = |_, edge: petgraph::graph::EdgeReference<bool>| {
            if *edge.weight() { "label=\"cut\" color=red fontcolor=red penwidth=2 " } else { "" }
                .into()
        };
        let node = |_, (_, spot): (_, &Spot)| {
            let fill = match spot.verdict {
                Some(Verdict::Leaked) => "mistyrose",
                Some(Verdict::Live) => "honeydew",
                Some(_) => "lightyellow",
                None => "white",
            };
            format!("label={} fillcolor={fill} ", quoted(&[&spot.label, &spot.note]))
        };
        let config = [Config::NodeNoLabel, Config::EdgeNoLabel, Config::GraphContentOnly];
        writeln!(out, "digraph {{\n    label={} labelloc=t rankdir=LR", quoted(&[title]))?;
        writeln!(out, "    node [shape=box style=\"rounded,filled\" fontname=Helvetica]")?;
        writeln!(out, "{:?}}}", Dot::with_attr_getters(&self.0, &config, &edge, &node))
    }
}
