//! What reaches the terminal, a file or a spreadsheet.

use crate::support::{DUMP_REPORTS, command, finish, leakpin};
use crate::{CLASS_VALUE, TOMCAT, edited, replaced, scratch};
use rayon::prelude::*;

#[test]
fn controls_and_markup_in_names_stay_text_in_every_format() {
    let bytes =
        edited(TOMCAT, "http-nio-127.0.0.1-auto-1", "\x1b[2J\x07</script><img>\"\\\n\r\u{9}x");
    let bytes = replaced(bytes, "shop/App$RequestContext", "=1+1;@A1\x1b]0;\"\\n<img>&lt");
    let (_folder, dump) = scratch("heap.hprof", bytes);
    DUMP_REPORTS.par_iter().for_each(|report| {
        let run =
            leakpin(&report.replace("DUMP", &dump).split(' ').chain(["--all"]).collect::<Vec<_>>());
        let (format, printed) = (report.rsplit(' ').next().unwrap(), &run.stdout);
        assert!(
            run.code == 0 && !printed.contains(|c: char| c.is_control() && c != '\n'),
            "{report}"
        );
        match format {
            "json" => _ = run.json(),
            "html" | "junit" => assert!(
                !printed.contains("<img") && printed.matches("</script>").count() <= 2,
                "{report}"
            ),
            "csv" => {
                let cells =
                    || printed.split([',', ';', '\n']).map(|cell| cell.trim_start_matches('"'));
                assert!(
                    cells().any(|cell| cell.starts_with("'=1+1"))
                        && !cells().any(|cell| cell.starts_with(['=', '@']))
                );
            }
            "dot" => {
                let unescaped = printed.replace("\\\\", "").replace("\\\"", "");
                assert!(
                    unescaped.lines().all(|line| line.matches('"').count() % 2 == 0)
                        && !printed.contains("&lt"),
                    "{printed}"
                );
            }
            _ => {}
        }
    });
}

#[test]
fn the_number_of_threads_changes_no_report() {
    DUMP_REPORTS.par_iter().filter(|report| report.ends_with("json")).for_each(|report| {
        let with = |threads| {
            leakpin(&report.replace("DUMP", TOMCAT).split(' ').chain([threads]).collect::<Vec<_>>())
                .stdout
        };
        assert!(with("--threads=1") == with("--threads=7"), "{report}");
    });
}

#[test]
fn no_command_writes_over_its_input_or_leaves_half_a_file() {
    let bytes = std::fs::read(CLASS_VALUE).unwrap();
    let (folder, dump) = scratch("heap.hprof", &bytes);
    for report in DUMP_REPORTS {
        let run = leakpin(
            &report
                .replace("DUMP", &dump)
                .split(' ')
                .chain(["--output", &dump])
                .collect::<Vec<_>>(),
        );
        assert!(run.code == 2 && run.stderr.contains("overwrite an input"), "{report}");
    }
    assert_eq!(leakpin(&["inspect", &dump, "0x8", "--output", &format!("{dump}.txt")]).code, 2);
    assert_eq!(
        (std::fs::read(&dump).unwrap(), folder.path().read_dir().unwrap().count()),
        (bytes, 1)
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_an_error() {
    let shell = |script: &str| {
        finish(assert_cmd::Command::new("bash").args([
            "-o",
            "pipefail",
            "-c",
            script,
            env!("CARGO_BIN_EXE_leakpin"),
            TOMCAT,
        ]))
    };
    for report in [
        "histogram $1 --format csv",
        "histogram $1 --format json",
        "summary $1 --format html",
        "threads $1",
        "completions bash",
    ] {
        let closed = shell(&format!("$0 {report} | true"));
        assert_eq!((closed.code, &*closed.stderr), (0, ""), "{report}");
        let full = shell(&format!("$0 {report} > /dev/full"));
        assert!(full.code == 2 && full.stderr.contains("No space"), "{report}: {}", full.stderr);
    }
    let (folder, old) = scratch("report.json", "the old report");
    let limited = shell(&format!(
        "trap '' XFSZ; gunzip < $1 > {old}.hprof; ulimit -f 8; $0 histogram {old}.hprof --format json -o {old}"
    ));
    assert_eq!(
        (
            limited.code,
            &*std::fs::read_to_string(&old).unwrap(),
            folder.path().read_dir().unwrap().count()
        ),
        (2, "the old report", 2)
    );
    let kept = shell(&format!(
        "chmod 600 {old}; $0 threads $1 -o {old}; stat -c %a {old}; echo kept > {old}; $0 threads $1 -o /dev/fd/3 3>> {old}; head -1 {old}"
    ));
    assert_eq!(kept.stdout, "600\nkept\n");
    assert_eq!(shell("$0 leaks /no/such/file 2> /dev/full").code, 2);
}

#[test]
fn every_command_has_examples_and_completions() {
    let help = leakpin(&["--help"]).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert_eq!(commands.len(), 11);
    let scripts =
        ["bash", "zsh", "fish", "powershell"].map(|shell| leakpin(&["completions", shell]).stdout);
    for name in commands {
        assert!(
            leakpin(&[name, "--help"]).stdout.contains(&format!("  leakpin {name} ")),
            "{name}"
        );
        assert!(scripts.iter().all(|script| script.contains(name)), "{name}");
    }
    assert!(
        leakpin(&["threads", TOMCAT, "--format", "html"])
            .stderr
            .contains("possible values: text, json]")
    );
}

#[test]
fn no_color_turns_colours_off() {
    let with = |name: &str| {
        finish(command().args(["summary", CLASS_VALUE]).env("CLICOLOR_FORCE", "1").env(name, "1"))
            .stdout
    };
    assert!(with("ANYTHING").contains('\x1b') && !with("NO_COLOR").contains('\x1b'));
}
