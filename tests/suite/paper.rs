//! `paper`, end to end.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Folder, Ran, Row, cyclestack, number, root, rows, run, trace};

/// A file name that is markup in every format.
const HOSTILE: &str = "<b>&$a_1%#{.zst";
const SMALL: &str = "--instructions 4k --seeds 2 --policy dip,dt,tip";

type Files = BTreeMap<PathBuf, String>;

fn files(folder: &Path) -> Files {
    let entries = ["", "tables", "figures"].map(|inner| folder.join(inner).read_dir().unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        (path.strip_prefix(folder).unwrap().to_owned(), std::fs::read_to_string(&path).unwrap())
    };
    paths.filter(|path| path.is_file()).map(read).collect()
}

/// A folder with a trace, and in `d` the paper on that and a program.
fn written() -> Folder {
    let folder = Folder::new();
    folder.copy(trace("late_store"), HOSTILE);
    assert_eq!(folder.run(&format!("paper --out d -j 2 sudoku {HOSTILE} {SMALL}")).fine(), "");
    folder
}

static FILES: LazyLock<Files> = LazyLock::new(|| files(&written().path.join("d")));

fn file(name: &str) -> &'static str {
    &FILES[Path::new(name)]
}

fn table(name: &str) -> Vec<Row> {
    rows(file(&format!("tables/{name}.csv")))
}

fn with_extension(extension: &str) -> Vec<&'static Path> {
    let names = FILES.keys().map(PathBuf::as_path);
    names.filter(|name| name.extension().unwrap() == extension).collect()
}

#[test]
fn every_table_comes_in_three_formats_and_the_page_holds_everything() {
    let (tables, figures) = (with_extension("csv"), with_extension("svg"));
    for table in &tables {
        assert!(FILES[&table.with_extension("md")].contains("| --"), "{table:?}");
        assert!(FILES[&table.with_extension("tex")].contains(r"\toprule"), "{table:?}");
        assert!(file("main.tex").contains(&format!("{{{}}}", table.with_extension("").display())));
    }
    let page = file("index.html");
    assert_eq!(page.matches("<table").count(), tables.len());
    assert!(!figures.is_empty() && figures.iter().all(|&figure| page.contains(&FILES[figure])));
    assert!(!page.contains(" src=") && !page.contains("<link") && !page.contains("NaN"));
}

#[test]
fn the_headline_is_what_eval_measures_beside_the_published_figure() {
    let run = ["eval", "sudoku", &trace("late_store"), "--stage", "dispatch", "--format", "csv"];
    let scores = cyclestack(run.into_iter().chain(SMALL.split(' '))).rows();
    let errors =
        scores.iter().filter(|row| row["policy"] == "dt").map(|row| number(row, "error_pct"));
    let headline = table("headline");
    let row =
        headline.iter().find(|row| row["policy"] == "dt" && row["stage"] == "dispatch").unwrap();
    assert!((number(row, "mean_error_pct") - errors.sum::<f64>() / 2.0).abs() < 1e-5);
    assert_eq!([&row["published_mean_pct"], &row["published_mean_pct_mark"]], ["26.9", "A"]);
    assert!(file("tables/headline.md").contains("Our workloads and core differ"));
}

#[test]
fn the_results_record_what_evals_do() {
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    let eval = json(&run(&format!("eval sudoku {SMALL} --format json"), &[]).fine());
    assert_eq!(eval["scope"]["instructions"], 4000);
    assert_eq!(json(file("results.json"))["scope"], eval["scope"]);
}

#[test]
fn stacks_sum_to_the_whole_and_a_trace_without_causes_is_not_judged() {
    let stacks = table("stacks");
    for (row, stage) in stacks.iter().flat_map(|row| [(row, "dispatch"), (row, "commit")]) {
        let shares = ["base", "stall", "flush", "starved"]
            .map(|state| number(row, &format!("{stage}_{state}_pct")));
        assert!((shares.iter().sum::<f64>() - 100.0).abs() < 1e-4, "{row:?}");
    }
    assert!(!stacks[0]["both"].is_empty() && stacks[1]["both"].is_empty());
}

#[test]
fn more_samples_cure_noise_and_not_bias() {
    let ratio = |row: &Row| number(row, "750_samples") / number(row, "187500_samples");
    let samples = table("samples");
    assert_eq!([&samples[0]["policy"], &samples[1]["policy"]], ["dip", "dt"]);
    assert!(ratio(&samples[0]) > 8.0 && ratio(&samples[1]) < 4.0, "{samples:?}");
}

#[test]
fn a_file_name_stays_text_in_every_format() {
    for name in ["index.html", "figures/stacks.svg", "tables/stacks.md", "tables/stacks.tex"] {
        assert!(!file(name).contains("<b>&$") && file(name).contains("zst"), "{name}");
    }
    assert_eq!(table("stacks")[1]["workload"], HOSTILE);
}

#[test]
fn the_record_repeats_the_run_byte_for_byte_until_an_input_changes() {
    let (folder, again) = (Folder::new(), "paper --repeat record.json --out again --jobs 1");
    folder.write("record.json", file("record.json"));
    folder.copy(trace("late_store"), HOSTILE);
    folder.run(again).fine();
    assert!(files(&folder.path.join("again")) == *FILES);

    folder.run(&format!("{again} --seeds 3")).refused("leave out `--seeds`");
    folder.copy(trace("four_phases"), HOSTILE);
    folder.run(again).refused("has changed");
}

#[test]
fn one_policy_and_one_seed_on_a_trace_still_give_every_file() {
    let folder = Folder::new();
    folder.run("paper --out d run.zst --policy events --seeds 1").fine();
    let few = files(&folder.path.join("d"));
    assert!(few.keys().eq(FILES.keys()));
    assert!(few[Path::new("tables/summary.md")].contains("unavailable"));
}

#[test]
fn what_cannot_work_is_refused_before_any_simulation() {
    let folder = Folder::new();
    folder.write("file", "text");
    folder.run("paper --out file").refused("cannot write in");
    folder.run("paper --out d --seeds 9000").refused("seeds times periods");
    folder.run("paper --out d --repeat file").refused("give the record.json");
    folder.run("paper --out d --allow-write .").refused("leave out --allow-write");
    assert!(!folder.path.join("d").exists());
}

#[test]
#[ignore = "needs pdflatex: texlive-latex-base and texlive-latex-recommended"]
fn the_latex_compiles_and_every_table_fits_its_page() {
    let folder = written();
    let mut latex = Command::new("pdflatex");
    latex.args(["-interaction=nonstopmode", "-halt-on-error", "main.tex"]);
    let log = Ran::of(latex.current_dir(folder.path.join("d"))).fine();
    assert!(!log.contains("Overfull") && !log.contains("too large"), "{log}");
}

#[test]
fn the_manual_names_every_table_and_figure() {
    let manual = std::fs::read_to_string(root("docs/paper.md")).unwrap();
    for name in [with_extension("csv"), with_extension("svg")].concat() {
        assert!(manual.contains(&format!("`{}`", name.file_stem().unwrap().display())), "{name:?}");
    }
}
