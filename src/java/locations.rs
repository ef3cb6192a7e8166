//! Where code came from. Only a URL's path is read: its user, host and query may hold secrets.

use crate::heap::{Class, Object};

const URL: &str = "java.net.URL";

pub(super) fn url_path(url: Object) -> Option<String> {
    let path = url.get(URL, "path").or_else(|| url.get(URL, "file"))?.text()?;
    // A `jar:` URL has a whole other URL as its path.
    let nested =
        path.rsplit_once("://").map(|(_, rest)| rest.find('/').map_or("", |at| &rest[at..]));
    let parts = nested
        .unwrap_or(&path)
        .split("!/")
        .map(|part| part.split(['?', ';', '#']).next().unwrap_or(""));
    Some(
        percent_encoding::percent_decode_str(&parts.collect::<Vec<_>>().join("!/"))
            .decode_utf8_lossy()
            .into(),
    )
}

/// The path of the JAR or folder that a class was defined from.
pub fn code_source(class: Object) -> Option<String> {
    url_path(class.slot(Class::PROTECTION_DOMAIN)?.field("codesource")?.field("location")?)
}

/// The part of a path that people know it by: `WEB-INF/classes`, `shop.jar`, `target/classes`.
pub fn short_location(path: &str) -> Option<String> {
    let parts: Vec<&str> = path
        .split('/')
        .map(|part| part.trim_end_matches(['!', '*']))
        .filter(|part| !part.is_empty())
        .collect();
    let last = parts.len().checked_sub(1)?;
    let is_generic = matches!(parts[last], "classes" | "test-classes" | "main" | "bin" | "lib");
    let first = parts.iter().rposition(|part| matches!(*part, "WEB-INF" | "BOOT-INF"));
    Some(parts[first.unwrap_or(last.saturating_sub(is_generic.into()))..].join("/"))
}
