//! A finding as a few lines: its title, its path drawn as a tree, and its fix.

use super::page::{ACTION, FAINT, PLAIN, Page, STRONG, count, number, ranges, some_of};
use crate::analysis::{Evidence, LoaderReport, Pin, Verdict};
use crate::causes::Kind;
use crate::report::LeakReport;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::io;

const MOST_NAMED: usize = 3;

/// Findings that differ only in their target, which a reader takes as one.
pub struct Block<'a> {
    pub verdict: Verdict,
    pub evidence: Evidence,
    /// The baseline's reason.
    accepted: Option<&'a String>,
    /// Never empty.
    pins: Vec<(&'a LoaderReport, &'a Pin)>,
}

/// In the order of the findings, and one for each unless `merges`.
pub fn blocks(report: &LeakReport, merges: bool) -> Vec<Block<'_>> {
    let pins =
        report.loaders.iter().flat_map(|loader| loader.pins.iter().map(move |pin| (loader, pin)));
    let mut by_fingerprint =
        pins.into_group_map_by_with_hasher(|(_, pin)| &pin.fingerprint, FxBuildHasher);
    let (mut blocks, mut positions) = (Vec::<Block>::new(), FxHashMap::default());
    for finding in &report.findings {
        let Some(mut pins) = by_fingerprint.remove(&finding.fingerprint) else { continue };
        pins.sort_by_key(|(loader, pin)| (loader.verdict, pin.held_by.is_some(), pin.evidence));
        let pin = pins[0].1;
        // Each thread is stopped by itself, but one collection is cleaned in one place.
        let alone = (pin.kind == Kind::RunningThread || !merges).then_some(&pin.fingerprint);
        let position = *positions
            .entry((
                finding.verdict,
                finding.evidence,
                &pin.title,
                released(pin),
                alone,
                &finding.accepted,
            ))
            .or_insert(blocks.len());
        match blocks.get_mut(position) {
            Some(block) => block.pins.extend(pins),
            None => blocks.push(Block {
                verdict: finding.verdict,
                evidence: finding.evidence,
                accepted: finding.accepted.as_ref(),
                pins,
            }),
        }
    }
    blocks
}

/// The steps up to the one to release.
fn released(pin: &Pin) -> Vec<&String> {
    pin.path.iter().take_while_inclusive(|step| !step.release).map(|step| &step.via).collect()
}

fn apps<'a>(loaders: &[&'a LoaderReport]) -> impl Iterator<Item = &'a String> {
    loaders.iter().map(|loader| &loader.name).unique_with_hasher(FxBuildHasher)
}

/// Names some loaders briefly: `generations 1, 2`, `/shop generation 3`, `a, b and 7 more`.
pub fn which(loaders: &[&LoaderReport], app_is_known: bool) -> String {
    let apps = apps(loaders).take(MOST_NAMED + 1).collect_vec();
    match apps[..] {
        _ if !loaders.iter().map(|loader| &loader.dump).all_equal() => {
            count(loaders.len(), "loader")
        }
        [app] if loaders[0].generations > 1 => {
            let generations =
                loaders.iter().map(|loader| loader.generation).sorted().dedup().collect_vec();
            let app = if app_is_known { String::new() } else { format!("{app} ") };
            match ranges(&generations) {
                ranges if ranges.len() > 4 => {
                    format!("{app}{}", count(generations.len(), "generation"))
                }
                ranges => format!(
                    "{app}generation{} {}",
                    if generations.len() > 1 { "s" } else { "" },
                    ranges.join(", ")
                ),
            }
        }
        _ if apps.len() == loaders.len() && apps.len() <= MOST_NAMED => some_of(&apps, MOST_NAMED),
        _ => count(loaders.len(), "loader"),
    }
}

impl Block<'_> {
    /// Whether it goes by itself once the loaders that hold it do.
    pub fn is_secondary(&self) -> bool {
        self.pins.iter().all(|(_, pin)| pin.held_by.is_some())
    }

    /// The pin that stands for the block.
    pub fn pin(&self) -> &Pin {
        self.pins[0].1
    }

    pub fn loaders(&self) -> Vec<&LoaderReport> {
        self.pins
            .iter()
            .map(|(loader, _)| *loader)
            .unique_by_with_hasher(|&loader| std::ptr::from_ref(loader), FxBuildHasher)
            .collect()
    }

    /// Which loaders it holds, and how surely.
    pub fn scope(&self, app_is_known: bool) -> String {
        let evidence = match self.evidence {
            Evidence::Proven if self.verdict == Verdict::Soft => "soft",
            Evidence::Proven => "proven",
            Evidence::Inferred => "inferred",
            Evidence::Possible => "possible",
            Evidence::Unexplained => "unexplained",
        };
        format!(
            "{} · {evidence}{}",
            which(&self.loaders(), app_is_known),
            if self.accepted.is_some() { " · accepted" } else { "" }
        )
    }

    pub fn write(
        &self,
        page: &mut Page,
        report: &LeakReport,
        position: usize,
        app_is_known: bool,
    ) -> io::Result<()> {
        let pin = self.pin();
        let label = format!("{position}. ");
        let indent = label.len();
        let library = pin
            .library
            .as_ref()
            .filter(|library| *library != "JDK" && !pin.title.contains(*library));
        let title = format!(
            "{label}{}{}",
            pin.title,
            library.map_or(String::new(), |library| format!(" ({library})"))
        );
        page.line((STRONG, &title), (FAINT, &self.scope(app_is_known)))?;
        self.write_evidence(page, report, indent)?;
        if !pin.explanation.is_empty() {
            page.paragraph(PLAIN, [indent, indent + 5], &format!("Why: {}", pin.explanation))?;
        }
        page.paragraph(ACTION, [indent, indent + 5], &format!("Fix: {}", pin.fix))
    }

    /// The path, and what else there is to know of where the pins are.
    pub fn write_evidence(
        &self,
        page: &mut Page,
        report: &LeakReport,
        indent: usize,
    ) -> io::Result<()> {
        let (pin, loaders, all) = (self.pin(), self.loaders(), page.1.all);
        let holders =
            self.pins.iter().map(|(_, pin)| &pin.holder).unique_with_hasher(FxBuildHasher).skip(1);
        // A pool's threads are alike, so their number says enough.
        let (threads, holders) = if pin.holder.starts_with("thread \"") && !all {
            (holders.count(), Vec::new())
        } else {
            (0, holders.cloned().collect())
        };
        self.write_path(page, indent, threads)?;

        let mut detail = |style, text: String| page.paragraph(style, [indent, indent + 5], &text);
        let apps = apps(&loaders).collect_vec();
        let pins = || self.pins.iter().map(|&(_, pin)| pin);
        let targets = pins()
            .unique_by_with_hasher(|other| &other.fingerprint, FxBuildHasher)
            .map(|other| &other.target)
            .filter(|&target| *target != pin.target);
        let holding: FxHashSet<&String> =
            pins().filter(|_| self.is_secondary()).filter_map(|pin| pin.held_by.as_ref()).collect();
        let holding = report
            .loaders
            .iter()
            .filter(|loader| holding.contains(&loader.id) && loader.dump == loaders[0].dump)
            .collect_vec();
        let lists = [
            (
                "Loaders",
                if apps.len() > 1 && !which(&loaders, false).starts_with(apps[0]) {
                    apps.into_iter().cloned().collect()
                } else {
                    vec![]
                },
            ),
            ("Held from", if holding.is_empty() { vec![] } else { vec![which(&holding, false)] }),
            ("Also held by", holders),
            ("Dumps", loaders.iter().filter_map(|loader| loader.dump.clone()).unique().collect()),
            (
                "Accepted",
                self.accepted.filter(|reason| !reason.is_empty()).cloned().into_iter().collect(),
            ),
            ("Also at", self.other_paths()),
            ("Also holds", targets.unique().cloned().collect()),
            ("Also through", pin.also_through.clone()),
            ("Also reached from", if all { pin.also_from.clone() } else { vec![] }),
        ];
        for (label, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
            detail(
                FAINT,
                format!(
                    "{label}: {}",
                    some_of(
                        items,
                        if all {
                            usize::MAX
                        } else if *label == "Also holds" {
                            8
                        } else {
                            3
                        }
                    )
                ),
            )?;
        }
        Ok(())
    }

    /// The ways from the same holder, up to the link to release, that differ from the one shown.
    fn other_paths(&self) -> Vec<String> {
        let (loader, shown) = self.pins[0];
        let alike = self
            .pins
            .iter()
            .filter(|(other, pin)| std::ptr::eq(*other, loader) && pin.holder == shown.holder);
        let spelled = alike.map(|(_, pin)| {
            released(pin).iter().map(|via| via.trim_start_matches("static ")).join(" → ")
        });
        spelled.unique().skip(1).collect()
    }

    fn write_path(&self, page: &mut Page, indent: usize, more_threads: usize) -> io::Result<()> {
        let (loader, pin) = self.pins[0];
        // The first object of a linked structure has a shorter path than the rest, and so its own pin.
        let alike = self.pins.iter().filter(|(other, other_pin)| {
            std::ptr::eq(*other, loader)
                && (&other_pin.fingerprint, &other_pin.holder) == (&pin.fingerprint, &pin.holder)
        });
        let places = alike.map(|(_, pin)| pin.places).collect_vec();
        let places = if places.iter().any(|&it| it > 1) { places.iter().sum() } else { 1 };
        let threads = if more_threads > 0 {
            format!(" and {} more", number(more_threads))
        } else {
            String::new()
        };
        let more = match (pin.objects, places) {
            (_, places @ 2..) => format!(" (in {} such places)", number(places)),
            (objects @ 2.., _) => format!(" (1 of {} objects)", number(objects)),
            _ => String::new(),
        };
        page.path(
            indent,
            &pin.path,
            &threads,
            (format!("{}{more}", pin.target), pin.source.as_deref().unwrap_or("")),
        )
    }
}
