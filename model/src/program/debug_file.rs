//! Finds the file that holds a stripped object's symbols and DWARF, where GDB would.

use std::path::{Path, PathBuf};
use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use object::{Object, ObjectSection};

use super::elf;

const DEBUG_DIRECTORY: &str = "usr/lib/debug";

/// The debug file of the object with these bytes, and its path. One of another build is passed over.
pub(super) fn find(
    bytes: &[u8],
    path: Option<&Path>,
    sysroot: Option<&Path>,
) -> Option<(PathBuf, Vec<u8>)> {
    let file = object::File::parse(bytes).ok()?;
    let by_build_id = || with_build_id(file.build_id().ok()??, None, sysroot);
    let by_link = || {
        let (name, checksum) = file.gnu_debuglink().ok()??;
        let directories = link_directories(path?.parent()?, sysroot);
        let places = directories.map(|directory| directory.join(OsStr::from_bytes(name)));
        places.filter_map(|place| read(&place).map(|debug| (place, debug))).find(|(_, debug)| {
            let mut crc = flate2::Crc::new();
            crc.update(debug);
            crc.sum() == checksum
        })
    };
    by_build_id().or_else(by_link)
}

/// The file into which `dwz` has moved what the DWARF at `path` has in common with others.
pub(super) fn shared(
    file: &object::File,
    path: Option<&Path>,
    sysroot: Option<&Path>,
) -> Option<Vec<u8>> {
    let places = |name| {
        let name = Path::new(OsStr::from_bytes(name));
        let inside = sysroot.zip(name.strip_prefix("/").ok()).map(|(root, name)| root.join(name));
        inside.into_iter().chain(path.and_then(Path::parent).map(|beside| beside.join(name)))
    };
    if let Ok(Some((name, id))) = file.gnu_debugaltlink() {
        return with_build_id(id, places(name), sysroot).map(|(_, bytes)| bytes);
    }
    // DWARF 5 has a version and a flag, then the name, and a checksum that both files end with.
    let link = file.section_by_name(".debug_sup")?.data().ok()?.get(3..)?;
    let (name, checksum) = link.split_at(memchr::memchr(0, link)?);
    places(name).filter_map(|place| read(&place)).find(|bytes| {
        let own = || object::File::parse(&**bytes).ok()?.section_by_name(".debug_sup")?.data().ok();
        own().is_some_and(|own| own.ends_with(checksum))
    })
}

/// The file with this build id, at one of these places or among the sysroot's debug files.
fn with_build_id(
    id: &[u8],
    places: impl IntoIterator<Item = PathBuf>,
    sysroot: Option<&Path>,
) -> Option<(PathBuf, Vec<u8>)> {
    let hex = hex::encode(id);
    let (first, rest) = hex.split_at_checked(2)?;
    let name = format!("{DEBUG_DIRECTORY}/.build-id/{first}/{rest}.debug");
    places.into_iter().chain(sysroot.map(|root| root.join(name))).find_map(|place| {
        let bytes = read(&place)?;
        (object::File::parse(&*bytes).ok()?.build_id() == Ok(Some(id))).then_some((place, bytes))
    })
}

fn link_directories(beside: &Path, sysroot: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let global = sysroot.and_then(|root| {
        let within = beside.strip_prefix(root).or(beside.strip_prefix("/")).ok()?;
        Some(root.join(DEBUG_DIRECTORY).join(within))
    });
    [beside.into(), beside.join(".debug")].into_iter().chain(global)
}

pub(super) fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| elf::read(path).ok())?
}
