//! A folder that a command writes into. The command keeps a list of its files there, replaces those
//! as long as nobody has changed them, and touches nothing else.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use cyclestack_model::Digest;

use super::output;
use crate::error::{Error, Result};

/// Each file's name in the folder, with what the command has written there. A run that is stopped
/// leaves two digests, since the file may be the old one or the new.
type List = BTreeMap<PathBuf, Vec<Digest>>;

/// Whether a file in a folder without a list is one that cyclestack 0.2 wrote, which kept none.
pub(crate) type Recognise = fn(folder: &Path, name: &Path) -> bool;

pub(crate) struct Folder {
    path: PathBuf,
    /// The list's name. The names of the files that are on their way in or out start with it.
    hidden: String,
    recognise: Recognise,
    new: Vec<PathBuf>,
    /// Locked, so that two commands take turns.
    _turn: File,
}

impl Folder {
    /// Makes the folder ready for the files of `command`, and waits for any other that writes there.
    pub fn open(path: &Path, command: &str, recognise: Recognise) -> Result<Folder> {
        output::create_folder(path)?;
        let turn = tempfile::tempfile_in(path).and_then(|_| File::open(path));
        let turn = turn.map_err(|error| unwritable(path, error))?;
        // Some network file systems have no locks.
        turn.lock().ok();
        let hidden = format!(".cyclestack-{command}");
        Ok(Folder { path: path.into(), hidden, recognise, new: Vec::new(), _turn: turn })
    }

    fn aside(&self, which: &str) -> PathBuf {
        self.path.join(format!("{}.{which}", self.hidden))
    }

    fn list(&self) -> Result<Option<List>> {
        let path = self.aside("json");
        let list = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice::<List>(&bytes)?)),
        };
        let advice = "remove it and the old results, or give another folder";
        let damaged = |error| Error::new(format!("{}: {error}; {advice}", path.display()));
        let inside = |name: &Path| name.iter().all(|part| part != "/" && part != "..");
        Ok(Some(list.map_err(damaged)?.into_iter().filter(|(name, _)| inside(name)).collect()))
    }

    /// The digest of the file of this name; none if there is none. It fails if that is not ours.
    fn own(&self, name: &Path, list: Option<&List>) -> Result<Option<Digest>> {
        let path = self.path.join(name);
        let Ok(kind) = path.symlink_metadata() else { return Ok(None) };
        let digest =
            kind.is_file().then(|| File::open(&path).and_then(Digest::read).ok()).flatten();
        let cause = match (digest, list.map(|list| list.get(name))) {
            (Some(digest), Some(Some(written))) if written.contains(&digest) => {
                return Ok(Some(digest));
            }
            (Some(_), None) if (self.recognise)(&self.path, name) => return Ok(digest),
            (_, Some(Some(_))) => "has been changed since this command wrote it",
            _ => "was not written by this command",
        };
        let advice = "and would be replaced; move it away, or give another folder";
        Err(Error::new(format!("{} {cause}, {advice}", path.display())))
    }

    /// Refuses now what [`Folder::commit`] would refuse later, after much work.
    pub fn check(&self, names: &[&str]) -> Result<()> {
        let list = self.list()?;
        names.iter().try_for_each(|name| self.own(name.as_ref(), list.as_ref()).map(drop))
    }

    /// A file that takes this name at the commit.
    pub fn create(&mut self, name: &str) -> Result<File> {
        self.check(&[name])?;
        let path = self.aside("new").join(name);
        output::create_folder(path.parent().unwrap_or(&path))?;
        self.new.push(name.into());
        File::create(path).map_err(|error| unwritable(&self.path, error))
    }

    pub fn write(&mut self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.create(name)?.write_all(bytes.as_ref()).map_err(|error| unwritable(&self.path, error))
    }

    /// Puts the new files in place of all the old ones, each whole. The `covers` refer to the others.
    /// The old covers therefore go aside first, and the new ones come last.
    pub fn commit(self, covers: &[&str]) -> Result<()> {
        self.put_in_place(covers, false)
    }

    /// Puts the new files beside the old ones, or in place of those of the same names.
    pub fn add(self) -> Result<()> {
        self.put_in_place(&[], true)
    }

    fn put_in_place(self, covers: &[&str], keeps_others: bool) -> Result<()> {
        let (list, failed) = (self.list()?, |error| unwritable(&self.path, error));
        let (staged, aside) = (self.aside("new"), self.aside("old"));
        let (mut both, mut new) = (List::new(), List::new());
        for name in &self.new {
            let file = File::open(staged.join(name)).map_err(failed)?;
            let digest = file.sync_all().and_then(|()| Digest::read(file)).map_err(failed)?;
            let old = self.own(name, list.as_ref())?;
            both.insert(name.clone(), old.into_iter().chain([digest]).collect());
            new.insert(name.clone(), vec![digest]);
        }
        let mut dropped = list.clone().unwrap_or_default();
        for (name, digests) in dropped.iter().filter(|_| keeps_others) {
            both.entry(name.clone()).or_insert(digests.clone());
            new.entry(name.clone()).or_insert(digests.clone());
        }
        dropped.retain(|name, _| {
            !new.contains_key(name) && matches!(self.own(name, list.as_ref()), Ok(Some(_)))
        });
        both.extend(dropped.clone());
        self.keep(&both)?;

        let is_cover = |name: &&PathBuf| covers.iter().any(|cover| *name == Path::new(cover));
        let (covers, parts): (Vec<_>, Vec<_>) = self.new.iter().partition(is_cover);
        let move_in = |name: &&PathBuf| move_file(name, &staged, &self.path);
        let mut old = covers.iter().rev().copied().chain(dropped.keys());
        old.try_for_each(|name| match self.path.join(name).exists() {
            true => move_file(name, &self.path, &aside),
            false => Ok(()),
        })
        .and_then(|()| parts.iter().chain(&covers).try_for_each(move_in))
        .map_err(failed)?;
        fs::remove_dir_all(aside).ok();
        self.keep(&new)
    }

    fn keep(&self, list: &List) -> Result<()> {
        output::write_bytes(Some(&self.aside("json")), format!("{:#}\n", serde_json::json!(list)))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        fs::remove_dir_all(self.aside("new")).ok();
    }
}

fn move_file(name: &Path, from: &Path, to: &Path) -> io::Result<()> {
    let target = to.join(name);
    target.parent().filter(|parent| !parent.is_dir()).map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(from.join(name), target)
}

fn unwritable(folder: &Path, error: io::Error) -> Error {
    Error::new(format!("cannot write in {}: {error}", folder.display()))
}

/// Whether a file's text has these words near its start.
pub(crate) fn begins_with_words(path: &Path, words: &str) -> bool {
    let start = File::open(path).and_then(|file| {
        let mut start = Vec::new();
        io::Read::read_to_end(&mut io::Read::take(file, 4096), &mut start).map(|_| start)
    });
    start.is_ok_and(|start| String::from_utf8_lossy(&start).contains(words))
}
