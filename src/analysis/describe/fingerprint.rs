//! A pin's identity: what is released, and what it holds. Users store fingerprints in baselines,
//! so nothing here may depend on rules, addresses, counters or the insides of the JDK.

use super::Describer;
use crate::analysis::link::{Anchor, Link};
use crate::analysis::pins::RawPin;
use crate::causes::Mechanism;
use crate::heap::{Class, Object};
use crate::java::{Role, thread_name};
use itertools::Itertools;
use sha2::{Digest, Sha256};

impl<'a> Describer<'a> {
    pub(super) fn fingerprint(&self, pin: &RawPin, target: Object) -> String {
        let digest = Sha256::digest(self.identity(pin, target).join("\n"));
        format!("{:016x}", u64::from_be_bytes(digest.as_chunks().0[0]))
    }

    fn identity(&self, pin: &RawPin, target: Object) -> Vec<String> {
        let cx = self.cx;
        let target = match cx.roles.of(target.node) {
            // Which of an app's classes a cache has seen depends on its traffic.
            Role::Mirror if pin.mechanism != Mechanism::RunningCode => "a class".into(),
            Role::Loader => "the loader".into(),
            _ if pin.mechanism == Mechanism::OwnExecutor => "the loader".into(),
            _ => stable_name(target.mirrored().unwrap_or(target.class())),
        };
        let Some((&first, &release)) = pin.path.links.first().zip(pin.path.links.get(pin.release))
        else {
            return vec!["unexplained".into()];
        };
        let holder = match cx.anchor(first) {
            Some(Anchor::ThreadLocal(_) | Anchor::ClassValue) if pin.release == 0 => {
                let key = self.key_of(first);
                let field = key
                    .and_then(|key| self.owning_field(key))
                    .map(|(class, name)| format!("{}#{name}", stable_name(class)));
                format!(
                    "value of {}",
                    field.or(key.map(|key| stable_name(key.class()))).unwrap_or_default()
                )
            }
            Some(Anchor::Thread(_))
                if matches!(pin.mechanism, Mechanism::OwnThread | Mechanism::RunningCode) =>
            {
                "thread".into()
            }
            Some(Anchor::Thread(thread)) if cx.is_jdk_link(release) => {
                format!("thread {}", without_numbers(&thread_name(cx.heap.object(thread))))
            }
            // A library's cache class is the same wherever it is used; the fields that lead to it are not.
            _ => {
                let is_own = |link: &&Link| {
                    !cx.is_jdk_link(**link)
                        && link.from().is_none_or(|from| {
                            cx.heap.object(from).class().id != cx.heap.object(link.to).class().id
                                || **link == first
                        })
                };
                let before = pin.path.links[pin.own_from.min(pin.release)..pin.release]
                    .iter()
                    .filter(is_own);
                before.chain([&release]).map(|&link| self.stable_field(link)).unique().join(" ")
            }
        };
        // Executors with default names have nothing else to tell them apart.
        let executor =
            self.executor_field(pin).map(|(class, name)| format!("{}#{name}", stable_name(class)));
        [holder, target].into_iter().chain(executor).collect()
    }

    /// The JDK renames its private fields and classes, but keeps each registry in its package.
    fn stable_field(&self, link: Link) -> String {
        match self.cx.field_of(link) {
            Some((class, _)) if self.cx.roles.is_jdk(class) => class.package().to_owned(),
            Some((class, name)) => format!("{}#{name}", stable_name(class)),
            None if link.from().is_some() => "class link".into(),
            None => "root".into(),
        }
    }
}

/// A class's name without the parts that are made up at run time.
pub fn stable_name(class: &Class) -> String {
    const GENERATED: [&str; 5] = ["$$", "+0x", "$ByteBuddy$", "$MockitoMock$", "$HibernateProxy$"];
    let name = &*class.name;
    if super::names::simple(class).starts_with("$Proxy") {
        return "a proxy".into();
    }
    let end = GENERATED.iter().filter_map(|marker| name.find(marker)).min();
    end.map_or(name.into(), |end| format!("{}$$", &name[..end]))
}

/// Drops each word that has a digit in it: a counter, a port, a hash.
fn without_numbers(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric());
    let stem = |word: &'_ str| {
        let is_hash = word.contains(|c: char| c.is_ascii_digit())
            && word.chars().all(|c| c.is_ascii_hexdigit());
        if is_hash { String::new() } else { word.replace(|c: char| c.is_ascii_digit(), "") }
    };
    words.map(stem).filter(|word| !word.is_empty()).join("-")
}
