//! Runs the command line on a file. It may refuse the file, but must not panic or hang.

use std::sync::LazyLock;

use tempfile::TempDir;

/// Files that the commands, and the files of the first corpus, may name.
const FILES: [(&str, &[u8]); 4] = [
    ("tiny.kanata", include_bytes!("../../golden/cases/hindsight_a.kanata")),
    ("program.elf", include_bytes!("../../golden/cases/late_store.elf")),
    ("core.v1.toml", include_bytes!("../../golden/formats/core.v1.toml")),
    (
        "fixed.toml",
        b"[[bound]]\npolicy = 'dt'\ninputs = 'tiny.kanata'\nstage = 'dispatch'\nsamples = 100\n\
          seeds = 3\nmax_bias_pct = 100\nallow = ['short-run']",
    ),
];

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in FILES {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
});

/// Writes a file beside [`FILES`], and calls `read` with their folder as the working one.
pub fn with_file(name: &str, bytes: &[u8], read: impl FnOnce(&str)) {
    let before = std::env::current_dir().unwrap();
    std::env::set_current_dir(FOLDER.path()).unwrap();
    std::fs::write(name, bytes).unwrap();
    read(name);
    std::env::set_current_dir(before).unwrap();
}

/// Writes a file, and runs a command that names it.
pub fn run_on(name: &str, bytes: &[u8], command: &str) {
    with_file(name, bytes, |_| {
        let outcome = cyclestack::run_quietly(&Vec::from_iter(command.split_whitespace()));
        // That is how the parser of the arguments starts, so the file would never have been read.
        assert!(outcome.is_ok() || !outcome.unwrap_err().to_string().starts_with("error: "));
    });
}
