//! Feeds one parser, named by `PARSER`, and whatever reads its result. docs/architecture.md has the command.
#![no_main]

use leakpin::*;
use std::io::sink;
use std::path::Path;
use std::sync::LazyLock;

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    tempfile::tempdir().unwrap()
});
static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").unwrap());
static OPTIONS: LazyLock<LeakOptions> = LazyLock::new(|| {
    let mut options = LeakOptions::default();
    options.values = true;
    options
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = FOLDER.path().join(if *PARSER == "class" { "A.class" } else { "input.jar" });
    std::fs::write(&file, bytes).unwrap();
    match &**PARSER {
        "dump" => _ = dump(&file),
        "scenario" => _ = scenario(&file),
        "rules" => _ = Rules::default().add_file(&file),
        "baseline" => _ = Baseline::open(&file).map(|baseline| baseline.to_toml()),
        "jar" => _ = (class_path(&file), load_all()),
        "class" => _ = load_all(),
        other => panic!("no parser {other}"),
    }
});

fn dump(file: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let (text, out) = (TextOptions::default(), &mut sink());
    Histogram::new(&DumpFile::new(file), &HistogramOptions::default())?.write_text(out, text)?;
    let heap = Heap::open(file)?;
    let summary = Summary::new(&heap, &OPTIONS, true)?;
    summary.write_html(out)?;
    summary.leaks.write_text(out, text)?;
    summary.leaks.write_junit(out, true)?;
    summary.leaks.draft_scenario();
    let mut query = LoaderQuery::default();
    query.duplicates = true;
    LoaderTree::new(&heap, &OPTIONS, &query)?.write_dot(out)?;
    ThreadReport::new(&heap, &OPTIONS)?.write_text(out, text)?;
    Diff::new(&Snapshot::new(&heap, &OPTIONS)?, Snapshot::new(&heap, &OPTIONS)?)
        .write_text(out, text)?;
    let steps =
        summary.leaks.loaders.iter().flat_map(|loader| &loader.pins).flat_map(|pin| &pin.path);
    for target in steps.take(2).map(|step| &*step.id).chain(["java.lang.Thread"]) {
        Inspection::new(&heap, &OPTIONS, target)?.write_text(out, text)?;
    }
    Ok(())
}

fn scenario(file: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let mut overrides = Overrides::default();
    overrides.cycles = Some(2);
    let scenario = Scenario::open(file, &overrides)?;
    Ok(scenario
        .simulate(true)?
        .analyse(&OPTIONS)?
        .report
        .write_text(&mut sink(), TextOptions::default())?)
}

fn load_all() -> Result<(), Box<dyn std::error::Error>> {
    let file = FOLDER.path().join("load.toml");
    let path = if *PARSER == "class" { "." } else { "input.jar" };
    std::fs::write(
        &file,
        format!("schema = 1\n[[app]]\nname = 'a'\npath = ['{path}']\ndeploy = ['load all']"),
    )?;
    scenario(&file)
}

fn class_path(entry: &Path) {
    let mut query = ClassPathQuery::new(Java::Release(17));
    let copy = entry.to_str().unwrap();
    query.flags = vec![format!("-Xbootclasspath/a:{copy}"), "-cp".into(), copy.into()];
    _ = query.run().map(|report| report.write_text(&mut sink(), TextOptions::default()));
}
