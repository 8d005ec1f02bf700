//! Serves a script on a free loopback port, prints the URL, and exits when standard input closes.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, io};

use toolturn_scripted_server::{ScriptedModel, Server};

const USAGE: &str = "usage: toolturn-scripted-server SCRIPT.json
Serves the script on a free loopback port, prints the URL, and exits when standard input closes.";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    match arguments.as_slice() {
        [flag] if flag == "-h" || flag == "--help" => println!("{USAGE}"),
        [script] => {
            if let Err(error) = serve(script.as_ref()) {
                eprintln!("{}: {error}", script.display());
                return ExitCode::FAILURE;
            }
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

fn serve(script: &Path) -> Result<(), Box<dyn Error>> {
    let server = Server::start(ScriptedModel::from_json(&fs::read_to_string(script)?)?)?;
    println!("{}", server.url());
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}
