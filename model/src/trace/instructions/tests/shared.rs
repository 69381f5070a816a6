//! Real traces, against the counts of an independent decoder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cyclestack_spec::SourceError;

use super::*;
use crate::simulation::Seek;

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/traces/instructions").join(path)
}

/// Reads a trace to its end, without the core.
fn read(name: &str) -> Result<Contents, SourceError> {
    let mut unused = Execution { machine: CoreConfig::default().machine(), lifetimes: Vec::new() };
    let file = TraceFile::at(&shared(name));
    Ok(super::super::play(&file, &mut unused, false, |feed, _| feed.run_to(u64::MAX))?.1)
}

#[test]
#[ignore = "needs shared/"]
fn every_real_trace_has_the_counts_of_the_table() {
    let table = std::fs::read_to_string(shared("counts.csv")).unwrap();
    let mut rows = table.lines().map(|line| line.split(','));
    let header = rows.next().unwrap();
    let rows: Vec<HashMap<_, _>> = rows.map(|row| header.clone().zip(row).collect()).collect();
    assert!(rows.len() >= 11);
    for row in rows {
        let it = read(row["file"]).unwrap();
        let columns = "instructions distinct_pcs loads stores taken conditional direct_jump \
                       indirect_jump direct_call indirect_call return other";
        let expected = columns.split(' ').map(|column| row[column].parse::<u64>().unwrap());
        let counts = [it.instructions, it.addresses, it.loads, it.stores, it.taken];
        assert_eq!([&counts[..], &it.branches].concat(), Vec::from_iter(expected), "{row:?}");
        assert_eq!(it.dialect.layout.name().to_lowercase().replace('-', ""), row["format"]);
        assert_eq!(it.caveats().count(), usize::from(row["cut_short"] == "yes"), "{row:?}");
        assert_eq!(it.exceptions, row["unexplained_jumps"].parse().unwrap_or(0), "{row:?}");
    }
}

#[test]
#[ignore = "needs shared/"]
fn every_real_file_that_is_no_trace_is_refused_with_its_cause() {
    let causes = [
        ("branches_only.gz", "CBP-NG"),
        ("empty.trace.xz", "it is empty"),
        ("lfs_pointer.champsimtrace.xz", "Git LFS pointer"),
        ("out_of_step.xz", "record 491992: "),
        ("records_of_72.xz", "records have 72 bytes"),
        ("records_of_96.xz", "records have 96 bytes"),
    ];
    for (name, cause) in causes {
        let message = read(&format!("refuse/{name}")).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
