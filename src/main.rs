fn main() -> std::process::ExitCode {
    clouni::cli::main()
}
