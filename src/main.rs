//! The `gmmvad` command.

fn main() -> std::process::ExitCode {
    gmmvad::cli::main()
}
