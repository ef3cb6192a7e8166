//! What an app does, written as short sentences.

use crate::source::did_you_mean;
use itertools::Itertools;
use std::ops::RangeInclusive;
use std::sync::Arc;

const DEEPEST_VALUE: usize = 8;

pub type Name = Arc<str>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub class: Name,
    pub name: Name,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Name,
    /// Set if the class's bytes are defined as a new hidden class.
    pub hidden: Option<Hidden>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hidden {
    pub strong: bool,
    pub nestmate: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    New(Type),
    Class(Type),
    Loader,
    Lambda,
    /// An object of the JDK's.
    Text,
    Null,
    /// What a static field holds, or the referent if that is a reference.
    Field(Field),
    Soft(Box<Value>),
    Weak(Box<Value>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Registry {
    Driver,
    Hook,
    Handler,
    Mbean,
    Provider,
    /// The container's scheduled executor.
    Task,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    LookUp,
    Extend,
    Mention,
    SetFinal,
    TraceStack,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Through the named loader, or else the app's.
    Load(Name, Option<Name>),
    LoadAll,
    DefineAgain(Name),
    Cast(Value, Name),
    InstanceOf(Value, Name),
    /// A new instance of the first class, to a static method of the second.
    Pass(Name, Name),
    Describe(Value),
    Make(Value),
    Probe(Probe, Type),
    Set(Field, Value),
    Add(Value, Field),
    Cache(Value, Field),
    Remove(Field),
    SetLocal(Field, Value),
    AddLocal(Value, Field),
    RemoveLocal(Field),
    Register(Registry, Name),
    Deregister(Registry),
    StartTimer(Name, Name),
    StartThread(Name, Name),
    SpawnThread {
        name: Name,
        context_loader: bool,
        access_context: bool,
    },
    ParkThread(Name, Value),
    /// A thread of the host's, and the class of its handler.
    GiveHandler(Name, Name),
    StopThreads,
    KeepContextLoader,
    Attach(Value, Name),
    DetachValues,
    KeepInLoader(Value),
    HoldNatively(Value),
    ResolveFromHost(Name),
}

/// A sentence: an action, when it applies, and what it should give.
#[derive(Clone, Debug)]
pub struct Sentence {
    pub action: Action,
    /// The action's own words.
    pub text: String,
    /// Empty for every generation.
    pub generations: Vec<RangeInclusive<u32>>,
    pub expected: Option<String>,
}

/// The parts of a sentence, in order for each sort.
#[derive(Default)]
struct Parts {
    names: Vec<Name>,
    field: Option<Field>,
    value: Option<Value>,
    ty: Option<Type>,
}

type Build = fn(Parts) -> Option<Action>;

fn spawn(parts: Parts, context_loader: bool, access_context: bool) -> Option<Action> {
    Some(Action::SpawnThread { name: parts.name(0)?, context_loader, access_context })
}

const FORMS: &[(&str, Build)] = &[
    ("load all", |_| Some(Action::LoadAll)),
    ("load CLASS", |p| Some(Action::Load(p.name(0)?, None))),
    ("load CLASS in LOADER", |p| Some(Action::Load(p.name(0)?, p.name(1)))),
    ("define CLASS again", |p| Some(Action::DefineAgain(p.name(0)?))),
    ("cast VALUE to CLASS", |p| Some(Action::Cast(p.value.clone()?, p.name(0)?))),
    ("test VALUE instanceof CLASS", |p| Some(Action::InstanceOf(p.value.clone()?, p.name(0)?))),
    ("pass CLASS to CLASS", |p| Some(Action::Pass(p.name(0)?, p.name(1)?))),
    ("describe VALUE", |p| Some(Action::Describe(p.value?))),
    ("make VALUE", |p| Some(Action::Make(p.value?))),
    ("look up TYPE", |p| Some(Action::Probe(Probe::LookUp, p.ty?))),
    ("extend TYPE", |p| Some(Action::Probe(Probe::Extend, p.ty?))),
    ("mention TYPE in a signature", |p| Some(Action::Probe(Probe::Mention, p.ty?))),
    ("set final field of TYPE", |p| Some(Action::Probe(Probe::SetFinal, p.ty?))),
    ("trace stack of TYPE", |p| Some(Action::Probe(Probe::TraceStack, p.ty?))),
    ("set FIELD to VALUE", |p| Some(Action::Set(p.field?, p.value?))),
    ("add VALUE to FIELD", |p| Some(Action::Add(p.value?, p.field?))),
    ("cache VALUE in FIELD", |p| Some(Action::Cache(p.value?, p.field?))),
    ("remove from FIELD", |p| Some(Action::Remove(p.field?))),
    ("set thread-local FIELD to VALUE", |p| Some(Action::SetLocal(p.field?, p.value?))),
    ("add VALUE to thread-local FIELD", |p| Some(Action::AddLocal(p.value?, p.field?))),
    ("remove thread-local FIELD", |p| Some(Action::RemoveLocal(p.field?))),
    ("register driver CLASS", |p| Some(Action::Register(Registry::Driver, p.name(0)?))),
    ("register hook CLASS", |p| Some(Action::Register(Registry::Hook, p.name(0)?))),
    ("register handler CLASS", |p| Some(Action::Register(Registry::Handler, p.name(0)?))),
    ("register mbean CLASS", |p| Some(Action::Register(Registry::Mbean, p.name(0)?))),
    ("register provider CLASS", |p| Some(Action::Register(Registry::Provider, p.name(0)?))),
    ("deregister drivers", |_| Some(Action::Deregister(Registry::Driver))),
    ("deregister hooks", |_| Some(Action::Deregister(Registry::Hook))),
    ("deregister handlers", |_| Some(Action::Deregister(Registry::Handler))),
    ("deregister mbeans", |_| Some(Action::Deregister(Registry::Mbean))),
    ("deregister providers", |_| Some(Action::Deregister(Registry::Provider))),
    ("schedule CLASS", |p| Some(Action::Register(Registry::Task, p.name(0)?))),
    ("start timer NAME with CLASS", |p| Some(Action::StartTimer(p.name(0)?, p.name(1)?))),
    ("cancel tasks", |_| Some(Action::Deregister(Registry::Task))),
    ("start thread NAME running CLASS", |p| Some(Action::StartThread(p.name(0)?, p.name(1)?))),
    ("spawn thread NAME", |p| spawn(p, true, true)),
    ("spawn thread NAME inheriting context-loader", |p| spawn(p, true, false)),
    ("spawn thread NAME inheriting access-context", |p| spawn(p, false, true)),
    ("park thread NAME holding VALUE", |p| Some(Action::ParkThread(p.name(0)?, p.value?))),
    ("give thread NAME the exception handler CLASS", |p| {
        Some(Action::GiveHandler(p.name(0)?, p.name(1)?))
    }),
    ("stop threads", |_| Some(Action::StopThreads)),
    ("keep context-loader", |_| Some(Action::KeepContextLoader)),
    ("attach VALUE to CLASS", |p| Some(Action::Attach(p.value.clone()?, p.name(0)?))),
    ("detach values", |_| Some(Action::DetachValues)),
    ("keep VALUE in a host loader", |p| Some(Action::KeepInLoader(p.value?))),
    ("hold VALUE natively", |p| Some(Action::HoldNatively(p.value?))),
    ("resolve CLASS from a host loader", |p| Some(Action::ResolveFromHost(p.name(0)?))),
];

const VALUE_WORDS: [&str; 9] =
    ["new", "class", "loader", "lambda", "text", "null", "field", "soft", "weak"];
const KEYWORDS: &str = "abstract assert boolean break byte case catch char class const continue default do double \
    else enum extends false final finally float for goto if implements import instanceof int interface long native \
    new null package private protected public return short static strictfp super switch synchronized this throw \
    throws transient true try void volatile while _";

pub fn is_identifier(word: &str) -> bool {
    let is_letter = |c: char| c.is_alphabetic() || matches!(c, '_' | '$');
    word.starts_with(is_letter)
        && word.chars().all(|c| is_letter(c) || c.is_ascii_digit())
        && !KEYWORDS.split_whitespace().contains(&word)
}

/// Classes in the unnamed package cannot be used from Java source in another.
pub fn is_class_name(name: &str) -> bool {
    name.contains('.') && name.split('.').all(is_identifier)
}

impl Parts {
    fn name(&self, position: usize) -> Option<Name> {
        self.names.get(position).cloned()
    }
}

/// The words that are left. Whatever fails leaves the word that it failed on.
struct Words<'a>(&'a [&'a str]);

impl<'a> Words<'a> {
    fn take_if<T>(&mut self, parse: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let parsed = parse(self.0.first()?)?;
        self.0 = &self.0[1..];
        Some(parsed)
    }

    fn skip(&mut self, word: &str) -> bool {
        self.take_if(|next| (next == word).then_some(())).is_some()
    }

    fn class(&mut self) -> Result<Name, &'static str> {
        self.take_if(|word| is_class_name(word).then(|| word.into()))
            .ok_or("a class with its package, such as shop.Cart")
    }

    fn field(&mut self) -> Result<Field, &'static str> {
        let parse = |word: &str| {
            let (class, name) = word
                .rsplit_once(['.', '#'])
                .filter(|(class, name)| is_class_name(class) && is_identifier(name))?;
            Some(Field { class: class.into(), name: name.into() })
        };
        self.take_if(parse)
            .ok_or("a static field with its class and package, such as host.Registry.LISTENERS")
    }

    fn ty(&mut self) -> Result<Type, &'static str> {
        let hidden = self.skip("hidden").then(|| {
            let (strong, nestmate) = (self.skip("strong"), self.skip("nestmate"));
            Hidden { strong: strong || self.skip("strong"), nestmate }
        });
        Ok(Type { class: self.class()?, hidden })
    }

    fn value(&mut self, depth: usize) -> Result<Value, &'static str> {
        const EXPECTED: &str = "a value: new TYPE, class TYPE, field FIELD, loader, lambda, text, null, soft VALUE or weak VALUE";
        Ok(
            match self
                .take_if(|word| {
                    (depth < DEEPEST_VALUE && VALUE_WORDS.contains(&word)).then_some(word)
                })
                .ok_or(EXPECTED)?
            {
                "new" => Value::New(self.ty()?),
                "class" => Value::Class(self.ty()?),
                "field" => Value::Field(self.field()?),
                "soft" => Value::Soft(Box::new(self.value(depth + 1)?)),
                "weak" => Value::Weak(Box::new(self.value(depth + 1)?)),
                "loader" => Value::Loader,
                "lambda" => Value::Lambda,
                "text" => Value::Text,
                _ => Value::Null,
            },
        )
    }

    /// `Err` says what was expected.
    fn form(&mut self, form: &'static str) -> Result<Parts, &'static str> {
        let mut parts = Parts::default();
        for word in form.split(' ') {
            match word {
                "CLASS" => parts.names.push(self.class()?),
                "NAME" | "LOADER" => parts.names.push(
                    self.take_if(|name| Some(name.trim_matches('\'').into())).ok_or("a name")?,
                ),
                "FIELD" => parts.field = Some(self.field()?),
                "TYPE" => parts.ty = Some(self.ty()?),
                "VALUE" => parts.value = Some(self.value(0)?),
                _ if self.skip(word) => {}
                _ => return Err(word),
            }
        }
        if self.0.is_empty() { Ok(parts) } else { Err("the end of the action") }
    }
}

/// Splits at spaces, except inside single quotes.
fn words(text: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let is_break = |c: char| {
        is_quoted ^= c == '\'';
        c.is_whitespace() && !is_quoted
    };
    text.split(is_break).filter(|word| !word.is_empty()).collect()
}

fn generations(list: &str) -> Option<Vec<RangeInclusive<u32>>> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.trim().parse().ok()?..=last.trim().parse().ok()?)
            .filter(|range| *range.start() > 0 && !range.is_empty())
    };
    list.split(',').map(range).collect()
}

impl Sentence {
    pub fn parse(text: &str) -> Result<Sentence, String> {
        let all = words(text);
        let arrow = all.iter().position(|&word| word == "=>").unwrap_or(all.len());
        let expected = all.get(arrow + 1..).map(|words| words.join(" "));
        let only = all[..arrow].windows(2).position(|pair| pair == ["only", "in"]).unwrap_or(arrow);
        let generations = match all[only..arrow] {
            [] => Vec::new(),
            [_, _, "generation" | "generations", ref list @ ..] => generations(&list.join(" "))
                .ok_or("expected generations such as `1` or `1, 3-5`")?,
            _ => return Err("expected `only in generation N`".into()),
        };
        Ok(Sentence {
            action: action(&all[..only])?,
            text: all[..only].join(" "),
            generations,
            expected,
        })
    }

    pub fn applies_to(&self, generation: u32) -> bool {
        self.generations.is_empty()
            || self.generations.iter().any(|range| range.contains(&generation))
    }
}

fn action(all: &[&str]) -> Result<Action, String> {
    let mut failures = Vec::new();
    for &(form, build) in FORMS {
        let mut words = Words(all);
        match words.form(form).map(build) {
            Ok(Some(action)) => return Ok(action),
            failed => failures.push((words.0.len(), form, failed.err().unwrap_or(form))),
        }
    }
    let nearest = failures.into_iter().min_set_by_key(|failure| failure.0);
    let left = nearest[0].0;
    let word = all.get(all.len() - left).copied().unwrap_or("");
    let wants_value = nearest.iter().any(|failure| failure.2.starts_with("a value"));
    let candidates = nearest
        .iter()
        .map(|failure| failure.2)
        .chain(VALUE_WORDS.into_iter().filter(|_| wants_value));
    let hint = did_you_mean(word, candidates);
    if left == all.len() {
        let verbs =
            FORMS.iter().filter_map(|form| form.0.split(' ').next()).sorted().dedup().join(", ");
        return Err(format!(
            "unknown action `{word}`{}",
            if hint.is_empty() { format!("; an action starts with one of: {verbs}") } else { hint }
        ));
    }
    let quote = |expected: &str| {
        if expected.contains(' ') { expected.into() } else { format!("`{expected}`") }
    };
    let expected = nearest.iter().map(|failure| quote(failure.2)).unique().join(" or ");
    let found = if word.is_empty() { String::new() } else { format!(", found `{word}`") };
    Err(format!("expected {expected}{found}{hint} (as in `{}`)", nearest[0].1))
}

impl Value {
    /// The value under any references to it.
    pub fn innermost(&self) -> &Value {
        match self {
            Value::Soft(inner) | Value::Weak(inner) => inner.innermost(),
            value => value,
        }
    }
}

impl Action {
    pub fn value(&self) -> Option<&Value> {
        use Action::*;
        match self {
            Cast(value, _)
            | InstanceOf(value, _)
            | Describe(value)
            | Make(value)
            | Set(_, value)
            | Add(value, _)
            | Cache(value, _)
            | SetLocal(_, value)
            | AddLocal(value, _)
            | ParkThread(_, value)
            | Attach(value, _)
            | KeepInLoader(value)
            | HoldNatively(value) => Some(value),
            _ => None,
        }
    }
}
