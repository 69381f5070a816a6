//! The user's SystemVerilog files, and which of their modules is the policy's.

use std::path::{Path, PathBuf};

use cyclestack_policies::AnyPolicy;

use super::interface::Interface;
use crate::error::{Error, Result};

/// A file that `--rtl` names.
pub(crate) struct SourceFile {
    pub path: PathBuf,
    pub text: Vec<u8>,
}

impl SourceFile {
    pub fn read(path: &Path) -> Result<SourceFile> {
        let text = std::fs::read(path).map_err(|error| Error::new(error).about(path.display()))?;
        Ok(SourceFile { path: path.to_owned(), text })
    }

    /// The modules whose declarations start a line.
    fn modules(&self) -> Vec<String> {
        let text = String::from_utf8_lossy(&self.text);
        let declared = text.lines().filter_map(|line| {
            line.trim_start().strip_prefix("module")?.strip_prefix(char::is_whitespace)
        });
        let names = declared.filter_map(|rest| rest.trim().split(|c| !is_word(c)).next());
        names.map(str::to_owned).collect()
    }
}

/// The module to instantiate, with the values of any parameters of its own.
#[derive(Clone)]
pub(crate) struct Top {
    pub name: String,
    pub parameters: Vec<(String, i32)>,
}

pub(super) fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Reads a name, which goes into SystemVerilog text as it is.
pub(crate) fn identifier(text: &str) -> Result<String, &'static str> {
    let fit = text.chars().all(is_word) && text.starts_with(|c: char| !c.is_ascii_digit());
    fit.then(|| text.to_owned()).ok_or("give a name of letters, digits and `_`")
}

/// Reads `NAME=VALUE`.
pub(crate) fn parameter(text: &str) -> Result<(String, i32), &'static str> {
    let advice = "give a name and a whole number, as in CYCLES=16";
    let (name, value) = text.split_once('=').ok_or(advice)?;
    Ok((identifier(name.trim())?, value.trim().parse().or(Err(advice))?))
}

/// The only module in `files`, or else the one that is named after `policy`.
pub(crate) fn top_module(files: &[SourceFile], policy: &AnyPolicy) -> Result<String> {
    let (modules, name): (Vec<_>, _) =
        (files.iter().flat_map(SourceFile::modules).collect(), Interface::module_name(policy));
    match &modules[..] {
        [only] if !only.is_empty() => Ok(only.clone()),
        [_, _, ..] if !modules.contains(&name) => Err(Error::new(format!(
            "no module is called {name}; choose one of {} with --top",
            modules.join(", ")
        ))),
        _ => Ok(name),
    }
}
