//! Runs the programs that Verilator made of a module, and compares their outputs.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use super::Bench;
use super::build::Builder;
use super::compare::{Mismatch, first_mismatch};
use super::driver::Vectors;
use super::interface::Interface;
use crate::error::{Error, Result};
use crate::run::Progress;

/// The module, built once for each machine.
pub(crate) struct Simulator {
    builder: Builder,
    /// After so many seconds without progress, the module counts as hung.
    seconds: u64,
    progress: Progress,
    programs: BTreeMap<[u32; 4], PathBuf>,
    running: Option<Child>,
}

impl Simulator {
    pub fn new(builder: Builder, seconds: u64, progress: Progress) -> Simulator {
        Simulator { builder, seconds, progress, programs: BTreeMap::new(), running: None }
    }

    /// Closes the program's input, at which it ends, and says how it ended.
    fn stop(&mut self) -> Option<std::process::ExitStatus> {
        self.running.take()?.wait().ok()
    }

    /// The protocol of `main.cpp`: gives the words of each cycle's outputs.
    fn exchange(&mut self, vectors: &Vectors, words: usize) -> io::Result<Vec<u32>> {
        let pipes = self.running.as_mut().and_then(|it| it.stdin.as_mut().zip(it.stdout.as_mut()));
        let (requests, replies) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let cycles = [vectors.steps.len() as u32];
        let request: Vec<_> =
            cycles.iter().chain(&vectors.inputs).map(|it| it.to_ne_bytes()).collect();
        requests.write_all(request.as_flattened())?;
        let mut reply = vec![[0; 4]; words * vectors.steps.len()];
        replies.read_exact(reply.as_flattened_mut())?;
        Ok(reply.into_iter().map(u32::from_ne_bytes).collect())
    }
}

impl Bench for Simulator {
    fn select(&mut self, interface: &Interface) -> Result<()> {
        self.stop();
        let parameters = interface.parameters();
        if !self.programs.contains_key(&parameters) {
            self.progress.note(format!("building for {}", interface.settings()));
            self.programs.insert(parameters, self.builder.build(interface)?);
        }
        let mut program = Command::new(&self.programs[&parameters]);
        program.arg(self.seconds.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let unrunnable = |error| Error::new(format!("cannot run the built module: {error}"));
        self.running = Some(program.spawn().map_err(unrunnable)?);
        Ok(())
    }

    fn run(&mut self, interface: &Interface, vectors: &Vectors) -> Result<Option<Mismatch>> {
        let (words, start) = (1 + interface.record_words(), Instant::now());
        let Ok(outputs) = self.exchange(vectors, words) else {
            let (status, seconds) = (self.stop(), self.seconds);
            let signalled = status.is_some_and(|status| status.code().is_none());
            return Err(Error::new(if signalled && start.elapsed().as_secs() >= seconds {
                format!(
                    "the module hangs, and was stopped after {seconds} s; look for a loop that does not end, or raise --timeout"
                )
            } else {
                let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
                format!(
                    "the module ended the simulation{status}; its own message, if any, is above"
                )
            }));
        };
        let records = outputs.chunks(words).map(|cycle| (cycle[0] & 1 == 1).then(|| &cycle[1..]));
        let failed = outputs.chunks(words).position(|cycle| cycle[0] & 2 != 0);
        Ok(first_mismatch(vectors, &records.collect::<Vec<_>>(), failed))
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.stop();
    }
}
