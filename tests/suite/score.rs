//! `score`, on files as scripts write them and spreadsheets save them.

use crate::profile::sums;
use crate::support::{Folder, Ran, number};

/// A 1-wide run. At commit, 0x100 has 1 cycle, 0x10a has 7 and 0x110 has 2.
const RUN: &str = "Kanata\t0004\nC=\t0\n\
I\t0\t0\t0\nL\t0\t0\t100: a\nS\t0\t0\tDs\nC\t1\nR\t0\t0\t0\n\
I\t1\t1\t0\nL\t1\t0\t10a: b\nS\t1\t0\tDs\nC\t1\n\
I\t2\t2\t0\nL\t2\t0\t110: c\nS\t2\t0\tDs\nC\t6\nR\t1\t1\t0\nC\t2\nR\t2\t2\t0\n";

fn score(file: impl AsRef<[u8]>) -> Ran {
    let line = "score run.kanata samples.csv --stage commit --format csv";
    Folder::new().write("run.kanata", RUN).write("samples.csv", file).run(line)
}

#[test]
fn a_file_gives_the_same_error_however_it_was_saved() {
    // Shares of 0.25 and 0.75, against 0.1, 0.7 and 0.2.
    let clean = "pc,weight\n0x100,0.5\n0x10a,1.5\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        clean,
        "\u{feff}pc,weight\r\n0x100,0.5\r\n0x10a,1.5",
        "Samples of run 7\n\nPC, Cycles \n\n0X100, .5\n,\n 0x0000010A ,1.5e0\n",
        "pc,weight\r0x100,0.5\r0x10a,1.5\r",
        "pc;weight\n100;0,5\n10a;1,5\n",
        "weight\tpc\tstage\n1\t0x100\tCommit\n3\t0x10a\tcommit\n9\t0x110\tdispatch\n",
        "pc\n0x100\n0x10a\n0x10a\n0x10a\n",
        "pc,weight,state,policy\n0x100,1,,dt\n0x10a,3,,dt\n",
        "cycle,pc,remark\n1,0x100,a\n2,0x10a,\n3,0x10a,b\n4,0x10a,c\n",
        "pc,weight\n256,1\n266,3\n",
    ];
    for file in forms.iter().map(|form| form.as_bytes()).chain([&utf16[..]]) {
        assert_eq!(
            score(file).rows()[0]["error_pct"],
            "20.000000",
            "{}",
            String::from_utf8_lossy(file)
        );
    }
}

#[test]
fn a_bad_or_ambiguous_file_is_refused_with_its_line() {
    for (file, cause) in [
        ("", "no header row has a `pc` column"),
        ("address,weight\n0x100,1\n", "no header row has a `pc` column"),
        ("pc,weight,cycles\n", "samples.csv:1: the columns `weight` and `cycles` mean the same"),
        ("pc,count\n0x100,3\n", "Call it `weight`"),
        ("pc,sample_count\n0x100,3\n", "the column `sample_count`"),
        ("pc,time\n0x100,3\n0x10a,1\n", "samples.csv:3: is the column `time`"),
        ("pc,\n0x100,0.5\n", "the column ``"),
        ("hits,pc\n3,0x100\n", "the column `hits`"),
        ("pc,Weight (cycles)\n0x100,3.5\n", "the column `Weight (cycles)`"),
        ("pc;percent\n0x100;2,5%\n", "the column `percent`"),
        ("pc,weight\n0x100,0\n0x10a,0\n", "every weight at commit is 0"),
        ("Title\npc,weight\n0x100,1\nTotal,1\n", "samples.csv:4: `Total` is no address"),
        ("pc\r\n\r\n0x100\r\n\r\n\r\nx\r\n", "samples.csv:6: `x` is no address"),
        ("pc,weight\n0x100,-1\n", "samples.csv:2: `-1` is no weight"),
        ("pc,weight\n0x100,NaN\n", "is no weight"),
        ("pc,weight\n0x100\n", "is no weight"),
        ("pc,weight\n0x100,1,5\n", "3 fields and the header 2"),
        ("pc,weight\n0x100,\"1,234\"\n", "a thousands separator"),
        ("pc;weight\n0x100;0,5\n0x10a;1.234\n", "samples.csv:3"),
        ("pc,stage\n0x100,retire\n", "unknown stage `retire`"),
        ("pc,stage\n0x100,dispatch\n", "no row is of the stage"),
        ("pc,policy\n0x100,tip\n0x100,nci\n", "samples.csv:3: the rows are of several policies"),
        ("pc\n100\n256\n", "hex or decimal"),
        ("pc,weight\n0x100,1e201\n", "the limit of 1e200"),
        (&format!("{}pc\n0x100\n", "title\n".repeat(50)), "within the first 50 lines"),
        (&format!("pc,remark\n0x100,{}\n", "x".repeat((1 << 20) - 5)), "the limit of 1 MiB"),
        ("thread,pc,psv,sample_weight\n0,0x100,0,1\n1,0x10a,0,1\n", "several threads"),
        ("thread,pc,psv,sample_weight\n0,0x100,512,1\n", "no mask of nine events"),
    ] {
        score(file).refused(cause);
    }
}

#[test]
fn no_sample_or_only_foreign_ones_is_an_error_of_100_with_a_warning() {
    for file in ["pc\n", "pc\n0x80000100\n"] {
        let ran = score(file);
        assert!(ran.stderr.contains("warning"), "{}", ran.stderr);
        assert_eq!(number(&ran.rows()[0], "error_pct"), 100.0);
    }
}

#[test]
fn the_exact_stacks_score_zero_by_component() {
    let folder = Folder::new();
    for input in ["four_phases", "run.zst"] {
        folder.run(&format!("profile {input} --format csv -o exact.csv")).fine();
        let score = format!("score {input} exact.csv --granularity component --format csv");
        let rows = folder.run(&score).rows();
        let exact = rows.iter().all(|row| number(row, "error_pct") < 1e-4);
        assert!(rows.len() == 2 && exact, "{rows:?}");
    }
}

#[test]
fn the_error_by_state_is_the_distance_between_the_splits_by_state() {
    let folder = Folder::new();
    let flags = "four_phases --stage commit --format csv";
    let sampled = format!("{flags} --policy ibs --seeds 1");
    let view = folder.run(&format!("profile {sampled}")).rows();
    let [seen, exact] = ["cycles", "exact_cycles"].map(|column| sums(&view, &["state"], column));
    let moved: f64 = seen.iter().map(|(state, cycles)| (cycles - exact[state]).abs()).sum();
    let expected = 50.0 * moved / exact.values().sum::<f64>();
    assert!(expected > 1.0);

    folder.run(&format!("profile {sampled} -o ibs.csv")).fine();
    folder.write("bare.csv", "pc\n0x1107a\n");
    folder.run(&format!("score {flags} bare.csv --granularity state")).refused("has a `state`");
    let by_state = |line: String| folder.run(&format!("{line} --granularity state")).rows();
    for line in [format!("eval {sampled}"), format!("score {flags} ibs.csv")] {
        assert!((number(&by_state(line)[0], "error_pct") - expected).abs() < 1e-3);
    }
    for line in [
        format!("eval {flags} --policy nci"),
        "eval run.zst --stage commit --format csv --policy ibs".into(),
    ] {
        let row = &by_state(line)[0];
        assert!(row["error_pct"].is_empty() && row["note"].contains("state"), "{row:?}");
    }
    // These record states and no causes.
    let rows = by_state("eval four_phases --format csv --policy tip,tip-ilp,dip-lean".into());
    assert!(rows.len() == 3 && rows.iter().all(|row| number(row, "bias_pct") < 0.1), "{rows:?}");
}

#[test]
fn xiangshans_files_are_read_as_they_are_written() {
    let tea = "thread,pc,psv,sample_weight\n0,0x100,0,0.5\n0,0x10a,64,1.5\n0,0x110,-1,1\n0,,-3,1\n";
    let row = &score(tea).rows()[0];
    assert_eq!([number(row, "error_pct"), number(row, "lost_pct")], [20.0, 50.0]);

    let folder = Folder::new();
    folder.copy(crate::support::root("golden/cases/xs.dip.csv"), "xs.csv");
    folder.write(
        "ours.csv",
        "pc,stage,state,weight\n0x110ee,dispatch,stall,400\n0x1118c,dispatch,base,80\n",
    );
    let [theirs, ours] = ["xs", "ours"].map(|name| {
        let rows = folder
            .run(&format!(
                "score four_phases {name}.csv --granularity instruction,state --format csv"
            ))
            .rows();
        Vec::from_iter(rows.iter().map(|row| (row["stage"].clone(), number(row, "error_pct"))))
    });
    assert!(theirs == ours && theirs.len() == 2 && theirs[0].1 < 100.0, "{theirs:?}");
}
