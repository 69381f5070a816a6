//! Presets, core files and overrides.

use cyclestack_spec::{Stacks, Stage};

use super::*;

fn refusal(text: &str) -> String {
    let error = CoreConfig::from_toml(text).unwrap_err().to_string();
    assert_eq!(error.lines().count(), 1, "{error}");
    error
}

#[test]
fn every_preset_is_possible_and_survives_being_written_out() {
    for (name, _) in CoreConfig::presets() {
        let core = CoreConfig::preset(&name.to_uppercase()).unwrap();
        assert_eq!(core.name(), name);
        assert_eq!(CoreConfig::from_toml(&toml::to_string(&core).unwrap()), Ok(core));
    }
    let widths = presets().into_iter().map(|core| core.machine().width);
    assert_eq!(widths.collect::<Vec<_>>(), [4, 4, 2, 8, 3, 4]);
}

#[test]
fn a_core_file_is_a_delta_on_its_preset_and_is_named_after_itself() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("deep.toml");
    std::fs::write(&path, "rob = 96\npreset = 'small'\n[queues.float]\nentries = 4").unwrap();
    let mut expected = CoreConfig::preset("small").unwrap();
    (expected.0.name, expected.0.rob, expected.0.queues[2].entries) = ("deep".into(), 96, 4);
    assert_eq!(CoreConfig::load(&path), Ok(expected));

    for (bytes, cause) in
        [(&b"rob = 0"[..], "line 1: `rob`"), (b"\xff\xfer\0o\0b\0", "UTF-8"), (b"\r\n", "is empty")]
    {
        std::fs::write(&path, bytes).unwrap();
        let error = CoreConfig::load(&path).unwrap_err().to_string();
        assert!(error.contains("deep.toml: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_byte_order_mark_crlf_and_letter_case_change_nothing() {
    let clean = "preset = 'k10'\n\nload_queue = 9 # small\n[l1d]\nkib = 16\n[[queues]]\nname = 'all'\n\
                 entries = 9\nports = [{ count = 2, units = ['alu', 'branch', 'bit-count', 'multiply', \
                 'divide', 'float-add', 'float-multiply', 'float-divide', 'load', 'store'] }]\n";
    let expected = CoreConfig::from_toml(clean).unwrap();
    assert_eq!(expected.0.queues.len(), 1);
    for variant in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.to_uppercase(),
        clean.replace("= 9", "= '9'"),
        clean.replace('_', "-"),
        clean.replace('-', "_"),
    ] {
        assert_eq!(CoreConfig::from_toml(&variant).as_ref(), Ok(&expected), "{variant}");
    }
}

#[test]
fn a_bad_field_is_refused_by_name_and_line() {
    for (text, expected) in [
        (
            "\n[l1d]\nsize = 4",
            "line 3: `l1d.size` is not a field of this core; for `size`, use one of",
        ),
        ("[l3]", "line 1: `l3` is not a field"),
        ("rob.size = 4", "line 1: `rob.size` is not a field of this core; drop `.size`"),
        ("queues.vector.entries = 4", "for `vector`, use one of memory, integer, float"),
        ("rob = 0", "line 1: `rob` is 0, but must be 1 to 4096"),
        ("rob = -1", "line 1: `rob` cannot be set to that"),
        ("rob = 99999999999", "line 1: `rob` cannot be set to that"),
        ("rob = 'many'", "expected a whole number"),
        ("rob\u{a0}= 64", r"in `rob\u{a0}= 64`"),
        ("l1d = 32", "line 1: `l1d` cannot be set to that"),
        ("rob = 64\nROB = 32", "line 2: `rob` is already set on line 1"),
        ("clock_ghz = nan", "line 1: `clock_ghz` is NaN"),
        ("llc.kib = 4000000000", "`llc.kib` is 4000000000, but must be 0 to 262144"),
        (
            "l1d.kib = 48",
            "`l1d.kib` gives 768 entries, which is not a power of two times `l1d.ways`",
        ),
        ("predictor.tage_divisors = []", "must list 1 to 8 tables"),
        ("predictor.tage_divisors = [1, 1]", "must list as many tables as"),
        ("predictor.tage_divisors = [1, 1, 1, 1, 1, 0]", "is 0, but must be a power of two"),
        ("tlb.l2_ways = 3", "not a power of two times `tlb.l2_ways`"),
        ("integer_registers = 32", "must be 33 to 8192"),
        ("fetch.depth = 2", "`fetch.decode_depth` is 3, but must be at most `fetch.depth` (2)"),
        (
            "queues.memory.ports = [{ count = 1, units = ['load'] }]",
            "no port with the unit \"store\"",
        ),
        ("queues.memory.ports = [{ count = 1, units = ['lsu'] }]", "unknown variant `lsu`"),
        ("queues.memory.ports = [{ count = 1, units = ['a\tb'] }]", r"unknown variant `a\tb`"),
        ("queues = []", "line 1: `queues` must list 1 to 16"),
        ("preset = 'zen'", "line 1: no core preset is named \"zen\"; use one of boom, megaboom"),
        ("preset = 3", "line 1: no core preset is named \"3\""),
        ("\nrob 64", "line 2: this is not valid TOML"),
        (&"#".repeat(70_000), "at most 64 KiB"),
    ] {
        assert!(refusal(text).contains(expected), "{}", refusal(text));
    }
}

#[test]
fn the_listed_fields_each_have_help_and_together_are_the_core() {
    for core in presets() {
        let lines =
            core.fields().into_iter().inspect(|it| assert!(it.help.ends_with('.'), "{it:?}"));
        let lines: String = lines.map(|it| format!("{} = {}\n", it.name, it.value())).collect();
        assert_eq!(CoreConfig::from_toml(&lines), Ok(core));
    }
}

#[test]
fn one_field_can_be_changed_and_is_checked() {
    let core = CoreConfig::default();
    let changed = core.with("Queues.Integer.Entries", 12.into()).unwrap();
    assert_eq!((changed.0.queues[1].entries, changed.name()), (12, "boom"));
    assert_eq!(core.with("clock_ghz", 2.into()).unwrap().clock_ghz(), 2.0);
    let error = core.with("width", 33.into()).unwrap_err();
    assert_eq!(error.to_string(), "`width` is 33, but must be 1 to 32");
}

#[test]
fn a_core_file_may_state_its_format_version() {
    assert_eq!(
        CoreConfig::from_toml("format_version = 1\nrob = 9"),
        CoreConfig::from_toml("rob = 9")
    );
    let later = CoreConfig::from_toml("new_field = 1\nformat_version = 2").unwrap_err().to_string();
    assert!(later.starts_with("line 2: `format_version` is 2"), "{later}");
}

/// The cycles of three short workloads.
fn cycles(core: &CoreConfig) -> [u64; 3] {
    ["four_phases", "three_culprits", "virtual_call"].map(|name| {
        let path = format!("{}/../eval/workloads/bin/{name}.elf", env!("CARGO_MANIFEST_DIR"));
        let environment = Environment { output: crate::Output::Discard, ..Environment::default() };
        let program = Program::load(path).unwrap();
        let mut run = Simulation::new(program, environment, core.clone(), Span::default());
        let time = Stacks::of(&mut run).unwrap().time(Stage::Commit);
        *time.end() - *time.start() + 1
    })
}

// The counts in these tests are those that release 0.1 prints.
const FIRST_BOOM: [u64; 3] = [100_807, 83_339, 202_609];

#[test]
fn a_file_that_sets_every_field_of_an_earlier_release_keeps_its_timing_and_says_so() {
    let whole = include_str!("../../../../golden/formats/core-whole.v1.toml");
    assert_eq!(cycles(&boom(whole)), FIRST_BOOM);
    assert!(boom(whole).migration().unwrap().contains("the mechanisms added since are off"));
}

#[test]
fn small_and_wide_keep_their_timing() {
    assert_eq!(cycles(&boom("preset = 'small'")), [122_472, 116_242, 217_166]);
    assert_eq!(cycles(&boom("preset = 'wide'")), [62_433, 63_778, 206_068]);
}

#[test]
fn a_file_that_relies_on_a_former_value_of_its_preset_gets_it_back_and_says_so() {
    assert_eq!(boom("predictor.min_history = 64").migration(), None);
    let note = boom("predictor.min_history = 100").migration().unwrap().to_owned();
    assert!(note.contains("`predictor.max_history` of 256 that boom had in release 0.1"), "{note}");
    assert_eq!(boom("predictor.min_history = 100").0.predictor.max_history, 256);
    assert_eq!(boom("preset = 'gem5'\nfetch.depth = 2").0.fetch.decode_depth, 2);
    let k10 = CoreConfig::preset("k10").unwrap();
    let queues = |core: CoreConfig| core.0.queues.iter().map(|q| q.entries).collect::<Vec<_>>();
    assert_eq!(queues(k10.with("queues.memory.entries", 5.into()).unwrap()), [8, 8, 8, 5, 36]);
    assert_eq!(queues(boom("preset = 'k10'\nqueues.memory.entries = 5")), [8, 8, 8, 5, 36]);
    assert_eq!(queues(boom("preset = 'k10'\nqueues.float.entries = 5")), [8, 8, 8, 5]);
}

#[test]
fn the_sample_of_the_added_fields_loads() {
    let core = boom(include_str!("../../../../golden/formats/core-mechanisms.v1.toml")).0;
    assert_eq!(
        (core.rob_rows, core.predictor.tage_divisors, core.dram.banks),
        (true, vec![2, 1], 8)
    );
}
