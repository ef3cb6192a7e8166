//! Text files that users write, such as rules and scenarios, and mistakes shown at their line.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use toml::Spanned;

const LARGEST_FILE: u64 = 4 << 20;

/// Why a rule file, a scenario or a baseline was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// The file could not be read as UTF-8 text.
    #[error("cannot read {}", .0.display())]
    Unreadable(PathBuf, #[source] io::Error),
    /// The file has a mistake, which the message shows at its line.
    #[error("{0}")]
    Invalid(String),
}

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub text: String,
}

#[derive(Deserialize)]
struct Versioned {
    schema: Option<Spanned<u32>>,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Source {
        Source { name: name.into(), text: text.into() }
    }

    pub fn read(path: &Path) -> Result<Source, SourceError> {
        let mut text = String::new();
        let read = std::fs::File::open(path).and_then(|file| {
            match file.take(LARGEST_FILE + 1).read_to_string(&mut text)? as u64 {
                ..=LARGEST_FILE => Ok(()),
                _ => Err(io::Error::other("it is larger than the limit of 4 MiB")),
            }
        });
        read.map_err(|error| SourceError::Unreadable(path.into(), error))?;
        Ok(Source { name: path.to_string_lossy().into(), text })
    }

    pub fn error(&self, span: Range<usize>, message: impl AsRef<str>) -> SourceError {
        let snippet = Snippet::source(&self.text)
            .path(&self.name)
            .annotation(AnnotationKind::Primary.span(span));
        let report = [Level::ERROR.no_name().primary_title(message.as_ref()).element(snippet)];
        SourceError::Invalid(Renderer::plain().render(&report))
    }

    /// Parses TOML whose `schema` key is 1.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, SourceError> {
        let malformed = |error: toml::de::Error| {
            // Serde quotes the unknown name first, and then those that it knows.
            let mut names = error.message().split('`').skip(1).step_by(2);
            let unknown = names.next().filter(|_| error.message().starts_with("unknown "));
            let hint = unknown.map(|unknown| did_you_mean(unknown, names)).unwrap_or_default();
            self.error(error.span().unwrap_or(0..0), format!("{}{hint}", error.message()))
        };
        match toml::from_str::<Versioned>(&self.text).map_err(malformed)?.schema {
            None => Err(self.error(0..0, "the file must begin with `schema = 1`")),
            Some(schema) if *schema.get_ref() != 1 => {
                Err(self
                    .error(schema.span(), "this release reads only `schema = 1`; upgrade leakpin"))
            }
            Some(_) => toml::from_str(&self.text).map_err(malformed),
        }
    }
}

/// ``; did you mean `x`?``, or nothing if no name is near.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let distance =
        |name: &str| strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase());
    let nearest = known.into_iter().map(|name| (distance(name), name)).min();
    nearest
        .filter(|&(distance, _)| distance <= typed.len().div_ceil(3))
        .map_or(String::new(), |(_, name)| format!("; did you mean `{name}`?"))
}
