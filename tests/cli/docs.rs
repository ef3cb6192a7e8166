//! What the manual shows is what the product does.

use crate::support::{command, finish, leakpin};
use crate::{CLEAN, TOMCAT, scratch};

/// The fenced blocks of one language in a page.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(page).unwrap().replace("\r\n", "\n");
    let fenced = page.split("```").skip(1).step_by(2);
    let blocks: Vec<String> = fenced
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect();
    assert!(!blocks.is_empty());
    blocks
}

#[test]
fn the_readme_shows_a_real_report() {
    let report = leakpin(&["leaks", TOMCAT]).stdout;
    assert!(report.starts_with(&blocks("README.md", "text")[0]), "{report}");
}

#[test]
fn the_example_rules_load() {
    for rules in blocks("docs/rules.md", "toml") {
        let (_folder, file) = scratch("rules.toml", rules);
        assert_eq!(leakpin(&["leaks", TOMCAT, "--rules", &file]).stderr, "");
    }
}

#[test]
fn the_example_baseline_accepts_its_finding() {
    let (_folder, file) = scratch("leaks.toml", &blocks("docs/ci.md", "toml")[0]);
    assert!(leakpin(&["leaks", TOMCAT, "--baseline", &file]).stdout.contains("1 accepted"));
}

#[test]
fn the_example_scenarios_run_and_meet_their_expectations() {
    for scenario in blocks("docs/scenarios.md", "toml") {
        let (_folder, file) = scratch("scenario.toml", scenario);
        let run = leakpin(&["simulate", &file]);
        assert_eq!((run.code, &*run.stderr), (0, ""));
    }
}

/// The manual's commands that need a JDK or a file of the reader's own are only parsed.
#[test]
fn the_documented_commands_run() {
    let (folder, _) = scratch("old.hprof", std::fs::read(CLEAN).unwrap());
    for name in ["heap.hprof", "heap.hprof.gz", "before.hprof", "after.hprof", "java_pid4242.hprof"]
    {
        std::fs::copy(TOMCAT, folder.path().join(name)).unwrap();
    }
    std::fs::create_dir(folder.path().join("sample-dumps")).unwrap();
    [TOMCAT, CLEAN]
        .iter()
        .for_each(|sample| _ = std::fs::copy(sample, folder.path().join(sample)).unwrap());
    let pages = std::fs::read_dir("docs")
        .unwrap()
        .map(|page| page.unwrap().path())
        .chain(["README.md".into()]);
    let pages = pages
        .filter(|page| page.extension().is_some_and(|it| it == "md"))
        .map(|page| std::fs::read_to_string(page).unwrap());
    let helps = [
        "leaks",
        "summary",
        "histogram",
        "loaders",
        "inspect",
        "threads",
        "diff",
        "simulate",
        "redeploy",
        "classpath",
    ];
    let text = pages
        .chain(helps.map(|name| leakpin(&[name, "--help"]).stdout))
        .collect::<String>()
        .replace("\\\n", " ");
    let lines = text.lines().filter_map(|line| shlex::split(line.trim().strip_prefix("leakpin ")?));
    let lines = lines.filter(|words| words.first().is_some_and(|first| helps.contains(&&**first)));
    let mut ran = 0;
    for words in lines {
        let words: Vec<&str> = words
            .iter()
            .map(String::as_str)
            .take_while(|word| !["|", ">"].contains(word))
            .collect();
        let is_own = |word: &&str| {
            let is_file =
                [".hprof", ".toml", ".war", ".jar"].iter().any(|ending| word.ends_with(ending));
            (is_file && !folder.path().join(word).exists())
                || word.starts_with("0x")
                || ["--pid", "classpath", "redeploy", "shop.Order"].contains(word)
                || word.contains("api.User")
        };
        let runs = !words.iter().any(is_own);
        let help = (!runs).then_some("--help");
        let end = words.iter().position(|word| *word == "--").unwrap_or(words.len());
        let run = finish(command().current_dir(&folder).args(&words[..end]).args(help));
        assert!(run.code <= 1, "{words:?}: {}", run.stderr);
        ran += usize::from(runs);
    }
    assert!(ran > 25, "{ran}");
}
