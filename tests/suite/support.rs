//! Runs the command as a user would, and reads what it prints.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The command under test.
pub const BINARY: &str = env!("CARGO_BIN_EXE_cyclestack-under-test");

/// A path from the root of the repository.
pub fn root(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A path in the shared material beside the repository, which must be there.
pub fn shared(path: &str) -> String {
    let path = root("../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path.to_str().unwrap().to_owned()
}

/// The path of a small gem5 trace: `late_store` or `four_phases`.
pub fn trace(name: &str) -> String {
    root(&format!("golden/traces/{name}.o3.zst")).to_str().unwrap().to_owned()
}

/// `cyclestack` with these arguments, not yet started.
pub fn command(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(BINARY);
    command.args(arguments);
    command
}

/// Runs `cyclestack` with these arguments.
pub fn cyclestack(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Ran {
    Ran::of(&mut command(arguments))
}

/// Runs `cyclestack` with the words of `line`, and then these paths.
pub fn run(line: &str, paths: &[&str]) -> Ran {
    cyclestack(line.split_whitespace().chain(paths.iter().copied()))
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A row of CSV, by column.
pub type Row = BTreeMap<String, String>;

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// The standard output of a command that must have succeeded.
    #[track_caller]
    pub fn fine(self) -> String {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The same, read as CSV.
    #[track_caller]
    pub fn rows(self) -> Vec<Row> {
        rows(&self.fine())
    }

    /// The command must have ended with exit status 2, and with `cause` among its notes.
    #[track_caller]
    pub fn stopped(self, cause: &str) {
        assert!(self.status == Some(2) && self.stderr.contains(cause), "{self:?}");
    }

    /// The command must have been refused: exit status 2, no result, and one line with `cause` in it.
    #[track_caller]
    pub fn refused(self, cause: &str) {
        assert_eq!((self.status, self.stdout.as_str()), (Some(2), ""), "{}", self.stderr);
        assert!(self.stderr.lines().count() == 1 && self.stderr.contains(cause), "{}", self.stderr);
    }
}

pub fn rows(text: &str) -> Vec<Row> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[track_caller]
pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("no number for {column} in {row:?}"))
}

/// Holds `text` against the snapshot `golden/NAME.snap`.
#[track_caller]
pub fn golden(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../../golden");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

/// A scratch folder in which commands run. Its name is full of what shells and Slurm expand.
pub struct Folder {
    pub path: PathBuf,
    _scratch: tempfile::TempDir,
}

impl Folder {
    /// One that holds a small trace as `run.zst`.
    pub fn new() -> Folder {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("it's 100%j; $HOME `id`");
        std::fs::create_dir(&path).unwrap();
        std::fs::copy(trace("late_store"), path.join("run.zst")).unwrap();
        Folder { path, _scratch: scratch }
    }

    /// One that also holds `tests/programs/tool.c`'s executable as `tool`, and an `n.txt` for it.
    pub fn with_tool() -> Folder {
        let folder = Folder::new();
        folder.copy(root("tests/programs/tool.elf"), "tool").write("n.txt", "1");
        std::fs::create_dir(folder.path.join("o")).unwrap();
        folder
    }

    /// Every file under it, by its path from here.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.path.clone()]);
        while let Some(folder) = folders.pop() {
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    folders.push(path);
                } else {
                    files.insert(
                        path.strip_prefix(&self.path).unwrap().into(),
                        std::fs::read(path).unwrap(),
                    );
                }
            }
        }
        files
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Folder {
        std::fs::write(self.path.join(name), bytes).map(|()| self).unwrap()
    }

    pub fn copy(&self, from: impl AsRef<Path>, name: &str) -> &Folder {
        self.write(name, std::fs::read(from).unwrap())
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path.join(name)).unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = command(line.split_whitespace());
        command.current_dir(&self.path);
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }
}
