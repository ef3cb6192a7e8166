//! One GET to the app, while the JVM is watched.

use super::harness::Harness;
use super::process::Control;
use super::{JvmError, failed};
use std::sync::mpsc;
use std::time::Duration;

/// A path is taken inside the app, or else as it is if it starts with the app's own path.
pub fn request(
    jvm: &mut Harness,
    server: &str,
    context: &str,
    path: &str,
    control: &Control,
) -> Result<(), JvmError> {
    if path.contains("://") && !path.starts_with('/') {
        return Err(failed(format!(
            "--request takes a path inside the app, such as /health, and not {path}"
        )));
    }
    const UNSAFE: &percent_encoding::AsciiSet =
        &percent_encoding::CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>');
    let path =
        format!("/{}", percent_encoding::utf8_percent_encode(path.trim_start_matches('/'), UNSAFE));
    // A query may hold a token.
    let (page, query) = path.split_at(path.find('?').unwrap_or(path.len()));
    let what = format!("the request for {context}{page}");
    let mut get = |url: String| {
        let (sender, answer) = mpsc::channel();
        std::thread::spawn(move || {
            let agent = ureq::Agent::config_builder()
                .proxy(None)
                .max_redirects(0)
                .http_status_as_error(false)
                .build()
                .new_agent();
            let whole = |mut response: ureq::http::Response<ureq::Body>| {
                std::io::copy(&mut response.body_mut().as_reader(), &mut std::io::sink())?;
                let location =
                    response.headers().get("location").and_then(|location| location.to_str().ok());
                let page = location.and_then(|location| location.split(['?', ';']).next());
                Ok((response.status(), page.unwrap_or_default().to_owned()))
            };
            _ = sender.send(agent.get(url).call().and_then(whole));
        });
        let status = control.wait(&what, |pause| {
            jvm.poll(Duration::ZERO, &what).map(|_| answer.recv_timeout(pause).ok())
        })?;
        // If the JVM has died, that is the cause to name.
        status.or_else(|error| {
            jvm.ask(&what, &["collect"]).and(Err(failed(format!("{what} failed: {error}"))))
        })
    };
    let mut page = format!("{context}{page}");
    let mut answer = get(format!("{server}{page}{query}"))?;
    let inside = &page[context.len()..];
    if answer.0 == 404
        && !context.is_empty()
        && format!("{inside}/").starts_with(&format!("{context}/"))
    {
        page = inside.into();
        answer = get(format!("{server}{page}{query}"))?;
    }
    if answer.0.is_redirection() && answer.1.ends_with(&format!("{page}/")) {
        answer = get(format!("{server}{page}/{query}"))?;
    }
    match answer {
        (status, _) if status.is_success() => Ok(()),
        // Behind a login, the code that was asked for has not run.
        (status, location) if status.is_redirection() => Err(failed(format!(
            "{what} was redirected to {}; request that page, or log in with --exercise",
            crate::report::escape(&location)
        ))),
        (status, _) => Err(failed(format!("{what} was answered with {status}"))),
    }
}
