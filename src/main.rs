//! The `foreseal` command.

fn main() -> std::process::ExitCode {
    foreseal::run()
}
