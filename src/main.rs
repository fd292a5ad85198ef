fn main() -> std::process::ExitCode {
    catchwise::cli::main()
}
