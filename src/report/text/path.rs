//! A path drawn as a tree, one step a line.

use super::page::{BAD, FAINT, PLAIN, Page, count, number};
use crate::analysis::Step;
use itertools::Itertools;
use std::io;

/// Of a longer path, the ends and the link to release are shown.
const MOST_STEPS: usize = 9;
const STEPS_AT_EACH_END: usize = 3;

impl Page<'_> {
    /// `after_first` follows the first step. `end` is the last line, and the note beside it.
    pub fn path(
        &mut self,
        indent: usize,
        path: &[Step],
        after_first: &str,
        end: (String, &str),
    ) -> io::Result<()> {
        let all = self.1.all;
        let is_shown = |index: usize, step: &Step| {
            path.len() <= MOST_STEPS
                || all
                || step.release
                || index < STEPS_AT_EACH_END
                || path.len() - index <= STEPS_AT_EACH_END
        };
        let mut lines = Vec::new();
        for (shown, steps) in
            &path.iter().enumerate().chunk_by(|&(index, step)| is_shown(index, step))
        {
            let steps = steps.map(|(_, step)| step);
            if shown {
                lines.extend(steps.map(|step| {
                    (spell(step), (BAD, if step.release { "← release this" } else { "" }))
                }));
            } else {
                lines.push((
                    format!("… {}", count(steps.map(|step| step.repeat).sum(), "more step")),
                    (PLAIN, ""),
                ));
            }
        }
        if let Some((first, _)) = lines.first_mut() {
            *first += after_first;
            lines.push((end.0, (FAINT, end.1)));
        }
        lines.into_iter().enumerate().try_for_each(|(depth, (text, note))| {
            let branch = if depth == 0 {
                String::new()
            } else {
                format!("{}└─ ", "   ".repeat(depth - 1))
            };
            self.line((PLAIN, &format!("{:indent$}{branch}{text}", "")), note)
        })
    }

    /// Ends with the class and id of the object that the path leads to.
    pub fn path_to_object(
        &mut self,
        indent: usize,
        path: &[Step],
        after_first: &str,
    ) -> io::Result<()> {
        path.last().map_or(Ok(()), |last| {
            self.path(indent, path, after_first, (last.class.clone(), &last.id))
        })
    }
}

pub fn spell(step: &Step) -> String {
    match step.repeat {
        1 => step.via.clone(),
        repeat if step.via == "…" => format!("… {}", count(repeat, "more step")),
        repeat => format!("{} × {}", step.via, number(repeat)),
    }
}
