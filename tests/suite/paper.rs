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
    paths
        .filter(|path| path.is_file() && !path.ends_with(".cyclestack-paper.json"))
        .map(read)
        .collect()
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

/// The names of the tables or of the figures.
fn names(folder: &str) -> Vec<&'static str> {
    let paths = FILES.keys().filter_map(|path| path.strip_prefix(folder).ok()?.to_str());
    paths.filter_map(|name| name.strip_suffix(".csv")).collect()
}

/// How many jobs a run, which must have succeeded, simulated, and how many it found.
#[track_caller]
fn jobs(ran: Ran) -> (usize, usize) {
    let count = |words| ran.stderr.lines().filter(|line| line.starts_with(words)).count();
    let counts = (count("done in"), count("kept from before"));
    ran.fine();
    counts
}

#[test]
fn every_table_and_figure_comes_in_three_files_and_the_page_holds_and_links_them() {
    let (tables, figures, page) = (names("tables"), names("figures"), file("index.html"));
    // No run is long, and a trace has no slowdown.
    let empty = ["tables/every-policy.", "figures/error-by-slowdown.", "figures/overhead."];
    let shown = |path: &str| !empty.iter().any(|it| path.starts_with(it));
    for name in &tables {
        assert!(file(&format!("tables/{name}.md")).contains("| --"), "{name}");
        assert!(file(&format!("tables/{name}.tex")).contains(r"\toprule"), "{name}");
        assert_eq!(
            file("main.tex").contains(&format!("{{tables/{name}}}")),
            shown(&format!("tables/{name}."))
        );
    }
    for name in &figures {
        let svgs = ["svg", "column.svg"].map(|end| file(&format!("figures/{name}.{end}")));
        assert!(svgs.iter().all(|svg| page.contains(svg) != svg.contains("nothing to show")));
        assert!(!rows(file(&format!("figures/{name}.csv"))).is_empty(), "{name}");
    }
    assert_eq!(page.matches("<figure").count(), tables.len() + figures.len() - empty.len());
    for path in FILES.keys().filter(|&path| path != Path::new("index.html")) {
        let linked = page.contains(&format!("href=\"{}\"", path.display()));
        assert_eq!(linked, shown(path.to_str().unwrap()), "{path:?}");
    }
    assert!(!page.contains(" src=") && !page.contains("<link") && !page.contains("NaN"));
    assert!(!page.contains("_pct"), "a heading is a column's name");
}

#[test]
fn the_page_opens_with_the_least_error_and_says_that_the_runs_were_cut() {
    let answer = file("index.html").split_once("<nav").unwrap().0;
    let error = number(&table("headline")[0], "mean_error_pct");
    assert!(answer.contains(&format!("dip</div></td><td class=\"number\">{error:.2} ±")));
    assert!(answer.contains("at equal triggers only"));
    for text in [answer, file("tables/headline.md"), file("tables/width.tex")] {
        assert!(text.contains("at most 4,000"), "{text}");
    }
}

#[test]
fn the_opening_calls_a_tie_a_tie_and_gives_whole_costs_with_their_caveats() {
    let folder = Folder::new();
    folder.run("paper --out d sudoku --instructions 20k --seeds 2 --policy tip,tea").fine();
    let page = folder.read("d/index.html");
    let answer = page.split_once("<nav").unwrap().0;
    assert_eq!(rows(&folder.read("d/tables/paired.csv"))[0]["better"], "");
    assert!(answer.contains(" ties with ") && !answer.contains("has the least"), "{answer}");
    let tea = &rows(&folder.read("d/tables/cost.csv"))[1];
    let [registers, pipeline] = ["storage_bytes", "pipeline_bytes"].map(|it| number(tea, it));
    assert!(pipeline > 0.0 && answer.contains(&format!(">{}<", registers + pipeline)), "{answer}");
    assert!(tea["caveats"].contains("few-interrupts") && answer.contains("Caveat few-interrupts"));
}

#[test]
fn the_core_and_the_programs_are_described() {
    let rob = table("core").into_iter().find(|row| row["parameter"] == "Reorder buffer").unwrap();
    assert_eq!(rob["boom"], "192 entries");
    let sudoku = &table("programs")[0];
    assert_eq!(sudoku["instructions"], "4000");
    assert!((number(sudoku, "ipc") - 4000.0 / number(sudoku, "cycles")).abs() < 1e-5);
    let dip = &table("storage-by-width")[0];
    assert_eq!(dip["bytes_at_width_4"], rows(file("figures/cost.csv"))[0]["storage_bytes"]);
    assert!(number(dip, "bytes_at_width_8") > number(dip, "bytes_at_width_4"));
}

#[test]
fn a_long_run_is_whole_for_the_featured_policies_and_cut_for_the_rest() {
    let folder = Folder::new();
    let run = "sudoku --instructions 50k --seeds 2 --samples 2000";
    folder.run(&format!("paper --out d {run} --stretch 10k")).fine();
    let eval = |more: &str| folder.run(&format!("eval {run} --format csv {more}")).rows();
    let read = |name: &str| rows(&folder.read(&format!("d/{name}.csv")));
    let (whole, parts) = (read("results"), read("tables/every-policy"));
    assert!(eval("--policy dip,dt,dip-lean --granularity all").iter().all(|it| whole.contains(it)));
    assert!(whole.iter().all(|row| row["policy"] != "tea"));
    let regions = "--regions 10 --region-length 2k";
    assert!(parts.contains(&eval(&format!("--policy tea {regions}"))[0]));
    let narrow = read("figures/width").remove(0);
    folder.write("narrow.toml", "width = 2\ncommit_width = 2");
    let alone = eval(&format!("--policy dip --core narrow.toml {regions}")).remove(0);
    assert_eq!([&narrow["width"], &narrow["error_pct"]], ["2", &alone["error_pct"]]);
    for (name, cut) in [("width", "10 regions"), ("cost", "on 10,000"), ("triggers", "on 10,000")] {
        assert!(folder.read(&format!("d/tables/{name}.md")).contains(cut), "{name}");
        assert!(!folder.read("d/tables/headline.md").contains(cut));
    }
}

#[test]
fn a_run_does_only_the_jobs_that_are_not_kept_under_the_same_settings_files_and_build() {
    let folder = Folder::new();
    folder.copy(root("eval/workloads/bin/fft.elf"), "program");
    let line = format!("paper --out d program {SMALL} --regions 2");
    assert_eq!(jobs(folder.run(&line)), (4, 0));
    let (out, whole) = (folder.path.join("d"), files(&folder.path.join("d")));
    let kept = out.join("jobs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut kept = kept.filter(|path| path.extension().is_some());
    std::fs::remove_file(kept.next().unwrap()).unwrap();
    std::fs::write(kept.next().unwrap(), "{").unwrap();
    assert_eq!(jobs(folder.run(&line)), (2, 2));
    assert!(files(&out) == whole);

    let other_build = |more: &str| {
        let mut head = Command::new(env!("CARGO_BIN_EXE_head"));
        Ran::of(head.args(line.split(' ')).args(more.split_whitespace()).current_dir(&folder.path))
    };
    assert_eq!(jobs(other_build("--redraw")), (0, 4));
    let failed = other_build("--redraw --seed 5");
    assert!(failed.status == Some(2) && failed.stderr.contains("leave out --redraw"), "{failed:?}");
    assert!(files(&out) == whole);
    assert_eq!(jobs(other_build("")), (4, 0));

    assert_eq!(jobs(folder.run(&format!("{line} --os-cycles 5"))), (0, 4));
    assert_eq!(jobs(folder.run(&format!("{line} --seed 5"))), (4, 0));
    folder.copy(root("eval/workloads/bin/sudoku.elf"), "program");
    assert_eq!(jobs(folder.run(&line)), (4, 0));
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

    folder.run(&format!("{again} --seeds 3")).refused("does not have `3`");
    folder.copy(trace("four_phases"), HOSTILE);
    folder.run(again).stopped("has changed");
}

#[test]
fn one_policy_and_one_seed_on_a_trace_still_give_every_file() {
    let folder = Folder::new();
    folder.run("paper --out d run.zst --policy events --seeds 1").fine();
    let few = files(&folder.path.join("d"));
    assert!(few.keys().eq(FILES.keys()));
    let page = &few[Path::new("index.html")];
    assert!(!page.contains("<tbody></tbody>") && !page.contains("nothing to show"));
    assert!(few[Path::new("tables/summary.md")].contains("unavailable"));
}

#[test]
fn what_cannot_work_is_refused_before_any_simulation() {
    let folder = Folder::new();
    folder.write("file", "text");
    folder.run("paper --out file").refused("cannot create file");
    folder.run("paper --out d --seeds 9000").refused("seeds times periods");
    folder.run("paper --out d --repeat file").refused("give the record.json");
    folder.run("paper --out d --redraw").refused("no run has finished");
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
    for name in [names("tables"), names("figures")].concat() {
        assert!(manual.contains(&format!("`{name}`")), "{name:?}");
    }
}
