//! Runs the examples that `cargo test` has built.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use toolturn_scripted_server::{ScriptedModel, Server};

fn example(name: &str, arguments: &[&str]) -> Command {
    let test = std::env::current_exe().unwrap();
    let mut command = Command::new(test.parent().unwrap().with_file_name("examples").join(name));
    command.args(arguments).env_clear().stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[track_caller]
fn assert_shows(output: Output, succeeds: bool, in_order: &[&str]) {
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.success(), succeeds, "{text}");
    let mut rest = text.as_str();
    for words in in_order {
        rest = rest.split_once(words).unwrap_or_else(|| panic!("no {words:?} in:\n{text}")).1;
    }
}

#[test]
fn invoice_corrects_a_wrong_id_and_ignores_the_environment() {
    let bystander = Server::start(ScriptedModel::new(["wrong server"])).unwrap();
    let variables = ["ANTHROPIC_BASE_URL", "HTTP_PROXY"].map(|name| (name, bystander.url()));
    let expected = [
        "The model is a script at http://127.0.0.1",
        r#"get_invoice {"id":"inv_42"}"#,
        r#"get_invoice {"id":"43"}"#,
        "No invoice 43. Valid ids look like inv_42.",
        r#"inv_43: {"cents":4550"#,
        "You owe $165.50",
        "turn 3",
        "end_turn",
    ];
    assert_shows(example("invoice", &[]).envs(variables).output().unwrap(), true, &expected);
    assert!(bystander.requests().is_empty());
}

#[test]
fn invoice_live_takes_its_url_and_key_from_the_environment() {
    let server = Server::start(ScriptedModel::new(["Nothing is due."])).unwrap();
    let mut live = example("invoice", &["--live", "Any due?"]);
    live.env("ANTHROPIC_BASE_URL", server.url());
    assert_shows(live.output().unwrap(), false, &["set ANTHROPIC_API_KEY"]);
    live.env("ANTHROPIC_API_KEY", "dummy");
    assert_shows(live.output().unwrap(), true, &["Any due?", "Nothing is due."]);
    assert_eq!(server.requests()[0].header("x-api-key"), Some("dummy"));
}

#[test]
fn local_model_speaks_chat_completions_and_sends_no_key() {
    let script = r#"[{"calls": [{"name": "multiply", "input": {"a": 1234, "b": 5678}}]}, "Many."]"#;
    let server = Server::start(ScriptedModel::from_json(script).unwrap().openai_chat()).unwrap();
    let mut local = example("local_model", &[&format!("{}/v1", server.url()), "tiny"]);
    local.env("OPENAI_API_KEY", "dummy");
    assert_shows(local.output().unwrap(), true, &["[multiply", "Many.", "total"]);

    let request = &server.requests()[1];
    assert_eq!(request.path, "/v1/chat/completions");
    assert_eq!(request.header("authorization"), None);
    assert!(String::from_utf8_lossy(&request.body).contains("7006652"));
    assert_shows(example("local_model", &[]).output().unwrap(), false, &["usage"]);
}

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

fn refunds_paid(folder: &Path) -> u32 {
    let database = rusqlite::Connection::open(folder.join("refund.db")).unwrap();
    database.query_row("SELECT count(*) FROM refunds", [], |row| row.get(0)).unwrap()
}

#[test]
fn a_refund_is_finished_by_a_second_process() {
    let folder = empty_folder("refund");
    let refund = |arguments| example("refund", arguments).current_dir(&folder).output().unwrap();
    assert_shows(refund(&["approve"]), false, &["no refund has been asked for"]);

    assert_shows(refund(&[]), true, &["held      refund", "25000"]);
    assert_shows(refund(&["deny", "No photo."]), true, &["declined"]);
    assert_shows(refund(&[]), true, &["held"]);
    assert_eq!(refunds_paid(&folder), 0);

    assert_shows(refund(&["approve"]), true, &["paid      25000", "on its way"]);
    assert_shows(refund(&["approve"]), false, &["no refund waits"]);
    assert_eq!(refunds_paid(&folder), 1);
}

#[test]
fn processes_that_approve_at_once_pay_once() {
    let folder = empty_folder("refund-race");
    let refund = |arguments| example("refund", arguments).current_dir(&folder).spawn().unwrap();
    assert_shows(refund(&[]).wait_with_output().unwrap(), true, &["held"]);
    for approver in [(); 6].map(|()| refund(&["approve"])) {
        approver.wait_with_output().unwrap();
    }
    assert_eq!(refunds_paid(&folder), 1);
}
