//! A progress bar on stderr. It shows only on a terminal, and only once the work has taken a while.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use leakpin::Stage;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const QUIET_START: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

pub struct Progress {
    bar: ProgressBar,
    /// Dropping the sender stops the thread that draws.
    ticker: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

impl Progress {
    pub fn start() -> Progress {
        let bar = ProgressBar::hidden().with_finish(ProgressFinish::AndClear);
        let (stop, stopped) = mpsc::channel();
        let shown = bar.clone();
        let ticker = thread::spawn(move || {
            if stopped.recv_timeout(QUIET_START) == Err(RecvTimeoutError::Timeout) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    shown.tick();
                }
            }
        });
        Progress { bar, ticker: Some((stop, ticker)) }
    }

    pub fn show(&self, stage: Stage) {
        match stage {
            Stage::Reading { done, total } => {
                self.bar.set_style(style("{spinner} Reading {wide_bar} {bytes} of {total_bytes}"));
                self.bar.set_length(total);
                self.bar.set_position(done);
            }
            Stage::Linking => self.say("Linking objects"),
            _ => self.say("Opening"),
        }
    }

    pub fn say(&self, message: &'static str) {
        self.bar.set_style(style("{spinner} {msg} ({elapsed})"));
        self.bar.set_message(message);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, ticker)) = self.ticker.take() {
            drop(stop);
            _ = ticker.join();
        }
    }
}
