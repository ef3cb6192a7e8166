//! The HTML reports in headless Chromium, driven through `chromedriver`.

use crate::contents::{HOSTILE_NAME, Program};
use crate::jdks;
use crate::support::{items, leakpin, text};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

const TOMCAT: &str = "sample-dumps/tomcat-redeploy.hprof.gz";

struct Browser {
    driver: Child,
    url: String,
    folder: tempfile::TempDir,
}

impl Browser {
    fn start() -> Browser {
        let mut driver = Command::new("chromedriver")
            .arg("--port=0")
            .stdout(Stdio::piped())
            .spawn()
            .expect("chromedriver is on PATH");
        let lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines
            .filter_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")))
            .next()
            .unwrap();
        let mut browser = Browser {
            driver,
            url: format!("http://127.0.0.1:{port}/session"),
            folder: tempfile::tempdir().unwrap(),
        };
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--window-size=1200,900",
        ];
        #[cfg(unix)]
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}});
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.url += &format!("/{}", text(&session["sessionId"]));
        browser
    }

    fn agent() -> ureq::Agent {
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut response =
            Browser::agent().post(format!("{}{path}", self.url)).send(body.to_string()).unwrap();
        let answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        assert!(response.status().is_success(), "{path} {body}: {answer}");
        answer["value"].clone()
    }

    /// Opens the page that leakpin writes, and returns its size.
    fn open(&self, arguments: &[&str]) -> usize {
        let (run, file) = (
            leakpin(&[arguments, &["--format", "html"]].concat()),
            self.folder.path().join("report.html"),
        );
        assert_eq!(run.code, 0, "{}", run.stderr);
        std::fs::write(&file, &run.stdout).unwrap();
        self.post("/se/log", json!({"type": "performance"}));
        self.post("/url", json!({"url": format!("file://{}", file.display())}));
        run.stdout.len()
    }

    fn texts(&self, selector: &str) -> Vec<String> {
        let script =
            "return [...document.querySelectorAll(arguments[0])].map((it) => it.textContent)";
        items(&self.post("/execute/sync", json!({"script": script, "args": [selector]})))
            .map(|it| text(it).into())
            .collect()
    }

    fn act(&self, xpath: &str, action: &str, body: Value) {
        let element = self.post("/element", json!({"using": "xpath", "value": xpath}));
        self.post(
            &format!(
                "/element/{}/{action}",
                text(element.as_object().unwrap().values().next().unwrap())
            ),
            body,
        );
    }

    fn click(&self, button: &str) {
        self.act(&format!("(//button[starts-with(., '{button}')])[last()]"), "click", json!({}));
    }

    fn assert_quiet(&self) {
        assert_eq!(self.post("/se/log", json!({"type": "browser"})), json!([]));
        let log = self.post("/se/log", json!({"type": "performance"}));
        let events = items(&log)
            .map(|entry| serde_json::from_str::<Value>(text(&entry["message"])).unwrap());
        let urls: Vec<String> = events
            .filter_map(|it| Some(it["message"]["params"]["request"]["url"].as_str()?.into()))
            .collect();
        let fetched: Vec<_> = urls
            .iter()
            .filter(|url| !url.starts_with("data:") && !url.starts_with("chrome"))
            .collect();
        assert!(fetched.len() == 1 && fetched[0].ends_with("report.html"), "{fetched:?}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = Browser::agent().delete(&self.url).call();
        _ = self.driver.kill();
        _ = self.driver.wait();
    }
}

#[test]
#[ignore = "needs Chromium"]
fn each_page_draws_its_sections_and_its_controls_work() {
    let browser = Browser::start();
    let pages: [(&[&str], &[&str]); 4] = [
        (
            &["simulate", "three-pins", "--max-metaspace", "64m"],
            &["Findings", "From roots to loaders", "Metaspace after each cycle"],
        ),
        (
            &["diff", "sample-dumps/two-live-apps.hprof.gz", TOMCAT],
            &["Findings", "From roots to loaders", "Growth, by loader and class"],
        ),
        (
            &["leaks", TOMCAT],
            &[
                "Findings",
                "From roots to loaders",
                "Classes in each generation",
                "What stale loaders retain",
            ],
        ),
        (
            &["summary", TOMCAT],
            &["Findings", "From roots to loaders", "Retained memory, by package and class"],
        ),
    ];
    for (arguments, headings) in pages {
        browser.open(arguments);
        assert_eq!(browser.texts("h2")[..headings.len()], *headings);
        assert_eq!(browser.texts("svg text.cut").len(), browser.texts(".card").len());
        browser.assert_quiet();
    }
    browser.click("java.lang ");
    assert!(browser.texts(".tile.outer").iter().any(|tile| tile.starts_with("String ")));
    browser.click("Zoom out");
    assert!(browser.texts(".tile.outer").iter().any(|tile| tile.starts_with("java.lang ")));
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_with_twenty_thousand_loaders_is_small_and_its_table_works() {
    let browser = Browser::start();
    assert!(browser.open(&["simulate", "thread-local", "--cycles", "20000"]) < 5_000_000);
    let generations = || browser.texts("section:last-of-type td:nth-child(3)");
    assert!(browser.texts("*").len() < 4000);
    browser.click("Generation");
    assert_eq!((generations().len(), &*generations()[0]), (25, "20,001"));
    browser.click("Generation");
    browser.click("Show more");
    assert_eq!((generations().len(), &*generations()[0]), (100, "1"));
    browser.act("(//input)[last()]", "value", json!({"text": "live shop"}));
    assert_eq!(generations(), ["20,001"]);
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Java and Chromium"]
fn markup_in_a_threads_name_stays_text() {
    let (browser, jdk) = (Browser::start(), jdks(8).remove(0));
    let program = Program::new(&jdk, "Planted");
    program.plant(&[]);
    for command in ["leaks", "summary"] {
        browser.open(&[command, &program.file("heap.hprof")]);
        for part in [".card pre", "svg"] {
            assert!(browser.texts(part).concat().contains(HOSTILE_NAME));
        }
        assert_eq!((browser.texts("img").len(), browser.texts("script").len()), (0, 2));
        browser.assert_quiet();
    }
}
