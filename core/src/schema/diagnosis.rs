//! Chooses the faults worth telling, and for a union the branch that was meant.

use core::cmp::Reverse;

use super::Mismatch;
use super::assertion::member_named;
use super::vocabulary::{Keyword, resolve};
use super::walk::{Fault, MAX_HOPS, Observer, Outcome, Rule, Walk, value_at};
use crate::json::{Kind, Str, Value};

const MAX_FAULTS: usize = 8;
/// How many failed unions are looked into, at a walk each.
const MAX_UNIONS: usize = 128;
/// How many branches of one union are looked at.
const MAX_BRANCHES: usize = 1024;

#[derive(Default)]
pub(super) struct Diagnosis<'a> {
    pub faults: heapless::Vec<Fault<'a>, MAX_FAULTS>,
    /// Why the list is incomplete: `Invalid` if there are more faults, or the limit that was met.
    pub cut: Option<Mismatch>,
}

/// A [`Fault`] that borrows nothing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Breach {
    pub keyword: &'static str,
    /// The offsets of the value in the input, and of the keyword's argument in the schema.
    pub at: usize,
    pub expected_at: usize,
}

/// The first fault, or the limit that the walk met before it.
#[inline(never)]
pub(super) fn first(root: Value, instance: Value) -> Result<Breach, Mismatch> {
    let mut first = None;
    let outcome = Case { root, instance }.walk(root, 0, false, false, &mut |fault| {
        let keyword = match fault.rule {
            Rule::Keyword(keyword) => keyword.name(),
            Rule::Nothing => "the schema",
            Rule::Union { .. } => "the alternatives",
            Rule::Ambiguous => "oneOf",
        };
        let expected_at = fault.expected.range_in(root.bytes()).start;
        first = Some(Breach { keyword, at: fault.at, expected_at });
        Err(Mismatch::Invalid)
    });
    first.ok_or(outcome.err().unwrap_or(Mismatch::Invalid))
}

pub(super) fn diagnose<'a>(root: Value<'a>, instance: Value<'a>) -> Diagnosis<'a> {
    let case = Case { root, instance };
    let mut diagnosis = Diagnosis::default();
    diagnosis.cut = case.walk(root, 0, false, false, &mut |fault| diagnosis.add(fault)).err();
    let (mut index, mut unions) = (0, 0..MAX_UNIONS);
    while let Some(&fault) = diagnosis.faults.get(index) {
        let mut inner = Diagnosis::default();
        if let Rule::Union { scoped } = fault.rule
            && unions.next().is_some()
            && let Some(branch) = case.meant_branch(fault, scoped)
        {
            inner.cut = case.walk(branch, fault.at, scoped, false, &mut |f| inner.add(f)).err();
        }
        if inner.faults.is_empty() {
            index += 1;
        } else {
            diagnosis.replace(index, &inner);
        }
    }
    diagnosis
}

impl<'a> Diagnosis<'a> {
    fn add(&mut self, fault: Fault<'a>) -> Outcome {
        // A list of the allowed values says all that their type would.
        let lists_values = |rule| matches!(rule, Rule::Keyword(Keyword::Enum | Keyword::Const));
        let is_type = |rule| rule == Rule::Keyword(Keyword::Type);
        for known in self.faults.iter_mut().filter(|known| known.at == fault.at) {
            if is_type(known.rule) && lists_values(fault.rule) {
                *known = fault;
            }
            let repeated = known.rule == fault.rule && known.expected == fault.expected;
            if repeated || (lists_values(known.rule) && is_type(fault.rule)) {
                return Ok(());
            }
        }
        self.faults.push(fault).map_err(|_| Mismatch::Invalid)
    }

    fn replace(&mut self, index: usize, inner: &Self) {
        let old = core::mem::take(&mut self.faults);
        let mut merged =
            old.iter().take(index).chain(&inner.faults).chain(old.iter().skip(index + 1));
        let overflow = merged.try_for_each(|&fault| self.add(fault)).err();
        self.cut = self.cut.or(inner.cut).or(overflow);
    }
}

/// How well a branch suits a value. Fields are in order of weight, and greater is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    right_type: bool,
    no_wrong_tag: bool,
    known_keys: usize,
    faults: Reverse<usize>,
}

#[derive(Clone, Copy)]
struct Case<'a> {
    root: Value<'a>,
    instance: Value<'a>,
}

impl<'a> Case<'a> {
    fn walk(
        self,
        schema: Value<'a>,
        at: usize,
        scoped: bool,
        shallow: bool,
        observer: Observer<'a, '_>,
    ) -> Outcome {
        let mut walk = Walk::new(self.root, self.instance);
        (walk.observer, walk.scoped, walk.shallow) =
            (Some(observer), scoped, shallow.then_some(at));
        walk.apply(schema, at)
    }

    /// `None` if no branch stands out, and the message should list them all.
    fn meant_branch(self, union: Fault<'a>, scoped: bool) -> Option<Value<'a>> {
        let value = value_at(self.instance.bytes(), union.at);
        let mut best: Option<(Fit, Value)> = None;
        let (mut tied, mut candidates) = (false, 0);
        each_branch(self.root, union.expected, &mut |branch| {
            let fit = self.fit(branch, value, union.at, scoped);
            candidates += usize::from(fit.right_type);
            match best {
                Some((leader, _)) if fit <= leader => tied |= fit == leader,
                _ => (best, tied) = (Some((fit, branch)), false),
            }
        });
        let (fit, branch) = best?;
        let tag_decides = || {
            let tag = common_tag(self.root, union.expected);
            tag.is_some_and(|tag| member_named(value, tag).is_none())
        };
        let evident = fit.no_wrong_tag && (fit.known_keys > 0 || !tied) && !tag_decides();
        (fit.right_type && (candidates == 1 || evident)).then_some(branch)
    }

    fn fit(self, branch: Value<'a>, value: Value<'a>, at: usize, scoped: bool) -> Fit {
        let [properties] = branch.pick(&["properties"]);
        let mut fit =
            Fit { right_type: true, no_wrong_tag: true, known_keys: 0, faults: Reverse(0) };
        let outcome = self.walk(branch, at, scoped, true, &mut |fault| {
            match fault.rule {
                Rule::Nothing | Rule::Keyword(Keyword::Type | Keyword::Const | Keyword::Enum)
                    if fault.at == at =>
                {
                    return Err(Mismatch::Invalid);
                }
                Rule::Keyword(Keyword::Const) => fit.no_wrong_tag = false,
                Rule::Keyword(Keyword::Enum) if sole_item(fault.expected).is_some() => {
                    fit.no_wrong_tag = false;
                }
                _ => {}
            }
            fit.faults.0 += 1;
            Ok(())
        });
        fit.right_type = outcome.is_ok();
        fit.known_keys =
            value.members().filter(|&(key, _)| member_named(properties, key).is_some()).count();
        fit
    }
}

/// Visits the branches of a union, through references and the unions directly inside it.
pub(super) fn each_branch<'a>(root: Value<'a>, union: Value<'a>, each: &mut dyn FnMut(Value<'a>)) {
    const MAX_NESTING: usize = 4;
    let mut open = heapless::Vec::<_, MAX_NESTING>::new();
    let mut branches = union.items();
    for _ in 0..MAX_BRANCHES {
        let Some(branch) = branches.next() else {
            let Some(outer) = open.pop() else { return };
            branches = outer;
            continue;
        };
        let branch = referent(root, branch);
        let [any_of, one_of, properties] = branch.pick(&["anyOf", "oneOf", "properties"]);
        let inner = if any_of.is_null() { one_of } else { any_of };
        if !inner.is_null() && properties.is_null() && open.push(branches.clone()).is_ok() {
            branches = inner.items();
        } else {
            each(branch);
        }
    }
}

/// The schema that `schema` stands for, if it only points at another.
pub(super) fn referent<'a>(root: Value<'a>, mut schema: Value<'a>) -> Value<'a> {
    for _ in 0..MAX_HOPS {
        let mut target = None;
        for (key, argument) in schema.members() {
            match Keyword::of(key) {
                Keyword::Other | Keyword::Definitions | Keyword::Nullable => {}
                Keyword::Ref => target = resolve(root, argument.text()),
                Keyword::AllOf => target = sole_item(argument),
                _ => return schema,
            }
        }
        let Some(target) = target else { break };
        schema = target;
    }
    schema
}

/// The property that tells a union's objects apart: each of them fixes it to one value.
pub(super) fn common_tag<'a>(root: Value<'a>, union: Value<'a>) -> Option<Str<'a>> {
    let mut first = Value::NULL;
    each_branch(root, union, &mut |branch| {
        if first.is_null() {
            [first] = branch.pick(&["properties"]);
        }
    });
    first.members().find_map(|(name, schema)| {
        let own = fixed_value(root, schema)?;
        let (mut everywhere, mut varies) = (true, false);
        each_branch(root, union, &mut |branch| match tag_value(root, branch, name) {
            Some(tag) => varies |= tag != own,
            None => everywhere &= branch.get("properties").is_none(),
        });
        (everywhere && varies).then_some(name)
    })
}

/// The one value that a branch allows for its property `name`.
pub(super) fn tag_value<'a>(root: Value<'a>, branch: Value<'a>, name: Str) -> Option<Value<'a>> {
    fixed_value(root, member_named(branch.get("properties")?, name)?)
}

/// The one value that a schema allows.
pub(super) fn fixed_value<'a>(root: Value<'a>, schema: Value<'a>) -> Option<Value<'a>> {
    let [constant, options] = referent(root, schema).pick(&["const", "enum"]);
    if constant.kind() == Kind::Null { sole_item(options) } else { Some(constant) }
}

fn sole_item(list: Value) -> Option<Value> {
    let mut items = list.items();
    items.next().filter(|_| items.next().is_none())
}
