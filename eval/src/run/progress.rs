//! What goes to standard error while work goes on: notes, and on a terminal progress bars.

use std::io::Write;

use cyclestack_model::printable;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

/// Where notes and progress go. The default is nowhere.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress(Option<MultiProgress>);

impl Progress {
    /// Notes go to standard error, and bars too if that is a terminal.
    pub fn to_stderr() -> Progress {
        Progress(Some(MultiProgress::new()))
    }

    /// Prints lines that stay.
    pub fn note(&self, text: impl std::fmt::Display) {
        let Some(bars) = &self.0 else { return };
        let text: String = text.to_string().lines().map(|line| printable(line) + "\n").collect();
        // With standard error closed there is nobody to tell.
        bars.suspend(|| std::io::stderr().write_all(text.as_bytes())).ok();
    }

    /// A bar that goes away when it is dropped. With no `length` it counts instructions.
    pub fn bar(&self, name: &str, length: Option<u64>) -> ProgressBar {
        let Some(bars) = &self.0 else { return ProgressBar::hidden() };
        let template = match length {
            Some(_) => "{prefix:20!} [{bar:30}] {percent:>3}%, {eta} left",
            None => "{prefix:20!} {human_pos} instructions, {elapsed}",
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = length
            .map_or_else(ProgressBar::no_length, ProgressBar::new)
            .with_style(style.progress_chars("=> "));
        bars.add(bar.with_prefix(printable(name)).with_finish(ProgressFinish::AndClear))
    }
}
