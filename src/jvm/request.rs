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
    let what = format!("the request for {context}{path}");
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
                Ok(std::io::copy(&mut response.body_mut().as_reader(), &mut std::io::sink())
                    .map(|_| response.status())?)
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
    let mut status = get(format!("{server}{context}{path}"))?;
    if status == 404
        && !context.is_empty()
        && path
            .strip_prefix(context)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?']))
    {
        status = get(format!("{server}{path}"))?;
    }
    if status.as_u16() >= 400 {
        Err(failed(format!("{what} was answered with {status}")))
    } else {
        Ok(())
    }
}
