//! The summary as text: what went wrong and the suspects on one screen, then where the bytes are.

use super::findings::blocks;
use super::page::{
    BAD, FAINT, GOOD, PLAIN, Page, STRONG, TextOptions, WARNING, bytes, count, is_jdk_name, number,
};
use crate::analysis::contents::{Runaway, Suspect};
use crate::report::Summary;
use crate::report::grid::thousandths;
use anstyle::Style;
use std::io::{self, Write};

const MOST_SUSPECTS: usize = 5;
const MOST_ROWS: [usize; 3] = [10, 5, 5];

impl Summary {
    /// Writes the report for a terminal, with ANSI colours.
    pub fn write_text(&self, out: &mut dyn Write, options: TextOptions) -> io::Result<()> {
        let page = &mut Page(out, options);
        page.damage(self.dump.damage.as_ref())?;
        page.paragraph(STRONG, [0, 0], &self.size())?;
        self.alarms().iter().try_for_each(|(style, text)| page.paragraph(*style, [0, 2], text))?;
        for (suspect, position) in self.suspects.iter().take(page.most(MOST_SUSPECTS)).zip(1..) {
            let (title, scope) = self.suspect_title(suspect);
            page.blank()?;
            page.line((STRONG, &format!("{position}. {title}")), (FAINT, &scope))?;
            suspect.write_details(page, 3)?;
        }
        page.rest(self.suspects.len(), MOST_SUSPECTS)?;
        let unreachable = self.unreachable_grid().into_iter().zip([MOST_ROWS[1]]);
        for (grid, most) in unreachable.chain(self.consumer_grids().into_iter().zip(MOST_ROWS)) {
            page.heading(grid.title)?;
            page.grid(&grid, most)?;
        }
        for (grid, total) in self.waste_grids() {
            page.heading(&format!("{} waste {}", grid.title, bytes(total)))?;
            page.grid(&grid, MOST_ROWS[0])?;
        }
        page.notes(&self.dump.notes)
    }

    pub(in crate::report) fn size(&self) -> String {
        format!(
            "{}{} in {}: {} reachable, {} unreachable.",
            self.dump
                .java_version
                .as_ref()
                .map_or(String::new(), |version| format!("Java {version}, ")),
            bytes(self.reachable_bytes + self.unreachable_bytes),
            count(self.dump.objects, "object"),
            bytes(self.reachable_bytes),
            bytes(self.unreachable_bytes),
        )
    }

    pub(in crate::report) fn alarms(&self) -> Vec<(Style, String)> {
        let thread = self.out_of_memory.iter().map(|thread| {
            let frames = thread.stack.get(1..).unwrap_or_default();
            let place = frames.iter().find(|frame| !is_jdk_name(frame)).or(frames.first());
            let place = place.map_or(String::new(), |frame| format!(" in {frame}"));
            (BAD, format!("Thread \"{}\" ran out of memory{place}.", thread.name))
        });
        let (style, mut leaks) = self.leaks.headline(&blocks(&self.leaks, true));
        if style != GOOD {
            leaks = leaks
                .replace("these ", "")
                .replace("this pin", "1 pin")
                .replace(" than those below", "")
                + " See `leakpin leaks`.";
        }
        let no_suspect = self.suspects.is_empty().then(|| match self.dump.damage {
            Some(_) => (WARNING, "No suspect in the part that was read. Objects whose holders are in the lost part count as unreachable.".into()),
None if self.is_mostly_unreachable() => (WARNING, format!("No suspect, but most of the heap is unreachable: {}.", unreachable_cause(self.threads_without_stacks))),
            None if self.out_of_memory.is_some() => {
                (WARNING, "No one holder has much of the heap. The heap may be too small, or Metaspace or one huge allocation failed.".into())
            }
            None => (GOOD, "No suspect: no one holder has both a tenth of the heap and 8 MiB.".into()),
        });
        thread
            .chain([(style, leaks)])
            .chain(self.runaway_classes.iter().map(Runaway::alarm))
            .chain(no_suspect)
            .collect()
    }

    pub(in crate::report) fn suspect_title(&self, suspect: &Suspect) -> (String, String) {
        let class = suspect.class.rsplit('.').next().unwrap_or_default();
        let share = (thousandths(suspect.retained_bytes, self.reachable_bytes) + 5) / 10;
        let others = match suspect.other_instances {
            0 => String::new(),
            others => format!(" and {}", count(others as usize, "other object")),
        };
        let title = format!(
            "{} holds {} {class}{others}, {share}% of the heap",
            suspect.holder,
            number(suspect.instances as usize)
        );
        (title, bytes(suspect.retained_bytes))
    }
}

pub fn unreachable_cause(threads_without_stacks: usize) -> String {
    match threads_without_stacks {
        0 => "garbage, or what soft and weak references keep".into(),
        threads => format!(
            "the dump omits the variables of {}, which JDK 25 would show",
            count(threads, "parked virtual thread")
        ),
    }
}

impl Suspect {
    pub(in crate::report) fn write_details(
        &self,
        page: &mut Page,
        indent: usize,
    ) -> io::Result<()> {
        page.path_to_object(indent, &self.path, "")?;
        let lists = [
            ("Mostly through", self.mostly.join(" → ")),
            ("Also held by", self.also_held_by.join(", ")),
            ("Why", self.remark.clone().unwrap_or_default()),
        ];
        let mut lists = lists.iter().filter(|list| !list.1.is_empty());
        lists.try_for_each(|(label, text)| {
            page.paragraph(PLAIN, [indent, indent + 5], &format!("{label}: {text}"))
        })
    }
}

impl Runaway {
    pub(super) fn alarm(&self) -> (Style, String) {
        let loaders = match self.defining_loaders {
            1 => format!("The live loader {}", self.loader),
            many => format!("{} live loaders, such as {},", number(many), self.loader),
        };
        let (classes, example) = (number(self.classes), &self.example);
        (
            BAD,
            format!(
                "{loaders} defined {classes} classes like {example}. Generating classes without end fills Metaspace: make each once, and keep it."
            ),
        )
    }
}
