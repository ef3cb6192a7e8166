//! `--format` and `--output`. A file is written whole or not at all, and never over an input.

use anyhow::{Context, bail};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use leakpin::TextOptions;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Junit,
    Markdown,
    Html,
    Dot,
    Csv,
}

/// Lets a command's `--format` be text, JSON or one of `others`.
pub fn formats(others: &'static [Format]) -> impl FnMut(clap::Arg) -> clap::Arg {
    move |argument| {
        if argument.get_id() != "format" {
            return argument;
        }
        let names =
            [Format::Text, Format::Json].iter().chain(others).filter_map(Format::to_possible_value);
        argument.value_parser(
            PossibleValuesParser::new(names).try_map(|name| Format::from_str(&name, false)),
        )
    }
}

#[derive(clap::Args)]
pub struct Output {
    /// The form of the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Write the report to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Cut no list short in a text report
    #[arg(long)]
    all: bool,
}

pub struct Destination {
    /// `None` for standard output.
    path: Option<PathBuf>,
    has_colours: bool,
}

impl Output {
    /// A narrow terminal gets narrower text. Anything else gets the same bytes every time.
    pub fn text_options(&self) -> TextOptions {
        let mut options = TextOptions::default();
        let terminal =
            terminal_size::terminal_size_of(io::stdout()).filter(|_| self.output.is_none());
        options.width = terminal
            .map_or(options.width, |(width, _)| usize::from(width.0).clamp(40, options.width));
        options.all = self.all;
        options
    }

    /// Checks the destination before any long work.
    pub fn open<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> anyhow::Result<Destination> {
        let has_colours = self.format == Format::Text;
        match self.output.as_deref().filter(|&path| path != "-" && path != "/dev/stdout") {
            Some(path) => Ok(Destination { has_colours, ..Destination::file(path, inputs)? }),
            None => Ok(Destination { path: None, has_colours }),
        }
    }
}

/// Through a link, it is the linked file that is meant. The file itself need not exist.
fn real_path(path: &Path) -> PathBuf {
    let in_real_folder = || {
        Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or(path.into())
}

fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|it| path.starts_with(it))
}

/// A pipe, a device or a file that the shell opened is added to, never replaced.
fn is_device(path: &Path) -> bool {
    is_descriptor(path) || fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir())
}

fn sibling(path: &Path) -> io::Result<NamedTempFile> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    // Opened as any new file is, so that the report gets the usual permissions.
    tempfile::Builder::new().prefix(".leakpin").make_in(folder, |path| File::create_new(path))
}

impl Destination {
    pub const STDOUT: Destination = Destination { path: None, has_colours: false };

    pub fn file<'a>(
        path: &Path,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> anyhow::Result<Destination> {
        let real = real_path(path);
        // A folder is an input with every file that it has.
        let is_part_of = |input: &PathBuf| {
            let input = real_path(if *input == *"-" { Path::new("/dev/stdin") } else { input });
            input == real || (real.is_file() && real.starts_with(input))
        };
        if inputs.into_iter().any(is_part_of) {
            bail!("writing {} would overwrite an input", path.display());
        }
        let real = if is_descriptor(path) { path.into() } else { real };
        if !is_device(&real) {
            sibling(&real).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(Destination { path: Some(real), has_colours: false })
    }

    pub fn write(
        self,
        render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let has_colours = self.has_colours;
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(1 << 16, out);
            render(&mut out).and_then(|()| out.flush())
        };
        let Some(path) = &self.path else {
            let stdout = io::stdout().lock();
            let written = if has_colours {
                buffered(&mut anstream::AutoStream::auto(stdout))
            } else {
                buffered(&mut { stdout })
            };
            return match written {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                written => written.context("cannot write the report"),
            };
        };
        let plain = |mut file: &mut File| {
            if has_colours {
                buffered(&mut anstream::StripStream::new(file))
            } else {
                buffered(&mut file)
            }
        };
        let written = if is_device(path) {
            File::options().append(true).open(path).and_then(|mut device| plain(&mut device))
        } else {
            sibling(path).and_then(|mut file| {
                fs::metadata(path)
                    .map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
                plain(file.as_file_mut())?;
                Ok(file.persist(path).map(drop)?)
            })
        };
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}

pub fn json(out: &mut dyn Write, report: &impl serde::Serialize) -> io::Result<()> {
    // Serializing makes a call for every token, which is slow through a trait object.
    let mut out = BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer_pretty(&mut out, report)?;
    writeln!(out).and_then(|()| out.flush())
}
