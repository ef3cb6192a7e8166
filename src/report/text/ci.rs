//! The leak report for CI systems, as JUnit XML and as Markdown. Both carry the text report's own
//! wording, with its colours taken out.

use super::findings;
use super::page::{TextOptions, escape, plain};
use crate::analysis::{Evidence, Verdict};
use crate::report::{Gate, LeakReport};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::io::{self, Write};

const MOST_IN_MARKDOWN: usize = 20;

/// Any ASCII punctuation may be escaped, and then starts no markup, link or mention.
fn inline(text: &str) -> String {
    escape(text)
        .chars()
        .flat_map(|c| "\\`*_[]<>&|#~!$@:".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

/// A fence longer than any run of backticks inside it.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", text.trim_end())
}

impl LeakReport {
    /// One test case for each finding, and one for the report as a whole. A finding that does not
    /// fail the [gate](LeakReport::gate) is a skipped test.
    pub fn write_junit(&self, out: &mut dyn Write, soft_fails: bool) -> io::Result<()> {
        let mut suite = TestSuite::new("class-loader leaks");
        let mut add = |name: String, status| {
            _ = suite.add_test_case(
                TestCase::new(escape(&name).as_ref(), status).set_classname("leakpin").clone(),
            )
        };
        let (_, headline) = self.headline(&findings::blocks(self, true));
        let is_undecided = self.dump.damage.is_some() || self.gate(soft_fails) == Gate::Undecided;
        let mut whole = if is_undecided {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        } else {
            TestCaseStatus::success()
        };
        whole.set_message(
            escape(
                &self
                    .dump
                    .damage
                    .as_ref()
                    .map_or(headline, |damage| format!("The dump is incomplete: {damage}.")),
            )
            .as_ref(),
        );
        add("the dump shows whether any loader leaks".into(), whole);
        for ((finding, block), position) in
            self.findings.iter().zip(findings::blocks(self, false)).zip(1..)
        {
            let (mut status, message) = match &finding.accepted {
                _ if finding.fails(soft_fails) => {
                    (TestCaseStatus::non_success(NonSuccessKind::Failure), finding.fix.clone())
                }
                Some(reason) => {
                    (TestCaseStatus::skipped(), format!("Accepted by the baseline. {reason}"))
                }
                None if finding.evidence == Evidence::Possible
                    || finding.verdict == Verdict::Unknown =>
                {
                    (TestCaseStatus::skipped(), "Only possible.".into())
                }
                None => (TestCaseStatus::skipped(), "Held only softly.".into()),
            };
            let details =
                plain(TextOptions::default(), |page| block.write(page, self, position, false))?;
            status.set_message(escape(message.trim_end()).as_ref()).set_description(details);
            add(format!("{}: {} [{}]", finding.title, finding.target, finding.fingerprint), status);
        }
        Report::new("leakpin").add_test_suite(suite).serialize(out).map_err(io::Error::other)
    }

    /// For a job summary or a ticket.
    pub fn write_markdown(&self, out: &mut dyn Write, options: TextOptions) -> io::Result<()> {
        let blocks = findings::blocks(self, true);
        writeln!(out, "## Class-loader leaks\n")?;
        self.dump.damage.iter().try_for_each(|damage| {
            writeln!(out, "**This dump is incomplete:** {}.\n", inline(damage))
        })?;
        writeln!(out, "**{}**", inline(&self.headline(&blocks).1))?;
        self.baseline_summary().iter().try_for_each(|line| writeln!(out, "\n{}", inline(line)))?;
        let most = if options.all { usize::MAX } else { MOST_IN_MARKDOWN };
        for (block, position) in blocks.iter().take(most).zip(1..) {
            let (pin, text) =
                (block.pin(), plain(options, |page| block.write_evidence(page, self, 0))?);
            writeln!(
                out,
                "\n### {position}. {}\n\n{}\n",
                inline(&pin.title),
                inline(&block.scope(false))
            )?;
            writeln!(
                out,
                "{}\n{}\n\n**Fix:** {}",
                code(&text),
                inline(&pin.explanation),
                inline(&pin.fix)
            )?;
        }
        if blocks.len() > most {
            writeln!(out, "\n{} more findings; `--all` shows them.", blocks.len() - most)?;
        }
        if let Some(run) = &self.run {
            writeln!(
                out,
                "\n### Cycles\n\n{}",
                code(&plain(options, |page| run.write_text(page))?).trim_end()
            )?;
        }
        write!(
            out,
            "\n### Loaders\n\n{}",
            code(plain(options, |page| self.write_loaders(page))?.trim_start_matches('\n'))
        )
    }
}
