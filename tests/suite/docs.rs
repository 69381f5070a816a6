//! The manual against the product: its commands run, its output is real, and its links lead somewhere.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{BINARY, Ran, cyclestack, root};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(root("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let read =
        |path: PathBuf| (path.clone(), std::fs::read_to_string(path).unwrap().replace("\\\n", ""));
    paths.chain([root("README.md"), root("spec/README.md")]).map(read).collect()
}

/// The text of each fenced block of this language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("\n```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Runs a shell line in `folder`, where `cyclestack` is the command under test.
fn shell(line: &str, folder: &Path) -> Ran {
    let script = format!("cyclestack() {{ \"$UNDER_TEST\" \"$@\"; }}\nexec 2>&1\n{line}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).env("UNDER_TEST", BINARY).env_remove("COLUMNS");
    Ran::of(shell.current_dir(folder))
}

/// Each line that a page shows under a command must be printed, in that order. `…` stands for
/// what is left out.
#[test]
fn each_console_command_succeeds_and_prints_what_the_page_shows() {
    let mut commands = 0;
    for (path, page) in pages() {
        let folder = tempfile::tempdir().unwrap();
        for block in blocks(&page, "console") {
            for example in format!("\n{block}").split("\n$ ").skip(1) {
                let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
                let ran = shell(line, folder.path());
                assert_eq!(ran.status, Some(0), "{}: {line}\n{}", path.display(), ran.stdout);
                let mut rest = ran.stdout.as_str();
                for piece in shown.lines().flat_map(|line| line.split('…')).map(str::trim) {
                    let missing =
                        || panic!("{path:?}: `{line}` lacks\n{piece}\nin\n{}", ran.stdout);
                    rest = rest.split_once(piece).unwrap_or_else(missing).1;
                }
                commands += 1;
            }
        }
    }
    assert!(commands >= 20, "only {commands} commands were found");
}

/// Commands that take long or need the user's files cannot run here, but their flags must exist.
#[test]
fn each_other_command_in_the_pages_and_the_help_is_understood() {
    let overview = cyclestack(["--help"]).fine();
    let listed =
        overview.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name));
    let examples = names.map(|name| {
        let help = cyclestack([name, "--help"]).fine();
        help.split_once("Example")
            .unwrap_or_else(|| panic!("`{name} --help` has no example"))
            .1
            .to_owned()
    });
    let pages = pages();
    let scripts =
        pages.iter().flat_map(|(_, page)| blocks(page, "sh")).map(str::to_owned).chain(examples);
    let folder = tempfile::tempdir().unwrap();
    for script in scripts {
        for line in script.lines().map(str::trim).filter(|line| line.starts_with("cyclestack ")) {
            let command = [" -- ", " #", " >", " |", " <", " &"]
                .iter()
                .fold(line, |line, end| line.split(end).next().unwrap());
            let ran = shell(&format!("{command} --help"), folder.path());
            assert_eq!(ran.status, Some(0), "{line}\n{}", ran.stdout);
        }
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (path, page) in pages() {
        let prose: String = page.split("\n```").step_by(2).collect();
        for link in prose
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.starts_with("http"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = |text: String| {
                text.lines().any(|line| {
                    line.starts_with('#') && anchor(line.trim_start_matches('#')) == heading
                })
            };
            let found = target.exists()
                && (heading.is_empty() || std::fs::read_to_string(&target).is_ok_and(has_heading));
            assert!(found, "{}: {link}", path.display());
        }
    }
}

#[test]
fn the_example_policy_is_short_and_gets_the_whole_command_line() {
    assert!(
        std::fs::read_to_string(root("examples/head/src/main.rs")).unwrap().lines().count() < 60
    );
    let mut head = Command::new(env!("CARGO_BIN_EXE_head"));
    let rows = Ran::of(head.args(["eval", "late_store", "--format", "csv"])).rows();
    assert_eq!(rows.last().unwrap()["policy"], "head");
}

/// The examples are compiled, so they hold the crate to the names that the manual shows.
#[test]
fn each_name_of_the_kit_is_used_by_an_example() {
    let read = |file: &str| std::fs::read_to_string(root(file)).unwrap();
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric() && c != '_').map(String::from).collect()
    };
    let files = ["src/main.rs", "examples/slot.rs", "examples/kit.rs"];
    let used = words(&files.map(|file| read(&format!("examples/head/{file}"))).concat());
    let page = read("docs/writing-a-policy.md");
    let kit = page.split("\n## The laws").next().unwrap();
    let prose: String = kit.split("\n```").step_by(2).collect();
    // Arguments, commands, files and columns are no names of the crate.
    let quoted = prose.split('`').skip(1).step_by(2).filter_map(|it| it.split('(').next());
    let names = quoted.filter(|it| !it.contains(['-', '/', '<']) && !it.ends_with(".rs"));
    let unused =
        |name: &String| name.len() > 1 && !name.ends_with("_bytes") && !used.contains(name);
    assert_eq!(names.flat_map(words).filter(unused).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn there_is_a_version_and_a_completion_script() {
    assert_eq!(
        cyclestack(["--version"]).fine(),
        concat!("cyclestack ", env!("CARGO_PKG_VERSION"), "\n")
    );
    assert!(cyclestack(["completions", "bash"]).fine().contains("--expect-exact"));
}
