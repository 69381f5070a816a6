//! Stimulus, expected records and a plain testbench, for any SystemVerilog simulator.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::hex;
use crate::error::{Error, Result};
use crate::measure::cosim::{Bench, Interface, Mismatch, Top, Vectors};
use crate::run::Folder;
use crate::run::folder::begins_with_words;

const TESTBENCH: &str = "testbench.sv";

/// Writes a stimulus file and a file of expected outputs for each machine.
pub(crate) struct VectorWriter {
    path: PathBuf,
    folder: Folder,
    machines: Vec<Files>,
}

struct Files {
    interface: Interface,
    stimulus: BufWriter<File>,
    expected: BufWriter<File>,
    lines: u64,
}

impl VectorWriter {
    pub fn new(path: &Path) -> Result<VectorWriter> {
        let folder = Folder::open(path, "cosim", |folder, _| {
            begins_with_words(&folder.join(TESTBENCH), "that `cyclestack cosim --vectors` wrote")
        })?;
        folder.check(&[TESTBENCH])?;
        Ok(VectorWriter { path: path.into(), folder, machines: Vec::new() })
    }

    /// Writes the testbench, which runs the module `top` on every machine's files.
    pub fn finish(mut self, top: &Top) -> Result<()> {
        let (mut runs, mut instances) = (String::new(), String::new());
        for (number, files) in (1..).zip(&mut self.machines) {
            let flushed = files.stimulus.flush().and(files.expected.flush());
            flushed.map_err(|error| unwritable(&self.path, error))?;
            runs += &files.module(number, top);
            instances += &format!("  testbench_{number} run_{number} (.done(done[{number}]));\n");
        }
        let text = format!(
            include_str!("testbench.sv.in"),
            top = top.name,
            machines = self.machines.len(),
            instances = instances,
        );
        self.folder.write(TESTBENCH, text + &runs)?;
        self.folder.commit(&[TESTBENCH])
    }

    fn index_of(&self, interface: &Interface) -> Option<usize> {
        self.machines.iter().position(|it| it.interface.parameters() == interface.parameters())
    }
}

fn unwritable(folder: &Path, error: io::Error) -> Error {
    Error::new(format!("cannot write the vectors in {}: {error}", folder.display()))
}

impl Bench for VectorWriter {
    fn select(&mut self, interface: &Interface) -> Result<()> {
        if self.index_of(interface).is_none() {
            let number = self.machines.len() + 1;
            let mut create =
                |name| self.folder.create(&format!("{name}_{number}.hex")).map(BufWriter::new);
            let (stimulus, expected) = (create("stimulus")?, create("expected")?);
            self.machines.push(Files {
                interface: interface.clone(),
                stimulus,
                expected,
                lines: 0,
            });
        }
        Ok(())
    }

    fn run(&mut self, interface: &Interface, vectors: &Vectors) -> Result<Option<Mismatch>> {
        let written = self.index_of(interface).map(|index| self.machines[index].write(vectors));
        written.transpose().map_err(|error| unwritable(&self.path, error))?;
        Ok(None)
    }
}

impl Files {
    fn write(&mut self, vectors: &Vectors) -> io::Result<()> {
        let Interface { machine, ports, .. } = &self.interface;
        let cycles = vectors.inputs.chunks(self.interface.input_words()).zip(&vectors.steps);
        for (inputs, step) in cycles {
            let (mut line, mut word) = (hex(inputs, 0, 1), 1);
            for port in ports {
                line.extend([" ", &hex(inputs, 32 * word, port.total_bits(machine))]);
                word += port.words(machine);
            }
            writeln!(self.stimulus, "{line}")?;
            match &step.record {
                Some(record) => writeln!(self.expected, "1 {}", hex(record, 0, 32 * record.len()))?,
                None => writeln!(self.expected, "0 0")?,
            }
            self.lines += 1;
        }
        Ok(())
    }

    fn module(&self, number: usize, top: &Top) -> String {
        let ports = self.interface.ports.iter().map(|port| port.name);
        let columns: Vec<&str> = ["reset"].into_iter().chain(ports).collect();
        let indented = textwrap::Options::new(100)
            .initial_indent("          ")
            .subsequent_indent("          ");
        format!(
            include_str!("testbench_machine.sv.in"),
            number = number,
            settings = self.interface.settings(),
            instance = self.interface.instance(top),
            record_bits = self.interface.record_bits(),
            lines = self.lines,
            formats = vec!["%h"; columns.len()].join(" "),
            count = columns.len(),
            columns = textwrap::fill(&columns.join(", "), indented),
        )
    }
}
