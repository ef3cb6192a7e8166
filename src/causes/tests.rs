use super::{Hop, Kind, Rules, Subject, file};
use crate::source::{Source, SourceError};
use itertools::Itertools;

fn subject<'a>(fields: &[&'a str]) -> Subject<'a> {
    let hop = |field: &&'a str| Hop {
        field: field.split_once('#'),
        classes: vec![field.split('#').next().unwrap()],
    };
    Subject {
        kind: Kind::StaticField,
        thread: None,
        thread_local: None,
        targets: vec!["shop.Cart"],
        hops: fields.iter().map(hop).collect(),
    }
}

fn parse(text: &str) -> Result<Vec<super::Rule>, SourceError> {
    file::parse(&Source::new("rules.toml", text))
}

fn with(rules: &str) -> Rules {
    let mut all = Rules::default();
    all.add(parse(&format!("schema = 1\n{rules}")).unwrap());
    all
}

fn rule(id: &str, conditions: &str) -> String {
    format!("[[rule]]\nid = \"{id}\"\ntitle = \"T\"\nfix = \"F\"\n{conditions}\n")
}

fn best(rules: &Rules, fields: &[&str]) -> Option<String> {
    rules.best_match(&subject(fields)).map(|found| found.rule.id.clone())
}

fn error(text: &str) -> String {
    parse(text).unwrap_err().to_string()
}

#[test]
fn built_in_rules_have_distinct_ids_and_only_known_placeholders() {
    let rules = Rules::default();
    assert_eq!(
        rules.built_in.iter().map(|rule| &rule.id).duplicates().collect_vec(),
        Vec::<&String>::new()
    );
    for advice in rules.built_in.iter().map(|rule| &rule.advice).chain(rules.general.values()) {
        assert!(
            !advice.fix.replace("{target}", "").replace("{field}", "").contains('{'),
            "{}",
            advice.fix
        );
        assert!(!advice.explanation.is_empty(), "{}", advice.title);
    }
}

#[test]
fn every_mechanism_has_general_advice() {
    // Serde's message for an unknown name lists every variant.
    let message = serde_json::from_str::<super::Mechanism>("\"\"").unwrap_err().to_string();
    assert_eq!(Rules::default().general.len(), message.matches('`').count() / 2 - 1);
}

#[test]
fn more_conditions_win_and_then_the_match_nearest_the_target() {
    let (far, near) = (rule("far", "through = 'a.A#x'"), rule("near", "through = ['b.*']"));
    let path = ["a.A#x", "b.B#y"];
    assert_eq!(best(&with(&[&*far, &near].concat()), &path).unwrap(), "near");
    let exact = rule("exact", "through = 'a.A#x'\ntarget = 'shop.*'");
    assert_eq!(best(&with(&[&*near, &exact].concat()), &path).unwrap(), "exact");
    assert_eq!(
        best(&with(&rule("other", "through = 'a.A#x'\nwhen = 'thread-local'")), &path),
        None
    );
}

#[test]
fn a_users_rule_comes_first_and_replaces_one_with_its_id() {
    let drivers = ["java.sql.DriverManager#registeredDrivers"];
    assert_eq!(best(&Rules::default(), &drivers).unwrap(), "jdbc-driver");
    assert_eq!(best(&with(&rule("ours", "target = 'shop.Cart'")), &drivers).unwrap(), "ours");
    assert_eq!(best(&with(&rule("jdbc-driver", "thread = 'none'")), &drivers), None);
}

#[test]
fn a_mistake_is_shown_at_its_line() {
    let misspelt = error(&format!("schema = 1\n{}", rule("a", "thruogh = 'x'")));
    assert!(misspelt.contains("rules.toml:6:1") && misspelt.contains("`through`"), "{misspelt}");
    assert!(
        error(&format!("schema = 1\n{}", rule("a", "when = 'static'"))).contains("`static-field`")
    );
    assert!(
        error(&format!("schema = 1\n{}", rule("a", "when = 'other'"))).contains("needs `through`")
    );
    assert!(
        error(&format!("schema = 1\n{}", rule("a", "thread = 'x'").repeat(2))).contains("same id")
    );
    assert!(error(&rule("a", "thread = 'x'")).contains("schema = 1"));
    assert!(
        error(&format!("schema = 1\n{}", rule("a", "through = 'a.Bus.list'")))
            .contains("`a.Bus#list`")
    );
    assert!(error(&format!("schema = 1\n{}", rule("a", "target = 'a/B'"))).contains("`a.B`"));
    assert!(
        error(&format!("schema = 1\n{}", rule("a", "target = 'B'").replace('F', "{feild}")))
            .contains("{feild} is not")
    );
    assert!(error("schema = 2\nnew = true").contains("upgrade leakpin"));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let text = format!("\u{feff}schema = 1\n{}", rule("é", "thread = 'x'")).replace('\n', "\r\n");
    assert_eq!(parse(&text).unwrap()[0].id, "é");
}
