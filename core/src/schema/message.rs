//! Puts faults into words for the model.

use super::Mismatch;
use super::assertion::member_named;
use super::diagnosis::{
    Breach, Diagnosis, common_tag, each_branch, fixed_value, referent, tag_value,
};
use super::vocabulary::Keyword;
use super::walk::{Fault, Rule, value_at};
use crate::json::string::first_char;
use crate::json::write::number;
use crate::json::{Kind, Sink, Str, Value};

/// What the lines may take; the closing remark fits in the rest of 1,024 bytes.
const MAX_LINES: usize = 940;
// The most that one part of a line may take, so that the first line always fits.
const MAX_PATH: usize = 200;
const MAX_EXPECTED: usize = 480;
const MAX_VALUE: usize = 64;

pub(super) fn write(root: Value, instance: Value, diagnosis: &Diagnosis, out: &mut dyn Sink) {
    let (mut used, mut cut) = (0, diagnosis.cut);
    for fault in &diagnosis.faults {
        let line = |out: &mut dyn Sink| {
            let mut text = Text { out, root, room: usize::MAX, cut: false };
            text.say(if used > 0 { "\n" } else { "" });
            text.fault(instance, fault);
        };
        let len = crate::json::write::measure(&mut |out| line(out));
        if used + len > MAX_LINES {
            cut = Some(Mismatch::Invalid);
            break;
        }
        line(out);
        used += len;
    }
    match cut {
        Some(Mismatch::Invalid) => out.put(b"\nThere are more problems than these."),
        Some(limit) if used == 0 => write_limit(limit, out),
        _ => {}
    }
}

/// Quotes the keyword that is broken, which takes a fifth of the code that wording it does.
pub(super) fn write_briefly(
    root: Value,
    instance: Value,
    breach: Result<Breach, Mismatch>,
    out: &mut dyn Sink,
) {
    let Breach { keyword, at, expected_at } = match breach {
        Ok(breach) => breach,
        Err(limit) => return write_limit(limit, out),
    };
    let mut text = Text { out, root, room: usize::MAX, cut: false };
    text.within(MAX_PATH, &mut |text| text.path(instance, at));
    [": breaks ", keyword, " "].iter().for_each(|words| text.say(words));
    text.within(MAX_EXPECTED, &mut |text| text.source(value_at(root.bytes(), expected_at).bytes()));
}

fn write_limit(limit: Mismatch, out: &mut dyn Sink) {
    out.put(b"input ");
    out.put(limit.as_str().as_bytes());
    out.put(b". Send a simpler one.");
}

/// A writer of valid UTF-8 that drops what exceeds the room of the part being written.
struct Text<'a, 'o> {
    out: &'o mut dyn Sink,
    root: Value<'a>,
    room: usize,
    cut: bool,
}

impl Sink for Text<'_, '_> {
    fn put(&mut self, whole_characters: &[u8]) {
        self.cut |= whole_characters.len() > self.room;
        if !self.cut {
            self.room -= whole_characters.len();
            self.out.put(whole_characters);
        }
    }
}

impl<'a> Text<'a, '_> {
    fn say(&mut self, words: &str) {
        self.put(words.as_bytes());
    }

    /// Writes a part, with an ellipsis for what goes past `room` bytes.
    fn within(&mut self, room: usize, part: &mut dyn FnMut(&mut Text<'a, '_>)) {
        let mut inner = Text { root: self.root, out: self, room, cut: false };
        part(&mut inner);
        if inner.cut {
            self.say("...");
        }
    }

    fn fault(&mut self, instance: Value<'a>, fault: &Fault<'a>) {
        let value = value_at(instance.bytes(), fault.at);
        self.within(MAX_PATH, &mut |text| text.path(instance, fault.at));
        match fault.rule {
            Rule::Keyword(Keyword::Required) => {
                self.missing(fault.expected.text());
                if let Some(schema) = member_named(fault.properties, fault.expected.text()) {
                    self.say(", expected ");
                    self.within(MAX_EXPECTED, &mut |text| text.schema(schema));
                }
            }
            Rule::Keyword(Keyword::AdditionalProperties) => {
                self.say(": unknown property, expected ");
                self.within(MAX_EXPECTED, &mut |text| {
                    let mut names = List::new("one of ", ", ");
                    for (name, _) in fault.properties.members() {
                        names.next(text).quoted(name);
                    }
                    text.say(if names.started { "" } else { "no properties" });
                });
            }
            Rule::Keyword(keyword) => {
                self.say(": expected ");
                self.within(MAX_EXPECTED, &mut |text| text.keyword(keyword, fault.expected));
                self.got(value, keyword);
            }
            Rule::Nothing => {
                self.say(": expected nothing here");
                self.got(value, Keyword::Other);
            }
            Rule::Union { .. } => self.union(fault.expected, value),
            Rule::Ambiguous => {
                self.say(": matches several alternatives, expected exactly one of ");
                self.within(MAX_EXPECTED, &mut |text| text.branches(fault.expected));
                self.got(value, Keyword::Other);
            }
        }
    }

    fn missing(&mut self, name: Str) {
        self.say(": missing required property ");
        self.quoted(name);
    }

    fn union(&mut self, branches: Value<'a>, value: Value<'a>) {
        let root = self.root;
        let Some(tag) = common_tag(root, branches).filter(|_| value.kind() == Kind::Object) else {
            self.say(": expected ");
            self.within(MAX_EXPECTED, &mut |text| text.branches(branches));
            return self.got(value, Keyword::Other);
        };
        let given = member_named(value, tag);
        if given.is_some() {
            self.key(tag);
        } else {
            self.missing(tag);
        }
        self.say(if given.is_some() { ": expected " } else { ", expected " });
        self.within(MAX_EXPECTED, &mut |text| {
            let mut tags = List::new("one of ", ", ");
            each_branch(root, branches, &mut |branch| {
                if let Some(option) = tag_value(root, branch, tag) {
                    tags.next(text).json(option);
                }
            });
        });
        if let Some(given) = given {
            self.got(given, Keyword::Other);
        }
    }

    fn branches(&mut self, union: Value<'a>) {
        let (root, mut all_fixed) = (self.root, true);
        each_branch(root, union, &mut |branch| all_fixed &= fixed_value(root, branch).is_some());
        let mut options =
            if all_fixed { List::new("one of ", ", ") } else { List::new("", " or ") };
        each_branch(self.root, union, &mut |branch| options.next(self).outline(branch));
    }

    fn schema(&mut self, schema: Value<'a>) {
        let schema = referent(self.root, schema);
        match schema.pick(&["anyOf", "oneOf"]).into_iter().find(|union| !union.is_null()) {
            Some(union) => self.branches(union),
            None => self.outline(schema),
        }
    }

    /// What a schema asks of a value itself, leaving out its children.
    fn outline(&mut self, schema: Value<'a>) {
        if let Some(constant) = schema.get("const") {
            return self.json(constant);
        }
        let [options, types, required] = schema.pick(&["enum", "type", "required"]);
        if !options.is_null() {
            return self.keyword(Keyword::Enum, options);
        }
        if types.is_null() {
            self.say(if schema.as_bool() == Some(false) { "nothing" } else { "a value" });
        } else {
            self.keyword(Keyword::Type, types);
        }
        let mut names = List::new(" with ", ", ");
        for name in required.items() {
            names.next(self).json(name);
            if let Some(tag) = tag_value(self.root, schema, name.text()) {
                self.say(": ");
                self.json(tag);
            }
        }
        let mut bounds = List::new(" (", ", ");
        for (key, argument) in schema.members() {
            let keyword = Keyword::of(key);
            if bound(keyword).is_some() && keyword.takes(argument) {
                bounds.next(self).keyword(keyword, argument);
            }
        }
        self.say(if bounds.started { ")" } else { "" });
    }

    fn keyword(&mut self, keyword: Keyword, argument: Value) {
        if let Some(relation) = bound(keyword) {
            self.say(relation);
            self.json(argument);
            if let Some(units) = units(keyword) {
                self.say(units[usize::from(argument.bytes() != b"1")]);
            }
        } else if keyword == Keyword::Type {
            let mut types = List::new("", " or ");
            let names = argument.items().chain(argument.as_str().map(|_| argument));
            names.for_each(|name| types.next(self).source(name.text().raw()));
        } else if keyword == Keyword::Enum {
            let several = argument.items().nth(1).is_some();
            let mut options = List::new(if several { "one of " } else { "" }, ", ");
            argument.items().for_each(|option| options.next(self).source(option.bytes()));
            self.say(if options.started { "" } else { "nothing" });
        } else {
            self.source(argument.bytes());
        }
    }

    fn got(&mut self, value: Value, keyword: Keyword) {
        self.say(", got ");
        if units(keyword).is_some() {
            let size =
                value.text().chars().count() + value.items().count() + value.members().count();
            return number(self, size);
        }
        // Models often send a number or a list inside a string, and overlook the quotes.
        if keyword == Keyword::Type && value.kind() == Kind::String {
            self.say("the string ");
        }
        self.json(value);
    }

    fn path(&mut self, instance: Value, at: usize) {
        self.say("input");
        let holds = |child: &Value| child.range_in(instance.bytes()).contains(&at);
        let mut parent = instance;
        while !self.cut && parent.range_in(instance.bytes()).start != at {
            if let Some((key, member)) = parent.members().find(|(_, member)| holds(member)) {
                self.key(key);
                parent = member;
            } else if let Some((index, item)) = parent.items().enumerate().find(|(_, v)| holds(v)) {
                self.say("[");
                number(self, index);
                self.say("]");
                parent = item;
            } else {
                return;
            }
        }
    }

    fn key(&mut self, key: Str) {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        if (1..=MAX_VALUE).contains(&key.raw().len()) && key.raw().iter().all(is_word) {
            self.say(".");
            self.put(key.raw());
        } else {
            self.say("[");
            self.quoted(key);
            self.say("]");
        }
    }

    fn quoted(&mut self, name: Str) {
        self.say("\"");
        self.within(MAX_VALUE, &mut |text| text.source(name.raw()));
        self.say("\"");
    }

    fn json(&mut self, value: Value) {
        match value.as_str() {
            Some(text) => self.quoted(text),
            None => self.within(MAX_VALUE, &mut |text| text.source(value.bytes())),
        }
    }

    /// Copies JSON text onto one line. Escapes stay, except those for text beyond ASCII.
    fn source(&mut self, mut json: &[u8]) {
        while let Some((character, len)) = first_char(json).filter(|_| !self.cut) {
            let (spelling, rest) = json.split_at_checked(len).unwrap_or_default();
            json = rest;
            match spelling {
                [b'\n' | b'\r' | b'\t'] => json = rest.trim_ascii_start(),
                _ if character.is_ascii() => self.put(spelling),
                _ => self.say(character.encode_utf8(&mut [0; 4])),
            }
        }
    }
}

/// The words before the first entry of a list, and between entries.
struct List {
    opening: &'static str,
    separator: &'static str,
    started: bool,
}

impl List {
    fn new(opening: &'static str, separator: &'static str) -> Self {
        Self { opening, separator, started: false }
    }

    fn next<'t, 'a, 'o>(&mut self, text: &'t mut Text<'a, 'o>) -> &'t mut Text<'a, 'o> {
        text.say(if self.started { self.separator } else { self.opening });
        self.started = true;
        text
    }
}

fn bound(keyword: Keyword) -> Option<&'static str> {
    use Keyword::*;
    Some(match keyword {
        Minimum | MinLength | MinItems | MinProperties => "at least ",
        Maximum | MaxLength | MaxItems | MaxProperties => "at most ",
        ExclusiveMinimum => "more than ",
        ExclusiveMaximum => "less than ",
        MultipleOf => "a multiple of ",
        _ => return None,
    })
}

/// What a size bound counts, in the singular and the plural.
fn units(keyword: Keyword) -> Option<[&'static str; 2]> {
    Some(match keyword {
        Keyword::MinLength | Keyword::MaxLength => [" character", " characters"],
        Keyword::MinItems | Keyword::MaxItems => [" item", " items"],
        Keyword::MinProperties | Keyword::MaxProperties => [" property", " properties"],
        _ => return None,
    })
}
