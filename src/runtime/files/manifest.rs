//! The attributes of a JAR's manifest that change where classes come from.

#[derive(Default)]
pub struct Manifest {
    /// Relative URLs.
    pub class_path: Vec<String>,
    /// What a Java agent adds to the boot path.
    pub boot_class_path: Vec<String>,
    pub is_multi_release: bool,
    /// A Spring Boot JAR, whose own launcher loads the JARs inside it.
    pub has_nested_jars: bool,
}

impl Manifest {
    pub(super) fn parse(bytes: &[u8]) -> Manifest {
        // A line may be folded in the middle of a character, so lines are joined as bytes.
        let mut lines: Vec<Vec<u8>> = Vec::new();
        let separator = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
        // The JVM ignores a last line that has no line end, and the main section ends at a blank one.
        let ended = bytes
            .split_inclusive(|&byte| byte == separator)
            .filter_map(|line| line.strip_suffix(&[separator]));
        for line in ended
            .map(|line| line.strip_suffix(b"\r").unwrap_or(line))
            .take_while(|line| !line.is_empty())
        {
            match (line.strip_prefix(b" "), lines.last_mut()) {
                (Some(rest), Some(last)) => last.extend(rest),
                _ => lines.push(line.to_vec()),
            }
        }
        let attribute = |wanted: &str| {
            lines.iter().rev().find_map(|line| {
                let line = String::from_utf8_lossy(line);
                line.split_once(": ")
                    .filter(|(name, _)| name.eq_ignore_ascii_case(wanted))
                    .map(|(_, value)| value.to_owned())
            })
        };
        let list =
            |name| attribute(name).unwrap_or_default().split_whitespace().map(Into::into).collect();
        Manifest {
            class_path: list("Class-Path"),
            boot_class_path: list("Boot-Class-Path"),
            is_multi_release: attribute("Multi-Release")
                .is_some_and(|value| value.eq_ignore_ascii_case("true")),
            has_nested_jars: attribute("Spring-Boot-Lib").is_some(),
        }
    }
}
