//! Writes each target's first inputs into `FOLDER/TARGET/`: from the conformance scenarios, the
//! stored snapshots, and the outside data that `TOOLTURN_SHARED` names, if any.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use toolturn_fuzz::SECTION_BREAK;
use toolturn_fuzz::reader::{ERROR, STREAM};
use toolturn_fuzz::settings::EXTENSIONS;
use toolturn_tests::{Dialect, corpus};
use twox_hash::XxHash32;

/// Longer seeds slow the fuzzer more than they teach it.
const LONGEST: usize = 4096;

struct Seeds(PathBuf);

impl Seeds {
    fn add(&self, target: &str, parts: &[&[u8]]) {
        let (folder, seed) = (self.0.join(target), parts.concat());
        if seed.len() <= LONGEST {
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(format!("{:08x}", XxHash32::oneshot(0, &seed))), seed).unwrap();
        }
    }

    fn request(&self, body: &Value) {
        for history in [body, &body["messages"]] {
            self.add("repair", &[history.to_string().as_bytes()]);
        }
        self.add("json", &[format!("{:#}", body["messages"][1]).as_bytes()]);
    }

    fn reply(&self, is_chat: bool, extensions: u8, status: u64, body: &str) {
        let is_stream = !body.trim_start().starts_with('{');
        let flags = extensions | (u8::from(is_stream) * STREAM) | (u8::from(status != 200) * ERROR);
        let target = if is_chat { "openai_chat" } else { "anthropic" };
        self.add(target, &[&[flags, 100, 0, 6, 90, 250], body.as_bytes()]);
    }

    fn snapshot(&self, snapshot: &[u8]) {
        let (head, mut rest) = snapshot[..snapshot.len() - 4].split_at(12);
        let is_chat = rest[5..].starts_with(b"openai-chat");
        let mut sections = head.to_vec();
        while let Some((&[tag, a, b, c, d], after)) = rest.split_first_chunk() {
            let (content, after) = after.split_at(u32::from_le_bytes([a, b, c, d]) as usize);
            sections.extend([SECTION_BREAK, tag].iter().chain(content));
            rest = after;
        }
        for flags in if is_chat { &[0x80][..] } else { &[0b10011, 0b11100] } {
            self.add("snapshot", &[&[*flags], &[40; 8], &sections]);
        }
    }

    fn scenario(&self, steps: &[Value]) {
        let (mut options, mut status, mut body) = (&Value::Null, 200, String::new());
        for step in steps {
            match step["do"].as_str().unwrap() {
                "new" => options = &step["options"],
                "begin" => (status, body) = (step["status"].as_u64().unwrap(), String::new()),
                "feed" => body += step["data"].as_str().unwrap(),
                "end" => {
                    let bits = EXTENSIONS.iter().rev().map(|&name| u8::from(options[name] == true));
                    let extensions = bits.fold(0, |bits, bit| bits << 1 | bit);
                    self.reply(options["dialect"] == "openai-chat", extensions, status, &body);
                }
                "snapshot" => {
                    let hex = step["gives"].as_str().unwrap();
                    let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
                    self.snapshot(&(0..hex.len()).step_by(2).map(byte).collect::<Vec<_>>());
                }
                _ => {}
            }
            if let Some(body) = step["gives"]["body"].as_str() {
                self.request(&serde_json::from_str(body).unwrap());
            }
        }
    }

    fn schema(&self, schema: &Value, instance: &Value) {
        self.add("schema", &[format!("{schema}\0{instance}").as_bytes()]);
        self.add("json", &[instance.to_string().as_bytes()]);
    }
}

fn files(folder: &Path, extension: &str) -> Vec<Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let wanted = paths.filter(|path| path.extension().is_some_and(|it| it == extension));
    wanted.map(|path| fs::read(path).unwrap()).collect()
}

fn documents(folder: &Path) -> Vec<Value> {
    files(folder, "json").iter().map(|text| serde_json::from_slice(text).unwrap()).collect()
}

fn main() {
    let seeds = Seeds(env::args_os().nth(1).expect("usage: seeds FOLDER").into());
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for scenario in documents(&root.join("tests/conformance")) {
        seeds.scenario(scenario["steps"].as_array().unwrap());
    }
    for snapshot in files(&root.join("tests/snapshots/v1"), "bin") {
        seeds.snapshot(&snapshot);
    }
    for schema in documents(&root.join("core/tests/fixtures/schemas")) {
        seeds.schema(&schema, &serde_json::json!({"id": "a", "items": [1.5, {"kind": null}]}));
    }
    for mut rng in (0..200).map(fastrand::Rng::with_seed) {
        seeds.add("machine", &[&(0..rng.usize(20..200)).map(|_| rng.u8(..)).collect::<Vec<_>>()]);
    }

    let Some(shared) = corpus::shared() else { return };
    for dialect in Dialect::ALL {
        for exchange in corpus::exchanges(dialect).unwrap() {
            seeds.request(&exchange.request);
            seeds.reply(dialect == Dialect::OpenAiChat, 0, exchange.status.into(), &exchange.body);
        }
    }
    for file in documents(&shared.join("json-schema-suite")) {
        for group in file.as_array().unwrap() {
            for test in group["tests"].as_array().unwrap() {
                seeds.schema(&group["schema"], &test["data"]);
            }
        }
    }
}
