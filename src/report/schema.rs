//! The published JSON Schemas are made from the model, and must not drift from it.

use super::{
    ClassPathReport, Diff, Histogram, Inspection, LeakReport, LoaderTree, Summary, ThreadReport,
};
use schemars::generate::SchemaSettings;

/// Set `LEAKPIN_WRITE_SCHEMAS` to write them again.
#[test]
fn the_published_schemas_are_those_of_the_model() {
    let generator = || SchemaSettings::draft2020_12().into_generator();
    let schemas = [
        ("leaks", generator().into_root_schema_for::<LeakReport>()),
        ("summary", generator().into_root_schema_for::<Summary>()),
        ("histogram", generator().into_root_schema_for::<Histogram>()),
        ("loaders", generator().into_root_schema_for::<LoaderTree>()),
        ("inspect", generator().into_root_schema_for::<Inspection>()),
        ("threads", generator().into_root_schema_for::<ThreadReport>()),
        ("diff", generator().into_root_schema_for::<Diff>()),
        ("classpath", generator().into_root_schema_for::<ClassPathReport>()),
    ];
    for (name, schema) in schemas {
        let path = format!("docs/schemas/{name}.schema.json");
        if std::env::var_os("LEAKPIN_WRITE_SCHEMAS").is_some() {
            std::fs::write(&path, serde_json::to_string_pretty(&schema).unwrap() + "\n").unwrap();
        }
        let published: serde_json::Value =
            serde_json::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
        assert!(published == schema.to_value(), "{path} is out of date");
    }
}
