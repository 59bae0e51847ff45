fn main() -> std::process::ExitCode {
    clcgen::cli::main()
}
