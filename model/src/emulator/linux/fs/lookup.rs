//! From the paths that a program uses to the host's, and back.

use std::path::{Component, Path, PathBuf};

use super::{Errno, Reply, Trap, Trapping, tree::Tree};
use crate::emulator::environment::Environment;

/// What the program is told that its working directory is called. Its two parents stand for
/// the real ones, for programs that resolve `..` by themselves.
const WORKING_DIRECTORY: &str = "/.cyclestack/working/directory";

/// The directories that the program knows by other names than the host does, so that its path
/// does not depend on where they are.
#[derive(Clone)]
pub struct Mounts {
    pub sysroot: Option<PathBuf>,
    /// The working directory at the start.
    pub(super) directory: PathBuf,
}

/// The path without links of a directory that the user has named.
pub(super) fn named_directory(path: Option<&PathBuf>) -> Trapping<Option<PathBuf>> {
    let canonical = |path: &PathBuf| {
        let found = path.read_dir().and_then(|_| path.canonicalize());
        found.or_else(|error| Trap::Host(path.clone(), error).raise())
    };
    path.map(canonical).transpose()
}

/// `path` with `to` in place of its prefix `from`.
fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.components().chain(path.strip_prefix(from).ok()?.components()).collect())
}

impl Mounts {
    pub(super) fn new(environment: &Environment) -> Trapping<Self> {
        let (here, given) = (PathBuf::from("."), environment.directory.as_ref());
        Ok(Self {
            sysroot: named_directory(environment.sysroot.as_ref())?,
            directory: named_directory(given.or(Some(&here)))?.unwrap_or(here),
        })
    }

    /// The program's and the host's names of the working directory, then of its two parents.
    fn aliases(&self) -> impl Iterator<Item = (&Path, &Path)> {
        let hosts = self.directory.ancestors().chain(std::iter::repeat(Path::new("/")));
        Path::new(WORKING_DIRECTORY).ancestors().zip(hosts).take(3)
    }

    /// The program's name for a path of the host that lies under the sysroot.
    pub fn within_sysroot(&self, path: &Path) -> Option<PathBuf> {
        moved(path, self.sysroot.as_ref()?, Path::new("/"))
    }

    /// The program's name for a path of the host.
    pub fn shown(&self, path: &Path) -> PathBuf {
        let aliased = || self.aliases().find_map(|(alias, host)| moved(path, host, alias));
        self.within_sysroot(path).or_else(aliased).unwrap_or_else(|| path.into())
    }

    /// The places on the host that an absolute path of the program's may mean, in order.
    pub fn places(&self, path: &Path) -> Vec<PathBuf> {
        if let Some(host) = self.aliases().find_map(|(alias, host)| moved(path, alias, host)) {
            return vec![host];
        }
        let inside = self.sysroot.iter().filter_map(|root| moved(path, Path::new("/"), root));
        inside.chain([path.into()]).collect()
    }
}

impl Tree {
    /// The host's path for an absolute path of the program's: the one under the sysroot if
    /// something is there.
    pub fn resolve_absolute(&mut self, path: &Path, follow: bool) -> Reply<PathBuf> {
        let mut places = self.mounts.places(path);
        let last = places.pop().ok_or(Errno::NoEntry)?;
        // A sysroot's own /dev and /proc are empty, or hold nodes that must not be opened.
        let is_emulated = path.starts_with("/dev") || path.starts_with("/proc");
        let sysroot = self.mounts.sysroot.clone();
        if let Some(inside) = places.pop().filter(|_| !is_emulated)
            && let Ok(found) = self.walk(inside, sysroot.as_deref(), follow)
            && (self.link(&found).is_some() || self.existing(&found).is_ok())
        {
            return Ok(found);
        }
        self.walk(last, None, follow)
    }

    /// The host's path without links, `.` or `..`, so that its prefix says where it really is.
    /// `..` does not lead out of `root`. A link in the last place stays unless `follow` is set.
    pub(super) fn walk(
        &mut self,
        mut path: PathBuf,
        root: Option<&Path>,
        follow: bool,
    ) -> Reply<PathBuf> {
        const MAX_LINKS: usize = 40;
        'links: for _ in 0..MAX_LINKS {
            let (mut resolved, mut rest) = (PathBuf::from("/"), path.components());
            while let Some(component) = rest.next() {
                match component {
                    Component::Normal(name) => resolved.push(name),
                    Component::ParentDir if Some(&*resolved) != root => drop(resolved.pop()),
                    _ => {}
                }
                let is_last = rest.clone().next().is_none();
                if let Some(target) = self.link(&resolved).filter(|_| follow || !is_last) {
                    let is_users = self.named.shows(&resolved);
                    resolved.pop();
                    let destination = self.link_destination(&resolved, &target);
                    // A link that the program can see is the user's way of naming its target.
                    if is_users {
                        self.named.add(&destination);
                    }
                    path = destination.join(rest);
                    continue 'links;
                }
                if !is_last && !self.is_on_the_way(&resolved)? {
                    return Err(Errno::NotDirectory.into());
                }
            }
            return Ok(resolved);
        }
        Err(Errno::Loop.into())
    }

    /// An absolute link under the sysroot means a place under it too, or else a device.
    fn link_destination(&self, directory: &Path, target: &Path) -> PathBuf {
        let root = self.mounts.sysroot.as_ref().filter(|root| directory.starts_with(root));
        let root = root.filter(|_| !target.starts_with("/dev"));
        let inside = root.and_then(|root| moved(target, Path::new("/"), root));
        inside.unwrap_or_else(|| directory.join(target))
    }

    fn is_on_the_way(&self, path: &Path) -> Reply<bool> {
        Ok(Path::new("/proc/self").starts_with(path) || self.existing(path)?.is_directory())
    }
}
