use std::process::ExitCode;

fn main() -> ExitCode {
    let streams = polyseek::Streams { out: &mut std::io::stdout(), err: &mut std::io::stderr(), interactive: true };
    polyseek::run(std::env::args_os(), streams).into()
}
