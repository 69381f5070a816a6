//! `sweep`, end to end.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{BINARY, Folder, Ran, root, trace};

/// Nine jobs: two programs on four cores, and a trace.
const STUDY: &str = "
inputs = ['late_store', 'random:1', 'run.zst']
policies = ['dip', 'dt']
cores = ['small', 'mine.toml']
instructions = 4000
samples = 2000
seeds = 3

[vary]
rob = { from = 32, to = 48, step = 16 }
";

/// A folder with a sweep file and what that names.
fn study(sweep: &str) -> Folder {
    let folder = Folder::new();
    folder.write("mine.toml", "preset = 'small'\nl1d.kib = 8").write("sweep.toml", sweep);
    folder
}

impl Folder {
    fn jobs_left(&self) -> usize {
        self.run("sweep --dry-run").fine().lines().count()
    }

    /// The merged files in a folder of results.
    fn results(&self, folder: &str) -> [String; 2] {
        ["csv", "json"].map(|extension| self.read(&format!("{folder}/results.{extension}")))
    }

    /// The finished jobs in a folder of results, with the time at which each was written.
    fn jobs(&self, folder: &str) -> BTreeMap<PathBuf, SystemTime> {
        let entries = std::fs::read_dir(self.path.join(folder).join("jobs")).into_iter().flatten();
        let paths = entries.map(|entry| entry.unwrap().path());
        let finished = paths.filter(|path| path.extension().is_some_and(|end| end == "json"));
        finished.map(|path| (path.clone(), path.metadata().unwrap().modified().unwrap())).collect()
    }
}

#[test]
fn threads_and_shards_give_the_same_bytes() {
    let study = study(STUDY);
    let printed = study.run("sweep --jobs 1 --dir one").fine();
    assert_eq!(study.run("sweep --jobs 2 --dir two").fine(), printed);
    for shard in [3, 1] {
        assert_eq!(study.run(&format!("sweep --shard {shard}/3 --dir parts")).fine(), "");
    }
    study.run("sweep --merge --dir parts").refused("3 of 9 jobs have no result");
    study.run("sweep --shard 2/3 --dir parts").fine();
    assert_eq!(study.run("sweep --merge --dir parts").fine(), printed);
    assert_eq!(study.results("two"), study.results("one"));
    assert_eq!(study.results("parts"), study.results("one"));
    assert_eq!(study.run("sweep --shard 0/3").status, Some(2));
}

#[test]
fn a_killed_sweep_resumes_without_repeating_or_losing_work() {
    let study = study(&STUDY.replace("4000", "30000"));
    let mut sweep = study.command("sweep --jobs 1 --dir killed");
    let mut child = sweep.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while study.jobs("killed").is_empty() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let finished = study.jobs("killed");
    let resumed = study.run("sweep --dir killed");
    assert!(
        resumed.stderr.starts_with(&format!("jobs: {} of 9 found", finished.len())),
        "{resumed:?}"
    );
    let all = study.jobs("killed");
    assert!(all.len() == 9 && finished.iter().all(|(path, written)| all[path] == *written));
    study.run("sweep --dir whole").fine();
    assert_eq!(study.results("killed"), study.results("whole"));
}

#[test]
fn a_change_reruns_just_the_jobs_that_it_bears_on() {
    let study = study(STUDY);
    study.run("sweep").fine();
    assert_eq!(study.jobs_left(), 0);
    for (old, new, left) in [
        ("to = 48", "to = 64", 4),
        ("seeds = 3", "seeds = 3\nseed = 2", 9),
        ("seeds = 3", "seeds = 3\ntrigger = 'jitter'", 9),
        ("seeds = 3", "seeds = 3\nwidth = 8", 1),
        ("seeds = 3", "seeds = 3\ndepends_on = 'mine.toml'", 0),
        ("2000", "2001", 9),
        ("4000", "4001", 9),
        ("'dt'", "'dt:dither=2'", 9),
    ] {
        study.write("sweep.toml", STUDY.replace(old, new));
        assert_eq!(study.jobs_left(), left, "{new}");
    }
    study.write("sweep.toml", STUDY);
    study.write("mine.toml", "preset = 'small'\nl1d.kib = 4");
    assert_eq!(study.jobs_left(), 4);
    std::fs::copy(trace("four_phases"), study.path.join("run.zst")).unwrap();
    assert_eq!(study.jobs_left(), 5);
    study.run("sweep --merge").refused("5 of 9 jobs");
}

#[test]
#[cfg(target_os = "linux")]
fn another_build_reuses_nothing() {
    let study = study("inputs = 'late_store'\npolicy = 'dip'\nseeds = 2");
    study.run("sweep").fine();
    // A shell writes the copy: this process's own handle on it could leak into another test's child.
    let left = |change: &str| {
        let script = format!("cp \"$0\" copy && {change} && ./copy sweep --dry-run");
        Ran::of(Command::new("sh").args(["-c", &script, BINARY]).current_dir(&study.path)).fine()
    };
    assert_eq!((left("true"), left("echo >>copy")), (String::new(), "late_store on boom\n".into()));
}

#[test]
fn a_damaged_job_is_run_again_and_one_of_a_later_format_is_refused() {
    let study = study("inputs = 'late_store'\npolicy = 'dip'\nseeds = 2");
    let printed = study.run("sweep").fine();
    let job = study.jobs("sweep.results").into_keys().next().unwrap();
    std::fs::write(&job, "{\"format_version\": 1, \"ha").unwrap();
    let again = study.run("sweep");
    assert!(again.stderr.contains("damaged") && again.fine() == printed);
    std::fs::write(&job, "{\"format_version\": 2}").unwrap();
    study.run("sweep").refused("format version 2");
}

#[test]
fn a_job_that_fails_costs_no_other() {
    let study = study("inputs = ['notes', 'late_store']\npolicy = 'dip'\nseeds = 2");
    study.write("notes", "no trace");
    assert_eq!(study.run("sweep --jobs 1").status, Some(2));
    assert_eq!(study.run("sweep --dry-run").fine(), "notes\n");
}

#[test]
fn a_row_names_its_core_and_values_and_equals_evals_on_that_core() {
    let study = study(STUDY);
    let rows = study.run("sweep --format csv").rows();
    let cores: Vec<_> = rows.iter().step_by(6).map(|r| (&*r["core"], &*r["core.rob"])).collect();
    let small = [("small:rob=32", "32"), ("small:rob=48", "48")];
    assert_eq!(cores, [small[0], small[1], ("mine:rob=32", "32"), ("mine:rob=48", "48"), ("", "")]);

    study.write("fixed.toml", "preset = 'small'\nl1d.kib = 8\nrob = 48");
    let flags = "--policy dip,dt --instructions 4000 --samples 2000 --seeds 3 --format csv";
    let evaluated =
        study.run(&format!("eval late_store random:1 --core fixed.toml {flags}")).rows();
    for (swept, evaluated) in rows[18..24].iter().zip(&evaluated) {
        assert!(
            evaluated.iter().all(|(column, value)| column == "core" || swept[column] == *value)
        );
    }

    let bound = "[[bound]]\npolicy = 'dip'\ninputs = 'run.zst'\nmax_bias_pct = 0";
    study.write("bounds.toml", format!("{bound}\ninstructions = 4000\nsamples = 2000\nseeds = 3"));
    assert!(study.run("check --baseline sweep.results/results.json").fine().contains("baseline"));
}

#[test]
fn a_sweep_that_is_wrong_or_too_large_is_refused_before_anything_runs() {
    let study = study("");
    for (keys, cause) in [
        ("sedes = 3", "line 2: unknown key `sedes`"),
        ("cores = ['small', 'SMALL']", "two cores are named `small`"),
        ("inputs = 'run.zst'\nvary.rob = [32]", "[vary] applies to programs"),
        ("vary.robb = [32]", "`robb` is not a field"),
        ("vary.rob = [32, 0]", "boom:rob=0, where `rob` is 0"),
        ("vary.rob = [32, 32]", "32 comes twice"),
        ("vary.rob = [32.5]", "`rob` cannot be set"),
        ("vary = { rob = [32], 'width, rob' = [2] }", "`rob` is varied twice"),
        ("vary.rob = { from = 1, to = 9, step = 0 }", "a `step` over 0"),
        ("vary.rob = { from = 9, to = 1, step = 1 }", "no less"),
        ("vary.rob = { from = 1, to = 1e18, step = 1 }", "1 to 10000 values"),
        ("random = 100\nvary.rob = { from = 1, to = 4096, step = 1 }", "at most 100000 jobs"),
        ("seeds = 10000\nvary.rob = { from = 1, to = 99, step = 1 }", "rows times seeds"),
        ("random = 10000", "at most 10000 inputs"),
        (&format!("vary.'{}rob' = 1", "rob,".repeat(200)), "at most 200 fields"),
        ("format_version = 2", "format version 2"),
    ] {
        study.write("sweep.toml", format!("policy = 'dip'\n{keys}"));
        study.run("sweep").refused(cause);
    }
    assert!(!study.path.join("sweep.results").exists());
}

#[test]
fn parameters_that_limit_each_other_change_together() {
    let vary = "[vary.fetch]\n'depth, decode_depth' = [1]\n[vary]\nclock_ghz = { from = 0.1, to = 0.3, step = 0.1 }";
    let study = study(&format!("policy = 'dip'\ninputs = 'fft'\n{vary}"));
    let jobs = study.run("sweep --dry-run").fine();
    assert!(
        jobs.ends_with("fft on boom:fetch.depth=1:fetch.decode_depth=1:clock_ghz=0.3\n"),
        "{jobs}"
    );
}

#[test]
fn sweep_core_and_job_files_of_format_1_open_whole() {
    let study = study("inputs = 'run.zst'\npolicy = 'dip'\nseeds = 2");
    let mut sweep = study.command("sweep --dir v1 --format csv");
    let rows = Ran::of(sweep.arg(root("golden/formats/sweep.v1.toml"))).rows();
    assert_eq!(rows.len(), (2 * 4 + 1) * 2 * 2);
    assert_eq!(rows[31]["core"], "narrow:rob=64:width=3:commit_width=3:l1d.latency=3");
    let read =
        |path: &Path| serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap();
    let cores = study.jobs("v1").into_keys().map(|job| read(&job)["recipe"]["core"].take());
    let narrow = cores.into_iter().find(|core| core["name"] == "narrow").unwrap();
    let fields =
        ["/clock_ghz", "/l1d/kib", "/predictor/return_stack", "/queues/1/entries", "/load_queue"];
    let values = fields.map(|field| narrow.pointer(field).unwrap().as_f64().unwrap());
    assert_eq!(values, [2.5, 32.0, 8.0, 16.0, 16.0]);

    // The old job takes the place, and so the hash, of one from this build.
    study.run("sweep").fine();
    let path = study.jobs("sweep.results").into_keys().next().unwrap();
    let mut old = read(&root("golden/formats/job.v1.json"));
    old["hash"] = read(&path)["hash"].take();
    std::fs::write(&path, old.to_string()).unwrap();
    let merged: Value =
        serde_json::from_str(&study.run("sweep --merge --format json").fine()).unwrap();
    for (index, score) in old["scores"].as_array().unwrap().iter().enumerate() {
        assert!(score.as_object().unwrap().iter().all(|(k, v)| merged["scores"][index][k] == *v));
    }
}

#[test]
#[cfg(unix)]
fn the_slurm_script_keeps_paths_as_text() {
    let study = study(STUDY);
    let folder = "a\"b\n#SBATCH --hold $(echo x)";
    let script =
        Ran::of(study.command("sweep --slurm --dry-run --tasks 4 --dir").arg(folder)).fine();
    let mut task = Command::new("sh");
    task.args(["-c", &script]).env("SLURM_ARRAY_TASK_ID", "1").current_dir("/");
    Ran::of(&mut task).fine();
    assert_eq!(study.jobs(folder).len(), 3);
}

#[test]
fn the_users_options_do_not_undo_the_array_or_the_merge() {
    use std::os::unix::fs::PermissionsExt;
    let (study, tools) = (study(STUDY), tempfile::tempdir().unwrap());
    let sbatch = tools.path().join("sbatch");
    std::fs::write(&sbatch, "#!/bin/sh\necho \"$*\" >> submitted; echo 7\n").unwrap();
    std::fs::set_permissions(sbatch, std::fs::Permissions::from_mode(0o755)).unwrap();
    let submit = |options: &str| {
        let mut command =
            study.write("submitted", "").command(&format!("sweep --slurm --tasks 3 -- {options}"));
        Ran::of(command.env("PATH", tools.path()))
    };
    for (options, kept, tasks) in [
        ("--dependency=afterok:3 -p a", "--dependency=afterok:3 -p a ", "1-3"),
        ("--array=1-3%2 --quiet", "", "1-3%2"),
        ("--arr %2 -QH", "-H ", "1-3%2"),
        ("-Qa 1-3%4 -Aa", "-Aa ", "1-3%4"),
    ] {
        submit(options).fine();
        let submitted = study.read("submitted");
        let (array, merge) = submitted.split_once('\n').unwrap();
        assert!(array.contains(&format!(".log {kept}--parsable --array={tasks} /")), "{array}");
        assert!(
            merge.contains(&format!(".log {kept}--parsable --dependency=afterany:7 /")),
            "{merge}"
        );
    }
    submit("--array=1-2").refused("--tasks");
}

/// A one-node Slurm, which stops when this is dropped.
struct Slurm(TempDir);

impl Slurm {
    fn script(&self, action: &str) -> Ran {
        Ran::of(Command::new(root("scripts/slurm.sh")).arg(action).arg(self.0.path()))
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        self.script("stop");
    }
}

#[test]
#[ignore = "needs Debian's slurm-wlm and munge"]
fn slurm_gives_the_same_bytes() {
    let (study, slurm) = (study(STUDY), Slurm(tempfile::tempdir().unwrap()));
    slurm.script("start").fine();
    let submit = |line: &str| {
        Ran::of(study.command(line).env("SLURM_CONF", slurm.0.path().join("slurm.conf")))
    };
    submit("sweep --slurm -- --partition=none").refused("sbatch did not take");
    let printed = submit("sweep --slurm --tasks 3 --wait --dir cluster -- --time=2 -Q --array=1-3%2 --dependency=singleton").fine();
    assert_eq!(study.run("sweep --dir here").fine(), printed);
    assert_eq!(study.results("cluster"), study.results("here"));
    let merge_log = std::fs::read_to_string(study.path.join("cluster/slurm/merge_2.log"));
    assert_eq!(merge_log.unwrap(), printed);

    let regions = crate::regions::sweep_of_regions();
    let mut on_slurm = regions.command("sweep --slurm --tasks 2 --wait --dir cluster --format csv");
    let on_slurm = Ran::of(on_slurm.env("SLURM_CONF", slurm.0.path().join("slurm.conf"))).fine();
    assert_eq!(regions.run("sweep --format csv").fine(), on_slurm);
}
