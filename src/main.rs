fn main() -> std::process::ExitCode {
    orca_tui::main()
}
