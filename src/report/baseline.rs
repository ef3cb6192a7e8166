//! Accepted findings, in a small file that is meant to be reviewed and kept with the code.

use super::{Finding, LeakReport};
use crate::analysis::Evidence;
use crate::source::{Source, SourceError};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::path::Path;
use toml::Spanned;

/// Findings that do not fail a check.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    entries: Vec<Accepted>,
}

/// One entry of a baseline. Only its fingerprint is compared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Accepted {
    /// The finding's fingerprint.
    pub fingerprint: String,
    /// What the finding was, for the reader.
    #[serde(default)]
    pub finding: String,
    /// Why it is accepted.
    #[serde(default)]
    pub reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineFile {
    #[serde(rename = "schema")]
    _schema: u32,
    #[serde(default)]
    accepted: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    fingerprint: Spanned<String>,
    #[serde(default)]
    finding: String,
    #[serde(default)]
    reason: String,
}

impl Baseline {
    /// Reads a baseline file.
    pub fn open(path: impl AsRef<Path>) -> Result<Baseline, SourceError> {
        let source = Source::read(path.as_ref())?;
        let check = |Entry { fingerprint, finding, reason }| match fingerprint
            .get_ref()
            .trim()
            .to_lowercase()
        {
            text if text.len() == 16 && text.chars().all(|c| c.is_ascii_hexdigit()) => {
                Ok(Accepted { fingerprint: text, finding, reason })
            }
            _ => Err(source.error(fingerprint.span(), "a fingerprint is 16 hexadecimal digits")),
        };
        Ok(Baseline {
            entries: source
                .parse::<BaselineFile>()?
                .accepted
                .into_iter()
                .map(check)
                .try_collect()?,
        })
    }

    fn entry(&self, fingerprint: &str) -> Option<&Accepted> {
        self.entries.iter().find(|entry| entry.fingerprint == fingerprint)
    }

    /// A baseline of the report's findings, with the reasons that this one has for them. An entry
    /// that no longer occurs is kept only if someone has given it a reason.
    pub fn updated(&self, report: &LeakReport) -> Baseline {
        let accept = |finding: &Finding| Accepted {
            fingerprint: finding.fingerprint.clone(),
            finding: format!(
                "{}: {} holds {}",
                finding.title,
                finding.holder.replace('"', "'"),
                finding.target
            ),
            reason: self
                .entry(&finding.fingerprint)
                .map(|entry| entry.reason.clone())
                .unwrap_or_default(),
        };
        let current = report
            .findings
            .iter()
            .filter(|finding| finding.evidence != Evidence::Possible)
            .map(accept);
        let explained = self.entries.iter().filter(|entry| !entry.reason.is_empty()).cloned();
        let entries = current.chain(explained).unique_by(|entry| entry.fingerprint.clone());
        Baseline { entries: entries.sorted_by(|a, b| a.fingerprint.cmp(&b.fingerprint)).collect() }
    }

    /// The text of its file.
    pub fn to_toml(&self) -> String {
        let entry = |entry: &Accepted| {
            let [fingerprint, finding, reason] =
                [&*entry.fingerprint, &super::escape(&entry.finding), &entry.reason]
                    .map(toml::Value::from);
            format!(
                "\n[[accepted]]\nfingerprint = {fingerprint}\nfinding = {finding}\nreason = {reason}\n"
            )
        };
        format!(
            "# Class-loader leaks that `leakpin --baseline` lets pass.\nschema = 1\n{}",
            self.entries.iter().map(entry).join("")
        )
    }
}

impl LeakReport {
    /// Marks the findings that the baseline accepts, and notes its entries that no longer occur.
    pub fn apply(&mut self, baseline: &Baseline) {
        for finding in &mut self.findings {
            finding.accepted =
                baseline.entry(&finding.fingerprint).map(|entry| entry.reason.clone());
        }
        self.findings.sort_by_key(|finding| finding.accepted.is_some());
        let is_gone = |entry: &&Accepted| {
            self.findings.iter().all(|finding| finding.fingerprint != entry.fingerprint)
        };
        self.no_longer_found = Some(baseline.entries.iter().filter(is_gone).cloned().collect());
    }
}
