//! Drafts a scenario from a dump's leak report: the same stale apps, pinned in the same ways.
//! It holds names from the dump, and no heap values.

use super::scenario::action::{is_class_name, is_identifier};
use super::scenario::package_for;
use crate::analysis::{Evidence, LoaderReport, Pin, Verdict};
use crate::causes::{Kind, Mechanism};
use crate::heap::release_of;
use crate::report::LeakReport;
use itertools::Itertools;
use std::collections::BTreeSet;

/// Apps past these are left out, unless they have a finding that no other has.
const MOST_APPS: usize = 10;
const MOST_APPS_IN_ALL: usize = 150;
const MOST_GENERATIONS: usize = 1000;
const MOST_CLASSES_IN_ALL: usize = 2_000_000;
/// The Metaspace of a typical application class. A dump does not record it.
const CLASS_SIZE: &str = "5k";
const LAST_WITH_ACCESS_CONTEXTS: u32 = 23;

fn quoted(text: &str) -> String {
    toml::Value::from(text.replace(char::is_control, " ")).to_string()
}

fn comment(text: &str) -> String {
    format!("# {}", text.replace(char::is_control, " "))
}

fn identifier(word: &str) -> String {
    let word = word.replace(|c: char| !c.is_ascii_alphanumeric() && c != '$', "_");
    if is_identifier(&word) { word } else { format!("_{word}_") }
}

/// The name itself if a scenario may declare it, or else one like it in `package`.
fn class_name(name: &str, package: &str) -> String {
    let name = name.trim_end_matches(".class").trim_end_matches("[]");
    let is_reserved = [
        "java.",
        "javax.",
        "jdk.",
        "sun.",
        "com.sun.",
        "org.w3c.",
        "org.xml.",
        "org.ietf.",
        "harness.",
    ]
    .iter()
    .any(|prefix| name.starts_with(prefix));
    if is_class_name(name) && name.is_ascii() && !is_reserved {
        name.into()
    } else {
        format!("{package}.{}", identifier(name.rsplit('.').next().unwrap_or(name)))
    }
}

struct Draft {
    host_classes: BTreeSet<String>,
    /// Classes that some app has, with the one use that each may have.
    taken: BTreeSet<String>,
    fields: BTreeSet<String>,
    cycles: usize,
}

/// One app's table.
#[derive(Default)]
struct AppDraft {
    package: String,
    has_static_pin: bool,
    classes: BTreeSet<String>,
    deploy: Vec<String>,
    request: Vec<String>,
}

impl LeakReport {
    /// A scenario that reproduces this report's stale loaders and pins, as TOML.
    /// `None` if no loader has leaked or is held softly.
    pub fn draft_scenario(&self) -> Option<String> {
        let is_held =
            |loader: &&LoaderReport| matches!(loader.verdict, Verdict::Leaked | Verdict::Soft);
        let mut seen = BTreeSet::new();
        let mut apps = self
            .loaders
            .iter()
            .filter(is_held)
            .into_group_map_by(|loader| (&loader.name, &loader.class))
            .into_values()
            .collect_vec();
        let position = |loader: &LoaderReport| self.loaders.element_offset(loader);
        apps.sort_by_key(|generations| position(generations[0]));
        let (all, mut kept) = (apps.len(), 0);
        apps.retain(|generations| {
            let new = generations
                .iter()
                .flat_map(|loader| &loader.pins)
                .filter(|pin| seen.insert(&pin.fingerprint))
                .count();
            let is_kept = kept < MOST_APPS || (new > 0 && kept < MOST_APPS_IN_ALL);
            kept += usize::from(is_kept);
            is_kept
        });
        let cycles = apps.iter().map(Vec::len).max()?.min(MOST_GENERATIONS);
        let mut draft = Draft {
            host_classes: BTreeSet::new(),
            taken: BTreeSet::new(),
            fields: BTreeSet::new(),
            cycles,
        };
        let most_classes = (MOST_CLASSES_IN_ALL / (cycles + 1) / apps.len()).min(100_000);
        let mut names =
            BTreeSet::from(["app", "platform", "extension", "bootstrap", ""].map(String::from));
        let tables = apps.iter().map(|generations| {
            let name = generations[0].name.replace(|c: char| c.is_control() || c == '\'', "_");
            let name = unused(&mut names, &name, "-");
            draft.app(&name, generations, most_classes)
        });
        let tables = tables.collect_vec();

        let has_access_context =
            self.findings.iter().any(|finding| finding.kind == Kind::AccessContext);
        let release =
            self.dump.java_version.as_deref().and_then(release_of).unwrap_or(17).clamp(8, 99);
        let mut lines = vec![
            "schema = 1".into(),
            "description = \"Drafted from a heap dump.\"".into(),
            format!("cycles = {cycles}"),
        ];
        lines.extend(
            (all > apps.len())
                .then(|| comment(&format!("{} more stale apps are left out.", all - apps.len()))),
        );
        lines.push(format!(
            "\n[jvm]\nversion = {}",
            if has_access_context { release.min(LAST_WITH_ACCESS_CONTEXTS) } else { release }
        ));
        lines.push("# A dump does not record Metaspace. For a forecast, set these two from the real JVM:\n# metaspace = \"40m\"\n# max_metaspace = \"256m\"".into());
        lines.push(list("classes", draft.host_classes.iter().map(|class| quoted(class) + ",")));
        Some(lines.into_iter().chain(tables).filter(|line| !line.is_empty()).join("\n") + "\n")
    }
}

/// `wanted`, or that with a number after it.
fn unused(taken: &mut BTreeSet<String>, wanted: &str, separator: &str) -> String {
    let mut candidates = std::iter::once(wanted.into())
        .chain((2..).map(|number| format!("{wanted}{separator}{number}")));
    candidates.find(|name: &String| taken.insert(name.clone())).unwrap_or_default()
}

fn list(key: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines = lines.into_iter().map(|line| format!("    {line}\n")).join("");
    if lines.is_empty() { lines } else { format!("{key} = [\n{lines}]") }
}

impl Draft {
    fn app(&mut self, name: &str, generations: &[&LoaderReport], most_classes: usize) -> String {
        let package = package_for(name);
        let main = unused(&mut self.taken, &format!("{package}.Scenario"), "");
        let has_static_pin = generations
            .iter()
            .flat_map(|loader| &loader.pins)
            .any(|pin| pin.kind == Kind::StaticField);
        let mut app = AppDraft { package, has_static_pin, ..AppDraft::default() };
        let pins = generations
            .iter()
            .enumerate()
            .flat_map(|(index, loader)| loader.pins.iter().map(move |pin| (index, *loader, pin)));
        let pins = pins
            .filter(|(_, _, pin)| pin.evidence != Evidence::Possible)
            .into_group_map_by(|(_, _, pin)| (pin.kind, &pin.fingerprint));
        for pins in pins.into_iter().sorted_by_key(|group| group.0).map(|group| group.1) {
            // Of a very long series, the oldest generations are drafted as one.
            let skipped = generations.len().saturating_sub(self.cycles);
            let held =
                pins.iter().map(|pin| pin.0.saturating_sub(skipped) + 1).dedup().collect_vec();
            let (_, loader, pin) = pins[0];
            self.pin(
                &mut app,
                &main,
                pin,
                &held,
                generations.len().min(self.cycles),
                loader.verdict == Verdict::Soft,
            );
        }
        let filler = generations[generations.len() - 1]
            .classes
            .saturating_sub(app.classes.len() + 1)
            .min(most_classes);
        let head = format!(
            "\n[[app]]\nname = {}\nmain = {}\ngenerated_classes = {filler}\nclass_size = \"{CLASS_SIZE}\"",
            quoted(name),
            quoted(&main)
        );
        let lists = [
            list("classes", app.classes.iter().map(|class| quoted(class) + ",")),
            list("deploy", app.deploy),
            list("request", app.request),
        ];
        [head].into_iter().chain(lists).filter(|part| !part.is_empty()).join("\n")
    }

    /// A class of the app's with no other use, since some uses exclude each other.
    fn app_class(&mut self, app: &mut AppDraft, name: &str) -> String {
        let class = unused(&mut self.taken, &class_name(name, &app.package), "");
        app.classes.insert(class.clone());
        class
    }

    /// A static field with no other use, on a class of the host's.
    fn host_field(&mut self, field: Option<&(String, String)>) -> String {
        let (class, name) = field.map_or(("host.Registry", "HELD"), |(class, name)| (class, name));
        let class = class_name(class, "host");
        let class = if self.host_classes.contains(&class) {
            class
        } else {
            unused(&mut self.taken, &class, "")
        };
        self.host_classes.insert(class.clone());
        unused(&mut self.fields, &format!("{class}.{}", identifier(name)), "")
    }

    /// `held` are the generations that the pin holds, of `stale` in all.
    fn pin(
        &mut self,
        app: &mut AppDraft,
        main: &str,
        pin: &Pin,
        held: &[usize],
        stale: usize,
        is_soft: bool,
    ) {
        let origin = &pin.origin;
        let only = |generations: &[usize]| {
            let runs = generations
                .chunk_by(|a, b| a + 1 == *b)
                .map(|run| [run[0], run[run.len() - 1]].iter().dedup().join("-"));
            format!(
                " only in generation{} {}",
                if generations.len() > 1 { "s" } else { "" },
                runs.format(", ")
            )
        };
        // A pin on every stale generation will be on each later one too, unless it is a single field.
        let is_single = matches!(origin.mechanism, Some(Mechanism::StaticField))
            || pin.kind == Kind::SecurityProvider;
        let recurs = held.len() == stale && stale == self.cycles && !(is_single && stale == 1);
        let when = if recurs { String::new() } else { only(held) };
        let thread =
            format!("'{}'", origin.thread.as_deref().unwrap_or("thread").replace('\'', "_"));
        let target =
            if origin.holds_loader { format!("{}.Part", app.package) } else { pin.target.clone() };
        let class = self.app_class(app, &target);
        let value = match () {
            _ if origin.holds_loader => "loader".into(),
            _ if pin.target.ends_with(".class") => format!("class {class}"),
            _ => format!("new {class}"),
        };
        let value = if is_soft { format!("soft {value}") } else { value };
        let action = match pin.kind {
            Kind::OtherLoader
                if pin.held_by.is_some()
                    && held.iter().all(|&generation| generation < self.cycles) =>
            {
                // Each generation takes over from the one before, through a weak reference.
                let (last, holders) = (
                    self.host_field(Some(&("host.Handover".into(), "LAST".into()))),
                    held.iter().map(|generation| generation + 1).collect_vec(),
                );
                let field = unused(&mut self.fields, &format!("{main}.previous"), "");
                // An unbroken chain that hangs from a static field goes on growing.
                let when = if app.has_static_pin && held.len() + 1 == self.cycles {
                    String::new()
                } else {
                    only(&holders)
                };
                let steps = [
                    format!("set {field} to field {last}{when}"),
                    format!("set {last} to weak loader"),
                ];
                return app.deploy.extend(
                    [comment(&format!("{}: {}", pin.title, pin.holder))]
                        .into_iter()
                        .chain(steps.map(|step| quoted(&step) + ",")),
                );
            }
            Kind::ThreadLocal => {
                let (class, name) = origin
                    .field
                    .as_ref()
                    .map_or(("Context", "CURRENT"), |(class, name)| (class, name));
                let field = format!(
                    "{}.{}",
                    if origin.field_is_stale { self.app_class(app, class) } else { main.into() },
                    identifier(name)
                );
                format!("set thread-local {} to {value}", unused(&mut self.fields, &field, ""))
            }
            Kind::StackLocal => format!("park thread {thread} holding {value}"),
            Kind::ClassValue => format!("attach {value} to java.lang.String"),
            Kind::JniGlobal => format!("hold {value} natively"),
            Kind::OtherLoader => format!("keep {value} in a host loader"),
            Kind::StaticField if is_single && !recurs => {
                format!("set {} to {value}", self.host_field(origin.field.as_ref()))
            }
            _ if is_soft || pin.kind == Kind::StaticField => {
                format!("add {value} to {}", self.host_field(origin.field.as_ref()))
            }
            Kind::JdbcDriver => format!("register driver {class}"),
            Kind::ShutdownHook => format!("register hook {class}"),
            Kind::Logging => format!("register handler {class}"),
            Kind::Mbean => format!("register mbean {class}"),
            Kind::SecurityProvider => format!("register provider {class}"),
            Kind::ScheduledTask => format!("schedule {class}"),
            Kind::RunningThread => format!("start thread {thread} running {class}"),
            Kind::ContextLoader => format!("spawn thread {thread} inheriting context-loader"),
            Kind::AccessContext => format!("spawn thread {thread} inheriting access-context"),
            _ if pin.evidence == Evidence::Unexplained => {
                format!("resolve {class} from a host loader")
            }
            _ => format!("give thread {thread} the exception handler {class}"),
        };
        if !action.contains(&class) {
            app.classes.remove(&class);
            self.taken.remove(&class);
        }
        let lines = [
            comment(&format!("{}: {} holds {}", pin.title, pin.holder, pin.target)),
            quoted(&(action + &when)) + ",",
        ];
        if pin.kind == Kind::ThreadLocal { &mut app.request } else { &mut app.deploy }
            .extend(lines);
    }
}
