//! `profile`'s formats: each holds all the time, keeps symbols as text, and opens in its own tool.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::profile::json;
use crate::support::{Ran, cyclestack, root, run};

const SYMBOL: &str = "a<b>&\"c_1%";

/// Copies the executable of `four_phases` to `path`, with a name in it changed to one no longer.
pub fn patched(path: &Path, name: &str, new: &str) -> String {
    let mut bytes = std::fs::read(root("eval/workloads/bin/four_phases.elf")).unwrap();
    let new = format!("{new:\0<0$}", name.len());
    for start in 0..bytes.len() {
        if bytes[start..].starts_with(name.as_bytes()) {
            bytes[start..][..name.len()].copy_from_slice(new.as_bytes());
        }
    }
    std::fs::write(path, bytes).unwrap();
    path.to_str().unwrap().to_owned()
}

/// A program, beside its source, whose costliest function is called [`SYMBOL`].
fn awkward() -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let program = patched(&folder.path().join("awkward.elf"), "chase_pointers", SYMBOL);
    std::fs::copy(root("eval/workloads/four_phases.c"), folder.path().join("four_phases.c"))
        .unwrap();
    (folder, program)
}

#[test]
fn a_symbol_stays_text_in_every_format() {
    let (_folder, program) = awkward();
    let markup = "a&lt;b&gt;&amp;&quot;c_1%";
    for (format, text) in [
        ("table", SYMBOL),
        ("folded", SYMBOL),
        ("csv", "\"a<b>&\"\"c_1%\""),
        ("json", r#""a<b>&\"c_1%""#),
        ("html", markup),
        ("svg", markup),
        ("markdown", r#"a\<b\>\&"c\_1%"#),
        ("latex", r"a\textless{}b\textgreater{}\&\texttt{\char34}c\_1\%"),
    ] {
        let output = cyclestack(["profile", &program, "--format", format]).fine();
        assert!(output.contains(text), "{format}");
        assert!(text.contains("a<b>") || !output.contains("a<b>"), "{format}");
    }
}

#[test]
fn folded_stacks_hold_all_the_time_and_a_name_is_one_frame() {
    let folder = tempfile::tempdir().unwrap();
    let program = patched(&folder.path().join("a.elf"), "chase_pointers", "f<[u8; 4]>\n");
    let folded =
        cyclestack(["profile", &program, "--format", "folded", "--stage", "commit"]).fine();
    let count = |line: &str| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap();
    assert_eq!(json(&[&program])["cycles"], folded.lines().map(count).sum::<f64>());
    assert!(folded.contains(r"commit;f<[u8: 4]>\n;four_phases.c:17;0x"), "{folded}");
    assert!(folded.contains(";next_random;bare.h:"), "{folded}");
}

#[test]
#[ignore = "needs Debian's golang-go"]
fn pprof_opens_the_profile_and_finds_the_same_cycles() {
    let (folder, program) = awkward();
    let file = folder.path().join("profile.pb.gz");
    cyclestack(["profile", &program, "--format", "pprof", "-o", file.to_str().unwrap()]).fine();
    let pprof = |flags: &[&str]| {
        Ran::of(Command::new("go").args(["tool", "pprof"]).args(flags).arg(&file)).fine()
    };
    let profile = json(&[&program, "--by", "function"]);
    for stage in ["dispatch", "commit"] {
        let top = pprof(&["-top", &format!("-sample_index={stage}")]);
        let total = profile["stages"][stage]["cycles"].as_f64().unwrap().round();
        assert!(top.contains(&format!("of {total}cycles total")), "{top}");
        let line = top.lines().find(|line| line.ends_with(SYMBOL)).unwrap();
        let cycles: f64 = line.split("cycles").next().unwrap().trim().parse().unwrap();
        assert!((cycles - profile["places"][0][stage]["cycles"].as_f64().unwrap()).abs() <= 1.0);
    }
    let flushes = pprof(&["-top", "-lines", "-sample_index=dispatch", "-tagfocus=state=flush"]);
    assert!(
        flushes.contains("four_phases.c:38") && !flushes.contains("four_phases.c:17"),
        "{flushes}"
    );
}

#[test]
#[ignore = "needs Debian's librsvg2-bin"]
fn the_figure_is_well_formed() {
    let (folder, program) = awkward();
    let file = folder.path().join("profile.svg");
    run("profile --policy nci --format svg -o", &[file.to_str().unwrap(), &program]).fine();
    assert!(Ran::of(Command::new("rsvg-convert").arg(file)).fine().contains("PNG"));
}

/// Uses the page as a reader would, and leaves what it saw as the only text.
const READER: &str = r##"<script>
const first = () => document.querySelector("#tree > .children .name").textContent.trim();
const seen = [first()], buttons = document.querySelectorAll("#headings button");
buttons[0].click(); seen.push(first());
buttons[3].click(); seen.push(first());
buttons[2].click(); seen.push(first());
const link = [...document.querySelectorAll("li a")].find(a => a.textContent.includes("divide"));
const row = document.getElementById(link.hash.slice(1));
seen.push(row.closest("details").open);
link.click();
seen.push(row.closest("details").open, row.closest("details").querySelector("small").textContent);
seen.push(document.querySelectorAll("b, [src], link").length);
document.body.textContent = encodeURI(seen.join("~"));
</script>"##;

#[test]
#[ignore = "needs Debian's chromium"]
fn the_page_sorts_and_opens_down_to_an_instruction_in_a_browser() {
    let (folder, program) = awkward();
    let page = folder.path().join("profile.html");
    std::fs::write(&page, cyclestack(["profile", &program, "--format", "html"]).fine() + READER)
        .unwrap();
    let mut browser = Command::new("chromium");
    let flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom";
    browser.args(flags.split(' '));
    browser.arg(format!("--user-data-dir={}", folder.path().join("browser").display())).arg(page);
    let dom = Ran::of(&mut browser).fine();
    let symbol = "a%3Cb%3E&amp;%22c_1%25";
    let expected = format!(
        "{symbol}~main~link_nodes~{symbol}~false~true~x%20=%20x%20/%20i%20+%200x9e3779b97f4a7c15;~0"
    );
    assert_eq!(dom.split_once("<body>").unwrap().1.split('<').next().unwrap().trim(), expected);
}
