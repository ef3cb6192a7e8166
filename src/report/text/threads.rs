//! Threads as text. Those that are alike are shown once.

use super::page::{BAD, FAINT, PLAIN, Page, STRONG, TextOptions, WARNING, bytes, count, number};
use crate::analysis::contents::ThreadView;
use crate::report::ThreadReport;
use itertools::Itertools;
use std::cmp::Reverse;
use std::io::{self, Write};

const MOST_GROUPS: usize = 20;
const MOST_FRAMES: usize = 12;
const MOST_LOCALS: usize = 5;

impl ThreadReport {
    /// Writes the report for a terminal, with ANSI colours.
    pub fn write_text(&self, out: &mut dyn Write, options: TextOptions) -> io::Result<()> {
        let page = &mut Page(out, options);
        page.damage(self.dump.damage.as_ref())?;
        let retained = |threads: &[&ThreadView]| {
            threads.iter().map(|thread| thread.retained_bytes).sum::<u64>()
        };
        let virtual_threads = self.threads.iter().filter(|thread| thread.is_virtual).count();
        let headline = format!(
            "{} and {}, retaining {}.",
            count(self.threads.len() - virtual_threads, "platform thread"),
            count(virtual_threads, "virtual thread"),
            bytes(retained(&self.threads.iter().collect_vec())),
        );
        page.paragraph(STRONG, [0, 0], &headline)?;
        let groups = self.threads.iter().into_group_map_by(|it| {
            let locals = it.thread_locals.iter().map(|local| &local.key).sorted().collect_vec();
            let name = it.name.replace(|c: char| c.is_ascii_digit(), "");
            (options.all.then_some(&it.id), name, &it.state, &it.context_loader, &it.stack, locals)
        });
        let groups = groups
            .into_values()
            .sorted_by_cached_key(|it| (!it[0].out_of_memory, Reverse(retained(it)), &it[0].id))
            .collect_vec();
        for group in groups.iter().take(page.most(MOST_GROUPS)) {
            let (first, total) = (group[0], bytes(retained(group)));
            let (others, size) = match group.len() {
                1 => (String::new(), total),
                len => (
                    format!(" and {} more", number(len - 1)),
                    format!("{total}, this one {}", bytes(first.retained_bytes)),
                ),
            };
            page.blank()?;
            page.line((STRONG, &format!("\"{}\"{others}", first.name)), (FAINT, &size))?;
            first.write(page)?;
        }
        page.rest(groups.len(), MOST_GROUPS)?;
        page.notes(&self.dump.notes)
    }
}

impl ThreadView {
    fn write(&self, page: &mut Page) -> io::Result<()> {
        let kind = if self.is_virtual {
            ", virtual"
        } else if self.daemon {
            ", daemon"
        } else {
            ""
        };
        let loader = self
            .context_loader
            .as_ref()
            .map_or(String::new(), |loader| format!(", context loader {loader}"));
        let (style, stale) =
            if self.context_loader_is_stale { (WARNING, " (stale)") } else { (PLAIN, "") };
        page.paragraph(
            style,
            [3, 5],
            &format!("{}, {}{kind}{loader}{stale}", self.id, self.state),
        )?;
        if self.out_of_memory {
            page.paragraph(BAD, [3, 3], "It ran out of memory.")?;
        }
        for local in self.thread_locals.iter().take(page.most(MOST_LOCALS)) {
            let note = format!("{}, {}", bytes(local.retained_bytes), local.id);
            page.line(
                (PLAIN, &format!("   threadLocals[{}]: {}", local.key, local.class)),
                (FAINT, &note),
            )?;
        }
        page.rest(self.thread_locals.len(), MOST_LOCALS)?;
        let mut frames = self.stack.iter().take(page.most(MOST_FRAMES));
        frames.try_for_each(|frame| page.line((FAINT, &format!("   at {frame}")), (PLAIN, "")))?;
        page.rest(self.stack.len(), MOST_FRAMES)
    }
}
