//! Finds the file that holds a stripped object's symbols and DWARF, where GDB would.

use std::path::{Path, PathBuf};
use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use object::Object;

use super::elf;

const DEBUG_DIRECTORY: &str = "usr/lib/debug";

/// The debug file of the object with these bytes. One that is of another build is passed over.
pub(super) fn find(bytes: &[u8], path: Option<&Path>, sysroot: Option<&Path>) -> Option<Vec<u8>> {
    let file = object::File::parse(bytes).ok()?;
    let by_build_id = || {
        let id = file.build_id().ok()??;
        let hex = hex::encode(id);
        let (first, rest) = hex.split_at_checked(2)?;
        let name = format!("{DEBUG_DIRECTORY}/.build-id/{first}/{rest}.debug");
        let debug = read(&sysroot?.join(name))?;
        (object::File::parse(&*debug).ok()?.build_id() == Ok(Some(id))).then_some(debug)
    };
    let by_link = || {
        let (name, checksum) = file.gnu_debuglink().ok()??;
        let directories = link_directories(path?.parent()?, sysroot);
        let mut found = directories.filter_map(|place| read(&place.join(OsStr::from_bytes(name))));
        found.find(|debug| {
            let mut crc = flate2::Crc::new();
            crc.update(debug);
            crc.sum() == checksum
        })
    };
    by_build_id().or_else(by_link)
}

fn link_directories(beside: &Path, sysroot: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let global = sysroot.and_then(|root| {
        let within = beside.strip_prefix(root).or(beside.strip_prefix("/")).ok()?;
        Some(root.join(DEBUG_DIRECTORY).join(within))
    });
    [beside.into(), beside.join(".debug")].into_iter().chain(global)
}

fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| elf::read(path).ok())?
}
