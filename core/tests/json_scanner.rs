//! The JSON scanner against serde_json, on seeded random texts.

use fastrand::Rng;
use serde_json::Value as Tree;
use serde_json::value::RawValue;
use toolturn::json::{self, ErrorKind, Kind, Value};

const SCALARS: &str = "null true false 0 -0 7 -12 0.5 1e3 1E-2 -2.50e+1 9223372036854775807 \
    9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551615 \
    18446744073709551616";
const PIECES: &str = r#"a b \u0061 \" \\ \/ \b \f \n \r \t \u0000 \u00e9 \uD83D\ude00 é 語 😀 { } [ ] , :
    ! # abcdefghijklmnopqrstuvwxyz0123456789"#;

fn word(rng: &mut Rng, words: &'static str) -> &'static str {
    rng.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap()
}

fn space(rng: &mut Rng) -> &'static str {
    rng.choice(["", "", "", " ", "\r\n", "\t "]).unwrap()
}

fn string(rng: &mut Rng) -> String {
    let most = rng.choice([1, 3, 12]).unwrap();
    let content: String = (0..rng.usize(..=most)).map(|_| word(rng, PIECES)).collect();
    format!("{}\"{content}\"{}", space(rng), space(rng))
}

fn text(rng: &mut Rng, depth: usize) -> String {
    let children = 0..rng.usize(..5);
    let (open, inside, close): (_, Vec<String>, _) = match rng.u8(..if depth == 0 { 2 } else { 6 })
    {
        0 => return string(rng),
        1 => ("", vec![word(rng, SCALARS).into()], ""),
        2 | 3 => ("[", children.map(|_| text(rng, depth - 1)).collect(), "]"),
        _ => ("{", children.map(|_| string(rng) + ":" + &text(rng, depth - 1)).collect(), "}"),
    };
    [space(rng), open, space(rng), &inside.join(","), close, space(rng)].concat()
}

fn texts(count: u64) -> impl Iterator<Item = (Rng, String)> {
    (0..count).map(Rng::with_seed).map(|mut rng| (rng.fork(), text(&mut rng, 3)))
}

/// A raw value is checked for syntax alone, so lone surrogates and huge numbers pass.
fn is_json(text: &[u8]) -> bool {
    serde_json::from_str::<&RawValue>(&String::from_utf8_lossy(text)).is_ok()
}

fn assert_reads_as(value: Value, tree: &Tree) {
    assert_eq!(&serde_json::from_slice::<Tree>(value.bytes()).unwrap(), tree);
    assert_eq!(value.bytes().trim_ascii(), value.bytes());
    assert_eq!((value.is_null(), value.as_bool()), (tree.is_null(), tree.as_bool()));
    assert_eq!((value.as_u64(), value.as_f64().is_some()), (tree.as_u64(), tree.is_number()));
    // serde_json reads `-0` as a float.
    assert_eq!(value.as_i64(), tree.as_i64().or((value.bytes() == b"-0").then_some(0)));
    match tree {
        Tree::String(expected) => assert_decodes_as(value, expected),
        Tree::Array(items) => {
            assert_eq!((value.kind(), value.items().count()), (Kind::Array, items.len()));
            value.items().zip(items).for_each(|(item, tree)| assert_reads_as(item, tree));
        }
        Tree::Object(members) => {
            assert_eq!((value.kind(), value.get("absent")), (Kind::Object, None));
            assert!(value.members().all(|(key, _)| members.contains_key(&key.to_string())));
            for (key, tree) in members {
                assert_reads_as(value.get(key).unwrap(), tree);
                assert_eq!(value.pick(&["absent", key]), [Value::NULL, value.get(key).unwrap()]);
            }
        }
        _ => assert_eq!(value.items().count() + value.members().count(), 0),
    }
}

fn assert_decodes_as(value: Value, expected: &str) {
    let string = value.as_str().unwrap();
    let mut decoded = String::new();
    string.decode(|piece| decoded.push_str(piece));
    assert_eq!(decoded, expected);
    assert_eq!(string.chars().collect::<String>(), expected);
    assert!(string.as_plain().is_none_or(|plain| plain == expected));
    assert!(string.is(expected) && !string.is(&format!("{expected}a")));
}

#[test]
fn navigation_and_strings_agree() {
    for (_, text) in texts(1500) {
        let tree = serde_json::from_str(&text).unwrap();
        assert_reads_as(json::parse(text.as_bytes()).unwrap(), &tree);
    }
}

#[test]
fn acceptance_of_mutated_texts_agrees() {
    const TELLING: &[u8] = b"\"\\/{}[],:.-+eEu019tfn \n\x00\x0c\x1f\x7f";
    let mut verdicts = [0; 2];
    for (mut rng, text) in texts(1500) {
        for _ in 0..20 {
            let mut bytes = text.clone().into_bytes();
            for _ in 0..rng.usize(1..3) {
                let at = rng.usize(..=bytes.len());
                let byte = if rng.bool() { rng.u8(..) } else { *rng.choice(TELLING).unwrap() };
                let end = bytes.len().min(at + rng.usize(..2));
                bytes.splice(at..end, (rng.u8(..4) > 0).then_some(byte));
            }
            let accepted = json::parse(&bytes).is_ok();
            assert_eq!(accepted, is_json(&bytes), "{}", bytes.escape_ascii());
            verdicts[usize::from(accepted)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 3000), "{verdicts:?}");
}

#[test]
fn every_truncation_is_whole_or_cut() {
    for (_, text) in texts(150) {
        for len in 0..text.len() {
            let start = &text.as_bytes()[..len];
            let error = json::parse(start).err().map(|error| (error.kind, error.offset));
            let expected = (!is_json(start)).then_some((ErrorKind::Cut, len));
            assert_eq!(error, expected, "{}", start.escape_ascii());
        }
    }
}

#[test]
fn nesting_stops_exactly_at_the_limit() {
    let mut rng = Rng::with_seed(1);
    for depth in [1, 31, 32, 33, 64, 65, json::DEFAULT_DEPTH, json::MAX_DEPTH] {
        let text = (1..depth).fold("[]".to_owned(), |inner, _| {
            if rng.bool() { format!("[{inner},1]") } else { format!(r#"{{"a":{inner},"b":1}}"#) }
        });
        let kind =
            |text: &str, limit| json::parse_to_depth(text.as_bytes(), limit).err().map(|e| e.kind);
        assert_eq!(kind(&text, depth), None);
        assert_eq!(kind(&text, depth - 1), Some(ErrorKind::TooDeep));
        assert_eq!(json::parse(text.as_bytes()).is_ok(), depth <= json::DEFAULT_DEPTH);
        assert_eq!(kind(&format!("[{text}]"), usize::MAX).is_some(), depth == json::MAX_DEPTH);
        for (at, closer) in text.match_indices([']', '}']).step_by(1 + depth / 70) {
            let swapped = [&text[..at], if closer == "]" { "}" } else { "]" }, &text[at + 1..]];
            assert_eq!(kind(&swapped.concat(), depth), Some(ErrorKind::Syntax));
        }
    }
}

#[test]
fn broken_unicode_reads_as_the_standard_library_repairs_it() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..3000 {
        let bytes: Vec<u8> = (0..8)
            .map(|_| *rng.choice(b"a\x80\x9f\xa0\xbf\xc0\xc3\xe0\xed\xf0\xf4\xff").unwrap())
            .collect();
        let quoted = [b"\"", &bytes[..], b"\""].concat();
        assert_decodes_as(json::parse(&quoted).unwrap(), &String::from_utf8_lossy(&bytes));

        let units = [(); 4].map(|()| rng.choice([0x61, 0xd800, 0xdbff, 0xdc00, 0xdfff]).unwrap());
        let quoted = format!("\"{}\"", units.map(|unit| format!("\\u{unit:04x}")).concat());
        assert_decodes_as(
            json::parse(quoted.as_bytes()).unwrap(),
            &String::from_utf16_lossy(&units),
        );
    }
}

#[test]
fn comparing_a_string_is_comparing_its_decoded_text() {
    for mut rng in (0..3000).map(Rng::with_seed) {
        let texts = [string(&mut rng), string(&mut rng)];
        let [a, b] = [0, 1].map(|n| json::parse(texts[n].as_bytes()).unwrap().as_str().unwrap());
        let [plain_a, plain_b] = [0, 1].map(|n| serde_json::from_str::<String>(&texts[n]).unwrap());
        assert!(a.is(&plain_a));
        assert_eq!([a.is(&plain_b), a == b], [plain_a == plain_b; 2]);
        assert_eq!(a.is(str::from_utf8(a.raw()).unwrap()), a.as_plain().is_some());
    }
}

#[test]
fn a_key_is_not_found_by_the_way_that_it_is_escaped() {
    let object = json::parse(br#"{"a\\b": 1, "a\b": 2}"#).unwrap();
    assert_eq!(object.pick(&["a\\b", "a\x08"]).map(Value::as_u64), [Some(1), Some(2)]);
}
