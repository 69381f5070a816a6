//! The `cyclestack` command.

fn main() -> std::process::ExitCode {
    cyclestack::run(&cyclestack::Policies::builtin())
}
