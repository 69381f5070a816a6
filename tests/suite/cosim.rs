//! `cosim`. The tests that need Verilator, Yosys or Icarus Verilog are ignored by default.

use std::process::Command;

use crate::support::{BINARY, Folder, Ran, cyclestack, golden, number, root, run, shared};

/// The policies that have a module in `policies/rtl`.
const MODULES: [&str; 4] = ["dip", "tip", "dip-burst", "dip-comb"];

/// Where builds are kept, so that Verilator's runtime is compiled once.
const CACHE: [&str; 2] = ["--cache", concat!(env!("CARGO_TARGET_TMPDIR"), "/cosim")];

fn path_of(policy: &str) -> String {
    root(&format!("policies/rtl/{}.sv", policy.replace('-', "_"))).to_str().unwrap().to_owned()
}

fn read(path: &str) -> String {
    std::fs::read_to_string(root(path)).unwrap()
}

/// The module of `policy`, with each of these pieces of its text replaced.
fn changed(policy: &str, changes: &[(&str, &str)]) -> String {
    changes.iter().fold(read(&path_of(policy)), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    })
}

/// Runs `cosim` with these further words on a module, in a file with an awkward name.
fn cosim(module: &str, words: &str) -> Ran {
    let (folder, name) = (Folder::new(), "-my $HOME; `id`.sv");
    let mut command = folder.write(name, module).command(&format!("cosim {words}"));
    Ran::of(command.arg(format!("--rtl={name}")).args(CACHE))
}

#[track_caller]
fn assert_ends(ran: &Ran, status: i32, words: &str) {
    let printed = format!("{}{}", ran.stdout, ran.stderr);
    assert!(ran.status == Some(status) && printed.contains(words), "{:?}\n{printed}", ran.status);
}

#[test]
fn the_template_gives_the_ports_and_the_record() {
    golden("cosim_template", &run("cosim --policy dip --template", &[]).fine());
    assert!(run("cosim --policy spe --template", &[]).fine().contains(" trigger_op,"));
}

#[test]
fn every_policy_has_a_template_and_vectors() {
    let folder = Folder::new();
    for row in run("list policies --format csv", &[]).rows() {
        let policy = &row["policy"];
        let template = folder.run(&format!("cosim --policy {policy} --template")).fine();
        // The sizes of these records are no sums of the parameters.
        let irregular = ["pdis", "dip-burst", "dip-lean", "tip-comb"].contains(&&**policy);
        assert_eq!(template.contains("at these values only"), irregular, "{template}");
        let words = "--cases 20 --instructions 100 --vectors out --format csv";
        let rows = folder.run(&format!("cosim --policy {policy} {words}")).rows();
        let records: f64 = rows.iter().map(|row| number(row, "records")).sum();
        let expected: String =
            (1..=4).map(|n| folder.read(&format!("out/expected_{n}.hex"))).collect();
        let due = expected.lines().filter(|line| line.starts_with('1')).count();
        assert!(due > 0 && due as f64 == records, "{policy}: {due} and {records}");
    }
}

#[test]
fn the_triggers_that_are_dropped_are_those_that_collisions_drops() {
    // A comb's module is triggered for each shot.
    for policy in &MODULES[..3] {
        let common = format!("run.zst --policy {policy} --period 1 --format csv");
        let folder = Folder::new();
        let ours = &folder.run(&format!("cosim {common} --vectors out")).rows()[0];
        let theirs = &folder.run(&format!("eval {common} --collisions --trigger fixed")).rows()[0];
        let dropped = number(theirs, "samples") * number(theirs, "collisions_pct") / 100.0;
        assert!(dropped > 100.0 && dropped.round() == number(ours, "dropped_triggers"), "{ours:?}");
    }
}

#[test]
fn what_cannot_be_simulated_is_refused() {
    let folder = Folder::new();
    folder.write("two.sv", "module a; endmodule\nmodule b; endmodule\n").write("testbench.sv", "");
    Ran::of(folder.command("cosim --policy dip --rtl two.sv --top a").env("PATH", ""))
        .refused("apt install verilator");
    folder.run("cosim --policy dip --rtl two.sv").refused("choose one of a, b with --top");
    folder.run("cosim --policy dip --rtl none.sv").refused("none.sv: ");
    folder
        .run("cosim --policy dip --rtl testbench.sv --vectors .")
        .refused("was not written by this command");
    folder.run("cosim run.zst --policy tea --vectors out").refused("tea is unavailable");
}

#[test]
fn the_manual_shows_the_examples_module_as_it_is() {
    let module = read("examples/head/head.sv");
    assert!(read("docs/rtl.md").contains(&module[module.find("module head").unwrap()..]));
}

#[test]
#[ignore = "needs Verilator and ../shared"]
fn each_module_is_clean_and_equals_its_policy() {
    for policy in MODULES {
        let module = path_of(policy);
        Ran::of(Command::new("verilator").args(["--lint-only", "-Wall", &module])).fine();
        for input in [None, Some(shared("traces/gem5/lua.o3.zst"))] {
            let words = ["cosim", "--policy", policy, "--rtl", &module, "--format", "csv"];
            for row in cyclestack(words.into_iter().chain(CACHE).chain(input.as_deref())).rows() {
                assert!(row["result"] == "equal" && number(&row, "records") > 50.0, "{row:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs Verilator"]
fn the_examples_module_equals_its_policy() {
    let mut head = Command::new(env!("CARGO_BIN_EXE_head"));
    head.args(["cosim", "--policy", "head", "--rtl"]).arg(root("examples/head/head.sv"));
    assert_ends(&Ran::of(head.args(CACHE)), 0, "equal");
}

#[test]
#[ignore = "needs Verilator"]
fn a_random_choice_comes_on_a_port() {
    let one_slot = [
        ("trigger,", "trigger, input logic [31:0] trigger_choice,"),
        ("[COUNT_BITS+WIDTH*SLOT_BITS-1:0]", "[SLOT_BITS-1:0]"),
        ("[WIDTH-1:0] known", "[0:0] known"),
        ("assign record[COUNT_BITS-1:0] = in_use;", ""),
        ("genvar i = 0; i < WIDTH", "genvar i = 0; i < 1"),
        ("dispatch_valid[i]", "dispatch_valid[trigger_choice]"),
        ("dispatch_position[i*", "dispatch_position[trigger_choice*"),
        ("record[COUNT_BITS+i*SLOT_BITS+:SLOT_BITS]", "record"),
    ];
    let module = changed("dip", &one_slot);
    assert_ends(&cosim(&module, "run.zst --policy dip-1"), 0, "equal");
    let first_slot = module.replace("[trigger_choice", "[0");
    assert_ends(&cosim(&first_slot, "run.zst --policy dip-1"), 1, "Mismatch");
}

#[test]
#[ignore = "needs Verilator"]
fn further_parameters_follow_a_policys_settings() {
    let words = "run.zst --policy dip-lean --parameter CYCLES=8 --parameter PATH_BITS=222 --parameter CAUSES=0";
    assert_ends(&cosim(&changed("dip-burst", &[]), words), 0, "equal");
}

#[test]
#[ignore = "needs Verilator"]
fn a_wrong_record_is_shown_by_register_and_drawn() {
    let module = changed("dip", &[(">= survivors", "> survivors")]);
    let ran = cosim(&module, "--policy dip");
    assert_ends(&ran, 1, "was shrunk to 2 instructions");
    golden("cosim_mismatch", &ran.stdout);
    assert_ends(&cosim(&module, "sudoku --instructions 5k --policy dip"), 1, "dispatch, exact");
}

#[test]
#[ignore = "needs Verilator"]
fn missing_extra_and_late_records_are_mismatches_and_so_is_a_register_without_a_reset() {
    let valid = "record_valid <= capturing && known;";
    let late = [
        ("logic busy;", "logic busy, due;"),
        (valid, "due <= capturing && known; record_valid <= due && !reset;"),
    ];
    for (changes, words) in [
        (&[(valid, "record_valid <= 0;")][..], "is missing"),
        (&[(valid, "record_valid <= capturing;")], "extra record"),
        (&late, "comes late"),
        (
            &[("!reset && (flush_valid || refilling)", "!reset && flush_valid || refilling")],
            "Mismatch",
        ),
    ] {
        assert_ends(&cosim(&changed("tip", changes), "--policy tip"), 1, words);
    }
}

#[test]
#[ignore = "needs Verilator"]
fn a_failed_assertion_is_a_mismatch_and_too_few_records_are_no_pass() {
    let asserting = |claim| {
        changed(
            "tip",
            &[("endmodule", &format!("always @(posedge clk) assert ({claim}); endmodule"))],
        )
    };
    assert_ends(&cosim(&asserting("!(busy && record_valid)"), "run.zst --policy tip"), 0, "equal");
    assert_ends(
        &cosim(&asserting("!busy"), "run.zst --policy tip"),
        1,
        "an assertion of the module fails",
    );
    assert_ends(
        &cosim(&asserting("!(busy && record_valid)"), "run.zst --policy tip --period 3000"),
        2,
        "a pass needs 10",
    );
}

#[test]
fn the_stimulus_is_long_enough_for_a_long_capture() {
    let words = "cosim --policy dip-comb:shots=300 --cases 10 --vectors out --format csv";
    let rows = Folder::new().run(words).rows();
    assert!(rows.iter().all(|row| number(row, "records") >= 10.0), "{rows:?}");
}

#[test]
#[ignore = "needs Verilator"]
fn a_module_that_cannot_be_built_or_run_is_refused() {
    let hangs = "int n; always @(posedge clk) begin while (busy && n != 1) n *= 2; if (n == 1) $stop; end endmodule";
    for (change, words) in [
        (("endmodule", "end"), "-my $HOME; `id`.sv:"),
        (("oldest_valid", "oldest"), "Can't find definition of variable: 'oldest'"),
        (
            ("[2:0]                                    flush_kind", "[3:0] flush_kind"),
            "'flush_kind' expects 4 bits",
        ),
        (("WINDOW", "ROB"), "WINDOW"),
        (("endmodule", hangs), "was stopped after 1 s"),
        (
            ("endmodule", "always @(posedge clk) if (busy) $finish; endmodule"),
            "ended the simulation",
        ),
    ] {
        assert_ends(&cosim(&changed("tip", &[change]), "--policy tip --timeout 1"), 2, words);
    }
}

#[test]
#[ignore = "needs Icarus Verilog"]
fn the_vectors_tell_a_right_module_from_a_wrong_one_in_another_simulator() {
    for policy in MODULES {
        let folder = Folder::new();
        folder
            .run(&format!("cosim --policy {policy} --vectors . --cases 20 --instructions 100"))
            .fine();
        let icarus = |changes: &[(&str, &str)]| {
            let path = &folder.write("module.sv", changed(policy, changes)).path;
            let words = ["-g2012", "-s", "testbench", "testbench.sv", "module.sv"];
            Ran::of(Command::new("iverilog").args(words).current_dir(path)).fine();
            Ran::of(Command::new("vvp").arg("a.out").current_dir(path))
        };
        assert_ends(&icarus(&[]), 0, "PASS");
        assert_ends(&icarus(&[("!= REPLAY", "== REPLAY")]), 1, ", found ");
    }
}

#[test]
#[ignore = "needs Yosys"]
fn the_flip_flops_are_the_declared_bits_and_the_manual_has_the_cost() {
    for (policy, widths) in
        [("dip", "2 4 8"), ("tip", "2 4 8"), ("dip-comb", "4"), ("dip-lean", "2")]
    {
        let mut script = Command::new(root("scripts/synthesise.py"));
        script.args(["--policy", policy, "--binary", BINARY, "--widths"]).args(widths.split(' '));
        let table = Ran::of(&mut script).fine();
        assert!(table.lines().count() > 2, "{table}");
        assert!(table.lines().all(|row| read("docs/rtl.md").contains(row)), "{table}");
    }
}
