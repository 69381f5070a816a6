//! The host's system directories, which a program does not see: its run would depend on the machine.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Environment, lookup::Mounts, stream::Node};

/// Its text is made when it is opened.
pub(super) const MAPS: &str = "/proc/self/maps";

/// The parts of those directories that the user has named, and which the program therefore sees.
#[derive(Clone, Default)]
pub(super) struct Named(BTreeSet<PathBuf>);

fn is_in_system(path: &Path) -> bool {
    let top = path.iter().nth(1).map_or(&[][..], OsStr::as_bytes);
    matches!(top, b"etc" | b"usr" | b"bin" | b"sbin" | b"var" | b"run") || top.starts_with(b"lib")
}

/// What a program finds in place of the files that list the host's libraries and users.
pub(super) fn stand_in(path: &Path) -> Option<Option<Node>> {
    match path.to_str()? {
        "/etc/passwd" => Some(Some(Node::Text("user:x:1000:1000::.:/bin/sh\n".into()))),
        "/etc/group" => Some(Some(Node::Text("user:x:1000:\n".into()))),
        MAPS => Some(Some(Node::Text("".into()))),
        "/etc/ld.so.cache" | "/etc/ld.so.preload" | "/etc/nsswitch.conf" => Some(None),
        _ => None,
    }
}

impl Named {
    pub(super) fn new(mounts: &Mounts, environment: &Environment, own: Option<&Path>) -> Named {
        let stand_ins = ["/etc/passwd", "/etc/group"].map(PathBuf::from);
        let mut named = Named(mounts.sysroot.iter().cloned().chain(stand_ins).collect());
        let options = [Some(&*mounts.directory), environment.writable.as_deref(), own];
        options.into_iter().chain([environment.input.as_deref()]).flatten().for_each(|path| {
            named.add(path);
        });
        let values = environment.variables.iter().map(|(_, value)| value);
        for word in environment.arguments.iter().chain(values).map(|word| word.as_bytes()) {
            // A path may be a whole word, follow a flag as in `-I/usr` or `--in=/usr`, or be in a list.
            let flagged = word.get(2..).filter(|_| word.starts_with(b"-"));
            let parts = word.split(|byte| b"=:,".contains(byte)).chain([word]).chain(flagged);
            for part in parts.map(|part| Path::new(OsStr::from_bytes(part))) {
                let places = if part.is_absolute() { mounts.places(part) } else { Vec::new() };
                let found = places.into_iter().find(|place| place.exists());
                named.add(&found.unwrap_or_else(|| mounts.directory.join(part)));
            }
        }
        named
    }

    /// Shows `path`, and what it leads to.
    pub(super) fn add(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        let link =
            path.parent().and_then(|it| Some(it.canonicalize().ok()?.join(path.file_name()?)));
        self.0
            .extend([path.into(), real].into_iter().chain(link).filter(|path| is_in_system(path)));
    }

    /// Whether all that lies under a path of the host is seen.
    pub(super) fn shows(&self, path: &Path) -> bool {
        !is_in_system(path) || path.ancestors().any(|above| self.0.contains(above))
    }

    /// What stands for a directory that every Linux has, if all that it holds is hidden.
    pub(super) fn empty_directory(path: &Path) -> Option<Node> {
        matches!(path.to_str()?, "/usr" | "/usr/bin" | "/usr/lib").then_some(Node::Directory)
    }

    /// Whether nothing of a path of the host is seen.
    pub(super) fn hides(&self, path: &Path) -> bool {
        let of_the_moment = ["/proc", "/sys", "/etc/localtime", "/dev/tty"];
        of_the_moment.iter().any(|hidden| path.starts_with(hidden))
            || !self.shows(path) && !self.0.iter().any(|named| named.starts_with(path))
    }
}
