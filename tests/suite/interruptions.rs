//! A command that is killed at any of its writes, or finds the disk full there, loses nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Folder, Ran};

type Files = BTreeMap<PathBuf, Vec<u8>>;

/// The calls that change the disk. `strace` counts each on its own.
const CALLS: &str = "write copy_file_range mkdir rename renameat renameat2 unlink unlinkat rmdir";

fn restore(folder: &Folder, files: &Files) {
    fs::remove_dir_all(&folder.path).unwrap();
    for (name, bytes) in files {
        fs::create_dir_all(folder.path.join(name).parent().unwrap()).unwrap();
        folder.write(name.to_str().unwrap(), bytes);
    }
}

/// Stops `line` at each write in turn. Every file must then be as it was or as a whole run leaves it,
/// or its bytes must be in another. `check` is given the files before, after such a stop, and at the end.
fn stop_everywhere(folder: &Folder, line: &str, check: impl Fn([&Files; 3])) {
    let before = folder.files();
    folder.run(line).fine();
    let (whole, mut stops) = (folder.files(), [0, 0]);
    assert_ne!(before, whole);
    let ways = CALLS.split(' ').flat_map(|it| [(it, "signal=KILL"), (it, "error=ENOSPC")]);
    for (call, how) in ways.chain([("fsync", "error=ENOSPC")]) {
        for nth in 1.. {
            restore(folder, &before);
            let (ours, mut traced) = (folder.command(line), Command::new("strace"));
            // That filter is much faster, but no signal is sent through it.
            traced.args(how.starts_with("error").then_some("--seccomp-bpf"));
            traced.args(["-f", "-o/dev/stderr", &format!("-etrace=?{call}")]);
            traced.arg(format!("-einject=?{call}:{how}:when={nth}"));
            traced.arg(ours.get_program()).args(ours.get_args()).current_dir(&folder.path);
            let ran = Ran::of(&mut traced);
            if !ran.stderr.contains("(INJECTED)") && !ran.stderr.contains("killed by") {
                break;
            }
            let now = folder.files();
            for (name, old) in &before {
                let replaced = whole.contains_key(name) && now.get(name) == whole.get(name);
                let is_list = name.to_str().unwrap().contains(".cyclestack-");
                let moved = whole.values().any(|bytes| bytes == old);
                let kept = now.values().any(|bytes| bytes == old);
                assert!(
                    kept || is_list || replaced && !moved,
                    "{line}: {name:?} at {call} {nth}, {how}"
                );
            }
            assert!(
                ran.status != Some(0) || whole.iter().all(|(name, it)| now.get(name) == Some(it))
            );
            check([&before, &now, &whole]);
            stops[usize::from(ran.status.is_none())] += 1;
        }
    }
    assert!(stops.iter().all(|&count| count > 3), "{line} failed and was killed {stops:?} times");
}

#[test]
#[ignore = "needs strace"]
fn the_files_of_a_program_and_a_single_result() {
    for job in
        ["move o/a o/new", "zip o/a o/new", "move o/b o/c o/a o/b", "move o/a o/t o/b o/a o/t o/b"]
    {
        let folder = Folder::with_tool();
        folder.write("o/a", "first").write("o/b", "second").write("result", "old");
        stop_everywhere(
            &folder,
            &format!("profile tool -j1 --allow-write o -o result -- {job}"),
            |_| {},
        );
    }
}

#[test]
#[ignore = "needs strace"]
fn folders_of_results_and_the_next_run_finishes_them() {
    let paper = "paper -j1 --out o --policy dt --seeds 2 --samples 1000 tool --instructions 2000";
    for (line, cover) in [
        ("sweep -j1 --dir o", ""),
        ("cosim tool --instructions 100 --policy dt --vectors o", "o/testbench.sv"),
        ("record -j1 tool --instructions 100 --out o", ""),
        (paper, "o/index.html"),
    ] {
        let folder = Folder::with_tool();
        folder.write("sweep.toml", "inputs = 'tool'\npolicy = 'dt'").write("o/notes", "mine");
        // The paper's jobs are there for both inputs, which keeps each run short.
        for choice in ["2", "1"] {
            folder.write("n.txt", choice).run(line).fine();
        }
        folder.write("n.txt", "2");
        let turn = std::cell::Cell::new(0);
        stop_everywhere(&folder, line, |[before, now, whole]| {
            let shown = |files: &Files| {
                let mut files = files.clone();
                files.retain(|name, _| !name.to_str().unwrap().contains(".cyclestack-"));
                files
            };
            if now.contains_key(Path::new(cover)) {
                assert!(shown(now) == shown(before) || shown(now) == shown(whole), "{line}");
            }
            if turn.replace(turn.get() + 1) % 7 == 0 {
                folder.run(line).fine();
                assert!(shown(&folder.files()) == shown(whole), "{line}");
            }
        });
    }
}
