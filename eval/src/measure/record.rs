//! Runs inputs once, and keeps a recording of each in a folder.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use cyclestack_model::Digest;
use cyclestack_spec::Stage;

use super::experiment::{Nothing, finished, record};
use super::jobs::Store;
use crate::error::{Error, Result};
use crate::run::recording::{Attachments, EXTENSION, Effort, Recorded, Recording, Spool};
use crate::run::{Folder, Input, Played, Reads, in_parallel, output, repeated, threads_each};

/// The name of an input's recording. It is the same on a system that ignores letter case.
fn file_name(input: &Input) -> String {
    let plain = |c: char| if c.is_alphanumeric() || "._+-".contains(c) { c } else { '_' };
    let name: String = input.name().trim_start_matches(['.', '/']).chars().map(plain).collect();
    format!("{}.{EXTENSION}", if name.is_empty() { "_" } else { &name })
}

/// Records those inputs whose recordings are missing from `folder`, or were made from anything else.
/// An input that fails does not stop the others. It gives the path of each recording.
pub(crate) fn record_all(
    inputs: &[Input],
    folder: &Path,
    jobs: NonZeroUsize,
) -> Result<Vec<PathBuf>> {
    if let Some(input) = inputs.iter().find(|input| input.recording().is_some()) {
        return Err(Error::new("it is a recording already").about(input.subject()));
    }
    let names: Vec<_> = inputs.iter().map(file_name).collect();
    if let Some(name) = repeated(names.iter().map(|name| name.to_lowercase())) {
        return Err(Error::new(format!("two inputs would both be {name}; rename one")));
    }
    let progress = inputs.first().map(|input| input.setup.progress.clone()).unwrap_or_default();
    output::create_folder(folder)?;
    let (store, threads) = (Store::new(folder, &progress)?, threads_each(jobs, inputs.len()));
    let open = || Folder::open(folder, "record", |_, _| false);
    open()?.check(&Vec::from_iter(names.iter().map(String::as_str)))?;
    in_parallel((inputs, "inputs"), jobs, &progress, |input| {
        let (name, recipe) = (file_name(input), |reads: &Reads| store.recipe(input, reads));
        let path = folder.join(&name);
        let earlier = Recording::open(&path).ok().and_then(|it| it.recorded.recipe);
        if earlier.is_some() && earlier == input.silenced().reads().ok().map(|it| recipe(&it)) {
            progress.note(format!("kept from before: {}", path.display()));
            return Ok(path);
        }
        let spool = Spool { folder: folder.into(), effort: Effort::Stored };
        let frames = record_one(input, &spool, threads, recipe)?;
        let mut folder = open()?;
        frames.copy_to(&mut folder.create(&name)?).map_err(|error| spool.unwritable(error))?;
        folder.add().map(|()| path)
    })
}

fn record_one(
    input: &Input,
    spool: &Spool,
    threads: NonZeroUsize,
    recipe: impl Fn(&Reads) -> Digest,
) -> Result<crate::run::recording::Frames> {
    let mut run = input.open(threads)?;
    run.keep_code();
    let (stored, signals) = record::<Nothing>(run.playable(), threads, spool, None)?;
    let stacks = finished(stored.clone())?;
    let Played { code, caveats, coverage_pct, flushes_inferred, remarks, digests } =
        run.finish(&stacks)?;
    run.tell();
    let recorded = Recorded {
        name: input.name().into(),
        core: input.core_name().map(String::from).zip(run.counters()),
        program: input.program().is_some(),
        scope: input.setup.options.record(),
        digests,
        recipe: input.reads_with(&run.opened_files()?)?.map(|reads| recipe(&reads)),
        caveats,
        coverage_pct,
        flushes_inferred,
        remarks,
    };
    let mut addresses: Vec<_> = stacks.at(Stage::Commit).ticks().map(|(key, _)| key.pc).collect();
    addresses.dedup();
    let texts = addresses.into_iter().filter_map(|pc| Some((pc, run.disassembly(pc)?)));
    let (functions, disassembly) = (code.functions().into(), texts.collect());
    let (code, code_is_shown) = (run.code()?, run.code_is_shown());
    let attachments = Attachments { stacks: stored, functions, disassembly, code, code_is_shown };
    signals.finish(recorded, attachments).map_err(|error| spool.unwritable(error))
}
